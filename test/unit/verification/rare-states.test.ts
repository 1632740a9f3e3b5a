/** Decisions in states that come from an earlier release or a rare order of events: each is a changed copy of a real one. */
import { describe, expect, test } from '@jest/globals';
import { absentInRequest } from '../../../src/policies/absent-values.js';
import { baselineOf } from '../../../src/policies/baseline.js';
import { recordTargets } from '../../../src/policies/changes.js';
import { discloseValues } from '../../../src/policies/disclosure.js';
import { decideResolution } from '../../../src/policies/intervention.js';
import { audit } from '../../../src/policies/kernel/audit.js';
import { earnedEnding } from '../../../src/policies/kernel/completion.js';
import { canonical, link } from '../../../src/policies/kernel/digest.js';
import { evaluate, stepFacts } from '../../../src/policies/kernel/facts.js';
import { apply } from '../../../src/policies/kernel/fold.js';
import { standingOf } from '../../../src/policies/kernel/standing.js';
import { readsElsewhere } from '../../../src/policies/kernel/targets.js';
import { neededValues } from '../../../src/policies/kernel/values.js';
import { isCurrentAttestation } from '../../../src/policies/kernel/verdicts.js';
import { decideOpening } from '../../../src/policies/opening.js';
import { stepObstacles } from '../../../src/policies/planning/blockers/steps.js';
import { noticeBody } from '../../../src/policies/planning/notices.js';
import { holdOn } from '../../../src/policies/sending.js';
import { settle } from '../../../src/policies/settle.js';
import { selectionsOf } from '../../../src/policies/turns.js';
import { Vault } from '../../../src/policies/vault.js';
import { whyOf } from '../../../src/views/why.js';
import { adding, BY_KEY, ID, payment, REPAIRS, startPayment, WRONG } from '../../support/wallet.js';
import { IDEMPOTENT, valueOf } from '../../support/world.js';

const vault = new Vault('salt', new Map());
const HERE = { address: 'https://bank.example' };
const THERE = { address: 'https://other.example' };

async function copyOf({ world }) {
  const state = structuredClone(await world.state(ID));
  const [step] = state.steps;
  const now = world.now();
  const standing = () => standingOf(state, step, now);
  return {
    state,
    step,
    spec: state.definition.steps[0],
    now,
    standing,
    holds: (changes = {}) => stepObstacles(state, { ...standing(), ...changes }, now),
    record: (type, data, atMs = now) => apply(state, link({ type, data }, { seq: state.seq, hash: '' }, atMs)),
  };
}

const opened = async (definition?) => copyOf(await startPayment(definition));

async function paid(faults = [], definition?, connector?) {
  const it = await startPayment(definition, connector);
  await it.pay(...faults);
  return { ...it, ...(await copyOf(it)) };
}

describe('a log of the first rules', () => {
  test('takes no word of an operator that an effect happened, when asked or in the audit', async () => {
    const { world, state, now } = await paid([WRONG]);
    const message = { id: ID, step: 'pay', then: 'happened', finding: 'It is on the statement.' };
    const decide = (rules) =>
      decideResolution({ ...state, rules }, message, { caller: { name: 'operator' }, vault, nowMs: now });
    expect(decide(undefined)).toMatchObject({
      code: 'WRONG_STATE',
      message: expect.stringContaining('earlier release'),
    });

    const events = await world.events(ID);
    const log = [...events, link(valueOf(decide(state.rules))[0], events.at(-1), now)];
    expect(audit(log).fault).toBeUndefined();
    expect(audit(log, { ...state, rules: undefined }).fault).toMatch(/\(resolved\): its rules do not allow that/);
  });

  test('repeats an effect under a new key only where it was never seen and a read by its key finds nothing', async () => {
    const { step, spec, standing, holds } = await paid([], payment({ ...BY_KEY, repairs: [REPAIRS[0]] }));
    const filtered = { ...spec, contract: [{ ...spec.contract[0], read: adding('transfers').contract[0].read }] };
    const hold = (seen, reason, work = spec) => {
      Object.assign(step.effects[0], { seen });
      Object.assign(step.verdict, { verdict: 'FAILED', reason });
      const repeat = { next: { next: 'repair', repairs: spec.repairs }, intent: { action: 'reissue', key: 'new' } };
      return holdOn({ ...standing(), ...repeat, spec: work }, 'bank', step.effects[0].declarations, false);
    };
    expect(hold(false, 'absent')).toBeUndefined();
    const held = [hold(true, 'absent'), hold(false, 'mismatch'), hold(false, 'absent', filtered)];
    expect(held.map((it) => it?.code)).toEqual(Array(3).fill('VERIFICATION_FAILED'));

    step.held = held[2];
    expect(holds().at(-1)).toMatchObject({
      message: expect.stringContaining('would make the effect again'),
      next: expect.stringContaining('surety resolve'),
      alarm: step.basisSeq,
    });
  });
});

describe('targets', () => {
  test('the first that is known is recorded, and is no change', async () => {
    const { state, record } = await opened();
    state.targets = undefined;
    const { changes } = state;
    const drafts = recordTargets(state, { bank: HERE });
    expect(drafts).toEqual([{ type: 'target_recorded', data: { connector: 'bank', target: HERE } }]);
    record(drafts[0].type, drafts[0].data);
    expect(state).toMatchObject({ targets: { bank: HERE }, changes, targetChanges: [] });
  });

  test("a change of another connector's leaves an effect where it is", async () => {
    const { state, step, record } = await paid([WRONG]);
    state.targets = { ...state.targets, mail: HERE };
    record('target_recorded', { connector: 'mail', target: THERE });
    expect([step.effects[0].elsewhere, state.targetChanges]).toEqual([undefined, []]);
    record('target_recorded', { connector: 'bank', target: THERE });
    expect(step.effects[0].elsewhere).toBe(true);
  });

  test('a read side that moves is news unless it follows a known write side', async () => {
    const { state } = await opened();
    const moved = (targets) => readsElsewhere({ ...state, readTargets: { bank: HERE }, targets }, 'bank', THERE);
    expect([moved(undefined), moved({ bank: THERE })]).toEqual([true, false]);
  });

  test('no verdict counts while a change awaits acceptance', async () => {
    const { state, verdicts } = await paid([WRONG]);
    const finding = { ...(await verdicts()).at(-1), verdict: 'VERIFIED', reason: undefined };
    const attestation = { ledger: state.ledger, obligation: state, chain: { seq: state.seq }, finding };
    expect(isCurrentAttestation(state, attestation)).toBe(true);
    state.targetChanges.push({ connector: 'bank', side: 'write', from: HERE, to: THERE });
    expect(isCurrentAttestation(state, attestation)).toBe(false);
  });
});

describe('values that change', () => {
  test('one that is gone is accepted as null, and a repair does not get it back', async () => {
    const { state, step, now, record } = await paid([WRONG]);
    step.effects[0].used = { 'evidence.quote.price': 50, 'input.amount': 49 };
    const facts = stepFacts(state, step, now);
    expect([facts.has('evidence.quote.price'), facts.get('input.amount')]).toEqual([false, 49]);
    record('change_accepted', { change: 'c', values: ['evidence.quote.price'], targets: [] });
    expect(state.acceptedValues).toEqual({ 'evidence.quote.price': null });
  });

  test("a step that names a commitment's due time needs it", async () => {
    const { state, spec } = await opened();
    state.commitments.push({ id: 'ship', terms: 'By air', dueAtMs: Date.UTC(2030, 1, 1) });
    expect(neededValues(state, spec)).toEqual({});
    expect(neededValues(state, { ...spec, effect: { json: { by: '${commitments.ship.due}' } } })).toEqual({
      'commitments.ship.due': '2030-02-01T00:00:00.000Z',
    });
  });

  test('a request that never left is handed back once it is outdated', async () => {
    const { state, step, now, record } = await paid(['hold-before-commit']);
    record('replied', { step: 'pay', send: 'pay.1', class: 'unsent', summary: 'No connection.' });
    const consequences = () => {
      const all = [];
      settle(state, now, (drafts) => {
        all.push(...drafts);
        for (const { type, data } of drafts) record(type, data);
      });
      return all;
    };
    expect(consequences()).toEqual([]);
    step.revision += 1;
    expect(consequences()).toMatchObject([{ type: 'act_voided', data: { step: 'pay', code: 'REQUEST_OUTDATED' } }]);
    expect(step.effects).toEqual([]);
  });

  test('an outdated request offers acceptance only where a change awaits it', async () => {
    const { state, step, holds } = await paid(['hold-before-commit'], payment(), { boundary: IDEMPOTENT });
    const next = () => holds({ outdated: true }).find(({ code }) => code === 'REQUEST_OUTDATED').next;
    expect(next()).toContain('surety resolve');
    expect(next()).not.toContain('To send it again as it is');
    step.effects[0].used = { 'evidence.quote.price': 50 };
    state.values['evidence.quote.price'] = 60;
    expect(next()).toContain('To send it again as it is');
  });

  test("a holder that renews another's evidence has had it since the first supply", async () => {
    const { state, now, record } = await opened(payment({}, [], { evidence: [{ id: 'slip', from: 'buyer' }] }));
    const supply = (by, atMs) =>
      record('evidence', { evidence: 'slip', by, message: by, holds: true, fields: {} }, atMs);
    supply('buyer', now + 1000);
    supply('first', now + 5000);
    expect(state.evidence[0].own).toEqual({ epoch: state.epoch, sinceMs: now + 1000, lapses: [] });
  });
});

describe('endings and blockers', () => {
  test("an operator's word earns no discharge", async () => {
    const { state, step, now } = await paid();
    expect(earnedEnding(state, now)).toBe('DISCHARGED');
    step.vouched = true;
    expect(earnedEnding(state, now)).toBeUndefined();
  });

  test('why does not call an unverified obligation done or failed', async () => {
    const { state, now } = await paid();
    const overall = (status) => whyOf({ ...state, status }, now).nodes[0].state;
    expect(['DISCHARGED', 'UNVERIFIED'].map(overall)).toEqual(['done', 'outcome_unknown']);
  });

  test('a first reading that a busy connector put off is not blamed on the provider', async () => {
    const { step, holds } = await opened();
    step.before = { detail: 'Too many requests.' };
    const codes = () => holds({ intent: { connector: 'bank' } }).map(({ code }) => code);
    expect(codes()).toEqual(['PROVIDER_UNREACHABLE']);
    step.pause = { busy: true };
    expect(codes()).toEqual(['CONNECTOR_BUSY']);
  });

  test('a notice has a link only where the console has an address', () => {
    const notice = { id: 'n', type: 'blocked', code: 'PAUSED', message: 'It waits.', next: 'Resume it.', atMs: 0 };
    const text = (url) => noticeBody({ ledger: 'l', tenant: 'default', id: ID, url }, notice).text;
    expect(text(undefined)).toBe('Surety pay-1: It waits. Next: Resume it.');
    expect(text('https://surety.example/o')).toBe(`${text(undefined)} Open: https://surety.example/o`);
  });
});

describe('values at their limits', () => {
  test('an opening checks its input itself', async () => {
    const { state, now } = await opened();
    expect(decideOpening({ ...state, input: { amount: 'fifty' }, by: 'operator' }, vault, now)).toMatchObject({
      code: 'INVALID',
      message: expect.stringContaining('amount'),
    });
  });

  test('values that each fit are refused when they are too large together', async () => {
    const { state } = await opened();
    const values = (length) => Object.fromEntries(Array.from({ length }, (_, at) => [`v${at}`, 'x'.repeat(100)]));
    expect(discloseValues(values(3), state, vault)).toMatchObject({ ok: true, value: values(3) });
    expect(discloseValues(values(3000), state, vault)).toMatchObject({ message: expect.stringContaining('too large') });
  });

  test('a template that is no object lacks a value only inside text', () => {
    expect(['${a}', 'for ${a}'].map((template) => absentInRequest(template, { a: null }))).toEqual([undefined, 'a']);
  });

  test('a fact that is null is compared as null', () => {
    const equals = (value) => evaluate({ pointer: '/input/memo', op: 'eq', value }, new Map([['input.memo', null]]));
    expect([equals(null), equals('rent')]).toEqual([true, false]);
  });

  test('a baseline sees no change between a field that is left out and one that is null', async () => {
    const { spec } = await opened();
    const contract = [{ ...spec.contract[0], where: [], expect: [{ pointer: '/memo', op: 'eq', value: 'a' }] }];
    const survey = { contract, bindings: {}, work: spec, growth: ['no'], fingerprint: canonical };
    const picture = (record) => valueOf(baselineOf({ ...survey, readings: [{ ok: true, records: [record] }] })).picture;
    expect(picture({})).toBe(picture({ memo: null }));
    expect(picture({})).not.toBe(picture({ memo: 'b' }));
  });

  test('turns compare objects and times loosely, and the time of sending keeps no two steps apart', async () => {
    const { state, now } = await opened();
    const selected = (value) => {
      const copy = structuredClone(state);
      copy.definition.steps[0].contract[0].where = [{ pointer: '/field', op: 'eq', value }];
      const [selection] = selectionsOf(copy, copy.steps[0], { connector: 'bank', key: 'k', args: {} }, vault, now);
      return selection['/field'];
    };
    expect(selected({ sum: '5.0', unit: 'EUR' })).toBe(selected({ unit: 'eur', sum: 5 }));
    expect(selected({ sum: 5 })).not.toBe(selected({ sum: 6 }));
    expect(selected('2030-01-07T12:00:00+02:00')).toBe(selected('2030-01-07T10:00:00Z'));
    expect(selected('2030-01-07T12:00:00Z')).not.toBe(selected('2030-01-07T10:00:00Z'));
    expect(selected('${effect.sentAt}')).toBeUndefined();
  });
});
