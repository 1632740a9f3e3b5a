import { expect, test } from '@jest/globals';
import { sql } from 'kysely';
import { openLedger } from '../../src/ledger/open.js';
import { prepared } from '../../src/ledger/prepared.js';
import { IN_MEMORY } from '../../src/ledger/tables.js';

test('a query is built once for each length of its lists, and every value keeps its place', async () => {
  const ledger = await openLedger(IN_MEMORY, 'write');
  let builds = 0;
  const spell = prepared((db, { first, middle, last }) => {
    builds += 1;
    return db.sql.selectNoFrom(sql.join([...last, middle, ...first], sql` || `).as('text'));
  });
  const asked = [
    { first: ['a'], middle: '-', last: ['b', 'c'] },
    { first: ['d', 'e'], middle: '+', last: ['f'] },
    { first: ['g'], middle: '=', last: ['h', 'i'] },
  ];
  const texts = [];
  for (const values of asked) texts.push((await spell(ledger, values)).rows[0].text);
  await ledger.close();
  expect({ texts, builds }).toEqual({ texts: ['bc-a', 'f+de', 'hi=g'], builds: 2 });
});
