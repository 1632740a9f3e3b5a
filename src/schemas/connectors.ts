/** What each type of connector accepts in `surety.yaml`, and in a definition's `effect` and `read`. */
import { z } from 'zod';
import { isPostgres, type ConnectorConfig } from '../model/config.js';
import { isObject, type JsonObject } from '../model/json.js';
import { referencesIn } from '../policies/kernel/references.js';
import type { ReplyRule } from '../policies/replies.js';
import type { Flaw } from '../policies/wording.js';
import { httpSide, proxy, tls, unlessFromEnv } from './connector-access.js';
import { headerName, httpEffect, httpRead, isReservedHeader, pathFault } from './connector-http.js';
import { mcpEffect, mcpEffectProblems, mcpRead, mcpSettings } from './connector-mcp.js';
import { sqlEffect, sqlRead } from './connector-sql.js';
import { check } from './issues.js';
import { matcher, pointer } from './matchers.js';
import { listOf } from './scalars.js';

export function isBaseUrl(text: string): boolean {
  if (!/^https?:\/\/[^?#]+$/i.test(text) || !URL.canParse(text)) return false;
  const url = new URL(text);
  return url.username === '' && url.password === '';
}

export const replyClass = z.enum(['unsent', 'rejected', 'acknowledged', 'unknown']);

const meansNothingWritten = (as: string): boolean => as === 'unsent' || as === 'rejected';
const NOT_FOR_2XX = 'cannot class a 2xx status as unsent or rejected, which promise that nothing was written';

const repliesByStatus = z
  .record(z.string().regex(/^[2-5]\d\d$/, 'must be an HTTP status from 200 to 599'), replyClass)
  .refine(
    (map) => Object.entries(map).every(([status, as]) => status >= '300' || !meansNothingWritten(as)),
    NOT_FOR_2XX,
  )
  .transform((map) => Object.entries(map).map(([status, as]): ReplyRule => ({ status: [Number(status)], class: as })));

const replyRule = z
  .strictObject({
    status: listOf(z.int().min(200).max(599)).describe('The status, or a list of them.'),
    body: matcher.optional().describe('A matcher that the body must meet.'),
    headers: matcher.optional().describe('A matcher that the headers must meet.'),
    class: replyClass.describe(
      '`acknowledged` or `unknown`; or `unsent` or `rejected`, which promise that nothing was written.',
    ),
    reason: pointer.optional().describe('The path of the part of the body that says why.'),
  })
  .refine(
    (rule) =>
      !meansNothingWritten(rule.class) ||
      [rule.body, rule.headers].some((conditions) => conditions?.length) ||
      [rule.status].flat().every((status) => status >= 300),
    `${NOT_FOR_2XX}, unless "body" or "headers" says which replies are meant`,
  )
  .refine((rule) => referencesIn([rule.body, rule.headers]).length === 0, 'cannot hold a reference');

const http = z.strictObject({
  baseUrl: z
    .string()
    .refine(unlessFromEnv(isBaseUrl), 'must be an http:// or https:// URL with no query, user or password')
    .describe('The address that each path is added to.'),
  /** Written under `boundary`, from where the loader moves it here. */
  idempotencyHeader: headerName.optional(),
  replies: z
    .union([z.array(replyRule), repliesByStatus])
    .optional()
    .describe(
      "What the provider's replies mean: a list in which the first entry that fits wins, or a map of statuses to classes.",
    ),
  proxy: proxy.optional(),
  tls: tls.optional(),
  write: httpSide.optional().describe('The credentials of the orchestrator.'),
  read: httpSide.optional().describe('The credentials of the verifier, which should not be able to write.'),
});

const databaseUrl = z.string().refine(unlessFromEnv(isPostgres), 'must be a postgres:// URL');

const postgres = z.strictObject({
  keyTable: z
    .string()
    .regex(/^(?:[a-z_][a-z\d_]{0,62}\.)?[a-z_][a-z\d_]{0,62}$/, 'must be a lower-case name, such as app.effects')
    .optional()
    .describe('The table that records the key of each effect, in the same transaction. By default, `surety_effects`.'),
  write: z
    .strictObject({ url: databaseUrl.describe('A `postgres://` URL.') })
    .optional()
    .describe('The connection of the orchestrator.'),
  read: z
    .strictObject({
      url: databaseUrl.describe('A `postgres://` URL, of a role that can only read.'),
      rowSecurity: z
        .boolean()
        .optional()
        .describe('Declares that row security shows this role every row that a contract asks about.'),
    })
    .describe('The connection of the verifier.'),
});

const gitSide = z
  .strictObject({
    url: z.string().min(1).optional().describe("Takes the place of the connector's `url` on this side."),
    env: z.record(z.string(), z.string()).optional().describe('Variables for git.'),
  })
  .optional();
const git = z.strictObject({
  url: z.string().min(1).describe('The remote.'),
  write: gitSide.describe('How the orchestrator reaches it.'),
  read: gitSide.describe('How the verifier reaches it.'),
});

const anyObject = z.record(z.string(), z.json()).optional();
const custom = http.partial().extend({
  module: z.string().min(1).describe('The file that exports the connector.'),
  options: anyObject.describe('Any settings, which both sides are given.'),
  write: anyObject.describe('Any settings, which only the orchestrator is given.'),
  read: anyObject.describe('Any settings, which only the verifier is given.'),
});

/** The HTTP connector that a connector is, or that a custom one with a `baseUrl` builds on. */
export function httpPartOf(config: ConnectorConfig): ConnectorConfig | undefined {
  if (config.type !== 'custom') return config.type === 'http' ? config : undefined;
  if (config.settings.baseUrl === undefined) return undefined;
  const [settings, write, read] = [config.settings, config.write, config.read];
  const only = (part: JsonObject, shape: object): JsonObject =>
    Object.fromEntries(Object.entries(part).filter(([key]) => key in shape));
  return {
    ...config,
    type: 'http',
    settings: only(settings, http.shape),
    write: only(write, httpSide.shape),
    read: only(read, httpSide.shape),
  };
}

/** What is wrong with the HTTP keys of a custom connector. */
export function httpPartProblems(config: ConnectorConfig): Flaw[] {
  const part = httpPartOf(config);
  if (part) return shapeProblems(http, { ...part.settings, write: part.write, read: part.read });
  return Object.keys(config.settings)
    .filter((key) => key in http.shape)
    .map((key) => ({ path: [key === 'idempotencyHeader' ? 'boundary' : key], message: `"${key}" needs a "baseUrl".` }));
}

/** Each type's own keys, with `write` and `read`. Those that all types share are in `config-connector.ts`. */
export const connectorSettings = { http, postgres, git, mcp: mcpSettings, custom };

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
    case 'mcp':
      if (use === 'read') return shapeProblems(mcpRead, template);
      return [...shapeProblems(mcpEffect, template), ...(config ? mcpEffectProblems(template, config) : [])];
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

const SIGNING_HEADERS = ['x-amz-date', 'x-amz-security-token', 'x-amz-content-sha256'];

/** The names of the headers that either side of an HTTP connector sets. No variable is needed to know them. */
export function configuredHeaders({ settings, write, read }: ConnectorConfig): string[] {
  const names = [write, read].flatMap(({ headers, auth }) => [
    ...Object.keys(isObject(headers) ? headers : {}),
    ...(isObject(auth) && typeof auth.header === 'string' ? [auth.header] : []),
    ...(isObject(auth) && auth.type === 'aws' ? SIGNING_HEADERS : []),
  ]);
  return typeof settings.idempotencyHeader === 'string' ? [...names, settings.idempotencyHeader] : names;
}
