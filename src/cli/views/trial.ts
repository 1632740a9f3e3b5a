/** What `surety try` says of the calls that the agent made. */
import type { ObligationStatus } from '../../model/answers.js';
import type { Status } from '../../model/events.js';
import type { CallStatus } from '../../model/tools.js';
import { lines, oneLine } from '../text.js';
import { describeReply, formatBlockers } from './status.js';

export interface Checked {
  id: string;
  title: string;
  status: CallStatus;
  /** What the proof shows. Absent: it is invalid. */
  proven?: Status;
  proof: string;
}

/** Of a call that is still `open`, it says what the provider replied and what the call waits for. */
export function formatTrial(calls: Checked[], open: ObligationStatus[]): string {
  if (calls.length === 0) return '\nThe agent opened no new call.';
  const reports = calls.map(({ id, title, status, proven, proof }) =>
    lines(
      `\n${oneLine(title)}: ${status}`,
      proven && `  Valid proof: ${id} ${describeEnd(status, proven)}. It is in ${proof}`,
      proven === 'OPEN' && `  It goes on while "surety dev" runs. See: surety why ${id}`,
      ...open.filter((it) => it.id === id).flatMap(describeWait),
    ),
  );
  return reports.join('\n');
}

function describeWait({ steps, blockers }: ObligationStatus): string[] {
  const replies = steps.flatMap(({ effect }) => (effect ? describeReply(effect) : []));
  return [...replies.map((line) => `  ${oneLine(line)}`), formatBlockers(blockers)];
}

/** Beside "Valid proof", a bare `FAILED` would read as a fault of the proof, or of Surety. */
function describeEnd(status: CallStatus, proven: Status): string {
  const wasTurnedDown = proven !== 'OPEN' && (status === 'rejected' || status === 'denied');
  return wasTurnedDown ? `was ${status} and not carried out, which is recorded as ${proven}` : `is ${proven}`;
}
