/**
 * A record verifies one effect only. Where no key says whose it is, it belongs to the first step that a reply or a
 * verdict gave it to, and so it needs a name that does not depend on a connector's name or on how a read is spelt.
 */
import type { Reads } from '../model/connector.js';
import type { Clause, Step, Template } from '../model/definition.js';
import type { Judgment } from '../model/finding.js';
import { found, isObject, isSealed, own, prefixed, type Json, type Values } from '../model/json.js';
import type { State, StepState } from '../model/state.js';
import { repeats } from './echoes.js';
import { canonical, digest } from './kernel/digest.js';
import { asksForMove, beforeReferences, isLate, isTied, segmentsOf } from './kernel/operation.js';
import { asText, partsOf, referencesIn, renderValue } from './kernel/references.js';
import { specOf } from './kernel/steps.js';
import { isLocated, openLocated } from './locating.js';
import { fixedBy, growingClauses, selectionOf, systemOf, type Selection } from './turns.js';
import { knownValues, type Vault } from './vault.js';

/** Two names are of one record if they have a place in common, and nothing in their scopes keeps them apart. */
export interface RecordName {
  places: string[];
  scope: Selection;
}

/** In the scope of a name that a personal value went into. Its digests have no secret salt, so an erasure replaces it. */
export const PERSONAL = '?personal';

/** Why a first read was not taken although the provider answered. */
export const STALE_READ =
  'It may not show yet what another step has just done, which would then pass for this one. It is taken again.';

/** No provider gives out such an id twice, whereas each parent may count its own records from 1. */
const UNIQUE = /^(?=.*\d)(?=.*[a-z])[^\s@]{16,}$/i;
const UNIQUE_TAG = '!';
const TAG_LENGTH = 32;
/** How far behind a read with no declared bound is taken to be at the most. */
const MAX_EVENTUAL_LAG_MS = 10 * 60_000;
/** Changes that have no id are filed by such periods, so that a look for the recent ones reads no others. */
const PERIOD_MS = 60 * 60_000;
const VERSION = /^(?:api|v\d[\d.]*(?:alpha|beta)?\d*)$/;

const isFromReply = (name: string): boolean => name.startsWith('reply.');

/** What stands for an id in a verdict. */
export function tagOf({ ledger }: State, id: Json): string {
  return (UNIQUE.test(asText(id)) ? UNIQUE_TAG : '') + digest([ledger, asText(id)]).slice(0, TAG_LENGTH);
}

/** What a read addresses on its host. */
function segmentsRead(state: State, { connector }: Step, { path = '', url }: Template, bindings: Values): string[] {
  const base = own(state.targets ?? {}, connector)?.address ?? '';
  const given = asText(renderValue(url ?? path, bindings));
  const whole = url === undefined || !/^(?:\/|https?:)/.test(given) ? `${base}/${given}` : given;
  return whole
    .replace(/^[^/]*\/\/[^/]*/, '')
    .split('/')
    .map((it) => it.replace(/\.(?:json|xml)$/, ''))
    .filter((it) => it !== '');
}

function operationOf(template: Template): Json {
  const { sql, statements, graphql, tool } = template;
  return [segmentsOf(template), sql ?? statements ?? tool ?? (isObject(graphql) ? graphql.query : null) ?? null];
}

/** `path`: the segments that lead to the record's list. */
function nameOf(state: State, spec: Step, clause: Clause, tag: string, path: string[], scope: Selection): RecordName {
  const { read } = clause;
  const list = path.filter((it) => !VERSION.test(it));
  const [kind, parents] = [list.at(-1)?.toLowerCase(), list.slice(0, -1)];
  const isRest = (read.path ?? read.url) !== undefined && read.graphql === undefined;
  const kinds = [
    ['read', isRest ? kind : operationOf(read)],
    ['made', operationOf(spec.effect), spec.contract.indexOf(clause)],
  ];
  // `/shops/a` and `/shops/b` are two parents, but `/charges/ID` and `/payees/ID` can hold one record.
  const shape = digest([parents.length, parents.length > 1 ? parents[0] : null]);
  return {
    places: kinds.map((it) => digest([systemOf(state, spec.connector), it, tag])),
    scope: { ...scope, ...(!tag.startsWith(UNIQUE_TAG) && { [shape]: digest([state.ledger, parents]) }) },
  };
}

const addressOf = ({ read }: Clause): unknown => read.url ?? read.path;

function markPersonal(step: StepState, parts: unknown, isPersonal = false): Selection {
  const { bindings } = found(step.contract, 'contract');
  return isPersonal || referencesIn(parts).some((name) => isSealed(own(bindings, name))) ? { [PERSONAL]: '' } : {};
}

function contractValues(step: StepState, vault: Vault): Values {
  const { bindings } = found(step.contract, 'contract');
  return Object.fromEntries(Object.entries(bindings).map(([name, value]) => [name, vault.open(value) ?? null]));
}

/** The segment of a read at which its record's id begins. Past the last, if the id is not in the path. */
function placeOfId({ path, url }: Template, segments: string[]): number {
  if (url !== undefined)
    return Math.max(
      0,
      segments.findLastIndex((it) => /\d/.test(it)),
    );
  const written = asText(path ?? '')
    .split('/')
    .filter((it) => it !== '');
  const place = written.findLastIndex((it) => referencesIn(it).some(isFromReply));
  return place < 0 ? segments.length : segments.length - written.length + place;
}

function locatedRecord(
  state: State,
  step: StepState,
  vault: Vault,
  located: Values,
): { clause: Clause; tag: string; segments: string[] } | undefined {
  const spec = specOf(state, step);
  const clause = spec.sets === true || spec.contract.some(isTied) ? undefined : spec.contract.find(isLocated);
  if (!clause) return undefined;
  const reply = prefixed('reply', located);
  const { read, where } = clause;
  const segments = segmentsRead(state, spec, read, { ...contractValues(step, vault), ...reply });
  const ids = referencesIn([read, where]).filter(isFromReply);
  const inPath = segments.splice(placeOfId(read, segments));
  const id = (inPath.length > 0 ? inPath : ids.map((name) => asText(found(reply[name], name))).sort()).join('/');
  return { clause, tag: tagOf(state, id), segments };
}

/** The record that a reply names. A provider that answers two requests with one record has carried out only one. */
export function locatedNames(state: State, step: StepState, vault: Vault, located: Values): RecordName[] {
  const [spec, record] = [specOf(state, step), locatedRecord(state, step, vault, located)];
  if (!record) return [];
  const personal = markPersonal(step, addressOf(record.clause), repeats(located, knownValues(state, vault)));
  const scope = { ...selectionOf(state, spec.connector, {}, new Map(), vault), ...personal };
  return [nameOf(state, spec, record.clause, record.tag, record.segments, scope)];
}

/** The tags of a step's own records, as far as they can still be read. */
export function ownTags(state: State, step: StepState, vault: Vault): string[] {
  const located = openLocated(step, vault);
  const record = located && locatedRecord(state, step, vault, located);
  return record ? [record.tag] : (step.verdict?.records?.flat() ?? []);
}

/** The records with these tags in the list that a step's clause reads. `apart` has more to keep their scopes apart. */
export function listedNames(
  state: State,
  step: StepState,
  vault: Vault,
  index: number,
  tags: string[],
  apart: Values = {},
): RecordName[] {
  const spec = specOf(state, step);
  const clause = found(spec.contract[index], 'clause');
  const values = contractValues(step, vault);
  const fixed = { ...fixedBy(clause), ...apart };
  const scope = {
    ...selectionOf(state, spec.connector, fixed, new Map(Object.entries(values)), vault),
    ...markPersonal(step, [addressOf(clause), fixed]),
  };
  return tags.map((tag) => nameOf(state, spec, clause, tag, segmentsRead(state, spec, clause.read, values), scope));
}

/**
 * A name as it is kept after an erasure. `hide` gives the form that a digest of personal values has in the ledger. Its
 * places are its own, since only a reply is compared with it: a list would need the selection, which is gone.
 */
export function erasedName({ places, scope }: RecordName, hide: (digest: string) => string): RecordName {
  const hidden = (part: string): string => hide(digest(['erased', part]));
  const parts = Object.entries(scope).filter(([key]) => key !== PERSONAL);
  return {
    places: places.map(hidden),
    scope: Object.fromEntries(parts.map(([key, it]) => [hidden(key), hidden(it)])),
  };
}

/** As much of a step's name for a record as a later reply is compared with. No reply names a change that has no id. */
export function addressIn(state: State, stepId: string, { places, scope }: RecordName): RecordName | undefined {
  if (changeMark(state, stepId) in scope) return undefined;
  const selected = specOf(state, { id: stepId }).contract.flatMap((it) => Object.keys(fixedBy(it)));
  return { places, scope: Object.fromEntries(Object.entries(scope).filter(([key]) => !selected.includes(key))) };
}

const changeMark = ({ tenant, id }: State, stepId: string): string => digest([tenant, id, stepId]);

/** The clauses that show what a step with no key did: its lists, or else its balances. */
export function changedClauses(spec: Step): Clause[] {
  const lists = growingClauses(spec);
  return lists.length > 0 ? lists : spec.contract.filter(asksForMove);
}

/** The captures and the effect's values that a read asks by, each under its place, since definitions name them freely. */
function askedBy(read: Template, effect: Template): Values {
  const parts = partsOf(canonical(read));
  const shape = digest(parts.map((it) => (typeof it === 'string' ? it : null))).slice(0, TAG_LENGTH);
  const isAsked = (name: string): boolean => isLate(name) || referencesIn(effect).includes(name);
  const asked = parts.flatMap((it, at): [string, string][] =>
    typeof it !== 'string' && isAsked(it.name) ? [[shape + String(at), `\${${it.name}}`]] : [],
  );
  return Object.fromEntries(asked);
}

/**
 * Names what a step does to a clause's list, or to its balance from that value, at any time in a span. `bindings` are
 * those of its contract, with its captures.
 */
export function changeNames(
  state: State,
  step: StepState,
  vault: Vault,
  { clause, bindings }: { clause: Clause; bindings: Values },
  [fromMs, toMs]: [number, number],
): RecordName[] {
  const { contract, effect } = specOf(state, step);
  const reader = { ...step, contract: { bindings, digest: '' } };
  const before = beforeReferences(clause.expect);
  const values = contractValues(reader, vault);
  const first = Math.floor(fromMs / PERIOD_MS);
  const tags = Array.from({ length: Math.floor(toMs / PERIOD_MS) - first + 1 }, (_, at) =>
    digest([first + at, before.map((name) => values[name])]),
  );
  // A read for another channel or payee would never show the change, however long the next step waited.
  const apart = askedBy(clause.read, effect);
  // Each step has a scope of its own, so that no later one takes its place.
  const mine = { [changeMark(state, step.id)]: '', ...markPersonal(reader, clause.expect) };
  const names = listedNames(state, reader, vault, contract.indexOf(clause), tags, apart);
  return names.map(({ places, scope }) => ({ places, scope: { ...scope, ...mine } }));
}

/** The changes that a verdict gives to its step, and that no id in it names. */
export function unnamedChanges(
  state: State,
  step: StepState,
  vault: Vault,
  { verdict, own: marks, records, captured }: Judgment,
  nowMs: number,
): RecordName[] {
  const spec = specOf(state, step);
  const bindings = { ...found(step.contract, 'contract').bindings, ...prefixed('observed', captured) };
  const isUnnamed = (clause: Clause): boolean => {
    const countIn = (lists?: string[][]): number => found(lists?.[spec.contract.indexOf(clause)], 'records').length;
    return asksForMove(clause) ? verdict === 'VERIFIED' : countIn(marks) > countIn(records);
  };
  return changedClauses(spec)
    .filter(isUnnamed)
    .flatMap((clause) => changeNames(state, step, vault, { clause, bindings }, [nowMs, nowMs]));
}

export function longestLagMs(reads: Reads[]): number {
  return Math.max(...reads.map((it) => ('lagMs' in it ? it.lagMs : it.kind === 'eventual' ? MAX_EVENTUAL_LAG_MS : 0)));
}

/**
 * From when another step's record can have escaped this one's first read. An id that was taken before then, and that
 * the first read did not show, has been given out again.
 */
export function unseenSinceMs(state: State, step: StepState): number {
  const { connector, contract } = specOf(state, step);
  const { reads } = found(step.effects[0], 'effect').declarations;
  const isOwnSide = contract.every((it) => (it.connector ?? connector) === connector);
  return found(step.turn, 'turn').atMs - longestLagMs(isOwnSide ? [reads] : [reads, { kind: 'eventual' }]);
}
