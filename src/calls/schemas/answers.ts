/** What the calls' answers are made of, for the OpenAPI document. Answers may gain fields, so none is strict. */
import { z } from 'zod';
import type { Field } from '../../model/definition.js';
import { OTHER_ROLES } from '../../model/principal.js';
import { CALL_STATUSES } from '../../model/tools.js';
import { OPERATORS } from '../../schemas/matchers.js';
import { fieldType } from '../../definitions/parts.js';
import { BLOCKER_CALLS, BLOCKER_CODES } from '../../model/codes.js';
import { ROLES } from '../../model/config.js';
import type { LedgerEvent } from '../../model/events.js';
import { isObject } from '../../model/json.js';
import { anyJson, anyObject, noteType, obligationStatus } from './inputs.js';

export const object = z.object;
export const text = z.string();
export const texts = z.array(text);
export const count = z.int();
export const time = z.string().meta({ format: 'date-time' });

const FAILED_REASONS = ['absent', 'partial', 'mismatch', 'duplicate', 'contradiction', 'integrity'] as const;
const INCONCLUSIVE_REASONS = ['unreachable', 'unreadable', 'lagging', 'pending', 'in_flight', 'unconfirmed'] as const;
const operator = z.enum(OPERATORS);

const field: z.ZodType<Field> = z.lazy(() =>
  object({
    type: fieldType,
    description: text.optional(),
    min: z.number().optional(),
    max: z.number().optional(),
    oneOf: z.array(anyJson).optional(),
    pattern: text.optional(),
    items: field.optional(),
    fields: z.record(text, field).optional(),
    default: anyJson.optional(),
    sensitivity: z.enum(['personal', 'secret']).optional(),
  }),
);
export const fields = z.record(text, field);
const blockerAction = object({
  call: z.enum(BLOCKER_CALLS),
  step: text.optional(),
  check: text.optional(),
  change: text.optional(),
  connector: text.optional(),
  evidence: text.optional(),
  commitment: text.optional(),
  revision: count.optional(),
  then: z.enum(['retry', 'happened', 'close']).optional(),
  sends: z.array(text).optional(),
});
export const blocker = object({
  code: z.enum(BLOCKER_CODES),
  message: text,
  next: text,
  needsPerson: z.boolean(),
  actions: z.array(blockerAction),
  step: text.optional(),
});
const difference = object({
  clause: count,
  field: text,
  op: operator,
  expected: anyJson,
  observed: anyJson.optional(),
});
export const envelope = object({
  payloadType: text,
  payload: text,
  signatures: z.array(object({ keyid: text.optional(), sig: text })),
});
// The proof's own schema is the authority on each type's `data`.
export const event = z.custom<LedgerEvent>(isObject).meta({
  ...z.toJSONSchema(object({ seq: count, atMs: count, type: text, data: z.looseObject({}), prev: text, hash: text }), {
    io: 'input',
    target: 'openapi-3.0',
  }),
});

const check = object({
  check: text,
  state: z.enum(['NOT_STARTED', 'RUNNING', 'PASSED', 'FAILED', 'STALE']),
  detail: text.optional(),
  output: text.optional(),
  cost: object({ wallMs: z.number(), cpuMs: z.number().nullable() }).optional(),
});

const directive = z.discriminatedUnion('type', [
  object({ type: z.literal('retry'), message: text, reply: text.optional(), attemptsLeft: count }),
  object({ type: z.literal('goal'), message: text, differences: z.array(difference), attemptsLeft: count }),
  object({ type: z.literal('confirm'), message: text, action: text, request: anyObject }),
  object({
    type: z.literal('repair'),
    message: text,
    failed: object({ reason: z.enum(FAILED_REASONS), seq: count, at: time }),
    differences: z.array(difference),
    diagnostics: anyObject,
    actions: z.array(object({ action: text, args: fields })),
    attemptsLeft: count,
  }),
  object({
    type: z.literal('candidate'),
    message: text,
    candidate: z.enum(['git', 'files']),
    head: text.optional(),
    failedChecks: z.array(check),
    repairPaths: texts.optional(),
    attemptsLeft: count,
  }),
]);

export const commitment = object({
  id: text,
  peer: text,
  status: z.enum(['open', 'fulfilled', 'withdrawn', 'disavowed']),
  revision: count,
  terms: anyJson,
  due: time,
  verdict: z.enum(['NO_INHERITANCE', 'HONOR_AS_IS', 'RENEGOTIATE', 'DISAVOW_AUTHORIZED']).optional(),
  directive: text.optional(),
  proposal: object({
    revision: count,
    terms: anyJson,
    due: time,
    reason: text,
    by: text,
    to: z.enum(['peer', 'owner']),
  }).optional(),
});

const assumption = z.union([
  object({
    pointer: text,
    op: operator,
    value: anyJson,
    plus: anyJson.optional(),
    minus: anyJson.optional(),
    as: z.enum(['text', 'set']).optional(),
    by: text.optional(),
    ignore: z.array(z.enum(['case', 'space', 'entities', 'added'])).optional(),
    ifMissing: anyJson.optional(),
  }),
  object({ text }),
]);

const context = object({
  evidence: z.record(text, anyObject),
  steps: z.record(text, anyObject),
  notes: z.array(
    object({
      id: text,
      name: text.optional(),
      value: anyJson,
      basis: z.enum(['own', 'confirmed', 'cited']),
      cites: text.optional(),
    }),
  ),
  commitments: z.array(
    commitment.extend({
      assumptions: z.array(assumption).optional(),
      rationale: object({ text, wordsOf: text }).optional(),
    }),
  ),
  withheld: z.array(
    object({
      fact: text,
      digest: text,
      reason: z.enum(['secret', 'not_needed', 'outside_text', 'unconfirmed', 'revoked', 'expired', 'quarantined']),
    }),
  ),
});

const outcomeShape = {
  id: text,
  tool: text,
  status: z.enum(CALL_STATUSES),
  repeated: z.boolean(),
  result: anyObject.optional(),
  message: text,
  url: text,
  caveats: texts.optional(),
};

export const callOutcome = object(outcomeShape);

export const callReport = object({
  ...outcomeShape,
  title: text.optional(),
  input: anyObject,
  by: text,
  job: text.optional(),
  openedAt: text,
});

export const assignment = object({
  obligation: text,
  kind: text,
  deadline: time,
  epoch: count,
  receipt: text,
  input: anyObject,
  context,
  ready: z.array(
    object({ step: text, attempt: count, args: fields, tools: texts.optional(), directive: directive.optional() }),
  ),
  owed: z.array(object({ evidence: text, fields, due: time })),
  calls: z.array(callReport).optional(),
});

const effect = object({
  send: text,
  connector: text,
  key: text,
  request: anyObject,
  reply: object({ class: z.enum(['unsent', 'rejected', 'acknowledged', 'unknown']), summary: text }).optional(),
});

export const step = object({
  id: text,
  state: z.enum([
    'not_started',
    'ready',
    'checking',
    'check_failed',
    'stale',
    'awaiting_approval',
    'executing',
    'verifying',
    'outcome_unknown',
    'repairing',
    'failed',
    'rechecking',
    'verified',
    'sent',
    'skipped',
    'resolved_manually',
  ]),
  verdict: z.enum(['VERIFIED', 'FAILED', 'INCONCLUSIVE']).nullable(),
  reason: z.enum(['matched', ...FAILED_REASONS, ...INCONCLUSIVE_REASONS]).nullable(),
  differences: z.array(difference).optional(),
  effect: effect.optional(),
  providerSaid: text.optional(),
  unresolved: texts.optional(),
  candidate: text.optional(),
  checks: z.array(check).optional(),
});

export const proposedDeadline = object({ deadline: time, reason: text, by: text, revision: count }).optional();
export const row = { id: text, kind: text, status: obligationStatus, agent: text.nullable() };

export const caveat = object({ code: text, message: text, step: text });
export const lintWarning = object({ code: text, path: z.array(z.union([text, count])), message: text });

export const status = object({
  ...row,
  title: text.optional(),
  deadline: time,
  epoch: count,
  steps: z.array(step),
  blockers: z.array(blocker),
  caveats: z.array(caveat),
  ending: object({ outcome: obligationStatus, by: text, reason: text }).optional(),
  leftStanding: z
    .array(
      object({
        step: text,
        state: z.enum(['verified', 'vouched', 'wrong', 'duplicate', 'unknown']),
        key: text,
        message: text,
      }),
    )
    .optional(),
  erased: object({ at: time.optional(), by: text, damaged: count }).optional(),
  commitments: z.array(commitment),
  proposedDeadline,
  undeliveredNotices: z.array(object({ id: text, to: text, message: text, attempts: count, detail: text.optional() })),
  refusals: z.array(object({ at: time, by: text, call: text, code: text, message: text })),
});

export const waitNode = object({
  id: text,
  label: text,
  state: z.enum([
    'done',
    'not_started',
    'running',
    'check_failed',
    'evidence_stale',
    'awaiting_evidence',
    'awaiting_decision',
    'outcome_unknown',
    'no_eligible_agent',
    'failed',
  ]),
  waitsOn: texts,
  effect: effect.optional(),
  differences: z.array(difference).optional(),
  providerSaid: text.optional(),
  message: text.optional(),
  next: text.optional(),
});

export const approval = object({
  obligation: text,
  title: text.optional(),
  step: text,
  action: text,
  subject: text,
  connector: text,
  target: object({ address: text, account: text.optional() }).optional(),
  request: anyObject,
  candidate: object({
    digest: text,
    merge: object({ head: text, base: text, tree: text, commit: text }).optional(),
    changed: texts,
    changedCount: count,
  }).optional(),
  checks: z.array(check),
  needed: count,
  approvedBy: texts,
  about: object({
    kind: text,
    description: text.optional(),
    agent: text.optional(),
    rule: text,
    input: anyObject,
    args: anyObject,
    deadline: time,
  }).optional(),
});

export const note = object({
  id: text,
  name: text,
  type: noteType,
  value: anyJson,
  source: text,
  agent: text,
  confirmedBy: text.optional(),
  revoked: z.boolean(),
});

export const notice = object({
  type: text,
  timestamp: time,
  text,
  data: object({
    id: text,
    tenant: text,
    obligation: text,
    title: text.optional(),
    url: text.optional(),
    message: text,
    next: text,
    code: text.optional(),
    artifact: envelope.optional(),
  }),
});

export const principal = object({
  name: text,
  tenant: text,
  role: z.enum(['agent', ...OTHER_ROLES]),
  status: z.enum(['active', 'draining', 'quarantined', 'retired']),
  groups: texts,
  profile: object({
    capabilities: texts,
    jurisdiction: text.optional(),
    trust: count,
    kinds: texts.optional(),
    protocol: count,
    leaseMs: count,
  }).optional(),
  live: z.boolean().optional(),
});

export const key = object({
  kty: z.literal('OKP'),
  crv: z.literal('Ed25519'),
  x: text,
  kid: text,
  role: z.enum(ROLES),
  status: z.enum(['retired', 'compromised']).optional(),
});

export const accepted = object({ accepted: z.literal(true) });
export const registered = object({ token: text, webhookSecret: text.optional() });
export const paused = object({ paused: texts });

/** The parts that several answers share, under the names that generated clients give them. */
export const sharedSchemas: Record<string, z.ZodType> = {
  Field: field,
  Accepted: accepted,
  ApprovalRequest: approval,
  Assignment: assignment,
  Blocker: blocker,
  CheckReport: check,
  CommitmentReport: commitment,
  Difference: difference,
  Directive: directive,
  Envelope: envelope,
  Fields: fields,
  LedgerEvent: event,
  ObligationStatus: status,
  Paused: paused,
  Registered: registered,
  StepReport: step,
};
