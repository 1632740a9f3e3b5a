/** Keeps a step with no key from taking for its own a record that belongs to another. */
import { setImmediate as breathe } from 'node:timers/promises';
import type { Context } from '../calls/context.js';
import { digestFormers } from '../calls/digests.js';
import { partOfEveryDefinition } from '../ledger/definitions.js';
import { noteRecords, ownedByOthers, ownersOf, takeRecords, type Owner } from '../ledger/located.js';
import { loadLog, type Log } from '../ledger/log.js';
import { erasedSince } from '../ledger/retention.js';
import { deletedAmong, deletedKeysSince, sendersSince } from '../ledger/rivals.js';
import type { Db } from '../ledger/tables.js';
import type { Reading, Reads } from '../model/connector.js';
import type { Clause } from '../model/definition.js';
import type { Finding } from '../model/finding.js';
import { found, mustFind, type Json, type Values } from '../model/json.js';
import type { Ref } from '../model/principal.js';
import type { Attempt, State, StepState } from '../model/state.js';
import { areIds, idOf, showsOwn, unmarked, type Survey } from '../policies/baseline.js';
import { plainlyRepeats } from '../policies/echoes.js';
import { specOf } from '../policies/kernel/steps.js';
import {
  changedClauses,
  changeNames,
  erasedName,
  listedNames,
  locatedNames,
  longestLagMs,
  ownTags,
  tagOf,
  unnamedChanges,
  unseenSinceMs,
} from '../policies/ownership.js';
import {
  isSameStep,
  isTwin,
  keysIn,
  keysOf,
  kindsThatName,
  mayHaveArrived,
  mayPassFor,
  strangeKeys,
  twinKinds,
  writesOf,
  type Party,
} from '../policies/rivals.js';
import { growthToVerify, listsByCapture } from '../policies/turns.js';
import { knownValues, sealedValues, type Vault } from '../policies/vault.js';

const ownerOf = ({ tenant, id }: State, step: StepState): Owner => ({ tenant, obligation: id, step: step.id });

export interface Sieve {
  /** A clause's reading, less the new records that are another step's. */
  sift: (
    clause: Clause,
    index: number,
    reading: Reading,
    by: Pick<Survey, 'bindings' | 'fingerprint'>,
  ) => Promise<Reading>;
  /** For each clause, the tags of the new records that were left in. */
  tags: string[][];
  /** Whether what is left in could be the work of another step, whose key the reads do not show. */
  isContested: (connectors: string[], claim: Pick<Suspicion, 'acknowledged' | 'isRight'>) => Promise<boolean>;
}

/** With more obligations than this at work since the first read, one of them is taken to be a rival. */
const MAX_RIVALS = 1000;
/** More for an acknowledged step, which would else go to a person whenever the system is busy. */
const MAX_TWINS = 10_000;
const KEYS_PER_QUERY = 100;
const LOGS_PER_BREATH = 100;
/** A read that shows the changes of this many later steps is taken to show an earlier one's too. */
const MAX_AWAITED = 10;

/** `undefined`: its log cannot be read, which must not stop this step's verifier. */
async function othersIn(db: Db, ref: Ref, me: Party): Promise<Party[] | undefined> {
  const log = await loadLog(db, ref, { now: () => 0 }).catch(() => undefined);
  return log?.state.steps
    .map((step) => ({ state: log.state, vault: log.vault, step }))
    .filter((it) => !isSameStep(it, me));
}

/** The keys in these records that are of effects which can have landed since the first read. */
async function rivalKeys(db: Db, me: Party, clause: Clause, records: Json[]): Promise<Set<string>> {
  const [strange, sinceMs] = [strangeKeys(me, records), unseenSinceMs(me.state, me.step)];
  const keys: string[] = [];
  for (let at = 0; at < strange.length; at += KEYS_PER_QUERY) {
    const some = strange.slice(at, at + KEYS_PER_QUERY);
    for (const ref of await sendersSince(db, sinceMs, MAX_RIVALS, { keys: some })) {
      const parties = await othersIn(db, ref, me);
      keys.push(...(parties?.filter((it) => mayHaveArrived(me, clause, it)).flatMap(keysOf) ?? some));
    }
    keys.push(...(await deletedAmong(db, some, sinceMs)));
  }
  return new Set(keys.filter((key) => strange.includes(key)));
}

interface Suspicion {
  /** The keys of records that are known not to be this step's. */
  shown: Set<string>;
  connectors: string[];
  /** Whether the provider says that it wrote this step's record. Then only a twin is in the way. */
  acknowledged: boolean;
  /** Whether the records are as the contract expects. A wrong one can be of any step that the contract selects. */
  isRight: boolean;
  /** Whether the new records have ids, so that one which another step's reply named was left out. */
  hasIds: boolean;
}

const allWrites = partOfEveryDefinition(writesOf);
const allNamingKinds = partOfEveryDefinition(kindsThatName);

async function hasHiddenRival(
  db: Db,
  me: Party,
  { shown, connectors, acknowledged, isRight, hasIds }: Suspicion,
): Promise<boolean> {
  const sinceMs = unseenSinceMs(me.state, me.step);
  // Most steps are acknowledged and can have no twin, and so read no other log.
  const kinds = acknowledged ? twinKinds(me, await allWrites(db)) : undefined;
  const limit = acknowledged ? MAX_TWINS : MAX_RIVALS;
  const refs = await sendersSince(db, sinceMs, limit, { kinds });
  if (refs.length >= limit) return true;
  const isRival = (it: Party): boolean =>
    !keysOf(it).some((key) => shown.has(key)) &&
    mayPassFor(me, it, isRight) &&
    (!acknowledged || isTwin(me, it, isRight, hasIds));
  for (const [at, ref] of refs.entries()) {
    // SQLite answers at once, so no heartbeat would leave during a long search.
    if ((at + 1) % LOGS_PER_BREATH === 0) await breathe();
    const parties = await othersIn(db, ref, me);
    if (!parties || parties.some(isRival)) return true;
  }
  // Nothing is left to say where a deleted effect went, or what it held.
  return (await deletedKeysSince(db, connectors, sinceMs, shown.size + 1)).some((key) => !shown.has(key));
}

/** An erasure frees the records that were named by personal values, so no turn or reply keeps them apart any more. */
async function hasErasedRival(db: Db, me: Party, tags: string[], isRight: boolean): Promise<boolean> {
  const isRival = ({ state, vault, step }: Party): boolean => {
    const theirs = ownTags(state, step, vault);
    const areOthers = tags.length > 0 && theirs.length > 0 && !theirs.some((it) => tags.includes(it));
    const hadNames = (step.baseline ?? specOf(state, step).locate) !== undefined && sealedValues(state).length > 0;
    if (areOthers || !hadNames) return false;
    return mayPassFor(me, { state, vault, step: { ...step, baseline: undefined } }, isRight);
  };
  const kinds = [...new Set((await allNamingKinds(db)).flat())];
  const refs = await erasedSince(db, unseenSinceMs(me.state, me.step), kinds, MAX_TWINS);
  if (refs.length >= MAX_TWINS) return true;
  for (const ref of refs) {
    await breathe();
    if ((await othersIn(db, ref, me))?.some(isRival)) return true;
  }
  return false;
}

/** Whether a first read may be older than another step's change that has no id, which would then pass for this step's. */
export async function missesChange(
  db: Db,
  me: Party,
  { contract, bindings, readings }: Survey,
  reads: Reads[],
  nowMs: number,
): Promise<boolean> {
  const { state, step, vault } = me;
  const sinceMs = nowMs - longestLagMs(reads);
  if (sinceMs === nowMs) return false;
  for (const clause of changedClauses(specOf(state, step))) {
    const reading = found(readings[contract.indexOf(clause)], 'reading');
    const names = changeNames(state, step, vault, { clause, bindings }, [sinceMs, nowMs]);
    for (const owner of (await ownersOf(db, names, ownerOf(state, step), sinceMs)).slice(0, MAX_AWAITED)) {
      const parties = await othersIn(db, { tenant: owner.tenant, id: owner.obligation }, me);
      const other = parties?.find((it) => it.step.id === owner.step);
      if (!other || !showsOwn(specOf(other.state, other.step).contract, other.step, other.vault, reading)) return true;
    }
  }
  return false;
}

/** A step that lists by a capture gets no turn, so it must look for rivals from when its first read began. */
export function lacksTurn(state: State, step: StepState): boolean {
  return !step.turn && !step.own && step.baseline !== undefined && listsByCapture(specOf(state, step));
}

/** As if it, or an earlier attempt of it, had held a turn since its first read, so that others' records are left out. */
export function asIfInTurn(step: StepState, openedAtMs: number, attempt?: Attempt): StepState {
  const { readAtMs = openedAtMs } = attempt ?? step;
  return { ...step, ...attempt, turn: { seq: 0, atMs: readAtMs }, own: undefined };
}

/** Only a step that holds a turn has yet to learn which records are its own. */
export function sieveFor(db: Db, state: State, step: StepState, vault: Vault): Sieve | undefined {
  const { turn, baseline, own } = step;
  if (!turn || !baseline || own) return undefined;
  const growth = growthToVerify(specOf(state, step));
  // Each captured parent may count its own records from 1, so such an id names none.
  const isNaming = !listsByCapture(specOf(state, step));
  const tags = growth.map((): string[] => []);
  const known = knownValues(state, vault);
  const tagIn = (record: Json): string => tagOf(state, idOf(record));
  const [me, shown] = [{ state, vault, step }, new Set<string>()];
  return {
    tags,
    isContested: async (connectors, claim) =>
      (await hasErasedRival(db, me, tags.flat(), claim.isRight)) ||
      hasHiddenRival(db, me, { ...claim, shown, connectors, hasIds: tags.flat().length > 0 }),
    async sift(clause, index, reading, by) {
      if (!reading.ok || growth[index] === 'no') return reading;
      const marks = found(baseline.marks[index], 'marks');
      const suspects = unmarked(clause, reading, by, marks);
      // Older records with no id are known only by their number, so none that may be among them can be left out.
      const surelyNew = suspects.filter((it) => idOf(it) !== null || areIds(marks));
      const keys = await rivalKeys(db, me, clause, surelyNew);
      const keyed = new Set(surelyNew.filter((it) => keysIn(it).some((key) => keys.has(key))));
      const candidates = new Set(suspects.filter((it) => !keyed.has(it)));
      for (const key of keysIn(reading.records.filter((it) => !candidates.has(it)))) shown.add(key);
      // A tag has no secret salt, so it would give away a personal value that serves as an id.
      const fresh = [...candidates].filter((it) => isNaming && idOf(it) !== null && !plainlyRepeats(idOf(it), known));
      const names = listedNames(state, step, vault, index, fresh.map(tagIn));
      const owned = await ownedByOthers(db, names, ownerOf(state, step), unseenSinceMs(state, step));
      const others = new Set(fresh.filter((_, place) => owned[place]));
      tags[index] = fresh.filter((it) => !others.has(it)).map(tagIn);
      return { ...reading, records: reading.records.filter((it) => !others.has(it) && !keyed.has(it)) };
    },
  };
}

/** Whether the records that a verdict rests on are its step's. If another has taken one since, the verifier must look again. */
export async function takeListed(db: Db, { state, vault, nowMs }: Log, finding: Finding): Promise<boolean> {
  if (finding.type !== 'verdict' || !finding.records) return true;
  const step = mustFind(state.steps, finding.step);
  const me = ownerOf(state, step);
  if (step.turn) {
    const names = finding.records.flatMap((tags, index) => listedNames(state, step, vault, index, tags));
    if (!(await takeRecords(db, names, me, unseenSinceMs(state, step), nowMs))) return false;
  }
  await noteRecords(db, unnamedChanges(state, step, vault, finding, nowMs), me, nowMs);
  return true;
}

/** Whether the record that a reply names is this step's, as it is from now on unless it was another's. */
export async function takeLocated(
  context: Context,
  db: Db,
  { state, vault, nowMs }: Log,
  stepId: string,
  located: Values,
): Promise<boolean> {
  const step = mustFind(state.steps, stepId);
  const names = step.contract ? locatedNames(state, step, vault, located) : [];
  // Asked each time, since another role may have set the secret after this one started.
  const hides = await digestFormers(context, db);
  return takeRecords(db, names, ownerOf(state, step), 0, nowMs, (name) => hides.map((hide) => erasedName(name, hide)));
}
