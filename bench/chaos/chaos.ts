/** One run, from an empty folder to the evidence that `score` judges. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isRefusal } from '../../src/client/errors.js';
import type { ObligationRow } from '../../src/model/overview.js';
import { readTrusted, trustedPath } from '../../src/workers/keys.js';
import type { Stack } from '../../test/support/stack.js';
import { type Cluster, type Defer, startCluster } from './cluster.js';
import { type Payment, planFaults, planPayments, type Size } from './plan.js';
import type { Evidence } from './score.js';
import { storm } from './storm.js';

const POLL_MS = 1000;
/** With the faults over, this long without one obligation ending means that the rest never will. */
const STUCK_MS = 120_000;

/** Each under the id of its payment. */
async function listOpen(stack: Stack, payments: Payment[]) {
  const rows: ObligationRow[] = [];
  let after: string | undefined;
  do {
    const page = await stack.until(() => stack.call('list', { status: 'OPEN', after }));
    rows.push(...page.obligations);
    after = page.cursor ?? undefined;
  } while (after !== undefined);
  return rows.map((row) => ({ ...row, id: payments.find(({ callId }) => callId === row.id)?.id ?? row.id }));
}

/** Waits for every obligation that could still end unaided. Returns those that are open. */
async function calm({ stack, books }: Cluster, payments: Payment[], say: (line: string) => void) {
  const needsPerson = ({ id, kind, blockers }: ObligationRow) =>
    kind.endsWith('plain') &&
    blockers.includes('OUTCOME_UNKNOWN') &&
    !books.plain.requests.some(({ order }) => order === id);
  let last = { count: Infinity, atMs: Date.now() };
  for (;;) {
    const open = await listOpen(stack, payments);
    if (open.length < last.count) {
      last = { count: open.length, atMs: Date.now() };
      say(`${open.length} open`);
    }
    if (open.every(needsPerson) || Date.now() > last.atMs + STUCK_MS) return open;
    await sleep(POLL_MS);
  }
}

async function exportProofs(stack: Stack, payments: Payment[]) {
  const proofs: Evidence['proofs'] = {};
  for (const { id, callId = id } of payments) {
    proofs[id] = await stack.call('exportProof', { id: callId }).catch((error) => {
      if (!isRefusal(error, 'NOT_FOUND')) throw error;
    });
  }
  return proofs;
}

async function play(size: Size, seed: number, say: (line: string) => void, defer: Defer): Promise<Evidence> {
  const cluster = await startCluster(seed, defer);
  const { stack, books } = cluster;
  say(`Running in ${stack.dir}`);
  const payments = planPayments(seed, size.obligations);
  const { strikes, crashes } = await storm(cluster, payments, planFaults(seed, size), say);
  const open = await calm(cluster, payments, say);
  const proofs = await exportProofs(stack, payments);
  const blockers = Object.fromEntries(open.map(({ id, blockers }) => [id, blockers]));
  return { payments, strikes, crashes, books, proofs, blockers, trusted: readTrusted(trustedPath(stack.config)) };
}

interface Watching {
  say?: (line: string) => void;
  /** Rejects to end the run early. Its servers are stopped all the same. */
  interrupted?: Promise<never>;
}

export async function runChaos(size: Size, seed: number, watching: Watching = {}): Promise<Evidence> {
  const { say = () => undefined, interrupted = new Promise<never>(() => undefined) } = watching;
  const cleanUps: (() => unknown)[] = [];
  try {
    return await Promise.race([play(size, seed, say, (cleanUp) => cleanUps.push(cleanUp)), interrupted]);
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}
