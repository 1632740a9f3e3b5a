/** The box is in real time. A send that the provider holds cannot end within it, so nothing here depends on speed. */
import { describe, expect, jest, test } from '@jest/globals';
import { adopt } from '../../../src/activities/adoption.js';
import { boxedSends } from '../../../src/activities/boxed-sends.js';
import { dueForSweep } from '../../../src/ledger/obligations.js';
import { SEND_BOX_MS, SLOTS_WITHOUT_BOX, USUAL_TASK_SLOTS } from '../../../src/model/limits.js';
import { addingStep, REFUND, refundTool } from '../../support/tools.js';
import { until } from '../../support/until.js';
import { ID, startPayment } from '../../support/wallet.js';
import { createWorld, memoryConnector } from '../../support/world.js';

async function acted(...faults) {
  const { world, agent } = await startPayment();
  await world.start('other', 'payment', { amount: 5 });
  world.provider.script('transfers', ...faults);
  for (const id of [ID, 'other']) await agent.act(id, 'pay');
  const untilClaimed = (id) => until(async () => (await world.events(id, 'claimed')).length === 1);
  return { world, untilClaimed, sends: boxedSends(world.contexts.orchestrator, world.writers) };
}

async function withTimersStopped(work) {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });
  try {
    return await work();
  } finally {
    jest.useRealTimers();
  }
}

test('a quick send is over within its box, and its look is due by any clock', async () => {
  const { world, sends } = await acted();
  const { agenda } = await withTimersStopped(() => sends.begin(ID, 'pay'));
  expect(agenda).toContainEqual(expect.objectContaining({ name: 'verify', atMs: 0 }));
  expect(world.provider.count('transfers')).toBe(1);
});

test('a slow send outlives its box, and whoever finishes it gets its reply without sending again', async () => {
  const { world, sends, untilClaimed } = await acted('hold-before-commit');
  expect(await sends.begin(ID, 'pay')).toBeNull();
  await untilClaimed(ID);
  expect(await sends.begin(ID, 'pay')).toBeNull();
  const finished = sends.finish(ID, 'pay');
  world.provider.release('transfers');
  expect((await finished).agenda).toContainEqual(expect.objectContaining({ name: 'verify', atMs: world.now() }));
  expect([world.provider.count('transfers'), (await world.events(ID, 'claimed')).length]).toEqual([1, 1]);
});

test('where another orchestrator has answered the run, the reply is still recorded before a stop, and the run is woken', async () => {
  const { world, sends, untilClaimed } = await acted('hold-before-commit');
  await sends.begin(ID, 'pay');
  await untilClaimed(ID);
  await boxedSends(world.contexts.orchestrator, world.writers).finish(ID, 'pay');
  const drained = sends.drain().then(() => world.events(ID, 'replied'));
  world.provider.release('transfers');
  expect(await drained).toMatchObject([{ data: { class: 'acknowledged' } }]);
  expect(await dueForSweep(world.ledger, world.now(), 10)).toMatchObject([{ id: ID }]);
  expect(world.provider.count('transfers')).toBe(1);
});

test('while a connector is slow, its next send holds its run back for no time', async () => {
  const { world, sends, untilClaimed } = await acted('hold-before-commit', 'hold-before-commit');
  await withTimersStopped(async () => {
    const first = sends.begin(ID, 'pay');
    await new Promise(setImmediate);
    jest.advanceTimersByTime(SEND_BOX_MS);
    expect([await first, await sends.begin('other', 'pay')]).toEqual([null, null]);
  });
  await untilClaimed('other');
  world.provider.release('transfers');
  await sends.drain();
  expect(world.provider.count('transfers')).toBe(2);
});

test('a crowd of slow sends leaves the worker slots for other runs', async () => {
  const { world, agent } = await startPayment();
  const ids = Array.from({ length: USUAL_TASK_SLOTS - SLOTS_WITHOUT_BOX + 1 }, (_, index) => `crowd-${index}`);
  for (const id of ids) {
    await world.start(id, 'payment', { amount: 5 });
    await agent.act(id, 'pay');
  }
  const sends = boxedSends(world.contexts.orchestrator, world.writers);
  await withTimersStopped(async () => {
    const answers = await Promise.all(ids.map((id) => sends.begin(id, 'pay')));
    expect(answers.map((view) => view === null)).toEqual(ids.map((id) => id === ids.at(-1)));
    await sends.drain();
    expect(await sends.begin(ID, 'pay')).not.toBeNull();
  });
  expect(world.provider.count('transfers')).toBe(ids.length);
});

test('a send that fails in its box is left to the regular activity', async () => {
  const { world, sends } = await acted();
  expect(await sends.begin('missing', 'pay')).toBeNull();
  await expect(sends.finish('missing', 'pay')).rejects.toThrow('has no obligation');
  expect(world.logs.join()).toContain('A send of \\"missing\\" failed.');
});

test('a send that has waited may have killed the last worker, so only the activity whose failures are counted opens its connector', async () => {
  const { world } = await acted();
  const open = jest.fn(world.writers.open);
  const sends = boxedSends(
    { ...world.contexts.orchestrator, now: () => world.now() + 10_000 },
    { ...world.writers, open },
  );
  expect(await withTimersStopped(() => sends.begin(ID, 'pay'))).toBeNull();
  expect(open).not.toHaveBeenCalled();
  await sends.finish(ID, 'pay');
  expect(world.provider.count('transfers')).toBe(1);
});

test('steps with no verdict between them do not hold their run back box after box', async () => {
  const world = await createWorld({ config: { connectors: { bank: memoryConnector() } } });
  const steps = [
    addingStep('refund', 'refunds', ['order'], { contract: 'none' }),
    addingStep('note', 'notes', ['order'], { contract: 'none', needs: ['refund'] }),
  ];
  await world.apply(refundTool({ steps }));
  const { id } = await world.must('callTool', { name: 'refund', input: REFUND });
  await adopt(world.contexts.orchestrator, id, null);
  const sends = boxedSends(world.contexts.orchestrator, world.writers);
  expect(await withTimersStopped(() => sends.begin(id, 'refund'))).toBeNull();
  const { agenda } = await sends.finish(id, 'refund');
  expect(agenda).toContainEqual(expect.objectContaining({ name: 'execute', target: 'note', atMs: 0 }));
  expect([world.provider.count('refunds'), world.provider.count('notes')]).toEqual([1, 0]);
  await world.close();
});

describe('as a run adopts a tool call', () => {
  async function adoptCall(leftMs: number, step = {}) {
    const world = await createWorld();
    await world.apply(refundTool({}, step));
    const { id } = await world.must('callTool', { name: 'refund', input: REFUND });
    const { value } = await withTimersStopped(() =>
      world.activities.adopt(id, null, { runId: 'run', sendByMs: world.now() + leftMs }),
    );
    const due = value.view.agenda.filter(({ atMs }) => atMs === 0).map(({ name }) => name);
    const sent = world.provider.count('refunds');
    await world.close();
    return { due, sent };
  }

  test('its request is sent, and the verifier is next', async () => {
    expect(await adoptCall(1)).toEqual({ due: ['verify'], sent: 1 });
  });

  test('nothing is sent once the run may have heard of a cancellation', async () => {
    expect(await adoptCall(0)).toEqual({ due: ['execute'], sent: 0 });
  });

  test('nothing is sent that needs approval', async () => {
    expect((await adoptCall(1, { approval: { group: 'finance' } })).sent).toBe(0);
  });
});
