/** How large a log may grow. What fills it is refused while there is still room to verify it, undo it and end it. */
import type { CallName } from '../model/calls.js';
import { refuse, type Refusal } from '../model/codes.js';
import type { Finding } from '../model/finding.js';
import { byId } from '../model/json.js';
import {
  CALL_ROOM_BYTES,
  CALL_ROOM_PER_OPENING_BYTE,
  FULL_JOB_BYTES,
  FULL_LOG_BYTES,
  NEARLY_FULL_LOG_BYTES,
  SMALL_MESSAGE_BYTES,
  SPENT_LOG_BYTES,
} from '../model/log-limits.js';
import type { Principal } from '../model/principal.js';
import type { State, StepState } from '../model/state.js';
import { isUndo } from './kernel/steps.js';

const WAYS_OUT: readonly CallName[] = ['cancel', 'concede', 'resolve'];

export function describeBytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1).replace(/\.0$/, '')} MiB`;
}

/** A call has only what its job has kept for it. */
function roomOf({ parent, openingBytes }: State): number {
  return parent ? CALL_ROOM_BYTES + CALL_ROOM_PER_OPENING_BYTE * openingBytes : FULL_LOG_BYTES;
}

/** Nothing new is sent but compensations. What was sent is still looked for. */
export function isFull(state: State): boolean {
  return state.bytes >= roomOf(state);
}

/** Nothing is sent or repeated at all. */
export function isSpent({ bytes }: State): boolean {
  return bytes >= SPENT_LOG_BYTES;
}

export function hasRoomToSend(state: State, step: StepState): boolean {
  return !(isUndo(step) ? isSpent(state) : isFull(state));
}

interface Growth {
  call: CallName;
  role: Principal['role'];
  /** Of the log and its sealed values, before the message. */
  bytes: number;
  addedBytes: number;
}

/** Large messages stop first, so that the small ones which would finish the work still fit. */
export function growthRefusal(state: State, { call, role, bytes, addedBytes }: Growth): Refusal | undefined {
  if (WAYS_OUT.includes(call) && bytes < SPENT_LOG_BYTES) return undefined;
  const isSmall = addedBytes <= SMALL_MESSAGE_BYTES;
  if (isSmall && (role === 'operator' || WAYS_OUT.includes(call) || bytes < roomOf(state))) return undefined;
  const limit = Math.min(roomOf(state), NEARLY_FULL_LOG_BYTES);
  if (!isSmall && bytes + addedBytes <= limit) return undefined;
  const message = isSmall
    ? `The log of "${state.id}" is full, at ${describeBytes(bytes)}. An operator can end it with: surety cancel ${state.id}`
    : `This would take the log of "${state.id}" past ${describeBytes(limit)}, so nothing was recorded. Send less, such as a link in place of a document.`;
  return refuse('LIMIT_REACHED', message);
}

/** In a full log, a look that finds the step still not done is recorded without the provider's records. */
export function fitted(state: State, finding: Finding): Finding {
  if (!isFull(state) || finding.type !== 'verdict' || finding.verdict === 'VERIFIED') return finding;
  const captured = byId(state.steps, finding.step)?.verdict?.seen ? {} : finding.captured;
  return { ...finding, differences: [], diagnostics: {}, captured };
}

/** What a call takes of its job's proof, with as much again for an undo. While it is open, that is all that it may take. */
export function shareOf(call: State): number {
  const { bytes, status, definition } = call;
  const own = status === 'OPEN' ? Math.max(bytes, roomOf(call)) : bytes;
  return definition.steps.some(({ compensation }) => compensation) ? 2 * own : own;
}

/** `later`: there will be room once calls that are under way have ended. */
export function roomForCall({ bytes, callBytes = 0, steps }: State): 'now' | 'later' | 'never' {
  const open = steps.flatMap(({ calls }) => calls?.open ?? []);
  if (bytes >= FULL_LOG_BYTES || bytes + callBytes >= FULL_JOB_BYTES) return 'never';
  return open.reduce((sum, call) => sum + (call.bytes ?? 0), bytes + callBytes) < FULL_JOB_BYTES ? 'now' : 'later';
}

export function callRefusal(job: State): Refusal | undefined {
  const room = roomForCall(job);
  if (room === 'now') return undefined;
  const next = room === 'later' ? 'Wait for a call to end.' : 'Finish it, and start another job for the rest.';
  return refuse('LIMIT_REACHED', `The proof of the job "${job.id}" has no room for another call. ${next}`);
}
