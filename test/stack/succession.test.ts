import { fork, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import type { EventType, LedgerEvent } from '../../src/model/events.js';
import { SWEEP_BATCH } from '../../src/model/limits.js';
import { checkProof } from '../../src/proof/check.js';
import { onboarding } from '../support/onboarding.js';
import { startProvider, type Provider } from '../support/provider.js';
import { startStack, type Stack } from '../support/stack.js';
import { startWebhookReceiver, type WebhookReceiver } from '../support/webhooks.js';

const AGENT = fileURLToPath(new URL('../support/obedient-agent.js', import.meta.url));
const MAX_HISTORY_EVENTS = 40;
const RECOVERY_MS = 30_000;

let stack: Stack;
let provider: Provider;
let receiver: WebhookReceiver;
const children: ChildProcess[] = [];

beforeAll(async () => {
  [provider, receiver] = await Promise.all([startProvider(), startWebhookReceiver()]);
  const config = {
    connectors: { bank: provider.connector() },
    notices: receiver.webhook,
    temporal: { maxHistoryEvents: MAX_HISTORY_EVENTS },
  };
  stack = await startStack({ config, env: provider.env });
});

afterAll(async () => {
  for (const child of children) child.kill('SIGKILL');
  await Promise.all([stack?.close(), provider?.close(), receiver?.close()]);
});

const events = async <T extends EventType>(id: string, type: T) =>
  (await stack.events(id)).filter((event) => event.type === type) as LedgerEvent<T>[];
const workflow = async (id: string, runId?: string) => (await stack.temporal()).workflow.getHandle(id, runId);
const history = async (id: string, runId?: string) => (await (await workflow(id, runId)).fetchHistory()).events ?? [];
const answerOf = async (child: ChildProcess) => (await once(child, 'message'))[0];

/** Starts the obligation `id`, of a kind of its own, and resolves once a real agent process is working on it. */
async function heldByProcess(id: string, lease: string, agent = {}) {
  await stack.apply(onboarding(id, { agent: { maxSuccessions: 100, ...agent } }));
  const { token } = await stack.call('addAgent', { name: `${id}-first`, capabilities: [id], lease });
  const child = fork(AGENT, { execArgv: [], env: { ...process.env, SURETY_URL: stack.url, SURETY_TOKEN: token } });
  children.push(child);
  await Promise.all([answerOf(child), stack.start(id, id)]);
  return child;
}

async function act(child: ChildProcess) {
  child.send('act');
  for (;;) {
    const answer = await answerOf(child);
    if (answer !== 'ready') return answer;
  }
}

async function reset(id: string, runId: string, taskIndex: number) {
  const tasks = (await history(id, runId)).filter((event) => event.workflowTaskCompletedEventAttributes);
  await (
    await stack.temporal()
  ).workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: id, runId },
    workflowTaskFinishEventId: tasks[taskIndex]?.eventId,
    reason: 'test',
    requestId: randomUUID(),
  });
}

async function expectOneProvenEffect(id: string) {
  await stack.untilStatus(id, 'DISCHARGED');
  expect([provider.count(id), provider.writes(id).length]).toEqual([1, 1]);
  const proof = checkProof(await stack.call('exportProof', { id }), await stack.call('keys', {}));
  expect(proof).toMatchObject({ ok: true, status: 'DISCHARGED' });
}

describe('with every role up', () => {
  test.concurrent('at most one effect: an agent killed with its effect in flight is succeeded', async () => {
    const id = 'killed';
    await provider.script(id, 'commit-then-drop');
    await provider.reads(id, 'down');
    const first = await heldByProcess(id, '10s');
    expect(await act(first)).toBe('accepted');
    await stack.untilEvent(id, 'replied');
    first.kill('SIGKILL');
    const successor = await stack.addAgent('killed-second', [id]);

    const { ready, epoch, receipt } = await successor.untilAssigned(id);

    expect(ready).toEqual([]);
    await expect(successor.call('act', { id, step: 'create', epoch, receipt, attempt: 2 })).rejects.toMatchObject({
      code: 'NOT_READY',
    });
    expect((await events(id, 'handed_over')).at(-1)?.data.inFlight).toEqual(['create.1']);
    await provider.reads(id, 'up');
    await expectOneProvenEffect(id);
  });

  test.concurrent('one authority: a frozen agent thaws to find itself fenced', async () => {
    const id = 'frozen';
    const first = await heldByProcess(id, '2s');
    first.kill('SIGSTOP');
    const successor = await stack.addAgent('frozen-second', [id]);
    await successor.untilAssigned(id);

    first.kill('SIGCONT');

    expect(await act(first)).toBe('FENCED');
    expect((await events(id, 'fenced')).at(-1)?.data.cause).toBe('lease');
    await successor.act(id, 'create');
    await expectOneProvenEffect(id);
  });

  test.concurrent('a heartbeat does not hide a stuck agent, and operators get a signed notice', async () => {
    const id = 'stuck';
    const first = await heldByProcess(id, '1h', { progress: '4s' });

    const { raw, headers } = await receiver.untilDelivered(
      ({ notice }) => notice.data.obligation === id && notice.data.message.includes('replaced'),
    );

    expect(new Webhook(receiver.webhook.secret).verify(raw, headers)).toMatchObject({
      data: { code: 'NO_ELIGIBLE_AGENT' },
    });
    expect((await events(id, 'silence')).map(({ data }) => data.kind)).toEqual(['progress']);
    expect(await act(first)).toBe('FENCED');
    await (await stack.addAgent('stuck-second', [id])).act(id, 'create');
    await expectOneProvenEffect(id);
  });

  test.concurrent('heartbeats, polls, notes and refused calls add nothing to the history', async () => {
    const id = 'idle';
    await stack.apply(onboarding(id));
    const agent = await stack.addAgent(id, [id], { lease: '10m' });
    await stack.start(id, id);
    const { act: input } = await agent.untilReady(id, 'create');
    await stack.until(async () => (await history(id)).some((event) => event.timerStartedEventAttributes));
    // The sweep wakes a run that is slow to adopt, so another task may follow the one that set the timer.
    await stack.until(async () => !(await (await workflow(id)).describe()).raw.pendingWorkflowTask);
    const before = (await history(id)).length;

    // An hour's worth, at the SDK's pace of one in ten seconds.
    for (let beats = 0; beats < 360; beats++) await agent.call('heartbeat', {});
    await agent.assignments();
    const { epoch, receipt } = input;
    const note = { name: 'n', value: 1, type: 'conclusion', provenance: { source: 'agent' } } as const;
    await agent.call('recordNote', { id, epoch, receipt, ...note });
    await expect(agent.call('act', { ...input, step: 'other' })).rejects.toMatchObject({ code: 'OUT_OF_SCOPE' });

    expect(await history(id)).toHaveLength(before);
  });

  test.concurrent('nothing is dropped: continue-as-new loses no message and moves no deadline', async () => {
    const id = 'renewed';
    const names = Array.from({ length: 30 }, (_, index) => `part-${index}`);
    const evidence = [...names, 'late'].map((name) => ({
      id: name,
      from: 'depot',
      due: name === 'late' ? '8s' : '1d',
    }));
    await stack.apply(onboarding(id, { evidence, step: { needs: [...names, 'late'] } }));
    const [depot, agent] = await Promise.all([stack.addPrincipal('depot', 'peer'), stack.addAgent(id, [id])]);
    const { deadline } = await stack.start(id, id);
    await agent.untilAssigned(id);
    const runs = new Set<string>();

    for (const name of names) {
      await depot.call('submitEvidence', { id, evidence: name, fields: {} });
      // A proposal lives only in the run's memory until an activity has recorded it.
      await (await workflow(id)).signal('renegotiate', { due: '60d', reason: name });
      await stack.untilEvent(id, 'deadline_proposed', ({ data }) => data.reason === name);
      runs.add((await (await workflow(id)).describe()).runId);
    }
    const silence = await stack.untilEvent(id, 'silence');

    expect(runs.size).toBeGreaterThan(2);
    expect(silence.data.dueAtMs).toBe(Number((await events(id, 'opened'))[0]?.atMs) + 8000);
    expect(silence.atMs).toBeGreaterThanOrEqual(silence.data.dueAtMs);
    expect((await stack.status(id)).deadline).toBe(deadline);
    await depot.call('submitEvidence', { id, evidence: 'late', fields: {} });
    await agent.act(id, 'create');
    await expectOneProvenEffect(id);
    expect(await events(id, 'silence')).toHaveLength(1);
    expect(await events(id, 'deadline_proposed')).toHaveLength(names.length);
  });

  test.concurrent.each([
    ['a reset to the start', 'rewound', (id: string, runId: string) => reset(id, runId, 0)],
    ['a reset into the first epoch', 'reset', (id: string, runId: string) => reset(id, runId, 1)],
    ['termination', 'terminated', async (id: string) => (await workflow(id)).terminate()],
  ])('at most one effect: %s revives no epoch, and the obligation carries on unasked', async (_what, id, harm) => {
    await stack.apply(onboarding(id));
    const first = await stack.addAgent(`${id}-first`, [id]);
    await stack.start(id, id);
    const { act: stale } = await first.untilReady(id, 'create');
    const { firstRunId } = (await (await workflow(id)).describe()).raw.workflowExecutionInfo ?? {};
    const second = await stack.addAgent(`${id}-second`, [id]);
    await stack.call('handoff', { id });
    await provider.script(id, 'commit-then-drop');
    await provider.reads(id, 'down');
    await second.act(id, 'create');
    await stack.untilEvent(id, 'attested');

    await harm(id, String(firstRunId));
    const harmedAtMs = Date.now();
    await provider.reads(id, 'up');

    await expectOneProvenEffect(id);
    expect(Number((await events(id, 'ended'))[0]?.atMs) - harmedAtMs).toBeLessThan(RECOVERY_MS);
    expect((await events(id, 'granted')).map(({ data }) => data.epoch)).toEqual([1, 2]);
    await expect(first.call('act', stale)).rejects.toMatchObject({ code: 'FENCED' });
  });
});

// Which of the two local activities ends first is a race, so there are several runs.
test('a run closes when an act and other news reach it together, after its obligation has ended', async () => {
  const ids = Array.from({ length: 12 }, (_, index) => `stale-${index}`);
  await stack.apply(onboarding('stale'));
  const agent = await stack.addAgent('stale', ['stale']);
  for (const id of ids) {
    await stack.start(id, 'stale');
    await agent.untilAssigned(id);
    const { runId } = await stack.until(async () => {
      const run = await (await workflow(id)).describe();
      return run.historyLength > 4 && run;
    });
    await (await workflow(id)).signal('wake', null);
    await agent.act(id, 'create');
    await (await workflow(id)).result();
    // The new run has the first view, and gets both signals again in one task.
    await reset(id, runId, 1);
  }
  for (const id of ids)
    await stack.until(async () => (await (await workflow(id)).describe()).status.name === 'COMPLETED');
  expect(provider.writes('stale')).toHaveLength(ids.length);
});

test('one authority: all that a quarantined agent held is handed over once, and every run catches up', async () => {
  const ids = Array.from({ length: 2 * SWEEP_BATCH }, (_, index) => `crowd-${index}`);
  await stack.apply(onboarding('crowd'));
  const first = await stack.addAgent('crowd-first', ['crowd']);
  for (const id of ids) await stack.start(id, 'crowd');
  for (const id of ids) await first.untilAssigned(id);
  const second = await stack.addAgent('crowd-second', ['crowd']);

  await stack.call('setStanding', { name: 'crowd-first', change: 'quarantine' });

  for (const id of ids) await second.untilAssigned(id);
  const { workflow } = await stack.temporal();
  // A run that has continued as new keeps its attributes.
  const query = "SuretyAgent = 'crowd-second' AND ExecutionStatus = 'Running'";
  await stack.until(async () => (await workflow.count(query)).count === ids.length);
  for (const id of ids) expect((await events(id, 'granted')).map(({ data }) => data.epoch)).toEqual([1, 2]);
  await second.act(ids.at(-1), 'create');
  await stack.untilStatus(ids.at(-1), 'DISCHARGED');
  expect(provider.count('crowd')).toBe(1);
});

test('a run takes no stack traces, and answers the query for one with nothing', async () => {
  await stack.apply(onboarding('traceless'));
  await stack.start('traceless', 'traceless');
  await stack.untilEvent('traceless', 'adopted');
  expect(await (await workflow('traceless')).query('__stack_trace')).toBe('');
});

describe('with a role down', () => {
  test('timers fire with the api killed, and its outage costs no agent its grant', async () => {
    const id = 'outage';
    const first = await heldByProcess(id, '10s');
    const spare = await stack.addAgent('outage-spare', [id]);
    const chased = { id: 'slip', from: 'courier', due: '6s', onSilence: ['escalate'] };
    await stack.apply(onboarding('unmet', { evidence: [chased] }));
    await stack.start('unmet', 'unmet');
    await stack.untilEvent('unmet', 'adopted');

    await stack.processes.kill('api');
    const leaseOutAtMs = Date.now() + 12_000;
    await receiver.untilDelivered(({ notice }) => notice.data.message.includes('"courier" had not delivered'));
    await stack.until(() => Date.now() > leaseOutAtMs);
    await stack.processes.start('api');

    expect(await act(first)).toBe('accepted');
    await expectOneProvenEffect(id);
    expect(await events(id, 'fenced')).toEqual([]);
    expect(await spare.assignments()).toEqual([]);
  });

  test('one authority: a succession outlasts a frozen orchestrator and a killed one, and happens once', async () => {
    const id = 'orphaned';
    await stack.apply(onboarding(id));
    const first = await stack.addAgent('orphaned-first', [id]);
    await stack.start(id, id);
    const { act: stale } = await first.untilReady(id, 'create');
    const second = await stack.addAgent('orphaned-second', [id]);
    await stack.processes.kill('orchestrator');

    await stack.call('setStanding', { name: first.name, change: 'quarantine' });

    await expect(first.call('act', stale)).rejects.toMatchObject({ code: 'FENCED' });
    expect(await events(id, 'handed_over')).toEqual([]);
    await stack.processes.start('orchestrator');
    await second.untilAssigned(id);
    stack.processes.freeze('orchestrator');
    const acting = second.act(id, 'create');
    // Frozen inside a transaction, it would hold the act up too, so the thaw cannot wait for that.
    await Promise.race([acting, sleep(2000)]);
    stack.processes.thaw('orchestrator');
    await acting;
    await expectOneProvenEffect(id);
    expect(await events(id, 'handed_over')).toHaveLength(1);
  });
});
