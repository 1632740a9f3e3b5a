/** Erasing on request: one obligation, or all that mention a person. */
import { z } from 'zod';
import { loadLog } from '../../ledger/log.js';
import { dropOldPages } from '../../ledger/open.js';
import { callsMadeBy, pageOfObligations } from '../../ledger/retention.js';
import { refuse, succeed, type Outcome } from '../../model/codes.js';
import type { Principal, Ref } from '../../model/principal.js';
import { MIN_IDENTIFIER_LENGTH, type PersonErasure } from '../../model/retention.js';
import { givenValues, mentionOf } from '../../policies/retention.js';
import type { Context, Entries } from '../context.js';
import { erase, openJobOf } from '../erasure.js';
import { erasePersonInFindings } from '../old-reconciliations.js';
import { receive } from '../receive.js';
import * as gives from '../schemas/answers.js';
import * as takes from '../schemas/inputs.js';

/** There is no index of people, which would be one more copy to erase, so a request reads this many obligations. */
const SEARCHED_PER_REQUEST = 250;

export const erasureCalls = {
  erase: {
    summary: "Erase an obligation's personal and secret values",
    input: takes.object(takes.on),
    answer: gives.object({ erased: gives.count }),
    async handle(context, caller, { id }) {
      const outcome = await receive(context, { call: 'erase', caller, id }, async (log, _sender, db) => {
        if (log.state.status === 'OPEN') {
          return refuse(
            'WRONG_STATE',
            `"${id}" is still open and needs its values. End it first, such as with: surety cancel ${id}`,
          );
        }
        const job = log.vault.values().length > 0 ? await openJobOf(db, log) : undefined;
        if (job === undefined) return succeed(await erase(context, db, log, caller.name));
        return refuse(
          'WRONG_STATE',
          `"${id}" is a call of the open job "${job}", which needs its values to undo it. Erase it once that job has ended.`,
        );
      });
      if (!outcome.ok) return outcome;
      let erased = outcome.value;
      for (const call of await callsMadeBy(context.ledger, { tenant: caller.tenant, id }))
        erased += await eraseIfEnded(context, call, caller, ` with those of its job, "${id}"`);
      return flushed(context, { erased });
    },
  },
  erasePerson: {
    summary: 'Erase the personal and secret values of the ended obligations that mention a person, a page at a time',
    input: takes.object({
      identifier: takes.text
        .refine(
          (it) => it.trim().length >= MIN_IDENTIFIER_LENGTH,
          `must have ${MIN_IDENTIFIER_LENGTH} characters or more`,
        )
        .describe('Such as an email address or a customer id. It is not stored or logged.'),
      dryRun: z.boolean().describe('Only say what would be erased.').optional(),
      after: takes.name.describe('The `cursor` of the previous answer.').optional(),
    }),
    answer: gives.object({
      erased: z.array(gives.object({ id: gives.text, values: gives.count })),
      open: z.array(gives.object({ id: gives.text, job: gives.text.optional() })),
      unmarked: gives.texts,
      findings: gives.texts.optional(),
      cursor: gives.text.nullable(),
    }),
    async handle(context, caller, { identifier, dryRun, after = '' }) {
      const { ledger } = context;
      const mentions = mentionOf(identifier);
      const refs = await pageOfObligations(ledger, caller.tenant, after, SEARCHED_PER_REQUEST);
      const page: PersonErasure = {
        erased: [],
        open: [],
        unmarked: [],
        cursor: refs[SEARCHED_PER_REQUEST - 1]?.id ?? null,
      };
      for (const ref of refs) {
        const log = await loadLog(ledger, ref, context);
        if (!log) continue;
        const [sealed, isUnmarked] = [log.vault.values(), mentions(givenValues(log.state))];
        if (!isUnmarked && !mentions(sealed)) continue;
        const { id } = ref;
        if (isUnmarked) page.unmarked.push(id);
        const job = await openJobOf(ledger, log);
        if (log.state.status === 'OPEN' || (job !== undefined && sealed.length > 0)) page.open.push({ id, job });
        else if (sealed.length > 0) {
          const values = dryRun ? sealed.length : await eraseIfEnded(context, ref, caller, " at a person's request");
          page.erased.push({ id, values });
        }
      }
      if (page.cursor !== null) return succeed(page);
      const findings = await erasePersonInFindings(context, caller, mentions, dryRun);
      if (findings.length > 0) page.findings = findings;
      return dryRun ? succeed(page) : flushed(context, page);
    },
  },
} satisfies Entries;

function eraseIfEnded(context: Context, ref: Ref, { name }: Principal, why: string): Promise<number> {
  const { ledger, now } = context;
  return ledger.write(async (db) => {
    const log = await loadLog(db, ref, { now, lock: true });
    return log && log.state.status !== 'OPEN' ? erase(context, db, log, name, why) : 0;
  });
}

async function flushed<T>({ ledger }: Context, answer: T): Promise<Outcome<T>> {
  if (await dropOldPages(ledger)) return succeed(answer);
  return refuse(
    'UNAVAILABLE',
    "The values are deleted, but a reader, such as a back-up, keeps copies in the ledger's write-ahead log. When it has finished, repeat this erasure.",
  );
}
