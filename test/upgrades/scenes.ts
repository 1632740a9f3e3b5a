/** What happens on the stack while a set is recorded. Each scene is named after its obligation. */
import { ApplicationFailure } from '@temporalio/client';
import type { Provider } from '../support/provider.js';
import type { Stack } from '../support/stack.js';
import { KINDS, PAY, PAYMENT } from './kinds.js';
import { finishJob, payPart } from './parts.js';
import { ALONE, RECOVERED, RECOVERING } from './recovery-scenes.js';

export type Stage = Awaited<ReturnType<typeof setStage>>;
export type Scene = (id: string, stage: Stage) => Promise<unknown>;

async function setStage(stack: Stack, provider: Provider) {
  const warehouse = await stack.addPrincipal('warehouse', 'peer');
  const approver = await stack.addPrincipal('controller', 'approver', { groups: ['finance'] });
  const agents = { first: await stack.addAgent('first', ['pay']), second: await stack.addAgent('second', ['pay']) };
  for (const kind of KINDS) await stack.apply(kind);

  /** Resolves to the agent that was granted it. */
  async function begin(id: string, kind = 'payment') {
    await stack.start(id, kind, PAYMENT);
    return holder(id, 1);
  }
  async function holder(id: string, epoch: number) {
    const { agent } = await stack.untilStatus(id, (status) => status.epoch === epoch && status.agent);
    return agents[agent as keyof typeof agents];
  }
  return { stack, provider, warehouse, approver, agents, begin, holder, temporal: await stack.temporal() };
}

const ENDED: Record<string, Scene> = {
  /** The longest scene: the workflow waits half a minute before it records that no runner answers. */
  async checked(id, { stack, begin, approver }) {
    const agent = await begin(id, 'checked');
    const { attempt, ...on } = (await agent.untilReady(id, 'pay')).act;
    await agent.call('submitCandidate', { ...on, files: await upload(stack, agent.token) });
    await stack.untilEvent(id, 'check_stalled');
    await stack.processes.start('runner');
    await stack.untilEvent(id, 'check_recorded');
    await agent.act(id, 'pay', PAY);
    await stack.untilBlocker(id, 'AWAITING_APPROVAL');
    const { subject } = await approver.call('approval', { id, step: 'pay' });
    await approver.call('approve', { id, step: 'pay', subject, approved: true });
    await stack.untilStatus(id, 'DISCHARGED');
  },
  /** One succession with the adviser asked, and one to the agent that an operator names. */
  async succeeded(id, { stack, begin, holder }) {
    const first = await begin(id, 'promised');
    await stack.call('handoff', { id });
    await holder(id, 2);
    await stack.call('handoff', { id, to: first.name });
    await (await holder(id, 3)).act(id, 'pay', PAY);
    await stack.untilStatus(id, 'DISCHARGED');
  },
  async unassigned(id, { stack }) {
    await stack.start(id, 'specialist', PAYMENT);
    await stack.untilBlocker(id, 'NO_ELIGIBLE_AGENT');
    await (await stack.addAgent('third', ['wire'])).act(id, 'pay', PAY);
    await stack.untilStatus(id, 'DISCHARGED');
  },
  async noticed(id, { stack, begin, warehouse }) {
    const agent = await begin(id, 'overdue');
    await stack.untilEvent(id, 'notice_attempted');
    await warehouse.call('submitEvidence', { id, evidence: 'slip', fields: { parcel: 'P-1' } });
    await agent.act(id, 'pay', PAY);
    await stack.untilStatus(id, 'DISCHARGED');
  },
  async cancelled(id, { stack, begin, temporal }) {
    await begin(id);
    await temporal.workflow.getHandle(id).signal('renegotiate', { due: '3000d', reason: 'It can be done sooner.' });
    await stack.untilEvent(id, 'deadline_proposed');
    await stack.call('cancel', { id, reason: 'The order was withdrawn.' });
    await stack.untilStatus(id, 'CANCELLED');
  },
  /** Its activity is failed and its run terminated, as anyone with access to the namespace can do. */
  async disturbed(id, { stack, provider, begin, temporal }) {
    await provider.script(id, 'hold-after-commit');
    const agent = await begin(id);
    const run = temporal.workflow.getHandle(id);
    await run.terminate();
    await agent.act(id, 'pay', PAY);
    await provider.untilHeld(id);
    const { activityId } = await stack.until(async () => (await run.describe()).raw.pendingActivities[0]);
    await temporal.activity.fail({ workflowId: id, activityId }, ApplicationFailure.nonRetryable('Stopped by hand.'));
    await provider.release(id);
    await stack.untilStatus(id, 'DISCHARGED');
  },
  async called(id, { stack }) {
    await stack.start(id, 'tool', PAYMENT);
    await stack.untilStatus(id, 'DISCHARGED');
  },
  /** An act's signal that comes after the end begins a local activity, which the run waits for before it closes. */
  async late(id, { stack, begin, temporal }) {
    await (await begin(id)).act(id, 'pay', PAY);
    await stack.untilStatus(id, 'DISCHARGED');
    await temporal.workflow.getHandle(id).result();
    const options = { workflowId: id, taskQueue: 'surety', signal: 'wake', signalArgs: ['pay'] };
    await temporal.workflow.signalWithStart('obligation', options);
  },
  /** A job with a successor, a call over its budget and an unmet goal, whose calls are then undone. */
  async unwound(id, { stack, begin, holder }) {
    await payPart(stack, await begin(id, 'job'), id, 'first', 200);
    await stack.call('handoff', { id });
    const successor = await holder(id, 2);
    await payPart(stack, successor, id, 'second', 200, 'denied');
    await payPart(stack, successor, id, 'second', 100);
    await finishJob(successor, id);
    await successor.untilReady(id, 'pay', 2);
    await stack.call('cancel', { id, reason: 'The order was withdrawn.' });
    await stack.untilStatus(id, 'CANCELLED');
  },
  async listed(id, { stack }) {
    await stack.start(id, 'list', { parts: ['first', 'second'], twice: false });
    await stack.untilStatus(id, 'DISCHARGED');
  },
  async withdrawn(id, { stack, begin, temporal }) {
    await begin(id);
    await temporal.workflow.getHandle(id).cancel();
    await stack.untilStatus(id, 'CANCELLED');
  },
  async refused(id, { temporal }) {
    const options = { workflowId: id, taskQueue: 'surety', args: [{ kind: 'unregistered' }] };
    await temporal.workflow.execute('obligation', options).catch(() => undefined);
  },
};

/** carry-on.ts finishes each of these. */
const OPEN: Record<string, Scene> = {
  ready: (id, { begin }) => begin(id),
  budgeted: async (id, { stack, begin }) => payPart(stack, await begin(id, 'job'), id, 'first', 200),
  idle: (id, { begin }) => begin(id, 'awaited'),
  async unknown(id, { stack, provider, begin }) {
    await provider.script(id, 'lose-request');
    await (await begin(id)).act(id, 'pay', PAY);
    await stack.untilBlocker(id, 'OUTCOME_UNKNOWN');
  },
};

async function upload(stack: Stack, token: string) {
  const bytes = Buffer.from('Invoice 1\n');
  const sha256 = Buffer.from(await crypto.subtle.digest('SHA-256', bytes)).toString('hex');
  const headers = { authorization: `Bearer ${token}` };
  await fetch(`${stack.url}/v1/blobs/${sha256}`, { method: 'PUT', headers, body: bytes });
  return { 'invoice.txt': sha256 };
}

/** It opens no obligation: it finds a record that nobody asked for, and tells of it. */
async function reconcile({ stack, provider, temporal }: Stage) {
  await provider.insert('reconciled', { made: new Date(Date.now() - 3_600_000).toISOString() });
  await stack.call('reconcile', { name: 'spare' });
  const told = "WorkflowType = 'suretyTell' AND ExecutionStatus = 'Completed'";
  await stack.until(async () => (await temporal.workflow.count(told)).count === 1);
}

/** Plays the scenes that are `wanted`, and ends with the orchestrator killed between a write and its reply. */
export async function playScenes(stack: Stack, provider: Provider, wanted: (id: string) => boolean) {
  const stage = await setStage(stack, provider);
  const chosen = (scenes: Record<string, Scene>) => Object.keys(scenes).filter(wanted);
  const failed = (id: string) => (cause: unknown) => Promise.reject(new Error(`The scene "${id}" failed.`, { cause }));
  const play = (scenes: Record<string, Scene>) =>
    Promise.all(chosen(scenes).map((id) => scenes[id](id, stage).catch(failed(id))));
  await play(ALONE);
  await play(RECOVERED);
  if (wanted('reconciled')) await reconcile(stage);
  await play({ ...ENDED, ...OPEN });
  const ended = chosen({ ...ALONE, ...RECOVERED, ...ENDED });
  await Promise.all(ended.map((id) => stage.temporal.workflow.getHandle(id).result().catch(String)));
  // Last, because their logs grow for as long as the verifier keeps looking.
  await play(RECOVERING);

  const id = 'in-flight';
  await provider.script(id, 'hold-after-commit');
  await (await stage.begin(id)).act(id, 'pay', PAY);
  await provider.untilHeld(id);
  await stack.until(async () => (await stage.temporal.workflow.getHandle(id).describe()).raw.pendingActivities[0]);
  await stack.processes.kill('orchestrator');
}
