/**
 * A step with a key, with `locate`, with no contract or with a list that is read by a capture takes no turn. So while a
 * step without a key waits to see its record, such a rival can add an equal one, which must not pass for that step's own.
 */
import type { Clause, Condition, Definition, Step, Template, Work } from '../model/definition.js';
import { OWN_ACTION } from '../model/events.js';
import { undoKindOf } from '../model/jobs.js';
import { found, type Json, type Values } from '../model/json.js';
import type { State, StepState } from '../model/state.js';
import { actionOf, KEY_LENGTH } from './kernel/intent.js';
import { isKeyless, isLate, isSameOperation, isTied, onlySets, segmentsOf } from './kernel/operation.js';
import { referencesIn, stringsIn } from './kernel/references.js';
import { mayStand, specOf } from './kernel/steps.js';
import { unseenSinceMs } from './ownership.js';
import {
  growingClauses,
  isExact,
  listOf,
  listsByCapture,
  loosely,
  mayShare,
  placeOf,
  queueOf,
  selectionOf,
  selectorsOf,
  systemOf,
  type Queue,
  type Selection,
} from './turns.js';
import type { Vault } from './vault.js';

export interface Party {
  state: State;
  vault: Vault;
  step: StepState;
}

const KEY_DIGITS = new RegExp(`[\\da-f]{${KEY_LENGTH},}`, 'g');

/** Every text of a key's form, also inside a longer run of such digits. */
export function keysIn(record: unknown): string[] {
  const runs = stringsIn(record).flatMap((text) => text.toLowerCase().match(KEY_DIGITS) ?? []);
  return runs.flatMap((run) =>
    Array.from({ length: run.length - KEY_LENGTH + 1 }, (_, at) => run.slice(at, at + KEY_LENGTH)),
  );
}

/** The keys in these records, less those that the step itself has sent: its record may well name another effect. */
export function strangeKeys({ step, vault }: Party, records: Json[]): string[] {
  const sent = step.effects.flatMap(({ key, request }) => [key, ...Object.values(request.bindings)]);
  const own = new Set(keysIn(sent.map((it) => vault.open(it))));
  return [...new Set(keysIn(records))].filter((key) => !own.has(key));
}

export function keysOf({ step }: Party): string[] {
  return [...step.effects, ...(step.abandoned ?? [])].map(({ key }) => key);
}

export function isSameStep(one: Party, other: Party): boolean {
  return one.state.tenant === other.state.tenant && one.state.id === other.state.id && one.step.id === other.step.id;
}

/** The list that a step writes to, where its contract bears that out. */
function listWritten({ effect, contract }: Step): string | undefined {
  const list = listOf(effect);
  return contract.some(({ read }) => segmentsOf(read).some((it) => it === list)) ? list : undefined;
}

/** Whether the other step's record can have come into the list that this clause reads since the first read. */
export function mayHaveArrived(me: Party, clause: Clause, other: Party): boolean {
  const { state, step } = other;
  const sends = step.effects.flatMap((it) => it.sends);
  const isSeen = sends.length > 0 && step.effects.every(({ seen }) => seen);
  const landedByMs = step.verifiedAtMs ?? (isSeen ? Math.max(...sends.map((it) => it.settleByMs)) : Infinity);
  if (landedByMs < unseenSinceMs(me.state, me.step)) return false;
  const [read, written] = [listOf(clause.read), listWritten(specOf(state, step))];
  // Any other read than that of the list that is written to may show what is written to any list.
  return read === undefined || read !== listOf(specOf(me.state, me.step).effect) || (written ?? read) === read;
}

/** The values that a clause asks of its record. A literal, such as a status, may be one that the record only passes through. */
function contentOf({ state, step, vault }: Party, conditions: Clause['expect'], place: Values = {}): Selection {
  const fixed = conditions.filter((it) => isExact(it) && referencesIn(it).length > 0 && !referencesIn(it).some(isLate));
  const parts: Values = { ...place, ...Object.fromEntries(fixed.map((it) => [it.pointer, it.value])) };
  const facts = new Map(Object.entries(found(step.contract, 'contract').bindings));
  return selectionOf(state, specOf(state, step).connector, parts, facts, vault);
}

/** What a record must meet to be taken for a step's own: all of the clause if it is right, else only what selects it. */
function conditionsOf(clause: Clause, isRight: boolean): Condition[] {
  return isRight ? [...clause.where, ...clause.expect] : selectorsOf(clause);
}

function areInTurn(one: Queue | undefined, other: Queue | undefined): boolean {
  return one !== undefined && one === other;
}

/** Whether the other step can have made the change that `me` is about to take for its own. */
export function mayPassFor(me: Party, other: Party, isRight: boolean): boolean {
  const [mine, theirs] = [specOf(me.state, me.step), specOf(other.state, other.step)];
  const [myAdding, theirAdding] = [growingClauses(mine), growingClauses(theirs)];
  const [iAdd, theyAdd] = [myAdding.length > 0, theirAdding.length > 0];
  const tookTurns = other.step.baseline !== undefined && areInTurn(queueOf(mine), queueOf(theirs));
  const system = systemOf(me.state, mine.connector);
  // The clauses that describe its record. One on a balance says nothing of that.
  const adding = theyAdd ? theirAdding : theirs.contract;
  return other.step.effects.filter(mayStand).some(({ action, connector }) => {
    const isOwn = action === OWN_ACTION;
    const { effect } = actionOf(theirs, action);
    // A PUT makes its record if there is none.
    const mayMake = effect.method === 'PUT' && myAdding.some(({ read }) => listOf(read) === listOf(effect));
    if (systemOf(other.state, connector) !== system || (onlySets(effect) && !mayMake)) return false;
    if (isOwn && (tookTurns || (theirs.sets === true && !mayMake))) return false;
    const described = adding.map((it) => contentOf(other, isOwn ? [...it.where, ...it.expect] : [], placeOf(it)));
    const contents = described.length > 0 ? described : [contentOf(other, [])];
    return (iAdd ? myAdding : mine.contract).some((clause) => {
      // Whatever a record holds, it can have moved a balance.
      const wanted = iAdd ? contentOf(me, conditionsOf(clause, isRight), placeOf(clause)) : contentOf(me, []);
      return mayHaveArrived(me, clause, other) && contents.some((it) => mayShare(wanted, it));
    });
  });
}

/** The requests that a kind can send. */
export interface Writes {
  kind: string;
  requests: { effect: Template; queue?: Queue }[];
}

export function writesOf({ kind, steps }: Definition): Writes {
  const queued = (work: Work): Writes['requests'][number] => ({ effect: work.effect, queue: queueOf(work) });
  const requests = steps.flatMap((it) => [
    ...[it, it.compensation ?? []].flat().map(queued),
    ...it.repairs.map(({ effect }) => ({ effect })),
  ]);
  return { kind, requests };
}

/** The kinds that can make this step's operation without waiting for its turn, with those of their calls' undos. */
export function twinKinds({ state, step }: Party, all: Writes[]): string[] {
  const spec = specOf(state, step);
  const mine = queueOf(spec);
  const rivals = all.filter(({ requests }) =>
    requests.some(({ effect, queue }) => !areInTurn(mine, queue) && isSameOperation(spec.effect, effect)),
  );
  return [...new Set(rivals.flatMap(({ kind }) => [kind, undoKindOf(kind)]))];
}

/** This kind and that of its calls' undos, if a step of it has no key, and so has its records filed under names. */
export function kindsThatName({ kind, steps }: Definition): string[] {
  const works = steps.flatMap((it) => [it, it.compensation ?? []].flat());
  return works.some(isKeyless) ? [kind, undoKindOf(kind)] : [];
}

function plainValues(value: Json | undefined): string[] {
  return typeof value === 'object' && value !== null
    ? Object.values(value).flatMap(plainValues)
    : [loosely(value ?? null)];
}

/**
 * Whether a step that may pass for `me` made the same operation with every value that `me` sent and compares. An
 * acknowledgement outweighs any lesser likeness, or steps that merely share a system would all need a person.
 */
export function isTwin(me: Party, other: Party, isRight: boolean, hasIds: boolean): boolean {
  const [mine, theirs] = [specOf(me.state, me.step), specOf(other.state, other.step)];
  const { turn, baseline, effects } = me.step;
  const { verifiedAtMs = Infinity } = other.step;
  // A first read waits for what was listed by a capture. Unless it was empty, it is taken to have shown what has a key.
  const wasShown = isKeyless(theirs)
    ? listsByCapture(theirs) && growingClauses(mine).length > 0
    : found(baseline, 'baseline').marks.flat().length > 0;
  if (verifiedAtMs < found(turn, 'turn').atMs && wasShown) return false;
  // A provider may ignore a filter, but not a path, and a database ignores nothing.
  const compared = referencesIn(mine.contract.map((it) => [it.read.path, it.read.params, conditionsOf(it, isRight)]));
  const wanted = Object.entries(found(effects[0], 'effect').request.bindings).flatMap(([name, value]) =>
    compared.includes(name) ? plainValues(me.vault.open(value)) : [],
  );
  return other.step.effects.filter(mayStand).some(({ action, request, sends }) => {
    const isNamed = hasIds && !theirs.contract.some(isTied) && sends.some(({ reply }) => reply?.located);
    const { effect } = actionOf(theirs, action);
    if (isNamed || !isSameOperation(mine.effect, effect)) return false;
    const sent = Object.values(request.bindings).map((it) => other.vault.open(it));
    const values = [effect, ...sent].flatMap(plainValues);
    return sent.includes(undefined) || wanted.every((it) => values.includes(it));
  });
}
