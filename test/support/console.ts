/** One Chromium for a file of tests, and the console's controls as a person finds them. */
import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { launchChromium } from './browser.js';

export const PHONE = { viewport: { width: 390, height: 800 } };

let browser: Browser;
/** Errors of the page's scripts, and whatever its content policy stopped. */
const faults: string[] = [];

beforeAll(async () => {
  browser = await launchChromium();
});
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(faults.splice(0)).toEqual([]);
});
afterAll(() => browser?.close());

/** A tab of a new browser profile, which is at no address yet. */
export async function newTab(options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  context.setDefaultTimeout(60_000);
  context.on('weberror', (failure) => faults.push(failure.error().message));
  context.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
  return context.newPage();
}

/** Follows a link as someone who is not signed in yet, and signs in with their token. */
export async function signInAt(url: string, token: string, options?: BrowserContextOptions) {
  const page = await newTab(options);
  await page.goto(url);
  await page.getByLabel('Token').fill(token);
  await button(page, 'Sign in').click();
  await button(page, 'Sign out').waitFor();
  return page;
}

export const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
export const follow = (page: Page, name: string) => page.getByRole('link', { name }).first().click();
export const sees = (within: Page | Locator, text: string) => within.getByText(text).first().waitFor();

/** A screen's title takes the focus a frame after it is drawn. `fill` and `press` do not wait that long. */
export const titleFocused = (page: Page, title: string) => page.locator('h1:focus', { hasText: title }).waitFor();

/** Fills the dialog that is open, and presses its main button. `true` ticks a box, and a list holds a choice. */
export async function submit(page: Page, values: Record<string, string | [string] | true> = {}) {
  const dialog = page.getByRole('dialog');
  for (const [name, value] of Object.entries(values)) {
    const field = dialog.getByLabel(name);
    await (value === true ? field.check() : typeof value === 'string' ? field.fill(value) : field.selectOption(value));
  }
  await dialog.getByRole('button').last().click();
  return dialog;
}

/** The same, for a dialog that then closes. */
export async function confirm(page: Page, values?: Parameters<typeof submit>[1]) {
  await submit(page, values);
  await dialogGone(page);
}

/** A dialog loses its role as it closes, but its labels stay in the page until the next render. */
export const dialogGone = (page: Page) => page.locator('dialog').waitFor({ state: 'detached' });
