/** Each call's route, roles and types: all that the client needs. `calls/table.ts` has the server's half. */
import type {
  ApprovalRequest,
  Assignment,
  AssignmentPage,
  CommitmentReport,
  NoteReport,
  NoticeBody,
  ObligationStatus,
  PrincipalReport,
  Why,
} from './answers.js';
import { BUDGET_ROUTES } from './budgets.js';
import type { LintWarning } from './caveat.js';
import { CHANGE_LOG_ROUTES } from './change-log.js';
import type { LedgerEvent, NoteType, Provenance } from './events.js';
import { JOB_ROUTES } from './jobs.js';
import type { Json, JsonObject } from './json.js';
import { OVERVIEW_ROUTES } from './overview.js';
import type { PrincipalRole } from './principal.js';
import type { Proof, TrustedKeys } from './proof.js';
import { RETENTION_ROUTES } from './retention.js';
import { RECONCILIATION_ROUTES } from './reconciliation.js';
import { AGENT, ANYONE, DECIDERS, get, ONE, OPERATOR, PEOPLE, post, STEP, WORKERS } from './route.js';
import type { Nothing, On, OnCommitment, OnStep } from './route.js';
import { SIGN_IN_ROUTES } from './sign-in.js';
import { TOOL_ROUTES } from './tools.js';

/** Shows that a call comes from the current grant. */
export interface Authority {
  epoch: number;
  receipt: string;
}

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
export const ROUTES = {
  ...TOOL_ROUTES,
  ...JOB_ROUTES,
  ...BUDGET_ROUTES,
  ...OVERVIEW_ROUTES,
  assignments: get<{ after?: string; wait?: string }, AssignmentPage>('/v1/assignments', AGENT),
  heartbeat: post<Nothing, { leaseMs: number }>('/v1/heartbeat', AGENT, 200),
  assignment: get<On, Assignment>(`${ONE}/assignment`, AGENT),
  act: post<OnStep & Authority & { attempt: number; action?: string; args?: JsonObject }>(`${STEP}/act`, AGENT),
  concede: post<OnStep & Authority & { reason: string }>(`${STEP}/concede`, AGENT),
  /** `messageId` tells a new submission from a repeat with the same fields. `text` is as in `start`. */
  submitEvidence: post<
    On &
      Partial<Authority> & { evidence: string; fields: JsonObject; text?: Record<string, string>; messageId?: string }
  >(`${ONE}/evidence/{evidence}`, ANYONE),
  recordNote: post<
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
  >(`${ONE}/notes`, AGENT),
  reportInjection: post<On & Partial<Authority> & { detail: string }>(`${ONE}/injection`, WORKERS),
  /** `files` maps each path to the SHA-256 of a blob uploaded with `PUT /v1/blobs/{sha256}`. */
  submitCandidate: post<OnStep & Authority & { commit?: string; files?: Record<string, string> }>(
    `${STEP}/candidate`,
    AGENT,
  ),
  rerunCheck: post<OnStep & Partial<Authority> & { check: string; reason: string }>(
    `${STEP}/checks/{check}/rerun`,
    WORKERS,
  ),
  recordCommitment: post<OnCommitment & Authority & CommitmentOffer>(`${ONE}/commitments/{commitment}`, AGENT),
  renegotiate: post<On & Partial<Authority> & Renegotiation>(`${ONE}/renegotiate`, WORKERS),

  commitments: get<On, { commitments: CommitmentReport[]; proposedDeadline?: ObligationStatus['proposedDeadline'] }>(
    `${ONE}/commitments`,
    PEOPLE,
  ),
  answer: post<
    On & {
      commitment?: string;
      revision: number;
      answer: 'accept' | 'reject' | 'counter';
      terms?: Json;
      due?: string;
      reason?: string;
    }
  >(`${ONE}/answer`, PEOPLE),
  confirmCommitment: post<OnCommitment & { revision?: number }>(`${ONE}/commitments/{commitment}/confirm`, PEOPLE),
  rule: post<
    OnCommitment & {
      revision?: number;
      ruling: 'honor' | 'disavow' | 'withdraw' | 'context';
      reason: string;
      assumptions?: WrittenAssumption[];
    }
  >(`${ONE}/commitments/{commitment}/ruling`, OPERATOR),
  notices: get<{ after?: string }, { notices: NoticeBody[]; cursor: string }>('/v1/notices', ANYONE),
  approvals: get<Nothing, { approvals: ApprovalRequest[] }>('/v1/approvals', DECIDERS),
  approval: get<OnStep, ApprovalRequest>(`${STEP}/approval`, [...DECIDERS, 'operator']),
  approve: post<OnStep & { subject: string; approved: boolean; comment?: string }>(`${STEP}/approval`, DECIDERS),

  /** `definition` is the document as written, parsed to JSON. */
  apply: post<
    { definition: JsonObject },
    { kind: string; version: number; digest: string; changed: boolean; warnings?: LintWarning[] }
  >('/v1/definitions', OPERATOR, 200),
  /** `text` holds values as typed on a command line, which the definition's types convert. */
  start: post<On & { kind: string; input?: JsonObject; text?: Record<string, string> }, ObligationStatus>(
    '/v1/obligations',
    OPERATOR,
    201,
  ),
  status: get<On, ObligationStatus>(ONE, WORKERS),
  why: get<On, Why>(`${ONE}/why`, OPERATOR),
  events: get<On & { after?: number }, { events: LedgerEvent[] }>(`${ONE}/events`, OPERATOR),
  notes: get<On, { notes: NoteReport[] }>(`${ONE}/notes`, PEOPLE),
  confirmNote: post<On & { note: string }>(`${ONE}/notes/{note}/confirm`, PEOPLE),
  /** `fact` is `evidence.ID` or `notes.ID`. */
  revokeFact: post<On & { fact: string; reason: string }>(`${ONE}/revoke`, PEOPLE),
  cancel: post<On & { reason?: string }>(`${ONE}/cancel`, OPERATOR),
  look: post<On>(`${ONE}/look`, OPERATOR),
  /** A duration counts from now. */
  extend: post<On & { deadline: string; reason?: string }>(`${ONE}/extend`, OPERATOR),
  handoff: post<On & { to?: string; reason?: string }>(`${ONE}/handoff`, OPERATOR),
  resolve: post<
    On & {
      finding: string;
      then: 'retry' | 'happened' | 'close';
      step?: string;
      sends?: string[];
      duplicate?: boolean;
      values?: JsonObject;
    }
  >(`${ONE}/resolve`, OPERATOR),
  /** `change` comes from the blocker's action. */
  acceptChange: post<On & { reason: string; change?: string }>(`${ONE}/accept`, OPERATOR),
  ...RETENTION_ROUTES,
  exportProof: get<On, Proof>(`${ONE}/proof`, OPERATOR),
  keys: get<Nothing, TrustedKeys>('/v1/keys', ANYONE),

  addAgent: post<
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
  >('/v1/agents', OPERATOR, 201),
  /** Answers with all that the agent now has. */
  addCapabilities: post<{ name: string; tenant?: string; capabilities: string[] }, { capabilities: string[] }>(
    '/v1/principals/{name}/capabilities',
    OPERATOR,
    200,
  ),
  addPrincipal: post<
    {
      name: string;
      tenant?: string;
      role: Exclude<PrincipalRole, 'agent'>;
      groups?: string[];
      email?: string;
      webhook?: string;
    },
    { token: string; webhookSecret?: string }
  >('/v1/principals', OPERATOR, 201),
  principals: get<{ tenant?: string }, { principals: PrincipalReport[] }>('/v1/principals', OPERATOR),
  /** Only agents can be quarantined or drained. */
  setStanding: post<
    { name: string; tenant?: string; change: 'quarantine' | 'drain' | 'retire' | 'reinstate' },
    { fenced: string[] }
  >('/v1/principals/{name}/standing', OPERATOR, 200),
  rotateToken: post<{ name: string; tenant?: string }, { token: string }>('/v1/principals/{name}/token', OPERATOR, 200),
  pause: post<{ connector?: string }, { paused: string[] }>('/v1/pause', OPERATOR, 200),
  resume: post<{ connector?: string; id?: string }, { paused: string[] }>('/v1/resume', OPERATOR, 200),
  ...SIGN_IN_ROUTES,
  ...CHANGE_LOG_ROUTES,
  ...RECONCILIATION_ROUTES,
};

export const BLOB_PATH = '/v1/blobs/{sha256}';

export type CallName = keyof typeof ROUTES;
export type Calls = { [N in CallName]: NonNullable<(typeof ROUTES)[N]['types']> };
export type CallInput<N extends CallName> = Calls[N]['input'];
export type CallAnswer<N extends CallName> = Calls[N]['answer'];

/** Splits a call's input into the path's parameters and the query or body. `segment` checks and escapes a parameter. */
export function httpRequestOf(
  name: CallName,
  input: object,
  segment: (parameter: string, value: unknown) => string,
): { method: (typeof ROUTES)[CallName]['method']; path: string; body?: object } {
  const { method, path: pattern } = ROUTES[name];
  const rest = new Map<string, unknown>(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = pattern.replace(/\{(\w+)\}/g, (_, parameter: string) => {
    const value = rest.get(parameter);
    rest.delete(parameter);
    return segment(parameter, value);
  });
  if (method === 'POST') return { method, path, body: Object.fromEntries(rest) };
  const query = new URLSearchParams([...rest].map(([key, value]): [string, string] => [key, String(value)])).toString();
  return { method, path: query ? `${path}?${query}` : path };
}
