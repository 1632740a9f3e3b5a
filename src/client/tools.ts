/** Calling protected tools. */
import { randomUUID } from 'node:crypto';
import type { InputOf, TypedTool } from '../model/declared-tool.js';
import type { Json, JsonObject } from '../model/json.js';
import { CALL_TIMEOUT_MS } from '../model/limits.js';
import {
  DEFAULT_CALL_WAIT_MS,
  isUnderWay,
  MAX_CALL_WAIT_MS,
  type CallOutcome,
  type CallReport,
  type ToolListing,
} from '../model/tools.js';
import { connect } from './connection.js';
import { RefusedError } from './errors.js';
import { collect } from './pages.js';
import { backoffMs, pause, throughOutages } from './retry.js';
import type { ServerOptions } from './server.js';

const DEFAULT_RETRY_MS = 15_000;

export interface ToolsOptions extends ServerOptions {
  /** Groups the calls, such as those of one conversation. */
  job?: string;
  /** For how long a request that gets no answer is repeated. Default: 15 s. */
  retryMs?: number;
}

export interface ToolCallOptions {
  /** How long to wait while the call is `pending`. The default is 20 s, and the most 50 s. */
  waitMs?: number;
  /** With the same input, the same id gives the same call. Default: a new one, so that only `once` decides. */
  requestId?: string;
  /** A `requestId` that finds this call from now on. A call that has it already is repeated only while it is under way. */
  alias?: string;
  /** Stops the waiting. A call that Surety has accepted goes on. */
  signal?: AbortSignal;
}

export interface OutcomeOptions {
  /** How long to wait while the call is `pending` or `needs_approval`. It may be `Infinity`. Default: 0. */
  waitMs?: number;
  signal?: AbortSignal;
}

/** All that an adapter needs. */
export interface ToolSource {
  /** The tools that this agent may call. */
  list(): Promise<ToolListing[]>;
  /** Every outcome is returned. Only a request that opened no call, or that got no answer, throws. */
  call(name: string, input: JsonObject, options?: ToolCallOptions): Promise<CallOutcome>;
  /** Where a call stands now. */
  outcome(id: string, options?: OutcomeOptions): Promise<CallOutcome>;
}

/** The tools among a module's exports, or in a list. */
type ToolsIn<T> = Extract<T extends readonly unknown[] ? T[number] : T[keyof T], TypedTool>;

type ResultOf<Tool> = Tool extends { result?: infer Fields } ? Extract<Fields, readonly string[]>[number] : never;

type TypedCall<Tool extends TypedTool> = <Name extends Tool['name']>(
  name: Name,
  input: InputOf<Extract<Tool, { name: Name }>>,
  options?: ToolCallOptions,
) => Promise<Omit<CallOutcome, 'result'> & { result?: { [Field in ResultOf<Extract<Tool, { name: Name }>>]: Json } }>;

/** One agent's tools, within one job if it was given one. */
export interface Tools<T = unknown> extends Omit<ToolSource, 'call'> {
  call: unknown extends T ? ToolSource['call'] : TypedCall<ToolsIn<T>>;
  /** The job's calls with their outcomes, oldest first. */
  calls(): Promise<CallReport[]>;
}

/** A source as an adapter takes it: whatever names and inputs its `call` was typed with, a model may send any. */
export interface AnyToolSource extends Omit<ToolSource, 'call'> {
  call(name: never, input: never, options?: ToolCallOptions): Promise<CallOutcome>;
}

/**
 * Reaches the tools that an agent may call. Makes no request until the first use.
 * With the type of a module of `defineTool`s, a misspelt name or field does not compile.
 */
export function connectTools<T = unknown>(options?: ToolsOptions): Tools<T>;
export function connectTools({ job, url, token, retryMs = DEFAULT_RETRY_MS }: ToolsOptions = {}): Tools {
  // `connect` would fall back on the dev server's operator, who can add an approver for what the model asks.
  if ((token ?? process.env.SURETY_TOKEN) === undefined) {
    const advice = 'Set SURETY_TOKEN to what "surety agent add NAME --can CAPABILITY" prints, or use "surety try".';
    throw new RefusedError('UNAUTHENTICATED', `Tools are called with an agent's token. ${advice}`);
  }
  const server = connect({ url, token });

  return {
    list: async () => (await throughOutages(() => server.call('listTools', {}), undefined, retryMs)).tools,

    call(name, input, { waitMs = DEFAULT_CALL_WAIT_MS, requestId = randomUUID(), alias, signal } = {}) {
      const { wait, timeoutMs } = patience(waitMs);
      const request = { name, input, job, requestId, alias, wait };
      return throughOutages(() => server.call('callTool', request, { signal, timeoutMs }), signal, retryMs);
    },

    outcome(id, { waitMs, signal } = {}) {
      const read = (leftMs: number): Promise<CallOutcome> => {
        const { wait, timeoutMs } = patience(leftMs);
        return server.call('readCall', { id, wait }, { signal, timeoutMs });
      };
      const readPatiently = (leftMs: () => number): Promise<CallOutcome> =>
        throughOutages(() => read(leftMs()), signal, Math.max(retryMs, leftMs()));
      return awaitOutcome(readPatiently, { waitMs, signal });
    },

    calls: () =>
      collect(
        (after) => throughOutages(() => server.call('listCalls', { job, after }), undefined, retryMs),
        (page) => page.calls,
      ),
  };
}

/** Reads until the call is no longer under way, the time is up or `isOver`. `read` is told how much time is left. */
export async function awaitOutcome(
  read: (leftMs: () => number) => Promise<CallOutcome>,
  { waitMs = 0, signal }: { waitMs?: number; signal?: AbortSignal },
  isOver = (): boolean => false,
): Promise<CallOutcome> {
  const untilMs = performance.now() + waitMs;
  const leftMs = (): number => untilMs - performance.now();
  for (;;) {
    const outcome = await read(leftMs);
    if (!isUnderWay(outcome) || leftMs() <= 0 || isOver()) return outcome;
    // An api that is stopping answers at once.
    await pause(Math.min(backoffMs(0), leftMs()), signal);
  }
}

/** How long the server is asked to wait, and how long it may therefore be silent. */
export function patience(wantedMs: number): { wait: string; timeoutMs: number } {
  const waitMs = Math.ceil(Math.max(0, Math.min(wantedMs, MAX_CALL_WAIT_MS)));
  return { wait: `${waitMs}ms`, timeoutMs: waitMs + CALL_TIMEOUT_MS };
}
