import { PostgresDialect, type PostgresCursor, type PostgresPoolClient, type PostgresQueryResult } from 'kysely';
import pg from 'pg';
import { isPrepared } from './prepared.js';
import type { Engine } from './tables.js';

const CONNECT_TIMEOUT_MS = 5000;
/** The server gives up first, and cleanly. The client's own limit is for a server that does not answer at all. */
const STATEMENT_TIMEOUT_MS = 25_000;
const QUERY_TIMEOUT_MS = 30_000;
/** A process frozen inside a transaction loses its locks after this long. */
const IDLE_TRANSACTION_TIMEOUT_MS = 10_000;
/** A new session costs more than several calls do. Some load balancers drop a silent connection after four minutes. */
const IDLE_CONNECTION_MS = 180_000;

const MAX_NAMED_STATEMENTS = 200;
/** A named `select *` fails for the rest of its session once a migration has added a column. */
const STALE_STATEMENT = '0A000';

/** Set in each transaction, since a pooler refuses them at login and hands a session's settings to other clients. */
const TIMEOUTS = `set local statement_timeout = ${STATEMENT_TIMEOUT_MS}; set local idle_in_transaction_session_timeout = ${IDLE_TRANSACTION_TIMEOUT_MS}`;

export function connectionTo(url: string): pg.ClientConfig {
  return {
    connectionString: url,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: QUERY_TIMEOUT_MS,
    keepAlive: true,
    application_name: 'surety',
  };
}

/** A pooler makes up the process id that it gives at login, and lends what is left in a session to other clients. */
export async function hasOwnSession(client: pg.ClientBase): Promise<boolean> {
  const { rows } = await client.query<{ pid: number }>('select pg_backend_pid() as pid');
  return rows[0]?.pid === Reflect.get(client, 'processID');
}

export function postgresEngine(url: string, readonly: boolean): Engine {
  const types = new pg.TypeOverrides();
  // Every bigint here is a time or a counter, far below 2^53.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({ ...connectionTo(url), types, idleTimeoutMillis: IDLE_CONNECTION_MS });
  // A lost connection fails the query that uses it. Unheard, its event would also end the process.
  const ignore = (): void => undefined;
  pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
  const namers = new WeakMap<pg.PoolClient, Namer | undefined>();
  async function connect(): Promise<PostgresPoolClient> {
    const client = await pool.connect();
    try {
      if (!namers.has(client)) namers.set(client, (await hasOwnSession(client)) ? namer() : undefined);
    } catch (error) {
      client.release(true);
      throw error;
    }
    return guarded(client, readonly, namers.get(client));
  }
  return {
    dialect: new PostgresDialect({ pool: { connect, end: () => pool.end() } }),
    runnerFor: (sql) => (query) => sql.executeQuery(query),
  };
}

type Namer = (text: string) => string | undefined;

/** The server parses and plans a named statement once for each session, which saves a third of its work. */
function namer(): Namer {
  const names = new Map<string, string>();
  return (text) => {
    if (!names.has(text) && names.size < MAX_NAMED_STATEMENTS) names.set(text, `surety_${String(names.size)}`);
    return names.get(text);
  };
}

/**
 * After a failure that is not the server's own answer, such as a timeout, a transaction may still be open. Back in the
 * pool, the connection's next user would commit that half-done work, so it is closed instead.
 */
function guarded(client: pg.PoolClient, readonly: boolean, nameOf: Namer | undefined): PostgresPoolClient {
  let broken: Error | undefined;
  let isTransaction = false;
  function query<R>(text: string, parameters: readonly unknown[]): Promise<PostgresQueryResult<R>>;
  function query<R>(cursor: PostgresCursor<R>): PostgresCursor<R>;
  function query(text: unknown, parameters: readonly unknown[] = []): unknown {
    if (typeof text !== 'string') throw new Error('The ledger uses no cursors.');
    if (broken) return Promise.reject(broken);
    if (readonly && !/^\s*(select|show)\b/i.test(text))
      return Promise.reject(new Error('This ledger is open read-only.'));
    const starts = text.startsWith('start transaction');
    isTransaction ||= starts;
    // Not lists and searches, which are read outside transactions: their best plan depends on their values.
    const name = isPrepared(text) || (isTransaction && parameters.length > 0) ? nameOf?.(text) : undefined;
    return client
      .query({ text: starts ? `${text}; ${TIMEOUTS}` : text, values: [...parameters], name })
      .then(lastResult)
      .catch((error: unknown) => {
        const isAnswer = error instanceof pg.DatabaseError && error.code !== STALE_STATEMENT;
        if (error instanceof Error && !isAnswer) broken = error;
        throw error;
      });
  }
  return { query, release: () => client.release(broken) };
}

/** Several statements in one text give one result each. */
function lastResult(results: pg.QueryResult | pg.QueryResult[]): pg.QueryResult | undefined {
  return [results].flat().at(-1);
}
