/** Two copies of each role on one PostgreSQL ledger. A trigger stops a transaction halfway, so each race is run, not hoped for. */
import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import pg from 'pg';
import { connect } from '../../src/client/connection.js';
import { openLedger } from '../../src/ledger/open.js';
import { startPostgres } from '../support/postgres.js';
import { startProvider } from '../support/provider.js';
import { startStack, type Stack } from '../support/stack.js';
import { addingStep, refundTool } from '../support/tools.js';
import { transferOf } from '../support/transfer.js';

const [postgres, provider] = await Promise.all([startPostgres({ durable: true }), startProvider()]);
let stack: Stack;
const [url, readUrl] = ['surety', 'surety_verifier'].map((role) => postgres.urlFor(role, 'surety'));
const query = (sql: string) => postgres.query(sql, [], 'surety');

const viaSecond = (token = stack.operatorToken) => connect({ url: stack.processes.apiUrl('api#2'), token }).call;
const types = async (id: string) => (await stack.events(id)).map(({ type }) => type);
const untilWaiting = (count: number) =>
  stack.until(async () => (await query('SELECT 1 FROM pg_locks WHERE NOT granted')).length >= count);

async function agentFor(kind: string) {
  await stack.apply(transferOf(kind));
  return stack.addAgent(kind, [kind]);
}

/** Obligations named `stall-TYPE-...` stop as they write an event of that type, until the returned function is called. */
async function stall() {
  const holder = new pg.Client(url);
  await holder.connect();
  await holder.query('SELECT pg_advisory_lock(1)');
  return () => holder.end();
}

beforeAll(async () => {
  const { password } = new URL(postgres.url);
  const env = { ...process.env, LEDGER_PASSWORD: password, LEDGER_READ_PASSWORD: password };
  execFileSync('psql', [postgres.url, '-v', 'ON_ERROR_STOP=1', '-f', 'deploy/roles.sql'], { env });
  // The ledger must not depend on the server's default.
  await query("ALTER ROLE surety SET default_transaction_isolation = 'repeatable read'");
  stack = await startStack({
    config: { ledger: { url, readUrl }, connectors: { bank: provider.connector() } },
    env: provider.env,
  });
  await Promise.all((['api#2', 'orchestrator#2', 'verifier#2'] as const).map(stack.processes.start));
  await query(`
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';
    CREATE TRIGGER stall BEFORE INSERT ON events FOR EACH ROW
      WHEN (NEW.obligation LIKE 'stall-' || (NEW.body::json ->> 'type') || '-%') EXECUTE FUNCTION stall()`);
});

afterAll(async () => {
  await stack?.close();
  await Promise.all([postgres.stop(), provider.close()]);
});

test('one authority: a quarantine waits for a grant in the making, and fences it', async () => {
  await agentFor('granting');
  const release = await stall();
  await stack.start('stall-granted-1', 'granting', { amount: 5 });
  await untilWaiting(1);
  const quarantine = viaSecond()('setStanding', { name: 'granting', change: 'quarantine' });
  await untilWaiting(2);
  await release();
  expect(await quarantine).toEqual({ fenced: ['stall-granted-1'] });
  expect((await stack.untilBlocker('stall-granted-1', 'NO_ELIGIBLE_AGENT')).agent).toBeNull();
});

test('one authority: a gate that comes while a quarantine is being written admits nothing', async () => {
  const [id, agent] = ['stall-fenced-1', await agentFor('fencing')];
  await stack.start(id, 'fencing', { amount: 5 });
  const { act } = await agent.untilReady(id, 'pay');
  // Holds the gate at its first read, before it has the agent's lock.
  const holder = new pg.Client(url);
  await holder.connect();
  await holder.query('BEGIN; LOCK TABLE pauses');
  await agent.call('act', act);
  await untilWaiting(1);
  const release = await stall();
  const quarantine = viaSecond()('setStanding', { name: 'fencing', change: 'quarantine' });
  await untilWaiting(2);
  await holder.end();
  await stack.until(
    async () => (await query("SELECT 1 FROM pg_locks WHERE NOT granted AND locktype = 'advisory'")).length >= 2,
  );
  await release();
  await quarantine;
  await stack.untilBlocker(id, 'NO_ELIGIBLE_AGENT');
  expect(await types(id)).not.toContain('claimed');
  expect(provider.writes('fencing')).toEqual([]);
});

test('a pause waits for a gate that is open, and a later gate cannot overtake it', async () => {
  const agent = await agentFor('pausing');
  for (const id of ['stall-claimed-1', 'later']) await stack.start(id, 'pausing', { amount: 5 });
  const later = await agent.untilReady('later', 'pay');
  const release = await stall();
  await agent.act('stall-claimed-1', 'pay');
  await untilWaiting(1);
  const pause = viaSecond()('pause', {});
  await untilWaiting(2);
  await agent.call('act', later.act);
  await untilWaiting(3);
  await release();
  await pause;
  await stack.untilStatus('stall-claimed-1', 'DISCHARGED');
  await stack.untilBlocker('later', 'PAUSED');
  expect(provider.count('pausing')).toBe(1);
  await stack.call('resume', {});
  await stack.untilStatus('later', 'DISCHARGED');
});

test('at most one effect: of two racing starts with different input, one opens and the other is refused', async () => {
  const [id, agent] = ['stall-opened-1', await agentFor('racing')];
  const release = await stall();
  const first = stack.start(id, 'racing', { amount: 1 });
  await untilWaiting(1);
  const second = viaSecond()('start', { id, kind: 'racing', input: { amount: 2 } }).catch((error) => error);
  await untilWaiting(2);
  await release();
  await first;
  expect(await second).toMatchObject({ code: 'IDEMPOTENCY_CONFLICT' });
  await agent.act(id, 'pay');
  await stack.untilStatus(id, 'DISCHARGED');
  expect(provider.rows('racing')).toMatchObject([{ amount: 1 }]);
});

test('50 concurrent calls of 40 against a budget of 100 pay two', async () => {
  const steps = [addingStep('refund', 'budgeted', ['order', 'sku', 'cents'])];
  await stack.apply(refundTool({ kind: 'stall-claimed', budgets: [{ sum: 'input.cents', max: 100 }], steps }));
  const release = await stall();
  const calls = await Promise.all(
    Array.from({ length: 50 }, (_, n) => {
      const input = { order: `order-${n}`, sku: 'mug', cents: 40 };
      return (n % 2 ? viaSecond() : stack.call)('callTool', { name: 'stall-claimed', input, wait: '0s' });
    }),
  );
  // One gate has read the budget and not committed. Three more would overspend it, if they could read it too.
  await untilWaiting(4);
  await release();
  const statuses = [];
  for (const { id } of calls) statuses.push((await stack.untilStatus(id, ({ status }) => status !== 'OPEN')).status);
  expect(statuses.sort()).toEqual([...Array(48).fill('CANCELLED'), 'DISCHARGED', 'DISCHARGED']);
  expect(provider.rows('budgeted')).toMatchObject([{ cents: 40 }, { cents: 40 }]);
  expect((await stack.call('listBudgets', {})).budgets).toMatchObject([{ uses: [{ used: 80, left: 20, calls: 2 }] }]);
});

test('nothing is dropped: a cursor sees every assignment, and messages sent to both apis make one effect each', async () => {
  const agent = await agentFor('many');
  const ids = Array.from({ length: 20 }, (_, index) => `many-${index}`);
  let { cursor: after } = await agent.call('assignments', {});
  const starts = Promise.all(
    ids.flatMap((id, amount) =>
      [stack.call, viaSecond()].map((call) => call('start', { id, kind: 'many', input: { amount } })),
    ),
  );
  const acted = new Set<string>();
  await stack.until(async () => {
    const page = await agent.call('assignments', { after, wait: '1s' });
    after = page.cursor;
    for (const { obligation: id, epoch, receipt, ready } of page.assignments.filter((it) => it.ready.length > 0)) {
      const act = { id, epoch, receipt, step: 'pay', attempt: ready[0].attempt };
      await Promise.all([agent.call, viaSecond(agent.token)].map((call) => call('act', act)));
      acted.add(id);
    }
    return acted.size === ids.length;
  });
  await starts;
  for (const id of ids) await stack.untilStatus(id, 'DISCHARGED');
  expect(
    provider
      .rows('many')
      .map(({ amount }) => `many-${amount}`)
      .sort(),
  ).toEqual(ids.sort());
  expect(await stack.call('events', { id: 'many-0', after: 2 ** 31 })).toEqual({ events: [] });
  expect(await query('SELECT sum(deadlocks)::int AS n FROM pg_stat_database')).toEqual([{ n: 0 }]);
});

test('a role that cannot start exits, although it has opened the ledger', async () => {
  const { port } = new URL(stack.processes.apiUrl('api#2'));
  const { code, stderr } = await stack.cli(['serve', 'api', '--port', port]);
  expect([code > 0, stderr]).toEqual([true, expect.stringContaining('cannot listen')]);
});

test('no self-certification: the verifier cannot write, and doctor notices when it could', async () => {
  const verifier = new pg.Client(readUrl);
  await verifier.connect();
  await expect(verifier.query('DELETE FROM events')).rejects.toMatchObject({ code: '42501' });
  await verifier.end();
  const doctor = () => stack.cli(['doctor']);
  expect(await doctor()).toMatchObject({ code: 0, stdout: expect.stringMatching(/ok +verifier cannot write/) });
  await query('GRANT UPDATE (artifact) ON events TO surety_verifier');
  await query('ALTER ROLE surety SET synchronous_commit = off');
  const { code, stdout } = await doctor();
  expect(stdout).toMatch(/fail +verifier cannot write .*events/);
  expect(stdout).toMatch(/fail +ledger +synchronous_commit/);
  expect(code).toBe(1);
});

test('the bell of one connection is heard on another, and again after the listener has been cut off', async () => {
  const [ringer, listener] = await Promise.all([openLedger(url, 'write'), openLedger(url, 'write')]);
  const stopping = new AbortController();
  let heard = 0;
  listener.bell.listen(() => (heard += 1), stopping.signal);
  async function untilHeard() {
    await stack.until(() => listener.bell.audible);
    heard = 0;
    ringer.bell.ring();
    await stack.until(() => heard > 0);
  }
  await untilHeard();
  const cut = await query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = 'listen surety'");
  expect(cut).toHaveLength(3);
  await stack.until(() => !listener.bell.audible);
  await untilHeard();
  stopping.abort();
  await Promise.all([ringer.close(), listener.close()]);
});

test('nothing is dropped: the roles carry on after the database has restarted', async () => {
  const agent = await agentFor('restarted');
  await stack.start('restarted', 'restarted', { amount: 5 });
  await postgres.shutDown();
  await postgres.start();
  await agent.act('restarted', 'pay');
  await stack.untilStatus('restarted', 'DISCHARGED');
  expect([provider.count('restarted'), stack.processes.names().length]).toEqual([1, 7]);
});
