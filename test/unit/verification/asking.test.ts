/** A server on loopback stands in for Temporal's HTTP port. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createSecureServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterEach, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { pino } from 'pino';
import { ANSWER_WITHIN_MS, ASK_AGAIN_AFTER_MS } from '../../../src/model/limits.js';
import { loadConfig } from '../../../src/schemas/config.js';
import { answering, asking, httpAddress, verifierPlace } from '../../../src/workers/asking.js';
import { openOrchestrator } from '../../../src/workers/orchestrator.js';
import { startVerifier } from '../../../src/workers/verifier.js';

const VARIABLE = 'SURETY_TEMPORAL_HTTP_ADDRESS';
const SIGNED = { payload: 'signed' };
const original = process.env;
const servers: Server[] = [];
let dir: string;

beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), 'surety-asking-'));
  writeFileSync(join(dir, 'surety.yaml'), 'temporal: { taskQueue: work }');
  process.env = { PATH: original.PATH, TEMPORAL_CONFIG_FILE: join(dir, 'temporal.toml') };
});

afterEach(() => {
  process.env = original;
  jest.restoreAllMocks();
  for (const server of servers.splice(0)) server.close().closeAllConnections();
  rmSync(dir, { recursive: true, force: true });
});

type Answer = (response: ServerResponse) => unknown;
const sign: Answer = (response) => response.end(JSON.stringify(SIGNED));
const refuse: Answer = (response) => response.writeHead(503).end('Why, in words that are not for the log.');

/** Gives these answers in turn, and then signs. */
async function serve(answers: Answer[] = [], tls?: ServerOptions) {
  const requests: object[] = [];
  async function handle(request: IncomingMessage, response: ServerResponse) {
    requests.push({ url: request.url, headers: request.headers, body: await json(request) });
    (answers.shift() ?? sign)(response);
  }
  const server = tls ? createSecureServer(tls, handle) : createServer(handle);
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  process.env[VARIABLE] = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return requests;
}

function asker(env = {}, namespace?: string) {
  Object.assign(process.env, env);
  const logs: string[] = [];
  const logger = pino({ base: undefined }, { write: (line: string) => void logs.push(line) });
  const ask = asking(verifierPlace(loadConfig(dir), namespace), logger);
  return { logs, ask: ask && (() => ask('acme/t-1', 'pay')) };
}

/** Returns what lets a rest pass. */
function stopClock() {
  let nowMs = 1;
  jest.spyOn(performance, 'now').mockImplementation(() => nowMs);
  return () => void (nowMs += ASK_AGAIN_AFTER_MS);
}

test("the request goes to the verifier's queue, and names only the obligation and the step", async () => {
  const requests = await serve();
  expect(await asker({ TEMPORAL_NAMESPACE: 'a b/c' }).ask()).toEqual(SIGNED);
  expect(requests).toMatchObject([
    { url: '/namespaces/a%20b%2Fc/task-queues/work-verifier/nexus-services/surety/verify', body: ['acme/t-1', 'pay'] },
  ]);
  expect(requests[0]).not.toHaveProperty('headers.authorization');
});

test("a team's own worker asks in the namespace that it polls", async () => {
  const requests = await serve();
  await asker({}, 'theirs').ask();
  expect(requests).toMatchObject([{ url: expect.stringMatching(/^\/namespaces\/theirs\//) }]);
});

describe('with the settings of the gRPC port', () => {
  function certificate(name: string) {
    const [keyPath, certPath] = [join(dir, `${name}.key`), join(dir, `${name}.pem`)];
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name} -addext subjectAltName=DNS:${name}`;
    execFileSync('openssl', [...request.split(' '), '-keyout', keyPath, '-out', certPath], { stdio: 'ignore' });
    return { keyPath, certPath, pair: { key: readFileSync(keyPath), cert: readFileSync(certPath) } };
  }

  test('the client certificate reaches a server that the CA vouches for', async () => {
    const [server, client] = [certificate('temporal.test'), certificate('client.test')];
    const requests = await serve([], { ...server.pair, ca: client.pair.cert, requestCert: true });
    const { ask } = asker({
      TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: server.certPath,
      TEMPORAL_TLS_CLIENT_CERT_PATH: client.certPath,
      TEMPORAL_TLS_CLIENT_KEY_PATH: client.keyPath,
    });
    expect(await ask()).toEqual(SIGNED);
    expect(requests).toHaveLength(1);
  });

  test.each([
    ['with no TLS', () => undefined],
    ['that nobody vouches for', () => certificate('temporal.test').pair],
  ])('a server %s is not asked', async (_, tls) => {
    const requests = await serve([], tls());
    const { ask, logs } = asker({ TEMPORAL_TLS: 'true' });
    expect([await ask(), requests, logs.length]).toEqual([null, [], 1]);
  });

  test.each(['TEMPORAL_API_KEY', 'TEMPORAL_GRPC_META_AUTHORIZATION'])(
    'a role with %s does not ask, since Temporal would pass it on to the verifier',
    async (name) => {
      await serve();
      const { ask, logs } = asker({ [name]: 'secret-key' });
      expect([ask, logs]).toEqual([undefined, [expect.stringContaining(`${VARIABLE} is not used`)]]);
      expect(logs.join()).not.toContain('secret-key');
    },
  );
});

test.each<[string, Answer]>([
  ['a refusal', refuse],
  ['a redirect', (response) => response.writeHead(307, { location: '/elsewhere' }).end()],
  ['a page that is not JSON', (response) => response.end('<html>')],
  ['a dropped connection', (response) => response.destroy()],
  ['half an answer', (response) => response.write('{"pay', () => response.destroy())],
  ['silence', () => undefined],
])('%s is no answer, and the log names the variable', async (_, answer) => {
  const timeout = new AbortController();
  jest.spyOn(AbortSignal, 'timeout').mockReturnValue(timeout.signal);
  const requests = await serve([(response) => answer(response) ?? timeout.abort()]);
  const { ask, logs } = asker();
  expect([await ask(), requests.length, logs]).toEqual([null, 1, [expect.stringContaining(VARIABLE)]]);
  expect(logs.join()).not.toContain('not for the log');
});

test('a verifier with nothing to look at has not failed', async () => {
  await serve([(response) => response.end('null')]);
  const { ask, logs } = asker();
  expect([await ask(), await ask(), logs]).toEqual([null, SIGNED, []]);
});

test('after a failure nothing is asked for a while, and each outage gets one warning', async () => {
  const rest = stopClock();
  const requests = await serve([refuse, refuse, sign, refuse]);
  const { ask, logs } = asker();
  expect([await ask(), await ask(), requests.length]).toEqual([null, null, 1]);
  rest();
  expect([await ask(), requests.length, logs.length]).toEqual([null, 2, 1]);
  rest();
  expect([await ask(), await ask(), requests.length, logs.length]).toEqual([SIGNED, null, 4, 2]);
});

test('only one send waits to find out whether an outage is over', async () => {
  const rest = stopClock();
  await serve([refuse]);
  const { ask } = asker();
  await ask();
  rest();
  expect(await Promise.all([ask(), ask()])).toEqual([SIGNED, null]);
  expect(await Promise.all([ask(), ask()])).toEqual([SIGNED, SIGNED]);
});

describe('a slow look', () => {
  beforeEach(() => void jest.useFakeTimers());
  afterEach(() => void jest.useRealTimers());

  async function outlasted() {
    const look = {};
    const looking = new Promise((resolve, reject) => Object.assign(look, { resolve, reject }));
    const { service, takeOver } = answering(() => looking);
    const answer = service.handlers.verify({}, ['t-1', 'pay']);
    await jest.advanceTimersByTimeAsync(ANSWER_WITHIN_MS);
    expect(await answer).toBeNull();
    return { look, takeOver };
  }

  test('is answered in time, and goes to one activity of its own step', async () => {
    const { look, takeOver } = await outlasted();
    const taken = [takeOver('t-1', 'other'), takeOver('t-1', 'pay'), takeOver('t-1', 'pay')];
    look.resolve(SIGNED);
    expect(await Promise.all(taken)).toEqual([undefined, SIGNED, undefined]);
  });

  test.each(['resolve', 'reject'])('is forgotten when it ends with no taker: %s', async (end) => {
    const { look, takeOver } = await outlasted();
    look[end](new Error('Late.'));
    await jest.advanceTimersByTimeAsync(0);
    expect(takeOver('t-1', 'pay')).toBeUndefined();
  });
});

describe('the address', () => {
  const read = (value: string) => ((process.env[VARIABLE] = value), httpAddress());

  test("is not needed, and without it Temporal's settings are not read", () => {
    writeFileSync(join(dir, 'temporal.toml'), 'not TOML');
    expect([verifierPlace(loadConfig(dir)), read(''), read(' \n')]).toEqual([undefined, undefined, undefined]);
  });

  test.each(['temporal:7243', 'my_temporal.example.com:443', '127.0.0.1:7243', '[::1]:7243', ' temporal:7243\n'])(
    'may be %j',
    (value) => expect(read(value)).toBe(value.trim()),
  );

  test.each([
    'http://temporal:7243',
    'temporal',
    'temporal:7243/',
    'temporal :7243',
    'user:password@temporal:7243',
    '::1:7243',
    '[:::]:7243',
    'temporal:0',
    'temporal:72430',
    'temporal?:7243',
    'temporal#:7243',
    'temporal\\:7243',
  ])('may not be %j', (value) => expect(() => read(value)).toThrow(`${VARIABLE} must be a host and a port`));

  test.each([
    ['orchestrator', openOrchestrator],
    ['verifier', startVerifier],
  ])('stops the %s before it opens anything, if it is bad', async (_, start) => {
    process.env[VARIABLE] = 'http://127.0.0.1:7243';
    await expect(start(loadConfig(dir))).rejects.toThrow(`${VARIABLE} must be`);
    expect(readdirSync(dir)).toEqual(['surety.yaml']);
  });
});
