/** Who the caller is, and what concerns them across obligations. */
import { z } from 'zod';
import { pageOfListings, type Selection } from '../../ledger/listings.js';
import { loadLog, type Log } from '../../ledger/log.js';
import { succeed, type Outcome } from '../../model/codes.js';
import { PAGE_SIZE } from '../../model/limits.js';
import { noSuchObligation } from '../../policies/callers.js';
import { mayConfirm } from '../../policies/notes.js';
import { headingOf, isConcerned } from '../../views/listing.js';
import { decisionsOf, evidenceOwedBy, ownCommitmentsOf } from '../../views/personal.js';
import { NOT_A_CURSOR, type Context, type Entries } from '../context.js';
import { read } from '../receive.js';
import * as gives from '../schemas/answers.js';
import * as takes from '../schemas/inputs.js';
import { awaiting } from './approvals.js';

const paged = { after: takes.cursor.optional() };
const cursor = gives.text.nullable();
const heading = { obligation: gives.text, kind: gives.text, title: gives.text.optional() };
const decision = gives.object({
  ...heading,
  step: gives.text,
  approved: z.boolean(),
  comment: gives.text.optional(),
  at: gives.time,
  status: takes.obligationStatus,
  stepState: gives.step.shape.state,
  caveats: z.array(gives.caveat),
});
const commitment = gives.commitment.extend({ ...heading, confirmable: z.boolean() });
const owed = gives.object({ ...heading, evidence: gives.text, fields: gives.fields, due: gives.time });

export const personalCalls = {
  whoami: {
    summary: 'Say whose token or session this is',
    input: takes.object({}),
    answer: gives.principal.pick({ name: true, tenant: true, role: true, groups: true }),
    mcp: 'hidden',
    handle: (_, { name, tenant, role, groups }) => Promise.resolve(succeed({ name, tenant, role, groups })),
  },
  concerns: {
    summary: 'Read what one obligation asks of the caller, and what they have decided or been promised in it',
    input: takes.object(takes.on),
    answer: gives.object({
      ...heading,
      status: takes.obligationStatus,
      approvals: z.array(gives.approval),
      decisions: z.array(decision),
      commitments: z.array(commitment),
      evidence: z.array(owed),
      mayConfirmNotes: z.boolean(),
    }),
    handle: (context, caller, { id }) =>
      read(context, { call: 'concerns', caller, id }, (log) => {
        const { state, nowMs } = log;
        if (!isConcerned(state, caller)) return noSuchObligation(id);
        return succeed({
          ...headingOf(state),
          status: state.status,
          approvals: awaiting(log, caller, { ownRejections: true }),
          decisions: decisionsOf(state, caller.name, nowMs),
          commitments: ownCommitmentsOf(state, caller.name),
          evidence: evidenceOwedBy(state, caller.name, nowMs),
          mayConfirmNotes: mayConfirm(state, caller),
        });
      }),
  },
  decisions: {
    summary: "List the caller's decisions, and what became of each",
    input: takes.object(paged),
    answer: gives.object({
      decisions: z.array(decision),
      cursor,
    }),
    async handle(context, { tenant, name }, { after }) {
      const page = await logsOf(context, { tenant, parties: [`decided:${name}`] }, after);
      if (!page.ok) return page;
      const decisions = page.value.logs.flatMap(({ state, nowMs }) => decisionsOf(state, name, nowMs));
      return succeed({ decisions, cursor: page.value.cursor });
    },
  },
  ownCommitments: {
    summary: 'List the commitments that were made to the caller',
    input: takes.object({
      ...paged,
      open: z
        .preprocess((it) => (it === 'true' || it === 'false' ? it === 'true' : it), z.boolean())
        .describe('Only those that are still open.')
        .optional(),
    }),
    answer: gives.object({
      commitments: z.array(commitment),
      cursor,
    }),
    async handle(context, { tenant, name }, { after, open }) {
      const page = await logsOf(
        context,
        { tenant, parties: [`peer:${name}`], ...(open && { statuses: ['OPEN'] }) },
        after,
      );
      if (!page.ok) return page;
      const all = page.value.logs.flatMap(({ state }) => ownCommitmentsOf(state, name));
      return succeed({
        commitments: all.filter(({ status }) => !open || status === 'open'),
        cursor: page.value.cursor,
      });
    },
  },
  owedEvidence: {
    summary: 'List the evidence that the caller owes',
    input: takes.object(paged),
    answer: gives.object({
      evidence: z.array(owed),
      cursor,
    }),
    async handle(context, { tenant, name }, { after }) {
      const blockers = ['AWAITING_EVIDENCE', 'EVIDENCE_UNMET', 'EVIDENCE_EXPIRED', 'FACT_REVOKED'];
      const page = await logsOf(context, { tenant, blockers, parties: [`owes:${name}`] }, after);
      if (!page.ok) return page;
      const evidence = page.value.logs.flatMap(({ state, nowMs }) => evidenceOwedBy(state, name, nowMs));
      return succeed({ evidence, cursor: page.value.cursor });
    },
  },
} satisfies Entries;

/** Newest first. */
async function logsOf(
  context: Context,
  selection: Selection,
  after: string | undefined,
): Promise<Outcome<{ logs: Log[]; cursor: string | null }>> {
  const page = await pageOfListings(context.ledger, selection, { sort: 'newest', after, limit: PAGE_SIZE });
  if (!page) return NOT_A_CURSOR;
  const logs: Log[] = [];
  for (const listing of page.listings) {
    const log = await loadLog(context.ledger, listing, context);
    if (log) logs.push(log);
  }
  return succeed({ logs, cursor: page.cursor });
}
