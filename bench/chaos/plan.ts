/** What a run does, all of it decided by the seed before anything starts. */
import { seeded } from './random.js';

export const VICTIMS = ['agent', 'api', 'orchestrator', 'verifier', 'runner', 'temporal', 'database'] as const;
export const ACTIONS = ['kill', 'freeze', 'restart'] as const;
export const PROVIDERS = ['idempotent', 'plain'] as const;

export type Victim = (typeof VICTIMS)[number];
export type ProviderName = (typeof PROVIDERS)[number];

export const COPIES: Record<Victim, number> = {
  agent: 4,
  api: 2,
  orchestrator: 2,
  verifier: 2,
  runner: 2,
  temporal: 1,
  database: 1,
};

export const copiesOf = (victim: Victim) => Array.from({ length: COPIES[victim] }, (_, index) => index + 1);

/** Only an orchestrator can make a duplicate, so it is struck more often. */
const ROUND: Victim[] = [...VICTIMS, 'orchestrator'];
/** Long freezes outlast a lease, an activity's heartbeat and the database's limit on an idle transaction. */
const FREEZE_MS = [1000, 12_000] as const;
const DOWN_MS = [0, 2000] as const;
const CHECKED_EVERY = 5;
const FENCED_EVERY = 7;
const CALLED_EVERY = 3;

export interface Size {
  obligations: number;
  faults: number;
  /** Default: all of them. */
  actions?: readonly Fault['action'][];
}

export const FULL: Size = { obligations: 1000, faults: 120 };
/** One round: every action on every kind of victim. */
export const SHORT: Size = { obligations: 48, faults: ROUND.length * ACTIONS.length };

export interface Fault {
  victim: Victim;
  copy: number;
  action: (typeof ACTIONS)[number];
  /** How long it stays frozen or down. */
  forMs: number;
  /** The moment that it waits for: the commit of a claim, or a request's arrival at a provider. */
  aim?: 'claim' | 'request';
  delayMs: number;
}

export interface Payment {
  id: string;
  provider: ProviderName;
  /** Whether a runner must pass a candidate first. */
  checked: boolean;
  /** Whether its first agent is fenced, and then acts all the same. */
  fenceFirst: boolean;
  /** Whether it is a tool call, which no agent holds. */
  called: boolean;
  /** A call's id is made by Surety, and is known once the call has been accepted. */
  callId?: string;
  amount: number;
}

export function planFaults(seed: number, { faults: count, actions = ACTIONS }: Size): Fault[] {
  const random = seeded(`faults ${seed}`);
  const round = ROUND.flatMap((victim) => actions.map((action) => ({ victim, action })));
  const rounds = Array.from({ length: Math.ceil(count / round.length) }, () => random.shuffled(round));
  return rounds
    .flat()
    .slice(0, count)
    .map(({ victim, action }) => ({
      victim,
      action,
      copy: random.between(1, COPIES[victim]),
      forMs: action === 'freeze' ? random.between(...FREEZE_MS) : random.between(...DOWN_MS),
      // The gap between a claim and its send lasts milliseconds, so chance alone would hardly ever hit it.
      aim: ['orchestrator', 'database'].includes(victim) ? (random.between(0, 2) ? 'claim' : 'request') : undefined,
      delayMs: random.between(0, 600),
    }));
}

export function planPayments(seed: number, count: number): Payment[] {
  const random = seeded(`payments ${seed}`);
  return Array.from({ length: count }, (_, index) => {
    const checked = index % CHECKED_EVERY === 0;
    const fenceFirst = index % FENCED_EVERY === 1;
    return {
      id: `pay-${String(index).padStart(4, '0')}`,
      provider: PROVIDERS[index % PROVIDERS.length],
      checked,
      fenceFirst,
      // A candidate and a fence both need an agent.
      called: index % CALLED_EVERY === 2 && !checked && !fenceFirst,
      amount: random.between(1, 100_000),
    };
  });
}
