/**
 * Both ends of asking the verifier for the look that follows a send. Temporal's HTTP port passes a Nexus request to the
 * verifier's task queue and stores nothing, which saves an activity and a workflow task. So nothing may depend on it:
 * a look that gets no answer stays on the agenda, and the run makes it as an activity.
 */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request as plainRequest, type IncomingMessage } from 'node:http';
import { request as secureRequest, type RequestOptions } from 'node:https';
import { json } from 'node:stream/consumers';
import { operation, service, serviceHandler, type ServiceHandler } from 'nexus-rpc';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { Config } from '../model/config.js';
import { ANSWER_WITHIN_MS, ASK_AGAIN_AFTER_MS, MAX_ASK_MS } from '../model/limits.js';
import type { Ask, VerifierActivities } from '../model/view.js';
import { InputError, messageOf } from '../schemas/problems.js';
import { queueOf, temporalTarget, type TemporalPlace } from './temporal.js';

type Verify = VerifierActivities['verify'];

const VARIABLE = 'SURETY_TEMPORAL_HTTP_ADDRESS';
const SERVICE = service('surety', { verify: operation<unknown, unknown>() });
/** `null` asks only whether a verifier answers. */
const LOOK = z.tuple([z.string(), z.string(), z.int().positive().optional()]).nullable();
/** Nothing that a URL would read as the end of the host, or the request would go to another port. */
const HOST_AND_PORT = /^(?:[\w.-]+|\[[\da-f:.]+\]):[1-9]\d*$/i;

/** As it was set, which may be malformed. */
export function writtenAddress(): string {
  return process.env[VARIABLE]?.trim() ?? '';
}

/** A role reads this before it opens anything, since a bad value stops it. */
export function httpAddress(): string | undefined {
  const address = writtenAddress();
  if (!address) return undefined;
  if (HOST_AND_PORT.test(address) && URL.canParse(`http://${address}`)) return address;
  throw new InputError(
    `${VARIABLE} must be a host and a port, such as temporal.example.com:7243 or [::1]:7243, with no "http://".`,
  );
}

interface Answering {
  service: ServiceHandler<typeof SERVICE.operations>;
  /** Gives a look that has outlasted its request, once, to the activity that would make it again. */
  takeOver: (...look: Parameters<Verify>) => Promise<unknown> | undefined;
}

/** A slow look is answered with `null` in time, since a slow provider must not pass for a missing verifier. */
export function answering(verify: Ask): Answering {
  const slow = new Map<string, Promise<unknown>>();
  function answer([id, step, claimSeq]: Parameters<Ask>): Promise<unknown> {
    const [key, looking] = [JSON.stringify([id, step]), verify(id, step, claimSeq)];
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        slow.set(key, looking);
        resolve(null);
      }, ANSWER_WITHIN_MS);
      void looking.then(resolve, reject).finally(() => {
        clearTimeout(timer);
        if (slow.get(key) === looking) slow.delete(key);
      });
    });
  }
  return {
    service: serviceHandler(SERVICE, {
      async verify(_, given) {
        const look = LOOK.parse(given);
        return look && answer(look);
      },
    }),
    takeOver(...look) {
      const key = JSON.stringify(look);
      const looking = slow.get(key);
      slow.delete(key);
      return looking;
    },
  };
}

interface VerifierPlace {
  url: string;
  connection: Connection;
}

/** `workerNamespace`: that of a team's own worker, which its code may name. */
export function verifierPlace(config: Config, workerNamespace?: string): VerifierPlace | undefined {
  const address = httpAddress();
  if (address === undefined) return undefined;
  const { connection, namespace } = temporalTarget(config, 'orchestrator');
  const path = ['namespaces', workerNamespace ?? namespace, 'task-queues', queueOf(config, 'verifier')];
  const queue = `${connection.tls ? 'https' : 'http'}://${address}/${path.map(encodeURIComponent).join('/')}`;
  return { url: `${queue}/nexus-services/${SERVICE.name}/verify`, connection };
}

/** Temporal hands a request's headers to whoever polls the queue, and one role must not learn another's credential. */
function whyUnused({ apiKey, metadata = {} }: Connection): string | undefined {
  if (!apiKey && Object.keys(metadata).length === 0) return undefined;
  return `${VARIABLE} is not used, because Temporal would show the verifier the orchestrator's API key or metadata.`;
}

const UNANSWERED = `The verifier did not answer through ${VARIABLE}, so it is asked by an activity, which is slower. Check the address, and that a verifier runs with that variable too.`;

/** `undefined`: a verifier has answered. */
export async function whyUnanswered({ url, connection }: VerifierPlace): Promise<string | undefined> {
  return (
    whyUnused(connection) ??
    post(url, connection.tls, null).then(
      () => undefined,
      (error: unknown) => `${UNANSWERED} The cause: ${messageOf(error)}`,
    )
  );
}

/** What it returns resolves to `null` where there is no answer, as the verifier does where there is nothing to look at. */
export function asking({ url, connection }: VerifierPlace, logger: Logger): Ask | undefined {
  const unused = whyUnused(connection);
  if (unused !== undefined) {
    logger.warn(unused);
    return undefined;
  }
  let restUntilMs = 0;
  let failing = false;
  return async (...look) => {
    if (performance.now() < restUntilMs) return null;
    // With no verifier on the queue each request waits its whole time, so only one finds out whether that is over.
    if (failing) restUntilMs = performance.now() + MAX_ASK_MS;
    try {
      const answer = await post(url, connection.tls, look);
      failing = false;
      restUntilMs = 0;
      return answer;
    } catch (error) {
      if (!failing) logger.warn({ error: messageOf(error) }, UNANSWERED);
      failing = true;
      restUntilMs = performance.now() + ASK_AGAIN_AFTER_MS;
      return null;
    }
  };
}

/** Temporal guards its HTTP port with the same TLS and the same authorizer as its gRPC port. */
async function post(url: string, tls: Connection['tls'], body: unknown): Promise<unknown> {
  const sent = (tls ? secureRequest : plainRequest)(url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'nexus-request-id': randomUUID(),
      'request-timeout': `${String(MAX_ASK_MS)}ms`,
    },
    signal: AbortSignal.timeout(MAX_ASK_MS),
    ...tlsOptions(tls),
  });
  // An error after the response has begun reaches the reader of its body.
  sent.on('error', () => undefined).end(JSON.stringify(body));
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  if (response.statusCode === 200) return json(response);
  response.resume();
  throw new Error(`Temporal answered ${String(response.statusCode)}.`);
}

type Connection = TemporalPlace['connection'];

function tlsOptions(tls: Connection['tls']): RequestOptions {
  if (!tls || tls === true) return {};
  const { serverNameOverride: servername, serverRootCACertificate: ca, clientCertPair: pair } = tls;
  return {
    servername,
    ca: ca && Buffer.from(ca),
    ...(pair && { cert: Buffer.from(pair.crt), key: Buffer.from(pair.key) }),
  };
}
