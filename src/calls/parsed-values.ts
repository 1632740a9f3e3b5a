/**
 * An opening takes the `once` values as they were given, since the `api` runs no tool's schema. So a call whose schema
 * changes them also takes what they became, just before it sends, and no other spelling is sent while it has that.
 */
import { lockValues } from '../ledger/locks.js';
import type { Log } from '../ledger/log.js';
import type { Db } from '../ledger/tables.js';
import type { Reply } from '../model/connector.js';
import { found, type JsonObject } from '../model/json.js';
import type { Deleted } from '../model/retention.js';
import { hasFreedValues, parsedDigests, refusalsBefore } from '../policies/once.js';
import type { Context } from './context.js';
import { digestForms } from './digests.js';
import { footprint, lastWriter, loadTaker, take } from './takers.js';

/** A reply says why nothing may be sent. */
export async function takeParsed(context: Context, call: Log, values: JsonObject): Promise<Reply | undefined> {
  try {
    const other = await context.ledger.write((db) => takeParsedValues(context, db, call, values));
    if (other === undefined) return undefined;
    const detail = `The tool reads these values as those of the call "${other}", so nothing was sent. To repeat that call, spell them as it did.`;
    return { class: 'rejected', summary: 'another spelling of an earlier call', detail, invalidInput: true };
  } catch (error) {
    context.logger.warn({ err: error }, `The "once" values of "${call.state.id}" could not be taken.`);
    return { class: 'unsent', summary: 'the ledger did not confirm the "once" values' };
  }
}

/** Gives the call that has these values under another spelling, if one has. Else they are this call's. */
async function takeParsedValues(
  context: Context,
  db: Db,
  { row, state, vault }: Log,
  parsed: JsonObject,
): Promise<string | undefined> {
  const { kind, once } = state.definition;
  if (!once) return undefined;
  const { values, spelling, displaced } = parsedDigests(
    state,
    kind,
    once,
    found(vault.openAll(state.input), 'input'),
    parsed,
  );
  await lockValues(db, values);
  // A transform can put a personal field into any other, so these digests always have the form for personal values.
  const formsOf = await digestForms(context, db);
  const load = (digest: string): Promise<Log | Deleted | undefined> =>
    loadTaker(context, db, row.tenant, formsOf(digest));
  const [last, alike] = [await load(values), await load(spelling)];
  // Between calls of one spelling, the opening has decided.
  const isOther = (call: Log | Deleted): boolean => !alike || footprint(alike).id !== footprint(call).id;
  const ofLast = last && isOther(last) ? await lastWriter(context, db, row.tenant, last) : undefined;
  // A call that wrote nothing must not hide one of another spelling, whose values a later version may keep for longer.
  const hidden = await lastWriter(context, db, row.tenant, await load(displaced));
  const [writer] = [ofLast, hidden && isOther(hidden) ? hidden : undefined]
    .flatMap((call) => (call ? footprint(call) : []))
    .sort((left, right) => (right.endedAtMs ?? Infinity) - (left.endedAtMs ?? Infinity));
  if (writer && !hasFreedValues(writer, once, context.now())) return writer.id;
  if (writer) await take(db, { tenant: row.tenant, id: writer.id }, formsOf(displaced));
  // Only a call of the same spelling looks for the record of a refused one.
  if (last && isOther(last) && refusalsBefore(footprint(last), once, context.now())) return footprint(last).id;
  for (const digest of [values, spelling]) await take(db, row, formsOf(digest));
  return undefined;
}
