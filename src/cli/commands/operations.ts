/** What an operator asks of a running server, beside steering obligations. */
import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import type { Connection } from '../../client/connection.js';
import { UnavailableError } from '../../client/errors.js';
import { setting } from '../../client/server.js';
import type { NoticeBody } from '../../model/answers.js';
import type { CallAnswer } from '../../model/calls.js';
import type { TrustedKeys } from '../../model/proof.js';
import type { Cli } from '../context.js';
import { oneLine, toJson } from '../text.js';
import { formatPaused } from '../views/status.js';

export function defineNotices(command: Command, cli: Cli): void {
  command
    .option('--after <cursor>', 'only those since the cursor that --json gave')
    .action(async ({ after }: { after?: string }) => {
      const { notices, cursor } = await readNotices(cli.server(), after);
      cli.print({ notices, cursor }, notices.map(formatNotice).join('\n') || 'No notices.');
    });
}

/** All of the caller's notices, or those after a cursor. */
async function readNotices(server: Connection, after?: string): Promise<CallAnswer<'notices'>> {
  let page = await server.call('notices', { after });
  const notices = [...page.notices];
  while (page.notices.length > 0) {
    page = await server.call('notices', { after: page.cursor });
    notices.push(...page.notices);
  }
  return { notices, cursor: page.cursor };
}

function formatNotice({ timestamp, data }: NoticeBody): string {
  return `${timestamp} ${data.obligation}: ${oneLine(data.message)}\n  next: ${oneLine(data.next)}`;
}

export function defineKeys(command: Command, cli: Cli): void {
  command.action(async () => {
    const keys = await findKeys(cli);
    cli.print(keys, toJson(keys, 2));
  });
}

async function findKeys(cli: Cli): Promise<TrustedKeys> {
  try {
    return await cli.server().call('keys', {});
  } catch (error) {
    // This folder's keys are no stand-in for those of a server that was named.
    const named = setting(cli.host.env, 'SURETY_URL') !== undefined;
    const local = error instanceof UnavailableError && !named ? await readLocalKeys(cli) : undefined;
    if (!local) throw error;
    return local;
  }
}

async function readLocalKeys(cli: Cli): Promise<TrustedKeys | undefined> {
  const { findConfig } = await import('../project.js');
  const { readTrusted, trustedPath } = await import('../../workers/keys.js');
  const config = findConfig(cli);
  const path = config && trustedPath(config);
  return path !== undefined && existsSync(path) ? readTrusted(path) : undefined;
}

const CONNECTOR = ['--connector <name>', 'only this connector (default: all)'] as const;

export function definePause(command: Command, cli: Cli): void {
  command.option(...CONNECTOR).action(async ({ connector }: { connector?: string }) => {
    const answer = await cli.server().call('pause', { connector });
    cli.print(answer, formatPaused(answer.paused));
  });
}

export function defineLook(command: Command, cli: Cli): void {
  command.argument('<id>', 'the obligation').action(async (id: string) => {
    cli.print(await cli.server().call('look', { id }), `The verifier will look now. See: surety why ${id}`);
  });
}

export function defineResume(command: Command, cli: Cli): void {
  command
    .argument('[id]', 'an obligation whose work was set aside, or whose run was cancelled in Temporal')
    .option(...CONNECTOR)
    .action(async (id: string | undefined, { connector }: { connector?: string }) => {
      const answer = await cli.server().call('resume', { connector, id });
      cli.print(answer, id === undefined ? formatPaused(answer.paused) : `${id} goes on.`);
    });
}
