/** Two orchestrators and two verifiers, sharing one rotating token and each connector's limits. */
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, jest, test } from '@jest/globals';
import { stringify } from 'yaml';
import { runSurety } from '../support/command.js';
import { makeDrillProject } from '../support/drill-project.js';
import { startOAuthServer } from '../support/oauth.js';
import { listen } from '../support/servers.js';
import { startStack } from '../support/stack.js';
import { transferOf } from '../support/transfer.js';
import { until } from '../support/until.js';

jest.setTimeout(240_000);

/** A provider with no idempotency, which keeps what it is sent. `admit` may delay a request, or give a refusal's text. */
async function startBank(admit: (request) => Promise<string | void>) {
  const bank = { rows: [], arrivals: [], out: 0, mostOut: 0 };
  const server = await listen(async (request, response) => {
    bank.arrivals.push(performance.now());
    bank.mostOut = Math.max(bank.mostOut, ++bank.out);
    const body = request.method === 'GET' ? undefined : await json(request);
    const refusal = await admit(request);
    if (body && !refusal) bank.rows.push(body);
    bank.out--;
    response.writeHead(refusal ? 401 : 200).end(refusal || JSON.stringify({ data: bank.rows }));
  });
  return Object.assign(bank, {
    stop: server.stop,
    connector: { type: 'http', baseUrl: server.url, reads: 'consistent' },
  });
}

const oauth = await startOAuthServer();
const guarded = await startBank(async ({ headers: { authorization } }) => {
  if ((await oauth.scopesOf(authorization)).length === 0) return `Expired: ${authorization}`;
});
const limited = await startBank(async () => {
  // The first request waits for another, or on a slow machine no two might overlap.
  await until(() => limited.mostOut > 1, { timeoutMs: 8000 }).catch(() => undefined);
  await sleep(100);
});
let wake;
const awake = new Promise<void>((resolve) => (wake = resolve));
const stuck = await startBank(() => awake);

const side = { auth: { ...oauth.auth, refreshToken: '${env.REFRESH_TOKEN}' } };
const connectors = {
  guarded: { ...guarded.connector, write: side, read: side },
  limited: { ...limited.connector, concurrency: 2, rate: '6/s', timeout: '60s' },
  stuck: { ...stuck.connector, timeout: '5m' },
};
const stack = await startStack({ config: { connectors }, env: { REFRESH_TOKEN: await oauth.consent() } });
afterAll(() => Promise.all([stack.close(), ...[oauth, guarded, limited, stuck].map(({ stop }) => stop())]));

for (const kind of Object.keys(connectors)) {
  const definition = transferOf(kind);
  await stack.apply({ ...definition, steps: [{ ...definition.steps[0], connector: kind }] });
}
const agent = await stack.addAgent('payer', Object.keys(connectors));
let made = 0;
async function pay(kind: string, count: number) {
  const ids = Array.from({ length: count }, () => `${kind}-${++made}`);
  await Promise.all(ids.map((id) => stack.start(id, kind, { amount: 5 })));
  await Promise.all(ids.map((id) => agent.act(id, 'pay')));
  return ids;
}
async function discharged(ids: string[]) {
  for (const id of ids) await stack.untilStatus(id, 'DISCHARGED');
}

test("stuck writes take only their connector's room, delay no other, and say why they wait", async () => {
  const ids = await pay('stuck', 36);
  await stack.until(
    async () => (await stack.call('list', { blocker: 'CONNECTOR_BUSY' })).obligations.length === 36 - 32,
  );
  await discharged(await pay('guarded', 1));
  expect(stuck.out).toBe(32);
  wake();
  await discharged(ids);
  expect(stuck.rows).toHaveLength(36);
});

test('concurrency and rate hold over writes and reads in four processes', async () => {
  await Promise.all(['orchestrator#2', 'verifier#2'].map(stack.processes.start));
  await discharged(await pay('limited', 12));
  const { rows, mostOut, arrivals } = limited;
  expect([rows.length, mostOut]).toEqual([12, 2]);
  expect(arrivals.slice(6).filter((atMs, index) => atMs - arrivals[index] < 1000)).toEqual([]);
});

test('a rotating token outlives revocations and a kill, with no second effect, and shows nowhere', async () => {
  const before = guarded.rows.length;
  const ids = [];
  for (let round = 0; round < 3; round++) {
    await oauth.revokeAccess();
    ids.push(...(await pay('guarded', 4)));
    await discharged(ids);
    if (round === 1) await stack.processes.kill('orchestrator').then(() => stack.processes.start('orchestrator'));
  }
  expect([guarded.rows.length - before, oauth.refusals]).toEqual([12, []]);

  const proofs = await Promise.all(ids.map((id) => stack.call('exportProof', { id })));
  expect(JSON.stringify(proofs)).toContain('HTTP 401');
  const files = readdirSync(stack.config.stateDir, { recursive: true, withFileTypes: true }).filter((it) =>
    it.isFile(),
  );
  const kept = [JSON.stringify(proofs), ...files.map((it) => readFileSync(join(it.parentPath, it.name), 'latin1'))];
  expect(oauth.issued.filter((token) => kept.some((text) => text.includes(token)))).toEqual([]);
});

test('a drill takes a custom connector that builds on HTTP, and leaves the rotated token in the project', async () => {
  const auth = { ...oauth.auth, refreshToken: await oauth.consent() };
  const cwd = makeDrillProject({
    ...guarded.connector,
    type: 'custom',
    module: './bank.mjs',
    write: { auth },
    read: { auth },
  });
  writeFileSync(join(cwd, 'bank.mjs'), 'export default (_, { http }) => ({ writer: () => http, reader: () => http });');
  writeFileSync(join(cwd, 'pay.yaml'), stringify(transferOf('drilled'), { aliasDuplicateObjects: false }));
  const line = 'drill pay.yaml --yes --set amount=77 --fault commit-then-error --json';
  const { stdout } = await runSurety(line.split(' '), { cwd });
  const kept = readdirSync(join(cwd, '.surety', 'connectors'));
  rmSync(cwd, { recursive: true });
  expect(JSON.parse(stdout)).toMatchObject({ status: 'DISCHARGED', injected: true, writes: { sent: 1, reached: 1 } });
  expect([guarded.rows.filter(({ amount }) => amount === 77).length, kept.length]).toEqual([1, 1]);
});
