/** The verifier's part of a reconciliation: it lists the records, compares them with the signed logs, and signs the result. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../calls/context.js';
import { findSource } from '../calls/reconciliation.js';
import { targetsOf } from '../connectors/targets.js';
import { loadLog, newSalt, readEntries } from '../ledger/log.js';
import { deletedEffects, findingsById, latestRun, obligationsUsing } from '../ledger/reconciliations.js';
import { readsOf } from '../model/config.js';
import type { Reader, Reading } from '../model/connector.js';
import type { Template } from '../model/definition.js';
import { isoTime, own, type Json, type Values } from '../model/json.js';
import { LATE_LANDING_MS, MAX_LISTING_WAIT_MS, MAX_RESEND_SPAN_MS, MAX_SECOND_LOOKS } from '../model/limits.js';
import type { Ordered, Source, VerifierAnswer } from '../model/reconciliation.js';
import { digest } from '../policies/kernel/digest.js';
import { compare, NOTHING_COUNTED, type Comparison } from '../policies/reconciliation/compare.js';
import { effectsIn, keyOnly, type LedgerEffect, type Scope } from '../policies/reconciliation/effects.js';
import { extentOf, type Extent, type Listed } from '../policies/reconciliation/listing.js';
import { conclude, shownIn, withShown } from '../policies/reconciliation/result.js';
import { count } from '../policies/wording.js';
import { checkLog } from '../proof/log.js';
import { signReconciliation } from '../proof/reconciliation.js';
import type { Connections } from './connections.js';
import { listRecords } from './listing.js';
import { observer } from './observer.js';

interface Outside {
  read: (connector: string, template: Template, bindings: Values, numbers?: string[]) => Promise<Reading>;
  credentials: Set<string>;
}

/** `null`: nothing of that name is reconciled. */
export async function reconcile(
  context: Context,
  readers: Connections<Reader>,
  order: Ordered,
): Promise<VerifierAnswer | null> {
  const source = await findSource(context, order);
  if (!source) return null;
  const { config, ledger, keys } = context;
  const { tenant, name, connector, declared } = source;
  const nowMs = context.now();
  const extent = await extentFor(context, source, order, nowMs);
  const target = own(targetsOf(config, [connector], 'read'), connector);
  // A connector's own listing covers all its tenants, and is read as one of them.
  const reader = source.kind === undefined ? (own(config.connectors, connector)?.tenants?.[0] ?? tenant) : tenant;
  const outside = patientObserver(context, readers, reader);

  // The listing comes first: whatever Surety made of it was claimed before it was sent, and so is in the ledger by now.
  const listing = await listRecords(declared, extent.asked, (read, span) => outside.read(connector, read, span));
  const listed = listing.ok ? listing.value : [];
  const comparison = listing.ok
    ? await compareWithLedger(context, { source, target, settledMs: extent.settledMs }, extent, listed, outside)
    : { counts: NOTHING_COUNTED, findings: [], doubts: [listing.message] };
  const recorded = await findingsById(
    ledger,
    tenant,
    comparison.findings.map(({ id }) => id),
  );
  const concluded = conclude(comparison, new Set(recorded.map(({ id }) => id)));
  const aside = { salt: newSalt(), shown: shownIn(concluded.findings) };
  const signed = signReconciliation(
    {
      ...{ ledger: ledger.id, tenant, name, run: order.run, connector, target },
      ...{ at: isoTime(nowMs), from: isoTime(extent.fromMs), to: isoTime(extent.toMs), listed: listed.length },
      digests: {
        declaration: digest(declared),
        listing: digest(listed.map(({ id }) => id).sort()),
        aside: digest(aside),
      },
      ...concluded,
      findings: withShown(concluded.findings, {}),
    },
    keys.signer(),
  );
  return { signed, aside };
}

export async function extentFor(
  { config, ledger }: Context,
  source: Source,
  order: Ordered,
  nowMs: number,
): Promise<Extent> {
  const reads = readsOf(config, source.connector);
  return extentOf(order, source.declared.spanMs, reads, nowMs, (await latestRun(ledger, source, 'usual'))?.resumeMs);
}

/** No agent waits for a reconciliation, so it waits for room under the connector's limits, and as the provider asks. */
function patientObserver(context: Context, readers: Connections<Reader>, tenant: string): Outside {
  const credentials = new Set<string>();
  let patienceMs = MAX_LISTING_WAIT_MS;
  return {
    credentials,
    async read(...what) {
      for (;;) {
        const outside = observer(context, readers, tenant);
        const reading = await outside.read(...what);
        for (const credential of outside.credentials()) credentials.add(credential);
        const waitMs = outside.pause()?.waitMs ?? Infinity;
        if (reading.ok || waitMs > patienceMs) return reading;
        patienceMs -= waitMs + 1;
        await sleep(waitMs);
      }
    },
  };
}

async function compareWithLedger(
  context: Context,
  scope: Scope,
  extent: Extent,
  listed: Listed[],
  outside: Outside,
): Promise<Comparison> {
  const { effects, unsound } = await readEffects(context, scope, extent.asked.fromMs - LATE_LANDING_MS);
  const books = { source: scope.source, extent, listed, effects, credentials: [...outside.credentials] };
  const first = compare(books);
  const looks = new Map<LedgerEffect, Json[][]>();
  for (const effect of first.suspects.slice(0, MAX_SECOND_LOOKS)) {
    const look = await lookAgain(effect, outside);
    if (look) looks.set(effect, look);
  }
  const comparison = looks.size > 0 ? compare(books, looks) : first;
  if (unsound > 0)
    comparison.doubts.push(`The logs of ${count(unsound, 'obligation')} are not sound. The verifier's log names them.`);
  return comparison;
}

/** Only the signed log counts, so that a row which was put in the ledger cannot pass off a record as Surety's. */
async function readEffects(
  context: Context,
  scope: Scope,
  sinceMs: number,
): Promise<{ effects: LedgerEffect[]; unsound: number }> {
  const { ledger, keys, logger } = context;
  const effects: LedgerEffect[] = [];
  let unsound = 0;
  for (const ref of await obligationsUsing(ledger, scope.source.connector, sinceMs)) {
    // SQLite answers without yielding, which would hold up heartbeats and verdicts.
    await new Promise(setImmediate);
    const entries = await readEntries(ledger, ref);
    if (!entries.some(({ event }) => event.type === 'claimed')) continue;
    const log = await loadLog(ledger, ref, context);
    if (!log) continue;
    const { state, fault } = checkLog(entries, keys.keyring());
    if (fault !== undefined) {
      unsound += 1;
      logger.warn({ tenant: ref.tenant, obligation: ref.id }, `The log of "${ref.id}" is not sound: ${fault}`);
    }
    if (state)
      effects.push(...effectsIn({ state, events: entries.map(({ event }) => event), vault: log.vault }, scope));
  }
  // Last, so that an obligation which is deleted meanwhile is in one or the other.
  const known = new Set(effects.flatMap(({ keys }) => keys));
  const deleted = await deletedEffects(ledger, scope.source.connector, sinceMs - MAX_RESEND_SPAN_MS);
  for (const { tenant, obligation: id, step, key, sent_ms } of deleted)
    if (!known.has(key)) effects.push({ ...keyOnly({ tenant, id }, step, key, sent_ms), deleted: true });
  return { effects, unsound };
}

async function lookAgain(
  { clauses, bindings, history }: LedgerEffect,
  outside: Outside,
): Promise<Json[][] | undefined> {
  if (!history?.rereadOn) return undefined;
  const look: Json[][] = [];
  for (const [index, { read }] of clauses.entries()) {
    const reading = await outside.read(String(history.rereadOn[index]), read, bindings, history.numbers);
    if (!reading.ok) return undefined;
    look.push(reading.records);
  }
  return look;
}
