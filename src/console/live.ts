/** Keeps what is on screen current: one long poll says that something has changed, and each screen reads again. */
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Identity } from '../model/overview.js';
import { call, pause, problemOf, type Problem } from './api.js';
import { store } from './store.js';

/** Also how often a screen is read again with no news, which keeps its times and its people current. */
const WAIT = '15s';
const MIN_INTERVAL_MS = 700;
const RETRY_MS = 2000;
const REST_FACTOR = 4;
const MAX_REST_MS = 3000;

const changes = store(0);
export const offline = store(false);
// A long poll may hang for a while before it fails.
addEventListener('offline', () => offline.set(true));

export function refresh(): void {
  changes.set(changes.get() + 1);
}

export async function follow(signal: AbortSignal): Promise<void> {
  let after: string | undefined;
  for (;;) {
    // A browser allows a server only six connections, so a tab that nobody sees holds none.
    if (document.hidden)
      await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }));
    const answer = await call('updates', { after, wait: after && WAIT }, signal).catch(problemOf);
    if (signal.aborted) return;
    after = 'cursor' in answer ? answer.cursor : undefined;
    offline.set(after === undefined);
    if (after !== undefined) refresh();
    await pause(after === undefined ? RETRY_MS : MIN_INTERVAL_MS);
  }
}

/** With both, `value` is the last that could be read. With neither, it is still loading. */
export interface Loading<T> {
  value?: T;
  problem?: Problem;
}

/** Reads now and after each change, one read at a time. What was read under another `key` is never shown. */
export function useLive<T>(key: string, read: () => Promise<T>): Loading<T> {
  const [loaded, setLoaded] = useState<Loading<T> & { key?: string }>({});
  const latest = useRef({ key, read, queue: Promise.resolve(), turn: 0 });
  const tick = changes.use();
  if (latest.current.key !== key) latest.current.queue = Promise.resolve();
  Object.assign(latest.current, { key, read });

  useEffect(() => {
    const { current } = latest;
    const turn = ++current.turn;
    current.queue = current.queue.then(async () => {
      if (current.turn !== turn) return;
      const startedMs = performance.now();
      const result = await current.read().then(
        (value): Loading<T> => ({ value }),
        (error: unknown): Loading<T> => ({ problem: problemOf(error) }),
      );
      if (current.key !== key) return;
      const isOutage = result.problem?.code === 'UNAVAILABLE';
      setLoaded((old) => ({ ...(isOutage && old.key === key && old), ...result, key }));
      // On a busy ledger there is always news, and a costly read must not then be made back to back.
      await pause(Math.min(MAX_REST_MS, REST_FACTOR * (performance.now() - startedMs)));
    });
  }, [key, tick]);

  return loaded.key === key ? loaded : {};
}

/** Parts of the page that read the same thing after the same change share one reading. */
export function shared<T>(read: (me: Identity) => Promise<T>): (me: Identity) => Promise<T> {
  let underWay: { me: Identity; tick: number; value: Promise<T> } | undefined;
  return (me) => {
    const tick = changes.get();
    if (underWay?.me === me && underWay.tick === tick) return underWay.value;
    const value = read(me).finally(() => {
      if (underWay?.value === value) underWay = undefined;
    });
    underWay = { me, tick, value };
    return value;
  };
}

/** For a list that grows a page at a time, and keeps all of its pages current. */
export function usePages(key: string): [pages: number, more: () => void] {
  const [grown, setGrown] = useState({ key, pages: 1 });
  const pages = grown.key === key ? grown.pages : 1;
  return [
    pages,
    () => {
      setGrown({ key, pages: pages + 1 });
      refresh();
    },
  ];
}
