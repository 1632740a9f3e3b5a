/** The box is in real time. A send that the provider holds cannot end within it, so nothing here depends on speed. */
import { describe, expect, jest, test } from '@jest/globals';
import { adopt } from '../../../src/activities/adoption.js';
import { boxedSends } from '../../../src/activities/boxed-sends.js';
import { givenUp } from '../../../src/activities/setting-aside.js';
import { afterReply } from '../../../src/activities/verification.js';
import { dueForSweep } from '../../../src/ledger/obligations.js';
import { SEND_BOX_MS, SLOTS_WITHOUT_BOX, USUAL_TASK_SLOTS } from '../../../src/model/limits.js';
import { onlyLookFollows, Run } from '../../../src/policies/planning/run.js';
import { addingStep, REFUND, refundTool } from '../../support/tools.js';
import { until } from '../../support/until.js';
import { ID, payment, REPAIRS, startPayment, WRONG } from '../../support/wallet.js';
import { createWorld, IDEMPOTENT, memoryConnector } from '../../support/world.js';

async function acted(...faults) {
  const { world, agent } = await startPayment();
  await world.start('other', 'payment', { amount: 5 });
  world.provider.script('transfers', ...faults);
  for (const id of [ID, 'other']) await agent.act(id, 'pay');
  const untilClaimed = (id) => until(async () => (await world.events(id, 'claimed')).length === 1);
  return { world, untilClaimed, sends: boxedSends(world.contexts.orchestrator, world.writers) };
}

async function withTimersStopped(work) {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });
  try {
    return await work();
  } finally {
    jest.useRealTimers();
  }
}

test('a quick send is over within its box, and its look is due by any clock', async () => {
  const { world, sends } = await acted();
  const { agenda } = await withTimersStopped(() => sends.begin(ID, 'pay'));
  expect(agenda).toContainEqual(expect.objectContaining({ name: 'verify', atMs: 0 }));
  expect(world.provider.count('transfers')).toBe(1);
});

test('a slow send outlives its box, and whoever finishes it gets its reply without sending again', async () => {
  const { world, sends, untilClaimed } = await acted('hold-before-commit');
  expect(await sends.begin(ID, 'pay')).toBeNull();
  await untilClaimed(ID);
  expect(await sends.begin(ID, 'pay')).toBeNull();
  const finished = sends.finish(ID, 'pay');
  world.provider.release('transfers');
  expect((await finished).agenda).toContainEqual(expect.objectContaining({ name: 'verify', atMs: world.now() }));
  expect([world.provider.count('transfers'), (await world.events(ID, 'claimed')).length]).toEqual([1, 1]);
});

test('where another orchestrator has answered the run, the reply is still recorded before a stop, and the run is woken', async () => {
  const { world, sends, untilClaimed } = await acted('hold-before-commit');
  await sends.begin(ID, 'pay');
  await untilClaimed(ID);
  await boxedSends(world.contexts.orchestrator, world.writers).finish(ID, 'pay');
  const drained = sends.drain().then(() => world.events(ID, 'replied'));
  world.provider.release('transfers');
  expect(await drained).toMatchObject([{ data: { class: 'acknowledged' } }]);
  expect(await dueForSweep(world.ledger, world.now(), 10)).toMatchObject([{ id: ID }]);
  expect(world.provider.count('transfers')).toBe(1);
});

test('while a connector is slow, its next send holds its run back for no time', async () => {
  const { world, sends, untilClaimed } = await acted('hold-before-commit', 'hold-before-commit');
  await withTimersStopped(async () => {
    const first = sends.begin(ID, 'pay');
    await new Promise(setImmediate);
    jest.advanceTimersByTime(SEND_BOX_MS);
    expect([await first, await sends.begin('other', 'pay')]).toEqual([null, null]);
  });
  await untilClaimed('other');
  world.provider.release('transfers');
  await sends.drain();
  expect(world.provider.count('transfers')).toBe(2);
});

test('a crowd of slow sends leaves the worker slots for other runs', async () => {
  const { world, agent } = await startPayment();
  const ids = Array.from({ length: USUAL_TASK_SLOTS - SLOTS_WITHOUT_BOX + 1 }, (_, index) => `crowd-${index}`);
  for (const id of ids) {
    await world.start(id, 'payment', { amount: 5 });
    await agent.act(id, 'pay');
  }
  const sends = boxedSends(world.contexts.orchestrator, world.writers);
  await withTimersStopped(async () => {
    const answers = await Promise.all(ids.map((id) => sends.begin(id, 'pay')));
    expect(answers.map((view) => view === null)).toEqual(ids.map((id) => id === ids.at(-1)));
    await sends.drain();
    expect(await sends.begin(ID, 'pay')).not.toBeNull();
  });
  expect(world.provider.count('transfers')).toBe(ids.length);
});

test.each(['begin', 'finish'])('a run that is woken before its act is committed waits for that: %s', async (way) => {
  const { world, agent } = await startPayment();
  await world.jump('10s');
  let committing;
  async function write(work) {
    await (committing ??= agent.act(ID, 'pay'));
    return world.ledger.write(work);
  }
  const sends = boxedSends({ ...world.contexts.orchestrator, ledger: { ...world.ledger, write } }, world.writers);
  const { agenda } = await withTimersStopped(() => sends[way](ID, 'pay'));
  expect(agenda).toContainEqual(expect.objectContaining({ name: 'verify', target: 'pay' }));
  expect(world.provider.count('transfers')).toBe(1);
});

test('a send that fails in its box is left to the regular activity', async () => {
  const { world, sends } = await acted();
  expect(await sends.begin('missing', 'pay')).toBeNull();
  await expect(sends.finish('missing', 'pay')).rejects.toThrow('has no obligation');
  expect(world.logs.join()).toContain('A send of \\"missing\\" failed.');
});

test('a send that has waited may have killed the last worker, so only the activity whose failures are counted opens its connector', async () => {
  const { world } = await acted();
  const open = jest.fn(world.writers.open);
  const sends = boxedSends(
    { ...world.contexts.orchestrator, now: () => world.now() + 10_000 },
    { ...world.writers, open },
  );
  expect(await withTimersStopped(() => sends.begin(ID, 'pay'))).toBeNull();
  expect(open).not.toHaveBeenCalled();
  await sends.finish(ID, 'pay');
  expect(world.provider.count('transfers')).toBe(1);
});

test('steps with no verdict between them do not hold their run back box after box', async () => {
  const world = await createWorld({ config: { connectors: { bank: memoryConnector() } } });
  const steps = [
    addingStep('refund', 'refunds', ['order'], { contract: 'none' }),
    addingStep('note', 'notes', ['order'], { contract: 'none', needs: ['refund'] }),
  ];
  await world.apply(refundTool({ steps }));
  const { id } = await world.must('callTool', { name: 'refund', input: REFUND });
  await adopt(world.contexts.orchestrator, id, null);
  const sends = boxedSends(world.contexts.orchestrator, world.writers);
  expect(await withTimersStopped(() => sends.begin(id, 'refund'))).toBeNull();
  const { agenda } = await sends.finish(id, 'refund');
  expect(agenda).toContainEqual(expect.objectContaining({ name: 'execute', target: 'note', atMs: 0 }));
  expect([world.provider.count('refunds'), world.provider.count('notes')]).toEqual([1, 0]);
  await world.close();
});

describe('as a run adopts a tool call', () => {
  async function adoptCall(leftMs: number, step = {}) {
    const world = await createWorld();
    await world.apply(refundTool({}, step));
    const { id } = await world.must('callTool', { name: 'refund', input: REFUND });
    const { value } = await withTimersStopped(() =>
      world.activities.adopt(id, null, { runId: 'run', sendByMs: world.now() + leftMs }),
    );
    const due = value.view.agenda.filter(({ atMs }) => atMs === 0).map(({ name }) => name);
    const sent = world.provider.count('refunds');
    await world.close();
    return { due, sent };
  }

  test('its request is sent, and the verifier is next', async () => {
    expect(await adoptCall(1)).toEqual({ due: ['verify'], sent: 1 });
  });

  test('nothing is sent once the run may have heard of a cancellation', async () => {
    expect(await adoptCall(0)).toEqual({ due: ['execute'], sent: 0 });
  });

  test.each([
    ['is left alone while the call is on its way', {}, false],
    ['is rewritten where the call needs approval', { approval: { group: 'finance' } }, true],
  ])('its row in the lists %s', async (_, step, changes) => {
    const world = await createWorld();
    await world.apply(refundTool({}, step));
    const { id } = await world.must('callTool', { name: 'refund', input: REFUND });
    const listed = async () => JSON.stringify(await world.ledger.sql.selectFrom('listings').selectAll().execute());
    const before = await listed();
    await adopt(world.contexts.orchestrator, id, null);
    expect([(await world.events(id, 'adopted')).length, (await listed()) !== before]).toEqual([1, changes]);
    await world.close();
  });

  test('nothing is sent that needs approval', async () => {
    expect((await adoptCall(1, { approval: { group: 'finance' } })).sent).toBe(0);
  });
});

test.each([
  [
    [
      { name: 'verify', target: 'pay', atMs: 20 },
      { name: 'settle', target: '', atMs: 11 },
    ],
    true,
  ],
  [
    [
      { name: 'verify', target: 'pay', atMs: 20 },
      { name: 'notify', target: 'late', atMs: 10 },
    ],
    false,
  ],
  [
    [
      { name: 'verify', target: 'pay', atMs: 20 },
      { name: 'execute', target: 'other', atMs: null },
    ],
    false,
  ],
  [[{ name: 'verify', target: 'other', atMs: 20 }], false],
])('a look is asked for ahead only where nothing else is due: %j', (agenda, follows) => {
  expect(onlyLookFollows({ id: 'pay' }, agenda, 10)).toBe(follows);
});

test('no look is asked for ahead while the provider has told reads to wait', () => {
  const step = { id: 'pay', pause: { untilMs: 10, busy: false } };
  const agenda = [{ name: 'verify', target: 'pay', atMs: 20 }];
  expect([9, 10].map((nowMs) => onlyLookFollows(step, agenda, nowMs))).toEqual([false, true]);
});

describe('where the verifier can be asked', () => {
  const due = ({ agenda }, nowMs: number) =>
    agenda.filter(({ atMs }) => atMs !== null && atMs <= nowMs).map(({ name, target }) => `${name} ${target}`);

  /** `answer` stands between the orchestrator and the real verifier, whose look it is given. */
  function asked(world, answer = (look: () => Promise<unknown>): Promise<unknown> => look(), context = {}) {
    const look = afterReply(world.contexts.verifier, world.activities.verify);
    const ask = jest.fn((...given) => answer(() => look(...given)));
    const sends = boxedSends({ ...world.contexts.orchestrator, ...context }, world.writers, { ask });
    return { ask, sends, begin: (id = ID, step = 'pay') => withTimersStopped(() => sends.begin(id, step)) };
  }

  const verdicts = async (world, id = ID) =>
    (await world.events(id, 'attested')).flatMap(({ data }) => data.finding.verdict ?? []);

  async function expectLeftToTheRun(world, view) {
    expect(view.agenda).toContainEqual(expect.objectContaining({ name: 'verify', target: 'pay', atMs: 0 }));
    expect([await verdicts(world), await world.events(ID, 'set_aside')]).toEqual([[], []]);
    await world.move(ID, 'verify', 'pay');
    expect([await verdicts(world), world.provider.count('transfers')]).toEqual([['VERIFIED'], 1]);
  }

  test('the verdict is recorded within the box', async () => {
    const { world } = await acted();
    const view = await asked(world).begin();
    expect(due(view, world.now())).not.toContain('verify pay');
    expect([await verdicts(world), world.provider.count('transfers')]).toEqual([['VERIFIED'], 1]);
  });

  test('a lone send asks ahead of its reply, and no read is made before that is in the ledger', async () => {
    const { world } = await acted();
    const replies = [];
    const count = async () => void replies.push((await world.events(ID, 'replied')).length);
    const look = afterReply(world.contexts.verifier, (id, step) =>
      count().then(() => world.activities.verify(id, step)),
    );
    const ask = (...given) => count().then(() => look(...given));
    const sends = boxedSends(world.contexts.orchestrator, world.writers, { ask });
    await withTimersStopped(() => sends.begin(ID, 'pay'));
    expect([replies, await verdicts(world)]).toEqual([[0, 1], ['VERIFIED']]);
  });

  test('a send beside another asks only once its reply is recorded', async () => {
    const { world } = await acted();
    const { ask, sends } = asked(world);
    await withTimersStopped(() => Promise.all([ID, 'other'].map((id) => sends.begin(id, 'pay'))));
    expect(ask.mock.calls[0]).toEqual([ID, 'pay']);
  });

  test('nothing is asked while verification is set aside', async () => {
    const { world } = await acted();
    await world.activities.recordVerdict(ID, givenUp('stopped'));
    const { ask, begin } = asked(world);
    await begin();
    expect([ask.mock.calls, world.provider.count('transfers')]).toEqual([[], 1]);
  });

  test('the verifier takes no other event for the reply, and reads nothing if that does not come', async () => {
    const { world } = await acted();
    const look = jest.fn();
    const [{ seq }] = await world.events(ID, 'granted');
    expect(await afterReply(world.contexts.verifier, look)(ID, 'pay', seq)).toBeNull();
    expect(look).not.toHaveBeenCalled();
  });

  test('a write that was acknowledged and dropped is not verified', async () => {
    const { world } = await acted('write-nothing');
    await asked(world).begin();
    expect([await verdicts(world), world.provider.count('transfers')]).toEqual([['FAILED'], 0]);
  });

  test.each<[string, (look) => Promise<unknown>]>([
    ['no answer', async () => null],
    ['an answer that is no verdict', async () => ({ verdict: 'VERIFIED' })],
    ['a verdict with no signature', async (look) => ({ ...(await look()), signatures: [] })],
    ['an answer that gives the look up', async () => givenUp('threw')],
  ])('%s leaves the look to the run', async (_, answer) => {
    const { world } = await acted();
    await expectLeftToTheRun(world, await asked(world, answer).begin());
  });

  test("another obligation's verdict leaves the look to the run", async () => {
    const { world, agent } = await startPayment();
    await world.start('other', 'payment', { amount: 50 });
    for (const id of [ID, 'other']) await agent.act(id, 'pay');
    await world.move('other', 'execute', 'pay');
    world.provider.script('transfers', 'write-nothing');
    const view = await asked(world, () => world.activities.verify('other', 'pay')).begin();
    expect([due(view, 0), await verdicts(world)]).toEqual([['verify pay'], []]);
  });

  test('a verdict that cannot be recorded is logged, and leaves the look to the run', async () => {
    const { world } = await acted();
    const keys = { ...world.contexts.orchestrator.keys };
    async function answer(look) {
      keys.keyring = () => {
        throw new Error('The keys are gone.');
      };
      return look();
    }
    await expectLeftToTheRun(world, await asked(world, answer, { keys }).begin());
    expect(world.logs.join()).toContain('The keys are gone.');
  });

  test('nothing is asked about a send that was held', async () => {
    const { world } = await acted();
    await world.must('pause', {});
    const { ask, begin } = asked(world);
    await begin();
    expect([ask.mock.calls, world.provider.count('transfers')]).toEqual([[], 0]);
  });

  test('a run that another orchestrator answered before the reply is woken, and is not left asleep by a verdict', async () => {
    const { world, untilClaimed } = await acted('hold-before-commit');
    const { sends } = asked(world);
    await sends.begin(ID, 'pay');
    await untilClaimed(ID);
    await asked(world).sends.finish(ID, 'pay');
    world.provider.release('transfers');
    await sends.drain();
    expect(await dueForSweep(world.ledger, world.now(), 10)).toMatchObject([{ id: ID }]);
    expect(world.provider.count('transfers')).toBe(1);
  });

  test('a slow send that the run waits for here still ends with its verdict', async () => {
    const { world, untilClaimed } = await acted('hold-before-commit');
    const { sends } = asked(world);
    await sends.begin(ID, 'pay');
    await untilClaimed(ID);
    const finished = sends.finish(ID, 'pay');
    world.provider.release('transfers');
    expect([(await finished).status, world.provider.count('transfers')]).toEqual(['DISCHARGED', 1]);
  });

  describe('a slow answer', () => {
    async function outlived() {
      const { world } = await acted();
      let answer: () => void;
      let hasLooked: () => void;
      const looked = new Promise<void>((resolve) => (hasLooked = resolve));
      const answered = new Promise<void>((resolve) => (answer = resolve));
      const { sends } = asked(world, async (look) => {
        const signed = await look();
        hasLooked();
        await answered;
        return signed;
      });
      await withTimersStopped(async () => {
        const begun = sends.begin(ID, 'pay');
        await looked;
        jest.advanceTimersByTime(SEND_BOX_MS);
        expect(await begun).toBeNull();
      });
      expect(await world.events(ID, 'replied')).toHaveLength(1);
      return { world, sends, answer };
    }

    test('outlives the box, and whoever finishes the send gets the verdict', async () => {
      const { world, sends, answer } = await outlived();
      const finished = sends.finish(ID, 'pay');
      answer();
      expect(due(await finished, world.now())).not.toContain('verify pay');
      expect([await verdicts(world), world.provider.count('transfers')]).toEqual([['VERIFIED'], 1]);
    });

    test('is recorded before a stop', async () => {
      const { world, sends, answer } = await outlived();
      const drained = sends.drain();
      answer();
      await drained;
      expect(await verdicts(world)).toEqual(['VERIFIED']);
    });

    test('is ignored once the run has made the look itself', async () => {
      const { world, sends, answer } = await outlived();
      await world.move(ID, 'verify', 'pay');
      answer();
      await sends.drain();
      expect([await verdicts(world), world.provider.count('transfers')]).toEqual([['VERIFIED'], 1]);
    });
  });

  test('a repair that is due at once gets neither a back-off nor a second box in the same turn', async () => {
    const { world, agent, pay } = await startPayment(payment({ repairs: [REPAIRS[1]] }));
    await pay(WRONG);
    await world.jump('1m');
    await agent.act(ID, 'pay', { action: 'correct', args: { amount: 50 } });
    const run = new Run(await world.activities.settle(ID, ''), { woken: false, acts: ['pay'], proposals: [] });
    // The run's clock stands still during the box, and is behind the orchestrator's by its end.
    const turnAtMs = world.now() - 10;
    const [task] = run.turn(turnAtMs);
    const { begin } = asked(world);
    run.show(await begin());
    run.end(task, turnAtMs);
    expect(run.plan(turnAtMs)).toMatchObject({ due: [], next: { name: 'execute', target: 'pay', atMs: world.now() } });
    await begin();
    expect([await verdicts(world), world.provider.count('transfers')]).toEqual([['FAILED', 'FAILED', 'VERIFIED'], 1]);
  });

  test('a request that was lost is sent again only after its wait, and lands once', async () => {
    const { world, agent } = await startPayment(payment(), { boundary: IDEMPOTENT });
    world.provider.script('transfers', 'lose-request');
    await agent.act(ID, 'pay');
    expect(due(await asked(world).begin(), world.now())).toEqual([]);
    await world.advance('1h');
    expect([(await verdicts(world)).at(-1), world.provider.count('transfers')]).toEqual(['VERIFIED', 1]);
  });

  test('steps that are verified one after another do not hold their run back box after box', async () => {
    const world = await createWorld();
    const steps = [
      addingStep('refund', 'refunds', ['order']),
      addingStep('note', 'notes', ['order'], { needs: ['refund'] }),
    ];
    await world.apply(refundTool({ steps }));
    const { id } = await world.must('callTool', { name: 'refund', input: REFUND });
    await adopt(world.contexts.orchestrator, id, null);
    const { sends, begin } = asked(world);
    expect(await begin(id, 'refund')).toBeNull();
    expect(due(await sends.finish(id, 'refund'), world.now())).toEqual(['execute note']);
    expect(await begin(id, 'note')).toMatchObject({ status: 'DISCHARGED' });
    expect([world.provider.count('refunds'), world.provider.count('notes')]).toEqual([1, 1]);
    await world.close();
  });
});
