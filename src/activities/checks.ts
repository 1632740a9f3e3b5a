/** The orchestrator's side of candidates and checks. */
import type { Context } from '../calls/context.js';
import { prepareCandidate, type Preparation } from '../checks/candidates.js';
import { openStore } from '../checks/store.js';
import { readEntries, type Log } from '../ledger/log.js';
import { byId, found, mustFind } from '../model/json.js';
import type { Envelope } from '../model/proof.js';
import type { View } from '../model/view.js';
import { candidateIsLive, decidePreparation, isOnOrder, orderFor } from '../policies/candidates.js';
import { checkReport } from '../policies/kernel/checks.js';
import { sameValue } from '../policies/kernel/digest.js';
import { bind, stepFacts } from '../policies/kernel/facts.js';
import { render } from '../policies/kernel/references.js';
import { standingOf, type Standing } from '../policies/kernel/standing.js';
import { holdChange } from '../policies/sending.js';
import { openRecord } from '../proof/artifacts.js';
import { isEnvelope } from '../proof/envelope.js';
import { settleNow } from './adoption.js';
import { change, move, peek } from './move.js';

const PREPARE_TIMEOUT_MS = 10 * 60_000;

/**
 * Works out again what a step's submission amounts to, since a branch or a check may have changed.
 * Returns a view where that has changed anything or could not be done, and the caller must then stop.
 */
export async function refreshCandidate(
  context: Context,
  workflowId: string,
  seen: Log,
  standing: Standing,
): Promise<View | undefined> {
  const { id, submission } = standing.step;
  if (!submission || !candidateIsLive(seen.state, standing)) return undefined;
  let prepared: Preparation;
  try {
    prepared = await prepareFor(context, seen, standing);
  } catch (error) {
    const message = `The candidate could not be prepared. ${error instanceof Error ? error.message : ''}`.trim();
    return change(context, workflowId, ({ state, append }) => {
      if (state.status === 'OPEN')
        append(holdChange(mustFind(state.steps, id), { step: id, code: 'CONNECTOR_UNAVAILABLE', message }));
    });
  }
  const runners = [...context.keys.keyring().values()].filter(
    ({ role, status }) => role === 'runner' && status !== 'compromised',
  );
  const { view, result: changed } = await move(context, workflowId, {
    decide({ state, vault, nowMs, append }) {
      const step = mustFind(state.steps, id);
      const authors = prepared.ok ? prepared.authors.map((author) => vault.fingerprint(author, 'personal')) : [];
      const exact = prepared.ok
        ? { ...prepared, candidate: { ...prepared.candidate, authors, runners: runners.map(({ kid }) => kid).sort() } }
        : prepared;
      const drafts = decidePreparation(state, step, submission.seq, exact, nowMs);
      // The gate lifts its own holds.
      append([...(standing.intent || state.status !== 'OPEN' ? [] : holdChange(step, undefined)), ...drafts]);
      return drafts.length > 0;
    },
  });
  return changed ? view : undefined;
}

function prepareFor({ config }: Context, { state, vault, nowMs }: Log, { step, spec }: Standing): Promise<Preparation> {
  const template = { base: spec.candidate?.base ?? null, source: spec.candidate?.source ?? null };
  const sealed = bind(template, stepFacts(state, step, nowMs));
  const bindings = sealed && vault.openAll(sealed);
  if (!bindings) throw new Error('A fact that names one of its branches is missing.');
  const { base, source } = render(template, bindings, (_field, text) => text);
  return prepareCandidate({
    config,
    store: openStore(config.store),
    step: spec,
    submission: found(step.submission, 'submission').submission,
    base: typeof base === 'string' ? base : undefined,
    source: typeof source === 'string' ? source : undefined,
    failed: step.failedCandidate?.digest,
    failedMerge: step.failedCandidate?.merge,
    signal: AbortSignal.timeout(PREPARE_TIMEOUT_MS),
  });
}

async function refresh(context: Context, workflowId: string, stepId: string): Promise<View | undefined> {
  const seen = await peek(context, workflowId);
  const step = byId(seen.state.steps, stepId);
  return step && refreshCandidate(context, workflowId, seen, standingOf(seen.state, step, seen.nowMs));
}

export async function prepare(context: Context, workflowId: string, stepId: string): Promise<View> {
  return (await refresh(context, workflowId, stepId)) ?? settleNow(context, workflowId);
}

/** `target` is `STEP/CHECK`. The order is signed, since the runner cannot ask the ledger. */
export async function orderCheck(
  context: Context,
  workflowId: string,
  target: string,
): Promise<{ view: View; order: Envelope | null }> {
  const [stepId = '', check = ''] = target.split('/');
  const stopped = await refresh(context, workflowId, stepId);
  if (stopped) return { view: stopped, order: null };
  const { view, result } = await move(context, workflowId, {
    async decide(log, _locked, db) {
      const step = byId(log.state.steps, stepId);
      const ordered = step && orderFor(log.state, standingOf(log.state, step, log.nowMs), check);
      if (!ordered) return undefined;
      log.append(ordered.drafts);
      const entries = ordered.drafts.length > 0 ? log.added : await readEntries(db, log.row);
      return entries.find(({ event }) => event.type === 'check_ordered' && sameValue(event.data, ordered.order))
        ?.artifact;
    },
  });
  return { view, order: result ?? null };
}

export function recordStall(context: Context, workflowId: string, target: string): Promise<View> {
  const [stepId = '', check = ''] = target.split('/');
  return change(context, workflowId, ({ state, append }) => {
    const step = byId(state.steps, stepId);
    if (
      state.status !== 'OPEN' ||
      !step ||
      step.stalled.includes(check) ||
      checkReport(step, check).state !== 'RUNNING'
    )
      return;
    append([{ type: 'check_stalled', data: { step: stepId, check } }]);
  });
}

/** Anyone who reaches Temporal can answer for the runner, so only its signature counts. */
export async function recordCheck(context: Context, workflowId: string, envelope: unknown): Promise<View> {
  const record = openRecord(envelope, context.keys.keyring());
  if (!record || !isEnvelope(envelope)) {
    context.logger.warn(
      { obligation: workflowId },
      `A check result for "${workflowId}" was ignored: no trusted runner signed it.`,
    );
    return settleNow(context, workflowId);
  }
  // First, so that a result about overtaken bytes never reads as a pass.
  await refresh(context, workflowId, record.order.step);
  return change(context, workflowId, (log) => {
    if (isOnOrder(log.state, record)) log.appendSigned({ type: 'check_recorded', data: record }, envelope);
  });
}
