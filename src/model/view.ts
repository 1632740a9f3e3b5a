/** What passes between the workflow and its activities. Histories record it, so fields are only added. */
import type { Blocker, Outcome, Refusal } from './codes.js';
import type { Status } from './events.js';
import type { JsonObject } from './json.js';
import type { Envelope } from './proof.js';
import type { FindingActivities, ReconcilerActivities } from './reconciliation.js';
import type { CallOutcome } from './tools.js';

export const WORKFLOW_TYPE = 'obligation';
export const DEFAULT_TASK_QUEUE = 'surety';
export const WAKE_SIGNAL = 'wake';
export const RENEGOTIATE_SIGNAL = 'renegotiate';
export const STATUS_QUERY = 'status';

/** Each with its type. */
export const SEARCH_ATTRIBUTES = {
  SuretyKind: 'Keyword',
  SuretyTitle: 'Keyword',
  SuretyJob: 'Keyword',
  SuretyStatus: 'Keyword',
  SuretyAgent: 'Keyword',
  SuretyBlocker: 'Keyword',
  SuretyBlockers: 'KeywordList',
  SuretyNeedsPerson: 'Bool',
} as const;

export type AttributeName = keyof typeof SEARCH_ATTRIBUTES;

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

/** Another obligation, to which Temporal's Web UI can link. */
export interface RunLink {
  id: string;
  workflowId: string;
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
  title?: string;
  /** Its page in the console. */
  url?: string;
  /** For a call, its job. For a job, how many calls it has made, and the latest. */
  job?: RunLink;
  calls?: { count: number; latest: RunLink[] };
  /** Why the latest refused proposal from Temporal was refused. */
  refusal?: { at: string; code: string; message: string };
  /** Once it has ended: what the verifier captured, by step, without personal or secret values. */
  results?: Record<string, JsonObject>;
  /** The outcome of a call that was made from Temporal. */
  call?: CallOutcome;
}

/** The orchestrator's settings that the workflow needs. */
export interface RunSettings {
  verifierQueue: string;
  runnerQueue: string;
  /** Only runs that began before there was `attributes` go by this. */
  searchAttributes?: boolean;
  attributes?: AttributeName[];
  /** Absent in runs that began before there was a banner, whose histories have no timer for it. */
  banner?: true;
  /** Absent in runs whose histories have only a regular activity for each send. */
  boxed?: true;
  maxHistoryEvents: number;
}

/** The workflow's argument: a registered kind, and the obligation's input. */
export interface StartInput {
  kind: string;
  input?: JsonObject;
}

/** The workflow's result and its answer to `status`. The ledger has the last word. */
export type Summary = Omit<View, 'seq' | 'agenda'>;

/** A call that was not opened, because an earlier one has its `once` values. `earlier` is that one, as a repeat sees it. */
export type Repeat = Refusal & { earlier: View };

/** Each takes the workflow id and what the move is about, and returns the new view. */
type Simple = (id: string, target: string) => Promise<View>;
type Recording = (id: string, received: unknown) => Promise<View>;

export interface OrchestratorActivities
  extends
    FindingActivities,
    Record<Exclude<MoveName, 'verify' | 'runCheck'> | 'recordStall', Simple>,
    Record<'recordVerdict' | 'recordCheck', Recording> {
  propose: (id: string, received: unknown) => Promise<View & { refused?: Refusal }>;
  /** The names that begin with `surety` are ones that no team's worker has already. */
  suretyCancel: (id: string) => Promise<View>;
  /** The start of `execute`, short enough for a local activity. `null`: it goes on, and `execute` waits for it. */
  suretyExecute: (id: string, step: string) => Promise<View | null>;
  adopt: (id: string, input: unknown, run?: NewRun) => Promise<Outcome<{ view: View; settings: RunSettings }> | Repeat>;
  orderCheck: (id: string, target: string) => Promise<{ view: View; order: Envelope | null }>;
}

/** What a run says of itself as it adopts its obligation. */
export interface NewRun {
  runId: string;
  /** Until then, the run cannot have heard of a cancellation. After it, as on a late retry, the adoption begins no send. */
  sendByMs: number;
  /** The open call that the run before this one found itself to repeat. */
  follows?: string;
}

/** What comes back from these queues may come from anyone. */
export interface VerifierActivities extends ReconcilerActivities {
  verify: (id: string, step: string) => Promise<unknown>;
}

/** Asks the verifier for a look outside an activity. With `claimSeq`, the reply to that claim is still being recorded. */
export type Ask = (id: string, step: string, claimSeq?: number) => Promise<unknown>;

export interface RunnerActivities {
  runCheck: (order: Envelope) => Promise<unknown>;
}
