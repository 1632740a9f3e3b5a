/** What the three roles that poll a task queue have in common. */
import { DefaultLogger, NativeConnection, Runtime, Worker, type WorkerOptions } from '@temporalio/worker';
import type { Logger } from 'pino';
import { activitySlots } from '../activities/throttle.js';
import type { Config, Role } from '../model/config.js';
import { WORKER_GRACE_MS } from '../model/limits.js';
import { patiently, type RunningRole } from './context.js';
import type { Monitor } from './monitor/monitor.js';
import { queueOf, temporalTarget } from './temporal.js';
import { HEARTBEAT_EVERY_MS } from './tries.js';

interface WorkerSetup {
  options: (
    connection: NativeConnection,
    namespace: string,
  ) => Partial<WorkerOptions> | Promise<Partial<WorkerOptions>>;
  close: () => Promise<void>;
}

export async function startWorker(
  role: Exclude<Role, 'api'>,
  config: Config,
  { logger, monitor }: { logger: Logger; monitor: Monitor },
  setup: WorkerSetup,
): Promise<RunningRole> {
  Runtime.install({
    // The command that runs the role decides when to stop.
    shutdownSignals: [],
    logger: new DefaultLogger('WARN', ({ level, message, meta }) => {
      // The verifier and the runner have none by design.
      if (message.startsWith('No workflows registered')) return;
      logger[level === 'ERROR' ? 'error' : 'warn'](
        { err: meta?.error as unknown, obligation: meta?.workflowId as unknown },
        message,
      );
    }),
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
  const { connection: options, namespace, identity } = temporalTarget(config, role);
  const connection = await patiently(`Temporal at ${options.address}`, logger, () => NativeConnection.connect(options));
  const worker = await Worker.create({
    connection,
    namespace,
    identity,
    taskQueue: queueOf(config, role),
    maxConcurrentActivityTaskExecutions: activitySlots(config),
    shutdownGraceTime: WORKER_GRACE_MS,
    maxHeartbeatThrottleInterval: 2 * HEARTBEAT_EVERY_MS,
    ...(await setup.options(connection, namespace)),
  });
  // A worker that fails ends the process as an unhandled rejection, and its supervisor starts it again.
  const running = worker.run();
  monitor.serving = true;
  return {
    async stop() {
      monitor.serving = false;
      worker.shutdown();
      await running;
      await connection.close();
      await setup.close();
    },
  };
}
