/** All that a person can do to one obligation, each with what it leads to. */
import type { ObligationStatus } from '../model/answers.js';
import type { Blocker } from '../model/codes.js';
import type { Definition, Fields } from '../model/definition.js';
import { byId } from '../model/json.js';
import { quoted } from '../policies/wording.js';
import { call } from './api.js';
import type { Action, Input } from './dialog.js';
import { fieldInputs, fieldTexts, given, momentInput, REASON } from './inputs.js';
import { answers, deadlineAnswers, proposeDeadline, renegotiate, rule } from './negotiation.js';

/** An obligation as it was when the action was offered, so that the action answers what the person saw. */
export interface Subject {
  status: ObligationStatus;
  definition: Definition;
  /** The operator's name. */
  me: string;
}

const FINDING: Input = {
  name: 'finding',
  label: 'What you found in the outside system',
  type: 'lines',
  hint: 'It goes into the proof, under your name.',
};

export function allActions(subject: Subject): Action[] {
  const { status, definition, me } = subject;
  const { id } = status;
  if (status.status !== 'OPEN') return [erase(id)].map(titled(status));
  // An answer belongs under the proposal that it answers, and would be a bare "Accept" here.
  const blockers = status.blockers.filter(({ code }) => code !== 'AWAITING_ANSWER');
  const offered = blockers.flatMap((blocker) => actionsOfBlocker(subject, blocker));
  const remedies = blockers.flatMap(({ actions }) => actions);
  const seen = remedies.filter(
    ({ then, step }) => then === 'happened' && !remedies.some((it) => it.then === 'retry' && it.step === step),
  );
  const unresolved = status.steps.flatMap((step) => step.unresolved ?? []);
  const open = status.commitments.filter((it) => it.status === 'open');
  const steering = [
    extend(id),
    proposeDeadline(id),
    ...(definition.tool ? [] : [handOff(id), reportInjection(id)]),
    ...open.flatMap((commitment) => [renegotiate(id, commitment), rule(id, commitment)]),
    ...definition.evidence.filter(({ from }) => from === me).map((it) => giveEvidence(id, it.id, it.fields)),
    ...(definition.evidence.length > 0 ? [revokeEvidence(id, definition)] : []),
    ...seen.map(({ step = '', sends = [] }) => sendAgain(id, step, sends)),
    cancel(id),
  ];
  const all = [...offered, ...[...(status.ending ? [] : steering), close(id, unresolved)].map(titled(status))];
  return all.filter((action, index) => all.findIndex(({ label }) => label === action.label) === index);
}

function titled({ title }: ObligationStatus): (action: Action) => Action {
  return (action) => (title === undefined ? action : { ...action, subject: `${title} (${action.subject ?? ''})` });
}

/** Those of a blocker's actions that are this operator's to take. */
export function actionsOfBlocker({ status, definition, me }: Subject, { code, message, actions }: Blocker): Action[] {
  const { id } = status;
  const offered = actions.flatMap(
    ({ call: name, step = '', check = '', evidence = '', sends = [], ...action }): Action[] => {
      const commitment = byId(status.commitments, action.commitment ?? '');
      switch (name) {
        case 'extend':
          return [extend(id)];
        case 'cancel':
          return [cancel(id)];
        case 'handoff':
          return [handOff(id)];
        case 'resume':
          if (code === 'SET_ASIDE') return [takeUp(id)];
          return code === 'CANCEL_REQUESTED' ? [dismiss(id)] : [];
        case 'acceptChange':
          return [acceptChange(id, action.change, message)];
        case 'rerunCheck':
          return [rerun(id, step, check)];
        case 'rule':
          return commitment ? [rule(id, commitment)] : [];
        case 'resolve':
          if (action.then === 'retry') return [retry(status, step, sends)];
          if (action.then === 'happened') return [vouch(id, step, sends, definition)];
          return [
            close(
              id,
              status.steps.flatMap((it) => it.unresolved ?? []),
            ),
          ];
        case 'submitEvidence': {
          const spec = byId(definition.evidence, evidence);
          return spec?.from === me ? [giveEvidence(id, evidence, spec.fields)] : [];
        }
        case 'answer':
          if (!commitment) return deadlineAnswers(id, action.revision ?? 0, message);
          return commitment.proposal?.to === 'owner' || commitment.peer === me ? answers(id, commitment) : [];
        default:
          return [];
      }
    },
  );
  return offered.map(titled(status));
}

function cancel(id: string): Action {
  return {
    label: 'Cancel obligation',
    subject: id,
    effect: 'Nothing new is sent. It ends once its requests in flight and its compensations have settled.',
    danger: 'This cannot be taken back. Effects that have no compensation stay in the outside system.',
    inputs: [REASON],
    run: (entered) => call('cancel', { id, reason: entered('reason') }),
    done: 'It is being cancelled.',
  };
}

function dismiss(id: string): Action {
  return {
    label: 'Let it go on',
    subject: id,
    effect: 'The request to cancel is dismissed, and what was held goes out.',
    inputs: [],
    run: () => call('resume', { id }),
    done: 'It goes on.',
  };
}

function takeUp(id: string): Action {
  return {
    ...dismiss(id),
    label: 'Take it up again',
    effect: 'What was set aside is tried again, and any request to cancel is dismissed.',
  };
}

function extend(id: string): Action {
  return {
    label: 'Extend deadline',
    subject: id,
    effect: 'Work may go on until the new deadline.',
    inputs: [momentInput('deadline', 'New deadline'), REASON],
    run: (entered) => call('extend', { id, deadline: entered('deadline'), reason: entered('reason') }),
    done: 'The deadline has moved.',
  };
}

function handOff(id: string): Action {
  return {
    label: 'Hand over',
    subject: id,
    effect: 'The present agent is fenced, and a successor gets only what policy lets cross.',
    inputs: [{ name: 'to', label: 'To agent', optional: true, hint: 'Empty: the best eligible agent.' }, REASON],
    run: (entered) => call('handoff', { id, to: given(entered('to')), reason: entered('reason') }),
    done: 'It is being handed over.',
  };
}

function mayLand(sends: string[]): string {
  return sends.length === 0 ? '' : `The send ${quoted(sends)} may still land. `;
}

function retry({ id, steps }: ObligationStatus, step: string, sends: string[]): Action {
  return {
    label: `Retry "${step}"`,
    subject: id,
    effect:
      'The verifier looks once more. If it finds nothing of the first request, a new one goes out under a new key.',
    danger: `${mayLand(byId(steps, step)?.unresolved ?? [])}If the first request lands after all, the effect happens twice.`,
    inputs: [
      FINDING,
      { name: 'duplicate', label: 'Skip the last look, and accept a duplicate', type: 'checkbox', optional: true },
    ],
    run: (entered) => {
      const duplicate = entered('duplicate') !== '' || undefined;
      return call('resolve', { id, step, sends, then: 'retry', finding: entered('finding'), duplicate });
    },
    done: 'The step may try again.',
  };
}

/** Never under a blocker, where only the safe actions stand. */
function sendAgain(id: string, step: string, sends: string[]): Action {
  return {
    label: `Send "${step}" a second time`,
    subject: id,
    effect: 'A new request goes out under a new key, with no look for the first.',
    danger: 'The verifier has seen an effect of the first request. Unless you have removed it, there will be two.',
    inputs: [FINDING, { name: 'duplicate', label: 'I accept a duplicate', type: 'checkbox' }],
    run: (entered) => call('resolve', { id, step, sends, then: 'retry', finding: entered('finding'), duplicate: true }),
    done: 'The step may try again.',
  };
}

function vouch(id: string, step: string, sends: string[], { steps }: Definition): Action {
  const captured = byId(steps, step)?.contract.flatMap(({ capture }) => Object.keys(capture)) ?? [];
  const fields: Fields = Object.fromEntries(captured.map((name) => [name, { type: 'string', default: '' }]));
  return {
    label: `Mark "${step}" as happened`,
    alone: captured.length > 0,
    subject: id,
    effect: 'Nothing is sent again, and the later steps go on. Give any value below that they use.',
    danger: 'This rests on your word alone. The obligation ends as resolved manually, never as discharged.',
    inputs: [FINDING, ...fieldInputs(fields)],
    run: (entered) => {
      const values = fieldTexts(fields, entered);
      return call('resolve', { id, step, sends, then: 'happened', finding: entered('finding'), values });
    },
    done: 'Recorded on your word.',
  };
}

function close(id: string, sends: string[]): Action {
  return {
    label: 'Close manually',
    subject: id,
    effect: 'It ends as resolved manually. Nothing more is sent, undone or verified.',
    danger: `${mayLand(sends)}Whatever is in the outside system stays there, and nobody watches it any more.`,
    inputs: [FINDING],
    run: (entered) => call('resolve', { id, sends, then: 'close', finding: entered('finding') }),
    done: 'It is being closed.',
  };
}

function acceptChange(id: string, change: string | undefined, message: string): Action {
  return {
    label: 'Accept the change',
    subject: id,
    facts: [['Change', message]],
    effect: 'What was held goes on, with the new value or against the new system.',
    danger: 'What was sent before the change stays as it was, and may no longer agree with what follows.',
    inputs: [REASON],
    run: (entered) => call('acceptChange', { id, change, reason: entered('reason') }),
    done: 'The change is accepted.',
  };
}

function rerun(id: string, step: string, check: string): Action {
  return {
    label: `Run "${check}" again`,
    subject: id,
    effect: 'The check runs again on the same candidate.',
    inputs: [REASON],
    run: (entered) => call('rerunCheck', { id, step, check, reason: entered('reason') }),
    done: 'The check will run again.',
  };
}

export function giveEvidence(id: string, evidence: string, fields: Fields): Action {
  // One for each dialog, so that pressing the button again after an outage is the same submission.
  const messageId = crypto.getRandomValues(new Uint32Array(4)).join('-');
  return {
    label: `Give "${evidence}"`,
    subject: id,
    effect: 'Steps that wait for this evidence go ahead if it is what the definition expects.',
    inputs: fieldInputs(fields),
    run: (entered) =>
      call('submitEvidence', { id, evidence, fields: {}, text: fieldTexts(fields, entered), messageId }),
    done: 'The evidence is recorded.',
  };
}

function revokeEvidence(id: string, { evidence }: Definition): Action {
  return {
    label: 'Revoke evidence',
    subject: id,
    effect: 'Steps that need it wait until it is given anew. What has been sent stays.',
    inputs: [{ name: 'evidence', label: 'Evidence', type: evidence.map((it) => it.id) }, REASON],
    run: (entered) => call('revokeFact', { id, fact: `evidence.${entered('evidence')}`, reason: entered('reason') }),
    done: 'The evidence is revoked.',
  };
}

export function noteActions(id: string, note: string, confirmed: boolean): Action[] {
  const confirm: Action = {
    label: 'Confirm',
    subject: `${note} of ${id}`,
    effect: 'You vouch for this note, so it will reach any agent that takes over.',
    inputs: [],
    run: () => call('confirmNote', { id, note }),
    done: 'The note is confirmed.',
  };
  const revoke: Action = {
    label: 'Revoke',
    subject: `${note} of ${id}`,
    effect: 'No agent is given this note any more.',
    inputs: [REASON],
    run: (entered) => call('revokeFact', { id, fact: `notes.${note}`, reason: entered('reason') }),
    done: 'The note is revoked.',
  };
  return confirmed ? [revoke] : [confirm, revoke];
}

function reportInjection(id: string): Action {
  return {
    label: 'Report an injection',
    subject: id,
    effect: 'It counts against the agent, and may get it quarantined.',
    inputs: [{ name: 'detail', label: 'What you saw, and where', type: 'lines' }],
    run: (entered) => call('reportInjection', { id, detail: entered('detail') }),
    done: 'The report is recorded.',
  };
}

function erase(id: string): Action {
  return {
    label: 'Erase personal values',
    subject: id,
    effect: 'Its personal and secret values are deleted. Its proof still checks.',
    danger: 'The values cannot be brought back.',
    inputs: [],
    run: () => call('erase', { id }),
    done: 'The values are erased.',
  };
}
