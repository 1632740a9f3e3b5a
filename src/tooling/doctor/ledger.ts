import { datedAfter, readLedgerClock, uptimeMs } from '../../ledger/clock.js';
import { listPauses } from '../../ledger/controls.js';
import { latestDefinition } from '../../ledger/definitions.js';
import { unsafeSettings, writableTables } from '../../ledger/inspection.js';
import { LEDGER_VERSION } from '../../ledger/migrations.js';
import { latestRestore } from '../../ledger/restores.js';
import type { Ledger } from '../../ledger/tables.js';
import type { Config } from '../../model/config.js';
import { found, isoTime } from '../../model/json.js';
import { CLOCK_SETTLE_MS, MAX_SKEW_MS } from '../../model/limits.js';
import { isPersonal } from '../../policies/once.js';
import { describeWatch } from '../../policies/restore.js';
import { describeSkew, skewMs, type ClockReading } from '../../policies/skew.js';
import { quoted } from '../../policies/wording.js';
import { connectLedger } from '../../workers/ledger.js';
import { fail, ok, warn, type Diagnosis, type Result } from './diagnosis.js';
import type { Patient } from './reads.js';

/** Read-only even under the writers' URL, so that a newer doctor does not migrate a ledger that is in use. */
async function using<T>(config: Config, key: keyof Config['ledger'], look: (ledger: Ledger) => Promise<T>): Promise<T> {
  const ledger = await connectLedger(config, 'read', key);
  try {
    return await look(ledger);
  } finally {
    await ledger.close();
  }
}

export function examineLedger(config: Config): Promise<Result> {
  return using(config, 'url', async (ledger) => {
    const unsafe = await unsafeSettings(ledger);
    if (unsafe.length > 0) {
      return fail(`${unsafe.join(' and ')} off: a crash could undo a claim, and its effect be sent twice. Turn on.`);
    }
    const paused = await listPauses(ledger);
    if (paused.length > 0) return warn(`New effects are paused (${paused.join(', ')}). To go on: surety resume`);
    const restore = await latestRestore(ledger);
    if (restore && restore.untilMs > Date.now())
      return warn(`It was restored at ${isoTime(restore.atMs)}. ${describeWatch(restore)}`);
    return ok(`${ledger.locks ? 'PostgreSQL' : 'SQLite'}, version ${LEDGER_VERSION}, id ${ledger.id}.`);
  });
}

export function examineClock(config: Config, key: keyof Config['ledger']): Promise<Result> {
  return using(config, key, async (ledger) => {
    const read = (): Promise<ClockReading> => readLedgerClock(ledger, CLOCK_SETTLE_MS);
    // The other checks run beside this one, and can hold up a reading.
    const aheadMs = skewMs(await read().catch(read).catch(read), Date.now(), uptimeMs());
    const skew = describeSkew(aheadMs);
    if (Math.abs(aheadMs) > MAX_SKEW_MS) return fail(`${skew} No role here will work. Synchronise the clocks.`);
    const { count, latestMs } = await datedAfter(ledger, Date.now() + CLOCK_SETTLE_MS);
    if (latestMs !== null) {
      return warn(
        `Open obligations last written by a clock that was ahead: ${count}. Their waits do not run until ${isoTime(latestMs)} at the latest. To find them: surety list --sort changed`,
      );
    }
    return Math.abs(aheadMs) > MAX_SKEW_MS / 2
      ? warn(`${skew} Past ${MAX_SKEW_MS} ms, no role here will work. Synchronise the clocks.`)
      : ok(`It is ${Math.abs(aheadMs)} ms from the ledger's.`);
  });
}

/** The latest version of every kind that has been applied, in every tenant. */
export function appliedDefinitions(config: Config): Promise<Patient[]> {
  return using(config, 'readUrl', async (ledger) => {
    const kinds = await ledger.sql
      .selectFrom('definitions')
      .select(['tenant', 'kind'])
      .distinct()
      .orderBy('kind')
      .execute();
    const patients = [];
    for (const { tenant, kind } of kinds) {
      const { definition } = found(await latestDefinition(ledger, tenant, kind), 'definition');
      patients.push({ definition, tenant, input: {} });
    }
    return patients;
  });
}

/** An erasure leaves digests of these values, against which a guess could be tested. */
export function examineSecret({ retention }: Config, applied: Patient[]): Diagnosis[] {
  const kinds = applied.flatMap(({ definition }) => (isPersonal(definition) ? definition.kind : []));
  if (retention.secret !== undefined || kinds.length === 0) return [];
  const risk = `The personal "once" values of ${quoted(kinds)} can be guessed from the ledger, even after an erasure.`;
  return [{ check: 'retention.secret', ...warn(`${risk} Set it in surety.yaml. Only later calls gain from it.`) }];
}

export function examineVerifierAccess(config: Config, compare: boolean): Promise<Result> {
  return using(config, 'readUrl', async (ledger) => {
    const writersId = compare ? await using(config, 'url', ({ id }) => Promise.resolve(id)) : ledger.id;
    if (writersId !== ledger.id) return fail('ledger.readUrl names another ledger than ledger.url. Correct it.');
    if (!ledger.locks) return warn('It opens the file read-only, but SQLite has no roles to hold it to that.');
    const writable = await writableTables(ledger);
    return writable.length === 0
      ? ok('Its database role can only read.')
      : fail(`Its database role can change ${writable.join(', ')}. Set ledger.readUrl to a role with only SELECT.`);
  });
}
