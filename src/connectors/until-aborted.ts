/** Stops waiting when the signal aborts. The work goes on, and whatever it then gives does not count. */
export function untilAborted<T>(signal: AbortSignal, work: Promise<T>, error?: () => Error): Promise<T> {
  return new Promise((settle, fail) => {
    const abort = (): void => fail(error?.() ?? (signal.reason as Error));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(settle, fail).finally(() => signal.removeEventListener('abort', abort));
  });
}
