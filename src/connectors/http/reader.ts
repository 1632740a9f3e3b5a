import type { FailedReading, Reader, Reading, ReadOptions } from '../../model/connector.js';
import type { Json } from '../../model/json.js';
import { MAX_PAGES, MAX_RESPONSE_BYTES } from '../../model/limits.js';
import { askedWaitMs, errorOfRead, isLimited, type ReplyRule } from '../../policies/replies.js';
import { httpRead, type HttpRead } from '../../schemas/connector-http.js';
import { parseExactJson, unreachable, unreadable } from '../readings.js';
import { redactor } from '../redaction.js';
import { firstIssue } from '../settings.js';
import { contentOf, ERROR_IN_200 } from './bodies.js';
import type { Answer } from './exchange.js';
import { hasId, joinPages } from './listing.js';
import { firstPosition, nextPosition, readAt, type Page } from './paging.js';
import { buildRead, type Endpoint, isInside } from './request.js';

export function httpReader(endpoint: Endpoint): Reader {
  return {
    async read(query, options) {
      const read = httpRead.safeParse(query);
      return read.success ? readPages(endpoint, read.data, options) : unreadable(firstIssue(read.error));
    },
  };
}

async function readPages(endpoint: Endpoint, read: HttpRead, options: ReadOptions): Promise<Reading> {
  const { signal, beforeNext, onError } = options;
  const pages: Page[] = [];
  const asked = new Set<string>();
  let position = firstPosition(read);
  let bytesLeft = MAX_RESPONSE_BYTES;
  while (pages.length < MAX_PAGES) {
    const built = buildRead(
      endpoint,
      position === undefined || position instanceof URL ? read : readAt(read, position),
    );
    if (!built.ok) return unreadable(built.message);
    const request = position instanceof URL ? { ...built.value, url: position } : built.value;
    if (position instanceof URL && !isInside(endpoint.base, position))
      return unreadable('The next page is outside baseUrl, so it was not read.');
    if (asked.add(`${request.url.href} ${String(request.body)}`).size === pages.length)
      return unreadable('The pages form a loop.');

    if (pages.length > 0) await beforeNext?.();
    const answer = await endpoint.line.exchange(request, bytesLeft, signal, beforeNext);
    if (!answer.answered) return unreachable(`No reply (${answer.cause}).`);
    const reply = parse(answer, read, endpoint.replies);
    const { declared } = reply;
    const page = pageOf(request.url, reply, read);
    if ('ok' in page) {
      if (answer.status !== 200 || declared || page.detail === ERROR_IN_200)
        onError?.(typeof answer.body === 'string' ? '' : redactor(endpoint.line.credentials())(answer.body.toString()));
      // The first page was given, so the list exists and the read's values were taken.
      if (pages.length > 0) return page.reason === 'unreadable' ? unreadable(page.detail) : page;
      const isAbsent = declared !== 'unsent' && read.absentOn?.some((it) => it === answer.status);
      return isAbsent ? { ok: true, records: [] } : page;
    }
    if ((read.record ?? read.as) !== undefined || read.method === 'HEAD') return { ok: true, records: page.records };
    pages.push(page);
    bytesLeft -= page.bytes;

    const next = nextPosition(page, pages, read);
    if (!next.ok) return unreadable(next.message);
    if (next.value === undefined) return joinPages(pages, read);
    position = next.value;
  }
  return unreadable(`The list has more than ${MAX_PAGES} pages. Narrow the query, or ask for larger pages.`);
}

/** `declared` is the error that the connector's `replies` find in it. */
type Parsed = Answer & { json?: Json; declared?: ReturnType<typeof errorOfRead> };

/** A stored file, and a record with an id, may hold whatever an error does. */
function parse(answer: Answer, { as }: HttpRead, rules: ReplyRule[] | undefined): Parsed {
  const { status, headers, body } = answer;
  if (status === 200 ? as !== undefined : !rules) return answer;
  const json = typeof body === 'string' ? undefined : parseExactJson(new TextDecoder().decode(body));
  if (!rules || (status === 200 && hasId(json))) return { ...answer, json };
  return { ...answer, json, declared: errorOfRead({ status, headers, json }, rules) };
}

function pageOf(url: URL, reply: Parsed, read: HttpRead): Page | FailedReading {
  const { status, headers, body: bytes, json, declared } = reply;
  const said = { status, headers, text: status === 200 ? undefined : bytes.toString() };
  if (status >= 500 || status === 408 || status === 429 || isLimited(said) || declared === 'unsent') {
    const retryAfterMs = askedWaitMs(said, Date.now());
    return {
      ...unreachable(status === 200 ? ERROR_IN_200 : `HTTP ${status}.`),
      ...(retryAfterMs !== undefined && { retryAfterMs }),
    };
  }
  if (status !== 200) {
    const failed = unreadable(`HTTP ${status}. Check the read's path and the read credentials.`);
    if (status === 400 || status === 422) return { ...failed, unfit: true };
    return status === 404 || status === 410 ? { ...failed, missing: true } : failed;
  }
  if (declared) return { ...unreadable(ERROR_IN_200), ...(declared === 'rejected' && { unfit: true }) };
  if (bytes === 'cut short') return unreachable('The reply was cut short.');
  if (bytes === 'too large') return unreadable(`The list is over ${MAX_RESPONSE_BYTES} bytes. Narrow the query.`);
  const content = contentOf(bytes, json, headers, read);
  return 'ok' in content ? content : { url, headers, ...content, bytes: bytes.length };
}
