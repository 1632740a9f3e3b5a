/** Checks input, arguments and evidence against their declared fields. */
import { refuse, succeed, type Outcome, type Refusal } from '../model/codes.js';
import type { Definition, Field, Fields, FieldType } from '../model/definition.js';
import { found, isObject, jsonIn, own, type Json, type JsonObject } from '../model/json.js';
import { MAX_FIELDS, MAX_VALUES_BYTES } from '../model/limits.js';
import { sameValue } from './kernel/digest.js';
import { reachesInto } from './kernel/facts.js';
import { valueAt } from './kernel/pointers.js';
import { referencesIn } from './kernel/references.js';
import { parseJson } from './strict-json.js';
import { byteLength, illFormed, numberFault } from './wellformed.js';
import { formatPath, printable, quote, suggest } from './wording.js';

const TYPES: Record<FieldType, { noun: string; accepts: (value: Json) => boolean }> = {
  string: { noun: 'text (put it in quotes)', accepts: (value) => typeof value === 'string' },
  integer: { noun: 'a whole number, such as 1200', accepts: Number.isSafeInteger },
  number: { noun: 'a number, such as 1200.5', accepts: Number.isFinite },
  boolean: { noun: 'true or false', accepts: (value) => typeof value === 'boolean' },
  object: { noun: 'a JSON object', accepts: isObject },
  array: { noun: 'a JSON list', accepts: Array.isArray },
};

const WHOLE_NUMBER = /^-?(0|[1-9]\d*)$/;
const DECIMAL_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** Ends a sentence with the offending value, unless it is personal or secret. */
function instead(field: Field, value: Json): string {
  if (field.sensitivity) return '.';
  if (typeof value === 'string') return `, not the text ${quote(value)}.`;
  if (Array.isArray(value)) return ', not this list.';
  return isObject(value) ? ', not this object.' : `, not ${String(value)}.`;
}

function boundsFault({ min = -Infinity, max = Infinity }: Field, value: Json): string | undefined {
  const [size, verb, unit] = measure(value);
  if (size < min) return `must ${verb} at least ${min}${unit}`;
  return size > max ? `must ${verb} at most ${max}${unit}` : undefined;
}

function measure(value: Json): [size: number, verb: string, unit: string] {
  if (typeof value === 'string') return [Array.from(value).length, 'have', ' characters'];
  return Array.isArray(value) ? [value.length, 'have', ' items'] : [Number(value), 'be', ''];
}

/** A field's pattern speaks of the whole text. Throws where it is no regular expression. */
export function wholeMatch(pattern: string): RegExp {
  return new RegExp(`^(?:${new RegExp(pattern).source})$`);
}

/** Why a value does not fit its field, as the rest of a sentence about it. */
export function fieldFault(field: Field, value: Json): string | undefined {
  if (value === null && field.default === null) return undefined;
  const { noun, accepts } = TYPES[field.type];
  if (!accepts(value)) return `must be ${noun}${instead(field, value)}`;
  if (field.oneOf && !field.oneOf.some((choice) => sameValue(choice, value))) {
    return `must be one of ${printable(JSON.stringify(field.oneOf))}${instead(field, value)}`;
  }
  if (field.pattern !== undefined && typeof value === 'string' && !wholeMatch(field.pattern).test(value)) {
    return `must match the pattern ${printable(field.pattern)}${instead(field, value)}`;
  }
  const bounds = isObject(value) ? undefined : boundsFault(field, value);
  return bounds && `${bounds}${instead(field, value)}`;
}

function unknownField(fields: Fields, name: string, where: string): Refusal {
  return refuse('INVALID', `${where} has no field ${quote(name)}. ${suggest(name, Object.keys(fields))}`);
}

/** Returns the values with defaults filled in. `label` names them in messages, such as `input`. */
export function checkFields(fields: Fields, values: JsonObject, label: string): Outcome<JsonObject> {
  if (!isObject(values)) return refuse('INVALID', `${label} must be an object of named values.`);
  const unknown = Object.keys(values).find((name) => !own(fields, name));
  if (unknown !== undefined) return unknownField(fields, unknown, label);
  const faults: string[] = [];
  const checked: JsonObject = {};
  for (const [name, field] of Object.entries(fields)) {
    checked[name] = checkValue(field, `${label}.${name}`, own(values, name), faults);
  }
  if (faults.length > 0) return refuse('INVALID', faults.slice(0, MAX_FIELDS).join(' '));
  if (byteLength(checked) > MAX_VALUES_BYTES) {
    return refuse('TOO_LARGE', `${label} is over ${MAX_VALUES_BYTES} bytes. Pass a link or a digest instead.`);
  }
  return succeed(checked);
}

/** Gives the value with its defaults filled in, and adds to `faults` what is wrong with it. */
function checkValue(field: Field, name: string, given: Json | undefined, faults: string[]): Json {
  const value = given === undefined ? field.default : given;
  const fault = valueFault(field, name, value);
  if (fault !== undefined) faults.push(fault);
  const { items, fields, sensitivity } = field;
  if (fault !== undefined || value === undefined) return null;
  if (items && Array.isArray(value)) {
    return value.map((item, index) => checkValue({ ...items, sensitivity }, `${name}[${index}]`, item, faults));
  }
  if (!fields || !isObject(value)) return value;
  const unknown = Object.keys(value).find((key) => !own(fields, key));
  if (unknown !== undefined)
    faults.push(
      sensitivity ? `${name} has a field that is not declared.` : unknownField(fields, unknown, name).message,
    );
  // An optional field that was left out stays out, since the whole object may be sent.
  const kept = Object.entries(fields).filter(([key, inner]) => inner.default !== null || Object.hasOwn(value, key));
  return Object.fromEntries(
    kept.map(([key, inner]) => [key, checkValue({ ...inner, sensitivity }, `${name}.${key}`, own(value, key), faults)]),
  );
}

/** What is wrong with the parts of a value, such as a default, that is of its field's type. */
export function partsFault(field: Field, value: Json): string | undefined {
  const faults: string[] = [];
  checkValue(field, 'it', value, faults);
  return faults[0];
}

function valueFault(field: Field, name: string, value: Json | undefined): string | undefined {
  if (value === undefined) return `${name} is missing. Give it a value of type ${field.type}.`;
  const flaw = illFormed(value, ['_']);
  // The keys inside a personal value are personal too.
  if (flaw) return `${name}${field.sensitivity ? '' : formatPath(flaw.path).slice(1)} ${flaw.message}`;
  const fault = fieldFault(field, value);
  return fault && `${name} ${fault}`;
}

/** The input that a reference names or reaches into. Names may hold dots, so the longest counts. */
export function wholeInput({ input }: Pick<Definition, 'input'>, reference: string): string | undefined {
  const names = Object.keys(input).map((name) => `input.${name}`);
  return names
    .filter((name) => reachesInto(reference, name))
    .sort()
    .at(-1);
}

/** The field that the keys lead to, where its parts are declared. It may be null if anything around it may. */
export function partOf(field: Field, [key, ...rest]: string[]): Field | undefined {
  if (key === undefined) return field;
  const part =
    field.items && /^(?:0|[1-9]\d*)$/.test(key) && Number(key) < (field.min ?? 0)
      ? field.items
      : own(field.fields ?? {}, key);
  return (
    part && partOf({ ...part, sensitivity: field.sensitivity, ...(field.default === null && { default: null }) }, rest)
  );
}

/** A reference into an input that has no such part, although no declaration says that it may be left out. */
export function missingPart(definition: Definition, input: JsonObject): string | undefined {
  return referencesIn([definition.steps, definition.evidence, definition.commitments]).find((reference) => {
    const name = wholeInput(definition, reference)?.slice('input.'.length);
    if (name === undefined || input[name] === null) return false;
    const path = reference.slice('input.'.length + name.length);
    const declared = partOf(found(own(definition.input, name), 'input'), path.split('.').slice(1));
    return !declared && valueAt(found(input[name], 'input'), path.replaceAll('.', '/')) === undefined;
  });
}

function readAs(type: FieldType, text: string): Json | undefined {
  const trimmed = text.trim();
  if (type === 'string') return text;
  if (type === 'boolean') return own({ true: true, false: false }, trimmed.toLowerCase());
  if (type === 'integer') return WHOLE_NUMBER.test(trimmed) ? Number(trimmed) : undefined;
  if (type === 'number') return DECIMAL_NUMBER.test(trimmed) ? Number(trimmed) : undefined;
  return jsonIn(text);
}

/** What reading the text as this value has lost. */
function lossIn(text: string, value: Json, { sensitivity }: Field): string | undefined {
  if (typeof value === 'number') return numberFault(text.trim());
  const parsed = typeof value === 'object' ? parseJson(text) : undefined;
  if (parsed?.ok !== false) return undefined;
  // The keys inside a personal value are personal too.
  return sensitivity
    ? 'holds a number that would be rounded, a repeated key or broken text. Correct it.'
    : `cannot be read exactly: ${parsed.message}`;
}

/**
 * Reads `name=text` pairs by each field's declared type, so that `007` stays text for a string and
 * `1,200` is refused for a number. They replace any in `given`. Missing fields and bounds are left to `checkFields`.
 */
export function fromText(
  fields: Fields,
  text: Record<string, string> = {},
  given: JsonObject = {},
): Outcome<JsonObject> {
  const values = { ...given };
  for (const [name, written] of Object.entries(text)) {
    const field = own(fields, name);
    if (!field) return unknownField(fields, name, 'The definition');
    const value = readAs(field.type, written);
    if (value === undefined) {
      return refuse('INVALID', `${name} must be ${TYPES[field.type].noun}${instead(field, written)}`);
    }
    const fault = illFormed(value)?.message ?? lossIn(written, value, field);
    if (fault !== undefined) return refuse('INVALID', `${name} ${fault}`);
    values[name] = value;
  }
  return succeed(values);
}
