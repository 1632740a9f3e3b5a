/** Transactions that share one commit, on a real SQLite file that a second connection watches. */
import { mkdtempSync, readdirSync, readlinkSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import Database from 'better-sqlite3';
import { CompiledQuery, sql } from 'kysely';
import { unlessHopeless } from '../../src/activities/setting-aside.js';
import { addPause, listPauses } from '../../src/ledger/controls.js';
import { openLedger } from '../../src/ledger/open.js';

let dir, ledger, other;

beforeEach(async () => {
  dir = mkdtempSync(join(tmpdir(), 'surety-grouped-'));
  ledger = await openLedger(join(dir, 'ledger.db'), 'write');
  other = new Database(join(dir, 'ledger.db'), { readonly: true });
});

afterEach(async () => {
  other.close();
  await ledger.close();
  rmSync(dir, { recursive: true, force: true });
});

const committed = () => other.prepare('select connector from pauses order by connector').pluck().all();
const run = (db, text: string) => sql.raw(text).execute(db.sql);
const add = (name: string) => ledger.write((db) => addPause(db, name));
const outcomes = async (writes: Promise<unknown>[]) =>
  (await Promise.allSettled(writes)).map((it) =>
    it.status === 'fulfilled' ? 'done' : (it.reason.code ?? it.reason.message),
  );

/** Leaves room for a few rows. SQLite gives up the whole transaction of a statement that then does not fit. */
async function nearlyFillDisk() {
  await run(ledger, `pragma max_page_count = ${other.pragma('page_count', { simple: true }) + 5}`);
  return (db) => addPause(db, 'x'.repeat(1_000_000));
}

test('nobody is answered before another connection can read the commit', async () => {
  const seenAtWork = [];
  const seenAtAnswer = await Promise.all(
    ['a', 'b', 'c'].map((name) =>
      ledger
        .write(async (db) => {
          await addPause(db, name);
          await new Promise(setImmediate);
          seenAtWork.push(committed());
        })
        .then(committed),
    ),
  );
  expect(seenAtWork).toEqual([[], [], []]);
  expect(seenAtAnswer).toEqual(Array(3).fill(['a', 'b', 'c']));
});

test('a read beside a transaction waits for its end, and never sees what is then undone', async () => {
  let reading;
  const failing = ledger.write(async (db) => {
    await addPause(db, 'a');
    reading = listPauses(ledger);
    await new Promise(setImmediate);
    throw new Error('undone');
  });
  expect([await outcomes([failing]), await reading]).toEqual([['undone'], []]);
});

test('a transaction that has ended runs nothing more, alone or within the next', async () => {
  const ended = await ledger.write(async (db) => db);
  await expect(listPauses(ended)).rejects.toThrow('already committed');
  await expect(ledger.write(() => listPauses(ended))).rejects.toThrow('already committed');
});

test('one that fails is undone alone, and those after it never see what it wrote', async () => {
  const first = add('a');
  const failing = ledger.write(async (db) => {
    await addPause(db, 'b');
    await run(db, "insert into pauses values ('a')");
  });
  const next = ledger.write(listPauses);
  expect(await outcomes([first, failing, next, add('c')])).toEqual([
    'done',
    'SQLITE_CONSTRAINT_PRIMARYKEY',
    'done',
    'done',
  ]);
  expect([await next, committed()]).toEqual([['a'], ['a', 'c']]);
});

test('one that throws before it returns a promise fails alone', async () => {
  const hasty = () => {
    throw new Error('hasty');
  };
  expect(await outcomes([add('a'), ledger.write(hasty), add('c')])).toEqual(['done', 'hasty', 'done']);
  expect(committed()).toEqual(['a', 'c']);
});

test('a failed commit fails all, also one that failed on what an earlier one wrote', async () => {
  await run(ledger, 'create table child (connector text references pauses deferrable initially deferred)');
  const writes = [
    add('a'),
    ledger.write((db) => run(db, "insert into pauses values ('a')")),
    ledger.write((db) => run(db, "insert into child values ('none')")),
  ];
  expect(await outcomes(writes)).toEqual(Array(3).fill('SQLITE_CONSTRAINT_FOREIGNKEY'));
  await add('later');
  expect(committed()).toEqual(['later']);
});

test.each([
  ['passes the error on', (failed) => failed],
  ['throws an error of its own', (failed) => failed.catch(() => Promise.reject(new Error('mine')))],
  ['goes on writing', (failed, db) => failed.catch(() => addPause(db, 'b'))],
  ['ignores it', (failed) => failed.catch(() => undefined)],
])('when the disk fills under one that %s, nothing is kept and no other is blamed', async (_, handle) => {
  const overflow = await nearlyFillDisk();
  await ledger.sql.insertInto('events').values({ tenant: 'default', obligation: 'a', seq: 1, body: '' }).execute();
  const counts = [];
  const attempt = { before: undefined, note: async ({ count }) => void counts.push(count) };
  const context = { ledger, keys: { signer: () => undefined } };
  const innocent = (name: string) => unlessHopeless(context, 'a', attempt, () => add(name), undefined);
  const writes = [innocent('a'), ledger.write((db) => handle(overflow(db), db)), innocent('c')];
  expect(await outcomes(writes)).not.toContain('done');
  expect([committed(), counts]).toEqual([[], [0, 0]]);
  await add('later');
  expect(committed()).toEqual(['later']);
});

test('when the disk fills under a compiled statement whose error is ignored, nothing after it is kept', async () => {
  await nearlyFillDisk();
  const insert = (db, name) => db.run(CompiledQuery.raw('insert into pauses values (?)', [name]));
  const writing = ledger.write(async (db) => {
    await insert(db, 'x'.repeat(1_000_000)).catch(() => undefined);
    await Promise.allSettled([insert(db, 'a'), addPause(db, 'b')]);
  });
  expect([await outcomes([writing]), committed()]).toEqual([['SQLITE_ABORT'], []]);
});

test('a write by itself is told that the disk is full', async () => {
  expect(await outcomes([ledger.write(await nearlyFillDisk())])).toEqual(['SQLITE_FULL']);
});

test('many are committed in order, a group at a time, and a failed group leaves the next alone', async () => {
  const overflow = await nearlyFillDisk();
  const names = Array.from({ length: 40 }, (_, index) => String(100 + index));
  const seen = [];
  const writes = names.map((name) =>
    ledger.write((db) => {
      seen.push([name, committed().length]);
      return name === '131' ? overflow(db) : addPause(db, name);
    }),
  );
  expect(await outcomes(writes)).toEqual(names.map((_, at) => (at >= 16 && at < 32 ? 'SQLITE_FULL' : 'done')));
  expect(seen).toEqual(names.map((name, at) => [name, at < 16 ? 0 : 16]));
  expect(committed()).toEqual([...names.slice(0, 16), ...names.slice(32)]);
});

test('closing lets the writes that were asked for finish, and refuses later ones', async () => {
  const names = Array.from({ length: 20 }, (_, index) => String(100 + index));
  const asked = outcomes(names.map(add));
  await ledger.close();
  expect(await asked).toEqual(names.map(() => 'done'));
  await expect(add('late')).rejects.toThrow();
  expect(committed()).toEqual(names);
});

const onLinux = process.platform === 'linux' ? test : test.skip;

onLinux('what is erased under a savepoint is not copied to a temporary file', async () => {
  const value = 'personal '.repeat(50_000);
  await ledger.sql.insertInto('sealed_values').values({ tenant: '', obligation: '', digest: '', value }).execute();
  // SQLite unlinks such a file as soon as it has opened it.
  const temporaryFiles = () =>
    readdirSync('/proc/self/fd').filter((fd) => {
      try {
        return readlinkSync(`/proc/self/fd/${fd}`).includes('etilqs_');
      } catch {
        return false;
      }
    });
  const erasing = ledger.write(async (db) => {
    await run(db, "delete from sealed_values where tenant = ''");
    return temporaryFiles();
  });
  expect(await Promise.all([erasing, add('a')])).toEqual([[], undefined]);
});
