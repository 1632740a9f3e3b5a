import type { ApprovalRequest } from '../model/answers.js';
import type { Condition } from '../model/definition.js';
import { OWN_ACTION } from '../model/events.js';
import { isoTime, type Json } from '../model/json.js';
import type { Principal } from '../model/principal.js';
import type { State, StepState } from '../model/state.js';
import type { Approval } from '../policies/kernel/approvals.js';
import { checkReports } from '../policies/kernel/checks.js';
import { sameValue } from '../policies/kernel/digest.js';
import { actionOf } from '../policies/kernel/intent.js';
import { mapValues, render } from '../policies/kernel/references.js';
import type { Standing } from '../policies/kernel/standing.js';
import { isCall } from '../policies/kernel/steps.js';
import type { Vault } from '../policies/vault.js';
import { OPERATORS } from './report/effects.js';
import { mask } from './report/markup.js';
import { titleOf } from './tools.js';

/** Exactly what an approver is asked about. */
export function approvalRequest(
  state: State,
  { step, spec }: Standing,
  approval: Approval,
  vault: Vault,
  reader: Principal,
): ApprovalRequest {
  const { action, connector, request } = approval.intent;
  const { candidate } = step;
  return {
    obligation: state.id,
    title: titleOf(state),
    step: step.id,
    action,
    subject: approval.subject,
    connector,
    target: approval.target,
    request: render(
      actionOf(spec, action).effect,
      mapValues(request.bindings, (value) => vault.reveal(value)),
    ),
    candidate: candidate && {
      digest: candidate.digest,
      merge: candidate.merge,
      changed: candidate.changed,
      changedCount: candidate.changedCount,
    },
    checks: checkReports(step, spec),
    needed: approval.spec.count,
    approvedBy: approval.approvedBy,
    about: reader.role === 'agent' ? undefined : about(state, step, approval, vault),
  };
}

function about(state: State, step: StepState, approval: Approval, vault: Vault): ApprovalRequest['about'] {
  const { args, request } = approval.intent;
  const shown = (value: Json): Json =>
    Object.values(request.bindings).some((sent) => sameValue(sent, value)) ? vault.reveal(value) : mask(value);
  return {
    kind: state.definition.kind,
    description: state.definition.description,
    agent: isCall(state) ? state.by : state.grant?.agent,
    rule: ruleOf(state, step, approval),
    input: mapValues(state.input, shown),
    args: mapValues(args, shown),
    deadline: isoTime(state.deadlineMs),
  };
}

function ruleOf({ deniedIn }: State, step: StepState, { spec: { when, paths }, intent }: Approval): string {
  const { rejected, candidate, overBudget } = step;
  if (intent.action !== OWN_ACTION) return `It is the repair "${intent.action}", and a repair always needs approval.`;
  if (overBudget) return overBudget.message;
  if (when.length === 0 && paths.length === 0) return 'This step always needs approval.';
  if (candidate?.protectedChanged) return `It changes files that need approval: ${paths.join(', ')}.`;
  if (deniedIn !== undefined) return `An approver rejected an earlier call for the same thing, "${deniedIn}".`;
  if (when.length === 0) return 'An approver rejected an earlier request of this step.';
  const conditions = when.map(describeCondition).join(' and ');
  return `Approval is needed when ${conditions}${rejected ? ', and after a rejection' : ''}.`;
}

function describeCondition({ pointer, op, value, plus, minus }: Condition): string {
  const operands = Object.entries({ [OPERATORS[op]]: value, '+': plus, '−': minus });
  const comparison = operands.flatMap(([sign, it]) => (it === undefined ? [] : `${sign} ${JSON.stringify(it)}`));
  return [pointer.replace(/^\/((input|args)\/)?/, '').replaceAll('/', '.'), ...comparison].join(' ');
}
