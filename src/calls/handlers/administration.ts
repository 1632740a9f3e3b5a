/** Principals and pauses. */
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { recordChange } from '../../ledger/change-log.js';
import { addPause, ALL_CONNECTORS, listPauses, removePause } from '../../ledger/controls.js';
import { partOfEveryDefinition } from '../../ledger/definitions.js';
import { lockControls } from '../../ledger/locks.js';
import { nudge } from '../../ledger/obligations.js';
import {
  findPrincipal,
  insertPrincipal,
  listPrincipals,
  newToken,
  updatePrincipal,
  updateProfile,
  type Name,
} from '../../ledger/principals.js';
import type { Db } from '../../ledger/tables.js';
import type { CallAnswer } from '../../model/calls.js';
import { refuse, succeed, type Outcome } from '../../model/codes.js';
import { HOLDER } from '../../model/definition.js';
import {
  DEFAULT_LEASE_MS,
  DEFAULT_TENANT,
  DEFAULT_TRUST,
  MAX_LIST_LENGTH,
  MIN_LEASE_MS,
  PROTOCOL_VERSION,
} from '../../model/limits.js';
import { OTHER_ROLES, type Principal } from '../../model/principal.js';
import { decideDismissal } from '../../policies/interruption.js';
import { connectorsWritten } from '../../policies/kernel/targets.js';
import { decideLook, decideTakingUp } from '../../policies/setting-aside.js';
import {
  authorIn,
  capabilitiesAdded,
  pauseChanged,
  principalAdded,
  statusChanged,
  tokenReplaced,
} from '../../policies/change-log.js';
import { statusAfter } from '../../policies/quarantine.js';
import { parseDuration } from '../../policies/time.js';
import { quoted } from '../../policies/wording.js';
import { transaction } from '../commit.js';
import type { ApiContext, Entries } from '../context.js';
import { relistApprovals } from '../listings.js';
import { changeStatus } from '../principal-status.js';
import { accept } from '../receive.js';
import * as gives from '../schemas/answers.js';
import * as takes from '../schemas/inputs.js';

export const administrationCalls = {
  addAgent: {
    summary: 'Register an agent; its token is shown once',
    input: takes.object({
      ...takes.onPrincipal,
      capabilities: takes.names,
      lease: takes.duration.optional(),
      jurisdiction: takes.name.optional(),
      trust: takes.trust.optional(),
      kinds: takes.names.optional(),
      protocol: takes.count.optional(),
      webhook: takes.webhook.optional(),
    }),
    answer: gives.registered,
    async handle(
      context,
      caller,
      { name, tenant, webhook, lease, trust = DEFAULT_TRUST, protocol = PROTOCOL_VERSION, ...rest },
    ) {
      const leaseMs = lease === undefined ? succeed(DEFAULT_LEASE_MS) : parseDuration(lease);
      if (!leaseMs.ok) return refuse('INVALID', `lease: ${leaseMs.message}`);
      if (leaseMs.value < MIN_LEASE_MS) return refuse('INVALID', 'lease: it must be at least 1s.');
      const profile = { ...rest, trust, protocol, leaseMs: leaseMs.value };
      return register(context, caller, {
        name,
        tenant: tenant ?? caller.tenant,
        role: 'agent',
        groups: [],
        webhookUrl: webhook,
        profile,
      });
    },
  },
  addCapabilities: {
    summary: 'Give an agent more capabilities; its token stays the same',
    input: takes.object({ ...takes.onPrincipal, capabilities: takes.names }),
    answer: gives.object({ capabilities: gives.texts }),
    async handle(context, caller, { name, tenant = caller.tenant, capabilities }) {
      const outcome = await context.ledger.write((db) => widen(context, db, caller, { tenant, name }, capabilities));
      if (outcome.ok) await relistApprovals(context, { tenant, name });
      return outcome;
    },
  },
  addPrincipal: {
    summary: 'Register an operator, approver, peer or auditor; its token is shown once',
    input: takes.object({
      ...takes.onPrincipal,
      role: z.enum(OTHER_ROLES),
      groups: takes.names.optional(),
      email: takes.email.optional(),
      webhook: takes.webhook.optional(),
    }),
    answer: gives.registered,
    async handle(context, caller, { name, tenant, role, groups = [], email, webhook }) {
      if (name === HOLDER)
        return refuse('INVALID', `In a definition, "${HOLDER}" means the holder. Choose another name.`);
      return register(context, caller, {
        name,
        tenant: tenant ?? caller.tenant,
        role,
        groups,
        email,
        webhookUrl: webhook,
      });
    },
  },
  principals: {
    summary: 'List principals',
    input: takes.object({ tenant: takes.name.optional() }),
    answer: gives.object({ principals: z.array(gives.principal) }),
    async handle(context, caller, { tenant = caller.tenant }) {
      if (!administers(caller, tenant)) return OTHER_TENANT;
      const principals = (await listPrincipals(context.ledger, tenant)).map(
        ({ name, role, status, groups, profile, leaseUntilMs }) => {
          return { name, tenant, role, status, groups, profile, live: profile && leaseUntilMs > context.now() };
        },
      );
      return succeed({ principals });
    },
  },
  setStanding: {
    summary: 'Quarantine, drain, retire or reinstate a principal',
    input: takes.object({ ...takes.onPrincipal, change: z.enum(['quarantine', 'drain', 'retire', 'reinstate']) }),
    answer: gives.object({ fenced: gives.texts }),
    async handle(context, caller, { name, tenant = caller.tenant, change }) {
      if (name === caller.name && tenant === caller.tenant && change === 'retire') {
        return refuse('FORBIDDEN', 'Retiring yourself could leave the tenant with no operator. Ask another operator.');
      }
      const { result } = await transaction(context, async (db, touched) => {
        const principal = await lockPrincipal(db, caller, { tenant, name });
        if (!principal.ok) return principal;
        const [before, status] = [principal.value.status, statusAfter(principal.value, change)];
        if (!status.ok) return status;
        touched.push(...(await changeStatus(context, db, { tenant, name }, status.value, caller.name)));
        if (before !== status.value)
          await recordChange(
            db,
            tenant,
            context.now(),
            authorIn(tenant, caller),
            statusChanged(name, before, status.value),
          );
        return succeed({ fenced: touched.filter(({ row }) => row.agent === name).map(({ row }) => row.id) });
      });
      if (result.ok) await relistApprovals(context, { tenant, name });
      return result;
    },
  },
  rotateToken: {
    summary: "Replace a principal's token",
    input: takes.object(takes.onPrincipal),
    answer: gives.object({ token: gives.text }),
    handle: (context, caller, { name, tenant = caller.tenant }) =>
      context.ledger.write(async (db) => {
        const principal = await lockPrincipal(db, caller, { tenant, name });
        if (!principal.ok) return principal;
        const token = newToken();
        await updatePrincipal(db, principal.value, { token });
        await recordChange(db, tenant, context.now(), authorIn(tenant, caller), tokenReplaced(name));
        return succeed({ token });
      }),
  },
  pause: {
    summary: 'Hold new effects, on one connector or on all',
    input: takes.object({ connector: takes.name.optional() }),
    answer: gives.paused,
    handle: (context, caller, { connector }) => setPause(context, caller, connector, true),
  },
  look: {
    summary: 'Have the verifier look now, and try at once what waits to be tried again',
    input: takes.object({ id: takes.name }),
    answer: gives.accepted,
    handle: (context, caller, { id }) =>
      accept(context, { call: 'look', caller, id }, ({ state, nowMs }) => decideLook(state, caller.name, nowMs)),
  },
  resume: {
    summary: "Lift a pause or, with an obligation's id, dismiss a request to cancel it and take up what was set aside",
    input: takes.object({ connector: takes.name.optional(), id: takes.name.optional() }),
    answer: gives.paused,
    async handle(context, caller, { connector, id }) {
      if (id === undefined) return setPause(context, caller, connector, false);
      if (connector !== undefined) return refuse('INVALID', 'Give an obligation or a connector, not both.');
      const outcome = await accept(context, { call: 'resume', caller, id }, ({ state }) =>
        succeed([...decideDismissal(state, caller.name), ...decideTakingUp(state, caller.name)]),
      );
      return outcome.ok ? succeed({ paused: await listPauses(context.ledger) }) : outcome;
    },
  },
} satisfies Entries;

export const OTHER_TENANT = refuse(
  'FORBIDDEN',
  "Only an operator of the default tenant can do this outside the caller's own tenant.",
);

/** The default tenant's operators run the installation, and so set up the other tenants. */
export function administers(caller: Principal, tenant: string): boolean {
  return caller.tenant === tenant || caller.tenant === DEFAULT_TENANT;
}

export async function lockPrincipal(db: Db, caller: Principal, who: Name): Promise<Outcome<Principal>> {
  if (!administers(caller, who.tenant)) return OTHER_TENANT;
  const principal = await findPrincipal(db, who, 'update');
  return principal
    ? succeed(principal)
    : refuse('NOT_FOUND', `There is no principal "${who.name}". See them with: surety principal list`);
}

async function register(
  context: ApiContext,
  caller: Principal,
  principal: Omit<Principal, 'status' | 'leaseUntilMs'>,
): Promise<Outcome<CallAnswer<'addAgent'>>> {
  if (!administers(caller, principal.tenant)) return OTHER_TENANT;
  const token = newToken();
  const webhookSecret = principal.webhookUrl && `whsec_${randomBytes(32).toString('base64')}`;
  const added = await context.ledger.write(async (db) => {
    // An assignment in progress finishes first, so that this agent's first heartbeat finds it waiting.
    await lockControls(db, 'update');
    if (!(await insertPrincipal(db, principal, token, webhookSecret))) return false;
    const { tenant } = principal;
    await recordChange(db, tenant, context.now(), authorIn(tenant, caller), principalAdded(principal));
    return true;
  });
  if (added) {
    await relistApprovals(context, principal);
    return succeed({ token, webhookSecret });
  }
  const { name, role } = principal;
  const more = role === 'agent' ? ' To give it more capabilities, add --existing.' : '';
  return refuse(
    'ALREADY_EXISTS',
    `"${name}" is registered already.${more} For a new token: surety token rotate ${name}`,
  );
}

async function widen(
  context: ApiContext,
  db: Db,
  caller: Principal,
  who: Name,
  wanted: string[],
): Promise<Outcome<CallAnswer<'addCapabilities'>>> {
  const principal = await lockPrincipal(db, caller, who);
  if (!principal.ok) return principal;
  const { tenant, name, role, profile } = principal.value;
  if (!profile) return refuse('INVALID', `"${name}" has the role ${role}, and only an agent has capabilities.`);
  const added = [...new Set(wanted)].filter((it) => !profile.capabilities.includes(it));
  const capabilities = [...profile.capabilities, ...added];
  if (capabilities.length > MAX_LIST_LENGTH)
    return refuse('INVALID', `An agent can have at most ${String(MAX_LIST_LENGTH)} capabilities.`);
  if (added.length > 0) {
    await updateProfile(db, principal.value, { ...profile, capabilities });
    await nudge(db, 'NO_ELIGIBLE_AGENT', context.now(), tenant);
    await recordChange(db, tenant, context.now(), authorIn(tenant, caller), capabilitiesAdded(name, added));
  }
  return succeed({ capabilities });
}

const allConnectorsWritten = partOfEveryDefinition(connectorsWritten);

/** The api loads no tools in code, so only definitions name their connectors. One that has gone may still be paused. */
async function pausableConnectors({ config, ledger }: ApiContext): Promise<string[]> {
  const written = (await allConnectorsWritten(ledger)).flat();
  const paused = (await listPauses(ledger)).filter((it) => it !== ALL_CONNECTORS);
  return [...new Set([...Object.keys(config.connectors), ...written, ...paused])];
}

async function setPause(
  context: ApiContext,
  caller: Principal,
  connector: string | undefined,
  paused: boolean,
): Promise<Outcome<CallAnswer<'pause'>>> {
  if (caller.tenant !== DEFAULT_TENANT) return OTHER_TENANT;
  if (connector !== undefined) {
    const known = await pausableConnectors(context);
    if (!known.includes(connector))
      return refuse('NOT_FOUND', `There is no connector "${connector}". There is ${quoted(known)}.`);
  }
  return context.ledger.write(async (db) => {
    // Waits for each gate that is open now, so that none admits an effect after the answer.
    await lockControls(db, 'update');
    const before = await listPauses(db);
    await (paused ? addPause : removePause)(db, connector ?? ALL_CONNECTORS);
    if (!paused) await nudge(db, 'PAUSED', context.now());
    const after = await listPauses(db);
    if (after.length !== before.length)
      await recordChange(
        db,
        caller.tenant,
        context.now(),
        caller.name,
        pauseChanged(paused ? 'paused' : 'resumed', connector),
      );
    return succeed({ paused: after });
  });
}
