/** What a request does, as far as its template shows. Where it does not show, the answer is the one that sends less. */
import type { Clause, Template, Work } from '../../model/definition.js';
import { isObject, own, type Json } from '../../model/json.js';
import { canonical } from './digest.js';
import { KEY, referencesIn } from './references.js';

/** The fields by which a connector of the user's own is likely to name its operation. */
const NAMING = ['tool', 'op', 'operation', 'action', 'command', 'function'];
/** The texts and comments of a GraphQL document. */
export const GRAPHQL_TEXTS = /"""[^]*?"""|"(?:\\.|[^"\\])*"|#.*/g;

const holdsKey = (part: unknown): boolean =>
  typeof part === 'object' && part !== null
    ? Object.values(part).some(holdsKey)
    : part === `\${${KEY}}` || (typeof part === 'string' && part.includes(KEY) && referencesIn(part).includes(KEY));
const textOf = (value: Json | undefined): string => (typeof value === 'string' ? value.toLowerCase() : '');

/** Whether a clause finds its record by the effect key, which no other effect could have put in the outside system. */
export function isTied({ count, read, where, expect }: Clause): boolean {
  return count > 0 && holdsKey([read, where, expect]);
}

function pathOf({ path }: Template): string {
  return textOf(path)
    .replace(/\$\{[^}]*\}/g, '*')
    .replace(/%([\da-f]{2})/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)).toLowerCase())
    .replace(/(?:\/|\.json|\.xml)$/, '');
}

/** The segments of a path that say what it is about, which its version does not. */
export function segmentsOf(template: Template): string[] {
  return pathOf(template)
    .split('/')
    .filter((it) => !/^(?:|api|v\d[\w.]*)$/.test(it));
}

/** A statement without its comments and quoting, and with its texts emptied. */
function statementOf({ sql }: Template): string {
  return textOf(sql)
    .replace(/'[^']*'|--.*|\/\*[^]*?\*\/|"/g, (part) => (part.startsWith("'") ? "''" : ' '))
    .replace(/\s+/g, ' ')
    .trim();
}

function insertedTables(effect: Template): string[] {
  const inserts = statementOf(effect).matchAll(/\b(?:insert|merge) into (?:only )?(?:[\w-]+ ?\. ?)*([^\s(.]+)/g);
  return [...inserts].map(([, table]) => String(table));
}

/** What is followed by a bracket in many a statement, and makes nothing. */
const PLAIN_SQL =
  /^(?:select|from|where|and|or|not|in|as|on|any|all|exists|values|using|join|cast|coalesce|nullif|now|count|sum|min|max|lower|upper|round|numeric|decimal|varchar|(?:to_)?jsonb?(?:_\w+)?)$/;

/** The functions and procedures that a statement may call. */
function routinesOf(effect: Template): string[] {
  const calls = statementOf(effect).matchAll(/(\w+) ?\(/g);
  return [...calls].map(([, name]) => String(name)).filter((name) => !PLAIN_SQL.test(name));
}

/** A GraphQL document without its comments, and with its texts emptied. */
function documentOf({ graphql }: Template): string {
  const query = isObject(graphql) ? textOf(graphql.query) : '';
  return query.replace(GRAPHQL_TEXTS, (part) => (part.startsWith('#') ? ' ' : '""'));
}

/** The fields that a GraphQL effect calls. `undefined`: it is none, or hides them in a fragment. */
function mutationsOf(effect: Template): string[] | undefined {
  const names: string[] = [];
  let depth = 0;
  for (const [token] of documentOf(effect).matchAll(/[{}()]|\.\.\.|@?\w+(?:\s*:)?/g)) {
    // Arguments count double, so that nothing in them is ever at the depth of a mutation.
    depth += own({ '{': 1, '}': -1, '(': 2, ')': -2 }, token) ?? 0;
    if (depth === 1 && /^(?:\w+|\.\.\.)$/.test(token)) names.push(token);
  }
  return names.length === 0 || names.includes('...') ? undefined : names;
}

/** The path under which an HTTP request makes something. `undefined`: it only sets a state. */
function placeOf(effect: Template): string[] | undefined {
  const segments = segmentsOf(effect);
  if (effect.method === 'POST' || isObject(effect.graphql)) return segments;
  if (effect.method !== 'PUT' || !holdsKey(effect.path)) return undefined;
  return segments.at(-1)?.includes('*') ? segments.slice(0, -1) : segments;
}

/** `/refunds` and `/charges/ID/refunds` make the same thing, and so do a value and a reference in one position. */
function isSamePlace(one: string[], other: string[]): boolean {
  if (one.length === other.length)
    return one.every((it, index) => it === other[index] || [it, other[index]].includes('*'));
  const shared = Math.min(one.length, other.length);
  return shared > 0 && one.slice(-shared).join('/') === other.slice(-shared).join('/');
}

/** An effect's SQL: one statement, or those of a transaction. */
function transactionOf(effect: Template): Template[] {
  if (Array.isArray(effect.statements)) return effect.statements.filter(isObject);
  return effect.sql === undefined ? [] : [effect];
}

function writesRows(statement: Template): boolean {
  return /^(?:update|delete|insert|merge) /.test(statementOf(statement));
}

/** Whether both insert into one table or call one routine, or, where the effect does neither, share a statement. */
function isSameSql(effect: Template[], repair: Template[]): boolean {
  const tables = effect.flatMap(insertedTables);
  const routines = effect.filter((it) => !writesRows(it) && insertedTables(it).length === 0).flatMap(routinesOf);
  const unspaced = (it: Template): string => statementOf(it).replace(/[ ;]/g, '');
  const texts = tables.length + routines.length === 0 ? effect.map(unspaced) : [];
  return repair.some(
    (it) =>
      insertedTables(it).some((table) => tables.includes(table)) ||
      routinesOf(it).some((routine) => routines.includes(routine)) ||
      texts.includes(unspaced(it)),
  );
}

const CONSTANT =
  /\$\d+|(?:\b(?:date|timestamptz|timestamp|interval) )?(?:'')+|\b(?:\d+(?:\.\d+)?|null|true|false|default|current_(?:date|timestamp)|localtimestamp)\b/g;
/** The functions that are known to read no row. */
const ROWLESS =
  'now|(?:clock|statement|transaction|to)_timestamp|to_date|date_trunc|coalesce|nullif|lower|upper|trim|concat|round|greatest|least|(?:to_)?jsonb?|jsonb?_build_(?:object|array)';
/** What is made of constants alone, each written `#`: a cast, an operation, a call or brackets, and an array. */
const OF_CONSTANTS = new RegExp(
  [
    /#::\w+(?:\(#(?:,#)?\))?(?:\[\])?|\bcast\(#as \w+\)/.source,
    /#(?:\|\||[*/]|at time zone)#/.source,
    `(?:\\b(?:${ROWLESS})|(?<!\\w))\\((?:#(?:,#)*)?\\)`,
    /\barray\[(?:#(?:,#)*)?\]/.source,
  ].join('|'),
  'g',
);

/** A statement with `#` for each value that cannot depend on a row, and with spaces only between words. */
function withoutConstants(statement: string): string {
  let text = statement.replace(CONSTANT, '#').replace(/ ?([^\w ]) ?/g, '$1');
  for (let last = ''; last !== text;) [last, text] = [text, text.replace(OF_CONSTANTS, '#')];
  return text;
}

function setsRows(statement: string): boolean {
  // One that picks the first of some rows, or counts on from one, would take another the next time.
  if (/[+-]|\bselect\b.*\b(?:limit|fetch|min|max)\b/.test(statement)) return false;
  const assigns =
    /^update [\w. ]+? set(?: \w+|\([\w,]+\))=#(?:,(?:\w+|\([\w,]+\))=#)*(?:;?$|(?:where|from|returning)\b)/;
  return statement.startsWith('delete ') || assigns.test(withoutConstants(statement));
}

/** Whether a request leaves the same state however often it is made. */
export function onlySets(effect: Template): boolean {
  const statements = transactionOf(effect);
  if (statements.length > 0) return statements.every((it) => setsRows(statementOf(it)));
  return holdsCommit(effect) || (/^(?:put|patch|delete)$/.test(textOf(effect.method)) && !placeOf(effect));
}

/** The references in a PUT's address. It makes another record whenever one of them has another value. */
export function addressedBy({ method, path }: Template): string[] {
  return method === 'PUT' ? referencesIn(path) : [];
}

/** Whether the agent chooses the address of a PUT. */
export function putsAnywhere(effect: Template): boolean {
  return addressedBy(effect).some((it) => it.startsWith('args.'));
}

/** Whether a request carries at most one value beside its address, and that is no amount. */
export function carriesOnlyName(effect: Template): boolean {
  const values = [...new Set(referencesIn({ ...effect, path: null }))];
  return values.length <= 1 && !/amount|cents|price|total|quantity/i.test(values.join());
}

/** Whether a repair names the effect's own operation, whatever its fields and however it is spelt. */
export function isSameOperation(effect: Template, repair: Template): boolean {
  const [made, again] = [mutationsOf(effect), mutationsOf(repair)];
  if (made && again) return made.some((name) => again.includes(name));
  const [statements, others] = [transactionOf(effect), transactionOf(repair)];
  if (statements.length + others.length > 0) return isSameSql(statements, others);
  const isHttp = (it: Template): boolean => it.method !== undefined || isObject(it.graphql);
  if (isHttp(effect)) {
    const [place, other] = [placeOf(effect), placeOf(repair)];
    return place !== undefined && other !== undefined && isSamePlace(place, other);
  }
  const named = (it: Template): string => canonical(NAMING.map((name) => it[name] ?? null));
  return !isHttp(repair) && named(effect) === named(repair);
}

/** What a path may add to the name of a list, and still be all of it. */
const LOOK_UP = /^(?:\*|search|list|all|find|query|lookup|get|(?:by|external)[-_]?\w*|references?|keys?)$/;

/** Whether a read's very name may leave the effect's record out: it is a view, a part of the list, or another list. */
function mayBeNarrower(read: Template, { effect, contract }: Work): boolean {
  const tables = transactionOf(effect).flatMap(insertedTables);
  if (tables.length > 0) return !tables.includes(String(/ from (?:\w+ ?\. ?)*(\w+)/.exec(statementOf(read))?.[1]));
  if (/\?.*&/.test(pathOf(read))) return true;
  const list = placeOf(effect)?.at(-1) ?? '';
  const segments = segmentsOf(read);
  if (!segments.includes(list)) return contract.some((it) => segmentsOf(it.read).includes(list));
  return !segments.slice(segments.lastIndexOf(list) + 1).every((it) => LOOK_UP.test(it));
}

/** Whether some read asks the provider for the key and nothing else, so that no filter or page can hide the record. */
export function asksOnlyForKey(work: Work): boolean {
  const { effect, contract } = work;
  return contract.some(({ count, read }) => {
    // The very list that the effect was posted to is no filter, whatever its path names.
    const ownList = read.path === effect.path && !holdsKey(read.path);
    const asked = ownList ? { ...read, path: null } : read;
    if (count === 0 || referencesIn(asked).join() !== KEY || mayBeNarrower(read, work)) return false;
    if (read.sql !== undefined)
      return (
        /^select [^()]* from [\w. ]+ where [\w. ]+= ?\$1(::\w+)?( order by [\w, ]+)? ?;?$/.test(statementOf(read)) &&
        !/ (and|or|join|limit|offset) /.test(statementOf(read))
      );
    const { query, json, form, text, graphql, arguments: given } = read;
    // A literal among a query's arguments is a filter too.
    if (text !== undefined || /\{[^]*\([^)]*:\s*[^\s{$]/.test(documentOf(read))) return false;
    const filters = [query, json, form, isObject(graphql) ? graphql.variables : null, given].flatMap((it) =>
      isObject(it) ? Object.values(it) : [],
    );
    return filters.every((value) => value === `\${${KEY}}`);
  });
}

export function removesRecord({ effect, contract }: Work): boolean {
  return effect.method === 'DELETE' || contract.some(({ count }) => count === 0);
}

/** Whether the records that a clause selects must grow by the effect, may do so, or only have to be in some state. */
export type Growth = 'must' | 'may' | 'no';

/** One for each clause of a contract that has no tie. */
export function growthOf({ effect, contract, sets }: Work): Growth[] {
  const statements = transactionOf(effect);
  const tables = statements.filter((it) => !/ do update |^merge /.test(statementOf(it))).flatMap(insertedTables);
  const changes =
    statements.length === 0
      ? (effect.method ?? 'POST') !== 'POST' || holdsCommit(effect)
      : tables.length === 0 && statements.every(writesRows);
  const lists = contract.map((clause) => !sets && !changes && isList(clause, effect));
  const grows = contract.map(({ read }, index) => {
    const same =
      tables.length === 0
        ? effect.graphql === undefined &&
          read.method !== 'POST' &&
          pathOf(read) !== '' &&
          pathOf(read) === pathOf(effect)
        : statementOf(read)
            .split(/\W/)
            .some((word) => tables.includes(word));
    return same && lists[index];
  });
  return lists.map((list, index) => (grows[index] ? 'must' : list && !grows.includes(true) ? 'may' : 'no'));
}

/** Whether a POST is named after the list that a clause reads, as `/charges/ID/refund` is after `/refunds`. */
export function postsTo(effect: Template, { count, read }: Clause): boolean {
  const [made, listed] = [effect, read].map((it) => segmentsOf(it).at(-1)?.replace(/s$/, ''));
  const isPlain = effect.method === 'POST' && read.method !== 'POST' && read.record === undefined;
  return count > 0 && isPlain && made === listed && made?.includes('*') === false;
}

/** Names are in lower case by now, so a verb that is also part of other words counts only where it stands apart or first. */
const SETTING =
  /update|upsert|modify|rename|archive|(?:en|dis)able|(?:^|[^a-z])(?:set(?!tle|up)|(?:edit|patch|close|cancel|assign)(?![a-z]))/;

/** What a request says of itself: that it adds a record, that it sets a state, or neither. */
type Purpose = 'adds' | 'sets' | 'unsaid';

export function purposeOf({ effect, contract, sets }: Work): Purpose {
  const names = [
    ...segmentsOf(effect).slice(-1),
    ...(mutationsOf(effect) ?? []),
    ...transactionOf(effect).flatMap(routinesOf),
    ...NAMING.map((name) => textOf(effect[name])),
  ];
  const creates = names.some((it) => /create(?!d)|insert/.test(it) && !/or[-_]?update|update[-_]?or|upsert/.test(it));
  if (sets === false || creates || contract.some((it) => postsTo(effect, it))) return 'adds';
  // An update can itself be what is made, as in `add_update` and `/updates`.
  const verbs = names.filter((it) => !/^(?:add|post)[-_.]?update|updates$/.test(it));
  return verbs.some((it) => SETTING.test(it)) ? 'sets' : 'unsaid';
}

/** Whether a clause asks for a value to have moved since a before-reading, as a balance does. */
export function asksForMove({ expect }: Clause): boolean {
  return expect.some((it) => comparesBefore(it) && (it.op !== 'eq' || (it.plus ?? it.minus) !== undefined));
}

/** Whether, with no key, another step's effect could pass for this one's although the state had not held before. */
export function accumulates(work: Work): boolean {
  return growthOf(work).some((it) => it !== 'no') || (work.sets !== true && work.contract.some(asksForMove));
}

/** Whether a second effect would change nothing. */
export function isHarmlessTwice(work: Work): boolean {
  return (work.sets ?? onlySets(work.effect)) && !accumulates(work);
}

function holdsCommit(effect: Template): boolean {
  return effect.branch !== undefined && effect.to !== undefined;
}

/** Not where the clause names one record that was there already: by its id, by its place, or by an earlier reading. */
export function isList({ count, read, where, expect }: Clause, effect: Template): boolean {
  const byId = where.some(({ pointer, op }) => pointer === '/id' && op === 'eq');
  const actsOnMember =
    pathOf(read) !== '' &&
    pathOf(effect).replace(/\/\*(\/[\w-]+)?$/, '') === pathOf(read) &&
    pathOf(effect) !== pathOf(read);
  const whole = read.as !== undefined || read.method === 'HEAD' || referencesIn([read, where]).some(isLate);
  const single = whole || (read.record !== undefined && !/\/\d+$/.test(textOf(read.record)));
  return count > 0 && !single && !byId && !actsOnMember && !comparesBefore(expect);
}

/** Whether a reference in a contract gets its value only after the send: from the reply, or from an earlier clause. */
export function isLate(reference: string): boolean {
  return /^(?:reply|observed)\./.test(reference);
}

export function comparesBefore(part: unknown): boolean {
  return beforeReferences(part).length > 0;
}

export function beforeReferences(part: unknown): string[] {
  return referencesIn(part).filter((name) => name.startsWith('before.'));
}

/** Whether it has a contract, and nothing in that tells its record from that of another effect. */
export function isKeyless({ contract }: Work): boolean {
  return contract.length > 0 && !contract.some(isTied);
}
