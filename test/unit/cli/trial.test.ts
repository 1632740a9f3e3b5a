import { expect, test } from '@jest/globals';
import { formatTrial } from '../../../src/cli/views/trial.js';

test.each([
  ['rejected', 'FAILED', 'was rejected and not carried out, which is recorded as FAILED'],
  ['denied', 'CANCELLED', 'was denied and not carried out, which is recorded as CANCELLED'],
  ['rejected', 'OPEN', 'is OPEN'],
  ['failed', 'FAILED', 'is FAILED'],
  ['done', 'DISCHARGED', 'is DISCHARGED'],
] as const)('"surety try" says of a call that is %s and %s that it %s', (status, proven, words) => {
  const call = { id: 'refund-1', title: 'Refund 40', status, proven, proof: 'refund-1.json' };
  expect(formatTrial([call], [])).toContain(`Valid proof: refund-1 ${words}. It is in refund-1.json`);
});

function whileOpen(summary: string): string {
  const calls = ['refund-1', 'refund-2'].map((id) => ({ id, title: id, status: 'pending', proven: 'OPEN', proof: id }));
  const effect = { connector: 'shop', reply: { class: 'unknown', summary } };
  const blockers = [
    { code: 'OUTCOME_UNKNOWN', step: 'pay', message: 'It is not known.', next: 'surety wait refund-2' },
  ];
  return formatTrial(calls, [{ id: 'refund-2', steps: [{ effect }, {}], blockers }]);
}

test('under a call that is still open, it shows the reply and what the call waits for', () => {
  const [first, second] = whileOpen('HTTP 500').split('\n\n');
  expect(first).not.toMatch(/reply|OUTCOME_UNKNOWN/);
  expect(second).toContain(
    '  reply: unknown, HTTP 500\n  OUTCOME_UNKNOWN (pay): It is not known.\n    next: surety wait',
  );
});

test('a 4xx of unknown meaning comes with the way to declare it', () => {
  expect(whileOpen('HTTP 409')).toContain('"replies" of "shop": { status: 409, class: rejected }');
});
