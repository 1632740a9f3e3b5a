/** The written form of a step. */
import { z } from 'zod';
import type {
  ApprovalSpec,
  BeforeReading,
  CandidateSpec,
  Clause,
  Compensation,
  Step,
  Work,
} from '../model/definition.js';
import { LOCATION } from '../model/definition.js';
import {
  DEFAULT_ANSWER_MS,
  DEFAULT_PATIENCE_MS,
  DEFAULT_REPAIR_ATTEMPTS,
  MAX_CLAUSES,
  MAX_FIELDS,
} from '../model/limits.js';
import { MAX_ACTS_PER_STEP } from '../policies/kernel/rules.js';
import { reject } from '../schemas/issues.js';
import { duration, jsonObject, list, listOf, name, named, text } from '../schemas/scalars.js';
import { bareReference, factMatcher, matcher, namedPointers, pointer } from '../schemas/matchers.js';
import { jobKeys, jobStep } from './job-step.js';
import { fields, ladder, rungs } from './parts.js';

const reading = {
  connector: name.optional().describe('Where to read. By default, the connector of the effect.'),
  read: jsonObject.describe('What the verifier asks for, in the form that the connector takes.'),
  where: matcher.default([]).describe('A matcher that selects records. By default, all are selected.'),
};

const clause = z.strictObject({
  ...reading,
  count: z
    .int()
    .min(0)
    .max(MAX_FIELDS)
    .default(1)
    .describe('Exactly how many records must be selected. `0` needs reads that are not `eventual`.'),
  expect: matcher.default([]).describe('A matcher that each of them must meet.'),
  pending: matcher.default([]).describe('A record that meets this matcher is not final yet.'),
  capture: namedPointers
    .default({})
    .describe('Values for later steps, repairs and the result: a map of names to paths, or a list of paths.'),
});

const before = named(z.strictObject({ ...reading, field: pointer.describe('The path of the value in the record.') }))
  .refine((readings) => Object.keys(readings).length <= MAX_CLAUSES, `can have at most ${MAX_CLAUSES} readings.`)
  .transform((readings): BeforeReading[] =>
    Object.entries(readings).map(([id, { field, ...rest }]) => ({ id, ...rest, pointer: field })),
  );

const effect = jsonObject.describe('The one write, in the form that its connector takes.');
const contract = list(clause, 1, MAX_CLAUSES).describe('What must be true afterwards. Every clause must hold.');

const work = {
  before: before.default([]).describe('Named values that the verifier reads before the effect, for `${before.NAME}`.'),
  unchecked: listOf(text.transform(bareReference))
    .default([])
    .describe('References that the effect sends and the contract knowingly leaves out. Each is a caveat.'),
  patience: duration
    .optional()
    .describe(
      "How long an outcome may stay unknown before an operator is told. One that no read can settle is told at once. By default `15m`, and a compensation has its step's.",
    ),
  locate: named(z.union([z.literal(LOCATION), pointer]))
    .optional()
    .describe('A map of names to paths in the reply, or to `Location`. `${reply.NAME}` may then say where to read.'),
  sets: z
    .boolean()
    .optional()
    .describe(
      'Whether the effect only sets a state, and adds no record. This matters only in a contract without the effect key.',
    ),
};

const diagnostic = z.strictObject({
  id: name.describe('The name of the diagnostic.'),
  ...reading,
  fields: namedPointers.describe(
    'The only fields that leave the verifier: a map of names to paths, or a list of paths.',
  ),
});

const repair = z.strictObject({
  id: name.describe('The name of the repair, which cannot be `effect`.'),
  connector: name.optional().describe('Where to write. By default, the connector of the step.'),
  for: listOf(z.enum(['absent', 'partial', 'mismatch', 'duplicate']))
    .default([])
    .describe('The failures that it serves: `absent`, `partial`, `mismatch` or `duplicate`. By default, all.'),
  args: fields.default({}).describe('The fields that the agent supplies.'),
  effect,
});

const compensation = z.strictObject({
  connector: name.optional().describe('Where to write. By default, the connector of the step.'),
  effect,
  contract,
  ...work,
  evenIfFailed: z.boolean().default(false).describe('Also undoes an effect that failed its contract.'),
});

const candidateType = z.enum(['files', 'git']);

const candidate = z
  .union([
    candidateType.transform((type): CandidateSpec => ({ type })),
    z.strictObject({
      type: candidateType.describe('`files` or `git`.'),
      base: text.optional().describe('For git: the branch to advance.'),
      source: text.optional().describe('For git: the branch that must point at the submitted commit.'),
      repairPaths: listOf(text)
        .optional()
        .describe('After a failed check, the next candidate may differ only in the paths that fit these globs.'),
    }),
  ])
  .transform((spec, context): CandidateSpec => {
    if (spec.type === 'git' && spec.base === undefined) {
      return reject(context, 'needs the branch to advance. Write {type: git, base: main}.');
    }
    const isMisplaced = spec.type === 'files' && (spec.base ?? spec.source) !== undefined;
    return isMisplaced ? reject(context, '"base" and "source" are for the type git. Remove them.') : spec;
  });

const approval = z
  .strictObject({
    group: name.optional().describe('The group whose people decide.'),
    reviewer: name.optional().describe('The capability of the agents that decide instead.'),
    count: z.int().min(1).max(MAX_CLAUSES).default(1).describe('How many different ones must approve.'),
    when: factMatcher
      .default([])
      .describe('Approval is needed if all of this matcher holds. With neither this nor `paths`, it is always needed.'),
    paths: listOf(text)
      .default([])
      .describe('Approval is needed if the candidate changes a path that fits one of these globs.'),
    validFor: duration.optional().describe('How long an approval counts. By default, for ever.'),
    within: duration.default(DEFAULT_ANSWER_MS).describe('How long approvers have.'),
    onSilence: ladder.default(() => rungs('remind', 'escalate')).describe('The ladder when they take longer.'),
  })
  .transform(({ validFor, within, ...rest }, context): ApprovalSpec => {
    if ((rest.group === undefined) !== (rest.reviewer === undefined)) {
      return { ...rest, validForMs: validFor, withinMs: within };
    }
    return reject(context, 'needs either "group" (people) or "reviewer" (agents). Give exactly one.');
  });

/** Advances the base branch to the candidate, and has the verifier find that very tree on it. */
function merge(branch: string): Pick<Work, 'effect' | 'contract'> {
  const landed: Clause = {
    read: { branch, commit: '${candidate.commit}' },
    where: [],
    count: 1,
    expect: [
      { pointer: '/commit', op: 'eq', value: '${candidate.commit}' },
      { pointer: '/tree', op: 'eq', value: '${candidate.tree}' },
    ],
    pending: [],
    capture: { commit: '/commit', tree: '/tree' },
  };
  return { effect: { branch, from: '${candidate.base}', to: '${candidate.commit}' }, contract: [landed] };
}

function toCompensation(written: z.output<typeof compensation>, connector: string, patienceMs: number): Compensation {
  const { patience, ...rest } = written;
  return { ...rest, connector: written.connector ?? connector, patienceMs: patience ?? patienceMs };
}

const writtenStep = z.strictObject({
  id: name.describe('A name that no other step or evidence has.'),
  description: text.optional().describe('What the step is for. Only people read it.'),
  needs: listOf(name).default([]).describe('The evidence and steps that come first.'),
  uses: listOf(text.transform((use) => bareReference(use).replace(/^input\./, '')))
    .default([])
    .describe('Inputs that the agent needs although no reference names them, such as `[input.brief]`.'),
  when: factMatcher
    .optional()
    .describe('The step is skipped unless this matcher holds, and so are the steps that need it.'),
  ...jobKeys,
  goal: contract.optional().describe('With `tools`: the clauses that must hold once the agent has finished.'),
  connector: name.optional().describe('The connector that the effect goes through.'),
  args: fields.default({}).describe('The fields that the agent supplies.'),
  effect: effect.optional(),
  contract: z
    .union([contract, z.literal('none').transform((): Clause[] => [])])
    .optional()
    .describe('The clauses that must all hold afterwards. A tool may say `none`.'),
  ...work,
  recheck: z
    .union([
      duration.transform((after) => ({ after, wait: false })),
      z.strictObject({
        after: duration.describe('The same duration, where `wait` is needed too.'),
        wait: z.boolean().default(false).describe('The steps that need this one wait for the recheck.'),
      }),
    ])
    .optional()
    .describe('Has the verifier look again this long after the step was verified.'),
  diagnostics: list(diagnostic, 0, MAX_CLAUSES)
    .default([])
    .describe('Reads whose results the agent sees after a failure.'),
  repairs: list(repair, 0, MAX_CLAUSES).default([]).describe('Writes that the agent may choose from after a failure.'),
  repairAttempts: z
    .int()
    .min(0)
    .max(MAX_ACTS_PER_STEP)
    .default(DEFAULT_REPAIR_ATTEMPTS)
    .describe('How many repairs may be made.'),
  compensation: compensation
    .optional()
    .describe('The write that undoes the step if the obligation fails or is cancelled.'),
  candidate: candidate.optional().describe('The work that the agent submits: `files`, or `{type: git, base: BRANCH}`.'),
  checks: listOf(name, MAX_CLAUSES)
    .refine((names) => names.length > 0, 'an empty list of checks never passes. Name a check, or remove the key.')
    .default([])
    .describe('The checks of `surety.yaml` that the candidate must pass.'),
  approval: approval.optional().describe('Who must agree to the request before it is sent.'),
});

/** The keys that say more than their defaults. */
function givenKeys(written: z.output<typeof writtenStep>): string[] {
  const defaults = new Map(Object.entries(writtenStep.parse({ id: written.id })));
  return Object.entries(written)
    .filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(defaults.get(key)))
    .map(([key]) => key);
}

export const step = writtenStep.transform((written, context): Step => {
  if (written.tools ?? written.each ?? written.tool ?? written.with)
    return jobStep(written, givenKeys(written), context);
  const { patience: patienceMs = DEFAULT_PATIENCE_MS, recheck, connector, goal, ...rest } = written;
  delete rest.description;
  if (goal) return reject(context, 'is for a step with "tools". Write "contract" instead.', ['goal']);
  if (rest.budgets)
    return reject(context, 'are for a tool, or for a step that calls tools. Move or remove them.', ['budgets']);
  if (connector === undefined) return reject(context, 'is missing.', ['connector']);
  const branch = written.candidate?.base;
  const { effect, contract } = branch !== undefined && !written.effect && !written.contract ? merge(branch) : written;
  if (!effect) {
    const advice = 'Add the request to send or, on a git connector, "candidate: {type: git, base: BRANCH}".';
    return reject(context, `is missing. ${advice}`, ['effect']);
  }
  if (!contract) return reject(context, 'is missing. Add what the verifier must read afterwards.', ['contract']);
  return {
    ...rest,
    connector,
    each: undefined,
    effect,
    contract,
    patienceMs,
    recheckMs: recheck?.after,
    ...(recheck?.wait && { recheckWaits: true }),
    repairs: written.repairs.map((each) => ({ ...each, connector: each.connector ?? connector })),
    compensation: written.compensation && toCompensation(written.compensation, connector, patienceMs),
  };
});
