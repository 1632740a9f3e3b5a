/** What has changed for each agent, and the notices for each address, in an order that a cursor can follow. */
import { sql } from 'kysely';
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

const advanceHead = prepared((db, { tenant, agent, load }: Owner & { load: number }) =>
  db.sql
    .insertInto('feed_heads')
    .values({ tenant, agent, position: 1, load })
    .onConflict((it) =>
      it
        .columns(['tenant', 'agent'])
        .doUpdateSet({ position: sql`feed_heads.position + 1`, load: sql`feed_heads.load + ${load}` }),
    )
    .returning('position'),
);

/** The counter stays locked until commit, so positions become visible in order. It is the last lock taken. */
export async function advance(db: Db, tenant: string, agent: string, loadChange: number): Promise<number> {
  return found((await advanceHead(db, { tenant, agent, load: loadChange })).rows[0], 'head of a feed').position;
}

const saveEntry = prepared((db, entry: Tables['feed']) =>
  db.sql
    .insertInto('feed')
    .values(entry)
    .onConflict((it) =>
      it.columns(['tenant', 'agent', 'obligation']).doUpdateSet({ position: entry.position, revoked: entry.revoked }),
    ),
);

export async function publish(
  db: Db,
  { tenant, id }: Ref,
  agent: string,
  change: 'granted' | 'changed' | 'revoked',
): Promise<void> {
  const position = await advance(db, tenant, agent, { granted: 1, changed: 0, revoked: -1 }[change]);
  await saveEntry(db, { tenant, agent, obligation: id, position, revoked: Number(change === 'revoked') });
}

const selectEntries = prepared((db, asked: Owner & Record<'revoked' | 'after' | 'upTo' | 'limit', number>) =>
  db.sql
    .selectFrom('feed')
    .select(['obligation', 'position'])
    .where('tenant', '=', asked.tenant)
    .where('agent', '=', asked.agent)
    .where('revoked', '=', asked.revoked)
    .where('position', '>', asked.after)
    .where('position', '<=', asked.upTo)
    .orderBy('position')
    .limit(asked.limit),
);

export async function readFeed(
  db: Db,
  tenant: string,
  agent: string,
  revoked: boolean,
  { after, upTo }: { after: number; upTo: number },
  limit: number,
): Promise<{ obligation: string; position: number }[]> {
  return (await selectEntries(db, { tenant, agent, revoked: Number(revoked), after, upTo, limit })).rows;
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
