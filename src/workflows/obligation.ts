import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  defineUpdate,
  log,
  patched,
  setHandler,
  setWorkflowOptions,
  sleep,
  TemporalFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { isObject } from '../model/json.js';
import {
  MAX_BODY_BYTES,
  MAX_BUSY_HISTORY_BYTES,
  MAX_BUSY_HISTORY_EVENTS,
  MAX_LOCAL_TASKS_IN_A_ROW,
  MAX_SIGNAL_BYTES,
  MAX_SIGNALLED_PROPOSALS,
  NAME_PATTERN,
} from '../model/limits.js';
import {
  RENEGOTIATE_SIGNAL,
  STATUS_QUERY,
  WAKE_SIGNAL,
  type StartInput,
  type Summary,
  type View,
} from '../model/view.js';
import { isLocal, Run, type Mail, type Task } from '../policies/planning/run.js';
import { createDisplay } from './display.js';
import { Locals, perform, type Mover } from './moves.js';

const REPEAT_POLL_MS = 5000;

/**
 * Keeps one promise, under the workflow id `ID` or `TENANT/ID`. The ledger says what is true; this decides what
 * happens next, and when: the sentinel's watch, succession, the gate and verification, side by side as each comes due.
 * With no `input` it adopts the obligation that the ledger has under its id.
 */
export async function obligation(input?: StartInput, about?: unknown): Promise<Summary> {
  const mail = listen();
  const root = CancellationScope.current();
  // A cancellation is news for the ledger. The run goes on until the obligation has really ended.
  const summary = await CancellationScope.nonCancellable(() => {
    const scope = new CancellationScope();
    root.cancelRequested.catch(() => {
      if (patched('cancel-the-obligation')) mail.cancelled = true;
      else scope.cancel();
    });
    return scope.run(() => keep(input, followedIn(about), mail, () => root.consideredCancelled));
  });
  if (root.consideredCancelled && summary.status === 'CANCELLED')
    throw new CancelledFailure('The obligation is cancelled.');
  return summary;
}

// A run can last for years, so in a versioned worker it moves to each new build.
setWorkflowOptions(
  () => (workflowInfo().currentDeploymentVersion?.deploymentName ? { versioningBehavior: 'AUTO_UPGRADE' } : {}),
  obligation,
);

async function keep(
  input: unknown,
  follows: string | undefined,
  mail: Mail,
  wasCancelled: () => boolean,
): Promise<Summary> {
  const { workflowId: id, runId, taskTimeoutMs } = workflowInfo();
  // Adoption reads the ledger, which is all that the wake-ups so far ask for.
  mail.woken = false;
  // News comes only with the next workflow task, which a local activity puts off until this one has nearly timed out.
  const sendByMs = wasCancelled() ? 0 : Date.now() + taskTimeoutMs / 2;
  const locals = new Locals();
  const adoption = locals.as('Adopt the obligation').adopt(id, bounded(input, MAX_BODY_BYTES), {
    runId,
    sendByMs,
    follows,
  });
  const show = answerUpdates(id, locals, adoption);
  const adopted = await adoption;
  if ('earlier' in adopted) return follow(adopted.earlier, input, wasCancelled);
  if (!adopted.ok) throw ApplicationFailure.nonRetryable(adopted.message, adopted.code);

  const { view, settings } = adopted.value;
  const run = (show.run = new Run(view, mail));
  const startDue = createStarter({ id, run, settings, locals });
  const timer = new Timer();
  const display = createDisplay(settings);
  setHandler(defineQuery<Summary>(STATUS_QUERY), () => summaryOf(run.view));
  // Temporal passes on only the first cancellation of a run, so one that merely holds makes way for a new run:
  // once it is idle, or else as soon as the hold is lifted.
  const isHeld = (): boolean => wasCancelled() && run.view.blockers.some(({ code }) => code === 'CANCEL_REQUESTED');
  let wasHeld = false;
  // Temporal's SDK can report a local activity after the command that closes the run, and the server refuses that for ever.
  const mayClose = (): boolean => !locals.areOut || !patched('close-after-local-activities');
  const isLifted = (): boolean =>
    wasHeld && !isHeld() && run.view.status === 'OPEN' && run.isCaughtUp && allHandlersFinished() && mayClose();
  const isSpent = (): boolean =>
    run.isIdle ? isHeld() || isLong(settings.maxHistoryEvents) : run.isCaughtUp && isNearLimit();
  const needsNewRun = (): boolean => allHandlersFinished() && isSpent() && mayClose();
  const isOver = (): boolean => run.isOver && allHandlersFinished() && mayClose();
  for (;;) {
    wasHeld ||= isHeld();
    if (isLifted()) return goOn(run.view);
    startDue();
    if (run.isCurrent) display(run.view);
    if (isOver()) return summaryOf(run.view);
    if (needsNewRun()) return goOn(run.view);
    timer.setForNextMove(run);
    await condition(() => run.hasNews || timer.hasFired || needsNewRun() || isLifted() || isOver());
  }
}

/** The second argument is only for the Web UI's first tab. */
function goOn({ kind, title, url }: View): Promise<never> {
  return continueAsNew(null, { kind, title, url });
}

/** A repeated call is answered by the earlier one. While that is open, it asks again in a new run, as the values may come free. */
async function follow(earlier: View, input: unknown, wasCancelled: () => boolean): Promise<Summary> {
  const { id, status, call } = earlier;
  // The earlier call's status must not pass for that of other input.
  if (call?.status === 'conflict') throw ApplicationFailure.nonRetryable(call.message, 'ALREADY_EXISTS', call);
  if (status !== 'OPEN') return summaryOf(earlier);
  if (await condition(wasCancelled, REPEAT_POLL_MS)) throw new CancelledFailure('The earlier call goes on.');
  return continueAsNew(input, { follows: id });
}

function followedIn(about: unknown): string | undefined {
  const follows = isObject(about) ? about.follows : undefined;
  return typeof follows === 'string' && NAME_PATTERN.test(follows) ? follows : undefined;
}

/** The Update `renegotiate` is the signal of that name, but its sender hears of a refusal. */
function answerUpdates(id: string, locals: Locals, adoption: Promise<unknown>): { run?: Run } {
  const show: { run?: Run } = {};
  setHandler(defineUpdate<Summary, [unknown]>(RENEGOTIATE_SIGNAL), (proposal) =>
    CancellationScope.nonCancellable(async () => {
      await adoption;
      const { refused, ...view } = await locals
        .as('Record a proposal')
        .propose(id, bounded(proposal, MAX_SIGNAL_BYTES));
      show.run?.show(view);
      if (refused) throw ApplicationFailure.nonRetryable(refused.message, refused.code);
      return summaryOf(view);
    }),
  );
  return show;
}

function createStarter(mover: Mover): () => void {
  const { run } = mover;
  let bug: unknown;
  let row = { historyLength: 0, tasks: 0 };
  /** Local tasks that follow one another report in one message to Temporal, whose size is limited. */
  function isOneTooMany(): boolean {
    const { historyLength } = workflowInfo();
    row = { historyLength, tasks: historyLength === row.historyLength ? row.tasks + 1 : 1 };
    return row.tasks > MAX_LOCAL_TASKS_IN_A_ROW && patched('pause-between-local-tasks');
  }
  async function start(task: Task): Promise<void> {
    try {
      if (isLocal(task) && isOneTooMany()) await sleep(1);
      run.show(await perform(mover, task));
    } catch (error) {
      // Anyone who reaches the namespace can fail an activity.
      if (error instanceof TemporalFailure) log.warn('A move failed and will be made again.');
      else bug = error;
    }
    run.end(task, Date.now());
  }
  return () => {
    if (bug !== undefined) throw new Error('A move failed in the workflow itself.', { cause: bug });
    for (const task of run.turn(Date.now())) void start(task);
  };
}

/** The run's one durable timer. */
class Timer {
  hasFired = false;
  private set?: { atMs: number; scope: CancellationScope };

  setForNextMove(run: Run): void {
    this.hasFired = false;
    const { next } = run.plan(Date.now());
    if (run.keepsTimer(this.set?.atMs ?? Infinity, next?.atMs ?? Infinity)) return;
    this.set?.scope.cancel();
    this.set = undefined;
    if (!next) return;
    const set = (this.set = { atMs: next.atMs, scope: new CancellationScope() });
    set.scope
      .run(() => sleep(Math.max(1, next.atMs - Date.now()), { summary: `Next: ${next.summary}` }))
      .then(() => {
        if (this.set === set) this.set = undefined;
        this.hasFired = true;
      })
      .catch(() => undefined);
  }
}

/**
 * Handlers only take note: whatever a signal holds, it cannot make one throw. Unknown signals are left unhandled,
 * because with a default handler the SDK throws on a name that begins `__temporal_`, and the run stalls for good.
 */
function listen(): Mail {
  const mail: Mail = { woken: false, acts: [], proposals: [] };
  setHandler(defineSignal<[unknown]>(WAKE_SIGNAL), (step) => {
    if (typeof step === 'string') mail.acts.push(step);
    else mail.woken = true;
  });
  setHandler(defineSignal<[unknown]>(RENEGOTIATE_SIGNAL), (proposal) => {
    if (mail.proposals.length < MAX_SIGNALLED_PROPOSALS) mail.proposals.push(bounded(proposal, MAX_SIGNAL_BYTES));
  });
  return mail;
}

/** Swaps what is too large or too deep to pass on for something small that is refused for its size. */
function bounded(value: unknown, maxLength: number): unknown {
  try {
    if (JSON.stringify([value]).length <= maxLength) return value ?? null;
  } catch {
    // Too deep to measure.
  }
  return { padding: ' '.repeat(maxLength) };
}

/** Unknown signals bring no news, but they too lengthen the history. */
function isLong(maxHistoryEvents: number): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > maxHistoryEvents;
}

/** A run that is never idle must still end. Whatever it has out is safe to make again. */
function isNearLimit(): boolean {
  const { historyLength, historySize } = workflowInfo();
  return (
    (historyLength > MAX_BUSY_HISTORY_EVENTS || historySize > MAX_BUSY_HISTORY_BYTES) && patched('new-run-while-busy')
  );
}

function summaryOf({ seq, agenda, ...summary }: View & { refused?: unknown }): Summary {
  delete summary.refused;
  return summary;
}
