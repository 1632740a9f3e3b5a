/** Tests a connector's declarations against the system behind it. It makes real writes. */
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connector, Reader, Reading, Reply, Writer } from '../model/connector.js';
import type { JsonObject } from '../model/json.js';
import { KIT_PATIENCE_MS, MIN_BACKOFF_MS } from '../model/limits.js';
import { valueAt } from '../policies/kernel/pointers.js';
import { KEY, referencesIn, render } from '../policies/kernel/references.js';
import { messageOf } from '../schemas/problems.js';
import { errorCode, unreachable } from './readings.js';

/** A connector, and what the kit needs to test it against its system. */
export interface KitOptions {
  connector: Connector;
  /** A harmless effect and the read that finds it, as in a definition. `${effect.key}` is their only reference. */
  effect: JsonObject;
  read: JsonObject;
  /** A JSON Pointer to the key in a record. Leave it out if the read itself selects by the key. */
  keyAt?: string;
  /** How many effects the system holds under this key, counted without the connector. */
  count(key: string): number | Promise<number>;
  /** Makes the system fail, and returns what brings it back. */
  outage(): Restore | Promise<Restore>;
  /** How long a write may take to land, and an `eventual` read to show it. */
  patienceMs?: number;
}

type Restore = () => unknown;

/** How one of the kit's checks went. `message` says why it failed or was skipped. */
export interface KitResult {
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  message?: string;
}

interface Trial {
  options: KitOptions;
  send(key: string, boundaryKey?: string): Promise<Reply>;
  /** The records under this key, or `undefined` if the read failed. */
  see(key: string): Promise<number | undefined>;
  read(query: JsonObject): Promise<Reading>;
  /** Whether `holds` came true within the patience. */
  soon(holds: () => Promise<boolean>): Promise<boolean>;
}

interface Check {
  name: string;
  skip?(options: KitOptions): string | undefined;
  run(trial: Trial, key: string): Promise<void>;
}

const READ_SAMPLES = 3;
const SIMULTANEOUS_SENDS = 4;

const CHECKS: Check[] = [
  { name: 'one send makes one effect', run: writeOnce },
  { name: 'an effect never sent is absent', run: neverSent },
  { name: 'a read shows a write as soon as declared', run: readAfterWrite },
  {
    name: 'a replay under the same key is harmless',
    skip: ({ connector }) => (connector.boundary.kind === 'none' ? 'The boundary is none.' : undefined),
    run: replay,
  },
  { name: 'a duplicate is not hidden', run: duplicate },
  { name: 'failure is not absence', run: failingRead },
  { name: 'unsent and rejected mean that nothing was written', run: failingSend },
  {
    name: 'text in a value cannot change what a read selects',
    skip: ({ read }) => (referencesIn(read).length === 0 ? 'The read holds no reference.' : undefined),
    run: confusingText,
  },
  { name: 'the read side refuses what is not a read', run: confusingQuery },
];

/** Runs every check, one after another. */
export async function checkConnector(options: KitOptions): Promise<KitResult[]> {
  const writer = await options.connector.writer();
  const reader = await options.connector.reader();
  const trial = createTrial(options, writer, reader);
  const results: KitResult[] = [];
  for (const check of CHECKS) results.push(await runCheck(check, trial));
  await writer.close?.();
  await reader.close?.();
  return results;
}

/** Throws unless every check passes, which is all that a test runner needs. */
export async function assertConnector(options: KitOptions): Promise<KitResult[]> {
  const results = await checkConnector(options);
  const lines = results.flatMap(({ name, status, message = '' }) =>
    status === 'failed' ? `- ${name}: ${message}` : [],
  );
  if (lines.length > 0) throw new Error(`The connector does not keep its declarations.\n${lines.join('\n')}`);
  return results;
}

async function runCheck(check: Check, trial: Trial): Promise<KitResult> {
  const { name } = check;
  const skipped = check.skip?.(trial.options);
  if (skipped !== undefined) return { name, status: 'skipped', message: skipped };
  try {
    await check.run(trial, newKey());
    return { name, status: 'passed' };
  } catch (error) {
    return { name, status: 'failed', message: messageOf(error) };
  }
}

function newKey(): string {
  return randomBytes(32).toString('hex');
}

function createTrial(options: KitOptions, writer: Writer, reader: Reader): Trial {
  const { connector, keyAt, patienceMs = KIT_PATIENCE_MS } = options;
  const fill = (template: JsonObject, key: string): JsonObject => render(template, { [KEY]: key }, connector.escape);
  const timeout = (): AbortSignal => AbortSignal.timeout(connector.timeoutMs);
  const read = (query: JsonObject): Promise<Reading> =>
    reader.read(query, { signal: timeout() }).catch((error: unknown) => unreachable(errorCode(error)));
  return {
    options,
    read,
    send: (key, boundaryKey = key) =>
      writer
        .send(fill(options.effect, key), { key: boundaryKey, signal: timeout() })
        .catch((error: unknown): Reply => ({ class: 'unknown', summary: errorCode(error) })),
    async see(key) {
      const reading = await read(fill(options.read, key));
      if (!reading.ok) return undefined;
      return reading.records.filter((record) => keyAt === undefined || valueAt(record, keyAt) === key).length;
    },
    async soon(holds) {
      const untilMs = Date.now() + patienceMs;
      while (!(await holds())) {
        if (Date.now() >= untilMs) return false;
        await sleep(MIN_BACKOFF_MS);
      }
      return true;
    },
  };
}

function demand(holds: boolean, message: string): void {
  if (!holds) throw new Error(message);
}

function wroteNothing(reply: Reply): boolean {
  return reply.class === 'unsent' || reply.class === 'rejected';
}

async function landsOnce(trial: Trial, key: string, after: string): Promise<void> {
  await trial.soon(async () => (await trial.options.count(key)) > 0);
  const count = await trial.options.count(key);
  demand(count === 1, `The system holds ${count} effects after ${after}.`);
}

async function writeOnce(trial: Trial, key: string): Promise<void> {
  const reply = await trial.send(key);
  demand(!wroteNothing(reply), `The send was ${reply.class} (${reply.summary}).`);
  await landsOnce(trial, key, 'one send');
}

async function writeAndSee(trial: Trial, key: string): Promise<void> {
  await writeOnce(trial, key);
  demand(await trial.soon(async () => (await trial.see(key)) === 1), 'The read never showed exactly the one effect.');
}

async function neverSent(trial: Trial, key: string): Promise<void> {
  const seen = await trial.see(key);
  demand(seen !== undefined, 'The read failed. Absence has to be {ok: true, records: []}.');
  demand(seen === 0, 'The read found records for a new key. Select by ${effect.key}, or give "keyAt".');
}

async function readAfterWrite(trial: Trial, firstKey: string): Promise<void> {
  const { reads } = trial.options.connector;
  if (reads.kind === 'eventual') return writeAndSee(trial, firstKey);
  for (const key of Array.from({ length: READ_SAMPLES }, newKey)) {
    // Reading first fills any cache with the old answer.
    await trial.see(key);
    if ((await trial.send(key)).class !== 'acknowledged') await landsOnce(trial, key, 'one send');
    if (reads.kind === 'lag') await sleep(reads.lagMs);
    demand((await trial.see(key)) === 1, 'The read did not show the write in time. Declare a longer lag, or eventual.');
  }
}

async function replay(trial: Trial, key: string): Promise<void> {
  await writeOnce(trial, key);
  await trial.send(key);
  const raced = newKey();
  await Promise.all(Array.from({ length: SIMULTANEOUS_SENDS }, () => trial.send(raced)));
  await landsOnce(trial, raced, 'simultaneous sends under one key');
  await landsOnce(trial, key, 'a replay');
}

/** The same request under another key gets past the boundary, unless the system has a rule of its own against it. */
async function duplicate(trial: Trial, key: string): Promise<void> {
  await writeAndSee(trial, key);
  await trial.send(key, newKey());
  const agrees = async (): Promise<boolean> => (await trial.see(key)) === (await trial.options.count(key));
  demand(await trial.soon(agrees), 'The read does not show every record that the system holds.');
}

async function duringOutage<T>({ options }: Trial, work: () => Promise<T>): Promise<T> {
  const restore = await options.outage();
  try {
    return await work();
  } finally {
    await restore();
  }
}

async function failingRead(trial: Trial, key: string): Promise<void> {
  await writeAndSee(trial, key);
  const seen = await duringOutage(trial, () => trial.see(key));
  demand(seen !== 0, 'During the outage, the read said that an existing effect was absent.');
  demand(seen === undefined, 'The read worked during the outage. It is cached, or "outage" does not reach it.');
}

async function failingSend(trial: Trial, key: string): Promise<void> {
  const reply = await duringOutage(trial, () => trial.send(key));
  // A later write gives a hidden queue or retry its chance to deliver the first.
  await writeOnce(trial, newKey());
  const count = await trial.options.count(key);
  demand(count <= (wroteNothing(reply) ? 0 : 1), `The send was ${reply.class}, yet the system holds ${count} effects.`);
}

/** Each value is a wildcard, or would select the real key if it were pasted into a URL or a query unescaped. */
async function confusingText(trial: Trial, key: string): Promise<void> {
  await writeAndSee(trial, key);
  const pasted = [`x/../${key}`, `${key}#`, `${key}?`, `${key}&x=`, `x' OR ''='`, `x" OR ""="`];
  for (const value of ['', '*', '%', '.*', ...pasted]) {
    const seen = await trial.see(value);
    demand(!seen, `The value ${JSON.stringify(value.replace(key, 'KEY'))} selected records. Escape or bind values.`);
  }
}

async function confusingQuery(trial: Trial, key: string): Promise<void> {
  const { effect, connector } = trial.options;
  const reading = await trial.read(render(effect, { [KEY]: key }, connector.escape));
  demand((await trial.options.count(key)) === 0, 'Given the effect as its query, the read side made the write.');
  demand(!reading.ok || reading.records.length > 0, 'Given the effect as its query, the read side reported absence.');
}
