import { describe, expect, test } from '@jest/globals';
import { MAX_SIGNALLED_PROPOSALS } from '../../../src/model/limits.js';
import { openNotice } from '../../../src/proof/notice.js';
import { DELIVERY, ID, shipStep, useOrders } from '../../support/promises.js';

const startOrder = useOrders();
const day = (count: number) => new Date(Date.UTC(2030, 0, 7 + count)).toISOString();

describe('new terms', () => {
  test('reach the peer as a notice that the public keys alone confirm', async () => {
    const { buyer, propose } = await startOrder();
    await propose({ terms: 'by sea' });
    const { artifact, message, next } = (await buyer.notices()).at(-1)!.data;
    const keys = await buyer.must('keys', {});
    const data = { change: 'proposed', peer: 'buyer', terms: 'by sea', revision: 2, reason: 'Plans changed.' };
    expect(openNotice(artifact, keys)).toMatchObject({ obligation: { id: ID }, data });
    expect(message).toMatch(/change\. Terms: "by sea", .* Reason: "Plans changed\."$/);
    expect(next).toContain('--revision 2');
    const payload = btoa(atob(artifact!.payload).replace('by sea', 'by car'));
    expect(openNotice({ ...artifact, payload }, keys)).toBeUndefined();
    expect(openNotice(artifact, { keys: keys.keys.filter(({ role }) => role !== 'orchestrator') })).toBeUndefined();
  });

  test('once accepted form a new revision and move the timers, and the earlier one stays in the log', async () => {
    const { world, propose, answer, commitment, told } = await startOrder();
    expect([await propose({ due: day(20) }), await propose({ due: day(20) })]).toEqual(['ok', 'ok']);
    expect(await commitment()).toMatchObject({ revision: 1, due: day(10) });
    expect([await answer('accept'), await answer('accept', { revision: 2 })]).toEqual(['ok', 'ok']);
    expect(await answer('reject', { revision: 2 })).toBe('STALE');
    expect(await commitment()).toMatchObject({ revision: 2, terms: 'by air', due: day(20) });
    await world.advance('19d');
    expect(await told()).toEqual(['made', 'proposed', 'revised']);
    await world.advance('1d');
    expect((await told()).at(-1)).toBe('overdue');
    expect((await world.events(ID, 'committed'))[0]?.data.dueAtMs).toBe(Date.parse(day(10)));
  });

  test('silence is not consent: it is chased, and fails before the due time', async () => {
    const { world, buyer, propose, answer, commitment, told } = await startOrder();
    await world.advance('9d');
    await propose({ terms: 'by sea' });
    await world.advance('9h');
    const reminder = { type: 'surety.reminder', data: { next: expect.stringContaining('--revision 2') } };
    expect((await buyer.notices()).at(-1)).toMatchObject(reminder);
    await world.advance('8h');
    expect(await told()).toEqual(['made', 'proposed', 'stands']);
    expect([await answer('accept', { revision: 2 }), (await commitment()).terms]).toEqual(['STALE', 'by air']);
  });

  test('an answer binds the revision that it saw, and only the other side gives it', async () => {
    const { world, first, propose, answer, commitment } = await startOrder();
    const stranger = await world.addPrincipal('stranger', 'peer');
    await propose({ terms: 'by sea' });
    await propose({ terms: 'on foot' });
    expect(await answer('accept', { revision: 2 })).toBe('STALE');
    expect(await answer('accept', {}, world.operatorToken)).toBe('FORBIDDEN');
    expect(await answer('accept', {}, first)).toBe('FORBIDDEN');
    expect(await answer('accept', {}, stranger)).toBe('NOT_FOUND');
    expect(await commitment()).toMatchObject({ revision: 1, terms: 'by air' });
  });

  test('a counter changes the proposal that it answers, and goes to an operator', async () => {
    const { world, propose, answer, commitment } = await startOrder();
    await propose({ terms: 'by sea', due: day(20) });
    const counter = { revision: 2, due: day(15) };
    expect([await answer('counter', counter), await answer('counter', counter)]).toEqual(['ok', 'ok']);
    expect(await answer('counter', { ...counter, due: day(14) })).toBe('STALE');
    expect(await answer('accept')).toBe('FORBIDDEN');
    expect((await world.notices()).at(-1)?.data.code).toBe('AWAITING_ANSWER');
    await answer('counter', { due: day(17), reason: 'Halfway.' }, world.operatorToken);
    await answer('accept');
    expect(await commitment()).toMatchObject({ revision: 4, terms: 'by sea', due: day(17) });
  });

  test.each(['honor', 'context', 'withdraw', 'disavow'])(
    'once accepted make a ruling "%s" on the old ones stale',
    async (ruling) => {
      const { world, propose, answer, rule, commitment } = await startOrder();
      await propose({ terms: 'by sea' });
      await answer('accept');
      expect(await rule(ruling, { revision: 1 })).toBe('STALE');
      expect([(await commitment()).status, await world.events(ID, 'ruled')]).toEqual(['open', []]);
      expect([await rule(ruling, { revision: 2 }), await rule(ruling, { revision: 2 })]).toEqual(['ok', 'ok']);
    },
  );

  test('once accepted make a confirmation of the old ones stale, and a mere proposal does not', async () => {
    const { buyer, outcome, propose, answer, commitment } = await startOrder();
    const confirm = (revision) =>
      outcome(buyer.call('confirmCommitment', { id: ID, commitment: 'delivery', revision }));
    await propose({ terms: 'by sea' });
    await answer('accept');
    await propose({ terms: 'on foot' });
    expect([await confirm(1), await confirm(3), (await commitment()).status]).toEqual(['STALE', 'STALE', 'open']);
    expect([await confirm(2), await confirm(2), (await commitment()).status]).toEqual(['ok', 'ok', 'fulfilled']);
  });

  test('rounds are bounded', async () => {
    const { propose, answer, rule } = await startOrder({ continuity: { rounds: 2 } });
    await propose({ terms: 'by sea' });
    await answer('reject');
    await propose({ terms: 'on foot' });
    expect([await answer('counter', { terms: 'by car' }), await propose({ terms: 'by car' })]).toEqual([
      'LIMIT_REACHED',
      'LIMIT_REACHED',
    ]);
    await rule('withdraw');
    expect(await answer('accept', { revision: 3 })).toBe('WRONG_STATE');
  });

  test("the holder proposes within the owner's limits, and a fenced agent not at all", async () => {
    const { first, able, propose, handTo, rule } = await startOrder({}, { address: '12 Harbour Row' });
    const authority = await first.authority(ID);
    expect(await propose({ ...authority, due: '61d' }, first)).toBe('FORBIDDEN');
    expect(await propose({ ...authority, terms: 'to 12 Harbour Row' }, first)).toBe('INVALID');
    expect(await rule('context', { assumptions: ['They live at 12 Harbour Row.'] })).toBe('INVALID');
    expect(await rule('honor', { commitment: 'other' })).toBe('NOT_FOUND');
    expect([await propose({}), await propose({ commitment: 'other', due: '1d' })]).toEqual(['INVALID', 'NOT_FOUND']);
    expect(await propose({ ...authority, due: '12d' }, first)).toBe('ok');
    await handTo(able);
    expect(await propose({ ...authority, due: '13d' }, first)).toBe('FENCED');
  });

  test("a quarantined agent's proposal cannot be accepted, and may have used the last round", async () => {
    const { world, unable, propose, answer, handTo, outcome, told } = await startOrder({
      commitments: [{ ...DELIVERY, assumptions: ['It stays dry.'], capabilities: [] }],
      continuity: { rounds: 2 },
    });
    await handTo(unable);
    await propose({ ...(await unable.authority(ID)), terms: 'free of charge' }, unable);
    await outcome(world.call('setStanding', { name: unable.name, change: 'quarantine' }));
    expect(await answer('accept', { revision: 3 })).toBe('STALE');
    expect(await told()).toEqual(['made', 'proposed', 'proposed', 'stands', 'stands']);
    expect(await world.blockers(ID)).toEqual(['COMMITMENT_NEEDS_RULING']);
  });
});

describe('a step that sends the terms', () => {
  const definition = {
    commitments: [{ ...DELIVERY, fulfilledBy: { step: 'ship' } }],
    steps: [shipStep({ service: '${commitments.delivery.terms}' })],
  };

  test('sends the accepted ones', async () => {
    const { world, first, propose, answer, outcome } = await startOrder(definition);
    await propose({ terms: 'by sea' });
    await answer('accept');
    await outcome(first.act(ID, 'ship'));
    expect(world.provider.rows('shipments')).toMatchObject([{ service: 'by sea' }]);
    expect((await world.proof(ID)).status).toBe('DISCHARGED');
  });

  test('keeps its frozen contract once sent, and so does not fulfil later terms', async () => {
    const { world, first, buyer, propose, answer, outcome } = await startOrder(definition);
    const release = world.hold('verify');
    await outcome(first.act(ID, 'ship'));
    await propose({ terms: 'by sea' });
    await answer('accept');
    release();
    await world.run();
    expect(world.provider.rows('shipments')).toMatchObject([{ service: 'by air' }]);
    expect(await world.status(ID)).toMatchObject({
      steps: [{ verdict: 'VERIFIED' }],
      blockers: [{ code: 'VALUE_CHANGED' }, { code: 'COMMITMENT_OPEN' }],
    });
    await world.must('acceptChange', { id: ID, reason: 'It has gone by air.' });
    await outcome(buyer.call('confirmCommitment', { id: ID, commitment: 'delivery' }));
    expect((await world.proof(ID)).status).toBe('DISCHARGED');
  });
});

test.each([
  ['arguments chosen under them', { service: '${args.service}' }, { service: 'air' }, { terms: 'by sea' }],
  ['their due time', { by: '${commitments.delivery.due}' }, undefined, { due: day(2) }],
])('a step that went out with %s does not fulfil later terms', async (_, fields, args, change) => {
  const { world, first, propose, answer, outcome, told } = await startOrder({
    commitments: [{ ...DELIVERY, fulfilledBy: { step: 'ship' } }],
    steps: [shipStep(fields, args && { args: { service: 'string' } })],
  });
  const release = world.hold('verify');
  await outcome(first.act(ID, 'ship', { args }));
  await propose(change);
  await answer('accept');
  release();
  await world.run();
  expect([world.provider.count('shipments'), await told()]).toEqual([1, ['made', 'proposed', 'revised']]);
  expect(await world.blockers(ID)).toContain('COMMITMENT_OPEN');
});

describe('a signal', () => {
  const proposal = { commitment: 'delivery', due: day(20), reason: 'A strike.' };

  test('only proposes, and a repeat is one proposal even after its answer', async () => {
    const { world, answer, commitment } = await startOrder();
    await world.signal(ID, proposal);
    await world.signal(ID, proposal);
    expect(await commitment()).toMatchObject({ revision: 1, proposal: { by: '(signal)', due: day(20) } });
    await answer('reject');
    await world.signal(ID, proposal);
    expect(await world.events(ID, 'proposed')).toHaveLength(1);
  });

  test('that is malformed is recorded as refused, shows in status, and changes nothing', async () => {
    const { world } = await startOrder();
    const before = await world.status(ID);
    const malformed = [
      null,
      { ...proposal, accept: true },
      { ...proposal, due: 'soon' },
      { ...proposal, due: '2020-01-01T00:00:00Z' },
      { ...proposal, commitment: 'constructor' },
      { ...proposal, reason: undefined },
      { ...proposal, terms: 'x'.repeat(20_000) },
    ];
    for (const signal of malformed) await world.signal(ID, JSON.parse(JSON.stringify(signal)));
    const { refusals, ...after } = await world.status(ID);
    expect(refusals.map(({ by, code }) => `${by} ${code}`)).toEqual(
      ['MALFORMED', 'INVALID', 'INVALID', 'INVALID', 'NOT_FOUND', 'INVALID', 'TOO_LARGE'].map((it) => `(signal) ${it}`),
    );
    expect({ ...after, refusals: [] }).toEqual(before);
  });

  test('cannot grow the log without bound, and neither can the holder', async () => {
    const { world, propose } = await startOrder();
    for (let days = 1; days <= MAX_SIGNALLED_PROPOSALS + 1; days++)
      await world.signal(ID, { due: `${days}d`, reason: 'Again.' });
    expect((await world.status(ID)).refusals).toMatchObject([{ code: 'LIMIT_REACHED' }]);
    expect(await propose({ commitment: undefined, due: '1d' })).toBe('LIMIT_REACHED');
  });
});

describe('a new deadline', () => {
  const deadline = { commitment: undefined, revision: 1 };

  test('counts once an operator confirms it', async () => {
    const { world, answer } = await startOrder();
    const [operator, stranger] = [world.operatorToken, await world.addPrincipal('stranger', 'peer')];
    await world.signal(ID, { due: day(90), reason: 'A strike.' });
    expect(await world.status(ID)).toMatchObject({ deadline: day(60), blockers: [{ code: 'AWAITING_ANSWER' }] });
    expect([await answer('accept', deadline), await answer('accept', deadline, stranger)]).toEqual([
      'FORBIDDEN',
      'NOT_FOUND',
    ]);
    expect(await answer('counter', { ...deadline, due: '1d' }, operator)).toBe('INVALID');
    expect(await answer('accept', { ...deadline, revision: 2 }, operator)).toBe('STALE');
    for (let times = 0; times < 2; times++) expect(await answer('accept', deadline, operator)).toBe('ok');
    expect(await answer('reject', deadline, operator)).toBe('STALE');
    await world.advance('61d');
    expect((await world.status(ID)).deadline).toBe(day(90));
    expect(await world.blockers(ID)).not.toContain('DEADLINE_PASSED');
  });

  test('is not said to be accepted once an extension or a quarantine has taken it off the table', async () => {
    const { world, first, propose, answer } = await startOrder();
    await world.signal(ID, { due: day(90), reason: 'A strike.' });
    await world.must('extend', { id: ID, deadline: day(61) });
    expect(await answer('accept', deadline, world.operatorToken)).toBe('STALE');

    await world.signal(ID, { due: day(70), reason: 'A strike.' });
    await answer('accept', { ...deadline, revision: 2 }, world.operatorToken);
    await propose({ ...(await first.authority(ID)), commitment: undefined, due: day(90) }, first);
    await world.must('setStanding', { name: first.name, change: 'quarantine' });
    expect(await answer('accept', { ...deadline, revision: 3 }, world.operatorToken)).toBe('STALE');
    expect((await world.status(ID)).deadline).toBe(day(70));
  });

  test('that has passed meanwhile can only be rejected', async () => {
    const { world, propose, answer } = await startOrder();
    const none = { commitment: undefined };
    expect([await propose(none), await propose({ ...none, due: '1d', terms: 'x' })]).toEqual(['INVALID', 'INVALID']);
    for (let times = 0; times < 2; times++) await propose({ ...none, due: day(1) });
    await world.advance('2d');
    expect(await answer('accept', deadline, world.operatorToken)).toBe('STALE');
    expect(await answer('reject', deadline, world.operatorToken)).toBe('ok');
    expect(await world.status(ID)).toMatchObject({ deadline: day(60), blockers: [] });
  });
});
