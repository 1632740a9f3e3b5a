/** Whether the people who must agree have agreed to exactly this. */
import { refuse, succeed, type Outcome } from '../model/codes.js';
import type { ApprovalSpec } from '../model/definition.js';
import { OWN_ACTION } from '../model/events.js';
import type { Principal } from '../model/principal.js';
import type { State, StepState } from '../model/state.js';
import { fenceRefusal, inactive, isActive, noSuchObligation } from './authority.js';
import { digest, sameValue } from './digest.js';
import { evaluate } from './facts.js';
import { intentFacts, type Intent } from './intent.js';
import { byId, mustFind, quoted, specOf, type Decision } from './lookup.js';
import { recordable, type Sender } from './message.js';
import type { Vault } from './vault.js';

export interface Approval {
  spec: ApprovalSpec;
  intent: Intent;
  /** The digest of the candidate and the request together. */
  subject: string;
  standing: 'pending' | 'rejected' | 'granted';
  approvedBy: string[];
  rejections: { by: string; comment?: string }[];
  /** When an approval last ran out, and when the next will. */
  lapsedAtMs: number;
  expiresAtMs: number;
}

/** `undefined` where this request needs none. */
export function approvalOf(state: State, step: StepState, intent: Intent, nowMs: number): Approval | undefined {
  const spec = specOf(state, step).approval;
  if (!spec || !isRequired(state, step, spec, intent, nowMs)) return undefined;
  const candidate = step.candidate && { digest: step.candidate.digest, merge: step.candidate.merge };
  const subject = digest({ key: intent.key, request: intent.request.digest, candidate });
  // A reviewer that has since taken the obligation over would be approving its own work.
  const decisions = step.approvals.filter((it) => it.subject === subject && !state.holders.includes(it.by));
  const ends = decisions
    .filter((it) => it.approved)
    .map(({ by, atMs }) => ({ by, atMs: atMs + (spec.validForMs ?? Infinity) }));
  const valid = ends.filter(({ atMs }) => nowMs < atMs);
  const rejections = decisions.filter((it) => !it.approved);
  const agreed = valid.length >= spec.count ? 'granted' : 'pending';
  return {
    spec,
    intent,
    subject,
    rejections,
    approvedBy: valid.map(({ by }) => by),
    standing: rejections.length > 0 ? 'rejected' : agreed,
    lapsedAtMs: Math.max(0, ...ends.map(({ atMs }) => atMs).filter((atMs) => atMs <= nowMs)),
    expiresAtMs: Math.min(...valid.map(({ atMs }) => atMs)),
  };
}

export function describeRejections(step: StepState, { rejections }: Approval): string {
  return rejections
    .map(({ by, comment }) => `"${by}" rejected step "${step.id}"${comment ? `: ${JSON.stringify(comment)}` : ''}.`)
    .join(' ');
}

function isRequired(
  state: State,
  step: StepState,
  { when, paths }: ApprovalSpec,
  intent: Intent,
  nowMs: number,
): boolean {
  // A threshold speaks of the step's own request, so it cannot excuse a repair.
  if (intent.action !== OWN_ACTION || (when.length === 0 && paths.length === 0)) return true;
  const facts = intentFacts(state, step, intent, nowMs);
  // Only a condition known to be false waives it.
  return (
    step.candidate?.protectedChanged === true || (when.length > 0 && when.every((it) => evaluate(it, facts) !== false))
  );
}

export function mayApprove(spec: ApprovalSpec, caller: Principal): boolean {
  if (spec.reviewer !== undefined) return caller.profile?.capabilities.includes(spec.reviewer) === true;
  return caller.role === 'approver' && caller.groups.some((group) => group === spec.group);
}

/** The step, if the caller may see what it asks approval for. */
export function stepToApprove(state: State, caller: Principal, id: string): Outcome<StepState> {
  if (!isActive(caller)) return inactive(caller);
  if (state.holders.includes(caller.name)) {
    return fenceRefusal(state, caller) ?? refuse('SELF_APPROVAL', 'An agent cannot approve the work that it holds.');
  }
  const theirs = state.definition.steps.filter(
    ({ approval }) => approval && (caller.role === 'operator' || mayApprove(approval, caller)),
  );
  if (byId(theirs, id)) return succeed(mustFind(state.steps, id));
  if (theirs.length === 0 && caller.role !== 'operator') return noSuchObligation(state.id);
  return refuse(
    'NOT_FOUND',
    `"${id}" is not a step that you decide on. Those are ${quoted(theirs.map((step) => step.id))}.`,
  );
}

export function isAuthor(state: State, step: StepState, caller: Principal, vault: Vault): boolean {
  const names = [caller.name, caller.email ?? caller.name].map((it) => vault.fingerprint(it.toLowerCase(), 'personal'));
  const wrote = step.candidate?.authors.some((author) => names.some((name) => sameValue(name, author)));
  return wrote === true || state.holders.includes(caller.name);
}

export function decideApproval(
  state: State,
  step: StepState,
  approval: Approval | undefined,
  message: { subject: string; approved: boolean; comment?: string },
  { caller, vault }: Sender,
): Decision {
  const { subject, approved } = message;
  const earlier = step.approvals.find((it) => it.by === caller.name && it.subject === subject);
  const lapsed = approved && approval?.subject === subject && !approval.approvedBy.includes(caller.name);
  if (earlier?.approved === approved && !lapsed) return succeed([]);
  if (isAuthor(state, step, caller, vault)) {
    return refuse('SELF_APPROVAL', `"${caller.name}" has worked on this change, so someone else must decide on it.`);
  }
  if (approval?.subject !== subject) {
    const next = `Look again with: surety approve ${state.id} --step ${step.id}`;
    return refuse('STALE', `That is not what step "${step.id}" would send now, so nothing was decided. ${next}`);
  }
  const comment = message.comment && recordable(message.comment, state, vault);
  return succeed([{ type: 'approval', data: { step: step.id, subject, by: caller.name, approved, comment } }]);
}
