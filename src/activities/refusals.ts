/** The verifier's look for the records of a step's earlier attempts, and of refused calls with the same `once` values. */
import { loadLog, readEntries } from '../ledger/log.js';
import type { Db } from '../ledger/tables.js';
import { isTurnedDown, type FailedReading } from '../model/connector.js';
import type { RefusedCall } from '../model/events.js';
import type { Baseline } from '../model/finding.js';
import { byId, found, type Values } from '../model/json.js';
import type { State } from '../model/state.js';
import { earlierAttempts } from '../policies/kernel/gate.js';
import { isTied } from '../policies/kernel/operation.js';
import type { Standing } from '../policies/kernel/standing.js';
import { refusedBefore, specOf, unsentEffect } from '../policies/kernel/steps.js';
import { connectorsRead } from '../policies/kernel/targets.js';
import { NO_RECORDS } from '../policies/locating.js';
import { asRefused, judgeRefused, needsRefusedLog, showsRefused } from '../policies/refusals.js';
import type { Party } from '../policies/rivals.js';
import type { Vault } from '../policies/vault.js';
import type { Observer } from './observer.js';
import { asIfInTurn, sieveFor } from './ownership.js';
import { survey } from './survey.js';

interface Looker {
  state: State;
  vault: Vault;
  nowMs: number;
  outside: Observer;
  ledger: Db;
  connectors: string[];
}

type Forerunner = Party & { name: string; bindings: Values; baseline?: Baseline; isGone?: boolean };

/** `undefined`: it has been deleted or erased, or its connector has gone. Its log is not checked, as it can only stop a send. */
async function refusedStep(
  { state: { tenant }, nowMs, ledger, connectors }: Looker,
  refused: RefusedCall,
): Promise<(Party & { bindings: Values }) | undefined> {
  const log = await loadLog(ledger, { tenant, id: refused.call }, { now: () => nowMs });
  const last = log && byId(log.state.steps, refused.step);
  const givenUp = last?.earlier?.find(({ effects }) => effects[0]?.key === refused.key);
  const step = last && givenUp ? asIfInTurn(last, refused.atMs, givenUp) : last;
  const bindings = step?.contract && log?.vault.openAll(step.contract.bindings);
  if (!log || !step || !bindings) return undefined;
  const isReadable = connectorsRead(specOf(log.state, step)).every((it) => connectors.includes(it));
  return isReadable ? { state: log.state, vault: log.vault, step, bindings } : undefined;
}

/** What came before the attempt in hand: the step's own attempts, then refused calls. */
async function* forerunners(
  looker: Looker,
  standing: Standing,
  mine: Values,
  before: Values,
): AsyncGenerator<Forerunner> {
  const { state, vault } = looker;
  const { step: me } = standing;
  for (const attempt of earlierAttempts(standing, before)) {
    const { key, sends } = found(attempt.effects[0], 'effect');
    const atMs = attempt.readAtMs ?? state.openedAtMs;
    const step = asIfInTurn(me, state.openedAtMs, attempt);
    const bindings = vault.openAll(found(attempt.contract, 'contract').bindings) ?? asRefused(mine, { key, atMs });
    yield { name: found(sends[0], 'send').id, state, vault, step, bindings, baseline: attempt.baseline };
  }
  if (me.waivers?.includes('DUPLICATE_ALLOWED')) return;
  for (const refused of refusedBefore(state, me)) {
    const earlier = await refusedStep(looker, refused);
    const party = earlier ?? { state, vault, step: me, bindings: asRefused(mine, refused) };
    yield { name: refused.call, ...party, baseline: earlier?.step.baseline, isGone: !earlier };
  }
}

/** Whether its reads may ever have shown nothing without failing. Then a failure is not their way of saying so. */
async function wasReadable(ledger: Db, { state, step, baseline, isGone }: Forerunner): Promise<boolean> {
  if (isGone === true || (baseline && baseline.state !== 'unread')) return true;
  const findings = (await readEntries(ledger, { tenant: state.tenant, id: state.id })).flatMap(({ event }) =>
    event.type === 'attested' ? [event.data.finding] : [],
  );
  return findings.some((it) => it.type === 'verdict' && it.effectKey === step.effects[0]?.key && it.blank);
}

/** `mine` are the values of this step's own contract, and `before` has those of its reading, as the log holds them. */
export async function lookBehindRefusals(
  looker: Looker,
  standing: Standing,
  mine: Values,
  before: Values,
): Promise<{ writtenBy?: string; unread?: FailedReading }> {
  // Once this step has sent, its own record could not be told from one without a key.
  const isUnsent = standing.next.next === 'act' || unsentEffect(standing.step) !== undefined;
  for await (const earlier of forerunners(looker, standing, mine, before)) {
    const { state, vault, step, bindings } = earlier;
    const spec = specOf(state, step);
    if (isUnsent && earlier.isGone && needsRefusedLog(state, spec)) {
      const detail = `What "${earlier.name}" sent is no longer known, and no read can find its record without that.`;
      return { unread: { ok: false, reason: 'unreadable', detail } };
    }
    const baseline = isUnsent ? earlier.baseline : undefined;
    if (!baseline && !spec.contract.some(isTied)) continue;
    const sieve = baseline && sieveFor(looker.ledger, state, step, vault);
    const theirs = { state, vault, outside: looker.outside };
    const read = await survey(theirs, { step, spec }, spec.contract, bindings, judgeRefused, NO_RECORDS, sieve);
    if (showsRefused(read, baseline)) return { writtenBy: earlier.name };
    const failed = read.readings.filter((it) => !it.ok);
    // A read that is turned down for its values, as the write was, shows that there is nothing.
    const mayMeanNothing = failed.some(isTurnedDown) && !(await wasReadable(looker.ledger, earlier));
    const unread = failed.find((it) => !(mayMeanNothing && isTurnedDown(it)));
    if (unread) return { unread };
  }
  return {};
}
