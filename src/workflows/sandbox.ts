/**
 * Loaded once into the orchestrator's own sandbox, and never into a host's.
 *
 * The SDK takes a stack trace for every promise that a workflow makes, only to fill the Web UI's "Call Stack" tab. That
 * is much of the workflow's time, and the tab would always show the same wait. Replaying a history gives a bug's stack.
 */
Reflect.deleteProperty(Error, 'stackTraceLimit');
