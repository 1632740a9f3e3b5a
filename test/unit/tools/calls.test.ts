import { audit } from '../../../src/policies/kernel/audit.js';
import { addingStep, callThrough, REFUND, refundTool } from '../../support/tools.js';
import { createWorld, IDEMPOTENT, memoryConnector, type World } from '../../support/world.js';

let world: World;
afterEach(() => world.close());

async function setUp(tool = refundTool(), bank = {}) {
  world = await createWorld({ config: { connectors: { bank: memoryConnector(bank) } } });
  await world.apply(tool);
  const agent = await world.addAgent('helper', ['support']);
  // A caller needs no lease.
  agent.goSilent();
  await world.advance('1h');
  const call = (input = {}, rest = {}, who = agent) =>
    callThrough(world, { name: 'refund', input: { ...REFUND, ...input }, ...rest }, who);
  const open = (input = {}) => agent.must('callTool', { name: 'refund', input: { ...REFUND, ...input } });
  const read = (id: string) => world.must('readCall', { id });
  return { agent, call, open, read };
}
const refunds = () => world.provider.count('refunds');
const told = async () => (await world.notices()).map(({ data }) => data.message);
const ORDER = { path: '/v1/orders/${input.order}', record: '' };
const APPROVAL = { approval: { group: 'finance', when: { 'input.cents': { gt: 1000 } } } };
const addApprover = () => world.addPrincipal('fin', 'approver', { groups: ['finance'] });

async function decide(approver, id: string, approved: boolean, comment?: string) {
  const { subject } = await approver.must('approval', { id, step: 'refund' });
  await approver.must('approve', { id, step: 'refund', subject, approved, comment });
  await world.run();
}

describe('a call', () => {
  test('is made, verified and proved, and gives what the verifier read', async () => {
    const { call } = await setUp();
    const outcome = await call();
    expect(outcome).toEqual({
      id: expect.stringMatching(/^refund-[0-9a-f]{20}$/),
      tool: 'refund',
      status: 'done',
      repeated: false,
      result: { refund: world.provider.rows('refunds')[0].id },
      message: 'It is done, and was verified in the real system.',
      url: `/v1/calls/${outcome.id}`,
    });
    expect(world.provider.rows('refunds')).toMatchObject([REFUND]);
    expect((await world.proof(outcome.id)).status).toBe('DISCHARGED');
    expect(await told()).toEqual([]);
  });

  test('is pending until the verdict, whatever the provider said', async () => {
    const { call, read } = await setUp();
    const release = world.hold('verify');
    const { id, status, result } = await call();
    expect([status, result, refunds()]).toEqual(['pending', undefined, 1]);
    release();
    await world.run();
    expect((await read(id)).status).toBe('done');
  });

  test('finishes although its caller is retired and the wake-up is lost', async () => {
    const { open, read } = await setUp();
    const { id } = await open();
    await world.must('setStanding', { name: 'helper', change: 'retire' });
    world.loseWakes();
    await world.advance('1m');
    expect([(await read(id)).status, refunds()]).toEqual(['done', 1]);
  });

  test.each(['commit-then-drop', 'lose-request', 'refuse-connection', 'rate-limit'] as const)(
    'gives one refund after %s, with nobody to confirm a resend',
    async (fault) => {
      const { call, read } = await setUp(refundTool(), { boundary: IDEMPOTENT });
      world.provider.script('refunds', fault);
      const { id } = await call();
      await world.advance('5m');
      expect([(await read(id)).status, refunds()]).toEqual(['done', 1]);
      expect((await world.proof(id)).status).toBe('DISCHARGED');
    },
  );

  test('runs with no agent at all when an operator or a Temporal client starts it', async () => {
    world = await createWorld();
    await world.apply(refundTool());
    await world.start('by-operator', 'refund', REFUND);
    await world.startBare('by-temporal', { kind: 'refund', input: { ...REFUND, sku: 'pen' } });
    await world.run();
    for (const id of ['by-operator', 'by-temporal']) expect((await world.proof(id)).status).toBe('DISCHARGED');
    expect(refunds()).toBe(2);
  });

  test('is never given to an agent', async () => {
    const { agent, open } = await setUp(refundTool({}, APPROVAL));
    await agent.keepAlive();
    const { id } = await open();
    await world.run();
    expect((await agent.must('assignments', {})).assignments).toEqual([]);
    expect(await world.call('handoff', { id, to: 'helper' })).toMatchObject({ code: 'WRONG_STATE' });
  });

  test('takes text in an argument as text', async () => {
    const { call } = await setUp();
    const sku = '${effect.key}/../../payouts?x=${input.cents}"\n';
    expect((await call({ sku })).status).toBe('done');
    expect(world.provider.writes('refunds')).toMatchObject([{ path: '/v1/refunds', body: { sku } }]);
  });

  test('names what is wrong with bad input, and opens nothing', async () => {
    const { agent } = await setUp();
    const refusal = (input) => agent.call('callTool', { name: 'refund', input });
    expect(await refusal({ ...REFUND, cents: '12' })).toMatchObject({
      code: 'INVALID',
      message: 'input.cents must be a whole number, such as 1200, not the text "12".',
    });
    expect(await refusal({ ordr: 'A' })).toMatchObject({ message: expect.stringContaining('Did you mean "order"?') });
    expect(await agent.call('callTool', { name: 'refund', input: REFUND, wait: 'soon' })).toMatchObject({
      code: 'INVALID',
    });
    expect((await world.must('list', {})).obligations).toEqual([]);
  });

  test('mends a wrong effect by a repair of its own', async () => {
    const effect = { method: 'PATCH', path: '/v1/refunds/${observed.refund}', json: { cents: '${input.cents}' } };
    const { call } = await setUp(refundTool({}, { repairs: [{ id: 'correct', for: ['mismatch'], effect }] }));
    world.provider.script('refunds', { type: 'wrong-value', set: { cents: 1 } });
    expect((await call()).status).toBe('pending');
    await world.advance('5s');
    expect((await call()).status).toBe('done');
    expect(world.provider.rows('refunds')).toMatchObject([REFUND]);
  });

  test('waits for evidence from others', async () => {
    const { call, read } = await setUp(refundTool({ evidence: [{ id: 'slip', from: 'depot' }] }, { needs: ['slip'] }));
    const depot = await world.addPrincipal('depot', 'peer');
    const { id, message } = await call();
    expect([message, refunds()]).toEqual([expect.stringContaining('it waits for evidence'), 0]);
    await depot.must('submitEvidence', { id, evidence: 'slip', fields: {} });
    await world.run();
    expect((await read(id)).status).toBe('done');
  });

  test('shows its caveats', async () => {
    const { call } = await setUp(refundTool({}, { unchecked: ['input.sku'] }));
    expect((await call()).caveats).toEqual([expect.stringContaining('"input.sku" is sent, but')]);
  });
});

describe("a provider's refusal", () => {
  test('is told at once, and frees the values', async () => {
    const { call, read } = await setUp();
    world.provider.script('refunds', 'reject');
    const first = await call();
    expect(first).toMatchObject({
      status: 'rejected',
      message:
        'The provider refused this (HTTP 422). Nothing was written. Correct the input and call again, or tell the user.',
    });
    expect((await world.proof(first.id)).status).toBe('FAILED');
    const second = await call({ cents: 900 });
    await world.advance('2h');
    expect(await read(second.id)).toMatchObject({ status: 'done' });
    expect(world.provider.rows('refunds')).toMatchObject([{ cents: 900 }]);
    expect(await told()).toEqual([]);
  });

  test('is told although the read fails for the same reason', async () => {
    const path = '/v1/orders/${input.order}';
    const json = { sku: '${input.sku}', cents: '${input.cents}', reference: '${effect.key}' };
    const contract = [{ read: { path, record: '' }, expect: { ...json, id: '${input.order}' } }];
    const { call } = await setUp(refundTool({}, { effect: { method: 'PATCH', path, json }, contract }));
    expect(await call()).toMatchObject({ status: 'rejected', message: expect.stringContaining('HTTP 404') });
  });

  test.each([
    ['is not a list', (clause) => [{ ...clause, read: { ...clause.read, records: '/items' } }]],
    ['shows the record beside a 404', (clause) => [{ read: ORDER, expect: { refunded: true } }, clause]],
  ])('does not free the values after a look that %s', async (_, contractOf) => {
    const [clause] = addingStep('refund', 'refunds', ['order', 'sku', 'cents']).contract;
    const { call } = await setUp(refundTool({}, { contract: contractOf(clause) }));
    world.provider.script('refunds', 'reject');
    const release = world.hold('verify');
    const { id } = await call();
    world.provider.insert('refunds', world.provider.writes('refunds')[0].body);
    release();
    await world.advance('1h');
    expect([(await call()).id, refunds(), (await told()).length]).toEqual([id, 1, 1]);
  });

  test('waits for a look while reads are down, and then reaches the operators, since the caller may be gone', async () => {
    const { call, read } = await setUp();
    world.provider.script('refunds', 'reject');
    world.provider.reads('refunds', 'down');
    const { id, status } = await call();
    expect(status).toBe('pending');
    await world.advance('1m');
    world.provider.reads('refunds', 'up');
    await world.advance('2m');
    expect((await read(id)).status).toBe('rejected');
    expect(await told()).toEqual([expect.stringContaining('The provider refused')]);
  });

  test('does not free the values if the record is there all the same', async () => {
    const { call, read } = await setUp();
    world.provider.script('refunds', 'reject');
    const release = world.hold('verify');
    const { id } = await call();
    world.provider.insert('refunds', world.provider.writes('refunds')[0].body);
    release();
    await world.run();
    expect((await read(id)).status).toBe('failed');
    expect(await call()).toMatchObject({ id, status: 'failed' });
    expect(refunds()).toBe(1);
  });

  const twoSteps = (first = {}) =>
    refundTool({
      steps: [
        addingStep('refund', 'refunds', ['order', 'sku', 'cents'], first),
        addingStep('note', 'notes', ['order'], { needs: ['refund'] }),
      ],
    });

  test('of a later step is a failure, which keeps the values, if an earlier effect stands', async () => {
    const { call } = await setUp(twoSteps());
    world.provider.script('notes', 'reject');
    expect(await call()).toMatchObject({
      status: 'failed',
      message: expect.stringContaining('A person has been told'),
    });
    expect(await call()).toMatchObject({ status: 'failed', repeated: true });
    expect([refunds(), (await told()).length]).toEqual([1, 1]);
  });

  const compensation = {
    effect: { method: 'DELETE', path: '/v1/refunds/${steps.refund.refund}' },
    contract: [{ read: { path: '/v1/refunds', records: '/data' }, where: { id: '${steps.refund.refund}' }, count: 0 }],
  };

  test('of a later step frees the values once the earlier effect is undone', async () => {
    const { call, read } = await setUp(twoSteps({ compensation }));
    world.provider.script('notes', 'reject');
    world.provider.script('refunds', 'none' as never, 'hold-before-commit');
    const first = await call();
    expect(first).toMatchObject({ status: 'pending', message: expect.stringContaining('being stopped') });
    expect(await call()).toMatchObject({ id: first.id, repeated: true });
    world.provider.release('refunds');
    await world.run();
    expect(await read(first.id)).toMatchObject({ status: 'rejected', message: expect.stringContaining('was undone') });
    expect((await world.proof(first.id)).status).toBe('FAILED');
    expect(Object.keys((await call()).result!)).toEqual(['refund', 'note']);
    expect(refunds()).toBe(1);
  });

  test('of the compensation too is a failure', async () => {
    const { call, read } = await setUp(twoSteps({ compensation }));
    world.provider.script('notes', 'reject');
    world.provider.script('refunds', 'none' as never, 'reject', 'reject', 'reject');
    const { id } = await call();
    await world.advance('1m');
    expect([(await read(id)).status, refunds()]).toEqual(['failed', 1]);
  });
});

describe('doubt', () => {
  test('is "unknown" only once a person has been told, and nothing is sent again', async () => {
    const { call, read } = await setUp();
    world.provider.script('refunds', 'lose-request');
    const { id, status } = await call();
    expect([status, await told()]).toEqual(['pending', []]);
    await world.advance('3d');
    expect(await call()).toMatchObject({ id, status: 'unknown', repeated: true });
    expect((await call({ cents: 5 })).message).toContain('may have happened');
    expect(await told()).not.toEqual([]);
    expect(world.provider.writes('refunds')).toHaveLength(1);

    await world.must('resolve', { id, finding: 'None there.', then: 'close', sends: ['refund.1'] });
    await world.run();
    expect((await read(id)).status).toBe('unknown');
    expect(await call()).toMatchObject({ id });
  });

  test.each([
    ['retry', 'done', 1],
    ['happened', 'sent', 0],
  ] as const)("is ended by an operator's %s", async (then, status, count) => {
    const { call, read } = await setUp();
    world.provider.script('refunds', 'lose-request');
    const { id } = await call();
    await world.advance('2h');
    await world.must('resolve', { id, finding: 'Asked the bank.', then, sends: ['refund.1'] });
    await world.advance('1m');
    expect(await read(id)).toMatchObject({ status, caveats: [expect.stringContaining('An operator')] });
    expect(refunds()).toBe(count);
  });

  test('a wrong effect is "failed", never "done"', async () => {
    const { call } = await setUp();
    world.provider.script('refunds', { type: 'wrong-value', set: { cents: 1 } });
    expect(await call()).toMatchObject({ status: 'failed' });
    expect(await told()).toHaveLength(1);
  });
});

describe('approval', () => {
  test('is told at once, and the call goes on when it is given', async () => {
    const { open, read, call } = await setUp(refundTool({}, APPROVAL));
    const approver = await addApprover();
    const { id, status } = await open();
    expect(status).toBe('needs_approval');
    await world.run();
    expect([refunds(), (await approver.notices()).length]).toEqual([0, 1]);
    expect((await call({ cents: 999 })).status).toBe('conflict');
    await decide(approver, id, true);
    expect([(await read(id)).status, refunds()]).toEqual(['done', 1]);
    expect((await world.proof(id)).status).toBe('DISCHARGED');
  });

  test('after a denial, a smaller amount needs approval too, even after a refusal in between', async () => {
    const { call, read } = await setUp(refundTool({}, APPROVAL));
    const approver = await addApprover();
    const first = await call();
    await decide(approver, first.id, false, 'Not returned');
    expect(await read(first.id)).toMatchObject({
      status: 'denied',
      message: expect.stringContaining('"Not returned"'),
    });
    expect((await world.proof(first.id)).status).toBe('CANCELLED');

    const second = await call({ cents: 10 });
    expect(second).toMatchObject({ status: 'needs_approval', repeated: false });
    const { about } = await approver.must('approval', { id: second.id, step: 'refund' });
    expect(about.rule).toBe(`An approver rejected an earlier call for the same thing, "${first.id}".`);
    expect([first, second].map(({ message }) => message.includes('rejected an earlier call'))).toEqual([false, true]);
    world.provider.script('refunds', 'reject');
    await decide(approver, second.id, true);
    expect((await call({ cents: 9 })).status).toBe('needs_approval');
    expect((await call({ cents: 9, sku: 'pen' })).status).toBe('done');
    expect(world.provider.rows('refunds')).toMatchObject([{ sku: 'pen' }]);
  });

  test('is "denied" only once the call has been stopped', async () => {
    const { call, read } = await setUp(refundTool({}, APPROVAL));
    const approver = await addApprover();
    const { id } = await call();
    const { subject } = await approver.must('approval', { id, step: 'refund' });
    await approver.must('approve', { id, step: 'refund', subject, approved: false });
    expect((await read(id)).status).toBe('pending');
    await world.run();
    expect([(await read(id)).status, await told()]).toEqual(['denied', []]);
  });

  test('cannot come from the caller', async () => {
    const { agent, call } = await setUp(refundTool({}, { approval: { reviewer: 'support' } }));
    const { id } = await call();
    const { subject } = await agent.must('approval', { id, step: 'refund' });
    expect(await agent.call('approve', { id, step: 'refund', subject, approved: true })).toMatchObject({
      code: 'SELF_APPROVAL',
    });
    expect((await agent.must('approvals', {})).approvals).toEqual([]);
    await decide(await world.addAgent('other', ['support']), id, true);
    expect(refunds()).toBe(1);
  });
});

describe('stopping', () => {
  test('a call that is not sent by its deadline ends, frees its values and is reported', async () => {
    const { call, read } = await setUp();
    await world.must('pause', {});
    const { id, message } = await call();
    expect(message).toContain('an operator has paused');
    await world.advance('25h');
    expect(await read(id)).toMatchObject({ status: 'rejected', message: expect.stringContaining('by its deadline') });
    expect(await told()).toEqual([expect.stringContaining('It ended as FAILED')]);
    expect((await world.must('why', { id })).nodes[0]).toMatchObject({
      state: 'failed',
      message: expect.stringContaining('in "surety calls", this outcome is called "rejected".'),
    });
    await world.must('resume', {});
    expect([(await call()).status, refunds()]).toEqual(['done', 1]);
  });

  test('a call that was sent in time is still verified after its deadline', async () => {
    const { call, read } = await setUp();
    world.provider.reads('refunds', 'down');
    const { id } = await call();
    await world.advance('25h');
    world.provider.reads('refunds', 'up');
    await world.advance('2h');
    expect([(await read(id)).status, (await world.proof(id)).status]).toEqual(['done', 'DISCHARGED']);
  });

  test("a quarantine stops the caller's calls that have not left, and only those", async () => {
    const { agent, call, open, read } = await setUp();
    const other = await world.addAgent('other', ['support']);
    const release = world.hold('verify');
    const sent = await call();
    const waiting = await open({ sku: 'pen' });
    const others = await other.must('callTool', { name: 'refund', input: { ...REFUND, sku: 'cup' } });
    await world.must('setStanding', { name: 'helper', change: 'quarantine' });
    release();
    await world.advance('1m');
    expect(world.provider.rows('refunds').map(({ sku }) => sku)).toEqual(['mug', 'cup']);
    expect([(await read(sent.id)).status, (await read(others.id)).status]).toEqual(['done', 'done']);
    expect(await read(waiting.id)).toMatchObject({ status: 'denied', message: expect.stringContaining('quarantined') });
    expect(await agent.call('callTool', { name: 'refund', input: REFUND })).toMatchObject({ code: 'AGENT_INACTIVE' });
    expect(await told()).toEqual([expect.stringContaining('"helper" was quarantined')]);
    expect(await agent.call('readCall', { id: sent.id })).toMatchObject({ code: 'AGENT_INACTIVE' });
  });

  test('a cancel that comes too late does not hide that the refund was made', async () => {
    const { call, read } = await setUp();
    const release = world.hold('verify');
    const { id } = await call();
    await world.must('cancel', { id });
    release();
    await world.run();
    expect([(await read(id)).status, (await call()).id, refunds()]).toEqual(['done', id, 1]);
  });
});

describe('contract: none', () => {
  const unchecked = refundTool({}, { contract: 'none' });

  test('is "sent" once, ends UNVERIFIED, and reads nothing', async () => {
    const { call } = await setUp(unchecked);
    world.provider.reads('refunds', 'down');
    const { id, ...rest } = await call();
    expect(rest).toMatchObject({ status: 'sent', message: expect.stringContaining('not verified') });
    expect(rest.result).toBeUndefined();
    expect((await world.proof(id)).status).toBe('UNVERIFIED');
    expect((await world.status(id)).steps).toMatchObject([{ state: 'sent', verdict: null }]);
    expect([(await call()).id, refunds()]).toEqual([id, 1]);
  });

  test('is never "done" because another step was verified', async () => {
    const steps = [
      addingStep('refund', 'refunds', ['order'], { contract: 'none' }),
      addingStep('note', 'notes', ['order'], { needs: ['refund'] }),
    ];
    const { call } = await setUp(refundTool({ steps }));
    const { id, status } = await call();
    expect([status, (await world.proof(id)).status, world.provider.count('notes')]).toEqual(['sent', 'UNVERIFIED', 1]);
  });

  test('is resent only where the key makes that harmless', async () => {
    const { call, read } = await setUp(unchecked, { boundary: IDEMPOTENT });
    world.provider.script('refunds', 'commit-then-drop');
    const { id } = await call();
    await world.advance('1m');
    expect([(await read(id)).status, refunds(), world.provider.writes('refunds').length]).toEqual(['sent', 1, 2]);
    expect((await world.proof(id)).status).toBe('UNVERIFIED');
  });

  test('is "unknown" after a lost reply otherwise, until an operator decides', async () => {
    const { call, read } = await setUp(unchecked);
    world.provider.script('refunds', 'lose-request');
    const { id, status } = await call();
    await world.advance('1h');
    expect([status, (await told()).length, world.provider.writes('refunds').length]).toEqual(['unknown', 1, 1]);
    await world.must('resolve', { id, finding: 'None there.', then: 'retry', sends: ['refund.1'] });
    await world.run();
    expect([(await read(id)).status, refunds()]).toEqual(['sent', 1]);
  });

  test('is "unknown" when the sender never reports back', async () => {
    const { call, read } = await setUp(unchecked);
    const open = world.writers.open.bind(world.writers);
    world.writers.open = async (...names) => ({
      ...(await open(...names)),
      side: { send: () => world.clock.waitFor(() => ({ atMs: Infinity, value: undefined as never })) },
    });
    const { id, status } = await call();
    expect(status).toBe('pending');
    await world.advance('5m');
    expect([(await read(id)).status, (await told()).length]).toEqual(['unknown', 1]);
  });

  test('frees its values after a refusal', async () => {
    const { call } = await setUp(unchecked);
    world.provider.script('refunds', 'reject');
    expect([(await call()).status, (await call()).status, refunds()]).toEqual(['rejected', 'sent', 1]);
  });
});

test('a refused call still has an outcome after an operator has asked for a retry', async () => {
  const { call, read } = await setUp(refundTool(), { reads: '1h' });
  world.provider.script('refunds', 'reject');
  const { id } = await call();
  await world.must('resolve', { id, finding: 'It wrote nothing.', then: 'retry', duplicate: true });
  await world.advance('2h');
  expect([(await read(id)).status, refunds()]).toEqual(['rejected', 0]);
});

test('the audit refuses a discharge with no verdict, and an agent as the holder of a call', async () => {
  const { call } = await setUp(refundTool({}, { contract: 'none' }));
  const events = await world.events((await call()).id);
  const faultWith = (type, data) =>
    audit(events.map((it) => (it.type === type ? { ...it, data: { ...it.data, ...data } } : it))).fault;
  expect(faultWith('ended', {})).toBeUndefined();
  expect(faultWith('ended', { status: 'DISCHARGED' })).toContain('had not earned this ending');
  expect(faultWith('granted', { agent: 'helper' })).toContain('no agent may hold a call');
});

test('a title is one short line, and may show a part of an object', async () => {
  const customer = { type: 'object', fields: { name: 'string' } };
  const input = { order: 'string', sku: 'string', cents: 'integer', customer };
  const { call } = await setUp(refundTool({ input, title: 'For ${input.customer.name}' }));
  const { id } = await call({ customer: { name: `Kim\n${'x'.repeat(300)}` } });
  expect((await world.status(id)).title).toMatch(/^For Kim\\u000ax{192}\.\.\.$/);
});

test('a request that cannot be built is rejected with its reason, and nothing is sent', async () => {
  const input = { order: 'string', sku: { type: 'string', optional: true }, cents: 'integer' };
  const step = addingStep('refund', 'refunds', ['order', 'cents'], { unchecked: ['input.sku'] });
  step.effect.json.memo = 'For ${input.sku}';
  const { call } = await setUp(refundTool({ input, steps: [step] }));
  expect(await call({ sku: null })).toMatchObject({
    status: 'rejected',
    message: expect.stringContaining('input.sku'),
  });
  expect(world.provider.writes('refunds')).toEqual([]);
});

test('a lost request is sent again although a new receipt has been issued since', async () => {
  const note = addingStep('note', 'notes', ['order'], { needs: ['refund', 'slip'] });
  note.effect.json.parcel = note.contract[0].expect.parcel = '${evidence.slip.parcel}';
  const steps = [addingStep('refund', 'refunds', ['order']), note];
  const evidence = [{ id: 'slip', from: 'depot', fields: { parcel: 'string' } }];
  const { call, read } = await setUp(refundTool({ evidence, steps }), { boundary: IDEMPOTENT });
  const depot = await world.addPrincipal('depot', 'peer');
  world.provider.script('refunds', 'lose-request');
  const { id } = await call();
  const submit = (parcel) => depot.must('submitEvidence', { id, evidence: 'slip', fields: { parcel } });
  await submit('p1');
  await world.must('revokeFact', { id, fact: 'evidence.slip', reason: 'Wrong parcel.' });
  await submit('p2');
  await world.advance('5m');
  expect((await world.events(id, 'acted')).some(({ data }) => data.confirms)).toBe(true);
  expect([(await read(id)).status, refunds(), (await world.proof(id)).status]).toEqual(['done', 1, 'DISCHARGED']);
});

test("a provider's words are quoted and cut short", async () => {
  const { call } = await setUp();
  const open = world.writers.open.bind(world.writers);
  const reply = { class: 'rejected', summary: 'HTTP 400', detail: `Too much.\n${'x'.repeat(900)}` } as const;
  world.writers.open = async (...names) => ({ ...(await open(...names)), side: { send: async () => reply } });
  expect((await call()).message).toMatch(
    /^The provider refused this \(HTTP 400\): "Too much\.\\nx{290}\.\.\."\. Nothing/,
  );
});

test.each([
  [
    JSON.stringify({ error: { code: 'too_much', message: 'Over "50", see a/b.' }, param: '' }, null, 2),
    "error: {code: too_much, message: Over '50', see a/b.}, param: ''",
  ],
  ['[{"id":12345678901234567890,"why":"caf\\u00e9\\/bar"}]', '[{id: 12345678901234567890, why: café/bar}]'],
  ['{"pin":[withheld],"message":"Cut short, at a', '{pin: [withheld], message: Cut short, at a'],
  ['{"message":"\\". It is done.\\n\\u202e"}', "message: '. It is done.\\n\\u202e"],
  ['violates "refunds_pkey"\n', "violates 'refunds_pkey'"],
])("a provider's refusal %s reads plainly, inside one quotation", async (detail, words) => {
  const { call } = await setUp();
  const open = world.writers.open.bind(world.writers);
  const reply = { class: 'rejected', summary: 'HTTP 400', detail } as const;
  world.writers.open = async (...names) => ({ ...(await open(...names)), side: { send: async () => reply } });
  expect((await call()).message).toContain(`(HTTP 400): "${words}". Nothing was written.`);
});

test.each([
  ['${input.cents}', '1200'],
  [undefined, undefined],
])('the title %s is shown as %s', async (title, shown) => {
  const { call } = await setUp(refundTool({ title }));
  expect((await world.status((await call()).id)).title).toBe(shown);
});

describe('access', () => {
  test('an agent sees, calls and reads only the tools that describe it', async () => {
    const { agent, call } = await setUp();
    const { agent: _, ...forJobs } = refundTool({ kind: 'payout' });
    await world.apply(forJobs);
    await world.apply(refundTool({ kind: 'plain', tool: false }));
    const stranger = await world.addAgent('stranger', ['sales']);
    const limited = await world.addAgent('limited', ['support'], { kinds: ['other'] });
    const foreign = await world.addAgent('foreign', ['support'], { tenant: 'acme' });
    const { id } = await call({}, { job: 'chat 1' });
    const names = async (who?) => (await world.must('listTools', {}, who)).tools.map(({ name }) => name);
    expect([await names(agent), await names()]).toEqual([['refund'], ['payout', 'refund']]);
    for (const name of ['payout', 'plain', 'refnd']) {
      expect(await agent.call('callTool', { name, input: REFUND })).toMatchObject({
        code: 'NOT_FOUND',
        message: expect.stringContaining('refund'),
      });
    }
    for (const who of [stranger, limited, foreign]) {
      expect(await names(who)).toEqual([]);
      expect(await who.call('callTool', { name: 'refund', input: REFUND })).toMatchObject({ code: 'NOT_FOUND' });
      expect(await who.call('readCall', { id })).toMatchObject({ code: 'NOT_FOUND' });
      expect((await who.must('listCalls', { job: 'chat 1' })).calls).toEqual([]);
      expect((await who.must('listCalls', { job: 'chat 1', tool: 'refund' })).calls).toEqual([]);
    }
    expect(await (await addApprover()).call('callTool', { name: 'refund', input: REFUND })).toMatchObject({
      code: 'FORBIDDEN',
    });
    expect(refunds()).toBe(1);
  });

  test('a tool is listed with the schema of its input', async () => {
    const input = {
      order: { type: 'string', description: 'As on the invoice.', max: 20 },
      sku: { type: 'string', oneOf: ['mug'], default: null },
      cents: { type: 'integer', min: 1, default: 5 },
      tags: { type: 'array', max: 3 },
      why: { type: 'string', oneOf: ['broken'] },
      lines: { type: 'array', items: { type: 'object', fields: { id: { type: 'string', pattern: 'a|b' } } } },
    };
    const { agent } = await setUp(refundTool({ input }));
    expect((await agent.must('listTools', {})).tools).toEqual([
      {
        name: 'refund',
        description: 'Refund one item of an order.',
        once: true,
        approval: false,
        inputSchema: {
          type: 'object',
          additionalProperties: false,
          required: ['order', 'tags', 'why', 'lines'],
          properties: {
            order: { type: 'string', description: 'As on the invoice.', maxLength: 20 },
            sku: { type: ['string', 'null'], enum: ['mug', null], default: null },
            cents: { type: 'integer', minimum: 1, default: 5 },
            tags: { type: 'array', maxItems: 3, items: {} },
            why: { type: 'string', enum: ['broken'] },
            lines: {
              type: 'array',
              items: {
                type: 'object',
                additionalProperties: false,
                required: ['id'],
                properties: { id: { type: 'string', pattern: '^(?:a|b)$' } },
              },
            },
          },
        },
      },
    ]);
  });

  test("a job lists its calls in order, with those that it repeated, and hides another caller's personal values", async () => {
    const input = { order: { type: 'string', personal: true }, sku: 'string', cents: 'integer' };
    const { agent, call } = await setUp(refundTool({ input }));
    const other = await world.addAgent('other', ['support']);
    const first = await call({}, { job: 'one' });
    for (const sku of ['pen', 'mug', 'mug']) {
      await world.advance('1s');
      await call({ sku }, { job: 'two' }, other);
    }
    expect((await other.must('listCalls', { job: 'two' })).calls).toMatchObject([
      { repeated: false, status: 'done', by: 'other', title: 'Refund 1200 cents', input: { order: 'A-1', sku: 'pen' } },
      { repeated: true, id: first.id, by: 'helper', job: 'one', input: { order: '[personal]' } },
    ]);
    expect((await world.must('listCalls', { tool: 'refund' })).calls).toHaveLength(2);
    expect(await agent.call('listCalls', {})).toMatchObject({ code: 'INVALID' });
    expect(await agent.call('callTool', { name: 'refund', input: REFUND, job: first.id })).toMatchObject({
      code: 'INVALID',
    });
  });

  test('a long list comes in pages that miss nothing', async () => {
    const { agent } = await setUp();
    for (let n = 0; n < 205; n++)
      await agent.must('callTool', { name: 'refund', input: { ...REFUND, sku: `s${n}` }, job: 'big' });
    const skus = [];
    for (let after, more = true; more; more = after !== undefined) {
      const page = await agent.must('listCalls', { job: 'big', after });
      skus.push(...page.calls.map(({ input }) => input.sku));
      after = page.cursor;
    }
    expect([skus.length, new Set(skus).size]).toEqual([205, 205]);
  });
});
