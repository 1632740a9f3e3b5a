/** Tries a definition's reads with the verifier's credentials, before any write depends on them. */
import { connections } from '../../activities/connections.js';
import { facts, declared, lookUp, widen } from '../../definitions/lint/scope.js';
import { tenantFor, type Config } from '../../model/config.js';
import type { Reading } from '../../model/connector.js';
import type { Clause, Definition, Field, Step, Work } from '../../model/definition.js';
import type { Json, Values } from '../../model/json.js';
import { addFacts, factAt } from '../../policies/kernel/facts.js';
import { KEY_LENGTH, sentAtFacts } from '../../policies/kernel/intent.js';
import { isLate } from '../../policies/kernel/operation.js';
import { valueAt } from '../../policies/kernel/pointers.js';
import { KEY, referencesIn } from '../../policies/kernel/references.js';
import { renderRequest } from '../../policies/requests.js';
import { count, quote } from '../../policies/wording.js';
import { diagnose, fail, ok, warn, type Diagnosis, type Result } from './diagnosis.js';

export interface Patient {
  definition: Definition;
  /** Absent: any that may use each connector. */
  tenant?: string;
  /** Real values for some of its input. The rest are made up. */
  input: Values;
}

type Read = Pick<Clause, 'connector' | 'read'> & Partial<Pick<Clause, 'expect'>>;

/** No made-up value could be the cause of these. */
const FAULT_OF_THE_READ = /^HTTP 40[13]|"records?"|"pages|not JSON/;

const NOT_FOUND =
  'It finds no record, by "absentOn". A wrong path or a missing permission may look the same, so try it on a record that exists.';
const MAX_SAID_LENGTH = 300;

function readsOf({ before, contract }: Work, name: string): [string, Read][] {
  return [
    ...before.map((it): [string, Read] => [`${name} before ${it.id}`, it]),
    ...contract.map((it, index): [string, Read] => [`${name} clause ${index + 1}`, it]),
  ];
}

function sample(field: Field | undefined): Json {
  const { type = 'string', oneOf = [], min = 1, default: usual }: Partial<Field> = field ?? {};
  return (
    usual ??
    oneOf[0] ??
    { string: 'surety-doctor', integer: min, number: min, boolean: false, object: {}, array: [] }[type]
  );
}

function valuesFor({ definition, input }: Patient, step: Step, read: Read): { bindings: Values; madeUp: string[] } {
  const nowMs = Date.now();
  const key = '0'.repeat(KEY_LENGTH);
  const effect = { key, ...sentAtFacts(nowMs) };
  const known = addFacts(addFacts(new Map([['original.key', key]]), 'effect', effect), 'input', input);
  const scope = widen([], [...facts(definition), ...declared(['args'], step.args)]);
  const references = referencesIn(read.read);
  return {
    bindings: Object.fromEntries(
      references.map((name) => [name, factAt(known, name) ?? sample(lookUp(scope, name)?.field)]),
    ),
    madeUp: references.filter((name) => factAt(known, name) === undefined),
  };
}

function resultOf(reading: Reading, { expect = [], read }: Read, madeUp: string[]): Result {
  const inputs = madeUp.flatMap((name) => /^input\.(\w+)$/.exec(name)?.[1] ?? []);
  const command = ['surety doctor FILE', ...inputs.map((name) => `--set ${name}=VALUE`)].join(' ');
  const advice = inputs.length > 0 ? `Give real input (${command}).` : 'Name the file, and give real input with --set.';
  if (reading.ok) {
    const { records } = reading;
    // Only the effect's own record need have the field that holds its key.
    const lacking = expect
      .filter((it) => it.ifMissing === undefined && !referencesIn(it).includes(KEY))
      .find(({ pointer }) => records.length > 0 && records.every((it) => valueAt(it, pointer) === undefined));
    const said = `It reads ${count(records.length, 'record')}`;
    if (lacking) return warn(`${said}, and none has ${quote(lacking.pointer)}, which "expect" compares.`);
    const isUntried = records.length === 0 && inputs.length > 0;
    return ok(isUntried ? `${said} for made-up input, so its fields and pages are untried. ${advice}` : `${said}.`);
  }
  const { detail, missing } = reading;
  if (madeUp.length > 0 && reading.reason === 'unreadable' && !FAULT_OF_THE_READ.test(detail)) {
    // The read's own advice is to check its path and credentials, which are less likely the cause.
    return warn(
      `${madeUp.join(', ')} ${madeUp.length === 1 ? 'was' : 'were'} made up, so this may be no fault: ${detail} ${advice}`,
    );
  }
  return missing && referencesIn(read).length > 0
    ? warn(`${detail} If that is how the provider says that a record does not exist, add "absentOn".`)
    : fail(detail);
}

/** One at a time, to be gentle with the provider. */
export async function examineReads(config: Config, patient: Patient): Promise<Diagnosis[]> {
  const { definition, tenant } = patient;
  const readers = connections(config, (it) => it.reader());
  const attempt = async (step: Step, work: Work, each: Read): Promise<Result> => {
    const name = each.connector ?? work.connector;
    const { connector, side } = await readers.open(name, tenant ?? tenantFor(config, name));
    const { bindings, madeUp } = valuesFor(patient, step, each);
    const query = renderRequest(each.read, bindings, connector.escape?.bind(connector));
    const errors: string[] = [];
    const signal = AbortSignal.timeout(connector.timeoutMs);
    const reading = await side.read(query, { signal, onError: (text) => errors.push(text) });
    const isUntried =
      !reading.ok &&
      referencesIn(each.read).some(isLate) &&
      !/^HTTP 40[13]/.test(reading.detail) &&
      reading.reason === 'unreadable';
    const result = isUntried
      ? warn('It reads a record that only a write can name, so its path is untried.')
      : reading.ok && errors.length > 0
        ? warn(NOT_FOUND)
        : resultOf(reading, each, madeUp);
    const said = errors.join('').replace(/\s+/g, ' ').trim().slice(0, MAX_SAID_LENGTH);
    return said === '' ? result : { ...result, message: `${result.message} The provider said: ${said}` };
  };
  const found: Diagnosis[] = [];
  try {
    for (const step of definition.steps) {
      for (const work of step.compensation ? [step, step.compensation] : [step]) {
        const name = `${definition.kind}: ${step.id}${work === step ? '' : ' undo'}`;
        for (const [check, each] of readsOf(work, name))
          found.push(await diagnose(check, () => attempt(step, work, each)));
      }
    }
  } finally {
    await readers.close();
  }
  return found;
}
