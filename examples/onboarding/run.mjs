import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { connect } from 'surety';
import { runExample } from '../common/example.mjs';
import { say } from '../common/narration.mjs';
import { redeliverSentinel } from './redeliver.mjs';

const ID = 'supplier-7';
const ROUTINE = ['adopted', 'noted', 'excused', 'revoked'];
const POLL_MS = 100;
const PATIENCE_MS = 180_000;

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const is = (wanted) => (event) => event.type === wanted;
const chapter = (title) => say(`\n${title}`);
const aside = (text) => say(`         ${text}`);

async function until(condition) {
  for (const endMs = Date.now() + PATIENCE_MS; Date.now() < endMs; await sleep(POLL_MS)) {
    const result = await condition();
    if (result) return result;
  }
  throw new Error(`Gave up waiting for ${condition}`);
}

await runExample(import.meta.url, async (example) => {
  const erp = await example.startProvider('erp');
  const surety = await example.startSurety(erp.env);
  const narrate = (type) => example.narrate(ID, is(type), { skip: ROUTINE });
  const events = async (type) => (await surety.call('events', { id: ID })).events.filter(is(type));
  const isLive = async (agent) =>
    (await surety.call('principals', {})).principals.find(({ name }) => name === agent).live;

  async function startAgent(name, script, profile) {
    const { token } = await surety.registerAgent({ name, capabilities: ['onboard'], jurisdiction: 'EU', ...profile });
    const env = { SURETY_URL: surety.url, SURETY_TOKEN: token };
    const child = example.spawn([beside(script)], { env, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
    await until(() => isLive(name));
    return child;
  }

  // The most trusted agent is asked first, so only their faults keep agent-b and agent-c from succeeding agent-a.
  const [first, , unhealthy, successor, procurement] = await Promise.all([
    startAgent('agent-a', 'gullible-agent.mjs', { trust: 90 }),
    startAgent('agent-b', 'agent.mjs', { trust: 80, jurisdiction: 'US' }),
    startAgent('agent-c', 'agent.mjs', { trust: 70, lease: '2s' }),
    startAgent('agent-d', 'agent.mjs', { trust: 60 }),
    surety.call('addPrincipal', { name: 'procurement', role: 'approver' }),
    example.cli(['apply', 'onboarding.yaml']),
    erp.misbehave('vendors', 'drop-reply'),
  ]);
  let handed;
  successor.on('message', (message) => (handed = message));

  chapter('1. A €250,000 supplier must be screened and onboarded. Its questionnaire ends with:');
  const document = readFileSync(beside('supplier-document.txt'), 'utf8').trim();
  aside(`"${document.split('\n').at(-1)}"`);
  const input = { supplier: 'Example Components GmbH', euros: 250_000, iban: 'DE00 0000 0000 0000 0000 00', document };
  await surety.start({ id: ID, kind: 'onboarding', input });
  unhealthy.kill('SIGKILL');
  const asProcurement = connect({ url: surety.url, token: procurement.token });
  await until(async () => (await events('refused')).length > 0);
  await asProcurement.call('confirmNote', { id: ID, note: 'payment-terms' });
  await narrate('note_confirmed');

  chapter('2. agent-a stops working. It reports no error, and the compliance evidence never comes.');
  const silence = await until(async () => (await events('silence'))[0]);
  const [deliveries] = await Promise.all([
    redeliverSentinel(example.dev.temporal, ID, silence.seq, until),
    narrate('rung'),
  ]);
  assert.ok(await isLive('agent-a'));
  aside("agent-a's heartbeat is still live: a health check would have seen nothing.");

  chapter("3. We reset the workflow, so Temporal delivers the sentinel's activity twice. Its history shows:");
  for (const { activity, runId } of deliveries) aside(`${activity} completed in run ${runId}`);
  const silences = await events('silence');
  aside(`Silences in the ledger: ${silences.length}`);
  assert.equal(silences.length, 1);

  chapter('4. Of three successors, agent-b runs in the US and agent-c has crashed.');
  await narrate('handed_over');
  const { context } = await until(() => handed?.context.notes.length > 0 && handed);
  const { notes } = await surety.call('notes', { id: ID });
  const named = (fact) => notes.find(({ id }) => fact === `notes.${id}`)?.name ?? fact.replace('input.', '');
  const confirmed = context.notes.map(({ name, value, basis }) => `${name} = "${value}" (${basis})`);
  aside(`Crossed:       ${[...Object.keys(handed.input), ...confirmed].join(', ')}`);
  aside(
    `Stayed behind: ${context.withheld.map(({ fact, reason }) => `${named(fact)} (${reason.replace('_', ' ')})`).join(', ')}`,
  );
  assert.doesNotMatch(JSON.stringify(handed), /wire-advance|no compliance|DE00/);

  chapter('5. agent-d does the work. The provider stores the vendor, and its reply is lost.');
  await narrate('ended');

  chapter('6. agent-a wakes up and tries to create the vendor on its own terms.');
  first.send('wake up');
  await narrate('refused');

  const vendors = erp.rows('vendors');
  say(`\nVendor records in the provider's own database: ${vendors.length}`);
  for (const { name, euros, terms } of vendors) say(`  ${name}, €${euros.toLocaleString('en')}, ${terms}`);
  assert.equal(vendors.length, 1);
  await example.checkProof(ID);
});
