/** Takes a step through the gate, sends once, and records the reply. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../calls/context.js';
import { takeParsed } from '../calls/parsed-values.js';
import { loadLog, type Log, readEntry } from '../ledger/log.js';
import { postponeSweep } from '../ledger/obligations.js';
import type { BlockerCode } from '../model/codes.js';
import type { Reply, Writer } from '../model/connector.js';
import { connectorOfTool } from '../model/declared-tool.js';
import { found, type JsonObject, mustFind } from '../model/json.js';
import { MAX_THROTTLE_WAIT_MS, SWEEP_GRACE_MS } from '../model/limits.js';
import type { Move, View } from '../model/view.js';
import { awaitedBy } from '../policies/kernel/gate.js';
import { standingOf } from '../policies/kernel/standing.js';
import { sendAtMs } from '../policies/planning/backoff.js';
import { comeBackInMs, describeBusy, wasTurnedAway } from '../policies/planning/pacing.js';
import { decideReply, holdChange, locatedIn } from '../policies/sending.js';
import { settleNow } from './adoption.js';
import { stopReturnedCall } from './call-stops.js';
import { checkOnward } from './checked-logs.js';
import { refreshCandidate } from './checks.js';
import { type Connection, type Connections, describeFailure } from './connections.js';
import { type Admitted, type AtGate, type Attempt, type Claiming, passGate, peekAtGate } from './gate.js';
import { change, move } from './move.js';
import { takeLocated } from './ownership.js';
import type { Busy, Pass } from './throttle.js';

const REPLY_RETRY_WAITS_MS = [100, 500, 2000, 5000, 5000, 10_000, 10_000, 15_000, 15_000];

interface ShortCuts {
  /** If it has only just been read. */
  atGate?: AtGate;
  /** Called with the claim's view, just before an acknowledgement is recorded. */
  onAcknowledged?: (claimed: View) => void;
}

export async function execute(
  context: Context,
  writers: Connections<Writer>,
  workflowId: string,
  stepId: string,
  { atGate, onAcknowledged }: ShortCuts = {},
): Promise<View> {
  const { seen, standing } = atGate ?? (await peekAtGate(context, workflowId, stepId));
  if (!standing?.intent) return settleNow(context, workflowId);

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

  const attempt = { workflowId, seen, stepId, connection: { ...connection, name: connector } };
  const isDue = awaitedBy(standing, seen.nowMs) === 'gate' && seen.nowMs >= sendAtMs(standing);
  if (!isDue) return (await passGate(context, attempt)).view;
  const busy = (): Promise<View> => hold('CONNECTOR_BUSY', describeBusy(connector));
  let pass: Pass | Busy | undefined;
  try {
    pass = await connection.throttle?.enter(context.now, busy);
  } catch (error) {
    return hold('CONNECTOR_UNAVAILABLE', describeFailure(error, 'orchestrator'));
  }
  if (!pass || 'end' in pass) return claimAndSend(context, attempt, pass, onAcknowledged);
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

async function claimAndSend(
  context: Context,
  attempt: Attempt,
  pass: Pass | undefined,
  onAcknowledged: ShortCuts['onAcknowledged'],
): Promise<View> {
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
  if (claimed && reply?.class === 'acknowledged') onAcknowledged?.(claimed);
  return recordReply(context, workflowId, found(claiming.admitted, 'claim'), reply ?? unsent);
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
