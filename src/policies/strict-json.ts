/** JSON that every reader understands alike: `JSON.parse` silently rounds long numbers and drops repeated keys. */
import { refuse, succeed, type Outcome } from '../model/codes.js';
import { found, type Json } from '../model/json.js';
import { MAX_DEPTH } from '../model/limits.js';
import { BROKEN_TEXT, isRounded, isWholeText, numberFault, RESERVED_KEY, ROUNDED, TOO_DEEP } from './wellformed.js';
import { formatPath } from './wording.js';

/** An open object, with the keys seen so far, or an open list. */
type Frame = { keys: Set<string>; at: string; atKey: boolean } | { at: number };

export function endOfString(text: string, start: number): number {
  let index = start + 1;
  while (index < text.length && text[index] !== '"') index += text[index] === '\\' ? 2 : 1;
  return index + 1;
}

function stringFault(literal: string, frame: Frame | undefined): string | undefined {
  const value = literal.includes('\\') ? String(JSON.parse(literal)) : literal.slice(1, -1);
  if (!isWholeText(value)) return BROKEN_TEXT;
  if (!frame || !('keys' in frame) || !frame.atKey) return undefined;
  frame.at = value;
  frame.atKey = false;
  if (value === '__proto__') return RESERVED_KEY;
  if (frame.keys.has(value)) return 'appears twice. Keep one.';
  frame.keys.add(value);
  return undefined;
}

function follow(token: string, frames: Frame[]): string | undefined {
  if (token === '{' || token === '[') {
    if (frames.length >= MAX_DEPTH) return TOO_DEEP;
    frames.push(token === '{' ? { keys: new Set(), at: '', atKey: true } : { at: 0 });
  } else if (token === '}' || token === ']') frames.pop();
  else if (token !== ',') return numberFault(token);
  else passComma(found(frames.at(-1), 'open object or list'));
  return undefined;
}

function passComma(frame: Frame): void {
  if ('keys' in frame) frame.atKey = true;
  else frame.at += 1;
}

/** Walks text that is known to be JSON. */
function firstFault(text: string): string | undefined {
  const tokens = /["{}[\],]|-?\d[\d.eE+-]*/g;
  const frames: Frame[] = [];
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    const isString = token[0] === '"';
    if (isString) tokens.lastIndex = endOfString(text, token.index);
    const fault = isString
      ? stringFault(text.slice(token.index, tokens.lastIndex), frames.at(-1))
      : follow(token[0], frames);
    if (fault !== undefined) return `${formatPath(frames.map(({ at }) => at)) || 'The value'} ${fault}`;
  }
  return undefined;
}

/** JSON with `ROUNDED` for each decimal that parsing would round. */
export function markRounded(text: string): string {
  return replaceNumbers(text, (digits) => (isRounded(digits) ? String(ROUNDED) : undefined));
}

/** Rewrites the numbers of a JSON text, and nothing inside its strings. `undefined` leaves one as it is. */
export function replaceNumbers(text: string, replace: (digits: string) => string | undefined): string {
  const tokens = /"|-?\d[\d.eE+-]*/g;
  let [marked, from] = ['', 0];
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    if (token[0] === '"') tokens.lastIndex = endOfString(text, token.index);
    const replacement = token[0] === '"' ? undefined : replace(token[0]);
    if (replacement !== undefined) {
      marked += text.slice(from, token.index) + replacement;
      from = tokens.lastIndex;
    }
  }
  return marked + text.slice(from);
}

/** Refuses inexact numbers, repeated keys, deep nesting, lone surrogates and `__proto__`. Never repeats a value. */
export function parseJson(text: string): Outcome<Json> {
  const body = text.replace(/^\uFEFF/, '');
  let value: Json;
  try {
    value = JSON.parse(body) as Json;
  } catch (error) {
    // The parser's own message quotes the text, which may hold a secret.
    const position = / in JSON at position (\d+)/.exec(String(error))?.[1];
    const where = position === undefined ? '' : ` at character ${Number(position) + 1}`;
    return refuse('MALFORMED', `This is not valid JSON${where}. Check its quotes, commas and brackets.`);
  }
  const fault = firstFault(body);
  return fault === undefined ? succeed(value) : refuse('MALFORMED', fault);
}
