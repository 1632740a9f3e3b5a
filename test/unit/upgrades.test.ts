import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import Database from 'better-sqlite3';
import { loadLog, readEntries } from '../../src/ledger/log.js';
import { LEDGER_VERSION } from '../../src/ledger/migrations.js';
import { openLedger } from '../../src/ledger/open.js';
import { deletedAmong } from '../../src/ledger/rivals.js';
import { DEFAULT_TENANT } from '../../src/model/limits.js';
import { STATE_VERSION } from '../../src/model/state.js';
import { fold } from '../../src/policies/kernel/fold.js';
import { checkProof } from '../../src/proof/check.js';
import { createKeyring } from '../../src/proof/keys.js';
import { checkLog } from '../../src/proof/log.js';
import { createWorld } from '../support/world.js';
import { BRANCHES, branchesNotTaken } from '../upgrades/branches.js';
import { PAYMENT } from '../upgrades/kinds.js';
import { pathsNotTaken } from '../upgrades/paths.js';
import { CURRENT_FORMATS, DUMP, type FixtureSet, listSets, MANIFEST, manifestOf } from '../upgrades/sets.js';

const sets = listSets();
const newest = sets.at(-1);
const cleanUps: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

const asStored = (value: unknown) => JSON.parse(JSON.stringify(value));
const ref = (id: string) => ({ tenant: DEFAULT_TENANT, id });

function copyOf(set: FixtureSet, sql = '') {
  const copy = set.copy();
  cleanUps.push(() => rmSync(copy.dir, { recursive: true }));
  new Database(copy.ledger).exec(sql).close();
  return copy;
}

async function open(set: FixtureSet, sql?: string) {
  const ledger = await openLedger(copyOf(set, sql).ledger, 'write');
  cleanUps.push(ledger.close);
  return ledger;
}

describe.each(sets)('the set $name', (set) => {
  const statuses = Object.entries(set.statuses);

  test('has not changed', () => {
    expect(manifestOf(set.dir)).toBe(readFileSync(join(set.dir, MANIFEST), 'utf8'));
  });

  test.each(statuses)('proofs stand alone: that of "%s" still shows %s', (id, status) => {
    expect(checkProof(set.read(`proofs/${id}.json`), set.read('trusted.json'))).toMatchObject({ ok: true, status });
  });

  test('has logs that pass the audit, and fold to the state that the ledger gives', async () => {
    const ledger = await open(set);
    for (const [id, status] of statuses) {
      const entries = await readEntries(ledger, ref(id));
      const { state, fault } = checkLog(entries, createKeyring(set.read('trusted.json')));
      expect({ id, fault, status: state.status }).toEqual({ id, status });
      // If this fails, the fold has changed: raise STATE_VERSION, so that cached states are not trusted.
      expect(asStored((await loadLog(ledger, ref(id), { now: Date.now })).state)).toEqual(asStored(state));
    }
  });

  test('has sealed values that still open', async () => {
    const { state, vault } = await loadLog(await open(set), ref('ready'), { now: Date.now });
    expect(JSON.stringify(state)).not.toContain(PAYMENT.iban);
    expect(vault.openAll(state.input)).toEqual(PAYMENT);
  });

  test('has a send in flight, which the provider has carried out', () => {
    expect(set.read('proofs/in-flight.json').events.at(-1).type).toBe('claimed');
    expect(set.records['in-flight']).toHaveLength(1);
  });

  test('holds no private key', () => {
    for (const key of set.read('trusted.json').keys) expect(key).not.toHaveProperty('d');
    const files = [MANIFEST, 'histories', 'ledger.db', 'proofs', 'set.json', 'trusted.json'];
    expect(readdirSync(set.dir).sort()).toEqual([...files, ...(set.postgres ? [DUMP] : [])].sort());
  });
});

test("the newest set is in today's formats and takes every path of the workflow; else run fixtures:add", async () => {
  const world = await createWorld();
  cleanUps.push(world.close);
  const histories = newest.histories().map(({ json }) => json);
  expect(newest.formats).toEqual(CURRENT_FORMATS);
  expect(pathsNotTaken(histories)).toEqual([]);
  expect(pathsNotTaken(histories, [...Object.keys(world.activities), 'unrecorded'])).toEqual(['unrecorded']);
});

test('the newest set takes every branch of recovery, and has a PostgreSQL dump; else run fixtures:add', () => {
  expect(branchesNotTaken((id) => newest.read(`proofs/${id}.json`).events)).toEqual([]);
  expect(newest.postgres).toBeDefined();
});

test('a payment that went well takes no branch of recovery', () => {
  const { events } = newest.read('proofs/unassigned.json');
  expect(branchesNotTaken(() => events)).toHaveLength(Object.keys(BRANCHES).length);
});

test('fixtures:add refuses to record over a set', () => {
  const args = ['--import', './scripts/typescript.js', 'test/upgrades/add.ts', newest.name.slice(1)];
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect(stderr).toContain(`${newest.name} exists, and a set never changes`);
  expect(status).toBe(2);
});

describe.each(['DELETE', 'WAL'])('a ledger from a newer version, with the journal mode %s', (mode) => {
  test.each(['read', 'write'] as const)('is refused for %s, and its bytes are untouched', async (access) => {
    const version = LEDGER_VERSION + 1;
    const { ledger } = copyOf(newest, `PRAGMA journal_mode = ${mode}; INSERT INTO migrations VALUES (${version})`);
    const before = readFileSync(ledger);
    await expect(openLedger(ledger, access)).rejects.toThrow(`The ledger has version ${version}`);
    expect(readFileSync(ledger).equals(before)).toBe(true);
  });
});

test('the effects of obligations that were deleted before the ledger kept their endings get them', async () => {
  const ledger = await open(
    sets.find(({ name }) => name === 'v6'),
    `INSERT INTO deleted VALUES ('default', 'gone', '{"endedAtMs": 9}');
     INSERT INTO deleted_effects VALUES ('its-key', 'default', 'gone', 'pay', 'bank', 5)`,
  );
  const since = (atMs) => deletedAmong(ledger, ['its-key'], atMs);
  expect([await since(9), await since(10)]).toEqual([['its-key'], []]);
});

test.each([STATE_VERSION - 1, STATE_VERSION + 1])('a state cached by version %i is refolded', async (version) => {
  const ledger = await open(newest, `UPDATE obligations SET state_version = ${version}, state = '{"other": "shape"}'`);
  for (const id of Object.keys(newest.statuses)) {
    const { state } = await loadLog(ledger, ref(id), { now: Date.now });
    expect(asStored(state)).toEqual(asStored(fold(newest.read(`proofs/${id}.json`).events)));
  }
});
