/** A send's first look goes through Temporal's HTTP port, and nothing depends on that. */
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { pino } from 'pino';
import type { Role } from '../../src/model/config.js';
import { freePort, LOOPBACK } from '../../src/tooling/dev/ports.js';
import { asking } from '../../src/workers/asking.js';
import { queueOf } from '../../src/workers/temporal.js';
import { startProvider, type Provider } from '../support/provider.js';
import { startStack, type Stack } from '../support/stack.js';
import { addingStep, REFUND, refundTool } from '../support/tools.js';

const VARIABLE = 'SURETY_TEMPORAL_HTTP_ADDRESS';
const MAX_CALLS = 20;

let bank: Provider;
let stack: Stack;
let address: string;

beforeAll(async () => {
  bank = await startProvider();
  stack = await startStack({ config: { connectors: { bank: bank.connector() } }, env: bank.env });
  address = stack.processes.env[VARIABLE];
});

afterAll(() => Promise.all([stack?.close(), bank?.close()]));

/** `name` names the tool and the provider's collection. */
async function call(name: string) {
  await stack.apply(refundTool({ kind: name, steps: [addingStep('refund', name, ['order', 'sku', 'cents'])] }));
  return (await stack.call('callTool', { name, input: REFUND, wait: '0s' })).id;
}

/** Gives the activities that its run has scheduled. */
async function untilVerified(name: string, id: string) {
  const { steps } = await stack.untilStatus(id, 'DISCHARGED');
  expect([steps[0].verdict, bank.rows(name).length, bank.writes(name).length]).toEqual(['VERIFIED', 1, 1]);
  await (await stack.temporal()).workflow.getHandle(id).result();
  return scheduled(id);
}

async function scheduled(id: string) {
  const { events } = await (await stack.temporal()).workflow.getHandle(id).fetchHistory();
  return events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
}

const verified = async (name: string) => untilVerified(name, await call(name));
const warnings = () => stack.processes.log('orchestrator').split(`did not answer through ${VARIABLE}`).length - 1;

async function restart(role: Role, value: string) {
  expect(await stack.processes.stop(role)).toBe('exit code 0');
  stack.processes.env[VARIABLE] = value;
  await stack.processes.start(role);
}

test('a call is verified with no activity in its history', async () => {
  // A role's first calls, or any on a busy machine, may outlast the box.
  let activities: string[];
  for (let calls = 0; calls < MAX_CALLS && activities?.length !== 0; calls++)
    activities = await verified(`quick${calls}`);
  expect(activities).toEqual([]);
});

test("a look that fails is in the verifier's log", async () => {
  const queue = `http://${address}/namespaces/default/task-queues/${queueOf(stack.config, 'verifier')}`;
  const ask = asking(
    { url: `${queue}/nexus-services/surety/verify`, connection: { address } },
    pino({ enabled: false }),
  );
  expect(await ask('missing', 'refund')).toBeNull();
  await stack.until(() => stack.processes.log('verifier').includes('Nexus handler invocation failed'));
});

test('a slow read is no outage', async () => {
  const before = warnings();
  await bank.reads('slow', 'held');
  const id = await call('slow');
  await bank.untilHeld('slow');
  await stack.until(async () => (await scheduled(id)).includes('verify'));
  await bank.reads('slow', 'up');
  await bank.release('slow');
  await untilVerified('slow', id);
  expect(warnings()).toBe(before);
});

test('a verifier that is killed before its look leaves one effect, and the next one gives the verdict', async () => {
  await bank.script('killed', 'hold-after-commit');
  const id = await call('killed');
  await bank.untilHeld('killed');
  await stack.processes.kill('verifier');
  await bank.release('killed');
  await stack.until(async () => (await scheduled(id)).includes('verify'));
  await stack.processes.start('verifier');
  await untilVerified('killed', id);
});

async function doctor(value: string, ...flags: string[]) {
  const { stdout } = await stack.cli(['doctor', '--json', ...flags], { env: { [VARIABLE]: value } });
  const found = JSON.parse(stdout).findings.find(({ check }) => check === "Temporal's HTTP port");
  return found && `${found.result}: ${found.message}`;
}

test('the doctor tries the address', async () => {
  expect(await doctor(address)).toBe(`ok: The verifier answers through ${address}.`);
  expect(await doctor(`${LOOPBACK}:${await freePort()}`)).toMatch(/^warn: The verifier did not answer.*ECONNREFUSED/);
  expect(await doctor(`http://${address}`, '--role', 'verifier')).toMatch(/^fail: .*must be a host and a port/);
  expect(await doctor('')).toBeUndefined();
});

/** On a busy machine a send may miss its box, and then asks nothing. */
async function untilWarned(name: string) {
  const before = warnings();
  for (let calls = 0; calls < MAX_CALLS && warnings() === before; calls++)
    expect(await verified(`${name}${calls}`)).toContain('verify');
  expect(await verified(name)).toContain('verify');
  expect(warnings()).toBe(before + 1);
}

test('a verifier without the variable is asked by an activity, with one warning', async () => {
  await restart('verifier', '');
  await restart('orchestrator', address);
  await untilWarned('deaf');
});

test('a closed port leaves the look to an activity, with one warning', async () => {
  await restart('orchestrator', `${LOOPBACK}:${await freePort()}`);
  await untilWarned('closed');
});

test('without the variable, every look is an activity', async () => {
  const before = warnings();
  await restart('orchestrator', '');
  expect([await verified('plain'), warnings()]).toEqual([expect.arrayContaining(['verify']), before]);
});
