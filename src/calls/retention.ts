/** The schedule of erasure and deletion. Every `api` runs it, and each obligation's row lock decides between them. */
import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import { loadLog } from '../ledger/log.js';
import { runsDueBy } from '../ledger/old-reconciliations.js';
import { dropOldPages } from '../ledger/open.js';
import { endedBy, type Ended } from '../ledger/retention.js';
import { workflowIdOf } from '../model/principal.js';
import { RETENTION } from '../model/retention.js';
import { clamp } from '../policies/planning/backoff.js';
import { resolveEnv } from '../schemas/env.js';
import { messageOf } from '../schemas/problems.js';
import type { Context } from './context.js';
import { archiveAndDelete } from './deletion.js';
import { erase, openJobOf } from './erasure.js';
import { removeLooseBlobs } from './loose-blobs.js';
import { archiveAndDeleteRun, eraseFindingsEndedBy } from './old-reconciliations.js';
import { RUN_IN_INBOX } from './reconciliation.js';

const PAGE = 100;
const [MIN_EVERY_MS, MAX_EVERY_MS] = [1000, 3_600_000];
/** A full disk fails them all, and one line says as much as a million. */
const MAX_WARNINGS = 20;

export interface Tally {
  erased: number;
  deleted: number;
  failed: number;
}

/** Resolves once `signal` has aborted, and at once where nothing is to be forgotten. */
export async function runRetention(context: Context, signal: AbortSignal): Promise<void> {
  const { eraseAfterMs = Infinity, deleteAfterMs = Infinity } = context.config.retention;
  const everyMs = Math.min(eraseAfterMs, deleteAfterMs) / 10;
  while (everyMs < Infinity && !signal.aborted) {
    await applyRetention(context, signal).catch((error: unknown) =>
      context.logger.warn({ err: error }, 'Retention could not finish. It tries again later.'),
    );
    await sleep(clamp(everyMs, MIN_EVERY_MS, MAX_EVERY_MS), undefined, { signal }).catch(() => undefined);
  }
}

export async function applyRetention(context: Context, signal?: AbortSignal): Promise<Tally> {
  const { ledger, config, logger, now } = context;
  const { eraseAfterMs, deleteAfterMs, archive } = config.retention;
  const tally = { erased: 0, deleted: 0, failed: 0 };

  async function attempt(what: 'erased' | 'deleted', obligation: string, work: () => Promise<number>): Promise<void> {
    // SQLite answers at once, so nothing else would get a turn.
    await breathe();
    if (signal?.aborted) return;
    try {
      tally[what] += await work();
    } catch (error) {
      if (tally.failed++ < MAX_WARNINGS)
        logger.warn({ obligation }, `"${obligation}" is due to be ${what}, and is kept. ${messageOf(error)}`);
    }
  }

  async function walk(
    what: 'erased' | 'deleted',
    untilMs: number,
    work: (ref: Ended) => Promise<number>,
  ): Promise<void> {
    let after: Ended | undefined;
    do {
      const page = await endedBy(ledger, untilMs, { after, unerased: what === 'erased', limit: PAGE });
      for (const ref of page) await attempt(what, workflowIdOf(ref), () => work(ref));
      after = page[PAGE - 1];
    } while (after && !signal?.aborted);
  }

  if (eraseAfterMs !== undefined) await walk('erased', now() - eraseAfterMs, (ref) => eraseIfUnneeded(context, ref));
  if (deleteAfterMs !== undefined && archive !== undefined) {
    const [folder, untilMs] = [resolveEnv(archive, 'retention.archive'), now() - deleteAfterMs];
    await walk('deleted', untilMs, (ref) => archiveAndDelete(context, ref, folder, untilMs));
    for (const ref of await runsDueBy(ledger, untilMs))
      await attempt('deleted', RUN_IN_INBOX + ref.run, () => archiveAndDeleteRun(context, ref, folder));
  }
  const shownForMs = eraseAfterMs ?? deleteAfterMs;
  if (shownForMs !== undefined) tally.erased += await eraseFindingsEndedBy(context, now() - shownForMs);
  if (tally.erased + tally.deleted > 0) await dropOldPages(ledger);
  if (Object.values(tally).some(Boolean))
    logger.info(tally, `Retention erased ${tally.erased}, deleted ${tally.deleted} and failed on ${tally.failed}.`);
  if (!signal?.aborted) await removeLooseBlobs(context);
  return tally;
}

function eraseIfUnneeded(context: Context, ref: Ended): Promise<number> {
  const { ledger, now } = context;
  return ledger.write(async (db) => {
    const log = await loadLog(db, ref, { now, lock: true });
    if (!log || log.state.status === 'OPEN' || log.vault.erasure || (await openJobOf(db, log))) return 0;
    await erase(context, db, log, RETENTION);
    return 1;
  });
}
