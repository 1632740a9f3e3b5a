/** What retention promises, as tests that run on either database. */
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import { sql } from 'kysely';
import { applyRetention } from '../../src/calls/retention.js';
import { openStore } from '../../src/checks/store.js';
import { deletedEffects } from '../../src/ledger/reconciliations.js';
import type { JsonObject } from '../../src/model/json.js';
import { valuesDigest } from '../../src/policies/once.js';
import { checkReconciliation } from '../../src/proof/reconciliation.js';
import { checkProofText } from '../../src/proof/text.js';
import { change, GOOD, RELEASE } from './changes.js';
import { COMPENSATION, jobOf, openRefundInJob } from './jobs.js';
import { reconcile } from './reconciling.js';
import { addingStep, callThrough, REFUND, refundTool } from './tools.js';
import { transferOf } from './transfer.js';
import { createWorld, memoryConnector, type World } from './world.js';

const ANN = 'ann@example.com';
const PERSONAL = { type: 'string', personal: true };
const MAIL = refundTool({
  kind: 'mail',
  title: 'Mail',
  once: ['to'],
  input: { to: PERSONAL },
  steps: [addingStep('mail', 'mails', ['to'])],
});

export function testRetention(newLedger: () => Promise<string | undefined>) {
  let world: World;
  afterEach(() => world.close());

  async function begin(more: JsonObject = {}, startMs?: number, bank: JsonObject = {}) {
    const retention = { eraseAfter: '30d', deleteAfter: '90d', archive: 'proofs', ...more };
    const config = { connectors: { bank: memoryConnector(bank) }, checks: { tests: { run: 'true' } }, retention };
    world = await createWorld({ ledger: await newLedger(), config, startMs });
    await world.apply(transferOf('transfers', { payee: PERSONAL }));
    await world.apply(refundTool({}, { compensation: COMPENSATION }));
  }
  const pass = () => applyRetention(world.contexts.api);
  const after = (duration: string) => world.jump(duration).then(pass);
  const archive = () => join(world.config.dir, 'proofs');
  const files = () => readdirSync(archive(), { recursive: true, encoding: 'utf8' }).filter((it) => it.includes('.'));
  const call = (name: string, input: JsonObject, rest = {}) => callThrough(world, { name, input, ...rest });

  /** The tables that hold a text anywhere. */
  async function tablesWith(text: string) {
    const found = [];
    for (const { name } of await world.ledger.sql.introspection.getTables()) {
      const { rows } = await sql`select * from ${sql.table(name)}`.execute(world.ledger.sql);
      if (JSON.stringify(rows).includes(text)) found.push(name);
    }
    return found.sort();
  }

  async function pay(id: string, payee = ANN) {
    const agent = await world.addAgent(`payer-${String(world.provider.count('transfers'))}`, ['transfers']);
    await world.start(id, 'transfers', { amount: 5, payee });
    await agent.act(id, 'pay');
    await world.run();
    await world.must('setStanding', { name: agent.name, change: 'retire' });
  }

  test('values go after one period, and the rest after another, leaving a proof that checks and a taken id', async () => {
    await begin();
    const auditor = await world.addPrincipal('auditor', 'auditor');
    await pay('paid-1');
    const { document } = await world.proof('paid-1');
    expect(await after('29d')).toEqual({ erased: 0, deleted: 0, failed: 0 });
    expect(await tablesWith(ANN)).toEqual(['sealed_values']);

    expect(await after('1d')).toEqual({ erased: 1, deleted: 0, failed: 0 });
    expect(await tablesWith(ANN)).toEqual([]);
    const erased = { by: '(retention)', at: '2030-02-06T00:00:00.000Z', damaged: 0 };
    expect(await auditor.must('status', { id: 'paid-1' })).toMatchObject({ erased });
    expect((await world.proof('paid-1')).document).toEqual(document);

    expect(await after('59d')).toMatchObject({ deleted: 0 });
    expect(await after('1d')).toEqual({ erased: 0, deleted: 1, failed: 0 });
    expect(await tablesWith('paid-1')).toEqual(['deleted', 'deleted_effects']);
    const [file] = files();
    const text = readFileSync(join(archive(), file), 'utf8');
    expect(JSON.parse(text)).toEqual(document);
    expect(checkProofText(text, world.trusted)).toMatchObject({ ok: true, status: 'DISCHARGED' });
    const { message } = await auditor.call('status', { id: 'paid-1' });
    expect(message).toMatch(/ended as DISCHARGED.*erased by \(retention\)/);
    expect(message).toContain(file);
    const [{ reference: key }] = world.provider.rows('transfers');
    expect(await deletedEffects(world.ledger, 'bank', 0)).toMatchObject([{ obligation: 'paid-1', key }]);

    const told = { code: 'IDEMPOTENCY_CONFLICT', message: expect.stringContaining('ended as DISCHARGED') };
    const again = { kind: 'transfers', input: { amount: 5, payee: ANN } };
    expect(await world.call('start', { id: 'paid-1', ...again })).toMatchObject(told);
    expect(await world.activities.adopt('paid-1', null)).toMatchObject({ ok: false });
    expect(await world.activities.adopt('paid-1', { kind: 'refund', input: REFUND })).toMatchObject(told);
    expect(await tablesWith('paid-1')).toEqual(['deleted', 'deleted_effects']);
  });

  test('an open obligation is never touched, and a deleted one takes its notices with it', async () => {
    await begin();
    await world.start('gone', 'transfers', { amount: 5, payee: 'bob@example.com' });
    await world.start('stays', 'transfers', { amount: 5, payee: ANN });
    await world.advance('2d');
    await world.must('cancel', { id: 'gone' });
    await world.run();
    const about = async () => [...new Set((await world.notices()).map(({ data }) => data.obligation))].sort();
    expect(await about()).toEqual(['gone', 'stays']);
    expect(await after('90d')).toEqual({ erased: 1, deleted: 1, failed: 0 });
    expect(await about()).toEqual(['stays']);
    expect(await tablesWith(ANN)).toEqual(['sealed_values']);
  });

  test('a repeat of a deleted call is told its outcome, however it is made, and nothing is sent', async () => {
    await begin();
    await world.apply(jobOf([{ id: 'settle', tools: ['refund'] }]));
    const { id, result } = await call('refund', REFUND, { requestId: 'r-1' });
    expect(await after('90d')).toMatchObject({ deleted: 1 });

    const same = { id, status: 'done', repeated: true, result };
    expect(await call('refund', REFUND)).toMatchObject(same);
    expect(await call('refund', REFUND, { requestId: 'r-1' })).toMatchObject(same);
    expect(await call('refund', { ...REFUND, cents: 1 })).toMatchObject({ id, status: 'conflict' });
    expect(await world.must('readCall', { id })).toMatchObject({ status: 'done', result });
    expect(await world.call('start', { id: 'other', kind: 'refund', input: REFUND })).toMatchObject({
      code: 'ALREADY_EXISTS',
      message: expect.stringContaining('ended as DISCHARGED'),
    });
    const bare = await world.activities.adopt('bare', { kind: 'refund', input: REFUND });
    expect(bare).toMatchObject({ earlier: { status: 'DISCHARGED', call: same } });
    const agent = await world.addAgent('holder', ['settle']);
    await world.start('job', 'complaint', { order: 'A-1' });
    const inJob = { ...(await agent.authority('job')), step: 'settle', tool: 'refund', input: REFUND };
    expect(await agent.must('callStepTool', inJob)).toMatchObject(same);
    expect(await agent.call('readCall', { id })).toMatchObject({ code: 'NOT_FOUND' });
    await world.run();
    expect(world.provider.count('refunds')).toBe(1);
  });

  test('deleted calls free their values as live ones do: refused, lapsed or undone', async () => {
    await begin();
    const tool = (kind: string, field: string, rest: JsonObject = {}) =>
      world.apply(
        refundTool({
          kind,
          title: kind,
          once: [field],
          input: { [field]: 'string' },
          steps: [addingStep(kind, kind, [field])],
          ...rest,
        }),
      );
    await tool('book', 'seat');
    await tool('cancel', 'booking', { undoes: { tool: 'book', match: { booking: 'result.book' } } });
    await tool('remind', 'seat', { once: { by: ['seat'], within: '100d' } });
    world.provider.script('refunds', 'reject');
    expect(await call('refund', REFUND)).toMatchObject({ status: 'rejected' });
    await call('remind', { seat: '1' });
    await call('book', { seat: '2' });
    const { result } = await call('book', { seat: '1' });
    await world.jump('1s');
    await call('cancel', { booking: result.book });
    expect(await after('90d')).toMatchObject({ deleted: 5 });

    expect(await call('refund', REFUND)).toMatchObject({ status: 'done', repeated: false });
    expect(await call('book', { seat: '1' })).toMatchObject({ status: 'done', repeated: false });
    expect(await call('book', { seat: '2' })).toMatchObject({ repeated: true });
    expect(await call('remind', { seat: '1' })).toMatchObject({ repeated: true });
    await world.jump('10d');
    expect(await call('remind', { seat: '1' })).toMatchObject({ repeated: false });
    expect(['refunds', 'book', 'remind'].map((it) => world.provider.count(it))).toEqual([1, 3, 2]);
  });

  test('a call waits for its job, and they leave in one proof', async () => {
    await begin();
    await world.apply(MAIL);
    await world.apply(jobOf([{ id: 'settle', tools: ['mail'] }], { deadline: '400d' }));
    const agent = await world.addAgent('holder', ['settle']);
    await world.start('job', 'complaint', { order: 'A-1' });
    const on = { ...(await agent.authority('job')), step: 'settle' };
    const { id } = await agent.must('callStepTool', { ...on, tool: 'mail', input: { to: ANN } });
    await world.run();
    await agent.must('finish', on);
    const release = world.hold('verify');
    expect(await after('100d')).toEqual({ erased: 0, deleted: 0, failed: 0 });
    expect(await world.must('erasePerson', { identifier: ANN })).toMatchObject({
      erased: [],
      open: [{ id, job: 'job' }],
    });
    expect(await world.call('erase', { id })).toMatchObject({ message: expect.stringContaining('open job "job"') });
    release();
    await world.advance('1m');
    expect((await world.status('job')).status).toBe('DISCHARGED');

    expect(await after('1d')).toEqual({ erased: 1, deleted: 0, failed: 0 });
    expect(await after('90d')).toEqual({ erased: 1, deleted: 2, failed: 0 });
    expect(files()).toHaveLength(1);
    const text = readFileSync(join(archive(), files()[0]), 'utf8');
    expect(checkProofText(text, world.trusted)).toMatchObject({ ok: true });
    expect(JSON.parse(text).calls).toHaveLength(1);
    expect(await call('mail', { to: ANN })).toMatchObject({ id, status: 'done', repeated: true });
    expect(await world.call('callTool', { name: 'mail', input: { to: 'bob' }, job: 'job' })).toMatchObject({
      code: 'INVALID',
    });
  });

  test.each([
    { window: '200d', status: 'denied', rows: 1 },
    { window: undefined, status: 'denied', rows: 1 },
    { window: '10d', status: 'done', rows: 0 },
  ])(
    'a budget with the window $window counts a deleted call for as long as it would have',
    async ({ window, status, rows }) => {
      await begin();
      await world.apply(refundTool({ budgets: [{ sum: 'input.cents', max: 2000, per: ['input.order'], window }] }));
      await call('refund', REFUND);
      expect(await after('90d')).toMatchObject({ deleted: 1 });
      expect(await world.ledger.sql.selectFrom('reservations').selectAll().execute()).toHaveLength(rows);
      expect(await call('refund', { ...REFUND, sku: 'cup' })).toMatchObject({ status });
    },
  );

  test('a call that was closed with a send unresolved keeps its values and its key', async () => {
    await begin();
    world.provider.script('refunds', { type: 'drop-then-commit' });
    const { id } = await call('refund', REFUND);
    await world.advance('1m');
    await world.must('resolve', { id, then: 'close', finding: 'Nobody knows.', sends: ['refund.1'] });
    await world.advance('1m');
    expect(await after('90d')).toMatchObject({ deleted: 1 });
    world.provider.release('refunds');
    expect(await call('refund', REFUND)).toMatchObject({ status: 'unknown', repeated: true });
    const [{ reference: key }] = world.provider.rows('refunds');
    expect(await deletedEffects(world.ledger, 'bank', 0)).toMatchObject([{ key }]);
  });

  test('nothing is deleted unless its proof is valid and saved, and a crash in between loses nothing', async () => {
    await begin();
    await pay('sound');
    await pay('forged');
    await sql`update events set body = replace(body, '"amount":5', '"amount":6') where obligation = 'forged'`.execute(
      world.ledger.sql,
    );
    writeFileSync(archive(), 'not a folder');
    expect(await after('90d')).toMatchObject({ deleted: 0, failed: 2 });
    expect(world.logs.join()).toMatch(/forged.*is kept. Its proof is invalid/);
    rmSync(archive());

    const ledger = { ...world.ledger, write: () => Promise.reject(new Error('The power is cut.')) };
    expect(await applyRetention({ ...world.contexts.api, ledger })).toMatchObject({ deleted: 0 });
    expect(files()).toHaveLength(1);
    expect((await world.status('sound')).status).toBe('DISCHARGED');
    const tallies = await Promise.all([pass(), pass(), pass()]);
    expect(tallies.map(({ deleted }) => deleted).sort()).toEqual([0, 0, 1]);
    expect(files()).toEqual([expect.stringContaining('sound.')]);
    expect((await world.events('forged')).length).toBeGreaterThan(0);
  });

  test("the store's files go with the last obligation that names them, unless they were just uploaded", async () => {
    await begin({}, Date.now() - 200 * 86_400_000);
    const store = openStore(world.config.store);
    const coder = await world.addAgent('coder', ['code']);
    await world.apply(change(RELEASE));
    async function ship(id: string, texts: Record<string, string>) {
      const digests = {};
      for (const [path, text] of Object.entries(texts)) digests[path] = await store.put(Buffer.from(text));
      await world.start(id, 'change');
      await coder.must('submitCandidate', { ...(await coder.authority(id)), step: 'ship', files: digests });
      await world.run();
      await coder.act(id, 'ship');
      await world.run();
      return digests;
    }
    const has = (digest: string) => existsSync(join(world.config.store, 'blobs', digest.slice(0, 2), digest));
    const first = await ship('first', GOOD);
    await world.jump('120d');
    const second = await ship('second', { ...GOOD, 'src/app': 'better' });
    // By the ledger's clock, the files were written in the future.
    expect(await after('1d')).toMatchObject({ deleted: 1 });
    expect(has(first['src/app'])).toBe(true);
    expect(await after('81d')).toMatchObject({ deleted: 0 });
    expect([first['src/app'], ...Object.values(second)].map(has)).toEqual([false, true, true, true]);
    expect(await after('10d')).toMatchObject({ deleted: 1 });
    expect(readdirSync(world.config.store, { recursive: true }).filter((it) => /[0-9a-f]{64}/.test(it))).toEqual([]);
    expect(await world.ledger.sql.selectFrom('blob_uses').selectAll().execute()).toEqual([]);
  });

  const LISTED = { reconcile: { read: { path: '/v1/refunds', records: '/data' }, createdAt: 'at', show: ['to'] } };
  const bypass = (to: string) => world.provider.insert('refunds', { to, at: new Date(world.now()).toISOString() });
  const run = (input = {}) => reconcile(world, { name: 'bank', ...input });

  test('a person is erased from what findings show, which no signed result holds and no later run brings back', async () => {
    await begin({}, undefined, LISTED);
    bypass(ANN);
    bypass('bob@example.com');
    const { findings, signed } = await run();
    expect(findings.map(({ shown }) => shown.to)).toEqual([ANN, 'bob@example.com']);
    expect(atob(signed.payload)).not.toContain('example.com');
    expect((await world.must('erasePerson', { identifier: ANN, dryRun: true })).findings).toEqual([findings[0].id]);
    expect(await tablesWith(ANN)).toEqual(['findings']);

    expect((await world.must('erasePerson', { identifier: ANN })).findings).toEqual([findings[0].id]);
    expect((await run()).findings.map(({ shown }) => shown?.to)).toEqual([undefined, 'bob@example.com']);
    expect(await tablesWith(ANN)).toEqual([]);
    expect((await world.must('changes', { subject: 'bank' })).changes[0]).toMatchObject({ type: 'erased' });
  });

  test('a result leaves for the archive once its findings are accounted for, and they are not raised again', async () => {
    await begin({}, undefined, LISTED);
    bypass(ANN);
    const first = await run();
    await world.jump('1h');
    const second = await run();
    await world.jump('1h');
    const latest = await run();
    expect(await after('100d')).toEqual({ erased: 0, deleted: 1, failed: 0 });
    expect(await tablesWith(second.run)).toEqual([]);

    await world.must('accountFor', { findings: [first.findings[0].id], reason: 'By hand' });
    expect(await after('29d')).toEqual({ erased: 0, deleted: 1, failed: 0 });
    expect(await tablesWith(first.run)).toEqual(['change_log', 'findings']);
    expect(await after('1d')).toEqual({ erased: 1, deleted: 0, failed: 0 });
    expect(await tablesWith(ANN)).toEqual([]);
    const saved = files().map((file) => JSON.parse(readFileSync(join(archive(), file), 'utf8')));
    expect(saved.map((it) => checkReconciliation(it, world.trusted).reconciliation.run).sort()).toEqual(
      [first.run, second.run].sort(),
    );
    expect((await world.must('reconciliations', {})).sources[0].latest.run).toBe(latest.run);
    expect(await run({ since: '200d' })).toMatchObject({ counts: { unclaimed: 1 }, tell: false });
  });

  test('a person is erased across obligations, on record, and the identifier is kept nowhere', async () => {
    await begin();
    const auditor = await world.addPrincipal('auditor', 'auditor');
    await pay('a', ANN);
    await pay('b', 'Ann Lee <ANN@example.com>');
    await pay('c', 'jo.ann@example.com');
    await world.start('d', 'transfers', { amount: 5, payee: ANN });
    const { id: unmarked } = await call('refund', { ...REFUND, order: `for ${ANN}.` });
    const erased = ['a', 'b'].map((id) => ({ id, values: 1 }));
    const answer = { erased, open: [{ id: 'd' }], unmarked: [unmarked], cursor: null };
    expect(await world.must('erasePerson', { identifier: ` ${ANN}`, dryRun: true })).toEqual(answer);
    expect((await world.status('a')).erased).toBeUndefined();
    expect(await auditor.call('erasePerson', { identifier: ANN })).toMatchObject({ code: 'FORBIDDEN' });
    expect(await world.call('erasePerson', { identifier: ' a  ' })).toMatchObject({ code: 'INVALID' });

    expect(await world.must('erasePerson', { identifier: ANN })).toEqual(answer);
    const left = await world.ledger.sql
      .selectFrom('sealed_values')
      .select('obligation')
      .orderBy('obligation')
      .execute();
    expect(left.map(({ obligation }) => obligation)).toEqual(['c', 'd']);
    const { changes } = await auditor.must('changes', { subject: 'b' });
    expect(changes).toMatchObject([{ type: 'erased', by: 'operator' }]);
    expect(await tablesWith(ANN)).not.toContain('change_log');
    expect(world.logs.join()).not.toContain(ANN);
    expect(await world.must('erasePerson', { identifier: ANN })).toMatchObject({ erased: [] });
  });

  test.each([
    ['changed', `update sealed_values set value = '"eve@example.com"'`],
    ['garbled', `update sealed_values set value = '{'`],
    ['removed', 'delete from sealed_values'],
    ['robbed of its salt', 'update obligations set salt = null'],
  ])('a value that was %s is not shown as erased, before an erasure or after it', async (_how, statement) => {
    await begin();
    await world.apply(MAIL);
    const shown = async () => (await world.must('listCalls', {})).calls.map(({ input }) => input.to);
    const { id } = await call('mail', { to: ANN });
    await sql.raw(statement).execute(world.ledger.sql);
    await world.jump('1s');
    await call('mail', { to: 'bob@example.com' });
    expect(await shown()).toEqual(['[damaged]', 'bob@example.com']);
    await after('30d');
    expect(await shown()).toEqual(['[damaged]', '[erased]']);
    expect((await world.status(id)).erased).toMatchObject({ damaged: 1 });
  });

  test('with a secret, no guess can be tested against the ledger, and a role without it opens nothing', async () => {
    await begin();
    await world.apply({
      ...MAIL,
      budgets: [{ calls: 2, per: ['input.to'] }],
      once: ['to', 'topic'],
      input: { to: PERSONAL, topic: 'string' },
      steps: [addingStep('mail', 'mails', ['to', 'topic'])],
    });
    const mail = (topic: string) => call('mail', { to: ANN, topic });
    const guess = (topic: string) =>
      tablesWith(
        valuesDigest(
          { ledger: world.ledger.id, tenant: 'default' },
          'mail',
          { by: ['to', 'topic'] },
          { to: ANN, topic },
        ),
      );
    await mail('before');
    world.config.retention.secret = 's'.repeat(32);
    await mail('since');
    expect([await guess('before'), await guess('since')]).toEqual([['taken_values'], []]);
    const pots = await world.ledger.sql.selectFrom('reservations').select('pot').distinct().execute();
    expect(pots).toHaveLength(2);
    await after('90d');
    for (const topic of ['before', 'since'])
      expect(await mail(topic)).toMatchObject({ status: 'done', repeated: true });
    expect(await mail('third')).toMatchObject({ status: 'denied' });
    for (const secret of [undefined, 'x'.repeat(32)]) {
      world.config.retention.secret = secret;
      await expect(mail('since')).rejects.toThrow('bound to a retention.secret');
    }
    expect(world.provider.count('mails')).toBe(2);
  });

  test('at most one effect: erasing a call that wrote nothing does not hide an earlier one that wrote', async () => {
    await begin();
    const keepFor = (within: string) => world.apply({ ...MAIL, once: { by: ['to'], within } });
    await keepFor('1d');
    const first = await call('mail', { to: ANN });
    await world.jump('2d');
    world.provider.script('mails', 'reject');
    const { id, status } = await call('mail', { to: ANN });
    await keepFor('365d');
    await world.must('erase', { id });
    expect([status, await call('mail', { to: ANN })]).toMatchObject(['rejected', { id: first.id, repeated: true }]);
    expect(world.provider.count('mails')).toBe(1);
  });

  describe.each(['31d', '91d'])(
    "at most one effect: %s after a job's undo, a tool that is registered only then",
    (period) => {
      const FIELDS = { order: 'input.order', sku: 'input.sku', cents: 'input.cents', id: 'result.refund' };

      test.each(
        [
          [['order', 'sku']],
          [['id', 'order']],
          [['id', 'cents']],
          [['id', 'order', 'sku']],
          [
            ['id', 'order', 'sku'],
            ['order', 'sku', 'cents'],
          ],
        ].map(([names, once = ['order', 'sku']]) => ({ names, once })),
      )(
        'does not undo the call that it names by $names, of those with $once, but does undo another',
        async ({ names, once }) => {
          await begin();
          const input = { order: PERSONAL, sku: PERSONAL, cents: { type: 'integer', min: 1, personal: true } };
          await world.apply(
            refundTool({ title: 'Refund', input, once: { by: once, within: '1d' } }, { compensation: COMPENSATION }),
          );
          await openRefundInJob(world);
          await world.run();
          await world.must('cancel', { id: 'job' });
          await world.advance('1h');
          expect(await after(period)).toMatchObject({ erased: 3 });
          const pick = (all) => Object.fromEntries(names.map((name) => [name, all[name]]));
          await world.apply(
            refundTool({
              kind: 'reverse',
              title: 'Reverse',
              input: pick({ ...input, id: 'string' }),
              once: names,
              undoes: { tool: 'refund', match: pick(FIELDS) },
              steps: [addingStep('reversal', 'reversals', names)],
            }),
          );
          const given = pick({ ...REFUND, id: world.provider.rows('refunds')[0].id });
          const reversed = await world.call('callTool', { name: 'reverse', input: given });
          await world.advance('1m');
          expect([reversed, world.provider.count('reversals')]).toMatchObject([{ code: 'WRONG_STATE' }, 1]);
          if (names.includes('order'))
            expect(await call('reverse', { ...given, order: 'B-2' })).toMatchObject({ status: 'done' });
        },
      );
    },
  );

  test('a new call never gets the id, and so the key, of one whose values were forgotten', async () => {
    await begin();
    const mail = (to) => world.apply({ ...MAIL, once: { by: ['to'], within: '1d' }, input: { to } });
    const ids = [];
    for (const [to, period] of [
      ['string', '2d'],
      [PERSONAL, '31d'],
      ['string', '2d'],
      [PERSONAL, '91d'],
      ['string', '1s'],
    ]) {
      await mail(to);
      ids.push((await call('mail', { to: ANN })).id);
      await after(period);
    }
    const keys = world.provider.rows('mails').map(({ reference }) => reference);
    expect([new Set(ids).size, new Set(keys).size]).toEqual([5, 5]);
  });

  test('the digest of personal values that nothing holds any more goes with them', async () => {
    await begin();
    await world.apply(MAIL);
    world.provider.script('mails', 'reject');
    await call('mail', { to: ANN });
    const { id } = await call('mail', { to: 'bob@example.com' });
    await after('30d');
    expect(await world.ledger.sql.selectFrom('taken_values').select('obligation').execute()).toEqual([
      { obligation: id },
    ]);
  });
}
