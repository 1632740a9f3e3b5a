/** Whether a repair would make a step's effect a second time. Where that does not show, it would. */
import type { Repair, Template, Work } from '../../model/definition.js';
import type { Verdict } from '../../model/finding.js';
import { isObject, type Json } from '../../model/json.js';
import { isList, isSameOperation, onlySets, postsTo, segmentsOf } from './operation.js';
import { asText, KEY, referencesIn } from './references.js';

/** Without their roots, since a repair has `args.amount` or `original.args.amount` for the effect's `input.amount`. */
function valuesIn(part: unknown): string[] {
  const values = referencesIn(part).filter((name) => !/^(?:effect\.|original\.key$)/.test(name));
  return values.map((name) => name.slice(name.lastIndexOf('.') + 1));
}

/** Whether a repair sends all that the contract holds the effect to, and names no record that is to get it. */
function restates({ effect, contract }: Work, repair: Template): boolean {
  const [checked, again] = [valuesIn(contract), valuesIn(repair)];
  const content = valuesIn(effect).filter((name) => checked.includes(name));
  const amends = referencesIn(repair).some((name) => name.startsWith('observed.'));
  return !amends && content.length > 0 && content.every((name) => again.includes(name));
}

/** Whether a repair may make a missing effect, and sends the very same values whatever has been found. A mere resync sends none. */
function startsAfresh(repair: Repair): boolean {
  const values = referencesIn(repair.effect);
  // With no `for`, one that sends only a key is as likely to be a note on the effect.
  const sent = repair.for.length === 0 ? valuesIn(repair.effect) : values;
  return serves(repair, 'absent') && sent.length > 0 && !values.some((name) => /^(?:args|observed)\./.test(name));
}

/** A PUT only sets a record that exists. In a list that the step neither writes nor reads, it makes one. */
function putsElsewhere({ effect, contract }: Work, repair: Template): boolean {
  const segments = segmentsOf(repair);
  const list = segments.findLast((it, index) => !it.includes('*') && segments[index + 1]?.includes('*'));
  const known = [effect, ...contract.map(({ read }) => read)].flatMap(segmentsOf);
  return repair.method === 'PUT' && list !== undefined && !known.includes(list);
}

/** A repair under another name is known by the failure that it answers, and by what it sends. */
export function isRepeat(work: Work, repair: Repair, reason: Verdict['reason'] | undefined): boolean {
  if (isSameOperation(work.effect, repair.effect)) return true;
  if (work.sets === true) return false;
  // A PUT can make a record too, and a filter can hide it in its list.
  if (onlySets(work.effect)) return reason === 'absent' && work.contract.some((it) => postsTo(repair.effect, it));
  const makes = !onlySets(repair.effect) || putsElsewhere(work, repair.effect);
  // Whatever brings about a record that is missing has made one.
  if (reason === 'absent') return makes || work.contract.some((it) => isList(it, work.effect));
  // The missing half of an effect may well take the same values as the first.
  if (reason === 'partial' && !serves(repair, 'absent')) return false;
  return makes && (restates(work, repair.effect) || (reason !== 'partial' && startsAfresh(repair)));
}

export function serves(repair: Repair, reason: Repair['for'][number]): boolean {
  return repair.for.length === 0 || repair.for.includes(reason);
}

/** A repair's text as the step's own effect would write it. */
export function asTheStep(text: string): string {
  return text.replaceAll('${original.key}', '${effect.key}').replaceAll('${original.', '${');
}

/** Many providers keep each endpoint's keys apart, so a boundary absorbs only a request to the very same one. */
export function isSameEndpoint({ effect }: Work, { effect: repair }: Repair): boolean {
  const addressOf = ({ method = '', path = '' }: Template): string => asTheStep(asText([method, path]));
  return addressOf(effect) === addressOf(repair) && (effect.method === 'PUT' || isSameOperation(effect, repair));
}

/** Where a request has the key, and in what text. The order of a list, such as SQL's parameters, says nothing. */
function placesOfKey(part: Json, at = ''): string[] {
  if (Array.isArray(part)) return part.flatMap((it) => placesOfKey(it, at));
  if (isObject(part))
    return Object.entries(part).flatMap(([name, it]) => placesOfKey(it, `${at}/${name.toLowerCase()}`));
  const text = asTheStep(asText(part));
  return referencesIn(text).includes(KEY) ? [`${at}=${text}`] : [];
}

/** Nothing says in which field a provider looks for the key, so a boundary absorbs only a repeat that has it in each. */
export function keepsKey({ effect, sets }: Work, repair: Repair): boolean {
  const kept = placesOfKey(repair.effect);
  return sets === true || placesOfKey(effect).every((it) => kept.includes(it));
}
