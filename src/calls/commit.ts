/** Saves a log together with everything that is derived from it. */
import { hash } from 'node:crypto';
import { targetsOf } from '../connectors/targets.js';
import { post, publish } from '../ledger/feed.js';
import { loadLog, saveLog, type Index, type Log } from '../ledger/log.js';
import { lockAll } from '../ledger/obligations.js';
import type { Db } from '../ledger/tables.js';
import { endTurns } from '../ledger/turns.js';
import { SYSTEM, type EventType, type LedgerEvent } from '../model/events.js';
import { found } from '../model/json.js';
import { SWEEP_GRACE_MS } from '../model/limits.js';
import type { State } from '../model/state.js';
import type { View } from '../model/view.js';
import { recallCalls, recordTargets, reissueIfOutdated } from '../policies/changes.js';
import { callsToStop, stopCall } from '../policies/jobs.js';
import { standings, type Standing } from '../policies/kernel/standing.js';
import { isCall, latestSent, specOf } from '../policies/kernel/steps.js';
import { connectorsWritten } from '../policies/kernel/targets.js';
import { addressOf } from '../policies/planning/notices.js';
import { settle } from '../policies/settle.js';
import { stepsInTurn } from '../policies/turns.js';
import { assignmentOf } from '../views/assignment.js';
import { unverifiedSinceMs, viewOf } from '../views/status.js';
import { followReservation } from './budgets.js';
import type { Context } from './context.js';
import { updateListing } from './listings.js';

/** These change nothing that the workflow does, so they never enter its history. */
const QUIET: readonly EventType[] = ['refused', 'noted', 'reported', 'called', 'call_ended'];

const ON_ITS_WAY: readonly EventType[] = ['acted', 'budget_reserved', 'claimed', 'replied'];
/** No agent holds a call, so its grant tells nobody anything. */
const CALL_ON_ITS_WAY: readonly EventType[] = ['adopted', 'granted', ...ON_ITS_WAY];

/** A succession goes ahead of whatever is merely overdue. */
const FIRST_IN_SWEEP = 0;

/** How the workflow learns of the change: as an activity's result, by a signal that follows, or from the sweep. */
type Delivery = 'result' | 'signal' | 'sweep';

export function concernsWorkflow(log: Log): boolean {
  return log.added.some(({ event }) => !QUIET.includes(event.type));
}

/** Only for the orchestrator, which alone knows where it writes. Says whether there was anything to record. */
export function noteTargets({ config }: Context, { state, append }: Log): boolean {
  const drafts = recordTargets(state, targetsOf(config, connectorsWritten(state.definition), 'write'));
  append(drafts);
  return drafts.length > 0;
}

export async function commit(context: Context, db: Db, log: Log, delivery: Delivery): Promise<View> {
  const { state, nowMs, row } = log;
  if (delivery === 'result' && noteTargets(context, log)) settle(state, nowMs, log.append);
  log.append(reissueIfOutdated(state, nowMs));
  if (log.added.some(({ event }) => event.type === 'evidence_expired'))
    log.append(recallCalls(state, nowMs, await answeredCalls(context, db, state)));
  await stopCalls(context, db, log);
  const all = standings(state, nowMs);
  const view = viewOf(state, all, context.config.adviser !== undefined, nowMs);
  const index: Index = {
    agent: view.agent,
    replacing: Number(state.replace !== undefined || state.ending !== undefined),
    blockers: `,${view.blockers.map(({ code }) => code).join(',')},`,
    assignment_digest: assignmentDigest(log, all),
    unverified_since_ms: unverifiedSinceMs(state),
    ...sweepTimes(log, view, delivery),
  };
  await saveLog(db, log, index);
  await followReservation(db, log);
  // A request on its way is soon followed by its verdict, so lists can wait for that.
  const expected = isCall(state) ? CALL_ON_ITS_WAY : ON_ITS_WAY;
  const isNews = log.added.some(({ event }) => !expected.includes(event.type));
  if (isNews || index.blockers !== row.blockers) await updateListing(db, state, all, view);
  if (log.added.length > 0 && all.some(({ keyless }) => keyless === 'adds'))
    await endTurns(db, row, stepsInTurn(state), nowMs);

  const [before, after] = [row, index].map((it) => (it.assignment_digest === '' ? null : it.agent));
  if (before && before !== after) await publish(db, row, before, 'revoked');
  if (after && index.assignment_digest !== row.assignment_digest)
    await publish(db, row, after, before === after ? 'changed' : 'granted');
  for (const { event } of log.added) {
    if (event.type === 'notice_raised') await post(db, row, addressOf(event.data.addressee), event.seq);
  }
  return view;
}

/** A job's open calls that are known to have left. They need no evidence any more, so its expiry must not reopen their step. */
async function answeredCalls(context: Context, db: Db, { tenant, steps }: State): Promise<string[]> {
  const answered: string[] = [];
  for (const { call: id } of steps.flatMap(({ calls }) => calls?.open ?? [])) {
    const { state } = found(await loadLog(db, { tenant, id }, context), 'call');
    if (state.steps.some((step) => latestSent(step)?.sends.some(({ reply }) => reply))) answered.push(id);
  }
  return answered;
}

/** In the transaction of the fence or ending itself, so that no call can pass its gate in between. */
async function stopCalls(context: Context, db: Db, { state, added, nowMs }: Log): Promise<void> {
  const events = added.map(({ event }) => event);
  const refs = callsToStop(state, events, nowMs).map((id) => ({ tenant: state.tenant, id }));
  await lockAll(db, refs);
  for (const ref of refs) {
    const call = found(await loadLog(db, ref, { now: context.now, lock: true }), 'call');
    call.append(stopCall(call.state, state));
    if (call.added.length > 0) await commit(context, db, call, 'sweep');
  }
}

/** Empty while no agent has an assignment. */
function assignmentDigest({ state, vault, nowMs }: Log, all: Standing[]): string {
  const { grant } = state;
  if (state.status !== 'OPEN' || !grant || grant.agent === SYSTEM) return '';
  return hash('sha256', JSON.stringify(assignmentOf(state, grant, all, vault, nowMs)));
}

/** A delivered signal proves nothing, so the row stays in the sweep until an activity has returned its state. */
function sweepTimes(log: Log, view: View, delivery: Delivery): Pick<Index, 'due_at_ms' | 'sweep_at_ms'> {
  const { row, nowMs } = log;
  if (delivery !== 'result') {
    if (!concernsWorkflow(log)) return { due_at_ms: row.due_at_ms, sweep_at_ms: row.sweep_at_ms };
    const atMs = delivery === 'sweep' ? FIRST_IN_SWEEP : nowMs + SWEEP_GRACE_MS;
    return { due_at_ms: nowMs, sweep_at_ms: Math.min(atMs, row.sweep_at_ms ?? atMs) };
  }
  const soonestMs = Math.min(...view.agenda.map(({ atMs }) => atMs ?? Infinity));
  const dueAtMs = soonestMs === Infinity ? null : Math.max(Math.ceil(soonestMs), log.state.atMs);
  if (row.nudged) return { due_at_ms: dueAtMs, sweep_at_ms: row.sweep_at_ms };
  if (dueAtMs === null) return { due_at_ms: null, sweep_at_ms: null };
  // While the same thing stays overdue, the sweep's own back-off stands.
  return {
    due_at_ms: dueAtMs,
    sweep_at_ms: dueAtMs === row.due_at_ms && row.sweep_at_ms !== null ? row.sweep_at_ms : dueAtMs + SWEEP_GRACE_MS,
  };
}

/** An act on its way, and a discharge, ask nothing of any agent. They reach it with its next news, or the next poll. */
function mayBeUrgent({ state, added }: Log): boolean {
  if (isCall(state)) return added.some(({ event }) => mayAnswerCaller(state, event));
  return state.status !== 'DISCHARGED' && added.some(({ event }) => !ON_ITS_WAY.includes(event.type));
}

/** A caller waits for the verdict, or where there is no contract, for the reply. */
function mayAnswerCaller(state: State, { type, data }: LedgerEvent): boolean {
  if (type === 'replied')
    return data.class !== 'acknowledged' || specOf(state, { id: data.step }).contract.length === 0;
  return ![...CALL_ON_ITS_WAY, 'opened', 'target_recorded'].includes(type);
}

/** Runs a transaction, and once it is committed, reports the logs that `work` has listed. */
export async function transaction<T>(
  context: Context,
  work: (db: Db, touched: Log[]) => Promise<T>,
): Promise<{ result: T; touched: Log[] }> {
  const { result, touched } = await context.ledger.write(async (db) => {
    const logs: Log[] = [];
    return { result: await work(db, logs), touched: logs };
  });
  const changed = touched.filter(({ added }) => added.length > 0);
  if (changed.some(mayBeUrgent)) context.ledger.bell?.ring();
  for (const { state, added } of changed) context.onAppended?.(state, added);
  return { result, touched };
}
