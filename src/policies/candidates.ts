/** Submitting a candidate, making it exact, and ordering and recording its checks. */
import type { Authority, CallInput } from '../model/calls.js';
import type { Candidate, CandidateFault, Submission } from '../model/candidate.js';
import { refuse, succeed, type Refusal } from '../model/codes.js';
import type { Decision, Draft } from '../model/events.js';
import type { CheckOrder, CheckRecord } from '../model/finding.js';
import { byId } from '../model/json.js';
import { MAX_CANDIDATES_PER_STEP, MAX_CHECK_RERUNS } from '../model/limits.js';
import type { State, StepState } from '../model/state.js';
import { readinessRefusal, stepInScope } from './acts.js';
import { callerRefusal, holderRefusal, recordable, type Sender } from './callers.js';
import { checkReport, resultFor } from './kernel/checks.js';
import { sameValue } from './kernel/digest.js';
import { standingOf, type Standing } from './kernel/standing.js';
import { specOf } from './kernel/steps.js';
import { quoted } from './wording.js';

export type Preparation =
  { ok: true; candidate: Candidate } | { ok: false; fault: CandidateFault; message: string; head?: string };

/** A candidate can change only while nothing of its step is out there. */
export function candidateIsLive(state: State, { step, next }: Standing): boolean {
  const unsent =
    next.next === 'act' || (next.next === 'resend' && step.effects.every(({ sends }) => sends.length === 0));
  return unsent && state.status === 'OPEN' && !state.ending && step.submission !== undefined && !step.candidateRefusal;
}

export function decideSubmission(
  state: State,
  message: Authority & { step: string },
  submission: Submission,
  { caller, nowMs }: Sender,
): Decision {
  const step = stepInScope(state, message.step);
  if ('ok' in step) return step;
  const standing = standingOf(state, step, nowMs);
  const type = standing.spec.candidate?.type;
  if (!type) return refuse('OUT_OF_SCOPE', `Step "${step.id}" takes no candidate.`);
  if (type !== ('commit' in submission ? 'git' : 'files')) {
    return refuse('INVALID', `Step "${step.id}" takes ${type === 'git' ? 'a "commit"' : '"files"'}.`);
  }
  if (sameValue(step.submission?.submission, submission) && !step.candidateRefusal) return succeed([]);
  const refusal = holderRefusal(state, message) ?? readinessRefusal(state, standing, {}, nowMs);
  if (refusal) return refusal;
  if (standing.next.next !== 'act')
    return refuse('REQUEST_FROZEN', `The candidate of step "${step.id}" has been sent and cannot be replaced.`);
  if (step.submissions >= MAX_CANDIDATES_PER_STEP)
    return refuse('LIMIT_REACHED', `Step "${step.id}" has had its last candidate. Concede it.`);
  return (
    repeatRefusal(step, submission) ??
    succeed([{ type: 'candidate_submitted', data: { step: step.id, by: caller.name, submission } }])
  );
}

/** An agent that answers each refusal with the same candidate would otherwise use up the step's last within seconds. */
function repeatRefusal(step: StepState, submission: Submission): Refusal | undefined {
  const refused = step.candidateRefusal;
  if (!refused || !sameValue(step.submission?.submission, submission)) return undefined;
  const aPushMayMendIt = refused.fault !== 'conflict' && refused.fault !== 'outside_repair_paths';
  return aPushMayMendIt && step.submissions < MAX_CANDIDATES_PER_STEP / 2
    ? undefined
    : refuse('WRONG_STATE', `That candidate was refused already, so submit another. ${refused.message}`);
}

/** Records what the submission now amounts to, if that has changed, and voids an act that was about the old one. */
export function decidePreparation(
  state: State,
  step: StepState,
  submittedSeq: number,
  preparation: Preparation,
  nowMs: number,
): Draft[] {
  if (step.submission?.seq !== submittedSeq || !candidateIsLive(state, standingOf(state, step, nowMs))) return [];
  if (preparation.ok && sameValue(preparation.candidate, step.candidate)) return [];
  const at = { step: step.id, submittedSeq };
  const change: Draft = preparation.ok
    ? { type: 'candidate_prepared', data: { ...at, candidate: preparation.candidate } }
    : {
        type: 'candidate_refused',
        data: { ...at, fault: preparation.fault, message: preparation.message, head: preparation.head },
      };
  if (!step.act && !step.effects.some(({ sends }) => sends.length === 0)) return [change];
  const message = preparation.ok ? 'The base or a check changed after the act.' : preparation.message;
  return [{ type: 'act_voided', data: { step: step.id, code: 'EVIDENCE_STALE', message } }, change];
}

export function checksToRun(state: State, standing: Standing): string[] {
  if (!standing.step.candidate || !candidateIsLive(state, standing)) return [];
  return standing.spec.checks.filter(
    (check) => !['PASSED', 'FAILED'].includes(checkReport(standing.step, check).state),
  );
}

/** The order for a check that is to run, and its event unless it is on order already. */
export function orderFor(
  state: State,
  standing: Standing,
  check: string,
): { order: CheckOrder; drafts: Draft[] } | undefined {
  const { step } = standing;
  const required = step.candidate?.checks.find((it) => it.check === check);
  if (!step.candidate || !required || !checksToRun(state, standing).includes(check)) return undefined;
  const result = resultFor(step, required);
  if (result && !result.record) return { order: result.order, drafts: [] };
  const { policyDigest, inputsDigest } = required;
  const order: CheckOrder = {
    ledger: state.ledger,
    obligation: { tenant: state.tenant, id: state.id },
    step: step.id,
    check,
    policyDigest,
    inputsDigest,
    candidateDigest: step.candidate.digest,
    attempt: step.orders + 1,
  };
  return { order, drafts: [{ type: 'check_ordered', data: order }] };
}

/** One record counts for each order. Its signature has been checked. */
export function isOnOrder(state: State, record: CheckRecord): boolean {
  const step = byId(state.steps, record.order.step);
  const result = step && resultFor(step, record.order);
  return state.status === 'OPEN' && result !== undefined && !result.record && sameValue(result.order, record.order);
}

export function decideRerun(state: State, message: CallInput<'rerunCheck'>, { caller, vault }: Sender): Decision {
  const { check } = message;
  const step = stepInScope(state, message.step);
  if ('ok' in step) return step;
  const { checks } = specOf(state, step);
  if (!checks.includes(check))
    return refuse('NOT_FOUND', `Step "${step.id}" has no check "${check}". It has ${quoted(checks)}.`);
  const refusal = callerRefusal(state, caller, message);
  if (refusal) return refusal;
  const { state: result } = checkReport(step, check);
  if (result !== 'FAILED') {
    const repeat = result !== 'PASSED' && step.reruns.includes(check);
    return repeat ? succeed([]) : refuse('WRONG_STATE', `Check "${check}" is ${result}; only a failed one runs again.`);
  }
  if (caller.role === 'agent' && step.reruns.filter((it) => it === check).length >= MAX_CHECK_RERUNS) {
    return refuse(
      'LIMIT_REACHED',
      `Check "${check}" has been run again ${String(MAX_CHECK_RERUNS)} times. Submit a new candidate.`,
    );
  }
  return succeed([
    {
      type: 'check_rerun',
      data: { step: step.id, check, by: caller.name, reason: recordable(message.reason, state, vault) },
    },
  ]);
}
