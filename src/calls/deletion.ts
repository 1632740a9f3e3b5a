/**
 * Deleting an ended obligation. Its proof is written, flushed, read back and checked first, under a name that follows
 * from its bytes. So a crash in between, or a second `api`, only writes the same file again.
 */
import { hash } from 'node:crypto';
import { open, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { writeAtomically } from '../connectors/files.js';
import { dropDigests } from '../ledger/calls.js';
import { latestDefinition } from '../ledger/definitions.js';
import { loadLog } from '../ledger/log.js';
import { giveBack } from '../ledger/reservations.js';
import { jobsOf } from '../ledger/jobs.js';
import { deleteObligation } from '../ledger/retention.js';
import { found, isoTime } from '../model/json.js';
import { MAX_PROOF_BYTES } from '../model/limits.js';
import type { Ref } from '../model/principal.js';
import type { Proof } from '../model/proof.js';
import { membershipOf } from '../policies/once.js';
import { countsInBudgets, firstClaims, hasNoticesToDeliver } from '../policies/retention.js';
import { originOf } from '../proof/statements.js';
import { checkProofText } from '../proof/text.js';
import { remainsOf } from '../views/deleted.js';
import type { Context } from './context.js';
import { dropFreedValues, hideRecords } from './erasure.js';
import { exportProof } from './job-calls.js';

const DIGITS_IN_NAME = 16;

/**
 * Deletes an obligation that ended by `untilMs`, and with a job the calls that no other job needs. Says how many went.
 * @throws if its proof cannot be saved or does not check, and then nothing has been deleted.
 */
export async function archiveAndDelete(context: Context, ref: Ref, archive: string, untilMs: number): Promise<number> {
  const { ledger } = context;
  const log = await loadLog(ledger, ref, context);
  // A job's proof holds those of its calls, so they stay for as long as it does.
  if (!log || hasNoticesToDeliver(log.state) || (await jobsOf(ledger, ref)).length > 0) return 0;
  const proof = await exportProof(context, ref);
  const text = `${JSON.stringify(proof)}\n`;
  const month = isoTime(found(log.state.endedAtMs, 'ending')).slice(0, 'YYYY-MM'.length);
  const file = `${ref.tenant}/${month}/${ref.id}.${hash('sha256', text).slice(0, DIGITS_IN_NAME)}.proof.json`;
  demandValid(context, ref, text);
  await saveDurably(archive, file, text);
  if (!(await deleteArchived(context, proof, file, untilMs))) return 0;
  let deleted = 1;
  for (const call of proof.calls ?? []) {
    await breathe();
    if (await deleteArchived(context, call, file, untilMs)) deleted += 1;
  }
  return deleted;
}

function demandValid({ keys }: Context, { tenant, id }: Ref, text: string): void {
  if (Buffer.byteLength(text) > MAX_PROOF_BYTES) throw new Error('Its proof is too large for "surety verify".');
  const checked = checkProofText(text, keys.trusted());
  if (!checked.ok) throw new Error(`Its proof is invalid: ${checked.message} [${checked.code}]`);
  if (checked.obligation.tenant !== tenant || checked.obligation.id !== id || checked.status === 'OPEN')
    throw new Error('Its log is not that of this obligation, or has no ending.');
}

export async function saveDurably(archive: string, file: string, text: string): Promise<void> {
  const path = join(archive, file);
  await writeAtomically(path, text);
  // After a power cut a file is found only if the folders that lead to it were flushed too.
  for (const folder of [dirname(path), dirname(dirname(path)), archive, dirname(archive)]) {
    const handle = await open(folder, 'r');
    await handle.sync().finally(() => handle.close());
  }
  if ((await readFile(path, 'utf8')) !== text) throw new Error(`${path} does not hold what was written to it.`);
}

/** Only if the log is still exactly the one in the file. */
function deleteArchived(context: Context, { events }: Proof, file: string, untilMs: number): Promise<boolean> {
  const { ledger, now } = context;
  const ref = originOf(events).obligation;
  const { tenant, id: obligation } = ref;
  return ledger.write(async (db) => {
    const log = await loadLog(db, ref, { now, lock: true });
    if (!log) return false;
    const { state, nowMs } = log;
    const isDue = (state.endedAtMs ?? Infinity) <= untilMs && !hasNoticesToDeliver(state);
    if (!isDue || state.hash !== events.at(-1)?.hash || (await jobsOf(db, ref)).length > 0) return false;
    await dropFreedValues(context, db, log);
    await hideRecords(context, db, log);
    const latest = await latestDefinition(db, tenant, state.definition.kind);
    if (!countsInBudgets(state, latest?.definition.budgets ?? [], nowMs)) await giveBack(db, ref);
    for (const event of events)
      if (event.type === 'called')
        await dropDigests(db, tenant, [membershipOf(obligation, event.data.step, event.data.call)]);
    const remains = remainsOf(log, file, nowMs);
    const effects = firstClaims(events).map(({ key, step, connector, atMs }) => ({
      key,
      tenant,
      obligation,
      step,
      connector,
      sent_ms: atMs,
      ended_ms: remains.endedAtMs,
    }));
    await deleteObligation(db, remains, effects);
    return true;
  });
}
