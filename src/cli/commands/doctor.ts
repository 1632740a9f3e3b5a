import { Option, type Command } from 'commander';
import { loadDefinitionFile } from '../../definitions/load.js';
import { ROLES, type Role } from '../../model/config.js';
import { fromText } from '../../policies/fields.js';
import { InputError } from '../../schemas/problems.js';
import type { Diagnosis } from '../../tooling/doctor/diagnosis.js';
import { examine } from '../../tooling/doctor/examine.js';
import { examineReads } from '../../tooling/doctor/reads.js';
import { withTools } from '../../workers/declared-tools.js';
import type { Cli } from '../context.js';
import { EXIT } from '../exit.js';
import { accepted, addValueOptions, readValues, userPath, type ValueOptions } from '../options.js';
import { requireConfig } from '../project.js';

async function examineFile(file: string, given: ValueOptions, cli: Cli): Promise<Diagnosis[]> {
  const config = requireConfig(cli);
  const { definition } = loadDefinitionFile(userPath(file, cli), config);
  const { values, text } = await readValues(given, cli);
  return examineReads(config, { definition, input: accepted(fromText(definition.input, text, values)) });
}

export function define(command: Command, cli: Cli): void {
  addValueOptions(command)
    .argument('[file]', 'a definition: try only its reads, with any input that is given')
    .addOption(new Option('--role <role>', "use only this role's key, credentials and profile").choices(ROLES))
    .action(async (file: string | undefined, { role, ...given }: { role?: Role } & ValueOptions) => {
      if (file === undefined && (given.set ?? given.input) !== undefined)
        throw new InputError('Name the definition that this input is for.');
      const findings =
        file === undefined
          ? await examine(
              role === 'api' || role === 'runner' ? requireConfig(cli) : await withTools(requireConfig(cli)),
              role,
              cli.host.env,
            )
          : await examineFile(file, given, cli);
      const ok = findings.every(({ result }) => result !== 'fail');
      const width = Math.max(...findings.map(({ check }) => check.length));
      const lines = findings.map(
        ({ check, result, message }) => `${result.padEnd(4)}  ${check.padEnd(width)}  ${message}`,
      );
      cli.print({ ok, findings }, lines.join('\n'));
      if (!ok) cli.exitCode = EXIT.operational;
    });
}
