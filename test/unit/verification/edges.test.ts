/** States that take many attempts, or a broken installation, to reach: each is made by changing a real one. */
import { expect, test } from '@jest/globals';
import { circumstances } from '../../../src/policies/judge.js';
import { compensationsDue } from '../../../src/policies/kernel/completion.js';
import { effectFolds } from '../../../src/policies/kernel/fold/effects.js';
import { MAX_ACTS_PER_STEP } from '../../../src/policies/kernel/rules.js';
import { standingOf } from '../../../src/policies/kernel/standing.js';
import { isCurrentAttestation } from '../../../src/policies/kernel/verdicts.js';
import { stepObstacles } from '../../../src/policies/planning/blockers/steps.js';
import { Vault } from '../../../src/policies/vault.js';
import { directiveFor } from '../../../src/views/directive.js';
import { adding, AMOUNT, ID, payment, startPayment } from '../../support/wallet.js';
import { IDEMPOTENT } from '../../support/world.js';

async function snapshot({ world }) {
  const state = await world.state(ID);
  const [step] = state.steps;
  const standing = () => standingOf(state, step, world.now());
  return { state, step, standing, holds: () => stepObstacles(state, standing(), world.now()) };
}

test('a step that has used all its acts, or whose connector cannot be opened, calls an operator', async () => {
  const { state, step, holds } = await snapshot(await startPayment());
  step.held = { step: 'pay', code: 'CONNECTOR_UNAVAILABLE', message: 'It could not be opened.' };
  expect(holds()).toMatchObject([{ code: 'CONNECTOR_UNAVAILABLE', next: 'surety doctor', alarm: expect.any(Number) }]);
  Object.assign(step, { held: undefined, acts: Array(MAX_ACTS_PER_STEP).fill('') });
  expect(holds()).toMatchObject([
    { code: 'ATTEMPTS_EXHAUSTED', next: `surety cancel ${ID}`, alarm: expect.any(Number) },
  ]);
  state.ending = { outcome: 'CANCELLED', by: 'operator', reason: 'Withdrawn.' };
  expect(holds()).toMatchObject([{ actions: [{ then: 'close' }] }]);
});

test('a step that a compromised key holds is advised to be closed', async () => {
  const { step, holds } = await snapshot(await startPayment());
  step.held = { step: 'pay', code: 'INTEGRITY_FAILED', message: 'Nothing more is sent.' };
  expect(holds()).toMatchObject([{ next: `surety resolve ${ID} --finding "..." --close` }]);
});

test('a pause of one connector is advised to be lifted alone, and one of all as a whole', async () => {
  const it = await startPayment();
  await it.world.must('pause', { connector: 'bank' });
  await it.pay();
  expect(await it.blocker()).toMatchObject({
    next: 'surety resume --connector bank',
    actions: [{ call: 'resume', connector: 'bank' }],
  });
  await it.world.must('pause', {});
  await it.world.must('resume', { connector: 'bank' });
  await it.world.advance('1m');
  expect((await it.blocker()).next).toBe('surety resume');
});

test("a retry directive gives the provider's own words only to the agent that was rejected", async () => {
  const it = await startPayment();
  await it.pay('reject');
  const { state, step, standing } = await snapshot(it);
  const vault = new Vault('salt', new Map());
  step.effects[0].sends[0].reply.detail = vault.seal('Card expired', 'personal');
  expect(directiveFor(state, standing(), vault).reply).toBe('Card expired');
  state.epoch += 1;
  expect(directiveFor(state, standing(), vault).reply).toBeUndefined();
});

test('doubt permits nothing: absence is not established while a sender may still be at work', async () => {
  const it = await startPayment();
  await it.pay('hold-before-commit');
  const { step } = await snapshot(it);
  const { settleByMs } = step.effects[0].sends[0];
  expect(circumstances(step, [], 1000, settleByMs - 1)).toMatchObject({ established: false, busy: true });
  expect(circumstances(step, [], 1000, settleByMs)).toMatchObject({ established: true, busy: false, unresolved: true });
});

test('an audit counts once, one with a fault attests nothing, and a finding about no step is refused', async () => {
  const { state } = await snapshot(await startPayment());
  const about = (finding, seq = state.seq) => ({ ledger: state.ledger, obligation: state, chain: { seq }, finding });
  expect(isCurrentAttestation(state, about({ type: 'verdict', step: 'other' }))).toBe(false);
  for (const fault of ['A hash is wrong.', undefined]) {
    const audit = about({ type: 'audit', fault });
    expect(isCurrentAttestation(state, audit)).toBe(true);
    effectFolds.attested(state, audit, { seq: ++state.seq, atMs: 0 });
    expect([isCurrentAttestation(state, audit), state.attestedSeq]).toEqual([false, fault ? 0 : audit.chain.seq]);
  }
});

test('a reply that comes after VERIFIED does not put the step back in doubt', async () => {
  const it = await startPayment(payment({ recheck: '1h' }));
  await it.pay('hold-after-commit');
  await it.world.move(ID, 'verify', 'pay');
  const { doubtAtMs } = (await snapshot(it)).step;
  await it.world.advance('1m');
  expect([(await it.world.events(ID)).at(-1).type, (await snapshot(it)).step.doubtAtMs]).toEqual([
    'replied',
    doubtAtMs,
  ]);
  expect(await it.step()).toMatchObject({ state: 'rechecking' });
});

test('one authority: a request that turns out not to have left is dropped if its agent was fenced meanwhile', async () => {
  const it = await startPayment();
  await it.pay('hold-before-commit');
  await it.handOff();
  const { state, step } = await snapshot(it);
  effectFolds.replied(state, { step: 'pay', send: 'pay.1', class: 'unsent', summary: '' }, { seq: 99, atMs: 0 });
  expect([step.effects, step.contract]).toEqual([[], undefined]);
});

test('no compensation is due while the obligation goes on, or after a manual close', async () => {
  const it = await startPayment(payment({ recheck: '1h', compensation: adding('reversals') }));
  await it.pay();
  const { state } = await snapshot(it);
  const due = (outcome) => compensationsDue({ ...state, ending: outcome && { outcome } }).length;
  expect([undefined, 'RESOLVED_MANUALLY', 'FAILED'].map(due)).toEqual([0, 0, 1]);
});

test('a captured value that is too long to keep exactly is not VERIFIED', async () => {
  const it = await startPayment();
  await it.pay({ type: 'wrong-value', set: { id: 'x'.repeat(2000) } });
  expect(await it.verdicts()).toMatchObject([{ verdict: 'INCONCLUSIVE', reason: 'unreadable', captured: {} }]);
});

test.each([
  ['lose-request', ['REQUEST_OUTDATED'], undefined],
  ['refuse-connection', [], 'retry'],
])(
  'evidence is bound: after %s, a request that rests on replaced evidence is not sent',
  async (fault, blockers, type) => {
    const evidence = [{ id: 'bill', from: 'operator', fields: { number: 'string' }, validFor: '1m' }];
    const step = { needs: ['bill'], ...adding('transfers', { amount: AMOUNT, bill: '${evidence.bill.number}' }) };
    const it = await startPayment(payment(step, [], { evidence }), { boundary: IDEMPOTENT });
    const submit = (number) => it.world.must('submitEvidence', { id: ID, evidence: 'bill', fields: { number } });
    await submit('first');
    await it.world.run();
    const releases = [
      it.world.hold('verify'),
      it.world.hold(() => it.world.made.some(({ name }) => name === 'execute')),
    ];
    await it.pay(fault);
    await it.world.jump('2m');
    for (const release of releases) release();
    await it.world.run();
    await submit('second');
    await it.world.advance('10s');
    expect([await it.world.blockers(ID), (await it.directive())?.type, it.provider.count('transfers')]).toEqual([
      blockers,
      type,
      0,
    ]);
  },
);

test('an extension must move the deadline later, and only while the obligation is open', async () => {
  const it = await startPayment();
  const extend = async (deadline) => (await it.world.call('extend', { id: ID, deadline })).code;
  expect([await extend('soon'), await extend('1d'), await extend('40d'), await extend('40d')]).toEqual([
    'INVALID',
    'INVALID',
    undefined,
    undefined,
  ]);
  expect(await it.world.events(ID, 'deadline_answered')).toMatchObject([
    { data: { deadlineMs: it.world.now() + 40 * 86_400_000 } },
  ]);
  await it.cancel();
  expect(await extend('50d')).toBe('ENDED');
});

async function paymentOfBill(declarations) {
  const evidence = [{ id: 'bill', from: 'operator', fields: { number: 'string' } }];
  const step = { needs: ['bill'], ...adding('transfers', { amount: AMOUNT, bill: '${evidence.bill.number}' }) };
  const it = await startPayment(payment(step, [], { evidence }), { boundary: IDEMPOTENT, ...declarations });
  const submit = (number) => it.world.must('submitEvidence', { id: ID, evidence: 'bill', fields: { number } });
  await submit('B-1');
  return { ...it, submit };
}

test('an acknowledged request that may not be sent again is still looked for, and found when it shows', async () => {
  const { world, pay, submit } = await paymentOfBill({ reads: 'eventual' });
  world.provider.truth('transfers', { lagMs: 3_600_000 });
  await pay();
  await submit('B-2');
  await world.advance('30m');
  expect(await world.blockers(ID)).toContain('REQUEST_OUTDATED');
  await world.advance('4h');
  expect((await world.status(ID)).steps[0].state).toBe('verified');
  expect(world.provider.count('transfers')).toBe(1);
});

test('a request that rests on replaced evidence is not said to be sent again', async () => {
  const { world, pay, submit } = await paymentOfBill();
  await pay(...Array(20).fill('lose-request'));
  await world.advance('5s');
  await submit('B-2');
  await world.advance('1h');
  expect((await world.events(ID, 'claimed')).length).toBeGreaterThan(1);
  expect(await world.blockers(ID)).toContain('REQUEST_OUTDATED');
  expect(await world.blockers(ID)).not.toContain('OUTCOME_UNKNOWN');
});
