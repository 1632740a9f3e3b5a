/** Opening an obligation, through the `api` or from a bare Temporal start. */
import { targetsOf } from '../connectors/targets.js';
import { warningsAbout } from '../definitions/lint/warnings.js';
import { addCall, takeValues } from '../ledger/calls.js';
import { latestDefinition, listKinds, type Registered } from '../ledger/definitions.js';
import { findDeleted } from '../ledger/deleted.js';
import { createLog, loadLog, newSalt, type Log } from '../ledger/log.js';
import { listPrincipals } from '../ledger/principals.js';
import type { Db } from '../ledger/tables.js';
import type { Caveat } from '../model/caveat.js';
import { refuse, succeed, type Outcome, type Refusal } from '../model/codes.js';
import type { Config } from '../model/config.js';
import { UNDO_SUFFIX } from '../model/events.js';
import type { Parent } from '../model/jobs.js';
import { found, type JsonObject } from '../model/json.js';
import type { Ref } from '../model/principal.js';
import { hasAddressees, reportMissingAddressees } from '../policies/addressees.js';
import { recordRefusal } from '../policies/callers.js';
import { checkFields, fromText } from '../policies/fields.js';
import { connectorsWritten } from '../policies/kernel/targets.js';
import { isDerived, predecessorOf, relianceOn } from '../policies/once.js';
import { decideOpening, decideRestart, takesSensitiveInput } from '../policies/opening.js';
import { Vault } from '../policies/vault.js';
import { formatPath, quoted } from '../policies/wording.js';
import type { Signer } from '../proof/keys.js';
import { describeEnding } from '../views/deleted.js';
import type { Context } from './context.js';
import { jobRefusal } from './job-opening.js';
import { lookUpValues, repeatOfDeleted, type DeletedRefusal, type Taking } from './once.js';
import { checkPeers } from './receive.js';
import { take } from './takers.js';

export interface Start extends Ref {
  kind: string;
  input?: JsonObject;
  text?: Record<string, string>;
  by: string;
  /** Set for a bare Temporal start, which the orchestrator opens. */
  signer?: Signer;
}

/** The obligation that has the `once` values of this input. */
export interface Taken {
  taker: Log;
  input: JsonObject;
}

/** With a `conflict`, the log is the one that had the id already, and the refusal is recorded in it. */
export async function openObligation(
  context: Context,
  db: Db,
  start: Start,
): Promise<{ ok: true; value: { log: Log; conflict?: Refusal } } | (DeletedRefusal & { taken?: Taken })> {
  const { tenant, id, kind, by, signer } = start;
  const existing = await loadLog(db, start, { now: context.now, lock: true, signer });
  if (existing) {
    const { state, vault, row } = existing;
    const decision = decideRestart(
      state,
      kind,
      fromText(state.definition.input, start.text, start.input),
      vault,
      row.salt === null,
    );
    if (!decision.ok) existing.append(recordRefusal(state, by, 'start', decision));
    return succeed({ log: existing, conflict: decision.ok ? undefined : decision });
  }
  const deleted = await findDeleted(db, start);
  if (deleted) {
    const advice = 'Its id stays taken, and nothing was started. If it is the same work, do not start it again.';
    return refuse('IDEMPOTENCY_CONFLICT', `${describeEnding(deleted)} ${advice}`);
  }
  const registered = await latestDefinition(db, tenant, kind);
  if (!registered) {
    const known = quoted(await listKinds(db, tenant));
    return refuse(
      'UNKNOWN_KIND',
      `No definition of kind "${kind}" is registered (there is ${known}). Register it with: surety apply FILE`,
    );
  }
  const { definition } = registered;
  if (signer && takesSensitiveInput(definition)) {
    return refuse(
      'FORBIDDEN',
      `"${kind}" takes personal or secret input, which Temporal's history would keep. Start it with: surety start`,
    );
  }
  const given = fromText(definition.input, start.text, start.input);
  const input = given.ok ? checkFields(definition.input, given.value, 'input') : given;
  if (!input.ok) return input;
  const unfit = await jobRefusal(db, start, definition, input.value);
  if (unfit) return unfit;
  const taking = await lookUpValues(context, db, { ledger: context.ledger.id, tenant }, definition, input.value);
  if (!taking.ok) return taking;
  if (taking.value.deleted) return repeatOfDeleted(taking.value.deleted, definition, input.value);
  const { taker } = taking.value;
  if (taker && taker.row.id !== id) {
    const same = `"${taker.row.id}" is a "${kind}" with the same "once" values, so "${id}" was not started.`;
    return {
      ...refuse('ALREADY_EXISTS', `${same} See it with: surety status ${taker.row.id}`),
      taken: { taker, input: input.value },
    };
  }
  // After a restore it would pass for a call with other values, and its effect would not be looked for.
  if (definition.once && isDerived(id)) {
    return refuse(
      'INVALID',
      `"${id}" has the form of the ids that Surety gives to calls, so a kind with "once" cannot have it. Add something to its end.`,
    );
  }
  const created = await createObligation(context, db, { ...start, input: input.value }, registered, taking.value);
  if (!created.ok) return created;
  // A racing start took the id first, so this one is a repeat of it.
  return created.value ? succeed({ log: created.value }) : openObligation(context, db, start);
}

/** Starts the log, and takes the `once` values that were found free. `undefined`: the id is taken. */
export async function createObligation(
  context: Context,
  db: Db,
  {
    tenant,
    id,
    by,
    input,
    job,
    parent,
    signer,
  }: Omit<Start, 'kind'> & { input: JsonObject; job?: string; parent?: Parent },
  registered: Registered,
  taking: Taking,
): Promise<Outcome<Log | undefined>> {
  const { deniedIn, refusedBefore, predecessor, freedBy } = taking;
  const { definition, version } = registered;
  const peers = await checkPeers(
    db,
    tenant,
    definition.commitments.map(({ peer }) => peer),
  );
  if (!peers.ok) return peers;
  const [salt, nowMs] = [newSalt(), context.now()];
  const vault = new Vault(salt, new Map());
  const warnings = warningsOf(registered, context.config);
  const targets = targetsOf(context.config, connectorsWritten(definition), 'write');
  const decision = decideOpening(
    {
      ledger: context.ledger.id,
      tenant,
      id,
      definition,
      version,
      input,
      targets,
      by,
      job,
      parent,
      deniedIn,
      refusedBefore,
      warnings,
    },
    vault,
    nowMs,
  );
  if (!decision.ok) return decision;
  const log = await createLog(db, salt, vault, decision.value, nowMs, signer);
  if (!log) return succeed(undefined);
  await take(db, log.row, taking.forms);
  if (predecessor !== undefined) await takeValues(db, { tenant, id: predecessor }, predecessorOf(id));
  if (freedBy !== undefined) await takeValues(db, log.row, relianceOn(freedBy));
  if (definition.tool) {
    const tool = definition.kind;
    await addCall(db, { tenant, obligation: id, job: job ?? '', tool, caller: by, repeated: 0, at_ms: nowMs });
  }
  if (hasAddressees(definition)) log.append(reportMissingAddressees(definition, await listPrincipals(db, tenant)));
  return succeed(log);
}

/** By config and digest, since linting costs more than the rest of an opening. */
const linted = new WeakMap<Config, Map<string, Caveat[]>>();

/** The log keeps lint's warnings, so that a proof shows them whatever a later lint thinks. */
function warningsOf({ definition, digest }: Registered, config: Config): Caveat[] | undefined {
  const known = linted.get(config) ?? new Map<string, Caveat[]>();
  const warnings =
    known.get(digest) ??
    warningsAbout(definition, config).map(({ code, path, message }) => {
      const [, index, part] = path;
      const step = found(definition.steps[Number(index)], 'step').id + (part === 'compensation' ? UNDO_SUFFIX : '');
      return { code, message: `Lint warned of ${formatPath(path)}: ${message}`, step };
    });
  linted.set(config, known.set(digest, warnings));
  return warnings.length > 0 ? warnings : undefined;
}
