/** Checks that a definition asks only for connectors and checks that the config offers. */
import { servesTenant, type Config, type ConnectorConfig } from '../../model/config.js';
import type { Definition, Step, Template, Work } from '../../model/definition.js';
import { own, type JsonObject } from '../../model/json.js';
import { DEFAULT_TENANT } from '../../model/limits.js';
import { valueAt } from '../../policies/kernel/pointers.js';
import { loneReference } from '../../policies/kernel/references.js';
import { addsKey, lacksFence, lacksKey } from '../../policies/sending.js';
import { quote, suggest, type Flaw, type Path } from '../../policies/wording.js';
import { templateProblems } from '../../schemas/connectors.js';
import { reconcileProblems } from '../../schemas/reconcile.js';
import { firstFlaws } from './flaws.js';

export interface Setting {
  config: Config;
  /** Absent: not known yet, so every connector counts. */
  tenant?: string;
}

type Connectors = Record<string, ConnectorConfig>;

interface Use {
  connector: string;
  /** Where the connector is named, and where the template is. */
  named: Path;
  at: Path;
  side: 'effect' | 'read';
  template: Template;
  assertsAbsence?: boolean;
}

/** A connector that is not known is taken to add the effect key. */
export function carriesKey(name: string, setting?: Setting): boolean {
  const connector = setting && own(setting.config.connectors, name);
  return !connector || addsKey(connector);
}

function readOf(reading: { connector?: string; read: Template }, at: Path, owner: Use): Use {
  const { connector = owner.connector, read } = reading;
  const named = reading.connector === undefined ? owner.named : [...at, 'connector'];
  return { connector, named, at: [...at, 'read'], side: 'read', template: read };
}

function effectOf({ connector, effect }: Pick<Work, 'connector' | 'effect'>, at: Path): Use {
  return { connector, named: [...at, 'connector'], at: [...at, 'effect'], side: 'effect', template: effect };
}

function usesOfWork(work: Work, at: Path): Use[] {
  const owner = effectOf(work, at);
  return [
    owner,
    ...work.before.map((reading) => readOf(reading, [...at, 'before', reading.id], owner)),
    ...work.contract.map((clause, index) => ({
      ...readOf(clause, [...at, 'contract', index], owner),
      assertsAbsence: clause.count === 0,
    })),
  ];
}

function usesOfStep(step: Step, at: Path): Use[] {
  if (step.tools) return usesOfWork(step, at).filter(({ side }) => side === 'read');
  return [
    ...usesOfWork(step, at),
    ...step.diagnostics.map((each, index) => readOf(each, [...at, 'diagnostics', index], effectOf(step, at))),
    ...step.repairs.map((each, index) => effectOf(each, [...at, 'repairs', index])),
    ...(step.compensation ? usesOfWork(step.compensation, [...at, 'compensation']) : []),
  ];
}

function* useFlaws(uses: Use[], connectors: Connectors): Generator<Flaw> {
  const reported = new Set<string>();
  for (const use of uses) {
    const connector = own(connectors, use.connector);
    if (connector) yield* templateFlaws(use, connector);
    if (connector || reported.has(use.connector)) continue;
    reported.add(use.connector);
    const advice = suggest(use.connector, Object.keys(connectors));
    yield { path: use.named, message: `surety.yaml offers no connector ${quote(use.connector)}. ${advice}` };
  }
}

function* templateFlaws(use: Use, connector: ConnectorConfig): Generator<Flaw> {
  for (const { path, message } of templateProblems(connector.type, use.side, use.template, connector)) {
    yield { path: [...use.at, ...path], message };
  }
  if (use.side === 'effect' && lacksFence(connector, use.template)) {
    yield {
      path: use.at,
      message: `${quote(use.connector)} is declared "fenced", so this may be sent twice, but nothing in it lets the provider refuse the second. Send \${effect.key} or an If-Match header, or use a connector with "boundary: none".`,
    };
  }
  const { url } = use.template;
  if (connector.type === 'http' && typeof url === 'string' && loneReference(url) === undefined) {
    yield {
      path: [...use.at, 'url'],
      message: 'must be one reference, such as ${reply.url}. Write any other address as "path".',
    };
  }
  if (use.side === 'effect' && lacksKey(connector, use.template)) {
    yield {
      path: use.at,
      message: `${quote(use.connector)} takes its idempotency key in the request itself, and this one has none. Send \${effect.key} in the field that the provider reads it from.`,
    };
  }
  if (use.assertsAbsence && connector.reads.kind === 'eventual') {
    yield {
      path: [...use.at.slice(0, -1), 'count'],
      message: `eventual reads never show that a record is absent. Declare "reads" for ${quote(use.connector)} in surety.yaml.`,
    };
  }
}

function* stepFlaws(step: Step, index: number, document: JsonObject, { config, tenant }: Setting): Generator<Flaw> {
  const at = ['steps', index];
  // Another tenant's connector looks exactly like one that does not exist.
  const connectors = Object.fromEntries(
    Object.entries(config.connectors).filter(
      ([, connector]) => tenant === undefined || servesTenant(connector, tenant),
    ),
  );
  const type = own(connectors, step.connector)?.type;
  if (type !== undefined && !step.tools && (type === 'git') !== (step.candidate?.type === 'git')) {
    const message =
      type === 'git'
        ? 'a step on a git connector needs a git candidate. Add "candidate: {type: git, base: BRANCH}".'
        : `a git candidate needs a git connector, and ${quote(step.connector)} is ${type}. Use "candidate: files".`;
    yield { path: [...at, 'candidate'], message };
    if (valueAt(document, `/steps/${index}/effect`) === undefined) return;
  }
  yield* useFlaws(usesOfStep(step, at), connectors);
  for (const [position, name] of step.checks.entries()) {
    if (own(config.checks, name)) continue;
    const advice = suggest(name, Object.keys(config.checks));
    yield { path: [...at, 'checks', position], message: `surety.yaml has no check ${quote(name)}. ${advice}` };
  }
}

export function misfits(definition: Definition, document: JsonObject, setting?: Setting): Flaw[] {
  if (!setting) return [];
  const ofSteps = definition.steps.map((step, index) => stepFlaws(step, index, document, setting));
  return firstFlaws([...ofSteps, reconcileFlaws(definition, setting)]);
}

function* reconcileFlaws({ reconcile, steps }: Definition, { config, tenant }: Setting): Generator<Flaw> {
  if (!reconcile) return;
  const used = steps.filter(({ tools }) => !tools).flatMap((step) => usesOfStep(step, []).map((use) => use.connector));
  const name = reconcile.connector ?? String(steps[0]?.connector);
  if (!used.includes(name))
    yield {
      path: ['reconcile', 'connector'],
      message: `must be one that a step uses. ${suggest(name, [...new Set(used)])}`,
    };
  const connector = own(config.connectors, name);
  if (connector) yield* reconcileProblems(reconcile, connector);
  if (reconcile.pauseOn.length > 0 && (tenant ?? DEFAULT_TENANT) !== DEFAULT_TENANT)
    yield {
      path: ['reconcile', 'pause'],
      message: 'would hold every tenant, so only the default tenant may ask for it. Remove it.',
    };
}
