/** Each person's work, in Chromium, on what `npm run demo` starts. The tests run in order, as one working day. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import Database from 'better-sqlite3';
import { strFromU8, unzipSync } from 'fflate';
import type { BrowserContextOptions } from 'playwright-core';
import { parse } from 'yaml';
import { connect } from '../../src/client/connection.js';
import { checkProof } from '../../src/proof/check.js';
import { flawsOf } from '../support/browser.js';
import { button, confirm, follow, newTab, PHONE, sees, signInAt, titleFocused } from '../support/console.js';
import { examplePath } from '../support/example.js';
import { until } from '../support/until.js';

const HOSTILE = `<img src=x onerror=alert(1)>"'</pre>${'W'.repeat(120)}`;

let demo;
let surety: ReturnType<typeof connect>;
let stop: () => Promise<unknown>;

beforeAll(async () => {
  const child = spawn(process.execPath, [examplePath('demo'), '--json'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  stop = () => (child.kill('SIGTERM'), exited);
  const lines = createInterface({ input: child.stdout });
  for await (const line of lines) {
    if (!line.startsWith('{')) continue;
    demo = JSON.parse(line);
    break;
  }
  surety = connect({ url: demo.api, token: demo.operatorToken });
});

afterAll(() => stop());

const visit = (role: string, path = '', options?: BrowserContextOptions) =>
  signInAt(`${demo.api}/#/${path}`, demo.people[role].token, options);
const idOf = async (search: string) => (await surety.call('list', { search })).obligations[0].id;

/** Straight from a provider's own database. */
function records(provider: string, collection: string, wanted: object) {
  const db = new Database(join(demo.dir, `${provider}.db`), { readonly: true });
  const bodies = db.prepare('SELECT body FROM records WHERE collection = ?').pluck().all(collection);
  db.close();
  return bodies
    .map((body) => JSON.parse(body as string))
    .filter((it) => Object.entries(wanted).every(([name, value]) => it[name] === value));
}

test('a sign-in link works once, and signing out ends the session', async () => {
  const page = await newTab();
  await page.goto(demo.links.operator);
  await sees(page, 'Pay €7300 to Example Metals');
  expect(page.url()).toBe(`${demo.api}/#/`);
  expect(await page.locator('.items a').allInnerTexts()).toEqual(
    expect.arrayContaining(['Pay €1240 to Example Print Shop', 'Pay €7300 to Example Metals']),
  );
  expect(await flawsOf(page)).toEqual([]);
  await button(page, 'Sign out').click();
  await page.getByLabel('Token').waitFor();
  await page.reload();
  await page.getByLabel('Token').waitFor();

  await page.goto(demo.links.operator);
  await page.getByRole('alert').waitFor();
  expect(await flawsOf(page)).toEqual([]);
  const policy = (await fetch(demo.api)).headers.get('content-security-policy');
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'$/);
});

test('an approver follows a link on a phone, approves one refund and rejects another, and only the first is paid', async () => {
  const page = await visit('approver', `obligations/${await idOf('A-1047')}`, PHONE);
  await sees(page, 'Approval is needed when euros > 200.');
  expect(await page.getByRole('article').innerText()).toMatch(
    /support-agent asks you to approve "Refund €640 on order A-1047".*customer-1047@example.com.*payments.*"euros": 640/s,
  );
  expect(await flawsOf(page)).toEqual([]);
  expect(records('payments', 'refunds', { order: 'A-1047' })).toEqual([]);
  await button(page, 'Approve').click();
  await sees(page, 'Verified');

  await follow(page, 'Needs you');
  await follow(page, 'spring price list');
  await sees(page, 'notes/spring.md');
  expect(await page.getByRole('article').innerText()).toMatch(/2 changed files.*Passed valid-json/is);
  await button(page, 'Approve').click();
  await until(() => records('erp', 'price-lists', { season: 'spring' }).length === 1);

  await follow(page, 'Needs you');
  await follow(page, 'Refund €910 on order A-1052');
  await titleFocused(page, 'A-1052');
  await page.getByLabel('Comment').fill('The carrier has a signature');
  await button(page, 'Reject').click();
  await sees(page, 'You rejected');
  await follow(page, 'Decisions');
  await sees(page, 'Refund €380');
  expect(await page.getByRole('listitem').first().innerText()).toMatch(
    /A-1052.*The carrier has a signature.*Not sent/s,
  );
  await follow(page, 'Needs you');
  await sees(page, 'Nothing needs you');
  expect(records('payments', 'refunds', { order: 'A-1047' })).toMatchObject([{ euros: 640 }]);
  expect(records('payments', 'refunds', { order: 'A-1052' })).toEqual([]);
});

test('a request that changes while it is being read cannot be approved unseen, and its text stays text', async () => {
  const order = parse(readFileSync(join(demo.dir, 'order.yaml'), 'utf8'));
  const steps = [{ ...order.steps[0], approval: { group: 'finance' } }];
  await surety.apply({ ...order, kind: 'export', commitments: [], steps });
  const buyer = connect({ url: demo.api, token: demo.people.peer.token });
  const declare = (declaration: string) =>
    buyer.call('submitEvidence', { id: 'export-1', evidence: 'customs', fields: { declaration } });

  const page = await visit('approver', '', { colorScheme: 'dark' });
  await sees(page, 'Nothing needs you');
  await surety.start({ id: 'export-1', kind: 'export', input: { item: HOSTILE, city: 'Oslo\u202e' } });
  await declare('first');
  await follow(page, '<img src=x');
  await sees(page, '"declaration": "first"');
  await declare('second');
  await sees(page, 'This request has changed');
  expect(await button(page, 'Approve').isDisabled()).toBe(true);
  expect(await page.locator('main').innerText()).not.toMatch(/second|\u202e/);
  expect(await page.locator('main img').count()).toBe(0);
  expect(await flawsOf(page)).toEqual([]);

  await button(page, 'Show the new request').click();
  await sees(page, '"declaration": "second"');
  await button(page, 'Approve').click();
  await sees(page, 'Verified');
  expect(records('warehouse', 'shipments', { item: HOSTILE })).toMatchObject([{ declaration: 'second' }]);

  const operator = await visit('operator', 'obligations/export-1', PHONE);
  await sees(operator.locator('#effects'), '<img src=x');
  expect(await operator.locator('main img').count()).toBe(0);
  expect(await flawsOf(operator)).toEqual([]);
});

test('an operator retries a lost payout with the keyboard alone, and it is paid once', async () => {
  const page = await visit('operator');
  await page.getByRole('link', { name: 'Example Metals' }).press('Enter');
  await titleFocused(page, 'Example Metals');
  await button(page, 'Retry "pay"').press('Enter');
  await sees(page.getByRole('dialog'), 'the effect happens twice');
  expect(await flawsOf(page)).toEqual([]);
  expect(records('payments', 'payouts', { invoice: 'INV-2204' })).toEqual([]);
  await page.keyboard.type('The bank has no such payout');
  for (const key of ['Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await sees(page, 'The promise was kept');
  await sees(page.locator('#timeline'), 'The bank has no such payout');
  await sees(page, 'Caveat.');
  expect(records('payments', 'payouts', { invoice: 'INV-2204' })).toHaveLength(1);
});

test('a wrong amount stands beside the intent and the claim, with no retry on offer', async () => {
  const page = await visit('operator', `obligations/${await idOf('INV-2203')}`, { colorScheme: 'dark' });
  const holdup = page.getByRole('region', { name: 'Verification failed' });
  await sees(holdup, 'found 12400');
  const headings = ['Intent', 'Claim', 'Observation'].map((name) => holdup.getByRole('heading', { name, exact: true }));
  const boxes = await Promise.all(headings.map((heading) => heading.boundingBox()));
  expect(new Set(boxes.map(({ y }) => y)).size).toBe(1);
  expect(await holdup.getByRole('button').allInnerTexts()).toEqual(['Mark "pay" as happened', 'Close manually']);
  expect(await page.getByRole('link', { name: 'Open in Temporal' }).getAttribute('href')).toBe(
    `${demo.ui}/namespaces/default/workflows/${await idOf('INV-2203')}`,
  );
  expect(await flawsOf(page)).toEqual([]);
  await button(holdup, 'Close manually').click();
  await confirm(page, { 'What you found': 'The supplier will pay the rest back' });
  await sees(page, 'An operator closed the obligation');
  expect(records('payments', 'payouts', { invoice: 'INV-2203' })).toHaveLength(1);
});

test('an operator searches, filters and extends a selection, and is told when the server is out of reach', async () => {
  const page = await visit('operator', 'obligations');
  await titleFocused(page, 'Obligations');
  await page.getByRole('searchbox', { name: 'Search' }).fill('KETTLE');
  await page.getByText('1 obligation', { exact: true }).waitFor();
  await follow(page, 'Clear');
  await page.locator('summary', { hasText: 'Kind' }).click();
  await page.getByLabel('order', { exact: true }).check();
  await page.getByText('2 obligations', { exact: true }).waitFor();
  await page.keyboard.press('Escape');
  await page.getByLabel('Select all').check();
  await page.getByText('Act on selected').click();
  expect(await flawsOf(page)).toEqual([]);
  await button(page, 'Extend deadline').click();
  await confirm(page, { 'New deadline': '2040-01-01T00:00Z', Reason: 'The port is closed' });
  for (const id of ['order-318', 'order-322'])
    expect((await surety.status(id)).deadline).toBe('2040-01-01T00:00:00.000Z');

  await page.context().setOffline(true);
  await sees(page, 'Surety cannot be reached');
  expect(await page.getByRole('row').count()).toBe(3);
  await page.context().setOffline(false);
  await page.getByText('Surety cannot be reached').waitFor({ state: 'detached' });
});

test('an operator adds an agent, and a pause holds its call until it is lifted', async () => {
  const page = await visit('operator', 'people');
  await button(page, 'Add agent').click();
  await page.getByLabel('Name').fill('night-agent');
  await page.getByLabel('Capabilities').fill('support');
  await page.keyboard.press('Enter');
  const agent = connect({ url: demo.api, token: await page.locator('dialog code').innerText() });
  await button(page, 'Close').click();
  expect(await flawsOf(page)).toEqual([]);

  await follow(page, 'Connectors');
  await button(page, 'Pause payments').click();
  await confirm(page);
  const input = { order: 'B-1', item: 'Mug', euros: 9, reason: 'Chipped', customer: 'someone@example.com' };
  const { id } = await agent.call('callTool', { name: 'refund', input, wait: '0s' });
  await until(async () => (await surety.status(id)).blockers.some(({ code }) => code === 'PAUSED'));
  expect(records('payments', 'refunds', { order: 'B-1' })).toEqual([]);
  await button(page, 'Resume payments').click();
  await confirm(page);
  await page.goto(`${demo.api}/#/obligations/${id}`);
  await sees(page, 'The promise was kept');
  expect(await page.locator('main').innerText()).not.toContain('someone@example.com');
  expect(records('payments', 'refunds', { order: 'B-1' })).toHaveLength(1);
});

test('a peer counters new terms, an operator accepts, and the peer gives evidence and confirms', async () => {
  const peer = await visit('peer', '', PHONE);
  await follow(peer, 'Deliver a lathe to Porto');
  await sees(peer, 'The airport is on strike');
  expect(await peer.getByRole('article').innerText()).toMatch(/In force.*by air.*Proposed.*by road/is);
  expect(await flawsOf(peer)).toEqual([]);
  await button(peer, 'Counter').click();
  await confirm(peer, { Terms: 'The lathe arrives in Porto by rail', Reason: 'Roads are too slow' });

  const operator = await visit('operator', 'obligations/order-318');
  await button(operator, 'Accept').click();
  await confirm(operator);
  await sees(peer, 'In force · revision 3');
  await button(peer, 'Confirm fulfilment').click();
  await confirm(peer);
  await sees(operator, 'The promise was kept');
  expect((await surety.status('order-318')).commitments).toMatchObject([
    { status: 'fulfilled', terms: 'The lathe arrives in Porto by rail' },
  ]);

  await follow(peer, 'Needs you');
  await follow(peer, 'band saw');
  await button(peer, 'Give "customs"').click();
  await confirm(peer, { Declaration: 'D-1' });
  await until(() => records('warehouse', 'shipments', { declaration: 'D-1' }).length === 1);
  await peer.goto(`${demo.api}/#/obligations/supplier-1`);
  await sees(peer, 'Not found');
});

test('a job that changed hands shows each of its calls once', async () => {
  const page = await visit('operator', 'obligations/complaint-77');
  const calls = page.getByRole('table', { name: 'Calls' });
  await calls.waitFor();
  expect(await calls.innerText()).toMatch(/€45.*Discharged.*day-agent.*€32.*Discharged.*evening-agent/s);
  await sees(page.locator('#timeline'), 'evening-agent took over from day-agent');
  expect(records('payments', 'refunds', { order: 'A-1061' })).toMatchObject([{ euros: 45 }, { euros: 32 }]);
});

test('an auditor watches the fenced agent fail, exports proofs that check offline, and can change nothing', async () => {
  const page = await visit('auditor', `obligations/${demo.fenced.id}`);
  await sees(page, 'Stayed behind');
  const { url, token, body } = demo.fenced;
  await fetch(url, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
  await sees(page.locator('#timeline'), 'refused with FENCED');
  expect(records('erp', 'vendors', {})).toMatchObject([{ terms: 'net 45' }]);
  expect(await page.locator('main').getByRole('button').allInnerTexts()).toEqual(['Export proof']);
  expect(await page.locator('main').innerText()).not.toContain('DE00');
  expect(await flawsOf(page)).toEqual([]);

  for (const [screen, text] of [
    ['Agents and people', 'careful-agent'],
    ['Tools and kinds', 'of 20,000'],
    ['Connectors', 'warehouse'],
    ['Changes', 'night-agent'],
  ]) {
    await follow(page, screen);
    // The screen before may have the text too.
    await page.getByRole('heading', { level: 1, name: screen }).waitFor();
    await sees(page.locator('main'), text);
    expect(await page.locator('main').getByRole('button').count()).toBe(0);
  }
  expect(await flawsOf(page)).toEqual([]);

  await page.goto(`${demo.api}/#/obligations?kind=payout&caveat=any&from=2020-01-01`);
  await sees(page.getByRole('row', { name: 'Example Metals' }), 'Valid proof');
  await page.getByRole('button', { name: /^Export/ }).click();
  const [download] = await Promise.all([page.waitForEvent('download'), confirm(page)]);
  const { 'keys.json': keys, ...proofs } = unzipSync(readFileSync(await download.path()));
  const checked = Object.values(proofs).map((proof) =>
    checkProof(JSON.parse(strFromU8(proof)), JSON.parse(strFromU8(keys))),
  );
  expect(checked).toMatchObject([{ ok: true, status: 'DISCHARGED', caveats: [{ code: 'MANUAL_RETRY' }] }]);
});
