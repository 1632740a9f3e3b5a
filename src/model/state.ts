/** The fold of an obligation's log. Only a cache holds it, so its shape may change with `STATE_VERSION`. */
import type { Candidate } from './candidate.js';
import type { Waiver } from './caveat.js';
import type { CommitmentState } from './commitment.js';
import type { Claim, EventData, EventType, FenceCause, Grant, Note, Notice, Status } from './events.js';
import type { Baseline, CheckOrder, CheckRecord, VerdictFinding } from './finding.js';
import type { Calls } from './jobs.js';
import type { Json, Values } from './json.js';
import type { TargetChange, Targets } from './target.js';

export const STATE_VERSION = 7;

type Placed<T> = T & Place;

/** A finding may be recorded long after `observedAtMs`, when the verifier began to read. */
type Attested<T> = Placed<T> & { chainSeq: number; observedAtMs: number };

interface Send {
  id: string;
  atMs: number;
  /** When its sender has given up, unless frozen. */
  settleByMs: number;
  reply?: Placed<EventData['replied']>;
}

export interface Effect extends Omit<Claim, 'step' | 'send' | 'agent' | 'contract' | 'sendByMs' | 'nonce'> {
  /** Without those that never left. An effect with none is released: nothing of it can be out there. */
  sends: Send[];
  unsent?: { sinceMs: number; atMs: number; summary: string; detail?: Json; retryAfterMs: number };
  seen: boolean;
  /** Its record was the fence and has gone, so an unanswered send can land again. */
  unfenced?: boolean;
  /** The epoch of the agent whose arguments it carries. `epoch` is that of its latest send. */
  firstEpoch: number;
  /** From rules 2 on: the changeable values that it rests on, and its step's revision when it was frozen. */
  used?: Values;
  revision?: number;
  /** It went to another target than its connector has now, so no boundary covers it. */
  elsewhere?: boolean;
  /** A repair that never left, and whose fault has changed since it was asked for. */
  overtaken?: boolean;
  /** Of a repair: the digest of the differences that it answered, and whether the reads showed the same after it. */
  answers?: string;
  inVain?: boolean;
}

/** What it takes to look for the record of an attempt. */
export type Attempt = Pick<StepState, 'effects' | 'contract' | 'baseline' | 'readAtMs'>;

/** An effect, as far as the log knows what became of it. */
export interface Trace {
  state: 'verified' | 'vouched' | 'wrong' | 'duplicate' | 'unknown';
  key: string;
}

export type Act = Placed<EventData['acted']>;

export interface CheckResult {
  order: CheckOrder;
  record?: CheckRecord;
}

export interface StepState {
  id: string;
  /** The digest of each accepted act. The next attempt is one more than their number. */
  acts: string[];
  act?: Act;
  before?: Attested<{ values?: Values; baseline?: Baseline; writtenBy?: string; stale?: true; detail?: string }>;
  /** When the reading began that its frozen contract rests on. */
  readAtMs?: number;
  /** Set while no other step may add to the same records. */
  turn?: Place;
  held?: EventData['held'];
  /** Set by the latest look, if it asked the next to wait. */
  pause?: { untilMs: number; busy: boolean };
  /** Since when it has been held without a break. */
  heldAtMs?: number;
  /** When an operator last asked for a look. */
  asked?: Place;
  voided?: EventData['act_voided'];
  /** Attempts that the provider rejected, or that could not pass the gate. */
  setbacks: number;
  /** The number of effects so far, over all attempts and repairs. */
  generation: number;
  sendCount: number;
  /** The current attempt: the step's own effect, then its repairs. */
  effects: Effect[];
  contract?: Claim['contract'];
  baseline?: Baseline;
  own?: string[][];
  /** An operator has allowed a new attempt, which waits for one more look for the old one. */
  retrying?: boolean;
  /** An operator says that the effect happened. */
  vouched?: Place;
  waivers?: Waiver[];
  /** What its findings have said were numbers too large for a double. */
  numbers?: string[];
  basisSeq: number;
  verdict?: Attested<VerdictFinding>;
  /** Set where the step has no contract, and the provider has acknowledged its request. */
  acknowledged?: true;
  /** When the step last became verified. */
  verifiedAtMs?: number;
  /** When the latest send, reply or failed recheck put the outcome in doubt. */
  doubtAtMs: number;
  captured: Values;
  /** When the step last moved, which is when an agent's time for it starts. */
  changedAtMs: number;
  /** When a hold on it was last lifted. */
  resumedAtMs?: number;
  /** How often trouble had passed: a verified step was put in doubt, or a hold was lifted. What follows is news again. */
  reopenings: number;
  /** Whether the verifier found a duplicate, and has not found it gone. */
  duplicated?: boolean;
  /** What a read has shown of a step that is not done, and no later read has found gone. */
  shown?: Trace;
  /** What the attempts left that an operator gave up. */
  abandoned?: Trace[];
  /** The attempts before the current one, since an operator last allowed a duplicate. */
  earlier?: Attempt[];
  calls?: Calls;
  skipped?: EventData['skipped'];
  /** The changeable values that its calls, or its being skipped, rest on. */
  used?: Values;

  /** `withdrawn`: its agent has been quarantined. */
  submission?: Placed<EventData['candidate_submitted']> & { withdrawn?: boolean };
  submissions: number;
  candidate?: Candidate;
  candidateRefusal?: EventData['candidate_refused'];
  /** The candidate that last failed a check, until one passes. */
  failedCandidate?: Pick<Candidate, 'digest' | 'merge'>;
  results: CheckResult[];
  orders: number;
  /** Checks on order that no runner has taken up. */
  stalled: string[];
  reruns: string[];
  approvals: Placed<EventData['approval']>[];
  /** The budgets that it may go over only with approval. */
  overBudget?: EventData['budget_exceeded'];
  /** Whether an approver has ever rejected one of its requests. */
  rejected?: boolean;
  /** When a decision was last withdrawn with its reviewer. */
  approvalLostAtMs?: number;
  /** How often a value that it needs has changed. */
  revision: number;
}

export interface EvidenceState {
  id: string;
  /** `sinceMs`: from when it has said this without a break. */
  current?: Placed<EventData['evidence']> & { sinceMs: number; lost?: 'expired' | 'revoked' };
  /** Where the holder supplies it: since when it has in this epoch, and the latest times in which it had expired. */
  own?: { epoch: number; sinceMs: number; lapses: { fromMs: number; toMs: number }[] };
  messages: { message: string; holds: boolean }[];
  /** How often accepted evidence was lost again, and when last. */
  losses: number;
  lostAtMs: number;
}

export type NoteState = Note & { confirmedBy?: string; revoked: boolean };

export type SilenceState = EventData['silence'] & { rungs: number; lastAtMs: number };

export type NoticeState = Placed<Notice> & {
  attempts: number;
  lastAtMs: number;
  unaddressed: boolean;
  /** Its receivers want no more deliveries. */
  gone?: boolean;
  retryAfterMs?: number;
  detail?: string;
};

type Opened = EventData['opened'];

export interface State extends Opened {
  seq: number;
  hash: string;
  atMs: number;
  openedAtMs: number;
  status: Status;
  endedAtMs?: number;
  adopted: boolean;
  /** What the log, its first event and a job's ended calls take in a proof. */
  bytes: number;
  openingBytes: number;
  callBytes?: number;
  aside?: Placed<EventData['set_aside']>[];
  /** Whether a call has drawn on its budgets. */
  reserved?: true;
  ending?: EventData['ending'];
  endingAtMs?: number;
  /** Set while a request to cancel it awaits an operator. */
  cancelRequestSeq?: number;
  /** When the deadline was last extended, or a request to cancel dismissed. */
  extendedAtMs: number;
  deadlineProposal?: EventData['deadline_proposed'];
  deadlineRevision: number;
  deadlineAccepted?: boolean;
  /** The digests of the signals that were taken as proposals. */
  signalledProposals: string[];

  epoch: number;
  /** `outdated`: a value has changed since its receipt. */
  grant?: Placed<Grant> & { outdated?: boolean };
  /** Every agent that has held it, and those replaced for silence. */
  holders: string[];
  barred: string[];
  /** The fences since a step was last verified. */
  bounces: { cause: FenceCause; heldMs: number }[];
  replace?: { cause: FenceCause; by: string };
  handoffTo?: string;
  handoffs: number;
  fence?: Placed<EventData['fenced']>;
  unassigned?: EventData['unassigned'];
  /** The current holder's, as of its succession. */
  capabilities: string[];
  /** The epoch for which the commitments were last judged. */
  judgedEpoch: number;

  steps: StepState[];
  evidence: EvidenceState[];
  /** By reference: the latest of each value that a step needs, and the latest that an operator has accepted. */
  values: Values;
  acceptedValues: Values;
  readTargets: Targets;
  targetChanges: TargetChange[];
  /** How many changes of a value or target there have been, and the id of the last that was accepted. */
  changes: number;
  lastAccepted?: string;
  notes: NoteState[];
  commitments: CommitmentState[];
  silences: SilenceState[];
  excuses: EventData['excused'][];
  /** The ids of all notices, and those not delivered yet. */
  raised: string[];
  notices: NoticeState[];
  refusals: Placed<EventData['refused']>[];
  refusedBy: string[];
  reports: number;

  /** The last event that an attestation must cover, and the last that the verifier found sound. */
  artifactSeq: number;
  attestedSeq: number;
  /** When the last event came that could have made it ready to end. */
  decidedAtMs: number;
  audit?: { seq: number; atMs: number; chainSeq: number; fault?: string };
}

export interface Place {
  seq: number;
  atMs: number;
}

/** What each type of event does to the state. A fold copies any part of an event that it will change later. */
export type Folds<T extends EventType> = { [K in T]: (state: State, data: EventData[K], place: Place) => void };
