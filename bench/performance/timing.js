import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

export const AT_A_TIME = 32;
const WARM_UP = { first: 192, all: 2000 };

export function median(values) {
  const sorted = values.toSorted((left, right) => left - right);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.ceil((sorted.length - 1) / 2)]) / 2;
}

export function percentile99(values) {
  return values.toSorted((left, right) => left - right)[Math.ceil(0.99 * values.length) - 1];
}

/** The median, then the least and the most. */
export function spread(values, unit = '') {
  const digits = median(values) < 10 ? 2 : median(values) < 100 ? 1 : 0;
  const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map((value) =>
    value.toFixed(digits),
  );
  return `${middle}${unit} (${least} to ${most})`;
}

/** Round by round, so that a slow minute weighs on both sides. */
export function ratios(ours, theirs) {
  return spread(
    ours.map((value, round) => value / theirs[round]),
    'x',
  );
}

export async function timed(work) {
  const startedMs = performance.now();
  await work();
  return performance.now() - startedMs;
}

/** Runs `work(0)` to `work(count - 1)`, `width` at a time. */
export async function inParallel(count, work, width = AT_A_TIME) {
  const results = [];
  let next = 0;
  const lane = async () => {
    for (let index = next++; index < count; index = next++) results[index] = await work(index);
  };
  await Promise.all(Array.from({ length: width }, lane));
  return results;
}

/** One figure per round for each contender. The order turns each round. */
export async function alternate(rounds, contenders, measure) {
  const figures = contenders.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const offset of contenders.keys()) {
      const index = (round + offset) % contenders.length;
      figures[index].push(await measure(contenders[index], round));
    }
  }
  return figures;
}

/** Makes `count` payments and checks each in the provider's own store, outside the timing. */
export async function payments(rig, contender, count, width) {
  const invoices = Array.from({ length: count }, () => randomUUID());
  let eachMs;
  const totalMs = await timed(async () => {
    eachMs = await inParallel(
      count,
      (index) => timed(() => contender.pay({ invoice: invoices[index], amount: 100 })),
      width,
    );
  });
  const wrong = invoices.find((invoice) => rig.paid(invoice) !== 1);
  if (wrong) throw new Error(`${contender.name} paid ${wrong} ${rig.paid(wrong)} times.`);
  return { invoices, perSecond: (1000 * count) / totalMs, medianMs: median(eachMs), eachMs };
}

/** Node goes on compiling for thousands of payments, and longer the more code there is. Resolves to the rate of the first few. */
export async function warmUp(rig, contender) {
  const { perSecond } = await payments(rig, contender, WARM_UP.first, AT_A_TIME);
  await payments(rig, contender, WARM_UP.all - WARM_UP.first, AT_A_TIME);
  return perSecond;
}

/** Temporal processes each workflow task's timeouts up to 10 s later, which must not fall into the next timing. */
export function letTemporalSettle() {
  return sleep(10_000);
}

export async function until(what, holds, withinMs = 900_000) {
  for (const untilMs = Date.now() + withinMs; !(await holds()); await sleep(500)) {
    if (Date.now() > untilMs) throw new Error(`Gave up waiting for ${what}.`);
  }
}

/** Follows an agent's assignments until it has been given `count`, and resolves to the last. */
export async function untilGiven(agent, count, withinMs = 900_000) {
  const given = new Map();
  for (const untilMs = Date.now() + withinMs; given.size < count;) {
    if (Date.now() > untilMs) throw new Error(`${agent.name} was given ${given.size} of ${count} obligations.`);
    const page = await agent.call('assignments', { after: agent.cursor, wait: '5s' });
    agent.cursor = page.cursor;
    for (const assignment of page.assignments) given.set(assignment.obligation, assignment);
  }
  return [...given.values()].at(-1);
}
