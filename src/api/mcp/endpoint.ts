/** `/mcp` and `/mcp/tools`: admits each request as any other call, and serves it in its own revision of MCP. */
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import {
  type AuthInfo,
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  type McpServer,
} from '@modelcontextprotocol/server';
import { parseInput } from '../../calls/table.js';
import { PassThrough, type Sources } from '../../connectors/mcp/pass-through.js';
import { type Outcome, type Refusal, refuse, succeed } from '../../model/codes.js';
import { found, isObject, type Json } from '../../model/json.js';
import {
  MAX_MCP_MESSAGE_BYTES,
  MAX_MCP_SESSIONS,
  MAX_MCP_SESSIONS_PER_AGENT,
  MCP_IDLE_MS,
} from '../../model/limits.js';
import { type Principal, principalKey } from '../../model/principal.js';
import { awaitBody, type Lane } from '../admission.js';
import { problem } from '../problem.js';
import { readJson, readQuery } from '../request.js';
import type { HttpContext, Services } from '../routes.js';
import { createGateway } from './gateway.js';
import { Presence } from './presence.js';
import { Session } from './session.js';
import { toolboxOf } from './toolbox.js';
import { createMcpServer, localCalls } from './tools.js';

export interface McpEndpoint {
  handle(context: HttpContext): Promise<Response>;
  close(): Promise<void>;
}

type Sessions = Map<string, Session>;

export function createMcpEndpoint(services: Services, boundHost: string, sources: Sources): McpEndpoint {
  const sessions: Sessions = new Map();
  const presence = new Presence(services);
  const passThrough = new PassThrough(sources, services.logger);
  const sessionless = serveSessionless();
  return {
    async handle(context) {
      const { req, env } = context;
      const admitted = refuseForeignPage(env.incoming.headers, boundHost) ?? (await admit(services, context));
      if (!admitted.ok) return problem(admitted);
      const { caller, body } = admitted.value;
      const isGateway = req.path === '/mcp/tools';
      if (!isGateway && (await isLegacyRequest(req.raw, body)))
        return inSession(sessions, services, context, caller, body);
      const calls = localCalls(services, () => caller, services.signalFor(env.outgoing));
      if (!isGateway) {
        presence.heard(caller, env.incoming);
        return sessionless.answer(req.raw, body, () => createMcpServer(calls));
      }
      const job = jobOf(env.incoming);
      if (!job.ok) return problem(job);
      return sessionless.answer(req.raw, body, () =>
        createGateway(toolboxOf(caller, calls, passThrough, job.value), calls),
      );
    },
    async close() {
      presence.close();
      const open = [...sessions.values(), sessionless, passThrough];
      await Promise.all(open.map((each) => each.close()));
    },
  };
}

interface Sessionless {
  answer(request: Request, parsedBody: Json | undefined, server: () => McpServer): Promise<Response>;
  close(): Promise<void>;
}

/** The SDK makes a server for each request, and hands its factory nothing of ours but `authInfo`. */
function serveSessionless(): Sessionless {
  const servers = new WeakMap<AuthInfo, () => McpServer>();
  const handler = createMcpHandler(({ authInfo }) => found(authInfo && servers.get(authInfo), 'server')());
  return {
    answer(request, parsedBody, server) {
      const authInfo = { token: '', clientId: '', scopes: [] };
      servers.set(authInfo, server);
      return handler.fetch(request, { authInfo, parsedBody });
    },
    close: handler.close,
  };
}

function jobOf(request: IncomingMessage): Outcome<string | undefined> {
  const query = readQuery(request);
  if (!query.ok) return query;
  const { job, ...others } = query.value;
  if (Object.keys(others).length > 0)
    return refuse('INVALID', 'The URL of /mcp/tools takes only "job". Remove the rest.');
  const parsed = parseInput('listCalls', { job });
  return parsed.ok ? succeed(parsed.value.job) : parsed;
}

async function inSession(
  sessions: Sessions,
  services: Services,
  context: HttpContext,
  caller: Principal,
  body: Json | undefined,
): Promise<Response> {
  const id = context.req.header('mcp-session-id');
  const session = id === undefined ? await open(sessions, services, caller, body) : find(sessions, caller, id);
  if (!session.ok) return problem(session);
  const response = await session.value.handle(context, caller, body);
  if (id === undefined && !response.ok) drop(sessions, session.value);
  return response;
}

async function admit(
  { admission }: Services,
  { req, env }: HttpContext,
): Promise<Outcome<{ caller: Principal; body: Json | undefined }>> {
  const caller = await admission.identify(env.incoming);
  if (!caller.ok) return caller;
  if (caller.value.role !== 'agent') return refuse('FORBIDDEN', "/mcp serves agents only. Use an agent's token.");
  const reading = req.method === 'POST' ? readJson(env.incoming, MAX_MCP_MESSAGE_BYTES) : succeed(undefined);
  const sent = await awaitBody<Json | undefined>(admission, env.incoming, caller.value, reading);
  for (const lane of sent.ok ? lanesOf(sent.value.body) : (['calls'] as const)) {
    const refusal = admission.throttle(caller.value, req.path === '/mcp' ? lane : 'calls');
    if (refusal) return refusal;
  }
  return sent;
}

/** Each message of a batch counts. Opening the stream, answering a ping and `heartbeat` keep the lease. */
function lanesOf(body: Json | undefined): Lane[] {
  const messages = Array.isArray(body) && body.length > 0 ? body : [body];
  return messages.map((message) => {
    if (!isObject(message) || message.method === undefined) return 'lease';
    return isObject(message.params) && message.params.name === 'heartbeat' ? 'lease' : 'calls';
  });
}

/** Another principal's session looks exactly like one that does not exist. */
function find(sessions: Sessions, caller: Principal, id: string): Outcome<Session> {
  const session = sessions.get(id);
  if (session && isExpired(session)) drop(sessions, session);
  else if (session?.owner === principalKey(caller)) return succeed(session);
  return refuse('NOT_FOUND', 'The MCP session is unknown or has expired. Initialize a new one.');
}

async function open(
  sessions: Sessions,
  services: Services,
  caller: Principal,
  body: Json | undefined,
): Promise<Outcome<Session>> {
  if (!isInitializeRequest(body)) {
    return refuse('MALFORMED', 'The request has no Mcp-Session-Id header. Send "initialize" first.');
  }
  if (!makeRoom(sessions, principalKey(caller))) {
    return refuse('LIMIT_REACHED', 'Too many MCP sessions are open. Close one, then connect again.');
  }
  const session: Session = new Session(services, caller, () => sessions.delete(session.id));
  sessions.set(session.id, session);
  await session.open();
  return succeed(session);
}

/** Clients often leave without a word, so an agent's own abandoned sessions make way for its new one. */
function makeRoom(sessions: Sessions, owner: string): boolean {
  for (const session of sessions.values()) if (isExpired(session)) drop(sessions, session);
  const own = [...sessions.values()].filter((session) => session.owner === owner);
  if (own.length < MAX_MCP_SESSIONS_PER_AGENT && sessions.size < MAX_MCP_SESSIONS) return true;
  const [quietest] = own.filter((session) => !session.streaming).sort((a, b) => a.heardAtMs - b.heardAtMs);
  if (quietest) drop(sessions, quietest);
  return quietest !== undefined;
}

function isExpired(session: Session): boolean {
  return Date.now() - session.heardAtMs > MCP_IDLE_MS;
}

function drop(sessions: Sessions, session: Session): void {
  sessions.delete(session.id);
  void session.close();
}

const LOOPBACK = /^(?:localhost|127\.\d+\.\d+\.\d+|::1|\[::1\])$/;

/** Keeps web pages out, also those whose name was pointed at this machine (DNS rebinding). */
function refuseForeignPage({ origin, host }: IncomingHttpHeaders, boundHost: string): Refusal | undefined {
  if (origin !== undefined && !isLoopbackUrl(origin)) {
    return refuse('FORBIDDEN', '/mcp does not serve web pages from other machines. Call it without an Origin header.');
  }
  if (LOOPBACK.test(boundHost) && !isLoopbackUrl(`http://${host ?? ''}`)) {
    return refuse('FORBIDDEN', 'This server listens on loopback. Send a Host header of localhost or 127.0.0.1.');
  }
  return undefined;
}

function isLoopbackUrl(url: string): boolean {
  return URL.canParse(url) && LOOPBACK.test(new URL(url).hostname);
}
