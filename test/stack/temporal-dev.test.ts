import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, expect, test } from '@jest/globals';
import { findTemporalCli } from '../../src/tooling/dev/temporal-cli.js';
import { descendantsOf, stillRunning } from '../support/process-table.js';
import { until } from '../support/until.js';

const SCRIPT = fileURLToPath(new URL('../../temporal-dev.sh', import.meta.url));
const dir = mkdtempSync(join(tmpdir(), 'surety-temporal-'));
const started = [];

afterAll(() => {
  for (const child of started) child.kill('SIGKILL');
  rmSync(dir, { recursive: true, force: true });
});

async function startScript() {
  const child = spawn(SCRIPT, ['--free-ports'], { cwd: dir });
  started.push(child);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const [, address, ui] = await until(() => /Temporal +(\S+)\nHTTP API +\S+\nWeb UI +(\S+)\n/.exec(output), {
    explain: () => output,
  });
  const cli = await findTemporalCli();
  const temporal = async (line: string) =>
    (await promisify(execFile)(cli, [...line.split(' '), '--address', address], { env: { HOME: dir } })).stdout;
  return { child, ui, temporal, family: descendantsOf(child.pid) };
}

test('temporal-dev.sh serves the Web UI and search attributes, keeps its data, and leaves no process', async () => {
  const first = await startScript();
  expect((await fetch(first.ui)).status).toBe(200);
  await first.temporal(
    'workflow start --type any --task-queue any --workflow-id kept --search-attribute SuretyKind="k"',
  );
  expect(first.family).not.toEqual([]);
  first.child.kill('SIGKILL');
  await until(() => stillRunning(first.family).length === 0);

  const second = await startScript();
  expect(await second.temporal('workflow describe --workflow-id kept')).toContain('SuretyKind');
  second.child.kill('SIGINT');
  expect(await once(second.child, 'exit')).toEqual([0, null]);
  expect(stillRunning(second.family)).toEqual([]);
});
