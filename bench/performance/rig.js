// One Temporal server and one provider, shared by every contender, all on loopback in a temporary folder.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import Database from 'better-sqlite3';
import { freePort } from '../../dist/tooling/dev/ports.js';
import { findTemporalCli } from '../../dist/tooling/dev/temporal-cli.js';
import { launchTemporal } from '../../dist/tooling/dev/temporal-server.js';
import { sizeHeap, STAY_WARM } from '../../dist/workers/roles.js';
import { startPostgres } from '../../test/support/postgres.js';

/** So that a benchmark that crashes leaves no script behind. */
const TETHER = 'data:text/javascript,process.on("disconnect", () => process.exit())';

export async function withRig(work) {
  // The baseline's Temporal client runs in this process, as Surety's does in the api.
  sizeHeap();
  const dir = mkdtempSync(join(tmpdir(), 'surety-bench-'));
  const deferred = [() => rmSync(dir, { recursive: true, force: true })];
  const defer = (cleanUp) => deferred.push(cleanUp);
  const close = async () => {
    for (const cleanUp of deferred.splice(0).reverse()) await cleanUp();
  };
  const interrupted = () => void close().then(() => process.exit(1));
  process.once('SIGINT', interrupted).once('SIGTERM', interrupted);

  /** Resolves with the child's first message. */
  async function forkScript(script, args) {
    const child = fork(join(import.meta.dirname, script), args, { execArgv: [STAY_WARM, '--import', TETHER] });
    defer(() => child.kill('SIGKILL'));
    const died = once(child, 'exit').then(() => Promise.reject(new Error(`${script} stopped.`)));
    const [message] = await Promise.race([once(child, 'message'), died]);
    return { child, message };
  }

  function own(child) {
    defer(() => (process.kill(child.pid, 'SIGKILL'), child.exited));
    return child.ready.then(() => child);
  }

  let database;
  /** One server for whoever asks, as durable as an SQLite ledger. */
  function postgres() {
    return (database ??= startPostgres({ durable: true }).then((started) => (defer(started.stop), started)));
  }

  try {
    const ports = { port: await freePort(), httpPort: await freePort() };
    const server = await own(await launchTemporal({ cli: await findTemporalCli(), stateDir: dir, ...ports }));
    const address = `127.0.0.1:${ports.port}`;
    const connection = await Connection.connect({ address });
    defer(() => connection.close());
    const { message: provider } = await forkScript('provider.js', [join(dir, 'provider.db')]);
    const store = new Database(join(dir, 'provider.db'), { readonly: true });
    const paymentsOf = store.prepare('select count(*) from payments where invoice = ?').pluck();
    const temporal = new Client({ connection });
    return await work({
      dir,
      address,
      ports,
      provider,
      temporal,
      server,
      defer,
      own,
      postgres,
      fork: forkScript,
      paid: (invoice) => paymentsOf.get(invoice),
    });
  } finally {
    await close();
    process.off('SIGINT', interrupted).off('SIGTERM', interrupted);
  }
}
