import { noteTargets } from '../calls/commit.js';
import type { Context } from '../calls/context.js';
import { readEntry } from '../ledger/log.js';
import type { View } from '../model/view.js';
import { isCurrentAttestation } from '../policies/kernel/verdicts.js';
import { openAttestation, openSighting } from '../proof/artifacts.js';
import { isEnvelope } from '../proof/envelope.js';
import { move } from './move.js';
import { recordSighting } from './restore.js';
import { causeIn, setAside } from './setting-aside.js';
import { takeListed } from './ownership.js';

/** Anyone who reaches Temporal can answer for the verifier, so only its signature counts, and only once. */
export async function recordVerdict(context: Context, workflowId: string, envelope: unknown): Promise<View> {
  const cause = causeIn(envelope);
  if (cause) return setAside(context, workflowId, 'verify', cause);
  const attestation = openAttestation(envelope, context.keys.keyring());
  const sighting = attestation ? undefined : openSighting(envelope, context.keys.keyring());
  if (sighting) return recordSighting(context, workflowId, sighting);
  if (!attestation && envelope !== null) {
    context.logger.warn(
      { obligation: workflowId },
      `A verdict for "${workflowId}" was ignored: no trusted verifier signed it.`,
    );
  }
  const { view } = await move(context, workflowId, {
    async decide(log, _locked, db) {
      // The verifier may have been started with the new target before any move has recorded it.
      noteTargets(context, log);
      if (!attestation || !isEnvelope(envelope) || !isCurrentAttestation(log.state, attestation)) return;
      const { seq, head } = attestation.chain;
      const seenHash = seq === log.state.seq ? log.state.hash : (await readEntry(db, log.row, seq))?.event.hash;
      if (seenHash === head && (await takeListed(db, log, attestation.finding)))
        log.appendSigned({ type: 'attested', data: attestation }, envelope);
    },
  });
  return view;
}
