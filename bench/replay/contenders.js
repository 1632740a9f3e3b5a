// Each contender opens a desk for one run. Its `call(write, agent, callId)` gives `{status, repeated?, id?}`.
import { hash } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ApplicationFailure, Client, Connection, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { findTemporalCli } from '../../src/tooling/dev/temporal-cli.js';
import { launchTemporal, temporalPorts } from '../../src/tooling/dev/temporal-server.js';
import { createWorld } from '../../test/support/world.js';
import { fulfils, recordsOf, send, WRITES } from './airline.js';
import { TOOLS } from './tools.js';

const MAX_WAITS = 5;

/** It believes the reply, and tries once more if there is none. */
function unprotected() {
  const open = (url) => ({
    async call(write) {
      const status = (await send(url, write)) || (await send(url, write));
      return { status: status === 200 ? 'done' : 'rejected' };
    },
  });
  return { open };
}

/** The real `api`, gate, HTTP connector and verifier, on a virtual clock so that waiting costs nothing. */
function surety() {
  async function open(baseUrl, writes) {
    const airline = { type: 'http', baseUrl, boundary: 'none', reads: 'consistent' };
    const world = await createWorld({ config: { connectors: { airline } } });
    for (const tool of TOOLS) if (writes.some((it) => it.tool === tool.kind)) await world.apply(tool);
    const agents = {};
    async function call({ tool, input }, name, requestId) {
      const agent = (agents[name] ??= await world.addAgent(name, []));
      const first = await agent.call('callTool', { name: tool, input, job: 'conversation', requestId });
      if (!first.ok) return { status: 'invalid' };
      const { id, repeated } = first.value;
      let { status } = first.value;
      for (let waits = 0; status === 'pending' && waits <= MAX_WAITS; waits++) {
        await (waits === 0 ? world.run() : world.advance('1m'));
        ({ status } = await agent.must('readCall', { id }));
      }
      return { status, repeated, id };
    }
    return { call, close: () => world.close() };
  }
  return { open };
}

/** A workflow for each call, named after its input, or after the call where it only sets a state. */
async function temporal() {
  const telemetryOptions = { logging: { filter: { core: 'ERROR', other: 'ERROR' } } };
  Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions, shutdownSignals: [] });
  const [stateDir, { port, httpPort }] = [mkdtempSync(join(tmpdir(), 'surety-replay-')), await temporalPorts(true)];
  const server = await launchTemporal({ cli: await findTemporalCli(), stateDir, port, httpPort, namespace: 'default' });
  await server.ready;
  const address = `127.0.0.1:${port}`;
  const [native, connection] = await Promise.all([
    NativeConnection.connect({ address }),
    Connection.connect({ address }),
  ]);
  const countFulfilling = async (url, write) => (await recordsOf(url, write)).filter((it) => fulfils(it, write)).length;
  const workflowsPath = fileURLToPath(new URL('workflows.js', import.meta.url));
  const taskQueue = 'replay';
  const worker = await Worker.create({
    connection: native,
    taskQueue,
    workflowsPath,
    activities: { send, countFulfilling },
  });
  const running = worker.run();
  const { workflow } = new Client({ connection });

  const open = (url) => ({
    async call({ tool, input }, _agent, callId) {
      const { sets, list } = WRITES[tool];
      const id = hash('sha256', JSON.stringify([url, tool, sets ? callId : input]));
      const args = [url, { tool, input }, list !== undefined];
      const options = { taskQueue, workflowId: id, workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY', args };
      const repeated = await workflow.start('writeAndReadBack', options).then(
        () => false,
        (error) => error instanceof WorkflowExecutionAlreadyStartedError || Promise.reject(error),
      );
      const refusal = (error) => (error.cause instanceof ApplicationFailure ? 'rejected' : Promise.reject(error));
      return { status: await workflow.getHandle(id).result().catch(refusal), repeated, id };
    },
  });
  async function close() {
    worker.shutdown();
    await running;
    await Promise.all([native.close(), connection.close()]);
    await server.stop();
    rmSync(stateDir, { recursive: true });
  }
  return { open, close, atOnce: 16 };
}

export const CONTENDERS = { unprotected, temporal, surety };
