/** The HTTP connector's requests. The same shapes hold for a template and for what it renders to. */
import { z } from 'zod';
import { MAX_PATH_DECODINGS } from '../model/limits.js';

/** What an empty value becomes in a path, where it would otherwise name the parent resource. */
export const EMPTY_PATH_VALUE = '{empty}';

const PATH_CHARACTERS = /^(?:[\w\-.~!$&'()*+,;=:@/]|%[\dA-Fa-f]{2})*$/;

/** Headers that carry credentials, frame the message, or send it to another host, path or method. */
const RESERVED_HEADER =
  /^(?:(?:proxy-)?authorization|cookie|(?:x-)?idempotency-key|host|forwarded|x-forwarded-.*|x-(?:original|rewrite)-url|x-(?:http-)?method(?:-override)?|content-length|(?:transfer|content|accept)-encoding|connection|keep-alive|upgrade|expect|te|trailer)$/;

export const headerName = z.string().regex(/^[\w!#%&'*+.^`|~-]+$/, 'is not a header name. Use letters, digits and "-"');

export function isHeaderValue(text: string): boolean {
  return /^[\t\x20-\x7e]*$/.test(text);
}

/** Whether a definition may not set this header. `configured` are those that the connector sets itself. */
export function isReservedHeader(name: string, configured: string[]): boolean {
  // Many servers read "_" in a header's name as "-".
  const plain = (text: string): string => text.toLowerCase().replaceAll('_', '-');
  return RESERVED_HEADER.test(plain(name)) || configured.map(plain).includes(plain(name));
}

/** Says why a path could reach something other than what it appears to name. Never repeats the path. */
export function pathFault(path: string): string | undefined {
  if (path.includes(EMPTY_PATH_VALUE)) return 'has an empty value in it. Give every reference in it a value';
  if (!path.startsWith('/')) return 'must start with "/". It is added to the connector\'s baseUrl';
  if (/[?#]/.test(path)) return 'must not hold "?" or "#". Put parameters under "query"';
  if (!PATH_CHARACTERS.test(path)) return 'holds a character that a URL path cannot. Percent-encode it';
  return staysInPlace(path)
    ? undefined
    : 'must not hold ".", "..", "//", a backslash or a control character, even encoded';
}

/** Proxies and servers may each decode a path before routing it, so every layer has to be harmless. */
export function staysInPlace(path: string): boolean {
  let layer = path;
  for (let round = 0; round < MAX_PATH_DECODINGS; round++) {
    if (/\/\/|\\|\/\.\.?(?:[/;?#]|$)|[^\x20-\x7e\x80-\xff]/.test(layer)) return false;
    const decoded = layer.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
    if (decoded === layer) return true;
    layer = decoded;
  }
  return false;
}

const literal = z.string().refine((text) => !text.includes('${'), 'cannot hold a reference');
const pointer = literal.regex(/^(?:\/(?:[^~/]|~[01])*)*$/, 'must be a JSON Pointer, such as /data');
const param = literal.min(1);
const fields = z.record(z.string(), z.json(), 'must be a map of names to values');

const target = {
  path: z.string('must be text, such as /v1/orders'),
  query: fields.optional(),
  headers: z.record(headerName, z.union([z.string(), z.number(), z.boolean()], 'must be text')).optional(),
};

export const httpEffect = z
  .strictObject({
    method: z.enum(['POST', 'PUT', 'PATCH', 'DELETE'], 'must be POST, PUT, PATCH or DELETE'),
    ...target,
    json: z.json().optional(),
    form: fields.optional(),
  })
  .refine((effect) => effect.json === undefined || effect.form === undefined, {
    path: ['form'],
    error: 'cannot go with "json". A request has one body',
  });

const pages = z.union(
  [
    z.enum(['link', 'none']),
    z.strictObject({ cursor: param, param, more: pointer.optional() }),
    z.strictObject({ next: pointer }),
    z.strictObject({ first: z.int().min(0), param, more: pointer.optional() }),
  ],
  'must be link, none, {cursor, param, more?}, {first, param, more?} or {next}',
);

export const httpRead = z
  .strictObject({
    ...target,
    records: pointer.optional(),
    record: pointer.optional(),
    absentOn: z.array(z.literal([204, 404, 410], 'must be 204, 404 or 410')).optional(),
    pages: pages.optional(),
    identity: pointer.optional(),
  })
  .refine((read) => read.record === undefined || (read.records ?? read.pages ?? read.identity) === undefined, {
    path: ['record'],
    error: 'reads a single object, so it cannot go with "records", "pages" or "identity"',
  });

export type HttpEffect = z.infer<typeof httpEffect>;
export type HttpRead = z.infer<typeof httpRead>;
export type HttpTarget = Pick<HttpRead, 'path' | 'query' | 'headers'>;
