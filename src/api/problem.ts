import { type ServerResponse, STATUS_CODES } from 'node:http';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import type { Logger } from 'pino';
import { ClockSkew } from '../model/clock.js';
import { type Outcome, type Refusal, REFUSAL_STATUS, refuse } from '../model/codes.js';
import { RETRY_AFTER_SECONDS } from '../model/limits.js';

export const PROBLEM_TYPE = 'application/problem+json';

/** A refusal as an RFC 9457 problem. */
export function problem({ code, message }: Refusal, extraHeaders: Record<string, string> = {}): Response {
  const status = REFUSAL_STATUS[code];
  const headers = new Headers({ 'content-type': PROBLEM_TYPE, 'cache-control': 'no-store', ...extraHeaders });
  if (code === 'UNAUTHENTICATED') headers.set('www-authenticate', 'Bearer realm="surety"');
  if (code === 'RATE_LIMITED' || code === 'UNAVAILABLE') headers.set('retry-after', String(RETRY_AFTER_SECONDS));
  const body = { type: 'about:blank', title: STATUS_CODES[status], status, code, detail: message };
  return new Response(JSON.stringify(body), { status, headers });
}

const JSON_HEADERS = { 'content-type': 'application/json', 'cache-control': 'no-store' };

export function respond(outcome: Outcome<unknown>): Response {
  return outcome.ok ? new Response(JSON.stringify(outcome.value), { headers: JSON_HEADERS }) : problem(outcome);
}

/** For the calls that agents make all the time: a `Response` sends even a short body through a stream. */
export function respondAtOnce(outgoing: ServerResponse, outcome: Outcome<unknown>, status = 200): Response {
  if (!outcome.ok) return problem(outcome);
  const body = JSON.stringify(outcome.value);
  outgoing.writeHead(status, { ...JSON_HEADERS, 'content-length': Buffer.byteLength(body) }).end(body);
  return RESPONSE_ALREADY_SENT;
}

/** Logs a thrown error and gives the caller a refusal that reveals nothing of it. */
export function outage(logger: Logger, during: string, error: unknown): Refusal {
  // The role logs this once, rather than at every call.
  if (error instanceof ClockSkew)
    return refuse('UNAVAILABLE', `The api cannot trust its clock. ${error.message} Repeat the call unchanged.`);
  // Only the stack: database drivers hang a query's values on an error's other properties.
  const stack = typeof error === 'object' && error !== null && 'stack' in error ? error.stack : typeof error;
  logger.error({ during, stack }, 'A call could not be completed');
  return refuse(
    'UNAVAILABLE',
    'Surety could not complete the call, which may have been recorded. Repeat it unchanged.',
  );
}
