/** Keeps a call from being reversed twice, by its compensation and by a tool that undoes it. */
import { definitionsWith, latestDefinition } from '../ledger/definitions.js';
import { lockValues } from '../ledger/locks.js';
import type { Log } from '../ledger/log.js';
import type { Db } from '../ledger/tables.js';
import { refuse, type Refusal } from '../model/codes.js';
import type { Definition } from '../model/definition.js';
import type { JsonObject } from '../model/json.js';
import { hasFreedValues, relianceOn, reversingValues, valuesDigest, type Scope } from '../policies/once.js';
import { jointNamesOfCall, namesOfCall, namingIn, ownUndo, redoes } from '../policies/undoing.js';
import type { Context } from './context.js';
import { digestForms } from './digests.js';
import { findUndo, footprint, loadTaker, reversersBy, take } from './takers.js';

/** Before a job or the call itself decides to undo it. Until the transaction ends, no tool that undoes it can be called. */
export async function lockNames(db: Db, call: Log): Promise<string[]> {
  await lockRedoing(db, call);
  const names = namesOfCall(call, await definitionsWith(db, call.row.tenant, 'undoes'));
  for (const name of names) await lockValues(db, name);
  return names;
}

/** A call of an undoing tool is also reversed by doing the thing again, and that opening locks none of its names. */
async function lockRedoing(db: Db, { state, vault }: Log): Promise<void> {
  const { tenant, definition } = state;
  const target = definition.undoes && (await latestDefinition(db, tenant, definition.undoes.tool))?.definition;
  if (!target?.once) return;
  const values = reversingValues(definition, target, () => undefined, vault.openAll(state.input) ?? {});
  if (values) await lockValues(db, valuesDigest(state, target.kind, target.once, values));
  await lockValues(db, relianceOn(state.id));
}

/** Lets a tool that undoes a call find it, now that it is being undone. */
export async function takeNames(context: Context, db: Db, call: Log, names: string[]): Promise<void> {
  if (names.length === 0) return;
  const formsOf = await digestForms(context, db);
  for (const name of [...names, ...jointNamesOfCall(call)]) await take(db, call.row, formsOf(name));
}

/** A tool must not reverse a call that its compensation has reversed, or may yet. */
export async function secondUndoRefusal(
  context: Context,
  db: Db,
  scope: Scope,
  mine: Definition,
  input: JsonObject,
): Promise<Refusal | undefined> {
  const { undoes, once } = mine;
  if (!undoes || !once) return undefined;
  const { tenant } = scope;
  const target = (await latestDefinition(db, tenant, undoes.tool))?.definition;
  const { name, partial, fits } = namingIn(scope, undoes, once, input, target?.once ? target.once.by : []);
  // A job that began its undo before this tool was registered may hold only the partial names. Unrelated calls can
  // have the same ones, so those are shared. The order is that of `lockNames`.
  for (const each of [name, ...partial].sort()) await lockValues(db, each, each === name ? 'update' : 'share');
  // Read again under this lock: its last holder may have been the first with a secret.
  const formsOf = await digestForms(context, db);
  const takers = [];
  for (const each of [name, ...partial]) takers.push(await loadTaker(context, db, tenant, formsOf(each)));
  const [named, ...alike] = takers;
  // A call that had all of these values would have left every partial name taken.
  const mayBeErased = !alike.includes(undefined);
  for (const call of [named, ...alike.filter((it) => it && fits(it, mayBeErased))]) {
    if (!call) continue;
    const undone = footprint(call);
    const undo = (await findUndo(context, db, tenant, undone)) ?? ownUndo(undone);
    if (!undo) continue;
    const by = undo.id === undone.id ? 'its own compensation' : `its job, in "${undo.id}"`;
    const nothing = `so "${mine.kind}" was not sent`;
    if (undo.status === 'OPEN') return refuse('NOT_READY', `"${undone.id}" is being undone by ${by}, ${nothing}.`);
    const anew = target
      ? await reversersBy(context, db, scope, formsOf, [mine, target], undo, () => undefined, input)
      : [];
    if (hasFreedValues(undo, once, context.now()) || anew.some((it) => redoes(it, undo))) continue;
    const was = undo.doneAtMs === undefined ? 'may have been' : 'has been';
    const advice = 'Do not try again or another way; tell the user.';
    return refuse('WRONG_STATE', `"${undone.id}" ${was} undone by ${by}, ${nothing}. ${advice}`);
  }
  return undefined;
}
