/** Finds the records in a reply to a read. */
import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';
import type { FailedReading } from '../../model/connector.js';
import { isObject, type Json, type JsonObject } from '../../model/json.js';
import { valueAt } from '../../policies/kernel/pointers.js';
import { graphqlErrorsIn } from '../../policies/replies.js';
import type { HttpRead } from '../../schemas/connector-http.js';
import { parseExactJson, unreadable } from '../readings.js';
import { failsAround, isErrorReport } from './listing.js';

export const ERROR_IN_200 = 'The reply is an error, although its status is 200.';

/** Lists that stand beside the records in many replies. */
const NOT_RECORDS = /^_?(?:links?|warnings?|extensions)$/i;

export function contentOf(
  bytes: Buffer,
  json: Json | undefined,
  headers: IncomingHttpHeaders,
  read: HttpRead,
): { body: Json; records: Json[] } | FailedReading {
  const as = read.method === 'HEAD' ? 'headers' : read.as;
  if (as !== undefined) {
    const text = as === 'base64' ? bytes.toString('base64') : as === 'headers' ? '' : utf8(bytes);
    if (text === undefined) return unreadable('The reply is not text in UTF-8. Read it with "as: base64".');
    return decoded(null, [{ headers: plainHeaders(headers), ...(as !== 'headers' && { [as]: text }) }], read);
  }
  if (json === undefined || !isUtf8(bytes))
    return unreadable('The reply is not JSON in UTF-8, gives a key two values, or has too many parts.');
  const records = recordsOf(json, read);
  return Array.isArray(records) ? decoded(json, records, read) : records;
}

function utf8(bytes: Buffer): string | undefined {
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

function plainHeaders(headers: IncomingHttpHeaders): JsonObject {
  return Object.fromEntries(
    Object.entries(headers).flatMap(([name, value]) => (name === 'set-cookie' ? [] : [[name, String(value)]])),
  );
}

function recordsOf(body: Json, { record, records = '', graphql, emptyIfMissing }: HttpRead): Json[] | FailedReading {
  const pointer = record ?? records;
  const found = valueAt(body, pointer);
  // The fields around a list that is there are weighed with those of its other pages.
  const hasFailed = isErrorReport(body) || (!Array.isArray(found) && failsAround(body, pointer));
  if (hasFailed || (graphql && graphqlErrorsIn(body).length > 0)) return unreadable(ERROR_IN_200);
  if (emptyIfMissing && (found ?? null) === null && isObject(body)) {
    // A misspelt pointer finds nothing either, and would show every effect as absent.
    const elsewhere =
      record === undefined ? holdsList(body) : found === undefined && holdsObject(nearest(body, pointer));
    return elsewhere ? unreadable('The reply has records, but not where "records" or "record" points.') : [];
  }
  if (record !== undefined) return isObject(found) ? [found] : unreadable('"record" does not point at an object.');
  if (Array.isArray(found) && found.every(isObject)) return found;
  const advice = found === undefined ? ' If an empty list is left out, add "emptyIfMissing: true".' : '';
  return unreadable(
    `The reply has no list of objects where one was expected. Point "records" at it, or use "record".${advice}`,
  );
}

function holdsList(value: Json): boolean {
  if (Array.isArray(value)) return value.some(isObject);
  return isObject(value) && Object.entries(value).some(([key, item]) => !NOT_RECORDS.test(key) && holdsList(item));
}

function holdsObject(value: Json): boolean {
  return typeof value === 'object' && value !== null && Object.values(value).some(isObject);
}

/** The last value on the way to a pointer that finds nothing. */
function nearest(body: Json, pointer: string): Json {
  const found = valueAt(body, pointer);
  return found === undefined ? nearest(body, pointer.slice(0, pointer.lastIndexOf('/'))) : found;
}

/** Decodes fields in place. One that is not in its encoding stays as it is: it may be another writer's. */
function decoded(body: Json, records: Json[], { decode = {} }: HttpRead): { body: Json; records: Json[] } {
  for (const record of records) {
    for (const [pointer, encodings] of Object.entries(decode)) {
      const cut = pointer.lastIndexOf('/');
      const [holder, key] = [
        valueAt(record, pointer.slice(0, cut)),
        pointer
          .slice(cut + 1)
          .replaceAll('~1', '/')
          .replaceAll('~0', '~'),
      ];
      for (const encoding of [encodings].flat()) {
        const text = isObject(holder) ? holder[key] : undefined;
        if (!isObject(holder) || typeof text !== 'string') continue;
        const isBase64 = /^[\w+/\s-]*={0,2}\s*$/.test(text);
        const plain =
          encoding === 'json' ? parseExactJson(text) : isBase64 ? utf8(Buffer.from(text, 'base64')) : undefined;
        if (plain !== undefined) holder[key] = plain;
      }
    }
  }
  return { body, records };
}
