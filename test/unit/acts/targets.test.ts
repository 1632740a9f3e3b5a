import { afterEach, describe, expect, test } from '@jest/globals';
import { targetsOf } from '../../../src/connectors/targets.js';
import { connector } from '../../../src/schemas/config-connector.js';
import { openActs, writing } from '../../support/acts-world.js';
import { IDEMPOTENT } from '../../support/world.js';
import { MEMORY_URL } from '../../support/world/provider.js';

const SANDBOX = { address: MEMORY_URL, account: 'sandbox' };
const LIVE = { address: MEMORY_URL, account: 'live' };
const pay = (more = {}, clause = {}) => writing('pay', { amount: 5 }, more, clause);

async function open(steps, faults = []) {
  const opened = await openActs(steps, {}, { connector: { account: 'sandbox', boundary: IDEMPOTENT }, faults });
  const point = (account: string, name = 'bank') => void (opened.world.config.connectors[name].account = account);
  return { ...opened, point };
}

test('the approver, the claim and the attestation all name the target', async () => {
  const { world, act, decide, ending } = await open([pay({ approval: { group: 'office' } })]);
  expect((await decide('pay')).target).toEqual(SANDBOX);
  await act('pay');
  expect((await world.events('o', 'claimed'))[0].data.target).toEqual(SANDBOX);
  expect((await world.events('o', 'attested'))[0].data.targets).toEqual({ bank: SANDBOX });
  expect(await ending()).toBe('DISCHARGED');
});

test('a change before anything was approved or sent needs nobody', async () => {
  const { world, act, point, ending } = await open([pay()]);
  point('live');
  await act('pay');
  expect((await world.events('o', 'claimed'))[0].data.target).toEqual(LIVE);
  expect(await ending()).toBe('DISCHARGED');
});

test('what was approved for one target goes to another only with an operator and a new approval', async () => {
  const { world, bank, act, decide, accept, point, told, ending } = await open([
    pay({ approval: { group: 'office' } }),
  ]);
  await decide('pay');
  point('live');
  await act('pay');
  expect(await told()).toEqual(['TARGET_CHANGED']);
  await accept();
  expect(await world.blockers('o')).toEqual(['AWAITING_APPROVAL']);
  expect(bank.writes('pay')).toEqual([]);
  expect((await decide('pay')).target).toEqual(LIVE);
  expect(await ending()).toBe('DISCHARGED');
});

test('a lost request is not sent again to another target, whose provider does not know its key', async () => {
  const { world, bank, act, accept, point } = await open([pay()], ['lose-request']);
  await act('pay');
  point('live');
  await world.advance('1h');
  expect(await world.blockers('o')).toContain('TARGET_CHANGED');
  await accept();
  await world.advance('1h');
  expect(bank.writes('pay')).toHaveLength(1);
  expect(await world.blockers('o')).toEqual(['OUTCOME_UNKNOWN']);
});

test('with the connector put back, the work goes on by itself', async () => {
  const { world, bank, act, point, ending } = await open([pay()], ['lose-request']);
  await act('pay');
  point('live');
  await world.advance('1m');
  point('sandbox');
  await world.advance('2h');
  expect(bank.count('pay')).toBe(1);
  expect(await ending()).toBe('DISCHARGED');
});

test.each([
  ['the connector that wrote', 'bank'],
  ['a connector that only reads', 'books'],
])('a record in another system verifies nothing until the change of %s is accepted', async (_name, name) => {
  const { world, bank, act, accept, point, ending } = await open([pay({}, { connector: name })]);
  bank.reads('pay', 'down');
  await act('pay');
  bank.reads('pay', 'up');
  point('live', name);
  await world.advance('1h');
  expect((await world.status('o')).steps[0].verdict).toBe('INCONCLUSIVE');
  expect(await world.blockers('o')).toContain('TARGET_CHANGED');
  await accept();
  expect(await ending()).toBe('DISCHARGED');
});

test('a compensation does not go to another system than its step did, unasked', async () => {
  const { id, ...compensation } = writing('reversal', { amount: 5 });
  const { world, bank, act, accept, point, thenRun, ending } = await open([
    pay({ compensation }),
    writing('later', { n: 1 }),
  ]);
  await act('pay');
  point('live');
  await thenRun(world.must('cancel', { id: 'o' }));
  expect(bank.writes(String(id))).toEqual([]);
  expect(await world.blockers('o')).toEqual(['TARGET_CHANGED']);
  await accept();
  expect(await ending()).toBe('CANCELLED');
});

describe('an address', () => {
  afterEach(() => void delete process.env.TARGET_URL);
  const addressOf = (written, side: 'read' | 'write' = 'write') =>
    targetsOf({ connectors: { it: connector.parse(written) } } as never, ['it', 'unknown'], side).it?.address;
  const database = (url: string) => ({ type: 'postgres', read: { url }, write: { url } });

  test.each([
    [{ type: 'http', baseUrl: 'HTTPS://Api.Example.com:443/v1/' }, 'https://api.example.com/v1'],
    [
      { type: 'http', baseUrl: 'https://hooks.example/hunter2hunter2hunter2' },
      expect.stringMatching(/example\/#\w{12}$/),
    ],
    [database(['postgres://app', 'hunter@2@db:5432/shop?password=hunter2'].join(':')), 'postgres://db:5432/shop'],
    [database('postgresql://app@/shop?host=/run/pg&port=5433'), 'postgres:///run/pg:5433/shop'],
    [{ type: 'git', url: 'https://bot:hunter2@git.example/a/b.git' }, 'https://git.example/a/b.git'],
    [{ type: 'git', url: 'git@git.example:a/b.git' }, 'git.example:a/b.git'],
    [
      { type: 'custom', module: './q.js', write: { url: 'amqp://u:hunter2@mq:5672/x', key: 'hunter2' } },
      'custom:./q.js amqp://mq:5672',
    ],
    [{ type: 'custom', module: './q.js', baseUrl: 'https://live.example/v1' }, 'custom:./q.js https://live.example/v1'],
  ])('of %j holds no credential', (written, address) => {
    expect(addressOf(written)).toEqual(address);
  });

  test("of an MCP command changes with one side's own environment", () => {
    const at = (host: string) => ({ type: 'mcp', command: ['server'], write: { env: { DB_HOST: host } } });
    expect(addressOf(at('staging'))).not.toBe(addressOf(at('live')));
    expect(addressOf(at('staging'), 'read')).toBe(addressOf(at('live'), 'read'));
  });

  test('from a variable shows its host, hides its path, and is unknown to a role that lacks it', () => {
    const written = { type: 'http', baseUrl: '${env.TARGET_URL}' };
    expect(addressOf(written)).toBeUndefined();
    const addresses = ['hunter2', 'hunter3'].map((token) => {
      process.env.TARGET_URL = `https://hooks.example/${token}`;
      return addressOf(written);
    });
    expect(addresses[0]).toMatch(/^https:\/\/hooks\.example\/#\w{12}$/);
    expect(addresses[1]).not.toBe(addresses[0]);
  });
});
