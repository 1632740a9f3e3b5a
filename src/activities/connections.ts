/** Opens each connector once, and only the side that this role uses. */
import { openConnector } from '../connectors/registry.js';
import { homeOf } from '../connectors/settings.js';
import { servesTenant, type Config } from '../model/config.js';
import type { Connector } from '../model/connector.js';
import { own } from '../model/json.js';
import { InputError } from '../schemas/problems.js';
import { Throttle } from './throttle.js';

export interface Connection<Side> {
  connector: Connector;
  side: Side;
  /** Absent: nothing limits its requests. */
  throttle?: Throttle;
}

export interface Connections<Side> {
  open(name: string, tenant: string): Promise<Connection<Side>>;
  close(): Promise<void>;
}

export function connections<Side extends { close?(): Promise<void> }>(
  config: Config,
  sideOf: (connector: Connector) => Side | Promise<Side>,
): Connections<Side> {
  const opened = new Map<string, Promise<Connection<Side>>>();
  return {
    async open(name, tenant) {
      const settings = own(config.connectors, name);
      if (!settings || !servesTenant(settings, tenant)) {
        throw new InputError(
          `surety.yaml has no connector "${name}" for this tenant. Add it and start the roles again.`,
        );
      }
      const connection =
        opened.get(name) ??
        openConnector(name, settings, config.dir, config.store, config.connectorState).then(async (connector) => ({
          connector,
          throttle: new Throttle(name, settings, homeOf(settings, config).sharedAt),
          side: await sideOf(connector),
        }));
      opened.set(name, connection);
      connection.catch(() => opened.delete(name));
      return connection;
    },
    async close() {
      await Promise.allSettled(
        [...opened.values()].map(async (connection) => {
          const { side, throttle } = await connection;
          await Promise.all([side.close?.(), throttle?.close()]);
        }),
      );
    },
  };
}

/** Only our own messages are recorded: a driver's or a user's module may put credentials in its errors. */
export function describeFailure(error: unknown, role: string): string {
  return error instanceof InputError ? error.message : `It failed; see the ${role}'s log.`;
}
