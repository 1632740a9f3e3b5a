/**
 * Many providers answer a filter that they do not know with the whole list. So where only the read asks for the key,
 * and gives records that do not hold it, the verifier makes a control read: the same, for a key that no effect has.
 */
import { isTurnedDown, type Reading } from '../model/connector.js';
import type { Clause, Step } from '../model/definition.js';
import type { Json, Values } from '../model/json.js';
import { compared } from './baseline.js';
import { holdsKey } from './judge.js';
import { meets } from './kernel/conditions.js';
import { digest, sameValue } from './kernel/digest.js';
import { KEY_LENGTH } from './kernel/intent.js';
import { asksOnlyForKey } from './kernel/operation.js';
import { asText, KEY, referencesIn } from './kernel/references.js';
import { isRepeat, serves } from './kernel/repeats.js';

const IGNORED =
  'The read gives the same for a key that no effect has, so the provider ignores that filter. Use one that it knows, and put the key under "where" too';

function givesList({ record, as, method }: Clause['read']): boolean {
  return (record ?? as) === undefined && method !== 'HEAD';
}

function mayRepeat(spec: Step): boolean {
  return spec.repairs.some((it) => serves(it, 'absent') && isRepeat(spec, it, 'absent'));
}

/** Whether the definition alone shows that any record of a clause's controlled read is the effect's. */
export function givesOnlyOwn(spec: Step, clause: Clause): boolean {
  const isFilterSure = referencesIn(clause.read).includes(KEY) && (clause.read.sql !== undefined || mayRepeat(spec));
  return isFilterSure && asksOnlyForKey({ ...spec, contract: [clause] });
}

/** Whether a single record may be only the provider's way of saying that there is none. The first of a list is not. */
function maySayNone(clause: Clause, records: Json[], bindings: Values): boolean {
  const isSingle = !givesList(clause.read) && !/\/\d+$/.test(asText(clause.read.record ?? ''));
  return isSingle && records.some((it) => !holdsKey(it, bindings));
}

/** The records that are taken for this effect's, or for all that there is of it, only because the read asked for the key. */
function onTrust(spec: Step, { read, where, count }: Clause, records: Json[], bindings: Values): Json[] {
  // A database applies every condition that it is given.
  if (count === 0 || read.sql !== undefined || !referencesIn(read).includes(KEY)) return [];
  // A repeat goes out on the word of such a read, and a whole list may be cut short.
  const repeats = givesList(read) && mayRepeat(spec);
  return records.filter((it) => !holdsKey(it, bindings) && (repeats || where.every((by) => meets(by, it, bindings))));
}

/** Whether a read that asks for the key gave records, of which none holds the key or is selected. */
function isOverlooked({ read, where, count }: Clause, records: Json[], bindings: Values): boolean {
  const isNoticed = (it: Json): boolean => holdsKey(it, bindings) || where.every((by) => meets(by, it, bindings));
  return count > 0 && records.length > 0 && !records.some(isNoticed) && referencesIn(read).includes(KEY);
}

/** Whether another key gave nothing like these records. A "none" may differ in what no clause compares, such as a request id. */
function dependsOnKey(clause: Clause, records: Json[], control: Json[]): boolean {
  const isAlike = (other: Json): boolean =>
    givesList(clause.read) || records.some((it) => sameValue(compared(clause, it), compared(clause, other)));
  return !control.some(isAlike);
}

export interface Controlled {
  /** Less whatever the provider would give for any key. */
  reading: Reading;
  /** Whether a record in it is the effect's although it lacks the key and is not selected. */
  onlyOwn: boolean;
}

export async function controlledRead(
  spec: Step,
  clause: Clause,
  bindings: Values,
  read: (bindings: Values) => Promise<Reading>,
): Promise<Controlled> {
  const reading = await read(bindings);
  if (!reading.ok) return { reading, onlyOwn: false };
  const { records } = reading;
  const [isSure, overlooked] = [givesOnlyOwn(spec, clause), isOverlooked(clause, records, bindings)];
  const trusted = onTrust(spec, clause, records, bindings);
  const mayBeNone = isSure && maySayNone(clause, records, bindings);
  if (trusted.length === 0 && !mayBeNone && (isSure || !overlooked)) return { reading, onlyOwn: isSure };
  const control = await read({ ...bindings, [KEY]: digest(['control', bindings[KEY]]).slice(0, KEY_LENGTH) });
  // A provider that turns the other key down has looked at it.
  if (!control.ok && !isTurnedDown(control)) return { reading: control, onlyOwn: false };
  const others = control.ok ? control.records : [];
  const onlyOwn = isSure || (overlooked && dependsOnKey(clause, records, others));
  if (trusted.length === 0)
    return { reading: mayBeNone && sameValue(others, records) ? { ok: true, records: [] } : reading, onlyOwn };
  const wouldVerify = (record: Json): boolean =>
    [...clause.where, ...clause.expect].every((it) => meets(it, record, bindings));
  const isIgnored = givesList(clause.read)
    ? others.length > 0
    : others.some((record) => wouldVerify(record) || trusted.some((it) => sameValue(it, record)));
  if (!isIgnored) return { reading, onlyOwn };
  const keyed = records.filter((it) => holdsKey(it, bindings));
  return {
    reading: keyed.length > 0 ? { ok: true, records: keyed } : { ok: false, reason: 'unreadable', detail: IGNORED },
    onlyOwn,
  };
}
