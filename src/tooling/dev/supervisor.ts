/** `surety dev`: Temporal and every role on one machine, each restarted if it dies. */
import { fileURLToPath } from 'node:url';
import { localUrl } from '../../api/listening.js';
import { withTools } from '../../workers/declared-tools.js';
import { ROUTES } from '../../model/calls.js';
import { REFUSAL_STATUS } from '../../model/codes.js';
import type { Config } from '../../model/config.js';
import { ensureKeys, issueOperatorToken } from '../setup.js';
import type { Child } from './child.js';
import { unsetVariables, withDevTemporal } from './environment.js';
import { freePort, LOOPBACK, requirePort } from './ports.js';
import { launchRole, rolesFor } from './role-process.js';
import { Service } from './service.js';
import { claimDevState, type DevInfo, type DevState } from './state.js';
import { findTemporalCli } from './temporal-cli.js';
import { launchTemporal, temporalPorts } from './temporal-server.js';

const BIN = fileURLToPath(new URL('../../cli/main.js', import.meta.url));
export const DEV_OPERATOR = 'operator';

interface DevOptions {
  /** Takes any free ports in place of the usual ones. */
  freePorts: boolean;
  /** Told of progress, restarts, and the roles' warnings and errors. */
  report: (message: string) => void;
}

interface Dev {
  /** As it stood when everything became ready. `.surety/dev.json` follows restarts. */
  info: DevInfo;
  stop(): Promise<void>;
}

type Temporal = Pick<DevInfo, 'temporal' | 'ui'> & { env: NodeJS.ProcessEnv };

/** Resolves when everything is ready. If anything cannot start, stops the rest and throws. */
export async function startDev(written: Config, options: DevOptions): Promise<Dev> {
  // Their variables must be kept from the other roles, and a mistake in one is best told here.
  const config = await withTools(written);
  const supervisor = new Supervisor(config, options, claimDevState(config));
  try {
    return { info: await supervisor.start(), stop: () => supervisor.stop() };
  } catch (error) {
    await supervisor.stop();
    throw error;
  }
}

class Supervisor {
  private readonly services: Service[] = [];
  private info: Omit<DevInfo, 'pids'> | undefined;

  constructor(
    private readonly config: Config,
    private readonly options: DevOptions,
    private readonly state: DevState,
  ) {}

  async start(): Promise<DevInfo> {
    const { config } = this;
    const apiPort = await this.apiPort();
    const api = localUrl(config.api.host, apiPort);
    for (const name of unsetVariables(config, process.env)) {
      this.options.report(`surety.yaml uses ${name}, which is unset or empty. Set it and start again.`);
    }
    ensureKeys(config);
    const { env, temporal, ui } = await this.startTemporal();
    const setting = { bin: BIN, config, env, apiPort, report: this.options.report };
    // The api goes first: the verifier cannot create the ledger, and only the api can judge a stored token.
    await this.run('api', () => launchRole('api', setting));
    const operatorToken = await this.operatorToken(api);
    const workers = rolesFor(config).filter((role) => role !== 'api');
    await Promise.all(workers.map((role) => this.run(role, () => launchRole(role, setting))));
    this.info = { api, temporal, ui, operatorToken };
    return this.publish(this.info);
  }

  /** Roles stop before Temporal, which they need in order to stop cleanly. */
  async stop(): Promise<void> {
    const roles = this.services.filter(({ name }) => name !== 'temporal');
    await Promise.all(roles.map((service) => service.stop()));
    await this.services.find(({ name }) => name === 'temporal')?.stop();
    this.state.release();
  }

  private apiPort(): Promise<number> {
    const { host, port } = this.config.api;
    // A restarted api must come back where its callers left it, so even "any port" is chosen only once.
    return this.options.freePorts || port === 0 ? freePort() : requirePort(port, 'the api', host);
  }

  private async startTemporal(): Promise<Temporal> {
    const { stateDir, temporal } = this.config;
    const { freePorts, report } = this.options;
    if (temporal.address !== undefined || Object.keys(temporal.profiles).length > 0) {
      report('Using the Temporal cluster that surety.yaml names.');
      return { env: process.env, temporal: temporal.address ?? null, ui: null };
    }
    const cli = await findTemporalCli({ configured: temporal.cli, report });
    const ports = await temporalPorts(freePorts);
    await this.run('temporal', () => launchTemporal({ cli, stateDir, namespace: temporal.namespace, ...ports }));
    const address = `${LOOPBACK}:${ports.port}`;
    const ui = localUrl(LOOPBACK, ports.uiPort);
    return {
      env: { ...withDevTemporal(process.env, ports, stateDir), SURETY_TEMPORAL_UI: ui },
      temporal: address,
      ui,
    };
  }

  private async operatorToken(api: string): Promise<string> {
    const stored = this.state.storedToken();
    if (stored !== undefined && (await accepts(api, stored))) return stored;
    return issueOperatorToken(this.config, DEV_OPERATOR);
  }

  private run(name: string, launch: () => Promise<Child>): Promise<void> {
    const { report } = this.options;
    const restarted = (): void => {
      if (this.info !== undefined) this.publish(this.info);
      report(`${name} is running again.`);
    };
    const service = new Service(name, launch, { report, restarted });
    this.services.push(service);
    return service.start();
  }

  private publish(info: Omit<DevInfo, 'pids'>): DevInfo {
    const pids = this.services.flatMap(({ name, pid }) => (pid === undefined ? [] : [[name, pid] as const]));
    const current = { ...info, pids: Object.fromEntries(pids) };
    this.state.publish(current);
    return current;
  }
}

async function accepts(api: string, token: string): Promise<boolean> {
  const response = await fetch(api + ROUTES.keys.path, { headers: { authorization: `Bearer ${token}` } });
  await response.body?.cancel();
  return response.status !== REFUSAL_STATUS.UNAUTHENTICATED && response.status !== REFUSAL_STATUS.FORBIDDEN;
}
