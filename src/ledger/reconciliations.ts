/** The results of reconciliations, their findings, and the obligations that a run must read. */
import { sql, type Selectable, type SelectQueryBuilder } from 'kysely';
import type { NoticeBody } from '../model/answers.js';
import type { Definition } from '../model/definition.js';
import { undoKindOf } from '../model/jobs.js';
import { isoTime } from '../model/json.js';
import type { Ref } from '../model/principal.js';
import type { Envelope } from '../model/proof.js';
import type { FindingReport, ReconciliationSummary, RecordFinding } from '../model/reconciliation.js';
import type { Db, Tables } from './tables.js';

const IDS_PER_QUERY = 500;

export interface StoredRun {
  summary: ReconciliationSummary;
  signed?: Envelope;
  notice?: NoticeBody;
}

/** `false`: the run has been recorded already. */
export async function insertRun(
  db: Db,
  tenant: string,
  { summary, signed }: StoredRun,
  resumeMs?: number,
): Promise<boolean> {
  const { run, name, outcome, at } = summary;
  const row = { tenant, run, name, outcome, at_ms: Date.parse(at), resume_ms: resumeMs ?? null };
  const result = await db.sql
    .insertInto('reconciliations')
    .values({ ...row, summary: JSON.stringify(summary), signed: signed ? JSON.stringify(signed) : null, notice: null })
    .onConflict((it) => it.doNothing())
    .executeTakeFirst();
  return Boolean(result.numInsertedOrUpdatedRows);
}

export async function setRunNotice(db: Db, tenant: string, run: string, notice: NoticeBody): Promise<void> {
  await db.sql
    .updateTable('reconciliations')
    .set({ notice: JSON.stringify(notice) })
    .where('tenant', '=', tenant)
    .where('run', '=', run)
    .execute();
}

export async function readRun(db: Db, tenant: string, run: string): Promise<StoredRun | undefined> {
  const row = await db.sql
    .selectFrom('reconciliations')
    .selectAll()
    .where('tenant', '=', tenant)
    .where('run', '=', run)
    .executeTakeFirst();
  return (
    row && {
      summary: JSON.parse(row.summary) as ReconciliationSummary,
      ...(row.signed !== null && { signed: JSON.parse(row.signed) as Envelope }),
      ...(row.notice !== null && { notice: JSON.parse(row.notice) as NoticeBody }),
    }
  );
}

/** `usual`: of the usual span, which the next such run goes on from. */
export async function latestRun(
  db: Db,
  { tenant, name }: { tenant: string; name: string },
  only?: 'usual' | 'conclusive',
): Promise<{ summary: ReconciliationSummary; resumeMs?: number } | undefined> {
  let query = db.sql.selectFrom('reconciliations').where('tenant', '=', tenant).where('name', '=', name);
  if (only === 'usual') query = query.where('resume_ms', 'is not', null);
  if (only === 'conclusive') query = query.where('outcome', '<>', 'inconclusive');
  const row = await query
    .select(['summary', 'resume_ms'])
    .orderBy('at_ms', 'desc')
    .orderBy('run')
    .limit(1)
    .executeTakeFirst();
  return row && { summary: JSON.parse(row.summary) as ReconciliationSummary, resumeMs: row.resume_ms ?? undefined };
}

/** `false`: an earlier run has raised it. */
export async function insertFinding(
  db: Db,
  tenant: string,
  summary: ReconciliationSummary,
  finding: RecordFinding,
): Promise<boolean> {
  const { run, name, connector, at } = summary;
  const body = JSON.stringify({ ...finding, name, connector, run, at } satisfies FindingReport);
  const result = await db.sql
    .insertInto('findings')
    .values({ tenant, id: finding.id, name, type: finding.type, at_ms: Date.parse(at), body, accounted: null })
    .onConflict((it) => it.doNothing())
    .executeTakeFirst();
  return Boolean(result.numInsertedOrUpdatedRows);
}

export function reportOf({ body, accounted }: Selectable<Tables['findings']>): FindingReport {
  const finding = JSON.parse(body) as FindingReport;
  return accounted === null ? finding : { ...finding, accounted: JSON.parse(accounted) as FindingReport['accounted'] };
}

export async function findingsById(db: Db, tenant: string, ids: string[]): Promise<FindingReport[]> {
  const reports: FindingReport[] = [];
  for (let at = 0; at < ids.length; at += IDS_PER_QUERY) {
    const some = ids.slice(at, at + IDS_PER_QUERY);
    const rows = await db.sql
      .selectFrom('findings')
      .selectAll()
      .where('tenant', '=', tenant)
      .where('id', 'in', some)
      .execute();
    reports.push(...rows.map(reportOf));
  }
  return reports;
}

export async function openDoubts(db: Db, tenant: string, name: string): Promise<FindingReport[]> {
  const open = db.sql.selectFrom('findings').selectAll().where('tenant', '=', tenant).where('accounted', 'is', null);
  return (await open.where('name', '=', name).where('type', '=', 'inconclusive').execute()).map(reportOf);
}

/** `false`: someone has accounted for it already. */
export async function markAccounted(
  db: Db,
  tenant: string,
  id: string,
  by: string,
  reason: string,
  atMs: number,
): Promise<boolean> {
  const result = await db.sql
    .updateTable('findings')
    .set({ accounted: JSON.stringify({ by, at: isoTime(atMs), reason }) })
    .where('tenant', '=', tenant)
    .where('id', '=', id)
    .where('accounted', 'is', null)
    .executeTakeFirst();
  return result.numUpdatedRows > 0;
}

/** Newest first. */
export async function pageOfFindings(
  db: Db,
  tenant: string,
  { state, before }: { state?: 'open' | 'accounted'; before?: { atMs: number; id: string } },
  limit: number,
): Promise<FindingReport[]> {
  let query = db.sql.selectFrom('findings').selectAll().where('tenant', '=', tenant);
  if (state) query = query.where('accounted', state === 'open' ? 'is' : 'is not', null);
  if (before)
    query = query.where((eb) => eb(eb.refTuple('at_ms', 'id'), '<', eb.tuple(sql.lit(before.atMs), before.id)));
  return (await query.orderBy('at_ms', 'desc').orderBy('id', 'desc').limit(limit).execute()).map(reportOf);
}

export async function countOpenFindings(db: Db, tenant: string): Promise<number> {
  const { total } = await db.sql
    .selectFrom('findings')
    .select(({ fn }) => fn.countAll<number>().as('total'))
    .where('tenant', '=', tenant)
    .where('accounted', 'is', null)
    .executeTakeFirstOrThrow();
  return total;
}

/** Of any tenant: those whose kind has ever named the connector, and that are open or have changed since then. */
export async function obligationsUsing(db: Db, connector: string, sinceMs: number): Promise<Ref[]> {
  const kinds = await naming(db, connector).select(['tenant', 'kind']).distinct().execute();
  const refs: Ref[][] = [];
  for (const tenant of new Set(kinds.map((it) => it.tenant))) {
    const names = kinds.filter((it) => it.tenant === tenant).flatMap(({ kind }) => [kind, undoKindOf(kind)]);
    // An expression, or SQLite would walk all of a kind's history and not the recent changes.
    const all = db.sql
      .selectFrom('listings')
      .select(['tenant', 'id'])
      .where('tenant', '=', tenant)
      .where(sql`kind || ''`, 'in', names);
    refs.push(
      await all
        .where('status', '=', 'OPEN')
        .union(all.where('changed_at_ms', '>=', sinceMs))
        .execute(),
    );
  }
  return refs.flat();
}

/** What retention has kept of the effects that were first sent since then, and that the connector wrote or read back. */
export async function deletedEffects(db: Db, connector: string, sinceMs: number): Promise<Tables['deleted_effects'][]> {
  const definitions = await naming(db, connector).select('body').execute();
  const writers = definitions
    .flatMap(({ body }) => (JSON.parse(body) as Definition).steps)
    .filter(({ contract }) => contract.some((clause) => clause.connector === connector))
    .map((step) => step.connector);
  const query = db.sql.selectFrom('deleted_effects').selectAll();
  return query
    .where('connector', 'in', [...new Set([connector, ...writers])])
    .where('sent_ms', '>=', sinceMs)
    .execute();
}

function naming(db: Db, connector: string): SelectQueryBuilder<Tables, 'definitions', object> {
  return db.sql.selectFrom('definitions').where('body', 'like', `%"connector":${JSON.stringify(connector)}%`);
}

/** Each tenant that has a definition with `reconcile`. */
export async function tenantsReconciling(db: Db): Promise<string[]> {
  const rows = await db.sql
    .selectFrom('definitions')
    .select('tenant')
    .distinct()
    .where('body', 'like', '%"reconcile":%')
    .execute();
  return rows.map(({ tenant }) => tenant);
}

/** Definitions are only ever added, so this changes whenever one does. */
export async function countDefinitions(db: Db): Promise<number> {
  const query = db.sql.selectFrom('definitions').select(({ fn }) => fn.countAll<number>().as('total'));
  return (await query.executeTakeFirstOrThrow()).total;
}
