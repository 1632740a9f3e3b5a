/** A connector that kills its worker on one tenant's obligation, with real processes and a real Temporal. */
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { MAX_FAILURES } from '../../src/activities/setting-aside.js';
import { startStack, type Stack } from '../support/stack.js';

const folder = mkdtempSync(join(tmpdir(), 'surety-aside-'));
const [poison, deaths, notes] = ['poison', 'deaths', 'notes'].map((name) => join(folder, name));

const CONNECTOR = `
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
export default () => ({
  writer: () => ({
    async send({ note }, { key }) {
      writeFileSync(${JSON.stringify(notes)} + '/' + key, JSON.stringify({ key, note }), { flag: 'wx' });
      return { class: 'acknowledged', summary: 'written' };
    },
  }),
  reader: () => ({
    async read({ key }) {
      const record = JSON.parse(readFileSync(${JSON.stringify(notes)} + '/' + key, 'utf8'));
      if (record.note === 'bad' && existsSync(${JSON.stringify(poison)})) {
        appendFileSync(${JSON.stringify(deaths)}, 'x');
        process.kill(process.pid, 'SIGKILL');
      }
      return { ok: true, records: [record] };
    },
  }),
});`;

const DEFINITION = {
  surety: 1,
  kind: 'note',
  input: { note: 'string' },
  deadline: '1h',
  agent: { capabilities: ['write'] },
  steps: [
    {
      id: 'write',
      connector: 'archive',
      effect: { note: '${input.note}' },
      contract: [
        { read: { key: '${effect.key}' }, where: { key: '${effect.key}' }, expect: { note: '${input.note}' } },
      ],
    },
  ],
};

let stack: Stack;
beforeAll(async () => {
  mkdirSync(notes);
  writeFileSync(poison, '');
  const archive = { type: 'custom', module: './archive.mjs', boundary: 'fenced', reads: 'consistent' };
  stack = await startStack({ config: { connectors: { archive } }, files: { 'archive.mjs': CONNECTOR } });
}, 180_000);
afterAll(async () => {
  await stack.close();
  rmSync(folder, { recursive: true });
});

test("a verdict that kills each verifier is set aside, another tenant's goes on, and it can be taken up again", async () => {
  const other = await stack.addPrincipal('boss', 'operator', { tenant: 'acme' });
  await stack.apply(DEFINITION);
  await stack.apply(DEFINITION, other.token);
  const agent = await stack.addAgent('writer', ['write']);
  const othersAgent = await stack.addAgent('writer', ['write'], { tenant: 'acme' });
  await stack.start('bad', 'note', { note: 'bad' });
  await stack.start('good', 'note', { note: 'good' }, other.token);
  await agent.act('bad', 'write');
  const isAside = async () => (await stack.status('bad')).blockers.some(({ code }) => code === 'SET_ASIDE');
  for (let count = 1; count <= MAX_FAILURES + 1; count++) {
    await stack.until(async () => !stack.processes.names().includes('verifier') || (await isAside()));
    if (await isAside()) break;
    if (count === 1) await othersAgent.act('good', 'write');
    // As a supervisor would. It may be dead again before it has said that it is ready.
    await stack.processes.start('verifier').catch(() => undefined);
  }
  await stack.untilBlocker('bad', 'SET_ASIDE');
  await stack.untilStatus('good', 'DISCHARGED', other.token);
  // A look that the send itself asks for is not counted.
  expect([MAX_FAILURES, MAX_FAILURES + 1]).toContain(readFileSync(deaths, 'utf8').length);
  expect(stack.processes.names()).toContain('verifier');
  await stack.untilEvent('bad', 'notice_raised', ({ data }) => data.code === 'SET_ASIDE');

  rmSync(poison);
  expect(await stack.cli(['resume', 'bad'])).toMatchObject({ code: 0 });
  await stack.untilStatus('bad', 'DISCHARGED');
  expect(readdirSync(notes)).toHaveLength(2);
}, 300_000);
