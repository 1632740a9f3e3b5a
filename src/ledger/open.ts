import { existsSync } from 'node:fs';
import { Kysely, sql } from 'kysely';
import { isPostgres } from '../model/config.js';
import { InputError } from '../schemas/problems.js';
import { bellBeside, type Bell } from './bell.js';
import { groupedWrites } from './grouped-writes.js';
import { LEDGER_VERSION, migrate, versionOf } from './migrations.js';
import { IN_MEMORY, type Db, type Engine, type Ledger, type Sql, type Tables } from './tables.js';

const DEADLOCK = '40P01';
const MAX_DEADLOCK_RETRIES = 5;

/** The ledger is missing or out of date, and this role may not mend that. The `api` does when it starts. */
class LedgerNotReady extends Error {
  override name = 'LedgerNotReady';
}

/** For writing, it migrates first. A ledger from a newer version is refused untouched. */
export async function openLedger(url: string, access: 'read' | 'write'): Promise<Ledger> {
  const locks = isPostgres(url);
  const { dialect, runnerFor } = await engineFor(url, access === 'read');
  const dbOf = (on: Sql): Db => ({ sql: on, locks, run: runnerFor(on) });
  const db = dbOf(new Kysely<Tables>({ dialect }));
  const alone: Pick<Ledger, 'write' | 'close'> = {
    write: (work) => transact(db, (tx) => work(dbOf(tx))),
    close: () => db.sql.destroy(),
  };
  const writing = locks ? alone : groupedWrites(alone);
  try {
    const version = await versionOf(db);
    if (version > LEDGER_VERSION) {
      throw new InputError(
        `The ledger has version ${version}, and this Surety knows up to ${LEDGER_VERSION}. It was left as it is. Use a newer Surety.`,
      );
    }
    if (access === 'write' && !locks) {
      await sql`pragma journal_mode = WAL`.execute(db.sql);
      // So that erased values do not linger in free pages.
      await sql`pragma secure_delete = ON`.execute(db.sql);
      // Nor in a temporary file, where a savepoint would keep the pages as they were.
      await sql`pragma temp_store = MEMORY`.execute(db.sql);
    }
    if (version < LEDGER_VERSION) {
      if (access === 'read') throw new LedgerNotReady('The ledger has not been set up or migrated yet. Start the api.');
      await writing.write(migrate);
    }
    const { id } = await db.sql.selectFrom('ledger').select('id').executeTakeFirstOrThrow();
    const bell = await bellFor(db, url);
    return { ...db, ...writing, id, bell };
  } catch (error) {
    await db.sql.destroy();
    throw error;
  }
}

/** Empties SQLite's write-ahead log, which keeps old copies of pages. `false`: a long read is in the way. */
export async function dropOldPages(ledger: Ledger): Promise<boolean> {
  if (ledger.locks) return true;
  const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(ledger.sql);
  return rows[0]?.busy === 0;
}

async function bellFor(db: Db, url: string): Promise<Bell | undefined> {
  if (isPostgres(url)) return (await import('./postgres-bell.js')).bellOn(db, url);
  return url === IN_MEMORY ? undefined : bellBeside(url);
}

async function engineFor(url: string, readonly: boolean): Promise<Engine> {
  if (isPostgres(url)) return (await import('./postgres.js')).postgresEngine(url, readonly);
  if (readonly && !existsSync(url)) throw new LedgerNotReady(`There is no ledger at ${url} yet. Start the api.`);
  return (await import('./sqlite.js')).sqliteEngine(url, readonly);
}

async function transact<T>(db: Db, work: (tx: Sql) => Promise<T>): Promise<T> {
  for (let retries = 0; ; retries++) {
    try {
      // Whatever the server's default: a read after a lock must see what the lock's last holder wrote.
      const begin = db.locks ? db.sql.transaction().setIsolationLevel('read committed') : db.sql.transaction();
      return await begin.execute(work);
    } catch (error) {
      const deadlocked = error instanceof Error && 'code' in error && error.code === DEADLOCK;
      if (!deadlocked || retries >= MAX_DEADLOCK_RETRIES) throw error;
    }
  }
}
