/** A step that takes no turn adds a record while a step without a key is waiting to see its own. Over real HTTP. */
import { afterAll, afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { applyRetention } from '../../../src/calls/retention.js';
import { listen } from '../../support/servers.js';
import { createWorld } from '../../support/world.js';

const [PAYEE, AMOUNT, KEY] = ['${input.payee}', '${input.amount}', '${effect.key}'];
const ACME = { payee: 'acme', amount: 50 };
const CONTENT = { payee: PAYEE, amount: AMOUNT };
let rows, fault, unlisted, shown, world, agent;

/**
 * Every POST or PUT adds a row and takes its amount from one balance. Lists leave out the `unlisted` fields, unless
 * asked by key. A stale read knows only the first `shown` rows.
 */
const provider = await listen(async (request, response) => {
  const text = Buffer.concat(await request.toArray()).toString();
  const { pathname, searchParams } = new URL(request.url, provider.url);
  const [, list, id] = pathname.split('/');
  const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
  if (request.method === 'GET') {
    const known = rows.slice(0, shown);
    if (list === 'account') return answer(200, { balance: known.reduce((left, it) => left - it.amount, 1000) });
    if (list === 'wallets') {
      const paid = known.filter(({ payee }) => payee === searchParams.get('owner'));
      return answer(200, { balance: paid.reduce((sum, it) => sum + it.amount, 0) });
    }
    if (list === 'payees' && !id) return answer(200, { data: [{ id: 'of-acme', name: 'acme' }] });
    if (list === 'payees') return answer(200, { id: `of-${id}`, name: id });
    if (id) return answer(200, rows[Number(id.slice(1))] ?? {});
    const isOfPayee = (row) => [null, `of-${row.payee}`].includes(searchParams.get('payee_id'));
    const listed = known.filter((it) => (list === 'entries' || it.list === list) && isOfPayee(it));
    const key = searchParams.get('reference');
    const cut = (row) => Object.fromEntries(Object.entries(row).filter(([name]) => !unlisted.includes(name)));
    return answer(200, { data: key ? listed.filter(({ reference }) => reference === key) : listed.map(cut) });
  }
  if (fault === 'lose request') return response.destroy();
  if (fault === 'write nothing' || request.method === 'PATCH') return answer(200, {});
  rows.push({ ...JSON.parse(text), list, id: `r${rows.length}` });
  if (fault === 'refuse and write') return answer(422, {});
  return fault === 'lose reply' ? response.destroy() : answer(201, rows.at(-1));
});

beforeEach(() => ([rows, unlisted, shown] = [[], [], undefined]));
afterEach(() => world.close());
afterAll(() => provider.stop());

const post = (list, more = {}) => ({ method: 'POST', path: `/${list}`, json: { ...CONTENT, ...more } });
const keyless = (list = 'refunds', more = {}) => ({
  effect: post('refunds', more),
  unchecked: ['effect.key'],
  contract: [{ read: { path: `/${list}`, records: '/data' }, where: { payee: PAYEE }, expect: { amount: AMOUNT } }],
});
const keyed = (list = 'refunds') => ({
  effect: post(list, { reference: KEY }),
  contract: [
    {
      read: { path: `/${list}`, query: { reference: KEY }, records: '/data' },
      where: { reference: KEY },
      expect: CONTENT,
    },
  ],
});
const LOCATED = {
  effect: post('refunds'),
  locate: { id: '/id' },
  contract: [{ read: { path: '/refunds/${reply.id}', record: '' }, expect: CONTENT }],
};
const PAID = {
  ...keyless('refunds', { status: 'paid' }),
  contract: [{ ...keyless().contract[0], where: { payee: PAYEE, status: 'paid' } }],
};
const TOOL = { tool: true, once: ['payee'], description: 'Refund.' };
const ACCOUNT = { path: '/account', record: '' };
const BY_BALANCE = {
  before: { balance: { read: ACCOUNT, field: 'balance' } },
  effect: post('payouts'),
  unchecked: ['effect.key', 'input.payee'],
  contract: [{ read: ACCOUNT, expect: { balance: { eq: '${before.balance}', minus: AMOUNT } } }],
};
const BY_LOOK_UP = {
  effect: post('refunds'),
  unchecked: ['effect.key'],
  contract: [
    { read: { path: `/payees/${PAYEE}`, record: '' }, expect: { name: PAYEE }, capture: ['id'] },
    { read: { path: '/refunds', query: { payee_id: '${observed.id}' }, records: '/data' }, expect: CONTENT },
  ],
};
const REFUND_BY_BALANCE = { ...BY_BALANCE, effect: post('refunds') };

async function setUp(a, b, config = {}, ofB = {}) {
  const bank = { type: 'http', baseUrl: provider.url, boundary: 'none', reads: 'consistent', timeout: '30s' };
  world = await createWorld({ config: { connectors: { a: bank, b: bank }, ...config } });
  agent = await world.addAgent('payer', []);
  const input = { payee: 'string', amount: 'integer', about: { type: 'string', default: '' } };
  const common = (kind, step) => ({ surety: 1, kind, input, steps: [{ id: 'pay', connector: kind, ...step }] });
  await world.apply({ ...common('a', a), deadline: '30d', agent: { progress: '30d' } });
  await world.apply({ ...common('b', b), deadline: '30d', ...ofB });
}
async function pay(kind, withFault = undefined, input = ACME) {
  fault = withFault;
  await world.start(kind, kind, input);
  if ((await world.state(kind)).grant?.agent === 'payer') await agent.act(kind, 'pay');
  await world.run();
}
/** `b` is made after `a` has been sent, and before the verifier looks for `a`'s record. */
async function race(ofA, ofB = undefined, input = ACME) {
  const release = world.hold(({ name }, id) => id === 'a' && name === 'verify' && rows.length > 0);
  await pay('a', ofA);
  await pay('b', ofB, input);
  release();
}
async function outcome() {
  await world.advance('2m');
  const { status, steps } = await world.status('a');
  return [status, steps[0].reason, rows.length];
}

describe('no self-certification: a step without a key is not verified on the record of', () => {
  test.each([
    ['a step with a key', keyless(), keyed(), [], 'in_flight'],
    ['a step with a key, in a list without ids', keyless(), keyed(), ['id'], 'in_flight'],
    ['a step with a key that adds to a wider list', keyless('entries'), keyed('payouts'), [], 'in_flight'],
    ['a step whose key the list does not show', keyless(), keyed(), ['reference'], 'unconfirmed'],
    ['a step with a key that moves the same balance', BY_BALANCE, keyed(), [], 'unconfirmed'],
    ['a step without a key that moves the same balance', BY_BALANCE, keyless(), [], 'unconfirmed'],
  ])('%s', async (_, a, b, hidden, reason) => {
    unlisted = hidden;
    await setUp(a, b);
    await pay('a', 'lose request');
    await pay('b');
    expect([await outcome(), (await world.status('b')).status]).toEqual([['OPEN', reason, 1], 'DISCHARGED']);
  });

  test('a step with a key, although its own request was acknowledged', async () => {
    await setUp(keyless(), keyed());
    await pay('a', 'write nothing');
    await pay('b');
    expect(await outcome()).toEqual(['OPEN', 'absent', 1]);
  });

  test.each([
    ['a step whose key the list does not show', keyed(), undefined, {}],
    ['a step with `locate` whose reply was lost', LOCATED, 'lose reply', {}],
    ['a call with no contract', { effect: post('refunds', { note: null }), contract: 'none' }, undefined, TOOL],
  ])('%s, although its own request was acknowledged', async (_, b, withFault, ofB) => {
    unlisted = ['reference'];
    const a = { ...keyless('refunds', { about: '${input.about}' }), unchecked: ['effect.key', 'input.about'] };
    await setUp(a, b, {}, ofB);
    await pay('a', 'write nothing');
    await pay('b', withFault);
    expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 1]);
  });

  test('a step with `locate` whose reply was lost', async () => {
    await setUp(keyless(), LOCATED);
    await pay('a', 'lose request');
    await pay('b', 'lose reply');
    expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 1]);
  });

  test.each([
    ['reads the list, where it reads the balance', 'write nothing', REFUND_BY_BALANCE, keyless()],
    ['reads the balance, where it reads the list', 'write nothing', keyless(), REFUND_BY_BALANCE],
    ['reads the balance, where it reads the list', 'lose request', keyless(), REFUND_BY_BALANCE],
  ])('a step without a key that %s (%s)', async (_, withFault, a, b) => {
    await setUp(a, b);
    await race(withFault);
    expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 1]);
  });

  test.each([{}, { sets: true }])('a PUT that made its record: %j', async (more) => {
    const path = '/refunds/${obligation.id}';
    const contract = [{ read: { path, record: '' }, expect: CONTENT }];
    await setUp(keyless(), { ...keyless(), effect: { method: 'PUT', path, json: CONTENT }, contract, ...more });
    await pay('a', 'lose request');
    await pay('b');
    expect([await outcome(), (await world.status('b')).status]).toEqual([['OPEN', 'unconfirmed', 1], 'DISCHARGED']);
  });

  test.each([
    ['a status from the input', { status: '${input.about}' }, []],
    ['a status from the input, in a list without ids', { status: '${input.about}' }, ['id']],
    ['its time of payment', { paid_at: { gte: '${effect.sentAt}' } }, []],
    ['its time of payment, in a list without ids', { paid_at: { gte: '${effect.sentAt}' } }, ['id']],
    ['a field of any other name', { batch: '${input.about}' }, []],
  ])('an older payment that comes to be selected by %s', async (_, where, hidden) => {
    unlisted = hidden;
    const [clause] = keyless().contract;
    await setUp({ ...keyless(), contract: [{ ...clause, where: { ...clause.where, ...where } }] }, keyed());
    rows = [{ ...ACME, list: 'refunds', id: 'r0', status: 'pending' }];
    await pay('a', 'lose request', { ...ACME, about: 'paid' });
    Object.assign(rows[0], { status: 'paid', batch: 'paid', paid_at: new Date(world.now()).toISOString() });
    expect(await outcome()).toEqual(['OPEN', 'in_flight', 1]);
  });

  test("another step's repair", async () => {
    const effect = { method: 'POST', path: '/refunds', json: { ...ACME, of: '${observed.id}' } };
    const [read, expected] = [
      { path: '/entries', records: '/data' },
      { ...CONTENT, status: 'paid' },
    ];
    const contract = [{ read, where: { reference: KEY }, expect: expected, capture: ['id'] }];
    await setUp(keyless(), { ...keyed('charges'), contract, repairs: [{ id: 'top-up', for: ['mismatch'], effect }] });
    await pay('a', 'lose request');
    await pay('b', undefined, { payee: 'apex', amount: 7 });
    await agent.act('b', 'pay', { action: 'top-up' });
    expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 2]);
  });

  test('an obligation whose log cannot be read', async () => {
    unlisted = ['reference'];
    await setUp(keyless(), keyed());
    await pay('a', 'lose request');
    await pay('b');
    await world.ledger.sql.updateTable('obligations').set({ state: '{' }).where('id', '=', 'b').execute();
    expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 1]);
  });

  test('another step of its own obligation', async () => {
    unlisted = ['reference'];
    await setUp(keyless(), keyed());
    const steps = [
      { id: 'pay', connector: 'a', ...keyless() },
      { id: 'other', connector: 'b', ...keyed() },
    ];
    await world.apply({ surety: 1, kind: 'a', input: { payee: 'string', amount: 'integer' }, deadline: '2d', steps });
    await pay('a', 'lose request');
    fault = undefined;
    await agent.act('a', 'other');
    expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 1]);
  });

  test.each([
    ['lost', 'lose request', [], 'in_flight'],
    ['lost, in a list without ids', 'lose request', ['id'], 'in_flight'],
    ['acknowledged', 'write nothing', [], 'absent'],
  ])('a payment that was pending before it began, with its own request %s', async (_, withFault, hidden, reason) => {
    unlisted = hidden;
    await setUp(PAID, keyed());
    rows = [{ ...ACME, list: 'refunds', id: 'r0', status: 'pending' }];
    await pay('a', withFault);
    rows[0].status = 'paid';
    expect(await outcome()).toEqual(['OPEN', reason, 1]);
  });

  test('a call with no contract', async () => {
    await setUp(keyless(), { effect: post('refunds'), contract: 'none' }, {}, TOOL);
    await pay('a', 'lose request');
    await pay('b');
    expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 1]);
  });
});

test.each([
  ['an equal record beside its own', undefined, ACME, 2],
  ['a record of another amount beside its own', undefined, { ...ACME, amount: 7 }, 2],
  ['a record of another amount in place of its own', 'write nothing', { ...ACME, amount: 7 }, 1],
])("a step without a key offers no repair of what may be another's: %s", async (_, withFault, input, records) => {
  unlisted = ['reference'];
  const [clause] = keyless().contract;
  const path = '/refunds/${observed.id}';
  const repairs = [
    { id: 'drop', for: ['duplicate'], effect: { method: 'DELETE', path } },
    { id: 'correct', for: ['mismatch'], effect: { method: 'PATCH', path, json: { amount: AMOUNT } } },
  ];
  await setUp({ ...keyless(), contract: [{ ...clause, capture: ['id'] }], repairs }, keyed());
  await race(withFault, undefined, input);
  expect(await outcome()).toEqual(['OPEN', 'unconfirmed', records]);
});

describe('a step without a key is verified on its own record beside', () => {
  test.each([
    ['an equal one with a key', keyed(), [], undefined, ACME],
    ['an equal one with a key, with its reply lost', keyed(), [], 'lose reply', ACME],
    ['an equal one with a key, in a list without ids', keyed(), ['id'], 'lose reply', ACME],
    ["another payee's, whose key is not shown", keyed(), ['reference'], 'lose reply', { ...ACME, payee: 'apex' }],
    ['an equal one in another list', keyed('payouts'), [], 'lose reply', ACME],
    ["another payee's without a key", keyless(), [], 'lose reply', { ...ACME, payee: 'apex' }],
  ])('%s', async (_, b, hidden, withFault, input) => {
    unlisted = hidden;
    await setUp(keyless(), b);
    await race(withFault, undefined, input);
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });

  test.each([
    ['an equal one that a reply named', LOCATED, ACME, {}],
    ['a call with no contract that adds to another list', { effect: post('notes'), contract: 'none' }, ACME, TOOL],
    [
      'a call with no contract for another payee',
      { effect: post('refunds'), contract: 'none' },
      { ...ACME, payee: 'apex' },
      TOOL,
    ],
  ])('%s, where its own request was acknowledged', async (_, b, input, ofB) => {
    await setUp(keyless(), b, {}, ofB);
    await race(undefined, undefined, input);
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });

  test('an equal one in another list, of a kind that can also add to its own', async () => {
    const steps = [
      { id: 'pay', connector: 'b', ...keyed('notes'), contract: keyed('entries').contract },
      { id: 'refund', connector: 'b', ...keyed() },
    ];
    await setUp(keyless(), keyed(), {}, { steps });
    await race();
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });

  test('an equal one that its first read showed, where reads may lag', async () => {
    unlisted = ['reference'];
    const bank = { type: 'http', baseUrl: provider.url, boundary: 'none', reads: 'eventual' };
    await setUp(keyless(), keyed(), { connectors: { a: bank, b: bank } });
    await pay('b');
    await world.advance('1s');
    await pay('a');
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });

  test('an equal one in another list, where it also reads a balance', async () => {
    const { before, contract } = BY_BALANCE;
    const atMost = { ...contract[0], expect: { balance: { lte: '${before.balance}', minus: AMOUNT } } };
    await setUp({ ...keyless(), before, contract: [...keyless().contract, atMost] }, keyed('payouts'));
    await race('lose reply');
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });

  test.each([
    ['an older one of another amount that is paid meanwhile', [], 7, 'paid'],
    ['an equal one that stays pending, in a list without ids', ['id'], 50, 'pending'],
  ])('%s', async (_, hidden, amount, status) => {
    unlisted = hidden;
    await setUp(PAID, keyed());
    rows = [{ ...ACME, amount, list: 'refunds', id: 'r0', status: 'pending' }];
    const release = world.hold(({ name }) => name === 'verify' && rows.length > 1);
    await pay('a');
    rows[0].status = status;
    release();
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });

  test('a step that only sets a state', async () => {
    const effect = { method: 'PATCH', path: '/refunds/r0', json: CONTENT };
    await setUp(keyless(), {
      effect,
      unchecked: ['effect.key'],
      contract: [{ read: { path: '/refunds/r0', record: '' }, expect: CONTENT }],
    });
    await race('lose reply');
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 1]);
  });

  test('an equal one that was verified before it began', async () => {
    unlisted = ['reference'];
    await setUp(keyless(), keyed());
    await pay('b');
    await world.advance('1s');
    await pay('a', 'lose reply');
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });

  test('an older one that was seen and failed its contract', async () => {
    unlisted = ['reference'];
    const [clause] = keyed().contract;
    await setUp(keyless(), { ...keyed(), contract: [{ ...clause, expect: { ...CONTENT, status: 'paid' } }] });
    await pay('b');
    await world.advance('5m');
    await pay('a', 'lose reply');
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });

  test('an effect whose key it was asked to send', async () => {
    await setUp(
      { ...keyless('refunds', { about: '${input.about}' }), unchecked: ['effect.key', 'input.about'] },
      keyed(),
    );
    await pay('b', 'lose request', { ...ACME, amount: 7 });
    const [{ data }] = await world.events('b', 'claimed');
    await pay('a', undefined, { ...ACME, about: data.key });
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 1]);
  });
});

test.each([
  ['shows its key', [], 'in_flight'],
  ['does not show its key', ['reference'], 'unconfirmed'],
])('the record of a deleted obligation verifies nothing where the list %s', async (_, hidden, reason) => {
  unlisted = hidden;
  await setUp(keyless(), keyed(), { retention: { deleteAfter: '1d', archive: 'proofs' } });
  await pay('a', 'lose request');
  await pay('b');
  await world.jump('2d');
  await applyRetention(world.contexts.api);
  await world.must('look', { id: 'a' });
  expect(await world.call('status', { id: 'b' })).toMatchObject({ ok: false });
  expect(await outcome()).toEqual(['OPEN', reason, 1]);
});

test.each([
  ['shows its key', [], 'in_flight'],
  ['does not show its key', ['reference'], 'unconfirmed'],
])(
  'nor does one that was sent before the first read and landed after it, where the list %s',
  async (_, hidden, reason) => {
    unlisted = hidden;
    await setUp(keyless(), keyed(), { retention: { deleteAfter: '1d', archive: 'proofs' } });
    await pay('b', 'lose request');
    await world.advance('5m');
    await pay('a', 'lose request');
    const [{ data }] = await world.events('b', 'claimed');
    rows.push({ ...ACME, reference: data.key, list: 'refunds', id: 'r0' });
    await world.must('look', { id: 'b' });
    await world.advance('2m');
    await world.jump('2d');
    await applyRetention(world.contexts.api);
    await world.must('look', { id: 'a' });
    expect(await world.call('status', { id: 'b' })).toMatchObject({ ok: false });
    expect(await outcome()).toEqual(['OPEN', reason, 1]);
  },
);

test.each([
  ['the same account', 'north', 'OPEN'],
  ['another account', 'south', 'DISCHARGED'],
])('an equal record whose key does not show is in the way only under its path: %s', async (_, about, expected) => {
  unlisted = ['reference'];
  const inAccount = ({ effect, contract: [clause], ...rest }) => {
    const path = '/${input.about}';
    return { ...rest, effect: { ...effect, path }, contract: [{ ...clause, read: { ...clause.read, path } }] };
  };
  await setUp(inAccount(keyless()), inAccount(keyed()));
  const release = world.hold(({ name }, id) => id === 'a' && name === 'verify' && rows.length > 0);
  await pay('a', 'lose reply', { ...ACME, about: 'north' });
  await pay('b', 'lose reply', { ...ACME, about });
  release();
  expect(await outcome()).toEqual([expected, expect.any(String), 2]);
});

test.each([
  [{ status: 'paid' }, ['FILTERED_READ', 'UNCHECKED']],
  [{ status: 'all' }, ['UNCHECKED']],
])('a read that asks for %j says whether an older record could have come into it', async (query, codes) => {
  const [clause] = keyless().contract;
  await setUp({ ...keyless(), contract: [{ ...clause, read: { ...clause.read, query } }] }, keyed());
  await pay('a');
  expect((await world.status('a')).caveats.map(({ code }) => code)).toEqual(codes);
});

test.each([
  ['an older record', '2001-01-01T00:00:00Z', 'OPEN'],
  ['its own record', '2999-01-01T00:00:00Z', 'DISCHARGED'],
])('a step with `locate` that compares the time of making can tell %s', async (_, created, expected) => {
  const [clause] = LOCATED.contract;
  const contract = [{ ...clause, expect: { ...CONTENT, created: { gte: '${effect.sentAt}' } } }];
  await setUp({ ...LOCATED, effect: post('refunds', { created }), contract }, keyed());
  await pay('a');
  expect((await outcome())[0]).toBe(expected);
});

describe.each(['consistent', '1m'])(
  'at most one effect: with reads %s, a step without a key that was refused but written',
  (reads) => {
    const DROP = { id: 'drop', for: ['duplicate'], effect: { method: 'POST', path: '/voids', json: { of: PAYEE } } };
    async function refused() {
      const bank = { type: 'http', baseUrl: provider.url, boundary: 'none', reads, timeout: '30s' };
      unlisted = ['reference'];
      await setUp({ ...keyless(), repairs: [DROP] }, keyed(), { connectors: { a: bank, b: bank } });
    }
    async function offered() {
      await world.advance('1h');
      return [await world.blockers('a'), (await agent.assignment('a')).ready];
    }

    test.each([50, 70])('is neither tried again nor repaired when another step adds a record of %i', async (amount) => {
      await refused();
      const release = world.hold(({ name }, id) => id === 'a' && name === 'verify' && rows.length > 0);
      await pay('a', 'refuse and write');
      await pay('b', undefined, { ...ACME, amount });
      release();
      expect([await offered(), rows.length]).toEqual([[['VERIFICATION_FAILED'], []], 2]);
    });

    test('is not tried again when the read stops showing its record', async () => {
      await refused();
      await pay('a', 'refuse and write');
      await world.advance('5m');
      rows[0].list = 'archive';
      expect([await offered(), rows.length]).toEqual([[['VERIFICATION_FAILED'], []], 1]);
    });
  },
);

test('no self-certification: a filter that the provider ignores does not keep two steps apart', async () => {
  const read = { path: '/refunds', query: { payee: PAYEE }, records: '/data' };
  unlisted = ['reference'];
  await setUp({ ...keyless(), contract: [{ read, expect: { amount: AMOUNT } }] }, keyed());
  await pay('a', 'write nothing');
  await pay('b', undefined, { ...ACME, payee: 'globex' });
  expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 1]);
});

test('at most one effect: a record whose time cannot be put in order does not pass for no record', async () => {
  const [clause] = keyless().contract;
  const contract = [{ ...clause, where: { payee: PAYEE, made: { gte: '${effect.sentAt}' } } }];
  await setUp({ ...keyless('refunds', { made: '2030-01-07' }), contract }, keyed());
  await pay('a', 'refuse and write');
  expect([await outcome(), (await agent.assignment('a')).ready]).toEqual([['OPEN', 'unreadable', 1], []]);
});

const lagging = (reads) => {
  const bank = { type: 'http', baseUrl: provider.url, boundary: 'none', reads, timeout: '30s' };
  return { connectors: { a: bank, b: bank } };
};

describe('a step without a key that looks up an id, and then lists by it,', () => {
  test.each([
    ['another such step', 'write nothing', BY_LOOK_UP, BY_LOOK_UP],
    ['another such step', 'lose request', BY_LOOK_UP, BY_LOOK_UP],
    ['a step that takes turns', 'write nothing', BY_LOOK_UP, keyless()],
    ['a step whose name says nothing', 'write nothing', ...Array(2).fill({ ...BY_LOOK_UP, effect: post('pay') })],
  ])('no self-certification: is not verified on the record of %s (%s)', async (_, withFault, a, b) => {
    await setUp(a, b);
    const release = world.hold(({ name }) => name === 'verify' && rows.length > 0);
    await pay('a', withFault);
    await pay('b');
    rows[0].list = 'refunds';
    release();
    expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 1]);
  });

  test('no self-certification: is not verified on a record that came while its first read was being recorded', async () => {
    await setUp(BY_LOOK_UP, BY_LOOK_UP);
    const release = world.hold((_, id) => id === 'a');
    await pay('a');
    const firstRead = await world.activities.verify('a', 'pay');
    await pay('b');
    await world.jump('10s');
    await world.activities.recordVerdict('a', firstRead);
    fault = 'write nothing';
    release();
    expect([await outcome(), (await world.status('b')).status]).toEqual([['OPEN', 'unconfirmed', 1], 'DISCHARGED']);
  });

  test.each(['paid', 'pending'])(
    "no self-certification: is not verified on last month's record (%s)",
    async (status) => {
      const [lookUp, list] = BY_LOOK_UP.contract;
      await setUp({ ...BY_LOOK_UP, contract: [lookUp, { ...list, where: { status: 'paid' } }] }, keyed());
      rows = [{ ...ACME, list: 'refunds', id: 'r0', status }];
      await pay('a', 'write nothing');
      rows[0].status = 'paid';
      await world.must('look', { id: 'a' });
      expect(await outcome()).toEqual(['OPEN', 'absent', 1]);
    },
  );

  test.each([
    ['consistent', undefined],
    ['consistent', 'lose reply'],
    ['eventual', undefined],
  ])('is verified beside an older, equal record (reads %s, %s)', async (reads, withFault) => {
    await setUp(BY_LOOK_UP, BY_LOOK_UP, lagging(reads));
    await pay('b');
    await world.advance('1s');
    await pay('a', withFault);
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });

  test("is verified while another payee's is made", async () => {
    await setUp(BY_LOOK_UP, BY_LOOK_UP);
    await race(undefined, undefined, { ...ACME, payee: 'apex' });
    expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
  });
});

describe.each([
  ['a record with no id', keyless(), ['id']],
  ['a record in a list that is read by a capture', BY_LOOK_UP, []],
  ['the move of a balance', BY_BALANCE, []],
])('where %s has verified one step, and reads lag,', (_, step, hidden) => {
  async function afterTwo(reads) {
    unlisted = hidden;
    await setUp(step, step, lagging(reads));
    for (const id of ['first', 'second']) {
      await world.start(id, 'b', ACME);
      fault = undefined;
      await agent.act(id, 'pay');
      await world.advance('1s');
      expect((await world.status(id)).status).toBe('DISCHARGED');
    }
  }

  test.each([
    ['1m', 'write nothing', 'OPEN', 2],
    ['eventual', 'write nothing', 'OPEN', 2],
    ['eventual', undefined, 'DISCHARGED', 3],
  ])(
    'no self-certification: the next waits for a first read that shows it (%s, %s)',
    async (reads, withFault, ...end) => {
      await afterTwo(reads);
      shown = 1;
      await pay('a', withFault);
      shown = undefined;
      const [status, , records] = await outcome();
      expect([status, records]).toEqual(end);
    },
  );

  test('the wait is not called an outage', async () => {
    await afterTwo('1m');
    shown = 1;
    await pay('a');
    expect((await world.status('a')).blockers.map(({ code }) => code)).toEqual(['AWAITING_TURN']);
    expect((await world.events('a', 'attested')).at(-1).data.finding).toMatchObject({ type: 'before', stale: true });
  });

  test('the next waits no longer than the lag', async () => {
    await afterTwo('1m');
    rows.pop();
    await pay('a');
    expect([rows.length, await outcome()]).toEqual([1, ['DISCHARGED', 'matched', 2]]);
  });

  test("another payee's step does not wait", async () => {
    await afterTwo('eventual');
    await pay('a', undefined, { ...ACME, payee: 'apex' });
    expect((await world.status('a')).status).toBe('DISCHARGED');
  });
});

test('no self-certification: a record with no id that a reply named verifies no step whose first read missed it', async () => {
  unlisted = ['id'];
  await setUp(keyless(), LOCATED, lagging('1m'));
  rows = [{ ...ACME, list: 'refunds', id: 'r0' }];
  await pay('b');
  await world.advance('1s');
  shown = 1;
  await pay('a', 'write nothing');
  shown = undefined;
  expect(await outcome()).toEqual(['OPEN', 'unconfirmed', 2]);
});

test.each([
  ['another wallet with the same balance does not wait', 'apex', 2],
  ['the same wallet waits', 'acme', 1],
])('after a step whose input has another name, %s for a stale read', async (_, about, records) => {
  const credit = (owner) => {
    const read = { path: '/wallets', query: { owner }, record: '' };
    return {
      before: { balance: { read, field: 'balance' } },
      effect: post('credits', { payee: owner }),
      unchecked: ['effect.key'],
      contract: [{ read, expect: { balance: { eq: '${before.balance}', plus: AMOUNT } } }],
    };
  };
  await setUp(credit('${input.about}'), credit(PAYEE), lagging('eventual'));
  await pay('b');
  shown = 0;
  await pay('a', undefined, { ...ACME, about });
  expect(rows).toHaveLength(records);
});

test.each([
  ['consistent', undefined],
  ['consistent', 'refuse and write'],
  ['eventual', 'refuse and write'],
])(
  'at most one effect: a record is not absent because the search that leads to its list finds nothing new (%s, %s)',
  async (reads, withFault) => {
    const search = { read: { path: '/payees', records: '/data' }, where: { name: PAYEE }, capture: ['id'] };
    await setUp({ ...BY_LOOK_UP, contract: [search, BY_LOOK_UP.contract[1]] }, keyed(), lagging(reads));
    await pay('a', withFault);
    expect([await outcome(), (await agent.assignment('a')).ready]).toEqual([['OPEN', 'unconfirmed', 1], []]);
  },
);

test('a step that reads on from the list that it posts to is absent beside an older, equal record', async () => {
  const contract = [
    { ...keyless().contract[0], capture: ['id'] },
    { read: { path: '/refunds/${observed.id}', record: '' }, expect: CONTENT },
  ];
  await setUp({ ...keyless(), contract }, keyed());
  rows = [{ ...ACME, list: 'refunds', id: 'r0' }];
  await pay('a', 'write nothing');
  expect(await outcome()).toEqual(['OPEN', 'absent', 1]);
});

test('a step that reads on from a wider list waits for its lag beside an older, equal record', async () => {
  const contract = [
    { ...keyless('entries').contract[0], capture: ['id'] },
    { read: { path: '/refunds/${observed.id}', record: '' }, expect: CONTENT },
  ];
  await setUp({ ...keyless(), contract }, keyed(), lagging('1m'));
  [rows, shown] = [[{ ...ACME, list: 'refunds', id: 'r0' }], 1];
  await pay('a');
  await world.advance('20s');
  expect([(await world.status('a')).steps[0].reason, await world.notices()]).toEqual(['lagging', []]);
  shown = undefined;
  expect(await outcome()).toEqual(['DISCHARGED', 'matched', 2]);
});

test.each([
  [1100, 'write nothing', 'unconfirmed'],
  [1100, undefined, 'matched'],
  [10_000, 'write nothing', 'unconfirmed'],
])('no self-certification: %i other obligations hide no twin of an acknowledged step (%s)', async (count, ofA, end) => {
  unlisted = ['reference'];
  await setUp(keyless(), keyed());
  await world.start('idle', 'b', ACME);
  world.hold(({ name }, id) => id === 'a' && name === 'verify' && rows.length > 0);
  await pay('a', ofA);
  const endedAtMs = world.now();
  await world.jump('1s');
  if (ofA) await pay('b');
  const { sql } = world.contexts.api.ledger;
  const idle = await sql.selectFrom('obligations').selectAll().where('id', '=', 'idle').executeTakeFirst();
  for (let at = 0; at < count; at += 100) {
    const copies = Array.from({ length: 100 }, (_, it) => ({
      ...idle,
      id: `a-${at + it}`,
      status: 'CANCELLED',
      ended_at_ms: endedAtMs,
    }));
    await sql.insertInto('obligations').values(copies).execute();
  }
  const envelope = await world.activities.verify('a', 'pay');
  await world.activities.recordVerdict('a', envelope);
  expect((await world.state('a')).steps[0].verdict.reason).toBe(end);
});
