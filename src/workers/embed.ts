/** `surety/worker`: makes a team's own Temporal worker the orchestrator. */
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import type { WorkerOptions, WorkerPlugin } from '@temporalio/worker';
import type { Config } from '../model/config.js';
import { quoted } from '../policies/wording.js';
import { loadConfig } from '../schemas/config.js';
import { resolveEnv } from '../schemas/env.js';
import { InputError } from '../schemas/problems.js';
import { openOrchestrator, type Orchestrator } from './orchestrator.js';

/** What `suretyPlugin` takes. */
export interface SuretyPluginOptions {
  /** The folder of `surety.yaml`. Default: the working directory. */
  dir?: string;
}

/**
 * Adds the orchestrator's activities to one worker, whose workflows must re-export `surety/workflows`.
 * `Worker.create` rejects if that worker could not run obligations. The ledger closes when the worker stops.
 */
export function suretyPlugin({ dir = '.' }: SuretyPluginOptions = {}): WorkerPlugin {
  let opened: Orchestrator | undefined;
  return {
    name: 'surety',
    async configureWorker(options) {
      if (opened) throw new InputError('This plugin has a worker already. Call suretyPlugin() once for each.');
      const config = loadConfig(resolve(dir));
      requireFit(options, config);
      const { connection, namespace = 'default' } = options;
      const orchestrator = await openOrchestrator(config, { namespace });
      const activities = await orchestrator.activities(connection, namespace);
      const clashes = Object.keys(activities).filter((name) => name in (options.activities ?? {}));
      if (clashes.length > 0) {
        await orchestrator.close();
        throw new InputError(
          `Surety needs these activity names, which this worker already uses: ${quoted(clashes)}. Rename yours, or give Surety a worker on a task queue of its own.`,
        );
      }
      opened = orchestrator;
      opened.context.monitor.serving = true;
      return { ...options, activities: { ...options.activities, ...activities }, ...withHostSdk(options) };
    },
    async runWorker(worker, next) {
      try {
        await next(worker);
      } finally {
        await opened?.close();
        opened = undefined;
      }
    },
  };
}

/** Where npm has given Surety another version of the SDK, the bundle must still hold only the host's. */
function withHostSdk({ workflowsPath, bundlerOptions }: WorkerOptions): Pick<WorkerOptions, 'bundlerOptions'> {
  if (!workflowsPath) return {};
  const alias = { '@temporalio/workflow$': createRequire(resolve(workflowsPath)).resolve('@temporalio/workflow') };
  return {
    bundlerOptions: {
      ...bundlerOptions,
      webpackConfigHook(config) {
        Object.assign(config.resolve?.alias ?? {}, alias);
        return bundlerOptions?.webpackConfigHook?.(config) ?? config;
      },
    },
  };
}

/** Each of these would otherwise show only later, as an obligation that never moves. */
function requireFit(options: WorkerOptions, { temporal }: Config): void {
  const { taskQueue, namespace = 'default', dataConverter, workflowsPath, workflowBundle } = options;
  if (taskQueue !== temporal.taskQueue) {
    throw new InputError(
      `This worker polls "${taskQueue}", but the api starts obligations on "${temporal.taskQueue}". Set temporal.taskQueue in surety.yaml to "${taskQueue}".`,
    );
  }
  const written = temporal.namespace && resolveEnv(temporal.namespace, 'temporal.namespace');
  if (written && written !== namespace) {
    throw new InputError(
      `This worker is in the namespace "${namespace}", and surety.yaml names "${written}". Use one.`,
    );
  }
  if (!workflowsPath && !workflowBundle) {
    throw new InputError(`This worker has no workflows. Give it a module with: export * from 'surety/workflows';`);
  }
  if (dataConverter?.payloadCodecs?.length) {
    throw new InputError(
      `This worker has a payload codec, so the verifier could not read its tasks. Run "surety serve orchestrator" on a task queue of its own instead.`,
    );
  }
}
