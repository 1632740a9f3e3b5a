/** The verifier's look at a step, or at the log. It trusts neither the workflow nor the cached state: only the signed log and its own reads. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../calls/context.js';
import { targetsOf } from '../connectors/targets.js';
import { readEntries } from '../ledger/log.js';
import type { Db } from '../ledger/tables.js';
import type { Reader, Reading } from '../model/connector.js';
import type { AuditFinding, BeforeFinding, Finding, Judgment, VerdictFinding } from '../model/finding.js';
import { byId, found, prefixed, type JsonObject, type Values } from '../model/json.js';
import { MAX_REPLY_POLL_MS, PAGE_SIZE } from '../model/limits.js';
import type { Envelope } from '../model/proof.js';
import { LOOK_SUFFIX } from '../model/restore.js';
import type { State } from '../model/state.js';
import type { Targets } from '../model/target.js';
import type { Ask } from '../model/view.js';
import { absentInRequest, describeAbsent } from '../policies/absent-values.js';
import { baselineOf, judgeByBaseline, judgeUnsent, type Survey } from '../policies/baseline.js';
import { beforeValue, diagnosticRecords, disclose, discloseValues } from '../policies/disclosure.js';
import { judgeGoal } from '../policies/goals.js';
import { circumstances, clausesToObserve, judge, unobserved } from '../policies/judge.js';
import { awaitsAttestation } from '../policies/kernel/completion.js';
import { addFacts, bind } from '../policies/kernel/facts.js';
import { contractFacts, hasForerunners } from '../policies/kernel/gate.js';
import { goalOf } from '../policies/kernel/jobs.js';
import { rulesOf } from '../policies/kernel/rules.js';
import { standingOf, type Standing } from '../policies/kernel/standing.js';
import { latestSent, readingSeq, specOf } from '../policies/kernel/steps.js';
import { connectorsRead, readsElsewhere, targetChangesFor } from '../policies/kernel/targets.js';
import { asLocated, NO_RECORDS, replyBindings, unlocated } from '../policies/locating.js';
import { STALE_READ } from '../policies/ownership.js';
import { nextLook } from '../policies/planning/looks.js';
import { afterWritten, describeUnread, mustLookBehind } from '../policies/refusals.js';
import { fitted } from '../policies/room.js';
import { numbersFor } from '../policies/sending.js';
import type { Vault } from '../policies/vault.js';
import { signAttestation } from '../proof/artifacts.js';
import { checkOnward } from './checked-logs.js';
import type { Connections } from './connections.js';
import { obligationOf, peek } from './move.js';
import { observer, type Observer } from './observer.js';
import { asIfInTurn, lacksTurn, missesChange, sieveFor } from './ownership.js';
import { lookBehindRefusals } from './refusals.js';
import { lookAfterRestore } from './restore.js';
import { capturedNumbers, gaveNumber, survey } from './survey.js';

interface Case {
  state: State;
  vault: Vault;
  nowMs: number;
  /** What is wrong with the log, if anything. */
  fault?: string;
  outside: Observer;
  ledger: Db;
  connectors: string[];
  targets?: Targets;
}

const NOT_YET_LOCATED: Reading = { ok: false, reason: 'unreadable', detail: 'There is no reply yet.', missing: true };

const CONTESTED =
  'Another step may have made such a change since the first read, and the reads do not show whose it is';

const SEALED_FAULT = 'A sealed value is missing from the ledger, or was changed.';

/** An empty `stepId` asks for the closing attestation. `null`: there is nothing to look at. */
export async function verify(
  context: Context,
  readers: Connections<Reader>,
  workflowId: string,
  stepId: string,
): Promise<Envelope | null> {
  if (stepId.endsWith(LOOK_SUFFIX))
    return lookAfterRestore(context, readers, workflowId, stepId.slice(0, -LOOK_SUFFIX.length));
  const { state: checked, fault, seen, isIntact } = await checkOnward(context, obligationOf(workflowId));
  const cached = await peek(context, workflowId);
  const state = checked ?? cached.state;
  const nowMs = context.now();
  const step = rulesOf(state) >= 2 ? byId(state.steps, stepId) : undefined;
  const targets = step && targetsOf(context.config, connectorsRead(specOf(state, step)), 'read');
  const outside = observer(context, readers, state.tenant);
  const connectors = Object.keys(context.config.connectors);
  const finding = await find(
    { state, vault: cached.vault, nowMs, fault, targets, outside, ledger: context.ledger, connectors },
    stepId,
  );
  if (!finding) return null;
  const origin = { ledger: context.ledger.id, obligation: { tenant: cached.row.tenant, id: cached.row.id } };
  // What was checked stays true, but nothing may move on with a stored log whose proof would not check.
  if (!isRepeat(state, finding) && !(await isIntact())) return verify(context, readers, workflowId, stepId);
  return signAttestation(
    {
      ...origin,
      ...seen,
      observedAtMs: nowMs,
      ...(targets && { targets }),
      pause: outside.pause(),
      finding: fitted(state, finding),
    },
    context.keys.signer(),
  );
}

/** A look that was asked for ahead of its reply waits until the log has that, or is left to the run. */
export function afterReply({ ledger }: Context, look: Ask): Ask {
  return async (workflowId, stepId, claimSeq) => {
    async function isEarly(): Promise<boolean> {
      if (claimSeq === undefined) return false;
      const since = await readEntries(ledger, obligationOf(workflowId), claimSeq, PAGE_SIZE);
      return !since.some(({ event }) => event.type === 'replied' && event.data.step === stepId);
    }
    for (let waitMs = 1; await isEarly(); waitMs *= 2) {
      if (waitMs > MAX_REPLY_POLL_MS) return null;
      await sleep(waitMs);
    }
    return look(workflowId, stepId);
  };
}

/** Whether it only says again that a step is not done, or cannot be read. */
function isRepeat({ steps }: State, finding: Finding): boolean {
  if (finding.type === 'audit') return false;
  const step = byId(steps, finding.step);
  if (finding.type === 'before') return finding.detail !== undefined && step?.before?.detail !== undefined;
  return finding.verdict !== 'VERIFIED' && finding.reason === step?.verdict?.reason;
}

async function find(inHand: Case, stepId: string): Promise<Finding | undefined> {
  const { state, nowMs, fault } = inHand;
  if (state.status !== 'OPEN') return undefined;
  if (stepId === '')
    return awaitsAttestation(state, nowMs) ? ({ type: 'audit', fault } satisfies AuditFinding) : undefined;
  const step = byId(state.steps, stepId);
  const standing = step && standingOf(state, step, nowMs);
  const look = standing && nextLook(standing, nowMs);
  if (!look) return undefined;
  return look.for === 'before' ? readBefore(inHand, standing) : observe(inHand, standing);
}

async function readBefore(inHand: Case, standing: Standing): Promise<BeforeFinding> {
  const { state, vault, nowMs, fault, outside } = inHand;
  const { step, spec, intent, keyless } = standing;
  const finding = { type: 'before', step: step.id, actSeq: found(readingSeq(step), 'act') } as const;
  const facts = contractFacts(state, standing, found(intent, 'intent'), nowMs);
  const sealed = bind(spec.before, facts);
  const bindings = sealed && vault.openAll(sealed);
  if (fault !== undefined || !bindings) return { ...finding, detail: fault ?? SEALED_FAULT };
  const values: Values = {};
  const numbers: string[] = [];
  for (const reading of spec.before) {
    const absent = absentInRequest(reading.read, bindings);
    if (absent !== undefined) return { ...finding, detail: describeAbsent(absent, 'the read') };
    const read = await outside.read(
      reading.connector ?? spec.connector,
      reading.read,
      bindings,
      numbersFor(state, step),
    );
    const value = beforeValue(reading, read, bindings);
    if (!value.ok) return { ...finding, detail: value.message };
    values[reading.id] = value.value;
    if (gaveNumber(read, reading.pointer, value.value)) numbers.push(`before.${reading.id}`);
  }
  const shown = discloseValues(values, state, vault);
  if (!shown.ok) return { ...finding, detail: shown.message };
  const whole = { ...finding, values: shown.value, ...(numbers.length > 0 && { numbers }) };
  if (!keyless && !hasForerunners(standing)) return whole;
  const named = bind(spec.contract, addFacts(facts, 'before', shown.value));
  const opened = named && vault.openAll(named);
  if (!opened) return { ...finding, detail: SEALED_FAULT };
  const first = keyless && (await survey(inHand, standing, spec.contract, opened, judgeUnsent, NOT_YET_LOCATED));
  const baseline = first && baselineOf(first);
  if (baseline && !baseline.ok) return { ...finding, detail: baseline.message };
  const reads = [spec, ...spec.before, ...spec.contract].map((it) => outside.readsOf(it.connector ?? spec.connector));
  if (first && (await missesChange(inHand.ledger, { state, vault, step }, first, reads, nowMs)))
    return { ...finding, stale: true, detail: STALE_READ };
  // After the baseline, so that a record which shows between the two is not taken for an older one.
  const { writtenBy, unread } = await lookBehindRefusals(inHand, standing, opened, prefixed('before', shown.value));
  if (unread) return { ...finding, detail: describeUnread(unread.detail) };
  return { ...whole, ...(baseline && { baseline: baseline.value }), ...(writtenBy !== undefined && { writtenBy }) };
}

async function observe(inHand: Case, standing: Standing): Promise<VerdictFinding> {
  const { state, vault, fault } = inHand;
  const { step } = standing;
  const isGoal = standing.spec.tools !== undefined;
  const contract = found(isGoal ? goalOf(state, step) : step.contract, 'contract');
  const about = {
    type: 'verdict',
    step: step.id,
    effectKey: isGoal ? '' : found(latestSent(step), 'send').key,
    contractDigest: contract.digest,
    basisSeq: step.basisSeq,
  } as const;
  const bindings = vault.openAll(contract.bindings);
  if (fault !== undefined || !bindings) {
    return {
      ...about,
      ...unobserved({ verdict: 'FAILED', reason: 'integrity' }, fault ?? SEALED_FAULT),
      diagnostics: {},
    };
  }
  const elsewhere = Object.entries(inHand.targets ?? {}).some(([name, target]) => readsElsewhere(state, name, target));
  if (elsewhere || targetChangesFor(state, step).length > 0) {
    const detail = "A connector's target has changed, so nothing was read.";
    return { ...about, ...unobserved({ verdict: 'INCONCLUSIVE', reason: 'unreachable' }, detail), diagnostics: {} };
  }
  const judgment = await (isGoal ? readGoal : readContract)(inHand, standing, bindings);
  const diagnostics = judgment.verdict === 'FAILED' ? await diagnose(inHand, standing, bindings) : {};
  return { ...about, ...disclose(judgment, diagnostics, state, vault, inHand.outside.credentials()) };
}

function sealedNames(frozen: Values, opened: Values): string[] {
  return Object.keys(frozen).filter((name) => frozen[name] !== opened[name]);
}

async function readGoal(inHand: Case, standing: Standing, bindings: Values): Promise<Judgment> {
  const { state, nowMs, outside } = inHand;
  const { step, spec } = standing;
  const reads = spec.contract.map((clause) => outside.readsOf(clause.connector ?? spec.connector));
  const sensitive = sealedNames(found(goalOf(state, step), 'goal').bindings, bindings);
  const judgeSurvey = (read: Survey): Judgment =>
    judgeGoal({ ...read, sensitive }, reads, nowMs - step.doubtAtMs, spec.patienceMs);
  const read = await survey(inHand, standing, spec.contract, bindings, judgeSurvey);
  const judgment = judgeSurvey(read);
  const numbers = capturedNumbers(spec.contract, read.readings, judgment.captured);
  return { ...judgment, ...(numbers.length > 0 && { numbers }) };
}

async function readContract(inHand: Case, standing: Standing, bindings: Values): Promise<Judgment> {
  const { state, vault, nowMs, outside } = inHand;
  const { step, spec } = standing;
  const contract = clausesToObserve(state, step);
  const reads = contract.map((clause) => outside.readsOf(clause.connector ?? spec.connector));
  const frozen = found(step.contract, 'contract').bindings;
  const known = {
    sensitive: sealedNames(frozen, bindings),
    ...circumstances(step, reads, spec.patienceMs, nowMs),
  };
  const reply = replyBindings(step, vault);
  const doubt = spec.locate && unlocated(step, reply !== undefined, known.rejected);
  if (doubt) return doubt;
  const judgeSurvey = (read: Survey): Judgment =>
    step.baseline ? judgeByBaseline({ ...read, ...known }, step.baseline, step.own) : judge({ ...read, ...known });
  const inTurn = lacksTurn(state, step) ? asIfInTurn(step, state.openedAtMs) : step;
  const sieve = sieveFor(inHand.ledger, state, inTurn, vault);
  const read = await survey(
    inHand,
    standing,
    contract,
    { ...bindings, ...reply },
    judgeSurvey,
    reply ? undefined : NO_RECORDS,
    sieve,
  );
  const judgment = spec.locate ? asLocated(judgeSurvey(read), { ...read, ...known }) : judgeSurvey(read);
  // Also where the verdict is a failure, since a repair would then change or remove the other step's record.
  const claim = { acknowledged: known.acknowledged === true, isRight: judgment.verdict === 'VERIFIED' };
  if (judgment.seen && !known.rejected && (await sieve?.isContested(inHand.connectors, claim)))
    return unobserved({ verdict: 'INCONCLUSIVE', reason: 'unconfirmed' }, CONTESTED);
  const numbers = capturedNumbers(contract, read.readings, judgment.captured);
  const whole = {
    ...judgment,
    ...(judgment.own && sieve && { records: sieve.tags }),
    ...(numbers.length > 0 && { numbers }),
  };
  if (!mustLookBehind(step, whole)) return whole;
  const { writtenBy, unread } = await lookBehindRefusals(inHand, standing, bindings, frozen);
  if (unread)
    return { ...unobserved({ verdict: 'INCONCLUSIVE', reason: unread.reason }, unread.detail), seen: whole.seen };
  return writtenBy === undefined ? whole : afterWritten(step, whole, writtenBy);
}

async function diagnose({ outside }: Case, { spec }: Standing, bindings: Values): Promise<JsonObject> {
  const results: JsonObject = {};
  for (const diagnostic of spec.diagnostics) {
    const reading = await outside.read(diagnostic.connector ?? spec.connector, diagnostic.read, bindings);
    results[diagnostic.id] = diagnosticRecords(diagnostic, reading, bindings);
  }
  return results;
}
