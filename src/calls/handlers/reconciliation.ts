/** Starting a reconciliation, reading its result, and accounting for its findings. */
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { listPauses } from '../../ledger/controls.js';
import { countOpenFindings, findingsById, latestRun, pageOfFindings, readRun } from '../../ledger/reconciliations.js';
import { refuse, succeed } from '../../model/codes.js';
import { MAX_LIST_LENGTH, PAGE_SIZE } from '../../model/limits.js';
import { DISCREPANCIES, RECONCILIATION_OUTCOMES, type SourceReport } from '../../model/reconciliation.js';
import { shownIn, withShown } from '../../policies/reconciliation/result.js';
import { quoted, suggest } from '../../policies/wording.js';
import { storedReconciliation } from '../../proof/reconciliation.js';
import { NOT_A_CURSOR, type Entries } from '../context.js';
import { accountFor, sourcesOf } from '../reconciliation.js';
import * as gives from '../schemas/answers.js';
import * as takes from '../schemas/inputs.js';
import { timeBefore } from './lists.js';

const CURSOR = /^(\d{1,15})~([\da-f]{16})$/;

const past = takes.text.describe('A time with a zone, or a duration before now such as `2d`.').optional();

const summary = {
  run: gives.text,
  name: gives.text,
  connector: gives.text,
  outcome: z.enum(RECONCILIATION_OUTCOMES),
  at: gives.time,
  from: gives.time,
  to: gives.time,
  listed: gives.count,
  counts: z.record(z.enum(['matched', 'inFlight', ...DISCREPANCIES]), gives.count),
  doubts: gives.texts,
};

const finding = {
  id: gives.text,
  type: z.enum([...DISCREPANCIES, 'inconclusive']),
  message: gives.text,
  records: gives.texts,
  obligation: gives.object({ tenant: gives.text, id: gives.text }).optional(),
  step: gives.text.optional(),
  createdAt: gives.time.optional(),
  shown: takes.anyObject.optional(),
};

export const reconciliationCalls = {
  reconciliations: {
    summary: 'List the connectors and tools that can be reconciled, each with its latest result',
    input: takes.object({}),
    answer: gives.object({
      sources: z.array(
        gives.object({
          name: gives.text,
          connector: gives.text,
          everyMs: z.number().optional(),
          paused: z.boolean(),
          latest: gives.object(summary).optional(),
        }),
      ),
    }),
    async handle(context, { tenant }) {
      const sources: SourceReport[] = [];
      const pauses = await listPauses(context.ledger);
      for (const source of await sourcesOf(context, tenant)) {
        const { name, connector, declared } = source;
        const latest = await latestRun(context.ledger, source);
        sources.push({
          name,
          connector,
          everyMs: declared.everyMs,
          paused: pauses.includes(connector),
          latest: latest?.summary,
        });
      }
      return succeed({ sources });
    },
  },
  reconcile: {
    summary: "Have the verifier compare a provider's records with the ledger",
    input: takes.object({ name: takes.name, since: past, until: past }),
    answer: gives.object({ run: gives.text }),
    async handle(context, { tenant }, { name, since, until }) {
      const names = (await sourcesOf(context, tenant)).map((source) => source.name);
      if (!names.includes(name))
        return refuse('NOT_FOUND', `No connector or tool "${name}" declares "reconcile". ${suggest(name, names)}`);
      const nowMs = context.now();
      const [from, to] = [timeBefore('since', since, nowMs), timeBefore('until', until, nowMs)];
      if (!from.ok) return from;
      if (!to.ok) return to;
      if ((from.value ?? 0) >= Math.min(to.value ?? nowMs, nowMs))
        return refuse('INVALID', 'The span is empty. "since" must be in the past, and before "until".');
      const run = randomUUID();
      await context.startReconciliation({ tenant, name, run, sinceMs: from.value, untilMs: to.value });
      return succeed({ run });
    },
  },
  reconciliation: {
    summary: "Read a reconciliation's result, with the verifier's signature",
    input: takes.object({ run: takes.name }),
    answer: gives.object({ ...summary, findings: z.array(gives.object(finding)), signed: gives.envelope.optional() }),
    async handle({ ledger }, { tenant }, { run }) {
      const stored = await readRun(ledger, tenant, run);
      if (!stored) return refuse('NOT_FOUND', `The run "${run}" has no result. It is still going, or there is none.`);
      const { signed } = stored;
      const findings = signed ? storedReconciliation(signed).findings : [];
      const recorded = await findingsById(
        ledger,
        tenant,
        findings.map(({ id }) => id),
      );
      return succeed({ ...stored.summary, findings: withShown(findings, shownIn(recorded)), signed });
    },
  },
  findings: {
    summary: 'List what reconciliations have found',
    input: takes.object({ state: z.enum(['open', 'accounted']).optional(), after: takes.cursor.optional() }),
    answer: gives.object({
      findings: z.array(
        gives.object({
          ...finding,
          name: gives.text,
          connector: gives.text,
          run: gives.text,
          at: gives.time,
          accounted: gives.object({ by: gives.text, at: gives.time, reason: gives.text }).optional(),
        }),
      ),
      open: gives.count,
      cursor: gives.text.nullable(),
    }),
    async handle({ ledger }, { tenant }, { state, after }) {
      const place = after === undefined ? undefined : CURSOR.exec(after);
      if (place === null) return NOT_A_CURSOR;
      const before = place && { atMs: Number(place[1]), id: String(place[2]) };
      const page = await pageOfFindings(ledger, tenant, { state, before }, PAGE_SIZE + 1);
      const last = page.length > PAGE_SIZE ? page[PAGE_SIZE - 1] : undefined;
      return succeed({
        findings: page.slice(0, PAGE_SIZE),
        open: await countOpenFindings(ledger, tenant),
        cursor: last ? `${Date.parse(last.at)}~${last.id}` : null,
      });
    },
  },
  accountFor: {
    summary: 'Account for findings with a reason, which goes into the log of changes',
    input: takes.object({
      findings: z.array(takes.name).min(1).max(MAX_LIST_LENGTH),
      reason: takes.text.refine((text) => text.trim() !== '', 'must not be blank'),
    }),
    answer: gives.object({ accounted: gives.count }),
    handle: ({ ledger, now }, { tenant, name }, { findings: ids, reason }) =>
      ledger.write(async (db) => {
        const findings = await findingsById(db, tenant, ids);
        const unknown = ids.filter((id) => !findings.some((it) => it.id === id));
        if (unknown.length > 0)
          return refuse('NOT_FOUND', `There is no finding ${quoted(unknown)}. See them with: surety findings`);
        return succeed({ accounted: await accountFor(db, tenant, findings, name, reason, now()) });
      }),
  },
} satisfies Entries;
