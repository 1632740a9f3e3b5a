import { expect, test } from '@jest/globals';
import { nudge } from '../../../src/ledger/obligations.js';
import { findPrincipal } from '../../../src/ledger/principals.js';
import { DEFAULT_TENANT, SWEEP_BATCH, SWEEP_EVERY_MS, SWEEP_PATIENCE_MS } from '../../../src/model/limits.js';
import { ledgerPass, takeOverdue, watchingLeases } from '../../../src/wakeups/sweep.js';
import { emptyScene, KIND, scene } from '../../support/scene.js';
import type { World } from '../../support/world.js';

const IDS = Array.from({ length: SWEEP_BATCH + 3 }, (_, index) => `o${index}`);

/** `a` holds more obligations than the sweep wakes at a time, and `b` stands by. */
async function crowded() {
  const { world, holder } = await emptyScene();
  const a = await world.addAgent('a', [KIND], { lease: '1s' });
  for (const id of IDS) await world.start(id, KIND);
  await world.addAgent('b', [KIND]);
  return {
    world,
    a,
    quarantine: () => world.must('setStanding', { name: 'a', change: 'quarantine' }),
    async heldBy(name: string) {
      const holders = await Promise.all(IDS.map((id) => holder(id)));
      return IDS.filter((_, index) => holders[index] === name);
    },
  };
}

test('nothing is dropped: each run makes its own succession, however many are queued', async () => {
  const { world, quarantine, heldBy } = await crowded();
  await quarantine();
  await world.run();
  expect(await heldBy('b')).toEqual(IDS);
  const handedOver = world.made.filter(({ name }) => name === 'handOver').map(({ id }) => id);
  expect(handedOver.toSorted()).toEqual(IDS.toSorted());
});

async function sweeping() {
  const { world, quarantine } = await crowded();
  await quarantine();
  const woken: string[] = [];
  const pass = ledgerPass({ ...world.contexts.api, wake: ({ id }) => woken.push(id) }, { isBacklogged: () => false });
  await pass();
  await pass();
  expect(woken).toHaveLength(SWEEP_BATCH);
  return { world, woken, pass };
}

test('the sweep wakes the next batch once half of the last has been served', async () => {
  const { world, woken, pass } = await sweeping();
  // Not the first half: the first run has the quarantine's notice to deliver as well.
  for (const id of woken.slice(SWEEP_BATCH / 2)) await world.activities.handOver(id, '');
  await pass();
  expect(woken.toSorted()).toEqual(IDS.toSorted());
});

test('nothing is dropped: runs that never answer hold the sweep up only for its patience', async () => {
  const { world, woken, pass } = await sweeping();
  await world.jump(SWEEP_PATIENCE_MS);
  await pass();
  expect(woken.toSorted()).toEqual(IDS.toSorted());
});

test('nothing is dropped: repeated nudges do not starve the end of the queue', async () => {
  const { world } = await emptyScene();
  for (const id of IDS) await world.start(id, KIND);
  const woken = new Set<string>();
  for (let nudges = 0; nudges < 2; nudges++) {
    await nudge(world.ledger, 'NO_ELIGIBLE_AGENT', world.now());
    for (const { id } of await takeOverdue(world.contexts.api)) woken.add(id);
    await world.jump('1s');
  }
  expect([...woken].toSorted()).toEqual(IDS.toSorted());
});

test('a succession goes ahead of what has been overdue for longer', async () => {
  const { world, a } = await scene();
  for (const id of IDS) await world.must('start', { id, kind: KIND, input: {} });
  await world.jump('10s');
  await world.must('setStanding', { name: a.name, change: 'quarantine' });
  expect((await takeOverdue(world.contexts.api))[0]).toMatchObject({ id: 'o' });
});

const damage = (world: World, id: string) =>
  world.ledger.sql.updateTable('obligations').set({ state: '{' }).where('id', '=', id).execute();

test('nothing is dropped: an unreadable obligation is named, and the sweep wakes the others', async () => {
  const { world, a } = await crowded();
  await damage(world, 'o0');
  a.goSilent();
  await world.jump('3s');
  const woken: string[] = [];
  const pass = ledgerPass({ ...world.contexts.api, wake: ({ id }) => woken.push(id) }, { isBacklogged: () => false });
  await expect(pass()).rejects.toThrow('"o0" could not be read');
  expect(woken).toHaveLength(SWEEP_BATCH);
});

test('the sweep comes back sooner only while a lease is about to end', async () => {
  const { world } = await emptyScene();
  await world.addAgent('a', [KIND], { lease: '1s' });
  const { leaseUntilMs } = await findPrincipal(world.ledger, { tenant: DEFAULT_TENANT, name: 'a' });
  const hurriesWith = (leftMs: number) =>
    watchingLeases({ ...world.contexts.api, now: () => leaseUntilMs - leftMs }, () => Promise.resolve(false))();
  const times = [SWEEP_EVERY_MS + 1, SWEEP_EVERY_MS, 1, 0];
  expect(await Promise.all(times.map(hurriesWith))).toEqual([false, true, true, false]);
});
