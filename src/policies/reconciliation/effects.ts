/** What one obligation's log says should be in a provider's listing. */
import type { Clause, Condition, Step, Template } from '../../model/definition.js';
import { OWN_ACTION, UNDO_SUFFIX, type Claim, type LedgerEvent } from '../../model/events.js';
import { byId, found, isSealed, own, prefixed, type Json, type Values } from '../../model/json.js';
import type { Ref } from '../../model/principal.js';
import type { Source } from '../../model/reconciliation.js';
import type { State, StepState } from '../../model/state.js';
import type { Target } from '../../model/target.js';
import { clausesToObserve } from '../judge.js';
import { canonical } from '../kernel/digest.js';
import { growthOf, isKeyless, isTied, removesRecord } from '../kernel/operation.js';
import { asText, partsOf, referencesIn } from '../kernel/references.js';
import { isDone, isUndo, isVerified, mayStand, specOf } from '../kernel/steps.js';
import { readsElsewhere } from '../kernel/targets.js';
import { traceOf } from '../kernel/traces.js';
import { replyBindings } from '../locating.js';
import { numbersFor } from '../sending.js';
import { capturedBy } from '../tools.js';
import { knownValues, type Vault } from '../vault.js';

/**
 * `verified` must be listed as its contract says, and `taken` (on an operator's or the provider's word) must be listed.
 * `unwritten` must not be. `open` is still Surety's to settle, and of `settled` nothing more is known or asked.
 */
export type Expectation = 'verified' | 'taken' | 'unwritten' | 'open' | 'settled';

/** One step's effect over all its attempts, or one repair. */
export interface LedgerEffect {
  obligation: Ref;
  step: string;
  keys: string[];
  expectation: Expectation;
  sentAtMs: number;
  /** When it was verified or given up. Absent: it can still land. */
  doneAtMs?: number;
  /** Whether this run reports on it. Any other only accounts for its own records. */
  judged: boolean;
  /** Whether it adds a record to this very list. */
  covered: boolean;
  /** Whether its record holds no key, and so is known only by its fields and its time. */
  keyless: boolean;
  /** The ids that its record is known to have. */
  ids: string[];
  /** Those about its records, less any condition on a value that has been erased. */
  clauses: Clause[];
  bindings: Values;
  /** Set where retention has deleted its log. */
  deleted?: true;
  /** Absent then, and for a repair. */
  history?: History;
}

export interface History {
  /** The connector of each clause, if all can be read again. */
  rereadOn?: string[];
  numbers: string[];
  /** What its record may be called in a later request, and what its own request calls records. */
  names: string[];
  mentions: string[];
  /** The fields that it verifies, and whether it removes its record. */
  sets: string[];
  removes: boolean;
  /** For a tool that undoes another: which, and what each of that call's references must be. */
  undoes?: { tool: string; values: Values };
  kind: string;
  facts: Values;
  personal: Json[];
  /** Whether it had personal values that are gone, so that nothing can be checked for repeating one. */
  isErased: boolean;
  /** The fields that are compared with a personal value, and so only until its erasure. */
  personalFields: string[];
  /** A salted digest, which tells a second change from the first without showing either. */
  fingerprint: (value: Json) => string;
}

export interface ReadLog {
  state: State;
  events: LedgerEvent[];
  vault: Vault;
}

export interface Scope {
  source: Source;
  target?: Target;
  /** What was verified after this may not be listed yet. */
  settledMs: number;
}

export function effectsIn(log: ReadLog, scope: Scope): LedgerEffect[] {
  const claims = log.events.flatMap(({ type, data, atMs }) => (type === 'claimed' ? [{ ...data, atMs }] : []));
  return log.state.steps.flatMap((step) => {
    const ofStep = claims.filter((claim) => claim.step === step.id);
    const attempts = ofStep.filter(({ action }) => action === OWN_ACTION);
    const [keys, spec] = [attempts.map(({ key }) => key), specOf(log.state, step)];
    const { connector } = scope.source;
    const repairs = ofStep
      .filter((claim) => claim.connector === connector && !keys.includes(claim.key))
      .map(({ key, atMs }) => keyOnly(log.state, step.id, key, atMs));
    const isHere = [spec, ...spec.contract].some((it) => it.connector === connector);
    return isHere && attempts.length > 0 ? [effectOf(log, step, attempts, scope), ...repairs] : repairs;
  });
}

/** An effect of which only the key is known. */
export function keyOnly({ tenant, id }: Ref, step: string, key: string, sentAtMs: number): LedgerEffect {
  const nothing = { judged: false, covered: false, keyless: false, ids: [], clauses: [], bindings: {} };
  return { obligation: { tenant, id }, step, keys: [key], expectation: 'settled', sentAtMs, ...nothing };
}

function effectOf(log: ReadLog, step: StepState, attempts: (Claim & { atMs: number })[], scope: Scope): LedgerEffect {
  const { state, vault } = log;
  const { source, target } = scope;
  const [spec, latest] = [specOf(state, step), found(attempts.at(-1), 'claim')];
  const [request, captured] = [opened(latest.request.bindings, vault), opened(step.captured, vault)];
  const reply = replyBindings(step, vault) ?? {};
  const frozen = Object.entries(opened(latest.contract.bindings, vault)).filter(([name, it]) => it !== `\${${name}}`);
  const bindings = { ...Object.fromEntries(frozen), ...reply, ...prefixed('observed', captured) };

  const paths = source.declared.reads.map((read) => segmentsOf(read, {}));
  const isListed = (template: Template, values: Values): boolean =>
    paths.some((path) => isSameList(path, segmentsOf(template, values)));
  const about = clausesAbout(clausesToObserve(state, step), spec, source.connector, (read) => isListed(read, bindings));
  const isBound = (part: unknown): boolean => referencesIn(part).every((name) => Object.hasOwn(bindings, name));
  const kept = (conditions: Condition[]): Condition[] => conditions.filter(isBound);

  const named = source.declared.steps?.some((it) =>
    [state.definition.kind, `${state.definition.kind}/${step.id}`].includes(it),
  );
  const tied = !isKeyless(spec);
  const adds = !removesRecord(spec) && (tied || spec.locate !== undefined || growthOf(spec).some((it) => it !== 'no'));
  const here = named === true || isListed(spec.effect, request) || about.some(({ read }) => isListed(read, bindings));
  const covered = adds && here && !(target && readsElsewhere(state, source.connector, target));
  const isOwn =
    source.kind === undefined || (state.tenant === source.tenant && (named ?? state.definition.kind === source.kind));
  const idNames = about.flatMap(({ capture }) =>
    Object.keys(capture).filter((name) => capture[name] === source.declared.id),
  );
  const wrote = traceOf(step).length > 0 || (step.abandoned ?? []).length > 0;
  const { undoes } = state.definition;
  const input = opened(state.input, vault);
  const personal = knownValues(state, vault);
  const stored = { ...latest.contract.bindings, ...prefixed('observed', step.captured) };
  const isPersonal = (it: Condition): boolean => referencesIn(it).some((name) => isSealed(own(stored, name)));
  return {
    obligation: { tenant: state.tenant, id: state.id },
    step: step.id,
    keys: [...new Set(attempts.map(({ key }) => key))],
    expectation: expectationOf(state, step, wrote, scope.settledMs),
    sentAtMs: found(attempts[0], 'claim').atMs,
    doneAtMs: step.verifiedAtMs ?? state.endedAtMs,
    judged: isOwn && named !== false,
    covered,
    keyless: covered && !tied && wrote,
    ids: covered ? textsIn([...idNames.map((name) => own(captured, name)), ...Object.values(reply)]) : [],
    clauses: about.map((clause) => ({ ...clause, where: kept(clause.where), expect: kept(clause.expect) })),
    bindings,
    history: {
      rereadOn: about.every(({ read }) => isBound(read))
        ? about.map((it) => it.connector ?? spec.connector)
        : undefined,
      numbers: numbersFor(state, step),
      names: textsIn(Object.values(captured)),
      mentions: wrote ? (segmentsOf(spec.effect, request) ?? textsIn(Object.values(request))) : [],
      sets: spec.contract.flatMap(({ expect }) => expect.map(({ pointer }) => pointer)),
      removes: removesRecord(spec),
      undoes:
        undoes && wrote && !isUndo(step)
          ? {
              tool: undoes.tool,
              values: Object.fromEntries(
                Object.entries(undoes.match).map(([field, from]) => [from, own(input, field) ?? null]),
              ),
            }
          : undefined,
      kind: state.definition.kind,
      facts: { ...prefixed('input', input), ...prefixed('result', opened(capturedBy(state), vault)) },
      personal,
      isErased: vault.erasure !== undefined && personal.length > 0,
      personalFields: about.flatMap(({ where, expect }) =>
        [...where, ...expect].filter(isPersonal).map((it) => it.pointer),
      ),
      fingerprint: (value) => vault.fingerprint(canonical(value), 'secret').$sealed,
    },
  };
}

function expectationOf(state: State, step: StepState, wrote: boolean, settledMs: number): Expectation {
  const undo = byId(state.steps, step.id + UNDO_SUFFIX);
  if (undo?.effects.some(mayStand)) return 'settled';
  if (isDone(step)) return Number(step.verifiedAtMs) > settledMs ? 'open' : isVerified(step) ? 'verified' : 'taken';
  if (state.status === 'OPEN') return 'open';
  return wrote ? 'settled' : 'unwritten';
}

/** Those that read this very list, or else those that the key ties to the effect, or else the first. */
function clausesAbout(
  contract: Clause[],
  spec: Step,
  connector: string,
  isListed: (read: Template) => boolean,
): Clause[] {
  const finding = contract.filter(({ count }) => count > 0);
  const here = finding.filter((it) => (it.connector ?? spec.connector) === connector && isListed(it.read));
  const pool = here.length > 0 ? here : finding;
  return pool.some(isTied) ? pool.filter(isTied) : pool.slice(0, 1);
}

function segmentsOf({ path }: Template, values: Values): string[] | undefined {
  if (typeof path !== 'string') return undefined;
  const parts = partsOf(path).map((part) => (typeof part === 'string' ? part : asText(own(values, part.name) ?? '*')));
  return parts
    .join('')
    .replace(/\.json$/, '')
    .split('/')
    .filter(Boolean);
}

/** `/refunds` lists what `/charges/ID/refunds` makes. A listing with no path is taken to list all that its connector makes. */
function isSameList(listing: string[] | undefined, other: string[] | undefined): boolean {
  if (!listing) return true;
  return other?.slice(-listing.length).join('/').toLowerCase() === listing.join('/').toLowerCase();
}

/** Without those that have been erased. */
function opened(values: Values, vault: Vault): Values {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, sealed]): [string, Json][] => {
      const value = vault.open(sealed);
      return value === undefined ? [] : [[name, value]];
    }),
  );
}

function textsIn(values: (Json | undefined)[]): string[] {
  return values.filter((it) => typeof it === 'string' || typeof it === 'number').map(String);
}
