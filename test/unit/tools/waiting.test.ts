import { watchChanges } from '../../../src/wakeups/changes.js';
import { movedOfThree, REFUND, refundTool } from '../../support/tools.js';
import { until } from '../../support/until.js';
import { createWorld, type World } from '../../support/world.js';

let world: World, stopping: AbortController, waits: number;
beforeEach(async () => {
  // The watcher's timers are real, so the world's clock starts at the real time.
  world = await createWorld({ startMs: Date.now() });
  stopping = new AbortController();
  waits = 0;
  const awaitChange = watchChanges(world.ledger, stopping.signal);
  Object.assign(world.contexts.api, { awaitChange: (...args) => ((waits += 1), awaitChange(...args)) });
  await world.apply(refundTool());
});
afterEach(async () => {
  stopping.abort();
  await world.close();
});

async function waitingCall(who?) {
  const answer = world.call('callTool', { name: 'refund', input: REFUND, wait: '50s' }, who);
  await until(() => waits > 0);
  return { answer };
}

test('a caller is answered when the verdict is in the ledger', async () => {
  const { answer } = await waitingCall();
  await world.run();
  expect(await answer).toMatchObject({ value: { status: 'done', repeated: false } });
});

test('of several logs that callers wait on, only the one that has moved is found', async () => {
  expect(await movedOfThree(world)).toEqual([1]);
});

test('a caller is told "pending" when its time is up, or the server stops', async () => {
  const { answer } = await waitingCall();
  expect(await world.must('callTool', { name: 'refund', input: REFUND, wait: '20ms' })).toMatchObject({
    status: 'pending',
  });
  stopping.abort();
  expect(await answer).toMatchObject({ value: { status: 'pending' } });
});

test('a token that was replaced during the wait is not given the result', async () => {
  const { answer } = await waitingCall(await world.addAgent('helper', ['support']));
  await world.must('rotateToken', { name: 'helper' });
  await world.run();
  expect(await answer).toMatchObject({ code: 'UNAUTHENTICATED' });
  expect(world.provider.count('refunds')).toBe(1);
});
