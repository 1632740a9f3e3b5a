/** Everything that a drill needs, checked before anything starts or is written. */
import type { Outcome } from '../../model/codes.js';
import type { Config, ConnectorConfig } from '../../model/config.js';
import type { Definition, Fields, Step } from '../../model/definition.js';
import type { Drill } from '../../model/drill.js';
import { found, isObject, type Json, type JsonObject, own } from '../../model/json.js';
import { checkFields } from '../../policies/fields.js';
import { KEY, referencesIn } from '../../policies/kernel/references.js';
import { isEncoding } from '../../policies/requests.js';
import { quote, suggest } from '../../policies/wording.js';
import { httpPartOf, isBaseUrl } from '../../schemas/connectors.js';
import { resolveEnv } from '../../schemas/env.js';
import { InputError } from '../../schemas/problems.js';
import { providerFaultOf } from './document.js';
import type { Injection } from './proxy.js';

interface DrillRequest {
  config: Config;
  /** In place of those of `surety.yaml`, as written. */
  connectors?: JsonObject;
  /** The definition as written, and as parsed. */
  document: JsonObject;
  definition: Definition;
  drill: Drill;
  input: JsonObject;
  /** Each action takes those that it declares. */
  args: JsonObject;
  /** Evidence id to its fields. */
  evidence: JsonObject;
}

export interface DrillPlan extends DrillRequest {
  step: Step;
  /** The step's connector if it is an MCP one, and otherwise the HTTP one that it is or builds on. */
  connector: ConnectorConfig;
  /** What is written to, in words for the question. */
  target: string;
  injection?: Injection;
}

/** @throws InputError */
export function planDrill(request: DrillRequest): DrillPlan {
  const { config, definition, drill } = request;
  if (drill.kind !== undefined && drill.kind !== definition.kind) {
    throw new InputError(`This drill is for kind "${drill.kind}", not "${definition.kind}". Give that kind's file.`);
  }
  if (definition.tool && drill.faults.includes('silent-agent'))
    throw new InputError('A call has no agent that could go silent. Choose another fault.');
  const step = chooseStep(request);
  checkSupplies(request);
  const connector = found(drillable(config, step), 'connector');
  const target = connector.type === 'mcp' ? 'its MCP server' : originOf(step.connector, connector);
  const fault = providerFaultOf(drill);
  const field = fault === 'partial-write' || fault === 'wrong-value' ? chooseField(step, request) : undefined;
  return { ...request, step, connector, target, injection: fault && { fault, field } };
}

function originOf(name: string, { settings }: ConnectorConfig): string {
  const baseUrl = resolveEnv(settings.baseUrl ?? '', `connectors.${name}.baseUrl`);
  if (typeof baseUrl === 'string' && isBaseUrl(baseUrl)) return new URL(baseUrl).origin;
  throw new InputError(`connectors.${name}.baseUrl must be an http(s) URL with no query, user or password.`);
}

function drillable(config: Config, step: Step): ConnectorConfig | undefined {
  const connector = step.tools ? undefined : own(config.connectors, step.connector);
  return connector?.type === 'mcp' ? connector : connector && httpPartOf(connector);
}

const KINDS = 'an HTTP or MCP connector, or a custom one with a baseUrl';

function chooseStep({ config, definition, drill }: DrillRequest): Step {
  const steps = definition.steps.filter((step) => drillable(config, step));
  const step = steps.find(({ id }) => drill.step === undefined || id === drill.step);
  if (step) return step;
  if (drill.step === undefined) throw new InputError(`A drill needs a step that writes through ${KINDS}.`);
  const ids = steps.map(({ id }) => id);
  throw new InputError(`No step ${quote(drill.step)} writes through ${KINDS}. ${suggest(drill.step, ids)}`);
}

function checkSupplies({ definition, input, args, evidence }: DrillRequest): void {
  demand(checkFields(definition.input, input, 'input'), '--set or --input');
  const actions = definition.steps.flatMap((step) => [step, ...step.repairs]);
  const argNames = actions.flatMap((action) => Object.keys(action.args));
  refuseUnknown('--args', args, argNames);
  for (const step of definition.steps) demand(checkFields(step.args, argsFor(step.args, args), 'args'), '--args');
  const evidenceIds = definition.evidence.map(({ id }) => id);
  refuseUnknown('--evidence', evidence, evidenceIds);
  for (const { id, fields } of definition.evidence) {
    demand(checkFields(fields, evidenceFor(id, evidence), `evidence.${id}`), `--evidence '{"${id}": {...}}'`);
  }
}

function demand(checked: Outcome<unknown>, option: string): void {
  if (!checked.ok) throw new InputError(`${checked.message} A drill takes it from ${option}.`);
}

function refuseUnknown(option: string, given: JsonObject, known: string[]): void {
  const name = Object.keys(given).find((key) => !known.includes(key));
  if (name !== undefined) throw new InputError(`${option}: nothing takes ${quote(name)}. ${suggest(name, known)}`);
}

export function argsFor(fields: Fields, args: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(args).filter(([name]) => Object.hasOwn(fields, name)));
}

export function evidenceFor(id: string, evidence: JsonObject): JsonObject {
  const fields = own(evidence, id);
  return isObject(fields) ? fields : {};
}

/** Each plain value of a body, with the way to it. */
export function leavesOf(value: Json, path: string[] = []): { path: string[]; value: Json }[] {
  if (typeof value !== 'object' || value === null) return [{ path, value }];
  return Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key]));
}

/** How a field that a fault spoils is shown. */
export function nameOf(field: string[]): string {
  return field.join('.') || 'text';
}

/** The part of an effect that holds values, laid out as in the body that goes out. */
function bodyOf({ effect, connector }: Step, config: Config): Json {
  const type = own(config.connectors, connector)?.type;
  if (type === 'mcp') return { arguments: effect.arguments ?? {} };
  if (isObject(effect.graphql)) return { variables: effect.graphql.variables ?? {} };
  // A custom connector builds its own body, which is spoiled only if it keeps the effect's names.
  return effect.json ?? effect.form ?? (type === 'custom' ? effect : (effect.text ?? {}));
}

/** Prefers a checked number, and spares what the contract finds the record by, which would only hide it. */
function chooseField(step: Step, { config, definition }: DrillRequest): string[] {
  const { id, contract } = step;
  const locating = [KEY, ...referencesIn(contract.map(({ read, where }) => [read, where]))];
  const checked = referencesIn(contract.map(({ expect }) => expect));
  const isNumber = (reference: string): boolean =>
    /integer|number/.test(own(definition.input, reference.replace(/^input\./, ''))?.type ?? '');
  const fields = leavesOf(bodyOf(step, config))
    .map(({ path, value }) => ({ path: path.at(-1) === '$json' ? path.slice(0, -1) : path, uses: referencesIn(value) }))
    // What is inside any other encoding is no field of the body.
    .filter(({ path }) => !path.some(isEncoding))
    .filter(({ uses }) => !uses.some((reference) => locating.includes(reference)));
  const covered = fields.filter(({ uses }) => uses.some((reference) => checked.includes(reference)));
  const field = covered.find(({ uses }) => uses.some(isNumber)) ?? covered[0] ?? fields[0];
  if (!field) throw new InputError(`The body of step "${id}" has no field that this fault could spoil. Try another.`);
  return field.path;
}
