import { mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { prepareCandidate, type CandidateRequest, type Preparation } from '../../../src/checks/candidates.js';
import { openStore } from '../../../src/checks/store.js';
import { gitConnector } from '../../../src/connectors/git/connector.js';
import type { Config } from '../../../src/model/config.js';
import type { Step } from '../../../src/model/definition.js';
import { checkConfig, storeFiles } from '../../support/checks.js';
import { createRemote, INITIAL, type Changes } from '../../support/git-remote.js';

const root = mkdtempSync(join(tmpdir(), 'surety-candidates-'));
const storeDir = join(root, 'store');
const store = openStore(storeDir);
const signal = new AbortController().signal;
const newMachine = () => mkdtempSync(join(root, 'machine-'));
afterAll(() => rmSync(root, { recursive: true }));

const checks = { all: checkConfig(), code: checkConfig({ inputs: ['src/**'] }) };
const step = {
  id: 'merge',
  connector: 'repo',
  candidate: { type: 'git', repairPaths: ['src/**'] },
  checks: ['all', 'code'],
  approval: { paths: ['infra/**'] },
} as Step;

function setUp(files: Changes = { 'src/a': '1', 'infra/.env': 'x', README: '1' }) {
  const remote = createRemote(root);
  const base = remote.commit('main', INITIAL, files, 'Founder <founder@example.com>');
  const prepare = (commit: string, more: Partial<CandidateRequest> = {}, dir = root) => {
    const config = { dir, store: storeDir, connectors: { repo: remote.config }, checks } as unknown as Config;
    return prepareCandidate({ config, store, step, base: 'main', submission: { commit }, signal, ...more });
  };
  return { remote, base, prepare };
}

function accepted(preparation: Preparation) {
  if (!preparation.ok) throw new Error(preparation.message);
  return preparation.candidate;
}

async function contents(digest: string) {
  const files = (await store.getSnapshot(digest)).map(async ({ path, mode, sha256 }) => {
    return [path, `${mode} ${(await store.get(sha256)).toString()}`] as const;
  });
  return Object.fromEntries(await Promise.all(files));
}

test('a commit on top of the base is its own merge result, with its changes and authors', async () => {
  const { remote, base, prepare } = setUp();
  const first = remote.commit('work', base, { 'src/a': '2' });
  const head = remote.commit('work', first, { '.mailmap': 'Nobody <no@example.com> <one@example.com>' }, 'Two <t@x>');
  expect(await prepare(head, { source: 'work' })).toMatchObject({
    candidate: {
      merge: { head, base, commit: head, tree: remote.run(['rev-parse', `${head}^{tree}`]) },
      changed: ['.mailmap', 'src/a'],
      protectedChanged: false,
    },
    authors: ['agent one', 'bot', 'bot@example.com', 'one@example.com', 't@x', 'two'],
  });
});

test('a moved base makes another candidate, and only the checks that it touches go stale', async () => {
  const { remote, base, prepare } = setUp();
  const head = remote.commit('work', base, { 'src/a': '2' });
  const before = accepted(await prepare(head));
  remote.commit('main', base, { README: '2' });
  const after = accepted(await prepare(head));
  expect(await contents(after.digest)).toEqual({ 'src/a': 'file 2', README: 'file 2', 'infra/.env': 'file x' });
  expect(after.changed).toEqual(['src/a']);
  expect(after.checks[0]).not.toEqual(before.checks[0]);
  expect(after.checks[1]).toEqual(before.checks[1]);
});

test('every orchestrator makes the same merge, and one that never saw it can push it', async () => {
  const { remote, base, prepare } = setUp();
  const head = remote.commit('work', base, { 'src/a': '2' });
  const from = remote.commit('main', base, { README: '2' });
  const [one, ...others] = await Promise.all([prepare(head), prepare(head), prepare(head, {}, newMachine())]);
  expect([...others, await prepare(head)]).toEqual([one, one, one]);
  const merge = accepted(one).merge!;
  remote.run(['update-ref', '-d', 'refs/heads/work']);
  const writer = await gitConnector(remote.config, newMachine(), storeDir).writer();
  await writer.send({ branch: 'main', from, to: merge.commit }, { key: 'key', signal });
  expect(remote.run(['log', '-1', '--format=%H %T %P', 'main'])).toBe(`${merge.commit} ${merge.tree} ${from} ${head}`);
  expect(remote.run(['fsck', '--strict', '--no-dangling'])).toBe('');
});

test("a relative address starts from the connector's own folder, as it does for the push", async () => {
  const { remote, base, prepare } = setUp();
  const head = remote.commit('work', base, { 'src/a': '2' });
  const repo = { ...remote.config, dir: root, settings: { url: `./${basename(remote.path)}` } };
  const config = { dir: newMachine(), store: storeDir, connectors: { repo }, checks };
  expect(accepted(await prepare(head, { config })).merge).toMatchObject({ base });
});

test('the snapshot is the exact tree, whatever attributes say', async () => {
  const { remote, base, prepare } = setUp({ vendor: { mode: '160000', content: 'a'.repeat(40) } });
  const attributes = 'hidden export-ignore\n* text eol=crlf ident export-subst\n';
  const head = remote.commit('work', base, {
    '.gitattributes': attributes,
    hidden: '$Id$ $Format:%H$\n',
    '--all\n\té': '',
    run: { mode: '100755', content: 'x' },
    link: { mode: '120000', content: 'hidden' },
  });
  expect(await contents(accepted(await prepare(head)).digest)).toEqual({
    '.gitattributes': `file ${attributes}`,
    hidden: 'file $Id$ $Format:%H$\n',
    '--all\n\té': 'file ',
    run: 'executable x',
    link: 'symlink hidden',
  });
});

test('a conflict stays a conflict, whatever attributes and the environment say', async () => {
  const { remote, base, prepare } = setUp({ '.gitattributes': '* merge=union\n', a: '1\n' });
  const head = remote.commit('work', base, { a: '2\n' });
  remote.commit('main', base, { a: '3\n' });
  const inherited = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'merge.default', GIT_CONFIG_VALUE_0: 'union' };
  Object.assign(process.env, inherited);
  const result = await prepare(head).finally(() => Object.keys(inherited).forEach((name) => delete process.env[name]));
  expect(result).toMatchObject({ fault: 'conflict', message: expect.stringContaining('"a"') });
  expect(await prepare(remote.commit('orphan', INITIAL, { b: '1' }))).toMatchObject({ fault: 'conflict' });
});

test('moving a protected file away counts as changing it, even past the paths that are listed', async () => {
  const { remote, base, prepare } = setUp();
  const padding = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`a/${index}`, '']));
  const candidate = accepted(await prepare(remote.commit('work', base, { ...padding, 'infra/.env': null, z: 'x' })));
  expect(candidate).toMatchObject({ protectedChanged: true, changedCount: 102, changed: Object.keys(padding).sort() });
});

test('a commit counts only while a branch of the remote has it', async () => {
  const { remote, base, prepare } = setUp();
  const first = remote.commit('work', base, { 'src/a': '2' });
  const head = remote.commit('work', first, { 'src/a': '3' });
  expect(await prepare(first, { source: 'work' })).toMatchObject({ fault: 'source_moved', head });
  expect(await prepare(first)).toMatchObject({ ok: true });
  remote.run(['update-ref', '-d', 'refs/heads/work']);
  expect(await prepare(first)).toMatchObject({ fault: 'unknown_commit' });
  expect(await prepare(first, { source: 'work' })).toMatchObject({ fault: 'source_moved' });
});

test('what could never be checked and merged is invalid, but an outage throws', async () => {
  const { remote, base, prepare } = setUp();
  const submodule = remote.commit('sub', base, { vendor: { mode: '160000', content: 'a'.repeat(40) } });
  const blob = remote.run(['rev-parse', `${base}:README`]);
  const tree = remote.run(['mktree'], `100644 blob ${blob}\t.GIT\n`);
  const identity = ['-c', 'user.name=A', '-c', 'user.email=a@example.com'];
  const unsafe = remote.run([...identity, 'commit-tree', '-p', base, '-m', 'x', tree]);
  remote.run(['update-ref', 'refs/heads/unsafe', unsafe]);
  const refused = await Promise.all([
    prepare(base),
    prepare(submodule),
    prepare(unsafe),
    prepare('main~1'),
    prepare(base, { base: '--all' }),
    prepare(base, { base: 'gone' }),
    prepare(base, { submission: { snapshot: await storeFiles(store, {}) } }),
  ]);
  const reasons = ['already contains', 'submodule', '.git', 'full commit id', 'branch name', 'not exist', 'kind'];
  expect(refused).toMatchObject(reasons.map((text) => ({ fault: 'invalid', message: expect.stringContaining(text) })));
  renameSync(remote.path, `${remote.path}-away`);
  await expect(prepare(submodule)).rejects.toThrow('no repository');
});

test('a repair may follow a moved base, but cannot revert or smuggle behind it', async () => {
  const { remote, base, prepare } = setUp();
  const work = { 'src/a': 'broken', 'test/new': 'strict' };
  const failedHead = remote.commit('work', base, work);
  const failed = accepted(await prepare(failedHead));
  const repair = async (parent: string, changes: Changes, dir?: string) => {
    const head = remote.commit('work', parent, { ...changes, 'src/a': 'fixed' });
    const result = await prepare(head, { failed: failed.digest, failedMerge: failed.merge }, dir);
    return result.ok ? 'ok' : `${result.fault} ${/Restore (.*)\./.exec(result.message)?.[1]}`;
  };
  expect(await repair(failedHead, {})).toBe('ok');
  expect(await repair(failedHead, { 'test/new': 'lax' })).toBe('outside_repair_paths "test/new"');

  const moved = remote.commit('main', base, { README: '2' });
  expect(await repair(failedHead, {})).toBe('ok');
  expect(await repair(moved, work, newMachine())).toBe('ok');
  expect(await repair(moved, {})).toBe('outside_repair_paths "test/new"');
  expect(await repair(moved, { ...work, README: '1' })).toBe('outside_repair_paths "README"');
  expect(await repair(moved, { ...work, extra: '1' })).toBe('outside_repair_paths "extra"');

  const conflicting = remote.commit('main', moved, { 'test/new': 'theirs' });
  expect(await repair(conflicting, {})).toBe('outside_repair_paths "test/new"');
});

test('with files, every path counts as changed, and a repair is held to its paths', async () => {
  const { prepare } = setUp();
  const filesStep: Step = { ...step, candidate: { type: 'files', repairPaths: ['src/**'] } };
  const submit = (snapshot: string, failed?: string) =>
    prepare('', { step: filesStep, submission: { snapshot }, failed });
  const digest = await storeFiles(store, { 'infra/a': '1', 'src/a': '1' });
  expect(accepted(await submit(digest))).toMatchObject({ digest, changedCount: 2, protectedChanged: true });
  expect(await submit(await storeFiles(store, { 'infra/a': '1', 'src/b': '2' }), digest)).toMatchObject({ ok: true });
  expect(await submit(await storeFiles(store, { 'src/a': '1' }), digest)).toMatchObject({
    fault: 'outside_repair_paths',
  });
  const unknownCheck = { step: { ...filesStep, checks: ['constructor'] }, submission: { snapshot: digest } };
  await expect(prepare('', unknownCheck)).rejects.toThrow('the check "constructor"');
});
