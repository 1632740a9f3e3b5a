/** Tools, which are kinds that an agent may open itself, and calls, which are the obligations that it opens. */
import type { Budget } from './budgets.js';
import type { Json, JsonObject } from './json.js';
import type { Reconcile } from './reconciliation.js';
import { get, post, WORKERS, type Nothing, type On } from './route.js';

/** How long the answer to a call waits for its outcome. Clients and proxies commonly give up after a minute. */
export const DEFAULT_CALL_WAIT_MS = 20_000;
export const MAX_CALL_WAIT_MS = 50_000;
export const MAX_JOB_LENGTH = 200;

/** Who ends a call that the provider has refused. No principal can have this name. */
export const PROVIDER = '(provider)';

/** What "the same obligation" means for a kind: these input fields have the same values. */
export interface Once {
  by: string[];
  /** How long after its ending an obligation keeps its values. Absent: for ever. */
  withinMs?: number;
  /** The values are taken only within one job. */
  per?: 'job';
}

/** Says that a verified call of this tool frees the values of an earlier call of another. */
export interface Undoes {
  tool: string;
  /** Each `once` field of this tool, with what it equals in the call that is undone: `input.NAME` or `result.NAME`. */
  match: Record<string, string>;
}

/** The parts of a pinned definition that concern tools. */
export interface ToolParts {
  /** `byAgents` is false where the file has no `agent`, so that no agent may call it by itself. */
  tool?: { byAgents: boolean };
  /** `false`: the tool only sets a state, so every call is a new one. */
  once?: Once | false;
  undoes?: Undoes;
  budgets?: Budget[];
  reconcile?: Reconcile;
  /** One line for people. It may refer to input that is neither personal nor secret. */
  title?: string;
}

/** A tool as a model is shown it. */
export interface ToolListing {
  name: string;
  description: string;
  /** JSON Schema 2020-12 of an object. */
  inputSchema: JsonObject;
  /** Whether a call with the same input is a repeat. If not, the tool only sets a state. */
  once: boolean;
  /** Whether a call may have to wait for an approver. */
  approval: boolean;
}

export const CALL_STATUSES = [
  'done',
  'sent',
  'pending',
  'needs_approval',
  'rejected',
  'denied',
  'conflict',
  'unknown',
  'failed',
] as const;

/**
 * - `done`: the verifier has read the effect in the real system.
 * - `sent`: sent once and acknowledged, but the tool has no contract, so nobody checked.
 * - `pending`, `needs_approval`: it goes on without the caller, and calling again is safe.
 * - `rejected`: nothing was written, because the provider refused or the request could not be made.
 * - `denied`: a person or a budget said no, and nothing was written.
 * - `conflict`: this was already asked for with other values. `id` is that earlier call.
 * - `unknown`, `failed`: it may have happened, or happened wrongly. A person has been told.
 */
export type CallStatus = (typeof CALL_STATUSES)[number];

/** Where one call stands. */
export interface CallOutcome {
  /** The id of the call's obligation. */
  id: string;
  tool: string;
  status: CallStatus;
  /** Whether this answers with an earlier call, so that nothing new was opened. */
  repeated: boolean;
  /** With `done`: what the contract captures, as the verifier read it. */
  result?: Record<string, Json>;
  /** For the model: what happened, and what to do next. */
  message: string;
  /** Where this outcome can be read again: a path on the `api`. */
  url: string;
  /** What weakens the verdict, if anything does. */
  caveats?: string[];
}

/** A call as a job's list shows it. */
export interface CallReport extends CallOutcome {
  title?: string;
  /** Without secret fields, and with personal ones only for whoever made the call. */
  input: JsonObject;
  by: string;
  job?: string;
  openedAt: string;
}

export interface ToolRequest {
  name: string;
  input?: JsonObject;
  /** Values as typed on a command line, which the tool's types convert. */
  text?: Record<string, string>;
  /** Groups calls, such as those of one conversation. Any text of up to 200 characters. */
  job?: string;
  /** Makes a repeated HTTP request safe. It does not say what the same call is: `once` does. */
  requestId?: string;
  /** A `requestId` that finds this call from now on. A call that has it already is repeated only while it is under way. */
  alias?: string;
  /** How long the answer may wait while the call is `pending`, such as `10s`. The default is 20s, and the most 50s. */
  wait?: string;
}

export const TOOL_ROUTES = {
  listTools: get<Nothing, { tools: ToolListing[] }>('/v1/tools', WORKERS),
  callTool: post<ToolRequest, CallOutcome>('/v1/tools/{name}/calls', WORKERS, 200),
  /** With `wait`, the answer waits while the call is `pending` or `needs_approval`. */
  readCall: get<On & { wait?: string }, CallOutcome>('/v1/calls/{id}', WORKERS),
  /** Oldest first. An agent must name the job. `cursor` is there if more follow, and goes in `after`. */
  listCalls: get<{ job?: string; tool?: string; after?: string }, { calls: CallReport[]; cursor?: string }>(
    '/v1/calls',
    WORKERS,
  ),
};

export const UNDER_WAY: readonly CallStatus[] = ['pending', 'needs_approval'];

export function isUnderWay({ status }: { status: string }): boolean {
  return UNDER_WAY.some((it) => it === status);
}
