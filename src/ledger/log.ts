/** One obligation's log: reading it, and appending to it under its row's lock. */
import { randomBytes } from 'node:crypto';
import type { Selectable, SelectQueryBuilder } from 'kysely';
import type { Draft, LedgerEvent } from '../model/events.js';
import { found, jsonIn } from '../model/json.js';
import type { Ref } from '../model/principal.js';
import { ARTIFACTS, type Entry, type Envelope } from '../model/proof.js';
import type { Erasure } from '../model/retention.js';
import { STATE_VERSION, type State } from '../model/state.js';
import { link } from '../policies/kernel/digest.js';
import { apply, begin } from '../policies/kernel/fold.js';
import { Vault } from '../policies/vault.js';
import { signEvent } from '../proof/artifacts.js';
import type { Signer } from '../proof/keys.js';
import { noteBlobs } from './blobs.js';
import { prepared } from './prepared.js';
import { entryOf, pages, readStored } from './stored.js';
import type { Db, Tables } from './tables.js';

export type Row = Selectable<Tables['obligations']>;

/** What the row says of the state, for lists and for the sweep. */
export type Index = Pick<
  Row,
  'agent' | 'replacing' | 'blockers' | 'assignment_digest' | 'due_at_ms' | 'sweep_at_ms' | 'unverified_since_ms'
>;

const ROWS_PER_INSERT = 100;
const MAX_EVENTS_ALONG = 8;

export class Log {
  /** Appended since it was loaded, and not saved yet. */
  readonly added: Entry[] = [];

  constructor(
    readonly row: Row,
    readonly state: State,
    readonly vault: Vault,
    /** One time for the whole transaction, never before the last event's. */
    readonly nowMs: number,
    private readonly signer?: Signer,
  ) {}

  readonly append = (drafts: readonly Draft[]): void => {
    for (const draft of drafts) this.place(draft, (event) => (ARTIFACTS[event.type] ? this.sign(event) : undefined));
  };

  /** For an event whose artifact another role has signed. */
  appendSigned(draft: Draft, artifact: Envelope): void {
    this.place(draft, () => artifact);
  }

  private place(draft: Draft, artifactOf: (event: LedgerEvent) => Envelope | undefined): void {
    // Through JSON, so that the state in hand is the one that a later fold of the stored event gives.
    const event = link(JSON.parse(JSON.stringify(draft)) as Draft, this.state, this.nowMs);
    apply(this.state, event);
    this.added.push({ event, artifact: artifactOf(event) });
  }

  private sign(event: LedgerEvent): Envelope {
    if (!this.signer) throw new Error(`Only the orchestrator can append a "${event.type}" event.`);
    const { ledger, tenant, id } = this.state;
    return signEvent(event, { ledger, obligation: { tenant, id } }, this.signer);
  }
}

export function newSalt(): string {
  return randomBytes(32).toString('hex');
}

const insertRow = prepared(({ sql }, row: Row) =>
  sql
    .insertInto('obligations')
    .values(row)
    .onConflict((it) => it.doNothing()),
);

/** Starts a log from its opening events. `undefined`: the id is taken. */
export async function createLog(
  db: Db,
  salt: string,
  vault: Vault,
  [opened, ...rest]: Draft[],
  nowMs: number,
  signer?: Signer,
): Promise<Log | undefined> {
  const event = opened && link(opened, undefined, nowMs);
  const state = begin(event);
  const row: Row = {
    tenant: state.tenant,
    id: state.id,
    kind: state.definition.kind,
    status: state.status,
    agent: null,
    replacing: 0,
    blockers: '',
    state: '',
    state_version: STATE_VERSION,
    salt,
    erasure: null,
    ended_at_ms: null,
    has_sealed: 0,
    assignment_digest: '',
    changed_at_ms: nowMs,
    due_at_ms: null,
    sweep_at_ms: null,
    unverified_since_ms: null,
    nudged: 0,
    run_id: null,
  };
  if (!event || !(await insertRow(db, row)).numAffectedRows) return undefined;
  const log = new Log(row, state, vault, nowMs, signer);
  log.added.push({ event });
  log.append(rest);
  return log;
}

export interface Loading {
  now: () => number;
  lock?: boolean;
  signer?: Signer;
}

function rowOf({ sql }: Db, { tenant, id }: Ref): SelectQueryBuilder<Tables, 'obligations', Row> {
  return sql.selectFrom('obligations').selectAll().where('tenant', '=', tenant).where('id', '=', id);
}

const selectRow = prepared(rowOf);
const lockRow = prepared((db, ref: Ref) => rowOf(db, ref).forUpdate());

export async function loadLog(
  db: Db,
  { tenant, id }: Ref,
  { now, lock = false, signer }: Loading,
): Promise<Log | undefined> {
  const [row] = (await (lock && db.locks ? lockRow : selectRow)(db, { tenant, id })).rows;
  if (!row) return undefined;
  const cached = row.state_version === STATE_VERSION ? (JSON.parse(row.state) as State) : undefined;
  const state = cached?.bytes === undefined ? await foldStored(db, row) : cached;
  // The clock is read after the lock is won, however long that took.
  return new Log(row, state, await loadVault(db, row), Math.max(now(), state.atMs), signer);
}

/** For a cached state that an earlier version wrote. */
async function foldStored(db: Db, ref: Ref): Promise<State> {
  let state: State | undefined;
  for await (const rows of pages(db, ref, 0)) {
    for (const { event } of rows.map(entryOf)) {
      if (state) apply(state, event);
      else state = begin(event);
    }
  }
  return state ?? begin(undefined);
}

const selectSealed = prepared(({ sql }, { tenant, id }: Ref) =>
  sql.selectFrom('sealed_values').select(['digest', 'value']).where('tenant', '=', tenant).where('obligation', '=', id),
);

async function loadVault(db: Db, { tenant, id, salt, erasure, has_sealed }: Row): Promise<Vault> {
  if (salt === null) return new Vault('', new Map(), erasure === null ? undefined : (JSON.parse(erasure) as Erasure));
  const rows = has_sealed ? (await selectSealed(db, { tenant, id })).rows : [];
  if (has_sealed && rows.length === 0) {
    // Without a lock, an erasure may have come between the two reads.
    const [row] = (await selectRow(db, { tenant, id })).rows;
    if (row?.salt === null) return loadVault(db, row);
  }
  // A value that is no longer JSON is as damaged as one that was changed.
  return new Vault(salt, new Map(rows.map(({ digest, value }) => [digest, jsonIn(value) ?? null])));
}

type EventRow = Tables['events'];

/** The columns of several events. */
interface Columns {
  seqs: number[];
  bodies: string[];
  artifacts: (string | null)[];
}

const insertEvent = prepared(({ sql }, event: EventRow) => sql.insertInto('events').values(event));

const updateRow = prepared(
  ({ sql }, { tenant, id, seqs, bodies, artifacts, ...changes }: Ref & Partial<Row> & Columns) => {
    const events = seqs.map((seq, at) => ({
      tenant,
      obligation: id,
      seq,
      body: found(bodies[at], 'event'),
      artifact: artifacts[at],
    }));
    const from = events.length > 0 ? sql.with('added', (it) => it.insertInto('events').values(events)) : sql;
    return from.updateTable('obligations').set(changes).where('tenant', '=', tenant).where('id', '=', id);
  },
);

export async function saveLog(db: Db, log: Log, index: Index): Promise<void> {
  const { row, state, added, vault } = log;
  const of = { tenant: row.tenant, obligation: row.id };
  const events = added.map(({ event, artifact }) => ({
    ...of,
    seq: event.seq,
    body: JSON.stringify(event),
    artifact: artifact ? JSON.stringify(artifact) : null,
  }));
  // On PostgreSQL, the usual few go with the row's update.
  const along = db.locks && events.length <= MAX_EVENTS_ALONG ? events : [];
  for (let at = along.length; at < events.length; at += ROWS_PER_INSERT) {
    const some = events.slice(at, at + ROWS_PER_INSERT);
    // Only PostgreSQL has round trips to save.
    if (db.locks) await db.sql.insertInto('events').values(some).execute();
    else for (const event of some) await insertEvent(db, event);
  }
  await noteBlobs(
    db.sql,
    row,
    added.map(({ event }) => event),
  );
  // What a refused message sealed is in no event, and is not kept.
  const sealed = [...vault.added].filter(([digest]) => events.some(({ body }) => body.includes(digest)));
  for (const [digest, value] of sealed) {
    await db.sql
      .insertInto('sealed_values')
      .values({ ...of, digest, value: JSON.stringify(value) })
      .execute();
  }
  const stale = added.length > 0 || row.state_version !== STATE_VERSION;
  const cache = stale && {
    status: state.status,
    state: JSON.stringify(state),
    state_version: STATE_VERSION,
    changed_at_ms: log.nowMs,
    ended_at_ms: state.endedAtMs ?? null,
  };
  const changes = { ...index, ...cache, has_sealed: sealed.length > 0 ? 1 : row.has_sealed };
  if (!stale && Object.entries(changes).every(([column, value]) => Reflect.get(row, column) === value)) return;
  await updateRow(db, {
    tenant: row.tenant,
    id: row.id,
    ...changes,
    seqs: along.map(({ seq }) => seq),
    bodies: along.map(({ body }) => body),
    artifacts: along.map(({ artifact }) => artifact),
  });
}

export async function readEntries(db: Db, ref: Ref, afterSeq = 0, limit?: number): Promise<Entry[]> {
  return (await readStored(db, ref, afterSeq, limit)).map(entryOf);
}

export async function readEntry(db: Db, ref: Ref, seq: number): Promise<Entry | undefined> {
  return (await readEntries(db, ref, seq - 1, 1))[0];
}
