/** What a model is told of a call: what happened, and what to do next. */
import type { BlockerCode } from '../model/codes.js';
import { JOB } from '../model/jobs.js';
import { found, isoTime, isSealed, own, type Json } from '../model/json.js';
import type { State } from '../model/state.js';
import { PROVIDER, type CallOutcome, type CallReport, type CallStatus } from '../model/tools.js';
import { effectsLeft } from '../policies/endings.js';
import { missingEvidence } from '../policies/kernel/needs.js';
import { asText, mapValues } from '../policies/kernel/references.js';
import { standings } from '../policies/kernel/standing.js';
import { isDone, isUndo, isVerified, ownSteps } from '../policies/kernel/steps.js';
import { obstaclesOf } from '../policies/planning/blockers/obligation.js';
import { capturedBy, isGivenUp, isRefusalInDoubt, tookEffect } from '../policies/tools.js';
import type { Vault } from '../policies/vault.js';
import { printable, quoted } from '../policies/wording.js';
import { caveatsOf } from './caveats.js';
import { titleOf } from './tools.js';

interface Call {
  state: State;
  vault: Vault;
  nowMs: number;
}

type Told = [status: CallStatus, message: string];

const MAX_QUOTED_LENGTH = 300;

/** A string, which may lack its end, a separator, or layout. */
const JSON_PART = /"((?:[^"\\]|\\.)*)"?|[:,]|\s+/g;
const JSON_ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;

const GOES_ON = 'It goes on without you, and calling again with the same input is safe. Do not say that it is done.';
const LEAVE_IT = 'A person has been told. Do not try again or another way.';
const CORRECT_IT = 'Correct the input and call again, or tell the user.';
const UNKNOWN: Told = ['unknown', `It is not known whether this happened. ${LEAVE_IT}`];
const FAILED: Told = ['failed', `This did not turn out as asked, and some of it may have happened. ${LEAVE_IT}`];

const DELAYS: Partial<Record<BlockerCode, string>> = {
  PAUSED: 'an operator has paused such requests',
  PROVIDER_UNREACHABLE: 'the provider cannot be reached',
  CONNECTOR_UNAVAILABLE: 'the provider cannot be reached',
  TARGET_CHANGED: 'an operator must accept a change first',
  VALUE_CHANGED: 'an operator must accept a change first',
  RESTORE_CHECK: 'Surety first checks that it was not done already',
  AWAITING_TURN: 'it waits for a similar request',
  AWAITING_EVIDENCE: 'it waits for evidence',
  OUTCOME_UNKNOWN: 'it was sent, and its effect has not been seen so far',
  VERIFIER_MISSING: 'the verifier is not running',
};

const SO_FAR: Partial<Record<CallStatus, string>> = {
  done: 'is done',
  sent: 'was sent',
  pending: 'is under way',
  needs_approval: 'waits for approval',
};

export function outcomeOf(call: Call, repeated: boolean): CallOutcome {
  const { state, vault } = call;
  const [status, message] = tell(call);
  const hasHappened = status === 'done' || status === 'sent';
  const caveats = hasHappened ? caveatsOf(state).map((caveat) => caveat.message) : [];
  return {
    ...about(state),
    status,
    repeated,
    ...(status === 'done' && { result: mapValues(capturedBy(state), (value) => vault.reveal(value)) }),
    message: repeated && hasHappened ? `This repeats an earlier call, so it was not done again. ${message}` : message,
    ...(caveats.length > 0 && { caveats }),
  };
}

function about({ id, definition }: State): Pick<CallOutcome, 'id' | 'tool' | 'url'> {
  return { id, tool: definition.kind, url: `/v1/calls/${id}` };
}

/** The earlier call's personal values are named but not shown, since it may be another caller's. */
export function conflictOutcome(call: Call, differing: string[]): CallOutcome {
  const { state, vault } = call;
  const values = differing.map((name) => {
    const was = own(state.input, name);
    if (was === undefined) return `no ${quoted([name])}`;
    if (!isSealed(was)) return `${name} ${excerpt(was)}`;
    return vault.open(was) === undefined
      ? `a value for ${name} that has since been ${vault.fate(was)}`
      : `another ${name}`;
  });
  const soFar = SO_FAR[tell(call)[0]] ?? 'may have happened';
  const message = `This was already asked for with ${values.join(', ')}, and that call ${soFar}. Nothing new was done. Do not try other values; tell the user.`;
  return { ...about(state), status: 'conflict', repeated: true, message };
}

/** For a call that came before the refusal of the last one with its values was confirmed. */
export function earlyOutcome({ state }: Call): CallOutcome {
  const message =
    'This was not sent. The provider refused an earlier call for the same thing, and it is not yet certain that it wrote nothing. Call again shortly with this same input.';
  return { ...about(state), status: 'rejected', repeated: true, message };
}

export function callReport(call: Call, repeated: boolean, reader: string): CallReport {
  const { state, vault } = call;
  const { by, job } = state;
  const shown = (value: Json): Json =>
    isSealed(value) && value.sensitivity === 'personal' && reader !== by ? '[personal]' : vault.reveal(value);
  const input = mapValues(state.input, shown);
  return {
    ...outcomeOf(call, false),
    repeated,
    title: titleOf(state),
    input,
    by,
    job,
    openedAt: isoTime(state.openedAtMs),
  };
}

function tell(call: Call): Told {
  const { state, nowMs } = call;
  if (tookEffect(state) && (state.ending ?? missingEvidence(state, nowMs).length === 0)) return tellOfEffect(state);
  if (isGivenUp(state, nowMs)) return tellOfEnding(call);
  if (isRefusalInDoubt(state, nowMs)) return ['rejected', `${describeRefusal(call)} ${CORRECT_IT}`];
  const obstacles = obstaclesOf(state, standings(state, nowMs), nowMs);
  const alarms = obstacles.filter(({ alarm }) => alarm !== undefined).map(({ code }) => code);
  if (alarms.includes('VERIFICATION_FAILED') || alarms.includes('INTEGRITY_FAILED')) return FAILED;
  if (alarms.includes('OUTCOME_UNKNOWN') || alarms.includes('REQUEST_OUTDATED')) return UNKNOWN;
  if (state.ending) {
    // Whatever else needs a person now is a compensation that could not be made.
    if (alarms.some((code) => !DELAYS[code])) return FAILED;
    return ['pending', 'This is being stopped, and what it did is being checked. Do not try another way.'];
  }
  // A model that asks by calling again would otherwise never hear of the rejection.
  const anew =
    state.deniedIn === undefined ? '' : 'An approver rejected an earlier call for the same thing; tell the user. ';
  if (alarms.includes('AWAITING_APPROVAL')) return ['needs_approval', `${anew}This waits for approval. ${GOES_ON}`];
  const [delay] = obstacles.flatMap(({ code }) => DELAYS[code] ?? []);
  return ['pending', `This is not finished yet${delay ? `: ${delay}` : ''}. ${GOES_ON}`];
}

function tellOfEffect(state: State): Told {
  const steps = ownSteps(state);
  if (steps.every(isVerified)) return ['done', 'It is done, and was verified in the real system.'];
  const word = steps.some(({ vouched }) => vouched)
    ? 'An operator says that it happened'
    : 'It was sent and acknowledged';
  return ['sent', `${word}, but its effect was not verified. Do not send it again.`];
}

function tellOfEnding(call: Call): Told {
  const { state } = call;
  const left = effectsLeft(state);
  if (left.length > 0) return left.every((it) => it.state === 'unknown') ? UNKNOWN : FAILED;
  const { outcome, by, reason } = found(state.ending, 'ending');
  const nothing = state.steps.some((step) => isUndo(step) && isDone(step))
    ? 'What it had done was undone.'
    : 'Nothing was written.';
  if (outcome !== 'FAILED' && by !== JOB)
    return [
      'denied',
      `This was refused. ${sentence(reason)} ${nothing} Do not ask again or try another way; tell the user.`,
    ];
  if (by !== PROVIDER) return ['rejected', `This was not done. ${sentence(reason)} ${nothing} You may call again.`];
  return ['rejected', `${describeRefusal(call)} ${nothing} ${CORRECT_IT}`];
}

function describeRefusal({ state, vault }: Call): string {
  const sends = ownSteps(state).flatMap(({ effects }) => effects.flatMap((effect) => effect.sends));
  const refusal = sends.findLast(({ reply }) => reply?.class === 'rejected')?.reply;
  // An operator's retry forgets the attempt, but not the ending that its refusal began.
  if (!refusal) return sentence(found(state.ending, 'ending').reason);
  const { summary, detail } = refusal;
  const words = detail === undefined ? '' : `: ${excerpt(plainly(asText(vault.reveal(detail))))}`;
  return `The provider refused this (${summary})${words}.`;
}

/**
 * A provider's words with nothing in them that quoting would escape. JSON loses its quotation marks and layout. It is
 * not parsed, since it may have been cut short or had a secret cut out, and parsing would round a long id.
 */
function plainly(words: string): string {
  const text = words.trim();
  const bare = /^[[{\s]+"/.test(text) ? text.replace(JSON_PART, plainPart).replace(/^\{(.*)\}$/s, '$1') : text;
  return bare.replaceAll('"', "'");
}

function plainPart(part: string, string: string | undefined): string {
  if (string === undefined) return /[:,]/.test(part) ? `${part} ` : '';
  return string.replace(JSON_ESCAPE, (escape) => String(JSON.parse(`"${escape}"`))) || "''";
}

function sentence(text: string): string {
  return printable(cut(text)).replace(/[^.]$/, '$&.');
}

/** Quoted, so that a provider's or a caller's words cannot pass for Surety's. */
function excerpt(value: Json): string {
  return printable(typeof value === 'string' ? JSON.stringify(cut(value)) : cut(JSON.stringify(value)));
}

function cut(text: string): string {
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
}
