/** Starts today's stack on a recorded ledger, and sees its open obligations to their end. */
import { rmSync } from 'node:fs';
import { expect } from '@jest/globals';
import { connect } from '../../src/client/connection.js';
import type { Status } from '../../src/model/events.js';
import { checkProof } from '../../src/proof/check.js';
import { isFree } from '../../src/tooling/dev/ports.js';
import { startProvider } from '../support/provider.js';
import { rawAgent, type RawAgent } from '../support/raw-agent.js';
import { type Stack, startStack } from '../support/stack.js';
import { until } from '../support/until.js';
import { CARRY_ON } from './carry-on.js';
import { PROVIDER, connectorsTo, PAYMENT } from './kinds.js';
import type { FixtureSet } from './sets.js';

/** Every set has the same address, so each takes it over from the last. */
let closeProvider = async (): Promise<unknown> => undefined;

/** Two test files resume sets, and the one in Jest's other worker may have the address, or take it first. */
const providerInTurn = () =>
  until(async () => (await isFree(PROVIDER.port)) && startProvider(PROVIDER).catch(() => undefined), {
    timeoutMs: 420_000,
    explain: () => `No provider could start on port ${PROVIDER.port}.`,
  });

/**
 * With an empty Temporal, and new keys beside the old public ones. The ledger is a copy of the SQLite one, unless
 * `postgresUrl` names a database into which the set's dump has been restored.
 */
export async function resume(set: FixtureSet, cleanUps: (() => unknown)[], postgresUrl?: string) {
  const { statuses, records } = postgresUrl ? set.postgres : set;
  const copy = set.copy();
  cleanUps.push(() => rmSync(copy.dir, { recursive: true }));
  await closeProvider();
  const provider = await providerInTurn();
  let closing: Promise<unknown> | undefined;
  closeProvider = () => (closing ??= provider.close());
  cleanUps.push(closeProvider);
  for (const [collection, rows] of Object.entries(records)) {
    for (const row of rows) await provider.insert(collection, row);
  }
  const config = { ledger: postgresUrl ?? copy.ledger, keys: { dir: copy.dir }, connectors: connectorsTo(provider) };
  const stack = await startStack({ config, env: provider.env });
  cleanUps.push(stack.close);

  const tokenOf = async (name: string) => (await stack.call('rotateToken', { name })).token;
  const agents = new Map<string, RawAgent>();
  for (const name of ['first', 'second']) {
    const token = await tokenOf(name);
    agents.set(name, rawAgent(name, token, connect({ url: stack.url, token }).call, stack.until));
  }
  const holderOf = async (id: string) => agents.get((await stack.untilStatus(id, ({ agent }) => agent)).agent);
  return { stack, provider, statuses, tokenOf, holderOf };
}

export async function expectProven(stack: Stack, id: string, status: Status) {
  await stack.untilStatus(id, status);
  const checked = checkProof(await stack.call('exportProof', { id }), await stack.call('keys', {}));
  expect({ id, checked }).toMatchObject({ id, checked: { ok: true, status } });
}

export async function expectCarriedOn(resumed: Awaited<ReturnType<typeof resume>>) {
  const { stack, provider, statuses, tokenOf, holderOf } = resumed;
  const open = Object.keys(statuses).filter((id) => statuses[id] === 'OPEN');
  expect(open).toContain('in-flight');
  await Promise.all(
    open.map(async (id) => {
      const { play, writes, ends = { status: 'DISCHARGED', records: [PAYMENT] } } = CARRY_ON[id];
      const holder = () => holderOf(id);
      await play(id, { stack, tokenOf, holder, act: async (rest) => (await holder()).act(id, 'pay', rest) });
      await expectProven(stack, id, ends.status);
      const seen = { id, records: provider.rows(id), writes: provider.writes(id).length };
      expect(seen).toMatchObject({ id, records: ends.records, writes });
    }),
  );
}
