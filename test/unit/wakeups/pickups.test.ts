import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { boxedSends } from '../../../src/activities/boxed-sends.js';
import { beginCall } from '../../../src/activities/orchestrator.js';
import { postponeSweep, takeForPickup } from '../../../src/ledger/obligations.js';
import { loadLog } from '../../../src/ledger/log.js';
import { DEFAULT_TENANT, PICKUP_MS, SWEEP_GRACE_MS } from '../../../src/model/limits.js';
import { pickUpCalls, watchReadiness } from '../../../src/wakeups/pickups.js';
import { takeOverdue } from '../../../src/wakeups/sweep.js';
import { REFUND, refundTool } from '../../support/tools.js';
import { ID, startPayment } from '../../support/wallet.js';
import { createWorld } from '../../support/world.js';

let stopping, world;

beforeEach(() => {
  stopping = new AbortController();
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });
});

afterEach(async () => {
  stopping.abort();
  jest.useRealTimers();
  await world.close();
});

async function pass(ms: number) {
  jest.advanceTimersByTime(ms);
  await new Promise(setImmediate);
}

function bell() {
  const listeners = [];
  return { audible: true, ring: () => listeners.forEach((heard) => heard()), listen: (it) => listeners.push(it) };
}

/** A world whose api leaves its calls for whoever says that they are ready. */
async function withPickup(step = {}) {
  world = await createWorld();
  await world.apply(refundTool({}, step));
  world.ledger.pickupBells = { waiting: bell(), ready: bell() };
  world.contexts.api.hasPickup = watchReadiness(world.ledger, stopping.signal);
  world.contexts.api.wake = jest.fn();
  return world.contexts.api;
}

/** An orchestrator that has had the time to answer the api. `starts` has what it asked of Temporal. */
async function orchestrator({ reaches = true, begin = beginCall } = {}) {
  const context = world.contexts.orchestrator;
  const sends = boxedSends(context, world.writers);
  const starts = [];
  let resolve;
  const started = new Promise((given) => (resolve = given));
  async function wakeNow(start) {
    starts.push(start);
    setImmediate(resolve);
    return reaches;
  }
  const ended = pickUpCalls(context, { wakeNow }, ({ id }) => begin(context, sends, id), stopping.signal);
  await pass(1000);
  return { starts, started, ended };
}

const call = async (order = 'A-1') =>
  (await world.must('callTool', { name: 'refund', input: { ...REFUND, order } })).id;

async function sweptAfter(ms: number) {
  const { api } = world.contexts;
  return (await takeOverdue({ ...api, now: () => api.now() + ms })).map(({ id }) => id);
}

test('one of two orchestrators takes a call, sends it, and starts its run at the look', async () => {
  const api = await withPickup();
  const both = [await orchestrator(), await orchestrator()];
  const id = await call();
  await Promise.race(both.map(({ started }) => started));
  stopping.abort();
  await Promise.all(both.map(({ ended }) => ended));
  expect(both.flatMap(({ starts }) => starts)).toEqual([
    {
      ref: { tenant: DEFAULT_TENANT, id },
      about: expect.objectContaining({ kind: 'refund', title: 'Refund 1200 cents' }),
      look: { target: 'refund', summary: 'Verify refund', status: expect.objectContaining({ id, status: 'OPEN' }) },
    },
  ]);
  expect([world.provider.count('refunds'), api.wake.mock.calls]).toEqual([1, []]);
});

test('a call that needs approval is not sent, and its run starts as any other', async () => {
  await withPickup({ approval: { group: 'finance' } });
  const { starts, started } = await orchestrator();
  await call();
  await started;
  expect([starts.length, starts[0].look, world.provider.count('refunds')]).toEqual([1, undefined, 0]);
});

test('a call whose adoption fails still gets its run', async () => {
  await withPickup();
  const { starts, started } = await orchestrator({ begin: () => Promise.reject(new Error('The disk is full.')) });
  const id = await call();
  await started;
  expect(starts).toEqual([{ ref: { tenant: DEFAULT_TENANT, id } }]);
});

test('with no orchestrator ready, the api starts the run itself', async () => {
  const api = await withPickup();
  await call();
  expect(api.wake).toHaveBeenCalledTimes(1);
  expect(await takeForPickup(world.ledger, world.now())).toEqual([]);
});

test('an orchestrator that does not hear the api is left no calls', async () => {
  const api = await withPickup();
  world.ledger.pickupBells.waiting.listen = () => undefined;
  await orchestrator();
  expect(api.hasPickup()).toBe(false);
});

test('an orchestrator that could not start a run takes no calls for a while', async () => {
  const api = await withPickup();
  const { starts, started } = await orchestrator({ reaches: false });
  await call();
  await started;
  const left = await call('A-2');
  await pass(2000);
  expect([api.hasPickup(), starts.length, await sweptAfter(PICKUP_MS)]).toEqual([false, 1, [left]]);
  await pass(60_000);
  expect(api.hasPickup()).toBe(true);
});

test.each([-2, 2])('a call is picked up although the clocks differ by nearly %i s', async (seconds) => {
  (await withPickup()).hasPickup = () => true;
  await call();
  expect(await takeForPickup(world.ledger, world.now() + seconds * 999)).toHaveLength(1);
});

test('the sweep starts a call that nobody takes, and later one whose taker has died', async () => {
  (await withPickup()).hasPickup = () => true;
  const taken = await call();
  expect(await takeForPickup(world.ledger, world.now())).toEqual([{ tenant: DEFAULT_TENANT, id: taken }]);
  const untaken = await call('A-2');
  expect(await sweptAfter(PICKUP_MS - 1)).toEqual([]);
  expect(await sweptAfter(PICKUP_MS)).toEqual([untaken]);
  expect(await sweptAfter(SWEEP_GRACE_MS)).toEqual([taken]);
});

test("an act whose times only look like a waiting call's is left to its run, which may have been cancelled", async () => {
  const started = await startPayment();
  world = started.world;
  await started.agent.act(ID, 'pay');
  const { row } = await loadLog(world.ledger, { tenant: DEFAULT_TENANT, id: ID }, world.contexts.api);
  await postponeSweep(world.ledger, row, row.sweep_at_ms, row.due_at_ms + PICKUP_MS);
  world.ledger.pickupBells = { waiting: bell(), ready: bell() };
  const taker = await orchestrator();
  world.ledger.pickupBells.waiting.ring();
  await taker.started;
  expect([taker.starts, world.provider.count('transfers')]).toEqual([[{ ref: { tenant: DEFAULT_TENANT, id: ID } }], 0]);
});

test('a run that adopts with a verdict in hand records it only if the verifier signed it', async () => {
  await withPickup();
  const { started } = await orchestrator();
  const id = await call();
  await started;
  const adopt = async (verdict) =>
    (await world.activities.adopt(id, null, { runId: 'run', sendByMs: 0, verdict })).value.view.status;
  const signed = await world.activities.verify(id, 'refund');
  const forged = { ...signed, signatures: [{ ...signed.signatures[0], sig: Buffer.alloc(64).toString('base64') }] };
  expect([await adopt(forged), await adopt('VERIFIED'), await adopt(signed)]).toEqual(['OPEN', 'OPEN', 'DISCHARGED']);
});
