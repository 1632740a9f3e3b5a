import type { CheckReport, CommitmentReport, EffectReport, ObligationStatus, StepReport } from '../../model/answers.js';
import type { Blocker } from '../../model/codes.js';
import type { Difference } from '../../model/finding.js';
import { describeErasure } from '../../views/erasure.js';
import { indented, lines, oneLine, section, table, toJson } from '../text.js';
import { formatCaveats } from './caveats.js';

export function formatStatus(status: ObligationStatus): string {
  const { ending, leftStanding = [], undeliveredNotices, refusals } = status;
  const notices = undeliveredNotices.map((it) => [
    it.to,
    `${it.attempts} ${it.attempts === 1 ? 'try' : 'tries'}`,
    it.message,
    it.detail ?? '',
  ]);
  const refused = refusals.map((it) => [it.at, it.by, it.call, it.code, it.message]);
  return lines(
    `${status.id} (${status.kind}): ${status.status}`,
    table(
      [
        ...(status.title === undefined ? [] : [['title', status.title]]),
        ['deadline', status.deadline],
        ['agent', `${status.agent ?? 'none'} (epoch ${status.epoch})`],
        ...(ending ? [['ending', `${ending.outcome} by ${ending.by}: ${ending.reason}`]] : []),
        ...(status.erased ? [['erased', describeErasure(status.erased)]] : []),
      ],
      '  ',
    ),
    section('Left standing', indented(leftStanding.map(({ message }) => message))),
    section('Steps', table(status.steps.map(stepRow), '  ')),
    section(
      'Effects',
      status.steps
        .flatMap(({ effect }) =>
          effect ? describeEffect(effect).map((line, index) => `${index === 0 ? '  ' : '    '}${oneLine(line)}`) : [],
        )
        .join('\n'),
    ),
    section('Findings', status.steps.flatMap(findings).join('\n')),
    formatCaveats(status.caveats),
    section('Commitments', formatCommitments(status)),
    section('Blockers', formatBlockers(status.blockers)),
    section('Undelivered notices', table(notices, '  ')),
    section('Refused messages', table(refused, '  ')),
  );
}

export function describeEffect(effect: EffectReport): string[] {
  const { send, connector, key, request } = effect;
  return [
    `send ${send} to ${connector}, under the key ${key}`,
    `request: ${toJson(request)}`,
    ...describeReply(effect),
  ];
}

/** A status such as 409 is a refusal at one provider, and a request still in progress at another. */
export function describeReply({ connector, reply }: EffectReport): string[] {
  if (!reply) return ['reply: none'];
  const status = reply.class === 'unknown' ? /^HTTP (4\d\d)/.exec(reply.summary)?.[1] : undefined;
  const hint = `If this provider promises that it writes nothing when it answers so, tell later calls under "replies" of "${connector}": { status: ${String(status)}, class: rejected }`;
  return [`reply: ${reply.class}, ${reply.summary}`, ...(status ? [hint] : [])];
}

export function formatBlockers(blockers: Blocker[]): string {
  return blockers
    .map(({ code, step, message, next }) =>
      lines(`  ${code}${step ? ` (${step})` : ''}: ${oneLine(message)}`, `    next: ${oneLine(next)}`),
    )
    .join('\n');
}

export function formatCommitments(of: Pick<ObligationStatus, 'commitments' | 'proposedDeadline'>): string {
  const proposed = of.proposedDeadline;
  return lines(
    of.commitments.map(formatCommitment).join('\n'),
    proposed &&
      `  (deadline) revision ${proposed.revision} by ${oneLine(proposed.by)} awaits an operator: ` +
        `${proposed.deadline} because ${toJson(proposed.reason)}`,
  );
}

function formatCommitment(commitment: CommitmentReport): string {
  const { id, peer, status, revision, terms, due, verdict, directive, proposal } = commitment;
  return lines(
    `  ${id} to ${peer}: ${status}, revision ${revision}, ${toJson(terms)} by ${due}`,
    verdict && `    ${verdict}: ${oneLine(directive ?? '')}`,
    proposal &&
      `    revision ${proposal.revision} by ${oneLine(proposal.by)} awaits the ${proposal.to}: ` +
        `${toJson(proposal.terms)} by ${proposal.due} because ${toJson(proposal.reason)}`,
  );
}

function stepRow({ id, state, verdict, reason }: StepReport): string[] {
  return [id, state, verdict ? `${verdict} (${reason ?? ''})` : ''];
}

export function describeDifference({ field, op, expected, observed }: Difference): string {
  const wanted = `${op === 'eq' ? '' : `${op} `}${toJson(expected)}`;
  return `${field} should be ${wanted}, and is ${observed === undefined ? 'missing' : toJson(observed)}`;
}

function findings({ id, differences = [], unresolved = [], checks = [], providerSaid }: StepReport): string[] {
  return [
    ...(providerSaid ? [`the provider said ${providerSaid}`] : []),
    ...differences.map(describeDifference),
    ...unresolved.map((send) => `send ${send} may still land`),
    ...checks.map(
      (it) =>
        `check ${it.check} is ${it.state}${it.cost ? ` (${formatCost(it.cost)})` : ''}${it.detail ? `: ${it.detail}` : ''}`,
    ),
  ].map((finding) => `  ${id}: ${oneLine(finding)}`);
}

export function formatCost({ wallMs, cpuMs }: NonNullable<CheckReport['cost']>): string {
  return `${wallMs} ms, CPU time ${cpuMs === null ? 'unknown' : `${cpuMs} ms`}`;
}

export function formatPaused(paused: string[]): string {
  if (paused.length === 0) return 'Nothing is paused.';
  return `New effects are paused for: ${paused.map((name) => (name === '*' ? 'all connectors' : name)).join(', ')}.`;
}
