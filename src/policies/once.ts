/** What "the same one" means for a kind with `once`, and when its values are free again. */
import type { Definition } from '../model/definition.js';
import type { RefusedCall } from '../model/events.js';
import { found, isObject, own, type Json, type JsonObject } from '../model/json.js';
import type { Deleted, Footprint } from '../model/retention.js';
import type { State } from '../model/state.js';
import type { Once } from '../model/tools.js';
import { checkFields } from './fields.js';
import { digest, sameValue } from './kernel/digest.js';
import { mapValues } from './kernel/references.js';
import { isVerified, ownSteps } from './kernel/steps.js';
import { unconfirmedRefusals } from './refusals.js';
import { capturedBy, leftNothing, tookEffect } from './tools.js';
import type { Vault } from './vault.js';

/** Where values are taken: they mean nothing in another ledger or tenant. */
export interface Scope {
  ledger: string;
  tenant: string;
  job?: string;
}

export interface Earlier {
  state: State;
  vault: Vault;
}

export type Known = (part: 'input' | 'result', name: string) => Json | undefined;

/** Stands for a personal or secret value in what is kept of a deleted obligation's result. */
export const ERASED = '[erased]';

const MARK_LENGTH = 16;
const ID_DIGITS = 20;
const MAX_KIND_IN_ID = 60;
export const UNDO_ID = { prefix: 'undo-', digits: 32 };
const DERIVED = new RegExp(`(-[0-9a-f]{${ID_DIGITS}}|^${UNDO_ID.prefix}[0-9a-f]{${UNDO_ID.digits}})$`);

/** Models add stray spaces, and a new version of a tool may take as text what was a number. Case can matter in an id. */
function plain(value: Json): Json {
  if (typeof value === 'number') return String(value);
  if (Array.isArray(value)) return value.map(plain);
  if (isObject(value)) return mapValues(value, plain);
  return typeof value === 'string' ? value.trim().normalize() : value;
}

export function isSameToOnce(left: Json, right: Json): boolean {
  return sameValue(plain(left), plain(right));
}

/** It must outlive an erasure, so it has no salt of the obligation's. That is why it is in no event. */
export function valuesDigest({ ledger, tenant, job }: Scope, kind: string, once: Once, values: JsonObject): string {
  const named = Object.fromEntries(once.by.map((name) => [name, plain(own(values, name) ?? null)]));
  return digest({ ledger, tenant, kind, job: once.per && job, values: named });
}

/**
 * The ledger remembers by these which call last sent what a schema made of its values, which last spelt them so, and
 * which had written with them when another spelling last took them over.
 */
export function parsedDigests(
  scope: Scope,
  kind: string,
  once: Once,
  given: JsonObject,
  parsed: JsonObject,
): Record<'values' | 'spelling' | 'displaced', string> {
  const values = digest({ parsed: valuesDigest(scope, kind, once, parsed) });
  return {
    values,
    spelling: digest({ values, given: valuesDigest(scope, kind, once, given) }),
    displaced: digest({ displaced: values }),
  };
}

/** The id of a call with these values, after the `previous` one that had them. */
export function derivedId(kind: string, values: string, previous: string | undefined): string {
  return `${kind.slice(0, MAX_KIND_IN_ID)}-${digest({ values, previous }).slice(0, ID_DIGITS)}`;
}

/** Whether an id has the form of those that Surety makes up for calls and their undos. */
export function isDerived(id: string): boolean {
  return DERIVED.test(id);
}

export function isPersonal({ once, input }: Definition): boolean {
  return once ? once.by.some((name) => own(input, name)?.sensitivity) : false;
}

/** The state forgets a call once it has ended, so the ledger remembers by this which ones a job's step has. */
export function membershipOf(job: string, step: string, call: string): string {
  return digest({ job, step, call });
}

/** The ledger remembers by this which obligation had written with the same values before this one took them. */
export function predecessorOf(id: string): string {
  return digest({ predecessorOf: id });
}

/** The ledger remembers by this which obligation last took values that were free only because of this call. */
export function relianceOn(id: string): string {
  return digest({ relianceOn: id });
}

export function firstSendOf(state: State): number | undefined {
  const sends = ownSteps(state).flatMap(({ effects }) => effects.flatMap((effect) => effect.sends));
  return sends.map(({ atMs }) => atMs).sort((a, b) => a - b)[0];
}

export function footprintOf(state: State, nowMs: number): Footprint {
  const { id, status, endedAtMs, parent } = state;
  const steps = ownSteps(state);
  const doneAtMs = Math.max(...steps.map(({ verifiedAtMs }) => Number(verifiedAtMs)));
  const isDone = tookEffect(state) && Number.isFinite(doneAtMs);
  return {
    id,
    status,
    endedAtMs,
    leftNothing: leftNothing(state, nowMs) || undefined,
    deniedIn: state.steps.some(({ rejected }) => rejected) ? id : state.deniedIn,
    refused: unconfirmedRefusals(state),
    doneAtMs: isDone ? doneAtMs : undefined,
    firstSentAtMs: isDone && steps.every(isVerified) ? firstSendOf(state) : undefined,
    parent: parent && { undoes: parent.undoes },
  };
}

function hasLapsed({ endedAtMs = Infinity }: Footprint, { withinMs = Infinity }: Once, nowMs: number): boolean {
  return nowMs >= endedAtMs + withinMs;
}

export function hasFreedValues(earlier: Footprint, once: Once, nowMs: number): boolean {
  return earlier.leftNothing ?? hasLapsed(earlier, once, nowMs);
}

/** The obligation in which a person refused these values, so that asking again cannot get round them. */
export function denialBefore(earlier: Footprint, once: Once, nowMs: number): string | undefined {
  return hasLapsed(earlier, once, nowMs) ? undefined : earlier.deniedIn;
}

/** The refusals that the next call with these values must look behind. */
export function refusalsBefore(earlier: Footprint, once: Once, nowMs: number): RefusedCall[] | undefined {
  return earlier.leftNothing && !hasLapsed(earlier, once, nowMs) ? earlier.refused : undefined;
}

/** What is kept of an input value once its obligation is deleted: enough to tell a repeat from a conflict. */
export function markOf(value: Json): string {
  return digest(plain(value)).slice(0, MARK_LENGTH);
}

/** As `differingFields`, for a deleted obligation and an input that has been checked. */
export function differingMarks({ marks = {} }: Deleted, { once }: Definition, input: JsonObject): string[] {
  return [...new Set([...Object.keys(marks), ...Object.keys(input)])].filter((name) => {
    const [mark = markOf(null), given = null] = [own(marks, name), own(input, name)];
    return mark === null ? !(once && once.by.includes(name)) : mark !== markOf(given);
  });
}

/** What is still known of an earlier obligation's input and result. A deleted one's input is known where `input` repeats it. */
export function valuesOf(earlier: Earlier | Deleted, input: JsonObject): Known {
  if ('state' in earlier) {
    const { state, vault } = earlier;
    return (part, name) => {
      const value = own(part === 'input' ? state.input : capturedBy(state), name);
      return value === undefined ? undefined : vault.open(value);
    };
  }
  const { marks = {}, result = {} } = earlier;
  return (part, name) => {
    const given = own(input, name) ?? null;
    if (part === 'result') return own(result, name);
    return own(marks, name) === markOf(given) ? given : undefined;
  };
}

/** The names of the values that can no longer be compared with any other. */
export function erasedIn(earlier: Earlier | Deleted): Record<'input' | 'result', string[]> {
  const where = (values: JsonObject | undefined, isGone: (value: Json) => boolean): string[] =>
    Object.entries({ ...values }).flatMap(([name, value]) => (isGone(value) ? [name] : []));
  if (!('state' in earlier))
    return { input: where(earlier.marks, (it) => it === null), result: where(earlier.result, (it) => it === ERASED) };
  const { state, vault } = earlier;
  const isGone = (value: Json): boolean => vault.open(value) === undefined;
  return { input: where(state.input, isGone), result: where(capturedBy(state), isGone) };
}

/** The fields in which an input is not known to be the earlier one's. It is read by the earlier one's definition. */
export function differingFields({ state, vault }: Earlier, input: JsonObject): string[] {
  const { input: fields, once } = state.definition;
  const strange = Object.keys(input).filter((name) => !own(fields, name));
  const differs = (name: string, was: Json): boolean => {
    const opened = vault.open(was);
    // An erased value is known only where it is among those that were taken.
    if (opened === undefined) return !(once && once.by.includes(name));
    const given = own(input, name);
    // This fills in the defaults. A value that only a later version takes is compared as it came.
    const checked = checkFields(
      { value: found(own(fields, name), 'field') },
      given === undefined ? {} : { value: given },
      '',
    );
    return !sameValue(plain(opened), plain((checked.ok ? checked.value.value : given) ?? null));
  };
  return [...Object.entries(state.input).flatMap(([name, was]) => (differs(name, was) ? [name] : [])), ...strange];
}

/** Fields of the input, as the sources of a `match` name them. */
export function inputsOf(names: string[]): string[] {
  return names.map((name) => `input.${name}`);
}

/** Whether one tool names a single call of another, as it must to undo it. */
export function canUndo(undo: Definition, target: Definition): boolean {
  const { once } = target;
  if (undo.undoes?.tool !== target.kind || !undo.once || !once || undo.once.per !== once.per) return false;
  const sources = Object.values(undo.undoes.match);
  const byInput = sameValue(sources.toSorted(), inputsOf(once.by).sort());
  return byInput || sources.some((source) => source.startsWith('result.'));
}

/**
 * The `once` values under which a call of `other` would have reversed the earlier one: its undo, or after an undo, the
 * same thing done again. `input` has the earlier one's own `once` values, which may have been erased there.
 */
export function reversingValues(
  mine: Definition,
  other: Definition,
  known: Known,
  input: JsonObject,
): JsonObject | undefined {
  const valueOf = (source: string): Json | undefined => {
    const name = source.slice(source.indexOf('.') + 1);
    if (source.startsWith('input.') && mine.once && mine.once.by.includes(name)) return own(input, name);
    return known(source.startsWith('input.') ? 'input' : 'result', name);
  };
  const matches = (undo: Definition, target: Definition): [string, string][] =>
    undo.undoes && canUndo(undo, target) ? Object.entries(undo.undoes.match) : [];
  const undoing = matches(other, mine).map(([field, source]) => [field, valueOf(source)] as const);
  const redone = matches(mine, other);
  // What is done again has a new result, so an undo that names the result needs no freeing.
  const redoing = redone.every(([, source]) => source.startsWith('input.'))
    ? redone.map(([field, source]) => [source.slice('input.'.length), own(input, field)] as const)
    : [];
  const pairs = undoing.length > 0 ? undoing : redoing;
  const given = pairs.flatMap(([name, value]): [string, Json][] => (value === undefined ? [] : [[name, value]]));
  return pairs.length > 0 && given.length === pairs.length ? Object.fromEntries(given) : undefined;
}

/** Whether a verified call began to send only after the earlier one was done. Both times are the orchestrator's. */
export function reverses({ firstSentAtMs = -Infinity }: Footprint, { doneAtMs = Infinity }: Footprint): boolean {
  return firstSentAtMs > doneAtMs;
}

/** Whether a call reverses nothing itself, while one before it with the same values may have reversed the earlier call. */
export function mayHideReverser(call: Footprint, { doneAtMs = Infinity }: Footprint): boolean {
  return call.firstSentAtMs === undefined && (call.endedAtMs ?? Infinity) > doneAtMs;
}

/** Whether a call of an undoing tool can have reached the provider after the earlier call, or still can. */
export function mayReverse(other: Footprint, { firstSentAtMs = -Infinity }: Footprint): boolean {
  return !other.leftNothing && (other.doneAtMs ?? other.endedAtMs ?? Infinity) >= firstSentAtMs;
}
