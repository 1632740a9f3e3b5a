/** Keeps a credential that runs out. */
import { InputError } from '../../schemas/problems.js';
import { untilAborted } from '../until-aborted.js';

/** Longer than a request may wait for its turn and for the gate. */
const EARLY_MS = 60_000;
/** A provider may still echo a credential that has been replaced. */
const REMEMBERED = 4;

export interface Fresh<T> {
  value: T;
  renewAtMs: number;
}

/** A short-lived credential is renewed at half of its life. */
export function renewAtMs(hadAtMs: number, lifeMs: number): number {
  return hadAtMs + lifeMs - Math.min(EARLY_MS, lifeMs / 2);
}

export class Renewal<T> {
  /** The latest values, newest first. */
  readonly recent: T[] = [];
  private current?: Fresh<T>;
  private fetching?: Promise<Fresh<T>>;
  private refusedValue?: T;

  /** `obtain` is told the value that the provider last refused. It keeps its own time limit. */
  constructor(private readonly obtain: (refused: T | undefined) => Promise<Fresh<T>>) {}

  /** All callers share one renewal. It outlives their signals, since its answer may be the only copy of a new token. */
  async get(signal: AbortSignal): Promise<T> {
    if (this.current && Date.now() < this.current.renewAtMs) return this.current.value;
    this.fetching ??= this.renew().finally(() => (this.fetching = undefined));
    return (await untilAborted(signal, this.fetching, tooLate)).value;
  }

  refused(value: T): void {
    if (this.current?.value !== value) return;
    this.current = undefined;
    this.refusedValue = value;
  }

  async settled(): Promise<void> {
    await this.fetching?.catch(() => undefined);
  }

  private async renew(): Promise<Fresh<T>> {
    const fresh = await this.obtain(this.refusedValue);
    this.refusedValue = undefined;
    if (!this.recent.includes(fresh.value)) this.recent.unshift(fresh.value);
    this.recent.splice(REMEMBERED);
    return (this.current = fresh);
  }
}

function tooLate(): Error {
  return new InputError("It did not come within the connector's timeout.");
}
