/**
 * Tells the other processes on this machine that an SQLite ledger has changed, by touching a file beside it. It only
 * saves them a wait: they poll as well, so every failure here is ignored.
 */
import { utimesSync, watch, writeFileSync } from 'node:fs';

export interface Bell {
  ring(): void;
  /** Calls `heard` after rings from any process, until the signal aborts. */
  listen(heard: () => void, signal: AbortSignal): void;
}

export function bellBeside(ledgerPath: string): Bell {
  const path = `${ledgerPath}-bell`;
  return {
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
        watch(path, { persistent: false, signal }, heard).on('error', () => undefined);
      } catch {
        // The machine is out of watches.
      }
    },
  };
}
