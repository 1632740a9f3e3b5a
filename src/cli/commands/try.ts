/** `surety try`: one terminal's way to run an agent against its tools, and to check what it did. */
import { spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { Command } from 'commander';
import { connect, type Connection } from '../../client/connection.js';
import { isOutage, isRefusal } from '../../client/errors.js';
import { collect } from '../../client/pages.js';
import { locateServer } from '../../client/server.js';
import { loadDefinitionFile, parseDefinition } from '../../definitions/load.js';
import type { Config } from '../../model/config.js';
import type { Definition } from '../../model/definition.js';
import type { JsonObject } from '../../model/json.js';
import { DEFAULT_CALL_WAIT_MS, type CallReport } from '../../model/tools.js';
import { digest } from '../../policies/kernel/digest.js';
import { InputError } from '../../schemas/problems.js';
import { withheldFromAgents, without } from '../../tooling/dev/environment.js';
import { devPid } from '../../tooling/dev/state.js';
import { startDev } from '../../tooling/dev/supervisor.js';
import { withTools } from '../../workers/declared-tools.js';
import { trustedPath } from '../../workers/keys.js';
import { stopSignal } from '../../workers/shutdown.js';
import type { Cli } from '../context.js';
import { EXIT, OperationalError } from '../exit.js';
import { userPath } from '../options.js';
import { isModule, requireConfig } from '../project.js';
import { checkProofFile } from '../proofs.js';
import { formatTrial, type Checked } from '../views/trial.js';

const DEFINITION_FILE = /\.(ya?ml|json)$/i;
const USAGE = 'Name the tools and then the command, as in: surety try refund.yaml -- node agent.mjs';

interface Tried {
  definition: Definition;
  /** What to apply. A module's tools have none: the orchestrator registers those whose code it has loaded. */
  document?: JsonObject;
}

export function define(command: Command, cli: Cli): void {
  command
    .usage('<tools...> -- <command...>')
    .argument('<words...>', "the tools' definition files or modules, and then the agent's command")
    .action(async (words: string[]) => {
      const config = requireConfig(cli);
      // The agent's command may be a module too, so only those that surety.yaml lists are tools.
      const listed = (word: string): string | undefined =>
        config.tools.find((module) => resolve(config.dir, module) === resolve(cli.host.cwd, word));
      const split = words.findIndex((word) => !DEFINITION_FILE.test(word) && listed(word) === undefined);
      const [program, ...args] = words.slice(split);
      if (split < 1 || program === undefined) throw new InputError(usage(split === 0 ? program : undefined));
      const tools: Tried[] = [];
      for (const file of words.slice(0, split)) {
        const module = listed(file);
        tools.push(...(module === undefined ? [loadTool(file, config, cli)] : await loadModule(module, config)));
      }
      const env = await agentEnvironment(config, cli);
      const signal = stopSignal();
      await withDev(config, cli, async (operator) => {
        for (const { document } of tools) if (document) await operator.apply(document);
        const { name, token } = await agentFor(
          operator,
          tools.map(({ definition }) => definition),
        );
        const since = new Date().toISOString();
        const code = await runProgram(
          program,
          args,
          { ...env, SURETY_URL: operator.url, SURETY_TOKEN: token },
          cli,
          signal,
        );
        const calls: Checked[] = [];
        for (const call of await callsBy(operator, name, since)) calls.push(await check(operator, call, config, cli));
        const open = await Promise.all(
          calls.filter(({ proven }) => proven === 'OPEN').map(({ id }) => operator.status(id)),
        );
        cli.print({ exitCode: code, calls }, formatTrial(calls, open));
        cli.exitCode ||= code;
      });
    });
}

/** `program` is the word that was taken for the start of the command. */
function usage(program = ''): string {
  if (!isModule(program)) return USAGE;
  return `${USAGE}\nIf ${program} is a module of tools, list it under "tools" in surety.yaml.`;
}

async function loadModule(module: string, config: Config): Promise<Tried[]> {
  const { compiled } = await withTools(config, [module]);
  const tools = compiled.flatMap(({ document }) => {
    const parsed = parseDefinition(document);
    if (!parsed.ok) throw new InputError(`${module}: ${parsed.message}`);
    return parsed.value.tool?.byAgents ? { definition: parsed.value } : [];
  });
  if (tools.length > 0) return tools;
  throw new InputError(`${module} has no tool that an agent may call. Give one "agent".`);
}

function loadTool(file: string, config: Config, cli: Cli): Tried {
  const loaded = loadDefinitionFile(userPath(file, cli), config);
  const { tool } = loaded.definition;
  if (!tool) throw new InputError(`${file} is not a tool. A tool has "tool: true".`);
  if (tool.byAgents) return loaded;
  throw new InputError(
    `${file} does not say which agents may call it. Add, for example: agent: { capabilities: [support] }`,
  );
}

/** Surety and the agent start from one shell, which holds the providers' credentials. */
async function agentEnvironment(config: Config, cli: Cli): Promise<NodeJS.ProcessEnv> {
  const withheld = withheldFromAgents(await withTools(config), cli.host.env);
  if (withheld.length > 0) cli.warn(`Only Surety gets these variables, and not the agent: ${withheld.join(', ')}.`);
  return without(cli.host.env, (name) => withheld.includes(name));
}

/** Uses this folder's `surety dev`, or runs one meanwhile. Never `SURETY_URL`, since that may be production. */
async function withDev(config: Config, cli: Cli, work: (operator: Connection) => Promise<void>): Promise<void> {
  const running = await runningDev(config);
  if (running && config.tools.length > 0)
    cli.warn('Using the "surety dev" that is running. Restart it if a module of tools has changed since it started.');
  if (running) return work(running);
  cli.warn('Starting Surety...');
  const dev = await startDev(config, { freePorts: true, report: (message) => cli.warn(message) });
  try {
    await work(connect({ url: dev.info.api, token: dev.info.operatorToken }));
  } finally {
    await dev.stop();
  }
}

async function runningDev(config: Config): Promise<Connection | undefined> {
  if (devPid(config, 'api') === undefined) return undefined;
  const { url, token } = locateServer({}, {}, config.dir);
  const operator = connect({ url: url.href, token });
  try {
    await operator.call('keys', {});
    return operator;
  } catch (error) {
    // One that was killed leaves its file behind.
    if (isOutage(error)) return undefined;
    throw error;
  }
}

/** An agent that may call these tools and nothing else. The same tools get the same agent. */
async function agentFor(operator: Connection, tools: Definition[]): Promise<{ name: string; token: string }> {
  const profile = {
    kinds: [...new Set(tools.map(({ kind }) => kind))].sort(),
    capabilities: [...new Set(tools.flatMap(({ agent }) => agent.capabilities))].sort(),
    trust: Math.max(...tools.map(({ agent }) => agent.minTrust)),
    jurisdiction: tools
      .flatMap(({ agent }) => agent.jurisdictions)
      .find((it) => tools.every(({ agent }) => agent.jurisdictions.length === 0 || agent.jurisdictions.includes(it))),
  };
  const name = `trial-${digest(profile).slice(-6)}`;
  const { token } = await operator.registerAgent({ name, ...profile }).catch((error: unknown) => {
    if (isRefusal(error, 'ALREADY_EXISTS')) return operator.call('rotateToken', { name });
    throw error;
  });
  return { name, token };
}

/** Resolves to its exit code. */
function runProgram(
  program: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  { host, json }: Cli,
  signal: AbortSignal,
): Promise<number> {
  if (signal.aborted) return Promise.resolve(EXIT.operational);
  return new Promise((exited, reject) => {
    const output = json ? process.stderr : process.stdout;
    const child = spawn(program, args, { cwd: host.cwd, env, stdio: [0, output, 2] });
    signal.addEventListener('abort', () => child.kill());
    child.once('error', ({ message }) =>
      reject(new OperationalError(`Could not run "${program}" (${message}). ${usage(program)}`)),
    );
    child.once('exit', (code) => exited(code ?? EXIT.operational));
  });
}

async function callsBy(operator: Connection, agent: string, since: string): Promise<CallReport[]> {
  const calls = await collect(
    (after) => operator.call('listCalls', { after }),
    (page) => page.calls.filter(({ by, openedAt }) => by === agent && Date.parse(openedAt) >= Date.parse(since)),
  );
  return [...new Map(calls.map((call) => [call.id, call])).values()];
}

async function check(operator: Connection, call: CallReport, config: Config, cli: Cli): Promise<Checked> {
  const { id, title = call.tool } = call;
  const needsPerson = ['needs_approval', 'unknown', 'failed'].includes(call.status);
  if (!needsPerson) await operator.wait(id, { timeoutMs: DEFAULT_CALL_WAIT_MS });
  const { status } = await operator.call('readCall', { id });
  const folder = join(config.stateDir, 'proofs');
  const proof = relative(cli.host.cwd, join(folder, `${id}.json`));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${id}.json`), JSON.stringify(await operator.call('exportProof', { id })));
  return { id, title, status, proven: checkProofFile(proof, trustedPath(config), cli)?.status, proof };
}
