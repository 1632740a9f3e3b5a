// Throughput and latency, side by side.
import { startBaseline, startSurety, startSuretyOnPostgres, startSuretyWithoutHttp } from '../contenders.js';
import { startDbos } from '../dbos/contender.js';
import { tool } from '../job.js';
import {
  alternate,
  AT_A_TIME,
  inParallel,
  letTemporalSettle,
  median,
  payments,
  percentile99,
  ratios,
  spread,
  timed,
  until,
  warmUp,
} from '../timing.js';

const PER_ROUND = { together: 192, alone: 40 };
const HELD_SENDS = 500;

const mediansOf = (rounds) => rounds.map(({ medianMs }) => medianMs);
const latencyOf = (rounds) =>
  `${spread(mediansOf(rounds), ' ms')}, 99th percentile ${percentile99(rounds.flatMap(({ eachMs }) => eachMs)).toFixed(0)} ms`;

/** `way` is `job` or `tool`. The ledger on PostgreSQL is held against SQLite, and the others against the baseline. */
async function compare(rig, { rounds, dbos }, way) {
  const started = [
    startBaseline,
    startSurety,
    startSuretyOnPostgres,
    startSuretyWithoutHttp,
    ...(dbos ? [startDbos] : []),
  ];
  const contenders = (await Promise.all(started.map((start) => start(rig)))).map((it) => ({ ...it, pay: it[way] }));
  const fresh = await alternate(1, contenders, async (it) => {
    await letTemporalSettle();
    return warmUp(rig, it);
  });
  const together = await alternate(rounds, contenders, async (it) => {
    await letTemporalSettle();
    return (await payments(rig, it, PER_ROUND.together, AT_A_TIME)).perSecond;
  });
  await letTemporalSettle();
  const alone = await alternate(rounds, contenders, (it) => payments(rig, it, PER_ROUND.alone, 1));
  const rows = contenders.flatMap(({ name }, index) => {
    const other = index === 2 ? 1 : 0;
    const against = `${index === 0 ? name : `${name} against ${contenders[other].name}`}, as a ${way}`;
    return [
      [`${against}: throughput`, ratios(together[index], together[other]), spread(together[index], '/s')],
      [`${against}: throughput after a start`, ratios(fresh[index], fresh[other]), spread(fresh[index], '/s')],
      [`${against}: latency`, ratios(mediansOf(alone[index]), mediansOf(alone[other])), latencyOf(alone[index])],
    ];
  });
  return { rows, surety: contenders[1], alone: alone[1] };
}

export async function job(rig, options) {
  const { rows, alone } = await compare(rig, options, 'job');
  const lengthOf = async (id) => (await rig.temporal.workflow.getHandle(id).describe()).historyLength;
  const lengths = await Promise.all(alone[0].invoices.map(lengthOf));
  return [...rows, ['History events, one step', `${median(lengths)}`, `at most ${Math.max(...lengths)}`]];
}

export async function call(rig, options) {
  const { rows, surety, alone } = await compare(rig, options, 'tool');
  const repeats = [];
  for (const { invoices } of alone) {
    const repeat = (index) => timed(() => surety.pay({ invoice: invoices[index], amount: 100 }));
    const eachMs = await inParallel(invoices.length, repeat, 1);
    if (invoices.some((invoice) => rig.paid(invoice) !== 1)) throw new Error('A repeated call paid again.');
    repeats.push({ medianMs: median(eachMs), eachMs });
  }
  const ratio = ratios(mediansOf(repeats), mediansOf(alone));
  return [...rows, ['A repeated call against a new one: latency', ratio, latencyOf(repeats)]];
}

/** The hung provider takes requests and never answers, so the rest of its sends wait for room. */
export async function neighbour(rig, { rounds }) {
  const surety = await startSurety(rig);
  const healthy = { ...surety, pay: surety.tool };
  const measure = () => inParallel(rounds, () => payments(rig, healthy, PER_ROUND.alone, 1), 1);
  await surety.call('apply', { definition: tool('hang', 'hung') });
  await payments(rig, healthy, PER_ROUND.together, AT_A_TIME);
  await letTemporalSettle();
  const idle = await measure();
  const hang = (index) => surety.tools.call('hang', { invoice: `hung-${index}`, amount: 100 }, { waitMs: 0 });
  await inParallel(HELD_SENDS, hang);
  const begun = "SuretyKind = 'hang' AND ExecutionStatus = 'Running'";
  await until('the sends to be held', async () => (await rig.temporal.workflow.count(begun)).count === HELD_SENDS);
  await letTemporalSettle();
  const beside = await measure();
  return [
    [
      `A healthy connector while another holds ${HELD_SENDS} sends, against idle: latency`,
      ratios(mediansOf(beside), mediansOf(idle)),
      `${latencyOf(beside)}; idle ${latencyOf(idle)}`,
    ],
  ];
}
