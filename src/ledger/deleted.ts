/** What is remembered of the obligations that retention has deleted: how each ended, and every effect key that it sent. */
import type { Ref } from '../model/principal.js';
import type { Deleted } from '../model/retention.js';
import { prepared } from './prepared.js';
import type { Db, Tables } from './tables.js';

export type DeletedEffect = Tables['deleted_effects'];

const selectRemains = prepared(({ sql }, { tenant, id }: Ref) =>
  sql.selectFrom('deleted').select('remains').where('tenant', '=', tenant).where('id', '=', id),
);

export async function findDeleted(db: Db, { tenant, id }: Ref): Promise<Deleted | undefined> {
  const [row] = (await selectRemains(db, { tenant, id })).rows;
  return row && { ...(JSON.parse(row.remains) as Omit<Deleted, keyof Ref>), tenant, id };
}
