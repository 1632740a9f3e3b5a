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
