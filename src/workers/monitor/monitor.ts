/** What a role shows of itself. Metrics and traces load their libraries only where they are switched on. */
import type { Logger } from 'pino';
import type { Keys, Context } from '../../calls/context.js';
import type { Ledger } from '../../ledger/tables.js';
import type { Config, Role } from '../../model/config.js';
import type { EventType } from '../../model/events.js';
import type { Traces } from './traces.js';

/** The turning points of an obligation: each gets a log line and a span. */
const NOTABLE: readonly EventType[] = [
  'opened',
  'granted',
  'silence',
  'fenced',
  'handed_over',
  'held',
  'act_voided',
  'claimed',
  'replied',
  'attested',
  'resolved',
  'ended',
];

export interface Monitored {
  role: Role;
  config: Config;
  logger: Logger;
  keys: Keys;
  /** The runner has no ledger, and never reads the time of day. */
  ledger?: Ledger;
  now?: Context['now'];
}

export interface Monitor {
  onAppended: NonNullable<Context['onAppended']>;
  /** Absent: tracing is off. */
  traces?: Traces;
  /** Whether the role has finished starting and is not stopping. */
  serving: boolean;
  /** Sends the spans that are left. */
  close(): Promise<void>;
}

export async function openMonitor(monitored: Monitored): Promise<Monitor> {
  const { role, config, logger } = monitored;
  const port = config.monitoring.ports[role];
  const traces = wantsTraces(process.env) ? (await import('./traces.js')).openTraces(role, logger) : undefined;
  const endpoint =
    port === undefined
      ? undefined
      : await (await import('./endpoint.js')).serveMonitoring(monitored, port, () => monitor.serving);
  const monitor: Monitor = {
    traces,
    serving: false,
    onAppended(state, entries) {
      for (const { event } of entries.filter((it) => NOTABLE.includes(it.event.type))) {
        // Never the event's data, which holds users' text.
        const { type, seq } = event;
        const write = (): void =>
          logger.info({ tenant: state.tenant, obligation: state.id, event: type, seq }, `${state.id}: ${type}`);
        // Writing blocks, so what the commit lets go ahead comes first. But a connector may kill the process.
        if (type === 'claimed') write();
        else setImmediate(write);
        endpoint?.count(event);
        traces?.mark(state, event);
      }
    },
    async close() {
      await Promise.all([endpoint?.close(), traces?.close()]);
    },
  };
  return monitor;
}

function wantsTraces(env: NodeJS.ProcessEnv): boolean {
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === 'true') return false;
  if (env.OTEL_TRACES_EXPORTER) return env.OTEL_TRACES_EXPORTER.split(',').some((name) => name.trim() === 'otlp');
  return Boolean(env.OTEL_EXPORTER_OTLP_ENDPOINT) || Boolean(env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT);
}
