/** The operator, the approver, the source of evidence and the peer. */
import type { Oracle } from './oracle.js';
import type { Post, Sender } from './post.js';
import { DAY } from './random.js';
import type { Option, Scene } from './scene.js';

export class People {
  private readonly evidenceAtMs = new Map<string, number>();
  private readonly answered = new Set<string>();
  private parcels = 0;

  private constructor(
    private readonly scene: Scene,
    private readonly post: Post,
    private readonly oracle: Oracle,
    readonly cast: Record<'operator' | 'depot' | 'buyer' | 'clerk', Sender>,
  ) {
    const { plan, random, world } = scene;
    for (const id of plan.ids) this.evidenceAtMs.set(id, world.now() + random.pick([0, random.int(0, 29 * DAY)]));
  }

  static async gather(scene: Scene, post: Post, oracle: Oracle): Promise<People> {
    const { world } = scene;
    return new People(scene, post, oracle, {
      operator: { name: 'operator', token: world.operatorToken },
      depot: await world.addPrincipal('depot', 'peer'),
      buyer: await world.addPrincipal('buyer', 'peer'),
      clerk: await world.addPrincipal('clerk', 'approver', { groups: ['finance'] }),
    });
  }

  get nextAtMs(): number {
    const times = this.scene.plan.evidence ? [...this.evidenceAtMs.values()] : [];
    return Math.min(...times.filter((atMs) => atMs > this.scene.world.now()));
  }

  async work(): Promise<void> {
    const { plan, world, calm } = this.scene;
    for (const id of this.oracle.open()) {
      const due = calm || world.now() >= Number(this.evidenceAtMs.get(id));
      if (plan.evidence && due && !this.oracle.of(id).ending && !this.oracle.of(id).parcelAt(world.now()))
        this.supply(id, true);
      if (this.oracle.of(id).promises.size > 0) await this.answerProposals(id);
    }
    if (plan.steps.some(({ approval }) => approval)) await this.approve();
  }

  faults(): Option[] {
    const { plan, random } = this.scene;
    const { operator, depot } = this.cast;
    const weight = plan.rates.operators;
    const about = (fault: string, happen: (id: string) => void) => () => {
      const id = random.pick(plan.ids);
      this.scene.fault(fault, '', id);
      happen(id);
    };
    const revocation = { fact: 'evidence.slip', reason: 'It was another parcel.' };
    return [
      [weight / 3, about('cancellation', (id) => this.post.send(operator, 'cancel', { id }))],
      [weight, about('handoff', (id) => this.post.send(operator, 'handoff', { id }))],
      [plan.evidence ? weight : 0, about('evidence replaced', (id) => this.supply(id, random.chance(0.7)))],
      [
        plan.evidence ? weight / 2 : 0,
        about('evidence revoked', (id) => this.post.send(depot, 'revokeFact', { id, ...revocation })),
      ],
    ];
  }

  private supply(id: string, intact: boolean): void {
    const { world, random } = this.scene;
    const fields = { parcel: `parcel ${++this.parcels}`, intact };
    this.evidenceAtMs.set(id, world.now() + random.int(0, 3 * DAY));
    this.post.send(this.cast.depot, 'submitEvidence', { id, evidence: 'slip', fields });
  }

  private async approve(): Promise<void> {
    const { approvals } = await this.scene.world.must('approvals', {}, this.cast.clerk);
    for (const { obligation: id, step, subject, request } of approvals) {
      if (this.scene.strikes('operators')) continue;
      this.oracle.subjects.set(subject, request);
      this.post.send(this.cast.clerk, 'approve', { id, step, subject, approved: true });
    }
  }

  private async answerProposals(id: string): Promise<void> {
    const { buyer } = this.cast;
    const { commitments } = await this.scene.world.must('commitments', { id }, buyer);
    for (const { id: commitment, proposal } of commitments) {
      if (proposal?.to !== 'peer') continue;
      const { revision } = proposal;
      const key = `${id} ${commitment} ${revision}`;
      if (this.scene.strikes('operators') || (this.answered.has(key) && !this.scene.calm)) continue;
      // An obligation that is ending takes no answer, however often it is sent.
      if (this.answered.has(key) && (await this.scene.world.state(id)).ending) continue;
      this.answered.add(key);
      const answer = this.scene.strikes('operators') ? 'reject' : 'accept';
      this.post.send(buyer, 'answer', { id, commitment, revision, answer });
    }
  }
}
