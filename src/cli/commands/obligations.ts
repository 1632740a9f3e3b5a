/** Starting and steering obligations. */
import type { Command } from 'commander';
import { NAME_PATTERN, NAME_RULE } from '../../model/limits.js';
import { parseDuration } from '../../policies/time.js';
import { InputError } from '../../schemas/problems.js';
import type { Cli } from '../context.js';
import { EXIT_BY_STATUS } from '../exit.js';
import { kindOf } from '../kind.js';
import { accepted, addValueOptions, exactlyOne, names, readValues, type ValueOptions } from '../options.js';
import { formatStatus } from '../views/status.js';

export function defineStart(command: Command, cli: Cli): void {
  addValueOptions(command)
    .argument('<file-or-kind>', 'a definition to apply first, or a registered kind')
    .requiredOption('--id <id>', 'names the obligation; starting it again changes nothing')
    .action(async (target: string, { id, ...options }: ValueOptions & { id: string }) => {
      if (!NAME_PATTERN.test(id)) {
        throw new InputError(`--id takes ${NAME_RULE}.`);
      }
      const { values, text } = await readValues(options, cli);
      const kind = await kindOf(target, values, text, cli);
      const status = await cli.server().start({ id, kind, input: values, text });
      cli.print(status, formatStatus(status));
    });
}

export function defineWait(command: Command, cli: Cli): void {
  command
    .argument('<id>', 'the obligation')
    .option('--timeout <duration>', 'exit 3 if it is still open after this long (default: no limit)')
    .action(async (id: string, { timeout }: { timeout?: string }) => {
      const timeoutMs = timeout === undefined ? undefined : accepted(parseDuration(timeout), '--timeout');
      const status = await cli.server().wait(id, { timeoutMs });
      cli.print(status, formatStatus(status));
      cli.exitCode = EXIT_BY_STATUS[status.status];
    });
}

export function defineCancel(command: Command, cli: Cli): void {
  command
    .argument('<id>', 'the obligation')
    .option('--reason <text>', 'why, for the record')
    .action(async (id: string, { reason }: { reason?: string }) => {
      const answer = await cli.server().call('cancel', { id, reason });
      cli.print(answer, `${id} will end once its sends and compensations settle. Follow it with: surety wait ${id}`);
    });
}

export function defineExtend(command: Command, cli: Cli): void {
  command
    .argument('<id>', 'the obligation')
    .requiredOption('--deadline <when>', 'a duration from now, or a time with its zone')
    .option('--reason <text>', 'why, for the record')
    .action(async (id: string, { deadline, reason }: { deadline: string; reason?: string }) => {
      cli.print(await cli.server().call('extend', { id, deadline, reason }), `The deadline of ${id} has moved.`);
    });
}

export function defineHandoff(command: Command, cli: Cli): void {
  command
    .argument('<id>', 'the obligation')
    .option('--to <agent>', 'the successor (default: the best eligible agent)')
    .option('--reason <text>', 'why, for the record')
    .action(async (id: string, { to, reason }: { to?: string; reason?: string }) => {
      const server = cli.server();
      // A handoff to the holder is accepted like any other, so that it is safe to repeat.
      const isHolder = to !== undefined && !cli.json && (await server.status(id)).agent === to;
      const answer = await server.call('handoff', { id, to, reason });
      const text = isHolder
        ? `${to} already holds ${id}. Nothing was changed.`
        : `${id} is being handed to ${to ?? 'a successor'}. Follow it with: surety status ${id}`;
      cli.print(answer, text);
    });
}

interface ResolveOptions extends ValueOptions {
  happened?: boolean;
  duplicate?: boolean;
  finding: string;
  retry?: boolean;
  close?: boolean;
  step?: string;
  send?: string[];
}

export function defineResolve(command: Command, cli: Cli): void {
  addValueOptions(command)
    .argument('<id>', 'the obligation')
    .requiredOption('--finding <text>', 'what you found in the outside system')
    .option('--retry', 'allow a new attempt, once one more look has shown nothing of the first')
    .option('--duplicate', 'with --retry: do not look, and accept that the effect may happen twice')
    .option('--happened', 'let the later steps go on; give any values that they need with --set')
    .option('--close', 'end the obligation as RESOLVED_MANUALLY')
    .option('--step <step>', 'the step that is stuck')
    .option('--send <send>', 'an unresolved send that the finding covers (repeatable)', names)
    .action(async (id: string, options: ResolveOptions) => {
      const then = exactlyOne(options, ['retry', 'happened', 'close']);
      const { finding, step, send: sends, duplicate } = options;
      const given = await readValues(options, cli);
      const values = (options.set ?? options.input) ? { ...given.values, ...given.text } : undefined;
      const answer = await cli.server().call('resolve', { id, finding, then, step, sends, duplicate, values });
      const retry = duplicate ? 'may try again' : 'may try again, unless one more look shows the first attempt';
      const result = then === 'retry' ? retry : 'will end as RESOLVED_MANUALLY';
      cli.print(answer, `Recorded as a manual resolution. ${id} ${result}.`);
    });
}
