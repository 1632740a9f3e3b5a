/** Each recorded PostgreSQL dump, restored into a real server and opened by today's code. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, jest, test } from '@jest/globals';
import { loadLog, readEntries } from '../../src/ledger/log.js';
import { openLedger } from '../../src/ledger/open.js';
import { DEFAULT_TENANT } from '../../src/model/limits.js';
import { createKeyring } from '../../src/proof/keys.js';
import { checkLog } from '../../src/proof/log.js';
import { startPostgres } from '../support/postgres.js';
import { PAYMENT } from '../upgrades/kinds.js';
import { expectCarriedOn, expectProven, resume } from '../upgrades/resume.js';
import { DUMP, listSets } from '../upgrades/sets.js';

// A test may wait for the other file that resumes sets.
jest.setTimeout(600_000);

const postgres = await startPostgres();
const cleanUps: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});
afterAll(() => postgres.stop());

const asStored = (value: unknown) => JSON.parse(JSON.stringify(value));

describe.each(listSets().filter((set) => set.postgres))('the PostgreSQL dump of $name', (set) => {
  const statuses = Object.entries(set.postgres.statuses);

  async function restore(purpose: string) {
    const database = `${set.name}_${purpose}`;
    const url = await postgres.createDatabase(database);
    await postgres.query(readFileSync(join(set.dir, DUMP), 'utf8'), [], database);
    return url;
  }

  test('opens every obligation whole: its log passes the audit, and its sealed values open', async () => {
    const ledger = await openLedger(await restore('opened'), 'write');
    cleanUps.push(ledger.close);
    const rows = await ledger.sql.selectFrom('obligations').select(['id', 'status']).execute();
    expect(Object.fromEntries(rows.map(({ id, status }) => [id, status]))).toEqual(set.postgres.statuses);
    for (const [id, status] of statuses) {
      const ref = { tenant: DEFAULT_TENANT, id };
      const { state, fault } = checkLog(await readEntries(ledger, ref), createKeyring(set.read('trusted.json')));
      expect({ id, fault, status: state.status }).toEqual({ id, status });
      const loaded = await loadLog(ledger, ref, { now: Date.now });
      expect(asStored(loaded.state)).toEqual(asStored(state));
      // A job's calls take other input.
      expect(loaded.vault.openAll(state.input)).toEqual(state.parent ? expect.any(Object) : PAYMENT);
    }
  });

  test('at most one effect: its open obligations carry on, and the proof of every one checks', async () => {
    const resumed = await resume(set, cleanUps, await restore('resumed'));
    for (const [id, status] of statuses) if (status !== 'OPEN') await expectProven(resumed.stack, id, status);
    await expectCarriedOn(resumed);
  });
});
