/** Listing, counting and locating obligations, and hearing that they have changed. */
import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import { changedSince, countByStatus, countByUrgency, pageOfListings, progressSince } from '../../ledger/listings.js';
import type { Selection } from '../../ledger/listings.js';
import { BLOCKER_CODES, refuse, succeed, type Outcome } from '../../model/codes.js';
import { MAX_POLL_WAIT_MS, PAGE_SIZE, UPDATES_OVERLAP_MS, UPDATES_POLL_MS } from '../../model/limits.js';
import { NEEDED_ROLES, SORTS, URGENCIES_OF, type Filter } from '../../model/overview.js';
import type { Principal } from '../../model/principal.js';
import { parseDuration, parseMoment } from '../../policies/time.js';
import { printable } from '../../policies/wording.js';
import { partiesFor, rowOf, searchable } from '../../views/listing.js';
import { NOT_A_CURSOR, type Entries } from '../context.js';
import { read } from '../receive.js';
import * as gives from '../schemas/answers.js';
import * as takes from '../schemas/inputs.js';
import { parseWait } from './tools.js';

const MAX_SEARCH_LENGTH = 200;
const UPDATES_CURSOR = /^(\d{1,15})-(\d{1,15})$/;

/** One value or a list of them, which a query joins with commas. */
function several<T>(item: z.ZodType<T>): z.ZodOptional<z.ZodType<T | T[]>> {
  const list = z.array(item).min(1).max(PAGE_SIZE);
  const either: z.ZodType<T | T[]> = z.preprocess((it) => (typeof it === 'string' ? it.split(',') : it), list);
  return either.optional();
}

const past = takes.text.describe('When it opened: a time with a zone, or a duration before now such as `2d`.');
const neededRole = z.enum(NEEDED_ROLES);

const filter = {
  status: several(takes.obligationStatus),
  kind: several(takes.name),
  agent: several(takes.name),
  blocker: several(takes.name),
  caveat: several(takes.name),
  needs: several(neededRole),
  job: takes.text.optional(),
  search: z.string().max(MAX_SEARCH_LENGTH).describe('Words of the id, title, job or input.').optional(),
  since: past.optional(),
  until: past.optional(),
};

const row = gives.object({
  ...gives.row,
  title: gives.text.optional(),
  job: gives.text.optional(),
  blockers: gives.texts,
  caveats: gives.texts,
  needs: gives.object({ role: neededRole, code: gives.text, message: gives.text }).optional(),
  openedAt: gives.time,
  changedAt: gives.time,
  deadline: gives.time,
});

const tally = z.record(gives.text, gives.count);

export const listCalls = {
  list: {
    summary: 'List obligations',
    input: takes.object({
      ...filter,
      sort: z.enum(SORTS).optional(),
      limit: takes.countInQuery.refine((it) => it >= 1 && it <= PAGE_SIZE, `must be 1 to ${PAGE_SIZE}`).optional(),
      after: takes.cursor.optional(),
    }),
    answer: gives.object({ obligations: z.array(row), cursor: gives.text.nullable() }),
    async handle(context, caller, { sort = 'id', limit = PAGE_SIZE, after, ...written }) {
      const selection = selectionOf(written, caller, context.now());
      if (!selection.ok) return selection;
      const page = await pageOfListings(context.ledger, selection.value, { sort, after, limit });
      return page ? succeed({ obligations: page.listings.map(rowOf), cursor: page.cursor }) : NOT_A_CURSOR;
    },
  },
  counts: {
    summary: 'Count obligations, by status and by whom they wait for',
    input: takes.object(filter),
    answer: gives.object({ total: gives.count, statuses: tally, needs: tally }),
    async handle(context, caller, written) {
      const selection = selectionOf(written, caller, context.now());
      if (!selection.ok) return selection;
      const statuses = await countByStatus(context.ledger, selection.value);
      const urgencies = await countByUrgency(context.ledger, selection.value);
      const needing = (role: keyof typeof URGENCIES_OF): number =>
        sum(urgencies.filter(({ urgency }) => URGENCIES_OF[role].includes(urgency)));
      return succeed({
        total: sum(statuses),
        statuses: Object.fromEntries(statuses.map(({ status, count }) => [status, count])),
        needs: Object.fromEntries(NEEDED_ROLES.map((role) => [role, needing(role)])),
      });
    },
  },
  runLink: {
    summary: "Find an obligation's run in Temporal's Web UI",
    input: takes.object(takes.on),
    answer: gives.object({ url: gives.text.nullable() }),
    handle: (context, caller, { id }) =>
      read(context, { call: 'runLink', caller, id }, async () =>
        succeed({ url: (await context.runUrl?.({ tenant: caller.tenant, id })) ?? null }),
      ),
  },
  updates: {
    summary: 'With `after` and `wait`, wait until an obligation that concerns the caller has changed',
    input: takes.object({ after: takes.cursor.optional(), wait: takes.duration.optional() }),
    answer: gives.object({ changed: gives.texts, cursor: gives.text }),
    async handle({ ledger, now }, caller, { after, wait }, signal) {
      const cursor = after === undefined ? undefined : UPDATES_CURSOR.exec(after);
      if (cursor === null) return NOT_A_CURSOR;
      const waitMs = parseWait(wait, 0, MAX_POLL_WAIT_MS);
      if (!waitMs.ok) return waitMs;
      const selection = { tenant: caller.tenant, parties: partiesFor(caller) };
      const untilMs = Date.now() + waitMs.value;
      for (;;) {
        // A counter would make all of a tenant's commits queue. So the cursor sums up a stretch of time, which starts
        // early enough for a slow commit. It is taken first, so that no change falls between two answers.
        const nextMs = now() - UPDATES_OVERLAP_MS;
        const next = `${nextMs}-${await progressSince(ledger, selection, nextMs)}`;
        const sinceMs = Number(cursor?.[1]);
        if (cursor && (await progressSince(ledger, selection, sinceMs)) !== Number(cursor[2]))
          return succeed({ changed: await changedSince(ledger, selection, sinceMs, PAGE_SIZE), cursor: next });
        if (!cursor || Date.now() >= untilMs || signal?.aborted) return succeed({ changed: [], cursor: next });
        await delay(UPDATES_POLL_MS, undefined, { signal }).catch(() => undefined);
      }
    },
  },
} satisfies Entries;

function sum(groups: { count: number }[]): number {
  return groups.reduce((total, { count }) => total + count, 0);
}

function selectionOf(written: Filter, { tenant }: Principal, nowMs: number): Outcome<Selection> {
  const blockers = listOf(written.blocker);
  if (blockers?.some((blocker) => !BLOCKER_CODES.some((code) => code === blocker)))
    return refuse('INVALID', `"blocker" must be one of ${BLOCKER_CODES.join(', ')}.`);
  const since = timeBefore('since', written.since, nowMs);
  if (!since.ok) return since;
  const until = timeBefore('until', written.until, nowMs);
  if (!until.ok) return until;
  return succeed({
    tenant,
    statuses: listOf(written.status),
    kinds: listOf(written.kind),
    agents: listOf(written.agent),
    blockers,
    caveats: listOf(written.caveat),
    urgencies: listOf(written.needs)?.flatMap((role) => URGENCIES_OF[role]),
    job: written.job && printable(written.job),
    words: searchable(written.search ?? '')
      .split(' ')
      .filter(Boolean),
    sinceMs: since.value,
    untilMs: until.value,
  });
}

function listOf<T extends string>(value: T | T[] | undefined): T[] | undefined {
  return typeof value === 'string' ? [value] : value;
}

export function timeBefore(field: string, text: string | undefined, nowMs: number): Outcome<number | undefined> {
  if (text === undefined) return succeed(undefined);
  const duration = parseDuration(text);
  const time = duration.ok ? succeed(nowMs - duration.value) : parseMoment(text, nowMs);
  return time.ok ? time : refuse('INVALID', `${field}: ${time.message}`);
}
