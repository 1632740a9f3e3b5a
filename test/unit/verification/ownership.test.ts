/** One record verifies at most one effect, over real HTTP, however two definitions spell their way to it. */
import { afterAll, afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { archiveAndDelete } from '../../../src/calls/deletion.js';
import { listen } from '../../support/servers.js';
import { createWorld } from '../../support/world.js';

const [PAYEE, AMOUNT] = ['${input.payee}', '${input.amount}'];
const ACME = { payee: 'acme', amount: 50 };
let payee, rows, faults, hidden, idOf, world, agent;

/** It has one list under every path, and knows no filter. */
const provider = await listen(async (request, response) => {
  const text = Buffer.concat(await request.toArray()).toString();
  const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
  if (request.method === 'GET') {
    const shown = rows.filter(({ id }) => !hidden.includes(id));
    return answer(
      200,
      shown.find(({ id }) => decodeURIComponent(request.url).endsWith(`/${id}`.replace('//', '/'))) ?? { data: shown },
    );
  }
  const fault = faults.shift();
  if (fault === 'lose request') return response.destroy();
  if (fault !== 'merge') rows.push({ ...JSON.parse(text), id: idOf(rows.length, JSON.parse(text).payee) });
  return answer(201, rows.at(-1));
});

beforeEach(() => ([payee, rows, faults, hidden, idOf] = ['string', [], [], [], (count) => `r${count}`]));
afterEach(() => world.close());
afterAll(() => provider.stop());

const post = (path = '/refunds') => ({ method: 'POST', path, json: { payee: PAYEE, amount: AMOUNT } });
const listed = (read = {}, rest = {}) => ({
  effect: post(),
  unchecked: ['effect.key'],
  contract: [{ read: { path: '/refunds', records: '/data', ...read }, expect: { amount: AMOUNT }, ...rest }],
});
const byPayee = (read = {}) => listed(read, { where: { payee: PAYEE } });
const located = (path = '/refunds') => ({
  effect: post(path),
  locate: { id: '/id' },
  contract: [{ read: { path: `${path}/\${reply.id}`, record: '' }, expect: { payee: PAYEE, amount: AMOUNT } }],
});

/** The kinds `a` and `b`, each with a connector of its own. */
async function setUp(a, b = a, ofA = {}, ofB = ofA) {
  const connector = ({ base = '', ...rest }) => ({
    type: 'http',
    baseUrl: provider.url + base,
    boundary: 'none',
    reads: 'consistent',
    timeout: '30s',
    ...rest,
  });
  world = await createWorld({ config: { connectors: { a: connector(ofA), b: connector(ofB) } } });
  agent = await world.addAgent('payer', []);
  for (const [kind, step] of Object.entries({ a, b })) {
    const steps = [{ id: 'pay', connector: kind, ...step }];
    await world.apply({ surety: 1, kind, input: { payee, amount: 'integer' }, deadline: '2d', steps });
  }
}
async function pay(kind, input = ACME, fault = undefined) {
  faults = [fault];
  await world.start(kind, kind, input);
  await agent.act(kind, 'pay');
  await world.run();
}
/** Pays `b`, whose first read misses these records. */
async function payUnseeing(lagging, fault) {
  hidden = lagging;
  const release = world.hold('execute');
  await world.start('b', 'b', ACME);
  await agent.act('b', 'pay');
  await world.move('b', 'execute', 'pay');
  await world.run();
  [hidden, faults] = [[], [fault]];
  release();
}
async function outcome() {
  await world.advance('2m');
  const statuses = [(await world.status('a')).status, (await world.status('b')).status];
  return { discharged: statuses.filter((it) => it === 'DISCHARGED').length, records: rows.length };
}

describe('no self-certification: a lost request is not verified on the record of a step', () => {
  const APEX = { ...ACME, payee: 'apex' };
  const filtered = listed({ query: { payee: PAYEE } });

  test.each([
    ['that differs by a filter which the provider ignores', filtered, filtered, APEX],
    ['that reads the same list through a search', byPayee(), byPayee({ path: '/refunds/search' }), ACME],
    ['that adds to a wider list', { ...byPayee({ path: '/entries' }), effect: post('/payouts') }, byPayee(), ACME],
  ])('%s', async (_, a, b, input) => {
    await setUp(a, b);
    await pay('a', ACME, 'lose request');
    await pay('b', input);
    expect([await outcome(), await world.blockers('b')]).toEqual([{ discharged: 0, records: 0 }, ['AWAITING_TURN']]);
  });

  test.each([
    [
      'that has a filter which the verifier checks too',
      listed({ query: { payee: PAYEE } }, { expect: post().json }),
      APEX,
    ],
    ['that the reply located', byPayee(), ACME, located()],
    ['under a path whose parent the provider ignores', listed({ path: `/payees/${PAYEE}/refunds` }), APEX],
  ])('%s, which need not wait', async (_, a, input, b = a) => {
    idOf = (count) => `re_3MtwBwLkdIwHu7ix${count}`;
    await setUp(a, b);
    await pay('a', ACME, 'lose request');
    await pay('b', input);
    expect([await outcome(), (await world.status('a')).steps[0].reason]).toEqual([
      { discharged: 1, records: 1 },
      'in_flight',
    ]);
  });
});

test.each([
  ['does not verify a write that never happened', 'merge', 1],
  ['is no duplicate of the next', undefined, 2],
])("another step's record that a lagging first read missed %s", async (_, fault, count) => {
  await setUp(byPayee(), byPayee(), { reads: '1m' });
  await pay('a');
  await payUnseeing(['r0'], fault);
  expect(await outcome()).toEqual({ discharged: count, records: count });
});

describe('no self-certification: an erasure gives no other step the record', () => {
  beforeEach(() => void (payee = { type: 'string', personal: true }));

  test.each([
    ['that a lagging first read missed', 'merge', ['r0'], 1],
    ['and holds up none that has its own', undefined, [], 2],
  ])('%s', async (_, fault, lagging, count) => {
    await setUp(byPayee(), byPayee(), { reads: '1m' });
    await pay('a');
    await world.must('erase', { id: 'a' });
    await payUnseeing(lagging, fault);
    expect(await outcome()).toEqual({ discharged: count, records: count });
  });

  test('and holds up none where the erased step sent nothing', async () => {
    await setUp(byPayee(), byPayee(), { reads: '1m' });
    await world.start('a', 'a', ACME);
    await world.must('cancel', { id: 'a', reason: 'Withdrawn.' });
    await world.run();
    await world.must('erase', { id: 'a' });
    await pay('b');
    expect(await outcome()).toEqual({ discharged: 1, records: 1 });
  });

  test('and holds up none, however many steps with a key were erased', async () => {
    const effect = { ...post('/credits'), json: { ...post().json, key: '${effect.key}' } };
    const keyed = { effect, contract: listed({}, { where: { payee: PAYEE, key: '${effect.key}' } }).contract };
    await setUp(keyed, byPayee(), { reads: '1m' });
    await pay('a');
    await world.must('erase', { id: 'a' });
    const { sql } = world.ledger;
    const row = await sql.selectFrom('obligations').selectAll().executeTakeFirstOrThrow();
    for (let batch = 0; batch < 20; batch++) {
      const copies = Array.from({ length: 500 }, (_, at) => ({ ...row, id: `a-${batch}-${at}`, state: '{}' }));
      await sql.insertInto('obligations').values(copies).execute();
    }
    await pay('b');
    expect((await world.status('b')).status).toBe('DISCHARGED');
  });

  test('and holds up none whose record is not the one that the erased reply named', async () => {
    await setUp(located(), byPayee(), { reads: '1m' });
    await pay('a', { ...ACME, payee: 'apex' });
    await world.must('erase', { id: 'a' });
    await pay('b');
    expect(await outcome()).toEqual({ discharged: 2, records: 2 });
  });

  test('that a reply located', async () => {
    await setUp(byPayee(), located(`/payees/${PAYEE}/refunds`), { reads: '1m' });
    await pay('a', ACME, 'merge');
    await pay('b');
    await world.must('erase', { id: 'b' });
    expect(await outcome()).toEqual({ discharged: 1, records: 1 });
  });
});

test('an id that a provider gives out again, once the first record is long gone, is a new record', async () => {
  await setUp(byPayee(), byPayee(), { reads: 'eventual' });
  await pay('a');
  await world.advance('1h');
  rows = [];
  await pay('b');
  expect(await outcome()).toEqual({ discharged: 2, records: 1 });
});

describe("an erased step's record", () => {
  const SECRET = 's'.repeat(32);
  const IN_PATH = located(`/payees/${PAYEE}/refunds`);
  const reading = (read) => ({
    ...located(),
    unchecked: ['input.payee'],
    contract: [{ read: { ...read, record: '' }, expect: { amount: AMOUNT } }],
  });
  const counted = (count) => `r${count}`;
  const unique = (count) => `re_3MtwBwLkdIwHu7ix${count}`;
  const OUTSIDE_ITS_NAME = [
    ['the selection of its list', byPayee(), counted],
    ['the path to a unique id', IN_PATH, unique],
  ];
  const IN_ITS_NAME = [
    ['its path', IN_PATH, counted],
    ['the path of its list', listed({ path: `/payees/${PAYEE}/refunds` }), counted],
    ['the URL in its reply', reading({ url: '${reply.id}' }), (count, name) => `/payees/${name}/refunds/${count}`],
    ['its id', located(), (_, name) => `${name}@example.com`],
    ['a word of its id', located(), (count, name) => `${name}-${count}`],
  ];
  const IN_ANY_PART = [
    ...IN_ITS_NAME,
    ['the start of its path', located(`/${PAYEE}/all/refunds`), counted],
    ['the name of its list', reading({ path: `/refunds/${PAYEE}/\${reply.id}` }), counted],
  ];
  const erase = (id) => world.must('erase', { id });
  const remove = (id) =>
    archiveAndDelete(world.contexts.api, { tenant: 'default', id }, `${world.config.dir}/proofs`, Infinity);
  const setSecret = (secret) => {
    for (const { config } of Object.values(world.contexts)) config.retention.secret = secret;
  };
  const names = () => world.ledger.sql.selectFrom('located').select(['place', 'mark']).orderBy('place').execute();
  /** What is left of the first record of a provider that had none, once its obligation is gone. */
  async function leftOf(id, name, forget = erase) {
    rows = [];
    await world.ledger.sql.deleteFrom('located').execute();
    await world.start(id, 'a', { ...ACME, payee: name });
    await agent.act(id, 'pay');
    await world.run();
    await forget(id);
    await world.advance('1h');
    return names();
  }
  async function expectContradiction(input = ACME) {
    await world.advance('30d');
    await pay('b', input, 'merge');
    expect([(await world.status('b')).steps[0].reason, rows.length]).toEqual(['contradiction', 1]);
  }

  beforeEach(() => void (payee = { type: 'string', personal: true }));

  describe.each([undefined, SECRET])('with the secret %s', (secret) => {
    test.each([...OUTSIDE_ITS_NAME, ...IN_ANY_PART])(
      'verifies no later reply, with a personal value in %s',
      async (_, a, id) => {
        idOf = id;
        await setUp(a, a.locate ? a : located());
        setSecret(secret);
        await pay('a');
        await erase('a');
        await expectContradiction();
      },
    );

    test.each(IN_ITS_NAME)("holds up no other person's, with a personal value in %s", async (_, a, id) => {
      idOf = id;
      await setUp(a, a.locate ? a : IN_PATH);
      setSecret(secret);
      await leftOf('a', 'acme');
      // Each person's records count from the start.
      rows = [];
      await pay('b', { ...ACME, payee: 'apex' });
      expect(await outcome()).toEqual({ discharged: 2, records: 1 });
    });
  });

  test.each([
    ['a deletion', remove],
    ['an erasure and a deletion', (id) => erase(id).then(() => remove(id))],
    ['an erasure from before the secret was set', (id) => erase(id).then(() => setSecret(SECRET))],
  ])('verifies no later reply after %s', async (_, forget) => {
    await setUp(IN_PATH);
    await pay('a');
    await forget('a');
    await expectContradiction();
  });

  test('is not named again to an orchestrator that lacks the secret, which sends nothing', async () => {
    await setUp(IN_PATH);
    await pay('a');
    world.contexts.api.config = { ...world.config, retention: { ...world.config.retention, secret: SECRET } };
    await erase('a');
    await world.advance('30d');
    await expect(pay('b', ACME, 'merge')).rejects.toThrow('this role has none');
    expect([(await world.status('b')).status, faults]).toEqual(['OPEN', ['merge']]);
  });

  test('verifies no later reply to a step that does not have the personal value', async () => {
    idOf = (_, name) => `${name}@example.com`;
    await setUp(located(), reading({ path: '/refunds/${reply.id}' }));
    await pay('a');
    await erase('a');
    await expectContradiction({ ...ACME, payee: 'apex' });
  });

  test.each(OUTSIDE_ITS_NAME)('leaves nothing that depends on a personal value in %s', async (_, step, id) => {
    idOf = id;
    await setUp(step);
    const left = await leftOf('one', 'acme');
    expect([left.length, await leftOf('two', 'apex', remove)]).toEqual([2, left]);
  });

  test.each(IN_ANY_PART)(
    'leaves nothing to test a guess on without the secret, with a value in %s',
    async (_, step, id) => {
      idOf = id;
      await setUp(step);
      const digestsIn = (left) => JSON.stringify(left).match(/[\da-f]{64}/g);
      const guessed = digestsIn([await leftOf('live', 'acme', () => {}), await leftOf('plain', 'acme')]);
      setSecret(SECRET);
      const left = digestsIn([await leftOf('erased', 'acme'), await leftOf('deleted', 'acme', remove)]);
      expect(left.filter((it) => guessed.includes(it))).toEqual([]);
    },
  );

  test('holds up no step that finds its id, given out again, in a list', async () => {
    await setUp(byPayee(), byPayee(), { reads: 'eventual' });
    await leftOf('a', 'acme');
    rows = [];
    await pay('b');
    expect(await outcome()).toEqual({ discharged: 2, records: 1 });
  });

  test('leaves nothing if it has no id', async () => {
    idOf = () => undefined;
    await setUp(byPayee());
    await pay('a');
    expect(await names()).toHaveLength(2);
    await erase('a');
    expect(await names()).toEqual([]);
  });

  test('keeps its name if no personal value is in that', async () => {
    await setUp(located());
    await pay('a');
    const before = await names();
    await erase('a');
    expect([before.length, await names()]).toEqual([2, before]);
  });
});

describe('a record that two replies name', () => {
  test.each([
    ['through two connectors', located(), {}, {}],
    ['under two base paths', located('/v2/refunds'), { base: '/api/v1' }, {}],
    ['where one connector names its account', located(), { account: 'shop' }, {}],
    ['once under its charge', located(`/payees/${PAYEE}/refunds`), {}, {}],
    ['after a list has shown it', located(), {}, {}, byPayee()],
  ])('%s verifies one effect', async (_, b, ofA, ofB, a = located()) => {
    await setUp(a, b, ofA, ofB);
    await pay('a');
    await pay('b', ACME, 'merge');
    expect([await outcome(), (await world.status('b')).steps[0].reason]).toEqual([
      { discharged: 1, records: 1 },
      'contradiction',
    ]);
  });

  test('is two records where the id is not the last part of the path, or looks like a version', async () => {
    idOf = (count) => `v${count}`;
    const {
      effect,
      locate,
      contract: [{ expect: content }],
    } = located();
    const read = { path: '/refunds/${reply.id}/summary', records: '/data' };
    await setUp({ effect, locate, contract: [{ read, where: { id: '${reply.id}' }, expect: content }] });
    for (const kind of ['a', 'b']) await pay(kind);
    expect(await outcome()).toEqual({ discharged: 2, records: 2 });
  });

  test.each([
    ['two accounts', located(), located(), { account: 'a' }, { account: 'b' }],
    ['two lists', located(), located('/payouts'), {}, {}],
    ['two parents', located('/shops/a/refunds'), located('/refunds'), {}, { base: '/shops/b' }],
  ])('is two records in %s', async (_, a, b, ofA, ofB) => {
    await setUp(a, b, ofA, ofB);
    await pay('a');
    rows = [];
    await pay('b');
    expect((await outcome()).discharged).toBe(2);
  });
});
