// Proofs and the command line.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { checkProof } from '../../../dist/proof/index.js';
import { BIN, startSurety } from '../contenders.js';
import { waiting } from '../job.js';
import { alternate, letTemporalSettle, payments, ratios, spread, timed, untilGiven } from '../timing.js';

const EVENTS = 100;

/** Grows a log by planned successions, whose events are mostly signed and so the dearest to check. */
async function obligationOf(surety, events) {
  const id = `log-${events}`;
  await surety.call('apply', { definition: waiting(id) });
  const agents = [await surety.addAgent(`${id}-a`, id), await surety.addAgent(`${id}-b`, id)];
  await surety.call('start', { id, kind: id, input: { invoice: 'none', amount: 100 } });
  await untilGiven(agents[0], 1);
  for (let turn = 1; (await surety.call('events', { id, after: events - 3 })).events.length === 0; turn++) {
    await surety.call('handoff', { id, to: agents[turn % 2].name });
    await untilGiven(agents[turn % 2], 1);
  }
  return id;
}

export async function proof(rig, { rounds }) {
  const surety = await startSurety(rig);
  const keys = await surety.call('keys', {});
  const ids = [await obligationOf(surety, 10 * EVENTS), await obligationOf(surety, EVENTS)];
  const counts = new Map();
  const exportAndCheck = (id) =>
    timed(async () => {
      const exported = await surety.call('exportProof', { id });
      counts.set(id, exported.events.length);
      const checked = checkProof(exported, keys);
      if (!checked.ok) throw new Error(checked.message);
    });
  await letTemporalSettle();
  await alternate(5, ids, exportAndCheck);
  const [long, short] = await alternate(3 * rounds, ids, exportAndCheck);
  return [
    [
      'Export and check a proof with 10 times the events',
      ratios(long, short),
      `${counts.get(ids[0])} events ${spread(long, ' ms')}; ${counts.get(ids[1])} events ${spread(short, ' ms')}`,
    ],
  ];
}

export async function commands(rig, { rounds }) {
  const surety = await startSurety(rig);
  const [id] = (await payments(rig, surety, 1, 1)).invoices;
  const proofFile = join(rig.dir, 'proof.json');
  writeFileSync(proofFile, JSON.stringify(await surety.call('exportProof', { id })));
  // Variables such as NODE_EXTRA_CA_CERTS slow every start of Node, which would flatter the ratio.
  const env = { SURETY_URL: surety.url, SURETY_TOKEN: surety.token };
  const lines = [
    ['-e', '0'],
    [BIN, 'status', id],
    [BIN, 'verify', proofFile, '--trust', surety.config.keys.trusted],
  ];
  const [bare, ...others] = await alternate(3 * rounds, lines, (args) =>
    timed(() => promisify(execFile)(process.execPath, args, { env })),
  );
  return others.map((figures, index) => [
    `surety ${lines[index + 1][1]}, against node -e 0`,
    ratios(figures, bare),
    `${spread(figures, ' ms')}; node ${spread(bare, ' ms')}`,
  ]);
}
