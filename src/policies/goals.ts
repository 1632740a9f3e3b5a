/** Judges a goal, which is about how things stand and not about any one effect. */
import type { Reads } from '../model/connector.js';
import type { Judgment } from '../model/finding.js';
import { EVENTUAL_WAIT_MS } from '../model/limits.js';
import { CALM, judge, unobserved, type Observation } from './judge.js';

type Read = Pick<Observation, 'contract' | 'bindings' | 'readings' | 'sensitive'>;

/** `waitedMs` counts from the last call's end. A read that lags may show a goal that this call has since spoilt. */
export function judgeGoal(read: Read, reads: Reads[], waitedMs: number, patienceMs: number): Judgment {
  if (reads.some((it) => it.kind === 'lag' && waitedMs < it.lagMs))
    return unobserved({ verdict: 'INCONCLUSIVE', reason: 'lagging' }, 'Reads may not show the latest call yet.');
  // No wait lets eventual reads show an absence. Lint says so, but the connector may have changed since.
  const hasWaited =
    waitedMs >= Math.min(EVENTUAL_WAIT_MS, patienceMs / 2) &&
    read.contract.every(({ count }, index) => count > 0 || reads[index]?.kind !== 'eventual');
  const established = reads.every(({ kind }) => kind !== 'eventual') || hasWaited;
  return judge({ ...read, ...CALM, established });
}
