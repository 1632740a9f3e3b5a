/**
 * A call that an orchestrator has taken is mostly ready for the verifier before its run starts. So the run goes straight
 * there, and reads the ledger with the verdict in hand. The verifier goes by the ledger, so the starter is not trusted.
 */
import { condition, defineQuery, setHandler, workflowInfo } from '@temporalio/workflow';
import { isObject } from '../model/json.js';
import { queueBeside, STATUS_QUERY, type FirstLook, type Summary } from '../model/view.js';
import { hasMail, type Mail, type TimedMove } from '../policies/planning/run.js';
import { verifier } from './moves.js';

/** Temporal limits a summary to 400 bytes. */
const PLAIN_TEXT = /^[ -~]{0,200}$/;

/** A look that the verifier has yet to answer. */
export interface LookOut {
  move: TimedMove;
  verdict: Promise<unknown>;
}

export function isFirstLook(value: unknown): value is FirstLook {
  return isObject(value) && [value.target, value.summary].every((it) => typeof it === 'string' && PLAIN_TEXT.test(it));
}

/** The run has no timer yet. If the verifier is slow, the sweep wakes it, and it goes on with the look still out. */
export async function lookFirst(
  id: string,
  { target, summary, status }: FirstLook,
  mail: Mail,
): Promise<{ verdict?: unknown; out?: LookOut }> {
  setHandler(defineQuery<Summary>(STATUS_QUERY), () => status);
  const queue = queueBeside(workflowInfo().taskQueue, 'verifier');
  // Whether it is worth another try is for the ledger to say, which may not even have this id.
  const verdict = verifier(queue, summary, { retry: { maximumAttempts: 1 } }).verify(id, target);
  let answer: { verdict?: unknown } | undefined;
  verdict.then(
    (signed) => (answer = { verdict: signed }),
    () => (answer = {}),
  );
  await condition(() => answer !== undefined || hasMail(mail) || mail.acts.length > 0);
  return answer ?? { out: { move: { name: 'verify', target, summary, atMs: 0 }, verdict } };
}
