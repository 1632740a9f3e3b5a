/** A tool as a model is shown it, and the title that people are. */
import { BOUND_KEYWORDS, type Definition, type Field, type Fields, type Step } from '../model/definition.js';
import { found, type JsonObject } from '../model/json.js';
import type { State } from '../model/state.js';
import type { ToolListing } from '../model/tools.js';
import { budgetApprovals } from '../policies/budgets.js';
import { addFacts, bind } from '../policies/kernel/facts.js';
import { asText, mapValues, renderValue } from '../policies/kernel/references.js';
import { printable } from '../policies/wording.js';

const MAX_TITLE_LENGTH = 200;

export function toolListing(tool: Definition, within: Pick<Step, 'budgets'> = {}): ToolListing {
  const { kind, description, input, once, steps } = tool;
  const approval = steps.some((step) => step.approval) || [tool, within].flatMap(budgetApprovals).length > 0;
  return {
    name: kind,
    description: found(description, 'description'),
    inputSchema: objectSchema(input),
    once: Boolean(once),
    approval,
  };
}

function objectSchema(fields: Fields): JsonObject {
  const required = Object.entries(fields).flatMap(([name, field]) => (field.default === undefined ? [name] : []));
  return { type: 'object', properties: mapValues(fields, fieldSchema), required, additionalProperties: false };
}

function fieldSchema({ type, description, min, max, oneOf, default: fallback, ...shape }: Field): JsonObject {
  const { pattern, items, fields } = shape;
  // Lint allows no bounds on the other types.
  const [least, most] = BOUND_KEYWORDS[type] ?? ['', ''];
  const nullable = fallback === null;
  return {
    ...(fields && objectSchema(fields)),
    type: nullable ? [type, 'null'] : type,
    ...(description !== undefined && { description }),
    ...(min !== undefined && { [least]: min }),
    ...(max !== undefined && { [most]: max }),
    ...(oneOf && { enum: nullable ? [...oneOf, null] : oneOf }),
    ...(fallback !== undefined && { default: fallback }),
    ...(pattern !== undefined && { pattern: `^(?:${pattern})$` }),
    // Some model providers refuse a list that does not say what it holds.
    ...(type === 'array' && { items: items ? fieldSchema(items) : {} }),
  };
}

/** One line, whatever the input holds. */
export function titleOf({ definition, input }: State): string | undefined {
  if (definition.title === undefined) return undefined;
  const bindings = found(bind(definition.title, addFacts(new Map(), 'input', input)), 'value of the title');
  const value = renderValue(definition.title, bindings);
  const text = Array.from(asText(value));
  return printable(text.slice(0, MAX_TITLE_LENGTH).join('')) + (text.length > MAX_TITLE_LENGTH ? '...' : '');
}
