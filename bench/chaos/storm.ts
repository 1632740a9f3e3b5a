/** Starts the obligations a few at a time, with a fault after each batch. */
import type { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../src/client/connection.js';
import { isOutage } from '../../src/client/errors.js';
import { until } from '../../test/support/until.js';
import { type Cluster, kindOf, type Member } from './cluster.js';
import { copiesOf, type Fault, type Payment, VICTIMS } from './plan.js';

const MAX_FAULTS_AT_ONCE = 3;
/** Obligations started and not yet paid. Past this the storm waits, so that every fault meets work in every phase. */
const MAX_BACKLOG = 50;
const BACKLOG_PATIENCE_MS = 20_000;
const AIM_PATIENCE_MS = 4000;
const START_CALL_TIMEOUT_MS = 3000;
const START_PATIENCE_MS = 180_000;

/** A fault as it happened, from the signal until the victim was back. */
export interface Strike extends Fault {
  fromMs: number;
  toMs: number;
}

/** Repeats the call, on each api in turn, until one accepts it. */
function start({ stack, apiUrls }: Cluster, payment: Payment) {
  const { id, amount, fenceFirst } = payment;
  const [kind, options] = [kindOf(payment), { timeoutMs: START_CALL_TIMEOUT_MS }];
  let tries = amount;
  async function call() {
    const api = connect({ url: apiUrls[tries++ % apiUrls.length], token: stack.operatorToken });
    if (!payment.called) return api.call('start', { id, kind, input: { amount, fenceFirst } }, options);
    const outcome = await api.call('callTool', { name: kind, input: { order: id, amount }, wait: '0s' }, options);
    return (payment.callId = outcome.id);
  }
  return until(call, { tolerates: isOutage, timeoutMs: START_PATIENCE_MS });
}

function moment(moments: EventEmitter, { aim, delayMs }: Fault) {
  if (aim === undefined) return sleep(delayMs);
  return new Promise<void>((resolve) => {
    const timer = setTimeout(now, AIM_PATIENCE_MS);
    moments.once(aim, now);
    function now() {
      clearTimeout(timer);
      moments.off(aim, now);
      resolve();
    }
  });
}

async function strike(member: Member, fault: Fault): Promise<Strike> {
  const fromMs = Date.now();
  await { freeze: member.freeze, kill: member.kill, restart: member.stop }[fault.action]();
  await sleep(fault.forMs);
  await (fault.action === 'freeze' && !member.isGone?.() ? member.thaw() : member.start());
  return { ...fault, fromMs, toMs: Date.now() };
}

/** Keeps track of who is down, and starts again whatever dies unasked, as a deployment's supervisor would. */
function supervise(cluster: Cluster, watched: (work: Promise<unknown>) => Promise<unknown>) {
  const down = new Map<string, Promise<unknown>>();
  const crashes: string[] = [];
  function downUntil(name: string, back: Promise<unknown>) {
    const forgotten = watched(back).then(() => down.delete(name));
    down.set(name, forgotten);
  }
  function revive() {
    for (const victim of VICTIMS) {
      for (const copy of copiesOf(victim)) {
        const [name, member] = [`${victim} ${copy}`, cluster.member(victim, copy)];
        if (down.has(name) || !member.isGone?.()) continue;
        crashes.push(name);
        downUntil(name, member.start());
      }
    }
  }
  return { down, crashes, downUntil, revive };
}

/** Resolves once every obligation is accepted and every victim is back. */
export async function storm(cluster: Cluster, payments: Payment[], faults: Fault[], say: (line: string) => void) {
  const paid = () => Object.values(cluster.books).reduce((sum, { records }) => sum + records.length, 0);
  const starts: Promise<unknown>[] = [];
  const strikes: Strike[] = [];
  const errors: unknown[] = [];
  const watched = (work: Promise<unknown>) => work.catch((error) => errors.push(error));
  const { down, crashes, downUntil, revive } = supervise(cluster, watched);

  for (const [index, fault] of faults.entries()) {
    const name = `${fault.victim} ${fault.copy}`;
    while (down.size >= MAX_FAULTS_AT_ONCE || down.has(name)) await Promise.race(down.values());
    const patientUntilMs = Date.now() + BACKLOG_PATIENCE_MS;
    await until(() => starts.length - paid() <= MAX_BACKLOG || Date.now() > patientUntilMs);
    if (errors.length > 0) break;

    const batch = payments.slice(starts.length, Math.ceil(((index + 1) * payments.length) / faults.length));
    starts.push(...batch.map((payment) => watched(start(cluster, payment))));
    await moment(cluster.moments, fault);
    revive();
    if (down.has(name)) await down.get(name);
    const over = strike(cluster.member(fault.victim, fault.copy), fault).then((it) => strikes.push(it));
    downUntil(name, over);
    say(`${index + 1}/${faults.length} ${fault.action} ${name} (${starts.length} started, ${paid()} paid)`);
  }
  await Promise.all([...down.values(), ...starts]);
  revive();
  await Promise.all(down.values());
  if (errors.length > 0) throw errors[0];
  return { strikes, crashes };
}
