import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import {
  AbortedTransactionError,
  SqliteDialect,
  SqliteDriver,
  type DatabaseConnection,
  type SqliteDialectConfig,
} from 'kysely';
import { IN_MEMORY, type Engine } from './tables.js';

const BUSY_TIMEOUT_MS = 5000;
const MAX_CACHED_STATEMENTS = 500;

export function sqliteEngine(path: string, readonly: boolean): Engine {
  const database = openFile(path, readonly);
  const prepare = statementCache(database);
  let connection: DatabaseConnection | undefined;
  /** Stands for the transaction that has the one connection, if any has. */
  let holder: symbol | undefined;

  class Driver extends SqliteDriver {
    /** A transaction that reads before it writes fails under contention, so each takes the write lock first. */
    override beginTransaction(): Promise<void> {
      prepare('begin immediate').run();
      holder = Symbol();
      return Promise.resolve();
    }

    override releaseConnection(): Promise<void> {
      holder = undefined;
      return super.releaseConnection();
    }
  }

  const config: SqliteDialectConfig = {
    database: {
      close: () => database.close(),
      get inTransaction() {
        return database.inTransaction;
      },
      prepare(text) {
        // A full disk can end a transaction, and each later statement of it would be committed by itself.
        if (holder && !database.inTransaction) throw new AbortedTransactionError();
        return prepare(text);
      },
    },
    onCreateConnection: (created) => Promise.resolve(void (connection = created)),
  };
  return {
    dialect: Object.assign(new SqliteDialect(config), { createDriver: () => new Driver(config) }),
    // Queueing for the connection costs more than most statements do, so only those that must wait go through Kysely.
    runnerFor(sql) {
      const mine = holder;
      return (query) => (connection && holder === mine ? connection : sql).executeQuery(query);
    },
  };
}

function openFile(path: string, readonly: boolean): Database.Database {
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
  return database;
}

function statementCache(database: Database.Database): (text: string) => Database.Statement {
  const statements = new Map<string, Database.Statement>();
  return (text) => {
    if (statements.size >= MAX_CACHED_STATEMENTS) statements.clear();
    const statement = statements.get(text) ?? database.prepare(text);
    statements.set(text, statement);
    return statement;
  };
}
