// Throughput, latency and history, side by side.
import { randomUUID } from 'node:crypto';
import { startBaseline, startSurety } from '../contenders.js';
import { startDbos } from '../dbos/contender.js';
import { alternate, AT_A_TIME, letTemporalSettle, median, payments, ratios, spread } from '../timing.js';

const PER_ROUND = { together: 192, alone: 25 };

async function historyLength(rig, id) {
  return (await rig.temporal.workflow.getHandle(id).describe()).historyLength;
}

async function startedThroughApi(rig, surety) {
  const id = randomUUID();
  await surety.call('start', { id, kind: 'payment', input: { invoice: id, amount: 100 } });
  // Another payment's time is ample for the run to begin.
  await payments(rig, surety, 1, 1);
  await rig.temporal.workflow.getHandle(id).result();
  return historyLength(rig, id);
}

export async function job(rig, { rounds, dbos }) {
  const [surety, baseline] = await Promise.all([startSurety(rig), startBaseline(rig)]);
  const contenders = [surety, baseline, ...baseline.variants, ...(dbos ? [await startDbos(rig)] : [])];
  for (const contender of contenders) await payments(rig, contender, PER_ROUND.together, AT_A_TIME);
  const together = await alternate(rounds, contenders, async (it) => {
    await letTemporalSettle();
    return payments(rig, it, PER_ROUND.together, AT_A_TIME);
  });
  await letTemporalSettle();
  const alone = await alternate(rounds, contenders, (it) => payments(rig, it, PER_ROUND.alone, 1));
  const rates = together.map((figures) => figures.map(({ perSecond }) => perSecond));
  const latencies = alone.map((figures) => figures.map(({ medianMs }) => medianMs));
  const lengths = await Promise.all(
    alone.slice(0, 2).map((figures) => Promise.all(figures[0].invoices.map((id) => historyLength(rig, id)))),
  );
  const viaApi = [];
  for (let round = 0; round < rounds; round++) viaApi.push(await startedThroughApi(rig, surety));
  const each = (figures, unit) =>
    contenders
      .map(({ name }, index) => `${name} ${spread(figures[index], unit)}, Surety ${ratios(figures[0], figures[index])}`)
      .with(0, `Surety ${spread(figures[0], unit)}`)
      .join('; ');
  return [
    [`Obligations a second, ${AT_A_TIME} at a time`, ratios(rates[0], rates[1]), each(rates, '/s')],
    ['Median latency, one at a time', ratios(latencies[0], latencies[1]), each(latencies, ' ms')],
    [
      'History events, one step',
      `${median(lengths[0])}`,
      `at most ${Math.max(...lengths[0])}; started through the api ${median(viaApi)}; baseline ${median(lengths[1])}`,
    ],
  ];
}
