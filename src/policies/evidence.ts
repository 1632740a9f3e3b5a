/** Taking evidence in, and taking facts back. */
import type { CallInput } from '../model/calls.js';
import { refuse, succeed, type Refusal } from '../model/codes.js';
import { HOLDER, type EvidenceSpec } from '../model/definition.js';
import { DERIVED_MARK, isDerived } from '../model/drill.js';
import type { Decision, Draft } from '../model/events.js';
import { byId, mustFind } from '../model/json.js';
import { MAX_EVIDENCE_SUBMISSIONS } from '../model/limits.js';
import type { Principal } from '../model/principal.js';
import type { State, StepState } from '../model/state.js';
import {
  endedRefusal,
  fenceRefusal,
  holderRefusal,
  inactive,
  isActive,
  noSuchObligation,
  recordable,
  type Sender,
} from './callers.js';
import { checkFields, fromText } from './fields.js';
import { meets } from './kernel/conditions.js';
import { digest } from './kernel/digest.js';
import { bind, expiresAtMs, obligationFacts } from './kernel/facts.js';
import { allNeeds, isWithdrawn, missingEvidence } from './kernel/needs.js';
import { mayStand, ownSteps, specOf } from './kernel/steps.js';
import { tellOperators } from './planning/notices.js';
import { remedies } from './planning/remedies.js';
import { knownValues } from './vault.js';
import { quoted } from './wording.js';

/** Evidence that does not meet `expect` is kept, since it replaces what came before, and is refused all the same. */
interface Submitted {
  drafts: Draft[];
  refusal?: Refusal;
}

export const DERIVED_REFUSAL = refuse('INVALID', `This is marked ${DERIVED_MARK}, so it cannot count as evidence.`);

export function decideEvidence(state: State, message: CallInput<'submitEvidence'>, sender: Sender): Submitted {
  const { caller, vault, nowMs } = sender;
  const refused = (refusal: Refusal): Submitted => ({ drafts: [], refusal });
  const spec = sourceFor(state, caller, message);
  if ('ok' in spec) return refused(spec);
  if (isDerived([message.fields, message.text ?? {}])) return refused(DERIVED_REFUSAL);
  const typed = fromText(spec.fields, message.text, message.fields);
  const checked = typed.ok ? checkFields(spec.fields, typed.value, 'fields') : typed;
  if (!checked.ok) return refused(checked);

  const evidence = mustFind(state.evidence, spec.id);
  const id = digest(vault.fingerprint([checked.value, message.messageId ?? null, message.epoch ?? null], 'secret'));
  const earlier = evidence.messages.find((it) => it.message === id);
  const isCurrent = evidence.current?.message === id;
  if (isCurrent && evidence.current?.lost === 'revoked') {
    return refused(
      refuse(
        'EVIDENCE_REVOKED',
        `This "${spec.id}" was revoked. To submit the same fields anew, send a new "messageId".`,
      ),
    );
  }
  // Without a `messageId`, the same fields again are the only way to renew. With one, they are a late retry.
  const renews = isCurrent && message.messageId === undefined && nowMs >= expiresAtMs(state, evidence);
  // It is a late retry or a correction back, and a wrong guess would pay on what its source no longer says.
  if (earlier && !isCurrent && message.messageId === undefined) {
    const again = 'To go back to them, send a new "messageId".';
    return refused(refuse('STALE', `These fields of "${spec.id}" came before, and have been replaced. ${again}`));
  }
  if (earlier && !renews) return { drafts: [], refusal: earlier.holds ? undefined : unmet(spec) };
  const refusal = spec.from === HOLDER ? holderRefusal(state, message) : endedRefusal(state);
  if (refusal) return refused(refusal);
  if (!renews && evidence.messages.length >= MAX_EVIDENCE_SUBMISSIONS) {
    return refused(
      refuse('LIMIT_REACHED', `"${spec.id}" has been submitted ${String(MAX_EVIDENCE_SUBMISSIONS)} times.`),
    );
  }
  const sealedBindings = bind(spec.expect, obligationFacts(state, nowMs));
  const bindings = sealedBindings && vault.openAll(sealedBindings);
  const met = bindings !== undefined && spec.expect.every((condition) => meets(condition, checked.value, bindings));
  const fields = vault.sealFields(spec.fields, checked.value, knownValues(state, vault));
  const draft: Draft = {
    type: 'evidence',
    data: { evidence: spec.id, by: caller.name, fields, message: id, holds: met },
  };
  return { drafts: [draft], refusal: met ? undefined : unmet(spec) };
}

function sourceFor(
  state: State,
  caller: Principal,
  { evidence, epoch }: CallInput<'submitEvidence'>,
): EvidenceSpec | Refusal {
  const { evidence: specs } = state.definition;
  const spec = byId(specs, evidence);
  // An agent that has held the obligation speaks only through its grant, even where it is named as a source.
  if (caller.role === 'agent' && (state.holders.includes(caller.name) || spec?.from !== caller.name)) {
    const fenced = fenceRefusal(state, caller, epoch);
    if (fenced) return fenced;
    if (spec && [HOLDER, caller.name].includes(spec.from)) return spec;
    return refuse('OUT_OF_SCOPE', `The holder of "${state.id}" does not supply the evidence "${evidence}".`);
  }
  if (!isActive(caller)) return inactive(caller);
  const owed = specs.filter(({ from }) => from === caller.name);
  if (spec && owed.includes(spec)) return spec;
  if (caller.role !== 'operator' && owed.length === 0) return noSuchObligation(state.id);
  if (!spec)
    return refuse(
      'NOT_FOUND',
      `"${state.id}" has no evidence "${evidence}". It has ${quoted(specs.map(({ id }) => id))}.`,
    );
  return refuse('FORBIDDEN', `Only "${spec.from}" can submit "${evidence}". Use that principal's token.`);
}

function wentOut({ effects, calls }: StepState): boolean {
  return calls ? calls.count > 0 : effects.some(mayStand);
}

/** Evidence that is taken back too late to hold anything up raises no blocker, although a step went out on it. */
export function lateWithdrawals(state: State, nowMs: number): Draft[] {
  return state.evidence.filter(isWithdrawn).flatMap((evidence) => {
    const id = `withdrawn:${evidence.id}:${String(evidence.losses)}`;
    if (state.ending || state.raised.includes(id) || missingEvidence(state, nowMs).includes(evidence)) return [];
    const sent = ownSteps(state).filter(
      (step) => wentOut(step) && allNeeds(state.definition, [specOf(state, step)]).has(evidence.id),
    );
    const message = `The evidence "${evidence.id}" no longer holds, but ${quoted(sent.map((it) => it.id))} went out on it. Nothing is undone by itself.`;
    return sent.length > 0 ? [tellOperators(id, message, remedies(state.id).why.next)] : [];
  });
}

function unmet(spec: EvidenceSpec): Refusal {
  const fields = quoted(spec.expect.map(({ pointer }) => pointer.slice(1)));
  return refuse(
    'EVIDENCE_UNMET',
    `"${spec.id}" was recorded, but it is not what the definition expects of ${fields}, so it does not count.`,
  );
}

/** An operator can revoke any evidence or note; anyone else, only what they supplied or confirmed. */
export function decideRevocation(
  state: State,
  { fact, reason }: CallInput<'revokeFact'>,
  { caller, vault }: Sender,
): Decision {
  const facts = [
    ...state.evidence.flatMap(({ id, current }) =>
      current ? [{ id: `evidence.${id}`, by: current.by, revoked: current.lost === 'revoked' }] : [],
    ),
    ...state.notes.map(({ id, confirmedBy, revoked }) => ({ id: `notes.${id}`, by: confirmedBy, revoked })),
  ].filter(({ by }) => caller.role === 'operator' || by === caller.name);
  if (caller.role !== 'operator' && facts.length === 0) return noSuchObligation(state.id);
  const target = byId(facts, fact);
  if (!target)
    return refuse(
      'NOT_FOUND',
      `"${fact}" is not a fact that you can revoke. Those are ${quoted(facts.map(({ id }) => id))}.`,
    );
  if (target.revoked) return succeed([]);
  return (
    endedRefusal(state) ??
    succeed([{ type: 'fact_revoked', data: { fact, by: caller.name, reason: recordable(reason, state, vault) } }])
  );
}
