/** Telling a ledger that it was restored from a back-up, and clearing away the workflows that know better. */
import { Client, Connection, WorkflowNotFoundError } from '@temporalio/client';
import { recordChange } from '../ledger/change-log.js';
import { databaseTimeMs } from '../ledger/clock.js';
import { findDeleted } from '../ledger/deleted.js';
import { lockControls } from '../ledger/locks.js';
import { loadLog } from '../ledger/log.js';
import {
  endWatch,
  lastChangeAtMs,
  latestRestore,
  listTenants,
  noteForgotten,
  noteGap,
  noteRunsCleared,
  saveRestore,
  wakeAll,
} from '../ledger/restores.js';
import type { Db, Ledger } from '../ledger/tables.js';
import type { Config } from '../model/config.js';
import { isoTime } from '../model/json.js';
import { refOf, workflowIdOf, type Ref } from '../model/principal.js';
import { NO_END_MS, type Restore } from '../model/restore.js';
import { WORKFLOW_TYPE } from '../model/view.js';
import { BY_LEDGER_ACCESS } from '../policies/change-log.js';
import { describeWatch } from '../policies/restore.js';
import { temporalTarget } from '../workers/temporal.js';
import { devTemporal } from './dev/state.js';

/** A run that has only been started and scheduled has read no ledger, and may hold the only copy of its input. */
const EVENTS_BEFORE_FIRST_TASK = 2;
/** Temporal allows no namespace a shorter one. */
const MIN_RETENTION_MS = 3_600_000;

interface Runs {
  terminated: number;
  /** Workflows that have run since the back-up, and whose obligations the ledger does not have. */
  forgotten: string[];
  /** Whether Temporal has shown that it lost none of those. */
  complete: boolean;
}

async function tellTenants(db: Db, nowMs: number, message: string): Promise<void> {
  for (const tenant of await listTenants(db))
    await recordChange(db, tenant, nowMs, BY_LEDGER_ACCESS, { type: 'restored', subject: '*', message });
}

/** From its commit on, the gate admits nothing that has not been looked for. */
export function markRestored(ledger: Ledger, watchMs: number, nowMs: number): Promise<Restore & { open: number }> {
  return ledger.write(async (db) => {
    await lockControls(db, 'update');
    const earlier = await latestRestore(db);
    const stillLostMs = earlier && earlier.untilMs >= nowMs ? earlier.lostSinceMs : Infinity;
    const restore = {
      atMs: nowMs,
      lostSinceMs: Math.min(await lastChangeAtMs(db), stillLostMs),
      untilMs: Math.min(nowMs + watchMs, NO_END_MS),
    };
    await saveRestore(db, restore);
    const open = await wakeAll(db, nowMs);
    const watch = describeWatch(restore);
    await tellTenants(db, nowMs, `The ledger was restored, as of ${isoTime(restore.lostSinceMs)}. ${watch}`);
    return { ...restore, open };
  });
}

export function stopWatching(ledger: Ledger, nowMs: number): Promise<boolean> {
  return ledger.write(async (db) => {
    const wasOn = await endWatch(db, nowMs);
    if (wasOn) await tellTenants(db, nowMs, 'New obligations are no longer taken for repeats of forgotten ones.');
    return wasOn;
  });
}

/** A run ignores a view that is older than its own, so it would wait for ever. The sweep starts new ones. */
export async function clearRuns(config: Config, ledger: Ledger, { lostSinceMs }: Restore): Promise<Runs> {
  const { connection: options, namespace, identity } = { ...temporalTarget(config, 'api'), ...devTemporal(config) };
  const connection = await Connection.connect(options);
  const client = new Client({ connection, namespace, identity });
  const { workflow } = client;
  const ours = `WorkflowType = '${WORKFLOW_TYPE}' AND TaskQueue = '${config.temporal.taskQueue}'`;
  const forgotten = new Set<string>();
  const lookedUp = new Set<string>();
  let terminated = 0;
  let complete: boolean;
  try {
    // In this order, a run that closes meanwhile is in one of the two lists.
    for (const which of ["ExecutionStatus = 'Running'", `CloseTime > '${isoTime(lostSinceMs)}'`]) {
      // All are listed first, since terminating them moves the pages.
      const runs = [];
      for await (const { workflowId, status } of workflow.list({ query: `${ours} AND ${which}` }))
        runs.push({ workflowId, isRunning: status.name === 'RUNNING' });
      for (const { workflowId, isRunning } of runs) {
        const fate = isRunning ? await terminate(workflow.getHandle(workflowId)) : 'closed';
        if (fate === 'terminated') terminated += 1;
        // Those that were just terminated are in the second list too.
        if (fate === 'not begun' || lookedUp.has(workflowId)) continue;
        lookedUp.add(workflowId);
        const ref = refOf(workflowId);
        if (ref && (await noteIfForgotten(ledger, ref, lostSinceMs))) forgotten.add(workflowIdOf(ref));
      }
    }
    // After the listing, since runs go on expiring during it.
    complete = await hasAllRuns(client, ours, lostSinceMs, await databaseTimeMs(ledger));
  } finally {
    await connection.close();
  }
  await ledger.write(async (db) => {
    const nowMs = await databaseTimeMs(db);
    if (!complete) await noteGap(db);
    await noteRunsCleared(db, nowMs);
    await wakeAll(db, nowMs);
  });
  return { terminated, forgotten: [...forgotten].sort(), complete };
}

/**
 * Whether Temporal still has every run that has closed since then. Its retention does not show that alone, since the
 * namespace may be a new one, or have had a shorter retention until today. So an older run must be there too.
 */
export async function hasAllRuns(client: Client, ours: string, sinceMs: number, nowMs: number): Promise<boolean> {
  const { config } = await client.workflowService.describeNamespace({ namespace: client.options.namespace });
  const ageMs = nowMs - sinceMs;
  if (ageMs >= Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0) * 1000) return false;
  const time = ageMs < MIN_RETENTION_MS ? 'StartTime' : 'CloseTime';
  return (await client.workflow.count(`${ours} AND ${time} <= '${isoTime(sinceMs)}'`)).count > 0;
}

/** Of an obligation that has run. Says whether the ledger has forgotten it. */
export async function noteIfForgotten(ledger: Ledger, ref: Ref, lostSinceMs: number): Promise<boolean> {
  if ((await loadLog(ledger, ref, { now: Date.now })) ?? (await findDeleted(ledger, ref))) return false;
  await ledger.write((db) => noteForgotten(db, ref, lostSinceMs));
  return true;
}

async function terminate(
  handle: ReturnType<Client['workflow']['getHandle']>,
): Promise<'not begun' | 'terminated' | 'closed'> {
  try {
    if ((await handle.describe()).historyLength <= EVENTS_BEFORE_FIRST_TASK) return 'not begun';
    await handle.terminate('The ledger was restored from a back-up.');
    return 'terminated';
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return 'closed';
    throw error;
  }
}
