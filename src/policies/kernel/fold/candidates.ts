/** Candidates, checks and approvals. */
import type { Candidate } from '../../../model/candidate.js';
import { found, mustFind } from '../../../model/json.js';
import type { Folds, StepState } from '../../../model/state.js';
import { checkReport, resultFor, sameBinding } from '../checks.js';
import { withdraw } from '../steps.js';

type Type =
  | 'candidate_submitted'
  | 'candidate_prepared'
  | 'candidate_refused'
  | 'check_ordered'
  | 'check_stalled'
  | 'check_recorded'
  | 'check_rerun'
  | 'approval';

export const candidateFolds: Folds<Type> = {
  candidate_submitted(state, data, place) {
    const step = mustFind(state.steps, data.step);
    withdraw(step);
    step.submission = { ...data, ...place };
    step.submissions += 1;
    step.candidate = step.candidateRefusal = step.voided = undefined;
    step.changedAtMs = place.atMs;
  },
  candidate_prepared(state, { step: id, candidate }, { atMs }) {
    const step = mustFind(state.steps, id);
    Object.assign(step, { candidate, changedAtMs: atMs });
    noteFailure(step, candidate);
  },
  candidate_refused(state, data, { atMs }) {
    Object.assign(mustFind(state.steps, data.step), {
      candidate: undefined,
      candidateRefusal: data,
      changedAtMs: atMs,
    });
  },
  check_ordered(state, order) {
    const step = mustFind(state.steps, order.step);
    step.orders += 1;
    step.results = [...step.results.filter((it) => !sameBinding(it.order, order)), { order }];
  },
  check_stalled(state, { step, check }) {
    mustFind(state.steps, step).stalled.push(check);
  },
  check_recorded(state, record, { atMs }) {
    const step = mustFind(state.steps, record.order.step);
    found(resultFor(step, record.order), 'order for the check').record = record;
    step.stalled = step.stalled.filter((check) => check !== record.order.check);
    const { candidate } = step;
    if (!candidate?.checks.some((it) => sameBinding(it, record.order))) return;
    step.changedAtMs = atMs;
    noteFailure(step, candidate);
  },
  check_rerun(state, { step: id, check }, { atMs }) {
    const step = mustFind(state.steps, id);
    const binding = found(
      step.candidate?.checks.find((it) => it.check === check),
      `check "${check}"`,
    );
    step.results = step.results.filter((it) => !sameBinding(it.order, binding));
    step.reruns.push(check);
    step.changedAtMs = atMs;
  },
  approval(state, data, place) {
    const step = mustFind(state.steps, data.step);
    const others = step.approvals.filter((it) => it.by !== data.by || it.subject !== data.subject);
    step.approvals = [...others, { ...data, ...place }];
    if (!data.approved) step.rejected = true;
  },
};

/** Repair paths apply from a failure until a pass, also where earlier results decide a candidate and nothing runs. */
function noteFailure(step: StepState, { digest, merge, checks }: Candidate): void {
  const states = checks.map(({ check }) => checkReport(step, check).state);
  if (states.includes('FAILED')) step.failedCandidate = { digest, merge };
  else if (states.every((state) => state === 'PASSED')) step.failedCandidate = undefined;
}
