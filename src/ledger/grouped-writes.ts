/** On SQLite, transactions that are asked for together share one commit, which is most of what each would cost. */
import { setImmediate } from 'node:timers';
import { CompiledQuery } from 'kysely';
import type { Db, Ledger } from './tables.js';

/** The write lock is held for them all, and the `api` waits for it. */
const MAX_GROUP = 16;

interface Asked {
  /** Resolves to what tells the caller, which must wait for the commit. */
  work: (tx: Db) => Promise<() => void>;
  fail: (error: unknown) => void;
}

export function groupedWrites(transact: Ledger['write']): Ledger['write'] {
  const waiting: Asked[] = [];

  async function commitGroup(): Promise<void> {
    const group = waiting.splice(0, MAX_GROUP);
    if (waiting.length > 0) setImmediate(() => void commitGroup());
    try {
      const answers = await transact(async (tx) => {
        const done = [];
        for (const asked of group) done.push(await (group.length === 1 ? asked.work(tx) : apart(tx, asked)));
        return done;
      });
      for (const answer of answers) answer();
    } catch (error) {
      for (const { fail } of group) fail(error);
    }
  }

  return (work) =>
    new Promise((resolve, fail) => {
      const asked: Asked = { fail, work: (tx) => work(tx).then((result) => () => resolve(result)) };
      if (waiting.push(asked) === 1) setImmediate(() => void commitGroup());
    });
}

/** One that throws is undone alone. Where SQLite has given up the whole transaction, that throws too, and all fail. */
async function apart(tx: Db, { work, fail }: Asked): Promise<() => void> {
  const run = (text: string): Promise<unknown> => tx.sql.executeQuery(CompiledQuery.raw(text));
  await run('savepoint apart');
  const answer = await work(tx).catch(async (error: unknown) => {
    await run('rollback to apart').catch(() => Promise.reject(error as Error));
    return () => fail(error);
  });
  await run('release apart');
  return answer;
}
