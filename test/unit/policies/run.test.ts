/** The loop that the workflow, the world and the simulator share. */
import { expect, test } from '@jest/globals';
import { MAX_SWEEP_BACKOFF_MS, MIN_BACKOFF_MS } from '../../../src/model/limits.js';
import type { Move, MoveName, View } from '../../../src/model/view.js';
import { onlyDue, Run } from '../../../src/policies/planning/run.js';

const move = (name: MoveName, atMs: number | null = 0): Move => ({ name, target: 'pay', atMs, summary: '' });
const view = (agenda: Move[], changes: Partial<View> = {}): View => ({
  seq: 1,
  id: 'a',
  kind: 'job',
  status: 'OPEN',
  deadline: '2030-01-01T00:00:00.000Z',
  agent: null,
  epoch: 1,
  steps: [{ id: 'pay', state: 'ready' }],
  blockers: [],
  agenda,
  ...changes,
});
const names = (run: Run, nowMs = 0) => [...run.turn(nowMs)].map(({ name }) => name);

test('a turn begins an act, then the mail, then what is due, and nothing twice', () => {
  const agenda = [move('verify', 5), move('execute'), move('fence'), move('notify', 99)];
  const run = new Run(view(agenda), { woken: true, acts: ['pay'], proposals: [] });
  expect(run.hasNews).toBe(true);
  expect(names(run, 10)).toEqual(['execute', 'read', 'fence', 'verify']);
  expect([run.hasNews, names(run, 10), run.plan(10).next?.name]).toEqual([false, [], 'notify']);
});

test.each([
  [['unknown'], ['read']],
  [
    ['pay', 'pay'],
    ['execute', 'read'],
  ],
])('nothing is dropped: acts %j that cannot all go to the gate make the run read the ledger', (acts, begun) => {
  expect(names(new Run(view([]), { woken: false, acts, proposals: [] }))).toEqual(begun);
});

test('nothing is dropped: a wake-up that comes during a reading gets a reading of its own', () => {
  const run = new Run(view([]));
  expect(run.hasNews).toBe(false);
  run.mail.woken = true;
  expect(run.hasNews).toBe(true);
  const [reading] = run.turn(0);
  run.mail.woken = true;
  expect([run.hasNews, names(run)]).toEqual([false, []]);
  run.end(reading, 0);
  expect([run.hasNews, run.isIdle, names(run)]).toEqual([true, false, ['read']]);
});

test('proposals are recorded one at a time and in order, even after the end', () => {
  const run = new Run(view([], { status: 'CANCELLED' }), { woken: false, acts: [], proposals: ['first', 'second'] });
  for (const proposal of ['first', 'second']) {
    expect(run.isOver).toBe(false);
    const tasks = [...run.turn(0)];
    expect([tasks, run.isOver]).toEqual([[expect.objectContaining({ name: 'propose', proposal })], false]);
    run.end(tasks[0], 0);
  }
  expect([run.isOver, run.isIdle]).toEqual([true, true]);
});

test('a move that got no further waits, unless a wake-up came while it was out', () => {
  const run = new Run(view([move('verify')]));
  const [first] = run.turn(0);
  run.end(first, 0);
  expect(names(run, MIN_BACKOFF_MS - 1)).toEqual([]);
  const [second] = run.turn(MIN_BACKOFF_MS);
  run.mail.woken = true;
  expect(names(run, MIN_BACKOFF_MS)).toEqual(['read']);
  run.end(second, MIN_BACKOFF_MS);
  expect(names(run, MIN_BACKOFF_MS)).toEqual(['verify']);
});

/** Makes what is due, with no result. */
function makeDue(run: Run, nowMs: number): void {
  for (const task of [...run.turn(nowMs)]) run.end(task, nowMs);
}

test('a move that changes nothing is tried ever later, but never given up', () => {
  const run = new Run(view([move('verify')]));
  const waits = [];
  for (let nowMs = 0; waits.length < 1100; nowMs += waits.at(-1)) {
    makeDue(run, nowMs);
    waits.push(run.plan(nowMs).next.atMs - nowMs);
  }
  expect([waits[0], waits[1], waits.at(-1)]).toEqual([MIN_BACKOFF_MS, 2 * MIN_BACKOFF_MS, MAX_SWEEP_BACKOFF_MS]);
});

test('a move that waits on something outside the log is tried once for each wake-up', () => {
  const run = new Run(view([move('assign', null)]));
  makeDue(run, 0);
  expect(run.plan(1e9)).toEqual({ due: [], next: undefined });
  run.mail.woken = true;
  expect(names(run)).toEqual(['read', 'assign']);
});

test('a move that was put off keeps its new time', () => {
  const run = new Run(view([move('verify')]));
  const [task] = run.turn(0);
  run.show(view([move('verify', 1)]));
  run.end(task, 0);
  expect(run.plan(0).next?.atMs).toBe(1);
});

test.each([
  ['is remembered while it is on the agenda', [move('verify')], []],
  ['is forgotten once it has left the agenda', [], ['verify']],
])('a move that got no further %s', (_, between, due) => {
  const run = new Run(view([move('verify')]));
  makeDue(run, 0);
  run.show(view([...between, move('notify')]));
  makeDue(run, 0);
  run.show(view([move('verify')]));
  expect(names(run)).toEqual(due);
});

test('a step goes straight to the gate only where nothing else is due', () => {
  const execute = move('execute');
  const agendas = [[execute, move('verify', 101)], [execute, move('assign', null)], [move('verify')], []];
  expect(agendas.map((agenda) => onlyDue('execute', agenda, 100))).toEqual(['pay', undefined, undefined, undefined]);
});

test('a view that comes late does not replace a newer one', () => {
  const run = new Run(view([]));
  for (const seq of [3, 2]) run.show(view([], { seq }));
  expect(run.view.seq).toBe(3);
});

test.each([
  ['nothing', [], [true, false, false]],
  ['a move that calls outside', [move('execute')], [true, true, false]],
  ['a local move', [move('fence')], [true, true, true]],
])('with %s out, a timer that is right, early or late is kept or set again', (_, agenda, kept) => {
  const run = new Run(view(agenda));
  names(run);
  expect([100, 50, 150].map((setForMs) => run.keepsTimer(setForMs, 100))).toEqual(kept);
});
