/** Every dialog that the demo's day does not reach, in Chromium, on the in-memory world. */
import { expect, test } from '@jest/globals';
import type { Page } from 'playwright-core';
import { openStore } from '../../src/checks/store.js';
import { flawsOf } from '../support/browser.js';
import { posts } from '../support/changes.js';
import { button, confirm, follow, PHONE, sees, signInAt, submit } from '../support/console.js';
import { payment, payStep } from '../support/payment.js';
import { serveWorld } from '../support/served-world.js';

const FOUND = 'What you found';

async function setUp(config = {}) {
  const { world, url } = await serveWorld(config);
  const agent = await world.addAgent('payer', ['pay']);
  const page = await signInAt(url, world.operatorToken);
  return {
    world,
    url,
    agent,
    page,
    bank: world.provider,
    go: (path: string) => page.goto(`${url}/#/${path}`),
    /** Opens an obligation whose id, kind and collection are all `id`. */
    async open(id: string, step = {}, more = {}) {
      await world.apply(payment(id, step, more));
      await world.start(id, id, { amount: 5 });
    },
    async pay(id: string, step = 'pay') {
      await agent.act(id, step);
      await world.run();
    },
    /** Takes an action from under a blocker or in a row, or else from a menu, and makes the moves that follow. */
    async take(label: string, values = {}, menu?: string) {
      await choose(page, label, menu);
      await confirm(page, values);
      await world.advance('1m');
    },
  };
}

async function choose(page: Page, label: string, menu?: string) {
  if (menu) await page.locator(`summary:text-is("${menu}"), summary[aria-label="${menu}"]`).click();
  await button(page, label).first().click();
}

test("an effect is marked as happened with the value that a later step needs, and isn't sent again", async () => {
  const { world, bank, go, open, pay, take } = await setUp();
  const first = payStep('p');
  first.contract[0].capture = { number: '/id' };
  await open(
    'p',
    {},
    { steps: [first, { id: 'tell', needs: ['pay'], ...posts('told', { of: '${steps.pay.number}' }) }] },
  );
  bank.script('p', 'lose-request');
  await pay('p');
  await world.advance('1h');
  await go('obligations/p');
  await take('Mark "pay" as happened', { [FOUND]: 'The bank has it', Number: 'B-7' });
  await pay('p', 'tell');
  expect([bank.count('p'), (await world.proof('p')).status]).toEqual([0, 'RESOLVED_MANUALLY']);
  expect(bank.rows('told')).toMatchObject([{ of: 'B-7' }]);
});

test('an effect that was seen is sent a second time only from the menu, and only with the box ticked', async () => {
  const { world, page, bank, go, open, pay } = await setUp();
  await open('p');
  bank.script('p', { type: 'wrong-value', set: { amount: 50 } });
  await pay('p');
  await world.advance('1h');
  await go('obligations/p');
  await choose(page, 'Send "pay" a second time', 'Actions');
  await submit(page, { [FOUND]: 'The first is being recalled' });
  expect([await flawsOf(page), await world.events('p', 'resolved')]).toEqual([[], []]);
  await confirm(page, { 'I accept a duplicate': true });
  await world.advance('1m');
  await pay('p');
  expect(bank.rows('p')).toMatchObject([{ amount: 50 }, { amount: 5 }]);
});

test('a cancellation in Temporal is dismissed for one obligation, and two others are cancelled together', async () => {
  const { world, agent, page, bank, go, open, take } = await setUp({ temporal: { cancel: 'hold' } });
  for (const id of ['p', 'q', 'r']) {
    await open(id);
    await agent.act(id, 'pay');
    await world.activities.suretyCancel(id);
    await world.move(id, 'settle');
    await world.advance('1m');
  }
  await go('obligations/p');
  await take('Let it go on');
  await page.setViewportSize(PHONE.viewport);
  await go('obligations?status=OPEN');
  await page.getByLabel('Select all').check();
  await sees(page, '2 selected');
  await choose(page, 'Extend deadline', 'Act on selected');
  const dialog = await submit(page, { 'New deadline': 'soon', Reason: 'Kept' });
  await dialog.getByRole('alert').waitFor();
  expect([await dialog.getByLabel('Reason').inputValue(), await flawsOf(page)]).toEqual(['Kept', []]);
  await button(page, 'Go back').click();
  await take('Cancel obligation', { Reason: 'Not wanted' }, 'Act on selected');
  expect(['p', 'q', 'r'].map((id) => bank.count(id))).toEqual([1, 0, 0]);
  expect((await world.status('r')).ending).toMatchObject({ outcome: 'CANCELLED', reason: 'Not wanted' });
});

test('closing a selection says which of them has a send that may still land', async () => {
  const { world, page, bank, go, open, pay } = await setUp();
  await open('idle');
  await open('lost');
  bank.script('lost', 'lose-request');
  await pay('lost');
  await world.advance('1h');
  await go('obligations');
  await page.getByLabel('Select all').check();
  await choose(page, 'Close manually', 'Act on selected');
  expect(await page.locator('dialog .note').innerText()).toMatch(
    /^Whatever is in [^.]+\.\nlost: The send "pay.1" may still land\.$/,
  );
  await confirm(page, { [FOUND]: 'Nothing' });
  await world.advance('1h');
  expect([bank.count('lost'), (await world.status('lost')).status]).toEqual([0, 'RESOLVED_MANUALLY']);
});

test('evidence is given, revoked and corrected, and the change is accepted with what changed in sight', async () => {
  const { world, page, bank, go, open, pay, take } = await setUp();
  const evidence = [{ id: 'slip', from: 'operator', fields: { number: 'string' } }];
  const step = (id: string, needs: string[]) => ({ id, needs, ...posts(id, { slip: '${evidence.slip.number}' }) });
  await open('p', {}, { evidence, steps: [step('pay', ['slip']), step('tell', ['slip', 'pay'])] });
  await go('obligations/p');
  await take('Give "slip"', { Number: 'wrong' });
  await take('Revoke evidence', { Evidence: ['slip'], Reason: 'A typo' }, 'Actions');
  expect(await world.blockers('p')).toEqual(['FACT_REVOKED']);
  await take('Give "slip"', { Number: '007' }, 'Actions');
  await pay('p');
  await take('Give "slip"', { Number: '008' }, 'Actions');
  await choose(page, 'Accept the change');
  await sees(page.getByRole('dialog'), 'evidence.slip.number');
  await confirm(page, { Reason: 'Both are ours' });
  await world.run();
  await pay('p', 'tell');
  expect([...bank.rows('pay'), ...bank.rows('tell')]).toMatchObject([{ slip: '007' }, { slip: '008' }]);
});

test('a failed check is run again, and nothing is sent while it fails', async () => {
  const { world, agent, page, bank, go, open, take } = await setUp({ checks: { tests: { run: [['false']] } } });
  await open('p', { candidate: 'files', checks: ['tests'], ...posts('p', { digest: '${candidate.digest}' }) });
  const files = { app: await openStore(world.config.store).put(Buffer.from('bad')) };
  await agent.must('submitCandidate', { ...(await agent.authority('p')), step: 'pay', files });
  await world.run();
  await go('obligations/p');
  await take('Run "tests" again', { Reason: 'The network was down' });
  await sees(page.locator('#timeline'), 'The network was down');
  expect([(await world.events('p', 'check_recorded')).length, bank.count('p')]).toEqual([2, 0]);
});

test('only a confirmed note crosses a handover, and notes leave the screen once nothing is left to decide', async () => {
  const { world, agent, page, bank, go, open, take } = await setUp();
  await open('p');
  const successor = await world.addAgent('second', ['pay']);
  for (const name of ['terms', 'orders']) {
    const note = { name, type: 'fact', value: `about ${name}`, provenance: { source: 'outside' } };
    await agent.must('recordNote', { ...(await agent.authority('p')), ...note });
  }
  await go('obligations/p');
  await take('Confirm');
  await button(page.getByRole('row', { name: 'about orders' }), 'Revoke').click();
  await confirm(page, { Reason: 'Planted' });
  await take('Report an injection', { 'What you saw': 'An order in the invoice' }, 'Actions');
  await take('Hand over', { 'To agent': 'second', Reason: 'It obeyed a document' }, 'Actions');
  expect((await successor.assignment('p')).context.notes).toMatchObject([{ value: 'about terms' }]);
  await successor.act('p', 'pay');
  await world.run();
  await sees(page, 'The promise was kept');
  expect([bank.count('p'), (await world.events('p', 'reported')).length]).toEqual([1, 1]);
  expect(await page.locator('main').innerText()).not.toContain('about terms');
});

test('deadlines and terms are proposed, rejected and accepted, and a commitment is ruled on', async () => {
  const { world, url, page, go, open, take } = await setUp();
  const buyer = await world.addPrincipal('buyer', 'peer');
  const promise = (id: string, peer: string) => ({ id, peer, terms: 'by air', due: '9d' });
  await open('p', {}, { commitments: [promise('delivery', 'buyer'), promise('report', 'operator')] });
  await go('obligations/p');
  for (const [due, answer] of [
    ['2031-01-01T00:00Z', 'Reject the deadline'],
    ['2030-06-01T00:00Z', 'Accept the deadline'],
  ]) {
    await take('Propose a deadline', { 'Proposed deadline': due, Reason: `Until ${due}` }, 'Actions');
    await sees(page.getByRole('region', { name: 'Awaiting answer' }), due);
    await take(answer);
  }
  expect((await world.status('p')).deadline).toBe('2030-06-01T00:00:00.000Z');

  const peer = await signInAt(`${url}/#/commitments`, buyer.token);
  for (const [terms, answer] of [
    ['by mule', 'Reject'],
    ['by rail', 'Accept'],
  ]) {
    await take('Renegotiate "delivery"', { Terms: terms, Reason: 'A strike' }, 'Actions');
    await sees(peer, terms);
    await button(peer, answer).click();
    await sees(peer.getByRole('dialog'), terms);
    await confirm(peer);
  }
  await sees(page.getByRole('article', { name: 'Commitment delivery' }), 'In force · revision 3');
  const context = { Ruling: ['context'], Reason: 'It is urgent', Assumptions: 'The line is open\n{"input.amount": 5}' };
  await take('Rule on "delivery"', context, 'Actions');
  expect((await world.events('p', 'ruled'))[0].data.assumptions).toHaveLength(2);
  await take('Rule on "delivery"', { Ruling: ['withdraw'], Reason: 'Sold out' }, 'Actions');

  // The operator is the peer of this one.
  await take('Renegotiate "report"', { Terms: 'weekly', Reason: 'Too often' }, 'Actions');
  await take('Accept');
  await sees(page.getByRole('article', { name: 'Commitment report' }), 'In force · revision 2');
  await take('Confirm fulfilment');
  expect((await world.status('p')).commitments).toMatchObject([
    { terms: 'by rail', status: 'withdrawn' },
    { terms: 'weekly', status: 'fulfilled' },
  ]);
});

test.each([
  ['Rule on "report"', { Ruling: ['withdraw'], Reason: 'Not needed' }, 'Actions', 'withdrawn'],
  ['Confirm fulfilment', {}, undefined, 'fulfilled'],
])('%s does not apply to terms that came into force while its dialog was open', async (label, values, menu, status) => {
  const { world, page, go, open, take } = await setUp();
  await open('p', {}, { commitments: [{ id: 'report', peer: 'operator', terms: 'daily', due: '9d' }] });
  await go('obligations/p');
  await choose(page, label, menu);
  await world.must('renegotiate', { id: 'p', commitment: 'report', terms: 'weekly', reason: 'Too often' });
  await world.must('answer', { id: 'p', commitment: 'report', revision: 2, answer: 'accept' });
  const dialog = await submit(page, values);
  await dialog.getByRole('button', { disabled: true }).waitFor({ state: 'detached' });
  expect((await world.status('p')).commitments).toMatchObject([{ status: 'open' }]);
  await sees(dialog, 'now those of revision 2');
  await sees(dialog, 'daily');
  await button(dialog, 'Go back').click();
  await sees(page.getByRole('article', { name: 'Commitment report' }), 'In force · revision 2');
  await take(label, values, menu);
  expect((await world.status('p')).commitments).toMatchObject([{ terms: 'weekly', status }]);
});

test('a request that is withdrawn and made anew does not take the place of the one that was read', async () => {
  const { world, url, bank, open } = await setUp();
  const clerk = await world.addPrincipal('clerk', 'approver', { groups: ['office'] });
  const step = { needs: ['slip'], approval: { group: 'office' }, ...posts('p', { slip: '${evidence.slip.number}' }) };
  await open('p', step, { evidence: [{ id: 'slip', from: 'operator', fields: { number: 'string' } }] });
  const give = (number: string) => world.must('submitEvidence', { id: 'p', evidence: 'slip', fields: { number } });
  await give('first');
  await world.run();
  const page = await signInAt(`${url}/#/obligations/p`, clerk.token);
  await sees(page, '"slip": "first"');
  await world.must('revokeFact', { id: 'p', fact: 'evidence.slip', reason: 'Wrong' });
  await sees(page, 'Nothing here waits for you');
  await give('second');
  await world.run();
  await sees(page, 'This request has changed');
  expect([await button(page, 'Approve').isDisabled(), bank.count('p')]).toEqual([true, 0]);
});

test('the second half of a double click does not approve the request that has moved under the pointer', async () => {
  const { world, url, open } = await setUp();
  const clerk = await world.addPrincipal('clerk', 'approver', { groups: ['office'] });
  const step = (id: string) => ({ id, approval: { group: 'office' }, ...posts(id, { amount: '${input.amount}' }) });
  await open('p', {}, { steps: [step('one'), step('two')] });
  await world.run();
  const page = await signInAt(`${url}/#/obligations/p`, clerk.token);
  const approve = button(page, 'Approve');
  await approve.nth(1).waitFor();
  await approve.first().hover();
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await sees(page, 'You approved "one"');
  }
  await page.waitForTimeout(1000);
  expect((await world.events('p', 'approval')).map(({ data }) => data.step)).toEqual(['one']);
  await approve.press('Enter');
  await sees(page, 'You approved "two"');
});

test('people and agents are managed, and what is started under a pause is sent once it is lifted', async () => {
  const { world, page, bank, go, pay, take } = await setUp();
  await world.apply(payment('paid'));
  await go('people');
  await choose(page, 'Add person');
  const dialog = await submit(page, { Name: 'clerk', Role: ['approver'], Groups: 'office, legal' });
  const token = await dialog.locator('code').innerText();
  await confirm(page);
  expect(await world.must('whoami', {}, token)).toMatchObject({ role: 'approver', groups: ['office', 'legal'] });
  await choose(page, 'Make a sign-in link', 'Manage clerk');
  const link = await (await submit(page)).locator('code').innerText();
  await confirm(page);
  for (const [change, status] of [
    ['Drain', 'draining'],
    ['Quarantine', 'quarantined'],
    ['Retire', 'retired'],
    ['Reinstate', 'active'],
  ]) {
    await take(change, {}, 'Manage payer');
    await sees(page.getByRole('row', { name: 'payer' }), status === 'active' ? 'Manage' : status);
    expect((await world.must('principals', {})).principals).toContainEqual(
      expect.objectContaining({ name: 'payer', status }),
    );
  }

  await follow(page, 'Connectors');
  await take('Pause everything');
  await follow(page, 'Tools and kinds');
  await take('Start', { Id: 'p', Amount: '12' });
  await pay('p');
  await follow(page, 'See the pauses');
  expect(bank.count('paid')).toBe(0);
  await take('Resume everything');
  expect(bank.rows('paid')).toMatchObject([{ amount: 12 }]);
  await page.goto(link);
  await sees(page.locator('.me'), 'clerk');
});

test('a refusal is shown even if its dialog was closed meanwhile, and a call over the rate is made again', async () => {
  const { world, page, go, open } = await setUp();
  await open('p');
  await go('obligations/p');
  let calls = 0;
  await page.route('**/extend', async (route) => {
    if (++calls > 1) return route.continue();
    await page.keyboard.press('Escape');
    await route.fulfill({ status: 429, json: { code: 'RATE_LIMITED', detail: 'Wait.' } });
  });
  await choose(page, 'Extend deadline', 'Actions');
  await submit(page, { 'New deadline': '1h', Reason: 'Too short' });
  await sees(page.getByRole('dialog'), 'would not extend the deadline');
  expect([calls, await world.events('p', 'deadline_answered')]).toEqual([2, []]);
});
