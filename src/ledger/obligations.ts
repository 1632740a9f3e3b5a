/** Queries across obligations. */
import { sql, type SelectQueryBuilder } from 'kysely';
import type { BlockerCode } from '../model/codes.js';
import type { Ref } from '../model/principal.js';
import type { Row } from './log.js';
import { prepared } from './prepared.js';
import type { Db, Tables } from './tables.js';

/** A literal, not a parameter, so that the partial indexes apply. */
const OPEN = sql.lit('OPEN' as const);

function open(db: Db): SelectQueryBuilder<Tables, 'obligations', Ref> {
  return db.sql.selectFrom('obligations').select(['obligations.tenant', 'id']).where('obligations.status', '=', OPEN);
}

/** Locks them all before any is changed, so that no later lock is held while waiting for one of these. */
export function lockHeldBy(db: Db, tenant: string, agent: string): Promise<Ref[]> {
  const query = open(db).where('tenant', '=', tenant).where('agent', '=', agent).orderBy('id');
  return (db.locks ? query.forUpdate() : query).execute();
}

/** The same, with those to which the agent may have supplied something. It reads every open row, so it is for rare use. */
export function lockTouchedBy(db: Db, tenant: string, agent: string): Promise<Ref[]> {
  const query = open(db)
    .where('tenant', '=', tenant)
    .where((eb) => eb.or([eb('agent', '=', agent), eb('state', 'like', `%"by":${JSON.stringify(agent)}%`)]))
    .orderBy('id');
  return (db.locks ? query.forUpdate() : query).execute();
}

/** For a transaction that goes on to change several, in whatever order. */
export async function lockAll(db: Db, refs: Ref[]): Promise<void> {
  if (!db.locks || refs.length === 0) return;
  await db.sql
    .selectFrom('obligations')
    .select('id')
    .where((eb) =>
      eb(
        eb.refTuple('tenant', 'id'),
        'in',
        refs.map(({ tenant, id }) => eb.tuple(tenant, id)),
      ),
    )
    .orderBy('tenant')
    .orderBy('id')
    .forUpdate()
    .execute();
}

const selectLapsed = prepared((db, { nowMs, limit }: { nowMs: number; limit: number }) => ({
  // A cross join makes SQLite start from the few agents, not from the many obligations.
  compile: () =>
    sql<Ref & { agent: string }>`
      select o.tenant, o.id, o.agent from principals p cross join obligations o
      where p.role = 'agent' and p.lease_until_ms <= ${nowMs}
        and o.status = 'OPEN' and o.tenant = p.tenant and o.agent = p.name and o.replacing = 0
      limit ${limit}`.compile(db.sql),
}));

export async function heldUnderLapsedLease(db: Db, nowMs: number, limit: number): Promise<(Ref & { agent: string })[]> {
  return (await selectLapsed(db, { nowMs, limit })).rows;
}

/** The obligation that an agent lost or finished last. */
export function lastHeldBy(db: Db, tenant: string, agent: string): Promise<Ref | undefined> {
  return db.sql
    .selectFrom('feed')
    .select(['tenant', 'obligation as id'])
    .where('tenant', '=', tenant)
    .where('agent', '=', agent)
    .where('revoked', '=', 1)
    .orderBy('position', 'desc')
    .limit(1)
    .executeTakeFirst();
}

export function lastChanged(db: Db, tenant: string): Promise<Ref | undefined> {
  return db.sql
    .selectFrom('obligations')
    .select(['tenant', 'id'])
    .where('tenant', '=', tenant)
    .orderBy('changed_at_ms', 'desc')
    .limit(1)
    .executeTakeFirst();
}

type Due = Pick<Row, 'tenant' | 'id' | 'due_at_ms' | 'sweep_at_ms' | 'nudged'>;

const selectDue = prepared((db, { nowMs, limit }: { nowMs: number; limit: number }) =>
  db.sql
    .selectFrom('obligations')
    .select(['tenant', 'id', 'due_at_ms', 'sweep_at_ms', 'nudged'])
    .where('sweep_at_ms', '<=', nowMs)
    .orderBy('sweep_at_ms')
    .limit(limit),
);

export async function dueForSweep(db: Db, nowMs: number, limit: number): Promise<Due[]> {
  return (await selectDue(db, { nowMs, limit })).rows;
}

/** Moves a row's turn in the sweep, unless someone else has meanwhile. */
export async function postponeSweep(
  db: Db,
  { tenant, id }: Ref,
  fromMs: number | null,
  toMs: number,
): Promise<boolean> {
  const result = await db.sql
    .updateTable('obligations')
    .set({ sweep_at_ms: toMs, nudged: 0 })
    .where('tenant', '=', tenant)
    .where('id', '=', id)
    .where('sweep_at_ms', '=', fromMs)
    .executeTakeFirst();
  return result.numUpdatedRows > 0;
}

/** A row as the sweep left it. */
export interface Woken extends Ref {
  sweepAtMs: number;
}

/** Those of them that nothing has moved on since. */
export async function unserved(db: Db, woken: Woken[]): Promise<Woken[]> {
  if (woken.length === 0) return [];
  return db.sql
    .selectFrom('obligations')
    .select(['tenant', 'id', 'sweep_at_ms as sweepAtMs'])
    .where((eb) => eb.or(woken.map(({ tenant, id, sweepAtMs }) => eb.and({ tenant, id, sweep_at_ms: sweepAtMs }))))
    .$narrowType<{ sweepAtMs: number }>()
    .execute();
}

/** Has the sweep wake the obligations that show a blocker, since what they wait for may have come. */
export async function nudge(db: Db, blocker: BlockerCode, nowMs: number, tenant?: string): Promise<void> {
  const all = open(db).where('blockers', 'like', `%,${blocker},%`);
  const blocked = (tenant === undefined ? all : all.where('tenant', '=', tenant)).orderBy('tenant').orderBy('id');
  await db.sql
    .updateTable('obligations')
    // One that is waiting for its turn keeps its place, or repeated nudges would starve the end of the queue.
    .set({ nudged: 1, sweep_at_ms: sql`case when sweep_at_ms < ${nowMs} then sweep_at_ms else ${nowMs} end` })
    .where((eb) =>
      eb(eb.refTuple('tenant', 'id'), 'in', (db.locks ? blocked.forUpdate() : blocked).$asTuple('tenant', 'id')),
    )
    .execute();
}

export async function nudgeOne(db: Db, { tenant, id }: Ref, atMs: number): Promise<void> {
  await db.sql
    .updateTable('obligations')
    .set({ nudged: 1, sweep_at_ms: atMs })
    .where('tenant', '=', tenant)
    .where('id', '=', id)
    .where('status', '=', OPEN)
    .execute();
}

const updateRun = prepared((db, { tenant, id, runId }: Ref & { runId: string }) =>
  db.sql.updateTable('obligations').set({ run_id: runId }).where('tenant', '=', tenant).where('id', '=', id),
);

export async function noteRun(db: Db, { tenant, id }: Ref, runId: string): Promise<void> {
  await updateRun(db, { tenant, id, runId });
}

/** A page of the open obligations that have not changed since `beforeMs`. */
export function quietOpen(db: Db, after: Ref, beforeMs: number, limit: number): Promise<Ref[]> {
  return open(db)
    .where((eb) => eb(eb.refTuple('tenant', 'id'), '>', eb.tuple(after.tenant, after.id)))
    .where('changed_at_ms', '<', beforeMs)
    .orderBy('tenant')
    .orderBy('id')
    .limit(limit)
    .execute();
}

/** The open obligations of all tenants, counted by the blockers that they show. */
export function countOpen(db: Db): Promise<{ blockers: string; count: number; unverifiedSinceMs: number | null }[]> {
  return db.sql
    .selectFrom('obligations')
    .select(({ fn }) => [
      'blockers',
      fn.countAll<number>().as('count'),
      fn.min('unverified_since_ms').as('unverifiedSinceMs'),
    ])
    .where('status', '=', OPEN)
    .groupBy('blockers')
    .execute();
}
