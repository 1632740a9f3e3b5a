import type { Logger } from 'pino';
import type { z } from 'zod';
import type { Ledger } from '../ledger/tables.js';
import type { CallAnswer, CallInput, CallName } from '../model/calls.js';
import { refuse, type Outcome } from '../model/codes.js';
import type { Config } from '../model/config.js';
import type { Principal, Ref } from '../model/principal.js';
import type { Entry, TrustedKeys } from '../model/proof.js';
import type { Ordered } from '../model/reconciliation.js';
import type { State } from '../model/state.js';
import type { Keyring, Signer } from '../proof/keys.js';

/** A role's own key and the keys that it trusts, as they are now: both can be rotated while it runs. */
export interface Keys {
  signer(): Signer;
  keyring(): Keyring;
  trusted(): TrustedKeys;
}

/** What every role that reaches the ledger is given. */
export interface Context {
  ledger: Ledger;
  config: Config;
  keys: Keys;
  logger: Logger;
  /** @throws ClockSkew while this machine's clock disagrees with the ledger's. */
  now: () => number;
  /** The machine's. A virtual clock has none. */
  uptimeMs?: () => number;
  /** Told of each append once it is committed. */
  onAppended?: (state: State, entries: readonly Entry[]) => void;
}

/** What saves a wake-up some time. Nothing depends on it. */
export interface News {
  /** Executing this step is all that has become due, and this run last adopted the obligation. */
  act?: { step: string; runId: string | null };
  /** The state of an obligation that has just been opened. */
  opened?: State;
}

export interface ApiContext extends Context {
  /** The address of an obligation's run in Temporal's Web UI. `undefined`: there is no Web UI, or no run. */
  runUrl?: (ref: Ref) => Promise<string | undefined>;
  /**
   * Signals an obligation's workflow, starting it if need be. It returns at once; the sweep covers a failure.
   */
  wake: (ref: Ref, news?: News) => void;
  /** Rejects while Temporal is down. */
  startReconciliation: (order: Ordered) => Promise<void>;
  /** Resolves when an agent's feed has moved past `position`, at `untilMs`, or on abort. */
  awaitFeed: (agent: Principal, position: number, untilMs: number, signal?: AbortSignal) => Promise<void>;
  /** Resolves to true when a log has an event after `seq`, or else to false at `untilMs` or on abort. */
  awaitChange: (position: Ref & { seq: number }, untilMs: number, signal?: AbortSignal) => Promise<boolean>;
}

/** The server's half of a call. Its route, roles and types are in `model/calls.ts`, which the client loads too. */
export interface CallEntry<N extends CallName> {
  /** What it is for, in the words of both the OpenAPI document and the MCP tool. */
  summary: string;
  input: z.ZodType<CallInput<N>>;
  answer: z.ZodType;
  /** A call that agents may make is an MCP tool unless `hidden`. A `step` tool adds what its step then waits for. */
  mcp?: 'hidden' | 'step';
  handle: (
    context: ApiContext,
    caller: Principal,
    input: CallInput<N>,
    signal?: AbortSignal,
  ) => Promise<Outcome<CallAnswer<N>>>;
}

/** One area's part of the table of calls. */
export type Entries = { [N in CallName]?: CallEntry<N> };

export const ACCEPTED = { ok: true, value: { accepted: true } } as const;

export const NOT_A_CURSOR = refuse(
  'INVALID',
  '"after" must be the "cursor" of an earlier answer to the same question.',
);
