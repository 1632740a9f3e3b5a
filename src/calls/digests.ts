/**
 * `once`, budgets and `locate` must know a value again after its erasure, so their digests have no salt, and whoever
 * reads the ledger can test a guess against one. With `retention.secret` that takes the secret too.
 */
import { createHmac } from 'node:crypto';
import { agreeOnSecret } from '../ledger/retention.js';
import type { Db } from '../ledger/tables.js';
import { resolveEnv } from '../schemas/env.js';
import { InputError } from '../schemas/problems.js';
import type { Context } from './context.js';

const MIN_SECRET_LENGTH = 32;

/** The forms under which a digest may be in the ledger. The last is the one for personal values. */
export type Forms = (digest: string) => string[];

type Former = (digest: string) => string;

export async function digestForms(context: Pick<Context, 'config'>, db: Db): Promise<Forms> {
  const formers = await digestFormers(context, db);
  return (digest) => formers.map((form) => form(digest));
}

/**
 * What makes each of those forms, in the same order.
 * @throws InputError unless this role has the ledger's secret. Without it, values that are taken would look free.
 */
export async function digestFormers({ config }: Pick<Context, 'config'>, db: Db): Promise<Former[]> {
  const written = config.retention.secret;
  const secret = written === undefined ? undefined : resolveEnv(written, 'retention.secret');
  if (secret !== undefined && secret.length < MIN_SECRET_LENGTH)
    throw new InputError(`retention.secret needs ${MIN_SECRET_LENGTH} characters. Make one with: openssl rand -hex 32`);
  const keyed: Former[] =
    secret === undefined ? [] : [(text) => createHmac('sha256', secret).update(text).digest('hex')];
  const mine = keyed[0]?.('fingerprint');
  if ((await agreeOnSecret(db, mine)) !== mine) {
    const fault = mine === undefined ? 'this role has none' : 'this role has another';
    throw new InputError(
      `The ledger is bound to a retention.secret, and ${fault}. Give it the one that was set first.`,
    );
  }
  return [(digest) => digest, ...keyed];
}
