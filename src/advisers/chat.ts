/** One bounded exchange with an OpenAI-compatible endpoint. */
import { setTimeout as sleep } from 'node:timers/promises';
import type OpenAI from 'openai';
import type { AdviserConfig } from '../model/config.js';
import type { Json } from '../model/json.js';
import {
  MAX_MODEL_REQUEST_BYTES,
  MAX_MODEL_REQUESTS,
  MAX_MODEL_RESPONSE_BYTES,
  MIN_BACKOFF_MS,
} from '../model/limits.js';
import { retryAfterMs } from '../policies/replies.js';
import { resolveEnv } from '../schemas/env.js';
import { parseJson } from '../schemas/strict-json.js';
import { buffered, OversizeError } from './bounded.js';

export interface Message {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

/** `detail` never quotes the endpoint, whose errors can echo the key. */
interface ChatFailure {
  ok: false;
  reason: 'timeout' | 'unavailable' | 'malformed';
  detail: string;
}

type ChatResult = { ok: true; value: Json } | ChatFailure;

const failure = (reason: ChatFailure['reason'], detail: string): ChatFailure => ({ ok: false, reason, detail });

/** Asks for one JSON value. `config.timeoutMs` covers every retry. Throws only `InputError`, for an unset variable. */
export async function askForJson(config: AdviserConfig, messages: Message[]): Promise<ChatResult> {
  if (Buffer.byteLength(JSON.stringify(messages)) > MAX_MODEL_REQUEST_BYTES) {
    return failure('unavailable', `the question is over ${MAX_MODEL_REQUEST_BYTES} bytes, so it was not sent`);
  }
  const { default: Client } = await import('openai');
  const baseURL = resolveEnv(config.baseUrl, 'adviser.baseUrl');
  // Given an empty address, the client would turn to OpenAI's own.
  if (!URL.canParse(baseURL)) return failure('unavailable', 'adviser.baseUrl is not a URL');
  const model = resolveEnv(config.model, 'adviser.model');
  const apiKey = resolveEnv(config.apiKey ?? '', 'adviser.apiKey');

  const signal = AbortSignal.timeout(config.timeoutMs);
  const endsAtMs = Date.now() + config.timeoutMs;
  // The client's own retries wait as long as the endpoint asks, and cannot be aborted.
  const client = new Client({
    baseURL,
    apiKey: 'unused',
    maxRetries: 0,
    logLevel: 'off',
    fetch: confinedFetch(apiKey),
  });
  for (let attempt = 1; ; attempt++) {
    try {
      const request = { model, messages, response_format: { type: 'json_object' } } as const;
      return readCompletion(await client.chat.completions.create(request, { signal }));
    } catch (error) {
      if (signal.aborted) return failure('timeout', `no answer within ${config.timeoutMs} ms`);
      if (!(error instanceof Client.APIError)) return failure('malformed', 'the answer is not a chat completion');
      if (error.cause instanceof OversizeError) return failure('malformed', error.cause.message);
      const status = typeof error.status === 'number' ? error.status : undefined;
      const waitMs = retryWaitMs(status, error.headers instanceof Headers ? error.headers : undefined, attempt);
      if (waitMs === undefined || Date.now() + waitMs >= endsAtMs) {
        return failure('unavailable', status ? `HTTP ${status}` : 'no connection');
      }
      await sleep(waitMs);
    }
  }
}

function retryWaitMs(status: number | undefined, headers: Headers | undefined, attempt: number): number | undefined {
  const mayPass = status === undefined || status === 429 || status >= 500;
  if (!mayPass || attempt >= MAX_MODEL_REQUESTS) return undefined;
  const askedMs = retryAfterMs(headers?.get('retry-after') ?? undefined, Date.now()) ?? 0;
  return Math.max(askedMs, MIN_BACKOFF_MS * attempt);
}

/** Replaces the client's headers, since it adds keys and headers from `OPENAI_*` variables, and bounds the answer. */
function confinedFetch(apiKey: string): typeof fetch {
  const headers = {
    accept: 'application/json',
    'content-type': 'application/json',
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  };
  return async (url, init) =>
    buffered(await fetch(url, { ...init, headers, redirect: 'manual' }), MAX_MODEL_RESPONSE_BYTES);
}

function readCompletion(completion: OpenAI.ChatCompletion): ChatResult {
  const text = completion.choices[0]?.message.content ?? '';
  // Local models often think aloud first, or fence their JSON, whatever format is asked for.
  const answer = text.trimStart().startsWith('<think>')
    ? text.slice(text.indexOf('</think>') + '</think>'.length)
    : text;
  const parsed = parseJson(answer.trim().replace(/^```(?:json)?|```$/g, ''));
  return parsed.ok ? parsed : failure('malformed', 'the answer is not JSON');
}
