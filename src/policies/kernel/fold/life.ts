/** Opening and ending, silences and notices. */
import { SENTINEL, SIGNAL_CALLER } from '../../../model/events.js';
import { found, mustFind } from '../../../model/json.js';
import type { Folds } from '../../../model/state.js';
import { MAX_KEPT_REFUSALS } from '../rules.js';
import { withdraw } from '../steps.js';

type Type =
  | 'opened'
  | 'adopted'
  | 'refused'
  | 'reported'
  | 'deadline_proposed'
  | 'deadline_answered'
  | 'ending'
  | 'cancel_requested'
  | 'cancel_dismissed'
  | 'set_aside'
  | 'taken_up'
  | 'look_requested'
  | 'ended'
  | 'silence'
  | 'rung'
  | 'excused'
  | 'notice_raised'
  | 'notice_attempted';

export const lifeFolds: Folds<Type> = {
  opened() {
    throw new Error('The log is opened twice.');
  },
  adopted(state) {
    state.adopted = true;
  },
  refused(state, data, place) {
    state.refusals = [...state.refusals, { ...data, ...place }].slice(-MAX_KEPT_REFUSALS);
    state.refusedBy.push(data.by);
  },
  reported(state) {
    state.reports += 1;
  },
  deadline_proposed(state, data) {
    state.deadlineProposal = data;
    state.deadlineRevision = data.revision;
    state.deadlineAccepted = undefined;
    if (data.by === SIGNAL_CALLER) state.signalledProposals.push(data.message);
  },
  deadline_answered(state, { accepted, deadlineMs }, { atMs }) {
    // An extension to another time is no answer to the proposal, although it ends it.
    if (deadlineMs === state.deadlineProposal?.deadlineMs) state.deadlineAccepted = accepted;
    state.deadlineProposal = undefined;
    if (accepted) Object.assign(state, { deadlineMs, extendedAtMs: atMs });
  },
  ending(state, data) {
    state.ending = data;
    state.aside = undefined;
    state.steps.forEach(withdraw);
  },
  cancel_requested(state, _data, { seq }) {
    state.cancelRequestSeq = seq;
  },
  cancel_dismissed(state, _data, { atMs }) {
    Object.assign(state, { cancelRequestSeq: undefined, extendedAtMs: atMs });
  },
  set_aside(state, data, place) {
    state.aside = [...(state.aside ?? []), { ...data, ...place }];
  },
  taken_up(state, _data, place) {
    state.aside = undefined;
    for (const step of state.steps) step.asked = place;
  },
  look_requested(state, _data, place) {
    for (const step of state.steps) step.asked = place;
  },
  ended(state, { status }, { atMs }) {
    state.status = status;
    state.endedAtMs = atMs;
  },
  silence(state, data, { atMs }) {
    state.silences.push({ ...data, rungs: 0, lastAtMs: atMs });
  },
  rung(state, { expectation, index, action }, { atMs }) {
    const silence = found(
      state.silences.find((it) => it.expectation === expectation),
      `silence "${expectation}"`,
    );
    Object.assign(silence, { rungs: index + 1, lastAtMs: atMs });
    if (action === 'replace' && state.grant) {
      state.replace ??= { cause: silence.kind === 'lease' ? 'lease' : 'silence', by: SENTINEL };
    }
  },
  excused(state, data) {
    state.excuses = [...state.excuses.filter((it) => it.expectation !== data.expectation), data];
  },
  notice_raised(state, data, place) {
    state.raised.push(data.id);
    state.notices.push({ ...data, ...place, attempts: 0, lastAtMs: place.atMs, unaddressed: false });
  },
  notice_attempted(state, { id, outcome, detail, retryAfterMs }, { atMs }) {
    const notice = mustFind(state.notices, id);
    Object.assign(notice, {
      attempts: notice.attempts + 1,
      lastAtMs: atMs,
      detail,
      unaddressed: outcome === 'unaddressed',
      gone: outcome === 'gone' || undefined,
      retryAfterMs,
    });
    if (outcome === 'delivered') state.notices = state.notices.filter((it) => it !== notice);
  },
};
