/** An agent's feed is written and read by other statements on each database. */
import { afterAll, expect, test } from '@jest/globals';
import { feedHead, publish, readFeed } from '../../src/ledger/feed.js';
import { openLedger } from '../../src/ledger/open.js';
import { IN_MEMORY } from '../../src/ledger/tables.js';
import { startPostgres } from '../support/postgres.js';

const postgres = await startPostgres();
afterAll(() => postgres.stop());

test.each([
  ['SQLite', IN_MEMORY],
  ['PostgreSQL', await postgres.createDatabase('feed')],
])('on %s, a feed gives the last change of each obligation, in order', async (_name, url) => {
  const ledger = await openLedger(url, 'write');
  const changes = ['a granted', 'b granted', 'c granted', 'a revoked', 'b changed', 'd granted', 'c revoked'];
  for (const [id, change] of changes.map((it) => it.split(' '))) {
    await ledger.write((db) => publish(db, { tenant: 't', id }, 'mine', change));
    await ledger.write((db) => publish(db, { tenant: 't', id: `${id}-other` }, 'other', 'changed'));
    await ledger.write((db) => publish(db, { tenant: 'u', id: `${id}-other` }, 'mine', 'changed'));
  }
  const read = async (span) =>
    (await readFeed(ledger, { tenant: 't', agent: 'mine', after: 0, revokedAfter: 0, upTo: 7, limit: 9, ...span }))
      .map(({ obligation, position, revoked }) => `${revoked ? '-' : '+'}${obligation}${position}`)
      .join(' ');
  const found = {
    all: await read({}),
    limited: await read({ limit: 3 }),
    between: await read({ after: 5, revokedAfter: 5, upTo: 6 }),
    laterRevocations: await read({ revokedAfter: 4 }),
    head: await feedHead(ledger, 't', 'mine'),
    loads: await ledger.sql.selectFrom('feed_heads').select('load').orderBy('load').execute(),
  };
  await ledger.close();
  expect(found).toEqual({
    all: '-a4 +b5 +d6 -c7',
    limited: '-a4 +b5 +d6',
    between: '+d6',
    laterRevocations: '+b5 +d6 -c7',
    head: 7,
    loads: [{ load: 0 }, { load: 0 }, { load: 2 }],
  });
});
