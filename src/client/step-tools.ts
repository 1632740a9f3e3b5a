/** The tools of one step of a job. */
import { randomUUID } from 'node:crypto';
import type { StepToolRequest } from '../model/jobs.js';
import { DEFAULT_CALL_WAIT_MS, type CallOutcome } from '../model/tools.js';
import { collect } from './pages.js';
import type { Channel } from './task.js';
import { awaitOutcome, patience, type Tools } from './tools.js';

export function stepTools(on: Omit<StepToolRequest, 'tool'>, channel: Channel): Tools {
  const { id, step } = on;
  return {
    list: async () => (await channel.call('listStepTools', { id, step })).tools,

    call(tool, input, { waitMs = DEFAULT_CALL_WAIT_MS, requestId = randomUUID(), alias, signal } = {}) {
      const { wait, timeoutMs } = patience(waitMs);
      return channel.call('callStepTool', { ...on, tool, input, requestId, alias, wait }, { timeoutMs, signal });
    },

    outcome(call, { waitMs, signal } = {}) {
      const read = (leftMs: () => number): Promise<CallOutcome> => {
        const { wait, timeoutMs } = patience(leftMs());
        return channel.call('readCall', { id: call, wait }, { timeoutMs, signal });
      };
      return awaitOutcome(read, { waitMs, signal }, () => channel.signal.aborted);
    },

    calls: () =>
      collect(
        (after) => channel.call('listCalls', { job: id, after }),
        (page) => page.calls,
      ),
  };
}
