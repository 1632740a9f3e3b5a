/** What the orchestrator records around a send: a hold before it, and the reply after it. */
import { DEFAULT_KEY_TABLE, type ConnectorConfig } from '../model/config.js';
import type { Template } from '../model/definition.js';
import type { Declarations, Reply } from '../model/connector.js';
import { OWN_ACTION, type Claim, type Draft, type EventData } from '../model/events.js';
import { byId, isObject, own, type Json, type Values } from '../model/json.js';
import { MAX_TEXT_LENGTH } from '../model/limits.js';
import type { Effect, State, StepState } from '../model/state.js';
import { recordable } from './callers.js';
import { sameValue } from './kernel/digest.js';
import { asksOnlyForKey, isTied } from './kernel/operation.js';
import { KEY, mapValues, referencesIn } from './kernel/references.js';
import { isRepeat } from './kernel/repeats.js';
import type { Standing } from './kernel/standing.js';
import { isSecret, knownValues, Vault, withholdText } from './vault.js';
import { illFormed } from './wellformed.js';

/** Why config keeps an intent from the gate for now, if it does. */
export function holdOn(
  { step, spec, next, intent }: Standing,
  connector: string,
  declarations: Declarations,
  paused: 'all' | 'connector' | false,
): EventData['held'] | undefined {
  if (paused === 'all') return { step: step.id, code: 'PAUSED', message: 'All new effects are paused.' };
  if (paused)
    return { step: step.id, code: 'PAUSED', message: `New effects through "${connector}" are paused.`, connector };
  const repair = next.next === 'repair' && intent ? byId(next.repairs, intent.action) : undefined;
  const earlier = step.effects.find(({ key }) => key === intent?.key);
  // Only rules 1 let a repeat have a key of its own, which no boundary absorbs.
  if (
    repair &&
    !earlier &&
    isRepeat(spec, repair, step.verdict?.reason) &&
    (step.effects[0]?.seen || step.verdict?.reason !== 'absent' || !asksOnlyForKey(spec))
  ) {
    return {
      step: step.id,
      code: 'VERIFICATION_FAILED',
      message: `The repair "${repair.id}" would make the effect again, and the first may only be out of sight.`,
    };
  }
  if (!earlier || isSameGuard(step, earlier, declarations)) return undefined;
  const message = `The boundary or key table of "${connector}" has changed since this request was frozen, so sending it again may not be harmless.`;
  return { step: step.id, code: 'CONNECTOR_UNAVAILABLE', message };
}

/** A key that has never left may go anywhere, and a claim of an earlier release names no place for it. */
function isSameGuard({ effects }: StepState, { key, declarations }: Effect, now: Declarations): boolean {
  const hasLeft = effects.some((it) => it.key === key && it.sends.length > 0);
  const hasMoved = hasLeft && declarations.keyPlace !== undefined && declarations.keyPlace !== now.keyPlace;
  return !hasMoved && sameValue(declarations.boundary, now.boundary);
}

export function keyPlaceOf({ type, settings: { keyTable, idempotencyHeader } }: ConnectorConfig): string | undefined {
  if (type === 'postgres') return typeof keyTable === 'string' ? keyTable : DEFAULT_KEY_TABLE;
  return typeof idempotencyHeader === 'string' ? idempotencyHeader.toLowerCase() : undefined;
}

/** Whether the provider gets the effect key even if the request does not mention it. */
export function addsKey({ type, settings }: ConnectorConfig): boolean {
  return type === 'http' ? settings.idempotencyHeader !== undefined : type !== 'git' && type !== 'mcp';
}

/** A contract that looks for a key that the provider never got would take the effect for absent. */
export function holdUnsentKey(
  { step, spec, intent }: Standing,
  name: string,
  connector: ConnectorConfig,
): EventData['held'] | undefined {
  const isSent = connector.type !== 'http' || addsKey(connector) || referencesIn(spec.effect).includes(KEY);
  if (isSent || intent?.action !== OWN_ACTION || !spec.contract.some(isTied)) return undefined;
  const message = `The contract looks for the effect key, but the request has none and "${name}" has no "idempotencyHeader" to carry it.`;
  return { step: step.id, code: 'CONNECTOR_UNAVAILABLE', message };
}

/** For a request whose effect may be out there already. The claim declares no boundary, so nothing resends it by itself. */
export function withheld(claim: Claim, summary: string, repeat?: true): Draft[] {
  return [
    { type: 'claimed', data: { ...claim, declarations: { ...claim.declarations, boundary: { kind: 'none' } } } },
    { type: 'replied', data: { step: claim.step, send: claim.send, class: 'unknown', summary, repeat } },
  ];
}

/** Records a hold or its end, once. */
export function holdChange(step: StepState, hold: EventData['held'] | undefined): Draft[] {
  if (sameValue(step.held, hold)) return [];
  return [hold ? { type: 'held', data: hold } : { type: 'resumed', data: { step: step.id } }];
}

/** What a reply gave for `locate`: an id or an address for every name, or nothing. A refusal names no record. */
export function locatedIn(
  { class: kind, located = {} }: Reply,
  locate: Record<string, string> | undefined,
): Values | undefined {
  if (!locate || kind === 'rejected' || kind === 'unsent') return undefined;
  const values = mapValues(locate, (_, name) => own(located, name) ?? null);
  const isId = (value: Json): boolean =>
    typeof value === 'number' || (typeof value === 'string' && value !== '' && value.length <= MAX_TEXT_LENGTH);
  return Object.values(values).every(isId) && !illFormed(values) ? values : undefined;
}

/** The references whose text goes back to a provider as the number that it was. */
export function numbersFor(state: State, step: StepState): string[] {
  const results = state.steps.flatMap(({ id, numbers = [] }) =>
    numbers.flatMap((name) => (name.startsWith('observed.') ? name.replace('observed', `steps.${id}`) : [])),
  );
  return [...results, ...(step.numbers ?? [])];
}

/** A provider that takes the key in the request's own fields absorbs only a request that has it there. */
export function lacksKey(connector: ConnectorConfig, effect: Template): boolean {
  const isInFields = connector.type === 'http' && connector.boundary.kind === 'idempotent' && !addsKey(connector);
  return isInFields && !referencesIn(effect).some((name) => name === KEY || name === 'original.key');
}

/** An HTTP provider can refuse a second request only by something in it: the key, or a condition. */
export function lacksFence({ type, boundary }: ConnectorConfig, effect: Template): boolean {
  if (type !== 'http' || boundary.kind !== 'fenced') return false;
  const headers = Object.keys(isObject(effect.headers) ? effect.headers : {});
  return !referencesIn(effect).includes(KEY) && !headers.some((name) => /^if-/i.test(name));
}

/** A reply to a send that an operator has since resolved, or that has one already, changes nothing. */
export function decideReply(
  state: State,
  claim: Pick<Claim, 'step' | 'send'>,
  reply: Reply & { taken?: boolean },
  vault: Vault,
): Draft[] {
  const sends = byId(state.steps, claim.step)?.effects.flatMap((effect) => effect.sends);
  const send = sends && byId(sends, claim.send);
  if (state.status !== 'OPEN' || !send || send.reply) return [];
  const secrets = knownValues(state, vault, isSecret);
  const explains = reply.class !== 'acknowledged' && reply.detail;
  const detail = explains
    ? vault.seal(withholdText(explains, secrets).slice(0, MAX_TEXT_LENGTH), 'personal')
    : undefined;
  const { retryAfterMs, invalidInput, located, taken } = reply;
  const place = located && {
    located: vault.sealFields({}, located, knownValues(state, vault)),
    ...(taken && { taken }),
  };
  // A custom connector words its own.
  const summary = recordable(reply.summary, state, vault);
  return [
    {
      type: 'replied',
      data: {
        step: claim.step,
        send: claim.send,
        class: reply.class,
        summary,
        detail,
        retryAfterMs,
        invalidInput,
        ...place,
      },
    },
  ];
}
