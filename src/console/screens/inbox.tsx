/** What needs the signed-in person, most urgent first. */
import type { ApprovalRequest } from '../../model/answers.js';
import { PAGE_SIZE } from '../../model/limits.js';
import type { Identity, NeededRole, OwedEvidence, OwnCommitment } from '../../model/overview.js';
import { call, gather, operates, oversees } from '../api.js';
import { shared, useLive, usePages } from '../live.js';
import { Badge, Empty, Item, Loaded, More, Section, Time, Title, type View } from '../parts.js';
import { linkToObligation } from '../place.js';
import { label, sentence } from '../words.js';
import { awaitsPeer } from './commitments.js';
import { Findings, firstOpenFindings } from './reconciliation.js';

const ROWS = 25;

interface Asked {
  approvals: ApprovalRequest[];
  proposals: OwnCommitment[];
  evidence: OwedEvidence[];
  confirmable: OwnCommitment[];
}

const askedOf = shared(readAsked);

async function readAsked({ role }: Identity): Promise<Asked> {
  const [approvals, commitments, evidence] = await Promise.all([
    role === 'approver' ? call('approvals', {}) : { approvals: [] },
    gather((after) => call('ownCommitments', { open: true, after })),
    gather((after) => call('owedEvidence', { after })),
  ]);
  const open = commitments.pages.flatMap((page) => page.commitments).sort(by(({ due }) => due));
  return {
    approvals: approvals.approvals,
    proposals: open.filter(awaitsPeer),
    evidence: evidence.pages.flatMap((page) => page.evidence).sort(by(({ due }) => due)),
    confirmable: open.filter(({ confirmable, proposal }) => confirmable && !proposal),
  };
}

function by<T>(time: (item: T) => string): (left: T, right: T) => number {
  return (left, right) => time(left).localeCompare(time(right));
}

function sizeOf({ approvals, proposals, evidence }: Asked): number {
  return approvals.length + proposals.length + evidence.length;
}

async function countFindings(me: Identity): Promise<number> {
  return operates(me) ? (await firstOpenFindings(me)).open : 0;
}

export async function countNeeds(me: Identity): Promise<number> {
  if (oversees(me) && !operates(me)) return 0;
  const [stuck, findings, asked] = await Promise.all([
    operates(me) ? call('counts', { needs: 'operator' }) : { total: 0 },
    countFindings(me),
    askedOf(me),
  ]);
  return stuck.total + findings + sizeOf(asked);
}

export function Inbox({ me }: { me: Identity }): View {
  const asked = useLive('asked', () => askedOf(me));
  const findings = useLive('findings', () => countFindings(me)).value;
  return (
    <>
      <Title text="Needs you" lead="The most urgent comes first. This list keeps itself current." />
      {operates(me) && (
        <Waiting roles={['operator']} quiet={!asked.value || sizeOf(asked.value) > 0 || findings !== 0} />
      )}
      {operates(me) && (asked.value ?? !asked.problem) ? (
        asked.value && <AskedOfYou {...asked.value} />
      ) : (
        <Loaded from={asked}>
          {(it) => (
            <>
              {sizeOf(it) === 0 && <AllClear />}
              <AskedOfYou {...it} />
            </>
          )}
        </Loaded>
      )}
      {operates(me) && <Findings me={me} state="open" />}
      {operates(me) && <Waiting roles={['approver', 'peer']} title="Waiting for others" quiet />}
    </>
  );
}

function AllClear(): View {
  return <Empty title="Nothing needs you">Whatever does will show here at once.</Empty>;
}

/** `quiet`: it shows nothing while it has nothing. */
function Waiting({ roles, title, quiet }: { roles: NeededRole[]; title?: string; quiet: boolean }): View {
  const [pages, more] = usePages(roles.join());
  const loading = useLive(roles.join(), () =>
    gather((after) => call('list', { needs: roles, sort: 'urgency', limit: ROWS, after }), pages),
  );
  if (title && !loading.value) return null;
  return (
    <Loaded from={loading}>
      {(found) => {
        const rows = found.pages.flatMap((page) => page.obligations);
        if (rows.length === 0) return quiet ? null : <AllClear />;
        const list = (
          <>
            <ul class="card items">
              {rows.map(({ id, kind, title: heading, agent, needs, deadline }) => (
                <Item
                  key={id}
                  href={linkToObligation(id)}
                  title={heading ?? id}
                  badge={<Badge code={needs?.code} tone={title ? 'plain' : 'doubt'} />}
                  meta={
                    <>
                      {[kind, agent].filter(Boolean).join(' · ')} · deadline <Time at={deadline} />
                    </>
                  }
                >
                  {sentence(needs?.message ?? '')}
                </Item>
              ))}
            </ul>
            <More shown={found.more} onClick={more} />
          </>
        );
        return title ? <Section title={title}>{list}</Section> : list;
      }}
    </Loaded>
  );
}

function AskedOfYou(asked: Asked): View {
  const { approvals, proposals, evidence, confirmable } = asked;
  return (
    <>
      {sizeOf(asked) > 0 && (
        <ul class="card items">
          {approvals.map(({ obligation, title, step, connector, about }) => (
            <Item
              key={`${obligation}/${step}`}
              href={linkToObligation(obligation)}
              title={title ?? obligation}
              badge={<Badge tone="doubt">Approve or reject</Badge>}
              meta={
                about && (
                  <>
                    {about.agent ?? about.kind} · {connector} · deadline <Time at={about.deadline} />
                  </>
                )
              }
            >
              {about && sentence(about.rule)}
            </Item>
          ))}
          {proposals.map((it) => (
            <CommitmentItem key={`${it.obligation}/${it.id}`} commitment={it} badge="New terms proposed" />
          ))}
          {evidence.map(({ obligation, title, kind, evidence: name, due }) => (
            <Item
              key={`${obligation}/${name}`}
              href={linkToObligation(obligation)}
              title={title ?? obligation}
              badge={<Badge tone="doubt">Evidence owed</Badge>}
              meta={
                <>
                  {kind} · due <Time at={due} />
                </>
              }
            >
              It waits for "{name}" from you.
            </Item>
          ))}
        </ul>
      )}
      {approvals.length >= PAGE_SIZE && <p class="more quiet">More may be waiting. They show as you decide these.</p>}
      {confirmable.length > 0 && (
        <Section title="Yours to confirm" lead="Confirm each of these once it has been kept.">
          <ul class="card items">
            {confirmable.map((it) => (
              <CommitmentItem key={`${it.obligation}/${it.id}`} commitment={it} />
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

function CommitmentItem({ commitment, badge }: { commitment: OwnCommitment; badge?: string }): View {
  const { obligation, title, id, due, terms, proposal } = commitment;
  const words = proposal?.reason ?? (typeof terms === 'string' ? terms : '');
  return (
    <Item
      href={linkToObligation(obligation)}
      title={title ?? obligation}
      badge={badge ? <Badge tone="doubt">{badge}</Badge> : <Badge code="open" />}
      meta={
        <>
          {label(id)} · due <Time at={due} />
        </>
      }
    >
      {sentence(words)}
    </Item>
  );
}
