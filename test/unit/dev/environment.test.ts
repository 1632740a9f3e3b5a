import { expect, test } from '@jest/globals';
import {
  roleEnvironment,
  unsetVariables,
  withDevTemporal,
  withheldFromAgents,
} from '../../../src/tooling/dev/environment.js';

const config = {
  ledger: { url: '${env.LEDGER}', readUrl: '${env.LEDGER_READ}' },
  notices: [{ url: 'http://127.0.0.1', secret: '${env.HOOK}' }],
  adviser: { apiKey: '${env.MODEL}' },
  checks: { unit: { env: { TOKEN: '${env.CHECK}' } } },
  connectors: {
    bank: {
      settings: { baseUrl: '${env.BANK}' },
      write: { headers: { Authorization: 'Bearer ${env.WRITE}' } },
      read: { headers: { Authorization: 'Bearer ${env.READ}' } },
    },
  },
};
const names = ['PATH', 'SURETY_TOKEN', 'LEDGER', 'LEDGER_READ', 'HOOK', 'MODEL', 'CHECK', 'BANK', 'WRITE', 'READ'];
const env = Object.fromEntries(names.map((name) => [name, 'set']));

test.each([
  ['api', ['PATH', 'LEDGER']],
  ['orchestrator', ['PATH', 'LEDGER', 'HOOK', 'MODEL', 'BANK', 'WRITE']],
  ['verifier', ['PATH', 'LEDGER_READ', 'BANK', 'READ']],
  ['runner', ['PATH', 'CHECK']],
])("the %s sees none of the other roles' secrets", (role, expected) => {
  expect(Object.keys(roleEnvironment(role, config, env))).toEqual(expected);
});

test("an agent gets no credential of a provider or the ledger, but keeps addresses and its model's key", () => {
  const files = { settings: { env: { KEY: '${env.SHARED}' }, proxy: '${env.PROXY}' }, write: {}, read: {} };
  const withMcp = { ...config, retention: { secret: '${env.DIGESTS}' }, connectors: { ...config.connectors, files } };
  const withheld = withheldFromAgents(withMcp, {
    ...env,
    SHARED: 'set',
    PROXY: 'set',
    DIGESTS: 'set',
    HOOK: undefined,
  });
  expect(withheld).toEqual(['WRITE', 'READ', 'SHARED', 'LEDGER', 'LEDGER_READ', 'DIGESTS']);
});

test('each variable that is unset or empty is named once', () => {
  expect(unsetVariables(config, env)).toEqual([]);
  expect(unsetVariables(config, { ...env, BANK: undefined, READ: '' })).toEqual(['BANK', 'READ']);
});

test("the user's own cluster settings never reach roles on the dev server", () => {
  const own = {
    PATH: '/bin',
    TEMPORAL_ADDRESS: 'production',
    TEMPORAL_API_KEY: 'key',
    TEMPORAL_NAMESPACE: 'live',
    SURETY_TEMPORAL_HTTP_ADDRESS: 'production:7243',
  };
  expect(withDevTemporal(own, { port: 1, httpPort: 2 }, '/state')).toEqual({
    PATH: '/bin',
    TEMPORAL_ADDRESS: '127.0.0.1:1',
    SURETY_TEMPORAL_HTTP_ADDRESS: '127.0.0.1:2',
    TEMPORAL_CONFIG_FILE: '/state/temporal.toml',
  });
});
