/** Passes the gate, sends once, and records the reply. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { drawOnBudgets } from '../calls/budgets.js';
import { noteTargets } from '../calls/commit.js';
import type { Context } from '../calls/context.js';
import { digestForms } from '../calls/digests.js';
import { takeParsed } from '../calls/parsed-values.js';
import { lockNames, takeNames } from '../calls/second-undo.js';
import { ALL_CONNECTORS, listPauses } from '../ledger/controls.js';
import { lockControls } from '../ledger/locks.js';
import { loadLog, type Log, readEntry } from '../ledger/log.js';
import { postponeSweep } from '../ledger/obligations.js';
import { findPrincipal } from '../ledger/principals.js';
import { saveLookout } from '../ledger/restores.js';
import type { Db } from '../ledger/tables.js';
import { askForTurn } from '../ledger/turns.js';
import type { BlockerCode } from '../model/codes.js';
import type { Boundary, Reply, Writer } from '../model/connector.js';
import { connectorOfTool } from '../model/declared-tool.js';
import { type Claim, OWN_ACTION, SYSTEM } from '../model/events.js';
import { byId, found, type Json, type JsonObject, mustFind, own } from '../model/json.js';
import { MAX_THROTTLE_WAIT_MS, SWEEP_GRACE_MS } from '../model/limits.js';
import type { StepState } from '../model/state.js';
import type { Move, View } from '../model/view.js';
import { absentInClaim, absentInRequest, describeAbsent } from '../policies/absent-values.js';
import { isActive } from '../policies/callers.js';
import { awaitedBy, claimFor } from '../policies/kernel/gate.js';
import { actionOf, type Intent } from '../policies/kernel/intent.js';
import { beforeReferences } from '../policies/kernel/operation.js';
import { rulesOf } from '../policies/kernel/rules.js';
import { standingOf } from '../policies/kernel/standing.js';
import { isUndo, latestSent, specOf } from '../policies/kernel/steps.js';
import { sendAtMs } from '../policies/planning/backoff.js';
import { comeBackInMs, describeBusy, wasTurnedAway } from '../policies/planning/pacing.js';
import { UnfitValue } from '../policies/queries.js';
import { whyNotRepeated } from '../policies/refusals.js';
import { renderRequest, tryReads } from '../policies/requests.js';
import { describeWithheld } from '../policies/restore.js';
import { decideReply, holdChange, holdOn, lacksKey, locatedIn, numbersFor, withheld } from '../policies/sending.js';
import { selectionsOf, systemOf, turnHold } from '../policies/turns.js';
import { knownValues, withholdText } from '../policies/vault.js';
import { settleNow } from './adoption.js';
import { holdForJob, holdSecondUndo, stopReturnedCall } from './call-stops.js';
import { checkOnward } from './checked-logs.js';
import { refreshCandidate } from './checks.js';
import { type Connection, type Connections, describeFailure } from './connections.js';
import { change, move, peekAtGate } from './move.js';
import { takeLocated } from './ownership.js';
import { cautionAt } from './restore.js';
import type { Busy, Pass } from './throttle.js';

const REPLY_RETRY_WAITS_MS = [100, 500, 2000, 5000, 5000, 10_000, 10_000, 15_000, 15_000];

interface ShortCuts {
  /** The log, if it has only just been read. */
  seen?: Log;
  /** Called with the claim's view, just before an acknowledgement is recorded. Not while reads were told to wait. */
  lookAhead?: (claimed: View) => void;
}

interface Attempt extends ShortCuts {
  workflowId: string;
  seen: Log;
  stepId: string;
  connection: Connection<Writer> & { name: string };
}

/** What the gate admitted, which is known even where its transaction's outcome is not. */
interface Claiming {
  admitted?: Admitted;
}

interface Admitted {
  claim: Claim;
  event: { seq: number; hash: string };
  request: JsonObject;
  locate?: Record<string, string>;
}

export async function execute(
  context: Context,
  writers: Connections<Writer>,
  workflowId: string,
  stepId: string,
  given: ShortCuts = {},
): Promise<View> {
  const seen = given.seen ?? (await peekAtGate(context, workflowId, stepId));
  const step = byId(seen.state.steps, stepId);
  const standing = step && standingOf(seen.state, step, seen.nowMs);
  if (!standing?.intent || !awaitedBy(standing, seen.nowMs)) return settleNow(context, workflowId);

  const hold = (code: BlockerCode, message: string): Promise<View> =>
    change(context, workflowId, ({ state, nowMs, append }) => {
      const held = mustFind(state.steps, stepId);
      // The act may have been withdrawn, or sent by another attempt, while this one waited.
      if (awaitedBy(standingOf(state, held, nowMs), nowMs)) append(holdChange(held, { step: stepId, code, message }));
    });
  const compromise = await compromiseIn(context, seen);
  if (compromise !== undefined) return hold('INTEGRITY_FAILED', compromise);
  const { connector } = standing.intent;
  let connection: Connection<Writer>;
  try {
    connection = await writers.open(connector, seen.state.tenant);
  } catch (error) {
    context.logger.warn({ err: error, connector }, `The connector "${connector}" could not be opened.`);
    const message = `The connector "${connector}" could not be opened. ${describeFailure(error, 'orchestrator')}`;
    return hold('CONNECTOR_UNAVAILABLE', message);
  }
  const fault = await connection.side.ready?.(AbortSignal.timeout(connection.connector.timeoutMs));
  if (fault !== undefined) return hold('CREDENTIAL_UNAVAILABLE', fault);
  const stopped = await refreshCandidate(context, workflowId, seen, standing);
  if (stopped) return stopped;

  const lookAhead = (standing.step.pause?.untilMs ?? 0) > seen.nowMs ? undefined : given.lookAhead;
  const attempt = { workflowId, seen, stepId, lookAhead, connection: { ...connection, name: connector } };
  const isDue = awaitedBy(standing, seen.nowMs) === 'gate' && seen.nowMs >= sendAtMs(standing);
  if (!isDue) return (await passGate(context, attempt)).view;
  const busy = (): Promise<View> => hold('CONNECTOR_BUSY', describeBusy(connector));
  let pass: Pass | Busy | undefined;
  try {
    pass = await connection.throttle?.enter(context.now, busy);
  } catch (error) {
    return hold('CONNECTOR_UNAVAILABLE', describeFailure(error, 'orchestrator'));
  }
  if (!pass || 'end' in pass) return claimAndSend(context, attempt, pass);
  const waitMs = comeBackInMs(context.now() - standing.step.changedAtMs, pass.waitMs, Math.random());
  const view = postponed(await busy(), stepId, context.now() + waitMs);
  await restSweep(context, seen, view);
  return view;
}

/** To the sweep a postponed step is overdue. Woken each time, a backlog would keep the workers from all other work. */
async function restSweep(context: Context, { row: ref }: Log, { seq, agenda }: View): Promise<void> {
  const nextMs = Math.ceil(Math.min(...agenda.map(({ atMs }) => atMs ?? Infinity)));
  if (nextMs === Infinity) return;
  await context.ledger.write(async (db) => {
    const log = await loadLog(db, ref, { now: context.now, lock: true });
    // With news since this view, the sweep must still make sure that the run hears of it.
    if (log?.state.seq !== seq || log.row.nudged) return;
    await postponeSweep(db, ref, log.row.sweep_at_ms, nextMs + MAX_THROTTLE_WAIT_MS + SWEEP_GRACE_MS);
  });
}

/** The ledger does not know when a connector will have room, so the agenda is changed here. */
function postponed(view: View, stepId: string, atMs: number): View {
  const isIt = ({ name, target }: Move): boolean => name === 'execute' && target === stepId;
  return { ...view, agenda: view.agenda.map((it) => (isIt(it) ? { ...it, atMs } : it)) };
}

async function claimAndSend(context: Context, attempt: Attempt, pass: Pass | undefined): Promise<View> {
  const { workflowId } = attempt;
  const claiming: Claiming = {};
  let reply: Reply | undefined;
  let claimed: View | undefined;
  try {
    const { view, result: admitted } = await passGate(context, attempt, claiming);
    if (!admitted) return view;
    claimed = view;
    reply = await send(context, attempt, admitted);
  } catch (error) {
    // With no nonce, a claim that is in the ledger could be another worker's, which did send.
    if (claiming.admitted?.claim.nonce === undefined) throw error;
    context.logger.warn(
      { err: error },
      `The claim on "${claiming.admitted.claim.send}" of "${workflowId}" got no answer.`,
    );
  } finally {
    await pass?.end(reply && { failed: wasTurnedAway(reply), retryAfterMs: reply.retryAfterMs });
  }
  const unsent = { class: 'unsent', summary: 'the ledger did not confirm the claim' } as const;
  if (claimed && reply?.class === 'acknowledged') attempt.lookAhead?.(claimed);
  return recordReply(context, workflowId, found(claiming.admitted, 'claim'), reply ?? unsent);
}

/** Without `claiming` it claims nothing, and sees only to the step's hold and its turn. */
function passGate(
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
      const isKeyless = lacksKey(found(own(context.config.connectors, connection.name), 'connector'), effect);
      const boundary: Boundary = isKeyless ? { kind: 'none' } : connection.connector.boundary;
      const { pauses } = locked;
      const paused = pauses.includes(ALL_CONNECTORS) ? 'all' : pauses.includes(connection.name) && 'connector';
      const stop =
        holdOn(standing, connection.name, { boundary, reads, timeoutMs }, paused) ??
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
          : claimFor(state, standing, { boundary, reads, timeoutMs, moduleDigest }, nowMs);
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

async function send(
  context: Context,
  { seen, connection: { name, connector, side } }: Attempt,
  { claim, request, locate }: Admitted,
): Promise<Reply> {
  try {
    // Past this time the verifier may take the request for lost, so a worker that was held up must not send.
    if (context.now() > claim.sendByMs) return { class: 'unsent', summary: 'the time to send had passed' };
  } catch {
    return { class: 'unsent', summary: 'the clock could not be trusted' };
  }
  try {
    return await side.send(request, {
      key: claim.key,
      ...(locate && { locate }),
      ...(name === connectorOfTool(seen.state.definition.kind) && {
        takeParsed: (values: JsonObject) => takeParsed(context, seen, values),
      }),
      signal: AbortSignal.timeout(connector.timeoutMs),
    });
  } catch {
    return { class: 'unknown', summary: 'the connector failed while sending' };
  }
}

/** Only this attempt knows the reply, so it rides out a short outage of the ledger. Past that, the send is unresolved. */
async function recordReply(
  context: Context,
  workflowId: string,
  { claim, event, locate }: Admitted,
  reply: Reply,
): Promise<View> {
  const located = locatedIn(reply, locate);
  const record = async (): Promise<View> => {
    const { view } = await move(context, workflowId, {
      async decide(log, _, db) {
        // A claim that was rolled back leaves its send's name to the next one.
        const isLast = log.state.hash === event.hash;
        if (!isLast && (await readEntry(db, log.row, event.seq))?.event.hash !== event.hash) return;
        const taken = located && !(await takeLocated(context, db, log, claim.step, located));
        log.append(decideReply(log.state, claim, { ...reply, located, taken }, log.vault));
        if (reply.class === 'unsent') await stopReturnedCall(context, db, log);
      },
    });
    return view;
  };
  for (const waitMs of REPLY_RETRY_WAITS_MS) {
    try {
      return await record();
    } catch (error) {
      context.logger.warn({ err: error }, `The reply to "${claim.send}" of "${workflowId}" could not be recorded yet.`);
      await sleep(waitMs);
    }
  }
  return record();
}

/**
 * Why a log that a compromised key had a part in may send nothing more: the grant or verdict that lets it may be
 * forged, and the effect could never be verified. While no key is compromised, this reads nothing.
 */
async function compromiseIn(context: Context, { row }: Log): Promise<string | undefined> {
  if (!context.keys.trusted().keys.some(({ status, role }) => status === 'compromised' && role !== 'api'))
    return undefined;
  const { fault } = await checkOnward(context, row);
  return fault && `Nothing more is sent. ${fault}`;
}
