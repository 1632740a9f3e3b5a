/** What only Temporal's real SDK can do to a run. The simulator has the same loop, but not that. */
import { mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { NativeConnection, Worker } from '@temporalio/worker';
import { DEFAULT_TENANT, MAX_UNREPLAYABLE_MS } from '../../src/model/limits.js';
import { createWaker } from '../../src/wakeups/waker.js';
import { Random } from '../simulation/random.js';
import { payment } from '../support/payment.js';
import { startProvider } from '../support/provider.js';
import { unreplayable } from '../support/replay.js';
import { startStack } from '../support/stack.js';
import { addingStep, refundTool } from '../support/tools.js';

const OBLIGATIONS = 80;
const AT_ONCE = 4;

let bank, stack, agent, client;

beforeAll(async () => {
  bank = await startProvider();
  const config = { connectors: { bank: bank.connector() }, temporal: { maxHistoryEvents: 20 } };
  stack = await startStack({ config, env: bank.env });
  [agent, client] = await Promise.all([stack.addAgent('payer', ['pay']), stack.temporal()]);
  await stack.apply(payment('job'));
  const steps = [addingStep('first', 'first', ['amount']), addingStep('pay', 'tool', ['amount'])];
  await stack.apply(refundTool({ kind: 'tool', title: 'Pay', once: ['amount'], input: { amount: 'integer' }, steps }));
});
afterAll(() => Promise.all([stack?.close(), bank?.close()]));

// No query: one that is followed by an update during the first local activity makes the SDK misread the history.
const MESSAGES = [
  (run) => run.signal('wake', null),
  (run) => run.signal('wake', 'pay'),
  (run) => run.signal('wake', 'first'),
  (run) => run.signal('renegotiate', { due: '40d', reason: 'A signal.' }),
  (run) => run.executeUpdate('renegotiate', { args: [{ due: '50d', reason: 'An update.' }] }),
];

/** Resolves once its run has closed. The amount tells its writes apart. */
async function disturbed(amount: number) {
  const random = new Random(amount);
  const [id, kind] = [`o-${amount}`, random.pick(['job', 'tool'])];
  const options = { taskQueue: 'surety', workflowId: id, args: [{ kind, input: { amount } }] };
  const run = await client.workflow.start('obligation', options);
  const { act } = kind === 'job' ? await agent.untilReady(id, 'pay') : {};
  const messages = Array.from({ length: random.int(2, 8) }, () => random.pick(MESSAGES));
  if (random.chance(0.2)) messages.push(() => run.cancel());
  const delayed = (send) => sleep(random.spanMs(1, 150)).then(() => send(run));
  // A message that comes too late is refused, which is no fault.
  await Promise.allSettled([...messages.map(delayed), act && delayed(() => agent.call('act', act))]);
  const { status } = await stack.untilStatus(id, ({ status }) => status !== 'OPEN');
  await stack.until(async () => (await run.describe()).status.name !== 'RUNNING');
  return { id, status, writes: bank.writes(kind).filter(({ body }) => body.amount === amount).length };
}

async function historiesOf(id: string, runId?: string) {
  const history = await client.workflow.getHandle(id, runId).fetchHistory();
  const earlier = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  return [{ name: id, history }, ...(earlier ? await historiesOf(id, earlier) : [])];
}

test('at most one effect: whenever its messages arrive, every run closes and replays', async () => {
  const ends = [];
  let begun = 0;
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      while (begun < OBLIGATIONS) ends.push(await disturbed((begun += 1)));
    }),
  );
  expect(ends.filter(({ status, writes }) => writes > 1 || (status === 'DISCHARGED' && writes === 0))).toEqual([]);
  const histories = await Promise.all(ends.map(({ id }) => historiesOf(id)));
  expect(await unreplayable(histories.flat())).toEqual([]);
});

const IMPOSTOR = `
import { executeChild, sleep } from '@temporalio/workflow';
export const obligation = () => sleep('9d');
export const parent = () => executeChild('obligation', { workflowId: 'child', taskQueue: 'surety' });`;

/** A worker whose `obligation` is other code, so that no orchestrator can replay what it has run. */
async function withImpostor(work: () => Promise<unknown>) {
  const dir = mkdtempSync(join(stack.dir, 'impostor-'));
  const workflowsPath = join(dir, 'workflows.js');
  symlinkSync(resolve('node_modules'), join(dir, 'node_modules'));
  writeFileSync(workflowsPath, IMPOSTOR);
  const connection = await NativeConnection.connect({ address: stack.processes.temporalAddress });
  await stack.processes.stop('orchestrator');
  await (await Worker.create({ connection, taskQueue: 'surety', workflowsPath, maxCachedWorkflows: 0 })).runUntil(work);
  await connection.close();
  await stack.processes.start('orchestrator');
}

test('a run that cannot be replayed is given time and then replaced, unless it has a parent or was cancelled', async () => {
  const ids = ['stuck', 'child', 'cancelled'];
  const runOf = (id: string) => client.workflow.getHandle(id);
  const eventsOf = async (id: string) =>
    (
      await runOf(id)
        .fetchHistory()
        .catch(() => ({}))
    ).events ?? [];
  const untilEvent = (id: string, key: string) => stack.until(async () => (await eventsOf(id)).some((it) => it[key]));
  await withImpostor(async () => {
    await client.workflow.start('parent', { taskQueue: 'surety', workflowId: 'parent' });
    await untilEvent('child', 'timerStartedEventAttributes');
    for (const id of ids) await stack.start(id, 'job', { amount: 0 });
    for (const id of ids) await untilEvent(id, 'timerStartedEventAttributes');
  });
  await runOf('cancelled').cancel();

  /** What the api would do in a while. */
  async function lookIn(ms: number, id: string) {
    let warning = '';
    const logger = { warn: (message: string) => (warning = message) };
    const waker = createWaker({ config: stack.config, logger, now: () => Date.now() + ms }, client);
    return { isLost: await waker.isLost({ tenant: DEFAULT_TENANT, id }), warning };
  }
  const lookLater = (id: string) =>
    stack.until(() => lookIn(MAX_UNREPLAYABLE_MS, id).then((seen) => seen.warning && seen));
  for (const id of ['child', 'cancelled'])
    expect(await lookLater(id)).toEqual({ isLost: false, warning: expect.stringContaining('until you terminate it') });
  await untilEvent('stuck', 'workflowTaskFailedEventAttributes');
  await stack.until(async () => (await runOf('stuck').describe()).raw.pendingWorkflowTask?.attempt > 1);
  expect(await lookIn(0, 'stuck')).toEqual({ isLost: false, warning: '' });
  expect((await lookLater('stuck')).isLost).toBe(true);

  await stack.untilEvent('stuck', 'notice_raised');
  await agent.act('stuck', 'pay');
  await stack.untilStatus('stuck', 'DISCHARGED');
  expect(bank.count('job', { amount: 0 })).toBe(1);
  for (const id of ['child', 'cancelled']) expect((await runOf(id).describe()).status.name).toBe('RUNNING');
});
