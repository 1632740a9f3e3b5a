/**
 * The workflow's loop, with no Temporal in it, so that the tests' world and the simulator run it too. It must replay.
 * Nothing here is needed to carry on: a new run rebuilds it all from the ledger.
 */
import { MAX_SWEEP_BACKOFF_MS, MIN_BACKOFF_MS } from '../../model/limits.js';
import type { StepState } from '../../model/state.js';
import type { Move, MoveName, View } from '../../model/view.js';

export type TimedMove = Move & { atMs: number };

/** What signals have brought. It is kept apart from the run, since they may come before the first view. */
export interface Mail {
  woken: boolean;
  /** Steps that are said to be at the gate. That is only a hint: the gate reads the ledger. */
  acts: string[];
  proposals: unknown[];
  /** Someone has asked Temporal to cancel the run. */
  cancelled?: boolean;
}

/** What a run starts: a move, or the reading of its mail. */
export type Task =
  | (TimedMove & { wakes: number })
  | { name: 'read' | 'cancel'; summary: string }
  | { name: 'propose'; summary: string; proposal: unknown };

/** Ledger work that takes milliseconds. Anything that calls outside would hold up the run's timers and signals. */
const LOCAL: readonly Task['name'][] = [
  'read',
  'cancel',
  'propose',
  'settle',
  'assign',
  'recordSilence',
  'fence',
  'handOver',
];

export function isLocal({ name }: Task): boolean {
  return LOCAL.includes(name);
}

export function moveKey({ name, target }: Move): string {
  return `${name} ${target}`;
}

/** The target of the move of that name, where nothing else is due. */
export function onlyDue(name: MoveName, agenda: readonly Move[], nowMs: number): string | undefined {
  const [first, ...others] = agenda.filter(({ atMs }) => (atMs ?? 0) <= nowMs);
  return first?.name === name && others.length === 0 ? first.target : undefined;
}

/** Whether, by the agenda of a step whose request is out, its reply will make a look at it due, and nothing else. */
export function onlyLookFollows(
  { id, pause }: Pick<StepState, 'id' | 'pause'>,
  agenda: readonly Move[],
  nowMs: number,
): boolean {
  if (pause && pause.untilMs > nowMs) return false;
  const isLook = ({ name, target }: Move): boolean => name === 'verify' && target === id;
  return agenda.some(isLook) && agenda.every((move) => isLook(move) || (move.atMs ?? 0) > nowMs);
}

/** Each local activity reports a whole view in the same message, so a send begins in one only while the view is small. */
export function fitsBox({ blockers }: View): boolean {
  return blockers.length === 0;
}

export class Run {
  private readonly running = new Set<string>();
  /** Moves that were made and got no further, each with the wake-ups that had been read when it began. */
  private readonly tried = new Map<string, { wakes: number; times: number; endedAtMs: number }>();
  private wakes = 0;
  private localTasks = 0;
  private reading = false;
  private changed = false;

  constructor(
    public view: View,
    readonly mail: Mail = { woken: false, acts: [], proposals: [] },
  ) {}

  /** Whether another turn could start something, though no more time has passed. */
  get hasNews(): boolean {
    return this.changed || (this.mail.acts.length > 0 && !this.mail.cancelled) || (!this.reading && this.hasMail);
  }

  /** A local task is about to replace the view, so timers and the display wait for it. */
  get isCurrent(): boolean {
    return this.localTasks === 0;
  }

  /** Whether nothing that only this run knows of is still to reach the ledger. */
  get isCaughtUp(): boolean {
    return this.isCurrent && !this.hasMail;
  }

  get isMakingOne(): boolean {
    return this.running.size === 1;
  }

  get isIdle(): boolean {
    return this.running.size === 0 && this.isCaughtUp;
  }

  /** A move that is still out, such as a long check, can change nothing once the obligation has ended. */
  get isOver(): boolean {
    const { status, agenda } = this.view;
    return status !== 'OPEN' && agenda.length === 0 && this.isCurrent && this.mail.proposals.length === 0;
  }

  private get hasMail(): boolean {
    return this.mail.woken || this.mail.cancelled === true || this.mail.proposals.length > 0;
  }

  /** Begins what is due, each task as it is taken. The caller does them side by side, and tells `show` and `end`. */
  *turn(nowMs: number): Generator<Task> {
    this.changed = false;
    // No act may start ahead of a cancellation that came first.
    if (this.mail.cancelled) {
      yield* this.readMail();
      return;
    }
    for (const step of this.mail.acts.splice(0)) {
      // The gate's result is a new view too, so an act needs no reading first.
      const move = { name: 'execute', target: step, atMs: 0, summary: `Execute ${step}` } as const;
      if (this.view.steps.some(({ id }) => id === step) && !this.isMaking(move)) yield this.begin(move);
      else this.mail.woken = true;
    }
    yield* this.readMail();
    for (const move of this.plan(nowMs).due) yield this.begin(move);
  }

  *readMail(): Generator<Task> {
    const { mail } = this;
    if (this.reading || !this.hasMail) return;
    if (mail.woken) this.wakes += 1;
    mail.woken = false;
    this.reading = true;
    this.localTasks += 1;
    if (mail.cancelled) yield { name: 'cancel', summary: 'Record the cancellation' };
    else if (mail.proposals.length > 0)
      yield { name: 'propose', summary: 'Record a proposal', proposal: mail.proposals.shift() };
    else yield { name: 'read', summary: 'Read the ledger' };
  }

  isMaking(move: Move): boolean {
    return this.running.has(moveKey(move));
  }

  begin(move: TimedMove): Task {
    const task = { ...move, wakes: this.wakes };
    this.running.add(moveKey(move));
    if (isLocal(task)) this.localTasks += 1;
    return task;
  }

  /** Tasks finish in any order, so a view may be older than the one held. */
  show(view: View): void {
    if (view.seq >= this.view.seq) this.view = view;
    this.changed = true;
  }

  /** A move that failed stays on the agenda, and is made again. */
  end(task: Task, nowMs: number): void {
    this.changed = true;
    if (isLocal(task)) this.localTasks -= 1;
    if ('wakes' in task) this.endMove(task, nowMs);
    else this.reading = false;
    if (task.name === 'cancel') this.mail.cancelled = false;
  }

  plan(nowMs: number, agenda = this.view.agenda): { due: TimedMove[]; next?: TimedMove } {
    const timed = agenda
      .filter((move) => !this.isMaking(move))
      .map((move) => ({ ...move, atMs: this.startAtMs(move) }))
      .sort((left, right) => left.atMs - right.atMs);
    const next = timed.find(({ atMs }) => atMs > nowMs && atMs < Infinity);
    return { due: timed.filter(({ atMs }) => atMs <= nowMs), next };
  }

  /** While a move is out the agenda is about to change again, and a timer that is early does no harm. */
  keepsTimer(setForMs: number, nextMs: number): boolean {
    return !this.isCurrent || setForMs === nextMs || (this.running.size > 0 && setForMs < nextMs);
  }

  private endMove(made: TimedMove & { wakes: number }, endedAtMs: number): void {
    const key = moveKey(made);
    const { agenda } = this.view;
    const times = (this.tried.get(key)?.times ?? 0) + 1;
    this.running.delete(key);
    const keys = agenda.map(moveKey);
    for (const other of this.tried.keys()) if (other === key || !keys.includes(other)) this.tried.delete(other);
    const again = agenda.find((move) => moveKey(move) === key);
    if (again && (again.atMs ?? 0) <= made.atMs) this.tried.set(key, { wakes: made.wakes, times, endedAtMs });
  }

  private startAtMs(move: Move): number {
    const last = this.tried.get(moveKey(move));
    if (last?.wakes !== this.wakes) return move.atMs ?? 0;
    if (move.atMs === null) return Infinity;
    // The move changed nothing: a clock is off, or something outside is broken. Either way it must not spin.
    return Math.max(move.atMs, last.endedAtMs + Math.min(MIN_BACKOFF_MS * 2 ** (last.times - 1), MAX_SWEEP_BACKOFF_MS));
  }
}
