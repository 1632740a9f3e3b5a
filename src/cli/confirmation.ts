import { createInterface } from 'node:readline';
import { InputError } from '../schemas/problems.js';
import type { Cli } from './context.js';

/** Asks a person at the terminal. Only "y" or "yes" agrees. With no terminal, throws `withoutTerminal`. */
export async function agrees({ host }: Cli, question: string, withoutTerminal: string): Promise<boolean> {
  const input = host.stdin();
  if (!input.isTTY) throw new InputError(withoutTerminal);
  host.err(`${question} [y/N] `);
  const reader = createInterface({ input });
  const reply = await new Promise<string>((resolve) => reader.once('line', resolve).once('close', () => resolve('')));
  reader.close();
  return /^y(es)?$/i.test(reply.trim());
}
