/** Numbered and append-only: a released migration never changes. */
import { randomBytes } from 'node:crypto';
import { sql, type ColumnDataType, type CreateTableBuilder } from 'kysely';
import type { LedgerEvent } from '../model/events.js';
import { noteBlobs } from './blobs.js';
import type { Db, Sql } from './tables.js';

/** A trailing `?` allows null. */
type Columns = Record<string, ColumnDataType | `${'text' | 'bigint'}?`>;

async function createTable(db: Sql, name: string, key: Columns, rest: Columns = {}): Promise<void> {
  let table: CreateTableBuilder<string, string> = db.schema.createTable(name);
  for (const [column, type] of Object.entries({ ...key, ...rest })) {
    if (type === 'text?' || type === 'bigint?') table = table.addColumn(column, type === 'text?' ? 'text' : 'bigint');
    else table = table.addColumn(column, type, (it) => it.notNull());
  }
  await table.addPrimaryKeyConstraint(`${name}_key`, Object.keys(key)).execute();
}

async function first(db: Sql): Promise<void> {
  const [text, int, ms] = ['text', 'integer', 'bigint'] as const;
  const tenant = text;
  await createTable(db, 'ledger', { id: text });
  await createTable(db, 'pauses', { connector: text });
  await createTable(db, 'api_clock', { seen_at_ms: ms });
  await createTable(db, 'outages', { to_ms: ms }, { from_ms: ms });
  await createTable(
    db,
    'principals',
    { tenant, name: text },
    {
      role: text,
      status: text,
      token_hash: text,
      details: text,
      webhook_secret: 'text?',
      lease_ms: ms,
      lease_until_ms: ms,
    },
  );
  await createTable(db, 'agent_signals', { tenant, agent: text, kind: text }, { at_ms: ms });
  await createTable(db, 'definitions', { tenant, kind: text, version: int }, { digest: text, body: text });
  await createTable(
    db,
    'obligations',
    { tenant, id: text },
    {
      kind: text,
      status: text,
      agent: 'text?',
      replacing: int,
      blockers: text,
      state_version: int,
      salt: 'text?',
      has_sealed: int,
      assignment_digest: text,
      changed_at_ms: ms,
      due_at_ms: 'bigint?',
      sweep_at_ms: 'bigint?',
      unverified_since_ms: 'bigint?',
      nudged: int,
      state: text,
    },
  );
  await createTable(db, 'events', { tenant, obligation: text, seq: int }, { body: text, artifact: 'text?' });
  await createTable(db, 'sealed_values', { tenant, obligation: text, digest: text }, { value: text });
  await createTable(db, 'feed', { tenant, agent: text, obligation: text }, { position: 'bigint', revoked: int });
  await createTable(db, 'feed_heads', { tenant, agent: text }, { position: 'bigint', load: int });
  await createTable(db, 'inbox', { tenant, position: 'bigint' }, { address: text, obligation: text, seq: int });
  // Partial indexes keep ended obligations out of the way of everything that runs all the time.
  const indexes = [
    sql`create unique index principals_token on principals (token_hash)`,
    sql`create index obligations_open on obligations (tenant, id) where status = 'OPEN'`,
    sql`create index obligations_held on obligations (tenant, agent, replacing) where status = 'OPEN'`,
    sql`create index obligations_sweep on obligations (sweep_at_ms) where sweep_at_ms is not null`,
    sql`create index feed_order on feed (tenant, agent, revoked, position)`,
    sql`create index inbox_address on inbox (tenant, address, position)`,
  ];
  for (const index of indexes) await index.execute(db);
  await db
    .insertInto('ledger')
    .values({ id: randomBytes(16).toString('hex') })
    .execute();
  await db.insertInto('api_clock').values({ seen_at_ms: 0 }).execute();
}

async function turns(db: Sql): Promise<void> {
  const key = { tenant: 'text', obligation: 'text', step: 'text' } as const;
  await createTable(db, 'turns', key, { place: 'text', selections: 'text', held: 'integer', since_ms: 'bigint' });
  await sql`create index turns_place on turns (place, since_ms)`.execute(db);
}

async function located(db: Sql): Promise<void> {
  await createTable(
    db,
    'located',
    { place: 'text', mark: 'text' },
    { tenant: 'text', obligation: 'text', step: 'text' },
  );
}

async function calls(db: Sql): Promise<void> {
  await createTable(db, 'taken_values', { tenant: 'text', digest: 'text' }, { obligation: 'text' });
  const key = { tenant: 'text', obligation: 'text', job: 'text' } as const;
  await createTable(db, 'calls', key, { tool: 'text', caller: 'text', repeated: 'integer', at_ms: 'bigint' });
  await sql`create index calls_job on calls (tenant, job, at_ms, obligation)`.execute(db);
  await sql`create index calls_order on calls (tenant, at_ms, obligation)`.execute(db);
}

/** It takes from each obligation what SQL can. The `api` fills in the rest when it starts. */
async function listings(db: Sql): Promise<void> {
  const [text, optional, int, ms] = ['text', 'text?', 'integer', 'bigint'] as const;
  const lists = { blockers: text, caveats: text, parties: text, troubled: text };
  const times = { opened_at_ms: ms, changed_at_ms: ms, deadline_ms: ms };
  const words = { title: optional, job: optional, need_code: optional, need_message: optional, search: text };
  const columns = { kind: text, status: text, agent: optional, urgency: int, seq: int, ...times, ...lists, ...words };
  await createTable(db, 'listings', { tenant: text, id: text }, columns);
  const statements = [
    sql`insert into listings (tenant, id, kind, status, agent, urgency, seq, opened_at_ms, changed_at_ms, deadline_ms,
        blockers, caveats, parties, troubled, search)
      select tenant, id, kind, status, agent, 5, 0, changed_at_ms, changed_at_ms, changed_at_ms, blockers, '', '', '', lower(id)
      from obligations`,
    sql`create index listings_opened on listings (tenant, opened_at_ms, id)`,
    sql`create index listings_changed on listings (tenant, changed_at_ms, id)`,
    sql`create index listings_status on listings (tenant, status, opened_at_ms, id)`,
    sql`create index listings_kind on listings (tenant, kind, opened_at_ms, id)`,
    sql`create index listings_urgency on listings (tenant, urgency, deadline_ms, id)`,
    sql`create index listings_job on listings (tenant, job, opened_at_ms, id) where job is not null`,
    sql`create index listings_parties on listings (tenant, opened_at_ms, id) where parties <> ''`,
    sql`create index listings_unfilled on listings (changed_at_ms) where seq = 0`,
  ];
  for (const statement of statements) await statement.execute(db);
}

async function signIn(db: Sql): Promise<void> {
  const [text, big] = ['text', 'bigint'] as const;
  await createTable(
    db,
    'sessions',
    { secret_hash: text },
    { kind: text, tenant: text, name: text, expires_at_ms: big },
  );
  await sql`create index sessions_owner on sessions (tenant, name)`.execute(db);
  await createTable(
    db,
    'change_log',
    { tenant: text, seq: big },
    { at_ms: big, author: text, type: text, subject: text, message: text },
  );
}

async function reservations(db: Sql): Promise<void> {
  const text = 'text';
  const key = { tenant: text, obligation: text, pot: text } as const;
  await createTable(db, 'reservations', key, { meter: text, label: text, amount: text, sent_ms: 'bigint' });
  await sql`create index reservations_pot on reservations (tenant, pot, sent_ms, amount)`.execute(db);
  await sql`create index reservations_meter on reservations (tenant, meter, sent_ms)`.execute(db);
}

async function retention(db: Sql): Promise<void> {
  const text = 'text';
  await createTable(db, 'deleted', { tenant: text, id: text }, { remains: text });
  const effect = { tenant: text, obligation: text, step: text, connector: text, sent_ms: 'bigint' } as const;
  await createTable(db, 'deleted_effects', { key: text }, effect);
  await createTable(db, 'blob_uses', { tenant: text, obligation: text, digest: text }, { snapshot: 'integer' });
  await createTable(db, 'digest_key', { only_row: 'integer' }, { fingerprint: text });
  const statements = [
    sql`alter table obligations add column erasure text`,
    sql`alter table obligations add column ended_at_ms bigint`,
    // The last change is never before the ending, so nothing is erased early.
    sql`update obligations set ended_at_ms = changed_at_ms where status <> 'OPEN'`,
    sql`update obligations set erasure = '{"by":"(an earlier release)"}' where salt is null and status <> 'OPEN'`,
    sql`create index obligations_ended on obligations (ended_at_ms, tenant, id) where ended_at_ms is not null`,
    sql`create index obligations_unerased on obligations (ended_at_ms, tenant, id)
      where ended_at_ms is not null and erasure is null`,
    sql`create index obligations_erased on obligations (ended_at_ms) where erasure is not null`,
    sql`create index deleted_effects_sent on deleted_effects (connector, sent_ms)`,
    sql`create index taken_values_owner on taken_values (tenant, obligation)`,
    sql`create index feed_obligation on feed (tenant, obligation)`,
    sql`create index inbox_obligation on inbox (tenant, obligation)`,
  ];
  for (const statement of statements) await statement.execute(db);
  const types = ['candidate_submitted', 'candidate_prepared', 'check_recorded'];
  const naming = await db
    .selectFrom('events')
    .select(['tenant', 'obligation', 'body'])
    .where((eb) => eb.or(types.map((type) => eb('body', 'like', `%"type":"${type}"%`))))
    .execute();
  for (const { tenant, obligation, body } of naming)
    await noteBlobs(db, { tenant, id: obligation }, [JSON.parse(body) as LedgerEvent]);
}

async function uptime(db: Sql): Promise<void> {
  await sql`alter table api_clock add column uptime_ms bigint not null default 0`.execute(db);
}

async function locatedTimes(db: Sql): Promise<void> {
  await sql`alter table located add column at_ms bigint not null default 0`.execute(db);
  await sql`create index located_owner on located (tenant, obligation)`.execute(db);
}

async function reconciliations(db: Sql): Promise<void> {
  const [text, optional] = ['text', 'text?'] as const;
  const common = { name: text, at_ms: 'bigint' } as const;
  const result = { outcome: text, resume_ms: 'bigint?', summary: text, signed: optional, notice: optional } as const;
  await createTable(db, 'reconciliations', { tenant: text, run: text }, { ...common, ...result });
  await createTable(
    db,
    'findings',
    { tenant: text, id: text },
    { ...common, type: text, body: text, accounted: optional },
  );
  await sql`create index reconciliations_order on reconciliations (tenant, name, at_ms)`.execute(db);
  await sql`create index findings_order on findings (tenant, at_ms, id)`.execute(db);
  await sql`create index findings_open on findings (tenant, at_ms, id) where accounted is null`.execute(db);
}

async function restores(db: Sql): Promise<void> {
  const times = { lost_since_ms: 'bigint', until_ms: 'bigint', cleared_at_ms: 'bigint?' } as const;
  await createTable(db, 'restores', { at_ms: 'bigint' }, times);
  await createTable(db, 'lookouts', { tenant: 'text', obligation: 'text', step: 'text' }, { body: 'text' });
}

async function runs(db: Sql): Promise<void> {
  await sql`alter table obligations add column run_id text`.execute(db);
}

async function deletedEndings(db: Sql): Promise<void> {
  await sql`alter table deleted_effects add column ended_ms bigint not null default 0`.execute(db);
  const effects = db
    .selectFrom('deleted_effects as e')
    .innerJoin('deleted as d', (on) => on.onRef('d.tenant', '=', 'e.tenant').onRef('d.id', '=', 'e.obligation'));
  for (const { key, remains } of await effects.select(['e.key', 'd.remains']).execute()) {
    const { endedAtMs } = JSON.parse(remains) as { endedAtMs: number };
    await db.updateTable('deleted_effects').set({ ended_ms: endedAtMs }).where('key', '=', key).execute();
  }
  await sql`create index deleted_effects_ended on deleted_effects (connector, ended_ms)`.execute(db);
}

const MIGRATIONS = [
  first,
  turns,
  located,
  calls,
  listings,
  signIn,
  reservations,
  retention,
  uptime,
  locatedTimes,
  reconciliations,
  restores,
  runs,
  deletedEndings,
];

export const LEDGER_VERSION = MIGRATIONS.length;

/** Any number, so long as every copy of Surety takes the same one. */
const MIGRATION_LOCK = 0x53_55_52_45;

export async function versionOf({ sql: db, locks }: Db): Promise<number> {
  const present = locks
    ? sql`select 1 from pg_class where oid = to_regclass('migrations')`
    : sql`select 1 from sqlite_master where name = 'migrations'`;
  if ((await present.execute(db)).rows.length === 0) return 0;
  const { rows } = await sql<{ version: number | null }>`select max(version) as version from migrations`.execute(db);
  return rows[0]?.version ?? 0;
}

/** Inside one transaction, so that a failure leaves the ledger as it was and roles can start together. */
export async function migrate(db: Db): Promise<void> {
  if (db.locks) await sql`select pg_advisory_xact_lock(${sql.lit(MIGRATION_LOCK)})`.execute(db.sql);
  await sql`create table if not exists migrations (version integer primary key)`.execute(db.sql);
  const version = await versionOf(db);
  for (const [index, migration] of MIGRATIONS.entries()) {
    if (index < version) continue;
    await migration(db.sql);
    await sql`insert into migrations (version) values (${index + 1})`.execute(db.sql);
  }
}
