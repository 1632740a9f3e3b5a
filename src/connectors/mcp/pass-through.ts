/** The tools that `surety.yaml` lists as read-only, called for agents with each connector's read side and no other. */
import { type CallToolResult, isCallToolResult, ProtocolError, type Tool } from '@modelcontextprotocol/client';
import type { Logger } from 'pino';
import { type Outcome, refuse, succeed } from '../../model/codes.js';
import { servesTenant, type Config, type ConnectorConfig } from '../../model/config.js';
import type { JsonObject } from '../../model/json.js';
import type { Principal } from '../../model/principal.js';
import { isActive } from '../../policies/callers.js';
import { passThroughOf } from '../../schemas/connector-mcp.js';
import { hider, type Redact } from '../redaction.js';
import { homeOf } from '../settings.js';
import { saysItWrites } from './calls.js';
import { causeOf, openUpstream, type Upstream, type Visit } from './upstream.js';

/** MCP clients commonly give up after a minute. A host lists tools once, so a slow start is worth most of that. */
const MAX_WAIT_MS = 50_000;

export type Sources = Pick<Config, 'connectors' | 'dir' | 'connectorState'>;

interface Source {
  name: string;
  config: ConnectorConfig;
  tools: string[];
  capabilities: string[];
  upstream?: Promise<Upstream>;
}

export class PassThrough {
  private readonly sources: Source[];

  constructor(
    private readonly config: Sources,
    private readonly logger: Logger,
  ) {
    this.sources = Object.entries(config.connectors).flatMap(([name, each]) => {
      const passed = passThroughOf(each);
      return passed ? { name, config: each, tools: passed.tools, capabilities: passed.capabilities ?? [] } : [];
    });
  }

  /** Leaves out the tools of a server that is down, so that the others can still be used. */
  async list(caller: Principal): Promise<Tool[]> {
    const lists = this.sources.map(async (source) => {
      const names = source.tools.filter((name) => this.sourceOf(caller, name) === source);
      if (names.length === 0) return [];
      const listed = await this.visit(source, ({ tools }, hide) =>
        Promise.resolve(names.flatMap((name) => this.served(source, tools, name) ?? []).map((it) => shown(it, hide))),
      );
      return listed.ok ? listed.value : [];
    });
    return (await Promise.all(lists)).flat();
  }

  /** `undefined`: no tool of this name is passed through to this caller. */
  async call(caller: Principal, name: string, given: JsonObject): Promise<Outcome<CallToolResult | undefined>> {
    const source = this.sourceOf(caller, name);
    if (!source) return succeed(undefined);
    return this.visit(source, async (visit, hide) => {
      const tool = this.served(source, visit.tools, name);
      if (!tool) return undefined;
      const { content, structuredContent, isError } = await visit.call(tool, given).catch(asToolError);
      const result = hiddenIn({ content, structuredContent, isError }, hide);
      return isCallToolResult(result) ? result : asToolError(new ProtocolError(0, 'The result could not be shown.'));
    });
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.sources.map(async ({ upstream }) => (await upstream)?.close()));
  }

  private sourceOf(caller: Principal, tool: string): Source | undefined {
    if (!isActive(caller)) return undefined;
    return this.sources.find(
      ({ config, tools, capabilities }) =>
        tools.includes(tool) &&
        servesTenant(config, caller.tenant) &&
        capabilities.every((needed) => caller.profile?.capabilities.includes(needed)),
    );
  }

  private served({ name: connector }: Source, tools: Tool[], name: string): Tool | undefined {
    const tool = tools.find((each) => each.name === name);
    if (tool && !saysItWrites(tool)) return tool;
    const why = tool ? 'the server says that it writes' : 'the server has no such tool';
    this.logger.warn({ connector }, `"${name}" is under "passThrough" but is not served, because ${why}.`);
    return undefined;
  }

  private async visit<T>(source: Source, work: (visit: Visit, hide: Redact) => Promise<T>): Promise<Outcome<T>> {
    const { name, config } = source;
    const signal = AbortSignal.timeout(MAX_WAIT_MS);
    try {
      source.upstream ??= openUpstream(name, config, homeOf(config, this.config), 'read');
      const upstream = await source.upstream;
      return succeed(await upstream.visit(signal, (visit) => work(visit, hider(upstream.credentials()))));
    } catch (error) {
      await source.upstream?.catch(() => (source.upstream = undefined));
      this.logger.warn({ connector: name }, `The MCP server of "${name}" gave no answer: ${causeOf(error, signal)}`);
      return refuse('UNAVAILABLE', "The server behind this tool gave no answer. The api's log says why.");
    }
  }
}

/** The server's refusal of a call, such as of its arguments, is something that the model may correct. */
function asToolError(error: unknown): CallToolResult {
  if (error instanceof ProtocolError) return { content: [{ type: 'text', text: error.message }], isError: true };
  throw error;
}

function shown({ name, title, description, inputSchema, outputSchema, annotations }: Tool, hide: Redact): Tool {
  const hints = { ...annotations, readOnlyHint: true, destructiveHint: false };
  return { name, title, description: description && hide(description), inputSchema, outputSchema, annotations: hints };
}

function hiddenIn(value: unknown, hide: Redact): unknown {
  if (typeof value === 'string') return hide(value);
  if (Array.isArray(value)) return value.map((item) => hiddenIn(item, hide));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [hide(key), hiddenIn(item, hide)]));
}
