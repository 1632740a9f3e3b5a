import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, jest, test } from '@jest/globals';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { unreplayable } from '../support/replay.js';
import { PAY, PAYMENT } from '../upgrades/kinds.js';
import { expectCarriedOn, expectProven, resume } from '../upgrades/resume.js';
import { FIXTURES, type FixtureSet, listSets } from '../upgrades/sets.js';

// A test may wait for the other file that resumes sets.
jest.setTimeout(600_000);

const sets = listSets();
const cleanUps: (() => unknown)[] = [];
afterAll(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
});

const replay = (histories: { file: string; json: unknown }[]) =>
  unreplayable(histories.map(({ file, json }) => ({ name: file, history: historyFromJSON(json) })));

const resumed = new Map<FixtureSet, ReturnType<typeof resume>>();
const resumeOnce = (set: FixtureSet) => resumed.get(set) ?? resumed.set(set, resume(set, cleanUps)).get(set);

test('every recorded history replays, and one with another activity in it does not', async () => {
  const recorded = sets.flatMap((set) => set.histories().map((it) => ({ ...it, file: `${set.name}-${it.file}` })));
  const text = recorded.map(({ json }) => JSON.stringify(json)).find((it) => it.includes('{"name":"execute"}'));
  const altered = { file: 'altered', json: JSON.parse(text.replace('{"name":"execute"}', '{"name":"send"}')) };
  expect(await replay([...recorded, altered])).toEqual([
    { name: 'altered', error: expect.stringContaining('DeterminismViolationError') },
  ]);
});

test('a run that an earlier release closed with a local activity still out replays, as a query of it needs', async () => {
  const file = join(FIXTURES, 'closed-with-a-send-begun.json');
  expect(await replay([{ file, json: JSON.parse(readFileSync(file, 'utf8')) }])).toEqual([]);
});

test.each(sets)('at most one effect: the open obligations of $name carry on to their end', async (set) => {
  await expectCarriedOn(await resumeOnce(set));
});

test("nothing is dropped: with Temporal's whole database deleted, open obligations carry on", async () => {
  const { stack, provider, holderOf } = await resumeOnce(sets.at(-1));
  await stack.start('asleep', 'awaited', PAYMENT);
  await stack.start('sending', 'payment', PAYMENT);
  await provider.script('sending', 'hold-after-commit');
  await (await holderOf('sending')).act('sending', 'pay', PAY);
  await Promise.all([holderOf('asleep'), provider.untilHeld('sending')]);
  const { workflow } = await stack.temporal();
  const runOf = async (id: string) =>
    (
      await workflow
        .getHandle(id)
        .describe()
        .catch(() => undefined)
    )?.runId;
  const lostRun = await stack.until(() => runOf('asleep'));

  await stack.processes.kill('temporal');
  const { stateDir } = stack.config;
  for (const file of readdirSync(stateDir).filter((it) => it.startsWith('temporal.db'))) rmSync(join(stateDir, file));
  await provider.release('sending');
  await stack.processes.start('temporal');

  // No message and no due time prompts this one, yet without a run it would have no sentinel.
  expect(await stack.until(() => runOf('asleep'))).not.toBe(lostRun);
  await stack.call('cancel', { id: 'asleep' });
  await stack.untilStatus('asleep', 'CANCELLED');
  await expectProven(stack, 'sending', 'DISCHARGED');
  expect(provider.writes('sending')).toHaveLength(1);
});
