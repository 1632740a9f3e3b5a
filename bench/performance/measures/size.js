// What grows with the number of obligations.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { startSurety } from '../contenders.js';
import { waiting } from '../job.js';
import { alternate, AT_A_TIME, inParallel, payments, ratios, spread, untilGiven } from '../timing.js';

const OPEN = 10_000;
const BATCH = 200;
const IDLE_MS = 30_000;
const ENDED = 100_000;
const PER_ROUND = 96;

function residentMb(pid) {
  return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' })) / 1024;
}

export async function idle(rig, { rounds }) {
  const surety = await startSurety(rig);
  const { pid } = surety.roles.orchestrator;
  await surety.call('apply', { definition: waiting('idle') });
  const agent = await surety.addAgent('idler', 'idle');
  let peakMb = 0;
  for (let first = 0; first < OPEN; first += BATCH) {
    const start = (index) =>
      surety.call('start', { id: `idle-${first + index}`, kind: 'idle', input: { invoice: 'none', amount: 100 } });
    await Promise.all([inParallel(BATCH, start), untilGiven(agent, BATCH)]);
    peakMb = Math.max(peakMb, residentMb(pid));
  }
  const lengths = () =>
    inParallel(
      OPEN,
      async (index) => (await rig.temporal.workflow.getHandle(`idle-${index}`).describe()).historyLength,
    );
  const before = await lengths();
  const samplesMb = [];
  for (let round = 0; round < rounds; round++) {
    await agent.call('heartbeat', {});
    await sleep(IDLE_MS / rounds);
    samplesMb.push(residentMb(pid));
  }
  const added = (await lengths()).reduce((sum, length, index) => sum + length - before[index], 0);
  return [
    [
      `Orchestrator memory with ${OPEN} open`,
      spread(samplesMb, ' MB'),
      `resident; ${peakMb.toFixed(0)} MB at most while opening them`,
    ],
    [
      `History events added by those ${OPEN} while idle`,
      `${added}`,
      `over ${IDLE_MS / 1000} s and the time to count twice`,
    ],
  ];
}

/** Running so many would take hours, so the rows of one real obligation are copied under random ids. */
function fillLedger(path, id) {
  const db = new Database(path, { timeout: 60_000 });
  const columns = (table) => db.pragma(`table_info(${table})`).map(({ name }) => name);
  db.exec(`create temp table ids as with recursive n(i) as (select 1 union all select i + 1 from n where i < ${ENDED})
           select lower(hex(randomblob(16))) as copy, -i as place from n order by copy`);
  for (const [table, key] of Object.entries({ obligations: 'id', events: 'obligation', feed: 'obligation' })) {
    const values = columns(table).map((name) => ({ [key]: 'copy', position: 'place' })[name] ?? `t.${name}`);
    db.prepare(`create temp table real_${table} as select * from ${table} where ${key} = ?`).run(id);
    const copy = db.prepare(
      `insert into ${table} select ${values.join()} from ids cross join real_${table} t where ids.rowid between ? and ?`,
    );
    // In short transactions, since the api is running.
    for (let first = 1; first <= ENDED; first += 1000) copy.run(first, first + 999);
  }
  const ended = db.prepare("select count(*) from obligations where status = 'DISCHARGED'").pluck().get();
  db.pragma('wal_checkpoint(truncate)');
  db.close();
  if (ended < ENDED) throw new Error(`The ledger holds only ${ended} ended obligations.`);
}

export async function history(rig, { rounds }) {
  const pair = await Promise.all(['full', 'empty'].map((name) => startSurety(rig, { name, taskQueue: name })));
  const [{ invoices }] = await Promise.all(pair.map((surety) => payments(rig, surety, PER_ROUND, AT_A_TIME)));
  fillLedger(pair[0].config.ledger.url, invoices[0]);
  const [full, empty] = await alternate(
    rounds,
    pair,
    async (surety) => (await payments(rig, surety, PER_ROUND, AT_A_TIME)).perSecond,
  );
  return [
    [
      `Throughput with ${ENDED} ended obligations`,
      ratios(full, empty),
      `full ${spread(full, '/s')}; empty ${spread(empty, '/s')}`,
    ],
  ];
}
