/** Those whom a definition waits for, but who do not exist. */
import type { Blocker } from '../model/codes.js';
import { HOLDER, type ApprovalSpec, type Definition } from '../model/definition.js';
import type { Draft } from '../model/events.js';
import type { Principal } from '../model/principal.js';
import { mayApprove } from './approvals.js';
import { budgetApprovals } from './budgets.js';
import { isActive } from './callers.js';
import type { Standing } from './kernel/standing.js';
import { tellOperators } from './planning/notices.js';
import { remedy } from './planning/remedies.js';
import { describeAddressee } from './planning/sentinel.js';

interface Lack {
  message: string;
  next: string;
}

export function hasAddressees(definition: Definition): boolean {
  return definition.evidence.some(({ from }) => from !== HOLDER) || approvalsIn(definition).length > 0;
}

function approvalsIn(definition: Definition): { asker: string; approval: ApprovalSpec }[] {
  return [
    ...definition.steps.flatMap(({ id, approval }) => (approval ? [{ asker: `Step "${id}"`, approval }] : [])),
    ...[definition, ...definition.steps].flatMap(budgetApprovals).map((approval) => ({ asker: 'A budget', approval })),
  ];
}

/** A notice and no refusal, since they may yet be registered in time. */
export function reportMissingAddressees(definition: Definition, principals: Principal[]): Draft[] {
  const active = principals.filter((it) => isActive(it) && it.role !== 'auditor');
  const lacks = [...missingSources(definition, active), ...missingApprovers(definition, active)];
  if (lacks.length === 0) return [];
  const commands = [...new Set(lacks.map(({ next }) => next))].join('; ');
  const next = `${commands}. If a name is misspelt, cancel this obligation and correct the definition.`;
  return [tellOperators('addressees', lacks.map(({ message }) => message).join(' '), next)];
}

function missingSources({ evidence }: Definition, active: Principal[]): Lack[] {
  return evidence
    .filter(({ from }) => from !== HOLDER && !active.some(({ name }) => name === from))
    .map(({ id, from }) => ({
      message: `The evidence "${id}" is owed by "${from}", but no active principal has that name.`,
      next: `surety principal add ${from} --role peer`,
    }));
}

function missingApprovers(definition: Definition, active: Principal[]): Lack[] {
  return approvalsIn(definition).flatMap(({ asker, approval }) => {
    const { group, reviewer, count } = approval;
    const able = active.filter((principal) => mayApprove(approval, principal)).length;
    if (able >= count) return [];
    const who = describeAddressee(
      group === undefined ? { to: 'reviewers', name: String(reviewer) } : { to: 'group', name: group },
    );
    const message = `${asker} asks for approval from ${who}: it takes ${String(count)}, and ${String(able)} can give it.`;
    return [{ message, next: addingApprover(approval) }];
  });
}

function addingApprover({ group, reviewer }: ApprovalSpec): string {
  return group === undefined
    ? `surety agent add NAME --can ${String(reviewer)}`
    : `surety principal add NAME --role approver --group ${group}`;
}

/** An approval that too few can give offers no `approve`, but the command that adds someone. No log knows who exists. */
export function withMissingApprovers<T extends Omit<Blocker, 'needsPerson'>>(
  blockers: T[],
  standings: Standing[],
  principals: Principal[] | undefined,
): T[] {
  return blockers.map((blocker) => {
    const approval = standings.find(({ step }) => step.id === blocker.step)?.approval;
    if (!principals || !approval || blocker.code !== 'AWAITING_APPROVAL') return blocker;
    const { spec, approvedBy } = approval;
    const members = principals.filter((it) => isActive(it) && mayApprove(spec, it)).map(({ name }) => name);
    // An approval outlives the retirement of whoever gave it.
    const lacking = spec.count - new Set([...approvedBy, ...members]).size;
    if (lacking <= 0) return blocker;
    const message = `${blocker.message} Too few can give it, so an operator has to add ${String(lacking)}.`;
    return { ...blocker, message, ...remedy(addingApprover(spec)) };
  });
}
