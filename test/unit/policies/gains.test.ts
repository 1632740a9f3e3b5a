/** Whether a refused call without a key has written all the same, in a list whose records have no id. */
import { expect, test } from '@jest/globals';
import { baselineOf, hasGained } from '../../../src/policies/baseline.js';

const expected = { pointer: '/amount', op: 'eq', value: '${input.amount}' };
const clause = { read: { path: '/refunds' }, where: [], expect: [expected], pending: [], capture: {}, count: 1 };
const surveyOf = (amounts) => ({
  contract: [clause],
  bindings: { 'input.amount': 50 },
  readings: [{ ok: true, records: amounts.map((amount) => ({ amount })) }],
  work: { effect: { method: 'POST', path: '/refunds', json: { amount: '${input.amount}' } }, contract: [clause] },
  growth: ['must'],
  fingerprint: JSON.stringify,
});

test.each([
  ['nothing has changed', [50, 7], false],
  ['a record of another amount has come', [50, 7, 9], false],
  ['an equal record has come', [50, 7, 50], true],
  ['an older record has changed, so that the new one cannot be told', [50, 8, 9], true],
])('%s', (_, amounts, gained) => {
  expect(hasGained(surveyOf(amounts), baselineOf(surveyOf([50, 7])).value)).toBe(gained);
});
