import { DEFAULT_KEY_TABLE, type ConnectorConfig } from '../../model/config.js';
import type { Connector } from '../../model/connector.js';
import { connectorSettings } from '../../schemas/connectors.js';
import { resolvePart } from '../settings.js';
import { postgresReader } from './reader.js';
import { postgresWriter } from './writer.js';

export function postgresConnector(name: string, config: ConnectorConfig): Connector {
  const { boundary, reads, timeoutMs } = config;
  const schema = connectorSettings.postgres;
  return {
    boundary,
    reads,
    timeoutMs,
    writer() {
      const { keyTable = DEFAULT_KEY_TABLE } = resolvePart(name, config, 'settings', schema.pick({ keyTable: true }));
      const { url } = resolvePart(name, config, 'write', schema.shape.write.unwrap());
      return postgresWriter({ url, timeoutMs }, keyTable);
    },
    reader() {
      const { url, rowSecurity = false } = resolvePart(name, config, 'read', schema.shape.read);
      return postgresReader({ url, timeoutMs }, { rowSecurity, primaryOnly: reads.kind === 'consistent' });
    },
  };
}
