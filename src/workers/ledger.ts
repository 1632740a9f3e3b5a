import { resolve } from 'node:path';
import { openLedger } from '../ledger/open.js';
import type { Ledger } from '../ledger/tables.js';
import { isPostgres, type Config } from '../model/config.js';
import { resolveEnv } from '../schemas/env.js';

/** Resolves only the URL that this access needs. */
export function connectLedger(
  config: Config,
  access: 'read' | 'write',
  key: keyof Config['ledger'] = access === 'read' ? 'readUrl' : 'url',
): Promise<Ledger> {
  const url = resolveEnv(config.ledger[key], `ledger.${key}`);
  return openLedger(isPostgres(url) ? url : resolve(config.dir, url), access);
}
