import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { createRateLimit } from '../../../src/api/admission.js';
import { ROUTES } from '../../../src/model/calls.js';
import { REFUSAL_STATUS, refuse, succeed } from '../../../src/model/codes.js';
import { MAX_BLOB_BYTES, MAX_BODY_BYTES, MAX_TEXT_LENGTH } from '../../../src/model/limits.js';
import { pollUntilAborted, serveRecording } from '../../support/recording-api.js';
import { until } from '../../support/until.js';

const ONE = '/v1/obligations/o-1';
const ACT = `${ONE}/steps/pay/act`;
const authority = { epoch: 1, receipt: 'r' };
const act = { ...authority, attempt: 1 };
const authorization = 'Bearer agent-token';

let api;
beforeEach(async () => (api = await serveRecording()));
afterEach(() => api.close());

const REQUIRED = {
  act,
  callStepTool: { ...authority, tool: 'refund' },
  finish: authority,
  concede: { ...authority, reason: 'why' },
  submitEvidence: { fields: { intact: true } },
  recordNote: { ...authority, name: 'n', type: 'fact', value: null, provenance: { source: 'agent' } },
  reportInjection: { detail: 'what' },
  submitCandidate: { ...authority, files: { constructor: 'a'.repeat(64) } },
  rerunCheck: { reason: 'why' },
  recordCommitment: { ...authority, peer: 'p', terms: 5, due: '1d' },
  renegotiate: { reason: 'why' },
  answer: { revision: 1, answer: 'accept' },
  rule: { ruling: 'honor', reason: 'why' },
  approve: { subject: 's', approved: false },
  apply: { definition: { surety: 1 } },
  start: { id: 'o-1', kind: 'k', text: { constructor: '007', empty: '' } },
  revokeFact: { fact: 'notes.1', reason: 'why' },
  acceptChange: { reason: 'why' },
  extend: { deadline: '1d' },
  resolve: { finding: 'seen', then: 'close', step: 'pay~undo', sends: ['pay~undo.1'] },
  addCapabilities: { capabilities: ['pay'] },
  addAgent: { name: 'a', capabilities: [], webhook: 'http://localhost:1/hook' },
  addPrincipal: { name: 'p', role: 'peer' },
  setStanding: { change: 'drain' },
  erasePerson: { identifier: 'ann@example.com' },
  reconcile: { name: 'bank' },
  accountFor: { findings: ['f'], reason: 'why' },
};

test('every route reaches its own operation, with the path and the body joined', async () => {
  for (const [name, { method, path, status }] of Object.entries(ROUTES)) {
    const parameters = Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, key]) => [key, `the-${key}`]));
    const reply = await api.send(method, path.replaceAll(/\{(\w+)\}/g, 'the-$1'), { body: REQUIRED[name] });
    expect([name, reply.status]).toEqual([name, status]);
    const { signal: _signal, ...call } = api.calls.at(-1);
    expect(call).toEqual({ name, caller: 'worker', input: { ...REQUIRED[name], ...parameters } });
  }
});

test('no route reaches an operation without a valid token', async () => {
  for (const { method, path } of [...Object.values(ROUTES), { method: 'PUT', path: '/v1/blobs/x' }]) {
    for (const token of ['', 'wrong']) {
      const reply = await api.send(method, path.replaceAll(/[{}]/g, ''), { token });
      expect(['UNAUTHENTICATED', 'RATE_LIMITED']).toContain(reply.body.code);
    }
  }
  expect(api.calls).toEqual([]);
});

test('a missing token is told how to authenticate, and the health check needs none', async () => {
  const reply = await api.send('GET', ONE, { token: '' });
  expect([reply.status, reply.headers.get('www-authenticate')]).toEqual([401, 'Bearer realm="surety"']);
  expect(await api.send('GET', '/healthz', { token: '' })).toMatchObject({ status: 200, body: { ok: true } });
});

test('an answer beyond ASCII arrives whole and is not to be cached, and a HEAD gets its headers alone', async () => {
  api.answers.status = () => succeed({ title: 'Zoë 🧾' });
  const [got, head] = [
    await api.send('GET', ONE),
    await fetch(api.url + ONE, { method: 'HEAD', headers: { authorization } }),
  ];
  expect([got.body, got.headers.get('cache-control')]).toEqual([{ title: 'Zoë 🧾' }, 'no-store']);
  expect([head.status, head.headers.get('content-length'), await head.text()]).toEqual([200, '21', '']);
  expect(api.logs).toEqual([]);
});

test('each refusal is a problem with its code and status', async () => {
  for (const [code, status] of Object.entries(REFUSAL_STATUS)) {
    api.answers.act = () => refuse(code, 'No.');
    const reply = await api.send('POST', ACT, { body: act });
    expect(reply).toMatchObject({ status, body: { type: 'about:blank', status, code, detail: 'No.' } });
    expect(reply.headers.get('content-type')).toBe('application/problem+json');
  }
});

test('an unknown route and a wrong method are problems too', async () => {
  expect(await api.send('GET', '/v2/nothing')).toMatchObject({ status: 404, body: { code: 'NOT_FOUND' } });
  const reply = await api.send('DELETE', `${ONE}/notes`);
  expect(reply).toMatchObject({ status: 405, body: { code: 'METHOD_NOT_ALLOWED' } });
  expect(reply.headers.get('allow')).toBe('POST, GET');
});

test.each([
  ['an unknown key', ACT, { ...act, arg: {} }, 'INVALID', /no field "arg".*args/],
  ['a missing key', ACT, authority, 'INVALID', /"attempt" is required/],
  ['a number as text', ACT, { ...act, epoch: '1' }, 'INVALID', /"epoch"/],
  ['args that are a list', ACT, { ...act, args: [] }, 'INVALID', /"args" must be an object/],
  ['another id than the path has', ACT, { ...act, id: 'o-2' }, 'INVALID', /"id" differs/],
  ["another tenant's form of id", '/v1/obligations/t%2Fo-1/cancel', {}, 'INVALID', /"id" must be/],
  ['a broken escape', '/v1/obligations/%E0%A4/cancel', {}, 'INVALID', /"id" must be/],
  ['an undo suffix on an obligation', '/v1/obligations/o~undo/cancel', {}, 'INVALID', /"id" must be/],
  ['long text', `${ONE}/cancel`, { reason: 'x'.repeat(MAX_TEXT_LENGTH + 1) }, 'INVALID', /"reason"/],
  ['a short commit', `${ONE}/steps/s/candidate`, { ...authority, commit: 'abc123' }, 'INVALID', /full commit/],
  ['a file as a webhook', '/v1/agents', { name: 'a', capabilities: [], webhook: 'file:///x' }, 'INVALID', /http/],
  ['a note with no value', `${ONE}/notes`, { ...REQUIRED.recordNote, value: undefined }, 'INVALID', /"value" is req/],
  ['a query on a POST', '/v1/pause?connector=one', {}, 'MALFORMED', /no query/],
  ['a list', ACT, '[]', 'MALFORMED', /object/],
  ['broken JSON', ACT, '{"epoch":', 'MALFORMED', /JSON/],
  ['bytes that are not UTF-8', ACT, Buffer.from([0x7b, 0xff, 0x7d]), 'MALFORMED', /UTF-8/],
])('%s is refused by name and changes nothing', async (_what, path, body, code, detail) => {
  expect((await api.send('POST', path, { body })).body).toMatchObject({ code, detail: expect.stringMatching(detail) });
  expect(api.calls).toEqual([]);
});

test.each(['{"n":9007199254740993}', '{"n":1,"n":2}', '{"__proto__":{}}'])(
  'the ambiguous JSON %s is refused',
  async (args) => {
    const body = (inner) => `{"epoch":1,"receipt":"r","attempt":1,"args":${inner}}`;
    expect((await api.send('POST', ACT, { body: body(args) })).body.code).toMatch(/MALFORMED|INVALID/);
    expect((await api.send('POST', ACT, { body: body('{"n":1}') })).status).toBe(202);
    expect(api.calls).toHaveLength(1);
  },
);

test('a query is as strict as a body', async () => {
  await api.send('GET', `${ONE}/events?after=12`);
  for (const query of ['after=1&after=2', 'after=1e3', 'after=', 'afer=1', 'id=o-2', '__proto__=1']) {
    expect((await api.send('GET', `${ONE}/events?${query}`)).body.code).toMatch(/MALFORMED|INVALID/);
  }
  expect(api.calls.map((call) => call.input)).toEqual([{ id: 'o-1', after: 12 }]);
});

test('bodies work as curl and editors send them', async () => {
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  for (const body of [Buffer.from('\uFEFF{"reason":"é"}\r\n'), Buffer.from('{"id":"o-1"}'), '']) {
    expect((await api.send('POST', `${ONE}/cancel`, { body, headers })).status).toBe(202);
  }
  expect(api.calls.map((call) => call.input)).toEqual([{ id: 'o-1', reason: 'é' }, { id: 'o-1' }, { id: 'o-1' }]);
});

async function statusOfUnfinished(method, path, headers, bytes) {
  const outgoing = request(api.url + path, { method, headers: { authorization, ...headers } });
  outgoing.write(Buffer.alloc(bytes, ' '));
  const [reply] = await once(outgoing, 'response');
  outgoing.on('error', () => undefined).destroy();
  return reply.statusCode;
}

test('a body past its limit is refused before it ends, whether or not it declares a length', async () => {
  expect(await statusOfUnfinished('POST', ACT, {}, MAX_BODY_BYTES + 1)).toBe(413);
  const declared = { 'content-length': MAX_BLOB_BYTES + 1 };
  expect(await statusOfUnfinished('PUT', `/v1/blobs/${'a'.repeat(64)}`, declared, 1)).toBe(413);
  expect(api.calls).toEqual([]);
});

test('a candidate may list more files than an ordinary body holds', async () => {
  const files = Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [`src/${index}.ts`, 'a'.repeat(64)]));
  expect(JSON.stringify(files).length).toBeGreaterThan(MAX_BODY_BYTES);
  expect((await api.send('POST', `${ONE}/steps/s/candidate`, { body: { ...authority, files } })).status).toBe(202);
});

test("an agent's blob arrives byte for byte", async () => {
  const body = Buffer.from([0, 255, 13, 10]);
  const sha256 = createHash('sha256').update(body).digest('hex');
  expect((await api.send('PUT', `/v1/blobs/${sha256}`, { body })).body).toEqual({ sha256 });
  expect((await api.send('PUT', '/v1/blobs/..%2Fkey', { body })).body.code).toBe('INVALID');
  expect((await api.send('PUT', `/v1/blobs/${sha256}`, { body, token: 'operator-token' })).body.code).toBe('FORBIDDEN');
  expect(api.calls.map((call) => call.input)).toEqual([{ sha256, bytes: body }]);
});

test('a thrown error is an outage, logged without the request and hidden from the caller', async () => {
  api.answers.act = (input) => Promise.reject(Object.assign(new Error('disk is full'), { parameters: input }));
  const reply = await api.send('POST', ACT, { body: { ...act, args: { pin: 'private-value' } } });
  expect([reply.status, reply.body.code, reply.headers.get('retry-after')]).toEqual([503, 'UNAVAILABLE', '1']);
  expect(reply.body.detail).not.toContain('disk');
  expect(api.logs.join()).toContain('disk is full');
  expect(api.logs.join()).not.toMatch(/private-value|agent-token/);
});

test('a principal over its rate keeps its heartbeat and slows nobody else', async () => {
  await api.close();
  api = await serveRecording({ requestsPerSecond: 0.0001 });
  expect((await api.send('GET', ONE)).status).toBe(200);
  const limited = await api.send('GET', ONE);
  expect([limited.body.code, limited.headers.get('retry-after')]).toEqual(['RATE_LIMITED', '1']);
  expect((await api.send('POST', '/v1/heartbeat')).status).toBe(200);
  expect((await api.send('GET', ONE, { token: 'namesake-token' })).status).toBe(200);
});

test('failed authentication is limited apart, and never locks out a valid token', async () => {
  const replies = await Promise.all(Array.from({ length: 200 }, () => api.send('GET', ONE, { token: 'wrong' })));
  expect(new Set(replies.map((reply) => reply.status))).toEqual(new Set([401, 429]));
  expect((await api.send('GET', ONE)).status).toBe(200);
});

test('an allowance refills with time, up to one second of requests', () => {
  const take = createRateLimit(2);
  const times = [0, 0, 0, 499, 500, 500, 60_000, 60_000, 60_000];
  expect(times.map((nowMs) => take('a', nowMs))).toEqual([true, true, false, false, true, false, true, true, false]);
});

test('a long poll is aborted when its client leaves', async () => {
  api.answers.assignments = pollUntilAborted;
  const outgoing = request(`${api.url}/v1/assignments?after=c&wait=60s`, { headers: { authorization } });
  outgoing.on('error', () => undefined).end();
  await until(() => api.calls.length === 1);
  expect(api.calls[0].signal.aborted).toBe(false);
  outgoing.destroy();
  await until(() => api.calls[0].signal.aborted);
});

test('closing answers the long polls and frees the port', async () => {
  api.answers.assignments = pollUntilAborted;
  const poll = api.send('GET', '/v1/assignments?after=c&wait=60s');
  await until(() => api.calls.length === 1);
  await api.close();
  expect(await poll).toMatchObject({ status: 200, body: { cursor: 'c' } });
  api = await serveRecording({ port: Number(new URL(api.url).port) });
});

test('a port in use is named, with what to do', async () => {
  const port = Number(new URL(api.url).port);
  await expect(serveRecording({ port })).rejects.toThrow(`127.0.0.1:${port}: the port is in use. Stop`);
});
