import type { Command } from 'commander';
import type { CallInput } from '../../model/calls.js';
import type { Cli } from '../context.js';
import { names, wholeNumber } from '../options.js';
import { addStandingCommands, listPrincipals, printToken, subcommand, type TenantOptions } from '../principals.js';
import { table } from '../text.js';

type AddOptions = Omit<CallInput<'addAgent'>, 'name' | 'capabilities'> & { can: string[] };

export function define(command: Command, cli: Cli): void {
  subcommand(command, 'add <name>', 'Register an agent and print its token')
    .requiredOption('--can <a,b>', 'its capabilities', names)
    .option('--lease <duration>', 'how long it may be out of touch (default: 30s)')
    .option('--jurisdiction <name>', 'where it runs')
    .option('--trust <0-100>', 'how far it is trusted (default: 50)', wholeNumber)
    .option('--kinds <a,b>', 'the kinds within its scope (default: all)', names)
    .option('--protocol <version>', 'the protocol version that it speaks', wholeNumber)
    .option('--webhook <url>', 'where its notices go')
    .action(async (name: string, { can, ...profile }: AddOptions) => {
      printToken(cli, name, await cli.server().registerAgent({ ...profile, name, capabilities: can }));
    });

  subcommand(command, 'list', 'List the agents').action(async (options: TenantOptions) => {
    const agents = (await listPrincipals(cli, options)).filter(({ role }) => role === 'agent');
    const rows = agents.map(({ name, status, live, profile }) => [
      name,
      status,
      live ? 'live' : 'lapsed',
      profile?.capabilities.join(',') ?? '',
      profile?.jurisdiction ?? '-',
      String(profile?.trust ?? ''),
      profile?.kinds?.join(',') ?? 'all',
    ]);
    cli.print({ agents }, table([['NAME', 'STATUS', 'LEASE', 'CAN', 'JURISDICTION', 'TRUST', 'KINDS'], ...rows]));
  });

  addStandingCommands(command, cli, ['quarantine', 'drain', 'retire', 'reinstate']);
}
