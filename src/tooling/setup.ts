/** What an installation needs before its first call: keys, a ledger and an operator. */
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import { recordChange } from '../ledger/change-log.js';
import { findPrincipal, insertPrincipal, newToken, updatePrincipal } from '../ledger/principals.js';
import type { Change } from '../model/change-log.js';
import { ROLES, type Config } from '../model/config.js';
import { DEFAULT_TENANT, NAME_PATTERN, NAME_RULE } from '../model/limits.js';
import { BY_LEDGER_ACCESS, principalAdded, statusChanged, tokenReplaced } from '../policies/change-log.js';
import { generateKey } from '../proof/keys.js';
import { InputError } from '../schemas/problems.js';
import { keyPath, readTrusted, trustedPath } from '../workers/keys.js';
import { connectLedger } from '../workers/ledger.js';
import { makeStateFolder, replaceFile } from './state-folder.js';

export function writeKeyFile(path: string, content: unknown, mode: number): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, JSON.stringify(content, null, 2), mode);
}

/** Makes a key for each role that has none. Keys that are trusted already stay, so that old proofs still check. */
export function ensureKeys(config: Config): void {
  const fresh = ROLES.filter((role) => !existsSync(keyPath(config, role))).map((role) => ({
    role,
    ...generateKey(role),
  }));
  if (fresh.length === 0) return;
  if (keyPath(config, 'api').startsWith(config.stateDir + sep)) makeStateFolder(config.stateDir);
  const path = trustedPath(config);
  const earlier = existsSync(path) ? readTrusted(path).keys : [];
  writeKeyFile(path, { keys: [...earlier, ...fresh.map(({ trusted }) => trusted)] }, 0o644);
  for (const { role, privateKey } of fresh) writeKeyFile(keyPath(config, role), privateKey, 0o600);
}

/** Creates an operator of the default tenant, or replaces its token. Whoever can write the ledger can do this anyway. */
export async function issueOperatorToken(config: Config, name: string): Promise<string> {
  if (!NAME_PATTERN.test(name)) throw new InputError(`A name is ${NAME_RULE}.`);
  const ledger = await connectLedger(config, 'write');
  const [who, token] = [{ tenant: DEFAULT_TENANT, name }, newToken()];
  try {
    await ledger.write(async (db) => {
      const record = (news: Omit<Change, 'by'>): Promise<void> =>
        recordChange(db, who.tenant, Date.now(), BY_LEDGER_ACCESS, news);
      const operator = { ...who, role: 'operator' as const, groups: [] };
      if (await insertPrincipal(db, operator, token)) return record(principalAdded(operator));
      const existing = await findPrincipal(db, who, 'update');
      if (existing?.role !== 'operator')
        throw new InputError(`"${name}" is registered, but not as an operator. Choose another name.`);
      await updatePrincipal(db, who, { token, status: 'active' });
      if (existing.status !== 'active') await record(statusChanged(name, existing.status, 'active'));
      return record(tokenReplaced(name));
    });
    return token;
  } finally {
    await ledger.close();
  }
}
