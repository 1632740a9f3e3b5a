/** Ties the count of an activity's failures to Temporal, which hands a try's last heartbeat to the next one. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context as Activity } from '@temporalio/activity';
import { setAside, unlessHopeless, type Cause, type Failures, type Try } from '../activities/setting-aside.js';
import type { Context } from '../calls/context.js';
import { MAX_SWEEP_BACKOFF_MS } from '../model/limits.js';
import type { MoveName, OrchestratorActivities, View } from '../model/view.js';

export const HEARTBEAT_EVERY_MS = 1000;
/** For a heartbeat to leave the process. */
const FLUSH_MS = 100;
const MAX_WAIT_FOR_SUSPECTS_MS = 60_000;

const noted = new WeakMap<Activity, Failures>();
/** Local activities have no heartbeat, so only their errors are counted, in the process that runs them. */
const localFailures = new Map<string, Failures>();
let suspects: Promise<unknown> = Promise.resolve();

/** Work that ends within a second, as most does, costs no heartbeat. */
export async function alive<T>(work: () => Promise<T>): Promise<T> {
  const activity = Activity.current();
  const timer = setInterval(() => {
    activity.heartbeat(noted.get(activity) ?? activity.info.heartbeatDetails);
  }, HEARTBEAT_EVERY_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

function tryOf(activity: Activity): Try {
  const { attempt } = activity.info;
  const details = activity.info.heartbeatDetails as Failures | null | undefined;
  return {
    // A first try that left no word has timed out.
    before: details ?? (attempt > 1 ? { count: 1, cause: 'stopped' } : undefined),
    async note(failures) {
      noted.set(activity, failures);
      activity.heartbeat(failures);
      if (failures.cause === 'stopped') await sleep(FLUSH_MS);
    },
  };
}

/** Runs the current activity's `work`, or does `instead` once that has failed too often. */
export async function guarded<T>(
  context: Context,
  id: string,
  work: () => Promise<T>,
  instead: (cause: Cause) => Promise<T>,
): Promise<T> {
  const activity = Activity.current();
  if (!activity.info.isLocal) {
    const made = tryOf(activity);
    const run = (): Promise<T> => unlessHopeless(context, id, made, work, instead);
    return made.before?.cause === 'stopped' && made.before.count > 1 ? alone(run) : run();
  }
  const key = `${id} ${activity.info.activityType}`;
  const note = (failures: Failures): Promise<void> => Promise.resolve(void localFailures.set(key, failures));
  const before = localFailures.get(key);
  localFailures.delete(key);
  const result = await unlessHopeless(context, id, { before, note }, work, instead);
  localFailures.delete(key);
  return result;
}

/** All that a worker was doing dies with it, and is tried again together. One at a time, only the culprit is counted. */
function alone<T>(run: () => Promise<T>): Promise<T> {
  const earlier = suspects;
  const mine = alive(() => Promise.race([earlier, sleep(MAX_WAIT_FOR_SUSPECTS_MS, null, { ref: false })])).then(run);
  suspects = mine.catch(() => undefined);
  return mine;
}

export function guardedOrchestrator(context: Context, all: OrchestratorActivities): OrchestratorActivities {
  const guard =
    <A, T>(work: (id: string, given: A) => Promise<T>, instead: (id: string, cause: Cause) => Promise<T>) =>
    (id: string, given: A): Promise<T> =>
      guarded(
        context,
        id,
        () => work(id, given),
        (cause) => instead(id, cause),
      );
  const aside = (move: MoveName) => async (id: string, cause: Cause) => {
    const view = await setAside(context, id, move, cause).catch(() => undefined);
    return view?.status === 'OPEN' ? view : muchLater(id);
  };
  const simple = (move: Exclude<MoveName, 'verify' | 'runCheck'>): OrchestratorActivities['settle'] =>
    guard(all[move], aside(move));
  return {
    ...all,
    adopt: (id, input, run) => guard(() => all.adopt(id, input, run), muchLater)(id, input),
    suretyCancel: (id) => guard(all.suretyCancel, muchLater)(id, undefined),
    propose: guard(all.propose, () => Promise.reject<View>(ApplicationFailure.nonRetryable(DROPPED))),
    settle: simple('settle'),
    assign: simple('assign'),
    recordSilence: simple('recordSilence'),
    fence: simple('fence'),
    handOver: simple('handOver'),
    advise: simple('advise'),
    prepare: simple('prepare'),
    execute: simple('execute'),
    notify: simple('notify'),
    recordVerdict: guard(all.recordVerdict, aside('verify')),
    recordStall: guard(all.recordStall, aside('runCheck')),
    recordCheck: guard(all.recordCheck, aside('runCheck')),
    orderCheck: guard(all.orderCheck, async (id, cause) => ({ view: await aside('runCheck')(id, cause), order: null })),
  };
}

const DROPPED = 'The proposal failed each time that it was read, so it is dropped.';

/** Where not even setting it aside can be recorded, a few more tries are made from time to time. */
function muchLater(id: string): Promise<never> {
  const activity = Activity.current();
  if (!activity.info.isLocal) activity.heartbeat({ count: 0, cause: 'threw' } satisfies Failures);
  const message = `A move of "${id}" keeps failing, and cannot be set aside. It is tried again in ten minutes.`;
  return Promise.reject(ApplicationFailure.create({ message, nextRetryDelay: MAX_SWEEP_BACKOFF_MS }));
}
