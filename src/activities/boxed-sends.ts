/**
 * A send begins in a local activity, which saves two trips through Temporal but holds back the run's timers and signals.
 * So that activity waits only for a moment. A slower send goes on in this process, and a regular activity waits for it.
 * Where the verifier can be asked from here, its first look counts as the end of the send.
 */
import type { Context } from '../calls/context.js';
import type { Log } from '../ledger/log.js';
import { nudgeOne } from '../ledger/obligations.js';
import type { Writer } from '../model/connector.js';
import { byId } from '../model/json.js';
import { MAX_BOXED_AGE_MS, SEND_BOX_MS, SLOTS_WITHOUT_BOX, USUAL_TASK_SLOTS } from '../model/limits.js';
import type { Ask, Move, View } from '../model/view.js';
import { onlyDue, onlyLookFollows } from '../policies/planning/run.js';
import type { Connections } from './connections.js';
import { execute } from './execution.js';
import { peekAtGate } from './gate.js';
import { obligationOf } from './move.js';
import { causeIn } from './setting-aside.js';
import { recordVerdict } from './verdicts.js';

export interface BoxedSends {
  /** `null`: it is left to `finish`, as when it goes on or has failed. `known`: the log, if it has only just been saved. */
  begin(workflowId: string, stepId: string, known?: Log): Promise<View | null>;
  /** Where this process has not begun it, the gate decides afresh. */
  finish(workflowId: string, stepId: string): Promise<View>;
  /** Resolves once no send is under way that only this process could record the reply to. */
  drain(): Promise<unknown>;
}

interface Sending {
  /** `null`: it was not begun. */
  view: Promise<View | null>;
  /** Whether an activity will hand its result to the run. */
  awaited: boolean;
}

export function boxedSends(
  context: Context,
  writers: Connections<Writer>,
  { ask, taskSlots = USUAL_TASK_SLOTS }: { ask?: Ask; taskSlots?: number } = {},
): BoxedSends {
  const sending = new Map<string, Sending>();
  let openBoxes = 0;
  const tails = new Set<Promise<void>>();
  /** For each connector, how many sends have outlasted their box. While there are any, the next would too. */
  const overdue = new Map<string, number>();
  const count = (connector: string, change: number): unknown =>
    overdue.set(connector, (overdue.get(connector) ?? 0) + change);

  function begin(workflowId: string, stepId: string, known?: Log): Promise<View | null> {
    const key = `${workflowId} ${stepId}`;
    if (sending.has(key)) return Promise.resolve(null);
    const box = new AbortController();
    let connector = '';
    let late: string | undefined;
    const timer = setTimeout(() => {
      count((late = connector), 1);
      box.abort();
    }, SEND_BOX_MS);
    const open: typeof writers.open = (name, tenant) => {
      if (overdue.get((connector = name))) box.abort();
      return writers.open(name, tenant);
    };
    async function sendAndLook(): Promise<View | null> {
      const atGate = await peekAtGate(context, workflowId, stepId, known);
      const step = byId(atGate.seen.state.steps, stepId);
      // One that has waited may have killed the worker that last began it, and only a regular activity counts such deaths.
      if (step && atGate.seen.nowMs - step.changedAtMs > MAX_BOXED_AGE_MS) return null;
      let asked: Promise<unknown> | undefined;
      // The request can travel while the reply is committed. Under load the verifier would only have to wait for that.
      function onAcknowledged({ seq, agenda }: View): void {
        if (step && send.awaited && openBoxes <= 1 && onlyLookFollows(step, agenda, context.now()))
          asked = ask?.(workflowId, stepId, seq);
      }
      const sent = await execute(context, { ...writers, open }, workflowId, stepId, { atGate, onAcknowledged });
      // A verdict may end the obligation, and no nudge then reaches its run. So the look needs an activity that waits.
      if (!ask || !send.awaited) return sent;
      return withFirstLook(context, (...look) => asked ?? ask(...look), workflowId, stepId, sent);
    }
    const view = sendAndLook();
    const send = { view, awaited: true };
    sending.set(key, send);

    async function tidyUp(): Promise<void> {
      const [outcome] = await Promise.allSettled([send.view]);
      clearTimeout(timer);
      if (late !== undefined) count(late, -1);
      sending.delete(key);
      if (outcome.status === 'rejected')
        context.logger.warn({ err: outcome.reason }, `A send of "${workflowId}" failed.`);
      if (send.awaited) return;
      // Another orchestrator may have answered the run already, while the reply was still to come.
      await context.ledger.write((db) => nudgeOne(db, obligationOf(workflowId), context.now())).catch(() => undefined);
    }
    const tail = tidyUp().finally(() => tails.delete(tail));
    tails.add(tail);

    const answer = new Promise<View | null>((resolve) => {
      // The regular activity tries again, and its failures are counted.
      view.then((ended) => ended && answerOf(ended, stepId, context.now())).then(resolve, () => resolve(null));
      box.signal.addEventListener('abort', () => {
        send.awaited = false;
        resolve(null);
      });
    });
    if (++openBoxes > taskSlots - SLOTS_WITHOUT_BOX) box.abort();
    return answer.finally(() => (openBoxes -= 1));
  }

  return {
    begin,
    async finish(workflowId, stepId) {
      const send = sending.get(`${workflowId} ${stepId}`);
      // One that is awaited already may be frozen, or its activity has timed out. The gate makes a second attempt safe.
      if (!send || send.awaited) return execute(context, writers, workflowId, stepId);
      send.awaited = true;
      return (await send.view) ?? execute(context, writers, workflowId, stepId);
    },
    drain: () => Promise.all(tails),
  };
}

/** A look that fails here is still on the agenda, and its activity's failures are counted. */
export async function withFirstLook(
  context: Context,
  ask: Ask,
  workflowId: string,
  stepId: string,
  sent: View,
): Promise<View> {
  if (onlyDue('verify', sent.agenda, context.now()) !== stepId) return sent;
  const signed = await ask(workflowId, stepId);
  // No failures are counted on this way, so it is never the verifier that gives up here.
  if (signed === null || causeIn(signed)) return sent;
  const view = await recordVerdict(context, workflowId, signed).catch((error: unknown) => {
    context.logger.warn(
      { err: error },
      `A verdict for "${workflowId}" could not be recorded, so it is asked for again.`,
    );
  });
  if (!view) return sent;
  // A further send of the step gets a later time than this one had, or the run would take it for a move that got nowhere.
  const isAgain = ({ name, target, atMs }: Move): boolean => name === 'execute' && target === stepId && atMs !== null;
  const later = (move: Move): Move => ({ ...move, atMs: Math.max(move.atMs ?? 0, context.now()) });
  return { ...view, agenda: view.agenda.map((move) => (isAgain(move) ? later(move) : move)) };
}

/** The next step may be due at once, and box after box would let no timer or signal in. */
function answerOf(view: View, stepId: string, nowMs: number): View | null {
  const next = onlyDue('execute', view.agenda, nowMs);
  return next !== undefined && next !== stepId ? null : withLookDue(view, nowMs);
}

/** A run's clock stands still during a local activity, so it would set a timer for the look that the reply has made due. */
function withLookDue(view: View, nowMs: number): View {
  const isDue = ({ name, atMs }: Move): boolean => name === 'verify' && atMs !== null && atMs <= nowMs;
  return { ...view, agenda: view.agenda.map((move) => (isDue(move) ? { ...move, atMs: 0 } : move)) };
}
