/** A slow but honest payment provider. It lives in the benchmark's own process, which no fault touches. */
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../../test/support/servers.js';
import type { ProviderName } from './plan.js';
import { seeded } from './random.js';

/** Before the write, and again before the reply, so that faults catch requests on either side of it. */
const MAX_LATENCY_MS = 200;

interface PaymentRecord {
  order: string;
  amount: number;
  reference: string;
  /** The agent that asked for it, by its own account. */
  by: string;
}

export interface Books {
  records: PaymentRecord[];
  /** Every whole write request that arrived. */
  requests: PaymentRecord[];
}

export async function startProvider(name: ProviderName, seed: number, onRequest: () => void) {
  const random = seeded(`${name} ${seed}`);
  const books: Books = { records: [], requests: [] };
  const usedKeys = new Set<unknown>();

  async function pay(record: PaymentRecord, key: unknown) {
    books.requests.push(record);
    onRequest();
    await sleep(random.between(0, MAX_LATENCY_MS));
    if (name === 'plain' || !usedKeys.has(key)) books.records.push(record);
    usedKeys.add(key);
    await sleep(random.between(0, MAX_LATENCY_MS));
  }

  const { server, url, stop } = await listen(async (request, response) => {
    if (request.method === 'GET') {
      const order = new URL(request.url, url).searchParams.get('order');
      return response.end(JSON.stringify({ data: books.records.filter((record) => record.order === order) }));
    }
    const record = await json(request).catch(() => undefined);
    if (record === undefined) return response.writeHead(400).end();
    await pay(record as PaymentRecord, request.headers['idempotency-key']);
    response.writeHead(201).end('{}');
  });
  // A frozen sender may finish its request much later, and it must still count.
  server.requestTimeout = server.headersTimeout = 0;

  const boundary = name === 'plain' ? 'none' : { idempotencyHeader: 'Idempotency-Key', ttl: '24h' };
  return { books, stop, connector: { type: 'http', baseUrl: url, timeout: '5s', boundary, reads: 'consistent' } };
}
