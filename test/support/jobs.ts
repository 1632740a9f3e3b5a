/** A job whose one step has tools, on the world's provider. */
import type { JsonObject } from '../../src/model/json.js';
import { addingStep, REFUND, refundTool } from './tools.js';
import { createWorld, memoryConnector, type World } from './world.js';

/** Order A-1 has been refunded for its mug. */
export const GOAL = [
  {
    connector: 'bank',
    read: { path: '/v1/refunds', query: { order: '${input.order}' }, records: '/data' },
    where: { sku: 'mug' },
    expect: { cents: 1200 },
  },
];

/** Adds a reversal that names the refund. */
export const COMPENSATION = {
  effect: {
    method: 'POST',
    path: '/v1/reversals',
    json: { of: '${steps.refund.refund}', sku: '${input.sku}', reference: '${effect.key}' },
  },
  contract: [
    {
      read: { path: '/v1/reversals', query: { reference: '${effect.key}' }, records: '/data' },
      where: { reference: '${effect.key}' },
      expect: { of: '${steps.refund.refund}', sku: '${input.sku}' },
    },
  ],
};

const MAIL = {
  ...refundTool({ kind: 'mail', title: 'Mail', once: ['order'], input: { order: 'string' } }),
  steps: [addingStep('mail', 'mails', ['order'], { contract: 'none' })],
};

export function jobOf(steps: JsonObject[], rest: JsonObject = {}): JsonObject {
  const agent = { capabilities: ['settle'], progress: '10m' };
  return { surety: 1, kind: 'complaint', input: { order: 'string' }, deadline: '7d', agent, steps, ...rest };
}

/** Starts the job `job`, whose holder calls the `refund` tool that has been applied. The call is not run yet. */
export async function openRefundInJob(world: World) {
  await world.apply(jobOf([{ id: 'settle', tools: ['refund'] }]));
  const agent = await world.addAgent('holder', ['settle']);
  await world.start('job', 'complaint', { order: 'A-1' });
  const on = { ...(await agent.authority('job')), step: 'settle' };
  await agent.must('callStepTool', { ...on, tool: 'refund', input: REFUND });
}

export async function jobWorld(job: JsonObject, refundStep: JsonObject = {}, bank: JsonObject = {}) {
  const world = await createWorld({ config: { connectors: { bank: memoryConnector(bank) } } });
  await world.apply(refundTool({}, refundStep));
  await world.apply(MAIL);
  await world.apply(job);
  const first = await world.addAgent('first', ['settle']);
  const on = async (who = first) => ({ ...(await who.authority('job')), step: 'settle' });
  /** Opens a call, and runs nothing. */
  const open = async (input: JsonObject = {}, who = first) =>
    who.must('callStepTool', { ...(await on(who)), tool: 'refund', input: { ...REFUND, ...input } });
  async function call(input: JsonObject = {}, who = first) {
    const { id, repeated } = await open(input, who);
    await world.run();
    return { ...(await who.must('readCall', { id })), repeated };
  }
  async function finish(who = first) {
    await who.must('finish', await on(who));
    await world.advance('5s');
  }
  return { world, first, on, open, call, finish };
}
