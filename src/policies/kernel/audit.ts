/**
 * Replays a log and checks that each event was allowed when it was written. The verifier runs this before
 * every verdict, and so does anyone who checks a proof. Released proofs must keep passing it.
 */
import type { Claim, EventData, LedgerEvent } from '../../model/events.js';
import { found, mustFind } from '../../model/json.js';
import type { State } from '../../model/state.js';
import { grantFault, isCurrentGrant, successionFault, unless } from './authority.js';
import { isReservationSound, mustReserve } from './budgets.js';
import { resultFor } from './checks.js';
import { earnedEnding, isEndingAttested, mayEnd } from './completion.js';
import {
  capabilityAlignment,
  circumstancesOf,
  commitmentManifest,
  continuityVerdict,
  inheritance,
} from './continuity.js';
import { digest, sameValue } from './digest.js';
import { apply, begin } from './fold.js';
import { claimFor } from './gate.js';
import { jobFault } from './jobs.js';
import { rulesOf } from './rules.js';
import { standingOf } from './standing.js';
import { unresolvedSends } from './steps.js';
import { isCurrentAttestation } from './verdicts.js';

/**
 * Throws only where the first event opens no obligation. With a fault, the state is that of the sound part.
 * `sound` is the state after one of the events, up to which the log has been audited already. It is advanced in place.
 */
export function audit(events: readonly LedgerEvent[], sound?: State): { state: State; fault?: string } {
  const state = sound ?? begin(events[0]);
  if (!sound && digest(state.definition) !== state.definitionDigest)
    return { state, fault: 'The definition does not match its digest.' };
  const start = sound ? events.findIndex(({ seq }) => seq === sound.seq) : 0;
  let previous = found(events[start], 'first event');
  for (const event of events.slice(start + 1)) {
    let fault: string | undefined;
    try {
      fault =
        sequenceFault(state, event) ??
        changeFault(state, event) ??
        successionFault(state, previous, event) ??
        inheritanceFault(previous, event) ??
        jobFault(state, event) ??
        eventFault(state, event);
      if (fault === undefined) apply(state, event);
    } catch (error) {
      fault = `it makes no sense here (${String(error)})`;
    }
    if (fault !== undefined) return { state, fault: `Event ${String(event.seq)} (${event.type}): ${fault}.` };
    previous = event;
  }
  return { state };
}

function sequenceFault(state: State, event: LedgerEvent): string | undefined {
  if (event.atMs < state.atMs) return 'it is dated before the event that it follows';
  const { type } = event;
  const trails = type === 'notice_attempted' || type === 'refused' || (type === 'notice_raised' && rulesOf(state) >= 2);
  return unless(state.status === 'OPEN' || trails, 'the obligation had ended');
}

function changeFault(state: State, event: LedgerEvent): string | undefined {
  if (rulesOf(state) < 2) {
    return unless(
      !['target_recorded', 'change_accepted', 'supplies_withdrawn', 'budget_exceeded', 'budget_reserved'].includes(
        event.type,
      ),
      'its rules do not allow that',
    );
  }
  if (event.type === 'change_accepted')
    return unless(sameValue(event.data.targets, state.targetChanges), 'it misstates the change');
  return unless(
    !state.grant?.outdated || !['acted', 'claimed'].includes(event.type),
    'a value had changed since its receipt',
  );
}

/** The manifest, the alignment and the policy come in a row, so that none can be left out. */
function inheritanceFault(previous: LedgerEvent, event: LedgerEvent): string | undefined {
  const row: string[] = ['commitments_listed', 'capabilities_aligned', 'continuity_applied'];
  const place = row.indexOf(event.type);
  return unless(place < 1 || previous.type === row[place - 1], 'a record of the inherited commitments is missing');
}

function eventFault(state: State, event: LedgerEvent): string | undefined {
  switch (event.type) {
    case 'adopted':
      return unless(
        event.data.definitionDigest === state.definitionDigest &&
          sameValue(event.data.input, state.input) &&
          event.data.rules === state.rules,
        'it is of another obligation',
      );
    case 'granted':
      return grantFault(state, event.data);
    case 'fenced':
    case 'acted':
      return unless(isCurrentGrant(state, event.data), 'its grant was not the current one');
    case 'claimed':
      return claimFault(state, event.data, event.atMs);
    case 'budget_reserved':
      return unless(isReservationSound(state, event.data), 'it misstates the amount, or is over the budget');
    case 'attested':
      return unless(isCurrentAttestation(state, event.data), 'the finding was out of date');
    case 'check_recorded': {
      const result = resultFor(mustFind(state.steps, event.data.order.step), event.data.order);
      return unless(sameValue(result?.order, event.data.order) && !result?.record, 'no such check was on order');
    }
    case 'resolved':
      if (event.data.then === 'happened' && rulesOf(state) < 2) return 'its rules do not allow that';
      return resolutionFault(state, event.data);
    case 'ended':
      return unless(
        state.ending
          ? event.data.status === state.ending.outcome && mayEnd(state, event.atMs) && isEndingAttested(state)
          : event.data.status === earnedEnding(state, event.atMs),
        'the obligation had not earned this ending',
      );
    default:
      return commitmentFault(state, event);
  }
}

function claimFault(state: State, claim: Claim, atMs: number): string | undefined {
  if (!isCurrentGrant(state, claim)) return 'the effect was not admitted under the grant then current';
  if (mustReserve(state, { id: claim.step })) return 'its budgets had not been reserved';
  const nonce = rulesOf(state) >= 2 ? claim.nonce : undefined;
  const isAllowedIn = (it: State): boolean => {
    const allowed = claimFor(it, standingOf(it, mustFind(it.steps, claim.step), atMs), claim.declarations, atMs);
    return sameValue(allowed && { ...allowed, sendByMs: claim.sendByMs, nonce }, claim);
  };
  return unless(
    isAllowedIn(state) || (rulesOf(state) < 2 && isAllowedIn(withAnyRepairs(state))),
    'the act, evidence, checks or approvals for this exact request did not hold, or it had been sent already',
  );
}

/** Rules 1 allowed a repair to be made again although the reads had not shown it. */
function withAnyRepairs(state: State): State {
  const steps = state.steps.map((it) => ({ ...it, effects: it.effects.map((each) => ({ ...each, inVain: false })) }));
  return { ...state, steps };
}

function resolutionFault(state: State, { step, sends, then }: EventData['resolved']): string | undefined {
  const effects = state.steps.filter(({ id }) => then === 'close' || id === step).flatMap((it) => it.effects);
  return unless(
    unresolvedSends(effects).every((send) => sends.includes(send)),
    'it leaves an unresolved send unnamed',
  );
}

function commitmentFault(state: State, event: LedgerEvent): string | undefined {
  const epoch = state.epoch + 1;
  switch (event.type) {
    case 'commitments_listed':
      return unless(
        sameValue(commitmentManifest(state, found(state.fence, 'fence')).data, event.data),
        'it does not list the open commitments',
      );
    case 'capabilities_aligned':
      return unless(
        sameValue(capabilityAlignment(state, epoch, event.data.agent, event.data.capabilities).data, event.data),
        'it misstates what the successor lacks',
      );
    case 'continuity_applied': {
      const { withheld, judgments } = event.data;
      const circumstances = circumstancesOf(state, state.capabilities, event.atMs);
      const due = inheritance(state, withheld).map((it) => continuityVerdict(it, circumstances));
      // A directive is wording, which may change between versions.
      const given = judgments.map((judgment) => ({ ...judgment, directive: undefined }));
      return unless(
        sameValue(
          { epoch, continuity: circumstances.continuity, withheld, judgments: due },
          { ...event.data, judgments: given },
        ),
        "its verdicts do not follow from the owner's policy",
      );
    }
    case 'peer_notified': {
      const { commitment: id, peer, change, terms, dueAtMs, revision } = event.data;
      const commitment = mustFind(state.commitments, id);
      const owed = change === 'overdue' ? { ...commitment, change } : found(commitment.untold[0], 'change to tell');
      const told = [peer, change, terms, dueAtMs, revision];
      return unless(
        sameValue(told, [commitment.peer, owed.change, owed.terms, owed.dueAtMs, owed.revision]),
        'it misstates the change',
      );
    }
    default:
      return undefined;
  }
}
