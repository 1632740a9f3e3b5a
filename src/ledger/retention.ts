/** Finding what is due to be erased or deleted, and removing it. */
import type { Ref } from '../model/principal.js';
import { REQUEST_PREFIX, type Deleted, type Erasure } from '../model/retention.js';
import { releaseBlobs } from './blobs.js';
import type { DeletedEffect } from './deleted.js';
import { prepared } from './prepared.js';
import type { Db } from './tables.js';

export interface Ended extends Ref {
  endedAtMs: number;
}

/** Oldest first, from after a row that an earlier page gave. */
export function endedBy(
  db: Db,
  untilMs: number,
  page: { after?: Ended; unerased: boolean; limit: number },
): Promise<Ended[]> {
  const { after, unerased, limit } = page;
  let query = db.sql.selectFrom('obligations').where('ended_at_ms', '<=', untilMs);
  if (unerased) query = query.where('erasure', 'is', null);
  if (after) {
    const { endedAtMs, tenant, id } = after;
    query = query.where((eb) => eb(eb.refTuple('ended_at_ms', 'tenant', 'id'), '>', eb.tuple(endedAtMs, tenant, id)));
  }
  return query
    .select(['tenant', 'id', 'ended_at_ms as endedAtMs'])
    .orderBy('ended_at_ms')
    .orderBy('tenant')
    .orderBy('id')
    .limit(limit)
    .$narrowType<{ endedAtMs: number }>()
    .execute();
}

export function erasedSince(db: Db, endedSinceMs: number, kinds: string[], limit: number): Promise<Ref[]> {
  const query = db.sql.selectFrom('obligations').select(['tenant', 'id']).where('ended_at_ms', '>=', endedSinceMs);
  return query.where('erasure', 'is not', null).where('kind', 'in', kinds).limit(limit).execute();
}

export function pageOfObligations(db: Db, tenant: string, after: string, limit: number): Promise<Ref[]> {
  const query = db.sql.selectFrom('obligations').select(['tenant', 'id']).where('tenant', '=', tenant);
  return query.where('id', '>', after).orderBy('id').limit(limit).execute();
}

export function callsMadeBy(db: Db, { tenant, id }: Ref): Promise<Ref[]> {
  const query = db.sql.selectFrom('calls').select(['tenant', 'obligation as id']).where('tenant', '=', tenant);
  return query.where('job', '=', id).where('repeated', '=', 0).execute();
}

const shareEnded = prepared(({ sql }, { tenant, id }: Ref) => {
  const query = sql.selectFrom('obligations').select('id').where('tenant', '=', tenant).where('id', '=', id);
  return query.where('status', '<>', 'OPEN').forKeyShare();
});

/** Keeps an ended obligation from being deleted until the transaction is over. An open one's row is left alone. */
export async function keepEnded(db: Db, { tenant, id }: Ref): Promise<void> {
  if (db.locks) await shareEnded(db, { tenant, id });
}

/** Removes the sealed values and their salt. The digests stay, so the proof still checks. */
export async function eraseSealed(db: Db, { tenant, id }: Ref, erasure: Erasure): Promise<number> {
  const result = await db.sql
    .deleteFrom('sealed_values')
    .where('tenant', '=', tenant)
    .where('obligation', '=', id)
    .executeTakeFirst();
  await db.sql
    .updateTable('obligations')
    .set({ salt: null, has_sealed: 0, erasure: JSON.stringify(erasure) })
    .where('tenant', '=', tenant)
    .where('id', '=', id)
    .execute();
  return Number(result.numDeletedRows);
}

export async function dropTakenValues(db: Db, { tenant, id }: Ref, keepRequests: boolean): Promise<void> {
  const all = db.sql.deleteFrom('taken_values').where('tenant', '=', tenant).where('obligation', '=', id);
  await (keepRequests ? all.where('digest', 'not like', `${REQUEST_PREFIX}%`) : all).execute();
}

/** Its `once` values, its share of budgets and the records that it located are for the caller to keep or drop. */
export async function deleteObligation(db: Db, deleted: Deleted, effects: DeletedEffect[]): Promise<void> {
  const { tenant, id, ...remains } = deleted;
  await db.sql
    .insertInto('deleted')
    .values({ tenant, id, remains: JSON.stringify(remains) })
    .execute();
  for (const effect of effects) await db.sql.insertInto('deleted_effects').values(effect).execute();
  await releaseBlobs(db.sql, deleted);
  for (const table of ['events', 'sealed_values', 'calls', 'turns', 'lookouts', 'feed', 'inbox'] as const)
    await db.sql.deleteFrom(table).where('tenant', '=', tenant).where('obligation', '=', id).execute();
  for (const table of ['listings', 'obligations'] as const)
    await db.sql.deleteFrom(table).where('tenant', '=', tenant).where('id', '=', id).execute();
}

const selectFingerprint = prepared(({ sql }) => sql.selectFrom('digest_key').select('fingerprint'));

/** The fingerprint of the secret that the ledger's digests were made with, which is `mine` if it had none. */
export async function agreeOnSecret(db: Db, mine: string | undefined): Promise<string | undefined> {
  const read = async (): Promise<string | undefined> => (await selectFingerprint(db, {})).rows[0]?.fingerprint;
  const known = await read();
  if (known !== undefined || mine === undefined) return known;
  const first = db.sql.insertInto('digest_key').values({ only_row: 1, fingerprint: mine });
  await first.onConflict((it) => it.doNothing()).execute();
  return read();
}
