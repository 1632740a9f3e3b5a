/** What `surety try` says of the calls that the agent made. */
import type { NoticeBody } from '../../model/answers.js';
import type { Status } from '../../model/events.js';
import type { CallStatus } from '../../model/tools.js';
import { lines, oneLine } from '../text.js';

export interface Checked {
  id: string;
  title: string;
  status: CallStatus;
  /** What the proof shows. Absent: it is invalid. */
  proven?: Status;
  proof: string;
}

/** A notice says what an open call lacks, such as anyone who could approve it. */
export function formatTrial(calls: Checked[], notices: NoticeBody[]): string {
  if (calls.length === 0) return '\nThe agent opened no new call.';
  const reports = calls.map(({ id, title, status, proven, proof }) =>
    lines(
      `\n${oneLine(title)}: ${status}`,
      proven && `  Valid proof: ${id} ${describeEnd(status, proven)}. It is in ${proof}`,
      proven === 'OPEN' && `  It goes on while "surety dev" runs. See: surety why ${id}`,
      ...notices
        .filter(({ data }) => proven === 'OPEN' && data.obligation === id)
        .map(({ data }) => `  ${oneLine(data.message)}\n    next: ${oneLine(data.next)}`),
    ),
  );
  return reports.join('\n');
}

/** Beside "Valid proof", a bare `FAILED` would read as a fault of the proof, or of Surety. */
function describeEnd(status: CallStatus, proven: Status): string {
  const wasTurnedDown = proven !== 'OPEN' && (status === 'rejected' || status === 'denied');
  return wasTurnedDown ? `was ${status} and not carried out, which is recorded as ${proven}` : `is ${proven}`;
}
