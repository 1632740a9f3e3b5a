/** The bell of a PostgreSQL ledger, on NOTIFY and LISTEN. */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import pg from 'pg';
import type { Bell } from './bell.js';
import { connectionTo, hasOwnSession } from './postgres.js';
import type { Db } from './tables.js';

const RECONNECT_MS = 5000;

export function bellOn(db: Db, url: string): Bell {
  const listeners = new Set<() => void>();
  let audible = false;
  let rings = 0;

  /** After the commit, not in it: a transaction that notifies holds a lock of the whole server until it is on disk. */
  async function ring(): Promise<void> {
    if (++rings > 1) return;
    while (rings > 0) {
      rings = 1;
      await sql`notify surety`.execute(db.sql).catch(() => undefined);
      rings -= 1;
    }
  }

  /** Resolves when the connection is lost, with whether another is worth trying. */
  async function listenOnce(signal: AbortSignal): Promise<boolean> {
    const client = new pg.Client(connectionTo(url)).on('error', () => undefined);
    try {
      await client.connect();
      if (!(await hasOwnSession(client))) return false;
      client.on('notification', () => {
        for (const heard of listeners) heard();
      });
      await client.query('listen surety');
      audible = true;
      await once(client, 'end', { signal });
    } catch {
      // The polls find out that the ledger is down.
    } finally {
      audible = false;
      void client.end();
    }
    return true;
  }

  async function keepListening(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && (await listenOnce(signal)))
      await sleep(RECONNECT_MS, undefined, { signal }).catch(() => undefined);
  }

  return {
    get audible() {
      return audible;
    },
    ring: () => void ring(),
    // A process's listeners all stop together, so they share the first one's connection.
    listen(heard, signal) {
      if (listeners.add(heard).size === 1) void keepListening(signal);
    },
  };
}
