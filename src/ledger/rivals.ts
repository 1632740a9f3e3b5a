/** The obligations that may have written to an outside system since some time. */
import { sql } from 'kysely';
import type { Ref } from '../model/principal.js';
import type { Db } from './tables.js';

/** With `keys`, only those whose state holds one. Two queries, so that each has a partial index. */
export async function sendersSince(
  db: Db,
  sinceMs: number,
  limit: number,
  { keys, kinds }: { keys?: string[]; kinds?: string[] } = {},
): Promise<Ref[]> {
  if (kinds?.length === 0) return [];
  const any = db.sql.selectFrom('obligations').select(['tenant', 'id']).limit(limit);
  const all = kinds ? any.where('kind', 'in', kinds) : any;
  const some = keys ? all.where((eb) => eb.or(keys.map((key) => eb('state', 'like', `%"key":"${key}"%`)))) : all;
  const open = some
    .where('status', '=', sql.lit('OPEN' as const))
    .where((eb) => eb.or([eb('unverified_since_ms', 'is not', null), eb('changed_at_ms', '>=', sinceMs)]));
  // In this order, so that one which ends in between is not missed.
  return [...(await open.execute()), ...(await some.where('ended_at_ms', '>=', sinceMs).execute())];
}

/** By their endings, as for those that are still there: a request can land, or be sent again, long after its first claim. */
export async function deletedKeysSince(
  db: Db,
  connectors: string[],
  sinceMs: number,
  limit: number,
): Promise<string[]> {
  const query = db.sql.selectFrom('deleted_effects').select('key').where('connector', 'in', connectors);
  return (await query.where('ended_ms', '>=', sinceMs).limit(limit).execute()).map(({ key }) => key);
}

/** Those of these keys that were sent by a deleted obligation which ended since then. */
export async function deletedAmong(db: Db, keys: string[], sinceMs: number): Promise<string[]> {
  const query = db.sql.selectFrom('deleted_effects').select('key').where('key', 'in', keys);
  return (await query.where('ended_ms', '>=', sinceMs).execute()).map(({ key }) => key);
}
