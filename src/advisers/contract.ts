import type { Outcome } from '../model/codes.js';
import type { AdviserConfig } from '../model/config.js';
import { type JsonObject, own } from '../model/json.js';
import { KEY, referencesIn } from '../policies/kernel/references.js';
import { draft } from './draft.js';
import { judgeProposal, namesIn, type StepDraft } from './step-draft.js';

const INSTRUCTIONS = `A step makes one write, its "effect", to an outside system. Draft its contract: what a separate verifier must then read there.
Answer with one JSON object: {"contract": [CLAUSE, ...]}. Every clause must hold.
A clause is {"read": READ, "where": MATCH, "count": 1, "expect": MATCH}, and may add "pending": MATCH for a record that is not final, and "capture": {NAME: JSON_POINTER}.
READ for http is {"path", "query", "records": a JSON Pointer to the list}, or {"path", "record": a JSON Pointer} for one object. READ for postgres is {"sql": "SELECT ... $1", "params": [...]}.
MATCH maps a field to a value, or to one of {"eq", "ne", "gt", "gte", "lt", "lte", "in", "contains"}. A value may be a reference, written as in "\${input.amount}".
Find the record of this very effect under "where", by "\${effect.key}" if the effect sends it. Under "expect", check every value that the effect sends.
Only if a value cannot be read back, list its reference in a second key, "unchecked". Capture each name in "mustCapture".`;

/** The proposal holds `contract`, and perhaps `before` and `unchecked`, as they are written in a step. */
export function proposeContract(config: AdviserConfig, target: StepDraft, hint?: string): Promise<Outcome<JsonObject>> {
  const { document, step } = target;
  const prefix = `steps.${step.id}.`;
  const used = referencesIn(document).filter((reference) => reference.startsWith(prefix));
  const mustCapture = [...new Set(used)].map((reference) => reference.slice(prefix.length));
  // Fields go by name alone, since the model has no need of their defaults or allowed values.
  const references = new Set([
    KEY,
    ...namesIn(document.input).map((name) => `input.${name}`),
    ...namesIn(step.args).map((name) => `args.${name}`),
    ...referencesIn(step.effect),
  ]);
  const question = {
    connector: own(target.config.connectors, step.connector)?.type,
    effect: step.effect,
    present: { contract: step.contract, before: step.before, unchecked: step.unchecked },
    references: [...references],
    mustCapture,
    hint,
  };
  const accept = judgeProposal.bind(undefined, target, mustCapture);
  return draft(config, { instructions: INSTRUCTIONS, question, accept });
}
