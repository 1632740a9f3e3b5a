/** The path of every message about one obligation: lock, decide, append, answer, and wake. */
import { setImmediate } from 'node:timers/promises';
import { findDeleted } from '../ledger/deleted.js';
import { loadLog, type Log } from '../ledger/log.js';
import { findPrincipal } from '../ledger/principals.js';
import type { Db } from '../ledger/tables.js';
import type { CallName } from '../model/calls.js';
import { refuse, succeed, type Outcome, type Refusal, type RefusalCode } from '../model/codes.js';
import type { Decision } from '../model/events.js';
import { found } from '../model/json.js';
import type { Principal } from '../model/principal.js';
import { fenceRefusal, noSuchObligation, recordRefusal, type Sender } from '../policies/callers.js';
import { onlyDue } from '../policies/planning/run.js';
import { oversees } from '../policies/sight.js';
import { describeDeleted } from '../views/deleted.js';
import { commit, concernsWorkflow, transaction } from './commit.js';
import { ACCEPTED, type ApiContext } from './context.js';
import { noteStrike } from './principal-status.js';
import { NoRoom, requireRoom } from './room.js';

/** Refusals that say something about the caller, and so belong in the story. */
const RECORDED: readonly RefusalCode[] = [
  'FENCED',
  'OUT_OF_SCOPE',
  'IDEMPOTENCY_CONFLICT',
  'UNCHANGED_REPEAT',
  'REQUEST_FROZEN',
  'SELF_APPROVAL',
  'STALE',
  'DEADLINE_PASSED',
];

export interface Message {
  call: CallName;
  caller: Principal;
  id: string;
  epoch?: number;
  /** Whether an agent may send it without holding the obligation. `decide` then checks who it is. */
  outsiders?: boolean;
}

type Decide<T> = (log: Log, sender: Sender, db: Db) => Outcome<T> | Promise<Outcome<T>>;

export async function receive<T>(context: ApiContext, message: Message, decide: Decide<T>): Promise<Outcome<T>> {
  try {
    return await record(context, message, decide);
  } catch (error) {
    if (error instanceof NoRoom) return error.refusal;
    throw error;
  }
}

async function record<T>(context: ApiContext, message: Message, decide: Decide<T>): Promise<Outcome<T>> {
  const { call, id } = message;
  const ref = { tenant: message.caller.tenant, id };
  let step: string | undefined;
  const { result, touched } = await transaction(context, async (db, logs): Promise<Outcome<T>> => {
    const caller = await currentCaller(db, message);
    const log = await loadLog(db, ref, { now: context.now, lock: true });
    if (!log) return missing(db, caller, id);
    const { state, vault, nowMs } = log;
    const fenced =
      caller.role === 'agent' && !message.outsiders ? fenceRefusal(state, caller, message.epoch) : undefined;
    const outcome = fenced ?? (await decide(log, { caller, vault, nowMs }, db));
    await requireRoom(db, log, call, caller);
    if (!outcome.ok && RECORDED.includes(outcome.code)) log.append(recordRefusal(state, caller.name, call, outcome));
    const view = log.added.length > 0 ? await commit(context, db, log, 'signal') : undefined;
    step = view && call === 'act' && concernsWorkflow(log) ? onlyDue('execute', view.agenda, nowMs) : undefined;
    if (step !== undefined) {
      // The signal travels during the commit, for which the run will wait at the row's lock.
      context.wake(ref, { act: { step, runId: log.row.run_id } });
      // It leaves in the next turn of the event loop, which SQLite's commit would put off.
      await setImmediate();
    }
    logs.push(log);
    return outcome;
  });
  if (step === undefined && touched.some(concernsWorkflow)) context.wake(ref);
  if (!result.ok && result.code === 'OUT_OF_SCOPE' && message.caller.role === 'agent')
    await noteStrike(context, message.caller, 'out_of_scope');
  return result;
}

/** No fence stops an agent that holds no grant, so a quarantine must come wholly before its message or after it. */
async function currentCaller(db: Db, { caller, outsiders }: Message): Promise<Principal> {
  return outsiders && caller.role === 'agent' ? found(await findPrincipal(db, caller, 'share'), 'caller') : caller;
}

async function missing(db: Db, caller: Principal, id: string): Promise<Refusal> {
  const deleted = oversees(caller) ? await findDeleted(db, { tenant: caller.tenant, id }) : undefined;
  return deleted ? refuse('NOT_FOUND', describeDeleted(deleted)) : noSuchObligation(id);
}

/** For a message whose only answer is that it was taken. */
export function accept(
  context: ApiContext,
  message: Message,
  decide: (log: Log, sender: Sender, db: Db) => Decision | Promise<Decision>,
): Promise<Outcome<{ accepted: true }>> {
  return receive(context, message, async (log, sender, db) => {
    const decision = await decide(log, sender, db);
    if (!decision.ok) return decision;
    log.append(decision.value);
    return ACCEPTED;
  });
}

/** Reads without a lock. A fenced agent's read is refused, and recorded, like any other call of its. */
export async function read<T>(
  context: ApiContext,
  message: Message,
  report: (log: Log) => Outcome<T> | Promise<Outcome<T>>,
): Promise<Outcome<T>> {
  const { caller, id, outsiders } = message;
  const log = await loadLog(context.ledger, { tenant: caller.tenant, id }, context);
  if (!log) return missing(context.ledger, caller, id);
  const fenced = caller.role === 'agent' && !outsiders ? fenceRefusal(log.state, caller) : undefined;
  return fenced ? receive<T>(context, message, () => fenced) : report(log);
}

/** A commitment is made only to someone who can be told of it, within the same tenant. */
export async function checkPeers(db: Db, tenant: string, peers: string[]): Promise<Outcome<undefined>> {
  for (const name of new Set(peers)) {
    const peer = await findPrincipal(db, { tenant, name });
    if (peer?.role === 'auditor')
      return refuse('INVALID', `"${name}" is an auditor, who cannot answer as a peer. Name another.`);
    if (peer && peer.role !== 'agent') continue;
    const message = `The peer "${name}" is not registered in this tenant. Add it with: surety principal add ${name} --role peer`;
    return refuse('INVALID', message);
  }
  return succeed(undefined);
}
