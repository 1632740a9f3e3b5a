/** Puts a span around each call and each activity. With tracing off, nothing is wrapped. */
import type { ActivityInterceptorsFactory } from '@temporalio/worker';
import type { Backend } from '../../model/backend.js';
import { ROUTES } from '../../model/calls.js';
import { refOf } from '../../model/principal.js';
import type { VerifierActivities } from '../../model/view.js';
import type { Traces } from './traces.js';

/** Reads are left out: a client that polls for a month would bury the trace. */
export function tracedBackend(backend: Backend, ledger: string, traces: Traces | undefined): Backend {
  if (!traces) return backend;
  return {
    ...backend,
    call(name, caller, input, signal) {
      const call = (): ReturnType<typeof backend.call<typeof name>> => backend.call(name, caller, input, signal);
      const id: unknown = Reflect.get(input, 'id');
      if (typeof id !== 'string' || ROUTES[name].method === 'GET') return call();
      return traces.span(`api ${name}`, { ledger, tenant: caller.tenant, id }, call, (outcome) => ({
        'surety.caller': caller.name,
        'surety.code': outcome.ok ? undefined : outcome.code,
      }));
    },
  };
}

type Verify = VerifierActivities['verify'];

/** For the looks that are no activity. */
export function tracedLooks(verify: Verify, ledger: string, traces: Traces | undefined): Verify {
  return (id, step) => {
    const ref = refOf(id);
    return traces && ref
      ? traces.span('verifier verify', { ledger, ...ref }, () => verify(id, step))
      : verify(id, step);
  };
}

/** The workflow's moves are activities, so its spans need nothing in its bundle. */
export function activitySpans(
  prefix: string,
  ledger: string,
  traces: Traces | undefined,
): ActivityInterceptorsFactory[] {
  if (!traces) return [];
  return [
    ({ info: { activityType, attempt, workflowExecution } }) => {
      const ref = workflowExecution && refOf(workflowExecution.workflowId);
      if (!ref) return {};
      const run = { 'temporal.run_id': workflowExecution.runId, 'temporal.attempt': attempt };
      // The local and the regular activity of a send have one name.
      const name = `${prefix} ${activityType === 'suretyExecute' ? 'execute' : activityType}`;
      return {
        inbound: {
          execute: (input, next) =>
            traces.span(
              name,
              { ledger, ...ref },
              () => next(input),
              () => run,
            ),
        },
      };
    },
  ];
}
