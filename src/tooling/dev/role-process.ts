/** Runs one role as a `surety serve` child process. */
import { join } from 'node:path';
import { localUrl } from '../../api/listening.js';
import { type Config, type Role, ROLES } from '../../model/config.js';
import { isObject, jsonIn } from '../../model/json.js';
import { STAY_WARM } from '../../workers/roles.js';
import { type Child, launch } from './child.js';
import { roleEnvironment } from './environment.js';

const PINO_WARN = 40;

interface RoleSetting {
  /** The path of the `surety` command's script. */
  bin: string;
  config: Config;
  env: NodeJS.ProcessEnv;
  apiPort: number;
  /** Told of each warning and error that the role logs. */
  report?: (message: string) => void;
}

/** The runner has work only where there are checks. */
export function rolesFor(config: Config): Role[] {
  return ROLES.filter((role) => role !== 'runner' || Object.keys(config.checks).length > 0);
}

export function launchRole(role: Role, { bin, config, env, apiPort, report }: RoleSetting): Promise<Child> {
  // The other roles make links too, and cannot know which port was free.
  const url = config.api.url ?? localUrl(config.api.host, apiPort);
  return launch({
    name: role,
    command: process.execPath,
    args: [STAY_WARM, bin, 'serve', role, '--url', url, ...(role === 'api' ? ['--port', String(apiPort)] : [])],
    cwd: config.dir,
    env: roleEnvironment(role, config, env),
    logFile: join(config.stateDir, 'logs', `${role}.log`),
    onLine(line) {
      const warning = warningIn(line);
      if (warning !== undefined) report?.(`${role}: ${warning}`);
    },
  });
}

function warningIn(line: string): string | undefined {
  const entry = jsonIn(line);
  if (!isObject(entry)) return undefined;
  const { level, msg, err } = entry;
  const serious = typeof level === 'number' ? level >= PINO_WARN : ['warn', 'error', 'fatal'].some((l) => l === level);
  const parts = [msg, isObject(err) ? err.message : err].filter((part) => typeof part === 'string');
  return serious ? [...new Set(parts)].join(': ') : undefined;
}
