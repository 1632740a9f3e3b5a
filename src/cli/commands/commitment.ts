import type { Command } from 'commander';
import type { WrittenAssumption } from '../../model/calls.js';
import { isObject } from '../../model/json.js';
import type { Cli } from '../context.js';
import { readJsonOption, repeated } from '../options.js';
import { formatCommitments } from '../views/status.js';

const RULINGS = [
  { ruling: 'honor', summary: 'Order it honored as it stands' },
  { ruling: 'disavow', summary: 'Give it up; the peer is told' },
  { ruling: 'withdraw', summary: "Withdraw it in the owner's name; the peer is told" },
  { ruling: 'context', summary: 'Supply its missing rationale (--reason) and assumptions' },
] as const;

export function define(command: Command, cli: Cli): void {
  command
    .command('list <id>')
    .description("List an obligation's commitments and proposals")
    .action(async (id: string) => {
      const answer = await cli.server().call('commitments', { id });
      cli.print(answer, formatCommitments(answer) || `${id} has no commitments.`);
    });

  command
    .command('confirm <id> <name>')
    .description('As its peer, confirm that it was fulfilled')
    .action(async (id: string, commitment: string) => {
      cli.print(await cli.server().call('confirmCommitment', { id, commitment }), `${commitment} is fulfilled.`);
    });

  for (const { ruling, summary } of RULINGS) {
    const rule = command.command(`${ruling} <id> <name>`).description(summary).requiredOption('--reason <text>', 'why');
    if (ruling === 'context') rule.option('--assume <text>', 'free text, or matchers as JSON (repeatable)', repeated);
    rule.action(async (id: string, commitment: string, { reason, assume }: { reason: string; assume?: string[] }) => {
      const assumptions = assume && (await Promise.all(assume.map(readAssumption)));
      const answer = await cli.server().call('rule', { id, commitment, ruling, reason, assumptions });
      cli.print(answer, `Recorded the ruling "${ruling}" on ${commitment}.`);
    });
  }
}

async function readAssumption(text: string): Promise<WrittenAssumption> {
  const written = text.trimStart().startsWith('{') ? await readJsonOption('--assume', text) : text;
  return isObject(written) ? written : text;
}
