/**
 * The order of locks on PostgreSQL: the controls, a tenant's principals, values to take, obligations by tenant and id, budgets, turns, feed heads.
 * An erasure shares the rows of ended calls after it has locked a later one's, and nothing locks those the other way round.
 * A job's undo takes values after the job's row, so it can rarely deadlock with an opening. `transact` then tries again.
 *
 * Those in this file are advisory locks, which queue. A shared row lock lets each new sharer pass a waiting writer, so
 * a steady stream of gates would keep a pause or a quarantine waiting for as long as it lasted.
 */
import { sql, type RawBuilder } from 'kysely';
import type { Db } from './tables.js';

export type LockMode = 'share' | 'update';

/** Any numbers, so long as every copy of Surety takes the same ones. */
const CONTROLS = 0x53_55_52_43;
const PRINCIPALS = 0x53_55_52_50;
const VALUES = 0x53_55_52_56;
const BUDGETS = 0x53_55_52_42;
const TURNS = 0x53_55_52_54;

/** A statement of its own, so that the reads after it see what the previous holder wrote. */
async function lock(db: Db, mode: LockMode, key: RawBuilder<unknown>): Promise<void> {
  if (!db.locks) return;
  const take = mode === 'share' ? sql`pg_advisory_xact_lock_shared` : sql`pg_advisory_xact_lock`;
  await sql`select ${take}(${key})`.execute(db.sql);
}

/** Orders pauses and registrations against the gate and assignment. */
export function lockControls(db: Db, mode: LockMode): Promise<void> {
  return lock(db, mode, sql`${sql.lit(CONTROLS)}, 0`);
}

/** Orders a change to any of a tenant's principals against the gate and assignment. */
export function lockPrincipals(db: Db, tenant: string, mode: LockMode): Promise<void> {
  return lock(db, mode, sql`${sql.lit(PRINCIPALS)}, hashtext(${tenant})`);
}

/** Lets one gate at a time ask what is left of a budget. */
export function lockPot(db: Db, pot: string): Promise<void> {
  return lock(db, 'update', sql`${sql.lit(BUDGETS)}, hashtext(${pot})`);
}

export function lockTurns(db: Db, place: string): Promise<void> {
  return lock(db, 'update', sql`${sql.lit(TURNS)}, hashtext(${place})`);
}

/** Lets one opening at a time ask who has taken the values with this digest. One that will not take them may share. */
export function lockValues(db: Db, digest: string, mode: LockMode = 'update'): Promise<void> {
  return lock(db, mode, sql`${sql.lit(VALUES)}, hashtext(${digest})`);
}
