/** On SQLite, transactions that are asked for together share one commit, which is most of what each would cost. */
import { setImmediate } from 'node:timers';
import { AbortedTransactionError, CompiledQuery, isAbortedTransactionError } from 'kysely';
import type { Db, Ledger } from './tables.js';

/** The write lock is held for them all, and the `api` waits for it. */
const MAX_GROUP = 16;

type Writing = Pick<Ledger, 'write' | 'close'>;

interface Asked {
  /** Resolves to what tells the caller, which must wait for the commit. */
  work: (tx: Db) => Promise<() => void>;
  fail: (error: unknown) => void;
}

export function groupedWrites(alone: Writing): Writing {
  const waiting: Asked[] = [];
  let latest: Promise<unknown> | undefined;

  async function commitGroup(): Promise<void> {
    const group = waiting.splice(0, MAX_GROUP);
    if (waiting.length > 0) setImmediate(() => void commitGroup());
    try {
      const answers = await alone.write(async (tx) => {
        const done = [];
        for (const asked of group) done.push(await (group.length === 1 ? asked.work(tx) : apart(tx, asked)));
        return done;
      });
      for (const answer of answers) answer();
    } catch (error) {
      // One of them hid SQLite's own error. Without such a code, this would count against each one's obligation.
      if (error instanceof AbortedTransactionError) Object.assign(error, { code: 'SQLITE_ABORT' });
      for (const { fail } of group) fail(error);
    }
  }

  return {
    write<T>(work: (tx: Db) => Promise<T>): Promise<T> {
      const written = new Promise<T>((resolve, fail) => {
        async function untilCommit(tx: Db): Promise<() => void> {
          const result = await work(tx);
          return () => resolve(result);
        }
        if (waiting.push({ work: untilCommit, fail }) === 1) setImmediate(() => void commitGroup());
      });
      latest = written;
      return written;
    },
    async close() {
      // They end in order.
      await Promise.allSettled([latest]);
      await alone.close();
    },
  };
}

/** One that throws is undone alone. Where SQLite has given up the whole transaction, all fail. */
async function apart(tx: Db, { work, fail }: Asked): Promise<() => void> {
  const run = (text: string): Promise<unknown> => tx.run(CompiledQuery.raw(text));
  await run('savepoint apart');
  const answer = await work(tx).catch(async (error: unknown) => {
    if (isAbortedTransactionError(error)) throw error;
    await run('rollback to apart');
    return () => fail(error);
  });
  await run('release apart');
  return answer;
}
