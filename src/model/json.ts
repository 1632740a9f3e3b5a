/** A value that JSON can carry. */
export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

export type Sensitivity = 'personal' | 'secret';

/** Stands in for a `personal` or `secret` value everywhere but the ledger's side table. */
// A type alias, unlike an interface, is assignable to `Json`.
export type Sealed = { $sealed: string; sensitivity: Sensitivity } | SealedPart;

/** Stands in for what the JSON Pointer `at` finds in a sealed value. */
type SealedPart = { $sealed: string; sensitivity: Sensitivity; at: string };

/** Named values, any of which may be `Sealed`. */
export type Values = JsonObject;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** For text that need not be JSON at all. Users' input goes through `policies/strict-json.ts`, which says what is wrong. */
export function jsonIn(text: string): Json | undefined {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

export function isSealed(value: unknown): value is Sealed {
  return isObject(value) && typeof value.$sealed === 'string';
}

/** Looks up a user's name, which may be `constructor`, without reaching the prototype. */
export function own<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

/** The values by the names that references have for them, such as `reply.id`. */
export function prefixed(prefix: string, values: Values): Values {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [`${prefix}.${name}`, value]));
}

/** For what the log's own rules say must exist. */
export function found<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`The log has no ${what}.`);
  return value;
}

export function byId<T extends { id: string }>(items: readonly T[], id: string): T | undefined {
  return items.find((item) => item.id === id);
}

export function mustFind<T extends { id: string }>(items: readonly T[], id: string): T {
  return found(byId(items, id), `"${id}"`);
}

/** The last time that a `Date` can hold. */
export const LAST_MS = 8.64e15;

export function isoTime(atMs: number): string {
  return new Date(atMs).toISOString();
}

/** The part of a JSON Pointer that leads to one key. */
export function pointerTo(key: string): string {
  return `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}
