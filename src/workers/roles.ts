import { setFlagsFromString } from 'node:v8';
import type { Config, Role } from '../model/config.js';
import type { RunningRole } from './context.js';

/** Resolves when the role is ready. Only its own code is loaded. */
export async function startRole(role: Role, config: Config): Promise<RunningRole> {
  sizeHeap();
  switch (role) {
    case 'api':
      return (await import('./api.js')).startApi(config);
    case 'orchestrator':
      return (await import('./orchestrator.js')).startOrchestrator(config);
    case 'verifier':
      return (await import('./verifier.js')).startVerifier(config);
    case 'runner':
      return (await import('./runner.js')).startRunner(config);
  }
}

/**
 * For the command line of a role, since Node reads it only at its start. After a quiet moment, V8 would otherwise throw
 * away much of the code that it has optimised, and most calls come after one.
 */
export const STAY_WARM = '--no-memory-reducer';

/** Only for a process of Surety's own, and never for a team's worker. */
export function sizeHeap(): void {
  // V8 would let a busy heap grow to four times what is live, and after a quiet minute collect at every few megabytes.
  setFlagsFromString('--heap-growing-percent=50');
  // A quiet minute also shrinks the room for young objects, and the next burst would be over before it had grown back.
  setFlagsFromString('--semi-space-growth-factor=16');
}
