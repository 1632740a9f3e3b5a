/** Undoing a call that has ended: its compensations run as the steps of a new call. */
import { refuse, succeed, type Outcome } from '../model/codes.js';
import type { Definition } from '../model/definition.js';
import { UNDO_SUFFIX } from '../model/events.js';
import { undoKindOf, type CallResult, type Inherited } from '../model/jobs.js';
import { isSealed, mustFind, own, type Json, type JsonObject } from '../model/json.js';
import type { Deleted, Footprint } from '../model/retention.js';
import type { State } from '../model/state.js';
import type { Once, Undoes } from '../model/tools.js';
import { digest } from './kernel/digest.js';
import { bind, factAt, stepFacts } from './kernel/facts.js';
import { mapValues, referencesIn } from './kernel/references.js';
import { ownSteps, restsOnFence, specOf } from './kernel/steps.js';
import {
  canUndo,
  erasedIn,
  inputsOf,
  UNDO_ID,
  valuesDigest,
  valuesOf,
  type Earlier,
  type Known,
  type Scope,
} from './once.js';
import { capturedBy } from './tools.js';
import type { Vault } from './vault.js';

/** An undo is not given up lightly: its own blockers call a person long before. */
const UNDO_WITHIN_MS = 365 * 24 * 3_600_000;
/** Each costs an undo one row for every value of its call's result. */
const MAX_PAIRED_FIELDS = 10;

/** There is one id for the undo of a call, so there can never be two. */
export function undoIdOf(call: string): string {
  return UNDO_ID.prefix + digest(call).slice(0, UNDO_ID.digits);
}

/** A call's values at some sources, such as `result.id`, as a digest. It is how a tool that undoes the call names it. */
function nameOf(scope: Scope, kind: string, { per }: Once, sources: string[], known: Known): string {
  const values = sources.map((source): [string, Json] => {
    const name = source.slice(source.indexOf('.') + 1);
    return [source, known(source.startsWith('input.') ? 'input' : 'result', name) ?? null];
  });
  return valuesDigest(scope, kind + UNDO_SUFFIX, { by: sources, per }, Object.fromEntries(values));
}

function resultsOf(state: State): string[] {
  return Object.entries(capturedBy(state)).flatMap(([name, value]) =>
    isSealed(value) && value.sensitivity === 'secret' ? [] : `result.${name}`,
  );
}

/** A number in a result may count only within one order, so it is paired with each of the `once` fields. */
function pairsOf(results: string[], once: string[]): string[][] {
  return results.flatMap((result) => inputsOf(once.slice(0, MAX_PAIRED_FIELDS)).map((input) => [result, input]));
}

function namesBy(call: Earlier, waysFor: (once: string[], results: string[]) => string[][]): string[] {
  const { state } = call;
  const { kind, once } = state.definition;
  if (!once) return [];
  const known = valuesOf(call, {});
  return [...new Set(waysFor(once.by, resultsOf(state)).map((way) => nameOf(state, kind, once, way, known)))].sort();
}

/** The names under which `tools` would undo a call, and those that a tool which is registered later may use. */
export function namesOfCall(call: Earlier, tools: Definition[]): string[] {
  const { definition } = call.state;
  return namesBy(call, (once, results) => [
    inputsOf(once),
    ...results.map((result) => [result]),
    ...tools.flatMap((tool) => (tool.undoes && canUndo(tool, definition) ? [Object.values(tool.undoes.match)] : [])),
  ]);
}

/** More names for a later tool: each result beside `once` values. They need no lock but that of the result's own name. */
export function jointNamesOfCall(call: Earlier): string[] {
  return namesBy(call, (once, results) => [
    ...pairsOf(results, once),
    ...results.map((result) => [result, ...inputsOf(once)]),
  ]);
}

/** How the input of an undoing tool names the call that it would reverse. */
interface Naming {
  name: string;
  /** By some of the values alone. Other calls may have those too, so ask `fits` of what these find. */
  partial: string[];
  /** With `evenErased`, a value that has been erased is taken to be the same. */
  fits: (call: Earlier | Deleted, evenErased: boolean) => boolean;
}

/** `theirOnce` are the `once` fields of the tool that is undone. */
export function namingIn(
  scope: Scope,
  { tool, match }: Undoes,
  once: Once,
  input: JsonObject,
  theirOnce: string[],
): Naming {
  const sources = Object.values(match);
  const given = Object.fromEntries(Object.entries(match).map(([field, source]) => [source, own(input, field) ?? null]));
  const asGiven: Known = (part, it) => own(given, `${part}.${it}`);
  const named = (some: string[], known = asGiven): string => nameOf(scope, tool, once, some, known);
  const theirs = Object.fromEntries(
    Object.entries(given).flatMap(([source, value]) =>
      source.startsWith('input.') ? [[source.slice('input.'.length), value]] : [],
    ),
  );
  const name = named(sources);
  const results = sources.length > 1 ? sources.filter((it) => it.startsWith('result.')) : [];
  const pairs = pairsOf(results, theirOnce).filter((pair) => pair.every((it) => sources.includes(it)));
  return {
    name,
    partial: [...results.map((it) => [it]), ...pairs].map((some) => named(some)),
    fits(call, evenErased) {
      const [known, erased] = [valuesOf(call, theirs), erasedIn(call)];
      return (
        named(sources, (part, it) => (evenErased && erased[part].includes(it) ? asGiven : known)(part, it)) === name
      );
    },
  };
}

/** A call's own compensation, in the form of a job's undo. A call that is done has none that may have written. */
export function ownUndo({ id, status, endedAtMs, doneAtMs, leftNothing }: Footprint): Footprint | undefined {
  if (doneAtMs !== undefined) return undefined;
  return { id, status, endedAtMs, doneAtMs: leftNothing && endedAtMs, parent: { undoes: id } };
}

/** Whether `latest` did anew what `undo` had reversed, so that there is something to reverse again. */
export function redoes(latest: Footprint, { parent, doneAtMs = Infinity }: Footprint): boolean {
  return latest.id !== parent?.undoes && (latest.doneAtMs ?? -Infinity) >= doneAtMs;
}

/** Why a call cannot be undone, as far as its own log tells. */
export function whyNotUndone(call: State, result: CallResult): string | undefined {
  if (result !== 'done') return 'only a verified call is undone';
  if (!call.definition.steps.every(({ compensation }) => compensation)) return 'its tool has no compensation';
  const mayComeBack = call.steps.some(({ effects }) => effects.some(restsOnFence));
  return mayComeBack ? 'an unanswered send could land again once its record is gone' : undefined;
}

/** The undo's definition, input and inherited values. Personal ones are sealed anew, in the undo's own vault. */
export function undoOf(
  { state, vault: theirs }: Earlier,
  vault: Vault,
): Outcome<{ definition: Definition; input: JsonObject; inherited: Inherited }> {
  const order = ownSteps(state).toSorted((left, right) => right.basisSeq - left.basisSeq);
  const inherited: Inherited = {};
  for (const { id } of order) {
    const undo = mustFind(state.steps, id + UNDO_SUFFIX);
    const facts = stepFacts(state, undo, state.atMs);
    const known = referencesIn(specOf(state, undo)).filter((name) => factAt(facts, name) !== undefined);
    const sealed = bind(
      known.map((name) => `\${${name}}`),
      facts,
    );
    const opened = sealed && theirs.openAll(sealed);
    if (!opened) return refuse('INVALID', `the values that its compensation needs were ${theirs.fate()}`);
    inherited[id] = mapValues(sealed, (was, name): Json => {
      const value = opened[name] ?? null;
      return isSealed(was) ? vault.seal(value, was.sensitivity) : value;
    });
  }
  const steps = order.map(({ id }, index) => ({
    ...specOf(state, { id: id + UNDO_SUFFIX }),
    id,
    needs: order.slice(0, index).map((it) => it.id),
  }));
  const { surety, kind, requires, agent, continuity } = state.definition;
  const definition: Definition = {
    ...{ surety, requires, agent, continuity, steps },
    kind: undoKindOf(kind),
    title: `Undo ${state.id}`,
    tool: { byAgents: false },
    input: {},
    deadline: { afterMs: UNDO_WITHIN_MS },
    graceMs: 0,
    onSilence: [{ action: 'escalate' }],
    evidence: [],
    notesConfirmedBy: [],
    commitments: [],
  };
  return succeed({ definition, input: {}, inherited });
}
