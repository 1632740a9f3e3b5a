/** Erasing one obligation's personal and secret values, in a transaction that holds its row. */
import { dropDigests, takerOf } from '../ledger/calls.js';
import { recordChange } from '../ledger/change-log.js';
import { definitionsWith, latestDefinition } from '../ledger/definitions.js';
import { dropPersonalNames, noteRecords } from '../ledger/located.js';
import type { Log } from '../ledger/log.js';
import { jobsOf } from '../ledger/jobs.js';
import { dropTakenValues, eraseSealed } from '../ledger/retention.js';
import type { Db } from '../ledger/tables.js';
import { found } from '../model/json.js';
import { RETENTION } from '../model/retention.js';
import { isUndo, latestSent } from '../policies/kernel/steps.js';
import { denialBefore, hasFreedValues, isPersonal, predecessorOf, refusalsBefore } from '../policies/once.js';
import { addressIn, erasedName } from '../policies/ownership.js';
import { damagedValues } from '../policies/retention.js';
import { count } from '../policies/wording.js';
import type { Context } from './context.js';
import { digestFormers } from './digests.js';
import { findUndo, footprint, lastWriter } from './takers.js';

/** The open job that made a call, and that needs its values if it has to undo it. */
export async function openJobOf(db: Db, { row }: Log): Promise<string | undefined> {
  return (await jobsOf(db, row)).find(({ status, repeated }) => status === 'OPEN' && repeated === 0)?.id;
}

/** Says how many values there were. The obligation has ended. `why` goes into the log of changes. */
export async function erase(context: Context, db: Db, log: Log, by: string, why = ''): Promise<number> {
  const { row, vault, nowMs } = log;
  await hideRecords(context, db, log);
  if (vault.erasure) return eraseSealed(db, row, vault.erasure);
  const damaged = damagedValues(log);
  const values = await eraseSealed(db, row, { atMs: nowMs, by, ...(damaged.length > 0 && { damaged }) });
  await dropFreedValues(context, db, log);
  // The schedule would drown that log, so what it erases is on record only with each obligation.
  if (by === RETENTION && damaged.length === 0) return values;
  const fault = damaged.length > 0 ? ` ${count(damaged.length, 'value')} had been changed or removed before that.` : '';
  const message = `The values of "${row.id}" were erased${why}.${fault}`;
  await recordChange(db, row.tenant, nowMs, by, { type: 'erased', subject: row.id, message });
  return values;
}

/** Of a record that personal values name, it keeps only what shows that a later reply names it again. */
export async function hideRecords(context: Context, db: Db, { row, state }: Log): Promise<void> {
  const dropped = await dropPersonalNames(db, row);
  if (dropped.length === 0) return;
  const hide = found((await digestFormers(context, db)).at(-1), 'form');
  for (const { name, owner, atMs } of dropped) {
    const address = addressIn(state, owner.step, name);
    if (address) await noteRecords(db, [erasedName(address, hide)], owner, atMs);
  }
}

/** A digest of personal values is kept only while it stands in the way of a repeat, or of a second undo. */
export async function dropFreedValues(context: Context, db: Db, log: Log): Promise<void> {
  const { row, state, nowMs } = log;
  if (!isPersonal(state.definition)) return;
  // A later version may keep values for longer. One that is not personal derives its calls' ids from the last taker.
  const latest = (await latestDefinition(db, row.tenant, row.kind))?.definition;
  if (!latest?.once || !isPersonal(latest)) return;
  const call = footprint(log);
  const writer = await lastWriter(context, db, row.tenant, log);
  if (writer && !hasFreedValues(footprint(writer), latest.once, nowMs)) return;
  if (denialBefore(call, latest.once, nowMs) ?? refusalsBefore(call, latest.once, nowMs)) return;
  // A tool that would undo it again may be registered only later.
  if (state.steps.filter(isUndo).some(latestSent) || (await findUndo(context, db, row.tenant, call))) return;
  // Where tools undo each other, a call that wrote is also what frees the other's values.
  const undoing = await definitionsWith(db, row.tenant, 'undoes');
  const isPaired = undoing.some(({ kind, undoes }) => kind === row.kind || undoes?.tool === row.kind);
  if (isPaired && (!call.leftNothing || (await takerOf(db, row.tenant, predecessorOf(row.id))))) return;
  // An open job knows its own calls by rows of the same table.
  if ((await jobsOf(db, row)).some(({ status }) => status === 'OPEN')) return;
  await dropTakenValues(db, row, !call.leftNothing);
  // This row is its predecessor's, and would show that the two had the same values.
  await dropDigests(db, row.tenant, [predecessorOf(row.id)]);
}
