/** What each role's process may see of the environment, so that development separates secrets as production does. */
import { join } from 'node:path';
import { type Config, type Role, ROLES } from '../../model/config.js';
import { passThroughOf } from '../../schemas/connector-mcp.js';
import { variablesIn } from '../../schemas/env.js';
import { LOOPBACK } from './ports.js';
import type { TemporalPorts } from './temporal-server.js';

/** The parts of `surety.yaml` that a role resolves. A variable named only elsewhere in the file goes to every role. */
function sideOf(role: Role, config: Config): unknown[] {
  const connectors = Object.values(config.connectors);
  const common = [config.connectorState, connectors.map((each) => each.settings)];
  switch (role) {
    case 'api':
      return [config.ledger.url, config.signIn, connectors.filter(passThroughOf).map((each) => each.read)];
    case 'orchestrator':
      return [config.ledger.url, config.notices, config.adviser, common, connectors.map((each) => each.write)];
    case 'verifier':
      return [config.ledger.readUrl, common, connectors.map((each) => each.read)];
    case 'runner':
      return [config.checks];
  }
}

function variablesOf(role: Role, config: Config): string[] {
  return variablesIn(sideOf(role, config));
}

/** The variables that some role will need and not find. */
export function unsetVariables(config: Config, env: NodeJS.ProcessEnv): string[] {
  return [...new Set(ROLES.flatMap((role) => variablesOf(role, config)))].filter((name) => !env[name]);
}

export function without(env: NodeJS.ProcessEnv, omits: (name: string) => boolean): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !omits(name)));
}

/** Leaves out the variables that only other roles' sides of `surety.yaml` name, and the caller's own token. */
export function roleEnvironment(role: Role, config: Config, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const named = new Set(['SURETY_TOKEN', ...ROLES.flatMap((each) => variablesOf(each, config))]);
  const needed = new Set(variablesOf(role, config));
  return without(env, (name) => named.has(name) && !needed.has(name));
}

/**
 * The variables that are set and would let an agent go around Surety. Addresses stay, and so does the adviser's key,
 * which may be that of the agent's own model.
 */
export function withheldFromAgents(config: Config, env: NodeJS.ProcessEnv): string[] {
  const sides = Object.values(config.connectors).map(({ write, read, settings }) => [
    write,
    read,
    Object.entries(settings).filter(([key]) => !['baseUrl', 'proxy'].includes(key)),
  ]);
  const secrets = [sides, config.ledger, config.connectorState, config.signIn, config.notices, config.retention];
  return [...new Set(variablesIn(secrets))].filter((name) => env[name]);
}

/** Points at a dev server, and away from any cluster that the user's own variables or profile file describe. */
export function withDevTemporal(
  env: NodeJS.ProcessEnv,
  { port, httpPort }: TemporalPorts,
  stateDir: string,
): NodeJS.ProcessEnv {
  return {
    ...without(env, (name) => name.startsWith('TEMPORAL_')),
    TEMPORAL_ADDRESS: `${LOOPBACK}:${port}`,
    SURETY_TEMPORAL_HTTP_ADDRESS: `${LOOPBACK}:${httpPort}`,
    TEMPORAL_CONFIG_FILE: join(stateDir, 'temporal.toml'),
  };
}
