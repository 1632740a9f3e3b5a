import type { Context } from '../calls/context.js';
import { unreachable } from '../connectors/readings.js';
import { secretsIn } from '../connectors/redaction.js';
import { writtenCredentials } from '../connectors/settings.js';
import { ClockSkew } from '../model/clock.js';
import { readsOf } from '../model/config.js';
import type { Reader, Reading, Reads } from '../model/connector.js';
import type { Template } from '../model/definition.js';
import type { Pause } from '../model/finding.js';
import { type JsonObject, own, type Values } from '../model/json.js';
import { UnfitValue } from '../policies/queries.js';
import { renderRequest } from '../policies/requests.js';
import { comeBackInMs, describeBusy } from '../policies/planning/pacing.js';
import { describeFailure, type Connections } from './connections.js';
import type { Ending, Pass } from './throttle.js';

/** The verifier's way to the outside systems. */
export interface Observer {
  /** Never throws: whatever goes wrong is a reading that could not be had. */
  read: (connector: string, template: Template, bindings: Values, numbers?: string[]) => Promise<Reading>;
  readsOf: (connector: string) => Reads;
  /** Those that the reads so far have used, and so that their records may repeat. */
  credentials: () => string[];
  /** How long the next look must wait, if a read so far has said. */
  pause: () => Pause | undefined;
}

export function observer({ config, logger, now }: Context, readers: Connections<Reader>, tenant: string): Observer {
  const used: string[] = [];
  const sides = new Set<Reader>();
  const pauses: Pause[] = [];
  return {
    pause: () =>
      pauses.length > 0
        ? { waitMs: Math.max(...pauses.map((it) => it.waitMs)), busy: pauses.every((it) => it.busy) }
        : undefined,
    credentials: () => secretsIn([...used, ...[...sides].flatMap((side) => side.credentials?.() ?? [])]),
    async read(name, template, bindings, numbers) {
      try {
        const { connector, side, throttle } = await readers.open(name, tenant);
        const settings = own(config.connectors, name);
        if (settings) used.push(...writtenCredentials(name, settings, 'read'));
        sides.add(side);
        const query = renderRequest(template, bindings, connector.escape?.bind(connector), numbers);
        const pass = await throttle?.enter(now);
        if (pass && 'waitMs' in pass) {
          pauses.push({ waitMs: comeBackInMs(0, pass.waitMs, Math.random()), busy: true });
          return unreachable(describeBusy(name));
        }
        const reading = await readOnce(side, query, connector.timeoutMs, pass);
        if (!reading.ok && reading.retryAfterMs) pauses.push({ waitMs: reading.retryAfterMs, busy: false });
        return reading;
      } catch (error) {
        if (error instanceof ClockSkew) throw error;
        if (error instanceof UnfitValue) return { ok: false, reason: 'unreadable', detail: error.message, unfit: true };
        logger.warn({ err: error, connector: name }, `The read side of "${name}" failed.`);
        return unreachable(`The read side of "${name}": ${describeFailure(error, 'verifier')}`);
      }
    },
    readsOf: (name) => readsOf(config, name),
  };
}

async function readOnce(side: Reader, query: JsonObject, timeoutMs: number, pass: Pass | undefined): Promise<Reading> {
  const signal = AbortSignal.timeout(timeoutMs);
  let ending: Ending = { failed: true };
  try {
    const reading = await side.read(query, { signal, beforeNext: pass && (() => pass.another(signal)) });
    ending = reading.ok
      ? { failed: false }
      : { failed: reading.reason === 'unreachable', retryAfterMs: reading.retryAfterMs };
    return reading;
  } finally {
    await pass?.end(ending);
  }
}
