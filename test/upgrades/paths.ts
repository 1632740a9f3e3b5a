/** The paths through the workflow, and which of them some histories take. */
import type { ReconcilerActivities } from '../../src/model/reconciliation.js';
import type { OrchestratorActivities, RunnerActivities, VerifierActivities } from '../../src/model/view.js';

type Activity = keyof (OrchestratorActivities & VerifierActivities & RunnerActivities & ReconcilerActivities);

const ACTIVITIES: Activity[] = [
  ...(['adopt', 'settle', 'propose', 'assign', 'recordSilence', 'fence', 'handOver', 'advise', 'notify'] as const),
  ...([
    'suretyCancel',
    'suretyExecute',
    'prepare',
    'orderCheck',
    'recordStall',
    'runCheck',
    'recordCheck',
    'execute',
    'verify',
    'recordVerdict',
  ] as const),
  ...(['reconcile', 'suretyRecordFindings', 'suretyTellFindings'] as const),
];

/** By the key of their attributes in a history's JSON. */
const EVENTS = [
  'timerFired',
  'timerCanceled',
  'activityTaskFailed',
  'activityTaskTimedOut',
  'upsertWorkflowSearchAttributes',
  'workflowExecutionCompleted',
  'workflowExecutionContinuedAsNew',
  'workflowExecutionFailed',
  'workflowExecutionCanceled',
];

const PATHS = [...ACTIVITIES, ...EVENTS, 'signal wake', 'signal renegotiate', 'still open'];

type HistoryJson = { events: Record<string, any>[] }; // eslint-disable-line @typescript-eslint/no-explicit-any

function pathsOf({ events }: HistoryJson): string[] {
  const types = events.map((event) => Object.keys(event).find((key) => key.endsWith('EventAttributes')));
  const names = events.flatMap((event) => {
    const marker = event.markerRecordedEventAttributes?.details.data?.payloads[0].data;
    const signal = event.workflowExecutionSignaledEventAttributes?.signalName;
    if (marker) return JSON.parse(Buffer.from(marker, 'base64').toString()).activity_type;
    return signal ? `signal ${signal}` : (event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
  });
  const closed = /^workflowExecution(Completed|ContinuedAsNew|Failed|Canceled)/.test(types.at(-1));
  return [...types.map((type) => type.replace('EventAttributes', '')), ...names, ...(closed ? [] : ['still open'])];
}

export function pathsNotTaken(histories: HistoryJson[], paths = PATHS) {
  const taken = new Set(histories.flatMap(pathsOf));
  return paths.filter((path) => !taken.has(path));
}
