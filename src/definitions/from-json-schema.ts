/** The fields of a definition, as written, for the JSON Schema of an object. */
import { BOUND_KEYWORDS } from '../model/definition.js';
import { isObject, type Json, type JsonObject } from '../model/json.js';
import { MAX_TEXT_LENGTH } from '../model/limits.js';
import { valueAt } from '../policies/kernel/pointers.js';
import { mapValues } from '../policies/kernel/references.js';
import { plainSchema } from '../schemas/plain-schema.js';
import { fieldType } from './parts.js';

/** Deeper values are taken as they come, which also ends a schema that refers to itself. */
const MAX_DEPTH = 4;

/** The keywords that hold schemas, and those that hold them by name. */
const PARTS = [
  'anyOf',
  'oneOf',
  'allOf',
  'items',
  'prefixItems',
  'additionalItems',
  'additionalProperties',
  'propertyNames',
];
const NAMED_PARTS = ['properties', 'patternProperties'];

/** Without `keepsDefaults`, a default is left to whoever gets the request. */
export function fieldsFromSchema(root: JsonObject, keepsDefaults = false): { fields: JsonObject; narrowed: string[] } {
  const place: Place = { root, path: [], narrowed: [], keepsDefaults };
  return { fields: fieldsOf(plainSchema(root, root), place), narrowed: place.narrowed };
}

export function sentence(text: Json | undefined): string | undefined {
  return typeof text === 'string' && text.trim() ? text.trim().slice(0, MAX_TEXT_LENGTH) : undefined;
}

interface Place {
  root: JsonObject;
  path: string[];
  keepsDefaults: boolean;
  /** The fields whose schema allows more than a definition's one type. */
  narrowed: string[];
}

function fieldsOf({ properties, required }: JsonObject, place: Place): JsonObject {
  return mapValues(isObject(properties) ? properties : {}, (schema, name) =>
    fieldOf(schema, !(Array.isArray(required) && required.includes(name)), { ...place, path: [...place.path, name] }),
  );
}

/** A pattern is left to the connector, which checks the whole schema before it sends. */
function fieldOf(written: Json | undefined, optional: boolean, place: Place): Json {
  const { root, path, narrowed } = place;
  const whole = plainSchema(written, root);
  const [first, second] = [whole.anyOf ?? whole.oneOf ?? []].flat();
  const schema = second === undefined ? whole : { ...plainSchema(first, root), ...whole };
  const oneOf = Array.isArray(schema.enum) ? schema.enum.filter((choice) => choice !== null) : [];
  const stated = [schema.type ?? (schema.properties ? 'object' : oneOf.slice(0, 1).map((it) => typeof it))].flat();
  const types = fieldType.options.filter((each) => stated.includes(each));
  const [type = 'string'] = types;
  if (types.length !== 1 || second !== undefined) narrowed.push(path.join('.'));
  const [min, max] = (BOUND_KEYWORDS[type] ?? []).map((key) => schema[key]).map((it) => (isBound(it) ? it : undefined));
  const goesOn = path.length < MAX_DEPTH && second === undefined;
  const isClosed = isObject(schema.properties) && !schema.additionalProperties;
  const items = plainSchema(schema.items, root);
  const description = sentence(schema.description);
  const rest: JsonObject = {
    ...(description !== undefined && { description }),
    ...(place.keepsDefaults && schema.default !== undefined ? { default: schema.default } : optional && { optional }),
    ...(isMarked('personal', written, root) && { personal: true }),
    ...(isMarked('secret', written, root) && { secret: true }),
    ...(min !== undefined && { min }),
    ...(max !== undefined && { max }),
    ...(oneOf.length > 0 && second === undefined && { oneOf }),
    ...(goesOn && type === 'object' && isClosed && { fields: fieldsOf(schema, place) }),
    ...(goesOn &&
      type === 'array' &&
      typeof items.type === 'string' && { items: fieldOf(items, false, { ...place, path: [...path, 'items'] }) }),
  };
  return Object.keys(rest).length === 0 ? type : { type, ...rest };
}

/** A value is as sensitive as its parts, also those that a definition cannot describe, such as a union's. */
function isMarked(mark: string, schema: Json | undefined, root: JsonObject, seen = new Set<Json>()): boolean {
  if (!isObject(schema) || seen.has(schema)) return false;
  seen.add(schema);
  const parts = [
    typeof schema.$ref === 'string' ? valueAt(root, schema.$ref.slice(1)) : undefined,
    ...PARTS.flatMap((key) => [schema[key]].flat()),
    ...NAMED_PARTS.flatMap((key) => (isObject(schema[key]) ? Object.values(schema[key]) : [])),
  ];
  return schema[mark] === true || parts.some((part) => isMarked(mark, part, root, seen));
}

/** Schemas that a library made bound every integer at 2^53, which says nothing. */
function isBound(value: Json | undefined): value is number {
  return typeof value === 'number' && Math.abs(value) < Number.MAX_SAFE_INTEGER;
}
