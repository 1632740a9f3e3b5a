/** Steps in order, and the evidence that they rest on. */
import { expect, test } from '@jest/globals';
import { DERIVED_MARK } from '../../../src/model/drill.js';
import type { JsonObject } from '../../../src/model/json.js';
import { MAX_EVIDENCE_SUBMISSIONS } from '../../../src/model/limits.js';
import { codeOf, openPayment, type PaymentOptions } from '../../support/payment-world.js';
import { payStep } from '../../support/payment.js';
import { IDEMPOTENT } from '../../support/world.js';

const SLIP = {
  id: 'slip',
  from: 'clerk',
  fields: { parcel: 'string', worth: 'integer' },
  expect: { worth: { gte: '${input.amount}' } },
};
const GOOD = { parcel: 'A', worth: 5 };
const json = { amount: '${input.amount}', parcel: '${evidence.slip.parcel}', reference: '${effect.key}' };
const USING_SLIP = {
  needs: ['slip'],
  effect: { method: 'POST', path: '/v1/paid', json },
  unchecked: ['evidence.slip.parcel'],
};

async function withSlip(slip: JsonObject = {}, { definition, ...options }: PaymentOptions = {}) {
  const it = await openPayment({
    step: USING_SLIP,
    ...options,
    definition: { evidence: [{ ...SLIP, ...slip }], ...definition },
  });
  async function submit(fields: JsonObject = GOOD, more = {}, who: { token: string } = it.clerk) {
    const outcome = await it.world.call('submitEvidence', { id: 'p', evidence: 'slip', fields, ...more }, who);
    await it.world.run();
    return codeOf(outcome);
  }
  async function revoke(who?: { token: string }, fact = 'evidence.slip') {
    const outcome = await it.world.call('revokeFact', { id: 'p', fact, reason: 'A mistake.' }, who);
    await it.world.run();
    return codeOf(outcome);
  }
  return { ...it, submit, revoke };
}

test('steps become ready as their needs are verified, and use what the verifier captured', async () => {
  const [clause] = payStep('paid').contract;
  const parent = { parent: '${steps.pay.id}', reference: '${effect.key}' };
  const last = {
    id: 'close',
    needs: ['left', 'right'],
    connector: 'bank',
    effect: { method: 'POST', path: '/v1/closed', json: parent },
    contract: [{ read: { path: '/v1/closed', records: '/data' }, expect: parent }],
  };
  const sides = ['left', 'right'].map((id) => payStep(id, { id, needs: ['pay'] }));
  const steps = [payStep('paid', { contract: [{ ...clause, capture: { id: 'id' } }] }), ...sides, last];
  const { world, bank, pay, force, ready } = await openPayment({ definition: { steps } });
  const names = async () => (await ready()).map(({ step }) => step);

  bank.reads('paid', 'down');
  await pay();
  expect(await force({ step: 'left' })).toMatchObject({
    code: 'NOT_READY',
    message: expect.stringContaining('needs "pay"'),
  });
  bank.reads('paid', 'up');
  await world.advance('1m');
  expect(await names()).toEqual(['left', 'right']);
  await pay({ step: 'right' });
  expect(await names()).toEqual(['left']);
  await pay({ step: 'left' });
  await pay({ step: 'close' });
  expect(bank.rows('closed')).toMatchObject([{ parent: bank.rows('paid')[0].id }]);
  expect(await world.proof('p')).toMatchObject({ status: 'DISCHARGED', artifacts: { 'execution-receipt': 4 } });
});

test('evidence counts only if it meets "expect", and the latest replaces what came before', async () => {
  const { world, bank, submit, pay, force, ready, status } = await withSlip();
  const poor = { parcel: 'B', worth: 4 };
  expect([await submit(poor), await submit(poor), codeOf(await force())]).toEqual([
    'EVIDENCE_UNMET',
    'EVIDENCE_UNMET',
    'NOT_READY',
  ]);
  expect([await submit(), await submit(), (await ready()).length]).toEqual(['accepted', 'accepted', 1]);
  expect(await world.events('p', 'evidence')).toHaveLength(2);
  await submit({ ...poor, parcel: 'C' });
  expect(await ready()).toEqual([]);
  await submit({ parcel: 'D' }, { text: { worth: '9' } });
  await pay();
  expect([bank.rows('paid'), await status()]).toMatchObject([[{ parcel: 'D' }], 'DISCHARGED']);
  expect(await submit({ ...GOOD, parcel: 'E' })).toBe('ENDED');
});

test('evidence past "validFor" lets nothing through the gate until it is given again', async () => {
  const { world, bank, submit, pay, status } = await withSlip({ validFor: '1h' });
  await submit();
  const release = world.hold('execute');
  await pay();
  await world.jump('1h');
  await world.move('p', 'execute', 'pay');
  release();
  await world.advance('1m');
  expect([bank.writes('paid'), await world.blockers('p')]).toEqual([[], ['EVIDENCE_EXPIRED']]);
  await submit();
  expect([bank.count('paid'), await status()]).toEqual([1, 'DISCHARGED']);
});

test('a late retry of a message does not renew evidence that has expired', async () => {
  const { world, submit, ready } = await withSlip({ validFor: '1h' });
  await submit(GOOD, { messageId: 'one' });
  await world.advance('2h');
  expect([await submit(GOOD, { messageId: 'one' }), await ready()]).toEqual(['accepted', []]);
  await submit(GOOD, { messageId: 'two' });
  expect(await ready()).toHaveLength(1);
});

test.each([
  [GOOD, { parcel: 'B', worth: 5 }],
  [{ parcel: 'A', worth: 0 }, GOOD],
])('evidence is bound: a source that goes back to %j is told that this needs a "messageId"', async (first, second) => {
  const { world, submit } = await withSlip();
  await submit(first);
  await submit(second);
  expect([await submit(first), (await world.events('p', 'evidence')).length]).toEqual(['STALE', 2]);
  await submit(first, { messageId: 'back' });
  expect((await world.state('p')).evidence[0].current.fields).toEqual(first);
});

test.each(['corrected', 'revoked'])(
  'nothing is dropped: operators hear of evidence that is %s once nothing more needs it',
  async (how) => {
    const { world, clerk, submit, revoke, pay, status } = await withSlip(
      {},
      { step: { ...USING_SLIP, recheck: '1h' } },
    );
    await submit();
    await pay();
    await (how === 'revoked' ? revoke(clerk) : submit({ parcel: 'A', worth: 0 }));
    expect(await world.notices()).toMatchObject([{ data: { message: expect.stringMatching(/"slip".*"pay"/) } }]);
    await world.advance('2h');
    expect([await status(), (await world.notices()).length]).toEqual(['DISCHARGED', 1]);
  },
);

test('evidence that never held, and that no step needs any longer, is no news', async () => {
  const step = { ...USING_SLIP, when: { 'input.amount': 6 } };
  const steps = [payStep('paid', step), payStep('other', { id: 'other' })];
  const { world, submit } = await withSlip({}, { definition: { steps } });
  expect([await submit({ parcel: 'A', worth: 0 }), await world.blockers('p')]).toEqual(['EVIDENCE_UNMET', []]);
  expect(await world.notices()).toEqual([]);
});

test('bad evidence, and evidence from anyone but its source, changes nothing', async () => {
  const evidence = [SLIP, { ...SLIP, id: 'own', from: 'agent' }, { ...SLIP, id: 'seal', from: 'notary' }];
  const { world, agent, submit } = await withSlip({}, { definition: { evidence } });
  const stranger = await world.addPrincipal('stranger', 'peer');
  const authority = await agent.authority('p');
  expect({
    wrongType: await submit({ ...GOOD, worth: '5' }),
    ambiguous: await submit({ parcel: 'A' }, { text: { worth: '1,200' } }),
    derived: await submit({ ...GOOD, parcel: DERIVED_MARK }),
    unknown: await submit(GOOD, { evidence: 'constructor' }),
    anothers: await submit(GOOD, { evidence: 'seal' }),
    operator: await submit(GOOD, {}, { token: world.operatorToken }),
    stranger: await submit(GOOD, {}, stranger),
    holder: await submit(GOOD, authority, agent),
    noGrant: await submit(GOOD, { evidence: 'own' }, agent),
    oldEpoch: await submit(GOOD, { ...authority, evidence: 'own', epoch: 7 }, agent),
  }).toEqual({
    wrongType: 'INVALID',
    ambiguous: 'INVALID',
    derived: 'INVALID',
    unknown: 'NOT_FOUND',
    anothers: 'FORBIDDEN',
    operator: 'FORBIDDEN',
    stranger: 'NOT_FOUND',
    holder: 'OUT_OF_SCOPE',
    noGrant: 'INVALID',
    oldEpoch: 'FENCED',
  });
  expect(await world.events('p', 'evidence')).toEqual([]);
  expect(await submit(GOOD, { ...authority, evidence: 'own' }, agent)).toBe('accepted');
});

test('an agent can be a source without holding the obligation, until it is quarantined', async () => {
  const { world, submit } = await withSlip({ from: 'scout' });
  const scout = await world.addAgent('scout', ['look']);
  expect(await submit(GOOD, {}, scout)).toBe('accepted');
  const act = { id: 'p', step: 'pay', epoch: 1, receipt: '0'.repeat(64), attempt: 1 };
  await world.must('setStanding', { name: 'scout', change: 'quarantine' });
  expect([await submit({ ...GOOD, parcel: 'B' }, {}, scout), codeOf(await scout.call('act', act))]).toEqual([
    'AGENT_INACTIVE',
    'AGENT_INACTIVE',
  ]);
});

test('a source can submit only so often', async () => {
  const { clerk, submit } = await withSlip();
  for (let each = 0; each < MAX_EVIDENCE_SUBMISSIONS; each++) {
    await clerk.must('submitEvidence', { id: 'p', evidence: 'slip', fields: GOOD, messageId: `m${each}` });
  }
  expect(await submit()).toBe('LIMIT_REACHED');
});

test('revoked evidence stops the steps that rest on it, directly or not, and no retry brings it back', async () => {
  const steps = [payStep('paid', USING_SLIP), payStep('later', { id: 'later', needs: ['pay'] })];
  const { world, clerk, submit, revoke, pay, ready } = await withSlip({}, { definition: { steps } });
  expect(await revoke()).toBe('NOT_FOUND');
  await submit();
  await pay();
  const stranger = await world.addPrincipal('stranger', 'approver');
  expect([await revoke(stranger), await revoke(clerk, 'evidence.other')]).toEqual(['NOT_FOUND', 'NOT_FOUND']);
  expect([await revoke(clerk), await revoke(), await submit(), await ready()]).toEqual([
    'accepted',
    'accepted',
    'EVIDENCE_REVOKED',
    [],
  ]);
  await submit({ ...GOOD, worth: 1 });
  expect(await ready()).toEqual([]);
  await submit(GOOD, { messageId: 'anew' });
  await pay({ step: 'later' });
  expect(await revoke()).toBe('ENDED');
});

test('a note can be revoked by who confirmed it', async () => {
  const { world, agent, clerk, revoke } = await withSlip({}, { definition: { notes: { confirmedBy: ['clerk'] } } });
  const written = { name: 'hunch', type: 'conclusion', value: 1, provenance: { source: 'agent' } } as const;
  const { note } = await agent.must('recordNote', { ...(await agent.authority('p')), ...written });
  await clerk.must('confirmNote', { id: 'p', note });
  expect(await revoke(clerk, `notes.${note}`)).toBe('accepted');
  expect((await world.state('p')).notes).toMatchObject([{ revoked: true }]);
});

test('a request that never left is handed back when its evidence is replaced', async () => {
  const { world, bank, submit, pay } = await withSlip({}, { faults: ['refuse-connection'] });
  await submit();
  await pay();
  await submit({ ...GOOD, parcel: 'B' });
  await world.advance('1m');
  expect(bank.writes('paid')).toEqual([]);
  await pay();
  expect(bank.rows('paid')).toMatchObject([{ parcel: 'B' }]);
});

test('a request that left is not sent again once its evidence is replaced', async () => {
  const { world, bank, submit, pay, step } = await withSlip(
    {},
    { connector: { boundary: IDEMPOTENT }, faults: ['lose-request'] },
  );
  await submit();
  bank.reads('paid', 'down');
  await pay();
  await submit({ ...GOOD, parcel: 'B' });
  bank.reads('paid', 'up');
  await world.advance('1h');
  expect([bank.writes('paid').length, await world.blockers('p'), (await step()).state]).toEqual([
    1,
    ['REQUEST_OUTDATED'],
    'outcome_unknown',
  ]);
});

test('evidence that no step needs is still owed before the discharge', async () => {
  const { submit, pay, status } = await withSlip({}, { step: {} });
  await pay();
  expect(await status()).toBe('OPEN');
  await submit();
  expect(await status()).toBe('DISCHARGED');
});
