/** Building a query costs more than SQLite takes to run it, so those that every commit makes are built once. */
import type { Compilable, CompiledQuery, QueryResult } from 'kysely';
import type { Db } from './tables.js';

/** Lists of many lengths would otherwise fill the memory. */
const MAX_SHAPES = 200;
const MAX_FEW_VALUES = 16;

const texts = new Set<string>();

/** Whether this is the text of such a query. One with a long list has too many forms to count. */
export function isPrepared(text: string): boolean {
  return texts.has(text);
}

class Slot {
  constructor(readonly index: number) {}
}

/**
 * `build` gets a placeholder for each value, and for each item of a list. It may pass them to the query but never
 * look at them.
 */
export function prepared<Values extends object, Row>(
  build: (db: Db, values: Values) => Compilable<Row>,
): (db: Db, values: Values) => Promise<QueryResult<Row>> {
  const shapes = new Map<string, CompiledQuery<Row>>();
  return (db, values) => {
    const entries = Object.entries<unknown>(values as Record<string, unknown>);
    const shape = [
      db.locks,
      ...entries.map(([name, it]) => (Array.isArray(it) ? `${name} ${it.length}` : name)),
    ].join();
    let query = shapes.get(shape);
    if (!query) {
      let count = 0;
      const slot = (): Slot => new Slot(count++);
      const slots = entries.map(([name, it]) => [name, Array.isArray(it) ? it.map(slot) : slot()]);
      query = build(db, Object.fromEntries(slots) as Values).compile();
      if (shapes.size >= MAX_SHAPES) shapes.clear();
      shapes.set(shape, query);
      if (query.parameters.length <= MAX_FEW_VALUES) texts.add(query.sql);
    }
    const given = Object.values<unknown>(values as Record<string, unknown>).flat();
    const parameters = query.parameters.map((it) => (it instanceof Slot ? given[it.index] : it));
    return db.run({ ...query, parameters });
  };
}
