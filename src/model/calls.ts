/** The `api`'s operations. HTTP routes, MCP tools, the SDK and the command line all follow this table. */
import type {
  ApprovalRequest,
  Assignment,
  AssignmentPage,
  CommitmentReport,
  NoteReport,
  NoticeBody,
  ObligationRow,
  ObligationStatus,
  PrincipalReport,
  Why,
} from './answers.js';
import type { LedgerEvent, NoteType, Provenance, Status } from './events.js';
import type { Json, JsonObject } from './json.js';
import type { PrincipalRole } from './principal.js';
import type { Proof, TrustedKeys } from './proof.js';

/** Shows that a call comes from the current grant. */
export interface Authority {
  epoch: number;
  receipt: string;
}

interface On {
  id: string;
}
interface OnStep extends On {
  step: string;
}
interface OnCommitment extends On {
  commitment: string;
}
interface Accepted {
  accepted: true;
}
type Nothing = Record<string, never>;
type Call<Input, Answer> = { input: Input; answer: Answer };

/** As in a definition: a map of matchers over the facts (`input.amount: {lte: 5}`), or free text. */
export type WrittenAssumption = string | JsonObject;

/** A promise to a peer, as an agent makes it. */
export interface CommitmentOffer {
  peer: string;
  terms: Json;
  due: string;
  capabilities?: string[];
  assumptions?: WrittenAssumption[];
  rationale?: string;
  /** The step whose verification fulfils it. Absent: the peer's confirmation. */
  step?: string;
}

/** A proposal of new terms for a commitment. Without `commitment`, it proposes `due` as the obligation's deadline. */
export interface Renegotiation {
  commitment?: string;
  terms?: Json;
  /** A duration or a zoned time, as written. */
  due?: string;
  reason: string;
}

/** An input joins the path's parameters with the query (GET) or the body (POST). Durations and times are text. */
export interface Calls {
  assignments: Call<{ after?: string; wait?: string }, AssignmentPage>;
  heartbeat: Call<Nothing, { leaseMs: number }>;
  assignment: Call<On, Assignment>;
  act: Call<OnStep & Authority & { attempt: number; action?: string; args?: JsonObject }, Accepted>;
  concede: Call<OnStep & Authority & { reason: string }, Accepted>;
  /** `messageId` tells a new submission from a repeat with the same fields. `text` is as in `start`. */
  submitEvidence: Call<
    On &
      Partial<Authority> & { evidence: string; fields: JsonObject; text?: Record<string, string>; messageId?: string },
    Accepted
  >;
  recordNote: Call<
    On &
      Authority & {
        name: string;
        type: NoteType;
        value: Json;
        provenance: Provenance;
        secret?: boolean;
        validFor?: string;
      },
    { note: string }
  >;
  reportInjection: Call<On & Partial<Authority> & { detail: string }, Accepted>;
  /** `files` maps each path to the SHA-256 of a blob uploaded with `PUT /v1/blobs/{sha256}`. */
  submitCandidate: Call<OnStep & Authority & { commit?: string; files?: Record<string, string> }, Accepted>;
  rerunCheck: Call<OnStep & Partial<Authority> & { check: string; reason: string }, Accepted>;
  recordCommitment: Call<OnCommitment & Authority & CommitmentOffer, Accepted>;
  renegotiate: Call<On & Partial<Authority> & Renegotiation, Accepted>;

  commitments: Call<On, { commitments: CommitmentReport[]; proposedDeadline?: ObligationStatus['proposedDeadline'] }>;
  answer: Call<
    On & {
      commitment?: string;
      revision: number;
      answer: 'accept' | 'reject' | 'counter';
      terms?: Json;
      due?: string;
      reason?: string;
    },
    Accepted
  >;
  confirmCommitment: Call<OnCommitment, Accepted>;
  rule: Call<
    OnCommitment & {
      ruling: 'honor' | 'disavow' | 'withdraw' | 'context';
      reason: string;
      assumptions?: WrittenAssumption[];
    },
    Accepted
  >;
  notices: Call<{ after?: string }, { notices: NoticeBody[]; cursor: string }>;
  approvals: Call<Nothing, { approvals: ApprovalRequest[] }>;
  approval: Call<OnStep, ApprovalRequest>;
  approve: Call<OnStep & { subject: string; approved: boolean; comment?: string }, Accepted>;

  /** `definition` is the document as written, parsed to JSON. */
  apply: Call<{ definition: JsonObject }, { kind: string; version: number; digest: string; changed: boolean }>;
  /** `text` holds values as typed on a command line, which the definition's types convert. */
  start: Call<On & { kind: string; input?: JsonObject; text?: Record<string, string> }, ObligationStatus>;
  status: Call<On, ObligationStatus>;
  why: Call<On, Why>;
  list: Call<
    { status?: Status; kind?: string; agent?: string; blocker?: string; after?: string },
    { obligations: ObligationRow[]; cursor: string | null }
  >;
  events: Call<On & { after?: number }, { events: LedgerEvent[] }>;
  notes: Call<On, { notes: NoteReport[] }>;
  confirmNote: Call<On & { note: string }, Accepted>;
  /** `fact` is `evidence.ID` or `notes.ID`. */
  revokeFact: Call<On & { fact: string; reason: string }, Accepted>;
  cancel: Call<On & { reason?: string }, Accepted>;
  /** A duration counts from now. */
  extend: Call<On & { deadline: string }, Accepted>;
  handoff: Call<On & { to?: string }, Accepted>;
  resolve: Call<On & { finding: string; then: 'retry' | 'close'; step?: string; sends?: string[] }, Accepted>;
  erase: Call<On, { erased: number }>;
  exportProof: Call<On, Proof>;
  keys: Call<Nothing, TrustedKeys>;

  addAgent: Call<
    {
      name: string;
      tenant?: string;
      capabilities: string[];
      lease?: string;
      jurisdiction?: string;
      trust?: number;
      kinds?: string[];
      protocol?: number;
      webhook?: string;
    },
    { token: string; webhookSecret?: string }
  >;
  addPrincipal: Call<
    {
      name: string;
      tenant?: string;
      role: Exclude<PrincipalRole, 'agent'>;
      groups?: string[];
      email?: string;
      webhook?: string;
    },
    { token: string; webhookSecret?: string }
  >;
  principals: Call<{ tenant?: string }, { principals: PrincipalReport[] }>;
  /** Only agents can be quarantined or drained. */
  setStanding: Call<
    { name: string; tenant?: string; change: 'quarantine' | 'drain' | 'retire' | 'reinstate' },
    { fenced: string[] }
  >;
  rotateToken: Call<{ name: string; tenant?: string }, { token: string }>;
  pause: Call<{ connector?: string }, { paused: string[] }>;
  resume: Call<{ connector?: string }, { paused: string[] }>;
}

export type CallName = keyof Calls;
export type CallInput<N extends CallName> = Calls[N]['input'];
export type CallAnswer<N extends CallName> = Calls[N]['answer'];

interface Route {
  method: 'GET' | 'POST';
  path: string;
  status: 200 | 201 | 202;
  /** Who may call. Each operation narrows this further. */
  roles: readonly PrincipalRole[];
}

const AGENT = ['agent'] as const;
const OPERATOR = ['operator'] as const;
const WORKERS = ['agent', 'operator'] as const;
const PEOPLE = ['operator', 'approver', 'peer'] as const;
const DECIDERS = ['approver', 'agent'] as const;
const ANYONE = ['agent', 'operator', 'approver', 'peer'] as const;
const ONE = '/v1/obligations/{id}';
const STEP = `${ONE}/steps/{step}`;

const get = (path: string, roles: Route['roles']): Route => ({ method: 'GET', path, status: 200, roles });
const post = (path: string, roles: Route['roles'], status: Route['status'] = 202): Route => ({
  method: 'POST',
  path,
  status,
  roles,
});

export const ROUTES: Record<CallName, Route> = {
  assignments: get('/v1/assignments', AGENT),
  heartbeat: post('/v1/heartbeat', AGENT, 200),
  assignment: get(`${ONE}/assignment`, AGENT),
  act: post(`${STEP}/act`, AGENT),
  concede: post(`${STEP}/concede`, AGENT),
  submitEvidence: post(`${ONE}/evidence/{evidence}`, ANYONE),
  recordNote: post(`${ONE}/notes`, AGENT),
  reportInjection: post(`${ONE}/injection`, WORKERS),
  submitCandidate: post(`${STEP}/candidate`, AGENT),
  rerunCheck: post(`${STEP}/checks/{check}/rerun`, WORKERS),
  recordCommitment: post(`${ONE}/commitments/{commitment}`, AGENT),
  renegotiate: post(`${ONE}/renegotiate`, WORKERS),

  commitments: get(`${ONE}/commitments`, PEOPLE),
  answer: post(`${ONE}/answer`, PEOPLE),
  confirmCommitment: post(`${ONE}/commitments/{commitment}/confirm`, PEOPLE),
  rule: post(`${ONE}/commitments/{commitment}/ruling`, OPERATOR),
  notices: get('/v1/notices', ANYONE),
  approvals: get('/v1/approvals', DECIDERS),
  approval: get(`${STEP}/approval`, [...DECIDERS, 'operator']),
  approve: post(`${STEP}/approval`, DECIDERS),

  apply: post('/v1/definitions', OPERATOR, 200),
  start: post('/v1/obligations', OPERATOR, 201),
  status: get(ONE, WORKERS),
  why: get(`${ONE}/why`, OPERATOR),
  list: get('/v1/obligations', OPERATOR),
  events: get(`${ONE}/events`, OPERATOR),
  notes: get(`${ONE}/notes`, PEOPLE),
  confirmNote: post(`${ONE}/notes/{note}/confirm`, PEOPLE),
  revokeFact: post(`${ONE}/revoke`, PEOPLE),
  cancel: post(`${ONE}/cancel`, OPERATOR),
  extend: post(`${ONE}/extend`, OPERATOR),
  handoff: post(`${ONE}/handoff`, OPERATOR),
  resolve: post(`${ONE}/resolve`, OPERATOR),
  erase: post(`${ONE}/erase`, OPERATOR, 200),
  exportProof: get(`${ONE}/proof`, OPERATOR),
  keys: get('/v1/keys', ANYONE),

  addAgent: post('/v1/agents', OPERATOR, 201),
  addPrincipal: post('/v1/principals', OPERATOR, 201),
  principals: get('/v1/principals', OPERATOR),
  setStanding: post('/v1/principals/{name}/standing', OPERATOR, 200),
  rotateToken: post('/v1/principals/{name}/token', OPERATOR, 200),
  pause: post('/v1/pause', OPERATOR, 200),
  resume: post('/v1/resume', OPERATOR, 200),
};
