import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 50;
/** Below Jest's own timeout, so that the explanation is what gets printed. */
const TIMEOUT_MS = 90_000;

export interface UntilOptions {
  timeoutMs?: number;
  /** Errors that mean "not yet". Any other ends the wait at once. */
  tolerates?: (error: unknown) => boolean;
  /** More to print when the time is up. */
  explain?: () => Promise<string> | string;
}

type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

/** Resolves to the first truthy value of `condition`. */
export async function until<T>(condition: () => T | Promise<T>, options: UntilOptions = {}): Promise<Truthy<T>> {
  const { timeoutMs = TIMEOUT_MS, tolerates, explain } = options;
  const endMs = Date.now() + timeoutMs;
  let last: unknown;
  do {
    try {
      last = await condition();
      if (last) return last as Truthy<T>;
    } catch (error) {
      if (!tolerates?.(error)) throw error;
      last = error;
    }
    await sleep(POLL_MS);
  } while (Date.now() < endMs);
  throw new Error(`Still not true after ${timeoutMs} ms: ${condition}\nLast: ${last}\n${(await explain?.()) ?? ''}`);
}
