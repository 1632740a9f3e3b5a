/**
 * Temporal and the workers. Each activity is a task that stops before and after every transaction, and after every
 * send and read. The simulator picks which one goes on, so any two can interleave, and any can die or freeze there.
 */
import { withFirstLook } from '../../src/activities/boxed-sends.js';
import { orchestratorActivities } from '../../src/activities/orchestrator.js';
import { verify } from '../../src/activities/verification.js';
import type { Ledger } from '../../src/ledger/tables.js';
import type { Reader, Writer } from '../../src/model/connector.js';
import type { Envelope } from '../../src/model/proof.js';
import type { OrchestratorActivities, View } from '../../src/model/view.js';
import { moveKey, Run, type Task as RunTask, type TimedMove } from '../../src/policies/planning/run.js';
import { recordLapses } from '../../src/wakeups/leases.js';
import { takeOverdue } from '../../src/wakeups/sweep.js';
import { SETTINGS } from '../support/world/roles.js';
import { attestationIn, forge } from './forgery.js';
import type { Outside } from './outside.js';
import { DAY, SECOND } from './random.js';
import { insist, type Option, type Scene } from './scene.js';

interface Task {
  id: string;
  label: string;
  notBeforeMs: number;
  resume: () => void;
  /** Tells its run that it timed out, which happens once. */
  abandon?: () => void;
}

type Stop = (untilMs?: number) => Promise<void>;
type Work = (activities: OrchestratorActivities, stop: Stop) => Promise<View | undefined>;

export class Workers {
  private readonly runs = new Map<string, Run>();
  private readonly tasks = new Set<Task>();
  private readonly wakes = new Set<string>();
  private readonly verdicts: { id: string; envelope: Envelope }[] = [];
  private readonly moves: { id: string; move: TimedMove }[] = [];
  private stopped: (failure?: { error: unknown }) => void = () => undefined;

  constructor(
    private readonly scene: Scene,
    private readonly outside: Outside,
  ) {
    scene.world.contexts.api.wake = ({ id }, step) => {
      const run = this.runs.get(id);
      if (scene.strikes('messages', 0.5)) scene.fault('wake-up lost', '', id);
      else if (run && step !== undefined) run.mail.acts.push(step);
      else this.wakes.add(id);
    };
  }

  /** When a timer next fires or a frozen worker thaws. */
  get nextAtMs(): number {
    const timers = [...this.runs.values()].map((run) => this.plan(run).next?.atMs ?? Infinity);
    const thaws = [...this.tasks].map(({ notBeforeMs }) => notBeforeMs);
    return Math.min(...timers, ...thaws.filter((atMs) => atMs > this.scene.world.now()));
  }

  get lastThawAtMs(): number {
    return Math.max(0, ...[...this.tasks].map(({ notBeforeMs }) => notBeforeMs));
  }

  options(): Option[] {
    const awake = [...this.tasks].filter(({ notBeforeMs }) => notBeforeMs <= this.scene.world.now());
    return [
      ...awake.map((task): Option => [10, () => this.resume(task)]),
      ...[...this.wakes].map((id): Option => [6, () => this.wake(id)]),
      ...[...this.runs]
        .filter(([, run]) => run.hasNews || this.plan(run).due.length > 0)
        .map(([id, run]): Option => [12, () => this.turn(id, run)]),
    ];
  }

  faults(): Option[] {
    const { random, plan } = this.scene;
    const watched = [...this.tasks].filter(({ abandon }) => abandon);
    return [
      ...watched.map((task): Option => [plan.rates.workers, () => this.crash(task)]),
      ...watched.map((task): Option => [plan.rates.workers, () => this.freeze(task)]),
      [plan.rates.workers / 5, () => this.loseRun(random.pick(plan.ids))],
      [plan.rates.workers / 2, () => this.repeatMove()],
      [this.verdicts.length > 0 ? plan.rates.messages : 0, () => this.replayVerdict()],
    ];
  }

  async sweep(): Promise<void> {
    const { api } = this.scene.world.contexts;
    for (let more = true; more;) {
      const lapsed = await recordLapses(api, api.now());
      const refs = await takeOverdue(api);
      for (const ref of refs) api.wake(ref);
      more = lapsed || refs.length > 0;
    }
  }

  /** The sweep's other half, which asks Temporal. */
  findLostRuns(open: string[]): void {
    for (const id of open) if (!this.runs.has(id)) this.wakes.add(id);
  }

  private plan = (run: Run) => run.plan(this.scene.world.now());

  private turn(id: string, run: Run): void {
    for (const task of run.turn(this.scene.world.now())) this.start(id, run, task);
  }

  private wake(id: string): void {
    this.wakes.delete(id);
    const run = this.runs.get(id);
    if (run) {
      run.mail.woken = true;
      return;
    }
    const work: Work = async (activities) => {
      const adopted = await activities.adopt(id, null);
      insist(adopted.ok, 'nothing is dropped', id, 'a new run could not adopt it');
      if (this.runs.has(id)) this.wakes.add(id);
      else this.runs.set(id, new Run(adopted.value.view));
      return undefined;
    };
    this.spawn(id, 'adopt', work, () => this.wakes.add(id));
  }

  private start(id: string, run: Run, task: RunTask): void {
    const move = 'target' in task ? task : undefined;
    if (move) this.moves.push({ id, move });
    const work: Work = async (activities, stop) => {
      const { name, target } = move ?? { name: 'settle', target: '' };
      if (name === 'runCheck') throw new Error('The simulated steps have no checks.');
      if (name === 'execute') return this.withLook(id, target, await activities.execute(id, target), stop);
      if (name !== 'verify') return activities[name](id, target);
      return activities.recordVerdict(id, await this.observe(id, target, stop));
    };
    this.spawn(id, move ? moveKey(move) : 'read the ledger', work, (view) => {
      if (view) {
        this.show(id, run, view);
        run.end(task, this.scene.world.now());
      } else if (this.runs.get(id) === run) this.start(id, run, task);
    });
  }

  /** Half of all sends ask for their first look themselves, and the answer may be lost. */
  private async withLook(id: string, step: string, sent: View, stop: Stop): Promise<View> {
    const { scene } = this;
    if (!scene.random.chance(0.5)) return sent;
    const ask = async () => {
      const envelope = await this.observe(id, step, stop);
      if (!scene.strikes('messages', 0.5)) return envelope;
      scene.fault('first look lost', step, id);
      return null;
    };
    return withFirstLook(this.contextFor(stop), ask, id, step, sent);
  }

  private show(id: string, run: Run, view: View): void {
    const waits = view.status !== 'OPEN' || view.agenda.length > 0 || view.blockers.length > 0;
    insist(waits, 'nothing is dropped', id, 'it is open with no move, timer or blocker');
    run.show(view);
  }

  private async observe(id: string, step: string, stop: Stop): Promise<Envelope | null> {
    const { scene, outside } = this;
    let blind = false;
    const open = async (name: string, tenant: string) => {
      const { connector, side } = await scene.world.readers.open(name, tenant);
      const read: Reader['read'] = async (query, options) => {
        await stop();
        const reading = outside.readFailure(id) ?? (await side.read(query, options));
        blind ||= !reading.ok;
        return reading;
      };
      return { connector, side: { read } };
    };
    const envelope = await verify(scene.world.contexts.verifier, { ...scene.world.readers, open }, id, step);
    if (!envelope) return null;
    const { finding } = attestationIn(envelope);
    const decided = finding.type === 'verdict' && finding.verdict !== 'INCONCLUSIVE';
    insist(!(blind && decided), 'doubt permits nothing', id, `"${step}" was judged although it could not be read`);
    this.verdicts.push({ id, envelope });
    const forged = scene.strikes('forgeries') && forge(envelope, scene.random);
    if (forged) scene.fault('forged verdict', step, id);
    return forged || envelope;
  }

  /** `ended` gets the activity's result, or nothing if it timed out. Temporal then runs it again. */
  private spawn(id: string, label: string, work: Work, ended: (view?: View) => unknown): void {
    const task: Task = { id, label, notBeforeMs: 0, resume: () => undefined, abandon: ended };
    const stop: Stop = (untilMs) =>
      new Promise((resume) => {
        task.resume = resume;
        if (untilMs !== undefined) this.timeOut(task, untilMs);
        this.stopped();
      });
    const finish = (view?: View) => {
      this.tasks.delete(task);
      if (task.abandon && view) ended(view);
    };
    task.resume = () =>
      void work(this.activitiesFor(stop), stop)
        .then(finish)
        .then(
          () => this.stopped(),
          (error: unknown) => this.stopped({ error }),
        );
    this.tasks.add(task);
  }

  private contextFor(stop: Stop) {
    const { contexts, ledger } = this.scene.world;
    const write: Ledger['write'] = async (work) => {
      await stop();
      const result = await ledger.write(work);
      await stop();
      return result;
    };
    return { ...contexts.orchestrator, ledger: { ...ledger, write } };
  }

  private activitiesFor(stop: Stop): OrchestratorActivities {
    const { writers } = this.scene.world;
    const send: Writer['send'] = (request, { key }) => this.outside.send(request, key, stop);
    const open = async (name: string, tenant: string) => ({ ...(await writers.open(name, tenant)), side: { send } });
    return orchestratorActivities(
      this.contextFor(stop),
      { ...writers, open },
      () => SETTINGS,
      (work) => work(),
    );
  }

  private async resume(task: Task): Promise<void> {
    const failure = await new Promise<{ error: unknown } | undefined>((stopped) => {
      this.stopped = stopped;
      task.resume();
    });
    if (failure) throw failure.error;
  }

  private timeOut(task: Task, untilMs: number): void {
    task.notBeforeMs = untilMs;
    task.abandon?.();
    task.abandon = undefined;
  }

  private crash(task: Task): void {
    this.scene.fault('worker crashed', task.label, task.id);
    this.timeOut(task, 0);
    this.tasks.delete(task);
  }

  /** It is given up on and retried, and carries on all the same. */
  private freeze(task: Task): void {
    const { random, world } = this.scene;
    this.scene.fault('worker frozen', task.label, task.id);
    this.timeOut(task, world.now() + random.pick([0, random.spanMs(SECOND, 2 * DAY)]));
  }

  private loseRun(id: string): void {
    if (this.runs.delete(id)) this.scene.fault('workflow lost', '', id);
  }

  /** A run that is reset makes moves from its past again. */
  private repeatMove(): void {
    if (this.moves.length === 0) return;
    const { id, move } = this.scene.random.pick(this.moves);
    const run = this.runs.get(id);
    if (!run || run.isMaking(move)) return;
    this.scene.fault('old move repeated', moveKey(move), id);
    this.start(id, run, run.begin(move));
  }

  /** Any verdict ever signed, for any obligation. Its run is told, since only a run records verdicts. */
  private replayVerdict(): void {
    const { random, plan } = this.scene;
    const { id: about, envelope } = random.pick(this.verdicts);
    const id = random.chance(0.8) ? about : random.pick(plan.ids);
    const run = this.runs.get(id);
    if (!run) return;
    this.scene.fault('verdict replayed', '', id);
    const work: Work = (activities) => activities.recordVerdict(id, envelope);
    this.spawn(id, 'a replayed verdict', work, (view) => (view ? this.show(id, run, view) : this.wakes.add(id)));
  }
}
