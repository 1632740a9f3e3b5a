/** The one place where a send is allowed. */
import type { Declarations, Reply } from '../model/connector.js';
import type { Step } from '../model/definition.js';
import { OWN_ACTION, type Claim, type Draft, type EventData } from '../model/events.js';
import { MAX_BEFORE_AGE_MS, MAX_TEXT_LENGTH, SEND_WINDOW_MS } from '../model/limits.js';
import type { State, StepState } from '../model/state.js';
import { sameValue } from './digest.js';
import { freeze, knownValues } from './facts.js';
import { intentFacts } from './intent.js';
import { byId, found } from './lookup.js';
import { recordable } from './message.js';
import type { Standing } from './standing.js';
import { isSecret, withholdText, type Vault } from './vault.js';

/** What an intent still waits for, once its needs, checks and approvals hold. `undefined`: those do not. */
export function awaitedBy(
  { step, spec, next, intent, approval }: Standing,
  nowMs: number,
): 'before' | 'verdict' | 'gate' | undefined {
  if (!intent || (approval && approval.standing !== 'granted')) return undefined;
  if (next.next === 'act' && spec.before.length > 0) {
    const fresh = step.before?.values && nowMs < step.before.atMs + MAX_BEFORE_AGE_MS;
    return fresh ? 'gate' : 'before';
  }
  if (next.next !== 'repair') return 'gate';
  // The fault may have been mended since it was found, by a late write or by hand, and a repair would then do it twice.
  const { chainSeq, atMs } = found(step.verdict, 'verdict to repair');
  return chainSeq >= found(step.act, 'act').seq && nowMs < atMs + MAX_BEFORE_AGE_MS ? 'gate' : 'verdict';
}

/** What a frozen contract's digest covers. */
function contractTemplate({ contract, diagnostics }: Step): unknown {
  return { contract, diagnostics };
}

/** The claim on a send, if the step may send now. The caller has checked the agent and any pause. */
export function claimFor(
  state: State,
  standing: Standing,
  declarations: Declarations,
  nowMs: number,
): Claim | undefined {
  const { step, spec, next, intent } = standing;
  if (!intent || awaitedBy(standing, nowMs) !== 'gate' || (next.next === 'resend' && nowMs < next.atMs))
    return undefined;
  const { epoch, agent, receipt } = found(state.grant, 'grant');
  const { action, generation, key, connector, args, request } = intent;
  const fresh = next.next === 'act' && action === OWN_ACTION;
  const contract = fresh ? freeze(contractTemplate(spec), intentFacts(state, step, intent, nowMs)) : step.contract;
  if (!contract) return undefined;
  return {
    step: step.id,
    send: `${step.id}.${String(step.sendCount + 1)}`,
    action,
    generation,
    key,
    epoch,
    agent,
    receipt: receipt.digest,
    connector,
    declarations,
    args,
    request,
    contract: { bindings: contract.bindings, digest: contract.digest },
    sendByMs: nowMs + SEND_WINDOW_MS,
  };
}

/** Why config keeps an intent from the gate for now, if it does. */
export function holdOn(
  { step, next }: Standing,
  connector: string,
  declarations: Declarations,
  paused: boolean,
): EventData['held'] | undefined {
  if (paused) return { step: step.id, code: 'PAUSED', message: `New effects through "${connector}" are paused.` };
  if (next.next !== 'resend' || sameValue(next.effect.declarations.boundary, declarations.boundary)) return undefined;
  const message = `The boundary of "${connector}" has changed since this request was frozen, so sending it again may not be harmless.`;
  return { step: step.id, code: 'CONNECTOR_UNAVAILABLE', message };
}

/** Records a hold or its end, once. */
export function holdChange(step: StepState, hold: EventData['held'] | undefined): Draft[] {
  if (sameValue(step.held, hold)) return [];
  return [hold ? { type: 'held', data: hold } : { type: 'resumed', data: { step: step.id } }];
}

/** A reply to a send that an operator has since resolved, or that has one already, changes nothing. */
export function decideReply(state: State, claim: Pick<Claim, 'step' | 'send'>, reply: Reply, vault: Vault): Draft[] {
  const sends = byId(state.steps, claim.step)?.effects.flatMap((effect) => effect.sends);
  const send = sends && byId(sends, claim.send);
  if (state.status !== 'OPEN' || !send || send.reply) return [];
  const secrets = knownValues(state, vault, isSecret);
  const explains = reply.class !== 'acknowledged' && reply.detail;
  const detail = explains
    ? vault.seal(withholdText(explains, secrets).slice(0, MAX_TEXT_LENGTH), 'personal')
    : undefined;
  const { retryAfterMs } = reply;
  // A custom connector words its own.
  const summary = recordable(reply.summary, state, vault);
  return [
    {
      type: 'replied',
      data: { step: claim.step, send: claim.send, class: reply.class, summary, detail, retryAfterMs },
    },
  ];
}
