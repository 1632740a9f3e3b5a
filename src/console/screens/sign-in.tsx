/** Signing in, with a one-time link, an identity provider or a token. The place that was asked for is kept. */
import { useEffect, useState } from 'preact/hooks';
import { isObject } from '../../model/json.js';
import type { Identity } from '../../model/overview.js';
import { SESSION_PATH } from '../../model/sign-in.js';
import { call, exchange, identity, lapsed, problemOf } from '../api.js';
import { announce, enteredIn, Failure, Field, useWork } from '../dialog.js';
import { Note, Title, type View } from '../parts.js';
import { place, replacePlace } from '../place.js';

/** A browser's tabs share one session. A tab that was not told of a change would act under a name that it does not show. */
const tabs = new BroadcastChannel('session');
tabs.onmessage = () => {
  if (identity.get() || lapsed.get()) call('whoami', {}).then(show, () => undefined);
};

function show(me: Identity | null): void {
  lapsed.set(false);
  identity.set(me);
}

function become(me: Identity | null): void {
  show(me);
  tabs.postMessage(null);
}

export function signOut(): void {
  exchange('DELETE', SESSION_PATH).then(
    () => become(null),
    (error: unknown) => announce(`You are still signed in. ${problemOf(error).message}`),
  );
}

async function signIn(proof: { token: string } | { link: string }): Promise<void> {
  await exchange('POST', SESSION_PATH, proof);
  become(await call('whoami', {}));
}

export function SignIn(): View {
  const [section, link] = place.use().parts;
  const me = identity.use();
  const hasLapsed = lapsed.use();
  const [hasProvider, setHasProvider] = useState(false);
  const { busy, failure, start } = useWork();

  useEffect(() => {
    start(async () => {
      const session = await exchange('GET', SESSION_PATH);
      setHasProvider(isObject(session) && Array.isArray(session.ways) && session.ways.includes('oidc'));
      const isSignedIn = section !== 'signin' && isObject(session) && session.principal !== undefined;
      if (isSignedIn) become(await call('whoami', {}));
      else identity.set(null);
      if (section !== 'signin') return;
      // Out of the address bar and the history, whether or not it works.
      replacePlace('#/');
      if (link !== undefined) await signIn({ link });
    });
  }, [section === 'signin' && link]);

  if (me === undefined && failure === '') return <main class="entrance" aria-busy />;
  return (
    <main class="entrance">
      <p class="brand">
        <img src="console/icon.svg" alt="" width="30" height="30" />
        Surety
      </p>
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          const token = enteredIn(event.currentTarget)('token');
          start(() => signIn({ token }));
        }}
      >
        <Title text="Sign in" />
        {hasLapsed && <Note tone="doubt">Your session has ended. Sign in to carry on where you were.</Note>}
        {hasProvider && (
          <a class="button primary" href={`v1/session/oidc?next=${encodeURIComponent(`/${location.hash}`)}`}>
            Use single sign-on
          </a>
        )}
        <Field
          input={{
            name: 'token',
            label: 'Token',
            type: 'password',
            hint: 'An operator can give you one, or a sign-in link.',
          }}
        />
        <Failure text={failure} />
        {me === undefined && (
          <button type="button" onClick={() => location.reload()}>
            Try again
          </button>
        )}
        <button class={hasProvider ? '' : 'primary'} aria-disabled={busy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
