import type { World } from '../support/world.js';
import type { Plan } from './plan.js';
import type { Random } from './random.js';

export const AMOUNT = 100;

type Guarantee =
  | 'nothing is dropped'
  | 'one authority'
  | 'at most one effect'
  | 'no self-certification'
  | 'doubt permits nothing'
  | 'evidence is bound'
  | 'context is filtered'
  | 'no promise lapses silently'
  | 'proofs stand alone';

export class Violation extends Error {
  constructor(
    readonly guarantee: Guarantee,
    readonly obligation: string,
    what: string,
  ) {
    super(`${guarantee}: ${obligation}: ${what}`);
  }
}

export function insist(holds: unknown, guarantee: Guarantee, obligation: string, what: string): asserts holds {
  if (!holds) throw new Violation(guarantee, obligation, what);
}

/** What the parts of an episode share. */
export class Scene {
  /** Once set, nothing more goes wrong. */
  calm = false;
  readonly story: { atMs: number; obligation?: string; text: string }[] = [];
  /** How often each thing happened, which shows that a fault is really being injected. */
  readonly tally = new Map<string, number>();

  constructor(
    readonly world: World,
    readonly plan: Plan,
    readonly random: Random,
  ) {}

  strikes(kind: keyof Plan['rates'], share = 1): boolean {
    return !this.calm && this.random.chance(this.plan.rates[kind] * share);
  }

  count(what: string): void {
    this.tally.set(what, (this.tally.get(what) ?? 0) + 1);
  }

  tell(text: string, obligation?: string): void {
    this.story.push({ atMs: this.world.now(), obligation, text });
  }

  fault(name: string, detail = '', obligation?: string): void {
    this.count(`fault ${name}`);
    this.tell(`FAULT ${name} ${detail}`, obligation);
  }
}

/** Something that could happen next, with its weight. */
export type Option = readonly [weight: number, happen: () => unknown];
