import { setTimeout as delay } from 'node:timers/promises';
import { MAX_CLIENT_BACKOFF_MS, MIN_BACKOFF_MS } from '../model/limits.js';
import { isOutage } from './errors.js';

/** Doubles with each failure. The jitter keeps a fleet from returning all at once. */
export function backoffMs(failures: number, maxMs = MAX_CLIENT_BACKOFF_MS): number {
  return Math.min(maxMs, MIN_BACKOFF_MS * 2 ** failures) * (0.5 + Math.random() / 2);
}

/** Waits, or ends early without an error when the signal aborts. */
export async function pause(durationMs: number, signal?: AbortSignal): Promise<void> {
  await delay(durationMs, undefined, { signal }).catch(() => undefined);
}

/** Repeats a call, which must be safe to repeat, until it is answered, the signal aborts or `retryMs` of outage pass. */
export async function throughOutages<T>(call: () => Promise<T>, signal?: AbortSignal, retryMs = Infinity): Promise<T> {
  let untilMs: number | undefined;
  for (let failures = 0; ; failures++) {
    signal?.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      untilMs ??= performance.now() + retryMs;
      if (!isOutage(error) || performance.now() >= untilMs) throw error;
      await pause(Math.min(backoffMs(failures), untilMs - performance.now()), signal);
    }
  }
}
