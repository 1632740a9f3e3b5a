/** The connector of a tool from `defineTool`: its `send` is the write side, and its `read` the read side. */
import { readFile } from 'node:fs/promises';
import { hash } from 'node:crypto';
import { pathToFileURL } from 'node:url';
import type { Reading, Reply } from '../model/connector.js';
import { DECLARED_TOOL, NOTHING_WRITTEN, type DeclaredTool, type NothingWritten } from '../model/declared-tool.js';
import { isObject, type Json, type JsonObject } from '../model/json.js';
import { MAX_LISTED_RECORDS } from '../model/limits.js';
import type { Effect } from '../model/state.js';
import { sameValue } from '../policies/kernel/digest.js';
import { asText } from '../policies/kernel/references.js';
import { isSameToOnce } from '../policies/once.js';
import { InputError, messageOf } from '../schemas/problems.js';
import type { CustomConnector } from './custom.js';
import { unreadable } from './readings.js';

interface ToolModule {
  tools: DeclaredTool[];
  /** The SHA-256 of the file, without what it imports. */
  digest: string;
}

const UNREAD_INPUT = 'The schema of the tool refuses this input now, so "read" was not run.';

const has = (value: unknown, mark: symbol): value is object =>
  typeof value === 'object' && value !== null && mark in value;

/** A process runs the module as it first loaded it, so its digest is taken then too. */
const loaded = new Map<string, Promise<ToolModule>>();

export function importTools(path: string): Promise<ToolModule> {
  const module = loaded.get(path) ?? load(path);
  loaded.set(path, module);
  return module;
}

async function load(path: string): Promise<ToolModule> {
  try {
    const digest = hash('sha256', await readFile(path));
    const exported: unknown[] = Object.values((await import(pathToFileURL(path).href)) as object);
    const tools = [...new Set(exported.flat())].filter((it): it is DeclaredTool => has(it, DECLARED_TOOL));
    if (tools.length > 0) return { tools, digest };
  } catch (error) {
    throw new InputError(`Cannot load the tools of ${path}: ${messageOf(error)}`);
  }
  throw new InputError(`${path} exports no tool. Write: export const NAME = defineTool({...})`);
}

/** Standard Schema lets a library give each part of a path as an object with a `key`. */
function nameOf(part: unknown): string {
  return String(part instanceof Object ? Reflect.get(part, 'key') : part);
}

interface OnceValue {
  name: string;
  was: Json;
  is: Json;
}

const isRespelt = ({ was, is }: OnceValue): boolean => !isSameToOnce(was, is);

export function toolConnector({ input: schema, once, send, read, reconcile }: DeclaredTool): CustomConnector {
  const { validate, jsonSchema } = schema['~standard'];
  const shape = jsonSchema.input({ target: 'draft-2020-12' });
  const names = [isObject(once) ? once.by : once].flat().filter((it) => typeof it === 'string');
  /** The schema may say more than a definition can, as with a refinement, so it has the last word. */
  async function parse(input: Json | undefined): Promise<{ value: unknown } | string> {
    const result = await validate(withoutAbsent(input, shape));
    return result.issues
      ? result.issues
          .map(({ path = [], message }) => `${['input', ...path].map(nameOf).join('.')}: ${message}`)
          .join(' ')
      : result;
  }
  /** What the schema made of the `once` values. One that has no JSON form, or is not in the output, is as it was given. */
  function onceValues(input: Json | undefined, parsed: unknown): OnceValue[] {
    const given = withoutAbsent(input, shape);
    return names.map((name) => {
      const was = (isObject(given) ? given[name] : null) ?? null;
      const is = isObject(parsed) && name in parsed ? comparable(parsed[name]) : undefined;
      return { name, was, is: is === undefined ? was : is };
    });
  }
  /** `once` sees the input as it was given, so two spellings that the schema makes one would be sent as two calls. */
  async function otherSpelling(input: Json | undefined, values: OnceValue[]): Promise<string | undefined> {
    if (!isObject(input)) return undefined;
    const changed = values.filter(isRespelt);
    // Fields that depend on each other may pass only together.
    for (const fields of [...(changed.length > 1 ? [changed] : []), ...changed.map((it) => [it])]) {
      const usual = { ...input, ...Object.fromEntries(fields.map(({ name, is }) => [name, is])) };
      try {
        const again = await validate(withoutAbsent(usual, shape));
        if (again.issues) continue;
        const unsettled = onceValues(usual, again.value).filter(isRespelt);
        if (fields.some(({ name }) => unsettled.some((it) => it.name === name))) continue;
        const advice = (is: Json): string => (is === null ? 'Leave it out.' : `Give it as ${asText(is)}.`);
        return fields.map(({ name, is }) => `input.${name}: ${advice(is)}`).join(' ');
      } catch {
        // A transform need not take what it gives. Then that is no spelling of the input.
      }
    }
    return undefined;
  }
  return {
    writer: (env) => ({
      async send({ input }, { key, signal, takeParsed }) {
        const parsed = await parse(input);
        if (typeof parsed === 'string') return invalid(parsed);
        const values = onceValues(input, parsed.value);
        const respelling = await otherSpelling(input, values);
        if (respelling !== undefined) return invalid(respelling);
        // Values that the schema left alone were taken by the opening, and any other spelling of them is refused above.
        const isChanged = values.some(({ was, is }) => !sameValue(was, is));
        const stop = isChanged && (await takeParsed?.(Object.fromEntries(values.map(({ name, is }) => [name, is]))));
        if (stop) return stop;
        // The ledger may have answered only after the send was given up.
        signal.throwIfAborted();
        try {
          return (
            replyOf(await send(parsed.value, { key, env, signal })) ?? {
              class: 'acknowledged',
              summary: 'send returned',
            }
          );
        } catch (error) {
          const reply = replyOf(error);
          if (!reply) throw error;
          return reply;
        }
      },
    }),
    reader: (env) => ({
      async read({ input, key, span }, { signal }) {
        if (isObject(span)) {
          const [from, to] = [new Date(asText(span.from ?? '')), new Date(asText(span.to ?? ''))];
          return listingOf(reconcile?.list?.({ from, to }, { env, signal }), signal);
        }
        const parsed = await parse(input);
        if (typeof parsed === 'string')
          return { ok: false, reason: 'unreadable', detail: UNREAD_INPUT, invalidInput: true };
        const records = [(await read?.(parsed.value, { key, env, signal })) ?? []].flat();
        // As JSON, a set, a stream, a response or an error is an empty object, which no contract selects.
        if (records.some((it) => Object.prototype.toString.call(it) !== '[object Object]'))
          return unreadable('"read" must give an array of records, one record, or none.');
        return { ok: true, records: asJson(records) };
      },
    }),
  };
}

function invalid(detail: string): Reply {
  return { class: 'rejected', summary: 'invalid input', detail, invalidInput: true };
}

/** A refinement may pass at one time and fail at another, so only the sends can show that refused input never left. */
export function inLightOf(sends: Effect['sends'], reading: Reading): Reading {
  if (reading.ok || !reading.invalidInput) return reading;
  if (sends.length === 0) return { ...reading, missing: true };
  return sends.every(({ reply }) => reply?.invalidInput) ? { ok: true, records: [] } : reading;
}

/** A vendor's SDK may give a promise of the first page that also iterates over all of them, so that is asked first. */
async function listingOf(given: unknown, signal: AbortSignal): Promise<Reading> {
  const isStream = (it: unknown): it is AsyncIterable<unknown> => has(it, Symbol.asyncIterator);
  const list: unknown = isStream(given) ? given : await given;
  if (!isStream(list) && !Array.isArray(list))
    return unreadable('"list" must give an array or an async iterable of all the records, and not one page.');
  const records: unknown[] = [];
  for await (const record of list) {
    signal.throwIfAborted();
    if (records.push(record) > MAX_LISTED_RECORDS)
      return unreadable(`"list" gives over ${MAX_LISTED_RECORDS} records.`);
  }
  return { ok: true, records: asJson(records) };
}

function replyOf(value: unknown): Reply | undefined {
  if (!has(value, NOTHING_WRITTEN)) return undefined;
  const said = Reflect.get(value, NOTHING_WRITTEN) as NothingWritten;
  return { ...said, summary: `send said ${said.class}` };
}

/** Vendors' SDKs give class instances, dates and big integers. */
function asJson(records: unknown[]): Json[] {
  return JSON.parse(
    JSON.stringify(records, (_, value: unknown) => (typeof value === 'bigint' ? String(value) : value)),
  ) as Json[];
}

/** What a transform gave, as JSON that tells it from other values. `undefined`: it has no such form. */
function comparable(parsed: unknown): Json | undefined {
  const replace = (_: string, value: unknown): unknown => {
    if (typeof value === 'bigint') return String(value);
    if (value instanceof Set || value instanceof Map)
      return { members: [...value].map((it) => JSON.stringify(it, replace)).sort() };
    if (value instanceof Object && isOpaque(value)) throw new TypeError('It shows nothing.');
    return value;
  };
  try {
    return JSON.parse(JSON.stringify(parsed ?? null, replace)) as Json;
  } catch {
    return undefined;
  }
}

/** As JSON, a function or an instance that keeps all it holds private would look like every other. */
function isOpaque(value: object): boolean {
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return !isPlain && Object.keys(value).length === 0;
}

/**
 * A definition fills a field of the input that was left out with null, which the schema may not take for it. Deeper
 * down a null is the caller's own, as in "clear this", so it stays where the schema takes it.
 */
function withoutAbsent(value: Json | undefined, schema: Json | undefined, isInput = true): Json | undefined {
  const { properties, required, items }: JsonObject = isObject(schema) ? schema : {};
  if (Array.isArray(value)) return value.map((item) => withoutAbsent(item, items, false) ?? null);
  if (!isObject(value) || !isObject(properties)) return value;
  const keepsNull = (name: string): boolean =>
    (Array.isArray(required) && required.includes(name)) || (!isInput && takesNull(properties[name]));
  const given = Object.entries(value).filter(([name, part]) => part !== null || keepsNull(name));
  return Object.fromEntries(given.map(([name, part]) => [name, withoutAbsent(part, properties[name], false) ?? null]));
}

function takesNull(schema: Json | undefined): boolean {
  return isObject(schema) && ([schema.type].flat().includes('null') || [schema.anyOf].flat().some(takesNull));
}
