import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import {
  CompiledQuery,
  SqliteDialect,
  SqliteDriver,
  type DatabaseConnection,
  type Dialect,
  type SqliteDatabase,
} from 'kysely';
import { IN_MEMORY } from './tables.js';

const BUSY_TIMEOUT_MS = 5000;
const MAX_CACHED_STATEMENTS = 500;

/** A transaction that reads before it writes fails under contention, so each takes the write lock first. */
class WriteFirstDriver extends SqliteDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }
}

export function sqliteDialect(path: string, readonly: boolean): Dialect {
  if (!readonly && path !== IN_MEMORY) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // It holds personal values, and SQLite gives its side files the same mode.
    closeSync(openSync(path, 'a', 0o600));
  }
  const database = new Database(path, { readonly, timeout: BUSY_TIMEOUT_MS });
  // A claim that a power cut could undo would let the effect be sent twice.
  database.pragma('synchronous = FULL');
  // On macOS, a plain fsync leaves the data in the drive's cache.
  database.pragma('fullfsync = ON');
  const config = { database: withStatementCache(database) };
  return Object.assign(new SqliteDialect(config), { createDriver: () => new WriteFirstDriver(config) });
}

function withStatementCache(database: Database.Database): SqliteDatabase {
  const statements = new Map<string, ReturnType<SqliteDatabase['prepare']>>();
  return {
    close: () => database.close(),
    // A full disk can end a transaction. Unless Kysely sees that, each later statement of it is committed by itself.
    get inTransaction() {
      return database.inTransaction;
    },
    prepare(text) {
      if (statements.size >= MAX_CACHED_STATEMENTS) statements.clear();
      const statement = statements.get(text) ?? database.prepare(text);
      statements.set(text, statement);
      return statement;
    },
  };
}
