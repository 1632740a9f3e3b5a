/** Where Surety has stopped working on one obligation, so that it cannot hold up the others. */
import type { State } from '../../../model/state.js';
import { describeBytes, isFull, isSpent } from '../../room.js';
import { advise, closing, remedies } from '../remedies.js';
import type { Obstacle } from './obstacle.js';

const CAUSES = { threw: 'ended in an error', stopped: 'timed out or stopped its worker' };

export function asideObstacles({ id, aside = [] }: State): Obstacle[] {
  const { resume } = remedies(id);
  return aside.map(({ move, cause, seq }) => ({
    code: 'SET_ASIDE',
    message: `Its move "${move}" ${CAUSES[cause]} again and again, so it is no longer tried.`,
    ...advise`Look for "${id}" in the ${move === 'verify' ? 'verifier' : 'orchestrator'}'s log and remove the cause, then: ${resume}`,
    alarm: seq,
  }));
}

export function roomObstacles(state: State): Obstacle[] {
  const run = remedies(state.id);
  const full = `Its log is full, at ${describeBytes(state.bytes)}`;
  if (isSpent(state)) {
    const message = `${full}, so nothing more is sent or undone, and the verifier looks again only when asked.`;
    return [{ code: 'LOG_FULL', message, ...closing(state), alarm: 'spent' }];
  }
  const message = `${full}, so nothing new is taken or sent. What was sent is still verified.`;
  return isFull(state) && !state.ending ? [{ code: 'LOG_FULL', message, ...run.cancel, alarm: 'full' }] : [];
}
