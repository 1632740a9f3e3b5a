/** The exact request that a step would send next. */
import type { Step, Template } from '../../model/definition.js';
import { OWN_ACTION, type Frozen } from '../../model/events.js';
import { byId, isoTime, mustFind, type Values } from '../../model/json.js';
import type { Act, Effect, State, StepState } from '../../model/state.js';
import { digest, sameValue } from './digest.js';
import { addFacts, deferring, factAt, freeze, stepFacts, type Facts } from './facts.js';
import { beforeReferences } from './operation.js';
import type { Recovery } from './recovery.js';
import { isRepeat } from './repeats.js';
import { rulesOf } from './rules.js';
import { specOf } from './steps.js';
import { changedUnder } from './values.js';

/** How far a provider's clock may be behind ours without a read that is bounded by `${effect.sentAt}` missing the record. */
const CLOCK_ALLOWANCE_MS = 5 * 60_000;

export interface Intent {
  action: string;
  generation: number;
  key: string;
  connector: string;
  args: Values;
  request: Frozen;
}

/** An effect key's hexadecimal digits. That is 128 bits, since providers limit the length of keys and references. */
export const KEY_LENGTH = 32;

/** Never holds an epoch, a run or a Temporal attempt: those change while the action stays the same. */
export function effectKey(state: State, step: string, action: string, generation: number): string {
  const { ledger, tenant, id } = state;
  return digest({ ledger, tenant, obligation: id, step, action, generation }).slice(0, KEY_LENGTH);
}

export function actionOf(spec: Step, action: string): { connector: string; effect: Template } {
  return action === OWN_ACTION ? spec : mustFind(spec.repairs, action);
}

export function sentAtFacts(atMs: number): Values {
  const sentAtSeconds = Math.floor((atMs - CLOCK_ALLOWANCE_MS) / 1000);
  return { sentAt: isoTime(sentAtSeconds * 1000).replace('.000', ''), sentAtSeconds };
}

export function intentFacts(state: State, step: StepState, intent: Pick<Intent, 'key' | 'args'>, nowMs: number): Facts {
  // From the act, so that the reads before and after the send look equally far back.
  const effect = { key: intent.key, ...sentAtFacts(step.act?.atMs ?? nowMs) };
  return addFacts(addFacts(stepFacts(state, step, nowMs), 'effect', effect), 'args', intent.args);
}

/** `undefined` while a reference has no value. */
export function freshIntent(
  state: State,
  step: StepState,
  action: string,
  args: Values,
  nowMs: number,
): Intent | undefined {
  const generation = step.generation + 1;
  const spec = specOf(state, step);
  // A repeat carries the original key: the provider absorbs it by that, and the contract finds it by that.
  const repeats =
    rulesOf(state) >= 2 &&
    action !== OWN_ACTION &&
    isRepeat(spec, mustFind(spec.repairs, action), step.verdict?.reason);
  const key = (repeats ? step.effects[0]?.key : undefined) ?? effectKey(state, step.id, action, generation);
  const { connector, effect } = actionOf(spec, action);
  const request = freeze(effect, deferring(intentFacts(state, step, { key, args }, nowMs), beforeReferences(effect)));
  return request && { action, generation, key, connector, args, request };
}

/** The step's act, if it still answers what the step calls for. */
export function pendingAct({ act }: StepState, next: Recovery): Act | undefined {
  if (!act) return undefined;
  if (next.next === 'resend') return act.confirms === next.effect.key ? act : undefined;
  if (act.confirms !== undefined) return undefined;
  const fits =
    next.next === 'repair' ? byId(next.repairs, act.action) : next.next === 'act' && act.action === OWN_ACTION;
  return fits ? act : undefined;
}

/** What the current grant has asked to send, if anything. */
export function intentOf(state: State, step: StepState, next: Recovery, nowMs: number): Intent | undefined {
  const act = pendingAct(step, next);
  if (next.next !== 'resend') return act && freshIntent(state, step, act.action, act.args, nowMs);
  // A receipt is bound to its epoch, so after a fence only a new act lets the frozen request out.
  return act || next.effect.receipt === state.grant?.receipt.digest ? next.effect : undefined;
}

/** Whether a frozen request rests on evidence, a candidate or terms that have been replaced. */
export function isOutdated(state: State, step: StepState, effect: Effect, nowMs: number): boolean {
  const revised =
    effect.sends.length > 0
      ? changedUnder(state, step).some((name) => name.startsWith('evidence.'))
      : (effect.revision ?? 0) !== step.revision;
  if (revised) return true;
  const facts = stepFacts(state, step, nowMs);
  // Once sent, a request keeps the terms that it was made under.
  const roots = effect.sends.length > 0 ? /^evidence\./ : /^(evidence|candidate|commitments|steps)\./;
  return Object.entries(effect.request.bindings).some(
    ([name, value]) => roots.test(name) && !sameValue(factAt(facts, name), value),
  );
}
