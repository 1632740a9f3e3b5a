import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, jest, test } from '@jest/globals';
import { parse } from 'yaml';
import { DERIVED_MARK } from '../../src/model/drill.js';
import type { DrillReport } from '../../src/tooling/drill/run.js';
import { runSurety } from '../support/command.js';
import { EVIDENCE, makeDrillProject, SUPPLIES, writePayment } from '../support/drill-project.js';
import { FILESYSTEM } from '../support/mcp-servers.js';
import { startProvider } from '../support/provider.js';

jest.setTimeout(240_000);
const provider = await startProvider({ idempotent: true });
const cwd = makeDrillProject(provider.connector({ timeout: '30s' }));
const TMPDIR = join(cwd, 'tmp');
mkdirSync(TMPDIR);
afterAll(() => provider.close().finally(() => rmSync(cwd, { recursive: true })));

async function drill(collection: string, ...args: string[]) {
  const line = ['drill', writePayment(cwd, collection), '--yes', ...SUPPLIES, ...EVIDENCE, ...args];
  const result = await runSurety(line, { cwd, env: { ...provider.env, TMPDIR } });
  expect(result.stdout + result.stderr).not.toContain('private-payee');
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('surety-drill-'))).toEqual([]);
  expect(readdirSync(cwd)).not.toContain('.surety');
  return result;
}

test("a lesson's drill replays a succession and a wrong value, and shows both", async () => {
  const lesson = {
    surety: 1,
    kind: 'payment',
    step: 'pay',
    faults: ['silent-agent', 'wrong-value'],
    mark: DERIVED_MARK,
  };
  writeFileSync(join(cwd, 'lesson.json'), JSON.stringify(lesson));
  const result = await drill('mended', '--drill', 'lesson.json');
  expect(result).toMatchObject({ code: 0 });
  expect(result.stdout).toMatch(/drill-agent-1 .* fenced/);
  expect(result.stdout).toMatch(/POST \/v1\/mended +HTTP 201 +\/amount: 499, wanted 500 +FAILED mismatch/);
  expect(result.stdout).toContain('2 sent by Surety, 2 reached the provider');
  expect(provider.writes('mended').map(({ body }) => body.amount)).toEqual([499, 500]);
  expect(provider.rows('mended')).toMatchObject([{ amount: 500 }]);
});

test('a success that wrote nothing is caught, and the resend pays once', async () => {
  const { stdout } = await drill('lied', '--fault', 'success-without-write', '--json');
  const report: DrillReport = JSON.parse(stdout);
  expect(report).toMatchObject({ status: 'DISCHARGED', injected: true, writes: { sent: 2, reached: 1 } });
  expect(report.sends[0]).toMatchObject({ claim: { class: 'acknowledged' }, observations: [{ reason: 'absent' }] });
  expect(provider.writes('lied')).toHaveLength(1);
});

test('a drill that needs a person stops, and says why', async () => {
  await provider.script('doubled', 'two-records');
  const result = await drill('doubled', '--fault', 'commit-then-error');
  expect(result).toMatchObject({ code: 3, stdout: expect.stringMatching(/FAILED duplicate[^]*needs a person/) });
  expect(provider.writes('doubled')).toHaveLength(1);
});

test("a fault meets the named step of a tool, and not the call's first write", async () => {
  const step = (id, needs) => ({
    id,
    needs,
    connector: 'bank',
    effect: { method: 'POST', path: `/v1/${id}`, json: { amount: '${input.amount}', reference: '${effect.key}' } },
    contract: [
      {
        read: { path: `/v1/${id}`, records: '/data' },
        where: { reference: '${effect.key}' },
        expect: { amount: '${input.amount}' },
      },
    ],
  });
  const tool = { surety: 1, kind: 'move', tool: true, description: 'Move money.', once: ['amount'], deadline: '1h' };
  const steps = [step('debits', []), step('credits', ['debits'])];
  writeFileSync(join(cwd, 'move.json'), JSON.stringify({ ...tool, input: { amount: 'integer' }, steps }));
  const line = ['drill', 'move.json', '--yes', '--step', 'credits', '--fault', 'wrong-value', '--set', 'amount=500'];
  const result = await runSurety(line, { cwd, env: { ...provider.env, TMPDIR } });
  expect(result).toMatchObject({ code: 3, stdout: expect.stringMatching(/credits\.1 .*FAILED mismatch/) });
  expect([provider.rows('debits'), provider.rows('credits')]).toMatchObject([[{ amount: 500 }], [{ amount: 499 }]]);
});

test.each([
  ['commit-then-error', 0, /error or no result .*VERIFIED/, 'April'],
  ['wrong-value', 3, /tool result .*Aprilx, wanted April +FAILED mismatch/, 'Aprilx'],
])("%s meets an MCP server's tool", async (fault, code, told, stored) => {
  const project = join(TMPDIR, fault);
  const MCP_FILES_DIR = join(project, 'files');
  mkdirSync(MCP_FILES_DIR, { recursive: true });
  writeFileSync(join(project, 'surety.yaml'), 'connectors:\n');
  await runSurety(['add', 'mcp/file'], { cwd: project });
  const config = parse(readFileSync(join(project, 'surety.yaml'), 'utf8'));
  config.connectors.mcp.command = [...FILESYSTEM, '${env.MCP_FILES_DIR}'];
  writeFileSync(join(project, 'surety.yaml'), JSON.stringify(config));
  const line = [
    'drill',
    'tools/mcp/file.yaml',
    '--yes',
    '--fault',
    fault,
    '--set',
    'path=a.txt',
    '--set',
    'content=April',
  ];
  const result = await runSurety(line, { cwd: project, env: { MCP_FILES_DIR, TMPDIR } });
  expect(result).toMatchObject({ code, stdout: expect.stringMatching(told) });
  expect(result.stdout).toContain('1 sent by Surety, 1 reached the provider');
  expect(readFileSync(join(MCP_FILES_DIR, 'a.txt'), 'utf8')).toBe(stored);
});
