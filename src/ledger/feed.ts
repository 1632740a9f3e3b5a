/** What has changed for each agent, and the notices for each address, in an order that a cursor can follow. */
import { sql, type InsertQueryBuilder, type QueryCreator, type RawBuilder } from 'kysely';
import { found } from '../model/json.js';
import type { Ref } from '../model/principal.js';
import { prepared } from './prepared.js';
import type { Db, Tables } from './tables.js';

/** The inbox's counter sits beside the agents'. No principal can have this name. */
const INBOX = '(inbox)';

interface Owner {
  tenant: string;
  agent: string;
}

type Advance = Owner & { load: number };

function advancing(
  from: QueryCreator<Tables>,
  { tenant, agent, load }: Advance,
): InsertQueryBuilder<Tables, 'feed_heads', { position: number }> {
  return from
    .insertInto('feed_heads')
    .values({ tenant, agent, position: 1, load })
    .onConflict((it) =>
      it
        .columns(['tenant', 'agent'])
        .doUpdateSet({ position: sql`feed_heads.position + 1`, load: sql`feed_heads.load + ${load}` }),
    )
    .returning('position');
}

const advanceHead = prepared((db, by: Advance) => advancing(db.sql, by));

/** The counter stays locked until commit, so positions become visible in order. It is the last lock taken. */
export async function advance(db: Db, tenant: string, agent: string, loadChange: number): Promise<number> {
  return found((await advanceHead(db, { tenant, agent, load: loadChange })).rows[0], 'head of a feed').position;
}

/** All of an agent's obligations queue for its counter, so on PostgreSQL this one statement advances that too. */
const saveEntry = prepared((db, { load, ...entry }: Advance & Omit<Tables['feed'], 'position'>) => {
  const { tenant, agent, revoked } = entry;
  const from = db.locks ? db.sql.with('head', (it) => advancing(it, { tenant, agent, load })) : db.sql;
  const head = db.locks ? sql`head` : sql`feed_heads where tenant = ${tenant} and agent = ${agent}`;
  return from
    .insertInto('feed')
    .values({ ...entry, position: sql`(select position from ${head})` })
    .onConflict((it) =>
      it.columns(['tenant', 'agent', 'obligation']).doUpdateSet({ position: sql`excluded.position`, revoked }),
    );
});

export async function publish(
  db: Db,
  { tenant, id }: Ref,
  agent: string,
  change: 'granted' | 'changed' | 'revoked',
): Promise<void> {
  const load = { granted: 1, changed: 0, revoked: -1 }[change];
  if (!db.locks) await advance(db, tenant, agent, load);
  await saveEntry(db, { tenant, agent, load, obligation: id, revoked: Number(change === 'revoked') });
}

type Change = Pick<Tables['feed'], 'obligation' | 'position' | 'revoked'>;
type Span = Owner & Record<'after' | 'revokedAfter' | 'upTo' | 'limit', number>;

const selectEntries = prepared((db, { tenant, agent, after, revokedAfter, upTo, limit }: Span) => {
  // Each half is one range of the index.
  const half = (revoked: number, from: number): RawBuilder<Change> => sql`
    select * from (
      select obligation, position, revoked from feed
      where tenant = ${tenant} and agent = ${agent} and revoked = ${sql.lit(revoked)}
        and position > ${from} and position <= ${upTo}
      order by position limit ${limit}) as half`;
  const both = sql<Change>`${half(0, after)} union all ${half(1, revokedAfter)} order by position limit ${limit}`;
  return { compile: () => both.compile(db.sql) };
});

export async function readFeed(db: Db, span: Span): Promise<Change[]> {
  return (await selectEntries(db, span)).rows;
}

const selectHeads = prepared((db, { agents }: { agents: string[] }) =>
  db.sql.selectFrom('feed_heads').select(['tenant', 'agent', 'position']).where('agent', 'in', agents),
);

export async function feedHeads(db: Db, agents: string[]): Promise<(Owner & { position: number })[]> {
  return (await selectHeads(db, { agents })).rows;
}

const selectHead = prepared((db, { tenant, agent }: Owner) =>
  db.sql.selectFrom('feed_heads').select('position').where('tenant', '=', tenant).where('agent', '=', agent),
);

export async function feedHead(db: Db, tenant: string, agent: string): Promise<number> {
  return (await selectHead(db, { tenant, agent })).rows[0]?.position ?? 0;
}

export async function post(db: Db, { tenant, id }: Ref, address: string, seq: number): Promise<void> {
  const position = await advance(db, tenant, INBOX, 0);
  await db.sql.insertInto('inbox').values({ tenant, position, address, obligation: id, seq }).execute();
}

export function readInbox(
  db: Db,
  tenant: string,
  addresses: string[],
  after: number,
  limit: number,
): Promise<{ obligation: string; seq: number; position: number }[]> {
  return db.sql
    .selectFrom('inbox')
    .select(['obligation', 'seq', 'position'])
    .where('tenant', '=', tenant)
    .where('address', 'in', addresses)
    .where('position', '>', after)
    .orderBy('position')
    .limit(limit)
    .execute();
}
