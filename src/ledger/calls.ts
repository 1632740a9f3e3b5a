/** Which obligation has taken which values, and which calls belong to which job. */
import { sql } from 'kysely';
import type { Ref } from '../model/principal.js';
import { prepared } from './prepared.js';
import type { Db, Tables } from './tables.js';

type Taken = Tables['taken_values'];

const selectTaker = prepared((db, { tenant, digest }: Omit<Taken, 'obligation'>) =>
  db.sql.selectFrom('taken_values').select('obligation').where('tenant', '=', tenant).where('digest', '=', digest),
);

/** The obligation that last took the values with this digest. Its log says whether it still has them. */
export async function takerOf(db: Db, tenant: string, digest: string): Promise<string | undefined> {
  return (await selectTaker(db, { tenant, digest })).rows[0]?.obligation;
}

const saveTaker = prepared((db, taken: Taken) =>
  db.sql
    .insertInto('taken_values')
    .values(taken)
    .onConflict((it) => it.columns(['tenant', 'digest']).doUpdateSet({ obligation: taken.obligation })),
);

/** The caller holds `lockValues` on the digest. */
export async function takeValues(db: Db, { tenant, id }: Ref, digest: string): Promise<void> {
  await saveTaker(db, { tenant, digest, obligation: id });
}

export type CallRow = Tables['calls'];

/** A job that repeats a call, its own or another's, lists it once. */
export const addCall = prepared((db, row: CallRow) =>
  db.sql
    .insertInto('calls')
    .values(row)
    .onConflict((it) => it.doNothing()),
);

const selectCall = prepared((db, { tenant, id }: Ref) =>
  db.sql.selectFrom('calls').select('job').where('tenant', '=', tenant).where('obligation', '=', id),
);

export async function isListedCall(db: Db, { tenant, id }: Ref): Promise<boolean> {
  return (await selectCall(db, { tenant, id })).rows.length > 0;
}

interface CallFilter {
  job?: string;
  tools?: string[];
  after?: Pick<CallRow, 'at_ms' | 'obligation'>;
}

export async function listCalls(db: Db, tenant: string, filter: CallFilter, limit: number): Promise<CallRow[]> {
  const { job, tools, after } = filter;
  if (tools?.length === 0) return [];
  let query = db.sql.selectFrom('calls').selectAll().where('tenant', '=', tenant);
  query = job === undefined ? query.where('repeated', '=', 0) : query.where('job', '=', job);
  if (tools) query = query.where('tool', 'in', tools);
  if (after)
    query = query.where((eb) => eb(eb.refTuple('at_ms', 'obligation'), '>', eb.tuple(after.at_ms, after.obligation)));
  return query.orderBy('at_ms').orderBy('obligation').limit(limit).execute();
}

/** It reads the tenant's calls from the newest back, so it is for rare use. */
export function lastCallBy(db: Db, tenant: string, caller: string): Promise<Ref | undefined> {
  const query = db.sql.selectFrom('calls').select(['tenant', 'obligation as id']).where('tenant', '=', tenant);
  return query.where('caller', '=', caller).orderBy('at_ms', 'desc').limit(1).executeTakeFirst();
}

export interface Position extends Ref {
  seq: number;
}

const selectPast = prepared((db, { tenants, ids, seqs }: { tenants: string[]; ids: string[]; seqs: number[] }) =>
  db.sql
    .selectFrom('events')
    .select(['tenant', 'obligation as id', sql<number>`seq - 1`.as('seq')])
    .where((eb) => eb.or(ids.map((id, at) => eb.and({ tenant: tenants[at], obligation: id, seq: seqs[at] })))),
);

/** Those of these logs that have an event after the one given. */
export async function logsPast(db: Db, positions: Position[]): Promise<Position[]> {
  const [tenants, ids] = [positions.map(({ tenant }) => tenant), positions.map(({ id }) => id)];
  return (await selectPast(db, { tenants, ids, seqs: positions.map(({ seq }) => seq + 1) })).rows;
}

export async function dropDigests(db: Db, tenant: string, digests: string[]): Promise<void> {
  if (digests.length > 0)
    await db.sql.deleteFrom('taken_values').where('tenant', '=', tenant).where('digest', 'in', digests).execute();
}
