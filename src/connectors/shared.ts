/**
 * What the orchestrators and verifiers share about connectors: rotated tokens, and whose turn it is.
 * It is apart from the ledger, which a verifier must not be able to write. No verdict rests on it.
 */
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { PoolClient } from 'pg';
import { isPostgres } from '../model/config.js';
import { InputError } from '../schemas/problems.js';
import { errorCode } from './readings.js';

const LOCK_POLL_MS = 10;
const LOCK_PATIENCE_MS = 5000;
/** Longer than a token server is given, and all that a frozen process can cost the others on PostgreSQL. */
const LOCK_HOLD_MS = 120_000;

type Change<T> = (text: string) => Promise<{ text: string; result: T }>;

/** One text, empty at first, which one process at a time may change. */
export interface Cell {
  /** `change` runs only once the cell has proved writable. The system drops the lock of a process that dies. */
  update<T>(change: Change<T>): Promise<T>;
  close(): Promise<void>;
}

interface Session {
  /** Takes the lock, and gives the text. */
  begin(): Promise<string>;
  commit(text: string): Promise<void>;
  /** Gives up the lock too. */
  close(): Promise<void>;
}

/** `place` is a folder or a `postgres://` URL. Nothing is opened until the first update. */
export function sharedCell(place: string, name: string, durable: boolean): Cell {
  const open = isPostgres(place) ? postgresSession : sqliteSession;
  let session: Session | undefined;
  let last: Promise<unknown> = Promise.resolve();
  const inOrder = <T>(work: () => Promise<T>): Promise<T> => {
    const done = last.then(work);
    last = done.catch(() => undefined);
    return done;
  };
  async function close(): Promise<void> {
    await session?.close();
    session = undefined;
  }
  async function update<T>(change: Change<T>): Promise<T> {
    try {
      session ??= await open(place, name, durable).catch(unusable);
      const { text, result } = await change(await session.begin().catch(unusable));
      await session.commit(text).catch(unusable);
      return result;
    } catch (error) {
      await close();
      throw error;
    }
  }
  return { update: (change) => inOrder(() => update(change)), close: () => inOrder(close) };
}

function unusable(error: unknown): never {
  if (['SQLITE_BUSY', '55P03'].includes(errorCode(error))) {
    throw new InputError('Another process holds its lock in the place that "connectorState" names.');
  }
  throw new InputError(
    `The place that "connectorState" names cannot be used (${errorCode(error)}). Every orchestrator and verifier must be able to write there.`,
  );
}

async function sqliteSession(folder: string, name: string, durable: boolean): Promise<Session> {
  const { default: Database } = await import('better-sqlite3');
  const path = join(folder, `${name}.db`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  createPrivate(path);
  // SQLite's own waiting would stop the whole process.
  const db = new Database(path, { timeout: 0 });
  return {
    async begin() {
      await whenFree(() =>
        db.exec(`PRAGMA synchronous = ${durable ? 'FULL' : 'OFF'}; PRAGMA fullfsync = ON; BEGIN EXCLUSIVE`),
      );
      db.exec('CREATE TABLE IF NOT EXISTS cell (id integer PRIMARY KEY, text text NOT NULL)');
      const claim = "INSERT INTO cell VALUES (1, '') ON CONFLICT (id) DO UPDATE SET text = text RETURNING text";
      return String(db.prepare(claim).pluck().get());
    },
    commit: (text) =>
      whenFree(() => {
        db.prepare('UPDATE cell SET text = ?').run(text);
        db.exec('COMMIT');
      }),
    close() {
      db.close();
      return Promise.resolve();
    },
  };
}

/** Only a new file is opened: closing one drops every lock that this process holds on it. */
function createPrivate(path: string): void {
  try {
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
}

async function whenFree(attempt: () => unknown): Promise<void> {
  for (const untilMs = performance.now() + LOCK_PATIENCE_MS; ;) {
    try {
      attempt();
      return;
    } catch (error) {
      if (errorCode(error) !== 'SQLITE_BUSY' || performance.now() >= untilMs) throw error;
    }
    await sleep(LOCK_POLL_MS);
  }
}

async function postgresSession(url: string, name: string, durable: boolean): Promise<Session> {
  const { default: pg } = await import('pg');
  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'surety',
    max: 1,
    allowExitOnIdle: true,
    connectionTimeoutMillis: LOCK_PATIENCE_MS,
    query_timeout: 2 * LOCK_PATIENCE_MS,
  });
  // The next query fails with the same error.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  let held: PoolClient | undefined;
  return {
    async begin() {
      const client = (held = await pool.connect());
      if ((await client.query("SELECT 1 WHERE to_regclass('surety_connector_state') IS NULL")).rowCount === 1) {
        await client.query(`SELECT pg_advisory_xact_lock(hashtext('surety_connector_state'));
          CREATE TABLE IF NOT EXISTS surety_connector_state (name text PRIMARY KEY, text text NOT NULL)`);
      }
      await client.query(`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = ${LOCK_PATIENCE_MS};
        SET LOCAL idle_in_transaction_session_timeout = ${durable ? LOCK_HOLD_MS : LOCK_PATIENCE_MS};
        SET LOCAL synchronous_commit = ${durable ? 'on' : 'off'}`);
      const { rows } = await client.query<{ text: string }>(
        `INSERT INTO surety_connector_state AS cell VALUES ($1, '')
         ON CONFLICT (name) DO UPDATE SET text = cell.text RETURNING text`,
        [name],
      );
      return rows[0]?.text ?? '';
    },
    async commit(text) {
      await held?.query('UPDATE surety_connector_state SET text = $2 WHERE name = $1', [name, text]);
      await held?.query('COMMIT');
      held?.release();
      held = undefined;
    },
    async close() {
      held?.release(true);
      await pool.end();
    },
  };
}
