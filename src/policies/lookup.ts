/** Finds the parts of a state and its definition. */
import type { Outcome } from '../model/codes.js';
import type { Step } from '../model/definition.js';
import { UNDO_SUFFIX, type Draft } from '../model/events.js';
import type { Effect, State, StepState } from '../model/state.js';
import { quote } from './wording.js';

/** The events that a message or move leads to, or why it is refused. No events: it was a repeat. */
export type Decision = Outcome<Draft[]>;

/** For what the log's own rules say must exist. */
export function found<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`The log has no ${what}.`);
  return value;
}

export function byId<T extends { id: string }>(items: readonly T[], id: string): T | undefined {
  return items.find((item) => item.id === id);
}

export function mustFind<T extends { id: string }>(items: readonly T[], id: string): T {
  return found(byId(items, id), `"${id}"`);
}

export function isUndo(step: { id: string }): boolean {
  return step.id.endsWith(UNDO_SUFFIX);
}

export function undoneBy(step: { id: string }): string {
  return step.id.slice(0, -UNDO_SUFFIX.length);
}

export function ownSteps(state: State): StepState[] {
  return state.steps.filter((step) => !isUndo(step));
}

/** A compensation reads as a step with no needs, arguments or repairs. */
export function specOf(state: State, step: { id: string }): Step {
  if (!isUndo(step)) return mustFind(state.definition.steps, step.id);
  const work = found(mustFind(state.definition.steps, undoneBy(step)).compensation, `compensation "${step.id}"`);
  return {
    ...work,
    id: step.id,
    needs: [],
    uses: [],
    args: {},
    diagnostics: [],
    repairs: [],
    repairAttempts: 0,
    checks: [],
  };
}

export function latestSent(step: StepState): Effect | undefined {
  return step.effects.findLast((effect) => effect.sends.length > 0);
}

export function isVerified(step: StepState): boolean {
  return step.verdict?.verdict === 'VERIFIED';
}

/** The sends that can still land. */
export function unresolvedSends(effects: readonly Effect[]): string[] {
  return effects
    .filter((effect) => !effect.seen)
    .flatMap((effect) => effect.sends.filter((send) => (send.reply?.class ?? 'unknown') === 'unknown'))
    .map((send) => send.id);
}

/** When the gate closes for agents. */
export function closesAtMs(state: State): number {
  return state.deadlineMs + state.definition.graceMs;
}

export function isoTime(atMs: number): string {
  return new Date(atMs).toISOString();
}

export function quoted(names: readonly string[]): string {
  return names.map(quote).join(', ') || 'none';
}
