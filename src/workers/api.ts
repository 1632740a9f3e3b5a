import { Client, Connection } from '@temporalio/client';
import { serveApi } from '../api/server.js';
import { createBackend } from '../calls/backend.js';
import type { ApiContext } from '../calls/context.js';
import { fillListings } from '../calls/listings.js';
import { runRetention } from '../calls/retention.js';
import type { Config } from '../model/config.js';
import { messageOf } from '../schemas/problems.js';
import { watchChanges } from '../wakeups/changes.js';
import { watchFeeds } from '../wakeups/feeds.js';
import { markApiUp } from '../wakeups/leases.js';
import { keepSchedules, startReconciliation } from '../wakeups/schedules.js';
import { runSweep } from '../wakeups/sweep.js';
import { createWaker } from '../wakeups/waker.js';
import { openContext, type RunningRole } from './context.js';
import { tracedBackend } from './monitor/spans.js';
import { temporalTarget } from './temporal.js';

/** The longest that a connection waits before it tries a Temporal that was down again. */
const MAX_RECONNECT_MS = 2000;

export async function startApi(config: Config): Promise<RunningRole> {
  const base = await openContext('api', config);
  const { connection: options, namespace, identity } = temporalTarget(config, 'api');
  // Lazy, since messages are taken and kept while Temporal is down.
  const connection = Connection.lazy({
    ...options,
    channelArgs: { 'grpc.max_reconnect_backoff_ms': MAX_RECONNECT_MS },
  });
  const client = new Client({ connection, namespace, identity });
  const waker = createWaker(base, client);
  const stopping = new AbortController();
  const ui = process.env.SURETY_TEMPORAL_UI?.replace(/\/+$/, '') || undefined;
  const context: ApiContext = {
    ...base,
    async runUrl(ref) {
      // While Temporal is down, so is the page that the link would open.
      const id = ui && (await waker.locate(ref).catch(() => undefined));
      return id && `${ui}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(id)}`;
    },
    awaitFeed: watchFeeds(base.ledger, stopping.signal),
    awaitChange: watchChanges(base.ledger, stopping.signal),
    wake: waker.wake,
    startReconciliation: (order) => startReconciliation(base, client, order),
  };
  const backend = tracedBackend(createBackend(context), base.ledger.id, base.monitor.traces);
  const server = await serveApi(backend, config.api, context.logger, config);
  await markApiUp(context);
  const sweep = runSweep(context, waker, stopping.signal);
  const retention = runRetention(context, stopping.signal);
  const scheduling = keepSchedules(context, client, stopping.signal);
  const filling = fillListings(context, stopping.signal).catch((error: unknown) =>
    context.logger.error(
      { error: messageOf(error) },
      'Older obligations lack details in lists. The next start tries again.',
    ),
  );
  base.monitor.serving = true;
  return {
    url: server.url,
    async stop() {
      base.monitor.serving = false;
      stopping.abort();
      await server.close();
      await connection.close();
      await Promise.all([sweep, scheduling, retention, filling]);
      await base.close();
    },
  };
}
