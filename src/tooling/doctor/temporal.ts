import { Connection } from '@temporalio/client';
import type { Config, Role } from '../../model/config.js';
import { DOCTOR_TIMEOUT_MS, POLLER_SILENT_MS } from '../../model/limits.js';
import { SEARCH_ATTRIBUTES, type AttributeName } from '../../model/view.js';
import { messageOf } from '../../schemas/problems.js';
import { httpAddress, verifierPlace, whyUnanswered, writtenAddress } from '../../workers/asking.js';
import { missingAttributes } from '../../workers/search-attributes.js';
import { queueOf, temporalTarget, type TemporalPlace } from '../../workers/temporal.js';
import { rolesFor } from '../dev/role-process.js';
import { fail, diagnose, ok, warn, type Diagnosis, type Result } from './diagnosis.js';

const WORKFLOW_TASKS = 1;
const ACTIVITY_TASKS = 2;

type Service = Connection['workflowService'];

/** Each role connects with its own settings. The first that gets through asks about the namespace. */
export async function examineTemporal(
  config: Config,
  roles: Role[],
  dev?: TemporalPlace,
  clockIsSound = true,
): Promise<Diagnosis[]> {
  const targetOf = (role: Role): TemporalPlace => dev ?? temporalTarget(config, role);
  const ask = (
    role: Role,
    check: string,
    look: (service: Service, namespace: string) => Promise<Result>,
  ): Promise<Diagnosis> => diagnose(check, () => calling(targetOf(role), look));

  const reached = await Promise.all(
    roles.map((role) =>
      ask(role, `${role} Temporal`, async (service, namespace) => {
        await service.describeNamespace({ namespace });
        return ok(`${targetOf(role).connection.address}, namespace ${namespace}.`);
      }),
    ),
  );
  const asker = roles.find((_role, index) => reached[index]?.result === 'ok');
  if (!asker) return reached;
  const polling = rolesFor(config).filter((role) => role !== 'api');
  const rest = [
    ask(asker, 'search attributes', (service, namespace) =>
      examineAttributes(service, namespace, targetOf(asker).connection.address),
    ),
    ...polling.map((role) =>
      ask(asker, `${role} pollers`, (service, namespace) =>
        examineQueue(service, namespace, role, queueOf(config, role), clockIsSound),
      ),
    ),
  ];
  if (writtenAddress() && roles.some((it) => it === 'orchestrator' || it === 'verifier'))
    rest.push(diagnose("Temporal's HTTP port", () => examineHttpPort(config, roles)));
  return [...reached, ...(await Promise.all(rest))];
}

/** Only the orchestrator sends there, so the verifier needs no way to it. */
async function examineHttpPort(config: Config, roles: Role[]): Promise<Result> {
  const address = String(httpAddress());
  const place = roles.includes('orchestrator') ? verifierPlace(config) : undefined;
  if (!place) return ok(`${address} is well formed.`);
  const fault = await whyUnanswered(place);
  return fault === undefined ? ok(`The verifier answers through ${address}.`) : warn(fault);
}

async function calling(
  { connection: options, namespace }: TemporalPlace,
  look: (service: Service, namespace: string) => Promise<Result>,
): Promise<Result> {
  const connection = Connection.lazy({ ...options, interceptors: [] });
  try {
    return await connection.withDeadline(Date.now() + DOCTOR_TIMEOUT_MS, () =>
      look(connection.workflowService, namespace),
    );
  } catch (error) {
    const message = messageOf(error);
    return message.includes('ECONNREFUSED')
      ? fail(`Nothing listens at ${options.address}. Run "surety dev" in this folder, or start your own Temporal.`)
      : fail(`${options.address}, namespace ${namespace}: ${message}`);
  } finally {
    await connection.close();
  }
}

async function examineAttributes(service: Service, namespace: string, address: string): Promise<Result> {
  const missing = await missingAttributes(service, namespace);
  if (missing.length === 0) return ok('All are registered.');
  return warn(`Runs cannot be searched by ${missing.join(', ')}. Run: ${registration(missing, namespace, address)}`);
}

/** Temporal Cloud has no operator service. Its attributes are added with `tcld`, or in its Web UI. */
export function registration(names: AttributeName[], namespace: string, address: string): string {
  const isCloud = /\.(tmprl\.cloud|api\.temporal\.io)(:\d+)?$/.test(address);
  const flags = names.map((name) =>
    isCloud
      ? `--search-attribute "${name}=${SEARCH_ATTRIBUTES[name]}"`
      : `--name ${name} --type ${SEARCH_ATTRIBUTES[name]}`,
  );
  const command = isCloud ? 'tcld namespace search-attributes add' : 'temporal operator search-attribute create';
  return `${command} --namespace ${namespace} ${flags.join(' ')}`;
}

export async function examineQueue(
  service: Pick<Service, 'describeTaskQueue'>,
  namespace: string,
  role: Role,
  name: string,
  clockIsSound: boolean,
): Promise<Result> {
  const identities = new Set<string>();
  for (const taskQueueType of role === 'orchestrator' ? [WORKFLOW_TASKS, ACTIVITY_TASKS] : [ACTIVITY_TASKS]) {
    // The enum is in @temporalio/proto, which is not a dependency.
    // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment
    const { pollers } = await service.describeTaskQueue({ namespace, taskQueue: { name }, taskQueueType });
    const live = pollers.filter(
      ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLLER_SILENT_MS,
    );
    // Temporal dates each poll by its own clock.
    if (live.length === 0 && pollers.length > 0 && !clockIsSound)
      return warn(`"${name}" has been polled, but how lately cannot be told until the clock is right.`);
    if (live.length === 0) return fail(`Nothing polls "${name}". Start one with: surety serve ${role}`);
    for (const { identity } of live) identities.add(String(identity));
  }
  // A poll lasts up to a minute, so one that has only just stopped looks the same.
  return ok(`"${name}" was polled in the last ${POLLER_SILENT_MS / 1000} s, by ${[...identities].join(', ')}.`);
}
