/** A call that is given up runs its own compensation, and another tool may undo it too. */
import { applyRetention } from '../../../src/calls/retention.js';
import { addingStep, callThrough, refundTool } from '../../support/tools.js';
import { createWorld, memoryConnector, type Fault, type World } from '../../support/world.js';

let world: World;
afterEach(() => world.close());

const SEAT = { seat: '7A' };
const { effect, contract } = addingStep('release', 'releases', ['seat']);
const FINANCE = { approval: { group: 'finance' } };

/** A booking stays open for its recheck, or with `pays`, for the approval of a second step. */
async function setUp({
  pays = false,
  byResult = false,
  cancelStep = {},
  personal = false,
  retention = {},
  late = false,
} = {}) {
  world = await createWorld({ config: { connectors: { bank: memoryConnector() }, retention } });
  await world.addPrincipal('fin', 'approver', { groups: ['finance'] });
  const tool = (kind, steps, rest = {}) =>
    world.apply(
      refundTool({ kind, title: kind, once: ['seat'], input: { seat: { type: 'string', personal } }, steps, ...rest }),
    );
  const booking = addingStep('booking', 'bookings', ['seat'], { compensation: { effect, contract }, recheck: '6h' });
  const paying = addingStep('pay', 'payments', ['seat'], { needs: ['booking'], ...FINANCE });
  await tool('book', pays ? [booking, paying] : [booking]);
  const undoes = byResult ? { tool: 'book', match: { seat: 'result.booking' } } : 'book';
  const register = () =>
    tool('cancel', [addingStep('cancellation', 'cancellations', ['seat'], cancelStep)], { undoes });
  if (!late) await register();
  const { id } = await book();
  const input = byResult ? { seat: world.provider.rows('bookings')[0].id } : SEAT;
  async function undo() {
    if (late) await register();
    await world.advance('1s');
    const outcome = await world.call('callTool', { name: 'cancel', input });
    await world.advance('1s');
    return outcome;
  }
  return { id, undo };
}
const book = () => callThrough(world, { name: 'book', input: SEAT });
async function giveUp(id: string) {
  await world.must('cancel', { id });
  await world.advance('1h');
}
const counts = () => ['releases', 'cancellations'].map((it) => world.provider.count(it));

describe.each([{}, { byResult: true }, { pays: true }])('at most one effect: with %j', (options) => {
  test('a compensation is not sent after a tool has undone the call', async () => {
    const { id, undo } = await setUp(options);
    await undo();
    await giveUp(id);
    expect(counts()).toEqual([0, 1]);
    expect(await world.blockers(id)).toEqual(['OUTCOME_UNKNOWN']);
    expect(JSON.stringify(await world.events(id, 'notice_raised'))).toContain('may have undone it');
    await world.must('resolve', { id, then: 'happened', finding: 'The seat is free.' });
    await world.advance('1h');
    expect([(await world.proof(id)).status, ...counts()]).toEqual(['CANCELLED', 0, 1]);
  });

  test('a tool does not undo a call after its compensation', async () => {
    const { id, undo } = await setUp(options);
    await giveUp(id);
    const outcome = await undo();
    expect(counts()).toEqual([1, 0]);
    expect(outcome).toMatchObject({ code: 'WRONG_STATE', message: expect.stringContaining('has been undone') });
  });

  test('a tool does not undo a call while its compensation may land', async () => {
    const { id, undo } = await setUp(options);
    world.provider.script('releases', { type: 'drop-then-commit', ms: 2 * 3_600_000 });
    await giveUp(id);
    const outcome = await undo();
    await world.advance('2h');
    expect(counts()).toEqual([1, 0]);
    expect(outcome).toMatchObject({ code: 'NOT_READY' });
  });
});

test('at most one effect: a call whose later step is stopped by its deadline is not undone twice', async () => {
  const { undo } = await setUp({ pays: true });
  await undo();
  await world.jump('25h');
  await world.advance('1h');
  expect(counts()).toEqual([0, 1]);
});

test.each([{}, { late: true }, { late: true, byResult: true }])(
  'at most one effect: an erasure does not hide a compensation from a tool with %j',
  async (options) => {
    const { id, undo } = await setUp({ ...options, personal: true, retention: { eraseAfter: '2d' } });
    await giveUp(id);
    await world.jump('3d');
    await applyRetention(world.contexts.api);
    await undo();
    expect(counts()).toEqual([1, 0]);
  },
);

test('a compensation waits for an undoing call, and is sent once that has written nothing', async () => {
  const { id, undo } = await setUp({ cancelStep: FINANCE });
  const { value } = await undo();
  await giveUp(id);
  expect(counts()).toEqual([0, 0]);
  await giveUp(value.id);
  expect([(await world.proof(id)).status, ...counts()]).toEqual(['CANCELLED', 1, 0]);
});

test('each new booking can be undone, in either way', async () => {
  const { id, undo } = await setUp();
  await giveUp(id);
  await book();
  await undo();
  expect(counts()).toEqual([1, 1]);
  await giveUp((await book()).id);
  await undo();
  expect([world.provider.count('bookings'), ...counts()]).toEqual([3, 2, 1]);
});

test('a tool undoes a call whose compensation was refused, once that call is closed', async () => {
  const { id, undo } = await setUp();
  world.provider.script('releases', 'reject', 'reject', 'reject');
  await giveUp(id);
  await world.must('resolve', { id, then: 'close', finding: 'I will cancel it.' });
  await world.advance('1m');
  await undo();
  expect(counts()).toEqual([0, 1]);
});

describe.each([false, true])('a cancellation is given up after a new booking, with byResult %s', (byResult) => {
  async function restoresAfter(...faults: Fault[]) {
    const { effect, contract } = addingStep('restore', 'restores', ['seat']);
    const { undo } = await setUp({ byResult, cancelStep: { compensation: { effect, contract }, recheck: '6h' } });
    const { value } = await undo();
    world.provider.script('bookings', ...faults);
    await book();
    await giveUp(value.id);
    return [world.provider.count('bookings'), world.provider.count('restores'), ...(await world.blockers(value.id))];
  }

  test('at most one effect: the first booking is not restored', async () => {
    expect(await restoresAfter()).toEqual([2, 0, 'OUTCOME_UNKNOWN']);
  });

  test('it is restored if the new one wrote nothing', async () => {
    expect(await restoresAfter('reject')).toEqual([1, 1]);
  });
});
