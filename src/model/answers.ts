/** What the `api` answers. Times are ISO 8601. */
import type { Caveat } from './caveat.js';
import type { Merge } from './candidate.js';
import type { Blocker } from './codes.js';
import type { CommitmentStatus, ContinuityVerdict } from './commitment.js';
import type { ReplyClass } from './connector.js';
import type { Assumption, Fields } from './definition.js';
import type { ContextReceipt, NoteType, Status } from './events.js';
import type { Difference, FailedReason, Verdict } from './finding.js';
import type { Json, JsonObject } from './json.js';
import type { AgentProfile, PrincipalRole, PrincipalStatus } from './principal.js';
import type { Envelope, LeftStanding } from './proof.js';
import type { ErasureReport } from './retention.js';
import type { Target } from './target.js';
import type { CallReport } from './tools.js';

export interface CheckReport {
  check: string;
  state: 'NOT_STARTED' | 'RUNNING' | 'PASSED' | 'FAILED' | 'STALE';
  /** Why it failed, and the end of its output. */
  detail?: string;
  output?: string;
  cost?: { wallMs: number; cpuMs: number | null };
}

/** Why a step is ready, when it is not simply the first try. */
export type Directive = { message: string } & (
  | { type: 'retry'; reply?: string; attemptsLeft: number }
  | { type: 'goal'; differences: Difference[]; attemptsLeft: number }
  | { type: 'confirm'; action: string; request: JsonObject }
  | {
      type: 'repair';
      failed: { reason: FailedReason; seq: number; at: string };
      differences: Difference[];
      diagnostics: JsonObject;
      actions: { action: string; args: Fields }[];
      attemptsLeft: number;
    }
  | {
      type: 'candidate';
      candidate: 'git' | 'files';
      /** The commit that the source branch has moved to. */
      head?: string;
      failedChecks: CheckReport[];
      repairPaths?: string[];
      attemptsLeft: number;
    }
);

export interface ReadyStep {
  step: string;
  attempt: number;
  /** What the step's own effect takes from the agent. */
  args: Fields;
  /** Set where the holder calls these tools and then finishes, instead of acting. */
  tools?: string[];
  directive?: Directive;
}

export interface CommitmentReport {
  id: string;
  peer: string;
  status: CommitmentStatus;
  revision: number;
  terms: Json;
  due: string;
  verdict?: ContinuityVerdict;
  directive?: string;
  proposal?: { revision: number; terms: Json; due: string; reason: string; by: string; to: 'peer' | 'owner' };
}

export interface AgentContext {
  evidence: Record<string, JsonObject>;
  /** What the verifier observed of each verified step. */
  steps: Record<string, JsonObject>;
  notes: { id: string; name?: string; value: Json; basis: 'own' | 'confirmed' | 'cited'; cites?: string }[];
  commitments: (CommitmentReport & { assumptions?: Assumption[]; rationale?: { text: string; wordsOf: string } })[];
  withheld: ContextReceipt['withheld'];
}

export interface Assignment {
  obligation: string;
  kind: string;
  deadline: string;
  epoch: number;
  receipt: string;
  input: JsonObject;
  context: AgentContext;
  ready: ReadyStep[];
  /** Evidence that the holder itself owes. */
  owed: { evidence: string; fields: Fields; due: string }[];
  /** For a job: its latest calls with their outcomes, whoever made them, oldest first. */
  calls?: CallReport[];
}

export interface AssignmentPage {
  assignments: Assignment[];
  /** Obligations that the agent no longer holds: it was fenced, or they ended. */
  revoked: string[];
  cursor: string;
  /** Whether the next page is there already. */
  more: boolean;
  leaseMs: number;
}

export type StepStateName =
  | 'not_started'
  | 'ready'
  | 'checking'
  | 'check_failed'
  | 'stale'
  | 'awaiting_approval'
  | 'executing'
  | 'verifying'
  | 'outcome_unknown'
  | 'repairing'
  | 'failed'
  | 'rechecking'
  | 'verified'
  | 'sent'
  | 'skipped'
  | 'resolved_manually';

/** A step's latest send: the intent, and the provider's claim. The step's verdict is the observation. */
export interface EffectReport {
  send: string;
  connector: string;
  /** The effect key, by which it can be found in the outside system. */
  key: string;
  /** Without personal and secret values. */
  request: JsonObject;
  reply?: { class: ReplyClass; summary: string };
}

export interface StepReport {
  id: string;
  state: StepStateName;
  verdict: Verdict['verdict'] | null;
  reason: Verdict['reason'] | null;
  differences?: Difference[];
  effect?: EffectReport;
  /** For operators: the provider's own reason for not taking the request. */
  providerSaid?: string;
  /** The sends that may still land. */
  unresolved?: string[];
  candidate?: string;
  checks?: CheckReport[];
}

/** Where an obligation stands. Only the status `DISCHARGED` says that the promise was kept. */
export interface ObligationStatus {
  id: string;
  kind: string;
  title?: string;
  status: Status;
  deadline: string;
  agent: string | null;
  epoch: number;
  /** Compensations that have begun follow the steps, as `STEP~undo`. */
  steps: StepReport[];
  blockers: Blocker[];
  /** What weakens the verdicts. */
  caveats: Caveat[];
  ending?: { outcome: Status; by: string; reason: string };
  /** Only once it has ended, and only where there is any. */
  leftStanding?: LeftStanding[];
  /** Set once its personal and secret values have been erased. */
  erased?: ErasureReport;
  commitments: CommitmentReport[];
  proposedDeadline?: { deadline: string; reason: string; by: string; revision: number };
  undeliveredNotices: { id: string; to: string; message: string; attempts: number; detail?: string }[];
  /** The latest refused messages. */
  refusals: { at: string; by: string; call: string; code: string; message: string }[];
}

export type WaitState =
  | 'done'
  | 'not_started'
  | 'running'
  | 'check_failed'
  | 'evidence_stale'
  | 'awaiting_evidence'
  | 'awaiting_decision'
  | 'outcome_unknown'
  | 'no_eligible_agent'
  | 'failed';

/** One thing in the graph of what waits on what. The first node is the obligation. */
export interface WaitNode {
  id: string;
  label: string;
  state: WaitState;
  waitsOn: string[];
  /** Of a step that has sent something and is not done. */
  effect?: EffectReport;
  /** As in a step's status. */
  differences?: Difference[];
  providerSaid?: string;
  message?: string;
  next?: string;
}

export interface Why {
  id: string;
  status: Status;
  blockers: Blocker[];
  caveats: Caveat[];
  nodes: WaitNode[];
}

/** Exactly what an approver is asked to approve. */
export interface ApprovalRequest {
  obligation: string;
  /** The obligation's, which may hold a caller's words. The decision binds the request, not this. */
  title?: string;
  step: string;
  action: string;
  /** Binds the candidate, the request and its target. The decision must repeat it. */
  subject: string;
  connector: string;
  /** Where it will be sent. An obligation that an earlier release opened has none. */
  target?: Target;
  /** As it will be sent, but for secrets. */
  request: JsonObject;
  candidate?: { digest: string; merge?: Merge; changed: string[]; changedCount: number };
  checks: CheckReport[];
  needed: number;
  approvedBy: string[];
  /** Only for people. A reviewing agent gets no text that it does not need. */
  about?: {
    kind: string;
    description?: string;
    /** Who asks. */
    agent?: string;
    /** Why this request needs approval. */
    rule: string;
    /** With a personal value only if the request holds it. */
    input: JsonObject;
    /** The values that the agent chose. */
    args: JsonObject;
    deadline: string;
  };
}

export interface NoteReport {
  id: string;
  name: string;
  type: NoteType;
  value: Json;
  source: string;
  agent: string;
  confirmedBy?: string;
  revoked: boolean;
}

/** The body of a webhook, and an item of a principal's inbox. */
export interface NoticeBody {
  type: string;
  timestamp: string;
  /** One line for a chat webhook. */
  text: string;
  data: {
    id: string;
    tenant: string;
    obligation: string;
    title?: string;
    /** The obligation in the console. It grants nothing. */
    url?: string;
    message: string;
    next: string;
    code?: string;
    artifact?: Envelope;
  };
}

export interface PrincipalReport {
  name: string;
  tenant: string;
  role: PrincipalRole;
  status: PrincipalStatus;
  groups: string[];
  profile?: AgentProfile;
  live?: boolean;
}
