import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { sizeHeap } from '../../dist/workers/roles.js';

const sandbox = fileURLToPath(new URL('../../dist/workflows/sandbox.js', import.meta.url));

/** Tuned as Surety's own: modules are shared between runs, no stack traces are kept, and the heap is sized alike. */
export async function runWorker(address, taskQueue, workflowsPath, options) {
  sizeHeap();
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger });
  const workflowBundle =
    workflowsPath && (await bundleWorkflowCode({ workflowsPath, preloadModules: [sandbox, workflowsPath], logger }));
  const connection = await NativeConnection.connect({ address });
  const worker = await Worker.create({ connection, taskQueue, workflowBundle, ...options });
  process.send('ready');
  await worker.run();
}
