// npm run bench:profile -- [tool|job] [--postgres]: where one payment's CPU time goes. It reads /proc, so it needs Linux.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startBaseline, startSurety, startSuretyOnPostgres } from './contenders.js';
import { withRig } from './rig.js';
import { AT_A_TIME, letTemporalSettle, median, payments, until, warmUp } from './timing.js';

const COUNT = 192;
const ONE_AT_A_TIME = 40;
const TICK_MS = 10;
const SHOWN = 12;

const { values, positionals } = parseArgs({ allowPositionals: true, options: { postgres: { type: 'boolean' } } });
const [way = 'tool'] = positionals;
if (!['tool', 'job'].includes(way)) {
  console.error('Name tool or job.');
  process.exit(2);
}

function cpuMsOf({ pid }) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * TICK_MS;
}

async function showProcesses(rig, contender) {
  const processes = Object.entries({ Temporal: rig.server, ...contender.roles, agent: contender.agent, load: process });
  const present = processes.filter(([, child]) => child);
  const before = present.map(([, child]) => cpuMsOf(child));
  const { perSecond } = await payments(rig, contender, COUNT, AT_A_TIME);
  await letTemporalSettle();
  const used = present.map(
    ([name, child], index) => `${name} ${((cpuMsOf(child) - before[index]) / COUNT).toFixed(1)}`,
  );
  const { medianMs } = await payments(rig, contender, ONE_AT_A_TIME, 1);
  console.log(
    `${contender.name}: ${perSecond.toFixed(1)}/s, ${medianMs.toFixed(0)} ms. CPU ms each: ${used.join(', ')}`,
  );
}

/** When each thing happens in a payment, by the ledger and by Temporal, whose clocks are this machine's. */
async function showStages(rig, surety) {
  const calls = [];
  for (let count = 0; count < ONE_AT_A_TIME; count++) {
    const startMs = Date.now();
    const id = await surety.pay({ invoice: randomUUID(), amount: 100 });
    calls.push({ id, startMs, endMs: Date.now() });
  }
  const stages = new Map();
  for (const { id, startMs, endMs } of calls) {
    const note = (stage, atMs) => stages.set(stage, [...(stages.get(stage) ?? []), atMs - startMs]);
    const handle = rig.temporal.workflow.getHandle(id);
    await handle.result();
    for (const { type, atMs } of (await surety.call('events', { id })).events) note(type, atMs);
    for (const { eventId, eventTime, ...event } of (await handle.fetchHistory()).events) {
      const type = Object.keys(event).find((key) => key.endsWith('EventAttributes'));
      note(`#${eventId} ${type.replace('EventAttributes', '')}`, eventTime.seconds * 1000 + eventTime.nanos / 1e6);
    }
    note('ANSWERED', endMs);
  }
  const sorted = [...stages].map(([stage, all]) => [stage, median(all)]).sort(([, left], [, right]) => left - right);
  console.log(`Median ms into a payment: ${sorted.map(([stage, ms]) => `${stage} ${ms.toFixed(0)}`).join(', ')}`);
}

/** By package or folder, since the profile is too flat to read by function. */
function showProfile(role, path) {
  const { nodes, samples, timeDeltas } = JSON.parse(readFileSync(path, 'utf8'));
  const partOf = ({ url, functionName }) =>
    /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url)?.[1] ?? /\/dist\/(.*)\//.exec(url)?.[1] ?? (url || functionName);
  const parts = new Map(nodes.map(({ id, callFrame }) => [id, partOf(callFrame)]));
  const totals = new Map();
  for (const [index, id] of samples.entries())
    totals.set(parts.get(id), (totals.get(parts.get(id)) ?? 0) + timeDeltas[index] / 1000 / COUNT);
  totals.delete('(idle)');
  const top = [...totals].sort(([, left], [, right]) => right - left).slice(0, SHOWN);
  console.log(`${role}'s main thread, ms each: ${top.map(([part, ms]) => `${part} ${ms.toFixed(2)}`).join(', ')}`);
}

await withRig(async (rig) => {
  const dir = mkdtempSync(join(tmpdir(), 'surety-profiles-'));
  const variables = { PROFILES: dir, NODE_OPTIONS: `--import ${import.meta.resolve('./profiler.js')}` };
  const started = [(values.postgres ? startSuretyOnPostgres : startSurety)(rig, { variables }), startBaseline(rig)];
  const contenders = (await Promise.all(started)).map((it) => ({ ...it, pay: it[way] }));
  for (const contender of contenders) await warmUp(rig, contender);
  await letTemporalSettle();
  for (const contender of contenders) await showProcesses(rig, contender);
  await showStages(rig, contenders[0]);

  const roles = Object.entries(contenders[0].roles);
  const toggle = () => roles.forEach(([, { pid }]) => process.kill(pid, 'SIGUSR2'));
  toggle();
  await payments(rig, contenders[0], COUNT, 1);
  toggle();
  const pathOf = (role) => join(dir, `${role}.cpuprofile`);
  await until('the profiles', () => roles.every(([role]) => existsSync(pathOf(role))));
  for (const [role] of roles) showProfile(role, pathOf(role));
  console.log(`The profiles are in ${dir}. Chrome's developer tools open them.`);
});
