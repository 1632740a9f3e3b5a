/** One side's way to an MCP server: a process that it keeps running, or a URL. */
import {
  type CallToolResult,
  Client,
  type FetchLike,
  ProtocolError,
  StreamableHTTPClientTransport,
  type Tool,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { ConnectorConfig } from '../../model/config.js';
import type { JsonObject } from '../../model/json.js';
import { MAX_CONNECTOR_TIMEOUT_MS, MAX_RESPONSE_BYTES, PROTOCOL_VERSION } from '../../model/limits.js';
import { mcpSettings, mcpSide } from '../../schemas/connector-mcp.js';
import { InputError } from '../../schemas/problems.js';
import { type Line, openLine } from '../http/line.js';
import { errorCode } from '../readings.js';
import { type Home, resolvePart, writtenCredentials } from '../settings.js';
import { untilAborted } from '../until-aborted.js';

/** A command such as `npx` may first have to fetch the server. */
const START_TIMEOUT_MS = 120_000;
/** A process that takes longer to list its tools is taken to hang, and is ended. */
const HUNG_AFTER_MS = 60_000;
const KEPT_ERROR_OUTPUT = 600;

/** What is known of a tool call that gave no result. */
export interface Trace {
  /** False only if no byte of the call can have reached the server. */
  left: boolean;
  /** Of the call's own HTTP reply. */
  status?: number;
  /** A 404 then means that the server has forgotten the session. */
  inSession?: boolean;
}

export interface Visit {
  /** As the server lists them just now. */
  tools: Tool[];
  /** Makes the call once. */
  call(tool: Tool, given: JsonObject): Promise<CallToolResult>;
}

export interface Upstream {
  /** Starts the process or gets the credential. Says why it could not, with no secret. */
  ready(signal: AbortSignal): Promise<string | undefined>;
  visit<T>(signal: AbortSignal, work: (visit: Visit) => Promise<T>, trace?: Trace): Promise<T>;
  credentials(): string[];
  /** The end of what the process wrote to standard error. It may hold secrets. */
  errorOutput(): string;
  close(): Promise<void>;
}

export async function openUpstream(
  name: string,
  config: ConnectorConfig,
  home: Home,
  side: 'write' | 'read',
): Promise<Upstream> {
  const where = `connectors.${name}.${side}`;
  const common = resolvePart(name, config, 'settings', mcpSettings);
  const own = resolvePart(name, config, side, mcpSide);
  const { command = [], url, headers = {}, auth, proxy } = { ...common, ...own };
  const secrets = writtenCredentials(name, config, side);
  if (url === undefined) return overStdio(command, { ...common.env, ...own.env }, home.dir, where, secrets);
  const line = await openLine({ ...home, where, side, auth, proxy, tls: { ...common.tls, ...own.tls }, secrets });
  return overHttp(new URL(url), headers, line);
}

/** A few words on why a visit failed, with none of the server's text. */
export function causeOf(error: unknown, signal: AbortSignal): string {
  if (error instanceof InputError) return error.message;
  if (signal.aborted) return 'timeout';
  if (error instanceof ProtocolError) return `MCP error ${error.code}`;
  if (typeof error !== 'object' || error === null) return 'error';
  if ('status' in error && typeof error.status === 'number') return `HTTP ${error.status}`;
  return 'cause' in error && error.cause ? causeOf(error.cause, signal) : errorCode(error);
}

function newClient(mode: 'legacy' | 'auto'): Client {
  return new Client(
    { name: 'surety', version: String(PROTOCOL_VERSION) },
    {
      versionNegotiation: { mode },
      // The SDK would answer a request for input by making the call again.
      inputRequired: { autoFulfill: false },
      logger: {},
    },
  );
}

async function toolsOf(client: Client, signal?: AbortSignal): Promise<Tool[]> {
  return (await client.listTools(undefined, { signal, timeout: HUNG_AFTER_MS, cacheMode: 'refresh' })).tools;
}

function visitOf(client: Client, tools: Tool[], signal: AbortSignal, onCall?: () => void): Visit {
  return {
    tools,
    call(tool, given) {
      signal.throwIfAborted();
      onCall?.();
      // Given the tool's definition, the SDK never repeats a call. A result that misfits its schema is still a result.
      const options = {
        signal,
        timeout: MAX_CONNECTOR_TIMEOUT_MS,
        toolDefinition: { ...tool, outputSchema: undefined },
      };
      return client.callTool({ name: tool.name, arguments: given }, options);
    },
  };
}

function overStdio(
  [command = '', ...args]: string[],
  env: Record<string, string>,
  cwd: string,
  where: string,
  secrets: string[],
): Upstream {
  let running: Promise<Client> | undefined;
  let transport: StdioClientTransport | undefined;
  let errorOutput = '';
  async function launch(mode: 'legacy' | 'auto'): Promise<Client> {
    const client = newClient(mode);
    transport = new StdioClientTransport({
      command,
      args,
      env,
      cwd,
      stderr: 'pipe',
      maxBufferSize: MAX_RESPONSE_BYTES,
    });
    transport.stderr?.on('data', (chunk) => (errorOutput = (errorOutput + String(chunk)).slice(-KEPT_ERROR_OUTPUT)));
    await client.connect(transport, { timeout: START_TIMEOUT_MS });
    return client;
  }
  function start(): Promise<Client> {
    // Asking for the revision first would start every server twice, and most take the older handshake.
    const started = launch('legacy').catch((error: unknown) => {
      if (error instanceof ProtocolError) return launch('auto');
      throw error;
    });
    const forget = (): void => {
      if (running === started) running = undefined;
    };
    started.then((client) => (client.onclose = forget), forget);
    return started;
  }
  /** Listing first shows that the process is well, so that a dead one is not left with a call in doubt. */
  async function listed(): Promise<[Client, Tool[]]> {
    const started = (running ??= start());
    const client = await started;
    try {
      return [client, await toolsOf(client)];
    } catch (error) {
      if (running === started) running = undefined;
      await client.close();
      throw error;
    }
  }
  return {
    ready: (signal) =>
      untilAborted(signal, (running ??= start())).then(
        () => undefined,
        (error: unknown) =>
          `The command of ${where} did not start an MCP server (${causeOf(error, signal)}). Run it by hand, as the role's user, to see why.`,
      ),
    async visit(signal, work, trace = { left: false }) {
      const [client, tools] = await untilAborted(signal, listed());
      return work(visitOf(client, tools, signal, () => (trace.left = true)));
    },
    credentials: () => secrets,
    errorOutput: () => errorOutput,
    close: async () => transport?.close(),
  };
}

/** Each visit has a session of its own, so a server that restarts between two of them costs nothing. */
function overHttp(url: URL, headers: Record<string, string>, line: Line): Upstream {
  return {
    ready: line.ready,
    async visit(signal, work, trace = { left: false }) {
      const client = newClient('auto');
      const fetch = fetchOver(line, url, signal, trace);
      const transport = new StreamableHTTPClientTransport(url, { fetch, requestInit: { headers } });
      try {
        await client.connect(transport, { signal });
        return await work(visitOf(client, await toolsOf(client, signal), signal));
      } finally {
        void transport
          .terminateSession()
          .catch(() => undefined)
          .then(() => client.close());
      }
    },
    credentials: line.credentials,
    errorOutput: () => '',
    close: line.close,
  };
}

/** Goes by the HTTP connector's line, which repeats no write and knows whether one has left. */
function fetchOver(line: Line, url: URL, signal: AbortSignal, trace: Trace): FetchLike {
  return async (_url, { method = 'GET', headers: written, body: sent } = {}) => {
    // The stream for the server's own messages is optional, and would never end.
    if (method === 'GET') return new Response(null, { status: 405 });
    const headers = { ...Object.fromEntries(new Headers(written)), 'accept-encoding': 'identity' };
    const body = typeof sent === 'string' ? sent : undefined;
    const isCall = body !== undefined && isToolCall(JSON.parse(body));
    const noted: Trace = isCall ? trace : { left: false };
    noted.left = true;
    const answer = await line.exchange({ method, url, headers, body }, MAX_RESPONSE_BYTES, signal);
    if (!answer.answered) {
      noted.left = answer.connected;
      throw new InputError(answer.cause);
    }
    const { status } = answer;
    Object.assign(noted, { status, inSession: 'mcp-session-id' in headers });
    if (status >= 300 && status < 400) throw new InputError(`HTTP ${status}; set "url" to where it redirects`);
    if (typeof answer.body === 'string') throw new InputError(`the reply was ${answer.body}`);
    return new Response(answer.body.length > 0 ? new Uint8Array(answer.body) : null, {
      status,
      headers: Object.entries(answer.headers).map(([name, value]): [string, string] => [name, String(value)]),
    });
  };
}

function isToolCall(message: unknown): boolean {
  return typeof message === 'object' && message !== null && 'method' in message && message.method === 'tools/call';
}
