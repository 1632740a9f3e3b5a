/** Steps on an API that has no field for the effect key. */
import { describe, expect, test } from '@jest/globals';
import { ACCOUNT, AMOUNT, ID, list, payment, startPayment } from '../../support/wallet.js';
import { REFUND, refundTool } from '../../support/tools.js';
import { createWorld, IDEMPOTENT } from '../../support/world.js';

const keyless = (step: object) => payment({ unchecked: ['effect.key'], ...step });
const transfer = (more = {}) =>
  keyless({
    effect: { method: 'POST', path: '/v1/transfers', json: { payee: 'acme', amount: AMOUNT } },
    contract: [{ read: list('transfers'), where: { payee: 'acme' }, expect: { amount: AMOUNT }, capture: ['id'] }],
    ...more,
  });
const setBalance = (method = 'PATCH', path = ACCOUNT.path) =>
  keyless({
    effect: { method, path, json: { balance: AMOUNT } },
    contract: [{ read: { path, record: '' }, expect: { balance: AMOUNT } }],
  });

async function withOlderRecord(definition = transfer(), connector = {}) {
  const it = await startPayment(definition, connector);
  it.provider.insert('transfers', { id: 'last-month', payee: 'acme', amount: 50 });
  return it;
}

describe('a step that adds', () => {
  test.each(['reject', 'write-nothing', 'lose-request'])(
    "no self-certification: last month's record does not verify %s",
    async (fault) => {
      const it = await withOlderRecord();
      await it.pay(fault);
      await it.world.advance('1h');
      expect([await it.proven(), it.provider.count('transfers')]).toEqual(['OPEN', 1]);
    },
  );

  test.each(['none', 'commit-then-drop'])(
    'is verified on its new record, whose values it captures (%s)',
    async (fault) => {
      const it = await withOlderRecord();
      await it.pay(fault);
      expect([await it.proven(), (await it.verdicts()).at(-1).captured]).toEqual([
        'DISCHARGED',
        { id: it.provider.rows('transfers')[1].id },
      ]);
    },
  );

  test.each([
    ['by its noun', '/v1/transfer', {}],
    ['by a verb', '/v1/transfers.create', {}],
    ['as the definition says', '/v1/pay', { sets: false }],
  ])('no self-certification: an older record that settles is not one that is added %s', async (_, path, more) => {
    const it = await startPayment(
      transfer({
        effect: { method: 'POST', path, json: { payee: 'acme', amount: AMOUNT } },
        contract: [{ read: list('transfers'), where: { payee: 'acme', status: 'paid' }, expect: { amount: AMOUNT } }],
        ...more,
      }),
    );
    it.provider.insert('transfers', { id: 'yesterday', payee: 'acme', amount: 50, status: 'pending' });
    await it.act();
    it.provider.update('transfers', 'yesterday', { status: 'paid' });
    await it.world.advance('1h');
    expect([await it.proven(), await it.alarms()]).toEqual(['OPEN', ['VERIFICATION_FAILED']]);
  });

  async function whileAnOlderRecordSettles(path, more = {}, query = {}) {
    const read = { ...list('transfers'), query };
    const it = await startPayment(
      transfer({
        effect: { method: 'POST', path, json: { payee: 'acme', amount: AMOUNT } },
        contract: [{ read, where: { payee: 'acme', status: 'paid' }, expect: { amount: AMOUNT } }],
        recheck: '10m',
        ...more,
      }),
    );
    it.provider.insert('transfers', { id: ID, payee: 'acme', amount: 50, status: 'pending' });
    it.provider.script(path.slice('/v1/'.length), 'hold-after-commit');
    await it.act();
    it.provider.update('transfers', ID, { status: 'paid' });
    it.provider.release(path.slice('/v1/'.length));
    await it.world.advance('1h');
    return it;
  }

  test('no self-certification: nor does it verify a request whose name says nothing', async () => {
    const it = await whileAnOlderRecordSettles('/v1/pay');
    expect([await it.proven(), await it.alarms()]).toEqual(['OPEN', ['OUTCOME_UNKNOWN']]);
    expect((await it.blocker()).message).toContain('sets: true');
  });

  test('no self-certification: nor one whose amount is what finds the record', async () => {
    const where = { payee: 'acme', amount: AMOUNT };
    const contract = [{ read: list('transfers'), where, expect: { amount: AMOUNT, status: 'paid' } }];
    const it = await whileAnOlderRecordSettles('/v1/pay', { contract });
    expect([await it.proven(), await it.alarms()]).toEqual(['OPEN', ['OUTCOME_UNKNOWN']]);
  });

  test.each([
    ['its name says that it sets', '/v1/transfers.update', {}, {}],
    ['the definition says so', '/v1/pay', { sets: true }, {}],
    ['the read names that record', '/v1/pay', {}, { id: '${obligation.id}' }],
  ])('a change in an older record verifies a request if %s', async (_, path, more, query) => {
    const it = await whileAnOlderRecordSettles(path, more, query);
    expect([await it.proven(), await it.alarms()]).toEqual(['DISCHARGED', []]);
  });

  async function ship(values, more = {}) {
    const step = {
      effect: { method: 'POST', path: '/v1/ship', json: { order: '${input.order}', ...values } },
      contract: [{ read: list('orders'), where: { number: '${input.order}' }, expect: { status: 'sent', ...values } }],
      unchecked: ['effect.key'],
    };
    const world = await createWorld();
    await world.apply(refundTool({ steps: [{ id: 'ship', connector: 'bank', ...step }], ...more }));
    const agent = await world.addAgent('clerk', ['support']);
    world.provider.insert('orders', { id: 'o_1', number: REFUND.order, status: 'open' });
    world.provider.script('ship', 'hold-after-commit');
    const id = 'shipping';
    await world.start(id, 'refund', REFUND);
    if (more.tool === false) await agent.act(id, 'ship');
    await world.run();
    world.provider.update('orders', 'o_1', { status: 'sent', parcel: REFUND.sku });
    world.provider.release('ship');
    await world.advance('1h');
    return (await world.status(id)).status;
  }

  test.each([
    ['only names its record', { number: '${input.order}' }],
    ['gives it a value that it did not have', { parcel: '${input.sku}' }],
  ])('a request whose name says nothing, and that %s, is taken to set a state, except in a tool', async (_, values) => {
    const assigned = { tool: false, description: undefined };
    expect([await ship(values, assigned), await ship(values)]).toEqual(['DISCHARGED', 'OPEN']);
  });

  test('two new records are a duplicate', async () => {
    const it = await withOlderRecord();
    await it.pay('two-records');
    expect((await it.step()).reason).toBe('duplicate');
  });

  test('sends nothing until the first read has been made', async () => {
    const it = await withOlderRecord();
    it.provider.reads('transfers', 'down');
    await it.pay();
    await it.world.advance('1h');
    expect([it.provider.writes('transfers'), await it.alarms()]).toEqual([[], ['PROVIDER_UNREACHABLE']]);
  });

  test.each([
    ['none', 'OPEN', 1],
    [IDEMPOTENT, 'DISCHARGED', 2],
  ])('with lagging reads, only an acknowledged send is verified (boundary %j)', async (boundary, status, writes) => {
    const it = await startPayment(transfer(), { reads: 'eventual', boundary });
    await it.pay('commit-then-drop');
    await it.world.advance('1h');
    expect([await it.proven(), it.provider.writes('transfers').length, it.provider.count('transfers')]).toEqual([
      status,
      writes,
      1,
    ]);
  });

  test.each(['lose-request', 'commit-then-drop'])(
    "no self-certification: with lagging reads, %s is not verified, since another's record that is slow to show looks the same",
    async (fault) => {
      const it = await startPayment(transfer(), { reads: '2s' });
      if (fault === 'lose-request') it.provider.insert('transfers', { payee: 'acme', amount: 50 });
      await it.pay(fault);
      await it.world.advance('1m');
      expect([(await it.step()).reason, it.provider.count('transfers')]).toEqual(['unconfirmed', 1]);
    },
  );

  test('with lagging reads, an operator is told once, as soon as a record shows that cannot confirm a lost reply', async () => {
    const it = await startPayment(transfer(), { reads: 'eventual', boundary: 'none' });
    await it.pay({ type: 'drop-then-commit' });
    expect([(await it.blocker()).next, await it.alarms()]).toEqual([`surety wait ${ID}`, []]);
    it.provider.release('transfers');
    await it.world.advance('1m');
    const { next, actions } = await it.blocker();
    expect([next, await it.alarms()]).toEqual([expect.stringContaining('surety resolve'), ['OUTCOME_UNKNOWN']]);
    await it.world.advance('1h');
    expect(await it.alarms()).toEqual(['OUTCOME_UNKNOWN']);
    await it.world.must('resolve', { id: ID, step: 'pay', then: 'close', sends: actions[0].sends, finding: 'Paid.' });
    await it.world.run();
    expect([await it.proven(), it.provider.count('transfers')]).toEqual(['RESOLVED_MANUALLY', 1]);
  });

  test("no self-certification: steps take turns, so that neither is verified on the other's record", async () => {
    const it = await startPayment(transfer());
    await it.pay({ type: 'drop-then-commit' });
    for (const id of ['second', 'third']) {
      await it.world.start(id, 'payment', { amount: 50 });
      await it.agent.act(id, 'pay');
    }
    await it.world.advance('10m');
    expect((await it.world.status('second')).blockers).toMatchObject([
      { code: 'AWAITING_TURN', message: expect.stringContaining(ID) },
    ]);
    expect([await it.proven(), it.provider.writes('transfers').length]).toEqual(['OPEN', 1]);
    it.provider.release('transfers');
    await it.world.advance('6m');
    for (const id of [ID, 'second', 'third']) expect((await it.world.proof(id)).status).toBe('DISCHARGED');
    expect(it.provider.count('transfers')).toBe(3);
  });

  test.each([
    ['was refused', 'reject', 50],
    ['selects other records', 'lose-request', 60],
  ])('does not wait for a step that %s', async (_, fault, amount) => {
    const contract = [{ read: list('transfers'), where: { amount: AMOUNT }, expect: { payee: 'acme' } }];
    const it = await startPayment(transfer({ contract }));
    await it.pay(fault);
    await it.world.start('second', 'payment', { amount });
    await it.agent.act('second', 'pay');
    await it.world.advance('1m');
    expect([(await it.world.status('second')).status, await it.proven()]).toEqual(['DISCHARGED', 'OPEN']);
  });

  test("a recheck does not take another step's later record for its own", async () => {
    const it = await startPayment(transfer({ recheck: '1h' }));
    await it.pay();
    it.provider.remove('transfers', it.provider.rows('transfers')[0].id);
    it.provider.insert('transfers', { payee: 'acme', amount: 50 });
    await it.world.advance('2h');
    expect([await it.proven(), (await it.step()).reason]).toEqual(['OPEN', 'absent']);
  });
});

describe('a step that only moves a balance', () => {
  const withdrawal = keyless({
    before: { balance: { read: ACCOUNT, field: 'balance' } },
    effect: { method: 'POST', path: '/v1/transfers', json: { amount: AMOUNT } },
    contract: [{ read: ACCOUNT, expect: { balance: { eq: '${before.balance}', minus: AMOUNT } } }],
  });
  /** Starts a second withdrawal, and books every transfer that has arrived by the time that it is verified. */
  async function withdrawAgain({ world, agent, provider }) {
    await world.start('second', 'payment', { amount: 50 });
    provider.script('transfers', 'hold-after-commit');
    await agent.act('second', 'pay');
    await world.run();
    provider.update('accounts', 'main', { balance: 200 - 50 * provider.count('transfers') });
    provider.release('transfers');
    await world.advance('2m');
    return [(await world.status(ID)).status, (await world.status('second')).status, provider.count('transfers')];
  }

  test("no self-certification: takes its turn, so that a lost request is not verified on another's withdrawal", async () => {
    const it = await startPayment(withdrawal);
    await it.pay('lose-request');
    expect([await withdrawAgain(it), await it.world.blockers('second')]).toEqual([
      ['OPEN', 'OPEN', 0],
      ['AWAITING_TURN'],
    ]);
  });

  test('gives up its turn once the balance has moved', async () => {
    const it = await startPayment({ ...withdrawal, steps: [{ ...withdrawal.steps[0], recheck: '1h' }] });
    await it.payLeaving(150);
    expect(await withdrawAgain(it)).toEqual(['OPEN', 'OPEN', 2]);
    expect((await it.world.status('second')).steps).toMatchObject([{ verdict: 'VERIFIED' }]);
  });

  test('no self-certification: with lagging reads, an earlier withdrawal does not verify a lost request', async () => {
    const it = await startPayment(withdrawal, { reads: '1m' });
    await it.world.advance('2m');
    it.provider.update('accounts', 'main', { balance: 150 });
    await it.pay('lose-request');
    await it.world.advance('1h');
    expect([await it.proven(), it.provider.count('transfers')]).toEqual(['OPEN', 0]);
  });
});

describe('a step that sets', () => {
  test.each([
    [200, 'commit-then-drop', 'matched', undefined],
    [50, 'none', 'matched', ['HELD_ALREADY']],
    [50, 'lose-request', 'unconfirmed', undefined],
    [50, 'reject', 'contradiction', undefined],
  ])('from the balance %i, after %s, is %s', async (balance, fault, reason, caveats) => {
    const it = await startPayment(setBalance());
    it.provider.update('accounts', 'main', { balance });
    it.provider.script('accounts', fault);
    await it.act();
    const verdict = (await it.verdicts()).at(-1);
    expect([verdict.reason, verdict.caveats]).toEqual([reason, caveats]);
  });

  test.each([
    ['none', 'matched', ['NO_FIRST_READ']],
    ['commit-then-drop', 'unconfirmed', undefined],
  ])('what does not exist yet needs an acknowledged send (%s)', async (fault, reason, caveats) => {
    const it = await startPayment(setBalance('PUT', '/v1/accounts/new'));
    it.provider.script('accounts', fault);
    await it.act();
    const verdict = (await it.verdicts()).at(-1);
    expect([verdict.reason, verdict.caveats]).toEqual([reason, caveats]);
    expect(await it.alarms()).toEqual(reason === 'unconfirmed' ? ['OUTCOME_UNKNOWN'] : []);
  });

  test('at most one effect: a retry is refused once the state has moved, even to a wrong value', async () => {
    const it = await startPayment(setBalance());
    it.provider.script('accounts', { type: 'wrong-value', set: { balance: 7 } });
    await it.act();
    expect(await it.world.call('resolve', { id: ID, finding: 'Wrong.', then: 'retry' })).toMatchObject({
      code: 'WRONG_STATE',
    });
  });
});
