/** What passes between the workflow and its activities. Histories record it, so fields are only added. */
import type { Blocker, Outcome } from './codes.js';
import type { Status } from './events.js';
import type { JsonObject } from './json.js';
import type { Envelope } from './proof.js';

export const WORKFLOW_TYPE = 'obligation';
export const DEFAULT_TASK_QUEUE = 'surety';
export const WAKE_SIGNAL = 'wake';
export const RENEGOTIATE_SIGNAL = 'renegotiate';
export const STATUS_QUERY = 'status';

/** All are of type Keyword. */
export const SEARCH_ATTRIBUTES = {
  kind: 'SuretyKind',
  status: 'SuretyStatus',
  agent: 'SuretyAgent',
  blocker: 'SuretyBlocker',
} as const;

export type MoveName =
  | 'settle'
  | 'assign'
  | 'recordSilence'
  | 'fence'
  | 'handOver'
  | 'advise'
  | 'prepare'
  | 'runCheck'
  | 'execute'
  | 'verify'
  | 'notify';

export interface Move {
  name: MoveName;
  /** The step, expectation or notice that it is about, if any. */
  target: string;
  /** `null`: it waits on something outside the log, so it is tried at each wake-up. */
  atMs: number | null;
  summary: string;
}

/** The part of the ledger's state that the workflow holds. */
export interface View {
  seq: number;
  id: string;
  kind: string;
  status: Status;
  deadline: string;
  agent: string | null;
  epoch: number;
  steps: { id: string; state: string }[];
  blockers: Blocker[];
  agenda: Move[];
}

/** The orchestrator's settings that the workflow needs. */
export interface RunSettings {
  verifierQueue: string;
  runnerQueue: string;
  searchAttributes: boolean;
  maxHistoryEvents: number;
}

/** The workflow's argument: a registered kind, and the obligation's input. */
export interface StartInput {
  kind: string;
  input?: JsonObject;
}

/** The workflow's result and its answer to `status`. The ledger has the last word. */
export type Summary = Omit<View, 'seq' | 'agenda'>;

/** Each takes the workflow id and what the move is about, and returns the new view. */
type Simple = (id: string, target: string) => Promise<View>;
type Recording = (id: string, received: unknown) => Promise<View>;

export interface OrchestratorActivities
  extends
    Record<Exclude<MoveName, 'verify' | 'runCheck'> | 'recordStall', Simple>,
    Record<'propose' | 'recordVerdict' | 'recordCheck', Recording> {
  adopt: (id: string, input: unknown) => Promise<Outcome<{ view: View; settings: RunSettings }>>;
  orderCheck: (id: string, target: string) => Promise<{ view: View; order: Envelope | null }>;
}

/** What comes back from these queues may come from anyone. */
export interface VerifierActivities {
  verify: (id: string, step: string) => Promise<unknown>;
}

export interface RunnerActivities {
  runCheck: (order: Envelope) => Promise<unknown>;
}
