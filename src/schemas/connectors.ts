/** What each type of connector accepts in `surety.yaml`, and in a definition's `effect` and `read`. */
import { z } from 'zod';
import type { ConnectorConfig } from '../model/config.js';
import { isObject, type JsonObject } from '../model/json.js';
import type { Flaw } from '../policies/wording.js';
import { headerName, httpEffect, httpRead, isHeaderValue, isReservedHeader, pathFault } from './connector-http.js';
import { sqlEffect, sqlRead } from './connector-sql.js';
import { isFromEnv } from './env.js';
import { check } from './issues.js';

/** A setting that holds a variable is checked again by the role that resolves it. */
function unlessFromEnv(holds: (text: string) => boolean): (text: string) => boolean {
  return (text) => isFromEnv(text) || holds(text);
}

export function isBaseUrl(text: string): boolean {
  if (!/^https?:\/\/[^?#]+$/i.test(text) || !URL.canParse(text)) return false;
  const url = new URL(text);
  return url.username === '' && url.password === '';
}

export const replyClass = z.enum(['unsent', 'rejected', 'acknowledged', 'unknown']);

const headerValue = z.string().refine(isHeaderValue, 'must be one line of ASCII text');
const httpSide = z.strictObject({ headers: z.record(headerName, headerValue).optional() }).optional();

const http = z.strictObject({
  baseUrl: z
    .string()
    .refine(unlessFromEnv(isBaseUrl), 'must be an http:// or https:// URL with no query, user or password'),
  /** Written under `boundary`, from where the loader moves it here. */
  idempotencyHeader: headerName.optional(),
  replies: z
    .record(z.string().regex(/^[2-5]\d\d$/, 'must be an HTTP status from 200 to 599'), replyClass)
    .refine(
      (replies) => Object.entries(replies).every(([status, as]) => status >= '300' || !/unsent|rejected/.test(as)),
      'cannot class a 2xx status as unsent or rejected, which promise that nothing was written',
    )
    .optional(),
  write: httpSide,
  read: httpSide,
});

const databaseUrl = z.string().refine(
  unlessFromEnv((text) => /^postgres(?:ql)?:\/\//.test(text)),
  'must be a postgres:// URL',
);

const postgres = z.strictObject({
  keyTable: z
    .string()
    .regex(/^(?:[a-z_][a-z\d_]{0,62}\.)?[a-z_][a-z\d_]{0,62}$/, 'must be a lower-case name, such as app.effects')
    .optional(),
  write: z.strictObject({ url: databaseUrl }).optional(),
  read: z.strictObject({ url: databaseUrl, rowSecurity: z.boolean().optional() }),
});

const gitSide = z
  .strictObject({ url: z.string().min(1).optional(), env: z.record(z.string(), z.string()).optional() })
  .optional();
const git = z.strictObject({ url: z.string().min(1), write: gitSide, read: gitSide });

const anyObject = z.record(z.string(), z.json()).optional();
const custom = z.strictObject({ module: z.string().min(1), options: anyObject, write: anyObject, read: anyObject });

/** Each type's own keys, with `write` and `read`: all but `type`, `tenants`, `timeout`, `boundary` and `reads`. */
export const connectorSettings = { http, postgres, git, custom };

const gitName = z.string().min(1);
const gitEffect = z.strictObject({ branch: gitName, from: gitName, to: gitName });
const gitRead = z.strictObject({ branch: gitName, commit: gitName.optional() });

/** What is wrong with a definition's `effect` or `read`. With `config`, the connector's own headers are reserved too. */
export function templateProblems(
  type: ConnectorConfig['type'],
  use: 'effect' | 'read',
  template: JsonObject,
  config?: ConnectorConfig,
): Flaw[] {
  switch (type) {
    case 'http':
      return [...shapeProblems(use === 'effect' ? httpEffect : httpRead, template), ...httpProblems(template, config)];
    case 'postgres':
      return shapeProblems(use === 'effect' ? sqlEffect(template) : sqlRead, template);
    case 'git':
      return shapeProblems(use === 'effect' ? gitEffect : gitRead, template);
    case 'custom':
      return [];
  }
}

function shapeProblems(schema: z.ZodType, template: JsonObject): Flaw[] {
  const checked = check(schema, template);
  return checked.ok ? [] : checked.flaws;
}

function httpProblems({ path, headers }: JsonObject, config?: ConnectorConfig): Flaw[] {
  const fault = typeof path === 'string' ? pathFault(path.replace(/\$\{[^}]*\}/g, 'x')) : undefined;
  const configured = config ? configuredHeaders(config) : [];
  const reserved = Object.keys(isObject(headers) ? headers : {}).filter((name) => isReservedHeader(name, configured));
  return [
    ...(fault === undefined ? [] : [{ path: ['path'], message: `${fault}.` }]),
    ...reserved.map((name) => ({
      path: ['headers', name],
      message: `a definition cannot set "${name}". Credentials and the idempotency header belong in surety.yaml.`,
    })),
  ];
}

/** The names of the headers that either side of an HTTP connector sets. No variable is needed to know them. */
export function configuredHeaders({ settings, write, read }: ConnectorConfig): string[] {
  const names = [write, read].flatMap(({ headers }) => Object.keys(isObject(headers) ? headers : {}));
  return typeof settings.idempotencyHeader === 'string' ? [...names, settings.idempotencyHeader] : names;
}
