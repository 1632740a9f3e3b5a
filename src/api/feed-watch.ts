/** Serves every long poll with one query, since the change may come from another process or machine. */
import { feedHeads } from '../ledger/feed.js';
import type { Ledger } from '../ledger/tables.js';
import type { Principal } from '../model/principal.js';
import type { ApiContext } from '../operations/context.js';

const EAGER_EVERY_MS = 4;
const IDLE_EVERY_MS = 50;
const EAGER_FOR_MS = 500;

interface Waiter {
  agent: Principal;
  position: number;
  done: () => void;
}

interface FeedWatch {
  awaitFeed: ApiContext['awaitFeed'];
  /** A workflow is being woken, so a feed is about to move: look more often for a while. */
  expectChange: () => void;
}

export function watchFeeds(ledger: Ledger): FeedWatch {
  const waiters = new Set<Waiter>();
  let eagerUntilMs = 0;
  let timer: NodeJS.Timeout | undefined;
  let looking = false;

  function arm(): void {
    if (looking) return;
    clearTimeout(timer);
    timer =
      waiters.size === 0
        ? undefined
        : setTimeout(() => void look(), Date.now() < eagerUntilMs ? EAGER_EVERY_MS : IDLE_EVERY_MS);
  }

  async function look(): Promise<void> {
    looking = true;
    const names = [...new Set([...waiters].map(({ agent }) => agent.name))];
    // A ledger that is down fails the poll's own read, when its time is up.
    const heads = names.length > 0 ? await feedHeads(ledger, names).catch(() => []) : [];
    const positions = new Map(heads.map(({ tenant, agent, position }) => [`${tenant}/${agent}`, position]));
    for (const { agent, position, done } of waiters) {
      if ((positions.get(`${agent.tenant}/${agent.name}`) ?? 0) > position) done();
    }
    looking = false;
    arm();
  }

  return {
    expectChange() {
      const wasIdle = Date.now() >= eagerUntilMs;
      eagerUntilMs = Date.now() + EAGER_FOR_MS;
      if (wasIdle) arm();
    },
    awaitFeed: (agent, position, untilMs, signal) =>
      new Promise((resolve) => {
        const waiter = { agent, position, done };
        const timeout = setTimeout(done, signal?.aborted ? 0 : untilMs - Date.now());
        function done(): void {
          clearTimeout(timeout);
          signal?.removeEventListener('abort', done);
          waiters.delete(waiter);
          resolve();
        }
        signal?.addEventListener('abort', done);
        waiters.add(waiter);
        if (!timer) arm();
      }),
  };
}
