import { pause } from '../../client/retry.js';
import type { Outcome } from '../../model/codes.js';
import { MAX_RENEWAL_GAP_MS, MIN_LEASE_MS, RENEWALS_PER_LEASE } from '../../model/limits.js';

/** A model cannot call while it thinks, so its connection renews the lease for it, until `signal` aborts. */
export async function keepLease(
  renew: () => Promise<Outcome<{ leaseMs: number }>>,
  signal: AbortSignal,
): Promise<void> {
  let leaseMs = MIN_LEASE_MS;
  while (!signal.aborted) {
    const renewed = await renew();
    if (renewed.ok) leaseMs = renewed.value.leaseMs;
    await pause(Math.min(leaseMs / RENEWALS_PER_LEASE, MAX_RENEWAL_GAP_MS), signal);
  }
}
