/** Acts, sends, replies and verdicts. */
import type { Waiver } from '../../../model/caveat.js';
import { OWN_ACTION } from '../../../model/events.js';
import type { Attestation, VerdictFinding } from '../../../model/finding.js';
import { found, mustFind } from '../../../model/json.js';
import type { Folds, Place, State, StepState } from '../../../model/state.js';
import { digest, sameValue } from '../digest.js';
import { removesRecord } from '../operation.js';
import { rulesOf } from '../rules.js';
import {
  attemptsOf,
  isCall,
  isUndo,
  isVerified,
  latestSent,
  restsOnFence,
  specOf,
  undoneBy,
  unsentEffect,
  withdraw,
} from '../steps.js';
import { abandon, isDuplicated, shownAfter, shownBefore } from '../traces.js';
import { valuesUsedBy } from '../values.js';
import { noteReadTargets } from './changes.js';
import { retryCalls } from './jobs.js';

type Type =
  'acted' | 'act_voided' | 'held' | 'resumed' | 'turn_taken' | 'claimed' | 'replied' | 'attested' | 'resolved';

export const effectFolds: Folds<Type> = {
  acted(state, data, place) {
    const step = mustFind(state.steps, data.step);
    step.acts.push(data.digest);
    step.act = { ...data, ...place };
    step.voided = step.before = undefined;
    step.changedAtMs = place.atMs;
  },
  act_voided(state, data, { atMs }) {
    const step = mustFind(state.steps, data.step);
    withdraw(step);
    step.voided = data;
    step.changedAtMs = atMs;
    // Where the world moved on, the agent is not at fault.
    if (data.code !== 'EVIDENCE_STALE' && data.code !== 'REQUEST_OUTDATED') step.setbacks += 1;
  },
  held(state, data, { atMs }) {
    const step = mustFind(state.steps, data.step);
    if (!step.held) step.heldAtMs = atMs;
    step.held = data;
  },
  resumed(state, data, { atMs }) {
    const step = mustFind(state.steps, data.step);
    step.held = undefined;
    step.resumedAtMs = atMs;
    step.reopenings += 1;
  },
  turn_taken(state, data, place) {
    Object.assign(mustFind(state.steps, data.step), { turn: place, held: undefined });
  },
  claimed(state, claim, place) {
    const step = mustFind(state.steps, claim.step);
    const { key, action, generation, epoch, receipt, connector, declarations, args, request } = claim;
    let effect = step.effects.find((it) => it.generation === generation);
    if (effect && unsentEffect(step) && step.before?.values) {
      // Nothing of it has left, so this claim is as good as its first.
      restOnReading(step, claim.contract);
      effect.declarations = declarations;
    }
    // The key is where the first request that left has put it.
    if (effect?.sends.length === 0 && effect.declarations.keyPlace !== declarations.keyPlace)
      effect.declarations = { ...effect.declarations, keyPlace: declarations.keyPlace };
    if (!effect) {
      if (action === OWN_ACTION) beginAttempt(step, claim.contract);
      effect = {
        key,
        action,
        generation,
        epoch,
        receipt,
        connector,
        declarations,
        args,
        request,
        sends: [],
        seen: false,
        firstEpoch: epoch,
      };
      if (rulesOf(state) >= 2)
        Object.assign(effect, { used: valuesUsedBy(state, step, action), revision: step.revision });
      if (action !== OWN_ACTION) effect.answers = digest(found(step.verdict, 'verdict to repair').differences);
      step.effects.push(effect);
      step.generation = generation;
    }
    Object.assign(effect, { epoch, receipt, target: claim.target, elsewhere: undefined });
    effect.sends.push({ id: claim.send, atMs: place.atMs, settleByMs: claim.sendByMs + declarations.timeoutMs });
    step.sendCount += 1;
    step.act = step.before = step.held = undefined;
    rebase(step, place);
  },
  replied(state, reply, place) {
    const step = mustFind(state.steps, reply.step);
    const effect = found(
      step.effects.find((it) => it.sends.some((send) => send.id === reply.send)),
      `send "${reply.send}"`,
    );
    rebase(step, place);
    if (reply.class !== 'unsent') {
      mustFind(effect.sends, reply.send).reply = { ...reply, ...place };
      effect.unsent = undefined;
      if (reply.class === 'acknowledged' && specOf(state, step).contract.length === 0) {
        effect.seen = true;
        Object.assign(step, { acknowledged: true, verifiedAtMs: place.atMs });
      }
      return;
    }
    effect.sends = effect.sends.filter((send) => send.id !== reply.send);
    const sinceMs = effect.unsent?.sinceMs ?? place.atMs;
    effect.unsent = {
      sinceMs,
      atMs: place.atMs,
      summary: reply.summary,
      detail: reply.detail,
      retryAfterMs: reply.retryAfterMs ?? 0,
    };
    if (effect.receipt !== state.grant?.receipt.digest) withdraw(step);
  },
  attested(state, attestation, place) {
    const { finding, chain } = attestation;
    noteReadTargets(state, attestation.targets);
    if (finding.type !== 'audit' && finding.numbers) {
      const step = mustFind(state.steps, finding.step);
      step.numbers = [...new Set([...(step.numbers ?? []), ...finding.numbers])];
    }
    if (finding.type !== 'audit') {
      const { pause } = attestation;
      mustFind(state.steps, finding.step).pause = pause && { untilMs: place.atMs + pause.waitMs, busy: pause.busy };
    }
    if (finding.type === 'verdict') {
      recordVerdict(state, finding, attestation, place);
    } else if (finding.type === 'before') {
      const step = mustFind(state.steps, finding.step);
      if (finding.writtenBy !== undefined) step.shown = shownBefore(step, finding.writtenBy);
      step.before = {
        values: finding.values,
        baseline: finding.baseline,
        writtenBy: finding.writtenBy,
        stale: finding.stale,
        detail: finding.detail,
        chainSeq: chain.seq,
        observedAtMs: attestation.observedAtMs,
        ...place,
      };
    } else {
      state.audit = { ...place, chainSeq: chain.seq, fault: finding.fault };
      if (finding.fault === undefined) state.attestedSeq = Math.max(state.attestedSeq, chain.seq);
    }
  },
  resolved(state, { by, finding, step: id, then, duplicate, values }, place) {
    if (then === 'close') {
      state.aside = undefined;
      state.ending = { outcome: 'RESOLVED_MANUALLY', by, reason: finding };
      state.steps.forEach(withdraw);
      return;
    }
    const step = mustFind(state.steps, found(id, 'step to resolve'));
    if (step.calls && then === 'retry') {
      retryCalls(step.calls);
      rebase(step, place);
      return;
    }
    const retry = duplicate ? 'DUPLICATE_ALLOWED' : 'MANUAL_RETRY';
    step.waivers = [...new Set<Waiver>(step.waivers).add(then === 'happened' ? 'OPERATORS_WORD' : retry)];
    if (then === 'happened') {
      for (const effect of step.effects) Object.assign(effect, { seen: true, unfenced: undefined });
      Object.assign(step, {
        vouched: place,
        verifiedAtMs: place.atMs,
        retrying: undefined,
        turn: undefined,
        captured: { ...step.captured, ...values },
      });
    } else if (rulesOf(state) >= 2 && !duplicate && latestSent(step) && specOf(state, step).contract.length > 0)
      step.retrying = true;
    else forgetAttempt(state, step);
    if (duplicate) step.earlier = undefined;
    withdraw(step);
    rebase(step, place);
  },
};

function beginAttempt(step: StepState, contract: StepState['contract']): void {
  if (step.effects.length > 0) Object.assign(step, { setbacks: step.setbacks + 1, earlier: attemptsOf(step) });
  Object.assign(step, { effects: [], verdict: undefined, own: undefined });
  restOnReading(step, contract);
}

function restOnReading(step: StepState, contract: StepState['contract']): void {
  Object.assign(step, {
    contract,
    baseline: step.before?.baseline,
    readAtMs: step.before?.observedAtMs,
    shown: undefined,
  });
}

function forgetAttempt(state: State, step: StepState): void {
  // A plain retry is an operator's word that nothing landed. Without it, a call could never free its values.
  if (!isCall(state) || step.waivers?.includes('DUPLICATE_ALLOWED')) abandon(step);
  Object.assign(step, {
    // Whoever retried an effect that had been seen knew of its record.
    earlier: step.effects[0]?.seen ? step.earlier : attemptsOf(step),
    effects: [],
    verdict: undefined,
    shown: undefined,
    voided: undefined,
    retrying: undefined,
    captured: {},
    setbacks: 0,
  });
  // Or the new attempt would be judged as a recheck, which asks for less.
  step.verifiedAtMs = undefined;
  withdraw(step);
}

function liftFence({ effects }: StepState): void {
  for (const effect of effects) if (effect.seen && restsOnFence(effect)) effect.unfenced = true;
}

/** From here on, only a verdict that saw this event counts. */
function rebase(step: StepState, { seq, atMs }: Place): void {
  step.basisSeq = seq;
  if (!isVerified(step)) step.doubtAtMs = step.changedAtMs = atMs;
}

function recordVerdict(
  state: State,
  finding: VerdictFinding,
  { chain, observedAtMs }: Attestation,
  place: Place,
): void {
  const step = mustFind(state.steps, finding.step);
  const previous = step.verdict;
  const verified = finding.verdict === 'VERIFIED';
  if (isVerified(step) && !verified) Object.assign(step, { doubtAtMs: place.atMs, reopenings: step.reopenings + 1 });
  step.duplicated = isDuplicated(state, step, finding);
  step.shown = shownAfter(state, step, finding);
  // An act answers one finding. A new one may call for something else, or for nothing.
  const differs = !sameValue(previous?.differences, finding.differences);
  const isNew = previous?.reason !== finding.reason || (step.act && differs);
  if (isNew || previous.basisSeq !== finding.basisSeq) step.changedAtMs = place.atMs;
  if (isNew) withdraw(step);
  // Only marked, since rules 1 went on to send such a repair.
  for (const effect of step.effects) if (differs && effect.sends.length === 0) effect.overtaken = true;
  const sent = latestSent(step);
  if (sent?.answers !== undefined && finding.verdict === 'FAILED')
    sent.inVain ||= sent.answers === digest(finding.differences);
  step.verdict = { ...finding, ...place, chainSeq: chain.seq, observedAtMs };
  step.captured = { ...step.captured, ...finding.captured };
  // A contract shows the step's own effect. That a repair landed shows only in the contract holding.
  for (const effect of step.effects) effect.seen ||= verified || (finding.seen && effect.key === step.effects[0]?.key);
  if (rulesOf(state) >= 2) followVerdict(state, step, finding);
  if (finding.verdict === 'FAILED') step.verifiedAtMs = undefined;
  if (!verified) return;
  step.verifiedAtMs ??= place.atMs;
  state.bounces = [];
  state.attestedSeq = Math.max(state.attestedSeq, chain.seq);
}

function followVerdict(state: State, step: StepState, { verdict, reason, seen, blank, own }: VerdictFinding): void {
  if (own) Object.assign(step, { own, turn: undefined });
  if (reason === 'absent') liftFence(step);
  if (verdict === 'VERIFIED' && isUndo(step) && removesRecord(specOf(state, step)))
    liftFence(mustFind(state.steps, undoneBy(step)));
  // The look that a retry waits for: nothing lets it go ahead, and anything calls it off.
  if (step.retrying && blank) forgetAttempt(state, step);
  else if (seen || verdict !== 'INCONCLUSIVE' || reason === 'unconfirmed') step.retrying = undefined;
}
