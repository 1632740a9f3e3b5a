/** Which of the verifier's findings count. */
import { refuse, succeed } from '../../model/codes.js';
import type { Decision } from '../../model/events.js';
import type { Attestation, Finding } from '../../model/finding.js';
import { byId } from '../../model/json.js';
import type { State } from '../../model/state.js';
import { isCurrentGoal } from './jobs.js';
import { KEY } from './references.js';
import { latestSent, readingSeq } from './steps.js';
import { targetChangesFor } from './targets.js';

/** What rules 1 took to tie a record to an effect. Under rules 2 only the effect key does. */
export const TIES = [KEY, 'candidate.commit', 'candidate.digest'];

/** Takes a finding once, and only while what it was about is current. Its signature has been checked. */
export function decideAttestation(state: State, attestation: Attestation): Decision {
  const { ledger, obligation, chain, finding } = attestation;
  const ours = ledger === state.ledger && obligation.tenant === state.tenant && obligation.id === state.id;
  if (!ours || state.status !== 'OPEN' || chain.seq > state.seq || !isCurrent(state, finding, chain.seq)) {
    return refuse('STALE', 'The finding is about another obligation, or about a moment that has passed.');
  }
  return succeed([{ type: 'attested', data: attestation }]);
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
