/** Listing tools, calling them, and reading what became of the calls. */
import { z } from 'zod';
import { listCalls } from '../../ledger/calls.js';
import { definitionsWith, latestDefinition } from '../../ledger/definitions.js';
import { findDeleted } from '../../ledger/deleted.js';
import { holdsJobOf } from '../../ledger/jobs.js';
import { loadLog } from '../../ledger/log.js';
import { findPrincipal } from '../../ledger/principals.js';
import type { Db } from '../../ledger/tables.js';
import { refuse, succeed, type Outcome, type Refusal } from '../../model/codes.js';
import type { Definition } from '../../model/definition.js';
import { found } from '../../model/json.js';
import { PAGE_SIZE } from '../../model/limits.js';
import type { Principal, Ref } from '../../model/principal.js';
import {
  DEFAULT_CALL_WAIT_MS,
  MAX_CALL_WAIT_MS,
  MAX_JOB_LENGTH,
  UNDER_WAY,
  type CallReport,
  type ToolRequest,
} from '../../model/tools.js';
import { inactive, isActive } from '../../policies/callers.js';
import { fromText } from '../../policies/fields.js';
import { isCall } from '../../policies/kernel/steps.js';
import { callSeenBy, oversees } from '../../policies/sight.js';
import { parseDuration } from '../../policies/time.js';
import { mayCall } from '../../policies/tools.js';
import { suggest } from '../../policies/wording.js';
import { callReport } from '../../views/calls.js';
import { deletedOutcome } from '../../views/deleted.js';
import { toolListing } from '../../views/tools.js';
import { transaction } from '../commit.js';
import { NOT_A_CURSOR, type ApiContext, type Entries } from '../context.js';
import { withoutSuspects } from '../job-calls.js';
import * as gives from '../schemas/answers.js';
import * as takes from '../schemas/inputs.js';
import { awaitOutcome, callAndWait, openCall, type OpenedCall } from '../tool-calls.js';

const CURSOR = /^(\d{1,15})\.([\w.-]+)$/;

const label = z
  .string()
  .min(1, 'must not be empty')
  .max(MAX_JOB_LENGTH)
  .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), 'must be one line of text');

export const toolCalls = {
  listTools: {
    summary: 'List the tools that the caller may call',
    input: takes.object({}),
    answer: gives.object({
      tools: z.array(
        gives.object({
          name: gives.text,
          description: gives.text,
          inputSchema: takes.anyObject,
          once: z.boolean(),
          approval: z.boolean(),
        }),
      ),
    }),
    mcp: 'hidden',
    handle: async ({ ledger }, caller) =>
      succeed({ tools: (await toolsOf(ledger, caller)).map((tool) => toolListing(tool)) }),
  },
  callTool: {
    summary: 'Call a tool, and wait for its outcome; the same call again gives the same outcome',
    input: takes.object({
      name: takes.name,
      input: takes.anyObject.optional(),
      text: takes.typedValues.optional(),
      job: label.describe('Groups calls, such as those of one conversation.').optional(),
      requestId: label.describe('Makes a repeat of this HTTP request safe.').optional(),
      alias: label.describe('A requestId that finds this call from now on, in place of one that has ended.').optional(),
      wait: takes.duration.optional(),
    }),
    answer: gives.callOutcome,
    mcp: 'hidden',
    async handle(context, caller, request, signal) {
      const waitMs = parseWait(request.wait, DEFAULT_CALL_WAIT_MS);
      if (!waitMs.ok) return waitMs;
      const attempt = async (): Promise<Outcome<OpenedCall>> => {
        const { result } = await transaction(context, async (db, touched) => {
          const opened = await open(context, db, caller, request);
          if (opened.ok) touched.push(opened.value.log);
          return opened;
        });
        return result;
      };
      return callAndWait(context, attempt, waitMs.value, signal);
    },
  },
  readCall: {
    summary: "Read a call's outcome; with `wait`, wait while it is pending or needs approval",
    input: takes.object({ ...takes.on, wait: takes.duration.optional() }),
    answer: gives.callOutcome,
    mcp: 'hidden',
    async handle(context, caller, { id, wait }, signal) {
      const waitMs = isActive(caller) ? parseWait(wait, 0) : inactive(caller);
      if (!waitMs.ok) return waitMs;
      const log = await loadLog(context.ledger, { tenant: caller.tenant, id }, context);
      const deleted = log ? undefined : await findDeleted(context.ledger, { tenant: caller.tenant, id });
      if (deleted?.call && (await mayRead(context.ledger, caller, deleted, deleted.call.by)))
        return succeed(deletedOutcome(deleted, false));
      if (!log || !isCall(log.state) || !(await mayRead(context.ledger, caller, log.row, log.state.by))) {
        return refuse('NOT_FOUND', `There is no call "${id}" of a tool that you may call.`);
      }
      const waiting = {
        statuses: [...UNDER_WAY],
        waitMs: waitMs.value,
        signal,
        reader: caller,
      } as const;
      return succeed(await awaitOutcome(context, { log, repeated: false, differing: [] }, waiting));
    },
  },
  listCalls: {
    summary: "List a job's calls with their outcomes, oldest first",
    input: takes.object({ job: label.optional(), tool: takes.name.optional(), after: takes.cursor.optional() }),
    answer: gives.object({
      calls: z.array(gives.callReport),
      cursor: gives.text.optional(),
    }),
    mcp: 'hidden',
    async handle(context, caller, { job, tool, after }) {
      const { ledger } = context;
      const { tenant, role } = caller;
      if (role === 'agent' && job === undefined) return refuse('INVALID', 'Name the "job" whose calls you want.');
      const cursor = after === undefined ? undefined : CURSOR.exec(after);
      if (cursor === null) return NOT_A_CURSOR;
      const holder = job === undefined ? undefined : (await loadLog(ledger, { tenant, id: job }, context))?.row.agent;
      const allowed =
        role === 'agent' && holder !== caller.name
          ? (await toolsOf(ledger, caller)).map(({ kind }) => kind)
          : undefined;
      const tools = tool === undefined ? allowed : [tool].filter((it) => allowed?.includes(it) ?? true);
      const from = cursor && { at_ms: Number(cursor[1]), obligation: String(cursor[2]) };
      const rows = await listCalls(ledger, tenant, { job, tools, after: from }, PAGE_SIZE + 1);
      const calls: CallReport[] = [];
      for (const { obligation: id, repeated } of rows.slice(0, PAGE_SIZE)) {
        const log = await loadLog(ledger, { tenant, id }, context);
        if (log) calls.push(callReport(callSeenBy(caller, log), repeated === 1, caller.name));
      }
      const last = rows.length > PAGE_SIZE ? rows[PAGE_SIZE - 1] : undefined;
      const shown = holder === caller.name ? await withoutSuspects(ledger, tenant, calls) : calls;
      return succeed({ calls: shown, cursor: last && `${String(last.at_ms)}.${last.obligation}` });
    },
  },
} satisfies Entries;

async function mayRead(db: Db, caller: Principal, row: Ref & { kind: string }, by: string): Promise<boolean> {
  if (oversees(caller) || by === caller.name) return true;
  const tool = await latestDefinition(db, caller.tenant, row.kind);
  return (tool !== undefined && mayCall(tool.definition, caller)) || holdsJobOf(db, row, caller.name);
}

async function toolsOf(db: Db, caller: Principal): Promise<Definition[]> {
  return (await definitionsWith(db, caller.tenant, 'tool')).filter((definition) => mayCall(definition, caller));
}

/** One answer for a tool that is missing and for one that is not the caller's. */
async function noSuchTool(db: Db, caller: Principal, name: string): Promise<Refusal> {
  const names = (await toolsOf(db, caller)).map(({ kind }) => kind);
  const next = names.length > 0 ? suggest(name, names) : 'An operator must apply one whose "agent" describes you.';
  return refuse('NOT_FOUND', `There is no tool "${name}" that "${caller.name}" may call. ${next}`);
}

async function open(context: ApiContext, db: Db, known: Principal, request: ToolRequest): Promise<Outcome<OpenedCall>> {
  const { tenant, name: by } = known;
  const { name, input, text, job, requestId, alias } = request;
  // Read again under the lock, so that a quarantine cannot miss a call in the making.
  const caller = found(await findPrincipal(db, known, 'share'), 'caller');
  if (!isActive(caller)) return inactive(caller);
  const tool = await latestDefinition(db, tenant, name);
  if (!tool || !mayCall(tool.definition, caller)) return noSuchTool(db, caller, name);
  const named = job === undefined ? undefined : { tenant, id: job };
  if (named && ((await loadLog(db, named, context)) ?? (await findDeleted(db, named)))) {
    return refuse(
      'INVALID',
      '"job" is the id of an obligation, which only its holder may act for. Choose another name.',
    );
  }
  const typed = fromText(tool.definition.input, text, input);
  return typed.ok ? openCall(context, db, { tenant, by, tool, input: typed.value, job, requestId, alias }) : typed;
}

export function parseWait(text: string | undefined, usualMs: number, maxMs = MAX_CALL_WAIT_MS): Outcome<number> {
  if (text === undefined) return succeed(usualMs);
  const waitMs = /^0+[a-z]*$/.test(text) ? succeed(0) : parseDuration(text);
  return waitMs.ok ? succeed(Math.min(waitMs.value, maxMs)) : refuse('INVALID', `wait: ${waitMs.message}`);
}
