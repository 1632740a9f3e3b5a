/** What an operator sees of a running installation, and what nobody must see. */
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { startCollector } from '../support/collector.js';
import { startEchoingProvider } from '../support/echoing-provider.js';
import { startProvider } from '../support/provider.js';
import { freePort } from '../support/servers.js';
import { startStack, type Stack } from '../support/stack.js';
import { transferOf } from '../support/transfer.js';
import { startWebhookReceiver } from '../support/webhooks.js';

const ROLES = ['api', 'orchestrator', 'verifier'] as const;
const [provider, echoing, collector, receiver] = await Promise.all([
  startProvider(),
  startEchoingProvider(),
  startCollector(),
  startWebhookReceiver(),
]);
const ports = { api: await freePort(), orchestrator: await freePort(), verifier: await freePort() };
const credentials = { ECHO_WRITE: randomUUID(), ECHO_READ: randomUUID() };
let stack: Stack;

const get = (role: keyof typeof ports, path: string) => fetch(`http://127.0.0.1:${ports[role]}${path}`);
const metrics = async (role: keyof typeof ports) => (await get(role, '/metrics')).text();
const metric = async (role: keyof typeof ports, series: string) =>
  Number(
    (await metrics(role))
      .split('\n')
      .find((line) => line.startsWith(`${series} `))
      ?.slice(series.length),
  );
const spansOf = (id: string) => collector.spans.filter(({ attributes }) => attributes['surety.obligation'] === id);

async function begin(id: string) {
  await stack.apply(transferOf(id));
  const agent = await stack.addAgent(id, [id]);
  await stack.start(id, id, { amount: 5 });
  await agent.act(id, 'pay');
}

beforeAll(async () => {
  const side = (name: string) => ({ headers: { Authorization: `Bearer \${env.${name}}` } });
  const echo = {
    type: 'http',
    baseUrl: echoing.url,
    reads: 'consistent',
    write: side('ECHO_WRITE'),
    read: side('ECHO_READ'),
  };
  stack = await startStack({
    config: {
      connectors: { bank: provider.connector({ timeout: '2m' }), echo },
      monitoring: { ports },
      notices: receiver.webhook,
    },
    env: {
      ...provider.env,
      ...credentials,
      ...collector.env,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      SURETY_LOG_LEVEL: 'trace',
    },
  });
});

afterAll(async () => {
  await stack?.close();
  await Promise.all([provider, echoing, collector, receiver].map((each) => each.close()));
});

test('an obligation is one trace across the api, the workflow, the gate and the verifier', async () => {
  await begin('traced');
  const wanted = [
    ...['surety-api: api start', 'surety-api: api act', 'surety-verifier: verifier verify'],
    ...['workflow execute', 'gate admitted', 'obligation traced'].map((name) => `surety-orchestrator: ${name}`),
  ];
  await stack.until(() => wanted.every((name) => spansOf('traced').some((it) => `${it.service}: ${it.name}` === name)));
  const spans = spansOf('traced');
  const [root, ...otherRoots] = spans.filter(({ parentSpanId }) => !parentSpanId);
  expect([root.attributes['surety.status'], otherRoots]).toEqual(['DISCHARGED', []]);
  expect(spans.filter((it) => it !== root && (it.traceId !== root.traceId || it.parentSpanId !== root.spanId))).toEqual(
    [],
  );
});

test('metrics count silences, successions and verdicts, and show what is blocked and unverified', async () => {
  await stack.apply(transferOf('counted'));
  const first = await stack.addAgent('first', ['counted'], { lease: '1s' });
  await stack.start('counted', 'counted', { amount: 5 });
  await first.untilAssigned('counted');
  await stack.untilBlocker('counted', 'NO_ELIGIBLE_AGENT');
  // A slow poll lets so short a lease lapse, and the next one wins the grant back, so it may have been lost twice.
  const losses = (await stack.events('counted')).filter(({ type }) => type === 'granted').length;
  expect(await metric('api', 'surety_blocked_obligations{blocker="NO_ELIGIBLE_AGENT"}')).toBe(1);
  expect(await metric('api', 'surety_silences_total{kind="lease"}')).toBe(losses);
  expect(await metric('api', 'surety_sentinel_lateness_seconds_count')).toBe(losses);
  expect(await metric('api', 'surety_oldest_unverified_effect_seconds')).toBe(0);

  await provider.script('counted', 'hold-after-commit');
  await (await stack.addAgent('second', ['counted'])).act('counted', 'pay');
  await provider.untilHeld('counted');
  expect(await metric('api', 'surety_oldest_unverified_effect_seconds')).toBeGreaterThan(0);
  await provider.release('counted');
  await stack.untilStatus('counted', 'DISCHARGED');
  expect(await metric('api', 'surety_open_obligations')).toBe(0);
  expect(await metric('orchestrator', 'surety_successions_total')).toBe(losses);
  // The api can see the commit before the orchestrator has counted it.
  const verified = 'surety_verdicts_total{verdict="VERIFIED",reason="matched"}';
  await stack.until(async () => (await metric('orchestrator', verified)) > 0);
});

test('no personal value, secret or credential leaks, although the provider echoes them all', async () => {
  const planted = { payee: `Zoë ${randomUUID()}`, pin: `pin/${randomUUID()}` };
  const definition = transferOf('echoed', {
    payee: { type: 'string', personal: true },
    pin: { type: 'string', secret: true },
  });
  const [step] = definition.steps;
  const diagnostics = [{ id: 'all', read: step.contract[0].read, fields: ['echo', 'payee', 'pin'] }];
  await stack.apply({ ...definition, steps: [{ ...step, connector: 'echo', diagnostics }] });
  const agent = await stack.addAgent('echoed', ['echoed']);
  const ids = ['e201', 'e422', 'e500'];
  const client = await stack.temporal();
  const historyOf = async (id: string) => (await client.workflow.getHandle(id).fetchHistory()).events;
  async function pay(id: string) {
    await stack.start(id, 'echoed', { amount: Number(id.slice(1)), ...planted });
    await agent.act(id, 'pay');
  }
  await Promise.all([pay('e201'), pay('e422')]);
  await stack.untilStatus('e201', 'DISCHARGED');
  await agent.untilReady('e422', 'pay', 2);
  // Only the verdict of a look that is left to an activity passes through the history.
  await stack.processes.stop('verifier');
  await pay('e500');
  await stack.until(async () =>
    (await historyOf('e500')).some((it) => it.activityTaskScheduledEventAttributes?.activityType.name === 'verify'),
  );
  await stack.processes.start('verifier');
  await receiver.untilDelivered(({ notice }) => notice.data.code === 'VERIFICATION_FAILED');
  await stack.until(() => ids.every((id) => spansOf(id).some(({ name }) => name === 'attested')));

  const each = async (read: (id: string) => Promise<unknown>) => readable(await Promise.all(ids.map(read)));
  const places = {
    history: await each(historyOf),
    events: await each((id) => stack.events(id)),
    proofs: await each((id) => stack.call('exportProof', { id })),
    reports: await each((id) => Promise.all([stack.status(id), stack.call('why', { id })])),
    logs: ROLES.map(stack.processes.log).join(),
    traces: collector.exports.map(({ body }) => body).join(),
    notices: readable([receiver.deliveries, await stack.call('notices', {})]),
  };
  // Each place must hold the story, or finding nothing in it would prove nothing.
  expect(Object.keys(places).filter((place) => !places[place].includes('e500'))).toEqual([]);
  expect([places.history, places.proofs].map((text) => text.includes('in-toto'))).toEqual([true, true]);
  const values = [planted.payee, planted.pin, ...Object.values(credentials)].map((value) => value.slice(-36));
  expect(values.filter((value) => !echoing.told.join().includes(value))).toEqual([]);

  const needles = [...values, stack.operatorToken, agent.token, receiver.webhook.secret];
  const searched = { ...places, metrics: (await Promise.all(ROLES.map(metrics))).join() };
  const found = Object.entries(searched).flatMap(([place, text]) =>
    needles.filter((needle) => text.includes(needle)).map((needle) => `${place}: needle ${needles.indexOf(needle)}`),
  );
  expect(found).toEqual([]);
  const toAgent = readable(await agent.assignments());
  expect(values.map((value) => toAgent.includes(value))).toEqual([true, false, false, false]);
});

test('logs are lines of JSON that name the role, the obligation and the event', () => {
  const lines = stack.processes
    .log('orchestrator')
    .split('\n')
    .filter((line) => line.includes('traced'));
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ role: 'orchestrator', obligation: 'traced', event: 'claimed' }),
  );
});

test('doctor finds the keys, the ledger, the attributes and the pollers, and names a missing credential', async () => {
  const { stdout, code } = await stack.cli(['doctor', '--json'], { env: { ECHO_READ: '' } });
  const { findings } = JSON.parse(stdout);
  const result = (check: string) => findings.find((it) => it.check === check)?.result;
  const sound = [
    'api',
    'verifier key',
    'search attributes',
    'orchestrator pollers',
    'verifier pollers',
    'echo write side',
  ];
  expect(sound.filter((check) => result(check) !== 'ok')).toEqual([]);
  expect(findings).toContainEqual({
    check: 'echo read side',
    result: 'fail',
    message: expect.stringContaining('ECHO_READ'),
  });
  expect(code).toBe(1);
});

test('an orchestrator that is told to stop turns unready, finishes its send, records the reply and exits', async () => {
  for (const role of ROLES) expect((await get(role, '/readyz')).status).toBe(200);
  await provider.script('stopped', 'hold-before-commit');
  await begin('stopped');
  await provider.untilHeld('stopped');
  process.kill(stack.processes.pid('orchestrator'), 'SIGTERM');
  await stack.until(async () => (await get('orchestrator', '/readyz')).status === 503);
  expect((await get('orchestrator', '/healthz')).status).toBe(200);
  await provider.release('stopped');
  await stack.untilEvent('stopped', 'replied', ({ data }) => data.class === 'acknowledged');
  await stack.until(() => !stack.processes.names().includes('orchestrator'));
  expect(provider.count('stopped')).toBe(1);
  expect(spansOf('stopped').map(({ name }) => name)).toContain('replied');
});

/** All the text in a value, with bytes and signed payloads decoded. */
function readable(value: unknown): string {
  if (value instanceof Uint8Array || Buffer.isBuffer(value)) return readable(Buffer.from(value).toString());
  if (typeof value === 'object' && value !== null) return Object.entries(value).flat().map(readable).join(' ');
  const encoded = String(value).match(/eyJ[\w+/=-]{20,}/g) ?? [];
  return [String(value), ...encoded.map((text) => Buffer.from(text, 'base64').toString())].join(' ');
}
