/**
 * A caller waits for a new call, so where it can, an orchestrator takes the call straight from the ledger. It adopts and
 * sends, as the run's first activity would, and then starts the run, whose first task Temporal hands over with its
 * answer. The `api` leaves a call for pickup only while an orchestrator answers its rings, and the sweep starts what
 * nobody takes.
 */
import { once } from 'node:events';
import type { Context } from '../calls/context.js';
import { takeForPickup } from '../ledger/obligations.js';
import type { Ledger } from '../ledger/tables.js';
import { workflowIdOf, type Ref } from '../model/principal.js';
import type { View } from '../model/view.js';
import { firstLookOf } from '../policies/planning/run.js';
import type { Waker } from './waker.js';

const ASK_EVERY_MS = 1000;
const FIRST_REST_MS = 60_000;
const MAX_REST_MS = 3_600_000;

/** Rings now and then with no call waiting. Returns whether an orchestrator has lately answered. */
export function watchReadiness({ pickupBells }: Ledger, stopping: AbortSignal): () => boolean {
  let heardAtMs = -Infinity;
  pickupBells?.ready.listen(() => (heardAtMs = performance.now()), stopping);
  const timer = setInterval(() => {
    if (pickupBells?.ready.audible) pickupBells.waiting.ring();
  }, ASK_EVERY_MS).unref();
  stopping.addEventListener('abort', () => clearInterval(timer));
  return () => performance.now() - heardAtMs < 2 * ASK_EVERY_MS;
}

/** Resolves once `stopping` has aborted and each call that was taken has been started or left to the sweep. */
export async function pickUpCalls(
  { ledger, now, logger }: Context,
  runs: Pick<Waker, 'wakeNow'>,
  adoptAndSend: (ref: Ref) => Promise<View | undefined>,
  stopping: AbortSignal,
): Promise<void> {
  if (!ledger.pickupBells) return;
  const { waiting, ready } = ledger.pickupBells;

  // An orchestrator that cannot start runs would send what nobody verifies, so it rests, and longer each time.
  let rest = { untilMs: 0, nextMs: FIRST_REST_MS };
  const isResting = (): boolean => performance.now() < rest.untilMs;

  async function begin(ref: Ref): Promise<void> {
    let start = {};
    try {
      const view = await adoptAndSend(ref);
      if (view)
        start = { about: { kind: view.kind, title: view.title, url: view.url }, look: firstLookOf(view, now()) };
    } catch (error) {
      logger.warn({ err: error }, `"${workflowIdOf(ref)}" could not be adopted. Its run will try again.`);
    }
    if (await runs.wakeNow({ ref, ...start })) rest = { untilMs: 0, nextMs: FIRST_REST_MS };
    else if (!isResting())
      rest = { untilMs: performance.now() + rest.nextMs, nextMs: Math.min(2 * rest.nextMs, MAX_REST_MS) };
  }

  const begun = new Set<Promise<unknown>>();
  let [isAsked, failing, answeredAtMs] = [false, false, -Infinity];
  async function take(): Promise<void> {
    isAsked = false;
    if (isResting() || stopping.aborted) return;
    try {
      for (const ref of await takeForPickup(ledger, now())) {
        const beginning = begin(ref).finally(() => begun.delete(beginning));
        begun.add(beginning);
      }
      failing = false;
    } catch (error) {
      if (!failing) logger.warn({ err: error }, 'New calls could not be taken. The api will start their runs.');
      failing = true;
    }
    if (failing || performance.now() - answeredAtMs < ASK_EVERY_MS / 2) return;
    answeredAtMs = performance.now();
    ready.ring();
  }

  let taking = Promise.resolve();
  waiting.listen(() => {
    // Rings that come during a taking become one.
    if (!isAsked) taking = taking.then(take);
    isAsked = true;
  }, stopping);
  await once(stopping, 'abort');
  await taking;
  await Promise.all(begun);
}
