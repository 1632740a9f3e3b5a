/** Undoing a job's calls, where another job, tool or person has had a part in them. */
import { COMPENSATION, jobOf, jobWorld } from '../../support/jobs.js';
import { addingStep, callThrough, REFUND, refundTool } from '../../support/tools.js';
import type { World } from '../../support/world.js';

let world: World;
afterEach(() => world.close());

const SETTLE = { id: 'settle', tools: ['refund', 'recall'] };
const FIELDS = ['order', 'sku'];
const RECALL = { order: 'A-1', sku: 'mug' };
const RESTORING = JSON.parse(
  JSON.stringify(COMPENSATION).replaceAll('reversals', 'restorations').replaceAll('refund.refund', 'recall.recall'),
);

async function setUp(recallStep = {}, steps = [SETTLE]) {
  const made = await jobWorld(jobOf(steps), { compensation: COMPENSATION });
  ({ world } = made);
  await world.apply({
    ...refundTool({ kind: 'recall', title: 'Recall', undoes: 'refund', input: { order: 'string', sku: 'string' } }),
    steps: [addingStep('recall', 'recalls', FIELDS, recallStep)],
  });
  await world.start('job', 'complaint', { order: 'A-1' });
  async function callIn(id, tool, input, step = 'settle') {
    await world.advance('1s');
    const outcome = await made.first.call('callStepTool', { ...(await made.first.authority(id)), step, tool, input });
    await world.advance('1s');
    return outcome;
  }
  return { ...made, callIn };
}

async function cancel(id = 'job') {
  await world.must('cancel', { id, reason: 'Withdrawn.' });
  await world.advance('1h');
}
const left = async () => (await world.proof('job')).leftStanding.map(({ message }) => message);
const reversed = () => world.provider.rows('reversals').map(({ sku }) => sku);
const undoId = async () => (await world.events('job', 'called')).at(-1).data.call;

describe('a call that another job has repeated', () => {
  async function shared() {
    const made = await setUp();
    await made.call();
    await world.start('other', 'complaint', { order: 'A-1' });
    expect(await made.callIn('other', 'refund', REFUND)).toMatchObject({ value: { status: 'done', repeated: true } });
    return made;
  }

  test('stays, so that the other job is not discharged on a refund that was reversed', async () => {
    const { first } = await shared();
    await world.must('cancel', { id: 'job', reason: 'Withdrawn.' });
    await world.advance('1m');
    await first.must('finish', { ...(await first.authority('other')), step: 'settle' });
    await world.advance('1m');
    expect([(await world.proof('other')).status, reversed()]).toEqual(['DISCHARGED', []]);
    expect(await left()).toEqual([expect.stringContaining('the job "other" counts on it')]);
  });

  test('is undone if that job has been given up too', async () => {
    await shared();
    await world.must('cancel', { id: 'other' });
    await cancel();
    expect([reversed(), await left()]).toEqual([['mug'], []]);
  });
});

describe('a call that another tool may have undone', () => {
  test('is not reversed a second time where that tool was only acknowledged', async () => {
    const { callIn } = await setUp({ contract: 'none' });
    await callIn('job', 'refund', REFUND);
    await callIn('job', 'recall', RECALL);
    await cancel();
    expect([world.provider.count('recalls'), reversed()]).toEqual([1, []]);
    expect((await left()).join()).toContain('may have undone it');
  });

  test("is not reversed while another caller's undoing call is under way", async () => {
    const { callIn } = await setUp({ approval: { group: 'finance' } });
    await world.addPrincipal('fin', 'approver', { groups: ['finance'] });
    await callIn('job', 'refund', REFUND);
    expect((await callThrough(world, { name: 'recall', input: RECALL })).status).toBe('needs_approval');
    await cancel();
    expect([(await world.proof('job')).status, reversed()]).toEqual(['CANCELLED', []]);
  });

  test('is reversed where that tool was refused, or had undone an earlier call', async () => {
    const { callIn } = await setUp();
    for (const [name, input] of Object.entries({ refund: REFUND, recall: RECALL })) {
      await callThrough(world, { name, input });
      await world.advance('1s');
    }
    await callIn('job', 'refund', REFUND);
    await callIn('job', 'refund', { ...REFUND, sku: 'cup' });
    world.provider.script('recalls', 'reject');
    await callIn('job', 'recall', { ...RECALL, sku: 'cup' });
    await cancel();
    expect([reversed(), await left()]).toEqual([['cup', 'mug'], []]);
  });
});

describe('a tool that undoes a call which its job has undone', () => {
  const recall = async (input = RECALL, name = 'recall') => {
    const outcome = await world.call('callTool', { name, input });
    await world.advance('1s');
    return outcome;
  };
  const refused = (code, words) => ({ code, message: expect.stringContaining(words) });
  const counts = () => ['reversals', 'recalls'].map((it) => world.provider.count(it));
  const undoingBy = (match, once = {}) =>
    world.apply({
      ...refundTool({ kind: 'revoke', title: 'Revoke', undoes: { tool: 'refund', match } }),
      once: { by: Object.keys(match), ...once },
      input: Object.fromEntries(Object.keys(match).map((name) => [name, 'string'])),
      steps: [addingStep('revoke', 'recalls', Object.keys(match))],
    });

  test('is not sent, while one for another call is', async () => {
    await (await setUp()).call();
    await callThrough(world, { name: 'refund', input: { ...REFUND, sku: 'cup' } });
    await cancel();
    expect(await recall({ ...RECALL, sku: ' mug' })).toMatchObject(refused('WRONG_STATE', 'has been undone'));
    expect(await world.call('start', { id: 'mine', kind: 'recall', input: RECALL })).toMatchObject({ ok: false });
    expect(counts()).toEqual([1, 0]);
    await recall({ ...RECALL, sku: 'cup' });
    expect(counts()).toEqual([1, 1]);
  });

  test('is not sent while the undo is under way, or if a person could not say what came of it', async () => {
    await (await setUp()).call();
    world.provider.script('reversals', 'lose-request');
    await cancel();
    expect(await recall()).toMatchObject(refused('NOT_READY', 'is being undone'));
    await world.must('resolve', { id: await undoId(), then: 'close', sends: ['refund.1'], finding: 'I looked.' });
    await world.advance('1h');
    expect(await recall()).toMatchObject(refused('WRONG_STATE', 'may have been undone'));
    expect(counts()).toEqual([0, 0]);
  });

  test('is sent if the undo wrote nothing', async () => {
    await (await setUp()).call();
    world.provider.script('reversals', 'reject');
    await cancel();
    await recall();
    expect(counts()).toEqual([0, 1]);
  });

  test('is sent once the call has been done anew, and not for a try that was refused', async () => {
    await (await setUp()).call();
    await cancel();
    world.provider.script('refunds', 'reject');
    expect(await callThrough(world, { name: 'refund', input: REFUND })).toMatchObject({ status: 'rejected' });
    await recall();
    expect(counts()).toEqual([1, 0]);
    await callThrough(world, { name: 'refund', input: REFUND });
    await recall();
    expect([world.provider.count('refunds'), ...counts()]).toEqual([2, 1, 1]);
  });

  test('is not sent although it had undone an earlier call with the same values', async () => {
    const { callIn } = await setUp();
    await callThrough(world, { name: 'refund', input: REFUND });
    await world.advance('1s');
    await recall();
    await callIn('job', 'refund', REFUND);
    await cancel();
    await recall();
    expect([world.provider.count('refunds'), ...counts()]).toEqual([2, 1, 1]);
  });

  describe.each(['before', 'after'])('and that was registered %s the undo', (when) => {
    test.each([{ id: 'result.refund' }, { id: 'result.refund', order: 'input.order' }])(
      'is not sent where it names the call by %j',
      async (match) => {
        const { result } = await (await setUp()).call();
        if (when === 'before') await undoingBy(match);
        await cancel();
        if (when === 'after') await undoingBy(match);
        const input = { id: result.refund, ...(match.order && { order: 'A-1' }) };
        expect(await recall(input, 'revoke')).toMatchObject({ code: 'WRONG_STATE' });
        expect(counts()).toEqual([1, 0]);
        await recall({ ...input, [match.order ? 'order' : 'id']: 'another' }, 'revoke');
        expect(counts()).toEqual([1, 1]);
      },
    );
  });

  test('is not sent where it was registered after the undo, and names a result that counts only within its order', async () => {
    const { call } = await setUp();
    const [clause] = refundTool().steps[0].contract;
    const contract = [{ ...clause, capture: { ...clause.capture, line: '/sku' } }];
    await world.apply(refundTool({}, { contract, compensation: COMPENSATION }));
    const orders = ['A-1', 'A-2'];
    for (const order of orders) await call({ order });
    await cancel();
    await undoingBy({ line: 'result.line', order: 'input.order' });
    for (const order of orders)
      expect(await recall({ line: 'mug', order }, 'revoke')).toMatchObject({ code: 'WRONG_STATE' });
    await recall({ line: 'mug', order: 'A-3' }, 'revoke');
    expect(counts()).toEqual([2, 1]);
  });

  test('is sent again after its own "within", as it would be after a call of its own', async () => {
    await (await setUp()).call();
    await undoingBy({ order: 'input.order', sku: 'input.sku' }, { within: '1d' });
    await cancel();
    await recall(RECALL, 'revoke');
    expect(counts()).toEqual([1, 0]);
    await world.jump('1d');
    await recall(RECALL, 'revoke');
    expect(counts()).toEqual([1, 1]);
  });
});

describe('undoing a call that had undone another', () => {
  async function recalled() {
    const made = await setUp({ compensation: RESTORING });
    await callThrough(world, { name: 'refund', input: REFUND });
    await made.callIn('job', 'recall', RECALL);
    return made;
  }

  test('takes the values of that other one again, so that it is not made twice', async () => {
    await recalled();
    await cancel();
    expect(world.provider.count('restorations')).toBe(1);
    expect(await callThrough(world, { name: 'refund', input: REFUND })).toMatchObject({ repeated: true });
    expect(world.provider.count('refunds')).toBe(1);
  });

  test('leaves that other one neither free nor done while the undo is in doubt', async () => {
    await recalled();
    world.provider.script('restorations', 'lose-request');
    await cancel();
    expect(await world.call('callTool', { name: 'refund', input: REFUND })).toMatchObject({ code: 'NOT_READY' });
  });

  test('lets the job undo that other one in its turn', async () => {
    const { callIn } = await setUp({ compensation: RESTORING });
    await callIn('job', 'refund', REFUND);
    await callIn('job', 'recall', RECALL);
    await cancel();
    expect([world.provider.count('restorations'), reversed(), await left()]).toEqual([1, ['mug'], []]);
  });
});

describe('a call whose undo a person had to resolve', () => {
  async function resolved(then) {
    await (await setUp()).call();
    world.provider.script('reversals', 'lose-request');
    await cancel();
    await world.must('resolve', { id: await undoId(), then, sends: ['refund.1'], finding: 'I looked.' });
    await world.advance('1h');
    return world.call('callTool', { name: 'refund', input: REFUND });
  }

  test('may be made again if they say that it was undone', async () => {
    expect(await resolved('happened')).toMatchObject({ value: { repeated: false } });
  });

  test('is not told to anyone as done if they could not say', async () => {
    expect(await resolved('close')).toMatchObject({ code: 'WRONG_STATE', message: expect.stringContaining('may') });
  });
});

test('the calls of steps that ran side by side are undone latest first', async () => {
  const { callIn } = await setUp({}, [SETTLE, { ...SETTLE, id: 'extra' }]);
  for (const [sku, step] of Object.entries({ a: 'settle', b: 'extra', c: 'settle', d: 'extra', e: 'settle' }))
    await callIn('job', 'refund', { ...REFUND, sku }, step);
  await cancel();
  expect([reversed(), await left()]).toEqual([['e', 'd', 'c', 'b', 'a'], []]);
});
