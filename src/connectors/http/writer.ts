import { refuse, type Outcome } from '../../model/codes.js';
import type { Reply, Writer } from '../../model/connector.js';
import { LOCATION } from '../../model/definition.js';
import type { Json, JsonObject } from '../../model/json.js';
import { MAX_BODY_BYTES } from '../../model/limits.js';
import { valueAt } from '../../policies/kernel/pointers.js';
import { asText, mapValues } from '../../policies/kernel/references.js';
import { askedWaitMs, classifyReply } from '../../policies/replies.js';
import { httpEffect } from '../../schemas/connector-http.js';
import { invalidRequest, parseExactJson } from '../readings.js';
import { redactor } from '../redaction.js';
import { firstIssue } from '../settings.js';
import type { Answer, NoAnswer } from './exchange.js';
import { buildWrite, type Endpoint, type HttpRequest } from './request.js';

export function httpWriter(endpoint: Endpoint): Writer {
  return {
    check(effect) {
      const request = prepare(endpoint, effect);
      return request.ok ? undefined : request.message;
    },
    async send(effect, { key, signal, locate }) {
      const request = prepare(endpoint, effect);
      if (!request.ok) return invalidRequest(request.message);
      if (endpoint.idempotencyHeader) request.value.headers[endpoint.idempotencyHeader.toLowerCase()] = key;
      const answer = await endpoint.line.exchange(request.value, MAX_BODY_BYTES, signal);
      if (!answer.answered) return silenceOf(answer);
      const mutation = valueAt(effect, '/graphql/query');
      const { reply, json } = replyOf(answer, endpoint, typeof mutation === 'string' ? mutation : undefined);
      const located = locate && answer.status < 400 && locatedBy(locate, json, answer, request.value.url);
      const text = JSON.stringify(located);
      return located && redactor(endpoint.line.credentials())(text) === text ? { ...reply, located } : reply;
    },
  };
}

function prepare(endpoint: Endpoint, effect: JsonObject): Outcome<HttpRequest> {
  const parsed = httpEffect.safeParse(effect);
  return parsed.success ? buildWrite(endpoint, parsed.data) : refuse('INVALID', firstIssue(parsed.error));
}

function locatedBy(
  locate: Record<string, string>,
  json: Json | undefined,
  { headers: { location } }: Answer,
  sentTo: URL,
): JsonObject {
  const url = location !== undefined && URL.canParse(location, sentTo.href) ? new URL(location, sentTo).href : null;
  return mapValues(locate, (pointer) => (pointer === LOCATION ? url : (valueAt(json ?? null, pointer) ?? null)));
}

function silenceOf({ connected, cause }: NoAnswer): Reply {
  return connected
    ? { class: 'unknown', summary: `no reply (${cause})` }
    : { class: 'unsent', summary: `no connection (${cause})` };
}

function replyOf(
  { status, headers, body }: Answer,
  { replies, line }: Endpoint,
  mutation: string | undefined,
): { reply: Reply; json?: Json } {
  // Only a whole body is kept: a cut could fall inside a credential and leave half of it unrecognised.
  const cut = typeof body === 'string';
  const text = cut || body.length === 0 ? undefined : new TextDecoder().decode(body);
  const said = { status, headers, text, cut, json: text === undefined ? undefined : parseExactJson(text) };
  const { class: kind, reason = text } = classifyReply(said, replies, mutation);
  const reply: Reply = { class: kind, summary: `HTTP ${status}` };
  if (reason !== undefined) {
    reply.detail = redactor(line.credentials())(asText(reason));
  }
  const waitMs = kind === 'unsent' || kind === 'unknown' ? askedWaitMs(said, Date.now()) : undefined;
  return { reply: waitMs === undefined ? reply : { ...reply, retryAfterMs: waitMs }, json: said.json };
}
