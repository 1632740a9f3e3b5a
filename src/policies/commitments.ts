/** Making, fulfilling and closing commitments. */
import type { CommitmentReport } from '../model/answers.js';
import type { CallInput } from '../model/calls.js';
import { refuse, succeed, type Outcome, type Refusal } from '../model/codes.js';
import type { CommitmentState, Promised } from '../model/commitment.js';
import type { Assumption } from '../model/definition.js';
import type { Decision, Draft } from '../model/events.js';
import { byId, isoTime, mustFind, type Json } from '../model/json.js';
import { MAX_COMMITMENTS } from '../model/limits.js';
import type { Principal } from '../model/principal.js';
import type { State } from '../model/state.js';
import { endedRefusal, holderRefusal, noSuchObligation, recordable, type Sender } from './callers.js';
import { plainlyRepeats } from './echoes.js';
import { judgeCommitment } from './inheritance.js';
import { circumstancesOf } from './kernel/continuity.js';
import { digest, sameValue } from './kernel/digest.js';
import { isDone, isVerified, latestSent } from './kernel/steps.js';
import { oversees } from './sight.js';
import { parseMoment } from './time.js';
import { knownValues } from './vault.js';
import { quoted } from './wording.js';

/** An operator or auditor sees every commitment; anyone else, those made to them. */
export function commitmentsFor(state: State, caller: Principal): CommitmentState[] {
  return state.commitments.filter(({ peer }) => oversees(caller) || peer === caller.name);
}

export function findCommitment(state: State, visible: CommitmentState[], id: string): CommitmentState | Refusal {
  const names = quoted(visible.map((it) => it.id));
  return byId(visible, id) ?? refuse('NOT_FOUND', `"${state.id}" has no commitment "${id}". It has ${names}.`);
}

export function commitmentFor(state: State, caller: Principal, id: string): CommitmentState | Refusal {
  const visible = commitmentsFor(state, caller);
  return caller.role !== 'operator' && visible.length === 0
    ? noSuchObligation(state.id)
    : findCommitment(state, visible, id);
}

export function closedRefusal(state: State, { id, status }: CommitmentState): Refusal | undefined {
  return status === 'open' ? endedRefusal(state) : refuse('WRONG_STATE', `The commitment "${id}" is ${status}.`);
}

/** A due time in the future, and for an agent, within what the owner allows. */
export function parseDue(state: State, text: string, byAgent: boolean, nowMs: number): Outcome<number> {
  const due = parseMoment(text, nowMs);
  if (!due.ok) return refuse('INVALID', `due: ${due.message}`);
  if (due.value <= nowMs) return refuse('INVALID', `due: ${isoTime(due.value)} has already passed.`);
  const latestMs = state.latestCommitmentDueMs ?? state.deadlineMs;
  return byAgent && due.value > latestMs
    ? refuse('FORBIDDEN', `An agent may promise nothing later than ${isoTime(latestMs)}.`)
    : due;
}

/** Terms go to the peer and into the proof as they are. */
export function sensitiveTerms(state: State, terms: Json, { vault }: Pick<Sender, 'vault'>): Refusal | undefined {
  return plainlyRepeats(terms, knownValues(state, vault))
    ? refuse('INVALID', 'Terms and assumptions cannot repeat a personal or secret value.')
    : undefined;
}

export function decideCommitment(
  state: State,
  message: CallInput<'recordCommitment'>,
  assumptions: Assumption[] | undefined,
  sender: Sender,
): Decision {
  const { commitment: id, peer, terms, step, capabilities = [] } = message;
  const { caller, vault, nowMs } = sender;
  const limits = state.definition.mayCommit;
  if (!limits?.peers.includes(peer)) {
    return refuse('OUT_OF_SCOPE', `The definition lets its agent make commitments to ${quoted(limits?.peers ?? [])}.`);
  }
  const sent = digest(vault.fingerprint(JSON.stringify({ ...message, receipt: '' }), 'secret'));
  const earlier = byId(state.commitments, id);
  if (earlier)
    return earlier.message === sent
      ? succeed([])
      : refuse('IDEMPOTENCY_CONFLICT', `"${id}" was made with other terms. Renegotiate it.`);
  const refusal =
    holderRefusal(state, message) ?? sensitiveTerms(state, [terms, ...(message.assumptions ?? [])], sender);
  if (refusal) return refusal;
  const max = Math.min(limits.max, MAX_COMMITMENTS);
  if (state.commitments.filter(({ author }) => author !== undefined).length >= max) {
    return refuse('LIMIT_REACHED', `The definition lets its agent make ${String(max)} commitments.`);
  }
  const due = stepRefusal(state, step) ?? parseDue(state, message.due, true, nowMs);
  if (!due.ok) return due;
  const rationale = message.rationale ? vault.seal(message.rationale, 'personal') : undefined;
  const data: Promised = {
    id,
    peer,
    terms,
    dueAtMs: due.value,
    capabilities,
    assumptions,
    rationale,
    step,
    author: caller.name,
    message: sent,
    selfEnforcing: false,
    onSilence: [{ action: 'remind' }, { action: 'escalate' }],
  };
  return succeed([{ type: 'committed', data }]);
}

function stepRefusal(state: State, step: string | undefined): Refusal | undefined {
  if (step === undefined) return undefined;
  if (!byId(state.definition.steps, step)) return refuse('INVALID', `"${state.id}" has no step "${step}".`);
  return isDone(mustFind(state.steps, step))
    ? refuse('WRONG_STATE', `Step "${step}" is done already, so it cannot fulfil a new promise. Leave "step" out.`)
    : undefined;
}

/**
 * `undefined`: it takes the peer's confirmation. So does one whose step went out under terms since replaced, or is done
 * with nobody having seen its effect, as when it was skipped.
 */
export function fulfillingStep(state: State, { id, step, terms, dueAtMs }: CommitmentState): string | undefined {
  if (step === undefined) return undefined;
  const doing = mustFind(state.steps, step);
  if (isDone(doing) && !isVerified(doing) && !doing.vouched) return undefined;
  const sent = latestSent(doing) && doing.effects[0];
  const frozen = sent ? { ...sent.used, ...sent.request.bindings, ...doing.contract?.bindings } : doing.used;
  const isAsSent = ([name, value]: [string, Json]): boolean =>
    sameValue(frozen?.[`commitments.${id}.${name}`] ?? value, value);
  return Object.entries({ terms, due: isoTime(dueAtMs) }).every(isAsSent) ? step : undefined;
}

/** A caller who names no revision means whichever terms are in force. */
function staleRefusal(state: State, { id, revision }: CommitmentState, seen = revision): Refusal | undefined {
  if (seen === revision) return undefined;
  const now = `The terms of "${id}" are now those of revision ${String(revision)}, not ${String(seen)}.`;
  return refuse('STALE', `${now} Read them first: surety commitment list ${state.id}`);
}

export function decideFulfilment(state: State, message: CallInput<'confirmCommitment'>, { caller }: Sender): Decision {
  const { commitment: id, revision } = message;
  const commitment = commitmentFor(state, caller, id);
  if ('ok' in commitment) return commitment;
  if (commitment.peer !== caller.name) return refuse('FORBIDDEN', `Only "${commitment.peer}" can confirm "${id}".`);
  if (commitment.status === 'fulfilled') return succeed([]);
  const refusal = closedRefusal(state, commitment) ?? staleRefusal(state, commitment, revision);
  if (refusal) return refusal;
  const step = fulfillingStep(state, commitment);
  if (step !== undefined) return refuse('WRONG_STATE', `"${id}" is fulfilled when step "${step}" is verified.`);
  return succeed([close(id, 'fulfilled', caller.name, 'The peer confirmed it.')]);
}

export function decideRuling(
  state: State,
  message: CallInput<'rule'>,
  assumptions: Assumption[] | undefined,
  sender: Sender,
): Decision {
  const { commitment: id, revision, ruling } = message;
  const { caller, vault, nowMs } = sender;
  const commitment = commitmentFor(state, caller, id);
  if ('ok' in commitment) return commitment;
  const status = ruling === 'withdraw' ? 'withdrawn' : ruling === 'disavow' ? 'disavowed' : undefined;
  if (commitment.status === status) return succeed([]);
  const refusal =
    closedRefusal(state, commitment) ??
    staleRefusal(state, commitment, revision) ??
    sensitiveTerms(state, message.assumptions ?? [], sender);
  if (refusal) return refusal;
  const reason = recordable(message.reason, state, vault);
  if (status) return succeed([close(id, status, caller.name, reason)]);
  const ruled = { commitment: id, by: caller.name, reason };
  if (ruling === 'honor') return succeed([{ type: 'ruled', data: ruled }]);
  // With the owner's context the commitment is judged again, since the successor may still lack a capability.
  const context = { rationale: reason, assumptions: assumptions ?? commitment.assumptions ?? [] };
  const judgment =
    commitment.judgment &&
    judgeCommitment(
      { ...commitment, ...context, rationaleWithheld: false },
      circumstancesOf(state, state.capabilities, nowMs),
    );
  return succeed([{ type: 'ruled', data: { ...ruled, ...context, judgment } }]);
}

export function close(
  commitment: string,
  status: 'fulfilled' | 'withdrawn' | 'disavowed',
  by: string,
  reason: string,
): Draft<'commitment_closed'> {
  return { type: 'commitment_closed', data: { commitment, status, by, reason } };
}

export function needsRuling({ status, failed, proposal, judgment }: CommitmentState): boolean {
  return status === 'open' && failed && !proposal && judgment?.ground !== 'capability';
}

export function commitmentReport({
  id,
  peer,
  status,
  revision,
  terms,
  dueAtMs,
  judgment,
  proposal,
}: CommitmentState): CommitmentReport {
  const proposed = proposal && {
    revision: proposal.revision,
    terms: proposal.terms,
    due: isoTime(proposal.dueAtMs),
    reason: proposal.reason,
    by: proposal.by,
    to: proposal.to,
  };
  return {
    id,
    peer,
    status,
    revision,
    terms,
    due: isoTime(dueAtMs),
    verdict: judgment?.verdict,
    directive: judgment?.directive,
    proposal: proposed,
  };
}
