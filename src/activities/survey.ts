/** Reads a contract's clauses in order, since one may need what an earlier one captured. */
import { inLightOf } from '../connectors/declared-tool.js';
import { wasNumber } from '../connectors/readings.js';
import type { Reading } from '../model/connector.js';
import type { Clause } from '../model/definition.js';
import type { Judgment } from '../model/finding.js';
import { own, type Values } from '../model/json.js';
import type { State } from '../model/state.js';
import { fingerprintBy, type Survey } from '../policies/baseline.js';
import { controlledRead } from '../policies/control.js';
import { valueAt } from '../policies/kernel/pointers.js';
import type { Standing } from '../policies/kernel/standing.js';
import { isCall } from '../policies/kernel/steps.js';
import { capturesFor, capturesUsedBy, isLocated, NO_RECORDS } from '../policies/locating.js';
import { numbersFor } from '../policies/sending.js';
import { growthToVerify } from '../policies/turns.js';
import type { Vault } from '../policies/vault.js';
import type { Observer } from './observer.js';
import type { Sieve } from './ownership.js';

interface Surveyor {
  read: (clause: Clause, bindings: Values, numbers: string[]) => Promise<Reading>;
  /** Judges the readings so far, with no records for the rest. */
  judge: (readings: Reading[], bindings: Values) => Judgment;
  /** What stands for a read that needs a reply, where there is none. */
  unlocated?: Reading;
}

export async function survey(
  { state, vault, outside }: { state: State; vault: Vault; outside: Observer },
  { step, spec }: Pick<Standing, 'step' | 'spec'>,
  contract: Clause[],
  given: Values,
  judgeSoFar: (survey: Survey) => Judgment,
  unlocated?: Reading,
  sieve?: Sieve,
): Promise<Survey> {
  const fingerprint = fingerprintBy(vault);
  const sends = step.effects.flatMap((it) => it.sends);
  // A call is never sent after such a refusal, so whatever its reads would show is another call's.
  const neverLeft = isCall(state) && sends.length > 0 && sends.every(({ reply }) => reply?.invalidInput);
  const onlyOwn = contract.map(() => false);
  const fixed = { contract, work: spec, growth: growthToVerify(spec), isTool: isCall(state), onlyOwn, fingerprint };
  const read = await readClauses(contract, given, {
    async read(clause, bindings, numbers) {
      if (neverLeft) return NO_RECORDS;
      const index = contract.indexOf(clause);
      const asNumbers = [...numbersFor(state, step), ...numbers];
      const { reading, onlyOwn: isOwn } = await controlledRead(spec, clause, bindings, async (values) =>
        inLightOf(sends, await outside.read(clause.connector ?? spec.connector, clause.read, values, asNumbers)),
      );
      onlyOwn[index] = isOwn;
      return sieve ? sieve.sift(clause, index, reading, { bindings, fingerprint }) : reading;
    },
    judge: (readings, bindings) => judgeSoFar({ ...fixed, readings, bindings }),
    unlocated,
  });
  return { ...fixed, ...read };
}

async function readClauses(
  contract: Clause[],
  given: Values,
  surveyor: Surveyor,
): Promise<{ readings: Reading[]; bindings: Values }> {
  const bindings = { ...given };
  const readings = contract.map(() => NO_RECORDS);
  for (const [index, clause] of contract.entries()) {
    const soFar = capturesUsedBy(clause).length > 0 ? surveyor.judge(readings, bindings) : undefined;
    const earlier = soFar ? capturesFor(clause, contract, soFar) : { values: {} };
    if ('ok' in earlier) readings[index] = earlier;
    else if (surveyor.unlocated && isLocated(clause)) readings[index] = surveyor.unlocated;
    else {
      Object.assign(bindings, earlier.values);
      readings[index] = await surveyor.read(
        clause,
        bindings,
        capturedNumbers(contract, readings, soFar?.captured ?? {}),
      );
    }
  }
  return { readings, bindings };
}

/** The captures, as `observed.NAME`, whose text the provider gave as a number too large for a double. */
export function capturedNumbers(contract: Clause[], readings: Reading[], captured: Values): string[] {
  return contract.flatMap(({ capture }, index) =>
    Object.entries(capture).flatMap(([name, pointer]) =>
      gaveNumber(readings[index], pointer, own(captured, name)) ? `observed.${name}` : [],
    ),
  );
}

export function gaveNumber(reading: Reading | undefined, pointer: string, value: unknown): boolean {
  return reading?.ok === true && reading.records.some((it) => valueAt(it, pointer) === value && wasNumber(it, pointer));
}
