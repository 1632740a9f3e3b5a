import { expect, test } from '@jest/globals';
import { formatWhy } from '../../../src/cli/views/why.js';
import { adding, AMOUNT, ID, payment, startPayment } from '../../support/wallet.js';

test('"why" names each field that differs, and shows no personal value', async () => {
  const input = { amount: 'integer', iban: { type: 'string', personal: true } };
  const step = adding('transfers', { amount: AMOUNT, iban: '${input.iban}' });
  const it = await startPayment(payment(step, [], { input }), {}, { iban: 'DE-mine-1234' });
  await it.pay({ type: 'wrong-value', set: { amount: 51, iban: 'DE-theirs-5678' } });
  const why = await it.world.must('why', { id: ID });
  expect(formatWhy(why)).toContain('/amount should be 50, and is 51');
  expect(formatWhy(why)).toContain('/iban should be');
  expect(JSON.stringify(why)).not.toMatch(/DE-mine|DE-theirs/);
});
