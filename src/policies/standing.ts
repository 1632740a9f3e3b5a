/** Where one step stands. The gate, the assignment, the sentinel and `why` all read this one answer. */
import type { Step } from '../model/definition.js';
import { OWN_ACTION, SYSTEM } from '../model/events.js';
import { MAX_CANDIDATES_PER_STEP } from '../model/limits.js';
import type { State, StepState } from '../model/state.js';
import { approvalOf, type Approval } from './approvals.js';
import { candidateStanding, type CandidateStanding } from './checks.js';
import { freshIntent, intentOf, isOutdated, pendingAct, type Intent } from './intent.js';
import { closesAtMs, isUndo, specOf } from './lookup.js';
import { mayProceed } from './needs.js';
import { recovery, type Recovery } from './recovery.js';

export interface Standing {
  step: StepState;
  spec: Step;
  next: Recovery;
  candidate: CandidateStanding;
  /** Whether the grant, the deadline and the step's needs let it go ahead. */
  open: boolean;
  /** Whether its frozen request rests on a fact that has been replaced. */
  outdated: boolean;
  intent?: Intent;
  /** Of the intent, or before any act, of the only request that the step can make. */
  approval?: Approval;
  /** What the holder owes for it now. */
  owed?: 'act' | 'confirm' | 'repair' | 'candidate';
}

export function standings(state: State, nowMs: number): Standing[] {
  return state.steps.map((step) => standingOf(state, step, nowMs));
}

export function standingOf(state: State, step: StepState, nowMs: number): Standing {
  const spec = specOf(state, step);
  const next = recovery(state, step, nowMs);
  const candidate = candidateStanding(step, spec);
  const outdated = next.next === 'resend' && isOutdated(state, step, next.effect, nowMs);
  const due = ['act', 'resend', 'repair'].includes(next.next) && !outdated && mayProceed(state, spec, nowMs);
  const standing: Standing = { step, spec, next, candidate, outdated, open: due && hasAuthority(state, step, nowMs) };
  if (!due) return standing;

  if (candidate === 'passed') {
    standing.intent = standing.open ? intentOf(state, step, next, nowMs) : undefined;
    const subject = standing.intent ?? onlyRequest(state, standing, nowMs);
    standing.approval = subject && approvalOf(state, step, subject, nowMs);
  }
  if (standing.open && !isUndo(step)) standing.owed = owedBy(standing);
  return standing;
}

/** Whether the current grant covers this step now. */
function hasAuthority(state: State, step: StepState, nowMs: number): boolean {
  const { grant, ending } = state;
  if (state.status !== 'OPEN' || !grant || state.replace || !grant.steps.includes(step.id)) return false;
  // The deadline does not bar a compensation.
  if (grant.agent === SYSTEM) return ending?.outcome !== 'RESOLVED_MANUALLY';
  return !ending && nowMs < closesAtMs(state);
}

/** A step that takes no arguments can be approved before its agent acts. */
function onlyRequest(state: State, { step, spec, next }: Standing, nowMs: number): Intent | undefined {
  const known = spec.approval && !state.ending && next.next === 'act' && Object.keys(spec.args).length === 0;
  return known ? freshIntent(state, step, OWN_ACTION, {}, nowMs) : undefined;
}

function owedBy({ step, spec, next, candidate, intent, approval }: Standing): Standing['owed'] {
  if (intent || pendingAct(step, next)) return undefined;
  if (next.next === 'resend') return 'confirm';
  if (next.next === 'repair') return 'repair';
  const rejected = approval?.standing === 'rejected';
  if (['missing', 'refused', 'failed'].includes(candidate) || (rejected && spec.candidate)) {
    return step.submissions < MAX_CANDIDATES_PER_STEP ? 'candidate' : undefined;
  }
  return candidate === 'passed' && (approval?.standing ?? 'granted') === 'granted' ? 'act' : undefined;
}
