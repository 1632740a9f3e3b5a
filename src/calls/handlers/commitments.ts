/** Commitments and their renegotiation. */
import { z } from 'zod';
import { parseAssumptions } from '../../definitions/load.js';
import type { WrittenAssumption } from '../../model/calls.js';
import { succeed, type Outcome } from '../../model/codes.js';
import type { Assumption } from '../../model/definition.js';
import { holderRefusal, noSuchObligation } from '../../policies/callers.js';
import { commitmentsFor, decideCommitment, decideFulfilment, decideRuling } from '../../policies/commitments.js';
import { decideAnswer, decideProposal } from '../../policies/renegotiation.js';
import { oversees } from '../../policies/sight.js';
import { commitmentReports, statusOf } from '../../views/status.js';
import type { Entries } from '../context.js';
import { accept, checkPeers, read } from '../receive.js';
import * as gives from '../schemas/answers.js';
import * as takes from '../schemas/inputs.js';

const seenRevision = takes.count.describe('Refuse with `STALE` unless this revision is still in force.').optional();

export const commitmentCalls = {
  recordCommitment: {
    summary: 'Make a promise to a peer, which successors inherit',
    input: takes.object({
      ...takes.onCommitment,
      ...takes.authority,
      peer: takes.name,
      terms: takes.anyJson,
      due: takes.moment,
      capabilities: takes.names.optional(),
      assumptions: takes.assumptions.optional(),
      rationale: takes.text.optional(),
      step: takes.name.describe('The step whose verification fulfils it.').optional(),
    }),
    answer: gives.accepted,
    handle: (context, caller, input) =>
      accept(context, { ...input, call: 'recordCommitment', caller }, async ({ state }, sender, db) => {
        const assumptions = assumptionsOf(input.assumptions);
        const decision = assumptions.ok ? decideCommitment(state, input, assumptions.value, sender) : assumptions;
        if (!decision.ok) return decision;
        const peers = await checkPeers(db, caller.tenant, [input.peer]);
        return peers.ok ? decision : peers;
      }),
  },
  renegotiate: {
    summary: 'Propose new terms for a commitment or, without one, a new deadline',
    input: takes.object({ ...takes.on, ...takes.agentsAuthority, ...takes.newTerms, reason: takes.text }),
    answer: gives.accepted,
    handle: (context, caller, input) =>
      accept(context, { ...input, call: 'renegotiate', caller }, ({ state }, { vault, nowMs }) => {
        const isAgent = caller.role === 'agent';
        return (
          (isAgent ? holderRefusal(state, input) : undefined) ??
          decideProposal(state, input, { by: caller.name, isAgent, vault, nowMs })
        );
      }),
  },
  commitments: {
    summary: "List an obligation's commitments and open proposals",
    input: takes.object(takes.on),
    answer: gives.object({ commitments: z.array(gives.commitment), proposedDeadline: gives.proposedDeadline }),
    handle: (context, caller, { id }) =>
      read(context, { call: 'commitments', caller, id }, ({ state, nowMs }) => {
        const commitments = commitmentReports(state, commitmentsFor(state, caller));
        if (oversees(caller))
          return succeed({ commitments, proposedDeadline: statusOf(state, nowMs).proposedDeadline });
        return commitments.length > 0 ? succeed({ commitments }) : noSuchObligation(id);
      }),
  },
  answer: {
    summary: 'Accept, reject or counter a proposal',
    input: takes.object({
      ...takes.on,
      ...takes.newTerms,
      revision: takes.count,
      answer: z.enum(['accept', 'reject', 'counter']),
      reason: takes.remark.optional(),
    }),
    answer: gives.accepted,
    handle: (context, caller, input) =>
      accept(context, { ...input, call: 'answer', caller }, ({ state }, sender) => decideAnswer(state, input, sender)),
  },
  confirmCommitment: {
    summary: 'Confirm that a commitment was fulfilled',
    input: takes.object({ ...takes.onCommitment, revision: seenRevision }),
    answer: gives.accepted,
    handle: (context, caller, input) =>
      accept(context, { ...input, call: 'confirmCommitment', caller }, ({ state }, sender) =>
        decideFulfilment(state, input, sender),
      ),
  },
  rule: {
    summary: 'Rule on a commitment for the owner',
    input: takes.object({
      ...takes.onCommitment,
      revision: seenRevision,
      ruling: z.enum(['honor', 'disavow', 'withdraw', 'context']),
      reason: takes.text,
      assumptions: takes.assumptions.optional(),
    }),
    answer: gives.accepted,
    handle: (context, caller, input) =>
      accept(context, { ...input, call: 'rule', caller }, ({ state }, sender) => {
        const assumptions = assumptionsOf(input.assumptions);
        return assumptions.ok ? decideRuling(state, input, assumptions.value, sender) : assumptions;
      }),
  },
} satisfies Entries;

function assumptionsOf(written: WrittenAssumption[] | undefined): Outcome<Assumption[] | undefined> {
  return written ? parseAssumptions(written) : succeed(undefined);
}
