/** Surety as its users meet it: through Temporal's own tools, the SDK and an exported proof. */
import { execFile } from 'node:child_process';
import { createPublicKey, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { crypto, dsse } from '@sigstore/core';
import { RawValue } from '@temporalio/common';
import { runAgent } from '../../src/client/index.js';
import { runInProcess } from '../support/command-line.js';
import { payment, withMemo } from '../support/payment.js';
import { startProvider, type Provider } from '../support/provider.js';
import type { RawAgent } from '../support/raw-agent.js';
import { startStack, type Stack } from '../support/stack.js';

const MAX_HISTORY_EVENTS = 200;

let bank: Provider;
let stack: Stack;
let agent: RawAgent;

beforeAll(async () => {
  bank = await startProvider();
  const config = { connectors: { bank: bank.connector() }, temporal: { maxHistoryEvents: MAX_HISTORY_EVENTS } };
  stack = await startStack({ config, env: bank.env });
  agent = await stack.addAgent('payer', ['pay']);
  await stack.apply(payment('plain'));
});

afterAll(() => Promise.all([stack?.close(), bank?.close()]));

const handleOf = async (id: string) => (await stack.temporal()).workflow.getHandle(id);
const startBare = async (workflowId: string, ...args: unknown[]) =>
  (await stack.temporal()).workflow.start('obligation', { taskQueue: 'surety', workflowId, args });
const failureOf = (handle: { result(): Promise<unknown> }) => handle.result().catch(({ cause }) => cause);
const raw = (encoding: string, data: string) =>
  RawValue.fromPayload({ metadata: { encoding: Buffer.from(encoding) }, data: Buffer.from(data) });
const DEEP = raw('json/plain', '['.repeat(100_000) + ']'.repeat(100_000));

async function temporal(line: string, ...more: string[]) {
  const { temporalCli, temporalAddress, env } = stack.processes;
  const args = ['workflow', ...line.split(' '), ...more, '--address', temporalAddress, '--output', 'json'];
  return JSON.parse((await promisify(execFile)(temporalCli, args, { env })).stdout);
}

async function finish(id: string) {
  await agent.act(id, 'pay');
  await stack.untilStatus(id, 'DISCHARGED');
}

async function opened(id: string) {
  await stack.apply(payment(id));
  await stack.start(id, id, { amount: 5 });
  await agent.untilReady(id, 'pay');
  return handleOf(id);
}

describe('side by side', () => {
  test.concurrent('the bare temporal command starts, queries and finds an obligation', async () => {
    await stack.apply(payment('bare'));
    const input = '{"kind":"bare","input":{"amount":7}}';
    await temporal('start --type obligation --task-queue surety --workflow-id bare --input', input);
    await agent.untilReady('bare', 'pay');
    const { queryResult } = await temporal('query --workflow-id bare --type status');
    expect(queryResult).toMatchObject([{ status: 'OPEN', agent: 'payer', steps: [{ state: 'ready' }] }]);
    await finish('bare');
    expect(await (await handleOf('bare')).result()).toMatchObject({ status: 'DISCHARGED' });
    expect(bank.rows('bare')).toMatchObject([{ amount: 7 }]);
    const query = "SuretyKind = 'bare' AND SuretyStatus = 'DISCHARGED'";
    await stack.until(async () => (await (await stack.temporal()).workflow.count(query)).count === 1);
  });

  test.concurrent.each<[string, unknown[], string, RegExp]>([
    ['no-input', [], 'MALFORMED', /one JSON object/],
    ['text', ['plain'], 'MALFORMED', /one JSON object/],
    ['undecodable', [raw('json/plain', '{"kind":')], 'MALFORMED', /one JSON object/],
    ['unknown-key', [{ kind: 'plain', inptu: {} }], 'INVALID', /inptu.*"input"/],
    ['unknown-kind', [{ kind: 'plane' }], 'UNKNOWN_KIND', /"plane".*"plain"/],
    ['wrong-type', [{ kind: 'plain', input: { amount: '5' } }], 'INVALID', /amount/],
    ['unsafe', [raw('json/plain', '{"kind":"plain","input":{"amount":9007199254740993}}')], 'MALFORMED', /amount/],
    [
      'long',
      [raw('json/plain', '{"kind":"plain","input":{"amount":5.00000000000000001}}')],
      'MALFORMED',
      /amount.*rounded/,
    ],
    ['huge', [{ kind: 'plain', input: { amount: 'x'.repeat(1_100_000) } }], 'TOO_LARGE', /bytes/],
    ['deep', [DEEP], 'TOO_LARGE', /bytes/],
  ])('a bare start with bad input (%s) fails with the reason and opens nothing', async (id, args, type, message) => {
    const failure = await failureOf(await startBare(id, ...args));
    expect(failure).toMatchObject({ type, message: expect.stringMatching(message) });
    await expect(stack.status(id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test.concurrent('a workflow id that is no name fails with the rule', async () => {
    const handle = await startBare('a b/c/d', { kind: 'plain', input: { amount: 1 } });
    expect(await failureOf(handle)).toMatchObject({ type: 'INVALID', message: expect.stringContaining('TENANT/ID') });
  });

  test.concurrent('malformed, huge, undecodable and unknown signals harm nothing', async () => {
    const handle = await opened('signalled');
    const { deadline } = await stack.status('signalled');
    const undecodable = [raw('json/plain', '{'), raw('binary/encrypted', 'x'), raw('binary/plain', 'x'), DEEP];
    const malformed = [undefined, 7, [], { due: 'soon', reason: 'x' }, { due: '1d', reason: '\ud800' }];
    for (const payload of [...malformed, ...undecodable, { due: '1d', reason: 'x'.repeat(500_000) }]) {
      await handle.signal('renegotiate', payload);
    }
    for (const name of ['wake', 'act', '__proto__', '__temporal_x']) await handle.signal(name, undecodable[0]);
    for (const hint of ['pay', 'constructor', 7, DEEP]) await handle.signal('wake', hint);
    await stack.untilEvent('signalled', 'refused');
    expect(bank.writes('signalled')).toEqual([]);
    await finish('signalled');

    expect(await handle.result()).toMatchObject({ status: 'DISCHARGED', deadline });
    const { proposedDeadline, refusals } = await stack.status('signalled');
    expect(proposedDeadline).toBeUndefined();
    expect(refusals).toContainEqual(expect.objectContaining({ call: 'renegotiate' }));
    expect(bank.count('signalled')).toBe(1);
  });

  test.concurrent('unknown signals cannot fill a history: the run continues as new', async () => {
    const handle = await opened('flooded');
    const { runId } = await handle.describe();
    await Promise.all(Array.from({ length: MAX_HISTORY_EVENTS }, () => handle.signal('noise')));
    await stack.until(async () => (await handle.describe()).runId !== runId);
    await finish('flooded');
    expect(bank.count('flooded')).toBe(1);
  });

  test.concurrent('a start with other input is refused, whether the obligation is open or has ended', async () => {
    const handle = await opened('taken');
    const other = { kind: 'taken', input: { amount: 500 } };
    await expect(stack.start('taken', 'taken', other.input)).rejects.toMatchObject({ code: 'IDEMPOTENCY_CONFLICT' });
    const client = await stack.temporal();
    const options = {
      workflowId: 'taken',
      taskQueue: 'surety',
      workflowIdConflictPolicy: 'TERMINATE_EXISTING' as const,
    };
    await client.workflow.start('obligation', { ...options, args: [other] });
    await stack.untilEvent('taken', 'refused', ({ data }) => data.by === '(temporal)');
    await finish('taken');
    await handle.result();

    expect(await failureOf(await startBare('taken', other))).toMatchObject({ type: 'IDEMPOTENCY_CONFLICT' });
    const same = await startBare('taken', { kind: 'taken', input: { amount: 5 } });
    expect(await same.result()).toMatchObject({ status: 'DISCHARGED' });
    expect(bank.writes('taken')).toMatchObject([{ body: { amount: 5 } }]);
  });

  test.concurrent("two tenants use one id, and neither can see the other's", async () => {
    const { token } = await stack.addPrincipal('boss', 'operator', { tenant: 'acme' });
    const theirs = await stack.addAgent('payer', ['pay'], { tenant: 'acme' });
    await opened('shared');
    const unseen = await stack.status('shared', token).catch(({ code }) => code);
    const early = await failureOf(await startBare('acme/shared', { kind: 'shared', input: { amount: 6 } }));
    expect([unseen, early.type]).toEqual(['NOT_FOUND', 'UNKNOWN_KIND']);
    const { act } = await agent.untilReady('shared', 'pay');
    await expect(theirs.call('act', act)).rejects.toMatchObject({ code: 'NOT_FOUND' });

    await stack.apply(payment('shared'), token);
    await startBare('acme/shared', { kind: 'shared', input: { amount: 6 } });
    await theirs.act('shared', 'pay');
    await stack.untilStatus('shared', 'DISCHARGED', token);
    expect(await stack.status('shared')).toMatchObject({ status: 'OPEN' });
    await finish('shared');
    expect(bank.rows('shared').map(({ amount }) => amount)).toEqual([6, 5]);
    expect(new Set(bank.rows('shared').map(({ reference }) => reference)).size).toBe(2);
  });

  test.concurrent('personal and secret values reach the provider, and no history, log or proof', async () => {
    const [name, pin, memo, stored] = Array.from({ length: 4 }, () => randomUUID());
    const checked = { name: '${input.name}', pin: '${input.pin}', memo: '${args.memo}', reference: '${effect.key}' };
    const step = {
      ...withMemo('private', { type: 'string', personal: true }),
      effect: { method: 'POST', path: '/v1/private', json: checked },
      contract: [{ read: { path: '/v1/private', query: { name: checked.name }, records: '/data' }, expect: checked }],
      unchecked: [],
    };
    const input = { name: { type: 'string', personal: true }, pin: { type: 'string', secret: true } };
    await stack.apply(payment('private', step, { input }));
    const bare = await startBare('private-bare', { kind: 'private', input: { name: 'a', pin: 'b' } });
    expect(await failureOf(bare)).toMatchObject({ type: 'FORBIDDEN' });

    // A mismatch is where values are most likely to be quoted.
    await bank.script('private', { type: 'wrong-value', set: { memo: stored } });
    await stack.start('private', 'private', { name, pin });
    const assigned = JSON.stringify(await agent.untilAssigned('private'));
    expect([assigned.includes(name), assigned.includes(pin)]).toEqual([true, false]);
    // The first look's verdict would not pass through the history.
    await bank.reads('private', 'down');
    await agent.act('private', 'pay', { args: { memo } });
    await stack.untilStatus('private', ({ steps }) => steps[0].verdict === 'INCONCLUSIVE');
    await bank.reads('private', 'up');
    const failed = await stack.untilBlocker('private', 'VERIFICATION_FAILED');
    await bank.update('private', bank.rows('private')[0].id, { memo });
    await stack.untilStatus('private', 'DISCHARGED');
    expect(bank.writes('private')).toMatchObject([{ body: { name, pin, memo } }]);

    const handle = await handleOf('private');
    await handle.result();
    const [history, proof] = [await handle.fetchHistory(), await stack.call('exportProof', { id: 'private' })];
    const logs = (['api', 'orchestrator', 'verifier', 'temporal'] as const).map(stack.processes.log);
    const readable = unwrapped(JSON.stringify([history, proof, failed, logs]));
    expect(unwrapped(JSON.stringify(history))).toContain('"reason":"mismatch"');
    expect([name, pin, memo, stored].filter((value) => readable.includes(value))).toEqual([]);
  });

  /** Payloads are base64, and hold envelopes, whose payloads are base64 again. */
  function unwrapped(text: string): string {
    const decoded = (text.match(/[\w+/]{40,}/g) ?? []).map((it) => unwrapped(Buffer.from(it, 'base64').toString()));
    return [text, ...decoded].join('\n');
  }
});

// Jest refuses the command line's late imports while tests run side by side.
describe('one at a time', () => {
  test('proofs stand alone: Sigstore accepts the envelopes, and any alteration gives exit 4', async () => {
    await Promise.all(['proved', 'other'].map((id) => opened(id).then(() => finish(id))));
    const [proof, other] = await Promise.all(['proved', 'other'].map((id) => stack.call('exportProof', { id })));
    const trusted = await stack.call('keys', {});
    for (const { payloadType, payload, signatures } of [...proof.artifacts, proof.seal]) {
      const key = createPublicKey({
        key: { ...trusted.keys.find(({ kid }) => kid === signatures[0].keyid) },
        format: 'jwk',
      });
      const bytes = dsse.preAuthEncoding(payloadType, Buffer.from(payload, 'base64'));
      expect(crypto.verify(bytes, key, Buffer.from(signatures[0].sig, 'base64'))).toBe(true);
    }

    writeFileSync(join(stack.dir, 'keys.json'), JSON.stringify(trusted));
    async function exitCode(document: unknown) {
      writeFileSync(join(stack.dir, 'proof.json'), JSON.stringify(document));
      return (await runInProcess('verify proof.json --trust keys.json', { cwd: stack.dir })).code;
    }
    function* alterations<T>(list: T[], foreign: T[], change: (item: T) => T) {
      for (const [index, item] of list.entries()) {
        yield* [list.with(index, change(item)), list.toSpliced(index, 1), list.with(index, foreign[index])];
        yield list.toSpliced(index, 0, foreign[index]);
        if (index > 0) yield list.toSpliced(index - 1, 2, item, list[index - 1]);
      }
    }
    const reworded = (it: typeof proof.seal) => ({
      ...it,
      payload: btoa(atob(it.payload).replace('proved', 'proves')),
    });
    const altered = [
      ...[...alterations(proof.artifacts, other.artifacts, reworded)].map((artifacts) => ({ artifacts })),
      ...[...alterations(proof.events, other.events, (it) => ({ ...it, atMs: it.atMs + 1 }))].map((events) => ({
        events,
      })),
      ...[other.seal, undefined].map((seal) => ({ seal })),
    ];
    expect(await exitCode(proof)).toBe(0);
    for (const change of altered) expect([await exitCode({ ...proof, ...change }), change]).toEqual([4, change]);
  });

  test('an SDK agent rides out a dead api, and its handler is aborted when it is fenced', async () => {
    await stack.apply(payment('sdk', withMemo('sdk'), { agent: { capabilities: ['sdk'] } }));
    const { token } = await stack.addAgent('thinker', ['sdk']);
    const stopping = new AbortController();
    const [errors, begun, aborted] = [[], [], []] as unknown[][];
    const running = runAgent(
      { url: stack.url, token, signal: stopping.signal, onError: (error) => void errors.push(error) },
      async (task) => {
        begun.push(task.obligation);
        if (task.obligation === 'slow') aborted.push(await once(task.signal, 'abort'));
        await task.act({ memo: `thinker, ${task.obligation}` });
      },
    );
    try {
      await stack.start('slow', 'sdk', { amount: 1 });
      await stack.until(() => begun.includes('slow'));
      await stack.processes.kill('api');
      await stack.until(() => errors.length > 0);
      await stack.processes.start('api');
      await stack.start('quick', 'sdk', { amount: 2 });
      await stack.untilStatus('quick', 'DISCHARGED');
      expect(aborted).toEqual([]);

      const successor = await stack.addAgent('successor', ['sdk']);
      await stack.call('handoff', { id: 'slow', to: 'successor' });
      await stack.until(() => aborted.length > 0);
      await successor.act('slow', 'pay', { args: { memo: 'successor' } });
      await stack.untilStatus('slow', 'DISCHARGED');
    } finally {
      stopping.abort();
      await running;
    }
    expect(begun).toEqual(['slow', 'quick']);
    expect(bank.rows('sdk').map(({ memo }) => memo)).toEqual(['thinker, quick', 'successor']);
  });
});
