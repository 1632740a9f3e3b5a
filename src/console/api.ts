/** The public HTTP API, as the signed-in person. The console has no other way to the server. */
import { httpRequestOf, type CallAnswer, type CallInput, type CallName } from '../model/calls.js';
import { isObject, jsonIn } from '../model/json.js';
import { DEFAULT_TENANT } from '../model/limits.js';
import type { Identity } from '../model/overview.js';
import { CONSOLE_HEADER } from '../model/sign-in.js';
import { store } from './store.js';

/** Longer than any long poll that the console makes. */
const TIMEOUT_MS = 45_000;
/** The api's allowance fills up in a second. */
const RATE_WAIT_MS = 1000;
const MAX_RATE_WAITS = 10;

/** `undefined` until the server has said, and `null` while nobody is signed in. */
export const identity = store<Identity | null | undefined>(undefined);

/** Whether the last session ended by itself, and not by signing out. */
export const lapsed = store(false);

/** A refusal, or with the code `UNAVAILABLE`, no answer. */
export class Problem extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function problemOf(error: unknown): Problem {
  return error instanceof Problem ? error : new Problem('BUG', `The console failed: ${String(error)}`);
}

export async function exchange(method: string, path: string, body?: object, signal?: AbortSignal): Promise<unknown> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  // Relative, so that a proxy may serve Surety under a path of its own.
  const reply = await fetch(`.${path}`, {
    method,
    headers: { [CONSOLE_HEADER]: '1', ...(body && { 'content-type': 'application/json' }) },
    body: body && JSON.stringify(body),
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  })
    .then(async (response) => ({ ok: response.ok, answer: jsonIn((await response.text()) || '{}') }))
    .catch(() => undefined);
  const answer = reply?.answer;
  if (reply?.ok && isObject(answer)) return answer;
  if (isObject(answer) && typeof answer.code === 'string' && typeof answer.detail === 'string')
    throw new Problem(answer.code, answer.detail);
  const doubt = method === 'GET' ? '' : ' It may have been recorded all the same, so look before you repeat it.';
  throw new Problem('UNAVAILABLE', `Surety did not answer.${doubt}`);
}

export async function call<N extends CallName>(
  name: N,
  input: CallInput<N>,
  signal?: AbortSignal,
): Promise<CallAnswer<N>> {
  const { method, path, body } = httpRequestOf(name, input, (_, given) => {
    const value = String(given);
    // Escaping does not stop these from selecting another route.
    if (/^\.*$/.test(value)) throw new Problem('INVALID', `"${value}" is not a name.`);
    return encodeURIComponent(value);
  });
  for (let waits = 0; ; waits++) {
    try {
      const answer = await exchange(method, path, body, signal);
      // Both sides compile against the one table of calls, so answers are not validated again here.
      return answer as CallAnswer<N>;
    } catch (error) {
      const { code } = problemOf(error);
      if (code === 'UNAUTHENTICATED' && identity.get()) {
        lapsed.set(true);
        identity.set(null);
      }
      // A selection or an export makes many calls, and one that was over the rate has done nothing.
      if (code !== 'RATE_LIMITED' || waits === MAX_RATE_WAITS) throw error;
      await pause(RATE_WAIT_MS);
    }
  }
}

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Follows a call's cursor for at most `pages` pages. */
export async function gather<Page extends { cursor: string | null }>(
  read: (after?: string) => Promise<Page>,
  pages = Infinity,
): Promise<{ pages: Page[]; more: boolean }> {
  const all: Page[] = [];
  let after: string | undefined;
  do {
    const page = await read(after);
    all.push(page);
    after = page.cursor ?? undefined;
  } while (after !== undefined && all.length < pages);
  return { pages: all, more: after !== undefined };
}

/** Operators and auditors see every obligation. Anyone else sees only what concerns them. */
export function oversees({ role }: Identity): boolean {
  return role !== 'approver' && role !== 'peer';
}

/** A pause holds every tenant's effects, so it is for those who run the installation. */
export function mayPause(me: Identity): boolean {
  return operates(me) && me.tenant === DEFAULT_TENANT;
}

export function operates({ role }: Identity): boolean {
  return role === 'operator';
}
