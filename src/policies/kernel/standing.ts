/** Where one step stands. The gate, the assignment, the sentinel and `why` all read this one answer. */
import type { Step } from '../../model/definition.js';
import { OWN_ACTION } from '../../model/events.js';
import type { State, StepState } from '../../model/state.js';
import { approvalOf, type Approval } from './approvals.js';
import { hasAuthority } from './authority.js';
import { candidateStatus, type CandidateStatus } from './checks.js';
import { freshIntent, intentOf, isOutdated, type Intent } from './intent.js';
import { mayProceed } from './needs.js';
import { accumulates, isKeyless } from './operation.js';
import { recovery, type Recovery } from './recovery.js';
import { rulesOf } from './rules.js';
import { skipOf } from './skipping.js';
import { isUndo, refusedBefore, specOf } from './steps.js';
import { targetChangesFor } from './targets.js';
import { restsOnChange } from './values.js';

export interface Standing {
  step: StepState;
  spec: Step;
  next: Recovery;
  candidate: CandidateStatus;
  /** Whether the grant, the deadline and the step's needs let it go ahead. */
  open: boolean;
  /** Whether its frozen request rests on a fact that has been replaced. */
  outdated: boolean;
  /** Set where the contract has no key, so that only a reading from before the send can show what the effect did. */
  keyless?: 'adds' | 'sets';
  /** Set where an earlier call was refused, so that the verifier looks for that one's record before the send. */
  followsRefusal?: true;
  intent?: Intent;
  /** Of the intent, or before any act, of the only request that the step can make. */
  approval?: Approval;
}

export function standings(state: State, nowMs: number): Standing[] {
  return state.steps.map((step) => standingOf(state, step, nowMs));
}

export function standingOf(state: State, step: StepState, nowMs: number): Standing {
  const spec = specOf(state, step);
  const next = recovery(state, step, nowMs);
  const candidate = candidateStatus(step, spec);
  const outdated = next.next === 'resend' && isOutdated(state, step, next.effect, nowMs);
  const keepsValues = isUndo(step) || (next.next === 'resend' && next.effect.sends.length > 0);
  const due =
    ['act', 'resend', 'repair'].includes(next.next) &&
    !outdated &&
    mayProceed(state, spec, nowMs) &&
    !skipOf(state, step, nowMs) &&
    (keepsValues || !restsOnChange(state, spec));
  const open = due && hasAuthority(state, step, nowMs) && targetChangesFor(state, step).length === 0;
  const standing: Standing = { step, spec, next, candidate, outdated, open };
  if (rulesOf(state) >= 2 && !spec.tools && isKeyless(spec)) standing.keyless = accumulates(spec) ? 'adds' : 'sets';
  if (refusedBefore(state, step).length > 0) standing.followsRefusal = true;
  if (!due) return standing;

  if (candidate === 'passed') {
    standing.intent = standing.open ? intentOf(state, step, next, nowMs) : undefined;
    const subject = standing.intent ?? onlyRequest(state, standing, nowMs);
    standing.approval = subject && approvalOf(state, step, subject, nowMs);
  }

  return standing;
}

/** A step that takes no arguments can be approved before its agent acts. */
function onlyRequest(state: State, { step, spec, next }: Standing, nowMs: number): Intent | undefined {
  const known = spec.approval && !state.ending && next.next === 'act' && Object.keys(spec.args).length === 0;
  // Its target is part of what is approved, and may be known only once the orchestrator has it.
  const aimed = Object.hasOwn(state.targets ?? {}, spec.connector) || rulesOf(state) < 2;
  return known && aimed ? freshIntent(state, step, OWN_ACTION, {}, nowMs) : undefined;
}
