/** Codes and times, as people read them. */
import { own } from '../model/json.js';
import type { Tone } from '../views/report/markup.js';
import { printable } from '../policies/wording.js';

const LABELS: Record<string, string | undefined> = {
  NO_ELIGIBLE_AGENT: 'No agent can take it',
  TOO_MANY_SUCCESSIONS: 'Too many agents replaced',
  COMMITMENT_OPEN: 'Awaiting confirmation',
  COMMITMENT_NEEDS_RULING: 'Commitment needs a ruling',
  INTEGRITY_FAILED: 'Log not sound',
};

const TONES: Record<Exclude<Tone, 'plain'>, string> = {
  good: 'DISCHARGED done verified PASSED fulfilled active',
  bad: `FAILED failed check_failed INTEGRITY_FAILED VERIFICATION_FAILED OUTCOME_UNKNOWN outcome_unknown quarantined
    disavowed`,
  doubt: `RESOLVED_MANUALLY resolved_manually UNVERIFIED awaiting_decision awaiting_approval awaiting_evidence stale STALE
    evidence_stale no_eligible_agent draining`,
};

/** `OUTCOME_UNKNOWN` becomes "Outcome unknown", and `order_id` "Order id". */
export function label(code: string): string {
  const words = (code === code.toUpperCase() ? code.toLowerCase() : code).replaceAll('_', ' ');
  return own(LABELS, code) ?? clean(words.charAt(0).toUpperCase() + words.slice(1));
}

export function toneOf(code: string, otherwise: Tone = 'plain'): Tone {
  return (['good', 'bad', 'doubt'] as const).find((tone) => TONES[tone].split(/\s+/).includes(code)) ?? otherwise;
}

/** Shows the characters that could hide or reorder someone's text. Line breaks stay. */
export function clean(text: string): string {
  return text.split(/\r?\n/).map(printable).join('\n');
}

const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
const RELATIVE = new Intl.RelativeTimeFormat('en');
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export function localTime(iso: string): string {
  return CLOCK.format(new Date(iso));
}

export function relativeTime(iso: string): string {
  const ms = Date.parse(iso) - Date.now();
  const unit = UNITS.find(([, size]) => Math.abs(ms) >= size);
  if (unit) return RELATIVE.format(Math.round(ms / unit[1]), unit[0]);
  return ms > 5000 ? 'within a minute' : 'just now';
}

/** One of the server's messages, with its times in the reader's zone. */
export function sentence(message: string): string {
  return clean(message).replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g, (iso) =>
    Number.isNaN(Date.parse(iso)) ? iso : localTime(iso),
  );
}
