/**
 * The invariant of `wakeups/`: an open obligation with something due has a time in the ledger at which the sweep wakes
 * its run, and keeps one until an activity has returned its state to that run. A commit or a nudge sets that time in the
 * transaction that makes it needed. So signals and the bell only save time, and any of them may be lost or repeated.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { commit, transaction } from '../calls/commit.js';
import type { ApiContext, Context } from '../calls/context.js';
import { loadLog } from '../ledger/log.js';
import { dueForSweep, lockAll, postponeSweep, quietOpen, unserved, type Woken } from '../ledger/obligations.js';
import { anyLeaseEnds } from '../ledger/principals.js';
import { latestRestore } from '../ledger/restores.js';
import {
  MAX_SWEEP_BACKOFF_MS,
  SWEEP_BATCH,
  SWEEP_EVERY_MS,
  SWEEP_GRACE_MS,
  SWEEP_PATIENCE_MS,
} from '../model/limits.js';
import type { Ref } from '../model/principal.js';
import { decideTermination } from '../policies/interruption.js';
import { clamp } from '../policies/planning/backoff.js';
import { markApiUp, recordLapses } from './leases.js';
import type { Waker } from './waker.js';

const BUSY_EVERY_MS = 25;
const RUNS_EVERY_MS = 5000;
const RUNS_PER_PASS = 50;
/** Far longer than Temporal's visibility store lags. */
const STOPPED_WINDOW_MS = 60_000;
const START: Ref = { tenant: '', id: '' };

/** Returns whether there is more to do, in which case the next pass comes sooner. */
type Pass = () => Promise<boolean>;

/** Resolves once `signal` has aborted and the passes in progress are over. */
export async function runSweep(context: ApiContext, runs: Waker, signal: AbortSignal): Promise<void> {
  async function repeat(task: string, everyMs: number, pass: Pass): Promise<void> {
    let failing = false;
    while (!signal.aborted) {
      let more = false;
      try {
        more = await pass();
        failing = false;
      } catch (error) {
        if (!failing) context.logger.warn({ err: error }, `The sweep could not ${task}. It keeps trying.`);
        failing = true;
      }
      await sleep(more ? BUSY_EVERY_MS : everyMs, undefined, { signal }).catch(() => undefined);
    }
  }
  await Promise.all([
    repeat('use the ledger', SWEEP_EVERY_MS, watchingLeases(context, ledgerPass(context, runs))),
    repeat('list stopped workflows', RUNS_EVERY_MS, stoppedRunsPass(context, runs)),
    repeat('look for lost workflows', RUNS_EVERY_MS, lostRunsPass(context, runs)),
  ]);
}

/** Comes back sooner while a lease is about to end, so that a successor does not wait for the next round. */
export function watchingLeases({ ledger, now }: Context, pass: Pass): Pass {
  return async () => {
    const beganAtMs = now();
    return (await pass()) || anyLeaseEnds(ledger, beganAtMs, now() + SWEEP_EVERY_MS);
  };
}

/**
 * Records lapsed leases, and wakes the next batch once half of the last has been served. A flood would time its own
 * workflow tasks out and keep all other obligations waiting. Runs that are stuck hold the rest up only for a moment.
 */
export function ledgerPass(context: ApiContext, runs: Pick<Waker, 'isBacklogged'>): Pass {
  let waiting: Woken[] = [];
  let servedAtMs = 0;
  async function wakeBatch(): Promise<boolean> {
    const left = await unserved(context.ledger, waiting);
    if (left.length < waiting.length) servedAtMs = context.now();
    waiting = context.now() - servedAtMs < SWEEP_PATIENCE_MS ? left : [];
    if (waiting.length > SWEEP_BATCH / 2) return true;
    const taken = runs.isBacklogged() ? [] : await takeOverdue(context);
    for (const ref of taken) context.wake(ref);
    if (taken.length > 0) servedAtMs = context.now();
    waiting.push(...taken);
    return taken.length > 0;
  }
  return async () => {
    const [lapses] = await Promise.allSettled([recordLapses(context, await markApiUp(context))]);
    const busy = await wakeBatch();
    // Only now, so that one unreadable obligation does not keep all the others asleep.
    if (lapses.status === 'rejected') throw lapses.reason;
    return lapses.value || busy;
  };
}

/** Takes the rows that are behind or well overdue. Each comes up again, ever later, until an activity has seen it. */
export async function takeOverdue({ ledger, now }: Context): Promise<Woken[]> {
  const rows = await dueForSweep(ledger, now(), SWEEP_BATCH);
  if (rows.length === 0) return [];
  const nowMs = now();
  return ledger.write(async (db) => {
    await lockAll(db, rows);
    const taken: Woken[] = [];
    for (const { tenant, id, due_at_ms, sweep_at_ms, nudged } of rows) {
      const lateMs = nudged ? 0 : nowMs - (due_at_ms ?? nowMs);
      const nextMs = nowMs + clamp(Math.round(lateMs / 2), SWEEP_GRACE_MS, MAX_SWEEP_BACKOFF_MS);
      if (await postponeSweep(db, { tenant, id }, sweep_at_ms, nextMs)) taken.push({ tenant, id, sweepAtMs: nextMs });
    }
    return taken;
  });
}

/** Wakes what was stopped a moment ago, and tells the operators where someone terminated or reset it. */
function stoppedRunsPass(context: ApiContext, runs: Waker): Pass {
  let handled = new Set<string>();
  return async () => {
    const clearedAtMs = (await latestRestore(context.ledger))?.clearedAtMs ?? 0;
    const stopped = await runs.stoppedSince(Math.max(context.now() - STOPPED_WINDOW_MS, clearedAtMs));
    for (const ref of stopped.filter(({ run }) => !handled.has(run))) {
      const { result: isOpen } = await transaction(context, async (db, touched) => {
        const log = await loadLog(db, ref, { now: context.now, lock: true });
        if (log?.state.status !== 'OPEN') return false;
        if (ref.terminated) log.append(decideTermination(log.state, ref.run));
        touched.push(log);
        await commit(context, db, log, 'signal');
        return true;
      });
      if (isOpen) context.wake({ tenant: ref.tenant, id: ref.id });
    }
    handled = new Set(stopped.map(({ run }) => run));
    return false;
  };
}

/** Goes round all idle obligations slowly, and quickly once one is found without a workflow: Temporal may have lost them all. */
function lostRunsPass(context: ApiContext, runs: Waker): Pass {
  let after = START;
  return async () => {
    if (runs.isBacklogged()) return false;
    const refs = await quietOpen(context.ledger, after, context.now() - RUNS_EVERY_MS, RUNS_PER_PASS);
    let anyLost = false;
    for (const ref of refs) {
      // First, so that a run that cannot be looked at does not keep the round from those after it.
      after = ref;
      if (!(await runs.isLost(ref))) continue;
      anyLost = true;
      context.wake(ref);
    }
    after = refs[RUNS_PER_PASS - 1] ?? START;
    return anyLost && after !== START;
  };
}
