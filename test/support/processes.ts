/** A stack's Temporal server and roles. Unlike under `surety dev`, what a test kills stays dead until it is started. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Config, Role } from '../../src/model/config.js';
import type { Child } from '../../src/tooling/dev/child.js';
import { withDevTemporal } from '../../src/tooling/dev/environment.js';
import { freePort, LOOPBACK } from '../../src/tooling/dev/ports.js';
import { launchRole } from '../../src/tooling/dev/role-process.js';
import { findTemporalCli } from '../../src/tooling/dev/temporal-cli.js';
import { launchTemporal } from '../../src/tooling/dev/temporal-server.js';
import { BIN } from './command.js';

/** `orchestrator#2` is a second copy of that role. */
export type ProcessName = 'temporal' | Role | `${Role}#${number}`;

export async function prepareProcesses(config: Config, variables: NodeJS.ProcessEnv, withUi: boolean) {
  const { stateDir } = config;
  const cli = await findTemporalCli();
  const [port, apiPort, uiPort] = [await freePort(), await freePort(), withUi ? await freePort() : undefined];
  const ports = { port, httpPort: await freePort(), uiPort };
  const temporalAddress = `${LOOPBACK}:${port}`;
  const env = { ...withDevTemporal(process.env, ports, stateDir), ...variables };
  const children = new Map<ProcessName, Child>();
  const apiPorts = new Map<ProcessName, number>([['api', apiPort]]);

  async function launch(name: ProcessName) {
    if (name === 'temporal') {
      return launchTemporal({ cli, stateDir, ...ports, namespace: config.temporal.namespace });
    }
    const role = name.split('#')[0] as Role;
    if (role === 'api' && !apiPorts.has(name)) apiPorts.set(name, await freePort());
    return launchRole(role, { bin: BIN, config, env, apiPort: apiPorts.get(name) ?? apiPort });
  }

  function running(name: ProcessName) {
    const child = children.get(name);
    if (child === undefined) throw new Error(`${name} is not running.`);
    return child;
  }

  const signal = (name: ProcessName, which: NodeJS.Signals) => void process.kill(running(name).pid, which);

  async function start(name: ProcessName) {
    if (children.has(name)) throw new Error(`${name} is already running.`);
    const child = await launch(name);
    children.set(name, child);
    void child.exited.then(() => children.delete(name));
    await child.ready;
  }

  async function kill(name: ProcessName) {
    const { exited } = running(name);
    signal(name, 'SIGKILL');
    await exited;
  }

  return {
    env,
    temporalCli: cli,
    temporalAddress,
    uiUrl: uiPort && `http://${LOOPBACK}:${uiPort}`,
    apiUrl: (name: ProcessName = 'api') => `http://${LOOPBACK}:${apiPorts.get(name)}`,
    names: () => [...children.keys()],
    pid: (name: ProcessName) => running(name).pid,
    start,
    kill,
    /** Gracefully. Resolves to how it ended, such as `exit code 0`. */
    async stop(name: ProcessName) {
      const child = running(name);
      await child.stop();
      return child.exited;
    },
    freeze: (name: ProcessName) => signal(name, 'SIGSTOP'),
    thaw: (name: ProcessName) => signal(name, 'SIGCONT'),
    /** All that it has printed, across restarts and copies. */
    log(name: 'temporal' | Role) {
      const path = join(stateDir, 'logs', `${name}.log`);
      return existsSync(path) ? readFileSync(path, 'utf8') : '';
    },
    killAll: () => Promise.all([...children.keys()].map(kill)),
  };
}
