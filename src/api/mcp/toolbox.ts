/** What the gateway serves to one agent: the user's protected tools, and those that are passed through. */
import { type CallToolResult, ProtocolError, ProtocolErrorCode, type Tool } from '@modelcontextprotocol/server';
import { quoteKey } from '../../calls/schemas/inputs.js';
import { parseInput } from '../../calls/table.js';
import type { PassThrough } from '../../connectors/mcp/pass-through.js';
import type { Refusal, RefusalCode } from '../../model/codes.js';
import { isObject } from '../../model/json.js';
import type { Principal } from '../../model/principal.js';
import { isUnderWay, type CallOutcome, type ToolListing } from '../../model/tools.js';
import { NEXT_AFTER_REFUSAL } from './guidance.js';
import { type AgentCalls, jsonResult, toolInput, wentWrong } from './tools.js';

export interface Toolbox {
  list(signal: AbortSignal): Promise<Tool[]>;
  call(name: string, given: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
}

/** In `_meta` of a result, the id of a call that has no outcome yet. A passed-through result cannot carry it. */
export const UNFINISHED = 'surety/unfinished';

/** The advice for other codes speaks of assignments, which the gateway does not serve. */
const ADVISED: RefusalCode[] = [
  'INVALID',
  'UNAUTHENTICATED',
  'AGENT_INACTIVE',
  'TOO_LARGE',
  'RATE_LIMITED',
  'UNAVAILABLE',
];

export function toolboxOf(caller: Principal, calls: AgentCalls, passThrough: PassThrough, job?: string): Toolbox {
  return {
    async list(signal) {
      const [listed, passed] = await Promise.all([calls.call('listTools', {}, signal), passThrough.list(caller)]);
      if (!listed.ok) throw new ProtocolError(ProtocolErrorCode.InternalError, listed.message);
      const { tools } = listed.value;
      return [...tools.map(listingOf), ...passed.filter((tool) => !tools.some(({ name }) => name === tool.name))];
    },
    async call(name, given, signal) {
      const listed = await calls.call('listTools', {}, signal);
      if (!listed.ok) return refusalResult(listed);
      if (listed.value.tools.some((tool) => tool.name === name)) {
        const request = parseInput('callTool', { name, input: given, job });
        const outcome = request.ok ? await calls.call('callTool', request.value, signal) : request;
        return outcome.ok ? outcomeResult(outcome.value) : refusalResult(outcome);
      }
      const passed = await passThrough.call(caller, name, isObject(given) ? given : {});
      if (!passed.ok) return refusalResult(passed);
      if (passed.value) return passed.value;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${quoteKey(name)}. List the tools.`);
    },
  };
}

/** Nothing in a definition says that its effect only adds, or stays within one system, so neither is claimed. */
function listingOf({ name, description, inputSchema, once }: ToolListing): Tool {
  const annotations = { readOnlyHint: false, destructiveHint: true, idempotentHint: once, openWorldHint: true };
  return { name, description, inputSchema: toolInput(inputSchema), annotations };
}

export function outcomeResult({ id, status, repeated, result, message, caveats }: CallOutcome): CallToolResult {
  return {
    ...jsonResult({ status, message, result, caveats, repeated, id }, wentWrong(status)),
    ...(isUnderWay({ status }) && { _meta: { [UNFINISHED]: id } }),
  };
}

export function refusalResult({ code, message }: Refusal): CallToolResult {
  return jsonResult({ code, message, next: ADVISED.includes(code) ? NEXT_AFTER_REFUSAL[code] : undefined }, true);
}
