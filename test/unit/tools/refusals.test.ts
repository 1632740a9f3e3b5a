/** A provider's refusal, where reads lag and so cannot confirm it at once. */
import { afterEach, describe, expect, test } from '@jest/globals';
import { applyRetention } from '../../../src/calls/retention.js';
import { callThrough, REFUND, refundTool } from '../../support/tools.js';
import { createWorld, memoryConnector } from '../../support/world.js';

let world;
afterEach(() => world.close());

const BY_ID = {
  effect: {
    method: 'PUT',
    path: '/v1/refunds/${effect.key}',
    json: { order: '${input.order}', sku: '${input.sku}', cents: '${input.cents}' },
  },
  contract: [
    {
      read: { path: '/v1/refunds/${effect.key}', record: '' },
      expect: { order: '${input.order}', sku: '${input.sku}', cents: '${input.cents}' },
    },
  ],
};

async function refused(reads, step = {}, tool = {}, config = {}) {
  world = await createWorld({ config: { connectors: { bank: memoryConnector({ reads }) }, ...config } });
  await world.apply(refundTool(tool, step));
  const agent = await world.addAgent('helper', ['support']);
  world.provider.insert('orders', { id: 'A-1', next: 'one' });
  world.provider.truth('refunds', { lagMs: 20_000 });
  world.provider.script('refunds', 'reject');
  const call = (input = {}, rest = {}) =>
    callThrough(world, { name: 'refund', input: { ...REFUND, ...input }, ...rest }, agent);
  const first = await call();
  expect(first).toMatchObject({ status: 'rejected', message: expect.stringContaining('HTTP 422') });
  return { first, call };
}

const CASES = [
  ['1m', {}],
  ['eventual', {}],
  ['1m', BY_ID],
];

test.each(CASES)(
  'at most one effect: a provider that refuses and writes all the same is not called again (reads %s, case %#)',
  async (reads, step) => {
    const { first, call } = await refused(reads, step);
    const [{ body, key }] = world.provider.writes('refunds');
    world.provider.insert('refunds', { ...body, id: key });
    for (const input of [{}, { cents: 900 }]) await call(input);
    await world.advance('5m');
    expect([await call(), world.provider.count('refunds')]).toMatchObject([{ id: first.id, status: 'unknown' }, 1]);
    expect(await world.notices()).toHaveLength(1);
  },
);

test.each(CASES)(
  'a corrected call goes out once the reads have caught up, and nobody is called (reads %s, case %#)',
  async (reads, step) => {
    const { first, call } = await refused(reads, step);
    const corrected = () => call({ cents: 900 }, { requestId: 'second' });
    expect(await corrected()).toMatchObject({ status: 'rejected', message: expect.stringContaining('Call again') });
    expect(world.provider.writes('refunds')).toHaveLength(1);
    await world.advance('100s');
    await corrected();
    await world.advance('1m');
    expect([(await corrected()).status, (await world.proof(first.id)).status]).toEqual(['done', 'FAILED']);
    expect([world.provider.rows('refunds'), await world.notices()]).toMatchObject([[{ cents: 900 }], []]);
  },
);

test('a record with the key that shows late, and that the contract does not select, keeps the values taken', async () => {
  const [clause] = refundTool().steps[0].contract;
  const { first, call } = await refused('1m', {
    contract: [{ ...clause, where: { ...clause.where, cents: '${input.cents}' } }],
  });
  world.provider.insert('refunds', { ...world.provider.writes('refunds')[0].body, cents: 1 });
  await world.advance('5m');
  expect([await call(), world.provider.count('refunds')]).toMatchObject([{ id: first.id, status: 'failed' }, 1]);
});

test('a corrected call that may wait for long enough is simply made', async () => {
  const { call } = await refused('25s');
  world.contexts.api.awaitChange = async () => (await world.advance('5s'), true);
  expect(await call({ cents: 900 }, { wait: '50s' })).toMatchObject({ repeated: false });
  expect(world.provider.rows('refunds')).toMatchObject([{ cents: 900 }]);
});

describe('a refusal that reads with no bound on their lag could not confirm', () => {
  const FIELDS = { order: '${input.order}', sku: '${input.sku}', cents: '${input.cents}' };
  const POST = { method: 'POST', path: '/v1/refunds', json: FIELDS };
  const KEYLESS = {
    effect: POST,
    unchecked: ['effect.key'],
    contract: [{ read: { path: '/v1/refunds', records: '/data' }, where: { order: FIELDS.order }, expect: FIELDS }],
  };
  const LOCATED = {
    effect: POST,
    locate: { id: '/id' },
    contract: [{ read: { path: '/v1/refunds/${reply.id}', record: '' }, expect: FIELDS }],
  };

  async function givenUp(...args) {
    const both = await refused('eventual', ...args);
    world.provider.truth('refunds', { lagMs: 0 });
    await world.advance('2m');
    expect((await world.status(both.first.id)).status).toBe('FAILED');
    return both;
  }
  function showLate() {
    const [{ body, key }] = world.provider.writes('refunds');
    return world.provider.insert('refunds', { ...body, id: key });
  }
  const caveatsOf = async ({ id }) => (await world.status(id)).caveats.map(({ code }) => code);
  async function retry({ id }, more = {}) {
    await world.must('resolve', { id, then: 'retry', sends: ['refund.1'], finding: 'Looked.', ...more });
    await world.advance('2m');
  }

  test.each([
    ['with a key', {}, {}],
    ['with a key, and corrected', {}, { cents: 900 }],
    ['read by its id', BY_ID, {}],
    ['without a key', KEYLESS, {}],
    ['without a key, and corrected', KEYLESS, { cents: 900 }],
  ])('at most one effect: a record that shows late stops the next call, %s', async (_, step, input) => {
    const { first, call } = await givenUp(step);
    showLate();
    const second = await call(input);
    await world.advance('1h');
    expect([second.status, (await call(input)).id, world.provider.count('refunds')]).toEqual(['unknown', second.id, 1]);
    expect(JSON.stringify(await world.notices())).toContain(`${first.id}\\", but its record has shown since`);
  });

  test.each([
    ['with a key', {}],
    ['without a key', KEYLESS],
  ])('at most one effect: also where it shows while the next call cannot leave, %s', async (_, step) => {
    const { call } = await givenUp(step);
    world.provider.script('refunds', 'refuse-connection');
    await call();
    await world.must('pause', {});
    await world.advance('6m');
    showLate();
    await world.must('resume', {});
    await world.advance('1h');
    expect([(await call()).status, world.provider.count('refunds')]).toEqual(['unknown', 1]);
  });

  test('at most one effect: also where a record without a key shows in another status', async () => {
    const [clause] = KEYLESS.contract;
    const { call } = await givenUp({
      ...KEYLESS,
      contract: [{ ...clause, where: { ...clause.where, status: 'paid' } }],
    });
    world.provider.insert('refunds', { ...REFUND, status: 'pending' });
    expect([(await call()).status, world.provider.count('refunds')]).toEqual(['unknown', 1]);
  });

  const putTo = (name) => ({
    effect: { ...refundTool().steps[0].effect, method: 'PUT', path: `/v1/refunds/\${${name}}` },
  });

  test.each([
    ['input.sku', []],
    ['obligation.id', ['obligation.id']],
  ])('at most one effect: also where a PUT goes elsewhere, by %s', async (name, unchecked) => {
    const { call } = await givenUp({ ...putTo(name), unchecked }, { once: ['order'] });
    showLate();
    expect([(await call({ sku: 'lid' })).status, world.provider.count('refunds')]).toEqual(['unknown', 1]);
  });

  test('at most one effect: also where a PUT goes to an address that it has read', async () => {
    const before = { next: { read: { path: '/v1/orders/A-1', record: '' }, field: 'next' } };
    const { call } = await givenUp({ ...putTo('before.next'), before, unchecked: ['before.next'] });
    showLate();
    world.provider.update('orders', 'A-1', { next: 'two' });
    expect([(await call()).status, world.provider.count('refunds')]).toEqual(['unknown', 1]);
  });

  test('a PUT to an address that `once` fixes is simply made again', async () => {
    const { call } = await givenUp(putTo('input.sku'));
    world.provider.insert('refunds', { ...world.provider.writes('refunds')[0].body, id: REFUND.sku });
    const second = await call();
    expect([second.status, world.provider.count('refunds'), await caveatsOf(second)]).toEqual(['done', 1, []]);
  });

  test('at most one effect: also where another refusal came in between', async () => {
    const { call } = await givenUp();
    world.provider.script('refunds', 'reject');
    await call({ cents: 900 });
    await world.advance('2m');
    showLate();
    expect([(await call({ cents: 800 })).status, world.provider.count('refunds')]).toEqual(['unknown', 1]);
  });

  test('at most one effect: also where the refused call has been deleted', async () => {
    const { first, call } = await givenUp({}, {}, { retention: { deleteAfter: '1d', archive: 'proofs' } });
    showLate();
    await world.jump('2d');
    await applyRetention(world.contexts.api);
    expect(await world.call('status', { id: first.id })).toMatchObject({ ok: false });
    expect([(await call()).status, world.provider.count('refunds')]).toEqual(['unknown', 1]);
  });

  test.each([{ eraseAfter: '1d' }, { deleteAfter: '1d', archive: 'proofs' }])(
    'at most one effect: also where the refused values were personal, and are gone by %j',
    async (retention) => {
      const input = { ...refundTool().input, order: { type: 'string', personal: true } };
      const { call } = await givenUp({}, { input }, { retention });
      showLate();
      await world.jump('2d');
      await applyRetention(world.contexts.api);
      expect(await world.ledger.sql.selectFrom('sealed_values').selectAll().execute()).toEqual([]);
      expect([(await call()).status, world.provider.count('refunds')]).toEqual(['unknown', 1]);
    },
  );

  test('at most one effect: also where the step has been renamed', async () => {
    const { call } = await givenUp();
    await world.apply(refundTool({}, { id: 'pay' }));
    showLate();
    expect([(await call()).status, world.provider.count('refunds')]).toEqual(['unknown', 1]);
  });

  test('doubt permits nothing: the next call waits while that look fails', async () => {
    const { call } = await givenUp();
    world.provider.reads('refunds', 'down');
    expect([(await call()).status, world.provider.count('refunds')]).toEqual(['pending', 0]);
    world.provider.reads('refunds', 'up');
    await world.advance('2m');
    expect([(await call()).status, world.provider.count('refunds')]).toEqual(['done', 1]);
  });

  test('a refused call that cannot be read holds the next one back until an operator allows a duplicate', async () => {
    const { call } = await givenUp();
    world.provider.reads('refunds', 'down');
    const second = await call();
    await retry(second, { sends: [], duplicate: true });
    expect([(await call()).status, world.provider.count('refunds')]).toEqual(['pending', 1]);
    world.provider.reads('refunds', 'up');
    await world.advance('5m');
    expect([(await call()).status, world.provider.count('refunds')]).toEqual(['done', 1]);
    expect(await caveatsOf(second)).toContain('DUPLICATE_ALLOWED');
  });

  test('a record that shows only after the next send makes that one a duplicate', async () => {
    const { call } = await givenUp();
    const release = world.hold(({ name }) => name === 'verify' && world.provider.count('refunds') > 0);
    const { id } = await call();
    showLate();
    release();
    await world.advance('1m');
    expect([(await call()).status, (await world.status(id)).steps[0].reason]).toEqual(['failed', 'duplicate']);
  });

  test.each([
    ['nothing while the record stands', false, {}, 'unknown', 1],
    ['it once the record has gone', true, {}, 'done', 1],
    ['a second with "duplicate"', false, { duplicate: true }, 'done', 2],
  ])("an operator's retry sends %s", async (_, removes, more, status, records) => {
    const { call } = await givenUp();
    const { id } = showLate();
    const second = await call();
    if (removes) world.provider.remove('refunds', id);
    await retry(second, more);
    expect([(await call()).status, world.provider.count('refunds')]).toEqual([status, records]);
  });

  test.each([
    ['a key', {}, 'done'],
    ['no key', KEYLESS, 'done'],
    ['no contract', { effect: POST, contract: 'none' }, 'sent'],
  ])('an honest refusal costs the next call of a step with %s only a caveat', async (_, step, status) => {
    const { call } = await givenUp(step);
    const second = await call({ cents: 900 });
    expect([second.status, world.provider.count('refunds'), await world.notices()]).toEqual([status, 1, []]);
    expect(await caveatsOf(second)).toContain('AFTER_REFUSAL');
    expect((await world.proof(second.id)).caveats).toContainEqual(expect.objectContaining({ code: 'AFTER_REFUSAL' }));
  });

  test.each([
    ['has `locate`, and so nothing to read', LOCATED, true],
    ['only sets a state', { ...KEYLESS, sets: true }, false],
  ])('the next call of a step that %s is sent', async (_, step, isCaveat) => {
    const { call } = await givenUp(step);
    const codes = await caveatsOf(await call());
    expect([world.provider.count('refunds'), codes.includes('AFTER_REFUSAL')]).toEqual([1, isCaveat]);
  });

  test("another call's equal record is not taken for the refused one's", async () => {
    const [clause] = KEYLESS.contract;
    const contract = [{ ...clause, expect: { cents: FIELDS.cents } }];
    const { call } = await givenUp({ ...KEYLESS, contract, unchecked: ['effect.key', 'input.sku'] });
    const statuses = [(await call({ sku: 'lid' })).status, (await call()).status];
    expect([statuses, world.provider.count('refunds')]).toEqual([['done', 'done'], 2]);
  });

  test('values that have lapsed are free, whatever the refused call wrote', async () => {
    const { call } = await givenUp({}, { once: { by: ['order', 'sku'], within: '1m' } });
    showLate();
    const second = await call();
    expect([second.status, await caveatsOf(second)]).toEqual(['done', []]);
  });
});
