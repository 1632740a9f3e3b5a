/** The process behind provider.ts, which documents it. Takes its settings as one JSON argument, and orders over IPC. */
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';

const { database, writeKey, readKey, idempotent, port = 0 } = JSON.parse(process.argv[2]);
const db = new Database(database).exec(`
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = OFF;
  CREATE TABLE records (seq INTEGER PRIMARY KEY, collection TEXT, id TEXT, body TEXT);
  CREATE TABLE requests (seq INTEGER PRIMARY KEY, collection TEXT, entry TEXT);
`);

const scripts = new Map();
const reads = new Map();
const byIdempotencyKey = new Map();
let held = [];
let lastId = 0;

const DROP = { drop: true };
const problem = (status, error, headers) => ({ status, body: { error }, headers });
const hold = (collection) => new Promise((release) => held.push({ collection, release }));
const newId = (collection) => `${collection}_${++lastId}`;

function recordsOf(collection) {
  const rows = db.prepare('SELECT body FROM records WHERE collection = ? ORDER BY seq').all(collection);
  return rows.map(({ body }) => JSON.parse(body));
}

function find({ collection, id }) {
  return recordsOf(collection).find((record) => record.id === id);
}

function insert(collection, fields) {
  const record = { ...fields, id: String(fields.id ?? newId(collection)) };
  const sql = 'INSERT INTO records (collection, id, body) VALUES (?, ?, ?)';
  db.prepare(sql).run(collection, record.id, JSON.stringify(record));
  return record;
}

function update(collection, id, fields) {
  const record = { ...find({ collection, id }), ...fields, id };
  db.prepare('UPDATE records SET body = ? WHERE collection = ? AND id = ?').run(JSON.stringify(record), collection, id);
  return record;
}

function remove(collection, id) {
  db.prepare('DELETE FROM records WHERE collection = ? AND id = ?').run(collection, id);
  return { id, deleted: true };
}

function commit(request, overrides = {}) {
  const { method, collection, id } = request;
  const fields = { ...request.body, ...overrides };
  if (method === 'POST') return { status: 201, body: insert(collection, fields) };
  if (find(request) === undefined) return problem(404, 'no such record');
  return { status: 200, body: method === 'DELETE' ? remove(collection, id) : update(collection, id, fields) };
}

/** Each fault is given `write`, which commits the request, and returns the reply. */
const FAULTS = {
  none: ({ write }) => write(),
  'commit-then-drop': ({ write }) => write() && DROP,
  'commit-then-500': ({ write }) => write() && problem(500, 'internal error'),
  'write-nothing': ({ request }) => ({ status: 200, body: { id: newId(request.collection), ...request.body } }),
  'wrong-value': ({ write, set, request }) => {
    const { status, body } = write(set);
    return { status, body: { ...body, ...request.body } };
  },
  'two-records': ({ write }) => write() && write(),
  reject: () => problem(422, 'rejected'),
  'rate-limit': () => problem(429, 'too many requests', { 'retry-after': '0' }),
  'lose-request': () => DROP,
  'delay-write': ({ write, request, ms }) => {
    const id = request.id ?? request.body.id ?? newId(request.collection);
    void (ms === undefined ? hold(request.collection) : sleep(ms)).then(() => write({ id }));
    return { status: 200, body: { ...request.body, id } };
  },
  'hold-before-commit': ({ write, request }) => hold(request.collection).then(() => write()),
  'hold-after-commit': ({ write, request }) => {
    const reply = write();
    return hold(request.collection).then(() => reply);
  },
};

async function answerWrite(request) {
  const key = idempotent ? request.headers['idempotency-key'] : undefined;
  const content = JSON.stringify([request.method, request.path, request.body]);
  const earlier = byIdempotencyKey.get(key);
  if (earlier && earlier.content !== content) return problem(422, 'this key was used for another request');
  if (earlier) return earlier.reply ?? problem(409, 'the first request with this key is still in progress');

  const fault = scripts.get(request.collection)?.shift() ?? { type: 'none' };
  const attempt = { content };
  if (key !== undefined) byIdempotencyKey.set(key, attempt);
  const write = (overrides) => (attempt.reply = commit(request, overrides));
  const reply = await FAULTS[fault.type]({ ...fault, request, write });
  // A request that wrote nothing, and never will, leaves its key unused.
  if (attempt.reply === undefined && fault.type !== 'delay-write') byIdempotencyKey.delete(key);
  return reply;
}

async function answerRead(request) {
  if (reads.get(request.collection) === 'held') await hold(request.collection);
  if (reads.get(request.collection) === 'down') return problem(503, 'reads are down');
  if (request.id !== undefined) {
    const record = find(request);
    return record ? { status: 200, body: record } : problem(404, 'no such record');
  }
  const matches = (record) => Object.entries(request.query).every(([name, value]) => String(record[name]) === value);
  return { status: 200, body: { data: recordsOf(request.collection).filter(matches) } };
}

function answer(request) {
  const { method, collection, id, headers } = request;
  if (headers.authorization !== `Bearer ${method === 'GET' ? readKey : writeKey}`) return problem(401, 'wrong key');
  if (collection === undefined) return problem(404, 'no such path');
  if (method === 'GET') return answerRead(request);
  const allowed = id === undefined ? ['POST'] : ['PATCH', 'DELETE'];
  return allowed.includes(method) ? answerWrite(request) : problem(405, 'method not allowed');
}

async function parse(incoming) {
  const { method, headers } = incoming;
  const url = new URL(incoming.url, 'http://127.0.0.1');
  const [, collection, id] = /^\/v1\/([^/]+)(?:\/([^/]+))?$/.exec(url.pathname) ?? [];
  const raw = await text(incoming);
  const isForm = headers['content-type']?.includes('urlencoded');
  const body = isForm ? Object.fromEntries(new URLSearchParams(raw)) : JSON.parse(raw || '{}');
  const query = Object.fromEntries(url.searchParams);
  return { method, path: url.pathname, collection, id: id && decodeURIComponent(id), query, headers, body };
}

const server = createServer(async (incoming, response) => {
  const request = await parse(incoming).catch(() => undefined);
  if (request === undefined) return response.writeHead(400).end();
  db.prepare('INSERT INTO requests (collection, entry) VALUES (?, ?)').run(request.collection, JSON.stringify(request));
  const { drop, status, headers, body } = await answer(request);
  if (drop) return incoming.socket.destroy();
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
});
// Closing an idle connection can race with the next request, which would be a fault that no test scripted.
server.keepAliveTimeout = 0;

const ORDERS = {
  script(collection, faults) {
    const unknown = faults.find(({ type }) => !Object.hasOwn(FAULTS, type));
    if (unknown) throw new Error(`No fault is named ${unknown.type}. Use one of ${Object.keys(FAULTS).join(', ')}.`);
    scripts.set(collection, faults);
  },
  reads: (collection, state) => void reads.set(collection, state),
  held: (collection) => held.filter((each) => each.collection === collection).length,
  release(collection) {
    for (const each of held) if (each.collection === collection) each.release();
    held = held.filter((each) => each.collection !== collection);
  },
  insert,
  update,
  remove,
};

process.on('message', ({ id, order, args }) => {
  try {
    const result = ORDERS[order](...args);
    // By the next turn of the loop, released writes have committed.
    setImmediate(() => process.send({ id, result }));
  } catch (error) {
    process.send({ id, error: error.message });
  }
});
process.on('disconnect', () => process.exit());
server.listen(port, '127.0.0.1', () => process.send({ port: server.address().port }));
