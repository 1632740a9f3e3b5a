/** What a parent workflow or a bare client is told, where its start meets other work. */
import { spawn } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { payment } from '../support/payment.js';
import { startProvider } from '../support/provider.js';
import { startStack } from '../support/stack.js';
import { addingStep, REFUND, refundTool } from '../support/tools.js';

const WORKFLOWS = `
import { ApplicationFailure, workflowInfo } from '@temporalio/workflow';
import { callTool, runObligation } from ${JSON.stringify(resolve('dist/workflows/child.js'))};
export const call = (...args) => callTool(...args);
export const run = (...args) => runObligation(...args);
export async function runThenFail(...args) {
  const summary = await runObligation(...args);
  if (workflowInfo().attempt === 1) throw ApplicationFailure.retryable('The next step failed.');
  return summary;
}`;

const WORKER = `
import { NativeConnection, Worker } from '@temporalio/worker';
const connection = await NativeConnection.connect({ address: process.argv[2] });
await (await Worker.create({ connection, taskQueue: 'team', workflowsPath: process.argv[3] })).run();`;

let bank, stack, agent, client, team;

beforeAll(async () => {
  bank = await startProvider();
  stack = await startStack({ config: { connectors: { bank: bank.connector() } }, env: bank.env });
  [agent, client] = await Promise.all([stack.addAgent('payer', ['pay']), stack.temporal()]);
  const workflowsPath = join(stack.dir, 'workflows.js');
  writeFileSync(workflowsPath, WORKFLOWS);
  writeFileSync(join(stack.dir, 'team.mjs'), WORKER);
  symlinkSync(resolve('node_modules'), join(stack.dir, 'node_modules'));
  team = spawn(process.execPath, ['team.mjs', stack.processes.temporalAddress, workflowsPath], {
    cwd: stack.dir,
    stdio: 'ignore',
  });
});
afterAll(() => {
  team?.kill('SIGKILL');
  return Promise.all([stack?.close(), bank?.close()]);
});

const tool = (kind: string, once: unknown) =>
  refundTool({ kind, once, steps: [addingStep('refund', kind, ['order', 'sku', 'cents'])] });
const start = (workflowId: string, kind: string, input: unknown, more = {}) =>
  client.workflow.start('obligation', { taskQueue: 'surety', workflowId, args: [{ kind, input }], ...more });
const parent = (type: string, workflowId: string, args: unknown[], more = {}) =>
  client.workflow.execute(type, { taskQueue: 'team', workflowId, args, ...more });

const untilWaiting = (handle) =>
  stack.until(async () => (await handle.fetchHistory()).events.some((it) => it.timerStartedEventAttributes));

/** Starts a call whose request the provider holds, and a repeat that has seen it open. */
async function beginRepeat(kind: string, fate: string) {
  await bank.script(kind, fate);
  await start(`${kind}-1`, kind, REFUND);
  await bank.untilHeld(kind);
  const repeat = await start(`${kind}-2`, kind, REFUND);
  await untilWaiting(repeat);
  return { repeat };
}

test('at most one effect: a repeat that waited gets the earlier outcome, though "within" ran out before it looked again', async () => {
  await stack.apply(tool('brief', { by: ['order'], within: '1s' }));
  const { repeat } = await beginRepeat('brief', 'hold-before-commit');
  await bank.release('brief');
  const { call } = await repeat.result();
  expect(bank.count('brief')).toBe(1);
  expect(call).toMatchObject({ id: 'brief-1', status: 'done', repeated: true });
});

test('at most one effect: a repeat that waits stays one when a new version changes "once"', async () => {
  await stack.apply(tool('changed', ['order']));
  const { repeat } = await beginRepeat('changed', 'hold-before-commit');
  await stack.apply(tool('changed', ['order', 'sku']));
  await bank.release('changed');
  await repeat.result();
  expect(bank.count('changed')).toBe(1);
});

test('a repeat that waits is sent itself if the earlier call left nothing, and naming a call does not make one a repeat', async () => {
  await stack.apply(tool('freed', ['order']));
  await stack.call('pause', { connector: 'bank' });
  const first = await start('freed-1', 'freed', REFUND);
  await stack.untilBlocker('freed-1', 'PAUSED');
  const repeat = await start('freed-2', 'freed', REFUND);
  await untilWaiting(repeat);
  await first.cancel();
  await stack.untilStatus('freed-1', 'CANCELLED');
  await stack.call('resume', { connector: 'bank' });
  expect((await repeat.result()).call).toMatchObject({ id: 'freed-2', status: 'done', repeated: false });
  const args = [{ kind: 'freed', input: { ...REFUND, order: 'A-2' } }, { follows: 'freed-2' }];
  expect((await (await start('freed-3', '', {}, { args })).result()).call).toMatchObject({ id: 'freed-3' });
  expect(bank.rows('freed').map(({ order }) => order)).toEqual(['A-1', 'A-2']);
});

test('a call that conflicts does not end with the status of the earlier one', async () => {
  await stack.apply(tool('conflicting', ['order']));
  await (await start('conflicting-1', 'conflicting', REFUND)).result();
  const other = { ...REFUND, cents: 9000 };
  await expect((await start('conflicting-2', 'conflicting', other)).result()).rejects.toMatchObject({
    cause: { type: 'ALREADY_EXISTS' },
  });
  await expect(parent('run', 'runs', ['conflicting', other, { id: 'conflicting-3' }])).rejects.toMatchObject({
    cause: { cause: { type: 'ALREADY_EXISTS' } },
  });
  expect(await parent('call', 'calls', ['conflicting', other])).toMatchObject({ status: 'conflict' });
  expect(bank.rows('conflicting')).toMatchObject([{ cents: REFUND.cents }]);
});

test('a start with other input fails though the obligation is open and has no run, and the obligation goes on', async () => {
  await stack.apply(payment('runless'));
  const first = await start('runless', 'runless', { amount: 5 });
  await stack.untilEvent('runless', 'granted');
  await first.terminate();
  const other = await start('runless', 'runless', { amount: 500 }, { workflowIdConflictPolicy: 'TERMINATE_EXISTING' });
  const result = other.result().catch((error: unknown) => error);
  await stack.untilEvent('runless', 'refused');
  await agent.act('runless', 'pay');
  await stack.untilStatus('runless', 'DISCHARGED');
  expect(bank.rows('runless')).toMatchObject([{ amount: 5 }]);
  expect(await result).toMatchObject({ cause: { type: 'IDEMPOTENCY_CONFLICT' } });
});

test.each([
  ['yearly', { cronSchedule: '0 0 1 7 *' }],
  ['often', { cronSchedule: '@every 4s' }],
  ['delayed', { startDelay: '30d' }],
])('an obligation goes on while a start with other input waits under its id: %s', async (id, waiting) => {
  await stack.apply(payment(id));
  await start(id, id, { amount: 5 });
  await stack.untilEvent(id, 'granted');
  const other = await start(id, id, { amount: 500 }, { ...waiting, workflowIdConflictPolicy: 'TERMINATE_EXISTING' });
  await agent.act(id, 'pay');
  await stack.untilStatus(id, 'DISCHARGED');
  expect(bank.rows(id)).toMatchObject([{ amount: 5 }]);
  expect((await other.describe()).status.name).toBe('RUNNING');
});

test('an obligation that is opened under the id of a waiting cron workflow gets a run', async () => {
  await stack.apply(payment('later'));
  await start('later', 'later', { amount: 500 }, { cronSchedule: '0 0 1 7 *' });
  await stack.start('later', 'later', { amount: 5 });
  await agent.act('later', 'pay');
  await stack.untilStatus('later', 'DISCHARGED');
  expect(bank.rows('later')).toMatchObject([{ amount: 5 }]);
});

test('at most one effect: a delayed start with the same input becomes a second run of the obligation', async () => {
  await stack.apply(payment('twinned'));
  const delayed = await start('twinned', 'twinned', { amount: 5 }, { startDelay: '8s' });
  await stack.start('twinned', 'twinned', { amount: 5 });
  await untilWaiting(delayed);
  await agent.act('twinned', 'pay');
  // So that both runs try to send.
  await delayed.signal('wake', 'pay').catch(() => undefined);
  await stack.untilStatus('twinned', 'DISCHARGED');
  // Surety wakes only one of the two, and the other would wait for its timer.
  const runs = [delayed, client.workflow.getHandle('twinned~surety')];
  for (const run of runs) await run.signal('wake', null).catch(() => undefined);
  const results = await Promise.all(runs.map((run) => run.result()));
  expect([results.map(({ status }) => status), bank.count('twinned')]).toEqual([['DISCHARGED', 'DISCHARGED'], 1]);
});

test('a run whose delay was cut short, as the first release did to wake it, is the only run', async () => {
  await stack.apply(payment('hurried'));
  const delayed = await start('hurried', 'hurried', { amount: 5 }, { startDelay: '30d' });
  await client.workflow.signalWithStart('obligation', { taskQueue: 'surety', workflowId: 'hurried', signal: 'wake' });
  await stack.untilEvent('hurried', 'granted');
  await stack.call('cancel', { id: 'hurried' });
  await stack.untilStatus('hurried', 'CANCELLED');
  await expect(client.workflow.getHandle('hurried~surety').describe()).rejects.toThrow('not found');
  expect(await delayed.result()).toMatchObject({ status: 'CANCELLED' });
});

test('an obligation keeps its run under the spare id once the delayed start has failed', async () => {
  await stack.apply(payment('spared'));
  const delayed = await start('spared', 'spared', { amount: 500 }, { startDelay: '30d' });
  await stack.start('spared', 'spared', { amount: 5 });
  await stack.untilEvent('spared', 'granted');
  // This ends the delay, now that the spare id has its run.
  await client.workflow.signalWithStart('obligation', { taskQueue: 'surety', workflowId: 'spared', signal: 'wake' });
  await expect(delayed.result()).rejects.toMatchObject({ cause: { type: 'IDEMPOTENCY_CONFLICT' } });
  // A new `api` does not know where the run is.
  await stack.processes.stop('api');
  await stack.processes.start('api');
  await stack.call('cancel', { id: 'spared' });
  await stack.untilStatus('spared', 'CANCELLED');
  expect((await delayed.describe()).status.name).toBe('FAILED');
  expect(await client.workflow.getHandle('spared~surety').result()).toMatchObject({ status: 'CANCELLED' });
});

test('a cron run that has opened its obligation is its only run, and later ones open nothing', async () => {
  await stack.apply(payment('ticking'));
  const cron = await start('ticking', 'ticking', { amount: 5 }, { cronSchedule: '@every 4s' });
  await stack.untilEvent('ticking', 'granted');
  await stack.call('extend', { id: 'ticking', deadline: '30d' });
  await agent.act('ticking', 'pay');
  const second = await stack.until(async () => {
    const { runId } = await cron.describe();
    return runId !== cron.firstExecutionRunId && runId;
  });
  await stack.until(async () => (await cron.describe()).runId !== second);
  expect([(await stack.status('ticking')).status, bank.count('ticking')]).toEqual(['DISCHARGED', 1]);
  await expect(client.workflow.getHandle('ticking~surety').describe()).rejects.toThrow('not found');
});

test("at most one effect: a parent's retry does not start its obligation again", async () => {
  await stack.apply(payment('retried'));
  const retried = { retry: { maximumAttempts: 2, initialInterval: '100ms' } };
  const args = ['retried', { amount: 5 }];
  async function paying(id: string, ...options: unknown[]) {
    let ended;
    const end = (outcome: unknown) => (ended = outcome);
    void parent('runThenFail', id, [...args, ...options], retried).then(end, end);
    await stack.until(async () => {
      const { obligations } = await stack.call('list', { kind: 'retried' });
      for (const open of obligations.filter(({ status }) => status === 'OPEN')) {
        await agent.act(open.id, 'pay');
        await stack.untilStatus(open.id, 'DISCHARGED');
      }
      return ended !== undefined;
    });
    return ended;
  }
  const unnamed = await paying('unnamed');
  expect(bank.count('retried')).toBe(0);
  expect(unnamed).toMatchObject({ cause: { type: 'INVALID' } });
  const named = await paying('named', { id: 'retried' });
  expect([named.status, bank.count('retried')]).toEqual(['DISCHARGED', 1]);
});

test('callTool on a kind that is no tool fails its parent, and says how the work ended', async () => {
  await stack.apply(payment('assigned'));
  const result = parent('call', 'mistaken', ['assigned', { amount: 5 }, { id: 'assigned' }]).catch((error) => error);
  await stack.until(async () => (await stack.call('list', { kind: 'assigned' })).obligations.length > 0);
  await agent.act('assigned', 'pay');
  expect(await result).toMatchObject({ cause: { type: 'INVALID', message: expect.stringContaining('is DISCHARGED') } });
});
