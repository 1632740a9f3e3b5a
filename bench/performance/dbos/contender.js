import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { startPostgres } from '../../../test/support/postgres.js';

export async function startDbos(rig) {
  const cwd = import.meta.dirname;
  if (!existsSync(join(cwd, 'node_modules')))
    execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd, stdio: 'ignore' });
  // As durable as Surety's ledger.
  const postgres = await startPostgres({ durable: true });
  rig.defer(postgres.stop);
  const { child } = await rig.fork('dbos/app.js', [postgres.urlFor('postgres', 'dbos'), rig.provider]);
  const waiting = new Map();
  child.on('message', (invoice) => waiting.get(invoice)());
  return {
    name: 'DBOS',
    pay: (input) =>
      new Promise((resolve) => {
        waiting.set(input.invoice, resolve);
        child.send(input);
      }),
  };
}
