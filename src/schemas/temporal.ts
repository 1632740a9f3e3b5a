/** What a bare Temporal client may send. Nothing about its shape can be assumed. */
import { z } from 'zod';
import type { Renegotiation } from '../model/calls.js';
import { refuse, succeed, type Outcome } from '../model/codes.js';
import { isObject } from '../model/json.js';
import { MAX_BODY_BYTES, MAX_SIGNAL_BYTES } from '../model/limits.js';
import type { StartInput } from '../model/view.js';
import { parseWhen } from '../policies/time.js';
import { byteLength, illFormed } from '../policies/wellformed.js';
import { check, reject } from './issues.js';
import { formatProblems } from './problems.js';
import { json, jsonObject, name, text } from './scalars.js';

const startInput = z.strictObject({ kind: name, input: jsonObject.optional() });

const renegotiation = z
  .strictObject({ commitment: name.optional(), terms: json.optional(), due: text.optional(), reason: text })
  .transform((proposal, context): Renegotiation => {
    const { commitment, terms, due } = proposal;
    if (commitment === undefined && terms !== undefined)
      return reject(context, 'belong to a commitment. Add "commitment".', ['terms']);
    if (due === undefined)
      return terms === undefined ? reject(context, 'It proposes nothing. Add "due" or "terms".') : proposal;
    const when = parseWhen(due);
    return when.ok ? proposal : reject(context, when.message, ['due']);
  });

function parse<T>(schema: z.ZodType<T>, value: unknown, maxBytes: number, example: string): Outcome<T> {
  if (!isObject(value)) {
    return refuse('MALFORMED', `The input must be one JSON object, such as ${example}.`);
  }
  const flaw = illFormed(value);
  // The keys below a field may be part of a personal value.
  if (flaw) return refuse('MALFORMED', formatProblems([{ ...flaw, path: flaw.path.slice(0, 2) }]));
  if (byteLength(value) > maxBytes) return refuse('TOO_LARGE', `The input is over ${maxBytes} bytes. Shorten it.`);
  const parsed = check(schema, value);
  return parsed.ok ? succeed(parsed.value) : refuse('INVALID', formatProblems(parsed.flaws));
}

export function parseStartInput(value: unknown): Outcome<StartInput> {
  return parse(startInput, value, MAX_BODY_BYTES, '{"kind":"KIND","input":{}}');
}

export function parseRenegotiation(value: unknown): Outcome<Renegotiation> {
  return parse(renegotiation, value, MAX_SIGNAL_BYTES, '{"due":"2027-03-01T12:00:00Z","reason":"..."}');
}
