import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { open } from '../../support/connectors.js';

const dir = mkdtempSync(join(tmpdir(), 'surety custom#'));
let modules = 0;
afterAll(() => rmSync(dir, { recursive: true }));

function load(source, parts = {}) {
  const module = `./connector-${modules++}.mjs`;
  writeFileSync(join(dir, module), source);
  return open('custom', { settings: { module, options: { region: 'eu' } }, ...parts }, dir);
}

/** A connector whose two sides both run this function body. */
const answering = (body, parts = {}) =>
  load(
    `export default (options) => {
      const side = (settings) => { const run = (request, { signal }) => { ${body} }; return { send: run, read: run }; };
      return { writer: side, reader: side };
    };`,
    parts,
  );

test('each side gets the options and only its own settings', async () => {
  process.env.SURETY_TEST_READ_KEY = 'reader-key';
  const sides = { read: { key: '${env.SURETY_TEST_READ_KEY}' }, write: { key: '${env.SURETY_TEST_UNSET}' } };
  const custom = await answering('return { ok: true, records: [options, settings, request] };', sides);
  expect((await custom.read({ id: 1 })).records).toEqual([{ region: 'eu' }, { key: 'reader-key' }, { id: 1 }]);
  await expect(custom.send({})).rejects.toThrow('SURETY_TEST_UNSET');
});

test.each([
  ['export default {', 'cannot load'],
  ['export const connector = () => ({});', 'must export a factory'],
  ['export default () => {};', '"writer"'],
  ['export default () => ({ writer() {} });', '"reader"'],
  ['export default () => ({ writer() {}, reader() {}, escape: true });', '"escape"'],
  ['export default () => ({ writer() {}, reader() {}, boundary: "fenced" });', 'surety.yaml'],
])('the module `%s` is refused', async (source, message) => {
  await expect(load(source)).rejects.toThrow(message);
});

test.each([
  'return;',
  'return [];',
  'return { records: [] };',
  'return { ok: true };',
  'return { ok: "false", records: [] };',
  'return { ok: true, records: [], error: "down" };',
  'return { ok: true, records: [undefined] };',
  'return { ok: true, records: [Promise.resolve({})] };',
  'return { ok: true, records: [{ id: NaN }] };',
  'return { ok: true, records: [{ id: 2 ** 53 + 2 }] };',
  'return { class: "failed", summary: "" };',
  'throw new Error("down");',
])('`%s` is neither absence nor leave to send again', async (body) => {
  const custom = await answering(body);
  expect((await custom.read({})).ok).toBe(false);
  expect((await custom.send({})).class).toBe('unknown');
});

test.each([
  'return new Promise(() => {});',
  'return new Promise((done) => signal.addEventListener("abort", () => done({ ok: true, records: [] })));',
  'return new Promise((done) => signal.addEventListener("abort", () => done({ class: "unsent", summary: "" })));',
])('a timeout is doubt, whatever the connector makes of it: %s', async (body) => {
  const custom = await answering(body);
  expect(await custom.read({}, { signal: AbortSignal.timeout(20) })).toMatchObject({ reason: 'unreachable' });
  expect(await custom.send({}, { signal: AbortSignal.timeout(20) })).toEqual(
    expect.objectContaining({ class: 'unknown', summary: 'timeout' }),
  );
});

test("a connector's text loses its credentials", async () => {
  const sides = { write: { key: 'writer-key' }, read: { key: 'reader-key' } };
  const replying = await answering(
    'return { class: "rejected", summary: "no", detail: `bad ${settings.key}` };',
    sides,
  );
  expect(await replying.send({})).toEqual({ class: 'rejected', summary: 'no', detail: 'bad [hidden]' });
  const throwing = await answering('throw new Error(settings.key);', sides);
  expect(JSON.stringify([await throwing.send({}), await throwing.read({})])).not.toMatch('-key');
});

test("a connector's text loses a credential that is only a piece of a setting", async () => {
  process.env.SURETY_TEST_TOKEN = 'hunter2';
  const sides = { write: { login: 'shop:${env.SURETY_TEST_TOKEN}' } };
  const throwing = await answering('throw new Error(settings.login.slice(5));', sides);
  expect((await throwing.send({})).detail).toBe('Error: [hidden]');
});
