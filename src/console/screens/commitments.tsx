/** Commitments, with the terms in force and the proposed ones side by side. */
import type { ComponentChildren } from 'preact';
import type { CommitmentReport } from '../../model/answers.js';
import { SYSTEM } from '../../model/events.js';
import type { OwnCommitment } from '../../model/overview.js';
import { call, gather, identity } from '../api.js';
import { ActionButton, type Action } from '../dialog.js';
import { asText } from '../inputs.js';
import { useLive, usePages } from '../live.js';
import { answers, confirmFulfilment } from '../negotiation.js';
import { Badge, Empty, Loaded, More, Time, Title, Value, type View } from '../parts.js';
import { linkToObligation } from '../place.js';
import { clean, label, sentence } from '../words.js';

export function awaitsPeer({ proposal, status }: CommitmentReport): boolean {
  return status === 'open' && proposal?.to === 'peer';
}

export function Commitments(): View {
  const [pages, more] = usePages('commitments');
  const loading = useLive('commitments', () => gather((after) => call('ownCommitments', { after }), pages));
  return (
    <>
      <Title text="Commitments" lead="All that has been promised to you, whichever agent does the work." />
      <Loaded from={loading}>
        {(found) => {
          const all = found.pages
            .flatMap((page) => page.commitments)
            .sort((left, right) => Number(awaitsPeer(right)) - Number(awaitsPeer(left)));
          if (all.length === 0) return <Empty title="No commitments yet">Promises to you will show here.</Empty>;
          return (
            <>
              {all.map((it) => (
                <Own key={`${it.obligation}/${it.id}`} commitment={it} linked />
              ))}
              <More shown={found.more} onClick={more} />
            </>
          );
        }}
      </Loaded>
    </>
  );
}

export function Own({ commitment, linked }: { commitment: OwnCommitment; linked?: boolean }): View {
  const { obligation, title, confirmable } = commitment;
  const confirming = confirmable ? [confirmFulfilment(obligation, commitment)] : [];
  return (
    <Commitment commitment={commitment} actions={awaitsPeer(commitment) ? answers(obligation, commitment) : confirming}>
      {linked && <a href={linkToObligation(obligation)}>{clean(title ?? obligation)}</a>}
    </Commitment>
  );
}

interface Props {
  commitment: CommitmentReport;
  actions?: Action[];
  /** Says what it belongs to. */
  children?: ComponentChildren;
}

export function Commitment({ commitment, actions = [], children }: Props): View {
  const { id, status, revision, terms, due, proposal, peer } = commitment;
  const marked = (changed: boolean, content: ComponentChildren): ComponentChildren =>
    changed ? <ins>{content}</ins> : content;
  return (
    <article class="card" aria-label={`Commitment ${id}`}>
      <header class="spread">
        <div>
          <h2>{label(id)}</h2>
          <p class="quiet">{children}</p>
        </div>
        {proposal ? (
          <Badge tone="doubt">
            Awaiting {proposal.to === 'owner' ? 'the owner' : peer === identity.get()?.name ? 'you' : peer}
          </Badge>
        ) : (
          <Badge code={status} />
        )}
      </header>
      <div class={proposal ? 'columns' : 'columns one'}>
        <div>
          <h3 class="eyebrow">
            {status === 'open' ? 'In force' : 'Last terms'} · revision {revision}
          </h3>
          <div>
            <Value value={terms} />
          </div>
          <p>
            Due <Time at={due} exact />
          </p>
        </div>
        {proposal && (
          <div>
            <h3 class="eyebrow">Proposed · revision {proposal.revision}</h3>
            <div>{marked(asText(terms) !== asText(proposal.terms), <Value value={proposal.terms} />)}</div>
            <p>Due {marked(due !== proposal.due, <Time at={proposal.due} exact />)}</p>
            <p class="quiet">
              {proposal.by === SYSTEM ? 'Surety' : proposal.by}: “{sentence(proposal.reason)}”
            </p>
          </div>
        )}
      </div>
      {actions.length > 0 && (
        <div class="foot buttons wide">
          {actions.map((action, index) => (
            <ActionButton action={action} primary={index === 0 && actions.length > 1} />
          ))}
        </div>
      )}
    </article>
  );
}
