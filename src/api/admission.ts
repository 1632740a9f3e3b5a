import type { IncomingMessage } from 'node:http';
import type { Backend } from '../model/backend.js';
import { type Outcome, type Refusal, refuse, succeed } from '../model/codes.js';
import type { Config } from '../model/config.js';
import { MAX_FAILED_LOGINS_PER_SECOND, MIN_HEARTBEATS_PER_SECOND, PROMPT_BODY_MS } from '../model/limits.js';
import { type Principal, principalKey } from '../model/principal.js';
import { cookieFor, crossSiteRefusal } from './cookies.js';

/** What keeps a lease has an allowance of its own, so that a busy agent is never taken for a dead one. */
export type Lane = 'calls' | 'lease';

/** Who is calling, and whether they are within their rate. */
export interface Admission {
  identify(request: IncomingMessage): Promise<Outcome<Principal>>;
  throttle(caller: Principal, lane: Lane): Refusal | undefined;
  /** Asked only after a credential has failed, so that a neighbour with a bad one cannot lock out a good one. */
  noteFailure(request: IncomingMessage): Refusal | undefined;
}

export function createAdmission(backend: Backend, config: Config['api']): Admission {
  const { requestsPerSecond } = config;
  const rates = { calls: requestsPerSecond, lease: Math.max(requestsPerSecond, MIN_HEARTBEATS_PER_SECOND) };
  const lanes = { calls: createRateLimit(rates.calls), lease: createRateLimit(rates.lease) };
  const failures = createRateLimit(MAX_FAILED_LOGINS_PER_SECOND);
  const cookie = cookieFor('session', backend, config);

  function noteFailure(request: IncomingMessage): Refusal | undefined {
    if (failures(request.socket.remoteAddress ?? '', performance.now())) return undefined;
    return refuse('RATE_LIMITED', 'Too many requests from this address had no valid token. Correct the token.');
  }

  async function bySession(request: IncomingMessage, secret: string): Promise<Outcome<Principal>> {
    const refusal = crossSiteRefusal(request);
    if (refusal) return refusal;
    const session = await backend.sessions.find(secret);
    if (session) return succeed(session.principal);
    return noteFailure(request) ?? refuse('UNAUTHENTICATED', 'The session has ended. Sign in again.');
  }

  return {
    async identify(request) {
      const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
      const secret = token === undefined ? cookie.read(request) : undefined;
      if (secret !== undefined) return bySession(request, secret);
      const caller = token === undefined ? undefined : await backend.authenticate(token);
      if (caller) return succeed(caller);
      const message =
        token === undefined
          ? 'The request has no token. Send the header "Authorization: Bearer TOKEN".'
          : 'The token is unknown or was replaced. Ask an operator for a new one.';
      return noteFailure(request) ?? refuse('UNAUTHENTICATED', message);
    },
    noteFailure,
    throttle(caller, lane) {
      if (lanes[lane](principalKey(caller), performance.now())) return undefined;
      return refuse('RATE_LIMITED', `${caller.name} is over ${rates[lane]} requests a second. Wait, then call again.`);
    },
  };
}

/**
 * A body can take minutes, in which a token may be replaced or its owner retired, so this gives the caller as they are
 * once it has come. An agent's prompt body is spared that second read of the ledger.
 */
export async function awaitBody<T>(
  admission: Admission,
  request: IncomingMessage,
  caller: Principal,
  reading: Outcome<T> | Promise<Outcome<T>>,
): Promise<Outcome<{ caller: Principal; body: T }>> {
  const beganAtMs = performance.now();
  const body = await reading;
  if (!body.ok) return body;
  const isPrompt = caller.role === 'agent' && performance.now() - beganAtMs < PROMPT_BODY_MS;
  const current = isPrompt || request.method === 'GET' ? succeed(caller) : await admission.identify(request);
  return current.ok ? succeed({ caller: current.value, body: body.value }) : current;
}

const REFILL_MS = 1000;

/** Takes one request from a key's allowance, or says that there is none left. */
type RateLimit = (key: string, nowMs: number) => boolean;

/** A token bucket for each key, which holds one second's worth. */
export function createRateLimit(perSecond: number): RateLimit {
  const capacity = Math.max(1, perSecond);
  const buckets = new Map<string, { tokens: number; atMs: number }>();
  let prunedAtMs = 0;

  const tokensOf = (key: string, nowMs: number): number => {
    const bucket = buckets.get(key);
    return bucket ? Math.min(capacity, bucket.tokens + ((nowMs - bucket.atMs) * perSecond) / REFILL_MS) : capacity;
  };

  return (key, nowMs) => {
    if (nowMs - prunedAtMs >= REFILL_MS) {
      // A full bucket is the same as none.
      for (const other of buckets.keys()) if (tokensOf(other, nowMs) === capacity) buckets.delete(other);
      prunedAtMs = nowMs;
    }
    const tokens = tokensOf(key, nowMs);
    if (tokens < 1) return false;
    buckets.set(key, { tokens: tokens - 1, atMs: nowMs });
    return true;
  };
}
