import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { startGitea } from '../support/gitea.js';
import { startPostgres } from '../support/postgres.js';
import { startStack } from '../support/stack.js';
import { startStripe } from '../support/stripe.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const EXAMPLE = join(ROOT, 'examples/stripe');
const KEY = '${effect.key}';
const archive = mkdtempSync(join(tmpdir(), 'surety-archive-'));
let stack, postgres, gitea, stripe, agent, refunder;

const definition = (kind, input, step, rest = {}) => ({
  surety: 1,
  kind,
  input,
  deadline: '1h',
  agent: { capabilities: ['work'] },
  steps: [{ id: 'do', ...step }],
  ...rest,
});

const sql = (text, ...params) => ({ sql: text, params });
const account = sql('SELECT balance FROM accounts WHERE id = $1', '${input.account}');
const entry = sql('SELECT id, account, amount, memo FROM entries WHERE reference = $1', KEY);
const moving = (sign) => ({
  ...sql(`UPDATE accounts SET balance = balance ${sign} $1 WHERE id = $2`, '${input.amount}', '${input.account}'),
  rows: 1,
});
const DEBIT = {
  connector: 'books',
  before: { balance: { read: account, field: 'balance' } },
  effect: {
    statements: [
      sql(
        'INSERT INTO entries (reference, account, amount, memo) VALUES ($1, $2, $3, $4)',
        KEY,
        '${input.account}',
        '${input.amount}',
        '${input.memo}',
      ),
      moving('-'),
    ],
  },
  contract: [
    {
      read: entry,
      expect: { account: '${input.account}', amount: '${input.amount}', memo: '${input.memo}' },
      capture: ['id'],
    },
    { read: account, expect: { balance: { eq: '${before.balance}', minus: '${input.amount}' } } },
  ],
  repairs: [{ id: 'post', for: ['partial'], effect: moving('-') }],
  compensation: {
    before: { balance: { read: account, field: 'balance' } },
    effect: { statements: [sql('DELETE FROM entries WHERE id = $1', '${steps.do.id}'), moving('+')] },
    contract: [
      { read: sql('SELECT id FROM entries WHERE id = $1', '${steps.do.id}'), count: 0 },
      { read: account, expect: { balance: { eq: '${before.balance}', plus: '${input.amount}' } } },
    ],
  },
};

/** A trigger swallows the first change to the account "stuck", as a bug in a real schema might. */
const SCHEMA = `
  CREATE TABLE accounts (id text PRIMARY KEY, balance bigint CHECK (balance >= 0), touched boolean DEFAULT false);
  CREATE TABLE entries (id serial, reference text, account text, amount bigint, memo text);
  CREATE TABLE surety_effects (key text PRIMARY KEY, claimed_at timestamptz NOT NULL DEFAULT now());
  CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN NEW.balance := OLD.balance; NEW.touched := true; RETURN NEW; END';
  CREATE TRIGGER swallow BEFORE UPDATE ON accounts FOR EACH ROW WHEN (OLD.id = 'stuck' AND NOT OLD.touched)
    EXECUTE FUNCTION swallow();
  INSERT INTO accounts (id, balance) SELECT unnest(ARRAY['plain', 'stuck', 'poor', 'undone']), 100;
  GRANT ALL ON accounts, entries, entries_id_seq, surety_effects TO writer;
  GRANT SELECT ON accounts, entries TO reader`;

const books = async (id) => ({
  ...(await postgres.query('SELECT balance::int FROM accounts WHERE id = $1', [id]))[0],
  memos: (await postgres.query('SELECT memo FROM entries WHERE account = $1', [id])).map(({ memo }) => memo),
});

beforeAll(async () => {
  [postgres, gitea, stripe] = await Promise.all([startPostgres(), startGitea(), startStripe()]);
  const [BOOKS_URL, BOOKS_READ_URL] = [await postgres.createRole('writer'), await postgres.createRole('reader')];
  await postgres.query(SCHEMA);
  const manual = readFileSync(join(ROOT, 'docs/connectors.md'), 'utf8');
  const module = [...manual.matchAll(/```js\n(.*?)```/gs)].find(([, code]) => code.includes('defineConnector'))[1];
  const token = (name) => ({ headers: { Authorization: `token \${env.${name}}` } });
  const connectors = {
    ...parse(readFileSync(join(EXAMPLE, 'surety.yaml'), 'utf8')).connectors,
    books: {
      type: 'postgres',
      timeout: '1m',
      write: { url: '${env.BOOKS_URL}' },
      read: { url: '${env.BOOKS_READ_URL}' },
    },
    forge: {
      type: 'http',
      baseUrl: gitea.apiUrl,
      timeout: '1m',
      reads: 'consistent',
      write: token('FORGE'),
      read: token('FORGE_READ'),
    },
    archive: {
      type: 'custom',
      module: './archive.mjs',
      options: { folder: archive },
      boundary: 'fenced',
      reads: 'consistent',
    },
  };
  const env = {
    BOOKS_URL,
    BOOKS_READ_URL,
    FORGE: gitea.writeToken,
    FORGE_READ: gitea.readToken,
    STRIPE_URL: stripe.url,
    STRIPE_KEY: stripe.writeKey,
    STRIPE_READ_KEY: stripe.readKey,
  };
  stack = await startStack({ config: { connectors }, env, files: { 'archive.mjs': module } });
  mkdirSync(join(stack.dir, 'node_modules'));
  symlinkSync(ROOT, join(stack.dir, 'node_modules/surety'));
  agent = await stack.addAgent('worker', ['work']);
  const input = { account: 'string', amount: 'integer', memo: 'string' };
  await stack.apply(definition('debit', input, DEBIT));
  await stack.apply(definition('held-debit', input, { ...DEBIT, recheck: '30m' }));
});
afterAll(async () => {
  refunder?.kill();
  await stack?.close();
  await Promise.all([postgres?.stop(), gitea?.stop(), stripe?.stop()]);
  rmSync(archive, { recursive: true });
});

async function debit(id, { kind = 'debit', amount = 30, memo = 'rent' } = {}) {
  await stack.start(id, kind, { account: id, amount, memo });
  await agent.act(id, 'do');
}

test('PostgreSQL: a row and its balance are written once, and text stays text', async () => {
  const memo = "O'Brien's $1; -- rent";
  await debit('plain', { memo });
  await stack.untilStatus('plain', 'DISCHARGED');
  expect(await books('plain')).toEqual({ balance: 70, memos: [memo] });
});

test('PostgreSQL: a committed row whose balance did not move is partial, and a repair mends it', async () => {
  await debit('stuck');
  const { ready, act } = await agent.untilReady('stuck', 'do', 2);
  expect(ready.directive).toMatchObject({
    failed: { reason: 'partial' },
    differences: [{ expected: 70, observed: 100 }],
  });
  await agent.call('act', { ...act, action: 'post' });
  await stack.untilStatus('stuck', 'DISCHARGED');
  expect(await books('stuck')).toEqual({ balance: 70, memos: ['rent'] });
});

test('PostgreSQL: a broken constraint writes nothing, and gives the step back to its agent', async () => {
  await debit('poor', { amount: 101 });
  expect((await agent.untilReady('poor', 'do', 2)).ready.directive).toMatchObject({ type: 'retry' });
  expect(await books('poor')).toEqual({ balance: 100, memos: [] });
});

test('PostgreSQL: cancelling runs the compensation', async () => {
  await debit('undone', { kind: 'held-debit' });
  await stack.untilStatus('undone', ({ steps }) => steps[0].state === 'rechecking');
  expect(await books('undone')).toEqual({ balance: 70, memos: ['rent'] });
  await stack.call('cancel', { id: 'undone' });
  await stack.untilStatus('undone', 'CANCELLED');
  expect(await books('undone')).toEqual({ balance: 100, memos: [] });
});

test('Gitea: an issue is made once with no idempotency key, and is found on the last page', async () => {
  await gitea.createRepository('pumps');
  const path = `/repos/${gitea.owner}/pumps/issues`;
  const step = {
    connector: 'forge',
    effect: { method: 'POST', path, json: { title: '${input.title}', body: KEY } },
    contract: [
      { read: { path, query: { state: 'all', limit: 2 } }, where: { body: KEY }, expect: { title: '${input.title}' } },
    ],
  };
  await stack.apply(definition('issue', { title: 'string' }, step));
  await stack.processes.stop('verifier');
  await stack.start('issue', 'issue', { title: 'Check the pump' });
  await agent.act('issue', 'do');
  await stack.untilEvent('issue', 'replied');
  // Gitea lists the newest first.
  for (const title of ['a', 'b', 'c', 'd']) await gitea.api('POST', path, { title });
  await stack.processes.start('verifier');
  await stack.untilStatus('issue', 'DISCHARGED');
  expect(gitea.issues('pumps').map(({ title }) => title)).toEqual(['Check the pump', 'a', 'b', 'c', 'd']);
});

test("the Stripe example refunds a charge once, by its README's commands", async () => {
  const charge = await stripe.createCharge(5000);
  const { token } = JSON.parse((await stack.cli(['agent', 'add', 'refunder', '--can', 'refund', '--json'])).stdout);
  const env = { SURETY_URL: stack.url, SURETY_TOKEN: token };
  refunder = spawn(process.execPath, ['agent.mjs'], { cwd: EXAMPLE, env, stdio: 'inherit' });
  const values = [`charge=${charge}`, 'amount=1200', 'complaint=Billed twice'].flatMap((value) => ['--set', value]);
  expect(await stack.cli(['start', join(EXAMPLE, 'refund.yaml'), '--id', 'refund-1', ...values])).toMatchObject({
    code: 0,
  });
  expect(await stack.cli(['wait', 'refund-1', '--timeout', '2m'])).toMatchObject({ code: 0 });
  expect(stripe.refunds(charge)).toMatchObject([{ amount: 1200, reason: 'duplicate' }]);
});

test("a user's own connector, as the manual writes it, is loaded from config", async () => {
  const step = {
    connector: 'archive',
    effect: { note: '${input.note}' },
    contract: [{ read: { key: KEY }, expect: { note: '${input.note}' } }],
  };
  await stack.apply(definition('note', { note: 'string' }, step));
  await stack.start('note', 'note', { note: 'Keep this' });
  await agent.act('note', 'do');
  await stack.untilStatus('note', 'DISCHARGED');
  expect(readdirSync(archive).map((name) => JSON.parse(readFileSync(join(archive, name), 'utf8')).note)).toEqual([
    'Keep this',
  ]);
});
