/** The process, from assignment to verdict: each move as the activities that make it. */
import {
  ActivityFailure,
  proxyActivities,
  proxyLocalActivities,
  TimeoutFailure,
  type ActivityOptions,
} from '@temporalio/workflow';
import { MAX_CHECK_TIMEOUT_MS, ROLE_SILENT_MS } from '../model/limits.js';
import type {
  Move,
  OrchestratorActivities,
  RunnerActivities,
  RunSettings,
  VerifierActivities,
  View,
} from '../model/view.js';
import { fitsBox, isLocal, type Run, type Task } from '../policies/planning/run.js';

const RETRY = { initialInterval: '250ms', maximumInterval: '10s' } as const;

/** A worker that dies is noticed by its missing heartbeat. Every activity is safe to run twice. */
const OUTSIDE: ActivityOptions = { startToCloseTimeout: '1h', heartbeatTimeout: '6s', retry: RETRY };

/** Starts a run's local activities, and knows whether any is still out. */
export class Locals {
  private out = 0;

  get areOut(): boolean {
    return this.out > 0;
  }

  as(summary: string): OrchestratorActivities {
    const activities = proxyLocalActivities({ startToCloseTimeout: '10s', retry: RETRY, summary });
    const end = (): void => void (this.out -= 1);
    return new Proxy({} as OrchestratorActivities, {
      get:
        (_, name: string) =>
        (...args: unknown[]): unknown => {
          this.out += 1;
          const result = activities[name]?.(...args);
          // Beside the caller's wait and not before it, since one more step could reorder the commands of a replay.
          result?.then(end, end);
          return result;
        },
    });
  }
}

/** What a run makes its moves with. */
export interface Mover {
  id: string;
  run: Run;
  settings: RunSettings;
  locals: Locals;
}

function regular(summary: string): OrchestratorActivities {
  return proxyActivities<OrchestratorActivities>({ ...OUTSIDE, summary });
}

/** Every activity decides again from the ledger, and returns the view that says what is due next. */
export async function perform(mover: Mover, task: Task): Promise<View> {
  const { id, run, settings, locals } = mover;
  const orchestrator = isLocal(task) ? locals.as(task.summary) : regular(task.summary);
  switch (task.name) {
    // News: someone has written to the ledger, sent a proposal or cancelled the run, or time has run out for something.
    case 'read':
      return orchestrator.settle(id, '');
    case 'propose':
      return orchestrator.propose(id, task.proposal);
    case 'cancel':
      return orchestrator.suretyCancel(id);
    case 'settle':
      return orchestrator.settle(id, task.target);

    // The sentinel records what is overdue, and people are told.
    case 'recordSilence':
      return orchestrator.recordSilence(id, task.target);
    case 'notify':
      return orchestrator.notify(id, task.target);

    // Succession: an agent gets the work only once the one before it is fenced.
    case 'assign':
      return orchestrator.assign(id, task.target);
    case 'fence':
      return orchestrator.fence(id, task.target);
    case 'advise':
      return orchestrator.advise(id, task.target);
    case 'handOver':
      return orchestrator.handOver(id, task.target);

    // The gate lets an act out at most once, after its checks.
    case 'prepare':
      return orchestrator.prepare(id, task.target);
    case 'runCheck':
      return runCheck(mover, task);
    case 'execute':
      // Nothing is awaited before a regular one, since older histories have it ahead of the turn's timer.
      if (!beginsLocally(run, settings)) return orchestrator.execute(id, task.target);
      return (await locals.as(task.summary).suretyExecute(id, task.target)) ?? orchestrator.execute(id, task.target);

    // Verification: another role reads the real system, and only its signed verdict counts.
    case 'verify':
      return verify(mover, task);
  }
}

function beginsLocally({ isMakingOne, view }: Run, { boxed }: RunSettings): boolean {
  return boxed === true && isMakingOne && fitsBox(view);
}

async function verify({ id, settings, locals }: Mover, { target, summary }: Move): Promise<View> {
  const verifier = proxyActivities<VerifierActivities>({ ...OUTSIDE, taskQueue: settings.verifierQueue, summary });
  const signed = await verifier.verify(id, target);
  return locals.as('Record the verdict').recordVerdict(id, signed);
}

async function runCheck({ id, run, settings, locals }: Mover, { target, summary }: Move): Promise<View> {
  const { view, order } = await regular('Order the check').orderCheck(id, target);
  if (!order) return view;
  run.show(view);
  const options = {
    ...OUTSIDE,
    startToCloseTimeout: 2 * MAX_CHECK_TIMEOUT_MS,
    heartbeatTimeout: '15s',
    taskQueue: settings.runnerQueue,
    summary,
  } as const;
  let signed: unknown;
  try {
    signed = await proxyActivities<RunnerActivities>({ ...options, scheduleToStartTimeout: ROLE_SILENT_MS }).runCheck(
      order,
    );
  } catch (error) {
    if (!(error instanceof ActivityFailure && error.cause instanceof TimeoutFailure)) throw error;
    run.show(await locals.as('Record that no runner answers').recordStall(id, target));
    signed = await proxyActivities<RunnerActivities>(options).runCheck(order);
  }
  return regular('Record the check').recordCheck(id, signed);
}
