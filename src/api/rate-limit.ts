const REFILL_MS = 1000;

/** Takes one request from a key's allowance, or says that there is none left. */
type RateLimit = (key: string, nowMs: number) => boolean;

/** A token bucket for each key, which holds one second's worth. */
export function createRateLimit(perSecond: number): RateLimit {
  const capacity = Math.max(1, perSecond);
  const buckets = new Map<string, { tokens: number; atMs: number }>();
  let prunedAtMs = 0;

  const tokensOf = (key: string, nowMs: number): number => {
    const bucket = buckets.get(key);
    return bucket ? Math.min(capacity, bucket.tokens + ((nowMs - bucket.atMs) * perSecond) / REFILL_MS) : capacity;
  };

  return (key, nowMs) => {
    if (nowMs - prunedAtMs >= REFILL_MS) {
      // A full bucket is the same as none.
      for (const other of buckets.keys()) if (tokensOf(other, nowMs) === capacity) buckets.delete(other);
      prunedAtMs = nowMs;
    }
    const tokens = tokensOf(key, nowMs);
    if (tokens < 1) return false;
    buckets.set(key, { tokens: tokens - 1, atMs: nowMs });
    return true;
  };
}
