/** What the recorded obligations promise. Each writes to the provider's collection of its own id. */
import type { JsonObject } from '../../src/model/json.js';

/** The longest allowed, since the open obligations of a set must stay within it for as long as the set is tested. */
const LONG = '3650d';

export const PAYMENT = { iban: 'XX00 EXAMPLE 0000 0001', pin: 'example-pin', amount: 250 };
export const PAY = { args: { memo: 'rent' } };

function kind(name: string, { step, agent, ...rest }: Record<string, JsonObject | JsonObject[]> = {}): JsonObject {
  const path = '/v1/${obligation.id}';
  const fields = { iban: '${input.iban}', pin: '${input.pin}', amount: '${input.amount}', memo: '${args.memo}' };
  const pay = {
    id: 'pay',
    connector: 'bank',
    args: { memo: 'string' },
    effect: { method: 'POST', path, json: { ...fields, reference: '${effect.key}' } },
    contract: [{ read: { path, records: '/data' }, where: { reference: '${effect.key}' }, expect: fields }],
    patience: '1s',
    ...step,
  };
  return {
    surety: 1,
    kind: name,
    input: { iban: { type: 'string', personal: true }, pin: { type: 'string', secret: true }, amount: 'integer' },
    deadline: LONG,
    agent: { capabilities: ['pay'], progress: LONG, ...agent },
    steps: [pay],
    ...rest,
  };
}

const slip = (rest: JsonObject) => ({
  evidence: [{ id: 'slip', from: 'warehouse', fields: { parcel: 'string' }, ...rest }],
  step: { needs: ['slip'] },
});

export const KINDS = [
  kind('payment'),
  kind('specialist', { agent: { capabilities: ['wire'] } }),
  kind('awaited', slip({})),
  kind('overdue', slip({ due: '1s', onSilence: ['escalate'] })),
  kind('checked', { step: { candidate: 'files', checks: ['present'], approval: { group: 'finance' } } }),
  kind('promised', {
    commitments: [
      {
        id: 'payout',
        peer: 'warehouse',
        terms: 'Pay ${input.amount}',
        due: LONG,
        fulfilledBy: { step: 'pay' },
        assumptions: [{ 'input.amount': { lte: 1000 } }],
        rationale: 'The goods arrived.',
      },
    ],
  }),
];
