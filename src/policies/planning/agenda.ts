/** Every move that the workflow has ahead of it, each with its time. */
import { ROLE_SILENT_MS } from '../../model/limits.js';
import { LOOK_SUFFIX } from '../../model/restore.js';
import type { State } from '../../model/state.js';
import type { Move, MoveName } from '../../model/view.js';
import { candidateIsLive, checksToRun } from '../candidates.js';
import { awaitsAttestation, mayEnd } from '../kernel/completion.js';
import { expiresAtMs } from '../kernel/facts.js';
import { awaitedBy } from '../kernel/gate.js';
import type { Standing } from '../kernel/standing.js';
import { awaitsLook } from '../restore.js';
import { hasRoomToSend, isFull } from '../room.js';
import { isAside } from '../setting-aside.js';
import { wantsGrant } from '../succession.js';
import { heldUntilMs, retryAtMs, sendAtMs } from './backoff.js';
import { stalledAtMs } from './blockers/obligation.js';
import { jobMoves } from './jobs.js';
import { hasRoomFor, nextLook } from './looks.js';
import { deliveryAtMs, isGivenUp } from './notices.js';
import { watches } from './sentinel.js';

const NOW = 0;

function move(name: MoveName, target: string, atMs: number | null, summary: string): Move {
  return { name, target, atMs, summary };
}

/** `advised`: a model is asked before each succession. */
export function agendaOf(state: State, standings: Standing[], advised: boolean, nowMs: number): Move[] {
  const moves = allMoves(state, standings, advised, nowMs);
  return state.status === 'OPEN' ? moves.filter(({ name }) => !isAside(state, name)) : moves;
}

function allMoves(state: State, standings: Standing[], advised: boolean, nowMs: number): Move[] {
  const notices = state.notices.filter((notice) => !isGivenUp(notice));
  const deliveries = notices.map((notice) =>
    move('notify', notice.id, deliveryAtMs(notice), `Deliver a notice (${notice.type})`),
  );
  if (state.status !== 'OPEN') return deliveries;
  if (mayEnd(state, nowMs)) return [...auditMoves(state, nowMs), ...deliveries];
  return [
    ...successionMoves(state, advised, nowMs),
    ...standings.flatMap((standing) => stepMoves(state, standing, nowMs)),
    ...standings.flatMap((standing) => jobMoves(state, standing, nowMs)),
    ...watches(state, standings, nowMs).map(({ id, what, atMs }) =>
      move('recordSilence', id, atMs, `See whether ${what} is overdue`),
    ),
    ...expiryMoves(state, standings),
    ...endingMoves(state, nowMs),
    ...auditMoves(state, nowMs),
    ...deliveries,
  ];
}

function successionMoves(state: State, advised: boolean, nowMs: number): Move[] {
  const { grant, replace, fence, unassigned } = state;
  if (grant && replace) return [move('fence', String(grant.epoch), NOW, `Fence ${grant.agent}`)];
  if (!wantsGrant(state, nowMs) || isFull(state)) return [];
  const atMs = unassigned ? null : NOW;
  if (!fence) return [move('assign', '', atMs, 'Assign an agent')];
  // An operator's choice needs no advice.
  return [
    move(
      advised && state.handoffTo === undefined ? 'advise' : 'handOver',
      String(fence.epoch),
      atMs,
      `Hand over from ${fence.agent}`,
    ),
  ];
}

function stepMoves(state: State, standing: Standing, nowMs: number): Move[] {
  const { step, candidate } = standing;
  const { id } = step;
  const hasRoom = hasRoomToSend(state, step);
  const freeAtMs = heldUntilMs(step, nowMs);
  const moves = (hasRoom ? checksToRun(state, standing) : []).map((check) =>
    move('runCheck', `${id}/${check}`, freeAtMs, `Run check ${check} for ${id}`),
  );
  if (hasRoom && candidate === 'preparing' && candidateIsLive(state, standing))
    moves.push(move('prepare', id, freeAtMs, `Prepare the candidate for ${id}`));
  const look = nextLook(standing, nowMs);
  if (look && hasRoomFor(state, standing, look))
    moves.push(
      move('verify', id, look.atMs, look.for === 'before' ? `Read the starting point of ${id}` : `Verify ${id}`),
    );
  else if (!look && standing.next.next === 'observe') {
    // With no contract there is no look to find out that a sender has died.
    const atMs = Math.max(...step.effects.flatMap(({ sends }) => sends.map(({ settleByMs }) => settleByMs)));
    moves.push(move('settle', id, atMs, `See whether ${id} was answered`));
  }
  const awaited = awaitedBy(standing, nowMs);
  if (awaitsLook(standing, nowMs)) {
    moves.push(move('verify', id + LOOK_SUFFIX, NOW, `Look for a forgotten ${id}`));
  } else if (hasRoom && (awaited === 'gate' || awaited === 'turn' || (awaited && step.held))) {
    moves.push(
      move(
        'execute',
        id,
        step.held?.code === 'PAUSED' ? null : Math.max(sendAtMs(standing), freeAtMs),
        `Execute ${id}`,
      ),
    );
  }
  return moves;
}

function expiryMoves(state: State, standings: Standing[]): Move[] {
  const evidence = state.evidence
    .filter(({ current }) => current?.holds && !current.lost)
    .map((it) => expiresAtMs(state, it));
  const atMs = Math.min(...evidence, ...standings.map(({ approval }) => approval?.expiresAtMs ?? Infinity));
  return atMs === Infinity ? [] : [move('settle', '', atMs, 'Watch for evidence or an approval to expire')];
}

function endingMoves(state: State, nowMs: number): Move[] {
  const atMs = stalledAtMs(state);
  return state.ending && nowMs < atMs ? [move('settle', 'ending', atMs, 'See whether the ending has stalled')] : [];
}

function auditMoves(state: State, nowMs: number): Move[] {
  if (!awaitsAttestation(state, nowMs)) return [];
  const { audit } = state;
  const isAsked = state.steps.some(({ asked }) => asked && asked.seq > (audit?.chainSeq ?? 0));
  return [
    move(
      'verify',
      '',
      state.ending || isAsked || audit?.fault === undefined
        ? NOW
        : retryAtMs(state.openedAtMs, audit.atMs, ROLE_SILENT_MS),
      'Attest the log',
    ),
  ];
}
