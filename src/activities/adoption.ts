/** What reaches an obligation straight from Temporal: its start, wake-ups, proposals and cancellation. */
import { noteTargets, transaction } from '../calls/commit.js';
import type { Context } from '../calls/context.js';
import { openObligation, type Taken } from '../calls/opening.js';
import { isListedCall } from '../ledger/calls.js';
import { loadLog, type Log } from '../ledger/log.js';
import { noteRun } from '../ledger/obligations.js';
import type { Db } from '../ledger/tables.js';
import { refuse, succeed, type Outcome, type Refusal } from '../model/codes.js';
import { SIGNAL_CALLER } from '../model/events.js';
import { NAME_RULE } from '../model/limits.js';
import { refOf, workflowIdOf, type Ref } from '../model/principal.js';
import type { NewRun, Repeat, StartInput, View } from '../model/view.js';
import { recordable, recordRefusal } from '../policies/callers.js';
import { decideCancellation, TEMPORAL_CALLER } from '../policies/interruption.js';
import { standings } from '../policies/kernel/standing.js';
import { isCall } from '../policies/kernel/steps.js';
import { differingFields } from '../policies/once.js';
import { takesSensitiveInput } from '../policies/opening.js';
import { decideProposal } from '../policies/renegotiation.js';
import { settle } from '../policies/settle.js';
import { grantNext } from '../policies/succession.js';
import { leftNothing } from '../policies/tools.js';
import { parseRenegotiation, parseStartInput } from '../schemas/temporal.js';
import { conflictOutcome, outcomeOf } from '../views/calls.js';
import { viewOf } from '../views/status.js';
import { openDueCalls } from './jobs.js';
import { change, conclude, move } from './move.js';
import { lockContenders } from './succession.js';

const ID_RULE = `The workflow id must be ID, or TENANT/ID outside the default tenant. Each is ${NAME_RULE}.`;

interface Adopted {
  log: Log;
  view: View;
}

/** Takes up the obligation that has this id, or opens it from `input`, and gives it to its first agent. */
export async function adopt(
  context: Context,
  workflowId: string,
  input: unknown,
  { runId, follows }: Partial<NewRun> = {},
): Promise<Outcome<Adopted> | Repeat> {
  const ref = refOf(workflowId);
  if (!ref) return refuse('INVALID', ID_RULE);
  const signer = context.keys.signer();
  const start = parseStartInput(input);
  const { result } = await transaction(context, async (db, touched): Promise<Outcome<Adopted> | Repeat> => {
    const followed = start.ok && follows !== undefined && (await stillRepeats(context, db, ref, follows, start.value));
    if (followed) return repeatOf(refuse('ALREADY_EXISTS', `It repeats "${follows}".`), followed);
    // No agent holds a call, so its run need not read them all.
    const contenders = !start.ok && (await isListedCall(db, ref)) ? undefined : await lockContenders(db, ref);
    const opened = start.ok
      ? await openObligation(context, db, { ...ref, ...start.value, by: TEMPORAL_CALLER, signer })
      : undefined;
    if (opened && !opened.ok)
      return opened.taken ? repeatOf(refuse(opened.code, opened.message), opened.taken) : opened;
    const log = opened?.value.log ?? (await loadLog(db, ref, { now: context.now, lock: true, signer }));
    const malformed = start.ok ? undefined : start;
    if (!log) return malformed ?? refuse('NOT_FOUND', ID_RULE);
    // The `api` starts a run with no input, and so does continue-as-new.
    const conflict = input === null || input === undefined ? undefined : (opened?.value.conflict ?? malformed);
    if (conflict && malformed)
      log.append(
        recordRefusal(log.state, TEMPORAL_CALLER, 'start', {
          ...malformed,
          message: 'The input of a start was malformed.',
        }),
      );
    touched.push(log);
    settle(log.state, log.nowMs, log.append, { quietly: true });
    // Nearly every run begins with this, and here it saves a turn of the workflow.
    if (contenders && log.state.epoch === 0) grantNext(log.state, contenders, undefined, log.nowMs, log.append);
    // The target is part of a request for approval, which would otherwise be raised without it and then again.
    if (!log.state.targets) noteTargets(context, log);
    // No agent acts on a call, so nothing would ask for its run.
    if (runId !== undefined && workflowId === workflowIdOf(ref) && !isCall(log.state)) await noteRun(db, ref, runId);
    const view = await conclude(context, db, log);
    // Another input's outcome must not pass for this one's. The sweep gives an open obligation a new run.
    return conflict ?? succeed({ log, view });
  });
  return result;
}

/** A repeat stays one unless the earlier call left nothing: between two looks, `once` can lapse or be changed. */
async function stillRepeats(
  context: Context,
  db: Db,
  ref: Ref,
  follows: string,
  { kind, input = {} }: StartInput,
): Promise<Taken | undefined> {
  const taker = await loadLog(db, { ...ref, id: follows }, context);
  // An obligation that has been given this id meanwhile needs the run.
  if (!taker || leftNothing(taker.state, taker.nowMs) || (await loadLog(db, ref, context))) return undefined;
  const { definition } = taker.state;
  // Anyone who reaches the namespace can name a call, and must learn no more than a repeat of it would.
  const isSame = definition.kind === kind && differingFields(taker, input).length === 0;
  return isSame && !takesSensitiveInput(definition) ? { taker, input } : undefined;
}

function repeatOf(refusal: Refusal, { taker, input }: Taken): Refusal | Repeat {
  const { state, nowMs } = taker;
  if (!state.definition.tool) return refusal;
  const differing = differingFields(taker, input);
  const call = differing.length > 0 ? conflictOutcome(taker, differing) : outcomeOf(taker, true);
  return { ...refusal, earlier: { ...viewOf(state, standings(state, nowMs), false, nowMs), agenda: [], call } };
}

export async function settleNow(context: Context, workflowId: string): Promise<View> {
  return (await move(context, workflowId, { decide: (log, _locked, db) => openDueCalls(context, db, log) })).view;
}

export function cancel(context: Context, workflowId: string): Promise<View> {
  return change(context, workflowId, ({ state, append }) =>
    append(decideCancellation(state, context.config.temporal.cancel)),
  );
}

export async function propose(
  context: Context,
  workflowId: string,
  signalled: unknown,
): Promise<View & { refused?: Refusal }> {
  const parsed = parseRenegotiation(signalled);
  const { view, result: refused } = await move(context, workflowId, {
    decide({ state, vault, nowMs, append }): Refusal | undefined {
      const decision = parsed.ok
        ? decideProposal(state, parsed.value, { by: SIGNAL_CALLER, isAgent: false, vault, nowMs })
        : parsed;
      const refusal = decision.ok ? undefined : { ...decision, message: recordable(decision.message, state, vault) };
      if (decision.ok) append(decision.value);
      if (refusal) append(recordRefusal(state, SIGNAL_CALLER, 'renegotiate', refusal));
      return refusal;
    },
  });
  return { ...view, refused };
}
