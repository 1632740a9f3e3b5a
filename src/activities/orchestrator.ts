import type { Context } from '../calls/context.js';
import type { Writer } from '../model/connector.js';
import type { OrchestratorActivities, RunSettings } from '../model/view.js';
import { fitsBox, onlyDue } from '../policies/planning/run.js';
import { adopt, cancel, propose, settleNow } from './adoption.js';
import { boxedSends } from './boxed-sends.js';
import { orderCheck, prepare, recordCheck, recordStall } from './checks.js';
import type { Connections } from './connections.js';
import { recordFindings, tellFindings } from './findings.js';
import { notify } from './notices.js';
import { recordSilence } from './sentinel.js';
import { advise, fence, grant } from './succession.js';
import { recordVerdict } from './verdicts.js';

/** Wraps work that calls outside, so that its worker can show that it is alive meanwhile. */
type Alive = <T>(work: () => Promise<T>) => Promise<T>;

export function orchestratorActivities(
  context: Context,
  writers: Connections<Writer>,
  settings: () => RunSettings,
  alive: Alive,
  sends = boxedSends(context, writers),
): OrchestratorActivities {
  return {
    async adopt(id, input, run) {
      const adopted = await adopt(context, id, input, run);
      if (!adopted.ok) return adopted;
      // A tool call's send is mostly due at once, and beginning it here saves a turn of the workflow.
      const [{ log, view }, nowMs] = [adopted.value, context.now()];
      const step = nowMs < (run?.sendByMs ?? 0) && fitsBox(view) ? onlyDue('execute', view.agenda, nowMs) : undefined;
      const sent = step === undefined ? null : await sends.begin(id, step, log);
      return { ok: true, value: { view: sent ?? view, settings: settings() } };
    },
    settle: (id) => settleNow(context, id),
    propose: (id, signalled) => propose(context, id, signalled),
    suretyCancel: (id) => cancel(context, id),
    assign: (id) => grant(context, id),
    recordSilence: (id, expectation) => recordSilence(context, id, expectation),
    fence: (id, epoch) => fence(context, id, epoch),
    handOver: (id) => grant(context, id),
    recordVerdict: (id, envelope) => recordVerdict(context, id, envelope),
    suretyExecute: (id, step) => sends.begin(id, step),
    recordStall: (id, target) => recordStall(context, id, target),

    advise: (id) => alive(() => advise(context, id)),
    prepare: (id, step) => alive(() => prepare(context, id, step)),
    orderCheck: (id, target) => alive(() => orderCheck(context, id, target)),
    recordCheck: (id, envelope) => alive(() => recordCheck(context, id, envelope)),
    execute: (id, step) => alive(() => sends.finish(id, step)),
    notify: (id, notice) => alive(() => notify(context, id, notice)),

    suretyRecordFindings: (order, signed) => recordFindings(context, order, signed),
    suretyTellFindings: (order, attempts) => tellFindings(context, order, attempts),
  };
}
