/** Which obligation has taken which values, and which calls belong to which job. */
import { sql } from 'kysely';
import { found } from '../model/json.js';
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

/** The caller holds `lockValues` on the digest, or a lock on what the digest was made from. */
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

/** One text for any number of logs, since PostgreSQL takes longer to plan a long list than to look it up. */
const selectPast = prepared((db, { list }: { list: string }) => ({
  compile: () =>
    sql<{ at: number }>`
      select cast(value ->> 0 as integer) as at from ${sql.raw(db.locks ? 'json_array_elements' : 'json_each')}(${list})
      where 1 = (select 1 from events
        where tenant = value ->> 1 and obligation = value ->> 2 and seq = cast(value ->> 3 as integer))`.compile(
      db.sql,
    ),
}));

/** Those of these logs that have an event after the one given. */
export async function logsPast<T extends Position>(db: Db, positions: T[]): Promise<T[]> {
  const list = JSON.stringify(positions.map(({ tenant, id, seq }, at) => [at, tenant, id, seq + 1]));
  return (await selectPast(db, { list })).rows.map(({ at }) => found(positions[at], 'position'));
}

export async function dropDigests(db: Db, tenant: string, digests: string[]): Promise<void> {
  if (digests.length > 0)
    await db.sql.deleteFrom('taken_values').where('tenant', '=', tenant).where('digest', 'in', digests).execute();
}
