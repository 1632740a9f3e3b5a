/** The transaction behind every move. Each decides again from the ledger. */
import { commit, transaction } from '../calls/commit.js';
import type { Context } from '../calls/context.js';
import { collectCalls } from '../calls/job-calls.js';
import { jobsAwaiting } from '../ledger/jobs.js';
import { loadLog, type Log } from '../ledger/log.js';
import { nudgeOne } from '../ledger/obligations.js';
import type { Db } from '../ledger/tables.js';
import { refOf, type Ref } from '../model/principal.js';
import type { View } from '../model/view.js';
import { TEMPORAL_CALLER } from '../policies/interruption.js';
import { isCall } from '../policies/kernel/steps.js';
import { settle } from '../policies/settle.js';
import { outcomeOf } from '../views/calls.js';
import { runViewOf } from '../views/run-view.js';

export function obligationOf(workflowId: string): Ref {
  const ref = refOf(workflowId);
  if (!ref) throw new Error(`"${workflowId}" is not an obligation's workflow id.`);
  return ref;
}

export function present(log: Log | undefined, workflowId: string): Log {
  if (!log)
    throw new Error(`The ledger has no obligation "${workflowId}". Check that every role uses the same ledger.`);
  return log;
}

/** A look without a lock, for work that must not hold one. What follows from it is decided again under the lock. */
export async function peek(context: Context, workflowId: string): Promise<Log> {
  return present(await loadLog(context.ledger, obligationOf(workflowId), context), workflowId);
}

export interface Change<T, L> {
  /** Takes the locks that come before the obligation's. */
  first?: (db: Db, ref: Ref) => Promise<L>;
  decide: (log: Log, locked: L | undefined, db: Db) => T | Promise<T>;
}

/** Decides under the row's lock, lets what follows by itself follow, and returns the workflow's new view. */
export async function move<T, L = undefined>(
  context: Context,
  workflowId: string,
  { first, decide }: Change<T, L>,
): Promise<{ view: View; result: T }> {
  const ref = obligationOf(workflowId);
  const done = await transaction(context, async (db, touched) => {
    const locked = await first?.(db, ref);
    const log = present(
      await loadLog(db, ref, { now: context.now, lock: true, signer: context.keys.signer() }),
      workflowId,
    );
    await collectCalls(context, db, log);
    const result = await decide(log, locked, db);
    touched.push(log);
    return { view: await conclude(context, db, log), result };
  });
  if (done.touched.some(({ state, added }) => isCall(state) && added.some(({ event }) => event.type === 'ended')))
    await wakeJobs(context, ref);
  return done.result;
}

/** In a transaction of its own, since a job's row is locked before its calls'. If this is lost, the job looks by itself. */
async function wakeJobs({ ledger, now }: Context, call: Ref): Promise<void> {
  for (const job of await jobsAwaiting(ledger, call)) await ledger.write((db) => nudgeOne(db, job, now()));
}

export async function conclude(context: Context, db: Db, log: Log): Promise<View> {
  settle(log.state, log.nowMs, log.append);
  const { definition, by, status } = log.state;
  const view = runViewOf(await commit(context, db, log, 'result'), log.state, context.config);
  // Only a call made from Temporal is answered there, and its tool takes no personal input.
  return definition.tool && by === TEMPORAL_CALLER && status !== 'OPEN'
    ? { ...view, call: outcomeOf(log, false) }
    : view;
}

export async function change(
  context: Context,
  workflowId: string,
  decide: (log: Log) => void | Promise<void>,
): Promise<View> {
  return (await move(context, workflowId, { decide })).view;
}
