/**
 * A caller waits for a new call, so where it can, an orchestrator takes the call straight from the ledger. It adopts and
 * sends, as the run's first activity would, and then starts the run, whose first task Temporal hands over with its
 * answer. The `api` offers a call only while it hears from such an orchestrator, and the sweep starts what nobody takes.
 */
import { once } from 'node:events';
import type { Context } from '../calls/context.js';
import { takeOffered } from '../ledger/obligations.js';
import type { Ledger } from '../ledger/tables.js';
import { workflowIdOf, type Ref } from '../model/principal.js';
import type { View } from '../model/view.js';
import { firstLookOf } from '../policies/planning/run.js';
import type { Waker } from './waker.js';

const READY_EVERY_MS = 1000;
/** An orchestrator that cannot start runs would delay every call that it takes. */
const REST_AFTER_FAILURE_MS = 60_000;

/** Returns whether an orchestrator has lately said that it is ready. */
export function watchReadiness({ offerBells }: Ledger, stopping: AbortSignal): () => boolean {
  let heardAtMs = -Infinity;
  offerBells?.ready.listen(() => (heardAtMs = performance.now()), stopping);
  return () => performance.now() - heardAtMs < 2 * READY_EVERY_MS;
}

/** Resolves once `stopping` has aborted and each call that was taken has been started or left to the sweep. */
export async function takeOffers(
  { ledger, now, logger }: Context,
  runs: Pick<Waker, 'wakeNow'>,
  adoptAndSend: (ref: Ref) => Promise<View | undefined>,
  stopping: AbortSignal,
): Promise<void> {
  if (!ledger.offerBells) return;
  const { offered, ready } = ledger.offerBells;
  let restsUntilMs = 0;
  const rest = (): void => void (restsUntilMs = performance.now() + REST_AFTER_FAILURE_MS);
  const isReady = (): boolean => offered.audible && performance.now() >= restsUntilMs && !stopping.aborted;

  async function begin(ref: Ref): Promise<void> {
    let start = {};
    try {
      const view = await adoptAndSend(ref);
      if (view)
        start = { about: { kind: view.kind, title: view.title, url: view.url }, look: firstLookOf(view, now()) };
    } catch (error) {
      logger.warn({ err: error }, `"${workflowIdOf(ref)}" could not be adopted. Its run will try again.`);
    }
    if (!(await runs.wakeNow({ ref, ...start }))) rest();
  }

  const begun = new Set<Promise<unknown>>();
  let taking = Promise.resolve();
  let isAsked = false;
  async function take(): Promise<void> {
    isAsked = false;
    for (const ref of isReady() ? await takeOffered(ledger, now()) : []) {
      const beginning = begin(ref).finally(() => begun.delete(beginning));
      begun.add(beginning);
    }
  }
  offered.listen(() => {
    // Rings that come during a taking become one.
    if (!isAsked) taking = taking.then(take).catch(rest);
    isAsked = true;
  }, stopping);

  const timer = setInterval(() => {
    if (isReady()) ready.ring();
  }, READY_EVERY_MS);
  await once(stopping, 'abort');
  clearInterval(timer);
  await taking;
  await Promise.all(begun);
}
