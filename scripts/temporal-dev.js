/** The body of temporal-dev.sh. */
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { LOOPBACK } from '../dist/tooling/dev/ports.js';
import { findTemporalCli } from '../dist/tooling/dev/temporal-cli.js';
import { launchTemporal, temporalPorts } from '../dist/tooling/dev/temporal-server.js';
import { stopRequested } from '../dist/workers/shutdown.js';

async function serve() {
  const { values } = parseArgs({ options: { 'free-ports': { type: 'boolean', default: false } } });
  const ports = await temporalPorts(values['free-ports']);
  const server = await launchTemporal({ cli: await findTemporalCli(), stateDir: resolve('.surety'), ...ports });
  await server.ready;
  const stopped = stopRequested();
  console.log(
    `Temporal  ${LOOPBACK}:${ports.port}\nHTTP API  ${LOOPBACK}:${ports.httpPort}\nWeb UI    http://${LOOPBACK}:${ports.uiPort}\nCtrl-C stops it.`,
  );
  const ending = await Promise.race([server.exited, stopped]);
  if (ending !== undefined) throw new Error(`Temporal stopped (${ending}). See .surety/logs/temporal.log.`);
  await server.stop();
}

try {
  await serve();
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
