/** The Temporal dev server, as `surety dev`, `temporal-dev.sh` and the tests all run it. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { SEARCH_ATTRIBUTES } from '../../model/view.js';
import { type Child, launch } from './child.js';
import { freePort, LOOPBACK, requirePort } from './ports.js';

const USUAL_PORT = 7233;
const USUAL_UI_PORT = 8233;

/** The defaults put a floor of 50 ms under each task and of 1 s under each timer. */
const DYNAMIC_CONFIG = {
  'history.transferProcessorMaxPollRPS': 1000,
  'history.timerProcessorMaxPollRPS': 1000,
  'history.timerProcessorMaxTimeShift': '10ms',
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  // Hands an activity to the worker that scheduled it, with no trip through the task queue.
  'system.enableActivityEagerExecution': true,
  // The dev server would read its search attributes from the database at each use. A new one now takes some seconds.
  'system.forceSearchAttributesCacheRefreshOnRead': false,
};

/** A power cut may lose Temporal's last writes. The ledger, which is the record, keeps full durability. */
const PRAGMAS = ['journal_mode=WAL', 'synchronous=NORMAL'];

export interface TemporalPorts {
  port: number;
  httpPort: number;
  /** Absent: no Web UI. */
  uiPort?: number;
}

interface TemporalServer extends TemporalPorts {
  cli: string;
  /** Holds the database and the log. */
  stateDir: string;
  namespace?: string;
}

export async function temporalPorts(freePorts: boolean): Promise<Required<TemporalPorts>> {
  if (freePorts) return { port: await freePort(), httpPort: await freePort(), uiPort: await freePort() };
  return {
    port: await requirePort(USUAL_PORT, 'Temporal'),
    httpPort: await freePort(),
    uiPort: await requirePort(USUAL_UI_PORT, "Temporal's Web UI"),
  };
}

export function launchTemporal(server: TemporalServer): Promise<Child> {
  mkdirSync(server.stateDir, { recursive: true, mode: 0o700 });
  return launch({
    name: 'temporal',
    command: server.cli,
    args: serverArguments(server),
    cwd: server.stateDir,
    // The server has no use for anyone's credentials.
    env: { PATH: process.env.PATH, HOME: process.env.HOME, SystemRoot: process.env.SystemRoot },
    logFile: join(server.stateDir, 'logs', 'temporal.log'),
    // The port opens earlier, but this is printed only once the search attributes exist.
    readyLine: /^(Temporal )?Server:\s/,
  });
}

function serverArguments({ port, httpPort, uiPort, namespace }: TemporalServer): string[] {
  return [
    'server',
    'start-dev',
    `--ip=${LOOPBACK}`,
    `--port=${port}`,
    `--http-port=${httpPort}`,
    uiPort === undefined ? '--headless' : `--ui-port=${uiPort}`,
    '--db-filename=temporal.db',
    ...(namespace === undefined ? [] : [`--namespace=${namespace}`]),
    ...PRAGMAS.map((pragma) => `--sqlite-pragma=${pragma}`),
    ...Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) => `--search-attribute=${name}=${type}`),
    ...Object.entries(DYNAMIC_CONFIG).map(([key, value]) => `--dynamic-config-value=${key}=${JSON.stringify(value)}`),
  ];
}
