/** The actions that propose, answer or rule on a commitment or a deadline. */
import type { CommitmentReport } from '../model/answers.js';
import type { WrittenAssumption } from '../model/calls.js';
import { isObject } from '../model/json.js';
import { parseJson } from '../policies/strict-json.js';
import { call, Problem } from './api.js';
import type { Action, Input } from './dialog.js';
import { asText, given, momentInput, REASON, termsLike } from './inputs.js';
import { localTime } from './words.js';

export function proposeDeadline(id: string): Action {
  return {
    label: 'Propose a deadline',
    subject: id,
    effect: 'The operators are asked. The present deadline stands until one of them accepts.',
    inputs: [momentInput('due', 'Proposed deadline'), REASON],
    run: (entered) => call('renegotiate', { id, due: entered('due'), reason: entered('reason') }),
    done: 'The deadline is proposed.',
  };
}

export function deadlineAnswers(id: string, revision: number, message: string): Action[] {
  return (['accept', 'reject'] as const).map((answer) => ({
    label: answer === 'accept' ? 'Accept the deadline' : 'Reject the deadline',
    alone: true,
    subject: id,
    facts: [['Proposal', message]],
    effect: answer === 'accept' ? 'The proposed deadline comes into force.' : 'The deadline stays as it is.',
    inputs: [],
    run: () => call('answer', { id, revision, answer }),
    done: 'Your answer is recorded.',
  }));
}

function termsInputs({ terms }: Pick<CommitmentReport, 'terms'>): Input[] {
  return [
    { name: 'terms', label: 'Terms', type: 'lines', initial: asText(terms) },
    momentInput('due', 'New due time', true),
    REASON,
  ];
}

export function renegotiate(id: string, commitment: CommitmentReport): Action {
  return {
    label: `Renegotiate "${commitment.id}"`,
    alone: true,
    subject: id,
    effect: `${commitment.peer} is asked. The present terms stand until they accept.`,
    inputs: termsInputs(commitment),
    run: async (entered) => {
      const offer = { terms: termsLike(commitment.terms, entered('terms')), due: given(entered('due')) };
      return call('renegotiate', { id, commitment: commitment.id, ...offer, reason: entered('reason') });
    },
    done: 'The peer is asked.',
  };
}

const RULINGS = ['honor', 'context', 'withdraw', 'disavow'] as const;

const ASSUMPTIONS: Input = {
  name: 'assumptions',
  label: 'Assumptions',
  type: 'lines',
  optional: true,
  hint: 'For context: one on each line, as text or as matchers in JSON.',
};

function assumptionIn(line: string): WrittenAssumption {
  if (!line.startsWith('{')) return line;
  const matchers = parseJson(line);
  if (matchers.ok && isObject(matchers.value)) return matchers.value;
  const why = matchers.ok ? '' : ` ${matchers.message}`;
  throw new Problem('INVALID', `This assumption starts like JSON, and is not: ${line}${why}`);
}

function termsInForce({ terms, due }: CommitmentReport): Action['facts'] {
  return [['In force', `${asText(terms)}, due ${localTime(due)}`]];
}

export function rule(id: string, shown: CommitmentReport): Action {
  const { id: commitment, revision } = shown;
  const hint =
    'Honor keeps the terms. Context judges them again with your reason. Withdraw and disavow end the commitment.';
  return {
    label: `Rule on "${commitment}"`,
    subject: id,
    facts: termsInForce(shown),
    effect: 'You decide for the owner. The peer is told if the commitment ends.',
    inputs: [{ name: 'ruling', label: 'Ruling', type: [...RULINGS], hint }, REASON, ASSUMPTIONS],
    async run(entered) {
      const ruling = RULINGS.find((it) => it === entered('ruling')) ?? 'honor';
      const lines = entered('assumptions')
        .split('\n')
        .map((line) => line.trim())
        .filter(Boolean);
      if (lines.length > 0 && ruling !== 'context')
        throw new Problem('INVALID', 'Assumptions go only with the ruling "context".');
      const assumptions = lines.length > 0 ? lines.map(assumptionIn) : undefined;
      return call('rule', { id, commitment, revision, ruling, reason: entered('reason'), assumptions });
    },
    done: 'Your ruling is recorded.',
  };
}

/** Each names the revision that was shown, so that it cannot answer a later one. */
export function answers(id: string, { id: commitment, proposal }: CommitmentReport): Action[] {
  if (!proposal) return [];
  const about = { id, commitment, revision: proposal.revision };
  const common: Pick<Action, 'subject' | 'alone' | 'done' | 'facts'> = {
    facts: [
      ['Proposed', asText(proposal.terms)],
      ['Due', localTime(proposal.due)],
    ],
    subject: `${commitment} of ${id}, revision ${proposal.revision}`,
    alone: true,
    done: 'Your answer is recorded.',
  };
  return [
    {
      ...common,
      label: 'Accept',
      effect: 'The proposed terms replace those in force.',
      inputs: [],
      run: () => call('answer', { ...about, answer: 'accept' }),
    },
    {
      ...common,
      label: 'Counter',
      effect: 'You propose other terms. Those in force stand until the other side accepts.',
      inputs: termsInputs(proposal),
      run: async (entered) => {
        const offer = { terms: termsLike(proposal.terms, entered('terms')), due: given(entered('due')) };
        return call('answer', { ...about, ...offer, answer: 'counter', reason: entered('reason') });
      },
    },
    {
      ...common,
      label: 'Reject',
      effect: 'The proposed terms do not come into force.',
      inputs: [],
      run: () => call('answer', { ...about, answer: 'reject' }),
    },
  ];
}

export function confirmFulfilment(id: string, shown: CommitmentReport): Action {
  const { id: commitment, revision } = shown;
  return {
    label: 'Confirm fulfilment',
    subject: `${commitment} of ${id}`,
    facts: termsInForce(shown),
    effect: 'You say that this promise has been kept. That cannot be taken back.',
    inputs: [],
    run: () => call('confirmCommitment', { id, commitment, revision }),
    done: 'The commitment is fulfilled.',
  };
}
