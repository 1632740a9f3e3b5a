/** Which step each record belongs to that holds no key. */
import type { Ref } from '../model/principal.js';
import { PERSONAL, type RecordName } from '../policies/ownership.js';
import { mayShare, type Selection } from '../policies/turns.js';
import { lockTurns } from './locks.js';
import type { Db, Tables } from './tables.js';

export type Owner = Pick<Tables['located'], 'tenant' | 'obligation' | 'step'>;

/** The other steps that have taken one of these records since then, the latest first. */
export async function ownersOf(db: Db, names: RecordName[], me: Owner, sinceMs: number): Promise<Owner[]> {
  if (names.length === 0) return [];
  // In one statement, since an erasure between two could replace a name that the first had not asked for.
  const all = names.flatMap(({ places }) => places);
  const taken = db.sql.selectFrom('located').selectAll().where('place', 'in', all).where('at_ms', '>=', sinceMs);
  const rows = (await taken.execute()).filter(({ place, mark }) =>
    names.some(({ places, scope }) => places.includes(place) && mayShare(scope, JSON.parse(mark) as Selection)),
  );
  const keyOf = ({ tenant, obligation, step }: Owner): string => JSON.stringify([tenant, obligation, step]);
  const owners = new Map(rows.sort((one, other) => other.at_ms - one.at_ms).map((it) => [keyOf(it), it]));
  owners.delete(keyOf(me));
  return [...owners.values()];
}

/** For each record, whether another step has taken it since then. */
export async function ownedByOthers(db: Db, names: RecordName[], me: Owner, sinceMs: number): Promise<boolean[]> {
  const owned: boolean[] = [];
  for (const name of names) owned.push((await ownersOf(db, [name], me, sinceMs)).length > 0);
  return owned;
}

/** Gives the records to this step unless another has taken one since then, also by an alias, and says whether it did. */
export async function takeRecords(
  db: Db,
  names: RecordName[],
  me: Owner,
  sinceMs: number,
  nowMs: number,
  aliasesOf: (name: RecordName) => RecordName[] = () => [],
): Promise<boolean> {
  for (const place of names.flatMap(({ places }) => places).sort()) await lockTurns(db, place);
  for (const name of names) if ((await ownersOf(db, [name, ...aliasesOf(name)], me, sinceMs)).length > 0) return false;
  await noteRecords(db, names, me, nowMs);
  return true;
}

export async function noteRecords(db: Db, names: RecordName[], me: Owner, nowMs: number): Promise<void> {
  const rows = names.flatMap(({ places, scope }) => places.map((place) => ({ place, mark: JSON.stringify(scope) })));
  const taking = { ...me, at_ms: nowMs };
  for (const row of rows) {
    await db.sql
      .insertInto('located')
      .values({ ...row, ...taking })
      .onConflict((it) => it.columns(['place', 'mark']).doUpdateSet(taking))
      .execute();
  }
}

/** Removes the names that an obligation's personal values went into, and gives them. */
export async function dropPersonalNames(
  db: Db,
  { tenant, id }: Ref,
): Promise<{ name: RecordName; owner: Owner; atMs: number }[]> {
  const owned = db.sql.deleteFrom('located').where('tenant', '=', tenant).where('obligation', '=', id);
  const rows = await owned.where('mark', 'like', `%${PERSONAL}%`).returningAll().execute();
  return rows.map(({ place, mark, at_ms: atMs, ...owner }) => ({
    name: { places: [place], scope: JSON.parse(mark) as Selection },
    owner,
    atMs,
  }));
}
