/** The HTTP connector's requests. The same shapes hold for a template and for what it renders to. */
import { z } from 'zod';
import { isObject } from '../model/json.js';
import { MAX_PATH_DECODINGS } from '../model/limits.js';
import { GRAPHQL_TEXTS } from '../policies/kernel/operation.js';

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

const graphql = z.strictObject({
  query: z
    .string()
    .min(1)
    .refine(
      (text) => !text.includes('${'),
      'cannot hold a reference, since a value could change the query. Pass it under "variables"',
    ),
  variables: fields.optional(),
  operationName: literal.optional(),
});

const body = {
  json: z.json().optional(),
  form: fields.optional(),
  graphql: graphql.optional(),
  text: z.json().optional(),
  numbers: z.array(pointer).optional(),
};

const BODIES = ['json', 'form', 'graphql', 'text', 'base64'] as const;

function bodiesIn(request: Partial<Record<(typeof BODIES)[number], unknown>>): string[] {
  return BODIES.filter((name) => request[name] !== undefined);
}

function refuseIf(context: z.core.$RefinementCtx, holds: boolean, key: string, message: string): void {
  if (holds) context.addIssue({ code: 'custom', path: [key], message });
}

function oneBody(request: Parameters<typeof bodiesIn>[0], context: z.core.$RefinementCtx): void {
  const [first = '', second = ''] = bodiesIn(request);
  refuseIf(context, second !== '', second, `cannot go with "${first}". A request has one body`);
}

const WRITE_METHODS = 'must be POST, PUT, PATCH or DELETE';

export const httpEffect = z
  .strictObject({
    method: z.enum(['POST', 'PUT', 'PATCH', 'DELETE'], WRITE_METHODS).optional(),
    ...target,
    ...body,
    base64: z.string().optional(),
  })
  .superRefine((effect, context) => {
    oneBody(effect, context);
    refuseIf(context, (effect.method ?? effect.graphql) === undefined, 'method', WRITE_METHODS);
  });

const pages = z.union(
  [
    z.enum(['link', 'none']),
    z.strictObject({ cursor: param, param, more: pointer.optional() }),
    z.strictObject({ next: pointer }),
    z.strictObject({ first: z.int().min(0), param, more: pointer.optional() }),
    z.strictObject({ offset: param, more: pointer.optional() }),
  ],
  'must be link, none, {cursor, param, more?}, {first, param, more?}, {offset, more?} or {next}',
);

const encoding = z.enum(['base64', 'json'], 'must be base64 or json');

/** A mutation at the top of a GraphQL document. Without its comments and texts, only there can the word follow nothing or a brace. */
function mutates(query: string): boolean {
  return /(?:^|\})[\s,]*mutation\b[\s,]*(?:\w+[\s,]*)?[({@]/.test(query.replace(GRAPHQL_TEXTS, ' '));
}

export const httpRead = z
  .strictObject({
    method: z.enum(['GET', 'HEAD', 'POST'], 'must be GET, HEAD or POST').optional(),
    ...target,
    path: target.path.optional(),
    url: z.string('must be text').optional(),
    ...body,
    as: z.enum(['text', 'base64', 'headers']).optional(),
    records: pointer.optional(),
    record: pointer.optional(),
    decode: z.record(pointer.min(1), z.union([encoding, z.array(encoding)])).optional(),
    emptyIfMissing: z.boolean().optional(),
    absentOn: z.array(z.literal([204, 404, 410], 'must be 204, 404 or 410')).optional(),
    pages: pages.optional(),
    identity: pointer.optional(),
  })
  .superRefine((read, context) => {
    const [sent = ''] = bodiesIn(read);
    const lists = (read.records ?? read.pages ?? read.identity) !== undefined;
    const method = methodOf(read);
    oneBody(read, context);
    refuseIf(context, (read.path ?? read.url) === undefined, 'path', 'must be text, such as /v1/orders');
    refuseIf(context, read.path !== undefined && read.url !== undefined, 'url', 'cannot go with "path"');
    refuseIf(
      context,
      sent !== '' && method !== 'POST',
      sent,
      'needs "method: POST", which declares that this request changes nothing',
    );
    // Nothing else tells such a read from an effect that was put in its place, and that would write.
    const unshaped = read.method === 'POST' && !read.graphql && !lists && (read.record ?? read.as) === undefined;
    refuseIf(
      context,
      unshaped,
      'records',
      `is needed in a read by POST, or else "record". For the whole reply, write ''`,
    );
    for (const key of ['graphql', 'json'] as const) {
      const query = isObject(read[key]) ? read[key].query : undefined;
      refuseIf(
        context,
        typeof query === 'string' && mutates(query),
        key,
        'is a mutation, and a read must change nothing',
      );
    }
    refuseIf(
      context,
      read.record !== undefined && lists,
      'record',
      'reads a single object, so it cannot go with "records", "pages" or "identity"',
    );
    refuseIf(
      context,
      (read.as !== undefined || method === 'HEAD') && (lists || Boolean(read.record)),
      read.as ? 'as' : 'method',
      'makes the whole reply one record, so it cannot go with "record", "records", "pages" or "identity"',
    );
  });

export type HttpEffect = z.infer<typeof httpEffect>;
export type HttpRead = z.infer<typeof httpRead>;

export function methodOf({ method, graphql }: { method?: string; graphql?: unknown }): string {
  return method ?? (graphql ? 'POST' : 'GET');
}
