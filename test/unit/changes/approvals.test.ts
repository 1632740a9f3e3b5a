import { describe, expect, test } from '@jest/globals';
import { GOOD, ID, ON, PAYMENT, posts, RELEASE, STEP, useChanges } from '../../support/changes.js';

const startChange = useChanges();
const LEADS = { group: 'leads' };
const NO = { approved: false, comment: 'Too much' };

describe('evidence is bound', () => {
  test('passed checks with approval pending is its own state, and an early act waits at the gate', async () => {
    const { world, lead, submit, act, decide, report, asked } = await startChange({ ...RELEASE, approval: LEADS });
    expect(await lead.call('approval', ON)).toMatchObject({ code: 'NOT_READY' });
    await submit(GOOD);
    await act();
    expect(await report()).toMatchObject({ state: 'awaiting_approval', verdict: null, checks: [{ state: 'PASSED' }] });
    expect([await world.blockers(ID), world.provider.count('releases')]).toEqual([['AWAITING_APPROVAL'], 0]);
    const request = await asked();
    expect((await lead.must('approvals', {})).approvals).toEqual([request]);
    await decide();
    expect(world.provider.writes('releases').map(({ body }) => body)).toEqual([request.request.json]);
    expect(await decide(lead, { subject: request.subject })).toBe('ok');
    expect((await world.proof(ID)).status).toBe('DISCHARGED');
  });

  test('an approval does not pass to a new candidate, and a late one is refused', async () => {
    const { world, approver, submit, act, decide, asked } = await startChange({ ...RELEASE, approval: LEADS });
    await submit(GOOD);
    const { subject } = await asked();
    await decide();
    await submit({ ...GOOD, 'src/more': 'new' });
    await act();
    expect(await decide(await approver('late'), { subject })).toBe('STALE');
    expect((await world.status(ID)).blockers[0]?.message).toContain('another candidate');
    expect(world.provider.count('releases')).toBe(0);
  });

  test('approving 100 does not admit 1,000', async () => {
    const { world, act, decide, asked, outcome } = await startChange({ ...PAYMENT, approval: LEADS });
    await act({ amount: 100 });
    const release = world.hold('execute');
    await decide();
    const next = await world.addAgent('next', ['code']);
    await outcome(world.call('handoff', { id: ID }));
    await next.act(ID, STEP, { args: { amount: 1000 } });
    release();
    await world.run();
    expect(await asked()).toMatchObject({ request: { json: { amount: 1000 } }, approvedBy: [] });
    expect(world.provider.count('payments')).toBe(0);
  });

  test('an approval that has expired admits nothing until it is given again', async () => {
    const { world, lead, submit, act, decide } = await startChange({
      ...RELEASE,
      approval: { ...LEADS, validFor: '1h' },
    });
    await submit(GOOD);
    await decide();
    await world.advance('1h');
    await act();
    expect([await world.blockers(ID), world.provider.count('releases')]).toEqual([['AWAITING_APPROVAL'], 0]);
    expect((await lead.notices()).map(({ type }) => type)).toEqual(['surety.request', 'surety.request']);
    await decide();
    expect(world.provider.count('releases')).toBe(1);
  });
});

describe('when it is required', () => {
  const ABOVE = { ...LEADS, when: { 'args.amount': { gt: 100 } } };

  test.each([
    [100, 1],
    [101, 0],
  ])('above a threshold: a request for %i makes %i payments unasked', async (amount, count) => {
    const { world, act } = await startChange({ ...PAYMENT, approval: ABOVE });
    await act({ amount });
    expect(world.provider.count('payments')).toBe(count);
  });

  test('doubt permits nothing: a value that cannot be compared needs it', async () => {
    const { world, act } = await startChange({ ...PAYMENT, args: { amount: 'string' }, approval: ABOVE });
    await act({ amount: 'a lot' });
    expect(await world.blockers(ID)).toEqual(['AWAITING_APPROVAL']);
  });

  test.each([
    ['0', 0],
    ['10', 1],
    ['none', 0],
  ])(
    'doubt permits nothing: above 100 plus an allowance of %j, 105 makes %i payments unasked',
    async (extra, count) => {
      const approval = { ...LEADS, when: { 'args.amount': { gt: 100, plus: '${args.extra}' } } };
      const { world, act } = await startChange({ ...PAYMENT, args: { amount: 'integer', extra: 'string' }, approval });
      await act({ amount: 105, extra });
      expect(world.provider.count('payments')).toBe(count);
    },
  );

  test('a repair needs it, even where the request did not', async () => {
    const repairs = [{ id: 'top-up', effect: posts('top-ups', { amount: 5000 }).effect }];
    const { world, coder, act, outcome, asked } = await startChange({ ...PAYMENT, approval: ABOVE, repairs });
    world.provider.script('payments', { type: 'wrong-value', set: { amount: 1 } });
    await act({ amount: 5 });
    await outcome(coder.act(ID, STEP, { action: 'top-up' }));
    expect([(await asked()).action, world.provider.count('top-ups')]).toEqual(['top-up', 0]);
  });

  test('when a protected path changes', async () => {
    const { world, submit } = await startChange({ ...RELEASE, approval: { ...LEADS, paths: ['migrations'] } });
    await submit(GOOD);
    expect(await world.blockers(ID)).toEqual([]);
    await submit({ ...GOOD, 'migrations/1': 'DROP TABLE' });
    expect(await world.blockers(ID)).toEqual(['AWAITING_APPROVAL']);
  });

  test('after a rejection, though no protected path changes, and the approver is told why', async () => {
    const { submit, decide, asked, lead } = await startChange({
      ...RELEASE,
      approval: { ...LEADS, paths: ['migrations'] },
    });
    await submit({ ...GOOD, 'migrations/1': 'DROP TABLE' });
    await decide(lead, NO);
    await submit(GOOD);
    expect((await asked()).about.rule).toBe('An approver rejected an earlier request of this step.');
  });

  test('when a file changes beneath a folder that a glob names', async () => {
    const { world, submit, act } = await startChange({ ...RELEASE, approval: { ...LEADS, paths: ['**/migrations'] } });
    await submit({ ...GOOD, 'db/migrations/1': 'DROP TABLE' });
    await act();
    expect([world.provider.count('releases'), await world.blockers(ID)]).toEqual([0, ['AWAITING_APPROVAL']]);
  });
});

describe('who decides', () => {
  test('as many different people of the group as it asks for', async () => {
    const { world, lead, approver, act, decide } = await startChange({ ...PAYMENT, approval: { ...LEADS, count: 2 } });
    await act({ amount: 5 });
    expect([await decide(), await decide(), world.provider.count('payments')]).toEqual(['ok', 'ok', 0]);
    expect((await lead.must('approvals', {})).approvals).toEqual([]);
    await decide(await approver('second'));
    expect(world.provider.count('payments')).toBe(1);
  });

  test("never the holder, another agent's token, an operator, another group or someone retired", async () => {
    const { world, coder, lead, act, decide } = await startChange({ ...PAYMENT, approval: LEADS });
    await act({ amount: 5 });
    const [agent, outsider] = [
      await world.addAgent('other', ['leads']),
      await world.addPrincipal('out', 'approver', { groups: ['sales'] }),
    ];
    const outcomes = [];
    for (const who of [coder, agent, { token: world.operatorToken }, outsider]) outcomes.push(await decide(who));
    expect(outcomes).toEqual(['SELF_APPROVAL', 'NOT_FOUND', 'FORBIDDEN', 'NOT_FOUND']);
    expect(await decide(lead, { step: 'other' })).toBe('NOT_FOUND');
    await world.must('setStanding', { name: 'lead', change: 'retire' });
    expect([await decide(), world.provider.count('payments')]).toEqual([expect.not.stringMatching('ok'), 0]);
  });

  test('a silent approver is reminded and then escalated, and the agent is not blamed', async () => {
    const { world, lead, act } = await startChange({ ...PAYMENT, approval: { ...LEADS, within: '4h' } });
    await act({ amount: 5 });
    await world.advance('25d');
    expect((await lead.notices()).map(({ type }) => type)).toEqual(['surety.request', 'surety.reminder']);
    expect((await world.notices()).map(({ data }) => data.message)).toEqual([
      expect.stringContaining('the group "leads"'),
    ]);
    expect((await world.status(ID)).agent).toBe('coder');
  });
});

describe('a rejection', () => {
  test('outweighs approvals, and sends the candidate back with the comment', async () => {
    const { world, lead, approver, submit, act, decide, directive } = await startChange({
      ...RELEASE,
      approval: LEADS,
    });
    await submit(GOOD);
    await decide(lead, NO);
    await decide(await approver('second'));
    expect([await world.blockers(ID), await act()]).toEqual([['APPROVAL_REJECTED'], 'NOT_READY']);
    expect((await directive())?.message).toBe('"lead" rejected step "ship": "Too much". Submit files.');
    await submit({ ...GOOD, 'src/more': 'new' });
    expect(await world.blockers(ID)).toEqual(['AWAITING_APPROVAL']);
  });

  test('lets the agent ask for something else, but not wear the approver down', async () => {
    const { world, lead, act, decide, directive } = await startChange({ ...PAYMENT, approval: LEADS });
    await act({ amount: 900 });
    await decide(lead, NO);
    expect(await directive()).toMatchObject({ type: 'retry', attemptsLeft: 2 });
    for (let times = 0; times < 2; times++) await act({ amount: 900 });
    expect([await world.blockers(ID), world.provider.count('payments')]).toEqual([['APPROVAL_REJECTED'], 0]);
    expect(await lead.notices()).toHaveLength(1);
  });

  async function handOverApproved() {
    const { world, lead, act, decide, asked, outcome } = await startChange({ ...PAYMENT, approval: LEADS });
    await act({ amount: 900 });
    const { subject } = await asked();
    const release = world.hold('execute');
    await decide();
    const next = await world.addAgent('next', ['code']);
    await outcome(world.call('handoff', { id: ID }));
    return { world, lead, decide, next, subject, release };
  }

  test('takes an approval back also between two agents, while nothing is asked', async () => {
    const { world, lead, next, subject, release } = await handOverApproved();
    const answer = await lead.call('approve', { ...ON, subject, approved: false });
    await next.act(ID, STEP, { args: { amount: 900 } });
    release();
    await world.run();
    expect([world.provider.count('payments'), answer.ok]).toEqual([0, true]);
  });

  test('takes an approval back also while another request is asked', async () => {
    const { world, lead, decide, next, subject, release } = await handOverApproved();
    await next.act(ID, STEP, { args: { amount: 1000 } });
    const answer = await lead.call('approve', { ...ON, subject, approved: false });
    await decide(lead, NO);
    await next.act(ID, STEP, { args: { amount: 900 } });
    release();
    await world.run();
    expect([world.provider.count('payments'), answer.ok]).toEqual([0, true]);
  });

  test('comes too late once the request has left', async () => {
    const { world, lead, act, decide, asked } = await startChange({ ...PAYMENT, approval: LEADS });
    await act({ amount: 900 });
    const { subject } = await asked();
    world.provider.reads('payments', 'down');
    await decide();
    expect(await lead.call('approve', { ...ON, subject, approved: false })).toMatchObject({ code: 'STALE' });
  });

  test('can be taken back by the one who gave it', async () => {
    const { world, lead, act, decide } = await startChange({ ...posts('payments', { amount: 5 }), approval: LEADS });
    await act();
    await decide(lead, { approved: false });
    expect((await world.status(ID)).blockers[0]?.message).toBe('"lead" rejected step "ship".');
    await decide();
    expect(world.provider.count('payments')).toBe(1);
  });
});

describe('automatic mode', () => {
  async function reviewed() {
    const it = await startChange({ ...RELEASE, approval: { reviewer: 'review' } });
    const reviewer = await it.world.addAgent('reviewer', ['review', 'code']);
    await it.submit(GOOD);
    return { ...it, reviewer };
  }

  test("evidence is bound: a reviewing agent's result counts for its candidate only", async () => {
    const { world, lead, reviewer, submit, act, decide } = await reviewed();
    expect([await decide(lead), await decide(reviewer)]).toEqual(['NOT_FOUND', 'ok']);
    await submit({ ...GOOD, 'src/more': 'new' });
    await act();
    expect([(await reviewer.must('approvals', {})).approvals.length, world.provider.count('releases')]).toEqual([1, 0]);
    await decide(reviewer);
    expect((await world.proof(ID)).status).toBe('DISCHARGED');
  });

  test('a reviewer that takes the obligation over loses its say, and its predecessor has none', async () => {
    const { world, coder, reviewer, decide, outcome } = await reviewed();
    await decide(reviewer);
    await outcome(world.call('handoff', { id: ID, to: 'reviewer' }));
    expect(await world.blockers(ID)).toEqual(['AWAITING_APPROVAL']);
    expect([await decide(reviewer), await decide(coder)]).toEqual(['SELF_APPROVAL', 'FENCED']);
  });

  test("a reviewer's rejection still stands once it has held the obligation", async () => {
    const { world, reviewer, act, decide, outcome } = await reviewed();
    await decide(reviewer, NO);
    await decide(await world.addAgent('second', ['review']));
    for (const to of ['reviewer', 'coder']) await outcome(world.call('handoff', { id: ID, to }));
    await act();
    expect([world.provider.count('releases'), await world.blockers(ID)]).toEqual([0, ['APPROVAL_REJECTED']]);
  });

  test('a quarantined reviewer cannot decide', async () => {
    const { world, reviewer, decide } = await reviewed();
    await world.must('setStanding', { name: 'reviewer', change: 'quarantine' });
    expect(await decide(reviewer)).toBe('AGENT_INACTIVE');
  });
});
