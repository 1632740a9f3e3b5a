/** Which of the verifier's findings count. */
import type { Attestation, Finding } from '../../model/finding.js';
import { byId } from '../../model/json.js';
import type { State } from '../../model/state.js';
import { isCurrentGoal } from './jobs.js';
import { KEY } from './references.js';
import { latestSent, readingSeq } from './steps.js';
import { targetChangesFor } from './targets.js';

/** What ties a record to an effect. Under rules 2, a contract without the effect key also needs a baseline. */
export const TIES = [KEY, 'candidate.commit', 'candidate.digest'];

/** A finding counts once, and only while what it was about is current. Its signature has been checked. */
export function isCurrentAttestation(state: State, { ledger, obligation, chain, finding }: Attestation): boolean {
  const ours = ledger === state.ledger && obligation.tenant === state.tenant && obligation.id === state.id;
  return ours && state.status === 'OPEN' && chain.seq <= state.seq && isCurrent(state, finding, chain.seq);
}

function isCurrent(state: State, finding: Finding, chainSeq: number): boolean {
  if (finding.type === 'audit') return chainSeq >= (state.audit?.seq ?? 0);
  const step = byId(state.steps, finding.step);
  if (!step) return false;
  if (finding.type === 'before') return readingSeq(step) === finding.actSeq && chainSeq >= (step.before?.seq ?? 0);
  // A reading of another system than the one that was written to shows nothing.
  const judges = finding.verdict !== 'INCONCLUSIVE' && finding.reason !== 'integrity';
  if (judges && targetChangesFor(state, step).length > 0) return false;
  return (
    finding.basisSeq === step.basisSeq &&
    (step.calls
      ? isCurrentGoal(state, step, finding)
      : finding.effectKey === latestSent(step)?.key && finding.contractDigest === step.contract?.digest) &&
    chainSeq >= (step.verdict?.seq ?? 0)
  );
}
