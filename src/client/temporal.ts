/** Helpers over the user's own Temporal client. Only its types are imported. */
import type { Client, WorkflowHandle } from '@temporalio/client';
import type { ObligationStatus } from '../model/answers.js';
import type { Renegotiation } from '../model/calls.js';
import { CALL_TIMEOUT_MS, DEFAULT_TENANT, MAX_STATUS_POLL_MS, NAME_PATTERN, NAME_RULE } from '../model/limits.js';
import { workflowIdOf, workflowIdsOf } from '../model/principal.js';
import { DEFAULT_TASK_QUEUE, RENEGOTIATE_SIGNAL, WORKFLOW_TYPE, type StartInput, type Summary } from '../model/view.js';
import { connect, type Connection } from './connection.js';
import { isRefusal, RefusedError, UnavailableError } from './errors.js';
import { backoffMs, pause } from './retry.js';
import type { WaitOptions } from './wait.js';

type ObligationWorkflow = (start: StartInput) => Promise<Summary>;

interface TenantOption {
  /** Default: the default tenant. */
  tenant?: string;
}

interface LedgerOptions extends TenantOption, WaitOptions {
  /** An operator's connection, of the same tenant. Default: `connect()`. */
  connection?: Connection;
}

/**
 * Starts an obligation of a registered kind. Temporal would drop the input of a second start, so an id that
 * is open or has completed throws its `WorkflowExecutionAlreadyStartedError`. One whose start failed is free.
 */
export async function startObligation(
  client: Client,
  { id, tenant, kind, input = {}, taskQueue }: StartInput & TenantOption & { id: string; taskQueue?: string },
): Promise<WorkflowHandle<ObligationWorkflow>> {
  return client.workflow.start<ObligationWorkflow>(WORKFLOW_TYPE, {
    workflowId: workflowId(id, tenant),
    taskQueue: taskQueue ?? DEFAULT_TASK_QUEUE,
    workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY',
    args: [{ kind, input }],
  });
}

/**
 * The ledger's word: anyone who reaches the namespace can forge a workflow's. Just after a start it waits
 * for the obligation to be recorded, and throws the workflow's reason if the start was refused.
 */
export async function obligationStatus(
  client: Client,
  id: string,
  { tenant, connection = connect(), timeoutMs = CALL_TIMEOUT_MS, signal }: LedgerOptions = {},
): Promise<ObligationStatus> {
  const handle = client.workflow.getHandle(workflowId(id, tenant));
  const untilMs = performance.now() + timeoutMs;
  const ask = (): Promise<ObligationStatus> => connection.call('status', { id }, { signal });
  for (let tries = 0; ; tries++) {
    try {
      return await ask();
    } catch (error) {
      if (!isRefusal(error, 'NOT_FOUND')) throw error;
    }
    // A workflow that finished since the question was asked has left its record, so ask once more.
    if (!(await isStarting(handle))) return ask();
    if (performance.now() >= untilMs) {
      throw new UnavailableError(
        `"${id}" is started but not in the ledger. Is an orchestrator running for its tenant?`,
      );
    }
    await pause(backoffMs(tries, MAX_STATUS_POLL_MS), signal);
  }
}

/** Resolves once the ledger shows that the obligation has ended, in whatever way, or the time is up. */
export async function waitForObligation(
  client: Client,
  id: string,
  { tenant, connection = connect(), timeoutMs = Infinity, signal }: LedgerOptions = {},
): Promise<ObligationStatus> {
  const untilMs = performance.now() + timeoutMs;
  const status = await obligationStatus(client, id, { tenant, connection, timeoutMs, signal });
  if (status.status !== 'OPEN') return status;
  return connection.wait(id, { timeoutMs: untilMs - performance.now(), signal });
}

/** Sends the `renegotiate` signal, which only proposes. A refusal shows under `refusals` in the obligation's status. */
export async function renegotiate(
  client: Client,
  id: string,
  { tenant, ...proposal }: Renegotiation & TenantOption,
): Promise<void> {
  workflowId(id, tenant);
  const { scheduled, own } = workflowIdsOf({ tenant: tenant ?? DEFAULT_TENANT, id });
  let missing: unknown;
  for (const handle of [...scheduled, ...own].map((it) => client.workflow.getHandle(it))) {
    try {
      // One of the team's own workflows may have the id.
      if ((await handle.describe()).type !== WORKFLOW_TYPE) continue;
      await handle.signal(RENEGOTIATE_SIGNAL, proposal);
      return;
    } catch (error) {
      if (!isNotFound(error)) throw error;
      missing ??= error;
    }
  }
  throw missing;
}

function isNotFound(error: unknown): boolean {
  return error instanceof Error && error.name === 'WorkflowNotFoundError';
}

function workflowId(id: string, tenant = DEFAULT_TENANT): string {
  const bad = [id, tenant].find((name) => !NAME_PATTERN.test(name));
  if (bad !== undefined) {
    throw new RefusedError('INVALID', `${JSON.stringify(bad)} is not a name. Use ${NAME_RULE}.`);
  }
  return workflowIdOf({ tenant, id });
}

/** Whether the workflow is running. If it failed, throws its reason. */
async function isStarting(handle: WorkflowHandle): Promise<boolean> {
  const description = await handle.describe().catch((error: unknown) => {
    if (isNotFound(error)) return undefined;
    throw error;
  });
  if (description?.type !== WORKFLOW_TYPE) return false;
  if (description.status.name === 'FAILED') {
    await handle.result().catch((error: unknown) => {
      if (!(error instanceof Error) || error.name !== 'WorkflowFailedError') throw error;
      throw new RefusedError('INVALID', `"${handle.workflowId}" did not start: ${rootCause(error).message}`);
    });
  }
  return description.status.name === 'RUNNING';
}

function rootCause(error: Error): Error {
  return error.cause instanceof Error ? rootCause(error.cause) : error;
}
