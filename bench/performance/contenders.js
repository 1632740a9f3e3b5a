// Each contender makes a payment as a `job`, for which it waits for an agent, and as a `tool` that an agent calls.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, connectTools } from '../../dist/client/index.js';
import { loadConfig } from '../../dist/schemas/config.js';
import { withDevTemporal } from '../../dist/tooling/dev/environment.js';
import { freePort } from '../../dist/tooling/dev/ports.js';
import { launchRole, rolesFor } from '../../dist/tooling/dev/role-process.js';
import { ensureKeys, issueOperatorToken } from '../../dist/tooling/setup.js';
import { DEFINITION, tool } from './job.js';

export const BIN = join(import.meta.dirname, '../../dist/cli/main.js');

/** The whole product with its shipped defaults. `taskQueue` lets two installations share the server. */
export async function startSurety(rig, { name = 'Surety', taskQueue = 'surety', ledger, variables } = {}) {
  const dir = join(rig.dir, taskQueue);
  mkdirSync(dir);
  const bank = {
    type: 'http',
    baseUrl: rig.provider,
    boundary: { idempotencyHeader: 'Idempotency-Key', ttl: '24h' },
    reads: 'consistent',
  };
  const connectors = { bank, hung: { ...bank, baseUrl: `${rig.provider}/hung` } };
  writeFileSync(join(dir, 'surety.yaml'), JSON.stringify({ connectors, ledger, temporal: { taskQueue } }));
  const config = loadConfig(dir);
  ensureKeys(config);
  const [token, apiPort] = [await issueOperatorToken(config, 'operator'), await freePort()];
  const env = { ...withDevTemporal(process.env, rig.ports, config.stateDir), ...variables };
  const roles = {};
  await Promise.all(
    rolesFor(config).map(
      async (role) => (roles[role] = await rig.own(await launchRole(role, { bin: BIN, config, env, apiPort }))),
    ),
  );
  const url = `http://127.0.0.1:${apiPort}`;
  const { call } = connect({ url, token });

  async function addAgent(agent, capability, lease = '1h') {
    const added = await call('addAgent', { name: agent, capabilities: [capability], lease });
    const connection = connect({ url, token: added.token });
    await connection.call('heartbeat', {});
    return { ...added, name: agent, call: connection.call };
  }

  await call('apply', { definition: DEFINITION });
  await call('apply', { definition: tool('pay') });
  const payer = await addAgent('payer', 'pay', '30s');
  const { child: agent } = await rig.fork('agent.js', [url, payer.token]);
  const tools = connectTools({ url, token: payer.token });
  const surety = {
    name,
    config,
    url,
    token,
    roles,
    agent,
    call,
    addAgent,
    tools,
    async tool(input) {
      const { id, status } = await tools.call('pay', input);
      if (status !== 'done') throw new Error(`The call for ${input.invoice} is ${status}.`);
      return id;
    },
    // Started and awaited as the baseline is, through the same Temporal client.
    async job(input) {
      const args = [{ kind: DEFINITION.kind, input }];
      const { status } = await rig.temporal.workflow.execute('obligation', {
        taskQueue,
        workflowId: input.invoice,
        args,
      });
      if (status !== 'DISCHARGED') throw new Error(`${input.invoice} ended as ${status}.`);
      return input.invoice;
    },
  };
  return { ...surety, pay: surety.job };
}

export async function startSuretyOnPostgres(rig, options) {
  const ledger = { url: await (await rig.postgres()).createDatabase('ledger') };
  return startSurety(rig, { name: 'Surety on PostgreSQL', taskQueue: 'postgres', ledger, ...options });
}

/** As on a cluster whose HTTP port cannot be used. */
export function startSuretyWithoutHttp(rig) {
  const variables = { SURETY_TEMPORAL_HTTP_ADDRESS: '' };
  return startSurety(rig, { name: 'Surety without the HTTP port', taskQueue: 'grpc', variables });
}

/** Its agent costs nothing: it signals as soon as the workflow waits. */
export async function startBaseline(rig) {
  const [{ child: worker }, { child: verifier }] = await Promise.all(
    ['plain', 'plain-verifier'].map((queue) => rig.fork('plain/worker.js', [queue, rig.address, rig.provider])),
  );
  const waiting = new Map();
  worker.on('message', ({ ready }) => waiting.get(ready)?.());
  const start = (type, input) =>
    rig.temporal.workflow.start(type, { taskQueue: 'plain', workflowId: input.invoice, args: [input] });
  return {
    name: 'Baseline',
    worker,
    roles: { worker, verifier },
    tool: async (input) => (await start('call', input)).result(),
    async job(input) {
      const ready = new Promise((resolve) => waiting.set(input.invoice, resolve));
      const handle = await start('payment', input);
      await ready;
      waiting.delete(input.invoice);
      await handle.signal('act');
      await handle.result();
    },
  };
}
