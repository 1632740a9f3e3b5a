/** Flattens the written matchers of `where`, `expect`, `pending`, `when` and assumptions into conditions. */
import { z } from 'zod';
import type { Assumption, Condition, Operator } from '../model/definition.js';
import { isObject, pointerTo, type Json, type JsonObject } from '../model/json.js';
import { MAX_COMMITMENTS, MAX_FIELDS } from '../model/limits.js';
import { order } from '../policies/kernel/conditions.js';
import { loneReference, referencesIn } from '../policies/kernel/references.js';
import { quote, type Flaw, type Path } from '../policies/wording.js';
import { check, reject } from './issues.js';
import { json, jsonObject, listOf, named, text } from './scalars.js';

export const OPERATORS: readonly Operator[] = ['eq', 'ne', 'gt', 'gte', 'lt', 'lte', 'in', 'contains'];
const KEYWORDS: readonly string[] = [...OPERATORS, 'plus', 'minus'];
/** These count only beside an operator, since a nested map may have a field of the same name. */
const MODIFIERS: readonly string[] = ['as', 'by', 'ignore', 'ifMissing'];
/** Other languages' operators. Taken for nested fields, they would silently match nothing. */
const FOREIGN_OPERATOR = /^(\$\w+|[<>=!]+|equals?|neq|not|ge|le|nin|oneOf|like|regex|matches|exists|between)$/;
const NOT_A_PATH = 'is not a path. Write a field, a dotted path such as a.b, or a JSON Pointer such as /a/b.';

function toPointer(path: string): string | undefined {
  if (path.includes('${')) return undefined;
  if (path.startsWith('/')) return /~(?![01])/.test(path) ? undefined : path;
  const parts = path.replace(/\[(\d+)\]/g, '.$1').split('.');
  if (parts.includes('')) return undefined;
  return parts.map(pointerTo).join('');
}

/** Whether an operand is, or may turn out to be, a number or a time. */
function isOrdered(operand: Json): boolean {
  return (typeof operand === 'string' && referencesIn(operand).length > 0) || order(operand, operand) === 0;
}

const modifiers = z.object({
  as: z.enum(['text', 'set'], 'must be "text" or "set".').optional(),
  by: text.transform((path, context) => toPointer(path) ?? reject(context, NOT_A_PATH)).optional(),
  ignore: listOf(z.enum(['case', 'space', 'entities', 'added'])).optional(),
  ifMissing: json
    .refine(
      (value) => referencesIn(value).length === 0,
      'cannot hold a reference, or a field that was dropped would pass.',
    )
    .optional(),
});

const isReference = (value: Json): boolean => typeof value === 'string' && loneReference(value) !== undefined;

function modifierFault({ op, value, plus, minus, as, by, ignore }: Condition): string | undefined {
  const used = as ? `as: ${as}` : ignore ? 'ignore' : by && 'by';
  if (used === undefined) return undefined;
  if (!['eq', 'ne', 'in', 'contains'].includes(op) || (plus ?? minus) !== undefined) {
    return `compares numbers or times, so it cannot go with "${used}". Remove one of them.`;
  }
  if (by !== undefined && as !== 'set' && op !== 'contains')
    return '"by" names the members of a list. Add "as: set", or use "contains".';
  if (as === 'set' && (op === 'in' || op === 'contains' || !(Array.isArray(value) || isReference(value)))) {
    return '"as: set" goes with "eq" or "ne", and a list or a reference to one.';
  }
  const operands = op === 'in' || as === 'set' ? [value].flat() : [value];
  if ((by ?? ignore?.includes('added')) && operands.some((it) => isObject(it) && Object.keys(it).length === 0)) {
    return 'an empty map would match any object. Name a field.';
  }
  return as !== 'text' || operands.every((it) => typeof it === 'string')
    ? undefined
    : 'needs text beside "as: text". Put it in quotes.';
}

function operandFault({ op, value, plus, minus }: Condition): string | undefined {
  const terms = [plus, minus].filter((term) => term !== undefined);
  if (op === 'in' || op === 'contains') {
    if (terms.length > 0) return 'cannot be used with "plus" or "minus". Use eq, ne, gt, gte, lt or lte.';
    const isList = Array.isArray(value) ? value.length > 0 : isReference(value);
    return op === 'in' && !isList ? 'needs a list of one or more values, or a reference to one.' : undefined;
  }
  if (terms.length === 0 && (op === 'eq' || op === 'ne')) return undefined;
  return [value, ...terms].every(isOrdered)
    ? undefined
    : 'needs a number in plain digits, a zoned time or a reference.';
}

function comparisons(written: JsonObject, pointer: string, path: Path): (Condition | Flaw)[] {
  const stray = Object.keys(written).find((key) => !KEYWORDS.includes(key) && !MODIFIERS.includes(key));
  if (stray !== undefined) {
    const advice = `Use ${KEYWORDS.join(', ')}; for a nested field of that name, write a dotted path.`;
    return [{ path: [...path, stray], message: `${quote(stray)} is not an operator. ${advice}` }];
  }
  const { plus, minus } = written;
  const modified = check(modifiers, written, path);
  if (!modified.ok) return modified.flaws;
  const terms = { ...(plus !== undefined && { plus }), ...(minus !== undefined && { minus }) };
  const found = OPERATORS.flatMap((op): (Condition | Flaw)[] => {
    const value = written[op];
    if (value === undefined) return [];
    const condition: Condition = { pointer, op, value, ...terms, ...modified.value };
    const message = modifierFault(condition) ?? operandFault(condition);
    return [message === undefined ? condition : { path: [...path, op], message }];
  });
  return found.length > 0
    ? found
    : [{ path, message: 'compares nothing. Give it a value, or an operator such as "eq".' }];
}

function flatten(matcher: JsonObject, prefix: string, base: Path): (Condition | Flaw)[] {
  return Object.entries(matcher).flatMap(([key, value]): (Condition | Flaw)[] => {
    const path = [...base, key];
    const part = toPointer(key);
    if (part === undefined) return [{ path, message: NOT_A_PATH }];
    const pointer = prefix + part;
    if (!isObject(value)) return [{ pointer, op: 'eq', value }];
    const keys = Object.keys(value);
    const compares =
      keys.length === 0 || keys.some((inner) => KEYWORDS.includes(inner) || FOREIGN_OPERATOR.test(inner));
    return compares ? comparisons(value, pointer, path) : flatten(value, pointer, path);
  });
}

function toConditions(matcher: JsonObject, context: z.core.$RefinementCtx): Condition[] {
  const found = flatten(matcher, '', []);
  if (found.length > MAX_FIELDS) return reject(context, `can hold at most ${MAX_FIELDS} conditions.`);
  return found.map((item) => ('pointer' in item ? item : reject(context, item.message, item.path)));
}

/** Lets `${input.amount}` stand for `input.amount` where only a reference can be meant. */
export function bareReference(written: string): string {
  return loneReference(written) ?? written;
}

export const matcher = jsonObject
  .transform(toConditions)
  .describe(
    'Field to value, or to operators: eq, ne, gt, gte, lt, lte, in, contains, with plus, minus, as, by, ignore and ifMissing.',
  );

/** A matcher over the obligation's facts, whose keys are references such as `input.amount`. */
export const factMatcher = jsonObject.transform((written, context) => {
  const bare = Object.entries(written).map(([key, value]): [string, Json] => [bareReference(key), value]);
  return toConditions(Object.fromEntries(bare), context);
});

export const assumptions = listOf(
  z.union([text.transform((words) => [{ text: words }]), factMatcher]),
  MAX_COMMITMENTS,
).transform((groups): Assumption[] => groups.flatMap((group): Assumption[] => group));

export const pointer = text.transform((path, context) => toPointer(path) ?? reject(context, NOT_A_PATH));

/** Names for values of a record: a map from name to path, or a list of paths that name themselves. */
export const namedPointers = z.union([
  named(pointer),
  listOf(pointer).transform((pointers) =>
    Object.fromEntries(pointers.map((at) => [at.slice(1).replaceAll('/', '.'), at])),
  ),
]);
