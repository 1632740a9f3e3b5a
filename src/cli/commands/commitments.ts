/** Commitments and their renegotiation. */
import type { Command } from 'commander';
import type { Connection } from '../../client/connection.js';
import { isRefusal, RefusedError } from '../../client/errors.js';
import type { CommitmentReport } from '../../model/answers.js';
import type { WrittenAssumption } from '../../model/calls.js';
import { isObject, type Json } from '../../model/json.js';
import { InputError } from '../../schemas/problems.js';
import type { Cli } from '../context.js';
import {
  addTermsOptions,
  exactlyOne,
  readJsonOption,
  readTerms,
  repeated,
  type TermsOptions,
  wholeNumber,
} from '../options.js';
import { toJson } from '../text.js';
import { formatCommitments } from '../views/status.js';
import { readEvents } from './events.js';

export function defineRenegotiate(command: Command, cli: Cli): void {
  addTermsOptions(command)
    .argument('<id>', 'the obligation')
    .option('--commitment <name>', "the commitment (default: the obligation's deadline)")
    .requiredOption('--reason <text>', 'why')
    .action(async (id: string, options: TermsOptions & { commitment?: string; reason: string }) => {
      const { commitment, reason } = options;
      const answer = await cli.server().call('renegotiate', { id, commitment, reason, ...(await readTerms(options)) });
      const next = commitment ? 'The peer is asked.' : `An operator confirms with: surety answer ${id} --accept`;
      cli.print(answer, `Proposed. ${next}`);
    });
}

interface AnswerOptions extends TermsOptions {
  commitment?: string;
  accept?: boolean;
  reject?: boolean;
  counter?: boolean;
  revision?: number;
  reason?: string;
}

/** Without `commitment`, it is about the deadline. */
type OpenProposal = Omit<NonNullable<CommitmentReport['proposal']>, 'terms'> & { commitment?: string; terms?: Json };

const DONE = { accept: 'Accepted', reject: 'Rejected', counter: 'Countered' };

export function defineAnswer(command: Command, cli: Cli): void {
  addTermsOptions(command)
    .argument('<id>', 'the obligation')
    .option('--commitment <name>', 'the commitment (default: the one proposal that awaits you)')
    .option('--accept', 'agree')
    .option('--reject', 'refuse')
    .option('--counter', 'propose other --terms or another --due time')
    .option('--revision <number>', 'answer only if this is still the proposal', wholeNumber)
    .option('--reason <text>', 'why')
    .action((id: string, options: AnswerOptions) => respond(id, options, cli));
}

async function respond(id: string, options: AnswerOptions, cli: Cli): Promise<void> {
  const answer = exactlyOne(options, ['accept', 'reject', 'counter']);
  const offer = await readTerms(options);
  if ((answer === 'counter') !== (offer.terms !== undefined || offer.due !== undefined)) {
    throw new InputError('--counter needs --terms or --due, and they go only with --counter.');
  }
  const server = cli.server();
  const proposal = await choose(server, id, options);
  const { commitment, revision, terms, due } = proposal;
  if (options.revision !== undefined && options.revision !== revision) {
    throw new RefusedError('STALE', `The proposal is now revision ${revision}. See it: surety commitment list ${id}`);
  }
  const reply = await server.call('answer', { id, commitment, revision, answer, ...offer, reason: options.reason });
  const what = commitment === undefined ? `the deadline: ${due}` : `${commitment}: ${toJson(terms ?? null)} by ${due}`;
  cli.print({ ...reply, answer, proposal }, `${DONE[answer]} revision ${revision} of ${what}`);
}

async function choose(server: Connection, id: string, { commitment, revision }: AnswerOptions): Promise<OpenProposal> {
  const open = await openProposals(server, id);
  const matching =
    commitment === undefined ? await forCaller(server, open) : open.filter((it) => it.commitment === commitment);
  const [only, other] = matching;
  if (!only) throw new RefusedError('WRONG_STATE', `No such proposal awaits you. See: surety commitment list ${id}`);
  if (other) {
    const choices = matching.map((it) => it.commitment).join(', ');
    throw new InputError(`Several proposals await you. Add --commitment with one of: ${choices}.`);
  }
  // The advice for a deadline names only its revision, and a commitment's revisions may reach the same number.
  const isUnnamed = revision !== undefined && only.commitment !== commitment;
  if (isUnnamed && (await isOperator(server)) && (await hadDeadlineRevision(server, id, revision))) {
    const advice = `To answer the proposal for "${String(only.commitment)}", add --commitment.`;
    throw new RefusedError('STALE', `No deadline is proposed now, so nothing was answered. ${advice}`);
  }
  return only;
}

async function hadDeadlineRevision(server: Connection, id: string, revision: number): Promise<boolean> {
  const events = await readEvents(server, id);
  return events.some((it) => it.type === 'deadline_proposed' && it.data.revision === revision);
}

async function openProposals(server: Connection, id: string): Promise<OpenProposal[]> {
  const { commitments, proposedDeadline } = await server.call('commitments', { id });
  const open = commitments.flatMap(({ id: commitment, proposal }) => (proposal ? { ...proposal, commitment } : []));
  if (!proposedDeadline) return open;
  const { deadline: due, ...rest } = proposedDeadline;
  return [{ ...rest, due, to: 'owner' }, ...open];
}

/** The deadline comes first for an operator, since no option names it. */
async function forCaller(server: Connection, open: OpenProposal[]): Promise<OpenProposal[]> {
  if (open.length < 2) return open;
  const side = (await isOperator(server)) ? 'owner' : 'peer';
  const mine = open.filter(({ to }) => to === side);
  const deadline = mine.find(({ commitment }) => commitment === undefined);
  return deadline ? [deadline] : mine;
}

/** A token does not show its role, but only operators may list principals. */
async function isOperator(server: Connection): Promise<boolean> {
  try {
    await server.call('principals', {});
    return true;
  } catch (error) {
    if (isRefusal(error, 'FORBIDDEN')) return false;
    throw error;
  }
}

const RULINGS = [
  { ruling: 'honor', summary: 'Order it honored as it stands' },
  { ruling: 'disavow', summary: 'Give it up; the peer is told' },
  { ruling: 'withdraw', summary: "Withdraw it in the owner's name; the peer is told" },
  { ruling: 'context', summary: 'Supply its missing rationale (--reason) and assumptions' },
] as const;

const REVISION = ['--revision <number>', 'only if this revision is still in force'] as const;

interface RulingOptions {
  reason: string;
  revision?: number;
  assume?: string[];
}

export function defineCommitment(command: Command, cli: Cli): void {
  command
    .command('list <id>')
    .description("List an obligation's commitments and proposals")
    .action(async (id: string) => {
      const answer = await cli.server().call('commitments', { id });
      cli.print(answer, formatCommitments(answer) || `${id} has no commitments.`);
    });

  command
    .command('confirm <id> <name>')
    .description('As its peer, confirm that it was fulfilled')
    .option(...REVISION, wholeNumber)
    .action(async (id: string, commitment: string, { revision }: { revision?: number }) => {
      const answer = await cli.server().call('confirmCommitment', { id, commitment, revision });
      cli.print(answer, `${commitment} is fulfilled.`);
    });

  for (const { ruling, summary } of RULINGS) {
    const rule = command.command(`${ruling} <id> <name>`).description(summary).requiredOption('--reason <text>', 'why');
    rule.option(...REVISION, wholeNumber);
    if (ruling === 'context') rule.option('--assume <text>', 'free text, or matchers as JSON (repeatable)', repeated);
    rule.action(async (id: string, commitment: string, { reason, revision, assume }: RulingOptions) => {
      const assumptions = assume && (await Promise.all(assume.map(readAssumption)));
      const answer = await cli.server().call('rule', { id, commitment, revision, ruling, reason, assumptions });
      cli.print(answer, `Recorded the ruling "${ruling}" on ${commitment}.`);
    });
  }
}

async function readAssumption(text: string): Promise<WrittenAssumption> {
  const written = text.trimStart().startsWith('{') ? await readJsonOption('--assume', text) : text;
  return isObject(written) ? written : text;
}
