/** Makes a submission exact: the snapshot that checks run on, and what approvals need to know of it. */
import { openMirror, remoteOf } from '../connectors/git/mirror.js';
import { homeOf } from '../connectors/settings.js';
import type { Candidate, Merge, Snapshot, Submission } from '../model/candidate.js';
import type { Config } from '../model/config.js';
import type { Step } from '../model/definition.js';
import { own } from '../model/json.js';
import { MAX_LISTED_CHANGES } from '../model/limits.js';
import { bindCheck, differingPaths, matcher, namePaths } from '../policies/snapshots.js';
import {
  prepareCommit,
  repairedPaths,
  unprepared,
  type Contents,
  type Unprepared,
  type Workspace,
} from './git/candidate.js';
import type { Store } from './store.js';

export interface CandidateRequest {
  config: Config;
  store: Store;
  step: Step;
  /** The rendered names of the step's branches. */
  base?: string;
  source?: string;
  submission: Submission;
  /** The digest of the candidate whose check failed. */
  failed?: string;
  /** That candidate's merge. Without it, what the base has changed since counts as part of the repair. */
  failedMerge?: Merge;
  signal: AbortSignal;
}

export type Preparation =
  { ok: true; candidate: Omit<Candidate, 'authors' | 'runners'>; authors: string[] } | Unprepared;

/** A definition can outlive the config that it was checked against. That is for an operator to mend, not the agent. */
function missing(what: string, step: Step): Error {
  return new Error(`Step "${step.id}" needs ${what}, which the orchestrator's surety.yaml lacks. Add it there.`);
}

async function openWorkspace({ config, store, step, signal }: CandidateRequest): Promise<Workspace> {
  const connector = own(config.connectors, step.connector);
  if (connector?.type !== 'git') throw missing(`the git connector "${step.connector}"`, step);
  const remote = remoteOf(connector, 'write', homeOf(connector, config).dir);
  return { mirror: await openMirror(remote, signal), store, storeDir: config.store };
}

async function readSubmission(request: CandidateRequest): Promise<Contents | Unprepared> {
  const { step, submission, base, source } = request;
  if (step.candidate?.type === 'git' && 'commit' in submission) {
    return prepareCommit(await openWorkspace(request), { commit: submission.commit, base, source });
  }
  if (step.candidate?.type === 'files' && 'snapshot' in submission) {
    const snapshot = await request.store.getSnapshot(submission.snapshot);
    return { ok: true, digest: submission.snapshot, changed: snapshot.map((entry) => entry.path), authors: [] };
  }
  return unprepared('invalid', `Step "${step.id}" takes another kind of candidate. See its "candidate".`);
}

async function pathsOutsideRepair(request: CandidateRequest, snapshot: Snapshot, merge?: Merge): Promise<string[]> {
  const { step, store, failed, failedMerge } = request;
  const allowed = step.candidate?.repairPaths;
  if (failed === undefined || allowed === undefined) return [];
  const replayed =
    merge && failedMerge && merge.base !== failedMerge.base
      ? await repairedPaths(await openWorkspace(request), failedMerge, merge)
      : undefined;
  const isAllowed = matcher(allowed);
  return (replayed ?? differingPaths(await store.getSnapshot(failed), snapshot)).filter((path) => !isAllowed(path));
}

function bindChecks({ config, step }: CandidateRequest, snapshot: Snapshot): Candidate['checks'] {
  return step.checks.map((name) => {
    const check = own(config.checks, name);
    if (!check) throw missing(`the check "${name}"`, step);
    return bindCheck(name, check, snapshot);
  });
}

/** Gives the same answer, on any orchestrator, for as long as the branches and the config stay put. An outage throws. */
export async function prepareCandidate(request: CandidateRequest): Promise<Preparation> {
  const contents = await readSubmission(request);
  if (!contents.ok) return contents;
  const { digest, merge, changed, authors } = contents;
  const snapshot = await request.store.getSnapshot(digest);
  const outside = await pathsOutsideRepair(request, snapshot, merge);
  if (outside.length > 0) {
    const message = `After a failed check, only the step's "repairPaths" may change. Restore ${namePaths(outside)}.`;
    return unprepared('outside_repair_paths', message);
  }
  const candidate = {
    digest,
    ...(merge && { merge }),
    changed: changed.slice(0, MAX_LISTED_CHANGES),
    changedCount: changed.length,
    protectedChanged: changed.some(matcher(request.step.approval?.paths ?? [])),
    checks: bindChecks(request, snapshot),
  };
  return { ok: true, candidate, authors };
}
