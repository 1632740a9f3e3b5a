/** The ledger's tables. JSON is stored as text and flags as 0 or 1, so that both databases read alike. */
import type { CompiledQuery, Dialect, Generated, Kysely, QueryResult } from 'kysely';
import type { ChangeType } from '../model/change-log.js';
import type { Status } from '../model/events.js';
import type { Listing } from '../model/overview.js';
import type { PrincipalRole, PrincipalStatus, StrikeKind } from '../model/principal.js';
import type { Bell } from './bell.js';

/** In place of an SQLite file's path. */
export const IN_MEMORY = ':memory:';

export interface Tables {
  /** One row. */
  ledger: { id: string };
  pauses: { connector: string };
  /** `uptime_ms` is that machine's uptime at the same moment, or 0 if it is not known. */
  api_clock: { seen_at_ms: number; uptime_ms: Generated<number> };
  outages: { from_ms: number; to_ms: number };
  principals: {
    tenant: string;
    name: string;
    role: PrincipalRole;
    status: PrincipalStatus;
    token_hash: string;
    details: string;
    webhook_secret: string | null;
    lease_ms: number;
    lease_until_ms: number;
  };
  sessions: { secret_hash: string; kind: 'session' | 'link'; tenant: string; name: string; expires_at_ms: number };
  change_log: {
    tenant: string;
    seq: number;
    at_ms: number;
    author: string;
    type: ChangeType;
    subject: string;
    message: string;
  };
  agent_signals: { tenant: string; agent: string; kind: StrikeKind; at_ms: number };
  definitions: { tenant: string; kind: string; version: number; digest: string; body: string };
  obligations: {
    tenant: string;
    id: string;
    kind: string;
    status: Status;
    agent: string | null;
    /** Whether its holder is on the way out already. */
    replacing: number;
    /** Codes, each between commas. */
    blockers: string;
    state: string;
    state_version: number;
    /** `null` once erased. */
    salt: string | null;
    /** Who erased its values, and when. Without this, a value that cannot be read is damaged. */
    erasure: string | null;
    ended_at_ms: number | null;
    has_sealed: number;
    assignment_digest: string;
    changed_at_ms: number;
    /** Since when the workflow has owed something, and when the sweep next wakes it if that stays so. */
    due_at_ms: number | null;
    sweep_at_ms: number | null;
    /** When its oldest effect left that is not verified yet. */
    unverified_since_ms: number | null;
    /** Something outside the log has changed that a waiting move may care about. */
    nudged: number;
    /** The run that last adopted it under its own id. That run may have ended since. */
    run_id: string | null;
  };
  listings: Listing;
  events: { tenant: string; obligation: string; seq: number; body: string; artifact: string | null };
  /** Which obligation a digest stands for: `once` values, a request's id, or a link between calls. It can outlive an erasure. */
  taken_values: { tenant: string; digest: string; obligation: string };
  /** One row for each call, and one more for each other job that repeated it. `job` is empty for none. */
  calls: {
    tenant: string;
    obligation: string;
    job: string;
    tool: string;
    caller: string;
    repeated: number;
    at_ms: number;
  };
  /** What a call holds of a budget. `sent_ms` is when its window starts. */
  reservations: {
    tenant: string;
    obligation: string;
    pot: string;
    meter: string;
    label: string;
    amount: string;
    sent_ms: number;
  };
  /** What is left of an obligation that retention has deleted. Its id stays taken. */
  deleted: { tenant: string; id: string; remains: string };
  /** Each effect key that a deleted obligation claimed a send under, with the times of the first and of its ending. */
  deleted_effects: {
    key: string;
    tenant: string;
    obligation: string;
    step: string;
    connector: string;
    sent_ms: number;
    ended_ms: number;
  };
  /** Which logs name which files of the store. `tenant` is empty once that log has been deleted. */
  blob_uses: { tenant: string; obligation: string; digest: string; snapshot: number };
  /** At most one row: it tells whether a role has the secret that digests of personal values were made with. */
  digest_key: { only_row: number; fingerprint: string };
  /** At most one row, for the latest restore. `cleared_at_ms` is when the last run from before it had been terminated. */
  restores: { at_ms: number; lost_since_ms: number; until_ms: number; cleared_at_ms: number | null };
  lookouts: { tenant: string; obligation: string; step: string; body: string };
  sealed_values: { tenant: string; obligation: string; digest: string; value: string };
  /** Each agent's view of its obligations, ordered by a counter in `feed_heads`. */
  feed: { tenant: string; agent: string; obligation: string; position: number; revoked: number };
  feed_heads: { tenant: string; agent: string; position: number; load: number };
  turns: {
    tenant: string;
    obligation: string;
    step: string;
    place: string;
    selections: string;
    held: number;
    since_ms: number;
  };
  located: { place: string; mark: string; tenant: string; obligation: string; step: string; at_ms: number };
  /** `resume_ms` is where the next run starts. It is null for a run whose span was chosen by hand. */
  reconciliations: {
    tenant: string;
    run: string;
    name: string;
    outcome: string;
    at_ms: number;
    resume_ms: number | null;
    summary: string;
    signed: string | null;
    notice: string | null;
  };
  findings: {
    tenant: string;
    id: string;
    name: string;
    type: string;
    at_ms: number;
    body: string;
    accounted: string | null;
  };
  inbox: { tenant: string; position: number; address: string; obligation: string; seq: number };
}

export type Sql = Kysely<Tables>;

/** A connection or a transaction, with the row locks that its database needs. */
export interface Db {
  sql: Sql;
  /** SQLite has one writer, who holds every lock already. */
  locks: boolean;
  /** Runs a compiled query, as `sql` would. */
  run<Row>(query: CompiledQuery<Row>): Promise<QueryResult<Row>>;
}

/** What differs between SQLite and PostgreSQL in reaching them. */
export interface Engine {
  dialect: Dialect;
  /** For the whole database before any transaction, and for each transaction as it begins. */
  runnerFor: (sql: Sql) => Db['run'];
}

export interface Ledger extends Db {
  /** Random, so that two ledgers never make the same effect key. */
  id: string;
  /** A ledger in memory has none. */
  bell?: Bell;
  /** Runs `work` in a transaction, again if the database chose it to break a deadlock. */
  write<T>(work: (db: Db) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}
