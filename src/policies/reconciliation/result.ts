/** What a run concludes, and how people are told of it. */
import type { Change } from '../../model/change-log.js';
import { own, type JsonObject } from '../../model/json.js';
import { DEFAULT_TENANT, MAX_FINDINGS_BYTES, PROVIDER_CLOCK_MARGIN_MS } from '../../model/limits.js';
import { DISCREPANCIES, type Reconciliation, type ReconciliationSummary } from '../../model/reconciliation.js';
import type { FindingReport, RecordFinding, Source, Tally } from '../../model/reconciliation.js';
import { digest } from '../kernel/digest.js';
import { byteLength } from '../wellformed.js';
import { count } from '../wording.js';
import type { Comparison } from './compare.js';

export const NO_VERIFIER = 'No trusted verifier gave a result. Check it with: surety doctor';

/** The result passes through Temporal, which limits a payload. What does not fit is for the next run. */
export function conclude(
  { counts, findings, doubts }: Omit<Comparison, 'suspects'>,
  recorded: ReadonlySet<string>,
): Pick<Reconciliation, 'outcome' | 'counts' | 'findings' | 'doubts'> {
  const fresh = findings.filter(({ id }) => !recorded.has(id));
  let bytes = 0;
  const kept = [...fresh, ...findings.filter(({ id }) => recorded.has(id))].filter(
    (finding) => (bytes += byteLength(finding)) <= MAX_FINDINGS_BYTES,
  );
  const left = fresh.length - kept.length;
  const all = [
    ...doubts,
    ...(left > 0 ? [`${count(left, 'more finding')} did not fit in one result. Run it again.`] : []),
  ];
  const outcome = all.length > 0 ? 'inconclusive' : findings.length > 0 ? 'findings' : 'clean';
  return { outcome, counts, findings: kept, doubts: all };
}

export function shownIn(findings: RecordFinding[]): Record<string, JsonObject> {
  return Object.fromEntries(findings.flatMap(({ id, shown }) => (shown ? [[id, shown]] : [])));
}

/** Each finding shows what `byFinding` has for it, or nothing. */
export function withShown(findings: RecordFinding[], byFinding: Record<string, JsonObject>): RecordFinding[] {
  return findings.map((finding) => ({ ...finding, shown: own(byFinding, finding.id) }));
}

export function summaryOf(result: ReconciliationSummary): ReconciliationSummary {
  const { run, name, connector, outcome, at, from, to, listed, counts, doubts } = result;
  return { run, name, connector, outcome, at, from, to, listed, counts, doubts };
}

/** Where the next run of the usual span must start, at the latest. */
export function resumeAtMs({ outcome, from, to }: ReconciliationSummary): number {
  return outcome === 'inconclusive' ? Date.parse(from) : Date.parse(to) - PROVIDER_CLOCK_MARGIN_MS;
}

/** One finding for as long as runs stay inconclusive: `lastConclusive` is the run before them. */
export function doubtFinding(
  { name, doubts }: ReconciliationSummary,
  lastConclusive: string | undefined,
): RecordFinding {
  const id = digest(['inconclusive', name, lastConclusive ?? null]).slice(0, 16);
  return { id, type: 'inconclusive', message: `It could not be reconciled. ${doubts.join(' ')}`, records: [] };
}

/** A pause holds every tenant, so no other tenant's definition may cause one. */
export function pauses({ tenant, declared }: Source, raised: RecordFinding[]): boolean {
  return tenant === DEFAULT_TENANT && raised.some(({ type }) => declared.pauseOn.some((it) => it === type));
}

export function describeCounts(counts: Tally): string {
  const found = DISCREPANCIES.filter((type) => counts[type] > 0).map((type) => `${counts[type]} ${type}`);
  return [`${counts.matched} matched`, `${counts.inFlight} in flight`, ...found].join(', ');
}

/** For the notice and the log of changes. */
export function findingsRaised(
  { run, name, connector }: ReconciliationSummary,
  raised: RecordFinding[],
  paused: boolean,
): Omit<Change, 'by'> {
  const types = [...new Set(raised.map(({ type }) => type))];
  const amounts = types.map((type) => `${raised.filter((it) => it.type === type).length} ${type}`);
  const parts = [
    `Run ${run} of "${name}" has ${count(raised.length, 'new finding')}: ${amounts.join(', ')}.`,
    ...raised.slice(0, 1).map(({ message }) => message),
    ...(paused ? [`The connector "${connector}" is paused.`] : []),
  ];
  return { type: 'findings_raised', subject: name, message: parts.join(' ') };
}

export function findingAccounted({ id, name, message }: FindingReport, reason: string): Omit<Change, 'by'> {
  return {
    type: 'finding_accounted',
    subject: name,
    message: `Finding ${id} of "${name}" was accounted for. ${message} Reason: ${JSON.stringify(reason)}`,
  };
}
