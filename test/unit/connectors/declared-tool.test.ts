import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, jest, test } from '@jest/globals';
import { z } from 'zod';
import { rejected, unsent } from '../../../src/client/define-tool.js';
import { customConnector } from '../../../src/connectors/custom.js';
import { toolConnector } from '../../../src/connectors/declared-tool.js';
import { compileTool } from '../../../src/definitions/declared-tool.js';
import { DECLARED_TOOL } from '../../../src/model/declared-tool.js';
import { callThrough } from '../../support/tools.js';
import { createWorld } from '../../support/world.js';

test.each([[['lines', 0]], [[{ key: 'lines' }, { key: 0 }]]])(
  'input that the schema refuses at %j is not sent, and the reason names the field',
  async (path) => {
    const validate = () => ({ issues: [{ path, message: 'Too long.' }] });
    const input = { '~standard': { validate, jsonSchema: { input: () => ({ type: 'object' }) } } };
    const send = jest.fn();
    const writer = await toolConnector({ input, send }).writer({});
    const reply = await writer.send({ input: { lines: ['a'] } }, { key: 'key' });
    expect(reply).toMatchObject({ class: 'rejected', detail: 'input.lines.0: Too long.' });
    expect(send).not.toHaveBeenCalled();
  },
);

test('a null inside a field reaches "send" where the schema takes it', async () => {
  const patch = z.object({ assignee: z.string().nullish(), label: z.string().optional() });
  const send = jest.fn();
  const writer = await toolConnector({ input: z.object({ patch, note: z.string().nullish() }), send }).writer({});
  await writer.send(
    { input: { patch: { assignee: null, label: null }, note: null } },
    { key: 'key', signal: new AbortController().signal },
  );
  expect(send.mock.calls[0][0]).toEqual({ patch: { assignee: null } });
});

describe.each(['secret', 'personal'])('a part that is marked %s', (mark) => {
  const part = z.string().meta({ [mark]: true });
  const tree = z.object({
    part,
    get children() {
      return z.array(tree);
    },
  });
  const sensitivities = (field) => {
    const tool = {
      name: 'pay',
      description: 'Pay.',
      input: z.object({ field, plain: z.object({ [mark]: z.boolean() }).default({ [mark]: true }) }),
      send() {},
      contract: 'none',
    };
    const { input } = compileTool(tool, 'tools.mjs').document;
    return [input.field[mark], input.plain[mark]];
  };
  test.each([
    ['a union', z.union([z.object({ iban: z.string() }), z.object({ part })])],
    ['a loose object', z.looseObject({ part })],
    ['a record', z.record(z.string(), part)],
    ['a tuple', z.tuple([z.string(), part])],
    ['a list of things that may be null', z.array(part.nullable())],
    ['a deep object', [1, 2, 3, 4, 5].reduce((inner) => z.object({ inner }), part)],
    ['a schema that refers to itself', z.record(z.string(), tree)],
  ])('marks its field from inside %s', (_, field) => {
    expect(sensitivities(field)).toEqual([true, undefined]);
  });
});

async function worldWith(tool, made = toolConnector(tool)) {
  const { document, connectorName } = compileTool(tool, 'tools.mjs');
  const connector = { boundary: { kind: 'none' }, reads: { kind: 'consistent' }, timeoutMs: 30_000 };
  const opening = (side) => ({ open: async () => ({ connector, side }), close() {} });
  const world = await createWorld({
    config: { connectors: { [connectorName]: { type: 'custom', module: 'tools.mjs', reads: 'consistent' } } },
    files: { 'tools.mjs': '' },
    writers: opening(await made.writer({})),
    readers: opening(await made.reader({})),
  });
  await world.apply(document);
  return world;
}

/** Its schema takes a room only while `isOpen`, and every send closes it. */
async function booking({ isOpen, hasKey, reply, through }) {
  const it = { isOpen, rows: [] };
  const tool = {
    name: 'book',
    description: 'Book a room.',
    input: z.object({ room: z.string().refine(() => it.isOpen) }),
    once: ['room'],
    send(input, { key }) {
      it.rows.push({ ...input, key });
      it.isOpen = false;
      return reply;
    },
    read: () => it.rows,
    where: ({ input, key }) => (hasKey ? { key } : { room: input.room }),
    expect: ({ input }) => ({ room: input.room }),
  };
  const world = await worldWith(tool, through);
  const call = () => callThrough(world, { name: 'book', input: { room: 'A' } });
  return Object.assign(it, { world, call });
}

test.each([true, false])('a call that the schema refuses is rejected at once (with a key: %s)', async (hasKey) => {
  const { world, call, rows } = await booking({ isOpen: false, hasKey });
  expect([(await call()).status, rows]).toEqual(['rejected', []]);
  await world.close();
});

test.each([
  ['acknowledged', undefined],
  ['refused but written', rejected('Busy.')],
])('at most one effect: a call that was %s is not absent because the schema refuses it by now', async (_, reply) => {
  const it = await booking({ isOpen: true, hasKey: true, reply });
  const { id } = await it.call();
  expect((await it.world.status(id)).steps).toMatchObject([{ reason: 'unreadable' }]);
  it.isOpen = true;
  await it.call();
  expect(it.rows).toHaveLength(1);
  await it.world.close();
});

test.each([new Set([{ id: 1 }]), new Error('Down.'), new Response('[]'), (async function* () {})()])(
  'a read that gives %p does not pass for one with no record',
  async (given) => {
    const reader = await toolConnector({ input: z.object({}), read: () => given }).reader({});
    expect(await reader.read({ input: {} }, {})).toMatchObject({ ok: false, reason: 'unreadable' });
  },
);

test('a call that the schema refuses is rejected although the words that say so are redacted', async () => {
  const module = `export const book = {
    [Symbol.for(${JSON.stringify(DECLARED_TOOL.description)})]: true,
    name: 'book',
    input: { '~standard': { validate: () => ({ issues: [{ message: 'Closed.' }] }), jsonSchema: { input: () => ({}) } } },
  };`;
  const dir = await mkdtemp(join(tmpdir(), 'surety-'));
  await writeFile(join(dir, 'tools.mjs'), module);
  const [write, read] = [{ token: 'invalid input' }, { token: 'the tool refuses' }];
  const config = { type: 'custom', tool: 'book', settings: { module: 'tools.mjs' }, write, read };
  const connector = await customConnector('book', config, { dir }).finally(() => rm(dir, { recursive: true }));
  const { world, call, rows } = await booking({ isOpen: false, hasKey: true, through: connector });
  expect([(await call()).status, rows]).toEqual(['rejected', []]);
  await world.close();
});

/** The provider stores `stored` over what it was sent. */
async function pay(stored, more) {
  const rows = [];
  const tool = {
    name: 'pay',
    description: 'Pay an invoice.',
    input: z.object({ invoice: z.string(), price: z.object({ cents: z.int(), currency: z.string() }) }),
    once: ['invoice'],
    send: ({ invoice, price }, { key }) => void rows.push({ key, invoice, ...price, status: 'paid', ...stored }),
    read: () => rows,
    where: ({ key }) => ({ key }),
    expect: paid,
    ...more,
  };
  const world = await worldWith(tool);
  const input = { invoice: 'A', price: { cents: 100, currency: 'eur' } };
  const outcome = await callThrough(world, { name: 'pay', input }).finally(world.close);
  return { ...outcome, rows };
}

const unpriced = ({ input }) => ({ invoice: input.invoice, currency: input.price.currency });
const paid = (given) => ({ ...unpriced(given), cents: given.input.price.cents });

test('no self-certification: each part of an object in the input is compared, or is a caveat', async () => {
  await expect(pay({ cents: 1 }, { expect: unpriced })).rejects.toThrow(
    'nothing checks "input.price.cents", so a wrong value would pass. Add it to "expect", or list "price" under "unchecked".',
  );
  expect(await pay({ cents: 1 })).toMatchObject({ status: 'failed', rows: [{ cents: 1 }] });
  expect(await pay({})).toMatchObject({ status: 'done', rows: [{ cents: 100 }] });
  const waived = await pay({ cents: 1 }, { expect: unpriced, unchecked: ['price'] });
  expect(JSON.stringify(waived.caveats)).toContain('input.price');
  const whole = ({ input }) => ({ invoice: input.invoice, price: input.price });
  expect((await pay({ price: { cents: 100, currency: 'eur' } }, { expect: whole })).status).toBe('done');
});

test.each([
  ['a function', (status) => status === 'paid'],
  ['a constant that does not exist', undefined],
  ['a regular expression', /^paid$/],
  ['a promise', Promise.resolve('paid')],
  ['a matcher with a function', { ne: 'void', eq: () => 'paid' }],
])('no self-certification: a condition that is %s is refused, and not left out', async (_, status) => {
  const paying = pay({ status: 'declined' }, { expect: (given) => ({ ...paid(given), status }) });
  await expect(paying).rejects.toThrow(/"expect" gives "(status|eq)" something that is not JSON/);
});

async function spelled(room, once = ['room'], more = {}) {
  const rows = [];
  const tool = {
    name: 'book',
    description: 'Book a room.',
    input: z.object({ room }),
    once,
    unchecked: ['room'],
    expect: () => ({ booked: true }),
    send: (input, { key }) => void rows.push({ ...input, key, booked: true }),
    read: () => rows.map(({ key, booked }) => ({ key, booked })),
    where: ({ key }) => ({ key }),
    ...more,
  };
  const world = await worldWith(tool);
  const call = (text) => callThrough(world, { name: 'book', input: { room: text } });
  const keepFor = (within) => world.apply(compileTool({ ...tool, once: { ...once, within } }, 'tools.mjs').document);
  return { world, rows, call, keepFor };
}

test.each([[['room']], [{ by: ['room'], within: '1d' }]])(
  'at most one effect: a spelling that the schema turns into another is not a second call (once: %j)',
  async (once) => {
    const { world, rows, call } = await spelled(z.string().toUpperCase(), once);
    expect((await call('A-1')).status).toBe('done');
    const other = await call('a-1');
    expect(rows).toHaveLength(1);
    expect(other).toMatchObject({
      status: 'rejected',
      message: expect.stringContaining('input.room: Give it as A-1.'),
    });
    await world.close();
  },
);

const LOOP = {};
Object.assign(LOOP, { self: LOOP });

test.each([
  ['only trims', z.string().trim(), ' A-1 ', 'A-1'],
  ['gives what it would change again', z.string().transform((it) => `room/${it}`), 'A-1', 'room/A-1'],
  ['gives what it would not take', z.string().transform((it) => [it]), 'A-1', ['A-1']],
  ['throws on what it gives', z.string().transform((it) => new URL(it).host), 'https://a.test/', 'a.test'],
  ['gives what is not JSON', z.string().transform(() => LOOP), 'A-1', LOOP],
])('a value of "once" is sent if the schema %s', async (_, schema, given, sent) => {
  const { world, rows, call } = await spelled(schema);
  expect([(await call(given)).status, rows.map(({ room }) => room)]).toEqual(['done', [sent]]);
  await world.close();
});

const HOST = z.string().transform((it) => new URL(it).host);
const HOSTS = ['https://a.test/', 'https://A.test/x', 'https://b.test/'];
const ROOMS = ['A-1', 'a-1', 'A-2'];
const lowered = (wrap) => z.string().transform((it) => wrap(it.toLowerCase()));

class Room {
  #name;
  constructor(name) {
    this.#name = name;
  }
  get name() {
    return this.#name;
  }
}

test.each([
  ['throws on what it gives', HOST, HOSTS],
  ['would change it again', lowered((it) => `room/${it}`), ROOMS],
  ['makes a number of it', z.string().transform(Number), ['5', '05', '6']],
  ['makes a set of it', z.array(z.string()).transform((it) => new Set(it)), [['a', 'b'], ['b', 'a', 'a'], ['c']]],
  [
    'makes an instance of it that has a JSON form',
    lowered((it) => ({ at: new URL(it) })),
    [HOSTS[0], 'HTTPS://a.test', HOSTS[2]],
  ],
  ['takes it for none', lowered((it) => (it.startsWith('any') ? undefined : it)), ['any', 'anywhere', 'a-2']],
])('at most one effect: two spellings are not two calls if the schema %s', async (_, schema, [one, same, other]) => {
  const { world, rows, call } = await spelled(schema);
  const first = await call(one);
  const second = await call(same);
  expect(rows).toHaveLength(1);
  expect(second).toMatchObject({ status: 'rejected', message: expect.stringContaining(first.id) });
  expect([(await call(one)).status, (await call(other)).status, rows.length]).toEqual(['done', 'done', 2]);
  await world.close();
});

test('at most one effect: values that the schema respells only together are not a second call', async () => {
  const input = z
    .object({ from: z.string(), to: z.string() })
    .refine(({ from, to }) => from !== to)
    .transform(({ from, to }) => (from < to ? { from, to } : { from: to, to: from }));
  const { world, rows } = await spelled(undefined, ['from', 'to'], { input, unchecked: ['from', 'to'] });
  await callThrough(world, { name: 'book', input: { from: 'a', to: 'b' } });
  const { message } = await callThrough(world, { name: 'book', input: { from: 'b', to: 'a' } });
  expect(rows).toHaveLength(1);
  expect(message).toContain('input.from: Give it as a. input.to: Give it as b.');
  await world.close();
});

test('values that have lapsed are free for any spelling, which then has them', async () => {
  const { world, rows, call } = await spelled(HOST, { by: ['room'], within: '1d' });
  const statuses = [];
  for (const [one, other] of [HOSTS, HOSTS, [HOSTS[1], HOSTS[0]]]) {
    statuses.push((await call(one)).status, (await call(other)).status);
    await world.advance('25h');
  }
  expect([statuses, rows.length]).toEqual([['done', 'rejected', 'done', 'rejected', 'done', 'rejected'], 3]);
  await world.close();
});

test.each([
  ['is known to have written nothing frees its values for', {}, 'done', 2],
  ['may yet show keeps its values from', { contract: 'none', read: undefined }, 'rejected', 1],
])('a refused call that %s another spelling', async (_, more, status, sends) => {
  const send = jest.fn(() => rejected('Full.'));
  const { world, rows, call } = await spelled(HOST, ['room'], { send, ...more });
  expect((await call(HOSTS[0])).status).toBe('rejected');
  send.mockImplementation((_, { key }) => void rows.push({ key, booked: true }));
  expect([(await call(HOSTS[1])).status, send.mock.calls.length]).toEqual([status, sends]);
  await world.close();
});

test.each([[[]], [[HOSTS[1]]]])(
  'at most one effect: a refused call of another spelling does not hide the one that wrote, after %j',
  async (earlier) => {
    const send = jest.fn((_, { key }) => void rows.push({ key, booked: true }));
    const { world, rows, call, keepFor } = await spelled(HOST, { by: ['room'], within: '1d' }, { send });
    for (const room of earlier) await call(room).then(() => world.advance('2d'));
    const first = await call(HOSTS[0]);
    await world.advance('2d');
    send.mockImplementationOnce(() => rejected('Full.'));
    expect((await call(HOSTS[1])).status).toBe('rejected');
    await keepFor('3d');
    expect(await call(HOSTS[1])).toMatchObject({ status: 'rejected', message: expect.stringContaining(first.id) });
    expect([(await call(HOSTS[0])).id, rows.length]).toEqual([first.id, earlier.length + 1]);
    await world.close();
  },
);

test('at most one effect: an erasure frees no values for another spelling', async () => {
  const { world, rows, call } = await spelled(z.string().meta({ personal: true }).pipe(HOST));
  await world.must('erase', { id: (await call(HOSTS[0])).id });
  expect([(await call(HOSTS[1])).status, rows.length]).toEqual(['rejected', 1]);
  await world.close();
});

test.each([
  ['makes functions of them', lowered((it) => () => it)],
  ['makes instances that hide them', lowered((it) => new Room(it))],
  ['leaves them out', undefined, { input: z.object({ room: z.string() }).transform(() => ({ by: 'web' })) }],
])('two values are two calls if the schema %s', async (_, schema, more = {}) => {
  const { world, rows, call } = await spelled(schema, ['room'], more);
  for (const room of ['A-1', 'A-2']) await call(room);
  expect(rows).toHaveLength(2);
  await world.close();
});

test('an erasure leaves no digest of what the schema made of personal values that are free', async () => {
  const personal = z.string().meta({ personal: true }).pipe(HOST);
  const { world, call } = await spelled(personal, { by: ['room'], within: '1d' });
  const taken = () => world.ledger.sql.selectFrom('taken_values').selectAll().execute();
  const { id } = await call(HOSTS[0]);
  expect(await taken()).toHaveLength(3);
  await world.advance('25h');
  await world.must('erase', { id });
  expect([await taken(), (await call(HOSTS[1])).status]).toEqual([[], 'done']);
  await world.close();
});

test('at most one effect: a value that the schema takes for none is not a second call', async () => {
  const { world, rows, call } = await spelled(z.optional(lowered((it) => (it === 'any' ? undefined : it))));
  expect((await call('any')).message).toContain('input.room: Leave it out.');
  expect([(await call(undefined)).status, (await call('any')).status, rows.length]).toEqual(['done', 'rejected', 1]);
  await world.close();
});

test('at most one effect: of two spellings that are open at once, one is sent', async () => {
  const { world, rows, call } = await spelled(HOST);
  const release = world.hold('execute');
  for (const host of HOSTS.slice(0, 2)) expect((await call(host)).status).toBe('pending');
  release();
  await world.run();
  expect(rows).toHaveLength(1);
  await world.close();
});

describe.each([
  [
    'a list with no key',
    { where: undefined, unchecked: ['room'] },
    (rows) => rows.map((_, id) => ({ id, booked: true })),
  ],
  ['a list with no key and no ids', { where: undefined }, (rows) => rows.map(() => ({ booked: true }))],
  ['one record', { where: () => ({ id: 'hall' }) }, (rows) => ({ id: 'hall', booked: rows.length > 0 })],
])("another spelling is neither done nor in doubt by the first one's record in %s", (_, more, show) => {
  test.each([true, false])('(open at once: %s)', async (isAtOnce) => {
    const { world, rows, call } = await spelled(HOST, ['room'], { ...more, read: () => show(rows) });
    const release = isAtOnce ? world.hold('execute') : () => {};
    const ids = [(await call(HOSTS[0])).id, (await call(HOSTS[1])).id];
    release();
    await world.advance('5m');
    const statuses = await Promise.all(ids.map(async (id) => (await world.status(id)).status));
    expect([statuses.sort(), rows.length]).toEqual([['DISCHARGED', 'FAILED'], 1]);
    await world.close();
  });
});

test('a call that an earlier release sent in a spelling that is now refused is still read', async () => {
  const input = z.object({ room: z.optional(z.string().transform((it) => it || undefined)) });
  const reader = await toolConnector({ input, once: ['room'], read: () => ({ booked: true }) }).reader({});
  const reading = await reader.read({ input: { room: '' }, key: 'k' }, { signal: new AbortController().signal });
  expect(reading).toEqual({ ok: true, records: [{ booked: true }] });
});

test('a call that is sent again is not in its own way', async () => {
  const send = jest.fn((_, { key }) => void rows.push({ key, booked: true })).mockReturnValueOnce(unsent('Busy.'));
  const { world, rows, call } = await spelled(HOST, ['room'], { send });
  await call(HOSTS[0]);
  await world.advance('5m');
  expect([(await call(HOSTS[0])).status, rows.length]).toEqual(['done', 1]);
  await world.close();
});

test.each([
  ['a text', z.string(), 'A-1'],
  ['an object', z.object({ floor: z.int(), wing: z.optional(z.string()) }), { floor: 1 }],
  ['a default', z.string().default('A-1'), undefined],
  ['a field that is left out', z.optional(z.string()), undefined],
  [
    'a text, and changes another field',
    undefined,
    'A-1',
    { input: z.object({ room: z.string() }).transform((it) => ({ ...it, by: 'web' })) },
  ],
])('a call takes nothing more if its schema leaves alone %s', async (_, schema, room, more = {}) => {
  const { world, call } = await spelled(schema, ['room'], more);
  expect((await call(room)).status).toBe('done');
  expect(await world.ledger.sql.selectFrom('taken_values').selectAll().execute()).toHaveLength(1);
  await world.close();
});
