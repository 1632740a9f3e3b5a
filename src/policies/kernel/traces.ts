/** What a step's current attempt has left in the outside system, as far as the log knows. */
import { UNDO_SUFFIX } from '../../model/events.js';
import type { VerdictFinding } from '../../model/finding.js';
import { byId } from '../../model/json.js';
import type { State, StepState, Trace } from '../../model/state.js';
import { KEY } from './references.js';
import { isVerified, mayStand } from './steps.js';

/** One trace, or none where nothing can have been written. */
export function traceOf(step: StepState): Trace[] {
  const { verdict, effects } = step;
  const [own] = effects;
  if (!own) return [];
  const as = (state: Trace['state']): Trace[] => [{ state, key: own.key }];
  if (step.duplicated) return as('duplicate');
  if (isVerified(step)) return as('verified');
  if (step.vouched) return as('vouched');
  const mayBeWritten = effects.some(mayStand);
  // A contract that looks for the key finds a mismatch only in a record that holds it, whatever the replies were.
  const isMarked = step.contract?.bindings[KEY] !== undefined;
  if (verdict?.reason === 'partial' || ((mayBeWritten || isMarked) && verdict?.reason === 'mismatch'))
    return as('wrong');
  // Also where it was found absent: the provider took it, and a read can overlook it.
  return mayBeWritten || verdict?.reason === 'contradiction' ? as('unknown') : [];
}

/** Keeps the trace of an attempt that is about to be forgotten. */
export function abandon(step: StepState): void {
  step.abandoned = [...(step.abandoned ?? []), ...traceOf(step)];
  step.duplicated = false;
}

export function isDuplicated(state: State, step: StepState, { verdict, reason }: VerdictFinding): boolean {
  if (reason === 'duplicate') return true;
  // Once an undo has removed one of two records, the one that is left looks like the effect itself.
  const undoing = (byId(state.steps, step.id + UNDO_SUFFIX)?.effects.length ?? 0) > 0;
  const showsNothing = verdict === 'INCONCLUSIVE' || reason === 'integrity' || (undoing && reason !== 'absent');
  return showsNothing && step.duplicated === true;
}
