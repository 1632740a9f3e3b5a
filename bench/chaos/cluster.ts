/** The system under test: PostgreSQL, Temporal, two copies of each role, the agents and both providers. */
import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { ROLES, type Role } from '../../src/model/config.js';
import { SYSTEM } from '../../src/model/events.js';
import { type Child, launch } from '../../src/tooling/dev/child.js';
import { startPostgres } from '../../test/support/postgres.js';
import type { ProcessName } from '../../test/support/processes.js';
import { type Stack, startStack } from '../../test/support/stack.js';
import { COPIES, copiesOf, type Payment, PROVIDERS, type Victim } from './plan.js';
import { startProvider } from './provider.js';

const LEASE = '5s';

/** Tells the benchmark of each claim as it commits. It changes no row. */
const ANNOUNCE_CLAIMS = `
  CREATE FUNCTION announce_claim() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NOTIFY claim; RETURN NULL; END $$;
  CREATE TRIGGER announce_claim AFTER INSERT ON events FOR EACH ROW
    WHEN (NEW.body LIKE '%"type":"claimed"%') EXECUTE FUNCTION announce_claim()`;

export interface Member {
  start(): Promise<unknown>;
  /** Gracefully. */
  stop(): Promise<unknown>;
  kill(): Promise<unknown>;
  freeze(): void;
  thaw(): void;
  /** Whether it has ended unasked. Only the stack's own processes are watched. */
  isGone?(): boolean;
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;
export type Defer = (cleanUp: () => unknown) => void;

type Sort = Pick<Payment, 'provider'> & Partial<Pick<Payment, 'checked' | 'called'>>;

export const kindOf = ({ provider, checked, called }: Sort) =>
  `${checked ? 'checked-' : ''}${called ? 'called-' : ''}${provider}`;

function definitionOf(payment: Sort) {
  const [order, by] = payment.called ? ['${input.order}', SYSTEM] : ['${obligation.id}', '${args.by}'];
  const fields = { order, amount: '${input.amount}', by };
  const step = {
    id: 'pay',
    connector: payment.provider,
    ...(!payment.called && { uses: ['input.fenceFirst'], args: { by: 'string' } }),
    ...(payment.checked && { candidate: 'files', checks: ['invoice'] }),
    effect: { method: 'POST', path: '/payments', json: { ...fields, reference: '${effect.key}' } },
    contract: [
      {
        read: { path: '/payments', query: { order }, records: '/data' },
        where: { reference: '${effect.key}' },
        expect: fields,
      },
    ],
    patience: '5s',
  };
  const agent = { capabilities: ['pay'], maxSuccessions: 100 };
  const input = { amount: 'integer', fenceFirst: 'boolean' };
  const tool = payment.called && {
    tool: true,
    description: 'Pay.',
    once: ['order'],
    agent: { capabilities: ['pay'] },
    input: { order: 'string', amount: { type: 'integer', min: 1, max: 100_000 } },
  };
  return { surety: 1, kind: kindOf(payment), input, deadline: '1d', agent, steps: [step], ...tool };
}

const processName = (role: Role, copy: number): ProcessName => (copy === 1 ? role : `${role}#${copy}`);

function stackMember({ processes }: Stack, name: ProcessName): Member {
  return {
    start: () => processes.start(name),
    stop: () => processes.stop(name),
    kill: () => processes.kill(name),
    freeze: () => processes.freeze(name),
    thaw: () => processes.thaw(name),
    isGone: () => !processes.names().includes(name),
  };
}

/** Half of the agents use each api, with no balancer between, so a dead api also costs its agents their leases. */
async function agentMember(stack: Stack, copy: number, defer: Defer): Promise<Member> {
  const name = `agent-${copy}`;
  const { token } = await stack.call('addAgent', { name, capabilities: ['pay'], lease: LEASE });
  const url = stack.processes.apiUrl(processName('api', 1 + (copy % COPIES.api)));
  let child: Child | undefined;
  defer(() => child?.stop());
  return {
    async start() {
      child = await launch({
        name,
        command: process.execPath,
        args: [fileURLToPath(new URL('agent.js', import.meta.url)), name],
        cwd: stack.dir,
        env: { SURETY_URL: url, SURETY_TOKEN: token, CHAOS_OPERATOR_TOKEN: stack.operatorToken },
        logFile: join(stack.config.stateDir, 'logs', `${name}.log`),
      });
      await child.ready;
    },
    stop: () => child.stop(),
    kill: () => process.kill(child.pid, 'SIGKILL') && child.exited,
    freeze: () => process.kill(child.pid, 'SIGSTOP'),
    thaw: () => process.kill(child.pid, 'SIGCONT'),
  };
}

async function listenForClaims(url: string, onClaim: () => void) {
  // The connection ends whenever the database does.
  const client = new pg.Client(url).on('error', () => undefined).on('notification', onClaim);
  await client.connect();
  await client.query('LISTEN claim');
}

export async function startCluster(seed: number, defer: Defer) {
  /** Emits each `aim` of a fault. */
  const moments = new EventEmitter();
  const [idempotent, plain] = await Promise.all(
    PROVIDERS.map((name) => startProvider(name, seed, () => moments.emit('request'))),
  );
  defer(() => Promise.all([idempotent.stop(), plain.stop()]));

  const postgres = await startPostgres({ durable: true });
  defer(postgres.stop);
  defer(postgres.thaw);
  const readUrl = await postgres.createRole('verifier');
  await postgres.query('ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO verifier');
  const stack = await startStack({
    config: {
      ledger: { url: postgres.url, readUrl },
      connectors: { idempotent: idempotent.connector, plain: plain.connector },
      checks: { invoice: { run: ['test', '-s', 'invoice.txt'] } },
    },
  });
  defer(stack.close);
  await Promise.all(ROLES.map((role) => stack.processes.start(processName(role, 2))));

  const hearClaims = () => listenForClaims(postgres.url, () => moments.emit('claim'));
  await postgres.query(ANNOUNCE_CLAIMS);
  await hearClaims();
  for (const provider of PROVIDERS) {
    for (const sort of [{}, { checked: true }, { called: true }])
      await stack.apply(definitionOf({ provider, ...sort }));
  }
  const agents = await Promise.all(copiesOf('agent').map((copy) => agentMember(stack, copy, defer)));
  await Promise.all(agents.map((agent) => agent.start()));

  const database: Member = { ...postgres, stop: postgres.shutDown, start: () => postgres.start().then(hearClaims) };
  function member(victim: Victim, copy: number): Member {
    if (victim === 'agent') return agents[copy - 1];
    if (victim === 'database') return database;
    return stackMember(stack, victim === 'temporal' ? victim : processName(victim, copy));
  }

  const apiUrls = copiesOf('api').map((copy) => stack.processes.apiUrl(processName('api', copy)));
  return { stack, member, moments, apiUrls, books: { idempotent: idempotent.books, plain: plain.books } };
}
