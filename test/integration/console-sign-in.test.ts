/** Single sign-on and the life of a session, in Chromium, on the in-memory world. */
import { expect, test } from '@jest/globals';
import { flawsOf } from '../support/browser.js';
import { button, confirm, dialogGone, follow, newTab, PHONE, sees, signInAt, submit } from '../support/console.js';
import { serveWithProvider } from '../support/identity-provider.js';
import { payment } from '../support/payment.js';
import { serveWorld } from '../support/served-world.js';

/** Opens a notice's link, and signs in at the provider's own forms, which are on another site. */
async function signOn(url: string, login: string) {
  const page = await newTab(PHONE);
  // The provider's forms ask for a web font.
  await page.route(
    ({ hostname }) => !['127.0.0.1', 'localhost'].includes(hostname),
    (route) => route.abort(),
  );
  await page.goto(`${url}/#/obligations/p`);
  await follow(page, 'Use single sign-on');
  await page.locator('[name=login]').fill(login);
  await page.locator('[name=password]').fill('any');
  await button(page, 'Sign-in').click();
  await button(page, 'Continue').click();
  return page;
}

test("an approver follows a notice's link through single sign-on, chooses whom to be, and approves", async () => {
  const { world, url } = await serveWithProvider({}, {}, 'localhost');
  await world.addPrincipal('treasurer', 'approver', { groups: ['office'], email: 'clerk@example.com' });
  const agent = await world.addAgent('payer', ['pay']);
  await world.apply(payment('paid', { approval: { group: 'office' } }));
  await world.start('p', 'paid', { amount: 5 });

  const page = await signOn(url, 'clerk');
  await sees(page, 'Choose whom to sign in as');
  expect(await flawsOf(page)).toEqual([]);
  await follow(page, 'treasurer');
  await button(page, 'Approve').click();
  await sees(page, 'You approved');
  await agent.act('p', 'pay');
  await world.run();
  expect([page.url(), world.provider.count('paid')]).toEqual([`${url}/#/obligations/p`, 1]);

  await world.must('setStanding', { name: 'treasurer', change: 'retire' });
  await page.reload();
  await page.getByRole('link', { name: 'Use single sign-on' }).waitFor();
  expect(await flawsOf(page)).toEqual([]);
});

test('someone whom Surety does not know is told so, and the way back keeps their place', async () => {
  const { url } = await serveWithProvider({}, {}, 'localhost');
  const page = await signOn(url, 'stranger');
  await sees(page, '<b>stranger</b>@example.com');
  await follow(page, 'Back to Surety');
  await page.getByLabel('Token').waitFor();
  expect(page.url()).toBe(`${url}/#/obligations/p`);
});

test('an operator who replaces their own token is signed out, and can still copy the new one', async () => {
  const { world, url } = await serveWorld();
  const { token } = await world.addPrincipal('lead', 'operator');
  const page = await signInAt(`${url}/#/people`, token);
  await page.getByLabel('Manage lead').click();
  await button(page, 'Replace token').click();
  const dialog = await submit(page);
  await sees(page, 'Your session has ended');
  const fresh = await dialog.locator('code').innerText();
  await confirm(page);
  await page.getByLabel('Token').fill(fresh);
  await button(page, 'Sign in').click();
  await page.getByLabel('Manage lead').waitFor();
});

test('every tab shows the person whom the browser now holds, and signs out with the others', async () => {
  const { world, url } = await serveWorld();
  await world.addPrincipal('audit', 'auditor');
  const first = await signInAt(`${url}/#/people`, world.operatorToken);
  await button(first, 'Add person').click();
  // The next sign-in ends this session, and a live read that crossed it would be refused and sign this tab out.
  await first.route(/\/v1\/(?!whoami|session)/, (route) => route.abort());
  const second = await first.context().newPage();
  await second.goto(`${url}/#/signin/${(await world.must('signInLink', { name: 'audit' })).link}`);
  await sees(first.locator('.me'), 'Auditor');
  await dialogGone(first);
  await button(second, 'Sign out').click();
  await first.getByLabel('Token').waitFor();
});

test('a tab whose session has ended carries on when another tab signs in', async () => {
  const { world, url } = await serveWorld();
  const { token } = await world.addPrincipal('lead', 'operator');
  const first = await signInAt(`${url}/#/people`, token);
  await first.context().clearCookies();
  await first.evaluate("location.hash = '#/obligations'");
  await sees(first, 'Your session has ended');
  const second = await first.context().newPage();
  await second.goto(`${url}/#/signin/${(await world.must('signInLink', { name: 'lead' })).link}`);
  await sees(first.locator('.me'), 'lead');
});

test("a page of another site cannot act with the console's session", async () => {
  const { world, url } = await serveWorld();
  const page = await signInAt(url, world.operatorToken);
  // The same server under another name is another site, and this document has no content policy.
  await page.goto(`${url.replace('127.0.0.1', 'localhost')}/healthz`);
  const answered = page.waitForResponse(`${url}/v1/pause`);
  await page.evaluate(
    `fetch('${url}/v1/pause', { method: 'POST', mode: 'no-cors', credentials: 'include' }).catch(() => 0)`,
  );
  expect([(await answered).status(), (await world.must('connectors', {})).allPaused]).toEqual([401, false]);
});
