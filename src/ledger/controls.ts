/** What holds for the whole ledger: pauses, and when the `api` was up. */
import { found } from '../model/json.js';
import { OUTAGE_GAP_MS } from '../model/limits.js';
import type { Outage } from '../policies/planning/sentinel.js';
import { prepared } from './prepared.js';
import type { Db } from './tables.js';

/** In `pauses`, stands for every connector. */
export const ALL_CONNECTORS = '*';

const selectPauses = prepared(({ sql }) => sql.selectFrom('pauses').select('connector').orderBy('connector'));

export async function listPauses(db: Db): Promise<string[]> {
  return (await selectPauses(db, {})).rows.map(({ connector }) => connector);
}

export async function addPause(db: Db, connector: string): Promise<void> {
  await db.sql
    .insertInto('pauses')
    .values({ connector })
    .onConflict((it) => it.doNothing())
    .execute();
}

export async function removePause(db: Db, connector: string): Promise<void> {
  const query = db.sql.deleteFrom('pauses');
  await (connector === ALL_CONNECTORS ? query : query.where('connector', '=', connector)).execute();
}

const selectSeen = prepared(({ sql }) => sql.selectFrom('api_clock').select('seen_at_ms'));
const lockSeen = prepared(({ sql }) => sql.selectFrom('api_clock').select('seen_at_ms').forUpdate());

export async function apiSeenAtMs(db: Db, lock = false): Promise<number> {
  return found((await (lock && db.locks ? lockSeen : selectSeen)(db, {})).rows[0], 'clock').seen_at_ms;
}

export async function setApiSeen(db: Db, nowMs: number, uptimeMs = 0, outage?: Outage): Promise<void> {
  await db.sql.updateTable('api_clock').set({ seen_at_ms: nowMs, uptime_ms: uptimeMs }).execute();
  if (outage) await db.sql.insertInto('outages').values({ from_ms: outage.fromMs, to_ms: outage.toMs }).execute();
}

/** For those that were recorded by a clock that was ahead. */
export async function endOutagesBy(db: Db, nowMs: number): Promise<void> {
  await db.sql.deleteFrom('outages').where('from_ms', '>=', nowMs).execute();
  await db.sql.updateTable('outages').set({ to_ms: nowMs }).where('to_ms', '>', nowMs).execute();
}

export async function outagesSince(db: Db, sinceMs: number, nowMs: number): Promise<Outage[]> {
  // Read first: an outage that ends between the two reads is then counted twice rather than not at all.
  const seenAtMs = await apiSeenAtMs(db);
  const past = await db.sql
    .selectFrom('outages')
    .select(['from_ms as fromMs', 'to_ms as toMs'])
    .where('to_ms', '>', sinceMs)
    .execute();
  return nowMs - seenAtMs > OUTAGE_GAP_MS ? [...past, { fromMs: seenAtMs, toMs: Infinity }] : past;
}
