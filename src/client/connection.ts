import type { ObligationStatus } from '../model/answers.js';
import { BLOB_PATH, httpRequestOf, type CallAnswer, type CallInput, type CallName } from '../model/calls.js';
import type { JsonObject } from '../model/json.js';
import { CALL_TIMEOUT_MS } from '../model/limits.js';
import { RefusedError } from './errors.js';
import { locateServer, type ServerOptions } from './server.js';
import { openTransport } from './transport.js';
import { untilEnded, type WaitOptions } from './wait.js';

interface CallOptions {
  signal?: AbortSignal;
  /** The longest that the server may stay silent. */
  timeoutMs?: number;
}

/** The `api`, as one principal. Each call is made once, and throws `RefusedError` or `UnavailableError`. */
export interface Connection {
  readonly url: string;
  /** Any of the `api`'s calls. */
  call<N extends CallName>(name: N, input: CallInput<N>, options?: CallOptions): Promise<CallAnswer<N>>;
  /** Stores one file of a candidate under its SHA-256. */
  putBlob(sha256: string, bytes: Uint8Array, options?: CallOptions): Promise<void>;
  /** The token in the answer is given only this once. */
  registerAgent(agent: CallInput<'addAgent'>): Promise<CallAnswer<'addAgent'>>;
  /** Registers a definition, given as parsed JSON. */
  apply(definition: JsonObject): Promise<CallAnswer<'apply'>>;
  /** Starts an obligation. The same again changes nothing. */
  start(obligation: CallInput<'start'>): Promise<ObligationStatus>;
  /** Where an obligation stands, by the ledger. */
  status(id: string): Promise<ObligationStatus>;
  /** Resolves once the obligation has ended, in whatever way, or the time is up. Check `status`. */
  wait(id: string, options?: WaitOptions): Promise<ObligationStatus>;
}

/** Reaches the `api` as the token's principal. Makes no request until the first call. */
export function connect(server: ServerOptions = {}): Connection {
  const { url, token } = locateServer(server, process.env, process.cwd());
  const transport = openTransport(url, token);

  const call: Connection['call'] = async (name, input, { signal, timeoutMs = CALL_TIMEOUT_MS } = {}) => {
    const { body: json, ...request } = httpRequestOf(name, input, segment);
    const body = json && { type: 'application/json', bytes: Buffer.from(JSON.stringify(json)) };
    const answer = await transport({ ...request, body, signal, timeoutMs });
    // Both sides compile against the one table of calls, so answers are not validated again here.
    return answer as CallAnswer<typeof name>;
  };

  return {
    url: url.href.replace(/\/$/, ''),
    call,
    async putBlob(sha256, bytes, { signal, timeoutMs = CALL_TIMEOUT_MS } = {}) {
      const body = { type: 'application/octet-stream', bytes };
      await transport({
        method: 'PUT',
        path: BLOB_PATH.replace('{sha256}', segment('sha256', sha256)),
        body,
        signal,
        timeoutMs,
      });
    },
    registerAgent: (agent) => call('addAgent', agent),
    apply: (definition) => call('apply', { definition }),
    start: (obligation) => call('start', obligation),
    status: (id) => call('status', { id }),
    wait: (id, options = {}) => untilEnded(() => call('status', { id }, { signal: options.signal }), options),
  };
}

function segment(parameter: string, value: unknown): string {
  // Escaping does not stop these three from selecting another route.
  if (typeof value !== 'string' || ['', '.', '..'].includes(value)) {
    throw new RefusedError('INVALID', `"${parameter}" must be a name that starts with a letter or a digit.`);
  }
  return encodeURIComponent(value);
}
