/** Decides whether the pages that were read make up the whole list, with each record in it once. */
import type { Reading } from '../../model/connector.js';
import { isObject, type Json } from '../../model/json.js';
import { canonical } from '../../policies/kernel/digest.js';
import { valueAt } from '../../policies/kernel/pointers.js';
import { asText } from '../../policies/kernel/references.js';
import { quote } from '../../policies/wording.js';
import type { HttpRead } from '../../schemas/connector-http.js';
import { unreadable } from '../readings.js';
import { linkedUrl, type Page } from './paging.js';

// Names are compared in lower case with only their letters, so `has_more` and `hasMore` are one.
const GROUPS = /^(?:(?:response)?meta(?:data)?|pag(?:e|es|ing|ination|einfo)|links|cursors?|resultinfo)$/;
const MORE = /^(?:has)?(?:more|next)(?:pages?|results|items|records)?$|^(?:is)?truncated$/;
const LAST = /^(?:is)?last(?:page)?$|^done$/;
const NEXT =
  /^(?:odata)?next(?:page)?(?:cursor|token|url|uri|link|offset|marker|key|recordsurl)?$|^(?:continuation(?:token)?|lastevaluatedkey|cursor)$/;
const TOTAL = /^total(?:count|items|results|records|elements|entries|size)?$|^(?:odata)?count$/;
const PAGE_TOTAL = /^(?:totalpages|pagecount|numpages|lastpage|pages)$/;
const TOTAL_HEADER = /^(?:x-)?(?:wp-|pagination-)?total(?:-count)?$/;
const PAGE_TOTAL_HEADER = /^(?:x-)?(?:wp-|pagination-)?(?:total-?pages|page-?count)$/;
const NEXT_HEADER = /^(?:x-)?(?:ms-)?(?:next-(?:page-)?(?:cursor|token)|continuation(?:-token)?)$/;
const ERROR = /^(?:errors?|errormessages?|errorcode|errcode|fault|exception)$/;
/** What else an error report holds. */
const ERROR_PART =
  /^(?:ok|success|status|(?:err(?:or)?|status)?(?:code|messages?|msg|description|type)|details?|reason|warnings?|retry(?:after|able)?|(?:request|trace)id|time(?:stamp)?)$/;

const BY_CURSOR = 'cursor: id, param: PARAMETER';
const BY_NUMBER = 'first: 1, param: PARAMETER';

/** `place` is a pointer into the body, or a header's name. */
type Field = [name: string, value: Json, place: string];

export function joinPages(pages: Page[], read: HttpRead): Reading {
  const records = withoutRepeats(pages, read.identity);
  if (typeof records === 'string') return unreadable(records);
  const doubt =
    pages.map((page) => pageDoubt(page, read, records.length, pages.length)).find(Boolean) ??
    pages.slice(-1).map((last) => endDoubt(last, read))[0];
  return doubt ? unreadable(doubt) : { ok: true, records };
}

/**
 * A record on two pages is either one record that moved while the list was read, or a true duplicate. Only a
 * declared identity can tell which. Repeats within one page are always kept: nothing moves during one reply.
 */
function withoutRepeats(pages: Page[], identity: string | undefined): Json[] | string {
  if (pages.length === 1) return pages.flatMap((page) => page.records);
  const seen = new Map<string, Json[]>();
  for (const { records } of pages) {
    const here = new Map<string, Json[]>();
    for (const record of records) {
      const id = valueAt(record, identity ?? '/id') ?? undefined;
      if (id === undefined && identity !== undefined) return 'A record has nothing at "identity".';
      const name = canonical(id === undefined ? { record } : { id });
      const copies = here.get(name) ?? [];
      copies.push(record);
      here.set(name, copies);
    }
    for (const [name, copies] of here) {
      const earlier = seen.get(name) ?? [];
      if (earlier.length > 0 && identity === undefined) {
        return 'A record is on two pages, so it moved or is a duplicate. If records have a unique id, set "identity".';
      }
      if (copies.length >= earlier.length) seen.set(name, copies);
    }
  }
  return [...seen.values()].flat();
}

/** Totals count on every page: one that was higher earlier means that records slid onto a page already read. */
function pageDoubt(page: Page, read: HttpRead, recordCount: number, pageCount: number): string | undefined {
  const fields = envelopeOf(page, read);
  const headers = headersOf(page);
  if (fields.some(page.records.length > 0 ? reportsFailure : namesError))
    return 'The reply reports an error or an incomplete result beside its list.';
  const records = exceeding(fields, TOTAL, recordCount) ?? exceeding(headers, TOTAL_HEADER, recordCount);
  if (records) return describePaging('counts more records than were read', records, 'offset: PARAMETER');
  const pages = exceeding(fields, PAGE_TOTAL, pageCount) ?? exceeding(headers, PAGE_TOTAL_HEADER, pageCount);
  return pages && describePaging('counts more pages than were read', pages, BY_NUMBER);
}

function describePaging(says: string, [, , place]: Field, example: string): string {
  const where = `${place.startsWith('/') ? 'field' : 'header'} ${quote(place)}`;
  const parameter = example.includes('PARAMETER') ? ', where PARAMETER is what the provider calls it in a request' : '';
  const pages = example === 'link' ? example : `{${example}}`;
  return `The reply ${says}, in its ${where}. Set "pages" in the read to fit, such as "pages: ${pages}"${parameter}.`;
}

function headersOf({ headers }: Page): Field[] {
  return Object.entries(headers).map(([name, value = '']) => [name, String(value), name]);
}

function exceeding(fields: Field[], names: RegExp, count: number): Field | undefined {
  return fields.find(([name, value]) => names.test(name) && typeof value !== 'boolean' && Number(value) > count);
}

/** A reply that says that it failed. A record that merely has an `error` field, such as a failed job, is not one. */
export function isErrorReport(body: Json): boolean {
  const fields = fieldsOf(body).filter(([, value]) => value !== null);
  const isDenial = fields.some(([name, value]) => /^(?:ok|success)$/.test(name) && value === false);
  if (isDenial && !hasId(body) && fields.some(([name]) => ERROR.test(name) || name === 'message')) return true;
  return fields.some(namesError) && fields.every(([name]) => ERROR.test(name) || ERROR_PART.test(name));
}

export function hasId(body: Json | undefined): boolean {
  return fieldsOf(body).some(([name]) => name === 'id');
}

/** Whether nothing is at `pointer` because of a failure that an object on the way to it reports. */
export function failsAround(body: Json, pointer: string): boolean {
  const holders = parentsOf(pointer).map((parent) => valueAt(body, parent));
  const around = holders.flatMap((it) => (hasId(it) ? [] : fieldsOf(it)));
  return !isFilled(valueAt(body, pointer) ?? null) && around.some(namesError);
}

function namesError(field: Field): boolean {
  const [name, value] = field;
  return (
    reportsFailure(field) ||
    (ERROR.test(name) && isFilled(value) && !/^(?:0+|200|ok|none|success)$/i.test(asText(value)))
  );
}

function reportsFailure([name, value]: Field): boolean {
  if (name === 'ok' || name === 'success') return value === false;
  if (name === 'status') return typeof value === 'string' && /^(?:error|fail)$/i.test(value);
  return /^(?:errors?|incompleteresults|timedout)$/.test(name) && isFilled(value);
}

/** This also runs where paging is declared, since a misspelt cursor would make the first page look like the last. */
function endDoubt(last: Page, read: HttpRead): string | undefined {
  const fields = envelopeOf(last, read);
  const headers = headersOf(last);
  const says = (names: RegExp, flag: boolean): Field | undefined =>
    fields.find(([name, value]) => names.test(name) && value === flag);
  const more = says(MORE, true);
  const flag =
    more ??
    says(LAST, false) ??
    headers.find(([name, value]) => (name === 'x-hasmore' ? value === 'true' : name === 'x-next-page' && value));
  // Some providers give a cursor even on the last page, and say in a flag that it leads nowhere.
  const ended = says(MORE, false) ?? says(LAST, true) ?? (typeof read.pages === 'object' && 'more' in read.pages);
  const link = linkedUrl(last);
  const isLinked = !link.ok || link.value !== undefined;
  const pointer =
    fields.find(pointsOn) ??
    headers.find(([name, value]) => (name === 'link' ? isLinked : NEXT_HEADER.test(name) && value));
  const sign = flag ?? (ended ? undefined : pointer);
  return sign && describePaging('says that the list goes on', sign, likelyPaging(pointer ?? sign, more));
}

/** What `pages` would probably be. The parameter that asks for a page is nowhere in a reply. */
function likelyPaging([name, value, place]: Field, more: Field | undefined): string {
  const flag = more ? `, more: ${more[2]}` : '';
  if (place === 'link') return 'link';
  if (name.endsWith('page') && Number(value) > 1) return BY_NUMBER + flag;
  if (!place.startsWith('/') || typeof value !== 'string') return BY_CURSOR + flag;
  return /^(?:https?:|[/?])/.test(value) ? `next: ${place}` : `cursor: ${place}, param: PARAMETER${flag}`;
}

function pointsOn([name, value]: Field): boolean {
  // An offset that is a number only says where this page began. Any other is a cursor.
  if (name === 'offset') return typeof value === 'string' && Number.isNaN(Number(value));
  if (/^links?$/.test(name) && Array.isArray(value)) {
    return value.some((link) => isObject(link) && (link.rel ?? link.relation) === 'next');
  }
  return NEXT.test(name) && isFilled(value);
}

function isFilled(value: Json): boolean {
  return typeof value === 'object' && value !== null ? Object.values(value).some(isFilled) : Boolean(value);
}

/** The fields of the objects around the list, and of their groups such as `meta`. Never those of a record. */
function envelopeOf({ body }: Page, { records = '', pages }: HttpRead): Field[] {
  if (pages === 'none') return [];
  const list = valueAt(body, records);
  return parentsOf(records)
    .flatMap((parent) => fieldsOf(valueAt(body, parent), parent))
    .filter(([, value]) => value !== list);
}

function parentsOf(pointer: string): string[] {
  const parts = pointer.split('/');
  return parts.slice(1).map((_, depth) => parts.slice(0, depth + 1).join('/'));
}

function fieldsOf(holder: Json | undefined, parent = ''): Field[] {
  return Object.entries(isObject(holder) ? holder : {}).flatMap(([key, value]): Field[] => {
    const name = key.toLowerCase().replace(/[^a-z]/g, '');
    // A place goes into the log, so it keeps nothing of a key that could be data, such as digits.
    const place = `${parent}/${key.replace(/[^A-Za-z_.@$-]+/g, '?')}`;
    return GROUPS.test(name) && isObject(value) ? fieldsOf(value, place) : [[name, value, place]];
  });
}
