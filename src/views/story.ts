/** Tells the log in plain sentences, for the report and the command line. */
import {
  OWN_ACTION,
  SYSTEM,
  UNDO_SUFFIX,
  type Addressee,
  type Advice,
  type Draft,
  type EventData,
  type EventType,
  type FenceCause,
} from '../model/events.js';
import type { CheckRecord, Finding, Verdict, VerdictFinding } from '../model/finding.js';
import { describeTarget } from '../model/target.js';
import { bracket, count, printable } from '../policies/wording.js';

const FENCE_CAUSES: Record<FenceCause, string> = {
  silence: 'it stayed silent',
  lease: 'its lease lapsed',
  quarantine: 'it was quarantined',
  retired: 'it was retired',
  handoff: 'a handoff was requested',
  ending: 'the obligation is ending',
};

const REASONS: Record<Verdict['reason'], string> = {
  matched: 'the outside system is as the contract says',
  absent: 'the effect is not in the outside system',
  partial: 'only part of the effect is in the outside system',
  mismatch: 'the outside system differs from the contract',
  duplicate: 'the effect is in the outside system more than once',
  contradiction: 'the contract holds although the provider refused every send',
  unconfirmed: 'the contract holds, but nothing shows that this request did it',
  integrity: 'the log does not hold together',
  unreachable: 'the outside system could not be reached',
  unreadable: 'the answer of the outside system could not be read',
  lagging: 'reads may not show the effect yet',
  pending: 'the effect is not final yet',
  in_flight: 'the request may still land',
};

const REPLIES: Record<EventData['replied']['class'], string> = {
  unsent: 'never left',
  rejected: 'was rejected by the provider',
  acknowledged: 'was acknowledged by the provider, which proves nothing yet',
  unknown: 'may or may not have landed',
};

const CALL_RESULTS: Record<EventData['call_ended']['result'], string> = {
  done: 'was verified',
  sent: 'was sent, and not verified',
  nothing: 'ended, and left nothing',
  failed: 'did not turn out as asked',
};

const SKIPS: Record<EventData['skipped']['because'], string> = {
  when: 'its "when" does not hold',
  needs: 'a step that it needs was skipped',
  no_items: 'its list is empty',
};

const RUNGS: Record<EventData['rung']['action'], string> = {
  remind: 'send a reminder',
  replace: 'replace the agent',
  escalate: 'tell an operator',
  fail: 'fail the obligation',
};

const ENDINGS: Record<EventData['ended']['status'], string> = {
  DISCHARGED: 'The obligation was discharged.',
  UNVERIFIED: 'The obligation ended with a request that was acknowledged, but whose effect nobody read.',
  FAILED: 'The obligation failed.',
  CANCELLED: 'The obligation was cancelled.',
  RESOLVED_MANUALLY: "The obligation was closed on an operator's word, without verification.",
};

const DELIVERIES: Record<EventData['notice_attempted']['outcome'], string> = {
  delivered: 'was delivered',
  failed: 'could not be delivered',
  gone: 'was not delivered, and its receiver wants no more',
  unaddressed: 'has no address to go to',
};

const ANSWERS: Record<EventData['answered']['answer'], string> = {
  accept: 'was accepted',
  reject: 'was rejected',
  silence: 'got no answer',
  exhausted: 'used up the last round',
};

const ADVICE: Record<Advice['outcome'], string> = {
  followed: 'picked it',
  ineligible: 'picked an ineligible agent, so the ranking decided',
  invented_citation: 'invented a citation, so the ranking decided',
  malformed: 'gave a malformed answer, so the ranking decided',
  timeout: 'did not answer in time, so the ranking decided',
  unavailable: 'was unavailable, so the ranking decided',
};

const SENTENCES: { [T in EventType]: (data: EventData[T]) => string } = {
  opened: (it) => `${it.by} opened ${it.id}, of kind ${it.definition.kind}, due ${moment(it.deadlineMs)}.`,
  adopted: () => 'The orchestrator took on the obligation and signed its terms.',
  refused: (it) => `A call to ${it.call} by ${it.by} was refused with ${it.code}.`,
  reported: (it) => `${it.by} reported a suspected injection of ${it.agent}.`,
  deadline_proposed: (it) => `${it.by} proposed moving the deadline to ${moment(it.deadlineMs)}: ${said(it.reason)}.`,
  deadline_answered: (it) =>
    it.accepted
      ? `${it.by} moved the deadline to ${moment(it.deadlineMs)}${because(it)}.`
      : `${it.by} declined to move the deadline.`,
  ending: (it) => `${it.by} began to end the obligation as ${it.outcome}: ${said(it.reason)}.`,
  ended: (it) => ENDINGS[it.status],

  unassigned: (it) => `No agent is eligible${aside(passedOver(it.out))}.`,
  granted: (it) =>
    it.agent === SYSTEM
      ? `Surety took epoch ${it.epoch} itself, to run ${it.notAfterMs === null ? 'compensations' : 'the call'}.`
      : `${it.agent} was granted epoch ${it.epoch}${aside([...advised(it.advice), ...passedOver(it.out)])}.`,
  fenced: (it) => `${it.agent} was fenced out of epoch ${it.epoch} because ${FENCE_CAUSES[it.cause]}.`,
  handoff_requested: (it) => `${it.by} asked for a handoff to ${it.to ?? 'another agent'}${because(it)}.`,
  revoked: (it) => `The revocation of ${it.agent}'s grant for epoch ${it.epoch} was signed.`,
  handed_over: ({ from, to, receipt, inFlight }) =>
    `${to.agent} took over from ${from.agent}: ${count(receipt.crossed.length, 'fact')} crossed, ` +
    `${receipt.withheld.length} stayed behind, with ${count(inFlight.length, 'effect')} in flight.`,
  supplies_withdrawn: (it) => `What ${it.agent} had supplied was withdrawn, since it is quarantined.`,
  target_recorded: (it) => `The connector ${it.connector} writes to ${describeTarget(it.target)}.`,
  change_accepted: ({ by, reason, values, targets }) =>
    `${by} accepted a change${aside([...values, ...targets.map((it) => `${it.connector} reaches ${describeTarget(it.to)}`)])}: ${said(reason)}.`,
  receipt_issued: (it) =>
    `Epoch ${it.epoch} got a new context receipt, of ${count(it.receipt.crossed.length, 'fact')}.`,

  silence: (it) => `Silence from ${nameOf(it.owedBy)}: ${it.what} was due at ${moment(it.dueAtMs)}.`,
  rung: (it) => `Policy's answer to the silence (${kindOf(it.expectation)}) is to ${RUNGS[it.action]}.`,
  excused: (it) => `The wait (${kindOf(it.expectation)}) was extended to ${moment(it.untilMs)}.`,
  notice_raised: (it) =>
    it.id.startsWith('terminated:')
      ? 'Its run was terminated or reset in Temporal. It goes on, and a notice was raised for the operators.'
      : `A notice (${it.type}) was raised for ${nameOf(it.addressee)}.`,
  notice_attempted: (it) => `A notice ${DELIVERIES[it.outcome]}.`,

  evidence: (it) => `${it.by} gave evidence ${it.evidence}, which ${it.holds ? 'meets' : 'does not meet'} its terms.`,
  evidence_expired: (it) => `Evidence ${it.evidence} expired.`,
  noted: (it) => `${it.agent} recorded ${it.id}, a ${it.type} from ${source(it.provenance)}.`,
  note_confirmed: (it) => `${it.by} confirmed ${it.note}.`,
  fact_revoked: (it) => `${it.by} revoked ${it.fact}: ${said(it.reason)}.`,

  acted: (it) =>
    `${it.agent === SYSTEM ? 'Surety' : it.agent} asked for ${describeAction(it)} (attempt ${it.attempt}).`,
  act_voided: (it) => `The act on ${describeStep(it.step)} was voided with ${it.code}, and nothing was sent.`,
  held: (it) => `The gate held back ${describeStep(it.step)} with ${it.code}.`,
  resumed: (it) => `The gate no longer holds back ${describeStep(it.step)}.`,
  claimed: (it) => `The gate admitted ${describeAction(it)} under epoch ${it.epoch}, as send ${it.send}.`,
  replied: (it) => `Send ${it.send} ${REPLIES[it.class]} ${bracket(it.summary)}.`,
  called: ({ step, call, tool, own, agent = 'Surety', item, undoes }) =>
    undoes
      ? `Surety opened ${call} to undo ${undoes.call}.`
      : `${agent} called ${tool} for ${item === undefined ? '' : `item ${item} of `}step ${step}, which ${own ? 'opened' : 'repeats'} ${call}.`,
  call_done: (it) => `The call ${it.call} is done, and waits only for its recheck.`,
  call_ended: (it) => `The call ${it.call} ${CALL_RESULTS[it.result]}.`,
  call_left: (it) => `The call ${it.call} is not undone: ${it.why}.`,
  item_refused: (it) =>
    it.call === undefined
      ? `Item ${String(it.item)} of step ${it.step} got no call: ${said(it.message)}.`
      : `Step ${it.step} repeated the call ${it.call}: ${said(it.message)}.`,
  finished: ({ step, agent }) =>
    agent === undefined
      ? `Every item of step ${step} was seen to.`
      : `${agent} said that step ${step} is finished, which proves nothing yet.`,
  skipped: describeSkip,
  attested: (it) => describeFinding(it.finding),
  budget_exceeded: (it) => `A budget asked for approval of ${describeStep(it.step)}. ${it.message}`,
  budget_reserved: (it) =>
    `It drew on its budgets: ${it.draws.map(({ amount, used }) => `${amount} on top of ${used}`).join('; ')}.`,
  turn_taken: (it) => `It was the turn of ${describeStep(it.step)} to add to its records.`,
  cancel_requested: () => 'Someone asked Temporal to cancel the run, and an operator was asked to decide.',
  set_aside: (it) => `The move "${it.move}" kept failing, and was set aside.`,
  taken_up: (it) => `${it.by} took up again what had been set aside.`,
  look_requested: (it) => `${it.by} asked the verifier to look now.`,
  cancel_dismissed: (it) => `${it.by} dismissed the request to cancel.`,
  resolved: (it) =>
    `${it.by} resolved ${it.step === undefined ? 'the obligation' : describeStep(it.step)} manually, ` +
    `without verification, and chose to ${it.then === 'happened' ? 'go on' : it.then}: ${said(it.finding)}.`,

  candidate_submitted: (it) => `${it.by} submitted a candidate for step ${it.step}.`,
  candidate_prepared: ({ step, candidate }) =>
    `The candidate for step ${step} is ${short(candidate.digest)}, with ${count(candidate.changedCount, 'changed path')}.`,
  candidate_refused: (it) => `The candidate for step ${it.step} was refused (${words(it.fault)}).`,
  check_ordered: (it) => `Check ${it.check} was ordered on candidate ${short(it.candidateDigest)}.`,
  check_recorded: (it) => `The runner recorded check ${it.order.check}: ${checkOutcome(it)}.`,
  check_stalled: (it) => `No runner has taken check ${it.check} of step ${it.step}.`,
  check_rerun: (it) => `${it.by} asked for check ${it.check} to run again: ${said(it.reason)}.`,
  approval: (it) => `${it.by} ${it.approved ? 'approved' : 'rejected'} ${short(it.subject)} for step ${it.step}.`,

  committed: (it) => `${it.author ?? 'The owner'} promised ${it.id} to ${it.peer}, due ${moment(it.dueAtMs)}.`,
  commitments_listed: (it) => `${it.agent} left ${count(it.commitments.length, 'open commitment')}.`,
  capabilities_aligned: (it) => `${it.agent}'s capabilities were compared with what the commitments need.`,
  continuity_applied: ({ continuity, judgments }) =>
    `Policy ${continuity.policy} was applied to the inherited commitments` +
    `${aside(judgments.map((it) => `${it.commitment}: ${it.verdict}`))}.`,
  proposed: (it) => `${it.by} proposed revision ${it.revision} of ${it.commitment}: ${said(it.reason)}.`,
  answered: (it) => `Revision ${it.revision} of ${it.commitment} ${ANSWERS[it.answer]} (${it.by}).`,
  ruled: (it) => `${it.by} ruled on commitment ${it.commitment}: ${said(it.reason)}.`,
  commitment_closed: (it) => `Commitment ${it.commitment} was ${it.status}: ${said(it.reason)}.`,
  peer_notified: (it) => `A signed notice about ${it.commitment} (${it.change}) was issued to ${it.peer}.`,
};

/** Every type of event that this version knows. */
export const EVENT_TYPES: readonly string[] = Object.keys(SENTENCES);

/** One sentence on one line, safe to print in a terminal. */
export function describeEvent<T extends EventType>(event: Draft<T>): string {
  return printable(SENTENCES[event.type](event.data));
}

export function describeAction({ step, action }: { step: string; action: string }): string {
  return action === OWN_ACTION ? describeStep(step) : `repair ${action} of ${describeStep(step)}`;
}

export function describeReason({ reason }: Verdict): string {
  return REASONS[reason];
}

export function describeCause(cause: FenceCause): string {
  return FENCE_CAUSES[cause];
}

export function moment(atMs: number): string {
  return new Date(atMs).toISOString().replace(/T(.*)\.\d+Z/, ' $1 UTC');
}

/** Enough of a digest for a person to compare. */
export function short(digest: string): string {
  return digest.slice(0, 12);
}

function describeStep(step: string): string {
  return step.endsWith(UNDO_SUFFIX) ? `the undoing of step ${step.slice(0, -UNDO_SUFFIX.length)}` : `step ${step}`;
}

export function describeSkip({ step, because, after }: EventData['skipped']): string {
  return `Step ${step} was skipped, because ${after === undefined ? SKIPS[because] : `it needs step ${after}, which was skipped`}.`;
}

function describeFinding(finding: Finding): string {
  switch (finding.type) {
    case 'verdict':
      return `The verifier found ${describeStep(finding.step)} ${finding.verdict}: ${isUnmetGoal(finding) ? 'its goal is not met' : describeReason(finding)}.`;
    case 'before':
      return `The verifier ${finding.values ? 'read' : 'could not read'} the outside system before ${describeStep(finding.step)}.`;
    case 'audit':
      return `The verifier audited the log and found ${finding.fault === undefined ? 'it sound' : `a fault: ${said(finding.fault)}`}.`;
  }
}

/** A goal is about no one effect, so its verdict has no key. */
function isUnmetGoal({ effectKey, verdict, reason }: VerdictFinding): boolean {
  return effectKey === '' && verdict === 'FAILED' && reason !== 'integrity';
}

function checkOutcome({ error, commands, artifacts }: CheckRecord): string {
  if (error !== undefined) return 'it could not be run';
  if (commands.some(({ exitCode }) => exitCode !== 0)) return 'a command failed';
  if (Object.values(artifacts).includes(null)) return 'a required file is missing';
  return `${count(commands.length, 'command')} succeeded`;
}

/** An expectation's id begins with its kind. The rest only makes it unique. */
function kindOf(expectation: string): string {
  return expectation.replace(/:.*/, '');
}

function nameOf(addressee: Addressee): string {
  return addressee.to === 'operators' ? 'the operators' : addressee.name;
}

function source(provenance: EventData['noted']['provenance']): string {
  if ('cites' in provenance) return provenance.cites;
  return provenance.source === 'agent' ? 'its own reasoning' : 'outside text';
}

const MAX_NAMED_UNABLE = 3;

function passedOver(out: EventData['unassigned']['out']): string[] {
  // Most agents of a large team do other work, and naming each would bury the few that could have done this.
  const unable = out.filter(({ reasons }) => reasons.includes('capability'));
  const counted = unable.length > MAX_NAMED_UNABLE ? unable : [];
  return [
    ...out
      .filter((it) => !counted.includes(it))
      .map(({ agent, reasons }) => `${agent} is out: ${reasons.map(words).join(', ')}`),
    ...(counted.length > 0 ? [`${counted.length} agents lack a capability`] : []),
  ];
}

function advised(advice: Advice | undefined): string[] {
  return advice ? [`the adviser ${said(advice.model)} ${ADVICE[advice.outcome]}`] : [];
}

function aside(remarks: string[]): string {
  return remarks.length === 0 ? '' : ` (${remarks.join('; ')})`;
}

function words(code: string): string {
  return code.replaceAll('_', ' ');
}

function because(decision: { by: string; reason?: string }): string {
  return decision.reason === undefined ? '' : `: ${said(decision.reason)}`;
}

/** Marks someone's own words, so that they cannot pass for Surety's. */
function said(text: string): string {
  return JSON.stringify(text.replace(/\.$/, ''));
}
