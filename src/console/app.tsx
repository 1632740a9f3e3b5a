/** The frame around every screen, and which screen a place and a role lead to. */
import { useEffect, useErrorBoundary } from 'preact/hooks';
import { DEFAULT_TENANT } from '../model/limits.js';
import type { Identity } from '../model/overview.js';
import { identity, operates, oversees } from './api.js';
import { Overlays } from './dialog.js';
import { follow, offline, useLive } from './live.js';
import { Empty, Note, Title, type View } from './parts.js';
import { linkTo, place } from './place.js';
import { Changes } from './screens/changes.js';
import { Commitments } from './screens/commitments.js';
import { Concerns } from './screens/concerns.js';
import { Decisions } from './screens/decisions.js';
import { countNeeds, Inbox } from './screens/inbox.js';
import { Obligation } from './screens/obligation.js';
import { Obligations } from './screens/obligations.js';
import { People } from './screens/people.js';
import { Reconciliation } from './screens/reconciliation.js';
import { Connectors, Definitions } from './screens/setup.js';
import { SignIn, signOut } from './screens/sign-in.js';
import { label } from './words.js';

interface Screen {
  path: string;
  name: string;
  Draw: (props: { me: Identity }) => View;
  isFor: (me: Identity) => boolean;
}

const SCREENS: Screen[] = [
  { path: '', name: 'Needs you', Draw: Inbox, isFor: (me) => operates(me) || !oversees(me) },
  { path: 'obligations', name: 'Obligations', Draw: Obligations, isFor: oversees },
  { path: 'decisions', name: 'Decisions', Draw: Decisions, isFor: ({ role }) => role === 'approver' },
  { path: 'commitments', name: 'Commitments', Draw: Commitments, isFor: ({ role }) => role === 'peer' },
  { path: 'people', name: 'Agents and people', Draw: People, isFor: oversees },
  { path: 'definitions', name: 'Tools and kinds', Draw: Definitions, isFor: oversees },
  { path: 'connectors', name: 'Connectors', Draw: Connectors, isFor: oversees },
  { path: 'reconciliation', name: 'Reconciliation', Draw: Reconciliation, isFor: oversees },
  { path: 'changes', name: 'Changes', Draw: Changes, isFor: oversees },
];

export function App(): View {
  const me = identity.use();
  const [section] = place.use().parts;
  return (
    <>
      {me && section !== 'signin' ? <Frame key={`${me.tenant}/${me.name}`} me={me} /> : <SignIn />}
      <Overlays />
    </>
  );
}

function Frame({ me }: { me: Identity }): View {
  const [section = '', id] = place.use().parts;
  const isOffline = offline.use();
  const needs = useLive('needs', () => countNeeds(me)).value ?? 0;
  const screens = SCREENS.filter(({ isFor }) => isFor(me));
  const screen = section === '' ? screens[0] : screens.find(({ path }) => path === section);

  useEffect(() => {
    const leaving = new AbortController();
    void follow(leaving.signal);
    return () => leaving.abort();
  }, []);
  useEffect(() => {
    document.querySelector('nav [aria-current]')?.scrollIntoView({ inline: 'center', block: 'nearest' });
    scrollTo(0, 0);
  }, [section, id]);

  return (
    <div class="frame">
      <header class="side">
        <a class="brand" href="#/">
          <img src="console/icon.svg" alt="" width="26" height="26" />
          Surety
        </a>
        <nav aria-label="Screens">
          {screens.map((it) => (
            <a href={linkTo(it.path)} aria-current={it === screen ? 'page' : undefined}>
              {it.name}
              {it.path === '' && needs > 0 && <span class="count">{needs.toLocaleString()}</span>}
            </a>
          ))}
        </nav>
        <div class="me">
          <p>
            <b>{me.name}</b>{' '}
            <span class="quiet small">
              {label(me.role)}
              {me.tenant !== DEFAULT_TENANT && ` · ${me.tenant}`}
            </span>
          </p>
          <button onClick={signOut}>Sign out</button>
        </div>
      </header>
      <main>
        {isOffline && (
          <Note tone="doubt" alert>
            <b>Surety cannot be reached.</b> What you see may be out of date. The console keeps trying.
          </Note>
        )}
        <Content
          key={`${section}/${id ?? ''}`}
          me={me}
          screen={screen}
          id={section === 'obligations' ? id : undefined}
        />
      </main>
    </div>
  );
}

function Content({ me, screen, id }: { me: Identity; screen?: Screen; id?: string }): View {
  const caught: unknown[] = useErrorBoundary(reportError);
  if (caught[0]) return <Lost title="This screen could not be drawn" />;
  if (id !== undefined) return oversees(me) ? <Obligation id={id} me={me} /> : <Concerns id={id} />;
  return screen ? <screen.Draw me={me} /> : <Lost title="There is no such screen" />;
}

function Lost({ title }: { title: string }): View {
  return (
    <>
      <Title text={title} />
      <Empty title="Nothing was changed">
        <a href="#/">Go to the first screen</a>
      </Empty>
    </>
  );
}
