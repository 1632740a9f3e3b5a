/** What the kernel reads off a template, and how records with no key are told apart. */
import { expect, test } from '@jest/globals';
import { baselineOf, judgeByBaseline } from '../../../src/policies/baseline.js';
import {
  asksOnlyForKey,
  growthOf,
  isSameOperation,
  onlySets,
  purposeOf,
} from '../../../src/policies/kernel/operation.js';
import { isRepeat, isSameEndpoint } from '../../../src/policies/kernel/repeats.js';
import { nextInTurn, turnHold } from '../../../src/policies/turns.js';

const KEY = '${effect.key}';
const clause = (read, more = {}) => ({ read, where: [], count: 1, expect: [], pending: [], capture: {}, ...more });
const post = (path) => ({ method: 'POST', path });
const sql = (text) => ({ sql: text });
const transaction = (...texts) => ({ statements: texts.map(sql) });
const DEBIT = 'UPDATE accounts SET balance = balance - $1';
const INSERT = 'INSERT INTO refunds VALUES ($1)';
const mutation = (query) => ({ graphql: { query } });

test.each([
  [post('/a/${input.a}/refunds'), post('/a/${observed.a}/refunds/'), true],
  [post('/refunds'), post('/refunds/${observed.id}'), false],
  [{ method: 'PUT', path: `/r/${KEY}` }, { method: 'PUT', path: `/r/${KEY}` }, true],
  [{ method: 'PUT', path: '/r/1' }, { method: 'PUT', path: '/r/1' }, false],
  [sql('INSERT INTO refunds (a) VALUES ($1)'), sql('-- again\ninsert into public."refunds" values ($1, $2)'), true],
  [sql('INSERT INTO refunds VALUES ($1)'), sql('UPDATE refunds SET a = $1'), false],
  [sql('SELECT pay($1)'), sql('CALL pay($1, true)'), true],
  [mutation('mutation A { pay(a: 1) { id } }'), mutation('mutation B { again: pay(a: 2) { id } }'), true],
  [mutation('mutation { pay { id } }'), mutation('mutation { amend { id } }'), false],
  [{ tool: 'pay', arguments: { a: 1 } }, { tool: 'pay', arguments: {} }, true],
  [{ tool: 'pay' }, { tool: 'amend' }, false],
  [post('/v1/refunds'), post('/api/v2/Refunds.json'), true],
  [post('/refunds'), post('/%72efunds'), true],
  [post('/refunds'), post('/charges/${input.charge}/refunds'), true],
  [post('/accounts/main/payouts'), post('/accounts/${input.account}/payouts'), true],
  [post('/refunds/create'), post('/notes/create'), false],
  [post('/'), post('/refunds'), false],
  [post('/refunds'), { method: 'PUT', path: `/refunds/${KEY}` }, true],
  [post('/refunds'), { method: 'PUT', path: `/keys/${KEY}/refunds` }, true],
  [{ method: 'PUT', path: `/refunds/${KEY}` }, post('/refunds/${observed.id}'), false],
  [sql('INSERT INTO refunds VALUES ($1)'), sql('insert into shop.public.refunds(a) values ($1)'), true],
  [
    sql('INSERT INTO refunds VALUES ($1)'),
    sql("WITH a AS (INSERT INTO log VALUES ('--')) INSERT INTO refunds VALUES ($1)"),
    true,
  ],
  [sql('SELECT pay($1)'), sql('WITH paid AS (SELECT "billing".pay($1)) SELECT * FROM paid'), true],
  [sql('SELECT coalesce(pay($1), 0)'), sql('SELECT coalesce(amend($1), 0)'), false],
  [sql('UPDATE a SET b = b - $1'), sql('update a set b=b-$1;'), true],
  [{ tool: 'pay' }, post('/pay'), false],
  [transaction(DEBIT, INSERT), sql(INSERT), true],
  [sql(INSERT), transaction(DEBIT, INSERT), true],
  [transaction(DEBIT, 'SELECT pay($1)'), sql('CALL pay($1)'), true],
  [transaction(DEBIT, INSERT), transaction('UPDATE refunds SET a = $1'), false],
])('%j is repeated by %j: %s', (effect, repair, expected) => {
  expect(isSameOperation(effect, repair)).toBe(expected);
});

test.each([
  ["status = 'done', updated_at = now() WHERE id = $1", true],
  ["a = 'it''s', b = NULL, c = true, d = 1.5, e = DEFAULT, f = CURRENT_TIMESTAMP;", true],
  ['"a" = $1::numeric(10, 2), b = $2::text[], c = CAST($3 AS int) WHERE b = a RETURNING *', true],
  ["a = coalesce(lower($1), 'x') || $2, b = ARRAY[$1, $2], c = now() AT TIME ZONE 'utc'", true],
  ['(a, b) = ($1, $2) WHERE id IN (SELECT id FROM u WHERE k = $3)', true],
  ['notes = notes || $1', false],
  ['notes = $1 || "notes" WHERE id = $2', false],
  ['balance = balance * 2', false],
  ['balance = balance - $1', false],
  ['tags = array_append(tags, $1)', false],
  ['a = $1, open = NOT open', false],
  ['a = b, b = a', false],
  ['(a, b) = (b, $1)', false],
  ['a = coalesce($1, a = true)', false],
  ['a = CASE WHEN a = 1 THEN 2 ELSE 3 END', false],
  ['a = $1 IS DISTINCT FROM a', false],
  ['a = (SELECT count(*) FROM t WHERE a > 0)', false],
  ['a = next_balance($1)', false],
  ['tags[cardinality(tags) * 2] = $1', false],
  ['a = $1, "from" = "from" || $2', false],
  ['a = $$ where $$ || a', false],
  ['a = u.next FROM u WHERE u.id = t.a', false],
  ['owner = $1 WHERE id = (SELECT id FROM t WHERE owner IS NULL LIMIT 1)', false],
])('UPDATE t SET %s only sets: %s', (rest, expected) => {
  expect(onlySets(sql(`UPDATE t SET ${rest}`))).toBe(expected);
});

test.each([
  ['DELETE FROM t WHERE id = $1', true],
  ['DELETE FROM t WHERE id = (SELECT min(id) FROM t)', false],
])('%s only sets: %s', (text, expected) => {
  expect(onlySets(sql(text))).toBe(expected);
});

const AMOUNT = { amount: '${input.amount}' };
const PAY = { ...post('/refunds'), json: { ...AMOUNT, reference: KEY } };
const wire = (json = AMOUNT) => ({ ...post('/wires'), json });
const tool = (name, given) => ({ tool: name, arguments: given });

test.each([
  [PAY, post('/wires'), 'absent', [], true],
  [PAY, wire({ amount: '${args.amount}' }), 'mismatch', ['mismatch'], true],
  [PAY, wire({ ...AMOUNT, refund: '${observed.id}' }), 'mismatch', [], false],
  [PAY, post('/recount'), 'mismatch', [], false],
  [PAY, { method: 'PUT', path: '/refunds/${original.key}', json: AMOUNT }, 'mismatch', [], false],
  [PAY, wire(), 'partial', ['partial'], false],
  [PAY, wire(), 'partial', [], true],
  [{ ...PAY, method: 'PATCH' }, wire(), 'absent', [], false],
  [sql(INSERT), sql('SELECT pay($1)'), 'absent', [], true],
  [sql('UPDATE t SET notes = notes || $1'), sql('UPDATE t SET notes = concat(notes, $1)'), 'absent', [], true],
  [
    { ...sql(INSERT), params: [AMOUNT] },
    { ...sql('UPDATE refunds SET a = $1'), params: [AMOUNT] },
    'mismatch',
    [],
    false,
  ],
  [{ ...sql('SELECT pay($1)'), params: [AMOUNT] }, { ...sql(DEBIT), params: [AMOUNT] }, 'mismatch', [], true],
  [tool('pay', AMOUNT), tool('pay_again', AMOUNT), 'absent', [], true],
  [mutation('mutation { pay { id } }'), mutation('mutation { payV2 { id } }'), 'absent', [], true],
])('%j is made again by %j after the failure %s, for %j: %s', (effect, repair, reason, failures, expected) => {
  const contract = [clause({ path: '/refunds' }, { expect: [{ pointer: '/amount', op: 'eq', value: AMOUNT.amount }] })];
  expect(isRepeat({ effect, contract }, { effect: repair, for: failures }, reason)).toBe(expected);
});

test.each([
  [post('/a/${args.a}/refunds'), post('/a/${original.args.a}/refunds'), true],
  [{ method: 'PUT', path: `/r/${KEY}` }, { method: 'PUT', path: '/r/${original.key}' }, true],
  [post('/refunds'), post('/charges/${input.charge}/refunds'), false],
  [tool('pay', {}), tool('pay_again', {}), false],
])('the keys of %j are those of %j: %s', (effect, repair, expected) => {
  expect(isSameEndpoint({ effect }, { effect: repair })).toBe(expected);
});

test.each([
  [{ path: `/refunds/${KEY}` }, true],
  [{ path: '/shops/${input.shop}/refunds', query: { reference: KEY } }, true],
  [{ path: '/shops/${input.shop}/refunds', query: { reference: KEY, payee: '${input.payee}' } }, false],
  [{ path: '/payees/${input.payee}/refunds', query: { reference: KEY } }, false],
  [{ path: '/refunds', query: { reference: KEY, status: 'paid' } }, false],
  [{ graphql: { query: 'query', variables: { reference: KEY } } }, true],
  [{ sql: 'SELECT a FROM refunds WHERE reference = $1', params: [KEY] }, true],
  [{ sql: "SELECT a FROM refunds WHERE reference = $1 AND status = 'paid'", params: [KEY] }, false],
  [{ sql: 'SELECT a FROM refunds WHERE paid AND reference = $1', params: [KEY] }, false],
])('%j asks only for the key: %s', (read, expected) => {
  expect(asksOnlyForKey({ effect: post('/shops/${input.shop}/refunds'), contract: [clause(read)] })).toBe(expected);
});

test.each([
  [post('/refunds'), { path: '/refunds/search', query: { reference: KEY } }, true],
  [post('/refunds'), { path: `/refunds/by-reference/${KEY}` }, true],
  [post('/refunds'), { path: '/refunds/settled', query: { reference: KEY } }, false],
  [post('/refunds'), { path: `/refunds?status=settled&reference=${KEY}` }, false],
  [sql(INSERT), { sql: 'SELECT a FROM public.refunds WHERE reference = $1', params: [KEY] }, true],
  [sql(INSERT), { sql: 'SELECT a FROM settled_refunds WHERE reference = $1', params: [KEY] }, false],
])('after %j, the name of the read %j leaves nothing out: %s', (effect, read, expected) => {
  expect(asksOnlyForKey({ effect, contract: [clause(read)] })).toBe(expected);
});

test.each([
  [post('/refunds'), [{ path: '/refunds' }, { path: '/customers' }], ['must', 'no']],
  [post('/refunds'), [{ path: '/refunds', record: '/data/0' }], ['must']],
  [post('/chat.postMessage'), [{ path: '/conversations.history' }], ['may']],
  [post('/issues/${input.id}/close'), [{ path: '/issues' }], ['no']],
  [sql('INSERT INTO refunds VALUES ($1)'), [sql('SELECT a FROM refunds')], ['must']],
  [sql('INSERT INTO refunds VALUES ($1) ON CONFLICT (a) DO UPDATE SET b = 1'), [sql('SELECT a FROM refunds')], ['no']],
  [transaction(DEBIT, INSERT), [sql('SELECT a FROM refunds'), sql('SELECT a FROM accounts')], ['must', 'no']],
  [transaction(DEBIT, DEBIT), [sql('SELECT a FROM accounts')], ['no']],
  [{ branch: 'main', to: 'abc' }, [{ branch: 'main' }], ['no']],
])('the effect %j makes the reads %j grow: %j', (effect, reads, expected) => {
  expect(growthOf({ effect, contract: reads.map((read) => clause(read)) })).toEqual(expected);
});

test.each([
  [post('/charges/${input.id}/refunds'), { path: '/refunds' }, 'adds'],
  [post('/refunds/${input.id}'), { path: '/refunds/${input.id}' }, 'unsaid'],
  [post('/subscriptions.renew'), { path: '/subscriptions.list' }, 'unsaid'],
  [post('/users/create_or_update'), { path: '/users' }, 'sets'],
  [{ graphql: { query: 'mutation { refundCreate { id } }' } }, {}, 'adds'],
  [{ graphql: { query: 'mutation { issueUpdate { id } }' } }, {}, 'sets'],
  [{ tool: 'create_refund' }, { tool: 'list_refunds' }, 'adds'],
  [{ tool: 'close_ticket' }, { tool: 'list_tickets' }, 'sets'],
  [{ tool: 'setStatus' }, { tool: 'list_tickets' }, 'sets'],
  ...['settle', 'credit', 'dispatch', 'add_update', 'status_updates'].map((tool) => [{ tool }, {}, 'unsaid']),
  ...['create_status_update', 'projectUpdateCreate'].map((tool) => [{ tool }, {}, 'adds']),
  ...['update_or_create', 'update_created_by'].map((tool) => [{ tool }, {}, 'sets']),
  [sql('SELECT insert_refund($1)'), sql('SELECT a FROM refunds'), 'adds'],
])('the purpose of the effect %j, read by %j, is %s', (effect, read, expected) => {
  expect(purposeOf({ effect, contract: [clause(read)] })).toBe(expected);
});

const paid = { amount: 5 };
const survey = (records, growth, tool = 'pay') => ({
  work: { effect: { tool }, contract: [] },
  contract: [clause({}, { expect: [{ pointer: '/amount', op: 'eq', value: 5 }] })],
  bindings: {},
  readings: [records ? { ok: true, records } : { ok: false, reason: 'unreachable', detail: 'HTTP 503.' }],
  growth: [growth],
  fingerprint: JSON.stringify,
});

test.each(
  [
    ['one more of the same', 'must', [paid], [paid, paid], true, 'matched'],
    ['an old one that changed into the right one', 'must', [{ amount: 1 }], [paid], true, 'absent'],
    ['a new one beside a changed one', 'must', [{ amount: 1 }], [{ amount: 2 }, paid], true, 'unreadable'],
    ['a failed read', 'must', [], undefined, true, 'unreachable'],
    ['a new one', 'may', [paid], [paid, paid], false, 'matched'],
    ['no change', 'may', [paid], [paid], true, 'absent'],
    ['a change that was acknowledged', 'may', [{ amount: 1 }], [paid], true, 'matched', 'update'],
    ['a change that was not', 'may', [{ amount: 1 }], [paid], false, 'unconfirmed', 'update'],
    ['a change that may have come by itself', 'may', [{ amount: 1 }], [paid], true, 'unconfirmed'],
    ['a change into a wrong one', 'may', [{ amount: 1 }], [{ amount: 2 }], true, 'absent'],
  ].map((row) => [...row, 'pay'].slice(0, 7)),
)('records with no id: %s, where they %s grow', (_, growth, before, after, acknowledged, reason, tool) => {
  const observation = { ...survey(after, growth, tool), established: true, acknowledged, isTool: true };
  expect(judgeByBaseline(observation, baselineOf(survey(before, growth)).value).reason).toBe(reason);
});

test('a selection too large to remember says how to narrow it', () => {
  expect(baselineOf(survey(Array(2001).fill(paid), 'must'))).toMatchObject({
    message: expect.stringContaining('"where"'),
  });
});

test("a wider selection overlaps a narrower one, and another tenant's holder is not named", () => {
  const turn = (obligation, selection, held, tenant = 'a') => ({
    tenant,
    obligation,
    step: 's',
    selections: [selection],
    held,
  });
  const holder = turn('private', { payee: '1' }, true, 'b');
  const waiting = [turn('narrow', { payee: '1', amount: '5' }, false), turn('other', { payee: '2' }, false)];
  expect(turnHold(waiting[0], [holder]).message).toContain("another tenant's obligation");
  expect(nextInTurn([holder, ...waiting])).toEqual([waiting[1]]);
});
