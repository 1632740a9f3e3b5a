import { givenUp, MAX_FAILURES, setAside, unlessHopeless } from '../../../src/activities/setting-aside.js';
import { InputError } from '../../../src/schemas/problems.js';
import { TROUBLES, troubledWorld } from '../../support/long-trouble.js';
import type { World } from '../../support/world.js';

let world: World;
beforeEach(async () => (world = await troubledWorld(TROUBLES['reads that fail'])));
afterEach(() => world.close());

/** Tries as Temporal would. `undefined` in `errors` is a try whose worker dies. Gives why it was given up, if it was. */
async function tryEach(errors: unknown[], context = world.contexts.verifier, id = 't') {
  let before;
  for (const error of [...errors, null]) {
    const answer = await new Promise((resolve) => {
      const work = () =>
        error === undefined
          ? new Promise(() => resolve(undefined))
          : error
            ? Promise.reject(error)
            : Promise.resolve('ran');
      const note = async (failures) => void (before = failures);
      unlessHopeless(context, id, { before, note }, work, async (cause) => cause).then(resolve, () =>
        resolve(undefined),
      );
    });
    if (answer) return answer;
    before ??= { count: 1, cause: 'stopped' };
  }
}

const times = (error: unknown, count = MAX_FAILURES) => Array(count).fill(error);
const coded = (code: string) => Object.assign(new Error('no'), { code });

test('work is given up after five errors or deaths in a row, and not sooner', async () => {
  expect(await tryEach(times(new RangeError('deep')))).toBe('threw');
  expect(await tryEach(times(coded('ERR_STRING_TOO_LONG')))).toBe('threw');
  expect(await tryEach(times(coded('22P05')))).toBe('threw');
  expect(await tryEach(times(undefined))).toBe('stopped');
  expect(await tryEach(times(new Error('bug'), MAX_FAILURES - 1))).toBe('ran');
  expect(await tryEach([...times(undefined, 4), coded('SQLITE_BUSY'), ...times(undefined, 4)])).toBe('ran');
});

test.each([
  ...['ECONNREFUSED', 'ENOSPC', 'SQLITE_BUSY', '57P01', '57014', '53300'].map(coded),
  new Error('Connection terminated unexpectedly'),
  new InputError('The key is not trusted.'),
])('an outage is never counted: %j', async (error) => {
  expect(await tryEach(times(error, 20))).toBe('ran');
});

test('no error counts while the ledger does not answer, or is another one', async () => {
  const { verifier } = world.contexts;
  expect(await tryEach(times(new Error('odd'), 20), { ...verifier, ledger: { ...verifier.ledger, run: null } })).toBe(
    'ran',
  );
  expect(await tryEach(times(new Error('odd'), 20), verifier, 'unknown')).toBe('ran');
});

test('verification that is set aside is not tried, is told of once, and goes on when an operator takes it up', async () => {
  for (let count = 0; count < 2; count++) await world.activities.recordVerdict('t', givenUp('stopped'));
  world.contexts.api.wake({ tenant: 'default', id: 't' });
  world.provider.reads('transfers', 'up');
  const before = world.made.length;
  await world.advance('2d');
  expect(world.made.slice(before).filter(({ name }) => name === 'verify')).toEqual([]);
  const { blockers } = await world.status('t');
  expect(blockers.find(({ code }) => code === 'SET_ASIDE')).toMatchObject({
    needsPerson: true,
    actions: [{ call: 'resume' }],
  });
  expect(await world.call('look', { id: 't' })).toMatchObject({ code: 'WRONG_STATE' });
  await world.must('resume', { id: 't' });
  await world.run();
  const codes = (await world.notices()).map(({ data }) => data.code);
  expect(codes.filter((code) => code !== 'OUTCOME_UNKNOWN')).toEqual(['SET_ASIDE']);
  expect([(await world.proof('t')).status, world.provider.count('transfers')]).toEqual(['DISCHARGED', 1]);
  await world.must('resume', { id: 't' });
  await setAside(world.contexts.orchestrator, 't', 'notify', 'threw');
  expect(await world.events('t', 'set_aside')).toHaveLength(1);
});

test('closing an obligation takes up what was set aside, so that it can end', async () => {
  await setAside(world.contexts.orchestrator, 't', 'verify', 'threw');
  await setAside(world.contexts.orchestrator, 't', 'execute', 'threw');
  expect((await world.blockers('t')).filter((code) => code === 'SET_ASIDE')).toHaveLength(2);
  await world.must('resolve', { id: 't', finding: 'Seen by hand.', then: 'close' });
  await world.advance('1m');
  expect((await world.proof('t')).status).toBe('RESOLVED_MANUALLY');
});
