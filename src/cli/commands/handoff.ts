import type { Command } from 'commander';
import type { Cli } from '../context.js';

export function define(command: Command, cli: Cli): void {
  command
    .argument('<id>', 'the obligation')
    .option('--to <agent>', 'the successor (default: the best eligible agent)')
    .action(async (id: string, { to }: { to?: string }) => {
      const server = cli.server();
      // A handoff to the holder is accepted like any other, so that it is safe to repeat.
      const isHolder = to !== undefined && !cli.json && (await server.status(id)).agent === to;
      const answer = await server.call('handoff', { id, to });
      const text = isHolder
        ? `${to} already holds ${id}. Nothing was changed.`
        : `${id} is being handed to ${to ?? 'a successor'}. Follow it with: surety status ${id}`;
      cli.print(answer, text);
    });
}
