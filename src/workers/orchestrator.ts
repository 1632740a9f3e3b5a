import { setFlagsFromString } from 'node:v8';
import type { NativeConnection } from '@temporalio/worker';
import { boxedSends } from '../activities/boxed-sends.js';
import { connections } from '../activities/connections.js';
import { orchestratorActivities } from '../activities/orchestrator.js';
import type { Config } from '../model/config.js';
import type { AttributeName, OrchestratorActivities, RunSettings } from '../model/view.js';
import { asking, verifierPlace } from './asking.js';
import { workflowBundle } from './bundle.js';
import { openContext, type RoleContext, type RunningRole } from './context.js';
import { registerTools, withTools } from './declared-tools.js';
import { activitySpans } from './monitor/spans.js';
import { watchAttributes } from './search-attributes.js';
import { queueOf } from './temporal.js';
import { alive, guardedOrchestrator } from './tries.js';
import { startWorker } from './worker.js';

/** Each takes about 130 KB. A run that is not among them is replayed when it wakes. */
const MAX_CACHED_WORKFLOWS = 200;
/** More than is usual, since a run keeps its slot while its send is in the box. */
const TASK_SLOTS = 64;

function runSettings(config: Config, attributes: AttributeName[]): RunSettings {
  const { maxHistoryEvents } = config.temporal;
  return {
    verifierQueue: queueOf(config, 'verifier'),
    runnerQueue: queueOf(config, 'runner'),
    attributes,
    banner: true,
    boxed: true,
    maxHistoryEvents,
  };
}

export interface Orchestrator {
  context: RoleContext;
  /** With no connection to ask, runs get no search attributes. */
  activities: (connection: NativeConnection | undefined, namespace: string) => Promise<OrchestratorActivities>;
  close: () => Promise<void>;
}

/** All but the worker, which is either Surety's own or a team's. */
export async function openOrchestrator(
  written: Config,
  worker: { taskSlots?: number; namespace?: string } = {},
): Promise<Orchestrator> {
  const verifier = verifierPlace(written, worker.namespace);
  const config = await withTools(written);
  const context = await openContext('orchestrator', config);
  await registerTools(context, config.compiled).catch(async (error: unknown) => {
    await context.close();
    throw error;
  });
  const writers = connections(config, (connector) => connector.writer());
  const ask = verifier && asking(verifier, context.logger);
  const sends = boxedSends(context, writers, { ask, taskSlots: worker.taskSlots });
  return {
    context,
    async activities(connection, namespace) {
      const attributes = connection && (await watchAttributes(connection.workflowService, namespace, context.logger));
      const settings = (): RunSettings => runSettings(config, attributes?.() ?? []);
      return guardedOrchestrator(context, orchestratorActivities(context, writers, settings, alive, sends));
    },
    async close() {
      await sends.drain();
      await writers.close();
      await context.close();
    },
  };
}

export async function startOrchestrator(config: Config): Promise<RunningRole> {
  // This reaches only the workflow's thread, which starts later. Its garbage dies young, so it needs little room for it.
  setFlagsFromString('--max-semi-space-size=2');
  const { context, activities, close } = await openOrchestrator(config, { taskSlots: TASK_SLOTS });
  const interceptors = { activity: activitySpans('workflow', context.ledger.id, context.monitor.traces) };
  return startWorker('orchestrator', config, context, {
    options: async (connection, namespace) => ({
      workflowBundle: await workflowBundle(),
      activities: await activities(connection, namespace),
      interceptors,
      maxConcurrentWorkflowTaskExecutions: TASK_SLOTS,
      maxCachedWorkflows: MAX_CACHED_WORKFLOWS,
      // Otherwise a killed orchestrator delays each of its runs by ten seconds.
      stickyQueueScheduleToStartTimeout: '1s',
    }),
    close,
  });
}
