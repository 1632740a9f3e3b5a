/** Interleavings that only PostgreSQL allows. Each holds one transaction open while another decides. */
import { join } from 'node:path';
import { afterAll } from '@jest/globals';
import { sql } from 'kysely';
import { boxedSends } from '../../src/activities/boxed-sends.js';
import { archiveAndDelete } from '../../src/calls/deletion.js';
import { COMPENSATION, jobOf, openRefundInJob } from '../support/jobs.js';
import { startPostgres } from '../support/postgres.js';
import { addingStep, callThrough, movedOfThree, REFUND, refundTool } from '../support/tools.js';
import { until } from '../support/until.js';
import { ID, payment } from '../support/wallet.js';
import { createWorld, type World } from '../support/world.js';

const postgres = await startPostgres();
afterAll(() => postgres.stop());

let world: World;
let databases = 0;
beforeEach(async () => {
  world = await createWorld({ ledger: await postgres.createDatabase(`ledger_${++databases}`) });
});
afterEach(() => world.close());

const SEAT = { seat: '7A' };
const tool = (kind: string, steps, rest = {}) =>
  world.apply(refundTool({ kind, title: kind, once: ['seat'], input: { seat: 'string' }, steps, ...rest }));

/** Stops the next transaction just before its commit, which it makes only if `thenCommits`. */
function holdNext(thenCommits = true) {
  const { ledger } = world;
  const { write } = ledger;
  let [isReached, isReleased] = [false, false];
  ledger.write = (work) => {
    ledger.write = write;
    return write(async (db) => {
      await sql`set local idle_in_transaction_session_timeout = 0`.execute(db.sql);
      const result = await work(db);
      isReached = true;
      await until(() => isReleased);
      if (!thenCommits) throw new Error('The commit fails.');
      return result;
    });
  };
  return { reached: until(() => isReached), release: () => (isReleased = true) };
}

async function untilEndedOrBlocked(work: Promise<unknown>) {
  let ended = false;
  void work.finally(() => (ended = true)).catch(() => undefined);
  await until(async () => ended || (await postgres.query('select 1 from pg_locks where not granted')).length > 0);
}

test('of several logs that callers wait on, only the one that has moved is found', async () => {
  await world.apply(refundTool());
  expect(await movedOfThree(world)).toEqual([1]);
});

test.each([
  ['sends once it is', true, 1],
  ['sends nothing if it is rolled back', false, 0],
])('a run that is woken before its act is committed %s', async (_, commits, sent) => {
  await world.apply(payment());
  const agent = await world.addAgent('payer', payment().agent.capabilities);
  await world.start(ID, 'payment', { amount: 50 });
  const act = await agent.actInput(ID, 'pay');
  const sends = boxedSends(world.contexts.orchestrator, world.writers);
  let sending;
  world.contexts.api.wake = () => void (sending = sends.finish(ID, 'pay'));
  const { reached, release } = holdNext(commits);
  const acting = Promise.allSettled([agent.call('act', act)]);
  await reached;
  await untilEndedOrBlocked(sending);
  release();
  await Promise.all([acting, sending]);
  expect(world.provider.count('transfers')).toBe(sent);
});

test('a new call does not get the id of one with its values that is just being deleted', async () => {
  const callWith = async (seat) => {
    await tool('remind', [addingStep('note', 'notes', ['seat'])], {
      once: { by: ['seat'], within: '1d' },
      input: { seat },
    });
    const { id } = await callThrough(world, { name: 'remind', input: SEAT });
    await world.jump('2d');
    return id;
  };
  const first = await callWith('string');
  await world.must('erase', { id: await callWith({ type: 'string', personal: true }) });
  await tool('remind', [addingStep('note', 'notes', ['seat'])]);
  const { reached, release } = holdNext();
  const archive = join(world.config.dir, 'proofs');
  const deleting = archiveAndDelete(world.contexts.api, { tenant: 'default', id: first }, archive, world.now());
  await reached;
  const calling = world.must('callTool', { name: 'remind', input: SEAT });
  await untilEndedOrBlocked(calling);
  release();
  expect([await deleting, (await calling).id === first]).toEqual([1, false]);
});

describe.each(['input', 'result'])('at most one effect: a new booking keeps a cancellation by %s in place', (by) => {
  async function book(cancelStep = {}) {
    const { effect, contract } = addingStep('rebooking', 'bookings', ['seat']);
    const compensation = { effect, contract };
    await tool('book', [addingStep('booking', 'bookings', ['seat'])]);
    const cancellation = addingStep('cancellation', 'cancellations', ['seat'], { compensation, ...cancelStep });
    await tool('cancel', [cancellation], {
      undoes: { tool: 'book', match: { seat: by === 'input' ? 'input.seat' : 'result.booking' } },
    });
    const { result } = await callThrough(world, { name: 'book', input: SEAT });
    await world.advance('1s');
    return by === 'input' ? SEAT : { seat: result.booking };
  }

  async function giveUpWhileBooking(id: string) {
    await world.advance('1s');
    const { reached, release } = holdNext();
    const booking = world.must('callTool', { name: 'book', input: SEAT });
    await reached;
    const givingUp = world.must('cancel', { id }).then(() => world.advance('5s'));
    await untilEndedOrBlocked(givingUp);
    release();
    const [{ repeated }] = await Promise.all([booking, givingUp]);
    await world.advance('1m');
    expect(repeated).toBe(false);
    expect(['bookings', 'cancellations'].map((it) => world.provider.count(it))).toEqual([2, 1]);
  }

  test('against its own compensation', async () => {
    const input = await book({ recheck: '6h' });
    const { id } = await callThrough(world, { name: 'cancel', input });
    await giveUpWhileBooking(id);
    expect(await world.blockers(id)).toEqual(['OUTCOME_UNKNOWN']);
  });

  test("against its job's undo", async () => {
    const input = await book();
    await world.apply(jobOf([{ id: 'settle', tools: ['cancel'] }]));
    const agent = await world.addAgent('holder', ['settle']);
    await world.start('job', 'complaint', { order: 'A-1' });
    await agent.must('callStepTool', {
      ...(await agent.authority('job')),
      step: 'settle',
      tool: 'cancel',
      input,
    });
    await world.run();
    // Otherwise the job would lock the call's row to stop it, and so wait for the booking.
    await world.move('job', 'settle');
    await giveUpWhileBooking('job');
    expect(await world.events('job', 'call_left')).toHaveLength(1);
  });
});

test.each([
  { order: 'input.order', sku: 'input.sku' },
  { id: 'result.refund' },
  { id: 'result.refund', order: 'input.order' },
])(
  "at most one effect: a tool that is registered during a job's undo and names the call by %j is not sent",
  async (match) => {
    await world.apply(refundTool({}, { compensation: COMPENSATION }));
    await openRefundInJob(world);
    await world.advance('1s');
    await world.move('job', 'settle');
    await world.must('cancel', { id: 'job' });

    const { reached, release } = holdNext();
    const undoing = world.move('job', 'settle');
    await reached;
    const fields = Object.keys(match);
    await tool('revoke', [addingStep('revoke', 'revocations', fields)], {
      once: fields,
      input: Object.fromEntries(fields.map((name) => [name, 'string'])),
      undoes: { tool: 'refund', match },
    });
    const values = { ...REFUND, id: world.provider.rows('refunds')[0].id };
    const input = Object.fromEntries(fields.map((name) => [name, values[name]]));
    const revoking = world.call('callTool', { name: 'revoke', input });
    await untilEndedOrBlocked(revoking);
    release();
    const [answer] = await Promise.all([revoking, undoing]);
    await world.advance('1m');
    expect(['reversals', 'revocations'].map((it) => world.provider.count(it))).toEqual([1, 0]);
    expect(answer).toMatchObject({ code: 'NOT_READY' });
  },
);
