#!/usr/bin/env node
import { run } from './program.js';

const LAST_WORDS_MS = 1000;

// A reader that has seen enough, such as `head`, is not an error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

// Setting the code, unlike exiting, lets a pipe take all of the output first.
process.exitCode = await run(process.argv.slice(2), {
  env: process.env,
  cwd: process.cwd(),
  stdin: () => process.stdin,
  out: (text) => process.stdout.write(text),
  err: (text) => process.stderr.write(text),
});

// A role that failed halfway through its start may hold sockets, and a supervisor restarts only a process that has ended.
if (process.exitCode) process.stdout.write('', () => setTimeout(() => process.exit(), LAST_WORDS_MS).unref());
