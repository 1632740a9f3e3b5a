import type { Json, JsonObject } from './json.js';

/** What makes a second send under the same key harmless, if anything. */
export type Boundary = { kind: 'none' } | { kind: 'fenced' } | { kind: 'idempotent'; ttlMs: number };

/** How soon a read shows a finished write. */
export type Reads = { kind: 'consistent' } | { kind: 'lag'; lagMs: number } | { kind: 'eventual' };

export type ReplyClass = 'unsent' | 'rejected' | 'acknowledged' | 'unknown';

/** The provider's word, which proves nothing. `unsent` and `rejected` promise that nothing was written. */
export interface Reply {
  class: ReplyClass;
  /** A few words with none of the provider's text, such as `HTTP 402`. */
  summary: string;
  /** The provider's own text, without credentials. It is stored as a personal value. */
  detail?: string;
  retryAfterMs?: number;
  /** The values that `locate` asked for. They say where to read, and nothing more. */
  located?: JsonObject;
  /** With `rejected`: a declared tool's schema refused the input, or made it another call's, so `send` was not run. */
  invalidInput?: true;
}

/** Every record that the query selects, or why they could not all be had. `detail` holds no user data. */
export type Reading =
  | { ok: true; records: Json[] }
  | {
      ok: false;
      reason: 'unreachable' | 'unreadable';
      detail: string;
      /** The provider says that what was asked for does not exist. */
      missing?: boolean;
      /** The values in the read were turned down, as they would be again. */
      unfit?: boolean;
      /** The schema of a declared tool refused the input, so `read` was not run. It may pass later. */
      invalidInput?: true;
      /** How long the provider asked to be left alone. */
      retryAfterMs?: number;
    };

export type FailedReading = Extract<Reading, { ok: false }>;

/** Whether the provider looked at the read's values, and would not have them. */
export function isTurnedDown({ missing, unfit }: FailedReading): boolean {
  return Boolean(missing ?? unfit);
}

/** Makes a value safe inside the text of a template's top-level field. `undefined`: this field needs no escaping. */
export type Escape = (field: string, text: string) => string | undefined;

export interface SendOptions {
  /** The effect key. */
  key: string;
  /** The step's `locate`: names, each with a JSON Pointer into the reply or `Location`. */
  locate?: Record<string, string>;
  /** Aborts when the connector's timeout has passed. */
  signal: AbortSignal;
  /** For a tool from `defineTool`: takes what its schema made of the `once` values. A reply says why nothing may be sent. */
  takeParsed?: (values: JsonObject) => Promise<Reply | undefined>;
}

export interface ReadOptions {
  /** Aborts when the connector's timeout has passed. */
  signal: AbortSignal;
  /** A read of several requests awaits this before each but the first, to keep to the connector's `rate`. */
  beforeNext?: () => Promise<void>;
  /** Gets the text of a provider's error, with credentials hidden, even of one that the read takes for "no record". */
  onError?: (text: string) => void;
}

/** A connector's write side. Only the orchestrator opens it. */
export interface Writer {
  /** Says why this request can never be sent, if so. Runs before the gate and has no effects. */
  check?(request: JsonObject): string | undefined;
  /** Gets a credential, before the gate, so that failing to is never doubt. Says why it could not, with no secret. */
  ready?(signal: AbortSignal): Promise<string | undefined>;
  /** Sends the request once, with no retry. A throw counts as `unknown`. */
  send(request: JsonObject, options: SendOptions): Promise<Reply>;
  close?(): Promise<void>;
}

/** A connector's read side. Only the verifier opens it. */
export interface Reader {
  /** A throw counts as `unreachable`. */
  read(query: JsonObject, options: ReadOptions): Promise<Reading>;
  /** The credentials that it has got since it was opened, which records must not carry into the ledger. */
  credentials?(): string[];
  close?(): Promise<void>;
}

/** What the gate freezes of a connector, so that a later change of config cannot loosen it. */
export interface Declarations {
  boundary: Boundary;
  reads: Reads;
  timeoutMs: number;
  /** The SHA-256 of the module that makes the write, for a tool from `defineTool`. */
  moduleDigest?: string;
  /** The header or table that takes the effect key. A second send is harmless only with its key in the same place. */
  keyPlace?: string;
}

/** The way to one outside system. Each side is opened by the role that holds its credentials. */
export interface Connector extends Declarations {
  escape?: Escape;
  writer(): Writer | Promise<Writer>;
  reader(): Reader | Promise<Reader>;
}
