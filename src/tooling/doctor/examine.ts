/** `surety doctor`. It changes nothing, and only reads from providers. */
import { existsSync, statSync } from 'node:fs';
import { connections } from '../../activities/connections.js';
import { connect } from '../../client/connection.js';
import { locateServer, setting } from '../../client/server.js';
import { ROLES, tenantFor, type Config, type Role } from '../../model/config.js';
import type { Connector, Writer } from '../../model/connector.js';
import { sameValue } from '../../policies/kernel/digest.js';
import { keyPath, loadKeys, readTrusted, trustedPath } from '../../workers/keys.js';
import { devTemporal } from '../dev/state.js';
import { fail, diagnose, ok, warn, type Diagnosis, type Result } from './diagnosis.js';
import { appliedDefinitions, examineClock, examineLedger, examineSecret, examineVerifierAccess } from './ledger.js';
import { examineReads } from './reads.js';
import { examineTemporal } from './temporal.js';

/** Without a role it checks them all, and so needs all their secrets. */
export async function examine(config: Config, only: Role | undefined, env: NodeJS.ProcessEnv): Promise<Diagnosis[]> {
  const roles = only ? [only] : [...ROLES];
  const dev = devTemporal(config);
  const has = (...some: Role[]): boolean => some.some((role) => roles.includes(role));
  const checks = roles.map((role) => diagnose(`${role} key`, () => examineKey(config, role, only !== undefined)));
  if (has('api', 'orchestrator')) checks.push(diagnose('ledger', () => examineLedger(config)));
  if (has('verifier')) checks.push(diagnose('verifier cannot write', () => examineVerifierAccess(config, !only)));
  if (has('api', 'orchestrator', 'verifier'))
    checks.push(diagnose('clock', () => examineClock(config, only === 'verifier' ? 'readUrl' : 'url')));
  for (const name of Object.keys(config.connectors)) {
    if (has('orchestrator'))
      checks.push(diagnose(`${name} write side`, () => examineSide(config, name, (it) => it.writer())));
    if (has('verifier'))
      checks.push(diagnose(`${name} read side`, () => examineSide(config, name, (it) => it.reader())));
  }
  if (setting(env, 'SURETY_URL') !== undefined || dev !== undefined) {
    checks.push(diagnose('api', () => examineApi(config, env)));
  }
  const reads: Diagnosis[] = [];
  // A ledger that cannot be read is a finding of its own.
  const applied = has('verifier') ? await appliedDefinitions(config).catch(() => []) : [];
  for (const patient of applied) reads.push(...(await examineReads(config, patient)));
  const findings = await Promise.all(checks);
  const clockIsSound = !findings.some(({ check, result }) => check === 'clock' && result === 'fail');
  return [
    ...findings,
    ...examineSecret(config, applied),
    ...reads,
    ...(await examineTemporal(config, roles, dev, clockIsSound)),
  ];
}

function examineKey(config: Config, role: Role, alone: boolean): Result {
  const keys = loadKeys(config, role);
  const { kid } = keys.signer();
  const path = keyPath(config, role);
  if (keys.keyring().get(kid)?.status === 'retired') return fail(`${path} is retired. Put the new key in its place.`);
  if (process.platform !== 'win32' && (statSync(path).mode & 0o007) !== 0) {
    return warn(`Every user of this machine can read ${path}. Run: chmod o= ${path}`);
  }
  const others = ROLES.filter((other) => other !== role && existsSync(keyPath(config, other)));
  if (alone && others.length > 0)
    return warn(`The ${role} also has the key of: ${others.join(', ')}. Give it only its own.`);
  return ok(`${kid} is current.`);
}

async function examineSide(
  config: Config,
  name: string,
  sideOf: (connector: Connector) => ReturnType<Connector['writer' | 'reader']>,
): Promise<Result> {
  const sides = connections<Pick<Writer, 'ready' | 'close'>>(config, sideOf);
  try {
    const { connector, side } = await sides.open(name, tenantFor(config, name));
    const fault = await side.ready?.(AbortSignal.timeout(connector.timeoutMs));
    return fault === undefined ? ok('Its settings resolve.') : fail(fault);
  } finally {
    await sides.close();
  }
}

async function examineApi(config: Config, env: NodeJS.ProcessEnv): Promise<Result> {
  const { url, token } = locateServer({}, env, config.dir);
  const served = await connect({ url: url.href, token }).call('keys', {});
  return sameValue(served, readTrusted(trustedPath(config)))
    ? ok(`${url.origin} answers, and trusts the same keys.`)
    : fail(`${url.origin} trusts other keys than ${trustedPath(config)}. Copy the newer set to every machine.`);
}
