/** Agents, people and their tokens. */
import { type Command, Option } from 'commander';
import { locateServer } from '../../client/server.js';
import type { PrincipalReport } from '../../model/answers.js';
import type { CallInput } from '../../model/calls.js';
import { signInUrl } from '../../model/links.js';
import { OTHER_ROLES } from '../../model/principal.js';
import { InputError } from '../../schemas/problems.js';
import type { Cli } from '../context.js';
import { names, wholeNumber } from '../options.js';
import { lines, table } from '../text.js';

type AgentOptions = Omit<CallInput<'addAgent'>, 'name' | 'capabilities'> & { can: string[]; existing?: boolean };

export function defineAgent(command: Command, cli: Cli): void {
  const existing = new Option('--existing', 'add the capabilities to an agent that is registered, and keep its token');
  subcommand(command, 'add <name>', 'Register an agent and print its token')
    .requiredOption('--can <a,b>', 'its capabilities', names)
    .option('--lease <duration>', 'how long it may be out of touch (default: 30s)')
    .option('--jurisdiction <name>', 'where it runs')
    .option('--trust <0-100>', 'how far it is trusted (default: 50)', wholeNumber)
    .option('--kinds <a,b>', 'the kinds within its scope (default: all)', names)
    .option('--protocol <version>', 'the protocol version that it speaks', wholeNumber)
    .option('--webhook <url>', 'where its notices go')
    .addOption(existing.conflicts(['lease', 'jurisdiction', 'trust', 'kinds', 'protocol', 'webhook']))
    .action(async (name: string, { can, existing, ...profile }: AgentOptions) => {
      if (existing) {
        const answer = await cli.server().call('addCapabilities', { name, tenant: profile.tenant, capabilities: can });
        cli.print(answer, `${name} can: ${answer.capabilities.join(', ')}`);
        return;
      }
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

type PrincipalOptions = Omit<CallInput<'addPrincipal'>, 'name' | 'groups'> & { group?: string[]; local?: boolean };

export function definePrincipal(command: Command, cli: Cli): void {
  const local = new Option('--local', "write straight to the ledger, for a server's first operator");
  subcommand(command, 'add <name>', 'Register an operator, approver, peer or auditor and print its token')
    .addOption(new Option('--role <role>', 'what it may do').choices(OTHER_ROLES).makeOptionMandatory())
    .option('--group <a,b>', 'the groups that it approves for', names)
    .option('--email <address>', "its address at the identity provider and as a commit's author")
    .option('--webhook <url>', 'where its notices go')
    .addOption(local.conflicts(['tenant', 'group', 'email', 'webhook']))
    .action(async (name: string, { group, local, ...details }: PrincipalOptions) => {
      const answer = local
        ? await addLocally(name, details.role, cli)
        : await cli.server().call('addPrincipal', { ...details, name, groups: group });
      printToken(cli, name, answer);
    });

  subcommand(command, 'list', 'List the operators, approvers, peers and auditors').action(
    async (options: TenantOptions) => {
      const principals = (await listPrincipals(cli, options)).filter(({ role }) => role !== 'agent');
      const rows = principals.map(({ name, role, status, groups }) => [name, role, status, groups.join(',')]);
      cli.print({ principals }, table([['NAME', 'ROLE', 'STATUS', 'GROUPS'], ...rows]));
    },
  );

  subcommand(command, 'link <name>', 'Print a link that signs the person in to the console, once')
    .option('--valid-for <duration>', 'how long it waits to be used (default: 15m, at most 24h)')
    .action(async (name: string, options: TenantOptions & { validFor?: string }) => {
      const answer = await cli.server().call('signInLink', { ...options, name });
      const server = locateServer({}, cli.host.env, cli.host.cwd).url.href.replace(/\/+$/, '');
      const url = answer.url ?? signInUrl(server, answer.link);
      cli.print({ ...answer, url }, url);
      if (!cli.json) cli.warn(`Whoever opens that first, until ${answer.expiresAt}, is signed in as ${name}.`);
    });

  addStandingCommands(command, cli, ['retire', 'reinstate']);
}

async function addLocally(name: string, role: PrincipalOptions['role'], cli: Cli): Promise<{ token: string }> {
  if (role !== 'operator') throw new InputError('--local issues only an operator. Add others with that token.');
  const { loadConfig } = await import('../../schemas/config.js');
  const { issueOperatorToken } = await import('../../tooling/setup.js');
  return { token: await issueOperatorToken(loadConfig(cli.host.cwd), name) };
}

export function defineToken(command: Command, cli: Cli): void {
  subcommand(command, 'rotate <name>', 'Print a new token; the old one stops working').action(
    async (name: string, { tenant }: TenantOptions) => {
      printToken(cli, name, await cli.server().call('rotateToken', { name, tenant }));
    },
  );
}

interface TenantOptions {
  tenant?: string;
}

function subcommand(parent: Command, usage: string, summary: string): Command {
  return parent.command(usage).description(summary).option('--tenant <name>', "the tenant (default: the caller's)");
}

/** The token alone goes to standard output, so that a shell can capture it. */
function printToken(cli: Cli, name: string, answer: { token: string; webhookSecret?: string }): void {
  cli.print(answer, answer.token);
  if (cli.json) return;
  const secret = answer.webhookSecret && `Its webhooks are signed with ${answer.webhookSecret}`;
  cli.warn(lines(`That is the token of ${name}. It is shown only this once.`, secret));
}

async function listPrincipals(cli: Cli, { tenant }: TenantOptions): Promise<PrincipalReport[]> {
  return (await cli.server().call('principals', { tenant })).principals;
}

type Change = CallInput<'setStanding'>['change'];

const CHANGES: Record<Change, { summary: string; result: string }> = {
  quarantine: { summary: 'Revoke it on all its obligations at once', result: 'quarantined' },
  drain: { summary: 'Let it finish what it holds, and give it nothing new', result: 'draining' },
  retire: { summary: 'Take it out of service', result: 'retired' },
  reinstate: { summary: 'Put it back in service', result: 'active' },
};

function addStandingCommands(parent: Command, cli: Cli, changes: Change[]): void {
  for (const change of changes) {
    const { summary, result } = CHANGES[change];
    subcommand(parent, `${change} <name>`, summary).action(async (name: string, { tenant }: TenantOptions) => {
      const answer = await cli.server().call('setStanding', { name, tenant, change });
      const fenced = answer.fenced.length > 0 && `Fenced on: ${answer.fenced.join(', ')}`;
      cli.print(answer, lines(`${name} is ${result}.`, fenced));
    });
  }
}
