/** How a role reaches Temporal. */
import { hostname } from 'node:os';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { Config, Role } from '../model/config.js';
import { resolveEnv } from '../schemas/env.js';
import { InputError, messageOf } from '../schemas/problems.js';

export interface TemporalPlace {
  connection: ReturnType<typeof loadClientConnectConfig>['connectionOptions'] & { address: string };
  namespace: string;
}

export interface TemporalTarget extends TemporalPlace {
  identity: string;
}

/** Temporal's own variables and profile file give the address, TLS and API key; `surety.yaml` names each role's profile. */
export function temporalTarget(config: Config, role: Role): TemporalTarget {
  const { address, namespace, profiles } = config.temporal;
  let loaded;
  try {
    loaded = loadClientConnectConfig({ profile: profiles[role] });
  } catch (error) {
    throw new InputError(`Temporal's settings for the ${role} could not be read: ${messageOf(error)}`);
  }
  const written = (value: string | undefined, key: string): string | undefined =>
    value && resolveEnv(value, `temporal.${key}`);
  return {
    connection: {
      ...loaded.connectionOptions,
      address: loaded.connectionOptions.address ?? written(address, 'address') ?? '127.0.0.1:7233',
    },
    namespace: loaded.namespace ?? written(namespace, 'namespace') ?? 'default',
    identity: `surety-${role}:${process.pid}@${hostname()}`,
  };
}

export function queueOf(config: Config, role: Exclude<Role, 'api'>): string {
  return role === 'orchestrator' ? config.temporal.taskQueue : `${config.temporal.taskQueue}-${role}`;
}
