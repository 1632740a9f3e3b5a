import type { FailedReading, Reply } from '../model/connector.js';
import type { Json } from '../model/json.js';
import { valueAt } from '../policies/kernel/pointers.js';
import { readExactly } from './exact-json.js';

/** The system gave no answer, and may give one later. */
export function unreachable(detail: string): FailedReading {
  return { ok: false, reason: 'unreachable', detail };
}

/** The system answered, but not with the whole list of records. */
export function unreadable(detail: string): FailedReading {
  return { ok: false, reason: 'unreadable', detail };
}

/** The reply to a request that was found faulty before anything left. */
export function invalidRequest(detail: string): Reply {
  return { class: 'rejected', summary: 'invalid request', detail };
}

/** An error's code, such as `ECONNREFUSED`. Unlike its message, that holds no address and no data. */
export function errorCode(error: unknown): string {
  const code = typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined;
  return typeof code === 'string' && /^[A-Z\d_]{1,60}$/.test(code) ? code : 'error';
}

/** For an object or a list that was parsed here: the keys whose text was a number. */
const numberKeys = new WeakMap<object, Set<string>>();

function noteNumbers(exact: Json, rounded: Json | undefined): void {
  if (typeof exact !== 'object' || exact === null) return;
  const others = new Map<string, Json>(Object.entries(rounded ?? {}));
  for (const [key, item] of Object.entries(exact)) {
    if (typeof item === 'string' && typeof others.get(key) === 'number')
      numberKeys.set(exact, (numberKeys.get(exact) ?? new Set<string>()).add(key));
    else noteNumbers(item, others.get(key));
  }
}

/** Whether the text at a pointer was a number in the provider's JSON, and so should go back to it as one. */
export function wasNumber(record: Json, pointer: string): boolean {
  const cut = pointer.lastIndexOf('/');
  const holder = valueAt(record, pointer.slice(0, cut));
  return typeof holder === 'object' && holder !== null && numberKeys.get(holder)?.has(pointer.slice(cut + 1)) === true;
}

/**
 * Parses a provider's JSON. A number that a double would round stays text, so it cannot equal its neighbour.
 * Gives `undefined` for bad syntax, for too many levels or parts, and for a key repeated with another value, whose meaning is anyone's guess.
 */
export function parseExactJson(text: string): Json | undefined {
  const read = readExactly(text);
  if (read?.rounded !== undefined) noteNumbers(read.exact, read.rounded);
  return read?.exact;
}

/** For records that someone else has parsed, who may have rounded such a number. */
export function holdsUnsafeInteger(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsUnsafeInteger);
}
