import { parseDefinition } from '../../../src/definitions/load.js';
import { MAX_CALLS_PER_STEP, MAX_OPEN_CALLS } from '../../../src/model/jobs.js';
import { EVENTUAL_WAIT_MS } from '../../../src/model/limits.js';
import { effectsLeft, end } from '../../../src/policies/endings.js';
import { judgeGoal } from '../../../src/policies/goals.js';
import { countItems, inputFor, listFault } from '../../../src/policies/items.js';
import { admitCall, resultOfCall, stopCall, toolStep } from '../../../src/policies/jobs.js';
import { jobFolds, retryCalls } from '../../../src/policies/kernel/fold/jobs.js';
import { callsOf, jobFault } from '../../../src/policies/kernel/jobs.js';
import { MAX_ACTS_PER_STEP } from '../../../src/policies/kernel/rules.js';
import { undoOf, whyNotUndone } from '../../../src/policies/undoing.js';
import { eventsByCall, misstatement } from '../../../src/proof/calls.js';
import { COMPENSATION, GOAL, jobOf, jobWorld } from '../../support/jobs.js';
import { addingStep, REFUND } from '../../support/tools.js';
import type { World } from '../../support/world.js';

let world: World;
const SETTLE = { id: 'settle', tools: ['refund'] };
const EACH = { id: 'pay', each: '${input.skus}', tool: 'refund', with: { order: 'A-1', sku: '${item}', cents: 5 } };

async function setUp(steps = [SETTLE], refundStep = {}) {
  const made = await jobWorld(jobOf(steps), refundStep);
  ({ world } = made);
  await world.start('job', 'complaint', { order: 'A-1' });
  return made;
}
const copyOf = async (id) => structuredClone(await world.state(id));
const refusal = (code, text) => ({ ok: false, code, message: expect.stringContaining(text) });

describe('a step with tools', () => {
  afterEach(() => world.close());

  test('is the only kind that lists tools or can be finished', async () => {
    const { first, on } = await setUp([SETTLE, addingStep('note', 'notes', ['order'])]);
    expect(toolStep(await world.state('job'), 'absent')).toMatchObject({ ok: false, code: 'OUT_OF_SCOPE' });
    expect(await first.call('finish', { ...(await on()), step: 'note' })).toMatchObject(
      refusal('NOT_READY', 'has no tools'),
    );
  });

  test('takes no call past its limits, or on an outdated grant', async () => {
    const { on, open } = await setUp();
    await open();
    const message = { ...(await on()), tool: 'refund', input: REFUND };
    const state = await copyOf('job');
    const { calls } = state.steps[0];
    const admit = () => admitCall(state, message, world.now());
    expect(admit().ok).toBe(true);
    calls.open = Array(MAX_OPEN_CALLS).fill(calls.open[0]);
    expect(admit()).toMatchObject(refusal('LIMIT_REACHED', 'under way'));
    calls.count = MAX_CALLS_PER_STEP;
    expect(admit()).toMatchObject(refusal('LIMIT_REACHED', 'which is the most'));
    state.grant.outdated = true;
    expect(admit()).toMatchObject(refusal('NOT_READY', 'takes no calls now'));
  });

  test('can be conceded as soon as a call has failed, and no sooner', async () => {
    const { first, on, call } = await setUp();
    const concede = async () => first.call('concede', { ...(await on()), reason: 'The bank refuses.' });
    await call();
    expect(await concede()).toMatchObject({ code: 'WRONG_STATE' });
    world.provider.script('refunds', 'reject');
    await call({ sku: 'cup' });
    expect(await concede()).toMatchObject({ ok: true });
    await world.advance('1m');
    expect((await world.proof('job')).status).toBe('FAILED');
  });

  test('goes to an operator when it was finished too often with its goal unmet', async () => {
    const { finish } = await setUp([{ ...SETTLE, goal: GOAL }]);
    for (let turn = 0; turn < MAX_ACTS_PER_STEP; turn++) await finish();
    expect((await world.status('job')).blockers).toMatchObject([
      { code: 'ATTEMPTS_EXHAUSTED', message: expect.stringContaining('its goal is still unmet') },
    ]);
  });

  test('keeps a failed call of its holder through a retry, as it is no item', async () => {
    const { open } = await setUp();
    const { id } = await open();
    const state = await copyOf('job');
    const ended = { step: 'settle', call: id, own: true, result: 'failed', endedAtMs: world.now(), caveats: [] };
    jobFolds.call_ended(state, ended, { seq: 99, atMs: world.now() });
    const { calls } = state.steps[0];
    retryCalls(calls);
    expect(calls).toMatchObject({ standing: 1, done: 0, open: [], again: [], failed: [{ call: id }] });
  });

  test('counts the calls that an ending leaves, and names at most a hundred', async () => {
    const { call } = await setUp();
    await call();
    const state = await copyOf('job');
    expect(effectsLeft(state)).toMatchObject([{ state: 'unknown', message: expect.stringContaining('has 1 call ') }]);
    state.steps[0].calls.left = Array.from({ length: 102 }, (_, at) => ({ call: `c${at}`, result: 'done', why: 'no' }));
    const told = JSON.stringify(end(state, { outcome: 'CANCELLED', by: 'op', reason: 'No.' })[0]);
    expect([told.includes('c99'), told.includes('c100'), told.includes('And 3 more.')]).toEqual([true, false, true]);
  });
});

describe('a call', () => {
  afterEach(() => world.close());

  test('that has begun to send outlives a fence but not its job, and has failed if it ends unanswered', async () => {
    const { call } = await setUp();
    world.provider.script('refunds', 'lose-request');
    const state = await copyOf((await call()).id);
    // A second step, which has sent nothing, is what stopping would prevent.
    state.steps.push({ ...state.steps[0], id: 'later', effects: [] });
    state.definition.steps.push({ ...state.definition.steps[0], id: 'later' });
    const job = await world.state('job');
    const ending = { outcome: 'CANCELLED', by: 'op', reason: 'No.' };
    expect(stopCall(state, job)).toEqual([]);
    expect(stopCall(state, { ...job, ending })).toMatchObject([{ type: 'ending' }]);
    expect(resultOfCall({ ...state, status: 'CANCELLED', ending })).toBe('failed');
  });

  test('that is closed after its compensation has left is not done, and discharges no job', async () => {
    const { open, finish } = await setUp([SETTLE], { compensation: COMPENSATION });
    for (const name of ['refunds', 'reversals']) world.provider.script(name, { type: 'drop-then-commit' });
    const { id } = await open();
    await world.run();
    await world.must('cancel', { id });
    world.provider.release('refunds');
    await world.advance('5m');
    await world.must('resolve', { id, then: 'close', sends: ['refund~undo.1'], finding: 'It is being reversed.' });
    await world.advance('1m');
    world.provider.release('reversals');
    await finish();
    expect(['refunds', 'reversals'].map((it) => world.provider.count(it))).toEqual([1, 1]);
    expect((await world.must('readCall', { id })).status).toBe('failed');
    expect((await world.status('job')).status).toBe('OPEN');
  });

  test('of another ledger, tenant or id does not bear out its job', async () => {
    const { id } = await (await setUp()).call();
    const [job, call, events] = [await world.state('job'), await world.state(id), await world.events(id)];
    const said = eventsByCall(await world.events('job')).get(id);
    expect(misstatement(job, said, call, events)).toBeUndefined();
    for (const key of ['ledger', 'tenant', 'id'])
      expect(misstatement(job, said, { ...call, [key]: 'other' }, events)).toMatch('does not agree');
  });

  test('behind a fence is not undone while one of several sends is unanswered', async () => {
    const { call } = await setUp([SETTLE], { compensation: COMPENSATION });
    const state = await copyOf((await call()).id);
    const [effect] = state.steps[0].effects;
    const [send] = effect.sends;
    effect.declarations.boundary = { kind: 'fenced' };
    effect.sends = [send, send];
    expect(whyNotUndone(state, 'done')).toBeUndefined();
    effect.sends = [{ ...send, reply: undefined }, send];
    expect(whyNotUndone(state, 'done')).toMatch('could land again');
  });

  test('hands its undo personal values sealed anew, and has no undo once they are erased', async () => {
    const { call } = await setUp([SETTLE], { compensation: COMPENSATION });
    const state = await copyOf((await call()).id);
    const inherit = (openAll) =>
      undoOf(
        { state, vault: { openAll, fate: () => 'erased' } },
        { seal: (value, sensitivity) => ({ value, sensitivity }) },
      );
    state.input.sku = SEALED;
    expect(inherit(() => undefined)).toMatchObject(refusal('INVALID', 'erased'));
    expect(inherit((all) => ({ ...all, 'input.sku': 'mug' })).value.inherited.refund['input.sku']).toEqual({
      value: 'mug',
      sensitivity: 'personal',
    });
    state.input.sku = null;
    expect(inherit((all) => all).value.inherited.refund['input.sku']).toBeNull();
  });
});

const SEALED = { $sealed: 'x', sensitivity: 'personal' };

describe('the items of a list', () => {
  const vault = { open: (it) => (it === SEALED ? ['mug'] : it), openAll: (all) => all };
  const listing = (skus, template = { sku: '${item}' }, sku = {}) => ({
    spec: { each: { items: '${input.skus}', with: template } },
    tool: { kind: 'refund', input: { sku: { type: 'string', ...sku } } },
    facts: new Map(skus === undefined ? [] : [['input.skus', skus]]),
    vault,
  });

  test.each([[undefined], ['mug']])('%j counts as one item, which is refused', (skus) => {
    expect(countItems(listing(skus))).toBe(1);
    expect(inputFor(listing(skus), 0)).toMatchObject(refusal('INVALID', 'is not a list'));
  });

  test('stay personal only in a personal field', () => {
    expect(inputFor(listing(SEALED), 0)).toMatchObject(refusal('INVALID', 'in the clear'));
    expect(inputFor(listing(SEALED, undefined, { sensitivity: 'personal' }), 0).value).toEqual({ sku: 'mug' });
  });

  test('are refused where a value is missing, or would leave a gap in a text', () => {
    expect(inputFor(listing(['mug'], { sku: '${steps.a.b}' }), 0)).toMatchObject(refusal('INVALID', 'is missing'));
    expect(inputFor(listing([null], { sku: 'sku-${item}' }), 0)).toMatchObject(refusal('INVALID', 'item'));
  });

  test('may repeat if the tool has no "once"', () => {
    expect(listFault(listing(['mug', 'mug']))).toBeUndefined();
  });

  test('are replayed in turn, and a value that is no list must have been refused', async () => {
    ({ world } = await jobWorld(jobOf([EACH], { input: { order: 'string', skus: 'array' } })));
    await world.start('job', 'complaint', { order: 'A-1', skus: ['mug'] });
    const state = await copyOf('job');
    await world.close();
    const fresh = callsOf({});
    Object.assign(state, { status: 'OPEN', input: { order: 'A-1', skus: 'mug' } });
    state.steps = [{ ...state.steps[0], calls: fresh, used: {}, verdict: undefined, verifiedAtMs: undefined }];
    const fault = (type, data) => jobFault(state, { type, data: { step: 'pay', ...data }, atMs: state.atMs });
    expect(fault('item_refused', { item: 0 })).toBeUndefined();
    expect(fault('item_refused', { item: 1 })).toMatch('took no calls');
    expect(fault('finished', {})).toMatch('left out');
    fresh.items = 1;
    expect(fault('finished', {})).toBeUndefined();
  });
});

test('a goal that eventual reads do not show fails only after a wait', () => {
  const read = {
    contract: [{ connector: 'bank', where: [], expect: [], count: 1, capture: {}, pending: [] }],
    bindings: {},
    readings: [{ ok: true, records: [] }],
    sensitive: [],
  };
  const after = (waitedMs) => judgeGoal(read, [{ kind: 'eventual' }], waitedMs, 4 * EVENTUAL_WAIT_MS).verdict;
  expect([after(EVENTUAL_WAIT_MS - 1), after(EVENTUAL_WAIT_MS)]).toEqual(['INCONCLUSIVE', 'FAILED']);
});

test('no self-certification: however long it has waited, an eventual read does not meet a goal of absence', () => {
  const contract = [{ connector: 'bank', where: [], expect: [], count: 0, capture: {}, pending: [] }];
  const read = { contract, bindings: {}, readings: [{ ok: true, records: [] }], sensitive: [] };
  const verdictBy = (kind) => judgeGoal(read, [{ kind }], 9 * EVENTUAL_WAIT_MS, EVENTUAL_WAIT_MS).verdict;
  expect([verdictBy('consistent'), verdictBy('eventual')]).toEqual(['VERIFIED', 'INCONCLUSIVE']);

  const readings = [...read.readings, { ok: true, records: [{ id: 1 }] }];
  const mixed = { ...read, contract: [...contract, { ...contract[0], count: 1 }], readings };
  const reads = [{ kind: 'consistent' }, { kind: 'eventual' }];
  expect(judgeGoal(mixed, reads, EVENTUAL_WAIT_MS, EVENTUAL_WAIT_MS).verdict).toBe('VERIFIED');
});

describe('the linter', () => {
  const lint = (job) => JSON.stringify(parseDefinition(job));

  test('names a list that does not exist, and does not guess its type', () => {
    const said = lint(jobOf([EACH]));
    expect(said).toContain('skus');
    expect(said).toContain('"ok":false');
    expect(said).not.toContain('not a list');
  });

  test('lets only a step with a goal fulfil a commitment', () => {
    const commitments = [{ id: 'paid', peer: 'desk', terms: 1, due: '1d', fulfilledBy: { step: 'settle' } }];
    expect(lint(jobOf([SETTLE], { commitments }))).toContain('may end without a verdict');
    expect(lint(jobOf([{ ...SETTLE, goal: GOAL }], { commitments }))).toContain('"ok":true');
  });
});
