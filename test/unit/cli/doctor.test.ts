import { afterAll, expect, test } from '@jest/globals';
import { loadConfig } from '../../../src/schemas/config.js';
import { freePort } from '../../../src/tooling/dev/ports.js';
import { examineSecret } from '../../../src/tooling/doctor/ledger.js';
import { examineReads } from '../../../src/tooling/doctor/reads.js';
import { examineQueue, examineTemporal } from '../../../src/tooling/doctor/temporal.js';
import { clause, loaded, scratchFolder, written } from '../../support/documents.js';
import { listen } from '../../support/servers.js';

const scratch = scratchFolder();
const methods = new Set<string>();
const provider = await listen((request, response) => {
  methods.add(request.method);
  const answers = {
    '/payments': [200, [{ amount: 1 }]],
    '/payees/p-1': [200, []],
    '/payments?payee=surety-doctor': [200, []],
    '/locked': [403, {}],
    '/history': [200, { ok: false, error: `invalid_auth ${request.headers.authorization}` }],
  };
  const [status, body] = answers[request.url] ?? [404, {}];
  response.writeHead(status).end(JSON.stringify(body));
});
afterAll(() => provider.stop());
scratch.write(
  'surety.yaml',
  JSON.stringify({
    connectors: {
      payments: { type: 'http', baseUrl: provider.url, read: { headers: { Authorization: 'made-up-token' } } },
    },
  }),
);
const reading = (read) => ({ contract: [clause({ read })] });

test.each([
  ['a sound read', {}, {}, 'ok', 'It reads 1 record.'],
  ['a wrong path', reading({ path: '/paymnets' }), {}, 'fail', 'HTTP 404'],
  ['a credential without the right', reading({ path: '/locked' }), {}, 'fail', 'HTTP 403'],
  ['a wrong pointer', reading({ path: '/payments', records: '/data' }), {}, 'fail', 'Point "records"'],
  [
    'a misspelt field',
    { contract: [clause({ expect: { amuont: '${input.amount}' } })] },
    {},
    'warn',
    'none has "/amuont"',
  ],
  [
    'an error in a 200',
    reading({ path: '/history' }),
    {},
    'fail',
    'said: {"ok":false,"error":"invalid_auth [hidden]"}',
  ],
  [
    'a wrong path that passes for no record',
    reading({ path: '/paymnets/${effect.key}', record: '', absentOn: [404] }),
    {},
    'warn',
    'A wrong path',
  ],
  ['a made-up value', reading({ path: '/payees/${input.payee}' }), {}, 'warn', 'surety doctor FILE --set payee=VALUE'],
  [
    'an empty list for a made-up value',
    reading({ path: '/payments', query: { payee: '${input.payee}' } }),
    {},
    'ok',
    'pages are untried. Give real input (surety doctor FILE --set payee=VALUE)',
  ],
  ['a real value', reading({ path: '/payees/${input.payee}' }), { payee: 'p-1' }, 'ok', '0 records'],
  ['a 404 for the key', reading({ path: '/payments/${effect.key}', record: '' }), {}, 'warn', '"absentOn"'],
  [
    'an id from the reply',
    { locate: { id: 'id' }, ...reading({ path: '/payments/${reply.id}', record: '' }) },
    {},
    'warn',
    'untried',
  ],
])("doctor tries a definition's reads, and writes nothing: %s", async (_, changes, input, result, message) => {
  const findings = await examineReads(loadConfig(scratch.dir), { definition: loaded(written(changes)), input });
  expect(findings).toEqual([{ check: 'payment: pay clause 1', result, message: expect.stringContaining(message) }]);
  expect([...methods]).toEqual(['GET']);
});

test.each([
  ['an old poll, by a sound clock', 1, true, 'fail', 'Nothing polls'],
  ['a poll that a wrong clock makes look old', 1, false, 'warn', 'until the clock is right'],
  ['no poll at all, by a wrong clock', 0, false, 'fail', 'Nothing polls'],
])('doctor says that nothing polls only where it can tell: %s', async (_, count, clockIsSound, result, message) => {
  const poller = { identity: 'w', lastAccessTime: { seconds: Date.now() / 1000 - 3600 } };
  const service = { describeTaskQueue: async () => ({ pollers: Array(count).fill(poller) }) };
  expect(await examineQueue(service, 'default', 'verifier', 'queue', clockIsSound)).toEqual({
    result,
    message: expect.stringContaining(message),
  });
});

test('doctor says what to start when nothing listens where Temporal should', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const dev = { connection: { address }, namespace: 'default' };
  expect(await examineTemporal(loadConfig(scratch.dir), ['api'], dev)).toEqual([
    { check: 'api Temporal', result: 'fail', message: expect.stringContaining(`${address}. Run "surety dev"`) },
  ]);
});

test('personal "once" values get a warning until there is a secret for their digests', () => {
  const tool = (kind, sensitivity) => ({ definition: { kind, once: { by: ['to'] }, input: { to: { sensitivity } } } });
  const [mail, ping] = [tool('mail', 'personal'), tool('ping', undefined)];
  expect(examineSecret({ retention: {} }, [mail, ping])).toMatchObject([
    { check: 'retention.secret', result: 'warn', message: expect.stringContaining('of "mail" can be guessed') },
  ]);
  expect([
    ...examineSecret({ retention: {} }, [ping]),
    ...examineSecret({ retention: { secret: 's' } }, [mail]),
  ]).toEqual([]);
});
