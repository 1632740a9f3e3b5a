/** Records each missed expectation once, then climbs its ladder. */
import type { RungAction } from '../../model/definition.js';
import { SENTINEL, type Addressee, type Draft, type EventData, type ExpectationKind } from '../../model/events.js';
import { found, isoTime, mustFind } from '../../model/json.js';
import { OUTAGE_GAP_MS } from '../../model/limits.js';
import type { SilenceState, State } from '../../model/state.js';
import type { Standing } from '../kernel/standing.js';
import { retryAtMs } from './backoff.js';
import { remedies } from './remedies.js';
import { expectations, OPERATORS, principal, type Expectation } from './expectations.js';
import { tellPeer } from './notices.js';

/** The next thing that the sentinel will do about one expectation: record its silence, or take a rung. */
type Watch = { id: string; what: string; sinceMs: number; dueAtMs: number; atMs: number; byAgent: boolean } & (
  { expectation: Expectation } | { silence: SilenceState }
);

/** Times in which the `api` was down. An outage that is still going on ends at `Infinity`. */
export type Outage = { fromMs: number; toMs: number };

export function watches(state: State, standings: Standing[], nowMs: number): Watch[] {
  const owed = expectations(state, standings, nowMs);
  const excused = <T extends { id: string; dueAtMs: number }>(watch: T): T & { atMs: number } => ({
    ...watch,
    atMs: Math.max(watch.dueAtMs, state.excuses.find((it) => it.expectation === watch.id)?.untilMs ?? 0),
  });
  const unrecorded = owed
    .filter(({ expectation }) => !state.silences.some((it) => it.expectation === expectation))
    .map((expectation) => {
      const { what, sinceMs, dueAtMs, epoch } = expectation;
      return excused({
        id: expectation.expectation,
        what,
        sinceMs,
        dueAtMs,
        byAgent: epoch !== undefined,
        expectation,
      });
    });
  const climbing = unansweredSilences(state, owed).flatMap((silence) => {
    const { expectation: id, what, lastAtMs, ladder, rungs, epoch } = silence;
    const rung = ladder[rungs];
    if (!rung) return [];
    const { action, waitMs } = rung;
    // Whoever was silent, a replacement falls on the agent, so it waits out the outages that the silence did not.
    const unexcused =
      epoch === undefined && action === 'replace' ? owed.find((it) => it.expectation === id) : undefined;
    return excused({
      id,
      what,
      sinceMs: unexcused?.sinceMs ?? lastAtMs,
      dueAtMs: lastAtMs + waitMs,
      byAgent: unexcused !== undefined || (epoch !== undefined && waitMs > 0),
      silence,
    });
  });
  return [...unrecorded, ...climbing];
}

/** Silences that are still unanswered. One that got its agent replaced stands until a successor takes over. */
export function unansweredSilences(state: State, owed: Expectation[]): SilenceState[] {
  if (state.status !== 'OPEN' || state.ending) return [];
  return state.silences.filter(
    (silence) => replacedItsAgent(silence) || owed.some((it) => it.expectation === silence.expectation),
  );
}

function replacedItsAgent({ epoch, ladder, rungs }: SilenceState): boolean {
  return epoch !== undefined && ladder.slice(0, rungs).some(({ action }) => action === 'replace');
}

export function decideWatch(state: State, watch: Watch, outages: readonly Outage[], nowMs: number): Draft[] {
  if (nowMs < watch.atMs) return [];
  const untilMs = watch.byAgent ? excusedUntilMs(watch, outages, nowMs) : 0;
  if (untilMs > nowMs) return [{ type: 'excused', data: { expectation: watch.id, untilMs } }];
  if ('silence' in watch) return takeRung(state, watch.silence);
  const { expectation, kind, owedBy, what, dueAtMs, ladder, epoch } = watch.expectation;
  const silence: Draft = { type: 'silence', data: { expectation, kind, owedBy, what, dueAtMs, ladder, epoch } };
  if (kind !== 'commitment') return [silence];
  const commitment = mustFind(state.commitments, subjectOf(expectation));
  const { terms, revision } = commitment;
  return [
    silence,
    ...tellPeer(state, commitment, {
      change: 'overdue',
      terms,
      dueAtMs,
      revision,
      reason: 'It is overdue, and still owed.',
    }),
  ];
}

/** An agent could not speak while the `api` was down, so it gets that time back. */
function excusedUntilMs({ sinceMs, dueAtMs }: Watch, outages: readonly Outage[], nowMs: number): number {
  const lostMs = outages.reduce(
    (sum, it) => sum + Math.max(0, Math.min(it.toMs, nowMs) - Math.max(it.fromMs, sinceMs)),
    0,
  );
  const ongoing = outages.find(({ toMs }) => toMs > nowMs);
  return Math.max(dueAtMs + lostMs, ongoing ? retryAtMs(ongoing.fromMs, nowMs, OUTAGE_GAP_MS) : 0);
}

/** A lapsed lease is a silence like any other, with replacement as its only rung. */
export function decideLapse(state: State, agent: string, leaseUntilMs: number): Draft[] {
  const { grant } = state;
  if (state.status !== 'OPEN' || state.ending || state.replace || grant?.agent !== agent) return [];
  const expectation = `lease:${String(grant.epoch)}`;
  const data: EventData['silence'] = {
    expectation,
    kind: 'lease',
    what: 'a heartbeat',
    owedBy: principal(agent),
    dueAtMs: leaseUntilMs,
    ladder: [{ action: 'replace', waitMs: 0 }],
    epoch: grant.epoch,
  };
  return [
    { type: 'silence', data },
    { type: 'rung', data: { expectation, index: 0, action: 'replace' } },
  ];
}

function takeRung(state: State, silence: SilenceState): Draft[] {
  const { expectation, rungs: index, ladder } = silence;
  const { action } = found(ladder[index], 'rung');
  return [{ type: 'rung', data: { expectation, index, action } }, ...consequences(state, silence, action)];
}

function consequences(state: State, silence: SilenceState, action: RungAction): Draft[] {
  const { expectation, kind, owedBy, rungs } = silence;
  const message = describeSilence(silence);
  if (action === 'replace') return [];
  if (action !== 'fail') {
    const [type, addressee] =
      action === 'remind' ? (['reminder', owedBy] as const) : (['escalation', OPERATORS] as const);
    const next =
      action === 'remind' && silence.epoch !== undefined
        ? 'Follow your assignment.'
        : nextCommand(state, kind, subjectOf(expectation), action);
    return [{ type: 'notice_raised', data: { id: `${expectation}:${String(rungs)}`, type, addressee, message, next } }];
  }
  if (kind !== 'answer') return [{ type: 'ending', data: { outcome: 'FAILED', by: SENTINEL, reason: message } }];
  const { id, lastRevision } = mustFind(state.commitments, subjectOf(expectation));
  return [{ type: 'answered', data: { commitment: id, revision: lastRevision, answer: 'silence', by: SENTINEL } }];
}

export function describePassedDeadline(atMs: number): string {
  return `The deadline passed at ${isoTime(atMs)}, so no new effect is admitted.`;
}

export function describeSilence({ kind, what, owedBy, dueAtMs }: SilenceState): string {
  if (kind === 'deadline') return describePassedDeadline(dueAtMs);
  return `By ${isoTime(dueAtMs)}, ${describeAddressee(owedBy)} had not delivered ${what}.`;
}

export function describeAddressee(addressee: Addressee): string {
  if (addressee.to === 'operators') return 'the operators';
  return (
    { principal: '', group: 'the group ', reviewers: 'the agents that can ' }[addressee.to] + `"${addressee.name}"`
  );
}

function nextCommand(state: State, kind: ExpectationKind, subject: string, action: RungAction): string {
  const run = remedies(state.id);
  if (kind === 'deadline') return run.extendOrCancel.next;
  if (kind === 'answer') return run.answer(subject, mustFind(state.commitments, subject).lastRevision).next;
  const reminders: Partial<Record<ExpectationKind, string>> = {
    evidence: run.evidence(subject).next,
    approval: run.approve(subject).next,
  };
  return (action === 'remind' ? reminders[kind] : undefined) ?? run.why.next;
}

/** The evidence, step or commitment in an expectation's id. No name holds a colon. */
function subjectOf(expectation: string): string {
  return String(expectation.split(':')[1]);
}
