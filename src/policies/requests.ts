/** Fills a template as a connector gets it. Only the template can ask for an encoding, never a value. */
import type { Escape } from '../model/connector.js';
import type { Work } from '../model/definition.js';
import { isObject, own, pointerTo, type Json, type JsonObject, type Values } from '../model/json.js';
import { isLate } from './kernel/operation.js';
import { asText, loneReference, mapValues, referencesIn, renderValue } from './kernel/references.js';
import { BACKSLASHED, fillQuery, languageOf, UnfitValue } from './queries.js';

const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** Each is written as a map with that one key, around what it encodes. */
const ENCODINGS: Record<string, (value: Json) => string> = {
  $base64: (value) => base64(asText(value)),
  $base64url: (value) => Buffer.from(asText(value)).toString('base64url'),
  $json: (value) => JSON.stringify(value),
  $mail: mail,
};

export function isEncoding(key: string): boolean {
  return key === '$quoted' || Object.hasOwn(ENCODINGS, key);
}

/** `numbers` are the references whose text the provider gave as a number too large for a double. */
export function renderRequest(
  template: JsonObject,
  bindings: Values,
  escape?: Escape,
  numbers: string[] = [],
): JsonObject {
  const request = mapValues(template, (value, field) =>
    fill(value, [field], bindings, (text) => escape?.(field, text)),
  );
  const body = isObject(template.graphql) ? template.graphql : template.json;
  const places = template.path === undefined ? [] : placesOf(body ?? null, numbers, '');
  return places.length > 0 ? { ...request, numbers: [template.numbers ?? [], places].flat() } : request;
}

/** Throws before the write where a value would keep the verifier from reading it back. */
export function tryReads({ contract }: Work, bindings: Values): void {
  for (const { read } of contract) if (!referencesIn(read).some(isLate)) renderRequest(read, bindings);
}

function fill(template: Json, keys: string[], bindings: Values, escape: (text: string) => string | undefined): Json {
  if (Array.isArray(template)) return template.map((item) => fill(item, keys, bindings, escape));
  if (!isObject(template)) {
    const isQuery =
      typeof template === 'string' && loneReference(template) === undefined && referencesIn(template).length > 0;
    const language = isQuery ? languageOf(String(keys.at(-1)), template, String(keys[0])) : undefined;
    return language ? fillQuery(asText(template), language, bindings) : renderValue(template, bindings, escape);
  }
  const [[name, inner] = ['', null], ...others] = Object.entries(template);
  if (others.length === 0 && name === '$quoted') return fillQuery(asText(inner), BACKSLASHED, bindings);
  const encode = others.length === 0 ? own(ENCODINGS, name) : undefined;
  if (encode) {
    const value = fill(inner, [name], bindings, () => undefined);
    // An optional value that was left out must not become the text "null".
    return value === null ? null : encode(value);
  }
  return mapValues(template, (item, key) => fill(item, [...keys, key], bindings, escape));
}

function placesOf(template: Json, references: string[], pointer: string): string[] {
  if (typeof template === 'string') return references.includes(loneReference(template) ?? '') ? [pointer] : [];
  if (typeof template !== 'object' || template === null) return [];
  return Object.entries(template).flatMap(([key, item]) => placesOf(item, references, pointer + pointerTo(key)));
}

/** An RFC 5322 message of these headers, whose `text` is its body. A header whose value is null is left out. */
function mail(message: Json): string {
  if (!isObject(message)) throw new UnfitValue('"$mail" takes a map of headers, and "text".');
  const { text, ...headers } = message;
  const all = {
    'MIME-Version': '1.0',
    'Content-Type': 'text/plain; charset=utf-8',
    ...headers,
    'Content-Transfer-Encoding': 'base64',
  };
  const lines = Object.entries<Json>(all).flatMap(([name, value]) =>
    value === null ? [] : `${name}: ${headerText(name, value)}`,
  );
  return [...lines, '', ...(base64(asText(text ?? '')).match(/.{1,76}/g) ?? [])].join('\r\n');
}

function headerText(name: string, value: Json): string {
  const text = [value].flat().map(asText).join(', ');
  if (/\p{Cc}/u.test(text)) throw new UnfitValue(`The mail's "${name}" must be one line.`);
  if (!/^subject$/i.test(name) || !/[^ -~]|=\?/.test(text)) return text;
  // RFC 2047 allows an encoded word 75 characters, which 11 code points never pass.
  return [...text.matchAll(/.{1,11}/gsu)].map(([part]) => `=?UTF-8?B?${base64(part)}?=`).join('\r\n ');
}
