/** Checking and registering definitions. */
import { relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Command } from 'commander';
import { loadDefinitionFile } from '../../definitions/load.js';
import { count, quoted } from '../../policies/wording.js';
import { formatProblems, InputError, type Problem } from '../../schemas/problems.js';
import type { Cli } from '../context.js';
import { userPath } from '../options.js';
import { findConfig, isModule, loadForServer, requireConfig } from '../project.js';

function labelled(warnings: (Problem & { code: string })[]): Problem[] {
  return warnings.map((it) => ({ ...it, message: `warning ${it.code}: ${it.message}` }));
}

interface Linted {
  result: object;
  text: string;
}

export function defineLint(command: Command, cli: Cli): void {
  command
    .argument('<file...>', 'a definition, in YAML or JSON, or a module of tools')
    .option('--strict', 'exit with 2 on a warning')
    .action(async (files: string[], { strict = false }: { strict?: boolean }) => {
      const [linted, problems]: [Linted[], Problem[]] = [[], []];
      for (const file of files) {
        try {
          linted.push(isModule(file) ? await lintModule(file, cli) : lintDefinition(file, strict, cli));
        } catch (error) {
          if (!(error instanceof InputError) || files.length === 1) throw error;
          // A fault of surety.yaml comes with every file.
          problems.push(...error.problems.filter((it) => !problems.some((known) => isDeepStrictEqual(known, it))));
        }
      }
      if (problems.length > 0) throw new InputError(problems);
      const results = linted.map(({ result }) => result);
      cli.print(files.length === 1 ? results[0] : { ok: true, results }, linted.map(({ text }) => text).join('\n'));
    });
}

function lintDefinition(file: string, strict: boolean, cli: Cli): Linted {
  const config = findConfig(cli);
  const { definition, warnings } = loadDefinitionFile(userPath(file, cli), config);
  const { kind } = definition;
  const isClean = warnings.length === 0;
  if (strict && !isClean) throw new InputError(labelled(warnings));
  if (!isClean && !cli.json) cli.warn(formatProblems(labelled(warnings)));
  const verdict = isClean ? 'has no problems' : `can be applied, but has ${count(warnings.length, 'warning')}`;
  const remark = config ? '' : ' With no surety.yaml here, its connectors and checks were not looked up.';
  return {
    result: { ok: true, kind, configChecked: Boolean(config), ...(!isClean && { warnings }) },
    text: `${file}: "${kind}" ${verdict}.${remark}`,
  };
}

async function lintModule(file: string, cli: Cli): Promise<Linted> {
  const { withTools } = await import('../../workers/declared-tools.js');
  const config = requireConfig(cli);
  const { compiled } = await withTools(config, [relative(config.dir, userPath(file, cli))]);
  const tools = compiled.map(({ document }) => document);
  return { result: { ok: true, tools }, text: `${file}: no problems in ${quoted(compiled.map(({ name }) => name))}.` };
}

export function defineApply(command: Command, cli: Cli): void {
  command.argument('<file...>', 'a definition, in YAML or JSON').action(async (files: string[]) => {
    if (files.some(isModule))
      throw new InputError(
        'A module needs no "apply". If it is listed under "tools" in surety.yaml, the orchestrator registers its tools when it starts.',
      );
    // All are checked before any is registered.
    const loaded = files.map((file) => loadForServer(file, cli));
    const results = [];
    for (const { document, warnings } of loaded) {
      const answer = await cli.server().apply(document);
      // Those found here have a line and a column. Only the server may know its connectors.
      const more = (answer.warnings ?? []).filter((it) => !warnings.some(({ message }) => message === it.message));
      if (warnings.length + more.length > 0) cli.warn(formatProblems(labelled([...warnings, ...more])));
      // Said at once, since the server may refuse a later file.
      if (!cli.json)
        cli.print(answer, `${answer.kind}, version ${answer.version}: ${answer.changed ? 'registered' : 'unchanged'}.`);
      results.push(answer);
    }
    if (cli.json) cli.print(files.length === 1 ? results[0] : { results }, '');
  });
}
