import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { isObject } from '../model/json.js';
import { createCli, type Cli, type Host } from './context.js';
import { EXIT } from './exit.js';
import { COMMANDS } from './table.js';

/** Runs one command line and resolves to its exit code. */
export async function run(argv: string[], host: Host): Promise<number> {
  const words = argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv;
  const cli = createCli(host, words.includes('--json'));
  try {
    const program = await buildProgram(words, cli);
    await program.parseAsync(argv, { from: 'user' });
    return cli.exitCode;
  } catch (error) {
    // Loaded late, because it brings in the code that words problems with input.
    const { describeFailure } = await import('./failure.js');
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT.ok;
    const { exitCode, ...failure } = describeFailure(error);
    if (cli.json) cli.print({ error: failure }, '');
    else cli.warn(exitCode === EXIT.input ? failure.message : `surety: ${failure.message} [${failure.code}]`);
    return exitCode;
  }
}

async function buildProgram(words: string[], cli: Cli): Promise<Command> {
  const program = new Command('surety')
    .description('Keeps the promise when the AI agent does not.')
    .option('--json', 'print the result, or the error, as one line of JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: cli.host.out, writeErr: cli.host.err, outputError: () => undefined })
    .exitOverride();
  const chosen = words.find((word) => !word.startsWith('-') && word !== 'help');
  if (chosen === undefined) program.version(packageVersion());
  const all = Object.entries(COMMANDS).flatMap(([heading, entries]) =>
    Object.entries(entries).map(([name, entry]) => ({ heading, name, ...entry })),
  );
  // Only the program's own help and its suggestions need the commands that do not run.
  const first = words.find((word) => word !== '--json');
  const running = all.filter(({ name }) => name === first);
  for (const { heading, name, summary, load } of running.length > 0 ? running : all) {
    const command = program.command(name).description(summary).helpGroup(heading);
    if (name === chosen) (await load()).define(command, cli);
  }
  return program;
}

function packageVersion(): string {
  const manifest: unknown = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  return isObject(manifest) && typeof manifest.version === 'string' ? manifest.version : 'unknown';
}
