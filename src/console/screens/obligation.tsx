/** One obligation, live: what holds it up, what was meant, claimed and seen, and all that has happened. */
import { useRef } from 'preact/hooks';
import type { Blocker } from '../../model/codes.js';
import type { LedgerEvent } from '../../model/events.js';
import { byId, isoTime } from '../../model/json.js';
import type { Identity } from '../../model/overview.js';
import { effectsSection, sendCards, type SendCard } from '../../views/report/effects.js';
import { MEANINGS } from '../../views/report/meanings.js';
import { successionsSection } from '../../views/report/successions.js';
import { timelineSection } from '../../views/report/timeline.js';
import { describeEvent } from '../../views/story.js';
import { actionsOfBlocker, allActions, type Subject } from '../actions.js';
import { call, operates } from '../api.js';
import { ActionButton, ActionMenu, Failure, useWork } from '../dialog.js';
import { useLive } from '../live.js';
import { confirmFulfilment } from '../negotiation.js';
import { Badge, Caveats, Facts, FromReport, Loaded, Note, Section, Time, Title, Value, type View } from '../parts.js';
import { linkTo } from '../place.js';
import { CheckBadge, saveProof, useProofCheck } from '../proofs.js';
import { clean, label, sentence, toneOf } from '../words.js';
import { Checks } from './approval.js';
import { Commitment } from './commitments.js';
import { Graph } from './graph.js';
import { Notes } from './notes.js';
import { Calls } from './rows.js';

/** The log only grows, so only what follows `known` is read. */
async function readLog(id: string, known: LedgerEvent[]): Promise<LedgerEvent[]> {
  const { events } = await call('events', { id, after: known.at(-1)?.seq });
  return events.length === 0 ? known : readLog(id, [...known, ...events]);
}

/** The verifier keeps looking at a step that is stuck. Of a run of equal findings, the first and the last are enough. */
function withoutRepeats(events: LedgerEvent[]): LedgerEvent[] {
  const told = events.map((event) => event.type === 'attested' && describeEvent(event));
  return events.filter((_, at) => !told[at] || told[at] !== told[at - 1] || told[at] !== told[at + 1]);
}

export function openingOf([first]: LedgerEvent[]): LedgerEvent<'opened'> {
  if (first?.type !== 'opened') throw new Error('The log does not begin with its opening.');
  return first;
}

export function Obligation({ id, me }: { id: string; me: Identity }): View {
  const log = useRef<LedgerEvent[]>([]);
  const loading = useLive(id, async () => {
    // The log is read last, so that it shows at least the sends that the blockers speak of.
    const [status, why] = await Promise.all([call('status', { id }), call('why', { id })]);
    log.current = await readLog(id, log.current);
    const isPeer = status.commitments.some(({ peer }) => peer === me.name);
    const own = isPeer ? (await call('concerns', { id })).commitments : [];
    return { status, why, own, events: log.current };
  });
  return (
    <Loaded from={loading} title={id}>
      {({ status, why, own, events }) => {
        const opening = openingOf(events);
        const { definition, input } = opening.data;
        const subject = { status, definition, me: me.name };
        const cards = sendCards(definition, events);
        const atStake = ({ step }: Blocker): SendCard | undefined => cards.findLast((card) => card.step === step);
        const { blockers, commitments, steps } = status;
        const shownAbove = blockers.map(atStake);
        return (
          <>
            <Summary subject={subject} opening={opening} me={me} />
            {blockers.map((blocker, index) => (
              <Holdup
                key={`${blocker.code}/${blocker.step ?? blocker.message}`}
                blocker={blocker}
                card={shownAbove.indexOf(shownAbove[index]) === index ? shownAbove[index] : undefined}
                subject={subject}
                me={me}
              />
            ))}
            <Section title="Steps">
              <Graph nodes={why.nodes} status={status.status} />
              {steps.some(({ checks }) => checks) && (
                <div class="card padded stack">
                  <Checks checks={steps.flatMap(({ checks = [] }) => checks)} />
                </div>
              )}
            </Section>
            <Calls job={id} />
            <FromReport part={effectsSection(cards.filter((card) => !shownAbove.includes(card)))} />
            {commitments.length > 0 && (
              <Section title="Commitments">
                {commitments.map((it) => (
                  <Commitment
                    key={it.id}
                    commitment={it}
                    actions={byId(own, it.id)?.confirmable ? [confirmFulfilment(id, it)] : []}
                  >
                    To {it.peer}. {sentence(it.directive ?? '')}
                  </Commitment>
                ))}
              </Section>
            )}
            <FromReport part={successionsSection(events)} />
            {operates(me) && status.status === 'OPEN' && events.some(({ type }) => type === 'noted') && (
              <Notes id={id} />
            )}
            {Object.keys(input).length > 0 && (
              <Section title="Input">
                <div class="card padded">
                  <Value value={input} />
                </div>
              </Section>
            )}
            <FromReport part={timelineSection(withoutRepeats(events))} />
            <Proof id={id} seq={events.length} />
          </>
        );
      }}
    </Loaded>
  );
}

function Summary({ subject, opening, me }: { subject: Subject; opening: LedgerEvent<'opened'>; me: Identity }): View {
  const { id, kind, status, agent, epoch, deadline, ending, caveats, undeliveredNotices, title } = subject.status;
  const { job } = opening.data;
  const found = useRef<string>();
  const runUrl = useLive(id, async () => (found.current ??= (await call('runLink', { id })).url ?? undefined)).value;
  const failed = undeliveredNotices.filter(({ detail }) => detail !== undefined);
  return (
    <>
      <Title
        text={title ?? id}
        above={
          <>
            <a href={linkTo('obligations', { kind })}>{kind}</a> · {id}
          </>
        }
      >
        {runUrl && (
          <a class="button" href={runUrl} target="_blank" rel="noreferrer">
            Open in Temporal
          </a>
        )}
        {operates(me) && <ActionMenu name="Actions" actions={allActions(subject)} />}
      </Title>
      <div class={`card padded stack edged ${toneOf(status)}`}>
        <Facts
          facts={[
            ['Status', <Badge code={status} />],
            ['Agent', !subject.definition.tool && (agent ? `${agent}${epoch > 1 ? `, epoch ${epoch}` : ''}` : 'None')],
            ['Opened', <Time at={isoTime(opening.atMs)} exact />],
            [subject.definition.tool ? 'Called by' : 'By', opening.data.by],
            ['Job', job && <a href={linkTo('obligations', { job })}>{clean(job)}</a>],
            ['Deadline', <Time at={deadline} exact />],
          ]}
        />
        {status !== 'OPEN' && <p>{MEANINGS[status]}</p>}
        {ending && (
          <p>
            {status === 'OPEN' && `It is ending as ${label(ending.outcome).toLowerCase()}. `}
            {ending.by}: “{clean(ending.reason)}”
          </p>
        )}
        {subject.status.leftStanding?.map(({ message }) => (
          <Note tone="bad">
            <b>Left standing.</b> {sentence(message)}
          </Note>
        ))}
        <Caveats caveats={caveats} />
        {failed.map(({ to, detail = '' }) => (
          <Note tone="doubt">
            A notice to {to} was not delivered: {clean(detail)}
          </Note>
        ))}
      </div>
    </>
  );
}

/** A blocker, over the send that it is about, with the safe actions beneath. */
function Holdup({
  blocker,
  card,
  subject,
  me,
}: {
  blocker: Blocker;
  card?: SendCard;
  subject: Subject;
  me: Identity;
}): View {
  const { code, message, next, needsPerson, actions } = blocker;
  const offered = operates(me) ? actionsOfBlocker(subject, blocker) : [];
  const answered = byId(subject.status.commitments, actions.find((it) => it.call === 'answer')?.commitment ?? '');
  const said = byId(subject.status.steps, blocker.step ?? '')?.providerSaid;
  const isResumable = operates(me) && code === 'PAUSED';
  return (
    <section class={`card holdup edged ${needsPerson ? toneOf(code, 'doubt') : 'plain'}`} aria-label={label(code)}>
      <header>
        <h2>{label(code)}</h2>
        <p>{sentence(message)}</p>
        {said && <p class="quiet">The provider said {clean(said)}</p>}
        {operates(me) && needsPerson && actions.length === 0 && <p class="quiet">Next: {clean(next)}</p>}
      </header>
      {card && <FromReport part={card.markup} />}
      {answered && offered.length > 0 && <Commitment commitment={answered} />}
      {(offered.length > 0 || isResumable) && (
        <div class="foot buttons wide">
          {offered.map((action) => (
            <ActionButton action={action} />
          ))}
          {isResumable && (
            <a class="button" href={linkTo('connectors')}>
              See the pauses
            </a>
          )}
        </div>
      )}
    </section>
  );
}

function Proof({ id, seq }: { id: string; seq: number }): View {
  const checking = useProofCheck(id, String(seq));
  const check = checking.value;
  const { failure, start } = useWork();
  return (
    <Section
      title="Proof"
      lead="Checked by this server, with its keys. To rely on it, export it and run surety verify with keys that you trust."
    >
      <div class="card padded stack">
        <div class="spread">
          <CheckBadge from={checking} />
          <button onClick={() => start(() => saveProof(id))}>Export proof</button>
        </div>
        <Failure text={failure} />
        {check?.ok === false && <p>{clean(check.message)}</p>}
        {check?.ok && (
          <ul>
            {check.checked.map((line) => (
              <li>{line}</li>
            ))}
          </ul>
        )}
      </div>
    </Section>
  );
}
