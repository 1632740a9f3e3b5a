/**
 * An outside system for tests: its own process, with its own SQLite database, in which effects are counted.
 *
 *   POST   /v1/COLLECTION       write key   201, the JSON or form body plus an `id`
 *   PATCH  /v1/COLLECTION/ID    write key   merges the body
 *   DELETE /v1/COLLECTION/ID    write key
 *   GET    /v1/COLLECTION?k=v   read key    {data: [the records whose fields equal the query]}
 *   GET    /v1/COLLECTION/ID    read key    the record, or 404
 *
 * Collections need no declaring. Faults are per collection, so tests that each use their own can share a provider.
 */
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Database from 'better-sqlite3';
import type { JsonObject } from '../../src/model/json.js';
import { until } from './until.js';

export type Fault =
  | 'none'
  | 'commit-then-drop'
  | 'commit-then-500'
  /** Answers 200. */
  | 'write-nothing'
  | 'two-records'
  /** Answers 422 and writes nothing. */
  | 'reject'
  /** Answers 429 and writes nothing. */
  | 'rate-limit'
  /** Drops the connection and writes nothing. */
  | 'lose-request'
  /** These two wait for `release`, and go on even if the sender has died. */
  | 'hold-before-commit'
  | 'hold-after-commit'
  /** Stores `set` over what was sent, and answers as if it had not. */
  | { type: 'wrong-value'; set: JsonObject }
  /** Answers 200 at once, and writes after `ms` or, without it, at `release`. */
  | { type: 'delay-write'; ms?: number };

interface LoggedRequest {
  method: string;
  path: string;
  query: Record<string, string>;
  headers: Record<string, string>;
  body: JsonObject;
}

export type Provider = Awaited<ReturnType<typeof startProvider>>;

/** Unless `idempotent`, it ignores `Idempotency-Key`, so that nothing can hide a second send. */
export async function startProvider({ idempotent = false, port: wanted = 0 } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'surety-provider-'));
  const settings = {
    database: join(dir, 'provider.db'),
    writeKey: randomUUID(),
    readKey: randomUUID(),
    idempotent,
    port: wanted,
  };
  const script = fileURLToPath(new URL('provider-server.js', import.meta.url));
  const child = fork(script, [JSON.stringify(settings)], { execArgv: [] });
  const exited = once(child, 'exit');
  const died = exited.then(() => Promise.reject(new Error('The provider has stopped.')));
  const [{ port }] = await Promise.race([once(child, 'message'), died]);
  const url = `http://127.0.0.1:${port}`;
  const db = new Database(settings.database, { readonly: true });
  const variables = { write: `PROVIDER_${port}_WRITE_KEY`, read: `PROVIDER_${port}_READ_KEY` };

  const waiting = new Map<string, (answer: { result: unknown; error?: string }) => void>();
  child.on('message', (answer: { id: string; result: unknown }) => waiting.get(answer.id)?.(answer));

  function order<T = void>(name: string, ...args: unknown[]): Promise<T> {
    const id = randomUUID();
    const answered = new Promise<T>((resolve, reject) => {
      waiting.set(id, ({ result, error }) => (error ? reject(new Error(error)) : resolve(result as T)));
    });
    child.send({ id, order: name, args });
    return Promise.race([answered, died]);
  }

  function select<T>(sql: string, collection: string): T[] {
    const texts = db.prepare<[string], string>(sql).pluck().all(collection);
    return texts.map((text) => JSON.parse(text));
  }

  function rows(collection: string, where: JsonObject = {}): JsonObject[] {
    const all = select<JsonObject>('SELECT body FROM records WHERE collection = ? ORDER BY seq', collection);
    const wanted = Object.entries(where);
    return all.filter((row) => wanted.every(([name, value]) => JSON.stringify(row[name]) === JSON.stringify(value)));
  }

  const requests = (collection: string) =>
    select<LoggedRequest>('SELECT entry FROM requests WHERE collection = ? ORDER BY seq', collection);

  return {
    url,
    writeKey: settings.writeKey,
    readKey: settings.readKey,
    /** The variables that `connector` names. */
    env: { [variables.write]: settings.writeKey, [variables.read]: settings.readKey },
    /** Its entry under `connectors` in surety.yaml, with true declarations unless overridden. */
    connector: (overrides: JsonObject = {}): JsonObject => ({
      type: 'http',
      baseUrl: url,
      boundary: idempotent ? { idempotencyHeader: 'Idempotency-Key', ttl: '24h' } : 'none',
      reads: 'consistent',
      write: { headers: { Authorization: `Bearer \${env.${variables.write}}` } },
      read: { headers: { Authorization: `Bearer \${env.${variables.read}}` } },
      ...overrides,
    }),

    /** Straight from its database, so no fault can colour them. */
    rows,
    count: (collection: string, where?: JsonObject) => rows(collection, where).length,
    /** Every request that arrived, whatever became of it. */
    requests,
    writes: (collection: string) => requests(collection).filter(({ method }) => method !== 'GET'),

    /** The next writes to the collection meet these faults, one each. Replaces any that are left over. */
    script(collection: string, ...faults: Fault[]) {
      const typed = faults.map((fault) => (typeof fault === 'string' ? { type: fault } : fault));
      return order('script', collection, typed);
    },
    /** While they are down, reads get 503. Those that are held wait for `release`. */
    reads: (collection: string, state: 'up' | 'down' | 'held') => order('reads', collection, state),
    untilHeld: (collection: string) => until(() => order<number>('held', collection)),
    release: (collection: string) => order('release', collection),

    /** Changes by someone else, which the request log does not show. */
    insert: (collection: string, fields: JsonObject) => order<JsonObject>('insert', collection, fields),
    update: (collection: string, id: string, fields: JsonObject) => order<JsonObject>('update', collection, id, fields),
    remove: (collection: string, id: string) => order<JsonObject>('remove', collection, id),

    async close() {
      db.close();
      child.kill('SIGKILL');
      await exited;
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
