/** The `api`'s use of Temporal: waking workflows, and telling the sweep about their runs. */
import {
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  type WorkflowExecutionDescription,
  type Client,
} from '@temporalio/client';
import type { ApiContext, Context, News } from '../calls/context.js';
import { loadLog } from '../ledger/log.js';
import { nudgeOne } from '../ledger/obligations.js';
import { MAX_UNREPLAYABLE_MS, SWEEP_GRACE_MS } from '../model/limits.js';
import { refOf, workflowIdOf, workflowIdsOf, type Ref } from '../model/principal.js';
import { WAKE_SIGNAL, WORKFLOW_TYPE } from '../model/view.js';
import { introductionOf } from '../views/details.js';
import { aboutOf, type About } from '../views/run-view.js';

const MAX_CONCURRENT_WAKES = 32;
const BACKLOG = 200;
const MAX_KNOWN_RUNS = 20_000;
const CALL_TIMEOUT_MS = 10_000;
/** Temporal itself holds back a run that continues a very short one, by up to a second. */
const MAX_OWN_DELAY_MS = 1500;
/** Why a workflow task failed. The enum is in @temporalio/proto, which is not a dependency. */
const NONDETERMINISM = 24;

interface Stopped extends Ref {
  run: string;
  /** A reset terminates the old run too. */
  terminated: boolean;
}

export interface Waker {
  wake: ApiContext['wake'];
  /** Whether wake-ups are queuing up, in which case more of them would not help. */
  isBacklogged(): boolean;
  /** Obligations' runs that ended since then other than by completing. */
  stoppedSince(sinceMs: number): Promise<Stopped[]>;
  /** Whether the obligation needs a new run. It may first terminate one that no orchestrator can replay. */
  isLost(ref: Ref): Promise<boolean>;
  /** The workflow id of the obligation's latest run, if Temporal has one. */
  locate: (ref: Ref) => Promise<string | undefined>;
}

interface Wake extends News {
  ref: Ref;
}

interface RunAddress {
  workflowId: string;
  runId: string;
}

interface Run extends RunAddress {
  startTime: Date;
  /** Otherwise it only takes up the id. */
  isOurs: boolean;
  isLive: boolean;
  /** Its workflow task is being tried again. */
  isRetrying: boolean;
}

export function inTime<T>(client: Client, call: () => Promise<T>): Promise<T> {
  return client.withDeadline(Date.now() + CALL_TIMEOUT_MS, call);
}

export function createWaker(context: Context, client: Client): Waker {
  const { taskQueue } = context.config.temporal;
  // Wake-ups that queue for one obligation become one.
  const queued = new Map<string, Wake>();
  let active = 0;
  let failing = false;

  // A workflow id alone may be another workflow's, so every signal names a run that is known to be the obligation's.
  const known = new Map<string, RunAddress>();

  async function describe(workflowId: string): Promise<Run | undefined> {
    const run = (await ifFound(client.workflow.getHandle(workflowId).describe()))?.value;
    if (!run) return undefined;
    const isOpen = run.status.name === 'RUNNING';
    const isOurs = run.type === WORKFLOW_TYPE && run.taskQueue === taskQueue && !(isOpen && (await isDelayed(run)));
    const isRetrying = (run.raw.pendingWorkflowTask?.attempt ?? 1) > 1;
    return { workflowId, runId: run.runId, startTime: run.startTime, isOurs, isLive: isOurs && isOpen, isRetrying };
  }

  /** No signal wakes a run that waits for its `cronSchedule` or `startDelay`. */
  async function isDelayed(run: WorkflowExecutionDescription): Promise<boolean> {
    const { workflowId, runId, startTime, executionTime = startTime } = run;
    if (executionTime.getTime() <= Math.max(context.now(), startTime.getTime() + MAX_OWN_DELAY_MS)) return false;
    // A signal-with-start, which the first release woke runs with, ends a `startDelay` and leaves that time as it was.
    const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    return !events?.some((it) => it.workflowTaskScheduledEventAttributes);
  }

  /** Temporal would try a run that cannot be replayed for ever, with its timer stopped. Its SDK alone can cause that. */
  async function endIfUnreplayable({ workflowId, runId }: Run): Promise<boolean> {
    const run = client.workflow.getHandle(workflowId, runId);
    const events = (await run.fetchHistory()).events ?? [];
    const failedAt = events
      .slice(events.findLastIndex((it) => it.workflowTaskCompletedEventAttributes) + 1)
      .find((it) => Number(it.workflowTaskFailedEventAttributes?.cause) === NONDETERMINISM)?.eventTime;
    if (!failedAt || context.now() - Number(failedAt.seconds) * 1000 <= MAX_UNREPLAYABLE_MS) return false;
    // A parent would take the end for a failure and may start the work again, and a new run knows of no cancellation.
    // History shows a cancellation only once the running task has ended, and only newer servers describe one.
    const { parentExecution, raw } = await run.describe();
    const needsPerson =
      parentExecution !== undefined ||
      raw.workflowExtendedInfo?.cancelRequested === true ||
      events.some((it) => it.workflowExecutionCancelRequestedEventAttributes);
    const next = needsPerson
      ? 'It has a parent or was cancelled, so it stays stuck until you terminate it.'
      : 'A new run replaces it.';
    context.logger.warn(`The run ${runId} of "${workflowId}" cannot be replayed. ${next}`);
    if (!needsPerson) await ifFound(run.terminate('It cannot be replayed.'));
    return !needsPerson;
  }

  async function liveUnder(workflowIds: string[]): Promise<Run | undefined> {
    for (const workflowId of workflowIds) {
      const run = await describe(workflowId);
      if (run?.isLive) return run;
    }
    return undefined;
  }

  async function signal({ workflowId, runId }: RunAddress, step: string | undefined): Promise<RunAddress | undefined> {
    const sent = await ifFound(client.workflow.getHandle(workflowId, runId).signal(WAKE_SIGNAL, step ?? null));
    return sent && { workflowId, runId };
  }

  /** A new run reads the ledger first, so it needs no signal. `undefined`: the id is taken. */
  async function start(workflowId: string, about: About | undefined, again: boolean): Promise<RunAddress | undefined> {
    try {
      const { firstExecutionRunId } = await client.workflow.start(WORKFLOW_TYPE, {
        workflowId,
        taskQueue,
        workflowIdReusePolicy: again ? 'ALLOW_DUPLICATE' : 'REJECT_DUPLICATE',
        // The second argument is only for the Web UI's first tab.
        args: [null, about],
        ...(about && introductionOf(about)),
      });
      return { workflowId, runId: firstExecutionRunId };
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
      throw error;
    }
  }

  async function reach({ ref, act, opened }: Wake): Promise<RunAddress | undefined> {
    const step = act?.step;
    const { scheduled, own } = workflowIdsOf(ref);
    const live = await liveUnder(scheduled);
    if (live) return signal(live, step);
    const state = opened ?? (await loadLog(context.ledger, ref, context))?.state;
    const about = state && aboutOf(state, context.config);
    for (const workflowId of own) {
      const started = await start(workflowId, about, false);
      if (started) return started;
      const run = await describe(workflowId);
      if (run && !run.isOurs) continue;
      // A delayed start that has since ended may have left the obligation's run under the spare id.
      const open = run?.isLive ? run : await liveUnder(own.filter((it) => it !== workflowId));
      // If that fails too, the run has only just changed, and the sweep comes back.
      return (open && (await signal(open, step))) ?? start(workflowId, about, true);
    }
    throw new Error(`Other workflows have both ids of "${workflowIdOf(ref)}".`);
  }

  /**
   * An act on a run that someone else started would otherwise wait for three calls to Temporal. Anyone who reaches
   * the task queue can name a run, so this one is not taken as known, and the sweep does not rely on it.
   */
  async function signalAdopter({ ref, act }: Wake): Promise<boolean> {
    // To Temporal, an empty id means whichever run there is.
    if (!act?.runId) return false;
    return (await signal({ workflowId: workflowIdOf(ref), runId: act.runId }, act.step)) !== undefined;
  }

  async function wake(asked: Wake): Promise<void> {
    const key = workflowIdOf(asked.ref);
    const last = known.get(key);
    if (!last && (await signalAdopter(asked))) return;
    const target = (last && (await signal(last, asked.act?.step))) ?? (await reach(asked));
    known.delete(key);
    if (target) known.set(key, target);
    for (const [oldest] of known) if (known.size <= MAX_KNOWN_RUNS || !known.delete(oldest)) break;
  }

  async function drain(): Promise<void> {
    active += 1;
    for (const [workflowId, asked] of queued) {
      queued.delete(workflowId);
      try {
        await inTime(client, () => wake(asked));
        failing = false;
      } catch (error) {
        if (!failing)
          context.logger.warn({ err: error }, 'Temporal could not be reached. The sweep will wake what was missed.');
        failing = true;
        await context.ledger
          .write((db) => nudgeOne(db, asked.ref, context.now() + SWEEP_GRACE_MS))
          .catch(() => undefined);
      }
    }
    active -= 1;
  }

  return {
    wake(ref, { act, opened } = {}) {
      const workflowId = workflowIdOf(ref);
      queued.set(workflowId, { ref, act: queued.has(workflowId) ? undefined : act, opened });
      if (active < MAX_CONCURRENT_WAKES) void drain();
    },
    isBacklogged: () => queued.size > BACKLOG,

    stoppedSince: (sinceMs) =>
      inTime(client, async () => {
        const ended = "ExecutionStatus IN ('Terminated', 'Canceled', 'Failed', 'TimedOut')";
        const query = `WorkflowType = '${WORKFLOW_TYPE}' AND TaskQueue = '${taskQueue}' AND ${ended} AND CloseTime > '${new Date(sinceMs).toISOString()}'`;
        const stopped = [];
        for await (const { workflowId, runId, status } of client.workflow.list({ query })) {
          const ref = refOf(workflowId);
          if (ref) stopped.push({ ...ref, run: runId, terminated: status.name === 'TERMINATED' });
        }
        return stopped;
      }),

    isLost: (ref) =>
      inTime(client, async () => {
        const { scheduled, own } = workflowIdsOf(ref);
        const run = await liveUnder([...scheduled, ...own]);
        return !run || (run.isRetrying && endIfUnreplayable(run));
      }),

    async locate(ref) {
      const { scheduled, own } = workflowIdsOf(ref);
      const runs = await inTime(client, () => Promise.all([...scheduled, ...own].map(describe)));
      const ours = runs.flatMap((run) => (run?.isOurs ? [run] : []));
      return ours.sort((left, right) => right.startTime.getTime() - left.startTime.getTime())[0]?.workflowId;
    },
  };
}

/** `undefined`: Temporal has no such run. */
async function ifFound<T>(call: Promise<T>): Promise<{ value: T } | undefined> {
  try {
    return { value: await call };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
