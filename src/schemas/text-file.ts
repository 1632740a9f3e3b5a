/** Reads users' files, however their editor saved them. */
import { closeSync, openSync, readSync } from 'node:fs';
import { MAX_FILE_BYTES } from '../model/limits.js';
import { InputError } from './problems.js';

const CHUNK_BYTES = 64 * 1024;

const READ_FAILURES = new Map([
  ['ENOENT', 'there is no such file. Check the path.'],
  ['EISDIR', 'this is a folder. Name a file.'],
  ['EACCES', 'you may not read this file. Check its permissions.'],
]);

/** Reads no further than the limit, since a pipe or a device has no size to ask for. */
function readStart(path: string, maxBytes: number): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const chunks: Buffer[] = [];
    for (let length = 0; length < maxBytes;) {
      // Reserving the whole limit at once, which for a proof is large, would set off a garbage collection.
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, maxBytes - length));
      const count = readSync(descriptor, chunk);
      if (count === 0) break;
      chunks.push(chunk.subarray(0, count));
      length += count;
    }
    return Buffer.concat(chunks);
  } finally {
    closeSync(descriptor);
  }
}

function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || first === 0 ? 'utf-16be' : 'utf-8';
}

/** UTF-8 or UTF-16, without the byte order mark. @throws InputError */
export function decodeText(bytes: Buffer, file: string): string {
  const encoding = encodingOf(bytes);
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes('\0')) return text;
  } catch {
    // Reported below, with the line.
  }
  const line = new TextDecoder(encoding)
    .decode(bytes)
    .split(/[\uFFFD\0]/, 1)[0]
    ?.split('\n').length;
  throw new InputError([
    { file, line, path: [], message: 'this is not UTF-8 or UTF-16 text. Save the file as UTF-8.' },
  ]);
}

/** @throws InputError */
export function readBytes(file: string, maxBytes: number): Buffer {
  let bytes: Buffer;
  try {
    bytes = readStart(file, maxBytes + 1);
  } catch (error) {
    const code = typeof error === 'object' && error !== null && 'code' in error ? String(error.code) : 'unknown error';
    throw new InputError([{ file, path: [], message: READ_FAILURES.get(code) ?? `it cannot be read (${code}).` }]);
  }
  if (bytes.length > maxBytes) {
    throw new InputError([{ file, path: [], message: `the file is over ${maxBytes} bytes. Make it smaller.` }]);
  }
  return bytes;
}

/** The text of a UTF-8 or UTF-16 file, without its byte order mark. @throws InputError */
export function readText(file: string): string {
  return decodeText(readBytes(file, MAX_FILE_BYTES), file);
}
