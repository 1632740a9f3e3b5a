import { expect, test } from '@jest/globals';
import { WorkflowNotFoundError } from '@temporalio/client';
import { DEFAULT_TENANT } from '../../../src/model/limits.js';
import { createWaker } from '../../../src/wakeups/waker.js';
import { until } from '../../support/until.js';
import { ID, startPayment } from '../../support/wallet.js';

/** What the waker asks of a Temporal in which only the run "live" takes signals, until it has reached a run. */
async function asked(adopter: string, step?: string) {
  const { world, agent } = await startPayment();
  await world.activities.adopt(ID, null, { runId: adopter, sendByMs: 0 });
  const calls: string[] = [];
  const workflow = {
    start: async () => (calls.push('start'), { firstExecutionRunId: 'new' }),
    getHandle: (workflowId, runId) => ({
      async signal() {
        calls.push(`signal ${runId}`);
        if (runId !== 'live') throw new WorkflowNotFoundError('', workflowId, runId);
      },
    }),
  };
  const client = { workflow, withDeadline: (_, call) => call().finally(() => calls.push('done')) };
  world.contexts.api.wake = createWaker(world.contexts.api, client).wake;
  if (step) await agent.act(ID, step);
  else world.contexts.api.wake({ tenant: DEFAULT_TENANT, id: ID });
  await until(() => calls.includes('done'));
  await world.close();
  return calls.slice(0, -1);
}

test('an act reaches the run that adopted its obligation with one call', async () => {
  expect(await asked('live', 'pay')).toEqual(['signal live']);
});

test('where that run has gone, a new one is started', async () => {
  expect(await asked('gone', 'pay')).toEqual(['signal gone', 'start']);
});

test('neither an empty id nor the sweep takes the word of an adopter', async () => {
  expect([await asked('', 'pay'), await asked('live')]).toEqual([['start'], ['start']]);
});

test('an act wakes its run once, and one that is refused wakes nothing', async () => {
  const { world, agent } = await startPayment();
  const woken = [];
  world.contexts.api.wake = (_, news) => woken.push(news?.act.step);
  const act = await agent.actInput(ID, 'pay');
  await agent.call('act', act);
  expect(await agent.call('act', { ...act, epoch: act.epoch + 1 })).toMatchObject({ code: 'FENCED' });
  expect([woken, (await world.events(ID, 'refused')).length]).toEqual([['pay'], 1]);
  await world.close();
});
