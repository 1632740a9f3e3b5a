/** Opening a call, and waiting for its outcome. */
import { randomUUID } from 'node:crypto';
import { addCall } from '../ledger/calls.js';
import type { Registered } from '../ledger/definitions.js';
import { findDeleted } from '../ledger/deleted.js';
import { lockValues } from '../ledger/locks.js';
import { loadLog, Log } from '../ledger/log.js';
import { keepEnded } from '../ledger/retention.js';
import type { Db } from '../ledger/tables.js';
import { succeed, type Outcome } from '../model/codes.js';
import type { Definition } from '../model/definition.js';
import { SYSTEM } from '../model/events.js';
import type { Parent } from '../model/jobs.js';
import { found, type JsonObject } from '../model/json.js';
import type { Principal, Ref } from '../model/principal.js';
import { REQUEST_PREFIX, type Deleted } from '../model/retention.js';
import { isUnderWay, type CallOutcome, type CallStatus } from '../model/tools.js';
import { checkFields } from '../policies/fields.js';
import { digest } from '../policies/kernel/digest.js';
import { derivedId, differingFields, differingMarks, erasedIn, hasFreedValues, isPersonal } from '../policies/once.js';
import { callSeenBy } from '../policies/sight.js';
import { isRefusalInDoubt } from '../policies/tools.js';
import { conflictOutcome, earlyOutcome, outcomeOf } from '../views/calls.js';
import { commit } from './commit.js';
import type { ApiContext, Context } from './context.js';
import { digestForms } from './digests.js';
import { lookUpValues, outcomeOrRefusal, repeatOfDeleted, type DeletedRefusal, type Taking } from './once.js';
import { createObligation } from './opening.js';
import { footprint, loadTaker, take } from './takers.js';

interface CallRequest {
  tenant: string;
  by: string;
  tool: Registered;
  input: JsonObject;
  job?: string;
  parent?: Parent;
  requestId?: string;
  alias?: string;
}

export interface OpenedCall {
  log: Log;
  /** Whether the log is an earlier call's. If it is not, the caller must wake its workflow after the commit. */
  repeated: boolean;
  /** With an earlier call: the fields in which this one differs. Any makes it a conflict. */
  differing: string[];
  /** Nothing was opened, as the earlier call keeps the values until its refusal is confirmed. */
  early?: true;
}

/** Opens and saves a call, or finds the one that it repeats, in the caller's transaction. The caller has checked access. */
export async function openCall(
  context: Context,
  db: Db,
  request: CallRequest,
): Promise<{ ok: true; value: OpenedCall } | DeletedRefusal> {
  const { tenant, by, tool, job } = request;
  const { definition } = tool;
  const checked = checkFields(definition.input, request.input, 'input');
  const input = checked.ok ? checked.value : request.input;

  const [requestForms = [], aliasForms = []] = await lockRequestIds(context, db, request);
  const asked = await askedBefore(context, db, request, input, requestForms);
  const erased = asked ? erasedIn(asked).input : [];
  const answerWith = (call: Log | Deleted): Outcome<OpenedCall> =>
    call instanceof Log
      ? succeed({ log: call, repeated: true, differing: erased })
      : repeatOfDeleted(call, definition, input, erased);
  // A request that an earlier version of the tool accepted must not hear that nothing was done.
  if (!checked.ok) return asked ? answerWith(asked) : checked;
  if (asked && erased.length === 0) return answerWith(asked);
  const aliased = await askedBefore(context, db, request, checked.value, aliasForms);
  if (aliased instanceof Log && isUnderWay(outcomeOf(aliased, true))) {
    await take(db, aliased.row, requestForms);
    return succeed({ log: aliased, repeated: true, differing: [] });
  }
  const taking = await lookUpValues(context, db, { ledger: context.ledger.id, tenant, job }, definition, checked.value);
  if (!taking.ok) return taking;
  const { taker, deleted, previous } = taking.value;
  if (deleted) return repeatOfDeleted(deleted, definition, checked.value);
  if (asked && !taker && !footprint(asked).leftNothing) {
    // Only `once` values that were never taken show that this is not the erased request again. Lapsed ones are forgotten.
    const { once } = definition;
    if (!once || previous !== undefined || hasFreedValues(footprint(asked), once, context.now()))
      return answerWith(asked);
  }
  if (taker && isRefusalInDoubt(taker.state, taker.nowMs))
    return succeed({ log: taker, repeated: true, differing: [], early: true });
  const differing = taker ? differingFields(taker, request.input) : [];
  if (taker && differing.length > 0) return succeed({ log: taker, repeated: true, differing });

  const opened = taker
    ? succeed(taker)
    : await createCall(context, db, { ...request, input: checked.value }, taking.value);
  if (!opened.ok) return opened;
  const log = opened.value;
  if (!taker) await commit(context, db, log, by === SYSTEM ? 'sweep' : 'signal');
  else if (job !== undefined) {
    await addCall(db, {
      tenant,
      obligation: log.row.id,
      job,
      tool: definition.kind,
      caller: by,
      repeated: 1,
      at_ms: log.nowMs,
    });
  }
  for (const forms of [requestForms, aliasForms]) await take(db, log.row, forms);
  return succeed({ log, repeated: taker !== undefined, differing });
}

/** An erasure may have dropped the link to earlier calls with these values, whose ids and keys must not be used again. */
async function createCall(context: Context, db: Db, request: CallRequest, taking: Taking): Promise<Outcome<Log>> {
  const { tenant, by, tool, job, parent, input } = request;
  const id = idOf(tool.definition, taking);
  if (!hasPublicValues(tool.definition) || !(await wasDeleted(db, { tenant, id }))) {
    const created = await createObligation(context, db, { tenant, id, by, job, parent, input }, tool, taking);
    if (!created.ok) return created;
    if (created.value) return succeed(created.value);
  }
  return createCall(context, db, request, { ...taking, previous: id });
}

async function wasDeleted(db: Db, ref: Ref): Promise<boolean> {
  await keepEnded(db, ref);
  return (await findDeleted(db, ref)) !== undefined;
}

/** The forms of a request's id and of its alias. Adapters derive those from the input, so they count as personal. */
async function lockRequestIds(context: Context, db: Db, request: CallRequest): Promise<string[][]> {
  const { by, tool, job } = request;
  const digests = [request.requestId, request.alias].map((requestId) =>
    requestId === undefined ? undefined : digest({ by, tool: tool.definition.kind, job, requestId }),
  );
  const given = digests.filter((it) => it !== undefined);
  if (given.length === 0) return [];
  for (const each of given.toSorted()) await lockValues(db, REQUEST_PREFIX + each);
  const formsOf = await digestForms(context, db);
  return digests.map((each) => (each === undefined ? [] : formsOf(each).map((form) => REQUEST_PREFIX + form)));
}

/** Frameworks give one id to different calls, so with other input it is another request. Erased values are not compared. */
async function askedBefore(
  context: Context,
  db: Db,
  { tenant, tool, input }: CallRequest,
  checked: JsonObject,
  forms: string[],
): Promise<Log | Deleted | undefined> {
  const taker = await loadTaker(context, db, tenant, forms);
  if (!taker) return undefined;
  const differing =
    taker instanceof Log ? differingFields(taker, input) : differingMarks(taker, tool.definition, checked);
  const erased = erasedIn(taker).input;
  return differing.every((name) => erased.includes(name)) ? taker : undefined;
}

/**
 * The same values give the same id, and so the same effect key, even in a ledger that was restored from before the
 * first call. But an id is in every proof, so personal values have no part in one.
 */
function idOf(definition: Definition, { digest: values, previous }: Taking): string {
  return derivedId(definition.kind, hasPublicValues(definition) ? found(values, 'digest') : randomUUID(), previous);
}

function hasPublicValues(definition: Definition): boolean {
  return Boolean(definition.once) && !isPersonal(definition);
}

export interface Waiting {
  /** The statuses that are not worth an answer yet. */
  statuses: readonly CallStatus[];
  waitMs: number;
  signal?: AbortSignal;
  /** Who looks on, where it is not the one who makes the call. */
  reader?: Principal;
}

/** Opens a call, as often as it comes too early and there is time left, and waits for its outcome. */
export async function callAndWait(
  context: ApiContext,
  open: () => Promise<Outcome<OpenedCall>>,
  waitMs: number,
  signal?: AbortSignal,
): Promise<Outcome<CallOutcome>> {
  const untilMs = context.now() + waitMs;
  for (;;) {
    const opened = await open();
    if (!opened.ok) return outcomeOrRefusal(opened);
    const { log, repeated, early } = opened.value;
    const { tenant, id } = log.row;
    if (!repeated) context.wake({ tenant, id }, { opened: log.state });
    const waiting = { statuses: ['pending'], waitMs: untilMs - context.now(), signal } as const;
    if (!early) return succeed(await awaitOutcome(context, opened.value, waiting));
    if (waiting.waitMs <= 0 || !(await context.awaitChange({ tenant, id, seq: log.state.seq }, untilMs, signal)))
      return succeed(earlyOutcome(log));
  }
}

/** Answers as soon as the ledger has something else to say, or when the time is up. */
export async function awaitOutcome(
  context: ApiContext,
  { log: first, repeated, differing }: OpenedCall,
  { statuses, waitMs, signal, reader }: Waiting,
): Promise<CallOutcome> {
  if (differing.length > 0) return conflictOutcome(first, differing);
  const untilMs = context.now() + waitMs;
  const { tenant, id } = first.row;
  for (let log = first; ; log = found(await loadLog(context.ledger, first.row, context), 'call')) {
    const outcome = outcomeOf(reader ? callSeenBy(reader, log) : log, repeated);
    const waits = statuses.includes(outcome.status) && context.now() < untilMs;
    if (!waits || !(await context.awaitChange({ tenant, id, seq: log.state.seq }, untilMs, signal))) return outcome;
  }
}
