/** Every reason why an obligation cannot proceed. */
import { BLOCKER_CODES } from '../../../model/codes.js';
import type { CommitmentState } from '../../../model/commitment.js';
import { HOLDER } from '../../../model/definition.js';
import { SYSTEM } from '../../../model/events.js';
import { isoTime, mustFind } from '../../../model/json.js';
import { ROLE_SILENT_MS } from '../../../model/limits.js';
import type { EvidenceState, State } from '../../../model/state.js';
import { fulfillingStep, needsRuling } from '../../commitments.js';
import { awaitsAttestation, mayEnd, remainingSteps } from '../../kernel/completion.js';
import { missingEvidence } from '../../kernel/needs.js';
import type { Standing } from '../../kernel/standing.js';
import { closesAtMs, specOf } from '../../kernel/steps.js';
import { isAside } from '../../setting-aside.js';
import { bouncesOf, hasBouncedTooOften, needsAgent } from '../../succession.js';
import { advise, DOCTOR, doctorOrClosing, remedies, remedy } from '../remedies.js';
import { evidenceDue, expectations, isUnfinished } from '../expectations.js';
import { describeOut } from '../ranking.js';
import { describePassedDeadline, describeSilence, unansweredSilences } from '../sentinel.js';
import { changeObstacles } from './changes.js';
import type { Obstacle } from './obstacle.js';
import { stepObstacles } from './steps.js';
import { asideObstacles, roomObstacles } from './upkeep.js';

/** Those that someone must be told of come first. */
export function obstaclesOf(state: State, standings: Standing[], nowMs: number): Obstacle[] {
  if (state.status !== 'OPEN') return [];
  if (mayEnd(state, nowMs)) return [...asideObstacles(state), ...auditObstacles(state, nowMs)];
  const obstacles = standings.flatMap((standing) => stepObstacles(state, standing, nowMs));
  obstacles.push(...changeObstacles(state, standings), ...asideObstacles(state), ...roomObstacles(state));
  if (state.ending) {
    if (obstacles.every(({ alarm }) => alarm === undefined)) obstacles.push(...stalledEnding(state, nowMs));
  } else {
    obstacles.push(
      ...deadlineObstacles(state, nowMs),
      ...agentObstacles(state, standings, nowMs),
      ...missingEvidence(state, nowMs).map((evidence) => evidenceObstacle(state, evidence)),
      ...state.commitments.flatMap((commitment) => commitmentObstacles(state, commitment, nowMs)),
      ...auditObstacles(state, nowMs),
    );
  }
  const weight = ({ code, alarm }: Obstacle): number =>
    BLOCKER_CODES.indexOf(code) - (alarm === undefined && code !== 'DEADLINE_PASSED' ? 0 : BLOCKER_CODES.length);
  return obstacles.sort((left, right) => weight(left) - weight(right));
}

/** An ending has no deadline and no ladder, so this is its timer. `Infinity` while there is none. */
export function stalledAtMs(state: State): number {
  const patienceMs = Math.max(0, ...state.steps.map((step) => specOf(state, step).patienceMs));
  return (state.endingAtMs ?? Infinity) + patienceMs + ROLE_SILENT_MS;
}

function stalledEnding(state: State, nowMs: number): Obstacle[] {
  if (nowMs < stalledAtMs(state)) return [];
  const message = `It has been ending since ${isoTime(Number(state.endingAtMs))}, and an effect is still to be accounted for or undone.`;
  return [{ code: 'ENDING_STALLED', message, ...doctorOrClosing(state), alarm: 0 }];
}

function deadlineObstacles(state: State, nowMs: number): Obstacle[] {
  const obstacles: Obstacle[] = [];
  if (nowMs >= closesAtMs(state) && isUnfinished(state, nowMs)) {
    const message = describePassedDeadline(closesAtMs(state));
    obstacles.push({ code: 'DEADLINE_PASSED', message, ...remedies(state.id).extendOrCancel });
  }
  if (state.cancelRequestSeq !== undefined) {
    const message = 'Someone asked Temporal to cancel its run, so nothing more is sent until an operator decides.';
    const { resume } = remedies(state.id);
    obstacles.push({
      code: 'CANCEL_REQUESTED',
      message,
      ...advise`${remedies(state.id).cancel}, or: ${resume}`,
      alarm: state.cancelRequestSeq,
    });
  }
  const proposal = state.deadlineProposal;
  if (proposal) {
    const message = `${proposal.by} proposes the deadline ${isoTime(proposal.deadlineMs)}: ${proposal.reason}`;
    obstacles.push({
      code: 'AWAITING_ANSWER',
      message,
      ...remedies(state.id).answer(undefined, proposal.revision),
      alarm: proposal.revision,
    });
  }
  return obstacles;
}

function agentObstacles(state: State, standings: Standing[], nowMs: number): Obstacle[] {
  const run = remedies(state.id);
  // Within one epoch, an agent is wanted anew after each handoff, and whenever a step is reopened.
  const anew = state.steps.reduce((sum, { reopenings }) => sum + reopenings, state.handoffs);
  const common = { on: 'agent', alarm: anew === 0 ? state.epoch : [state.epoch, anew].join(':') };
  if (state.grant) {
    return unansweredSilences(state, expectations(state, standings, nowMs))
      .filter(({ epoch }) => epoch !== undefined)
      .map((silence) => ({ code: 'AGENT_SILENT', message: describeSilence(silence), ...run.handoff, on: 'agent' }));
  }
  if (!needsAgent(state, nowMs)) return [];
  if (hasBouncedTooOften(state)) {
    const message = `${String(bouncesOf(state))} agents in a row were replaced with no step verified, so no other is tried.`;
    return [{ code: 'TOO_MANY_SUCCESSIONS', message, ...run.handoff, ...common }];
  }
  if (!state.unassigned) return [];
  const { out } = state.unassigned;
  const message = out.length > 0 ? `No agent can take it: ${describeOut(out)}.` : 'No agent is registered.';
  const replaced = out.some(({ reasons }) => reasons.includes('replaced'));
  const back = replaced ? advise`, or take one back: ${run.handoff}` : '';
  return [
    {
      code: 'NO_ELIGIBLE_AGENT',
      message,
      ...advise`Start an eligible agent (see: surety agent list)${back}`,
      ...common,
    },
  ];
}

function evidenceObstacle(state: State, evidence: EvidenceState): Obstacle {
  const { id, current } = evidence;
  const { from } = mustFind(state.definition.evidence, id);
  const next =
    from === HOLDER ? remedy('The agent submits it.') : advise`As "${from}": ${remedies(state.id).evidence(id)}`;
  const common = { ...next, on: `evidence:${id}` };
  if (!current) {
    const due = isoTime(evidenceDue(state, evidence).dueAtMs);
    return { code: 'AWAITING_EVIDENCE', message: `The evidence "${id}" is owed by "${from}", due ${due}.`, ...common };
  }
  if (current.lost === 'revoked')
    return { code: 'FACT_REVOKED', message: `The evidence "${id}" was revoked.`, ...common };
  if (current.holds) return { code: 'EVIDENCE_EXPIRED', message: `The evidence "${id}" has expired.`, ...common };
  return {
    code: 'EVIDENCE_UNMET',
    message: `The evidence "${id}" is not what the definition expects.`,
    alarm: evidence.losses,
    ...common,
  };
}

function commitmentObstacles(state: State, commitment: CommitmentState, nowMs: number): Obstacle[] {
  const { id, peer, proposal, judgment } = commitment;
  const run = remedies(state.id);
  const on = `commitment:${id}`;
  if (commitment.status !== 'open') return [];
  if (proposal) {
    const message = `Revision ${String(proposal.revision)} of "${id}" awaits an answer from ${proposal.to === 'peer' ? `"${peer}"` : 'an operator'}. Reason: ${proposal.reason}`;
    // Operators also hear of a round that Surety opened, since only they can offer other terms.
    const alarm = proposal.to === 'owner' || proposal.by === SYSTEM ? proposal.revision : undefined;
    return [{ code: 'AWAITING_ANSWER', message, ...run.answer(id, proposal.revision), on, alarm }];
  }
  if (needsRuling(commitment)) {
    const message = `Renegotiating "${id}" failed, so its terms stand. ${String(judgment?.directive)}`;
    return [{ code: 'COMMITMENT_NEEDS_RULING', message, ...run.rule(id), on, alarm: commitment.lastRevision }];
  }
  if (fulfillingStep(state, commitment) !== undefined || remainingSteps(state, nowMs).length > 0) return [];
  return [
    {
      code: 'COMMITMENT_OPEN',
      message: `"${peer}" has not confirmed the commitment "${id}".`,
      ...advise`As "${peer}": ${run.confirm(id)}`,
      on,
    },
  ];
}

function auditObstacles(state: State, nowMs: number): Obstacle[] {
  if (!awaitsAttestation(state, nowMs) || isAside(state, 'verify')) return [];
  const alarm = state.artifactSeq;
  const fault = state.ending ? undefined : state.audit?.fault;
  if (fault !== undefined)
    return [
      {
        code: 'INTEGRITY_FAILED',
        message: `The verifier will not attest the log: ${fault}`,
        ...doctorOrClosing(state),
        alarm,
      },
    ];
  if (nowMs < state.decidedAtMs + ROLE_SILENT_MS) return [];
  const message = `${state.ending ? 'It is ready to end' : 'All is done'}, but no verifier has attested the log.`;
  return [{ code: 'VERIFIER_MISSING', message, ...DOCTOR, alarm }];
}
