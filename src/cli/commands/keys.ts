import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { UnavailableError } from '../../client/errors.js';
import { setting } from '../../client/server.js';
import type { TrustedKeys } from '../../model/proof.js';
import type { Cli } from '../context.js';
import { toJson } from '../text.js';

export function define(command: Command, cli: Cli): void {
  command.action(async () => {
    const keys = await findKeys(cli);
    cli.print(keys, toJson(keys, 2));
  });
}

async function findKeys(cli: Cli): Promise<TrustedKeys> {
  try {
    return await cli.server().call('keys', {});
  } catch (error) {
    // This folder's keys are no stand-in for those of a server that was named.
    const named = setting(cli.host.env, 'SURETY_URL') !== undefined;
    const local = error instanceof UnavailableError && !named ? await readLocalKeys(cli) : undefined;
    if (!local) throw error;
    return local;
  }
}

async function readLocalKeys(cli: Cli): Promise<TrustedKeys | undefined> {
  const { findConfig } = await import('../project.js');
  const { readTrusted, trustedPath } = await import('../../workers/keys.js');
  const config = findConfig(cli);
  const path = config && trustedPath(config);
  return path !== undefined && existsSync(path) ? readTrusted(path) : undefined;
}
