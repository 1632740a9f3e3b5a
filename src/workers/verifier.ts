import { connections } from '../activities/connections.js';
import { reconcile } from '../activities/reconciliation.js';
import { givenUp } from '../activities/setting-aside.js';
import { activitySlots } from '../activities/throttle.js';
import { afterReply, verify } from '../activities/verification.js';
import type { Config } from '../model/config.js';
import type { VerifierActivities } from '../model/view.js';
import { answering, httpAddress } from './asking.js';
import { openContext, type RunningRole } from './context.js';
import { withTools } from './declared-tools.js';
import { activitySpans, tracedLooks } from './monitor/spans.js';
import { alive, guarded } from './tries.js';
import { startWorker } from './worker.js';

export async function startVerifier(written: Config): Promise<RunningRole> {
  const isAsked = httpAddress() !== undefined;
  const config = await withTools(written);
  const context = await openContext('verifier', config);
  const readers = connections(config, (connector) => connector.reader());
  const look = tracedLooks((id, step) => verify(context, readers, id, step), context.ledger.id, context.monitor.traces);
  const { service, takeOver } = answering(afterReply(context, look));
  const activities: VerifierActivities = {
    reconcile: (order) => alive(() => reconcile(context, readers, order)),
    verify: (id, step) =>
      guarded<unknown>(
        context,
        id,
        () => alive(() => takeOver(id, step) ?? verify(context, readers, id, step)),
        (cause) => Promise.resolve(givenUp(cause)),
      ),
  };
  const interceptors = { activity: activitySpans('verifier', context.ledger.id, context.monitor.traces) };
  // An older server would refuse the worker's polls for these.
  const nexusServices = isAsked ? [service] : [];
  return startWorker('verifier', config, context, {
    options: () => ({
      activities,
      interceptors,
      nexusServices,
      maxConcurrentNexusTaskExecutions: activitySlots(config),
    }),
    async close() {
      await readers.close();
      await context.close();
    },
  });
}
