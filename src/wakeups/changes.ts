/** Wakes callers who wait for an outcome, all with one query, since it comes from another process or machine. */
import type { ApiContext } from '../calls/context.js';
import { logsPast, type Position } from '../ledger/calls.js';
import type { Ledger } from '../ledger/tables.js';
import { keepLooking, type Waiter } from './looking.js';

export function watchChanges(ledger: Ledger, stopping: AbortSignal): ApiContext['awaitChange'] {
  const waiters = new Set<Waiter<Position>>();

  async function wakeMoved(): Promise<void> {
    // A ledger that is down leaves the caller with what was last known, when its time is up.
    for (const { done } of await logsPast(ledger, [...waiters]).catch(() => [])) done(true);
  }

  const wait = keepLooking(ledger.bell, waiters, stopping, wakeMoved);
  stopping.addEventListener('abort', () => {
    for (const { done } of waiters) done(false);
  });

  return (position, untilMs, signal) => wait(position, stopping.aborted ? Date.now() : untilMs, signal);
}
