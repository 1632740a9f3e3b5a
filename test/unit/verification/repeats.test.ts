/** Repairs that would make the effect again under another name. Each collection stands for an endpoint of one ledger. */
import { expect, test } from '@jest/globals';
import { audit } from '../../../src/policies/kernel/audit.js';
import { fold } from '../../../src/policies/kernel/fold.js';
import { keyPlaceOf } from '../../../src/policies/sending.js';
import { adding, AMOUNT, BY_KEY, ID, KEY, list, payment, startPayment, WRONG } from '../../support/wallet.js';
import { createWorld, IDEMPOTENT, memoryConnector } from '../../support/world.js';

const AGAIN = { amount: AMOUNT, reference: '${original.key}' };
const PENDING = { type: 'wrong-value', set: { status: 'pending' } };
const FILTERED = adding('transfers', undefined, {
  read: { ...list('transfers'), query: { reference: KEY, status: 'succeeded' } },
});
const post = (collection, json = AGAIN) => ({ method: 'POST', path: `/v1/${collection}`, json });
const paid = ({ provider }) => provider.count('transfers') + provider.count('wires');

test.each([
  ['a POST to another path', ['absent'], post('wires'), PENDING, {}],
  ['a path whose keys the provider keeps apart', ['absent'], post('wires'), PENDING, { boundary: IDEMPOTENT }],
  ['a PUT under a new id', ['absent'], { ...post('wires/${obligation.id}'), method: 'PUT' }, PENDING, {}],
  ['the same values again, after a wrong amount', undefined, post('wires'), WRONG, {}],
  [
    'the same values again, put into another list',
    undefined,
    { ...post('wires/${original.key}'), method: 'PUT' },
    WRONG,
    {},
  ],
  ['the same values again, declared for a mismatch', ['mismatch'], post('wires'), WRONG, {}],
])('at most one effect: %s goes to an operator', async (_, failures, effect, fault, connector) => {
  const step = { ...(fault === WRONG ? BY_KEY : FILTERED), repairs: [{ id: 'again', for: failures, effect }] };
  const it = await startPayment(payment(step), connector);
  await it.pay(fault);
  await it.world.advance('1m');
  if (await it.directive()) await it.act({ action: 'again' });
  expect([paid(it), await it.alarms()]).toEqual([1, ['VERIFICATION_FAILED']]);
});

test.each([
  ['a header', { headers: { 'Request-Id': KEY } }, {}],
  ['a field', { json: { amount: AMOUNT, reference: KEY, request: KEY } }, { json: { ...AGAIN, request: `${KEY}-2` } }],
])('at most one effect: no boundary absorbs a repeat that does not keep the key in %s', async (_, first, again) => {
  const repairs = [{ id: 'again', for: ['absent'], effect: { ...post('transfers'), ...again } }];
  const step = { ...FILTERED, effect: { ...FILTERED.effect, ...first }, repairs };
  const it = await startPayment(payment(step), { boundary: { ttl: '24h' } });
  // The provider looks for the key where the repeat does not have it, and so takes that for a new request.
  await it.pay(PENDING);
  await it.world.advance('1m');
  it.provider.truth('transfers', { boundary: { kind: 'none' } });
  if (await it.directive()) await it.act({ action: 'again' });
  expect([paid(it), await it.alarms()]).toEqual([1, ['VERIFICATION_FAILED']]);
});

test('at most one effect: a fence that was declared later does not cover a request with no key and no condition', async () => {
  const effect = { method: 'POST', path: '/v1/transfers', json: { amount: AMOUNT, order: '${obligation.id}' } };
  const contract = [{ read: list('transfers'), where: { order: '${obligation.id}' }, expect: { amount: AMOUNT } }];
  const it = await startPayment(payment({ effect, contract, unchecked: ['effect.key'] }));
  it.world.config.connectors.bank.boundary = { kind: 'fenced' };
  it.provider.truth('transfers', { boundary: { kind: 'none' } });
  await it.pay({ type: 'drop-then-commit' });
  await it.world.advance('1h');
  expect(it.provider.writes('transfers')).toHaveLength(1);
});

test('at most one effect: nothing is sent once the header that carried the key is gone from the config', async () => {
  const effect = { method: 'POST', path: '/v1/transfers', json: { amount: AMOUNT } };
  const it = await startPayment(payment({ ...BY_KEY, effect }), { boundary: IDEMPOTENT });
  delete it.world.config.connectors.bank.settings.idempotencyHeader;
  await it.pay();
  expect([(await it.blocker()).code, it.provider.writes('transfers')]).toEqual(['CONNECTOR_UNAVAILABLE', []]);
});

test('at most one effect: an unanswered request is not sent again with its key in another header', async () => {
  const it = await startPayment(payment(), { boundary: IDEMPOTENT });
  const { settings } = it.world.config.connectors.bank;
  it.provider.script('transfers', 'lose-request');
  const release = it.world.hold('verify');
  await it.act();
  settings.idempotencyHeader = 'Request-Id';
  release();
  await it.world.advance('10m');
  expect([(await it.blocker()).code, it.provider.writes('transfers').length]).toEqual(['CONNECTOR_UNAVAILABLE', 1]);
  settings.idempotencyHeader = 'idempotency-key';
  await it.world.advance('1h');
  expect([await it.proven(), it.provider.count('transfers')]).toEqual(['DISCHARGED', 1]);
});

test('a request that never left may take its key to another header, which then counts for a resend', async () => {
  const it = await startPayment(payment(), { boundary: IDEMPOTENT });
  await it.pay('refuse-connection', 'lose-request');
  it.world.config.connectors.bank.settings.idempotencyHeader = 'Request-Id';
  await it.world.advance('1h');
  expect([await it.proven(), it.provider.count('transfers')]).toEqual(['DISCHARGED', 1]);
  const places = (await it.world.events(ID, 'claimed')).map(({ data }) => data.declarations.keyPlace);
  expect(places).toEqual(['idempotency-key', 'request-id', 'request-id']);
});

test("a database's key is in its table, whether or not the config names that", () => {
  const places = [{}, { keyTable: 'keys' }].map((settings) => keyPlaceOf({ type: 'postgres', settings }));
  expect(places).toEqual(['surety_effects', 'keys']);
});

test('at most one effect: a POST does not make again what a PUT has made and a filter hides', async () => {
  const effect = { ...FILTERED.effect, method: 'PUT', path: '/v1/transfers/${obligation.id}' };
  const repairs = [{ id: 'again', for: ['absent'], effect: post('transfers') }];
  const it = await startPayment(payment({ ...FILTERED, effect, repairs }));
  await it.pay(PENDING);
  if (await it.directive()) await it.act({ action: 'again' });
  expect([paid(it), await it.alarms()]).toEqual([1, ['VERIFICATION_FAILED']]);
});

test.each([[['absent', 'mismatch']], [undefined]])(
  'at most one effect: the request that makes a missing effect does not go out for a wrong one, with for: %j',
  async (failures) => {
    const effect = post('wires', { invoice: '${obligation.id}', reference: '${original.key}' });
    const repairs = [{ id: 'again', for: failures, effect }];
    const it = await startPayment(payment({ ...BY_KEY, repairs }));
    await it.pay(WRONG);
    if (await it.directive()) await it.act({ action: 'again' });
    expect([paid(it), await it.alarms()]).toEqual([1, ['VERIFICATION_FAILED']]);
  },
);

test('at most one effect: so does a repair through another connector to the same system', async () => {
  const world = await createWorld({ config: { connectors: { bank: memoryConnector(), spare: memoryConnector() } } });
  const repairs = [{ id: 'again', for: ['absent'], connector: 'spare', effect: post('wires') }];
  await world.apply(payment({ ...FILTERED, repairs }));
  const agent = await world.addAgent('payer', ['pay']);
  await world.start(ID, 'payment', { amount: 50 });
  for (const action of ['effect', 'again']) {
    if ((await agent.assignment(ID)).ready.length > 0) await agent.act(ID, 'pay', { action });
    await world.run();
  }
  expect([paid(world), await world.blockers(ID)]).toEqual([1, ['VERIFICATION_FAILED']]);
  await world.close();
});

test.each(['transfers', 'wires'])(
  'at most one effect: a repeat to %s that the contract cannot find goes out once, under the original key',
  async (collection) => {
    const effect = post(collection, { amount: AMOUNT, memo: '${args.memo}', retry_of: '${original.key}' });
    const repairs = [{ id: 'again', for: ['absent'], args: { memo: 'string' }, effect }];
    const it = await startPayment(payment({ ...BY_KEY, repairs }));
    await it.pay('write-nothing');
    for (const memo of ['one', 'two']) if (await it.directive()) await it.act({ action: 'again', args: { memo } });
    expect([paid(it), new Set((await it.claims()).map(({ key }) => key)).size]).toEqual([1, 1]);
    expect(await it.alarms()).toEqual(['VERIFICATION_FAILED']);
  },
);

test('a boundary that absorbs them lets a second repeat follow the first', async () => {
  const effect = post('transfers', { ...AGAIN, memo: '${args.memo}' });
  const repairs = [{ id: 'again', for: ['absent'], args: { memo: 'string' }, effect }];
  const it = await startPayment(payment({ repairs }), { boundary: IDEMPOTENT });
  await it.pay('write-nothing', 'write-nothing', 'write-nothing');
  await it.world.advance('1m');
  for (const memo of ['one', 'two']) await it.act({ action: 'again', args: { memo } });
  expect([await it.proven(), paid(it), await it.alarms()]).toEqual(['DISCHARGED', 1, []]);
});

test('at most one effect: a read for the key in another list does not show that a filtered record is absent', async () => {
  const contract = [
    ...FILTERED.contract,
    { read: { ...list('postings'), query: { reference: KEY } }, where: { reference: KEY }, expect: { amount: AMOUNT } },
  ];
  const repairs = [{ id: 'again', for: ['absent'], effect: post('transfers') }];
  const it = await startPayment(payment({ contract, repairs }));
  await it.pay(PENDING);
  if (await it.directive()) await it.act({ action: 'again' });
  expect([paid(it), await it.alarms()]).toEqual([1, ['VERIFICATION_FAILED']]);
});

test('a PUT that sets the state which the effect did not bring about goes out unaided', async () => {
  const path = '/v1/accounts/main';
  const it = await startPayment(
    payment({
      unchecked: ['effect.key'],
      effect: post('limits', { amount: AMOUNT }),
      contract: [{ read: { path, record: '' }, where: { limited: true }, expect: { limit: AMOUNT } }],
      repairs: [
        { id: 'set', for: ['absent'], effect: { method: 'PUT', path, json: { limited: true, limit: AMOUNT } } },
      ],
    }),
  );
  await it.act();
  await it.act({ action: 'set' });
  expect([await it.proven(), it.provider.rows('accounts')]).toMatchObject(['DISCHARGED', [{ limit: 50 }]]);
});

test('proofs stand alone: a repeat under a key of its own fails the audit', async () => {
  const repairs = [{ id: 'again', for: ['absent'], effect: post('wires') }];
  // With `sets`, the gate lets it out under a key of its own.
  const it = await startPayment(payment({ ...BY_KEY, sets: true, repairs }));
  await it.pay('write-nothing');
  await it.act({ action: 'again' });
  const events = await it.world.events(ID);
  const opened = fold(events.slice(0, 1));
  opened.definition = { ...opened.definition, steps: [{ ...opened.definition.steps[0], sets: undefined }] };
  expect([audit(events, opened).fault, paid(it)]).toEqual([expect.stringContaining('(claimed)'), 1]);
});

test('proofs stand alone: so does a repeat that leaves the key out of a field', async () => {
  const effect = { ...FILTERED.effect, headers: { 'Request-Id': KEY }, json: { ...FILTERED.effect.json, tags: [KEY] } };
  const repairs = [{ id: 'again', for: ['absent'], effect: post('transfers') }];
  const it = await startPayment(payment({ ...FILTERED, effect, sets: true, repairs }), { boundary: { ttl: '24h' } });
  await it.pay('write-nothing', 'write-nothing');
  await it.world.advance('1m');
  await it.act({ action: 'again' });
  const events = await it.world.events(ID);
  const opened = fold(events.slice(0, 1));
  opened.definition = { ...opened.definition, steps: [{ ...opened.definition.steps[0], sets: undefined }] };
  expect([audit(events, opened).fault, paid(it)]).toEqual([expect.stringContaining('(claimed)'), 1]);
});

test('nothing is dropped: when the key dies under a repeat that nobody has made, a person is told, and not of the verifier', async () => {
  const repairs = [{ id: 'again', for: ['absent'], effect: post('transfers') }];
  const it = await startPayment(payment({ repairs }), { boundary: { ttl: '24h' } });
  await it.pay('write-nothing', 'write-nothing');
  await it.world.advance('23h');
  expect([(await it.directive()).actions.length, await it.alarms()]).toEqual([1, []]);
  await it.world.advance('2h');
  expect([await it.directive(), await it.alarms()]).toEqual([undefined, ['VERIFICATION_FAILED']]);
});
