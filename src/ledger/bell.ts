/**
 * Tells the other processes that the ledger has changed. It only saves them a wait: they poll as well, so every failure
 * here is ignored.
 */
import { utimesSync, watch, writeFileSync } from 'node:fs';

export interface Bell {
  ring(): void;
  /** Whether rings get through to this process's listeners at present. */
  readonly audible: boolean;
  /** Calls `heard` after rings from any process, until the signal aborts. */
  listen(heard: () => void, signal: AbortSignal): void;
}

/** For SQLite, it is a file beside the ledger. */
export function bellBeside(ledgerPath: string): Bell {
  const path = `${ledgerPath}-bell`;
  let audible = false;
  return {
    get audible() {
      return audible;
    },
    ring() {
      const now = new Date();
      try {
        utimesSync(path, now, now);
      } catch {
        // Nobody has listened yet.
      }
    },
    listen(heard, signal) {
      try {
        writeFileSync(path, '', { mode: 0o600 });
        watch(path, { persistent: false, signal }, heard).on('error', () => (audible = false));
        audible = true;
      } catch {
        // The machine is out of watches.
      }
    },
  };
}
