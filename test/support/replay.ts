import { fileURLToPath } from 'node:url';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';

Runtime.install({
  logger: new DefaultLogger('ERROR'),
  shutdownSignals: [],
  telemetryOptions: { logging: { filter: { core: 'ERROR' } } },
});

/** The runs that today's workflow cannot replay. */
export async function unreplayable(histories: { name: string; history }[]) {
  const codePath = fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url));
  // Under their own ids, from which a child's is made.
  const runs = histories.map(({ history }) => ({
    workflowId: history.events[0].workflowExecutionStartedEventAttributes.workflowId,
    history,
  }));
  const [names, failures] = [histories.map(({ name }) => name), []];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { codePath } }, runs)) {
    const name = names.shift();
    if (error) failures.push({ name, error: `${error.name}: ${error.message}` });
  }
  return failures;
}
