/** Turns a rendered template into a URL, headers and a body. No message here repeats a user's value. */
import { unescape } from 'node:querystring';
import { refuse, succeed, type Outcome } from '../../model/codes.js';
import { pointerTo, type Json, type JsonObject } from '../../model/json.js';
import { asText } from '../../policies/kernel/references.js';
import type { ReplyRule } from '../../policies/replies.js';
import {
  EMPTY_PATH_VALUE,
  isHeaderValue,
  isReservedHeader,
  methodOf,
  pathFault,
  staysInPlace,
  type HttpEffect,
  type HttpRead,
} from '../../schemas/connector-http.js';
import type { Line } from './line.js';

/** One side of a connector, with its variables resolved. */
export interface Endpoint {
  base: URL;
  headers: Record<string, string>;
  /** The headers that the connector sets on either side. */
  reserved: string[];
  idempotencyHeader?: string;
  replies?: ReplyRule[];
  line: Line;
}

export interface HttpRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string | Buffer;
}

type Pair = [name: string, value: string];

export function escapeInPath(text: string): string {
  // Going through UTF-8 replaces a lone surrogate, on which encodeURIComponent would throw.
  return text === '' ? EMPTY_PATH_VALUE : encodeURIComponent(Buffer.from(text).toString());
}

export function isInside(base: URL, url: URL): boolean {
  if (url.origin !== base.origin || url.username !== '' || url.password !== '') return false;
  // A provider's links need not spell the path as the config does.
  const inside = unescape(`${url.pathname}/`).startsWith(unescape(`${rootOf(base)}/`));
  return inside && staysInPlace(url.pathname);
}

function rootOf(base: URL): string {
  return base.pathname.replace(/\/+$/, '');
}

export function buildRead(endpoint: Endpoint, read: HttpRead): Outcome<HttpRequest> {
  // A cached list could be older than the write.
  return build(endpoint, read, methodOf(read), { 'cache-control': 'no-cache' });
}

export function buildWrite(endpoint: Endpoint, effect: HttpEffect): Outcome<HttpRequest> {
  return build(endpoint, effect, effect.method ?? 'POST', {});
}

type Target = Pick<HttpRead, 'path' | 'url' | 'query' | 'headers'> & Omit<HttpEffect, 'method' | 'path'>;

function bodyOf(target: Target): Outcome<{ type: string; content: string | Buffer } | undefined> {
  const { graphql, json = graphql, form, text, base64, numbers = [] } = target;
  if (json !== undefined) return succeed({ type: 'application/json', content: jsonText(json, numbers, '') });
  if (text === null) return refuse('INVALID', '"text" has no value.');
  if (text !== undefined) return succeed({ type: 'text/plain; charset=utf-8', content: asText(text) });
  if (base64 !== undefined) {
    // `Buffer` skips what it cannot read, and would send other bytes than were meant.
    const digits = base64.replace(/\s/g, '').replace(/={1,2}$/, '');
    if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) return refuse('INVALID', '"base64" is not in base64.');
    return succeed({ type: 'application/octet-stream', content: Buffer.from(digits, 'base64') });
  }
  if (form === undefined) return succeed(undefined);
  const encoded = encodeFields(form, 'form');
  return encoded.ok ? succeed({ type: 'application/x-www-form-urlencoded', content: encoded.value }) : encoded;
}

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

/** As `JSON.stringify`, but the digits at the pointers in `numbers` go out as a number, however many they are. */
function jsonText(value: Json, numbers: string[], pointer: string): string {
  if (typeof value === 'string' && numbers.includes(pointer) && JSON_NUMBER.test(value)) return value;
  if (numbers.length === 0 || typeof value !== 'object' || value === null) return JSON.stringify(value);
  const items = Object.entries(value).map(([key, item]) => {
    const text = jsonText(item, numbers, pointer + pointerTo(key));
    return Array.isArray(value) ? text : `${JSON.stringify(key)}:${text}`;
  });
  return Array.isArray(value) ? `[${items.join()}]` : `{${items.join()}}`;
}

function urlOf({ base }: Endpoint, { path = '', url }: Target): Outcome<URL> {
  if (url === undefined) {
    const fault = pathFault(path);
    return fault === undefined
      ? succeed(new URL(base.origin + rootOf(base) + path))
      : refuse('INVALID', `"path" ${fault}.`);
  }
  const given = /^(?:https?:\/)?\//i.test(url) && URL.canParse(url, base.href) ? new URL(url, base) : undefined;
  return given && isInside(base, given)
    ? succeed(given)
    : refuse('INVALID', '"url" is outside baseUrl, so it was not read.');
}

function build(
  endpoint: Endpoint,
  target: Target,
  method: string,
  usual: Record<string, string>,
): Outcome<HttpRequest> {
  const body = bodyOf(target);
  if (!body.ok) return body;
  const place = urlOf(endpoint, target);
  if (!place.ok) return place;
  const query = encodeFields(target.query ?? {}, 'query');
  if (!query.ok) return query;
  const url = place.value;
  url.search = [url.search.slice(1), query.value].filter(Boolean).join('&');
  const defaults = { ...usual, ...(body.value && { 'content-type': body.value.type }) };

  const own = Object.entries(target.headers ?? {}).map(([name, value]): Pair => [name, String(value)]);
  for (const [name, value] of own) {
    if (isReservedHeader(name, endpoint.reserved)) return refuse('INVALID', `A definition cannot set "${name}".`);
    if (!isHeaderValue(value)) return refuse('INVALID', `The header "${name}" must be one line of ASCII text.`);
  }
  const standard = { accept: 'application/json', 'accept-encoding': 'identity', 'user-agent': 'surety', ...defaults };
  const all = [...Object.entries(standard), ...own, ...Object.entries(endpoint.headers)];
  const headers = Object.fromEntries(all.map(([name, value]) => [name.toLowerCase(), value]));
  return succeed({ method, url, headers, body: body.value?.content });
}

function encodeFields(fields: JsonObject, place: 'query' | 'form'): Outcome<string> {
  if (Object.values(fields).some(hasBracketKey)) {
    return refuse(
      'INVALID',
      `A nested name under "${place}" is empty or holds a bracket, so it would set another field.`,
    );
  }
  const pairs = Object.entries(fields).flatMap(([name, value]) => flatten(name, value, place));
  return succeed(pairs.map((pair) => pair.map(encodeText).join('=')).join('&'));
}

/** `%20` is a space to every server; `+` is not. */
function encodeText(text: string): string {
  return text === '' ? '' : escapeInPath(text);
}

function hasBracketKey(value: Json): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([key, item]) => /^$|[[\]]/.test(key) || hasBracketKey(item));
}

function flatten(name: string, value: Json, place: 'query' | 'form'): Pair[] {
  if (value === null) return [[name, '']];
  if (typeof value !== 'object') return [[name, String(value)]];
  if (Array.isArray(value) && (place === 'query' || name.endsWith('[]'))) {
    return value.flatMap((item) => flatten(name, item, place));
  }
  return Object.entries(value).flatMap(([key, item]) => flatten(`${name}[${key}]`, item, place));
}
