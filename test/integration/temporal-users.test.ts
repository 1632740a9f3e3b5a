/** What a Temporal user does next: cancel, terminate, schedule, share a namespace, update, and upgrade the SDK. */
import { execFile, spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { renegotiate } from '../../src/client/temporal.js';
import { payment, payStep } from '../support/payment.js';
import { startProvider } from '../support/provider.js';
import { startStack } from '../support/stack.js';
import { REFUND, refundTool } from '../support/tools.js';
import { listSets } from '../upgrades/sets.js';

const OTHER_SDK = '1.27.0';
const run = promisify(execFile);
let bank, stack, agent, client;

beforeAll(async () => {
  bank = await startProvider();
  const env = { ...bank.env, SURETY_TEMPORAL_UI: 'https://temporal.example/' };
  stack = await startStack({ config: { connectors: { bank: bank.connector() } }, env });
  [agent, client] = await Promise.all([stack.addAgent('payer', ['pay']), stack.temporal()]);
});
afterAll(() => Promise.all([stack?.close(), bank?.close()]));

async function begin(id: string, step = {}, more = {}) {
  await stack.apply(payment(id, step, more));
  await stack.start(id, id, { amount: 5 });
  await stack.untilEvent(id, 'granted');
  return client.workflow.getHandle(id);
}
const statusOf = async (handle) => (await handle.describe()).status.name;

test('a cancellation in Temporal cancels the obligation, and the run closes only once its send is accounted for', async () => {
  const handle = await begin('cancelled');
  await bank.script('cancelled', 'hold-before-commit');
  await agent.act('cancelled', 'pay');
  await bank.untilHeld('cancelled');
  await handle.cancel();
  expect((await stack.untilEvent('cancelled', 'ending')).data).toMatchObject({
    outcome: 'CANCELLED',
    by: '(temporal)',
  });
  expect(await statusOf(handle)).toBe('RUNNING');
  await bank.release('cancelled');
  await stack.until(async () => (await statusOf(handle)) !== 'RUNNING');
  expect(bank.count('cancelled')).toBe(1);
  expect((await stack.status('cancelled')).status).not.toBe('OPEN');
});

test('a refund that is cancelled while it awaits approval is never paid, and can be found by any of its blockers', async () => {
  const approver = await stack.addPrincipal('boss', 'approver', { groups: ['finance'] });
  const handle = await begin(
    'unapproved',
    { approval: { group: 'finance' } },
    { evidence: [{ id: 'slip', from: 'boss' }] },
  );
  const query =
    "SuretyBlockers = 'AWAITING_EVIDENCE' AND SuretyBlockers = 'AWAITING_APPROVAL' AND SuretyNeedsPerson = true";
  await stack.until(async () => (await client.workflow.count(query)).count === 1);
  const { subject } = await stack.call('approval', { id: 'unapproved', step: 'pay' });
  await handle.cancel();
  await stack.until(async () => (await statusOf(handle)) === 'CANCELLED');
  const approval = stack.call('approve', { id: 'unapproved', step: 'pay', subject, approved: true }, approver.token);
  await expect(approval).rejects.toMatchObject({ status: 409 });
  expect([(await stack.status('unapproved')).status, bank.count('unapproved')]).toEqual(['CANCELLED', 0]);
});

test('a tool call that is cancelled before any worker has taken it up is never sent', async () => {
  await stack.apply(refundTool());
  const start = (workflowId: string) =>
    client.workflow.start('obligation', {
      taskQueue: 'surety',
      workflowId,
      args: [{ kind: 'refund', input: { ...REFUND, order: workflowId } }],
    });
  await stack.processes.stop('orchestrator');
  const [cancelled, wanted] = [await start('too-soon'), await start('wanted')];
  await cancelled.cancel();
  await stack.processes.start('orchestrator');
  await stack.until(async () => (await statusOf(cancelled)) === 'CANCELLED');
  await wanted.result();
  expect(bank.rows('refunds').map(({ order }) => order)).toEqual(['wanted']);
});

test('an act reaches a run that was started in Temporal, even once another run has taken its place', async () => {
  await stack.apply(payment('direct'));
  const input = { kind: 'direct', input: { amount: 5 } };
  for (const id of ['direct-1', 'direct-2']) {
    await client.workflow.start('obligation', { taskQueue: 'surety', workflowId: id, args: [input] });
    await stack.untilEvent(id, 'granted');
    if (id === 'direct-2') await client.workflow.getHandle(id).terminate();
    await agent.act(id, 'pay');
    await stack.untilStatus(id, 'DISCHARGED');
  }
  const { events } = await client.workflow.getHandle('direct-1').fetchHistory();
  const signals = events.flatMap((event) => event.workflowExecutionSignaledEventAttributes ?? []);
  // The sweep's wake-up would name no step.
  expect(signals.map(({ input }) => String(input.payloads[0].data))).toContain('"pay"');
  expect(bank.count('direct')).toBe(2);
});

test('operators are told of a terminated run, and the obligation goes on', async () => {
  await (await begin('terminated')).terminate();
  expect((await stack.untilEvent('terminated', 'notice_raised')).data.message).toContain('terminated or reset');
  await agent.act('terminated', 'pay');
  await stack.untilStatus('terminated', 'DISCHARGED');
});

test('each run of a Schedule is one obligation, in that very run', async () => {
  await stack.apply(payment('rent'));
  const action = {
    type: 'startWorkflow',
    workflowType: 'obligation',
    workflowId: 'rent',
    taskQueue: 'surety',
    args: [{ kind: 'rent', input: { amount: 5 } }],
  };
  const schedule = await client.schedule.create({
    scheduleId: 'rent',
    spec: { intervals: [{ every: '1s' }] },
    policies: { overlap: 'ALLOW_ALL' },
    state: { remainingActions: 2 },
    action,
  });
  const list = async () => (await stack.call('list', { kind: 'rent' })).obligations;
  await stack.until(async () => (await list()).length === 2);
  for (const { id } of await list()) await agent.act(id, 'pay');
  for (const { action: started } of (await schedule.describe()).info.recentActions)
    expect(await client.workflow.getHandle(started.workflow.workflowId).result()).toMatchObject({
      status: 'DISCHARGED',
    });
  expect(bank.count('rent')).toBe(2);
});

test("nothing is dropped: an id that the team's own workflow has is kept all the same, and theirs gets no signal", async () => {
  const theirs = await client.workflow.start('order', { workflowId: 'order-17', taskQueue: 'orders' });
  await begin('order-17');
  await renegotiate(client, 'order-17', { due: '40d', reason: 'The bank is closed.' });
  await stack.untilEvent('order-17', 'deadline_proposed');
  await agent.act('order-17', 'pay');
  await stack.untilStatus('order-17', 'DISCHARGED');
  const { events } = await theirs.fetchHistory();
  expect([bank.count('order-17'), events.filter((it) => it.workflowExecutionSignaledEventAttributes)]).toEqual([1, []]);
  expect(await stack.call('runLink', { id: 'order-17' })).toEqual({
    url: 'https://temporal.example/namespaces/default/workflows/order-17~surety',
  });
});

test('the Update answers its sender, and the query shows a refused signal', async () => {
  const handle = await begin('updated');
  const misspelt = { commitment: 'delivry', due: '2d', reason: 'Later.' };
  await handle.signal('renegotiate', misspelt);
  await stack.until(async () => (await handle.query('status')).refusal?.message.includes('delivry'));
  await expect(handle.executeUpdate('renegotiate', { args: [misspelt] })).rejects.toMatchObject({
    cause: { type: 'NOT_FOUND' },
  });
  const answer = await handle.executeUpdate('renegotiate', { args: [{ due: '40d', reason: 'Later.' }] });
  expect(answer.blockers).toMatchObject([{ code: 'AWAITING_ANSWER' }]);
});

test("an agent inside the team's own workflow calls a tool twice, and gets one refund and its captured id both times", async () => {
  const contract = [{ ...payStep('refund').contract[0], capture: ['id'] }];
  await stack.apply(payment('refund', { contract }, { tool: true, description: 'Refund.', once: ['amount'] }));
  const workflowsPath = join(stack.dir, 'agent.js');
  writeFileSync(
    workflowsPath,
    `import { callTool } from ${JSON.stringify(resolve('dist/workflows/child.js'))};
    export const support = (turns) => Promise.all(turns.map(({ name, input }) => callTool(name, input)));`,
  );
  symlinkSync(resolve('node_modules'), join(stack.dir, 'node_modules'));
  writeFileSync(
    join(stack.dir, 'team.mjs'),
    `import { NativeConnection, Worker } from '@temporalio/worker';
    const connection = await NativeConnection.connect({ address: process.argv[2] });
    await (await Worker.create({ connection, taskQueue: 'support', workflowsPath: process.argv[3] })).run();`,
  );
  const team = spawn(process.execPath, ['team.mjs', stack.processes.temporalAddress, workflowsPath], {
    cwd: stack.dir,
    stdio: 'ignore',
  });
  try {
    await bank.script('refund', 'commit-then-drop');
    const turn = { name: 'refund', input: { amount: 5 } };
    const outcomes = await client.workflow.execute('support', {
      workflowId: 'support',
      taskQueue: 'support',
      args: [[turn, turn]],
    });
    expect(outcomes).toMatchObject(Array(2).fill({ status: 'done', result: { id: bank.rows('refund')[0].id } }));
    expect([bank.count('refund'), outcomes.filter(({ repeated }) => repeated).length]).toEqual([1, 1]);
  } finally {
    team.kill('SIGKILL');
  }
});

test('a hundred silences that fall due together are all recorded, in one run', async () => {
  await stack.addPrincipal('source', 'peer');
  const long = (index) => `${'x'.repeat(90)}${index}`;
  const evidence = Array.from({ length: 100 }, (_, index) => ({
    id: `e${long(index)}`,
    from: 'source',
    due: '2s',
    onSilence: ['escalate'],
  }));
  const steps = evidence.map(({ id }, index) => payStep('crowded', { id: `s${long(index)}`, needs: [id] }));
  const handle = await begin('crowded', {}, { evidence, steps });
  const { runId } = await handle.describe();
  const silences = async () =>
    (await stack.call('exportProof', { id: 'crowded' })).events.filter(({ type }) => type === 'silence');
  await stack.until(async () => (await silences()).length === 100);
  expect(['RUNNING', 'CONTINUED_AS_NEW']).toContain(await statusOf(client.workflow.getHandle('crowded', runId)));
});

test('with "cancel: hold", a run that was busy all through one hold still hears the next cancellation', async () => {
  const file = join(stack.dir, 'surety.yaml');
  const config = parse(readFileSync(file, 'utf8'));
  writeFileSync(file, stringify({ ...config, temporal: { ...config.temporal, cancel: 'hold' } }));
  await Promise.all([stack.processes.stop('orchestrator'), stack.processes.stop('verifier')]);
  await stack.processes.start('orchestrator');
  try {
    const handle = await begin('held');
    await agent.act('held', 'pay');
    await stack.until(async () =>
      (await handle.describe()).raw.pendingActivities.some(({ activityType }) => activityType.name === 'verify'),
    );
    const { runId } = await handle.describe();
    await handle.cancel();
    await stack.untilBlocker('held', 'CANCEL_REQUESTED');
    await stack.call('resume', { id: 'held' });
    await stack.until(async () => (await handle.describe()).runId !== runId);
    await handle.cancel();
    await stack.untilBlocker('held', 'CANCEL_REQUESTED');
    const { events } = await handle.fetchHistory();
    expect(String(events[0].workflowExecutionStartedEventAttributes.input.payloads[1].data)).toContain('"kind":"held"');
  } finally {
    await stack.processes.start('verifier');
  }
});

test(`with Temporal's SDK ${OTHER_SDK}, the recorded histories replay, and the orchestrator and a versioned host both work`, async () => {
  const dir = mkdtempSync(join(tmpdir(), 'surety-sdk-'));
  const children = [];
  try {
    cpSync('package.json', join(dir, 'package.json'));
    cpSync('dist', join(dir, 'dist'), { recursive: true });
    const sdk = join(dir, 'sdk');
    const packages = ['worker', 'workflow', 'client', 'activity', 'common'].map(
      (name) => `@temporalio/${name}@${OTHER_SDK}`,
    );
    await run('npm', [
      'install',
      '--prefix',
      sdk,
      '--ignore-scripts',
      '--no-audit',
      '--no-fund',
      '--prefer-offline',
      ...packages,
    ]);
    mkdirSync(join(dir, 'node_modules/@temporalio'), { recursive: true });
    const link = (from, name) => symlinkSync(resolve(from, 'node_modules', name), join(dir, 'node_modules', name));
    for (const name of readdirSync('node_modules')) if (name !== '@temporalio') link('.', name);
    for (const name of readdirSync(join(sdk, 'node_modules/@temporalio'))) link(sdk, `@temporalio/${name}`);
    link('.', '@temporalio/envconfig');
    const { env, temporalAddress: address, temporalCli } = stack.processes;
    const start = (args, cwd) => children.push(spawn(process.execPath, args, { cwd, env, stdio: 'ignore' }));

    const histories = listSets().flatMap((set) =>
      set.histories().map(({ json }) => ({
        workflowId: json.events[0].workflowExecutionStartedEventAttributes.workflowId,
        history: json,
      })),
    );
    writeFileSync(join(dir, 'histories.json'), JSON.stringify(histories));
    writeFileSync(join(dir, 'replay.js'), REPLAY);
    expect((await run(process.execPath, ['replay.js'], { cwd: dir })).stdout).toContain(`${histories.length} replayed`);

    await stack.processes.stop('orchestrator');
    start([join(dir, 'dist/cli/main.js'), 'serve', 'orchestrator'], stack.dir);
    await begin('other-sdk');
    await agent.act('other-sdk', 'pay');
    await stack.untilStatus('other-sdk', 'DISCHARGED');
    children[0].kill('SIGKILL');

    // The host has the other SDK, and Surety, which it takes from the checkout, has its own.
    writeFileSync(join(sdk, 'workflows.js'), `export * from ${JSON.stringify(resolve('dist/workflows/index.js'))};`);
    writeFileSync(join(sdk, 'host.mjs'), HOST);
    start(['host.mjs', resolve('dist/workers/embed.js'), address, stack.dir], sdk);
    const promote = 'worker deployment set-current-version --deployment-name shop --build-id one --yes --address'.split(
      ' ',
    );
    await stack.until(() => run(temporalCli, [...promote, address], { env }).catch(() => false));
    const handle = await begin('versioned');
    await stack.until(
      async () => (await handle.describe()).raw.workflowExecutionInfo.versioningInfo?.behavior === AUTO_UPGRADE,
    );
    await agent.act('versioned', 'pay');
    await stack.untilStatus('versioned', 'DISCHARGED');
    expect([bank.count('other-sdk'), bank.count('versioned')]).toEqual([1, 1]);
  } finally {
    for (const child of children) child.kill('SIGKILL');
    rmSync(dir, { recursive: true, force: true });
  }
}, 400_000);

const AUTO_UPGRADE = 2;

const REPLAY = `
import { readFileSync } from 'node:fs';
import { Worker } from '@temporalio/worker';
import { workflowBundle } from './dist/workers/bundle.js';
let count = 0;
for await (const { error } of Worker.runReplayHistories({ workflowBundle: await workflowBundle() }, JSON.parse(readFileSync('histories.json')))) {
  if (error) throw error;
  count++;
}
console.log(count, 'replayed');
`;

const HOST = `
import { resolve } from 'node:path';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
const [embed, address, dir] = process.argv.slice(2);
const { suretyPlugin } = await import(embed);
Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue: 'surety',
  workflowsPath: resolve('workflows.js'),
  workerDeploymentOptions: { version: { deploymentName: 'shop', buildId: 'one' }, useWorkerVersioning: true, defaultVersioningBehavior: 'PINNED' },
  plugins: [suretyPlugin({ dir })],
});
await worker.run();
`;
