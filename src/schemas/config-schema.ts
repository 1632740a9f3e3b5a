/** The written form of `surety.yaml`, with its defaults. Paths are still as written. */
import { z } from 'zod';
import { isPostgres, ROLES, type Role } from '../model/config.js';
import {
  DEFAULT_ADVISER_TIMEOUT_MS,
  DEFAULT_API_PORT,
  DEFAULT_CHECK_OUTPUT_BYTES,
  DEFAULT_CHECK_TIMEOUT_MS,
  DEFAULT_QUARANTINE_WINDOW_MS,
  MAX_BLOB_BYTES,
  MAX_CHECK_TIMEOUT_MS,
  MAX_CLAUSES,
  MAX_CONNECTOR_TIMEOUT_MS,
  MAX_HISTORY_EVENTS,
  MAX_PORT,
  MAX_REQUESTS_PER_SECOND,
  MIN_HISTORY_EVENTS,
} from '../model/limits.js';
import { DEFAULT_TASK_QUEUE } from '../model/view.js';
import { connector } from './config-connector.js';
import { publicAddress, signIn } from './config-sign-in.js';
import { isWebUrl, unlessFromEnv } from './connector-access.js';
import { isFromEnv } from './env.js';
import { check, reject, rejectAll } from './issues.js';
import { duration, durationBetween, listOf, name, named, quantity, text } from './scalars.js';

const LOOPBACK = '127.0.0.1';
const UNIT_BYTES = new Map(Object.entries({ '': 1, b: 1, kb: 1e3, mb: 1e6, kib: 2 ** 10, mib: 2 ** 20 }));

const port = z.int().min(0).max(MAX_PORT);

function byRole<T>(value: z.ZodType<T>): z.ZodType<Partial<Record<Role, T>>> {
  return z.strictObject(Object.fromEntries(ROLES.map((role) => [role, value.optional()])));
}

const webUrl = text.refine(unlessFromEnv(isWebUrl), 'must be an http:// or https:// URL.');

const ledgerUrl = text.refine(
  (url) => !url.includes('://') || isPostgres(url) || url.startsWith('${env.'),
  'must be the path of a SQLite file, or a postgres:// URL.',
);

const size = quantity.transform((written, context) => {
  const [, amount, unit = '?'] = /^(\d{1,12}) ?([a-z]*)$/.exec(written.toLowerCase()) ?? [];
  const bytes = Number(amount) * (UNIT_BYTES.get(unit) ?? NaN);
  if (bytes >= 1 && bytes <= MAX_BLOB_BYTES) return bytes;
  return reject(context, `must be a size such as 65536, 64KiB or 1MB, of at most ${MAX_BLOB_BYTES} bytes.`);
});

const word = z.string().refine((value) => !value.includes('\0'), 'cannot hold a NUL character.');
const argv = z
  .array(word)
  .min(1)
  .refine(([program]) => program !== '', 'must start with a program.');

const commands = z
  .array(z.unknown())
  .min(1)
  .transform((list, context): string[][] => {
    const parsed = Array.isArray(list[0])
      ? check(z.array(argv), list)
      : check(
          argv.transform((only) => [only]),
          list,
        );
    return parsed.ok ? parsed.value : rejectAll(context, parsed.flaws);
  });

const run = z
  .union([word.min(1).transform((script) => [['sh', '-c', script]]), commands])
  .describe('One argument list, a list of them that run in order until one fails, or text for `sh -c`.');

const insidePath = text.refine(
  (path) => !path.startsWith('/') && !path.split('/').includes('..'),
  'must be a path inside the candidate, with no leading / and no "..".',
);

const checkSettings = z.strictObject({
  run,
  timeout: durationBetween(1, MAX_CHECK_TIMEOUT_MS)
    .default(DEFAULT_CHECK_TIMEOUT_MS)
    .describe('How long the check may take, up to `6h`.'),
  maxOutput: size
    .default(DEFAULT_CHECK_OUTPUT_BYTES)
    .describe('The most output: bytes, or a size in `KiB`, `MiB`, `kB` or `MB`, up to `64MiB`.'),
  inputs: listOf(insidePath).default([]).describe('Globs that the result depends on. By default, the whole tree.'),
  artifacts: listOf(insidePath).default([]).describe('Files that the commands must leave behind.'),
  env: z
    .record(
      z.string().regex(/^[A-Za-z_]\w*$/, 'is not the name of a variable.'),
      z.union([word, z.int().transform(String), z.boolean().transform(String)]),
    )
    .default({})
    .describe('Variables for the commands.'),
  wrapper: z.array(word).optional().describe('Takes the place of `runner.wrapper` for this check.'),
});

const webhook = z.strictObject({
  url: webUrl.describe('The address of the webhook.'),
  secret: text
    .refine(
      (secret) => isFromEnv(secret) || /^whsec_[A-Za-z0-9+/]+={0,2}$/.test(secret),
      'must be whsec_ and base64. Make one with: echo whsec_$(openssl rand -base64 32)',
    )
    .describe('Signs each notice. It is `whsec_` and base64.'),
});

const retention = z
  .strictObject({
    eraseAfter: duration.optional().describe('How long after its ending an obligation keeps its personal values.'),
    deleteAfter: duration.optional().describe('How long after its ending an obligation stays in the ledger.'),
    archive: text
      .refine((place) => !place.includes('://'), 'must be a folder.')
      .optional()
      .describe('The folder that gets each proof before its obligation is deleted.'),
    secret: text.optional().describe('Keys the digests of personal values that `once` and budgets keep.'),
  })
  .refine(({ deleteAfter, archive }) => deleteAfter === undefined || archive !== undefined, {
    path: ['deleteAfter'],
    error: 'needs "archive", the folder that gets each proof before its obligation is deleted.',
  })
  .refine(({ eraseAfter = 0, deleteAfter = Infinity }) => eraseAfter <= deleteAfter, {
    path: ['deleteAfter'],
    error: 'must not be shorter than "eraseAfter". Both count from the ending.',
  });

export const configSchema = z.strictObject({
  $schema: text.optional().describe('For editors. Surety ignores it.'),
  api: z
    .strictObject({
      host: text.default(LOOPBACK).describe('The address that the api listens on.'),
      port: port.default(DEFAULT_API_PORT).describe('Its port. `0` takes a free one.'),
      requestsPerSecond: z
        .int()
        .min(1)
        .default(MAX_REQUESTS_PER_SECOND)
        .describe('The most requests of one principal to one api process.'),
      url: publicAddress.optional(),
    })
    .prefault({})
    .describe('The HTTP API and the console.'),
  signIn,
  ledger: z
    .union([
      ledgerUrl.transform((url) => ({ url, readUrl: undefined })),
      z.strictObject({
        url: ledgerUrl.describe('The file or URL, where `readUrl` is needed too.'),
        readUrl: ledgerUrl.optional().describe('The connection of the verifier. By default, `url`.'),
      }),
    ])
    .prefault('.surety/ledger.db')
    .describe('A SQLite file, a `postgres://` URL, or `{url, readUrl}`.'),
  temporal: z
    .strictObject({
      address: text.optional().describe("The cluster, unless Temporal's own variables or profile file name one."),
      namespace: text.optional().describe('The namespace, unless they name one.'),
      profiles: byRole(text)
        .default({})
        .describe("A map of roles to the profiles of Temporal's config file that they connect with."),
      taskQueue: name
        .default(DEFAULT_TASK_QUEUE)
        .describe('The queue of the orchestrator. The other queues add `-verifier` and `-runner`.'),
      cancel: z
        .enum(['cancel', 'hold'])
        .default('cancel')
        .describe('What cancelling a run in Temporal does: `cancel` the obligation, or `hold` it for an operator.'),
      cli: text.optional().describe('The Temporal CLI that `surety dev` runs. By default, one is found or fetched.'),
      maxHistoryEvents: z
        .int()
        .min(MIN_HISTORY_EVENTS)
        .max(10 * MAX_HISTORY_EVENTS)
        .default(MAX_HISTORY_EVENTS)
        .describe('A run continues as new past this many events.'),
    })
    .prefault({})
    .describe('How to reach and use Temporal.'),
  keys: z
    .strictObject({
      dir: text.default('.surety/keys').describe("The folder that holds each role's private key, `ROLE.jwk`."),
      trusted: text.optional().describe('The public JWK Set. By default, `trusted.json` in that folder.'),
    })
    .prefault({})
    .describe('The signing keys.'),
  store: text
    .default('.surety/store')
    .describe("The folder of candidates' files, which the api, the orchestrator and the runner share."),
  connectorState: text
    .refine((place) => isPostgres(place) || !place.includes('://'), 'must be a folder or a postgres:// URL.')
    .default('.surety/connectors')
    .describe(
      'A folder or `postgres://` URL that all orchestrators and verifiers can write. It holds rotated refresh tokens, and counts `concurrency` and `rate`.',
    ),
  connectors: named(connector).default({}).describe('The outside systems, by the names that definitions use.'),
  checks: named(checkSettings).default({}).describe('The checks of candidates, by the names that definitions use.'),
  runner: z
    .strictObject({
      wrapper: z
        .array(word)
        .default([])
        .describe('Goes before each command of a check, to confine it. `{dir}` is the folder of the copy.'),
    })
    .prefault({})
    .describe('The role that runs checks.'),
  tools: listOf(text).default([]).describe('Modules that export tools made by `defineTool`.'),
  notices: listOf(webhook, MAX_CLAUSES)
    .default([])
    .describe("One webhook, or a list of them, for the notices to the default tenant's operators."),
  quarantine: z
    .strictObject({
      signals: z
        .int()
        .min(2, 'must be 2 or 3: one signal alone never quarantines.')
        .max(3)
        .default(3)
        .describe('How many different kinds of signal it takes: 2 or 3.'),
      within: duration.default(DEFAULT_QUARANTINE_WINDOW_MS).describe('The span in which they must fall.'),
    })
    .prefault({})
    .describe('When an agent is quarantined without an operator.'),
  retention: retention.prefault({}).describe('What becomes of ended obligations. By default, everything is kept.'),
  adviser: z
    .strictObject({
      baseUrl: webUrl.describe('An OpenAI-compatible endpoint.'),
      model: text.describe('The name of the model.'),
      apiKey: text.optional().describe('The key, if the endpoint needs one.'),
      timeout: durationBetween(1, MAX_CONNECTOR_TIMEOUT_MS)
        .default(DEFAULT_ADVISER_TIMEOUT_MS)
        .describe('How long it has to answer, up to `5m`.'),
    })
    .optional()
    .describe('A model that advises and never decides. By default, there is none.'),
  monitoring: z
    .strictObject({
      host: text.default(LOOPBACK).describe('The address that they are served on.'),
      ports: byRole(port).default({}).describe('A map of roles to their ports. A role without one serves neither.'),
    })
    .prefault({})
    .describe('Health checks and metrics.'),
});
