/** The event log's format. Proofs carry it, so types and fields can be added but never changed. */
import type { BudgetEvents } from './budgets.js';
import type { Candidate, CandidateFault, Submission } from './candidate.js';
import type { Caveat } from './caveat.js';
import type { BlockerCode, Outcome, RefusalCode } from './codes.js';
import type { CommitmentStatus, ContinuityJudgment, PeerNews, Promised, Proposal } from './commitment.js';
import type { Declarations, ReplyClass } from './connector.js';
import type { Assumption, Continuity, Definition, Rung, RungAction } from './definition.js';
import type { Attestation, CheckOrder, CheckRecord } from './finding.js';
import type { Inherited, JobEvents, Parent } from './jobs.js';
import type { Json, Values } from './json.js';
import type { Ineligibility } from './principal.js';
import type { Target, TargetChange, Targets } from './target.js';
import type { MoveName } from './view.js';

/** `UNVERIFIED`: every step is done, but one has no contract, so nobody has read its effect. */
type Ending = 'DISCHARGED' | 'UNVERIFIED' | 'FAILED' | 'CANCELLED' | 'RESOLVED_MANUALLY';
export type Status = 'OPEN' | Ending;

/** The action that makes a step's own effect. Any other is a repair's id. */
export const OWN_ACTION = 'effect';

/** The holder of the grant under which calls and compensations run. No principal can have this name. */
export const SYSTEM = '(system)';
export const SENTINEL = '(sentinel)';

/** A compensation is tracked like a step, under its step's id plus this. */
export const UNDO_SUFFIX = '~undo';

export type FenceCause = 'silence' | 'lease' | 'quarantine' | 'retired' | 'handoff' | 'ending';
export type ExpectationKind = 'deadline' | 'evidence' | 'progress' | 'lease' | 'approval' | 'commitment' | 'answer';
export type Exclusion =
  'secret' | 'not_needed' | 'outside_text' | 'unconfirmed' | 'revoked' | 'expired' | 'quarantined';

/** What crossed to an agent and what stayed behind. Facts are named like references: `input.amount`. */
export interface ContextReceipt {
  digest: string;
  crossed: { fact: string; digest: string }[];
  withheld: { fact: string; digest: string; reason: Exclusion }[];
}

export type NoteType = 'fact' | 'conclusion' | 'quote';

/** Where a note's value came from. `cites` is a reference such as `evidence.slip.parcel`. */
export type Provenance = { source: 'evidence' | 'observation'; cites: string } | { source: 'outside' | 'agent' };

export interface Note {
  id: string;
  /** Both sealed: they are the agent's own text. */
  name: Json;
  value: Json;
  type: NoteType;
  provenance: Provenance;
  secret: boolean;
  agent: string;
  epoch: number;
  expiresAtMs?: number;
  /** The digest of the cited fact, if the value equalled it when the note was recorded. */
  matches?: string;
}

export type Addressee = { to: 'operators' } | { to: 'principal' | 'group' | 'reviewers'; name: string };

export interface Notice {
  id: string;
  type: 'reminder' | 'escalation' | 'request' | 'commitment';
  addressee: Addressee;
  message: string;
  next: string;
  code?: BlockerCode;
}

export interface Grant {
  epoch: number;
  agent: string;
  steps: string[];
  /** Moves only when an operator extends the deadline. `null` for the system grant. */
  notAfterMs: number | null;
  receipt: ContextReceipt;
}

export interface AgentOut {
  agent: string;
  reasons: Ineligibility[];
}

export type Advice =
  | { outcome: 'followed'; model: string; agent: string; cites: string[] }
  | { outcome: 'ineligible' | 'invented_citation' | 'malformed' | 'timeout' | 'unavailable'; model: string };

/** A step of a call that the provider refused, and whose record could show yet. */
export interface RefusedCall {
  call: string;
  step: string;
  key: string;
  /** When the call opened. */
  atMs: number;
}

/** A template's references with their values, and the digest of the template and these together. */
export interface Frozen {
  bindings: Values;
  digest: string;
}

export interface Claim {
  step: string;
  /** Such as `refund.1`. */
  send: string;
  action: string;
  generation: number;
  key: string;
  epoch: number;
  agent: string;
  receipt: string;
  connector: string;
  declarations: Declarations;
  /** From rules 2 on. */
  target?: Target;
  args: Values;
  request: Frozen;
  contract: Frozen;
  sendByMs: number;
  /** From rules 2: random, so that a worker can tell its own claim from an equal one. */
  nonce?: string;
}

export interface EventData extends BudgetEvents, JobEvents {
  opened: {
    ledger: string;
    tenant: string;
    id: string;
    definition: Definition;
    definitionDigest: string;
    version: number;
    input: Values;
    deadlineMs: number;
    evidenceDueMs: Record<string, number>;
    latestCommitmentDueMs?: number;
    /** Of the write sides, as far as they are known without another role's variables. */
    targets?: Targets;
    /** What lint warned of when it opened. */
    warnings?: Caveat[];
    /** The job that a call was made in. */
    job?: string;
    /** Set where that job is an obligation, one of whose steps opened this call. */
    parent?: Parent;
    /** Only in the undo of a call. */
    inherited?: Inherited;
    /** An earlier obligation in which a person refused the same `once` values, so that `when` excuses no approval. */
    deniedIn?: string;
    /** The earlier calls with the same `once` values whose refusal no read has confirmed. */
    refusedBefore?: RefusedCall[];
    /** Absent: 1. */
    rules?: number;
    by: string;
  };
  adopted: { kind: string; definitionDigest: string; input: Values; deadlineMs: number; rules?: number };
  refused: { by: string; call: string; code: RefusalCode; message: string };
  reported: { by: string; agent: string; detail: Json };
  deadline_proposed: { deadlineMs: number; reason: string; by: string; revision: number; message: string };
  deadline_answered: { accepted: boolean; deadlineMs: number; by: string; reason?: string };
  ending: { outcome: Exclude<Ending, 'DISCHARGED' | 'UNVERIFIED'>; by: string; reason: string };
  /** Someone cancelled the run in Temporal, where that only asks an operator. */
  cancel_requested: Record<string, never>;
  cancel_dismissed: { by: string };
  /** One kind of move failed again and again, and is not made until an operator has `taken_up` the obligation. */
  set_aside: { move: MoveName; cause: 'threw' | 'stopped' };
  taken_up: { by: string };
  look_requested: { by: string };
  ended: { status: Ending };

  unassigned: { out: AgentOut[] };
  granted: Grant & { ranked: string[]; out: AgentOut[]; advice?: Advice };
  fenced: { epoch: number; agent: string; cause: FenceCause; by: string };
  handoff_requested: { by: string; to?: string; reason?: string };
  revoked: { epoch: number; agent: string; cause: FenceCause; fencedSeq: number; fencedAtMs: number };
  handed_over: {
    from: { epoch: number; agent: string };
    to: { epoch: number; agent: string };
    receipt: ContextReceipt;
    inFlight: string[];
  };
  /** After a `change` of a value, a request that has been sent needs no new act to go out again. */
  receipt_issued: { epoch: number; receipt: ContextReceipt; cause?: 'change' };
  supplies_withdrawn: { agent: string; by: string };
  target_recorded: { connector: string; target: Target };
  change_accepted: { by: string; reason: string; change: string; values: string[]; targets: TargetChange[] };

  /** `epoch` is set where the holder owed it. */
  silence: {
    expectation: string;
    kind: ExpectationKind;
    owedBy: Addressee;
    what: string;
    dueAtMs: number;
    ladder: Required<Rung>[];
    epoch?: number;
  };
  rung: { expectation: string; index: number; action: RungAction };
  excused: { expectation: string; untilMs: number };
  notice_raised: Notice;
  notice_attempted: {
    id: string;
    outcome: 'delivered' | 'failed' | 'unaddressed' | 'gone';
    detail?: string;
    retryAfterMs?: number;
  };

  evidence: { evidence: string; by: string; fields: Values; message: string; holds: boolean };
  evidence_expired: { evidence: string };
  noted: Note;
  note_confirmed: { note: string; by: string };
  fact_revoked: { fact: string; by: string; reason: string };

  /** `confirms` is the key of a frozen request that a successor lets out again. */
  acted: {
    step: string;
    attempt: number;
    epoch: number;
    agent: string;
    action: string;
    args: Values;
    digest: string;
    confirms?: string;
  };
  act_voided: { step: string; code: BlockerCode; message: string };
  /** `connector` is set where a pause of that connector alone holds the step. */
  held: { step: string; code: BlockerCode; message: string; connector?: string };
  resumed: { step: string };
  turn_taken: { step: string };
  claimed: Claim;
  replied: {
    step: string;
    send: string;
    class: ReplyClass;
    summary: string;
    detail?: Json;
    retryAfterMs?: number;
    invalidInput?: true;
    /** The send never left, because the record of an earlier attempt had shown. */
    repeat?: true;
    /** The values of `${reply.NAME}`, and whether the record that they name was another effect's already. */
    located?: Values;
    taken?: boolean;
  };
  attested: Attestation;
  /** `duplicate` waives the last look before a retry. `values` are what a step that `happened` would have captured. */
  resolved: {
    by: string;
    finding: string;
    step?: string;
    sends: string[];
    then: 'retry' | 'happened' | 'close';
    duplicate?: boolean;
    values?: Values;
  };

  candidate_submitted: { step: string; by: string; submission: Submission };
  candidate_prepared: { step: string; submittedSeq: number; candidate: Candidate };
  candidate_refused: { step: string; submittedSeq: number; fault: CandidateFault; message: string; head?: string };
  check_ordered: CheckOrder;
  check_stalled: { step: string; check: string };
  check_recorded: CheckRecord;
  check_rerun: { step: string; check: string; by: string; reason: string };
  approval: { step: string; subject: string; by: string; approved: boolean; comment?: string };

  committed: Promised;
  commitments_listed: { epoch: number; agent: string; commitments: { id: string; revision: number; digest: string }[] };
  capabilities_aligned: { epoch: number; agent: string; capabilities: string[]; missing: Record<string, string[]> };
  continuity_applied: { epoch: number; continuity: Continuity; judgments: ContinuityJudgment[]; withheld: string[] };
  proposed: Proposal & { commitment: string; message: string };
  answered: { commitment: string; revision: number; answer: 'accept' | 'reject' | 'silence' | 'exhausted'; by: string };
  ruled: {
    commitment: string;
    by: string;
    reason: string;
    rationale?: string;
    assumptions?: Assumption[];
    judgment?: ContinuityJudgment;
  };
  commitment_closed: {
    commitment: string;
    status: Exclude<CommitmentStatus, 'open'>;
    by: string;
    reason: string;
    judgment?: ContinuityJudgment;
  };
  peer_notified: PeerNews & { commitment: string; peer: string; notice: string };
}

export type EventType = keyof EventData;

/** An event as a policy decides it, before the ledger places it in the chain. */
export type Draft<T extends EventType = EventType> = { [K in T]: { type: K; data: EventData[K] } }[T];

/** `hash` is the SHA-256 of the RFC 8785 form of the other five fields. `seq` starts at 1, with `prev` empty. */
export type LedgerEvent<T extends EventType = EventType> = Draft<T> & {
  seq: number;
  atMs: number;
  prev: string;
  hash: string;
};

/** The events that a message or move leads to, or why it is refused. No events: it was a repeat. */
export type Decision = Outcome<Draft[]>;

export const SIGNAL_CALLER = '(signal)';

/** Applies events to the state in hand, so that the next decision sees them. */
export type Append = (drafts: Draft[]) => void;
