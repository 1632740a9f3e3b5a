/** What a person can do about a blocker: as a command to type, whose names are all safe in a shell, and as typed actions. */
import type { Blocker, BlockerAction } from '../../model/codes.js';
import type { State } from '../../model/state.js';
import { unresolvedSends } from '../kernel/steps.js';

export type Remedy = Pick<Blocker, 'next' | 'actions'>;

export function remedy(next: string, ...actions: BlockerAction[]): Remedy {
  return { next, actions };
}

/** Puts remedies into a sentence, as in: advise`If it is at fault: ${rerun}`. */
export function advise(words: TemplateStringsArray, ...parts: (Remedy | string)[]): Remedy {
  const all = parts.map((part) => (typeof part === 'string' ? remedy(part) : part));
  return remedy(String.raw({ raw: words }, ...all.map(({ next }) => next)), ...all.flatMap(({ actions }) => actions));
}

export const DOCTOR = remedy('surety doctor');

/** With no connector, it lifts every pause. */
export function resume(connector: string | undefined): Remedy {
  if (connector === undefined) return remedy('surety resume', { call: 'resume' });
  return remedy(`surety resume --connector ${connector}`, { call: 'resume', connector });
}

export function closing({ id, steps }: State): Remedy {
  return remedies(id).close(unresolvedSends(steps.flatMap(({ effects }) => effects)));
}

export function doctorOrClosing(state: State): Remedy {
  return advise`${DOCTOR}. To end it as it is, look in the outside system, then: ${closing(state)}`;
}

interface Remedies extends Record<'why' | 'wait' | 'extendOrCancel' | 'cancel' | 'handoff' | 'resume', Remedy> {
  close: (sends: string[]) => Remedy;
  resolve: (step: string, sends: string[]) => Remedy;
  /** Where something of the effect has been seen, a retry would make it twice. */
  settle: (step: string, sends: string[]) => Remedy;
  /** For a step whose earlier attempt cannot be read, and so has no unresolved send. */
  duplicate: (step: string) => Remedy;
  evidence: (evidence: string) => Remedy;
  approve: (step: string) => Remedy;
  rerun: (step: string, check: string) => Remedy;
  /** With the revision, so that it cannot answer a later proposal than the one that was read. */
  answer: (commitment: string | undefined, revision: number) => Remedy;
  confirm: (commitment: string) => Remedy;
  rule: (commitment: string) => Remedy;
}

export function remedies(id: string): Remedies {
  const named = (sends: string[]): string => sends.map((send) => ` --send ${send}`).join('');
  const cancel = remedy(`surety cancel ${id}`, { call: 'cancel' });
  return {
    why: remedy(`surety why ${id}`),
    wait: remedy(`surety wait ${id}`),
    extendOrCancel: advise`${remedy(`surety extend ${id} --deadline 1d`, { call: 'extend' })}, or: ${cancel}`,
    cancel,
    resume: remedy(`surety resume ${id}`, { call: 'resume' }),
    handoff: remedy(`surety handoff ${id} --to AGENT`, { call: 'handoff' }),
    close: (sends) =>
      remedy(`surety resolve ${id}${named(sends)} --finding "..." --close`, { call: 'resolve', then: 'close', sends }),
    resolve: (step, sends) =>
      remedy(
        `Look in the outside system, then: surety resolve ${id} --step ${step}${named(sends)} --finding "..." --retry (or --happened, or --close)`,
        ...(['retry', 'happened', 'close'] as const).map((then) => ({ call: 'resolve', then, step, sends }) as const),
      ),
    settle: (step, sends) =>
      remedy(
        `Mend it in the outside system, which the verifier will notice, or: surety resolve ${id} --step ${step}${named(sends)} --finding "..." --happened (or --close). To have it look now: surety look ${id}`,
        ...(['happened', 'close'] as const).map((then) => ({ call: 'resolve', then, step, sends }) as const),
      ),
    duplicate: (step) =>
      remedy(`surety resolve ${id} --step ${step} --finding "..." --retry --duplicate`, {
        call: 'resolve',
        then: 'retry',
        step,
        sends: [],
      }),
    evidence: (evidence) =>
      remedy(`surety evidence ${id} ${evidence} --set FIELD=VALUE`, { call: 'submitEvidence', evidence }),
    approve: (step) => remedy(`surety approve ${id} --step ${step}`, { call: 'approve', step }),
    rerun: (step, check) =>
      remedy(`surety rerun ${id} --step ${step} --check ${check} --reason "..."`, { call: 'rerunCheck', step, check }),
    answer: (commitment, revision) =>
      remedy(
        commitment === undefined
          ? `surety answer ${id} --accept --revision ${String(revision)} (or --reject)`
          : `surety answer ${id} --commitment ${commitment} --revision ${String(revision)} --accept (or --reject)`,
        { call: 'answer', commitment, revision },
      ),
    confirm: (commitment) =>
      remedy(`surety commitment confirm ${id} ${commitment}`, { call: 'confirmCommitment', commitment }),
    rule: (commitment) =>
      remedy(`surety commitment context ${id} ${commitment} --reason "..." (or honor, or disavow)`, {
        call: 'rule',
        commitment,
      }),
  };
}
