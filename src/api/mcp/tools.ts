/** The agent's calls as MCP tools. Both transports serve exactly these, and keep the lease in the same way. */
import { hash } from 'node:crypto';
import {
  type CallToolResult,
  isSpecType,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type Tool,
  type ToolAnnotations,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { jsonSchemaOf, parseWith, quoteKey } from '../../calls/schemas/inputs.js';
import { CALL_NAMES, CALLS, parseInput } from '../../calls/table.js';
import { pause } from '../../client/retry.js';
import { type CallAnswer, type CallInput, type CallName, ROUTES } from '../../model/calls.js';
import { type Outcome, refuse, succeed } from '../../model/codes.js';
import { MAX_RENEWAL_GAP_MS, MIN_LEASE_MS, PROTOCOL_VERSION, RENEWALS_PER_LEASE } from '../../model/limits.js';
import type { Principal } from '../../model/principal.js';
import { isUnderWay } from '../../model/tools.js';
import { outage } from '../problem.js';
import type { Services } from '../routes.js';
import { INSTRUCTIONS, NEXT_AFTER_REFUSAL, WAITING_FOR } from './guidance.js';

interface AgentTool {
  listing: Tool;
  /** Whether it answers with a call's outcome. */
  makesCall?: boolean;
  run(calls: AgentCalls, written: unknown, signal: AbortSignal): Promise<Outcome<object>>;
}

const READS = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };
const ADDS = { ...READS, readOnlyHint: false };
const MAY_DO_ANYTHING = { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true };
/** It can let an effect, or the undoing of one, go out. A repeat lets out no second one. */
const RELEASES = { ...MAY_DO_ANYTHING, idempotentHint: true };

const ANNOTATIONS: Partial<Record<CallName, ToolAnnotations>> = {
  // It renews the lease.
  assignments: ADDS,
  heartbeat: ADDS,
  recordNote: { ...ADDS, idempotentHint: false },
  act: RELEASES,
  approve: RELEASES,
  concede: RELEASES,
  finish: RELEASES,
};

const blobSchema = z.strictObject({
  text: z.string().describe("A text file's content.").optional(),
  base64: z.base64().describe("A binary file's content.").optional(),
});

const uploadBlob: AgentTool = {
  listing: {
    name: 'upload_blob',
    description:
      'Upload one file as `text` or `base64`. Put the `sha256` that comes back in `files` of submit_candidate.',
    inputSchema: toolInput(jsonSchemaOf(blobSchema)),
    annotations: ADDS,
  },
  async run(calls, written, signal) {
    const blob = parseWith(blobSchema, written);
    if (!blob.ok) return blob;
    const { text, base64 } = blob.value;
    if ((text === undefined) === (base64 === undefined)) return refuse('INVALID', 'Give either "text" or "base64".');
    const bytes = base64 === undefined ? Buffer.from(text ?? '') : Buffer.from(base64, 'base64');
    return calls.putBlob(hash('sha256', bytes), bytes, signal);
  },
};

const isTool = (name: CallName): boolean => ROUTES[name].roles.includes('agent') && CALLS[name].mcp !== 'hidden';
const TOOLS = [...CALL_NAMES.filter(isTool).map(callTool), uploadBlob];

export function createMcpServer(calls: AgentCalls): McpServer {
  const mcp = new McpServer(
    { name: 'surety', version: String(PROTOCOL_VERSION) },
    { capabilities: { tools: { listChanged: false } }, instructions: INSTRUCTIONS },
  );
  // `registerTool` would refuse bad arguments in its own words, with no code and no next action.
  mcp.server.setRequestHandler('tools/list', () => ({ tools: TOOLS.map((tool) => tool.listing) }));
  mcp.server.setRequestHandler('tools/call', async ({ params }, { mcpReq: { signal } }) => {
    const tool = TOOLS.find(({ listing }) => listing.name === params.name);
    if (!tool)
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `There is no tool ${quoteKey(params.name)}. List the tools.`,
      );
    return toolResult(await tool.run(calls, params.arguments ?? {}, signal), tool);
  });
  return mcp;
}

function callTool(name: CallName): AgentTool {
  return {
    listing: {
      name: name.replaceAll(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
      description: `${CALLS[name].summary}.`,
      inputSchema: toolInput(jsonSchemaOf(CALLS[name].input)),
      annotations: ANNOTATIONS[name] ?? (ROUTES[name].method === 'GET' ? READS : MAY_DO_ANYTHING),
    },
    makesCall: name === 'callStepTool',
    async run(calls, written, signal) {
      const input = parseInput(name, written);
      if (!input.ok) return input;
      const answer = await calls.call(name, input.value, signal);
      if (!answer.ok || CALLS[name].mcp !== 'step' || !('step' in input.value)) return answer;
      return succeed({ ...answer.value, ...(await progress(calls, input.value.id, input.value.step, signal)) });
    },
  };
}

/** The call was accepted, so a status that cannot be read must not make it look refused. */
async function progress(
  calls: AgentCalls,
  id: string,
  stepId: string | undefined,
  signal: AbortSignal,
): Promise<object> {
  const next = 'Call "assignments" with "after" and "wait" to learn what follows.';
  const status = await calls.call('status', { id }, signal);
  const step = status.ok ? status.value.steps.find((report) => report.id === stepId) : undefined;
  if (!status.ok || !step) return { waitingFor: 'Not known: the status could not be read just now.', next };
  const blockers = status.value.blockers.filter((blocker) => blocker.step === undefined || blocker.step === stepId);
  return { state: step.state, verdict: step.verdict, waitingFor: WAITING_FOR[step.state], blockers, next };
}

export function toolInput(inputSchema: object): Tool['inputSchema'] {
  const tool = { name: 'tool', inputSchema };
  if (isSpecType.Tool(tool)) return { ...tool.inputSchema, properties: tool.inputSchema.properties };
  throw new Error("A tool's input is not described as an object.");
}

export function wentWrong(status: string): boolean {
  return status !== 'done' && status !== 'sent' && !isUnderWay({ status });
}

function toolResult(outcome: Outcome<object>, { makesCall = false }: AgentTool): CallToolResult {
  if (outcome.ok)
    return jsonResult(outcome.value, makesCall && 'status' in outcome.value && wentWrong(String(outcome.value.status)));
  return jsonResult({ code: outcome.code, message: outcome.message, next: NEXT_AFTER_REFUSAL[outcome.code] }, true);
}

export function jsonResult(value: object, isError: boolean): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: { ...value }, isError };
}

/** One agent's way to the calls, in this process or over HTTP. An outage is the refusal `UNAVAILABLE`. */
export interface AgentCalls {
  call<N extends CallName>(name: N, input: CallInput<N>, signal?: AbortSignal): Promise<Outcome<CallAnswer<N>>>;
  putBlob(sha256: string, bytes: Uint8Array, signal: AbortSignal): Promise<Outcome<{ sha256: string }>>;
}

/** `left` ends a wait when the request that it serves is over. */
export function localCalls(services: Services, caller: () => Principal, left?: AbortSignal): AgentCalls {
  return {
    call(name, input, signal) {
      const ended = AbortSignal.any([signal, left].filter((each) => each !== undefined));
      return guard(services, name, () => services.backend.call(name, caller(), input, ended));
    },
    putBlob: (sha256, bytes) => guard(services, 'putBlob', () => services.backend.putBlob(caller(), sha256, bytes)),
  };
}

export async function guard<T>(
  { logger }: Services,
  during: string,
  operation: () => Promise<Outcome<T>>,
): Promise<Outcome<T>> {
  try {
    return await operation();
  } catch (error) {
    return outage(logger, `MCP ${during}`, error);
  }
}

/** A model cannot call while it thinks, so its connection renews the lease for it, until `signal` aborts. */
export async function keepLease(
  renew: () => Promise<Outcome<{ leaseMs: number }>>,
  signal: AbortSignal,
): Promise<void> {
  let leaseMs = MIN_LEASE_MS;
  while (!signal.aborted) {
    const renewed = await renew();
    if (renewed.ok) leaseMs = renewed.value.leaseMs;
    await pause(Math.min(leaseMs / RENEWALS_PER_LEASE, MAX_RENEWAL_GAP_MS), signal);
  }
}
