/** Principals, their tokens and their leases. */
import { hash, randomBytes } from 'node:crypto';
import type { Selectable, SelectQueryBuilder } from 'kysely';
import type { AgentProfile, Principal, PrincipalStatus, StrikeKind } from '../model/principal.js';
import type { Contender } from '../policies/planning/ranking.js';
import { lockPrincipals, type LockMode } from './locks.js';
import { prepared } from './prepared.js';
import { dropSecretsOf } from './sessions.js';
import type { Db, Tables } from './tables.js';

type Row = Selectable<Tables['principals']>;
type Details = Pick<Principal, 'groups' | 'email' | 'webhookUrl' | 'profile'>;
export type Name = Pick<Principal, 'tenant' | 'name'>;

export function newToken(): string {
  return `surety_${randomBytes(32).toString('base64url')}`;
}

/** A token is random and long, so a plain hash keeps it safe. */
function hashOf(token: string): string {
  return hash('sha256', token);
}

function toPrincipal({ tenant, name, role, status, details, lease_until_ms }: Row): Principal {
  return { tenant, name, role, status, leaseUntilMs: lease_until_ms, ...(JSON.parse(details) as Details) };
}

function inTenant(db: Db, tenant: string): SelectQueryBuilder<Tables, 'principals', Row> {
  return db.sql.selectFrom('principals').selectAll().where('tenant', '=', tenant).orderBy('name');
}

const selectByToken = prepared(({ sql }, { tokenHash }: { tokenHash: string }) =>
  sql.selectFrom('principals').selectAll().where('token_hash', '=', tokenHash),
);

export async function principalByToken(db: Db, token: string): Promise<Principal | undefined> {
  const [row] = (await selectByToken(db, { tokenHash: hashOf(token) })).rows;
  return row && toPrincipal(row);
}

const selectByName = prepared((db, { tenant, name }: Name) => inTenant(db, tenant).where('name', '=', name));

export async function findPrincipal(db: Db, { tenant, name }: Name, lock?: LockMode): Promise<Principal | undefined> {
  if (lock) await lockPrincipals(db, tenant, lock);
  const [row] = (await selectByName(db, { tenant, name })).rows;
  return row && toPrincipal(row);
}

export async function listPrincipals(db: Db, tenant: string): Promise<Principal[]> {
  return (await inTenant(db, tenant).execute()).map(toPrincipal);
}

/** Of every tenant. */
export async function listPeople(db: Db): Promise<Principal[]> {
  const query = db.sql.selectFrom('principals').selectAll().where('role', '<>', 'agent');
  return (await query.orderBy('tenant').orderBy('name').execute()).map(toPrincipal);
}

export async function listWebhookOwners(db: Db, tenant: string): Promise<{ principal: Principal; secret: string }[]> {
  const rows = await inTenant(db, tenant).where('webhook_secret', 'is not', null).execute();
  return rows.map((row) => ({ principal: toPrincipal(row), secret: String(row.webhook_secret) }));
}

const selectAgents = prepared((db, { tenant }: Pick<Name, 'tenant'>) =>
  inTenant(db, tenant).where('role', '=', 'agent'),
);

const selectLoads = prepared(({ sql }, { tenant }: Pick<Name, 'tenant'>) =>
  sql.selectFrom('feed_heads').select(['agent', 'load']).where('tenant', '=', tenant),
);

/** Under a share lock, so that a quarantine cannot miss a grant in the making. */
export async function listContenders(db: Db, tenant: string, lock?: 'share'): Promise<Contender[]> {
  if (lock) await lockPrincipals(db, tenant, lock);
  const { rows } = await selectAgents(db, { tenant });
  const { rows: heads } = await selectLoads(db, { tenant });
  const loads = new Map(heads.map(({ agent, load }) => [agent, load]));
  return rows
    .map(toPrincipal)
    .flatMap(({ profile, ...rest }) =>
      profile ? { agent: { ...rest, profile }, load: loads.get(rest.name) ?? 0 } : [],
    );
}

/** `false`: the name is taken. */
export async function insertPrincipal(
  db: Db,
  principal: Omit<Principal, 'status' | 'leaseUntilMs'>,
  token: string,
  webhookSecret?: string,
): Promise<boolean> {
  const { tenant, name, role, ...details } = principal;
  const row: Row = {
    tenant,
    name,
    role,
    status: 'active',
    token_hash: hashOf(token),
    details: JSON.stringify(details),
    webhook_secret: webhookSecret ?? null,
    lease_ms: details.profile?.leaseMs ?? 0,
    lease_until_ms: 0,
  };
  const result = await db.sql
    .insertInto('principals')
    .values(row)
    .onConflict((it) => it.doNothing())
    .executeTakeFirst();
  return Boolean(result.numInsertedOrUpdatedRows);
}

/** A new token or a retirement also ends the principal's sessions and links, for good. */
export async function updatePrincipal(
  db: Db,
  { tenant, name }: Name,
  change: { status?: PrincipalStatus; token?: string },
): Promise<void> {
  const { status, token } = change;
  if (token !== undefined || status === 'retired') await dropSecretsOf(db, { tenant, name });
  await db.sql
    .updateTable('principals')
    .set({ status, token_hash: token && hashOf(token) })
    .where('tenant', '=', tenant)
    .where('name', '=', name)
    .execute();
}

/** The caller holds the principal's row. */
export async function updateProfile(db: Db, principal: Principal, profile: AgentProfile): Promise<void> {
  const { tenant, name, groups, email, webhookUrl } = principal;
  const details: Details = { groups, email, webhookUrl, profile };
  await db.sql
    .updateTable('principals')
    .set({ details: JSON.stringify(details) })
    .where('tenant', '=', tenant)
    .where('name', '=', name)
    .execute();
}

const updateLease = prepared(({ sql }, { tenant, name, untilMs }: Name & { untilMs: number }) =>
  sql
    .updateTable('principals')
    .set({ lease_until_ms: untilMs })
    .where('tenant', '=', tenant)
    .where('name', '=', name)
    .where('lease_until_ms', '<', untilMs),
);

/** Never shortens one, whichever of two renewals comes last. */
export async function extendLease(db: Db, { tenant, name }: Name, untilMs: number): Promise<void> {
  await updateLease(db, { tenant, name, untilMs });
}

const selectEnding = prepared(({ sql }, { afterMs, byMs }: { afterMs: number; byMs: number }) =>
  sql
    .selectFrom('principals')
    .select('name')
    .where('lease_until_ms', '>', afterMs)
    .where('lease_until_ms', '<=', byMs)
    .limit(1),
);

export async function anyLeaseEnds(db: Db, afterMs: number, byMs: number): Promise<boolean> {
  return (await selectEnding(db, { afterMs, byMs })).rows.length > 0;
}

/** Gives a whole new lease to each agent whose lease was live at `liveAtMs`. */
export async function restoreLeases(db: Db, liveAtMs: number, nowMs: number): Promise<void> {
  await db.sql
    .updateTable('principals')
    .set((eb) => ({ lease_until_ms: eb('lease_ms', '+', nowMs) }))
    .where('role', '=', 'agent')
    .where('lease_until_ms', '>', liveAtMs)
    .execute();
}

/** Keeps the latest strike of each kind. */
export async function addStrike(db: Db, { tenant, name: agent }: Name, kind: StrikeKind, atMs: number): Promise<void> {
  await db.sql
    .insertInto('agent_signals')
    .values({ tenant, agent, kind, at_ms: atMs })
    .onConflict((it) => it.columns(['tenant', 'agent', 'kind']).doUpdateSet({ at_ms: atMs }))
    .execute();
}

export function listStrikes(db: Db, { tenant, name }: Name): Promise<{ kind: StrikeKind; atMs: number }[]> {
  return db.sql
    .selectFrom('agent_signals')
    .select(['kind', 'at_ms as atMs'])
    .where('tenant', '=', tenant)
    .where('agent', '=', name)
    .execute();
}

export async function clearStrikes(db: Db, { tenant, name }: Name): Promise<void> {
  await db.sql.deleteFrom('agent_signals').where('tenant', '=', tenant).where('agent', '=', name).execute();
}
