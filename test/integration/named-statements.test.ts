/** The statements that the ledger names, on a real PostgreSQL and behind a real PgBouncer. */
import { spawn } from 'node:child_process';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, expect, test } from '@jest/globals';
import { sql } from 'kysely';
import pg from 'pg';
import { addPause, listPauses } from '../../src/ledger/controls.js';
import { feedHeads } from '../../src/ledger/feed.js';
import { loadLog } from '../../src/ledger/log.js';
import { LEDGER_VERSION, versionOf } from '../../src/ledger/migrations.js';
import { openLedger } from '../../src/ledger/open.js';
import { findPrincipal, listPrincipals } from '../../src/ledger/principals.js';
import { DEFAULT_TENANT } from '../../src/model/limits.js';
import { startPostgres } from '../support/postgres.js';
import { freePort, unprivileged, untilUp } from '../support/servers.js';
import { DUMP, listSets } from '../upgrades/sets.js';

const postgres = await startPostgres();
const cleanUps: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});
afterAll(() => postgres.stop());

/** Asked one thing at a time, it keeps to one connection. */
async function open(url: string) {
  const ledger = await openLedger(url, 'write');
  cleanUps.push(() => ledger.close());
  return ledger;
}

async function named(db) {
  const { rows } = await sql<{ statement: string }>`select statement from pg_prepared_statements`.execute(db.sql);
  return rows.map(({ statement }) => statement);
}

async function behindPgBouncer(direct: string) {
  const dir = mkdtempSync(join(tmpdir(), 'surety-pgbouncer-'));
  chmodSync(dir, 0o755);
  const port = await freePort();
  writeFileSync(join(dir, 'users'), `"postgres" "${new URL(direct).password}"\n`);
  const settings = `[databases]
* = host=127.0.0.1 port=${postgres.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 1`;
  writeFileSync(join(dir, 'pgbouncer.ini'), settings);
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const pooler = spawn('pgbouncer', ['pgbouncer.ini'], { cwd: dir, env, ...unprivileged() });
  cleanUps.push(() => {
    pooler.kill('SIGKILL');
    rmSync(dir, { recursive: true, force: true });
  });
  const url = direct.replace(`:${postgres.port}/`, `:${port}/`);
  await untilUp(pooler, async () => {
    const client = new pg.Client(url);
    await client.connect();
    await client.end();
  });
  return url;
}

test('on a direct connection, a statement is named once, and a list outside a transaction never', async () => {
  const ledger = await open(await postgres.createDatabase('direct'));
  for (const name of ['a', 'b']) await ledger.write((db) => addPause(db, name));
  await findPrincipal(ledger, { tenant: DEFAULT_TENANT, name: 'nobody' });
  await listPrincipals(ledger, DEFAULT_TENANT);
  for (const count of [1, 100]) await feedHeads(ledger, Array(count).fill('nobody'));
  expect((await named(ledger)).filter((it) => /"(pauses|principals|feed_heads)"/.test(it)).sort()).toEqual([
    expect.stringContaining('insert into "pauses"'),
    expect.stringMatching(/from "feed_heads" where "agent" in \(\$1\)$/),
    expect.stringMatching(/from "principals" where .* "name" = /),
  ]);
  expect(await listPauses(ledger)).toEqual(['a', 'b']);
});

test('behind PgBouncer, clients that share a session name nothing in it', async () => {
  const url = await behindPgBouncer(await postgres.createDatabase('pooled'));
  const [one, other] = [await open(url), await open(url)];
  await one.write((db) => addPause(db, 'a'));
  await other.write((db) => addPause(db, 'b'));
  expect([await one.write(named), await listPauses(one)]).toEqual([[], ['a', 'b']]);
});

test('a session names only so many, and runs the rest unnamed', async () => {
  const ledger = await open(await postgres.createDatabase('many'));
  await ledger.write(async (db) => {
    for (let n = 0; n < 250; n++)
      expect((await sql`select ${sql.lit(n)} + ${1} as sum`.execute(db.sql)).rows).toEqual([{ sum: n + 1 }]);
  });
  expect(await named(ledger)).toHaveLength(200);
});

test('a statement that failed to parse, or failed on its values, works later on the same connection', async () => {
  const ledger = await open(await postgres.createDatabase('unparsed'));
  const session = async () => (await sql`select pg_backend_pid()`.execute(ledger.sql)).rows;
  const before = await session();
  const insert = (value: string) => ledger.write((db) => sql`insert into later values (${value})`.execute(db.sql));
  await expect(insert('1')).rejects.toMatchObject({ code: '42P01' });
  await postgres.query('create table later (n integer)', [], 'unparsed');
  await expect(insert('one')).rejects.toMatchObject({ code: '22P02' });
  await insert('1');
  expect([await postgres.query('select n from later', [], 'unparsed'), await session()]).toEqual([[{ n: 1 }], before]);
});

test('after another process adds a column, a connection fails once, keeps nothing of that try, and is replaced', async () => {
  const ledger = await open(await postgres.createDatabase('altered'));
  const write = (name: string) =>
    ledger.write(async (db) => {
      await addPause(db, name);
      await findPrincipal(db, { tenant: DEFAULT_TENANT, name });
    });
  await write('before');
  await postgres.query('alter table principals add column later text', [], 'altered');
  await expect(write('during')).rejects.toMatchObject({ code: '0A000' });
  await write('after');
  expect(await listPauses(ledger)).toEqual(['after', 'before']);
});

test.each(listSets().filter((set) => set.postgres))(
  'the connection that migrated the dump of $name goes on to lock its obligations',
  async (set) => {
    const url = await postgres.createDatabase(set.name);
    await postgres.query(readFileSync(join(set.dir, DUMP), 'utf8'), [], set.name);
    const ledger = await open(url);
    expect(await versionOf(ledger)).toBe(LEDGER_VERSION);
    for (const [id, status] of Object.entries(set.postgres.statuses)) {
      const log = await ledger.write((db) =>
        loadLog(db, { tenant: DEFAULT_TENANT, id }, { now: Date.now, lock: true }),
      );
      expect(log.state.status).toBe(status);
    }
  },
);
