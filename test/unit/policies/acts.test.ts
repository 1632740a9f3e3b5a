/** Which acts are taken, and which of those pass the gate. */
import { expect, test } from '@jest/globals';
import { MAX_REFUSALS_PER_CALLER, MAX_TEXT_LENGTH } from '../../../src/model/limits.js';
import { standings } from '../../../src/policies/kernel/standing.js';
import { decideReply, holdOn } from '../../../src/policies/sending.js';
import { Vault } from '../../../src/policies/vault.js';
import { codeOf, openPayment } from '../../support/payment-world.js';
import { payStep, withMemo } from '../../support/payment.js';
import { IDEMPOTENT } from '../../support/world.js';

const step = withMemo('paid');
const args = { memo: 'rent' };

test('a repeated act gets its first answer, and other arguments a conflict, even after the end', async () => {
  const { world, agent, bank } = await openPayment({ step });
  const act = { ...(await agent.actInput('p', 'pay')), args };
  for (let round = 0; round < 2; round++) {
    expect(codeOf(await agent.call('act', act))).toBe('accepted');
    expect(codeOf(await agent.call('act', { ...act, args: { memo: 'fun' } }))).toBe('IDEMPOTENCY_CONFLICT');
    await world.run();
  }
  expect(codeOf(await agent.call('act', { ...act, attempt: 2 }))).toBe('ENDED');
  expect(bank.writes('paid')).toMatchObject([{ body: args }]);
});

test.each([
  ['an unknown step', { step: 'steal' }, 'OUT_OF_SCOPE'],
  ['an unknown action', { action: 'constructor' }, 'OUT_OF_SCOPE'],
  ['a repair before any failure', { action: 'void', args: {} }, 'OUT_OF_SCOPE'],
  ['a skipped attempt', { attempt: 2 }, 'NOT_READY'],
  ['a missing argument', { args: {} }, 'INVALID'],
  ['an argument that is not its to give', { args: { ...args, amount: 500 } }, 'INVALID'],
  ['another receipt', { receipt: '0'.repeat(64) }, 'STALE_RECEIPT'],
  ['another epoch', { epoch: 2 }, 'FENCED'],
])('an act with %s is refused, and nothing is sent', async (_, change, code) => {
  const repairs = [{ id: 'void', effect: { method: 'DELETE', path: '/v1/paid/${original.key}' } }];
  const { world, bank, force } = await openPayment({ step: { ...step, repairs } });
  expect(codeOf(await force({ args, ...change }))).toBe(code);
  await world.run();
  expect(bank.writes('paid')).toEqual([]);
});

test('past the deadline no act is taken, and one taken just before does not pass the gate', async () => {
  const { world, bank, pay, force } = await openPayment({ definition: { deadline: '1h' } });
  const release = world.hold('execute');
  await pay();
  await world.advance('1h');
  release();
  await world.move('p', 'execute', 'pay');
  expect([codeOf(await force({ attempt: 2 })), bank.writes('paid')]).toEqual(['DEADLINE_PASSED', []]);
});

test('one authority: FENCED comes before a repeat, and the act that was not gated is void', async () => {
  const { world, agent, bank } = await openPayment();
  const next = await world.addAgent('next', ['pay']);
  const act = await agent.actInput('p', 'pay');
  expect(codeOf(await next.call('act', act))).toBe('NOT_FOUND');
  const release = world.hold('execute');
  await agent.must('act', act);
  await world.must('handoff', { id: 'p', to: 'next' });
  await world.run();
  release();
  await world.move('p', 'execute', 'pay');
  expect([codeOf(await agent.call('act', act)), bank.writes('paid')]).toEqual(['FENCED', []]);
});

test('a caller cannot flood the log with refusals', async () => {
  const { world, force } = await openPayment();
  for (const name of ['a', 'a']) await force({ step: name });
  expect(await world.events('p', 'refused')).toHaveLength(1);
  for (let each = 0; each < MAX_REFUSALS_PER_CALLER + 5; each++) await force({ step: `s${each}` });
  expect(await world.events('p', 'refused')).toHaveLength(MAX_REFUSALS_PER_CALLER);
});

test('at most one effect: copies of the activity that race through the gate send once', async () => {
  const { world, agent, bank } = await openPayment();
  await agent.act('p', 'pay');
  await Promise.all(Array.from({ length: 5 }, () => world.activities.execute('p', 'pay')));
  expect(bank.writes('paid')).toHaveLength(1);
});

test.each([[{}], [args]])('after a fence, a resend waits for the successor to confirm it with %j', async (given) => {
  const { world, bank, pay, status } = await openPayment({
    step,
    connector: { boundary: IDEMPOTENT },
    faults: ['lose-request'],
  });
  const next = await world.addAgent('next', ['pay']);
  bank.reads('paid', 'down');
  await pay({ args });
  await world.must('handoff', { id: 'p', to: 'next' });
  await world.run();
  bank.reads('paid', 'up');
  await world.advance('10m');
  for (const changed of [{ memo: 'fun' }, { memo: 1 }]) {
    expect(codeOf(await next.act('p', 'pay', { args: changed }))).toBe('REQUEST_FROZEN');
  }
  await world.run();
  expect(bank.writes('paid')).toHaveLength(1);
  await next.act('p', 'pay', { args: given });
  await world.run();
  const [first, second] = bank.writes('paid');
  expect([second.key, bank.rows('paid'), await status()]).toMatchObject([first.key, [args], 'DISCHARGED']);
});

test('a resend is held if the connector no longer declares the boundary that made it harmless', async () => {
  const { world, pay } = await openPayment({ connector: { boundary: IDEMPOTENT }, faults: ['rate-limit'] });
  await pay();
  const [standing] = standings(await world.state('p'), world.now());
  const { bank } = world.config.connectors;
  expect(holdOn(standing, 'bank', { ...bank, keyPlace: 'idempotency-key' }, false)).toBeUndefined();
  expect(
    holdOn(standing, 'bank', { ...bank, keyPlace: 'idempotency-key', boundary: { kind: 'none' } }, false)?.code,
  ).toBe('CONNECTOR_UNAVAILABLE');
});

test('a pause holds an act at the gate until it is lifted', async () => {
  const { world, bank, pay, status, ...it } = await openPayment();
  await world.must('pause', {});
  await pay();
  await world.advance('1m');
  expect([bank.writes('paid'), await world.blockers('p'), (await it.step()).state]).toEqual([
    [],
    ['PAUSED'],
    'executing',
  ]);
  await world.must('resume', {});
  await world.advance('1m');
  expect(await status()).toBe('DISCHARGED');
});

test('a before-reading is taken first, and again if it has grown old at the gate', async () => {
  const read = { path: '/v1/accounts/a', record: '' };
  const contract = [...payStep('paid').contract, { read, expect: { balance: '${before.balance}' } }];
  const { world, bank, pay, status } = await openPayment({
    step: { before: { balance: { read, field: 'balance' } }, contract },
  });
  const release = world.hold('execute');
  await pay();
  expect(await world.blockers('p')).toEqual(['PROVIDER_UNREACHABLE']);
  bank.insert('accounts', { id: 'a', balance: 1 });
  await world.advance('1m');
  bank.update('accounts', 'a', { balance: 2 });
  await world.jump('10m');
  release();
  await world.advance('1m');
  expect([bank.count('paid'), await status()]).toEqual([1, 'DISCHARGED']);
});

test("a reply is recorded once, and the provider's words are sealed, shortened and rid of secrets", async () => {
  const { world, pay } = await openPayment({ faults: ['hold-before-commit'] });
  await pay();
  const [vault, claim] = [new Vault('salt', new Map()), { step: 'pay', send: 'pay.1' }];
  const reply = { class: 'rejected', summary: 'HTTP 422', detail: 'x'.repeat(2 * MAX_TEXT_LENGTH) } as const;
  const [{ data }] = decideReply(await world.state('p'), claim, reply, vault);
  expect([data.detail.sensitivity, vault.open(data.detail)]).toEqual(['personal', 'x'.repeat(MAX_TEXT_LENGTH)]);
  await world.advance('1m');
  expect(decideReply(await world.state('p'), claim, reply, vault)).toEqual([]);
});

test('an agent can concede only what has failed', async () => {
  const { world, agent, pay, status } = await openPayment({ faults: ['reject'] });
  const concession = { ...(await agent.authority('p')), step: 'pay', reason: 'The account is closed.' };
  const concede = async (change = {}) => codeOf(await agent.call('concede', { ...concession, ...change }));
  expect(await concede()).toBe('WRONG_STATE');
  await pay();
  expect([await concede({ step: 'other' }), await concede({ receipt: '0'.repeat(64) })]).toEqual([
    'OUT_OF_SCOPE',
    'STALE_RECEIPT',
  ]);
  expect([await concede(), await concede()]).toEqual(['accepted', 'accepted']);
  await world.run();
  expect([await status(), await world.events('p', 'ending')]).toMatchObject(['FAILED', [{ data: { by: 'payer' } }]]);
});
