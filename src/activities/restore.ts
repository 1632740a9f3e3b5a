/** After a restore: the verifier's look for a forgotten effect, its recording, and the gate's use of it. */
import type { Context } from '../calls/context.js';
import { findDeleted } from '../ledger/deleted.js';
import { loadLog, type Log } from '../ledger/log.js';
import { forgottenSinceMs, hasGap, latestRestore, listForgotten, lookoutOf, saveLookout } from '../ledger/restores.js';
import type { Db } from '../ledger/tables.js';
import type { Boundary, FailedReading, Reader, Reading } from '../model/connector.js';
import { byId, found, own } from '../model/json.js';
import type { Envelope } from '../model/proof.js';
import type { Restore, Sight, Sighting } from '../model/restore.js';
import type { State } from '../model/state.js';
import type { View } from '../model/view.js';
import { recordable } from '../policies/callers.js';
import { controlledRead } from '../policies/control.js';
import { lookFor, type Search } from '../policies/forgotten.js';
import { digest } from '../policies/kernel/digest.js';
import { awaitedBy } from '../policies/kernel/gate.js';
import { referencesIn } from '../policies/kernel/references.js';
import { standingOf, type Standing } from '../policies/kernel/standing.js';
import { mayStand } from '../policies/kernel/steps.js';
import { awaitsLook, cautionFor, isSuspect, restoreFor, subjectOf, type Caution } from '../policies/restore.js';
import { holdChange, numbersFor } from '../policies/sending.js';
import { signSighting } from '../proof/artifacts.js';
import type { Connections } from './connections.js';
import { move, peek } from './move.js';
import { observer } from './observer.js';

const UNLISTED = '"surety restored" has not got the list of forgotten obligations from Temporal';

class Unread extends Error {
  constructor(readonly reading: FailedReading) {
    super(reading.detail);
  }
}

function waitingStep({ state, nowMs }: Log, stepId: string): Standing | undefined {
  const step = byId(state.steps, stepId);
  const standing = step && standingOf(state, step, nowMs);
  return standing && awaitsLook(standing, nowMs) ? standing : undefined;
}

async function restoreOf(db: Db, { tenant, id, parent }: State): Promise<Restore | undefined> {
  const restore = await latestRestore(db);
  return restore && restoreFor(restore, await forgottenSinceMs(db, tenant, parent ? [id, parent.job] : [id]));
}

/** `undefined` unless the step is at the gate of a ledger that may have forgotten its send. */
export async function cautionAt(
  db: Db,
  log: Log,
  standing: Standing,
  boundary: Boundary,
): Promise<Caution | undefined> {
  const { state, row, nowMs } = log;
  const restore = awaitedBy(standing, nowMs) === 'gate' ? await restoreOf(db, state) : undefined;
  if (!restore) return undefined;
  const job = state.parent && (await loadLog(db, { tenant: row.tenant, id: state.parent.job }, { now: () => nowMs }));
  if (!isSuspect(state, restore, job?.state)) return undefined;
  const caution = cautionFor(state, standing, boundary, await lookoutOf(db, row, standing.step.id));
  if (caution.then === 'hold' && caution.lookout) await saveLookout(db, row, standing.step.id, caution.lookout);
  return caution;
}

/** The verifier's part. `null`: not yet, or not any more. The move stays on the agenda for as long as it is needed. */
export async function lookAfterRestore(
  context: Context,
  readers: Connections<Reader>,
  workflowId: string,
  stepId: string,
): Promise<Envelope | null> {
  const log = await peek(context, workflowId);
  const [standing, restore] = [waitingStep(log, stepId), await restoreOf(context.ledger, log.state)];
  const sight = standing && restore && (await search(context, readers, log, standing, restore));
  if (!sight) return null;
  const { tenant, id } = log.row;
  const about = { ledger: context.ledger.id, obligation: { tenant, id }, step: stepId, restoredAtMs: restore.atMs };
  return signSighting({ ...about, subject: subjectOf(found(standing.intent, 'intent')), sight }, context.keys.signer());
}

async function search(
  context: Context,
  readers: Connections<Reader>,
  { state, vault, nowMs }: Log,
  standing: Standing,
  restore: Restore,
): Promise<Sight | undefined> {
  const { step, spec } = standing;
  const outside = observer(context, readers, state.tenant);
  const connectors = [spec.connector, ...spec.contract.flatMap(({ connector }) => connector ?? [])];
  const reads = connectors.map(outside.readsOf);
  // A request that left just before the restore has this long to land and to show.
  const timeoutMs = own(context.config.connectors, spec.connector)?.timeoutMs ?? 0;
  const readyAtMs = restore.atMs + timeoutMs + Math.max(...reads.map((it) => ('lagMs' in it ? it.lagMs : 0)));
  if (nowMs < readyAtMs) return undefined;

  // A read that does not ask for the key is the same for every key.
  const readings = new Map<string, Reading>();
  const read: Search['read'] = async (clause, bindings) => {
    const asked = digest([spec.contract.indexOf(clause), referencesIn(clause.read).map((name) => bindings[name])]);
    const reading =
      readings.get(asked) ??
      (
        await controlledRead(spec, clause, bindings, (values) =>
          outside.read(clause.connector ?? spec.connector, clause.read, values, numbersFor(state, step)),
        )
      ).reading;
    readings.set(asked, reading);
    if (reading.ok) return reading;
    throw new Unread(reading);
  };
  async function hasWritten(id: string): Promise<boolean> {
    const ref = { tenant: state.tenant, id };
    const earlier = await loadLog(context.ledger, ref, context);
    if (earlier) return earlier.state.steps.some(({ effects }) => effects.some(mayStand));
    const deleted = await findDeleted(context.ledger, ref);
    return deleted !== undefined && !deleted.leftNothing;
  }
  const { ledger } = context;
  const isListed = (await latestRestore(ledger))?.clearedAtMs !== null;
  const isWhole = isListed && !(await hasGap(ledger));
  const forgotten: Search['forgotten'] = async () => {
    if (!isListed) throw new Unread({ ok: false, reason: 'unreachable', detail: UNLISTED });
    return isWhole ? listForgotten(ledger, state.tenant) : undefined;
  };
  const isNew =
    isWhole &&
    state.openedAtMs >= restore.atMs &&
    (await forgottenSinceMs(ledger, state.tenant, [state.id])).length === 0;
  try {
    const sight = await lookFor({ state, vault, standing, restore, nowMs, read, hasWritten, forgotten, isNew });
    return sight.outcome === 'absent' && reads.some(({ kind }) => kind === 'eventual') ? { outcome: 'unseen' } : sight;
  } catch (error) {
    if (!(error instanceof Unread)) throw error;
    const isPatient = nowMs < Math.max(readyAtMs, step.changedAtMs) + spec.patienceMs;
    if (error.reading.reason === 'unreachable' && isPatient) return undefined;
    return { outcome: 'unknown', why: `its read failed (${recordable(error.message, state, vault)})` };
  }
}

/** Its signature has been checked. The gate decides what follows from it. */
export async function recordSighting(context: Context, workflowId: string, sighting: Sighting): Promise<View> {
  const { ledger, obligation, step, restoredAtMs, subject, sight } = sighting;
  const { view } = await move(context, workflowId, {
    async decide(log, _locked, db) {
      const { row } = log;
      const standing = waitingStep(log, step);
      const isOurs = ledger === context.ledger.id && obligation.tenant === row.tenant && obligation.id === row.id;
      if (!isOurs || !standing?.intent || subjectOf(standing.intent) !== subject) return;
      if ((await latestRestore(db))?.atMs !== restoredAtMs) return;
      const askedAtSeq = (await lookoutOf(db, row, step))?.askedAtSeq;
      await saveLookout(db, row, step, { subject, sight, askedAtSeq });
      log.append(holdChange(standing.step, undefined));
    },
  });
  return view;
}
