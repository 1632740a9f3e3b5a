/** An agent's lease, and its feed of assignments. */
import { z } from 'zod';
import { feedHead, readFeed } from '../../ledger/feed.js';
import { lockPrincipals } from '../../ledger/locks.js';
import { loadLog, type Log } from '../../ledger/log.js';
import { nudge } from '../../ledger/obligations.js';
import { extendLease } from '../../ledger/principals.js';
import type { Assignment, AssignmentPage } from '../../model/answers.js';
import { succeed } from '../../model/codes.js';
import { found } from '../../model/json.js';
import { DEFAULT_LEASE_MS, MAX_POLL_WAIT_MS, PAGE_SIZE } from '../../model/limits.js';
import type { Principal } from '../../model/principal.js';
import { standings } from '../../policies/kernel/standing.js';
import { assignmentOf } from '../../views/assignment.js';
import { NOT_A_CURSOR, type ApiContext, type Entries } from '../context.js';
import { callsForHolder } from '../job-calls.js';
import { read } from '../receive.js';
import * as gives from '../schemas/answers.js';
import * as takes from '../schemas/inputs.js';
import { parseWait } from './tools.js';

const MAX_LEASE_SLACK_MS = 1000;

/** `position`, then the position below which revocations are of no interest to this reader. */
const CURSOR = /^(\d{1,15})(?:\.(\d{1,15}))?$/;

export const assignmentCalls = {
  heartbeat: {
    summary: "Renew the agent's lease",
    input: takes.object({}),
    answer: gives.object({ leaseMs: gives.count }),
    async handle(context, caller) {
      return succeed({ leaseMs: await renewLease(context, caller) });
    },
  },
  assignments: {
    summary: 'List what the agent holds and which steps are ready; with `after` and `wait`, wait for a change',
    input: takes.object({ after: takes.cursor.optional(), wait: takes.duration.optional() }),
    answer: gives.object({
      assignments: z.array(gives.assignment),
      revoked: gives.texts,
      cursor: gives.text,
      more: z.boolean(),
      leaseMs: gives.count,
    }),
    async handle(context, caller, { after, wait }, signal) {
      const cursor = after === undefined ? undefined : CURSOR.exec(after);
      if (cursor === null) return NOT_A_CURSOR;
      const waitMs = parseWait(wait, 0, MAX_POLL_WAIT_MS);
      if (!waitMs.ok) return waitMs;
      const leaseMs = await renewLease(context, caller);
      let head = await feedHead(context.ledger, caller.tenant, caller.name);
      const position = Number(cursor?.[1] ?? Infinity);
      // A cursor from beyond the head is of another ledger, or of this one before a restore.
      if (position > head)
        return succeed({ ...(await page(context, caller, { after: 0, floor: head, head })), leaseMs });
      if (position === head && waitMs.value > 0) {
        // An agent that does nothing but poll must be back before its lease is out.
        await context.awaitFeed(caller, head, context.now() + Math.min(waitMs.value, leaseMs / 2), signal);
        head = await feedHead(context.ledger, caller.tenant, caller.name);
      }
      return succeed({
        ...(await page(context, caller, { after: position, floor: Number(cursor?.[2] ?? 0), head })),
        leaseMs,
      });
    },
  },
  assignment: {
    summary: 'Read one assignment, with its current epoch, receipt, context and ready steps',
    input: takes.object(takes.on),
    answer: gives.assignment,
    handle: (context, caller, { id }) =>
      read(context, { call: 'assignment', caller, id }, async (log) => succeed(await assignmentIn(context, log))),
  },
} satisfies Entries;

/** Writes a little more than the lease, and not again until that is used up, so that a busy agent costs few writes. */
async function renewLease(context: ApiContext, agent: Principal): Promise<number> {
  const leaseMs = agent.profile?.leaseMs ?? DEFAULT_LEASE_MS;
  if (agent.leaseUntilMs >= context.now() + leaseMs) return leaseMs;
  const untilMs = (): number => context.now() + leaseMs + Math.min(Math.round(leaseMs / 10), MAX_LEASE_SLACK_MS);
  const isLive = (): boolean => context.now() < agent.leaseUntilMs;
  // A lease that never lapses changes no decision, so it waits for no lock.
  if (isLive()) await context.ledger.write((db) => extendLease(db, agent, untilMs()));
  if (isLive()) return leaseMs;
  await context.ledger.write(async (db) => {
    await lockPrincipals(db, agent.tenant, 'update');
    await extendLease(db, agent, untilMs());
    await nudge(db, 'NO_ELIGIBLE_AGENT', context.now(), agent.tenant);
  });
  return leaseMs;
}

async function page(
  context: ApiContext,
  { tenant, name }: Principal,
  { after, floor, head }: { after: number; floor: number; head: number },
): Promise<Omit<AssignmentPage, 'leaseMs'>> {
  const { ledger } = context;
  const revokedAfter = Math.max(after, floor);
  const changes = await readFeed(ledger, {
    tenant,
    agent: name,
    after,
    revokedAfter,
    upTo: head,
    limit: PAGE_SIZE + 1,
  });
  const shown = changes.slice(0, PAGE_SIZE);
  const assignments: Assignment[] = [];
  const revoked: string[] = [];
  for (const change of shown) {
    const log = change.revoked ? undefined : await loadLog(ledger, { tenant, id: change.obligation }, context);
    // The feed was read a moment ago; the grant decides.
    if (log?.state.status === 'OPEN' && log.state.grant?.agent === name)
      assignments.push(await assignmentIn(context, log));
    else revoked.push(change.obligation);
  }
  const more = changes.length > shown.length;
  return { assignments, revoked, more, cursor: more ? `${String(shown.at(-1)?.position)}.${floor}` : String(head) };
}

async function assignmentIn(context: ApiContext, log: Log): Promise<Assignment> {
  const { state, vault, nowMs } = log;
  const assignment = assignmentOf(state, found(state.grant, 'grant'), standings(state, nowMs), vault, nowMs);
  const calls = await callsForHolder(context, log);
  return calls ? { ...assignment, calls } : assignment;
}
