/** What an episode is about: its steps and their outside systems, its obligations, and how hostile the weather is. */
import type { JsonObject } from '../../src/model/json.js';
import { IDEMPOTENT, memoryConnector } from '../support/world.js';
import { DAY, MINUTE, type Random } from './random.js';

export const KEY_TTL_MS = DAY;
export const DECLARED_LAG_MS = 10 * MINUTE;
const DEADLINE_MS = 30 * DAY;
export const EVIDENCE_VALID_MS = 5 * DAY;
export const REPAIR_ATTEMPTS = 2;
export const MAX_SUCCESSIONS = 4;
export const OBLIGATIONS_PER_EPISODE = 2;

/** Planted values that must not travel. */
export const SECRET = 'planted-secret';
export const PERSONAL = 'planted-person';
export const OPINION = 'planted-opinion';

export interface StepPlan {
  /** Also the name of its connector and of its collection. Its compensations go to `ID-undo`. */
  id: string;
  boundary: 'none' | 'idempotent' | 'fenced';
  reads: 'consistent' | 'lag' | 'eventual';
  after?: string;
  evidence: boolean;
  approval: boolean;
  repairs: boolean;
  compensation: boolean;
  recheck: boolean;
}

export type Plan = ReturnType<typeof drawPlan>;

export function drawPlan(random: Random) {
  const steps = Array.from({ length: random.int(1, 3) }, (_, index): StepPlan => ({
    id: `s${index + 1}`,
    boundary: random.pick(['none', 'idempotent', 'fenced'] as const),
    reads: random.pick(['consistent', 'consistent', 'lag', 'eventual'] as const),
    after: index > 0 && random.chance(0.7) ? `s${index}` : undefined,
    evidence: random.chance(0.4),
    approval: random.chance(0.2),
    repairs: random.chance(0.7),
    compensation: random.chance(0.5),
    recheck: random.chance(0.15),
  }));
  // A fault that is always on hides those that need a quiet moment, so each episode leaves some out.
  const rate = (most: number) => (random.chance(0.7) ? most * random.next() : 0);
  return {
    steps,
    ids: Array.from({ length: OBLIGATIONS_PER_EPISODE }, (_, index) => `o${index + 1}`),
    evidence: steps.some((step) => step.evidence),
    evidenceExpires: random.chance(0.3),
    failsAtDeadline: random.chance(0.3),
    commitment: random.chance(0.5) ? random.pick(steps).id : undefined,
    continuity: random.pick(['REVALIDATE_EACH', 'HONOR_ALL', 'DISAVOW_ALL']),
    turns: random.int(100, 700),
    rates: {
      writes: 0.2 + rate(0.7),
      reads: rate(0.3),
      messages: rate(0.5),
      workers: rate(0.7),
      agents: rate(1),
      operators: rate(0.3),
      forgeries: rate(0.4),
      time: rate(1),
    },
  };
}

export function configOf({ steps }: Plan): JsonObject {
  const connectorOf = ({ boundary, reads }: StepPlan) =>
    memoryConnector({
      boundary: boundary === 'idempotent' ? { ...IDEMPOTENT, ttl: `${KEY_TTL_MS}ms` } : boundary,
      reads: reads === 'lag' ? `${DECLARED_LAG_MS}ms` : reads,
    });
  return { connectors: Object.fromEntries(steps.map((step) => [step.id, connectorOf(step)])) };
}

export function definitionOf(plan: Plan): unknown {
  const slip = { id: 'slip', from: 'depot', due: '10d', fields: { parcel: 'string', intact: 'boolean' } };
  const promise = { id: 'promise', peer: 'buyer', terms: 'It ships by air', due: '20d', capabilities: ['air'] };
  const context = { assumptions: [], rationale: 'The buyer paid for it.' };
  return {
    surety: 1,
    kind: 'job',
    input: { amount: 'integer', person: { type: 'string', personal: true }, pin: { type: 'string', secret: true } },
    deadline: `${DEADLINE_MS}ms`,
    onSilence: plan.failsAtDeadline ? ['escalate', { wait: '1d' }, 'fail'] : ['escalate'],
    agent: { capabilities: ['work'], progress: '6h', maxSuccessions: MAX_SUCCESSIONS },
    evidence: plan.evidence
      ? [{ ...slip, expect: { intact: true }, validFor: plan.evidenceExpires ? `${EVIDENCE_VALID_MS}ms` : undefined }]
      : undefined,
    commitments: plan.commitment && [{ ...promise, ...context, fulfilledBy: { step: plan.commitment } }],
    mayCommit: { peers: ['buyer'] },
    continuity: { policy: plan.continuity },
    steps: plan.steps.map(stepOf),
  };
}

function stepOf({ id, after, evidence, approval, repairs, compensation, recheck }: StepPlan) {
  const path = `/v1/${id}`;
  const checked = { order: '${obligation.id}', amount: '${input.amount}', person: '${input.person}' };
  const parcel = evidence ? '${evidence.slip.parcel}' : undefined;
  const json = { ...checked, parcel, pin: '${input.pin}', memo: '${args.memo}', reference: '${effect.key}' };
  const clause = (collection: string, expect: JsonObject) => ({
    read: { path: collection, query: { order: '${obligation.id}' }, records: '/data' },
    where: { reference: '${effect.key}' },
    expect,
    capture: { id: 'id' },
  });
  const repair = (name: string, reason: string, effect: object) => ({
    id: name,
    for: [reason],
    args: { memo: 'string' },
    effect: { ...effect, headers: { 'Operation-Id': '${effect.key}' } },
  });
  const mend = { order: '${obligation.id}', amount: '${input.amount}', memo: '${args.memo}' };
  const undo = { order: '${obligation.id}', amount: '${input.amount}' };
  return {
    id,
    connector: id,
    needs: [...(after ? [after] : []), ...(evidence ? ['slip'] : [])],
    args: { memo: 'string' },
    effect: { method: 'POST', path, json },
    contract: [clause(path, checked)],
    unchecked: ['args.memo', 'input.pin', ...(evidence ? ['evidence.slip.parcel'] : [])],
    approval: approval ? { group: 'finance' } : undefined,
    recheck: recheck ? '1h' : undefined,
    ...(repairs && {
      repairAttempts: REPAIR_ATTEMPTS,
      repairs: [
        repair('correct', 'mismatch', { method: 'PATCH', path: `${path}/\${observed.id}`, json: mend }),
        repair('drop', 'duplicate', { method: 'DELETE', path: `${path}/\${observed.id}`, json: mend }),
        repair('redo', 'absent', { method: 'POST', path, json: { ...json, reference: '${original.key}' } }),
      ],
    }),
    ...(compensation && {
      compensation: {
        effect: { method: 'POST', path: `${path}-undo`, json: { ...undo, reference: '${effect.key}' } },
        contract: [{ ...clause(`${path}-undo`, undo), capture: undefined }],
      },
    }),
  };
}
