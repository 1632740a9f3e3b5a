/** What happens to an agent between a request's headers and its body. */
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { BLOB_PATH, ROUTES } from '../../../src/model/calls.js';
import { PROMPT_BODY_MS } from '../../../src/model/limits.js';
import { payment } from '../../support/payment.js';
import { serveWorld } from '../../support/served-world.js';
import { REFUND, refundTool } from '../../support/tools.js';
import { until } from '../../support/until.js';

afterEach(() => void jest.restoreAllMocks());

async function setUp() {
  const { world, url } = await serveWorld();
  const agent = await world.addAgent('payer', ['pay', 'support']);
  await world.apply(refundTool());
  await world.apply(payment('payments'));
  await world.start('p', 'payments', { amount: 5 });
  const act = await agent.actInput('p', 'pay');
  const lookups = jest.spyOn(world.backend, 'authenticate');

  async function sendInTwo(method: string, path: string, body: unknown, meanwhile: () => unknown) {
    const headers = {
      authorization: `Bearer ${agent.token}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    };
    const slow = request(url + path, { method, headers });
    slow.flushHeaders();
    await until(() => lookups.mock.results.length > 0);
    await lookups.mock.results[0].value;
    await meanwhile();
    const [reply] = await once(slow.end(JSON.stringify(body)), 'response');
    await text(reply);
    await world.run();
    return reply.statusCode;
  }
  const effects = () => world.provider.count('payments') + world.provider.count('refunds');
  return { world, act, lookups, sendInTwo, effects };
}

const OVER_MCP = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'refund', arguments: REFUND } };

describe.each([
  ['an act', 'POST', '/v1/obligations/p/steps/pay/act', (act) => act, 1],
  ['a tool call', 'POST', ROUTES.callTool.path.replace('{name}', 'refund'), () => ({ input: REFUND }), 1],
  ['a tool call over MCP', 'POST', '/mcp/tools', () => OVER_MCP, 1],
  ['a blob', 'PUT', BLOB_PATH.replace('{sha256}', hash('sha256', '{}')), () => ({}), 0],
])('%s whose body comes after its headers', (_, method, path, body, count) => {
  const late = () => sleep(2 * PROMPT_BODY_MS);

  test('is taken, however late', async () => {
    const { act, sendInTwo, effects } = await setUp();
    expect(await sendInTwo(method, path, body(act), late)).toBeLessThan(300);
    expect(effects()).toBe(count);
  });

  test('does nothing if the token was replaced while it was awaited', async () => {
    const { world, act, sendInTwo, effects } = await setUp();
    const rotate = () => world.must('rotateToken', { name: 'payer' }).then(late);
    expect([await sendInTwo(method, path, body(act), rotate), effects()]).toEqual([401, 0]);
  });

  test('costs no second look-up of the token if it is prompt', async () => {
    const { act, lookups, sendInTwo } = await setUp();
    // A busy machine must not make it late.
    jest.spyOn(performance, 'now').mockReturnValue(performance.now());
    expect(await sendInTwo(method, path, body(act), () => undefined)).toBeLessThan(300);
    expect(lookups).toHaveBeenCalledTimes(1);
  });
});
