/** Reads a proof and trusted keys from files. It loads neither YAML nor zod, so that checking starts fast. */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { folderWith } from '../client/server.js';
import { MAX_PROOF_BYTES } from '../model/limits.js';
import type { CheckedProof, TrustedKeys } from '../model/proof.js';
import type { InvalidProof } from '../proof/check.js';
import { checkReconciliation, type CheckedReconciliation } from '../proof/reconciliation.js';
import { checkProofText } from '../proof/text.js';
import { parseTrustedKeys } from '../schemas/keys.js';
import { InputError } from '../schemas/problems.js';
import { parseJson } from '../policies/strict-json.js';
import { decodeText, readBytes, readText } from '../schemas/text-file.js';
import type { Cli } from './context.js';
import { EXIT } from './exit.js';

const LOCAL_KEYS = join('.surety', 'keys', 'trusted.json');

/**
 * Returns the checked proof, or else prints why it is invalid and sets the exit code.
 * Without `keysFile`, it trusts this project's own keys. @throws InputError
 */
export function checkProofFile(file: string, keysFile: string | undefined, cli: Cli): CheckedProof | undefined {
  return checkFile(file, keysFile, cli, checkProofText);
}

/** The same for a file that may also be the result of a reconciliation, which is one bare envelope. */
export function checkSignedFile(
  file: string,
  keysFile: string,
  cli: Cli,
): CheckedProof | CheckedReconciliation | undefined {
  return checkFile<CheckedProof | CheckedReconciliation>(file, keysFile, cli, (text, trusted) => {
    if (!/^\s*\{\s*"(?:payloadType|payload|signatures)"/.test(text)) return checkProofText(text, trusted);
    const document = parseJson(text);
    return document.ok ? checkReconciliation(document.value, trusted) : { ...document, code: 'MALFORMED' };
  });
}

type Check<T> = (text: string, trusted: TrustedKeys) => T | InvalidProof;

function checkFile<T extends { ok: true }>(
  file: string,
  keysFile: string | undefined,
  cli: Cli,
  check: Check<T>,
): T | undefined {
  const trusted = readKeys(keysFile === undefined ? localKeys(cli) : resolve(cli.host.cwd, keysFile));
  const result = checkBytes(readBytes(resolve(cli.host.cwd, file), MAX_PROOF_BYTES), file, trusted, check);
  if (result.ok) return result;
  const { code, message } = result;
  cli.exitCode = EXIT.invalidProof;
  if (cli.json) cli.print({ valid: false, error: { code, message } }, '');
  else cli.warn(`INVALID PROOF  ${file}\n${message} [${code}]`);
  return undefined;
}

function checkBytes<T>(bytes: Buffer, file: string, trusted: TrustedKeys, check: Check<T>): T | InvalidProof {
  let text: string;
  try {
    text = decodeText(bytes, file);
  } catch {
    return { ok: false, code: 'MALFORMED', message: 'The proof is not UTF-8 or UTF-16 text. Export it again.' };
  }
  return check(text, trusted);
}

export function readKeys(file: string): TrustedKeys {
  const document = parseJson(readText(file));
  const keys = document.ok ? parseTrustedKeys(document.value) : document;
  if (!keys.ok) throw new InputError([{ file, path: [], message: keys.message }]);
  return keys.value;
}

function localKeys(cli: Cli): string {
  const file = join(folderWith('surety.yaml', cli.host.cwd) ?? cli.host.cwd, LOCAL_KEYS);
  if (!existsSync(file)) throw new InputError('Name the keys that you trust with --trust. "surety keys" prints them.');
  cli.warn(`Trusting the keys in ${file}.`);
  return file;
}
