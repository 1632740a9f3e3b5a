import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import type { Why } from '../../../src/model/answers.js';
import { generateKey } from '../../../src/proof/keys.js';
import { loadConfig } from '../../../src/schemas/config.js';
import { runInProcess, type Shell } from '../../support/command-line.js';
import { inTurn, refusal, startScriptedApi, statusOf, type ScriptedApi } from '../../support/scripted-api.js';

let api: ScriptedApi;
let cwd: string;

beforeEach(async () => {
  api = await startScriptedApi();
  cwd = mkdtempSync(join(tmpdir(), 'surety-cli-'));
});

afterEach(async () => {
  await api.close();
  rmSync(cwd, { recursive: true });
});

const surety = (line: string | string[], shell: Partial<Shell> = {}) =>
  runInProcess(line, { cwd, env: { SURETY_URL: api.url, SURETY_TOKEN: 't' }, ...shell });

function writeDevFile(url: string) {
  mkdirSync(join(cwd, '.surety'), { recursive: true });
  writeFileSync(join(cwd, '.surety/dev.json'), JSON.stringify({ api: url, operatorToken: 'dev-token' }));
}

const rule = (ruling: string) => ({ id: 'o1', commitment: 'c', ruling, reason: 'why' });

test.each<[string, string, object]>([
  ['extend o1 --deadline 1d', 'extend', { id: 'o1', deadline: '1d' }],
  ['cancel o1', 'cancel', { id: 'o1' }],
  ['handoff o1 --to b', 'handoff', { id: 'o1', to: 'b' }],
  [
    'evidence o1 slip --set k=a=b --message-id m',
    'submitEvidence',
    { id: 'o1', evidence: 'slip', fields: {}, text: { k: 'a=b' }, messageId: 'm' },
  ],
  [
    'resolve o1 --step s --send s.1 --send s.2 --finding none --retry',
    'resolve',
    { id: 'o1', step: 's', sends: ['s.1', 's.2'], finding: 'none', then: 'retry' },
  ],
  ['rerun o1 --step s --check c --reason why', 'rerunCheck', { id: 'o1', step: 's', check: 'c', reason: 'why' }],
  ['confirm o1 n1', 'confirmNote', { id: 'o1', note: 'n1' }],
  ['revoke o1 notes.n1 --reason why', 'revokeFact', { id: 'o1', fact: 'notes.n1', reason: 'why' }],
  ['report-injection o1 --detail odd', 'reportInjection', { id: 'o1', detail: 'odd' }],
  [
    'renegotiate o1 --commitment c --terms-json {"n":2} --reason why',
    'renegotiate',
    { id: 'o1', commitment: 'c', terms: { n: 2 }, reason: 'why' },
  ],
  ['commitment confirm o1 c', 'confirmCommitment', { id: 'o1', commitment: 'c' }],
  ['commitment confirm o1 c --revision 2', 'confirmCommitment', { id: 'o1', commitment: 'c', revision: 2 }],
  ['commitment honor o1 c --reason why --revision 2', 'rule', { ...rule('honor'), revision: 2 }],
  ['commitment honor o1 c --reason why', 'rule', rule('honor')],
  ['commitment disavow o1 c --reason why', 'rule', rule('disavow')],
  ['commitment withdraw o1 c --reason why', 'rule', rule('withdraw')],
  [
    'commitment context o1 c --reason why --assume dry --assume {"input.n":1}',
    'rule',
    { ...rule('context'), assumptions: ['dry', { 'input.n': 1 }] },
  ],
  [
    'agent add a --can x,y --trust 80 --lease 5s --kinds k --tenant t',
    'addAgent',
    { name: 'a', capabilities: ['x', 'y'], trust: 80, lease: '5s', kinds: ['k'], tenant: 't' },
  ],
  ['agent add a --can x --existing', 'addCapabilities', { name: 'a', capabilities: ['x'] }],
  ['agent quarantine a', 'setStanding', { name: 'a', change: 'quarantine' }],
  ['principal add p --role approver --group g', 'addPrincipal', { name: 'p', role: 'approver', groups: ['g'] }],
  ['token rotate p', 'rotateToken', { name: 'p' }],
  ['pause --connector c', 'pause', { connector: 'c' }],
  ['resume', 'resume', {}],
  ['erase o1', 'erase', { id: 'o1' }],
  ['export o1', 'exportProof', { id: 'o1' }],
])('surety %s makes exactly its call, and prints the answer with --json', async (line, name, input) => {
  const answer = { accepted: true, token: 'new', fenced: [], capabilities: [], paused: [] };
  Object.assign(api.scripts, { [name]: () => answer });
  const { code, out } = await surety(`${line} --json`);
  expect(api.received.map((call) => [call.name, call.input])).toEqual([[name, input]]);
  expect([code, JSON.parse(out)]).toEqual([0, answer]);
});

test.each([
  ['a', 'a already holds o1.'],
  ['b', 'o1 is being handed to b.'],
])('a handoff from a to %s says "%s"', async (to, text) => {
  api.scripts.status = () => statusOf({ agent: 'a' });
  api.scripts.handoff = () => ({ accepted: true });
  expect(await surety(`handoff o1 --to ${to}`)).toMatchObject({ code: 0, out: expect.stringContaining(text) });
});

describe('exit codes', () => {
  test.each([
    'stauts o1',
    'status',
    'status o1 --nope',
    'agent',
    'agent add a --can x --trust 1e2',
    'principal add p --role peer --local',
    'resolve o1 --finding f',
    'resolve o1 --finding f --retry --close',
    'start k --id a/b',
    'start k --id a --set novalue',
    'start k --id a --set n=1 --set n=2',
    'start k --id a --input missing.json',
    'wait o1 --timeout soon',
    'answer o1 --counter',
    'answer o1 --accept --due 1d',
  ])('surety %s exits 2 with a JSON error and calls nothing', async (line) => {
    const { code, out } = await surety(`${line} --json`);
    expect([code, api.received]).toEqual([2, []]);
    expect(JSON.parse(out)).toEqual({ error: { code: expect.any(String), message: expect.any(String) } });
  });

  test.each([
    ['INVALID', 2],
    ['IDEMPOTENCY_CONFLICT', 2],
    ['NOT_FOUND', 1],
    ['FORBIDDEN', 1],
    ['UNAVAILABLE', 1],
  ] as const)('%s exits %i, on standard error', async (refused, code) => {
    api.scripts.status = refusal(refused);
    expect(await surety('status o1')).toEqual({ code, out: '', err: expect.stringContaining(`refused: ${refused}`) });
  });

  test.each([
    ['DISCHARGED', 0],
    ['OPEN', 3],
    ['FAILED', 5],
    ['CANCELLED', 6],
    ['RESOLVED_MANUALLY', 6],
  ] as const)('wait on %s exits %i', async (status, code) => {
    api.scripts.status = () => statusOf({ status });
    expect(await surety('wait o1 --timeout 0s')).toMatchObject({ code, out: expect.stringContaining(status) });
  });
});

describe('finding the server', () => {
  test("a subfolder uses the dev server and its operator's token", async () => {
    writeDevFile(api.url);
    mkdirSync(join(cwd, 'deep'));
    await surety('cancel o1', { cwd: join(cwd, 'deep'), env: {} });
    await surety('cancel o1', { env: { SURETY_TOKEN: 'mine' } });
    expect(api.received.map(({ token }) => token)).toEqual(['dev-token', 'mine']);
  });

  test('the dev token is never sent to another URL', async () => {
    writeDevFile(`${api.url}/other`);
    const { code, err } = await surety('cancel o1', { env: { SURETY_URL: api.url } });
    expect([code, err, api.received]).toEqual([1, expect.stringContaining('Set SURETY_TOKEN'), []]);
  });

  test("an empty SURETY_TOKEN, as from a failed command, does not act as the dev server's operator", async () => {
    writeDevFile(api.url);
    const { code } = await surety('cancel o1', { env: { SURETY_TOKEN: '' } });
    expect([code, api.received]).toEqual([2, []]);
  });

  test('keys come from the local file when the dev server is down, but not in place of a named server', async () => {
    await surety('init');
    const { keys } = loadConfig(cwd);
    const trusted = { keys: [generateKey('verifier').trusted] };
    mkdirSync(keys.dir, { recursive: true });
    writeFileSync(keys.trusted, JSON.stringify(trusted));
    writeDevFile(api.url);
    api.scripts.keys = refusal('UNAVAILABLE');
    expect(JSON.parse((await surety('keys', { env: {} })).out)).toEqual(trusted);
    expect(await surety('keys')).toMatchObject({ code: 1, out: '' });
  });
});

test("users' text cannot move the cursor, reorder a line or add one, and survives in JSON", async () => {
  const message = 'a\u001b[2J\u009b\u202e\r\nBlockers';
  api.scripts.status = () => statusOf({ blockers: [{ code: 'PAUSED', message, next: 'surety resume' }] });
  expect((await surety('status o1')).out).toContain('PAUSED: a\\u001b[2J\\u009b\\u202e\\u000d\\nBlockers\n');
  const { out } = await surety('status o1 --json');
  expect(out).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(out).blockers[0].message).toBe(message);
});

test('list and events follow every page', async () => {
  const row = (id: string) => ({
    id,
    kind: 'k',
    status: 'OPEN',
    agent: null,
    blockers: [],
    openedAt: '2030-01-01T00:00:00.000Z',
  });
  api.scripts.list = ({ after }) => ({ obligations: [row(after ? 'b' : 'a')], cursor: after ? null : 'a' });
  const event = (seq: number) => ({ seq, atMs: 0, type: 'ended', data: {} });
  api.scripts.events = ({ after = 0 }) => ({ events: Number(after) < 2 ? [event(Number(after) + 1)] : [] });
  expect(JSON.parse((await surety('list --json')).out)).toEqual({ obligations: [row('a'), row('b')] });
  expect(JSON.parse((await surety('events o1 --json')).out)).toEqual({ events: [event(1), event(2)] });
});

describe('why', () => {
  const why: Why = {
    id: 'o1',
    status: 'OPEN',
    blockers: [{ code: 'AWAITING_EVIDENCE', message: 'Not here yet.', next: 'surety evidence o1 slip' }],
    nodes: [
      { id: 'o1', label: 'o1', state: 'running', waitsOn: ['end', 'b'] },
      { id: 'end', label: 'step "a"]<b>', state: 'not_started', waitsOn: ['slip'] },
      { id: 'b', label: 'step b', state: 'not_started', waitsOn: ['slip'] },
      { id: 'slip', label: 'slip', state: 'awaiting_evidence', waitsOn: [], message: 'Not here yet.', next: 'ask' },
    ],
  };
  beforeEach(() => void (api.scripts.why = () => why));

  test('draws a shared cause once', async () => {
    expect((await surety('why o1')).out.split('\n')).toEqual([
      'o1: running',
      '├─ step "a"]<b>: not started',
      '│  └─ slip: awaiting evidence',
      '│       Not here yet.',
      '│       next: ask',
      '└─ step b: not started',
      '   └─ slip: awaiting evidence (see above)',
      '',
    ]);
  });

  test('keeps labels as text in Mermaid', async () => {
    const { out } = await surety('why o1 --mermaid');
    expect(out).toContain('  n1["step #34;a#34;#93;#60;b#62;<br>not started"]\n');
    expect(out.match(/n\d --> n\d/g)).toEqual(['n0 --> n1', 'n0 --> n2', 'n1 --> n3', 'n2 --> n3']);
  });
});

describe('approve', () => {
  const asked = (subject: string) => () => ({
    obligation: 'o1',
    step: 's',
    action: 'effect',
    connector: 'c',
    checks: [],
    needed: 1,
    approvedBy: [],
    subject,
    request: { json: { amount: 100 } },
  });
  beforeEach(() => void (api.scripts.approval = inTurn(asked('shown'), asked('later'))));

  test('shows the request, asks, and binds what it showed', async () => {
    const { code, err } = await surety('approve o1 --step s', { typed: 'y\n' });
    expect([code, err]).toEqual([0, expect.stringContaining('"amount": 100')]);
    expect(api.inputs('approve')).toEqual([{ id: 'o1', step: 's', subject: 'shown', approved: true }]);
  });

  test('is headed by the title, and still names the step', async () => {
    api.scripts.approval = () => ({ ...asked('shown')(), title: 'Refund 100 to Ana' });
    expect((await surety('approve o1 --step s --yes')).out).toMatch(/^To approve: Refund 100 to Ana\no1, step s,/);
  });

  test('--yes still shows the request, and --reject rejects', async () => {
    expect((await surety('approve o1 --step s --yes --reject --comment no')).out).toContain('"amount": 100');
    expect(api.inputs('approve')).toMatchObject([{ approved: false, comment: 'no' }]);
  });

  test.each([
    ['without a terminal', '', undefined, 2],
    ['on "n"', '', 'n\n', 1],
    ['at the end of input', '', '', 1],
    ['for another subject', ' --yes --subject old', undefined, 1],
  ])('decides nothing %s', async (_, flags, typed, code) => {
    expect(await surety(`approve o1 --step s${flags}`, { typed })).toMatchObject({ code });
    expect(api.inputs('approve')).toEqual([]);
  });

  test.each([
    ['nothing', refusal('NOT_READY')],
    ['another request', asked('later')],
  ])('--reject --subject takes an approval back while %s is asked', async (_, script) => {
    api.scripts.approval = script;
    expect(await surety('approve o1 --step s --reject --subject old', { typed: 'n\n' })).toMatchObject({ code: 1 });
    expect(await surety('approve o1 --step s --reject --subject old --yes')).toMatchObject({ code: 0 });
    expect(api.inputs('approve')).toEqual([{ id: 'o1', step: 's', subject: 'old', approved: false }]);
  });

  test('--reject --subject with nothing asked and nothing to take back is NOT_READY, as in the first release', async () => {
    Object.assign(api.scripts, { approval: refusal('NOT_READY'), approve: refusal('STALE') });
    const { code, out, err } = await surety('approve o1 --step s --reject --subject old --yes --json');
    expect([code, out + err]).toEqual([1, expect.stringContaining('NOT_READY')]);
  });

  test('--reject alone says how to take an approval back while nothing is asked', async () => {
    api.scripts.approval = refusal('NOT_READY');
    expect(await surety('approve o1 --step s --reject --yes')).toMatchObject({
      code: 1,
      err: expect.stringContaining('--subject'),
    });
  });
});

describe('answer', () => {
  const proposal = (id: string, to: string, revision: number) => ({
    id,
    proposal: { to, revision, terms: 'a box', due: 'June', reason: '', by: 'x' },
  });
  const both = [proposal('theirs', 'peer', 2), proposal('ours', 'owner', 3)];
  const proposedDeadline = { deadline: 'May', revision: 1, reason: '', by: 'x' };
  const deadlinesProposed = (revision: number) =>
    inTurn(
      () => ({ events: [{ seq: 9, type: 'deadline_proposed', data: { revision } }] }),
      () => ({ events: [] }),
    );

  test('picks the proposal that awaits the caller, and says what it answered', async () => {
    api.scripts.commitments = () => ({ commitments: both });
    await surety('answer o1 --reject');
    api.scripts.principals = refusal('FORBIDDEN');
    expect((await surety('answer o1 --accept')).out).toBe('Accepted revision 2 of theirs: "a box" by June\n');
    expect(api.inputs('answer')).toEqual([
      { id: 'o1', commitment: 'ours', revision: 3, answer: 'reject' },
      { id: 'o1', commitment: 'theirs', revision: 2, answer: 'accept' },
    ]);
  });

  test('an operator who names no commitment answers the proposed deadline', async () => {
    api.scripts.commitments = () => ({ commitments: both, proposedDeadline });
    await surety('answer o1 --accept');
    expect(api.inputs('answer')).toEqual([{ id: 'o1', revision: 1, answer: 'accept' }]);
  });

  test('the advice for a deadline that has gone does not accept a counter with the same revision', async () => {
    api.scripts.commitments = () => ({ commitments: both });
    api.scripts.events = deadlinesProposed(3);
    const { code, err } = await surety('answer o1 --accept --revision 3');
    expect([api.inputs('answer'), code, err]).toEqual([[], 1, expect.stringContaining('add --commitment')]);
  });

  test('as in the first release, --revision needs no --commitment where no deadline had that revision', async () => {
    api.scripts.commitments = () => ({ commitments: both });
    api.scripts.events = deadlinesProposed(2);
    await surety('answer o1 --accept --revision 3');
    expect(api.inputs('answer')).toEqual([{ id: 'o1', commitment: 'ours', revision: 3, answer: 'accept' }]);
  });

  test('answers nothing when several await, or the revision has moved', async () => {
    api.scripts.commitments = () => ({ commitments: [...both, proposal('more', 'owner', 1)] });
    expect(await surety('answer o1 --accept')).toMatchObject({ code: 2, err: expect.stringContaining('ours, more') });
    expect(await surety('answer o1 --commitment ours --revision 2 --accept')).toMatchObject({ code: 1 });
    expect(api.inputs('answer')).toEqual([]);
  });
});

test('an operator who asks for approvals is told how to become an approver', async () => {
  api.scripts.approvals = refusal('FORBIDDEN');
  expect(await surety('approvals')).toMatchObject({ code: 1, err: expect.stringContaining('--role approver') });
});

describe('the starter project', () => {
  test('passes lint against its own config', async () => {
    await surety('init');
    const { out } = await surety('lint ticket.yaml --json');
    expect(JSON.parse(out)).toEqual({ ok: true, kind: 'ticket', configChecked: true });
  });

  test('with a weakness is warned of and still applies, but fails a strict lint', async () => {
    api.scripts.apply = () => ({ kind: 'ticket', version: 1, changed: true });
    await surety('init');
    expect((await surety('lint ticket.yaml --strict')).code).toBe(0);
    const file = join(cwd, 'ticket.yaml');
    writeFileSync(file, readFileSync(file, 'utf8').replace('priority: string', 'priority: integer'));
    const err = expect.stringMatching(/ticket.yaml:16:\d+ steps\[0\].args.priority: warning UNBOUNDED_ARGUMENT/);
    expect(await surety('lint ticket.yaml')).toMatchObject({ code: 0, err, out: expect.stringContaining('1 warning') });
    expect(await surety('apply ticket.yaml')).toMatchObject({ code: 0, err });
    expect(await surety('lint ticket.yaml --strict')).toMatchObject({ code: 2, err });
    const { warnings } = JSON.parse((await surety('lint ticket.yaml --json')).out);
    expect(warnings).toMatchObject([{ code: 'UNBOUNDED_ARGUMENT', line: 16 }]);
  });

  test('is applied in one command, and not at all if one of the files is wrong', async () => {
    api.scripts.apply = ({ definition }) => ({ kind: definition.kind, version: 1, changed: true });
    await surety('init');
    writeFileSync(join(cwd, 'wrong.yaml'), 'surety: 1');
    expect((await surety('apply refund.yaml wrong.yaml')).code).toBe(2);
    expect(api.received).toEqual([]);
    const { out } = await surety('apply refund.yaml ticket.yaml');
    expect(out).toBe('refund, version 1: registered.\nticket, version 1: registered.\n');
    expect(JSON.parse((await surety('apply refund.yaml --json')).out)).toMatchObject({ kind: 'refund' });
    const { results } = JSON.parse((await surety('apply refund.yaml ticket.yaml --json')).out);
    expect(results).toMatchObject([{ kind: 'refund' }, { kind: 'ticket' }]);
  });

  test('names a command that the shell will find', async () => {
    mkdirSync(join(cwd, 'node_modules', 'surety'), { recursive: true });
    expect((await surety('init')).out).toContain('  npx surety try refund.yaml');
  });

  test('is not tried with a tool that names no agents, and is told what to add', async () => {
    await surety('init');
    const file = join(cwd, 'refund.yaml');
    writeFileSync(file, readFileSync(file, 'utf8').replace(/^agent:\n.*\n/m, ''));
    expect(await surety('try refund.yaml true')).toMatchObject({ code: 2, err: expect.stringContaining('agent: {') });
  });

  test('is not written over or beside a file of the same name', async () => {
    writeFileSync(join(cwd, 'agent.mjs'), 'mine');
    expect((await surety('init')).code).toBe(2);
    expect([readdirSync(cwd), readFileSync(join(cwd, 'agent.mjs'), 'utf8')]).toEqual([['agent.mjs'], 'mine']);
  });

  test('start FILE applies and then starts, and with bad input does neither', async () => {
    api.scripts.apply = () => ({ kind: 'ticket' });
    api.scripts.start = () => statusOf();
    await surety('init');
    expect((await surety('start ticket.yaml --id o1 --set titel=x')).code).toBe(2);
    expect((await surety('start ticket.yaml --id o1 --set title=007')).code).toBe(0);
    expect(api.received.map(({ name }) => name)).toEqual(['apply', 'start']);
    expect(api.inputs('start')).toEqual([{ id: 'o1', kind: 'ticket', input: {}, text: { title: '007' } }]);
  });
});
