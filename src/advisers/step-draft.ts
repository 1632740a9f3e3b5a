/** One step of a definition that does not pass lint yet, and the test of a contract for it. */
import { z } from 'zod';
import { parseDefinition } from '../definitions/load.js';
import { type Outcome, refuse, succeed } from '../model/codes.js';
import { tenantFor, type Config } from '../model/config.js';
import { isObject, type Json, type JsonObject } from '../model/json.js';
import { quote, suggest } from '../policies/wording.js';

const outline = z
  .object({
    steps: z.array(
      z
        .object({ id: z.string(), connector: z.string(), effect: z.record(z.string(), z.json()).optional() })
        .catchall(z.json()),
    ),
  })
  .catchall(z.json());

type Outline = z.infer<typeof outline>;
type WrittenStep = Outline['steps'][number];

export interface StepDraft {
  document: Outline;
  step: WrittenStep;
  /** The step and those that it needs. Later steps may lack contracts too, and must not hold this one up. */
  scope: WrittenStep[];
  config: Config;
}

const PROPOSED_KEYS = ['contract', 'before', 'unchecked'];

/** Refuses a definition whose problems no contract for this step could put right. */
export function openStep(written: Json, id: string, config: Config): Outcome<StepDraft> {
  const { data: document } = outline.safeParse(written);
  if (!document) return refuse('INVALID', 'It needs "steps", each with "id" and "connector". Run "surety lint" on it.');
  const ids = document.steps.map((each) => each.id);
  const step = document.steps.find((each) => each.id === id);
  if (!step) return refuse('INVALID', `There is no step ${quote(id)}. ${suggest(id, ids)}`);
  if (!step.effect) return refuse('INVALID', `Step ${quote(id)} has no "effect" to draft a contract for. Add one.`);
  const draft = { document, step, scope: withNeeds(document, step), config };
  const at = `steps[${document.steps.indexOf(step)}]`;
  const isDraftable = (line: string): boolean =>
    [...PROPOSED_KEYS, 'repairs', 'compensation', 'diagnostics'].some((key) => line.startsWith(`${at}.${key}`));
  const others = problemsWith(draft, { contract: [{ read: {} }] }).filter((line) => !isDraftable(line));
  return others.length === 0 ? succeed(draft) : refuse('INVALID', ['Put this right first:', ...others].join('\n'));
}

function withNeeds({ steps }: Outline, step: WrittenStep): WrittenStep[] {
  const needed = new Set([step]);
  // A set's iterator also visits what is added along the way.
  for (const { needs } of needed) {
    for (const other of steps) if ([needs].flat().includes(other.id)) needed.add(other);
  }
  return steps.filter((each) => needed.has(each));
}

function problemsWith({ document, step, scope, config }: StepDraft, proposal: JsonObject): string[] {
  const kept = Object.fromEntries(Object.entries(step).filter(([key]) => !PROPOSED_KEYS.includes(key)));
  const steps = scope.map((each) => (each === step ? { ...kept, ...proposal } : each));
  // Commitments may name steps that are left out.
  const parsed = parseDefinition(
    { ...document, steps, commitments: [] },
    { config, tenant: tenantFor(config, step.connector) },
  );
  const inFile = (_: string, index: string): string =>
    `steps[${document.steps.findIndex((each) => each === scope[Number(index)])}]`;
  return parsed.ok ? [] : parsed.message.split('\n').map((line) => line.replace(/^steps\[(\d+)\]/, inFile));
}

/** `captures` are the names that later steps take from this one. */
export function judgeProposal(draft: StepDraft, captures: string[], answer: Json): Outcome<JsonObject> {
  if (!isObject(answer) || !Object.keys(answer).every((key) => PROPOSED_KEYS.includes(key))) {
    return refuse('INVALID', 'The answer is an object with "contract", and at most "before" and "unchecked" besides.');
  }
  const problems = problemsWith(draft, answer);
  if (problems.length > 0) return refuse('INVALID', problems.join('\n'));
  const captured = [answer.contract].flat().flatMap((clause) => (isObject(clause) ? namesIn(clause.capture) : []));
  const missing = captures.find((name) => !captured.includes(name));
  return missing === undefined ? succeed(answer) : refuse('INVALID', `A later step needs the capture "${missing}".`);
}

/** The names in a map, or in a list of names. */
export function namesIn(written: Json | undefined): string[] {
  if (Array.isArray(written)) return written.filter((name) => typeof name === 'string');
  return isObject(written) ? Object.keys(written) : [];
}
