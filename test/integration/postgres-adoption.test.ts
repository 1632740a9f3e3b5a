/** A call's adoption takes no lock on the controls, so the gate alone must order it against a pause. */
import { afterAll, expect, test } from '@jest/globals';
import { adopt } from '../../src/activities/adoption.js';
import { addPause } from '../../src/ledger/controls.js';
import { lockControls } from '../../src/ledger/locks.js';
import { startPostgres } from '../support/postgres.js';
import { REFUND, refundTool } from '../support/tools.js';
import { until } from '../support/until.js';
import { createWorld } from '../support/world.js';

const postgres = await startPostgres();
const world = await createWorld({ ledger: postgres.url });
afterAll(async () => {
  await world.close();
  await postgres.stop();
});

test('a call that is adopted while a pause is being made is not sent until the pause is lifted', async () => {
  await world.apply(refundTool());
  const { id } = await world.must('callTool', { name: 'refund', input: REFUND });
  let running;
  await world.ledger.write(async (db) => {
    await lockControls(db, 'update');
    await addPause(db, 'bank');
    expect(await adopt(world.contexts.orchestrator, id, null)).toMatchObject({ ok: true });
    running = world.run();
    await until(async () => (await postgres.query('select 1 from pg_locks where not granted')).length > 0);
  });
  await running;
  expect([await world.blockers(id), world.provider.count('refunds')]).toEqual([['PAUSED'], 0]);
  await world.must('resume', { connector: 'bank' });
  await world.advance('1m');
  expect([(await world.status(id)).status, world.provider.count('refunds')]).toEqual(['DISCHARGED', 1]);
});
