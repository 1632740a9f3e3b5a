import type { ServerResponse } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import type { Logger } from 'pino';
import { sha256Hex } from '../calls/schemas/inputs.js';
import { CALL_NAMES, parseInput } from '../calls/table.js';
import type { Backend } from '../model/backend.js';
import { BLOB_PATH, type CallName, ROUTES } from '../model/calls.js';
import { type Outcome, refuse, succeed } from '../model/codes.js';
import type { Config } from '../model/config.js';
import { MAX_BLOB_BYTES, MAX_BODY_BYTES, MAX_CANDIDATE_BODY_BYTES } from '../model/limits.js';
import type { Principal } from '../model/principal.js';
import { type Admission, awaitBody, type Lane } from './admission.js';
import { CONSOLE_ENDPOINTS } from './console.js';
import { outage, problem, respond, respondAtOnce } from './problem.js';
import { joinPath, readBody, readBytes, readQuery } from './request.js';
import { signInEndpoints } from './sign-in.js';

export type HttpContext = Context<{ Bindings: HttpBindings }>;
type Handler = (context: HttpContext) => Response | Promise<Response>;

export interface Services {
  backend: Backend;
  admission: Admission;
  config: Config['api'];
  logger: Logger;
  /** Aborts when the response's client leaves, or the server closes. */
  signalFor(response: ServerResponse): AbortSignal;
}

interface Endpoint {
  method: string;
  path: string;
  handler: Handler;
}

export function createApp(services: Services, mcp: Handler): Hono<{ Bindings: HttpBindings }> {
  const app = new Hono<{ Bindings: HttpBindings }>();
  const endpoints: Endpoint[] = [
    ...CALL_NAMES.map((name) => callEndpoint(services, name)),
    ...signInEndpoints(services),
    { method: 'PUT', path: BLOB_PATH, handler: async ({ req, env }) => respond(await putBlob(services, req, env)) },
    ...['GET', 'POST', 'DELETE'].map((method) => ({ method, path: '/mcp', handler: mcp })),
    { method: 'POST', path: '/mcp/tools', handler: mcp },
    ...CONSOLE_ENDPOINTS,
    published('/healthz', () => Promise.resolve({ ok: true })),
    published('/openapi.json', async () => (await import('./openapi.js')).openApiDocument()),
    ...(['definition', 'config'] as const).map((name) =>
      published(
        `/schemas/${name}.json`,
        async () => (await import('../definitions/json-schema.js')).jsonSchemas()[name],
      ),
    ),
    published('/schemas/proof.json', async () => (await import('../schemas/proof.js')).proofJsonSchema()),
  ];
  for (const { method, path, handler } of endpoints) app.on(method, honoPath(path), handler);
  for (const path of new Set(endpoints.map((endpoint) => endpoint.path))) {
    const allow = endpoints.flatMap((endpoint) => (endpoint.path === path ? [endpoint.method] : [])).join(', ');
    app.all(honoPath(path), () => problem(refuse('METHOD_NOT_ALLOWED', `${path} takes only ${allow}.`), { allow }));
  }
  app.notFound(() => problem(refuse('NOT_FOUND', 'There is no such route. GET /openapi.json lists them all.')));
  app.onError((error, { req }) => problem(outage(services.logger, `${req.method} ${req.path}`, error)));
  return app;
}

function honoPath(path: string): string {
  return path.replaceAll(/\{(\w+)\}/g, ':$1');
}

/** A document that needs no token. It is built when first asked for, and once. */
function published(path: string, build: () => Promise<unknown>): Endpoint {
  let text: Promise<string> | undefined;
  const handler = async (): Promise<Response> => {
    text ??= build().then((document) => JSON.stringify(document));
    return new Response(await text, { headers: { 'content-type': 'application/json' } });
  };
  return { method: 'GET', path, handler };
}

function callEndpoint(services: Services, name: CallName): Endpoint {
  const { method, path, status } = ROUTES[name];
  return {
    method,
    path,
    handler: async ({ req, env }) => respondAtOnce(env.outgoing, await call(services, name, req.param(), env), status),
  };
}

async function call(
  services: Services,
  name: CallName,
  parameters: Record<string, string>,
  env: HttpBindings,
): Promise<Outcome<unknown>> {
  const caller = await admit(services, env, name === 'heartbeat' ? 'lease' : 'calls');
  if (!caller.ok) return caller;
  const maxBytes =
    name === 'submitCandidate' && caller.value.role === 'agent' ? MAX_CANDIDATE_BODY_BYTES : MAX_BODY_BYTES;
  const reading = ROUTES[name].method === 'GET' ? readQuery(env.incoming) : readBody(env.incoming, maxBytes);
  const sent = await awaitBody(services.admission, env.incoming, caller.value, reading);
  if (!sent.ok) return sent;
  const written = joinPath(parameters, sent.value.body);
  if (!written.ok) return written;
  const input = parseInput(name, written.value);
  if (!input.ok) return input;
  return services.backend.call(name, sent.value.caller, input.value, services.signalFor(env.outgoing));
}

async function putBlob(services: Services, request: HttpContext['req'], env: HttpBindings): Promise<Outcome<unknown>> {
  const caller = await admit(services, env, 'calls');
  if (!caller.ok) return caller;
  if (caller.value.role !== 'agent') return refuse('FORBIDDEN', "Only agents upload blobs. Use an agent's token.");
  const sha256 = sha256Hex.safeParse(request.param('sha256'));
  if (!sha256.success) return refuse('INVALID', "The path must end in the body's SHA-256, in lower-case hex.");
  const sent = await awaitBody(services.admission, env.incoming, caller.value, readBytes(env.incoming, MAX_BLOB_BYTES));
  return sent.ok ? services.backend.putBlob(sent.value.caller, sha256.data, sent.value.body) : sent;
}

async function admit({ admission }: Services, env: HttpBindings, lane: Lane): Promise<Outcome<Principal>> {
  const caller = await admission.identify(env.incoming);
  return caller.ok ? (admission.throttle(caller.value, lane) ?? succeed(caller.value)) : caller;
}
