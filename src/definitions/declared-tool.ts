/** Compiles a tool from `defineTool` to an ordinary definition and connector, so that lint and proofs need nothing new. */
import type { ConnectorConfig } from '../model/config.js';
import { connectorOfTool, type DeclaredTool } from '../model/declared-tool.js';
import { isObject, type Json, type JsonObject } from '../model/json.js';
import { reachesInto } from '../policies/kernel/facts.js';
import { KEY, mapValues, referencesIn } from '../policies/kernel/references.js';
import { quote, suggest } from '../policies/wording.js';
import { connector as connectorSchema } from '../schemas/config-connector.js';
import { check } from '../schemas/issues.js';
import { formatProblems, InputError, messageOf } from '../schemas/problems.js';
import { fieldsFromSchema } from './from-json-schema.js';

const OF_KIND = ['description', 'once', 'agent', 'budgets', 'undoes', 'deadline'];
const OF_STEP = ['approval', 'patience', 'recheck'];
const OF_CONNECTOR = ['boundary', 'reads', 'timeout', 'account', 'concurrency', 'rate', 'tenants'];
const OWN = [
  'name',
  'title',
  'input',
  'env',
  'send',
  'read',
  'where',
  'expect',
  'pending',
  'result',
  'unchecked',
  'contract',
  'reconcile',
];
const JSON_TYPE = /^\[object (?:Null|Boolean|Number|String|Array|Object)\]$/;

export interface CompiledTool {
  name: string;
  /** As a tool's file would have it. Its one step is `send`, on the connector `connectorName`. */
  document: JsonObject;
  connectorName: string;
  connector: ConnectorConfig;
}

/** Shapes the templates of the step. A drill reaches the same functions over HTTP. */
export type Carrier = (parts: { input: JsonObject; key?: string }) => { effect: JsonObject; read: JsonObject };

const DIRECT: Carrier = ({ input, key }) => ({ effect: { input }, read: { input, ...(key && { key }) } });

/** @throws InputError */
export function compileTool(tool: DeclaredTool, module: string, carry = DIRECT): CompiledTool {
  try {
    const known = [...OWN, ...OF_KIND, ...OF_STEP, ...OF_CONNECTOR];
    const strange = Object.keys(tool).find((key) => !known.includes(key));
    if (strange !== undefined) throw new Error(`a tool has no ${quote(strange)}. ${suggest(strange, known)}`);
    if (typeof tool.send !== 'function') throw new Error('"send" must be a function.');
    const connectorName = connectorOfTool(tool.name);
    return {
      name: tool.name,
      connectorName,
      document: documentOf(tool, connectorName, carry),
      connector: connectorOf(tool, module),
    };
  } catch (error) {
    throw new InputError(`${module}: tool ${quote(tool.name)}: ${messageOf(error)}`);
  }
}

function plain(value: unknown): Json {
  return JSON.parse(JSON.stringify(value ?? null)) as Json;
}

/** JSON would leave out a function or `undefined`, and with it the condition that it stands for. */
function whole(given: unknown, key: string): Json {
  const text = JSON.stringify(given, (name, value: unknown) => {
    if (JSON_TYPE.test(Object.prototype.toString.call(value))) return value;
    throw new Error(
      `"${key}" gives ${name ? `${quote(name)} ` : ''}something that is not JSON, such as a function, a promise or undefined. Give a value, or a matcher such as {in: [A, B]}.`,
    );
  });
  return JSON.parse(text) as Json;
}

function pick(tool: DeclaredTool, keys: string[]): JsonObject {
  return Object.fromEntries(keys.filter((key) => tool[key] !== undefined).map((key) => [key, plain(tool[key])]));
}

function connectorOf(tool: DeclaredTool, module: string): ConnectorConfig {
  const env = plain(tool.env);
  const [write, read] = ['write', 'read'].map((side) => {
    const names = [isObject(env) ? (env[side] ?? []) : []].flat().map((name) => (typeof name === 'string' ? name : ''));
    return Object.fromEntries(names.map((name) => [name, `\${env.${name}}`]));
  });
  const checked = check(connectorSchema, { ...pick(tool, OF_CONNECTOR), type: 'custom', module, write, read });
  if (!checked.ok) throw new Error(formatProblems(checked.flaws));
  return { ...checked.value, tool: tool.name };
}

function partsOf(field: Json | undefined): JsonObject {
  return isObject(field) && isObject(field.fields) ? field.fields : {};
}

/** Arithmetic would be done once, on no value, so it fails loudly. */
function reference(name: string, field?: Json): object {
  const text = `\${${name}}`;
  return {
    ...mapValues(partsOf(field), (part, key) => reference(`${name}.${key}`, part)),
    toJSON: () => text,
    [Symbol.toPrimitive](hint: string) {
      if (hint === 'string') return text;
      throw new Error(
        `${name} cannot be computed with here. Use a matcher such as {eq: X, minus: Y}, or convert the record in "read".`,
      );
    },
  };
}

function documentOf(tool: DeclaredTool, connector: string, carry: Carrier): JsonObject {
  const fields = fieldsOf(tool);
  const references = mapValues(fields, (field, name) => reference(`input.${name}`, field));
  const input = new Proxy(references, {
    get(target, name: string) {
      if (Object.hasOwn(target, name)) return target[name];
      throw new Error(`there is no input ${quote(name)}. ${suggest(name, Object.keys(fields))}`);
    },
  });
  const run = (key: string): JsonObject => {
    const part = tool[key];
    if (part === undefined) return {};
    if (typeof part !== 'function')
      throw new Error(`"${key}" must be a function, such as ({ input, key }) => ({ reference: key }).`);
    return { [key]: whole(Reflect.apply(part, undefined, [{ input, key: reference(KEY) }]), key) };
  };
  const clause = { ...run('where'), ...run('expect'), ...run('pending') };
  // A read that names the key is taken to give only this call's records, which is so only if "where" selects by it.
  const key = referencesIn(clause.where).includes(KEY) ? `\${${KEY}}` : undefined;
  const { effect, read } = carry({ input: mapValues(references, plain), key });
  const checks = tool.contract === 'none' ? { contract: 'none' } : contractOf(tool, fields, read, clause);
  const step = { id: 'send', connector, effect, ...checks, ...pick(tool, OF_STEP) };
  return {
    surety: 1,
    kind: tool.name,
    tool: true,
    deadline: '1d',
    ...pick(tool, OF_KIND),
    ...run('title'),
    // A drill's ledger knows none of the provider's records.
    ...(carry === DIRECT && reconcileOf(tool)),
    input: fields,
    steps: [step],
  };
}

function reconcileOf({ reconcile }: DeclaredTool): JsonObject {
  if (reconcile === undefined) return {};
  const written = plain(reconcile);
  if (!isObject(written) || typeof reconcile.list !== 'function')
    throw new Error('"reconcile" needs "list", a function that gives the records that were made in a span of time.');
  return { reconcile: { ...written, read: { span: { from: '${span.from}', to: '${span.to}' } } } };
}

function fieldsOf({ input }: DeclaredTool): JsonObject {
  const standard: unknown = isObject(input) ? input['~standard'] : undefined;
  if (!isObject(standard) || !standard.jsonSchema)
    throw new Error('"input" must be a schema of zod 4.2 or later, such as z.object({}).');
  const schema = input['~standard'].jsonSchema.input({ target: 'draft-2020-12' });
  if (schema.type !== 'object') throw new Error('"input" must be the schema of an object.');
  return fieldsFromSchema(schema, true).fields;
}

/** `read` is given all the input, which would pass for checking it, so lint cannot find what nothing compares. */
function contractOf(tool: DeclaredTool, fields: JsonObject, read: JsonObject, clause: JsonObject): JsonObject {
  if (typeof tool.read !== 'function')
    throw new Error(`"read" must be a function. If nothing can be read back, write contract: 'none'.`);
  const compared = referencesIn([clause.where, clause.expect]);
  const waived = [plain(tool.unchecked ?? [])].flat().map((name) => `input.${typeof name === 'string' ? name : ''}`);
  for (const [name, field] of Object.entries(fields)) {
    const [loose] = waived.includes(`input.${name}`) ? [] : uncompared(`input.${name}`, field, compared);
    if (loose === undefined) continue;
    const waiver = loose === `input.${name}` ? 'it' : quote(name);
    throw new Error(
      `nothing checks ${quote(loose)}, so a wrong value would pass. Add it to "expect", or list ${waiver} under "unchecked".`,
    );
  }
  return {
    contract: [{ read, ...clause, ...(tool.result !== undefined && { capture: plain(tool.result) }) }],
    unchecked: compared.includes(KEY) ? waived : [...waived, KEY],
  };
}

/** To compare one part of an object says nothing of its other parts. */
function uncompared(name: string, field: Json, compared: string[]): string[] {
  if (compared.includes(name)) return [];
  if (!compared.some((it) => reachesInto(it, name))) return [name];
  return Object.entries(partsOf(field)).flatMap(([key, part]) => uncompared(`${name}.${key}`, part, compared));
}
