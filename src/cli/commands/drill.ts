import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { loadDefinitionFile, parseDefinition } from '../../definitions/load.js';
import { type Drill, FAULTS } from '../../model/drill.js';
import { isObject, type JsonObject } from '../../model/json.js';
import { fromText } from '../../policies/fields.js';
import { parseDuration } from '../../policies/time.js';
import { InputError } from '../../schemas/problems.js';
import { readDocument } from '../../schemas/yaml.js';
import { serveTool } from '../../tooling/drill/declared-tool.js';
import { checkDrill } from '../../tooling/drill/document.js';
import { type DrillPlan, nameOf, planDrill } from '../../tooling/drill/plan.js';
import { stopSignal } from '../../workers/shutdown.js';
import type { Cli } from '../context.js';
import { EXIT, EXIT_BY_STATUS, OperationalError } from '../exit.js';
import {
  accepted,
  addValueOptions,
  agrees,
  exactlyOne,
  names,
  readJsonOption,
  readValues,
  type ValueOptions,
} from '../options.js';
import { findConfig, isModule } from '../project.js';
import { formatDrill } from '../views/drill.js';

interface Options extends ValueOptions {
  fault?: string[];
  drill?: string;
  tool?: string;
  step?: string;
  args?: string;
  evidence?: string;
  timeout: string;
  yes?: boolean;
}

export function define(command: Command, cli: Cli): void {
  addValueOptions(command)
    .argument('<file>', 'a definition, or a module of tools')
    .option('--tool <name>', 'the tool, where a module has several')
    .option('--fault <name>', `one of ${FAULTS.join(', ')}; silent-agent may be added to another`, names)
    .option('--drill <file>', 'a drill from "surety learn", in place of --fault')
    .addOption(
      new Option('--step <id>', 'the step that meets the fault (default: the first over HTTP or MCP)').conflicts(
        'drill',
      ),
    )
    .option('--args <json>', "the built-in agent's arguments, for all steps and repairs")
    .option('--evidence <json>', 'the fields of each piece of evidence, by its id')
    .option('--timeout <duration>', 'how long the obligation may take', '2m')
    .option('--yes', 'make the real writes without asking')
    .action(async (file: string, options: Options) => {
      const timeoutMs = accepted(parseDuration(options.timeout), '--timeout');
      const plan = await readPlan(file, options, cli);
      await getConsent(plan, options, cli);
      const { runDrill } = await import('../../tooling/drill/run.js');
      const report = await runDrill(plan, { timeoutMs, signal: stopSignal(), report: (text) => cli.warn(text) });
      cli.print(report, formatDrill(report));
      cli.exitCode = report.injected ? EXIT_BY_STATUS[report.status] : EXIT.operational;
    });
}

async function readPlan(file: string, options: Options, cli: Cli): Promise<DrillPlan> {
  const drill = readDrill(options, cli);
  const own = findConfig(cli);
  if (!own) throw new InputError('A drill uses the connectors of surety.yaml. Run it in the folder that has one.');
  const path = resolve(cli.host.cwd, file);
  const served = isModule(file) ? await serveTool(own, path, options.tool) : undefined;
  const config = served?.config ?? own;
  const { document, definition } = served
    ? { ...served, definition: accepted(parseDefinition(served.document), file) }
    : loadDefinitionFile(path, config);
  const { values, text } = await readValues(options, cli);
  const input = accepted(fromText(definition.input, text, values));
  const args = await readMap('--args', options.args);
  const evidence = await readMap('--evidence', options.evidence);
  served?.readWith(input);
  return planDrill({ connectors: served?.written, config, document, definition, drill, input, args, evidence });
}

function readDrill(options: Options, cli: Cli): Drill {
  exactlyOne(options, ['fault', 'drill']);
  const { fault: faults, step, drill: file } = options;
  if (file === undefined) return accepted(checkDrill({ surety: 1, step, faults }));
  return accepted(checkDrill(readDocument(resolve(cli.host.cwd, file))), file);
}

async function readMap(flag: string, text = '{}'): Promise<JsonObject> {
  const value = await readJsonOption(flag, text);
  if (!isObject(value)) throw new InputError(`${flag} takes a JSON object of names and values.`);
  return value;
}

async function getConsent(
  { definition, step, target, injection, connectors }: DrillPlan,
  { yes }: Options,
  cli: Cli,
): Promise<void> {
  const used = definition.steps.flatMap((each) => [each, ...each.repairs, each.compensation ?? each]);
  const others = [...new Set(used.map(({ connector }) => connector))].filter((name) => name !== step.connector);
  const targets = [`${step.connector} (${connectors ? 'wherever its "send" writes' : target})`, ...others].join(', ');
  const spoiled = injection?.field ? `, one with "${nameOf(injection.field)}" spoiled on purpose,` : '';
  cli.warn(`This drill makes REAL WRITES${spoiled} to ${targets}, and does not undo them. Use a staging system.`);
  const advice = 'Nothing was written. Add --yes to go ahead without a terminal.';
  if (!yes && !(await agrees(cli, 'Go ahead?', advice))) throw new OperationalError('Declined. Nothing was written.');
}
