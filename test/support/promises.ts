/** A world with one order to ship, a buyer who has been promised something, and agents of differing capabilities. */
import { afterEach } from '@jest/globals';
import type { CallInput } from '../../src/model/calls.js';
import type { JsonObject } from '../../src/model/json.js';
import { openNotice } from '../../src/proof/notice.js';
import { createWorld, type World } from './world.js';

export const ID = 'order-1';

export const DELIVERY: JsonObject = {
  id: 'delivery',
  peer: 'buyer',
  terms: 'by air',
  due: '10d',
  capabilities: ['air'],
  assumptions: [{ 'input.weight': { lte: 30 } }],
  rationale: 'The buyer paid for express delivery.',
};

function work(collection: string, fields: JsonObject) {
  return {
    effect: { method: 'POST', path: `/v1/${collection}`, json: { ...fields, reference: '${effect.key}' } },
    contract: [
      { read: { path: `/v1/${collection}`, records: '/data' }, where: { reference: '${effect.key}' }, expect: fields },
    ],
  };
}

export const RECALL = work('recalls', { weight: '${input.weight}' });

export const shipStep = (fields: JsonObject = {}, rest: JsonObject = {}): JsonObject => ({
  id: 'ship',
  connector: 'bank',
  ...work('shipments', { weight: '${input.weight}', ...fields }),
  ...rest,
});

export const order = (rest: JsonObject = {}): JsonObject => ({
  surety: 1,
  kind: 'order',
  input: { weight: 'number', address: { type: 'string', personal: true, default: 'nowhere in particular' } },
  deadline: '60d',
  agent: { capabilities: ['ship'], progress: '59d' },
  commitments: [DELIVERY],
  steps: [shipStep()],
  ...rest,
});

/** Call it once in a file. `first` holds the order; `able` could honor the delivery, and `unable` could not. */
export function useOrders() {
  const worlds: World[] = [];
  afterEach(() => Promise.all(worlds.splice(0).map((world) => world.close())));

  return async function startOrder(definition: JsonObject = {}, input: JsonObject = {}) {
    const world = await createWorld();
    worlds.push(world);
    const buyer = await world.addPrincipal('buyer', 'peer');
    const first = await world.addAgent('first', ['ship', 'air']);
    await world.apply(order(definition));
    await world.start(ID, 'order', { weight: 10, ...input });
    const unable = await world.addAgent('a-unable', ['ship']);
    const able = await world.addAgent('b-able', ['ship', 'air']);

    const commitment = async (id = 'delivery') => (await world.status(ID)).commitments.find((it) => it.id === id)!;
    /** Makes a call and the moves that follow, and gives the refusal's code or `ok`. */
    async function outcome(calling: Promise<{ ok: true } | { ok: false; code: string }>) {
      const result = await calling;
      await world.run();
      return result.ok ? 'ok' : result.code;
    }
    type Rest<N extends 'answer' | 'renegotiate' | 'rule'> = Partial<CallInput<N>>;
    const about = { id: ID, commitment: 'delivery' };

    return {
      world,
      buyer,
      first,
      able,
      unable,
      commitment,
      outcome,
      async handTo({ name }: { name: string }) {
        await world.must('handoff', { id: ID, to: name });
        await world.run();
      },
      async answer(
        answer: CallInput<'answer'>['answer'],
        rest: Rest<'answer'> = {},
        who: string | typeof buyer = buyer,
      ) {
        const revision = rest.revision ?? (await commitment(rest.commitment)).proposal!.revision;
        return outcome(world.call('answer', { ...about, answer, ...rest, revision }, who));
      },
      propose: (rest: Rest<'renegotiate'>, who?: { token: string }) =>
        outcome(world.call('renegotiate', { ...about, reason: 'Plans changed.', ...rest }, who)),
      rule: (ruling: CallInput<'rule'>['ruling'], rest: Rest<'rule'> = {}) =>
        outcome(world.call('rule', { ...about, ruling, reason: 'The owner says so.', ...rest })),
      /** The changes in the buyer's inbox, as their signed notices give them. */
      async told(id = 'delivery') {
        const signed = (await buyer.notices()).flatMap(({ data }) => openNotice(data.artifact, world.trusted) ?? []);
        return signed.filter(({ data }) => data.commitment === id).map(({ data }) => data.change);
      },
    };
  };
}
