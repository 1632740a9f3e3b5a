/** Reading what a tenant has set up: its definitions and its connectors. */
import { z } from 'zod';
import { ALL_CONNECTORS, listPauses } from '../../ledger/controls.js';
import { latestDefinition, listKinds } from '../../ledger/definitions.js';
import { countByTrouble } from '../../ledger/listings.js';
import { succeed } from '../../model/codes.js';
import { servesTenant } from '../../model/config.js';
import type { Definition } from '../../model/definition.js';
import { isObject } from '../../model/json.js';
import { split } from '../../views/listing.js';
import type { Entries } from '../context.js';
import * as gives from '../schemas/answers.js';
import * as takes from '../schemas/inputs.js';

const pinned = z.custom<Definition>(isObject).meta({ type: 'object', description: 'As the ledger pins it.' });

export const setupCalls = {
  definitions: {
    summary: 'List the latest version of each definition',
    input: takes.object({}),
    answer: gives.object({
      definitions: z.array(
        gives.object({ kind: gives.text, version: gives.count, digest: gives.text, definition: pinned }),
      ),
    }),
    async handle({ ledger }, { tenant }) {
      const definitions = [];
      for (const kind of await listKinds(ledger, tenant)) {
        const latest = await latestDefinition(ledger, tenant, kind);
        if (latest) definitions.push({ kind, ...latest });
      }
      return succeed({ definitions });
    },
  },
  connectors: {
    summary: 'List the connectors, with their pauses and how many obligations are in trouble with each',
    input: takes.object({}),
    answer: gives.object({
      connectors: z.array(
        gives.object({
          name: gives.text,
          type: gives.text,
          boundary: z.enum(['none', 'fenced', 'idempotent']),
          paused: z.boolean(),
          troubled: gives.count,
        }),
      ),
      allPaused: z.boolean(),
    }),
    async handle({ ledger, config }, { tenant }) {
      const pauses = await listPauses(ledger);
      const allPaused = pauses.includes(ALL_CONNECTORS);
      const troubles = await countByTrouble(ledger, tenant);
      const connectors = Object.entries(config.connectors)
        .filter(([, connector]) => servesTenant(connector, tenant))
        .map(([name, { type, boundary }]) => ({
          name,
          type,
          boundary: boundary.kind,
          paused: allPaused || pauses.includes(name),
          troubled: troubles.reduce((sum, it) => sum + (split(it.troubled).includes(name) ? it.count : 0), 0),
        }));
      return succeed({ connectors, allPaused });
    },
  },
} satisfies Entries;
