import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import type { Entry } from '../../../src/model/proof.js';
import { buildProof } from '../../../src/proof/export.js';
import { runInProcess } from '../../support/command-line.js';
import { jobOf, jobWorld } from '../../support/jobs.js';
import { sample } from '../../support/sample-events.js';
import { signer, trusted } from '../../support/signing.js';
import { abandonedLog, dischargedLog, extend, openedLog, resolvedLog, sentLog } from '../../support/sound-log.js';

const textOf = (entries: Entry[]) => JSON.stringify(buildProof(entries, signer('api')));
const discharged = textOf(dischargedLog());
const utf16 = (text: string) => Buffer.from(`\uFEFF${text}\r\n`, 'utf16le');
const VERIFY = 'verify proof.json --trust keys.json';

let cwd: string;
const save = (name: string, content: string | Buffer) => writeFileSync(join(cwd, name), content);
const surety = (line: string) => runInProcess(line, { cwd });

beforeEach(() => {
  cwd = mkdtempSync(join(tmpdir(), 'surety-verify-'));
  save('keys.json', JSON.stringify(trusted));
  save('proof.json', discharged);
});

afterEach(() => rmSync(cwd, { recursive: true }));

test.each([
  [0, 'DISCHARGED', discharged],
  [3, 'OPEN', textOf(sentLog())],
  [5, 'FAILED', textOf(abandonedLog('FAILED'))],
  [6, 'CANCELLED', textOf(abandonedLog('CANCELLED'))],
  [6, 'RESOLVED_MANUALLY', textOf(resolvedLog())],
])('verify exits %i for a valid proof that is %s, and says what it checked', async (code, status, text) => {
  save('proof.json', text);
  const plain = await surety(VERIFY);
  expect(plain).toEqual({ code, out: expect.stringMatching(`is ${status}[^]*Checked[^]*hash chain`), err: '' });
  expect(plain.out.includes("an operator's word")).toBe(status === 'RESOLVED_MANUALLY');
  expect(JSON.parse((await surety(`${VERIFY} --json`)).out)).toMatchObject({ valid: true, status });
});

test.each([
  ['changed', discharged.replace('"amount":250', '"amount":2500')],
  ['cut short', discharged.slice(0, 999)],
  ['cut inside a character', utf16(discharged).subarray(0, 999)],
  ['empty', ''],
  ['not JSON', 'surety: 1'],
])('verify exits 4 for a proof that is %s', async (_, content) => {
  save('proof.json', content);
  expect(await surety(VERIFY)).toEqual({ code: 4, out: '', err: expect.stringContaining('INVALID PROOF') });
  expect(JSON.parse((await surety(`${VERIFY} --json`)).out)).toMatchObject({ valid: false });
});

test.each([
  ['verify nothing.json --trust keys.json', 'no such file'],
  ['verify proof.json --trust nothing.json', 'no such file'],
  ['verify keys.json --trust proof.json', 'JWK Set'],
  ['verify proof.json', '--trust'],
  ['report proof.json', '--trust'],
  ['report proof.json --trust keys.json --out ./proof.json', 'would be lost'],
])('"%s" exits 2', async (line, words) => {
  expect(await surety(line)).toMatchObject({ code: 2, err: expect.stringContaining(words) });
});

test.each([
  ['UTF-8 with a mark', (text: string) => `\uFEFF${text}`],
  ['UTF-16LE', utf16],
  ['UTF-16BE', (text: string) => utf16(text).swap16()],
])('verify reads %s', async (_, encode) => {
  save('proof.json', encode(discharged));
  save('keys.json', encode(JSON.stringify(trusted)));
  expect((await surety(VERIFY)).code).toBe(0);
});

test('verify says who approved or rejected, and its JSON stays as it was', async () => {
  expect((await surety(VERIFY)).out).not.toContain('Approvals');
  const keys = Object.keys(JSON.parse((await surety(`${VERIFY} --json`)).out));
  const decisions = [
    sample('approval', { by: 'ana', approved: false }),
    sample('approval', { by: 'bo', approved: true }),
  ];
  save('proof.json', textOf(extend(openedLog(), ...decisions)));
  expect((await surety(VERIFY)).out).toMatch(/Approvals\n +ana rejected step "\w+" at \d{4}-.*\n +bo approved step/);
  expect(Object.keys(JSON.parse((await surety(`${VERIFY} --json`)).out))).toEqual(keys);
});

test("verify lists the approvals of a job's calls, each with its call", async () => {
  const job = jobOf([{ id: 'settle', tools: ['refund'] }]);
  const { world, call, finish } = await jobWorld(job, { approval: { group: 'finance' } });
  try {
    const approver = await world.addPrincipal('fin', 'approver', { groups: ['finance'] });
    await world.start('job', 'complaint', { order: 'A-1' });
    const { id } = await call();
    const { subject } = await approver.must('approval', { id, step: 'refund' });
    await approver.must('approve', { id, step: 'refund', subject, approved: true });
    await world.run();
    await finish();
    save('proof.json', JSON.stringify((await world.proof('job')).document));
    save('keys.json', JSON.stringify(world.contexts.api.keys.trusted()));
    expect(await surety(VERIFY)).toMatchObject({
      code: 0,
      out: expect.stringContaining(`Approvals\n  fin approved step "refund" of ${id} at `),
    });
  } finally {
    await world.close();
  }
});

test("report trusts the project's own keys by default, and says so", async () => {
  mkdirSync(join(cwd, '.surety/keys'), { recursive: true });
  save('.surety/keys/trusted.json', JSON.stringify(trusted));
  expect(await surety('report proof.json --out page.html')).toMatchObject({
    code: 0,
    err: expect.stringContaining('trusted.json'),
  });
  const page = readFileSync(join(cwd, 'page.html'), 'utf8');
  expect(page).toContain('<h1>Discharged</h1>');
  expect((await surety('report proof.json')).out).toBe(page);
});

test('an invalid proof gets no report', async () => {
  save('proof.json', discharged.replace('"second"', '"third"'));
  expect((await surety('report proof.json --trust keys.json --out page.html')).code).toBe(4);
  expect(existsSync(join(cwd, 'page.html'))).toBe(false);
});
