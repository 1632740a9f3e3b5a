/** Erasing what findings show, and finding and deleting the results that are due to go. */
import type { FindingReport } from '../model/reconciliation.js';
import { reportOf } from './reconciliations.js';
import type { Db } from './tables.js';

export interface RunRef {
  tenant: string;
  run: string;
}

export interface Showing {
  tenant: string;
  finding: FindingReport;
  accountedAtMs?: number;
}

const PAGE = 200;

/** The findings that still show fields of a record: of one tenant, or those of all that were accounted for. */
export async function* findingsShowing(db: Db, of: { tenant: string } | 'accounted'): AsyncGenerator<Showing> {
  const all = db.sql.selectFrom('findings').selectAll().where('body', 'like', '%"shown":%');
  const some = of === 'accounted' ? all.where('accounted', 'is not', null) : all.where('tenant', '=', of.tenant);
  for (let after = { tenant: '', id: '' }; ;) {
    const next = some.where((eb) => eb(eb.refTuple('tenant', 'id'), '>', eb.tuple(after.tenant, after.id)));
    const rows = await next.orderBy('tenant').orderBy('id').limit(PAGE).execute();
    for (const row of rows) {
      const { accounted, ...finding } = reportOf(row);
      yield { tenant: row.tenant, finding, accountedAtMs: accounted && Date.parse(accounted.at) };
    }
    const last = rows[PAGE - 1];
    if (!last) return;
    after = last;
  }
}

/** The finding itself stays, or the next run over that span would raise it again. */
export async function eraseShown(db: Db, { tenant, finding }: Showing): Promise<void> {
  const body = JSON.stringify({ ...finding, shown: undefined });
  await db.sql
    .updateTable('findings')
    .set({ body })
    .where('tenant', '=', tenant)
    .where('id', '=', finding.id)
    .execute();
}

/** Leaves out a run that raised a finding which is still open, and the latest of each sort, which later runs go on from. */
export function runsDueBy(db: Db, untilMs: number): Promise<RunRef[]> {
  return db.sql
    .selectFrom('reconciliations as r')
    .select(['r.tenant', 'r.run'])
    .where('r.at_ms', '<=', untilMs)
    .where((eb) => {
      const later = eb
        .selectFrom('reconciliations as l')
        .select('l.run')
        .whereRef('l.tenant', '=', 'r.tenant')
        .whereRef('l.name', '=', 'r.name')
        .whereRef('l.at_ms', '>', 'r.at_ms');
      const open = eb
        .selectFrom('findings as f')
        .select('f.id')
        .whereRef('f.tenant', '=', 'r.tenant')
        .whereRef('f.at_ms', '=', 'r.at_ms')
        .whereRef('f.name', '=', 'r.name')
        .where('f.accounted', 'is', null);
      return eb.and([
        eb.not(eb.exists(open)),
        eb.exists(later),
        eb.or([eb('r.resume_ms', 'is', null), eb.exists(later.where('l.resume_ms', 'is not', null))]),
        eb.or([eb('r.outcome', '=', 'inconclusive'), eb.exists(later.where('l.outcome', '<>', 'inconclusive'))]),
      ]);
    })
    .execute();
}

/** `inInbox` is the name under which its notice is listed. */
export async function deleteRun(db: Db, { tenant, run }: RunRef, inInbox: string): Promise<void> {
  await db.sql.deleteFrom('inbox').where('tenant', '=', tenant).where('obligation', '=', inInbox).execute();
  await db.sql.deleteFrom('reconciliations').where('tenant', '=', tenant).where('run', '=', run).execute();
}
