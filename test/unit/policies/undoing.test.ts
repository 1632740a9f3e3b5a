import { expect, test } from '@jest/globals';
import { markOf } from '../../../src/policies/once.js';
import { namesOfCall, namingIn, redoes } from '../../../src/policies/undoing.js';
import { Vault } from '../../../src/policies/vault.js';
import { callThrough, REFUND, refundTool } from '../../support/tools.js';
import { createWorld } from '../../support/world.js';

test('a call has no name by a secret result that no tool asks for, and none at all without "once"', async () => {
  const world = await createWorld();
  await world.apply(refundTool());
  const state = await world.state((await callThrough(world, { name: 'refund', input: REFUND })).id);
  await world.close();
  const vault = new Vault('salt', new Map());
  state.steps[0].captured.refund = vault.seal('ann@example.com', 'secret');
  const tool = { once: { by: ['to'] }, undoes: { tool: 'refund', match: { to: 'result.refund' } } };
  const { name } = namingIn(state, tool.undoes, tool.once, { to: 'ann@example.com' }, []);
  expect(namesOfCall({ state, vault }, [{ ...tool, undoes: { ...tool.undoes, tool: 'other' } }])).not.toContain(name);
  expect(namesOfCall({ state, vault }, [tool])).toContain(name);
  expect(namesOfCall({ state: { ...state, definition: { kind: 'refund' } }, vault }, [tool])).toEqual([]);
  state.steps[0].captured.refund = vault.seal('ann@example.com', 'personal');
  expect(namesOfCall({ state, vault }, [])).toContain(name);
});

test('a deleted call is still known by its name, in which a value that is left out counts too', () => {
  const undoes = { tool: 'book', match: { id: 'result.id', seat: 'input.seat' } };
  const fits = (input, marks) =>
    namingIn({ ledger: 'l', tenant: 't' }, undoes, { by: ['id', 'seat'] }, input, []).fits({
      marks,
      result: { id: 7 },
    });
  const marks = { seat: markOf('1') };
  expect([fits({ id: '7', seat: '1' }, marks), fits({ id: '7' }, {})]).toEqual([true, true]);
  expect([fits({ id: '7', seat: '2' }, marks), fits({ id: '8', seat: '1' }, marks)]).toEqual([false, false]);
});

test('only another call that was done since an undo has done the same anew', () => {
  const undo = { id: 'undo', parent: { undoes: 'first' }, doneAtMs: 5 };
  const tries = [
    { id: 'second', doneAtMs: 5 },
    { id: 'first', doneAtMs: 5 },
    { id: 'second', doneAtMs: 4 },
    { id: 'second' },
  ];
  expect(tries.map((it) => redoes(it, undo))).toEqual([true, false, false, false]);
  expect(redoes(tries[0], { ...undo, doneAtMs: undefined })).toBe(false);
});
