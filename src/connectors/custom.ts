/** Loads a user's own connector, and holds whatever it returns to the rules that the built-in ones keep. */
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import type { ConnectorConfig } from '../model/config.js';
import type { Connector, Escape, Reader, Reading, Reply, Writer } from '../model/connector.js';
import { isObject, type JsonObject } from '../model/json.js';
import { MAX_BACKOFF_MS, MAX_SUMMARY_LENGTH } from '../model/limits.js';
import { connectorSettings, httpPartOf, replyClass } from '../schemas/connectors.js';
import { resolveEnv } from '../schemas/env.js';
import { InputError } from '../schemas/problems.js';
import { importTools, toolConnector } from './declared-tool.js';
import { httpConnector } from './http/connector.js';
import { escapeInPath } from './http/request.js';
import { errorCode, holdsUnsafeInteger, unreachable, unreadable } from './readings.js';
import { redactor, type Redact } from './redaction.js';
import { type Home, resolvePart, writtenCredentials } from './settings.js';
import { untilAborted } from './until-aborted.js';

/** What a module's factory returns. Its boundary, reads and timeout are declared in `surety.yaml`. */
export interface CustomConnector {
  escape?: Escape;
  /** Runs in the orchestrator, with the `write` settings. */
  writer(settings: JsonObject): Writer | Promise<Writer>;
  /** Runs in the verifier, with the `read` settings. */
  reader(settings: JsonObject): Reader | Promise<Reader>;
}

/**
 * The HTTP connector, as this connector's `baseUrl`, `auth`, `replies` and other HTTP keys set it up. It takes the
 * effects and reads that a definition would give it. The writer may use `check` and `send`, and the reader `read`.
 */
export interface Http {
  check: (effect: JsonObject) => string | undefined;
  send: Writer['send'];
  read: Reader['read'];
  /** Makes a value safe as one part of a `path`. */
  segment: (text: string) => string;
}

/** A connector module's default export. It is given the `options` of `surety.yaml`. */
export type ConnectorFactory = (
  options: JsonObject,
  given: { http: Http },
) => CustomConnector | Promise<CustomConnector>;

const waitMs = z
  .number()
  .min(0)
  .transform((ms) => Math.min(Math.ceil(ms), MAX_BACKOFF_MS));

const replyShape = z.strictObject({
  class: replyClass,
  summary: z.string(),
  detail: z.string().optional(),
  located: z.record(z.string(), z.json()).optional(),
  retryAfterMs: waitMs.optional(),
  invalidInput: z.literal(true).optional(),
});

const readingShape = z.union([
  z.strictObject({ ok: z.literal(true), records: z.array(z.json()) }),
  z.strictObject({
    ok: z.literal(false),
    reason: z.enum(['unreachable', 'unreadable']),
    detail: z.string(),
    missing: z.boolean().optional(),
    unfit: z.boolean().optional(),
    invalidInput: z.literal(true).optional(),
    retryAfterMs: waitMs.optional(),
  }),
]);

export async function customConnector(name: string, config: ConnectorConfig, home: Home): Promise<Connector> {
  const { module, options = {} } = resolvePart(name, config, 'settings', connectorSettings.custom);
  const where = `connectors.${name}`;
  const httpPart = httpPartOf(config);
  const base = httpPart && httpConnector(name, httpPart, home);
  const beneath: Beneath = {};
  const path = resolve(home.dir, module);
  const declared = config.tool === undefined ? undefined : await importTools(path);
  const tool = declared?.tools.find((it) => it.name === config.tool);
  const made = tool ? toolConnector(tool) : await make(path, options, httpOver(beneath, where), where);
  const open = async <T>(
    side: 'write' | 'read',
    opener: (settings: JsonObject) => T,
  ): Promise<[Awaited<T>, Redact]> => {
    const settings = resolveEnv(config[side], `${where}.${side}`);
    const fixed = writtenCredentials(name, config, side);
    const redact: Redact = (text) => redactor([...fixed, ...(beneath.reader?.credentials?.() ?? [])])(text);
    try {
      return [await opener(settings), redact];
    } catch (error) {
      throw new InputError(`${where}: its ${side} side did not open: ${redact(String(error))}`);
    }
  };
  return {
    boundary: config.boundary,
    reads: config.reads,
    timeoutMs: config.timeoutMs,
    moduleDigest: declared?.digest,
    escape: made.escape?.bind(made),
    async writer() {
      const inner = (beneath.writer = await base?.writer());
      const writer = guardWriter(where, ...(await open('write', (settings) => made.writer(settings))));
      return { ...writer, ready: inner?.ready?.bind(inner), close: () => closeBoth(writer, inner) };
    },
    async reader() {
      const inner = (beneath.reader = await base?.reader());
      const reader = guardReader(where, ...(await open('read', (settings) => made.reader(settings))));
      return { ...reader, credentials: inner?.credentials?.bind(inner), close: () => closeBoth(reader, inner) };
    },
  };
}

/** The sides of the HTTP connector that this role has opened. */
interface Beneath {
  writer?: Writer;
  reader?: Reader;
}

function httpOver(beneath: Beneath, where: string): Http {
  const opened = <T>(side: T | undefined): T => {
    if (side) return side;
    throw new InputError(
      `${where}: "http" needs a baseUrl, and sends only in the writer and reads only in the reader.`,
    );
  };
  /** The sends, by their signals, of which a request may have landed. A later refusal does not undo that one. */
  const landed = new WeakSet<AbortSignal>();
  return {
    check: (effect) => opened(beneath.writer).check?.(effect),
    async send(effect, options) {
      const reply = await opened(beneath.writer).send(effect, options);
      if (reply.class === 'acknowledged' || reply.class === 'unknown') landed.add(options.signal);
      else if (landed.has(options.signal)) return { ...reply, class: 'unknown' };
      return reply;
    },
    read: (query, options) => opened(beneath.reader).read(query, options),
    segment: escapeInPath,
  };
}

async function closeBoth(outer: Writer | Reader, inner: Writer | Reader | undefined): Promise<void> {
  try {
    await outer.close?.();
  } finally {
    await inner?.close?.();
  }
}

async function make(path: string, options: JsonObject, http: Http, where: string): Promise<CustomConnector> {
  const loaded: unknown = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new InputError(`${where}.module: cannot load ${path}: ${String(error)}`);
  });
  requireMethods<{ default: ConnectorFactory }>(loaded, ['default'], [], `${where}.module must export a factory as`);
  const made: unknown = await loaded.default(options, { http });
  requireMethods<CustomConnector>(made, ['writer', 'reader'], ['escape'], `${where}: the factory's result needs`);
  const declared = ['boundary', 'reads', 'timeoutMs'].find((key) => key in made);
  if (declared) throw new InputError(`${where}: the factory returns "${declared}". Declare it in surety.yaml instead.`);
  return made;
}

function requireMethods<T>(
  value: unknown,
  required: (keyof T & string)[],
  optional: (keyof T & string)[],
  need: string,
): asserts value is T {
  const kindOf = (key: string): string => (isObject(value) ? typeof value[key] : 'undefined');
  const present = optional.filter((key) => kindOf(key) !== 'undefined');
  const wrong = [...required, ...present].find((key) => kindOf(key) !== 'function');
  if (wrong) throw new InputError(`${need} "${wrong}", a function. See docs/connectors.md.`);
}

function guardWriter(where: string, writer: unknown, redact: Redact): Writer {
  requireMethods<Writer>(writer, ['send'], ['check', 'close'], `${where}: the writer needs`);
  return {
    check(request) {
      const fault: unknown = writer.check?.(request);
      if (fault === undefined) return undefined;
      return typeof fault === 'string' ? redact(fault) : "The connector's check returned neither text nor undefined.";
    },
    async send(request, options) {
      try {
        return checkedReply(await callUntilAborted(options.signal, () => writer.send(request, options)), redact);
      } catch (error) {
        return { class: 'unknown', summary: failure(error, options.signal), detail: redact(String(error)) };
      }
    },
    close: async () => writer.close?.(),
  };
}

function checkedReply(returned: unknown, redact: Redact): Reply {
  const { data } = replyShape.safeParse(returned);
  if (!data) return { class: 'unknown', summary: 'malformed reply from the connector' };
  const reply: Reply = { class: data.class, summary: redact(data.summary).slice(0, MAX_SUMMARY_LENGTH) };
  if (data.detail !== undefined) reply.detail = redact(data.detail);
  if (data.located && redact(JSON.stringify(data.located)) === JSON.stringify(data.located))
    reply.located = data.located;
  if (data.retryAfterMs !== undefined) reply.retryAfterMs = data.retryAfterMs;
  if (data.invalidInput && data.class === 'rejected') reply.invalidInput = true;
  return reply;
}

function guardReader(where: string, reader: unknown, redact: Redact): Reader {
  requireMethods<Reader>(reader, ['read'], ['close'], `${where}: the reader needs`);
  return {
    async read(query, options) {
      try {
        return checkedReading(await callUntilAborted(options.signal, () => reader.read(query, options)), redact);
      } catch (error) {
        return unreachable(`No reading: ${failure(error, options.signal)}.`);
      }
    },
    close: async () => reader.close?.(),
  };
}

function checkedReading(returned: unknown, redact: Redact): Reading {
  const { data } = readingShape.safeParse(returned);
  if (!data)
    return unreadable('The connector returned neither {ok: true, records} in JSON nor {ok: false, reason, detail}.');
  if (!data.ok) return { ...data, detail: redact(data.detail) };
  if (holdsUnsafeInteger(data.records))
    return unreadable('A record holds an integer past 2^53. Return such numbers as text.');
  return data;
}

function failure(error: unknown, signal: AbortSignal): string {
  return signal.aborted ? 'timeout' : `the connector threw (${errorCode(error)})`;
}

/** A connector may ignore the signal, or answer it with "nothing found" or "not sent". Neither counts. */
function callUntilAborted(signal: AbortSignal, call: () => unknown): Promise<unknown> {
  signal.throwIfAborted();
  return untilAborted(signal, Promise.resolve().then(call));
}
