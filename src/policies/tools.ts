/** A call has no agent to hold it. Surety holds it itself, and does here what an agent would. */
import type { Definition } from '../model/definition.js';
import { OWN_ACTION, SENTINEL, SYSTEM, type Draft, type EventData } from '../model/events.js';
import { JOB } from '../model/jobs.js';
import { found, isoTime } from '../model/json.js';
import type { Principal } from '../model/principal.js';
import type { State, StepState } from '../model/state.js';
import { PROVIDER } from '../model/tools.js';
import { describeRejections } from './approvals.js';
import { effectsLeft } from './endings.js';
import { mayEnd } from './kernel/completion.js';
import { digest } from './kernel/digest.js';
import { MAX_ACTS_PER_STEP, MAX_GENERATIONS } from './kernel/rules.js';
import type { Standing } from './kernel/standing.js';
import { closesAtMs, isCall, isDone, isUndo, latestSent, mayStand, ownSteps } from './kernel/steps.js';
import { contextReceipt } from './planning/context.js';
import { dutyOf } from './planning/expectations.js';
import { unfitness } from './planning/ranking.js';

/** An operator may start any kind, and so may call any tool. */
export function mayCall(definition: Definition, { role, profile }: Principal): boolean {
  if (!definition.tool) return false;
  return profile ? definition.tool.byAgents && unfitness(definition, profile).length === 0 : role === 'operator';
}

/** The rule of `settle` that grants a call, acts on its steps, and ends it where an agent would have to think again. */
export function holdCall(state: State, all: Standing[], nowMs: number): Draft[] {
  if (!isCall(state) || state.ending) return [];
  const own = all.filter(({ step }) => !isUndo(step));
  const [stop] = [
    ...own.flatMap(refusalOf),
    ...own.flatMap((it) => stopRetriedCall(state, it)),
    ...stopLateCall(state, nowMs),
  ];
  if (stop) return [stop];
  if (!state.grant) return [grantOf(state, nowMs)];
  const due = own.find(dutyOf);
  return due ? [actOn(state, due)] : [];
}

function grantOf(state: State, nowMs: number): Draft {
  const epoch = state.epoch + 1;
  const steps = ownSteps(state).map(({ id }) => id);
  const receipt = contextReceipt(state, epoch, nowMs);
  const data = { epoch, agent: SYSTEM, steps, notAfterMs: closesAtMs(state), receipt, ranked: [], out: [] };
  return { type: 'granted', data };
}

/** Lint lets no step or repair of a tool take arguments, so the only choice is which repair: the first that fits. */
function actOn({ epoch }: State, { step, next }: Standing): Draft {
  const attempt = step.acts.length + 1;
  const act = { step: step.id, attempt, epoch, agent: SYSTEM, action: OWN_ACTION, args: {}, digest: digest(attempt) };
  if (next.next === 'resend') {
    return { type: 'acted', data: { ...act, action: next.effect.action, confirms: next.effect.key } };
  }
  const action = next.next === 'repair' ? found(next.repairs[0], 'repair').id : OWN_ACTION;
  return { type: 'acted', data: { ...act, action } };
}

function ending(outcome: EventData['ending']['outcome'], by: string, reason: string): Draft[] {
  return [{ type: 'ending', data: { outcome, by, reason } }];
}

/** The input is all that a call has, so a request that was refused once would be refused again. */
function refusalOf({ step, next, approval }: Standing): Draft[] {
  const [rejection] = approval?.rejections ?? [];
  if (approval && rejection) return ending('CANCELLED', rejection.by, describeRejections(step, approval));
  // The caller is waiting, so the ending begins at once. It is complete only when the reads have caught up.
  const isRefused = next.next === 'observe' && step.verdict?.refused && step.verdict.basisSeq === step.basisSeq;
  if (next.next !== 'act' && !isRefused) return [];
  const reply = latestSent(step)?.sends.at(-1)?.reply;
  if (reply) return ending('FAILED', PROVIDER, `The provider refused step "${step.id}": ${reply.summary}.`);
  const { voided } = step;
  return voided && voided.code !== 'REQUEST_OUTDATED' ? ending('FAILED', SYSTEM, voided.message) : [];
}

/** How many keys a step can use. After a restore each costs a read, so a call, which can be made anew, has few. */
export function maxGenerations(state: State, step: StepState): number {
  return isCall(state) && !state.parent?.undoes && !isUndo(step) ? MAX_GENERATIONS + 1 : MAX_ACTS_PER_STEP;
}

function stopRetriedCall(state: State, { step, next }: Standing): Draft[] {
  const isSpent = next.next === 'act' && step.generation >= maxGenerations(state, step);
  return isSpent ? ending('FAILED', SYSTEM, `Step "${step.id}" has had all the attempts that one call gets.`) : [];
}

function hasLeft(step: StepState): boolean {
  return isDone(step) || step.effects.some(({ sends }) => sends.some(({ reply }) => reply?.class !== 'rejected'));
}

/** Once every request has left, stopping could prevent nothing, and would undo what may be right. */
export function canBeStopped(state: State): boolean {
  return isCall(state) && state.status === 'OPEN' && !state.ending && !ownSteps(state).every(hasLeft);
}

/** Left open, it would keep its values taken and its caller waiting for something that can no longer be sent. */
export function stopLateCall(state: State, nowMs: number): Draft[] {
  const reason = `It could not be sent by its deadline, ${isoTime(closesAtMs(state))}.`;
  return canBeStopped(state) && nowMs >= closesAtMs(state) ? ending('FAILED', SENTINEL, reason) : [];
}

/** A call outlives a caller that dies or retires, but not one that is no longer believed. A job's successor may make it again. */
export function stopQuarantinedCall(state: State, by: string): Draft[] {
  return canBeStopped(state)
    ? ending('CANCELLED', state.parent ? JOB : by, `Its caller, "${state.by}", was quarantined.`)
    : [];
}

/** Whether it has been given up, and can send nothing more. The verifier's word on the log may be still to come. */
export function isGivenUp(state: State, nowMs: number): boolean {
  return state.status === 'OPEN' ? mayEnd(state, nowMs) : state.ending !== undefined;
}

/** Whether it is known for good to have written nothing, or to have undone all that it wrote. */
export function leftNothing(state: State, nowMs: number): boolean {
  return isGivenUp(state, nowMs) && effectsLeft(state).length === 0;
}

/** Whether the provider has refused it and nothing of it has shown, but reads that lag could still show something. */
export function isRefusalInDoubt(state: State, nowMs: number): boolean {
  return state.ending?.by === PROVIDER && !isGivenUp(state, nowMs) && effectsLeft(state).length === 0;
}

/** Whether every step is done, and no compensation may have taken one back, or will. */
export function tookEffect(state: State): boolean {
  const { ending, definition } = state;
  const undoes = ending && ending.outcome !== 'RESOLVED_MANUALLY' && definition.steps.some((it) => it.compensation);
  const mayBeUndone = state.steps.some((step) => isUndo(step) && (isDone(step) || step.effects.some(mayStand)));
  return !undoes && !mayBeUndone && ownSteps(state).every(isDone);
}

/** What the steps have captured. Lint keeps their names apart. */
export function capturedBy(state: State): StepState['captured'] {
  return Object.fromEntries(ownSteps(state).flatMap(({ captured }) => Object.entries(captured)));
}
