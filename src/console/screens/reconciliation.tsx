/** What reconciliations have found, and how each last went. */
import { MAX_LIST_LENGTH } from '../../model/limits.js';
import type { Identity } from '../../model/overview.js';
import type { FindingReport, ReconciliationSummary, SourceReport } from '../../model/reconciliation.js';
import { describeCounts } from '../../policies/reconciliation/result.js';
import { formatDuration } from '../../policies/time.js';
import { call, gather, mayPause, operates, pause, problemOf } from '../api.js';
import { ActionButton, ActionMenu, Receipt, type Action } from '../dialog.js';
import { REASON } from '../inputs.js';
import { shared, useLive, usePages } from '../live.js';
import {
  Badge,
  Empty,
  Facts,
  Loaded,
  More,
  Section,
  Table,
  Time,
  Title,
  Value,
  type Fact,
  type View,
} from '../parts.js';
import { linkTo, linkToObligation } from '../place.js';
import { saveJson } from '../proofs.js';
import { clean, label, localTime, sentence } from '../words.js';
import { pausing } from './setup.js';

const POLL_MS = 500;
const MAX_POLLS = 60;
const TONES = { clean: 'good', findings: 'bad', inconclusive: 'doubt' } as const;

const readSources = shared(() => call('reconciliations', {}));
export const firstOpenFindings = shared(() => call('findings', { state: 'open' }));

export function Reconciliation({ me }: { me: Identity }): View {
  const loading = useLive('sources', () => readSources(me));
  return (
    <>
      <Title
        text="Reconciliation"
        lead="The verifier lists each provider's records and compares them with the ledger."
      />
      <Loaded from={loading}>
        {({ sources }) =>
          sources.length === 0 ? (
            <Empty title="Nothing is reconciled">Add "reconcile" to a connector or a tool.</Empty>
          ) : (
            <Table
              name="Reconciliations"
              headings={['Listing', 'Latest result', '']}
              rows={sources.map((source) => ({ key: source.name, cells: cellsOf(source, me) }))}
            />
          )
        }
      </Loaded>
      <Findings me={me} state="open" />
      <Findings me={me} state="accounted" />
    </>
  );
}

function cellsOf({ name, connector, everyMs, paused, latest }: SourceReport, me: Identity): (View | string)[] {
  const actions = [
    ...(operates(me) ? [running(name)] : []),
    ...(latest ? [saving(latest)] : []),
    ...(paused && mayPause(me) ? [pausing(true, connector)] : []),
  ];
  return [
    <div>
      <b>{name}</b> {paused && <Badge tone="doubt">Paused</Badge>}
      <p class="quiet small">{everyMs === undefined ? 'Run by hand' : `Every ${formatDuration(everyMs)}`}</p>
    </div>,
    latest ? (
      <div>
        <Badge tone={TONES[latest.outcome]} code={latest.outcome} />{' '}
        {sentence(latest.doubts.join(' ')) || describeCounts(latest.counts)}
        <p class="quiet small">
          <Time at={latest.at} /> · for {localTime(latest.from)} to {localTime(latest.to)}
        </p>
      </div>
    ) : (
      'Never run'
    ),
    <ActionMenu name="Actions" about={`for ${name}`} actions={actions} />,
  ];
}

/** Shows nothing while there are none. */
export function Findings({ me, state }: { me: Identity; state: 'open' | 'accounted' }): View {
  const [pages, more] = usePages(state);
  const isOpen = state === 'open';
  const { value } = useLive(`findings/${state}`, () =>
    gather(
      (after) => (isOpen && after === undefined ? firstOpenFindings(me) : call('findings', { state, after })),
      pages,
    ),
  );
  const findings = value?.pages.flatMap((page) => page.findings) ?? [];
  if (!value || findings.length === 0) return null;
  return (
    <Section title={isOpen ? 'Found by reconciliation' : 'Accounted for'} lead={isOpen && <Advice me={me} />}>
      <Table
        name={isOpen ? 'Open findings' : 'Findings that are accounted for'}
        headings={['Finding', 'Listing', isOpen ? '' : 'Reason']}
        rows={findings.map((finding) => ({
          key: finding.id,
          cells: [
            <Finding finding={finding} me={me} />,
            <div>
              {finding.name}
              <p class="quiet small">
                <Time at={finding.at} />
              </p>
            </div>,
            finding.accounted ? (
              <div>
                <p class="written">{clean(finding.accounted.reason)}</p>
                <p class="quiet small">
                  {finding.accounted.by} · <Time at={finding.accounted.at} />
                </p>
              </div>
            ) : (
              operates(me) && <ActionButton action={accounting('Account for it', finding.message, [finding])} />
            ),
          ],
        }))}
      />
      {isOpen && operates(me) && findings.length > 1 && (
        <p class="more">
          <ActionButton action={accounting(`Account for these ${findings.length}`, 'With one reason', findings)} />
        </p>
      )}
      <More shown={value.more} onClick={more} />
    </Section>
  );
}

function Advice({ me }: { me: Identity }): View {
  const sources = useLive('paused', () => readSources(me)).value?.sources ?? [];
  const paused = [...new Set(sources.filter((it) => it.paused).map(({ connector }) => connector))];
  return (
    <>
      Look in the outside system, and then say what happened.{' '}
      {paused.length > 0 && <b>Paused: {paused.join(', ')}. </b>}
      {paused.length > 0 && mayPause(me) && <a href={linkTo('reconciliation')}>Resume it once that is safe.</a>}
    </>
  );
}

function Finding({ finding, me }: { finding: FindingReport; me: Identity }): View {
  const { type, message, obligation, records, createdAt, shown = {}, accounted } = finding;
  const facts: Fact[] = [
    ['Obligation', obligation?.tenant === me.tenant && <a href={linkToObligation(obligation.id)}>{obligation.id}</a>],
    ['Records', obligation && records.length > 0 && clean(records.join(', '))],
    ['Made', createdAt && <Time at={createdAt} exact />],
    ...Object.entries(shown).map(([name, value]): Fact => [label(name), <Value value={value} />]),
  ];
  return (
    <div class="stack tight">
      <p class="sentence">
        <Badge code={type} tone={accounted ? 'plain' : type === 'inconclusive' ? 'doubt' : 'bad'} /> {sentence(message)}
      </p>
      <Facts facts={facts} />
    </div>
  );
}

function accounting(name: string, subject: string, findings: FindingReport[]): Action {
  return {
    label: name,
    subject,
    effect: 'What is accounted for is not raised again. Nothing changes in the outside system, and no pause is lifted.',
    inputs: [{ ...REASON, hint: 'It goes into the log of changes, under your name.' }],
    async run(entered) {
      const ids = findings.map(({ id }) => id);
      while (ids.length > 0)
        await call('accountFor', { findings: ids.splice(0, MAX_LIST_LENGTH), reason: entered('reason') });
    },
    done: 'Your reason is recorded.',
  };
}

function running(name: string): Action {
  return {
    label: 'Reconcile now',
    subject: name,
    effect:
      'The verifier lists the records and compares them. It writes nothing, but a new finding may pause the connector.',
    inputs: [
      { name: 'since', label: 'Since', optional: true, hint: 'Before now, such as 7d, or a time with its zone.' },
    ],
    async run(entered) {
      const { run } = await call('reconcile', { name, since: entered('since') || undefined });
      for (let polls = 0; polls < MAX_POLLS; polls++) {
        await pause(POLL_MS);
        const result = await call('reconciliation', { run }).catch(problemOf);
        if ('outcome' in result)
          return new Receipt(
            `${label(result.outcome)}: ${result.doubts.join(' ') || `${describeCounts(result.counts)}.`}`,
            [['Run', run]],
          );
      }
      return undefined;
    },
    done: 'It is still running. The result will show here.',
  };
}

function saving({ name, run }: ReconciliationSummary): Action {
  return {
    label: 'Save the signed result',
    subject: name,
    effect: 'Anyone who has your public keys can check the file offline, with surety verify.',
    inputs: [],
    async run() {
      const { signed } = await call('reconciliation', { run });
      if (!signed) return new Receipt('No verifier answered, so nothing was signed.', []);
      saveJson(`${name}.${run}.json`, signed);
      return undefined;
    },
    done: 'Saved.',
  };
}
