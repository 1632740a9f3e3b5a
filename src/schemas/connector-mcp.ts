/** The MCP connector's settings and requests. The same shapes hold for a template and for what it renders to. */
import { z } from 'zod';
import type { ConnectorConfig } from '../model/config.js';
import { isObject, type JsonObject } from '../model/json.js';
import { canonical } from '../policies/kernel/digest.js';
import { KEY, referencesIn } from '../policies/kernel/references.js';
import type { Flaw } from '../policies/wording.js';
import { httpSide, isWebUrl, proxy, tls, unlessFromEnv } from './connector-access.js';
import { variablesIn } from './env.js';
import { listOf, name } from './scalars.js';

const MAX_PASSED_TOOLS = 500;

const pointer = z.string().regex(/^(?:\/(?:[^~/$]|~[01]|\$(?!\{))*)*$/, 'must be a JSON Pointer, such as /entities');

const toolName = z
  .string("must be the name of one of the server's tools")
  .min(1)
  .refine((text) => !text.includes('${'), 'cannot hold a reference, since a value must not choose the tool');

/** Only the start of an error is compared: its rest often repeats an argument, which an agent chooses. */
const errorStart = z.string().min(1);

function isServerUrl(text: string): boolean {
  return isWebUrl(text) && new URL(text).username === '';
}

/** A side may have its own, such as a command with a flag that makes the server read-only. */
const place = {
  command: z
    .array(z.union([z.string(), z.number().transform(String)]), 'must be a list: the program, then its arguments')
    .min(1)
    .optional()
    .describe('The program of the server, and then its arguments.'),
  url: z
    .string()
    .refine(unlessFromEnv(isServerUrl), 'must be an http:// or https:// URL with no user')
    .optional()
    .describe('In place of `command`: the address of the server.'),
  env: z
    .record(z.string(), z.union([z.string(), z.number().transform(String), z.boolean().transform(String)]))
    .optional()
    .describe("The command's environment. Only `PATH`, `HOME` and the like are inherited."),
};

export const mcpSide = httpSide.safeExtend(place);

const passThrough = z
  .strictObject({
    tools: listOf(toolName, MAX_PASSED_TOOLS).describe('The names of those tools.'),
    capabilities: listOf(name).optional().describe('What an agent needs to call them. By default, nothing.'),
  })
  .describe('Tools that only read, which the MCP gateway calls for agents with the read side.');

export const mcpSettings = z.strictObject({
  ...place,
  replies: z
    .array(
      z.strictObject({
        error: errorStart.describe("The start of the error's text."),
        class: z
          .enum(['unsent', 'rejected', 'unknown'])
          .describe('`unknown`; or `unsent` or `rejected`, which promise that nothing was written.'),
      }),
    )
    .optional()
    .describe("What a tool's error means, by how its text starts. Any other error is unknown."),
  passThrough: passThrough.optional(),
  proxy: proxy.optional(),
  tls: tls.optional(),
  write: mcpSide
    .optional()
    .describe('The credentials of the orchestrator, and any `command`, `url` or `env` of its own.'),
  read: mcpSide.optional().describe('The same for the verifier.'),
});

const call = {
  tool: toolName,
  arguments: z.record(z.string(), z.json(), 'must be a map of names to values').default({}),
  keepNull: z.boolean().optional(),
};

export const mcpEffect = z.strictObject(call);

export const mcpRead = z
  .strictObject({
    ...call,
    records: pointer.optional(),
    record: pointer.optional(),
    as: z.literal('text').optional(),
    absentOn: listOf(errorStart.refine((text) => !text.includes('${'), 'cannot hold a reference')).optional(),
    pages: z.literal('none').optional(),
  })
  .refine((read) => [read.records, read.record, read.as].filter((it) => it !== undefined).length < 2, {
    error: 'can have only one of "records", "record" and "as"',
  });

export type McpCall = z.output<typeof mcpEffect>;
export type McpRead = z.output<typeof mcpRead>;
export type McpReplyRule = NonNullable<z.output<typeof mcpSettings>['replies']>[number];
export type PassThrough = z.output<typeof passThrough>;

/** Needs no variable, so every role can know it. */
export function passThroughOf({ type, settings }: ConnectorConfig): PassThrough | undefined {
  return type === 'mcp' ? passThrough.optional().parse(settings.passThrough) : undefined;
}

/** What is wrong between the keys of an MCP connector. */
export function mcpProblems(config: ConnectorConfig): Flaw[] {
  const flaws = (['write', 'read'] as const).flatMap((side) => placeFlaws(config, side));
  return flaws.length > 0 ? flaws.slice(0, 1) : passThroughOf(config) ? sharedCredentials(config) : [];
}

function placeFlaws(config: ConnectorConfig, side: 'write' | 'read'): Flaw[] {
  const all = { ...config.settings, ...config[side] };
  if ((all.command === undefined) === (all.url === undefined)) {
    return [{ path: [], message: `its ${side} side needs either "command" or "url", and not both.` }];
  }
  const [needed, keys] = all.url ? ['command', ['env']] : ['url', ['headers', 'auth', 'tls', 'proxy']];
  return keys
    .filter((key) => key in all)
    .map((key) => ({ path: key in config[side] ? [side, key] : [key], message: `goes only with "${needed}".` }));
}

/** The `api` opens the read side of a connector that passes tools through, so that side must share no secret. */
function sharedCredentials({ settings, write, read }: ConnectorConfig): Flaw[] {
  const reason = 'With "passThrough" the api opens the read side, and it must hold nothing that can write.';
  const writing = variablesIn([settings, write]);
  const variable = variablesIn([settings, read]).find((each) => writing.includes(each));
  if (variable !== undefined) {
    const message = `both sides use the variable ${variable}. ${reason} Give "write" and "read" a variable each.`;
    return [{ path: ['passThrough'], message }];
  }
  const [written, readWith] = [credentialOf(write), credentialOf(read)];
  return written !== undefined && written === readWith
    ? [{ path: ['read'], message: `has the same credential as "write". ${reason}` }]
    : [];
}

function credentialOf({ auth, headers }: JsonObject): string | undefined {
  const header = Object.entries(isObject(headers) ? headers : {}).find(([key]) => /auth|key|token/i.test(key));
  const credential = auth ?? header?.[1];
  return credential === undefined ? undefined : canonical(credential);
}

/** What is wrong with an effect on this connector in particular. */
export function mcpEffectProblems(effect: JsonObject, config: ConnectorConfig): Flaw[] {
  if (passThroughOf(config)?.tools.some((tool) => tool === effect.tool)) {
    const message =
      'is listed under "passThrough" in surety.yaml, so agents could call it unprotected. Remove it there.';
    return [{ path: ['tool'], message }];
  }
  return config.boundary.kind === 'none' || referencesIn(effect.arguments).includes(KEY)
    ? []
    : [{ path: [], message: KEY_NEEDED }];
}

export const KEY_NEEDED =
  'the connector declares a boundary, so this may be sent twice, but nothing in it lets the server refuse the second. Put ${effect.key} in its arguments, or declare "boundary: none".';
