/** Turns what the verifier read into a verdict on a contract. */
import { isTurnedDown, type Reading, type Reads } from '../model/connector.js';
import type { Clause, Condition } from '../model/definition.js';
import { OWN_ACTION } from '../model/events.js';
import type {
  Difference,
  FailedReason,
  InconclusiveReason,
  Judgment,
  Verdict,
  VerdictCaveat,
} from '../model/finding.js';
import { found, isObject, type Json, type Values } from '../model/json.js';
import { EVENTUAL_WAIT_MS, MAX_DIFFERENCES } from '../model/limits.js';
import type { State, StepState } from '../model/state.js';
import { expectedBy, isComparable, lacksField, meets, meetsOnlyAsNumber, ORDERINGS } from './kernel/conditions.js';
import { sameValue } from './kernel/digest.js';
import { comparesBefore, isLate } from './kernel/operation.js';
import { valueAt } from './kernel/pointers.js';
import { KEY, referencesIn, stringsIn } from './kernel/references.js';
import { isUnanswered, latestSent, specOf, unresolvedSends } from './kernel/steps.js';
import { TIES } from './kernel/verdicts.js';
import { WITHHELD } from './vault.js';

const OVERLOOKED =
  'A record holds the effect key, but the contract does not find it. Compare "where" and "expect" with that record';

const CONTRADICTED =
  'The provider refused every send, so what the contract found is not this effect, or did not succeed';
const UNSELECTED = 'Another record holds the effect key, and no clause selects it';

export interface Observation {
  contract: Clause[];
  bindings: Values;
  /** One for each clause. */
  readings: Reading[];
  /** Whether the reads would show every write that has finished. */
  established: boolean;
  /** Whether a send may still land. */
  unresolved: boolean;
  /** Whether the boundary makes a second send harmless. */
  harmless: boolean;
  /** Whether the latest effect is a repair. */
  repaired: boolean;
  /** Whether the provider may still be at work on a send that it never acknowledged. */
  busy?: boolean;
  /** Whether the provider acknowledged some send, or refused every one. */
  acknowledged?: boolean;
  rejected?: boolean;
  /** Whether reads may show an old state. */
  lagging?: boolean;
  /** Whether the lag has passed or, where it has no bound, the time that is allowed for it. */
  waited?: boolean;
  /** Whether an effect that the reads do not show has had time to. */
  overdue?: boolean;
  /** With a baseline: the clauses that were given only new records, and whether all is as it was before the send. */
  adds?: boolean[];
  unchanged?: boolean;
  /** The clauses whose reads give no record but this effect's. */
  onlyOwn?: boolean[];
  /** The references whose values must not show in differences. */
  sensitive?: string[];
}

/** The circumstances of a reading that no send or lag puts in doubt. */
export const CALM = { established: true, unresolved: false, harmless: false, repaired: false };

interface Result {
  clause: Clause;
  records: Json[];
  matched: Json[];
  differences: Difference[];
  pending: boolean;
  tied: boolean;
  /** Whether a matched record is this effect's. */
  shows: boolean;
  /** Where values are captured from: this effect's record if it has one, and of duplicates the last, the one to undo. */
  source?: Json;
  /** The records that hold the effect key, in any field and selected or not. */
  traces: Json[];
  /** Whether there is such a record, or one that the read gave for the key alone. */
  traced: boolean;
  /** Whether the clause holds because something has changed since a before-reading. */
  moved: boolean;
}

const failed = (reason: FailedReason): Verdict => ({ verdict: 'FAILED', reason });
const inconclusive = (reason: InconclusiveReason): Verdict => ({ verdict: 'INCONCLUSIVE', reason });

export function unobserved(verdict: Verdict, detail: string): Judgment {
  return { ...verdict, seen: false, differences: [], captured: {}, detail };
}

export function judge(observation: Observation): Judgment {
  const results: Result[] = [];
  for (const [index, clause] of observation.contract.entries()) {
    const reading = observation.readings[index];
    if (!reading) throw new Error(`Clause ${String(index)} was not read.`);
    if (!reading.ok) {
      const unread = unobserved(inconclusive(reading.reason), reading.detail);
      return observation.rejected && namesNothing(observation) ? { ...unread, ...refusal(observation) } : unread;
    }
    if (!reading.records.every(isObject)) return unobserved(inconclusive('unreadable'), 'A record is not an object.');
    results.push(examine(clause, index, reading.records, observation));
  }
  const stray = results.some((result) => result.shows) && hasStray(results, observation.bindings);
  const verdict = decide(results, observation, stray);
  const seen = verdict.verdict === 'VERIFIED' || results.some((result) => result.shows);
  const { captured, missing } = capture(results);
  if (verdict.verdict === 'VERIFIED' && missing !== undefined) {
    return { ...unobserved(inconclusive('unreadable'), `The record has nothing to capture as "${missing}".`), seen };
  }
  const forbidding = results.filter(({ clause }) => clause.count === 0);
  const unordered = verdict.verdict === 'VERIFIED' && unorderedIn(forbidding, observation.bindings);
  if (unordered) return { ...unordered, seen: results.some((result) => result.shows) };
  const differences = results.flatMap((result) => result.differences).slice(0, MAX_DIFFERENCES);
  const traced = results.some((result) => result.traced);
  const detail = verdict.reason === 'contradiction' ? CONTRADICTED : stray ? UNSELECTED : !seen && traced && OVERLOOKED;
  const untouched =
    observation.unchanged ?? (differences.length > 0 && failure(results, observation.unresolved) === 'absent');
  const blank =
    observation.overdue && untouched && !seen && !traced && differences.length > 0 && verdict.reason !== 'pending';
  const caveats = verdict.verdict === 'VERIFIED' ? caveatsOn(results, observation.bindings) : [];
  return {
    ...verdict,
    seen,
    differences,
    captured,
    ...(detail && { detail }),
    ...(blank && { blank }),
    ...(blank && observation.rejected && verdict.reason === 'lagging' && refusal(observation)),
    ...(caveats.length > 0 && { caveats }),
  };
}

function refusal({ waited }: Observation): Pick<Judgment, 'refused' | 'waited'> {
  return { refused: true, ...(waited && { waited }) };
}

/** Whether each read was turned down for what it asks, or shows nothing that is under the key. */
function namesNothing({ contract, readings, bindings }: Observation): boolean {
  return readings.every((reading, index) => {
    if (!reading.ok) return isTurnedDown(reading);
    const byKey = referencesIn(found(contract[index], 'clause').read).includes(KEY);
    return !reading.records.some((record) => byKey || holdsKey(record, bindings));
  });
}

export function holdsKey(record: Json, { [KEY]: key }: Values): boolean {
  return typeof key === 'string' && stringsIn(record).some((text) => text.includes(key));
}

function caveatsOn(results: Result[], bindings: Values): VerdictCaveat[] {
  const caveats: VerdictCaveat[] = [];
  if (results.some((it) => tookTextForNumber(it, bindings))) caveats.push('MATCHED_AS_NUMBER');
  if (results.some((it) => passedUncompared(it, bindings))) caveats.push('FIELD_MISSING');
  return caveats;
}

/**
 * Whether only a missing field kept a record out of a clause that wants none, where no record has all the fields or
 * this one has the step's own values. That is no failure: an API that leaves out what is false or unset reads the same.
 */
function passedUncompared({ clause: { count, where }, records }: Result, bindings: Values): boolean {
  if (count > 0) return false;
  const undecided = records.filter((record) =>
    where.every((it) => lacksField(it, record) || meets(it, record, bindings)),
  );
  const noneIsWhole = records.every((record) => where.some((it) => lacksField(it, record)));
  return undecided.some(
    (record) => noneIsWhole || where.some((it) => referencesIn(it).length > 0 && meets(it, record, bindings)),
  );
}

/** The verdict where `where` leaves a record out only because a value has no order, as a bare date has. */
export function unorderedIn(lists: Pick<Result, 'clause' | 'records'>[], bindings: Values): Judgment | undefined {
  const hasNoOrder = (condition: Condition, record: Json): boolean =>
    ORDERINGS.includes(condition.op) &&
    [valueAt(record, condition.pointer) ?? null]
      .flat()
      .some((it) => it !== null && it !== '' && !isComparable(condition, it, bindings, true));
  for (const { clause, records } of lists) {
    for (const record of records) {
      const unmet = clause.where.filter((it) => !meets(it, record, bindings));
      const [first] = unmet;
      if (!first || !unmet.every((it) => hasNoOrder(it, record))) continue;
      const detail = `A record's ${first.pointer} cannot be put in order with the value under "where". Both must be numbers, or times with a zone.`;
      return unobserved(inconclusive('unreadable'), detail);
    }
  }
  return undefined;
}

function tookTextForNumber({ clause: { where, expect }, matched }: Result, bindings: Values): boolean {
  return matched.some((record) => [...where, ...expect].some((it) => meetsOnlyAsNumber(it, record, bindings)));
}

/** Whether a record holds the key although no clause selects it. Two reads of one list may differ, so `where` decides. */
function hasStray(results: Result[], bindings: Values): boolean {
  const selects = ({ clause, matched }: Result, read: Clause['read'], record: Json): boolean =>
    sameValue(clause.read, read)
      ? clause.where.every((it) => meets(it, record, bindings))
      : matched.some((it) => sameValue(it, record));
  return results.some(({ clause, traces }) =>
    traces.some((record) => !results.some((it) => selects(it, clause.read, record))),
  );
}

function examine(clause: Clause, index: number, records: Json[], observation: Observation): Result {
  const { bindings, sensitive = [], adds, onlyOwn, acknowledged, rejected, lagging } = observation;
  const matched = records.filter((record) => clause.where.every((it) => meets(it, record, bindings)));
  const differences: Difference[] = matched.slice(0, MAX_DIFFERENCES + clause.count).flatMap((record) =>
    clause.expect
      .filter((condition) => !meets(condition, record, bindings))
      .map((condition) => {
        const hidden = referencesIn(condition).some((name) => sensitive.includes(name));
        const expected = hidden ? WITHHELD : expectedBy(condition, bindings);
        const observed = hidden ? WITHHELD : valueAt(record, condition.pointer);
        return { clause: index, field: condition.pointer, op: condition.op, expected, observed };
      }),
  );
  if (matched.length !== clause.count) {
    differences.unshift({ clause: index, field: 'count', op: 'eq', expected: clause.count, observed: matched.length });
  }
  const isTied = (part: unknown): boolean => !adds && referencesIn(part).some((name) => TIES.includes(name));
  const selectsEffect = isTied([clause.read, clause.where]);
  const ties = clause.expect.filter(isTied);
  const tied = clause.count > 0 && (selectsEffect || ties.length > 0 || adds?.[index] === true);
  // A new record with no key may be another writer's, unless it is right or the provider says that it wrote one.
  // A right one may also be older than a lagging read, but after a refusal that doubt must not let a new attempt out.
  const isOurs = (record: Json): boolean =>
    adds
      ? acknowledged === true ||
        ((!lagging || rejected === true) && clause.expect.every((it) => meets(it, record, bindings)))
      : selectsEffect || ties.some((it) => meets(it, record, bindings));
  const traces = clause.count > 0 ? records.filter((it) => holdsKey(it, bindings)) : [];
  return {
    clause,
    records,
    matched,
    differences,
    tied,
    pending:
      clause.pending.length > 0 && matched.some((record) => clause.pending.every((it) => meets(it, record, bindings))),
    shows: tied && matched.some(isOurs),
    source: matched.findLast(isOurs) ?? matched.at(-1),
    traces,
    traced: (onlyOwn?.[index] ? records : traces).length > 0,
    moved: differences.length === 0 && hasMoved(clause, matched, bindings),
  };
}

/** A clause that asks for a value to stay as it was also holds when nothing has happened. */
function hasMoved(clause: Clause, matched: Json[], bindings: Values): boolean {
  if (clause.count === 0) return comparesBefore(clause);
  return clause.expect.some(({ pointer, ...operands }) => {
    const before = referencesIn(operands).filter((name) => name.startsWith('before.'));
    const isAsBefore = (record: Json): boolean =>
      before.some((name) => sameValue(valueAt(record, pointer), bindings[name]));
    return before.length > 0 && !matched.every(isAsBefore);
  });
}

function isWrong({ differences }: Result): boolean {
  return differences.some(({ field }) => field !== 'count');
}

function decide(results: Result[], observation: Observation, stray: boolean): Verdict {
  const { established, unresolved, harmless, repaired, busy, rejected, adds } = observation;
  // With no key, nothing says which of the new records a repair could touch.
  if (rejected && adds && results.some(({ shows, pending }) => shows && !pending)) return failed('contradiction');
  const duplicate = stray || results.some(({ shows, matched, clause }) => shows && matched.length > clause.count);
  if (!duplicate && results.some((result) => result.pending)) return inconclusive('pending');
  if (!stray && results.every((result) => result.differences.length === 0)) {
    if (rejected) return failed('contradiction');
    const assertsAbsence = results.some(({ clause }) => clause.count === 0);
    return assertsAbsence && !established ? inconclusive('lagging') : { verdict: 'VERIFIED', reason: 'matched' };
  }
  const reason = duplicate ? 'duplicate' : failure(results, unresolved);
  const seen = results.some((result) => result.shows);
  // A wrong record of this effect is there to see. After a repair, though, it may only be an old reading.
  if (!repaired && (duplicate || results.some((result) => result.shows && isWrong(result)))) return failed(reason);
  if (unresolved && !harmless && (repaired || !seen)) return inconclusive('in_flight');
  const midway = busy && (reason === 'partial' || (seen && !repaired));
  return established && !midway ? failed(reason) : inconclusive('lagging');
}

function failure(results: Result[], unresolved: boolean): FailedReason {
  const excess = ({ matched, clause }: Result): boolean => matched.length > clause.count;
  if (results.some((result) => result.shows)) {
    // A clause that reads by the reply or by an earlier capture is about the effect's own record.
    const isOwn = ({ shows, clause }: Result): boolean => shows || referencesIn(clause.read).some(isLate);
    return results.some((result) => (isOwn(result) && isWrong(result)) || excess(result)) ? 'mismatch' : 'partial';
  }
  // The record is missing but a compared value has moved, so some of the effect may have happened.
  if (results.some((result) => result.moved)) return 'partial';
  // A wrong value or a misspelt field under "where" hides a record. Called absent, it would be made a second time.
  if (results.some((result) => result.traced)) return 'mismatch';
  if (unresolved || results.some((result) => result.tied)) return 'absent';
  // Nothing marks a record as this effect's, so a wrong one may well be it.
  return results.some((result) => isWrong(result) || excess(result)) ? 'mismatch' : 'absent';
}

function capture(results: Result[]): { captured: Values; missing?: string } {
  const captured: Values = {};
  let missing: string | undefined;
  for (const { clause, source } of results) {
    for (const [name, pointer] of Object.entries(clause.capture)) {
      const value = valueAt(source ?? {}, pointer);
      if (value === undefined) missing = name;
      else captured[name] = value;
    }
  }
  return { captured, missing };
}

/** What the log says about the sends, for an observation that begins at `nowMs`. `reads` are the verifier's own. */
export function circumstances(
  step: StepState,
  reads: Reads[],
  patienceMs: number,
  nowMs: number,
): Omit<Observation, 'contract' | 'bindings' | 'readings'> {
  const { sends, declarations, action } = found(latestSent(step), 'send to observe');
  const lags = [declarations.reads, ...reads].map(
    (it) => ({ consistent: 0, eventual: Infinity, lag: 'lagMs' in it ? it.lagMs : 0 })[it.kind],
  );
  const lagMs = Math.max(...lags);
  // With no lag, having read the reply is enough: no two clocks are compared.
  const havePassed = (waitMs: number): boolean =>
    sends.every(({ reply, settleByMs }) => (reply && waitMs === 0) || nowMs >= (reply?.atMs ?? settleByMs) + waitMs);
  const classes = step.effects.flatMap((effect) => effect.sends.map(({ reply }) => reply?.class));
  const [acknowledged, rejected] = [classes.includes('acknowledged'), classes.every((it) => it === 'rejected')];
  const established = havePassed(lagMs);
  const waited = established || (lagMs === Infinity && havePassed(Math.min(EVENTUAL_WAIT_MS, patienceMs / 2)));
  return {
    established,
    acknowledged,
    rejected,
    lagging: lagMs > 0,
    waited,
    overdue: waited || (!acknowledged && !step.retrying),
    unresolved: unresolvedSends(step.effects).length > 0,
    harmless: declarations.boundary.kind !== 'none',
    repaired: action !== OWN_ACTION,
    busy: sends.some((send) => isUnanswered(send) && nowMs < send.settleByMs),
  };
}

/** A recheck leaves out comparisons with a before-reading, which other writers will have disturbed by then. */
export function clausesToObserve(state: State, step: StepState): Clause[] {
  const { contract } = specOf(state, step);
  if (step.verifiedAtMs === undefined) return contract;
  return contract.map((clause) => ({
    ...clause,
    expect: clause.expect.filter((condition) => !comparesBefore(condition)),
  }));
}
