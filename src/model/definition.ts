/**
 * A definition in the form that the ledger pins: defaults filled in, durations in milliseconds,
 * conditions flattened. Proofs carry this form, so fields can be added but never changed.
 */
import type { JobParts } from './jobs.js';
import type { Json, JsonObject, Sensitivity } from './json.js';
import type { ToolParts } from './tools.js';

/** JSON in whose strings `${root.name}` is a reference and `$${` is a literal `${`. */
export type Template = JsonObject;

export type FieldType = 'string' | 'integer' | 'number' | 'boolean' | 'object' | 'array';

export interface Field {
  type: FieldType;
  /** Kept only in a tool's input, where a model reads it. */
  description?: string;
  /** Bounds a number's value, or the length of a string or array. */
  min?: number;
  max?: number;
  oneOf?: Json[];
  /** A regular expression that the whole of a string must match. */
  pattern?: string;
  /** What each item of an array is, and what an object holds. Absent: anything. */
  items?: Field;
  fields?: Fields;
  /** Makes the field optional. */
  default?: Json;
  sensitivity?: Sensitivity;
}

export type Fields = Record<string, Field>;

/** A duration from the obligation's start, an absolute time, or an input that holds either. */
export type When = { afterMs: number } | { atMs: number } | { input: string };

export type Operator = 'eq' | 'ne' | 'gt' | 'gte' | 'lt' | 'lte' | 'in' | 'contains';

/** Holds when `record[pointer] OP value + plus - minus`. The operands may hold references. */
export interface Condition {
  /** A JSON Pointer into a record, or into the obligation's facts (`/input/amount`). */
  pointer: string;
  op: Operator;
  value: Json;
  plus?: Json;
  minus?: Json;
  /** `text`: the very same text, never a number of that value. `set`: the same members in any order. */
  as?: 'text' | 'set';
  /** A JSON Pointer to what names a member of a list, such as `/name`. */
  by?: string;
  ignore?: ('case' | 'space' | 'entities' | 'added')[];
  /** What a missing or null field stands for. */
  ifMissing?: Json;
}

export type RungAction = 'remind' | 'replace' | 'escalate' | 'fail';

export interface Rung {
  action: RungAction;
  /** The wait before this rung. Absent: none for the first, else a quarter of the time allowed. */
  waitMs?: number;
}

export interface Clause {
  /** Absent: the connector that makes the effect. */
  connector?: string;
  read: Template;
  where: Condition[];
  count: number;
  expect: Condition[];
  /** A record that meets all of these (if there are any) is not final yet. */
  pending: Condition[];
  /** Name to JSON Pointer: values of the matched record that later steps and repairs can use. */
  capture: Record<string, string>;
}

/** One value that the verifier reads before the effect, as `${before.ID}`. */
export interface BeforeReading {
  id: string;
  connector?: string;
  read: Template;
  where: Condition[];
  pointer: string;
}

export interface Diagnostic {
  id: string;
  connector?: string;
  read: Template;
  where: Condition[];
  /** Name to JSON Pointer. Only these values leave the verifier. */
  fields: Record<string, string>;
}

export interface Repair {
  id: string;
  connector: string;
  /** The failures that it is for. Empty: any but `integrity`. */
  for: ('absent' | 'partial' | 'mismatch' | 'duplicate')[];
  args: Fields;
  effect: Template;
}

/** An effect with its contract: what a step and a compensation have in common. */
export interface Work {
  connector: string;
  effect: Template;
  before: BeforeReading[];
  /** Empty for `contract: none`, which only a tool's step may have. */
  contract: Clause[];
  unchecked: string[];
  patienceMs: number;
  /** The effect only sets a state, although its request could be one that adds a record. */
  sets?: boolean;
  /** Name to a JSON Pointer into the reply, or to `Location`: the values of `${reply.NAME}`. */
  locate?: Record<string, string>;
}

export interface Compensation extends Work {
  /** Also undo an effect that was seen but failed its contract. */
  evenIfFailed: boolean;
}

export interface CandidateSpec {
  type: 'git' | 'files';
  /** For git: the branch to advance, and the branch that must still point at the commit. May hold references. */
  base?: string;
  source?: string;
  /** Globs that a candidate may change after a failed check. Absent: any path. */
  repairPaths?: string[];
}

export interface ApprovalSpec {
  /** People of this group decide, or in automatic mode, agents with the capability `reviewer`. */
  group?: string;
  reviewer?: string;
  count: number;
  /** Needed if all of `when` holds or a path in `paths` changes; always if both are empty. */
  when: Condition[];
  paths: string[];
  validForMs?: number;
  withinMs: number;
  onSilence: Rung[];
}

export interface Step extends Work, JobParts {
  id: string;
  /** Ids of evidence and steps. */
  needs: string[];
  /** The step is skipped unless all of these hold. */
  when?: Condition[];
  /** Inputs that the agent needs for this step although no reference names them. */
  uses: string[];
  args: Fields;
  recheckMs?: number;
  /** Later steps wait for the recheck. */
  recheckWaits?: boolean;
  diagnostics: Diagnostic[];
  repairs: Repair[];
  repairAttempts: number;
  compensation?: Compensation;
  candidate?: CandidateSpec;
  checks: string[];
  approval?: ApprovalSpec;
}

/** Under `locate`, the header of that name. */
export const LOCATION = 'Location';

/** `from: agent` means whoever holds the obligation. */
export const HOLDER = 'agent';

export interface EvidenceSpec {
  id: string;
  from: string;
  /** Absent: the obligation's deadline. */
  due?: When;
  graceMs: number;
  fields: Fields;
  expect: Condition[];
  validForMs?: number;
  onSilence: Rung[];
}

export interface AgentSpec {
  capabilities: string[];
  /** Empty: any. */
  jurisdictions: string[];
  minTrust: number;
  protocol: number;
  progressMs: number;
  onSilence: Rung[];
  maxSuccessions: number;
}

type ContinuityPolicy = 'HONOR_ALL' | 'REVALIDATE_EACH' | 'DISAVOW_ALL';

export interface Continuity {
  policy: ContinuityPolicy;
  requireContext: boolean;
  renegotiateFirst: boolean;
  /** How long a peer has to answer before being chased; then as long again. */
  answerWithinMs: number;
  rounds: number;
}

/** Conditions on the obligation's facts, or free text, which cannot be revalidated. */
export type Assumption = Condition | { text: string };

export interface CommitmentSpec {
  id: string;
  peer: string;
  /** May hold references to input that is neither personal nor secret. */
  terms: Json;
  due: When;
  capabilities: string[];
  /** Absent: unknown, which counts as missing context. Empty: none. */
  assumptions?: Assumption[];
  rationale?: string;
  /** The step whose verification fulfils it. Absent: the peer's confirmation. */
  step?: string;
  selfEnforcing: boolean;
  onSilence: Rung[];
}

/** What the holder may promise by itself. */
interface CommitmentLimits {
  peers: string[];
  max: number;
  /** The latest due time. Absent: the obligation's deadline. */
  latestDue?: When;
}

export interface Definition extends ToolParts {
  surety: 1;
  kind: string;
  description?: string;
  /** Features that a reader must know, or else refuse the definition and its proofs. */
  requires: string[];
  input: Fields;
  deadline: When;
  graceMs: number;
  /** The ladder for the deadline. */
  onSilence: Rung[];
  agent: AgentSpec;
  evidence: EvidenceSpec[];
  steps: Step[];
  /** Principals, besides operators, who may confirm an agent's note. */
  notesConfirmedBy: string[];
  commitments: CommitmentSpec[];
  mayCommit?: CommitmentLimits;
  continuity: Continuity;
}

/** The values that `requires` may hold. */
export const KNOWN_FEATURES: readonly string[] = ['succession', 'repair', 'candidates', 'commitments'];

/** What JSON Schema calls a field's `min` and `max`. */
export const BOUND_KEYWORDS: Partial<Record<Field['type'], [least: string, most: string]>> = {
  string: ['minLength', 'maxLength'],
  array: ['minItems', 'maxItems'],
  integer: ['minimum', 'maximum'],
  number: ['minimum', 'maximum'],
};
