/** The gate's transaction, which claims a send, holds it or gives the step its turn. Nothing here calls outside. */
import { randomUUID } from 'node:crypto';
import { drawOnBudgets } from '../calls/budgets.js';
import { noteTargets } from '../calls/commit.js';
import type { Context } from '../calls/context.js';
import { digestForms } from '../calls/digests.js';
import { lockNames, takeNames } from '../calls/second-undo.js';
import { ALL_CONNECTORS, listPauses } from '../ledger/controls.js';
import { lockControls } from '../ledger/locks.js';
import { loadLog, type Log } from '../ledger/log.js';
import { findPrincipal } from '../ledger/principals.js';
import { saveLookout } from '../ledger/restores.js';
import type { Db } from '../ledger/tables.js';
import { askForTurn } from '../ledger/turns.js';
import type { Boundary, Writer } from '../model/connector.js';
import { type Claim, OWN_ACTION, SYSTEM } from '../model/events.js';
import { byId, found, type Json, type JsonObject, mustFind, own } from '../model/json.js';
import type { StepState } from '../model/state.js';
import type { View } from '../model/view.js';
import { absentInClaim, absentInRequest, describeAbsent } from '../policies/absent-values.js';
import { isActive } from '../policies/callers.js';
import { awaitedBy, claimFor } from '../policies/kernel/gate.js';
import { actionOf, type Intent } from '../policies/kernel/intent.js';
import { beforeReferences } from '../policies/kernel/operation.js';
import { rulesOf } from '../policies/kernel/rules.js';
import { standingOf, type Standing } from '../policies/kernel/standing.js';
import { isUndo, latestSent, specOf } from '../policies/kernel/steps.js';
import { sendAtMs } from '../policies/planning/backoff.js';
import { UnfitValue } from '../policies/queries.js';
import { whyNotRepeated } from '../policies/refusals.js';
import { renderRequest, tryReads } from '../policies/requests.js';
import { describeWithheld } from '../policies/restore.js';
import {
  holdChange,
  holdOn,
  holdUnsentKey,
  keyPlaceOf,
  lacksFence,
  lacksKey,
  numbersFor,
  withheld,
} from '../policies/sending.js';
import { selectionsOf, systemOf, turnHold } from '../policies/turns.js';
import { knownValues, withholdText } from '../policies/vault.js';
import { holdForJob, holdSecondUndo } from './call-stops.js';
import type { Connection } from './connections.js';
import { move, peek, present } from './move.js';
import { cautionAt } from './restore.js';

export interface AtGate {
  seen: Log;
  /** Absent where the gate has nothing to do for the step. */
  standing?: Standing;
}

export interface Attempt {
  workflowId: string;
  seen: Log;
  stepId: string;
  connection: Connection<Writer> & { name: string };
}

/** What the gate admitted, which is known even where its transaction's outcome is not. */
export interface Claiming {
  admitted?: Admitted;
}

export interface Admitted {
  claim: Claim;
  event: { seq: number; hash: string };
  request: JsonObject;
  locate?: Record<string, string>;
}

/** A run is woken for an act before that is committed. So where the gate seems to have nothing to do, this waits for the lock. */
export async function peekAtGate(context: Context, workflowId: string, stepId: string, known?: Log): Promise<AtGate> {
  const first = atGateIn(known ?? (await peek(context, workflowId)), stepId);
  if (first.standing) return first;
  const { ledger, now } = context;
  const locked = await ledger.write((db) => loadLog(db, first.seen.row, { now, lock: true }));
  return atGateIn(present(locked, workflowId), stepId);
}

function atGateIn(seen: Log, stepId: string): AtGate {
  const step = byId(seen.state.steps, stepId);
  const standing = step && standingOf(seen.state, step, seen.nowMs);
  return standing && awaitedBy(standing, seen.nowMs) ? { seen, standing } : { seen };
}

/** Without `claiming` it claims nothing, and sees only to the step's hold and its turn. */
export function passGate(
  context: Context,
  { workflowId, seen, stepId, connection }: Attempt,
  claiming?: Claiming,
): Promise<{ view: View; result: Admitted | undefined }> {
  const name = seen.state.grant?.agent ?? SYSTEM;
  return move(context, workflowId, {
    async first(db, { tenant }) {
      await lockControls(db, 'share');
      const pauses = await listPauses(db);
      const agent = name === SYSTEM ? undefined : await findPrincipal(db, { tenant, name }, 'share');
      return {
        pauses,
        active: agent ? isActive(agent) : name === SYSTEM,
        names: isUndo({ id: stepId }) ? await lockNames(db, seen) : [],
      };
    },
    async decide(log, locked, db) {
      noteTargets(context, log);
      const { state, nowMs } = log;
      const step = mustFind(state.steps, stepId);
      const standing = standingOf(state, step, nowMs);
      // What was locked, opened and refreshed above must be what is admitted here.
      const same =
        state.epoch === seen.state.epoch && step.submission?.seq === mustFind(seen.state.steps, stepId).submission?.seq;
      if (!same || !locked?.active || standing.intent?.connector !== connection.name) return undefined;
      const { effect } = actionOf(standing.spec, standing.intent.action);
      const { reads, timeoutMs, moduleDigest } = connection.connector;
      // The definition may be older than the connector's boundary, so lint has not always seen the two together.
      const declared = found(own(context.config.connectors, connection.name), 'connector');
      const isUnguarded = lacksKey(declared, effect) || lacksFence(declared, effect);
      const boundary: Boundary = isUnguarded ? { kind: 'none' } : connection.connector.boundary;
      const declarations = { boundary, reads, timeoutMs, moduleDigest, keyPlace: keyPlaceOf(declared) };
      const { pauses } = locked;
      const paused = pauses.includes(ALL_CONNECTORS) ? 'all' : pauses.includes(connection.name) && 'connector';
      const stop =
        holdOn(standing, connection.name, declarations, paused) ??
        holdUnsentKey(standing, connection.name, declared) ??
        (await holdForJob(context, db, log, stepId)) ??
        (await holdSecondUndo(context, db, log, stepId, locked.names));
      const caution = stop ? undefined : await cautionAt(db, log, standing, boundary);
      const hold = caution?.then === 'hold' ? caution.hold : stop;
      if (!hold && awaitedBy(standing, nowMs) === 'turn') {
        await takeTurn(db, log, step, standing.intent);
        return undefined;
      }
      log.append(holdChange(step, hold));
      const claim =
        hold || nowMs < sendAtMs(standing) || awaitedBy(standing, nowMs) !== 'gate'
          ? undefined
          : claimFor(state, standing, declarations, nowMs);
      if (!claim || !claiming) return undefined;
      // A role that lacks the ledger's secret could not record the reply, so it must find that out before it sends.
      if (standing.spec.locate) await digestForms(context, db);
      const request =
        absentInClaim(standing, claim, log.vault, connection.connector.escape?.bind(connection.connector)) ??
        requestOf(log, claim, effect, connection);
      if (typeof request !== 'string') {
        if (!(await drawOnBudgets(context, db, log, step))) return undefined;
        const data = { ...claim, nonce: rulesOf(state) >= 2 ? randomUUID() : undefined };
        if (caution?.lookout) await saveLookout(db, log.row, stepId, caution.lookout);
        await takeNames(context, db, log, locked.names);
        const unsent = caution?.then === 'withhold' ? describeWithheld(caution.why) : whyNotRepeated(step);
        if (unsent !== undefined) {
          log.append(withheld(data, unsent, caution?.then !== 'withhold' || undefined));
          return undefined;
        }
        log.append([{ type: 'claimed', data }]);
        const event = { seq: state.seq, hash: state.hash };
        return (claiming.admitted = {
          claim: data,
          event,
          request,
          locate: claim.action === OWN_ACTION ? standing.spec.locate : undefined,
        });
      }
      const message = withholdText(request, knownValues(state, log.vault));
      // A request that has left once cannot be given back to its agent to change.
      const sentBefore = standing.next.next === 'resend' && standing.next.effect.sends.length > 0;
      log.append(
        sentBefore
          ? holdChange(step, { step: stepId, code: 'REQUEST_INVALID', message })
          : [{ type: 'act_voided', data: { step: stepId, code: 'REQUEST_INVALID', message } }],
      );
      return undefined;
    },
  });
}

async function takeTurn(db: Db, { state, vault, nowMs, append }: Log, step: StepState, intent: Intent): Promise<void> {
  const selections = selectionsOf(state, step, intent, vault, nowMs);
  const mine = { tenant: state.tenant, obligation: state.id, step: step.id, selections, held: false };
  const hold = await askForTurn(db, systemOf(state, intent.connector), mine, nowMs, turnHold);
  append(hold ? holdChange(step, hold) : [{ type: 'turn_taken', data: { step: step.id } }]);
}

/** The request in the clear, or why it can never be sent. */
function requestOf(
  { state, vault }: Log,
  claim: Claim,
  template: JsonObject,
  { connector, side }: Connection<Writer>,
): JsonObject | string {
  const read = beforeReferences(template).map((name): [string, Json] => [
    name,
    found(claim.contract.bindings[name], name),
  ]);
  const bindings = vault.openAll({ ...claim.request.bindings, ...Object.fromEntries(read) });
  if (!bindings) return 'A sealed value of the request is missing from the ledger.';
  const step = mustFind(state.steps, claim.step);
  const isFirst = !latestSent(step);
  const escape = connector.escape?.bind(connector);
  const absent = read.length > 0 ? absentInRequest(template, bindings, escape) : undefined;
  if (absent !== undefined) return describeAbsent(absent, 'the request');
  try {
    const request = renderRequest(template, bindings, escape, numbersFor(state, step));
    if (isFirst) tryReads(specOf(state, step), vault.openAll(claim.contract.bindings) ?? {});
    return side.check?.(request) ?? request;
  } catch (error) {
    return error instanceof UnfitValue ? error.message : 'The connector could not build the request from these values.';
  }
}
