/** A refund tool on the world's provider, and a way to see a call through. */
import { logsPast } from '../../src/ledger/calls.js';
import type { CallOutcome, ToolRequest } from '../../src/model/tools.js';
import type { JsonObject } from '../../src/model/json.js';
import type { World } from './world.js';

export const REFUND = { order: 'A-1', sku: 'mug', cents: 1200 };

/** A step that adds a record of these input fields to a collection, and finds it by the effect key. */
export function addingStep(id: string, collection: string, fields: string[], rest: JsonObject = {}): JsonObject {
  const values = Object.fromEntries(fields.map((name) => [name, `\${input.${name}}`]));
  const path = `/v1/${collection}`;
  const reference = '${effect.key}';
  return {
    id,
    connector: 'bank',
    effect: { method: 'POST', path, json: { ...values, reference } },
    contract: [
      {
        read: { path, query: { reference }, records: '/data' },
        where: { reference },
        expect: values,
        capture: { [id]: '/id' },
      },
    ],
    ...rest,
  };
}

/** Its result is `{refund: ID}`, and agents that can `support` may call it. */
export function refundTool(rest: JsonObject = {}, step: JsonObject = {}): JsonObject {
  return {
    surety: 1,
    kind: 'refund',
    tool: true,
    description: 'Refund one item of an order.',
    title: 'Refund ${input.cents} cents',
    once: ['order', 'sku'],
    input: { order: 'string', sku: 'string', cents: { type: 'integer', min: 1 } },
    deadline: '1d',
    agent: { capabilities: ['support'] },
    steps: [addingStep('refund', 'refunds', ['order', 'sku', 'cents'], step)],
    ...rest,
  };
}

/** In the world a call answers at once, since nothing moves by itself. This runs what is due, and reads it again. */
export async function callThrough(world: World, request: ToolRequest, who?: { token: string }): Promise<CallOutcome> {
  const first = await world.must('callTool', request, who);
  await world.run();
  if (first.status !== 'pending') return first;
  return { ...(await world.must('readCall', { id: first.id }, who)), repeated: first.repeated };
}

/** Opens three calls, moves the second on, and gives the places in the list of those that `logsPast` finds. */
export async function movedOfThree(world: World) {
  const positions = [];
  for (const order of ['a', 'b', 'c']) {
    const { id } = await world.must('callTool', { name: 'refund', input: { ...REFUND, order }, wait: '0s' });
    positions.push({ tenant: 'default', id, seq: (await world.events(id)).length });
  }
  await world.must('cancel', { id: positions[1].id });
  const foreign = { ...positions[1], tenant: 'other' };
  return (await logsPast(world.ledger, [foreign, ...positions])).map((it) => positions.indexOf(it));
}
