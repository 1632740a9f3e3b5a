import type { ApprovalRequest } from '../../model/answers.js';
import { describeTarget } from '../../model/target.js';
import { indented, lines, oneLine, section, table, toJson } from '../text.js';
import { formatCost } from './status.js';

/** All that the decision binds. The request is never shortened. */
export function formatApproval(approval: ApprovalRequest): string {
  const { obligation, step, action, connector, subject, request, candidate, checks, needed, approvedBy } = approval;
  const { title, about } = approval;
  const facts = [
    ...(about?.agent === undefined ? [] : [['asked by', about.agent]]),
    ...(about
      ? [
          ['why', about.rule],
          ['input', toJson(about.input)],
        ]
      : []),
    ['connector', connector],
    ...(approval.target ? [['target', describeTarget(approval.target)]] : []),
    ['approvals', `${approvedBy.length} of ${needed} ${approvedBy.join(', ')}`],
    ['subject', subject],
    ...(candidate ? [['candidate', candidate.digest], ...Object.entries({ ...candidate.merge })] : []),
  ];
  const results = checks.map(({ check, state, cost }) => [check, state, cost ? formatCost(cost) : '']);
  return lines(
    title !== undefined && `To approve: ${oneLine(title)}`,
    `${obligation}, step ${step}, action ${action}`,
    table(facts, '  '),
    section('Request', toJson(request, 2).replace(/^/gm, '  ')),
    candidate && section('Changed files', formatChanges(candidate.changed, candidate.changedCount)),
    section('Checks', table(results, '  ')),
  );
}

function formatChanges(paths: string[], count: number): string {
  const more = count > paths.length && `  and ${count - paths.length} more`;
  return lines(indented(paths), more);
}
