import { expect, test } from '@jest/globals';
import { adding, DEBIT, ID, payment, startPayment, WRONG } from '../../support/wallet.js';

const finding = 'The statement shows no such transfer.';

async function resolve({ world }, rest) {
  const outcome = await world.call('resolve', { id: ID, finding, ...rest });
  await world.run();
  return outcome.ok ? undefined : outcome.code;
}

async function inDoubt(definition = payment()) {
  const it = await startPayment(definition);
  await it.pay('lose-request');
  await it.world.advance('20m');
  return it;
}

test('a resolution must name each send that may still land, and no other', async () => {
  const it = await inDoubt();
  for (const then of ['retry', 'close']) {
    expect(await resolve(it, { then })).toBe('SEND_UNRESOLVED');
    expect(await resolve(it, { then, sends: ['pay.1', 'pay.9'] })).toBe('INVALID');
  }
  expect(await it.agent.call('resolve', { id: ID, finding, then: 'retry', sends: ['pay.1'] })).toMatchObject({
    code: 'FORBIDDEN',
  });
  expect(await it.world.events(ID, 'resolved')).toEqual([]);
});

test('a retry is recorded as manual, has a new key, and still needs the verifier', async () => {
  const it = await inDoubt();
  await resolve(it, { then: 'retry', sends: ['pay.1'] });
  expect(await it.step()).toMatchObject({ state: 'ready', verdict: null });
  expect(await resolve(it, { then: 'retry', step: 'pay', sends: ['pay.1'] })).toBe('WRONG_STATE');
  await it.pay();
  expect(await it.world.events(ID, 'resolved')).toMatchObject([
    { data: { by: 'operator', finding, sends: ['pay.1'] } },
  ]);
  expect([await it.proven(), new Set((await it.claims()).map(({ key }) => key)).size]).toEqual(['DISCHARGED', 2]);
});

test('no self-certification: closing is never shown as VERIFIED', async () => {
  const it = await inDoubt();
  const close = { then: 'close', sends: ['pay.1'], finding: 'It went through.' };
  expect([await resolve(it, close), await resolve(it, close)]).toEqual([undefined, undefined]);
  expect([await it.proven(), (await it.step()).state]).toEqual(['RESOLVED_MANUALLY', 'resolved_manually']);
  expect(JSON.stringify([await it.world.status(ID), await it.world.events(ID)])).not.toContain('VERIFIED');
  expect(await resolve(it, { then: 'retry' })).toBe('ENDED');
});

test('a send that is still under way cannot be resolved', async () => {
  const it = await startPayment();
  await it.pay('hold-before-commit');
  expect(await resolve(it, { then: 'close', sends: ['pay.1'] })).toBe('WRONG_STATE');
});

test('with two steps stuck, a retry must say which', async () => {
  const it = await startPayment(payment({}, [{ id: 'fee', connector: 'bank', ...adding('fees') }]));
  it.provider.script('fees', WRONG);
  await it.act({}, { step: 'fee' });
  await it.pay('lose-request');
  expect(await resolve(it, { then: 'retry' })).toBe('WRONG_STATE');
  expect(await resolve(it, { then: 'retry', step: 'fee', duplicate: true })).toBeUndefined();
  expect([(await it.step('fee')).state, (await it.step()).state]).toEqual(['ready', 'outcome_unknown']);
});

test('an attempt that follows an unreadable recheck must meet the whole contract', async () => {
  const it = await startPayment(payment({ ...DEBIT, recheck: '1h' }));
  await it.payLeaving(150);
  it.provider.reads('transfers', 'down');
  await it.world.advance('61m');
  await resolve(it, { then: 'retry', duplicate: true });
  it.provider.reads('transfers', 'up');
  await it.pay();
  expect(await it.step()).toMatchObject({ verdict: 'FAILED', reason: 'partial' });
});

test.each([
  ['retry', 'CANCELLED', 1],
  ['close', 'RESOLVED_MANUALLY', 0],
])('a compensation in doubt, resolved with %s, ends as %s', async (then, status, reversals) => {
  const compensation = adding('reversals', { of: '${steps.pay.id}' });
  const it = await startPayment(payment({ compensation, recheck: '1d' }));
  await it.pay();
  it.provider.script('reversals', 'lose-request');
  await it.cancel();
  expect(await resolve(it, { then, step: 'pay~undo', sends: ['pay~undo.1'] })).toBeUndefined();
  await it.world.advance('5s');
  expect([await it.proven(), it.provider.count('reversals')]).toEqual([status, reversals]);
});

test('at most one effect: a retry waits for one more look, which calls it off if the effect is there', async () => {
  const it = await startPayment();
  it.provider.reads('transfers', 'down');
  await it.pay();
  await it.world.advance('20m');
  expect(await resolve(it, { then: 'retry' })).toBeUndefined();
  await it.world.advance('20m');
  expect((await it.agent.assignment(ID)).ready).toEqual([]);
  it.provider.reads('transfers', 'up');
  await it.world.advance('1h');
  expect([await it.proven(), it.provider.count('transfers')]).toEqual(['DISCHARGED', 1]);
});

test('at most one effect: a retry of an effect that was seen is neither advised nor taken', async () => {
  const it = await startPayment();
  await it.pay(WRONG);
  expect(JSON.stringify(await it.blocker())).not.toContain('retry');
  expect(await resolve(it, { then: 'retry' })).toBe('WRONG_STATE');
  expect(await resolve(it, { then: 'close', duplicate: true })).toBe('INVALID');
});

test('a step that happened lets the later ones go on, and the ending says whose word it rests on', async () => {
  const receipt = {
    id: 'receipt',
    needs: ['pay'],
    connector: 'bank',
    ...adding('receipts', { of: '${steps.pay.id}' }),
  };
  const it = await inDoubt(payment({}, [receipt]));
  const happened = { then: 'happened', sends: ['pay.1'] };
  expect(await resolve(it, happened)).toBe('INVALID');
  expect(await resolve(it, { ...happened, values: { id: 't9', colour: 'red' } })).toBe('INVALID');
  expect(await resolve(it, { ...happened, values: { id: 't9' } })).toBeUndefined();
  expect((await it.step()).state).toBe('resolved_manually');
  await it.act({}, { step: 'receipt' });
  expect([await it.proven(), it.provider.rows('receipts')]).toMatchObject(['RESOLVED_MANUALLY', [{ of: 't9' }]]);
});
