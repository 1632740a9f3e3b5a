/** What each open obligation of a set needs from outside. Old sets rely on these, so scenes are only added. */
import type { RawAgent } from '../support/raw-agent.js';
import type { Stack } from '../support/stack.js';
import { PAY } from './kinds.js';

interface Cast {
  stack: Stack;
  holder: RawAgent;
  /** A new token for a recorded principal. */
  tokenOf(name: string): Promise<string>;
}

/** `writes` is how many requests the provider should get on the way. */
export const CARRY_ON: Record<string, { writes: number; play(id: string, cast: Cast): Promise<unknown> }> = {
  ready: { writes: 1, play: (id, { holder }) => holder.act(id, 'pay', PAY) },
  idle: {
    writes: 1,
    async play(id, { stack, holder, tokenOf }) {
      await stack.call(
        'submitEvidence',
        { id, evidence: 'slip', fields: { parcel: 'P-2' } },
        await tokenOf('warehouse'),
      );
      await holder.act(id, 'pay', PAY);
    },
  },
  unknown: {
    writes: 1,
    async play(id, { stack, holder }) {
      await stack.untilBlocker(id, 'OUTCOME_UNKNOWN');
      const finding = 'The provider confirms that the request never arrived.';
      await stack.call('resolve', { id, step: 'pay', sends: ['pay.1'], then: 'retry', finding });
      await holder.act(id, 'pay', PAY);
    },
  },
  'in-flight': { writes: 0, play: async () => undefined },
};
