import { spawn, type ChildProcess } from 'node:child_process';
import { OUTPUT_DRAIN_MS } from '../model/limits.js';
import { hasErrorCode } from './files.js';

interface Launch {
  argv: readonly string[];
  cwd: string;
  /** The whole environment: nothing is inherited. */
  env: Record<string, string>;
  input?: Uint8Array | string;
  /** Kills the group. */
  signal: AbortSignal;
  onStdout: (chunk: Buffer) => void;
  onStderr: (chunk: Buffer) => void;
}

export interface Exit {
  started: boolean;
  /** `null`: it was killed or could not start. */
  exitCode: number | null;
  /** Whether standard output was read to its end. */
  drained: boolean;
}

const NOT_STARTED: Exit = { started: false, exitCode: null, drained: false };

function killGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    // macOS answers EPERM for a group that holds only zombies.
    if (!hasErrorCode(error, 'ESRCH', 'EPERM')) throw error;
  }
}

function supervise(child: ChildProcess, pid: number, signal: AbortSignal): Promise<Exit> {
  const kill = (): void => killGroup(pid);
  signal.addEventListener('abort', kill);
  return new Promise((resolve) => {
    let drainTimer: NodeJS.Timeout | undefined;
    child.once('exit', () => {
      signal.removeEventListener('abort', kill);
      kill();
      // A process that left the group can hold the pipes open for ever.
      drainTimer = setTimeout(() => child.stdio.forEach((stream) => stream?.destroy()), OUTPUT_DRAIN_MS);
    });
    child.once('close', (exitCode) => {
      clearTimeout(drainTimer);
      resolve({ started: true, exitCode, drained: child.stdout?.readableEnded === true });
    });
  });
}

function start({ argv: [command = '', ...args], cwd, env }: Launch): ChildProcess | undefined {
  try {
    // A failure to start shows as a missing pid, so its event needs no handling.
    return spawn(command, args, { cwd, env, detached: true }).on('error', () => undefined);
  } catch {
    return undefined;
  }
}

/** Runs a command, with no shell, in a process group of its own, and leaves nothing of that group running. */
export async function runInGroup(launch: Launch): Promise<Exit> {
  const child = launch.signal.aborted ? undefined : start(launch);
  if (child?.pid === undefined) return NOT_STARTED;
  child.stdout?.on('data', launch.onStdout);
  child.stderr?.on('data', launch.onStderr);
  // A command may exit without reading its input; its exit code says whether that was wrong.
  child.stdin?.on('error', () => undefined).end(launch.input);
  return supervise(child, child.pid, launch.signal);
}
