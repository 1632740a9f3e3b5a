/**
 * `surety.yaml` once loaded: defaults filled in and paths absolute. Strings may still hold
 * `${env.X}`, which only the role that needs the value resolves.
 */
import type { Declarations } from './connector.js';
import { own, type JsonObject } from './json.js';
import { DEFAULT_TENANT } from './limits.js';
import type { RetentionConfig } from './retention.js';
import type { Reconcile } from './reconciliation.js';
import type { SignInConfig } from './sign-in.js';

export const ROLES = ['api', 'orchestrator', 'verifier', 'runner'] as const;
export type Role = (typeof ROLES)[number];

export interface Rate {
  count: number;
  perMs: number;
}

export interface ConnectorConfig extends Declarations {
  type: 'http' | 'postgres' | 'git' | 'mcp' | 'custom';
  /** The tenants whose definitions may name it. Absent: all. */
  tenants?: string[];
  /** Tells apart systems that share an address. It is part of the target. */
  account?: string;
  /** The most requests at once, and in any span of time, over both sides and all processes. */
  concurrency?: number;
  rate?: Rate;
  /** Where its relative paths start, if not beside `surety.yaml`. */
  dir?: string;
  /** Set on the connector of a tool from `defineTool`: its name among the exports of `module`. */
  tool?: string;
  reconcile?: Reconcile;
  /** The type's own keys, such as `baseUrl`, `idempotencyHeader` or `module`. */
  settings: JsonObject;
  write: JsonObject;
  read: JsonObject;
}

export interface CheckConfig {
  /** Commands as argument lists, run in order until one fails. Never empty. */
  run: string[][];
  timeoutMs: number;
  maxOutputBytes: number;
  /** Globs that the result depends on. Empty: the whole tree. */
  inputs: string[];
  /** Files that the commands must leave behind. */
  artifacts: string[];
  env: Record<string, string>;
  /** Put before each command, for confinement. `{dir}` stands for the copy's folder. */
  wrapper: string[];
}

export interface Webhook {
  url: string;
  /** A Standard Webhooks secret, `whsec_...`. */
  secret: string;
}

export interface QuarantinePolicy {
  /** How many different kinds of signal (2 or 3) quarantine an agent. */
  signals: number;
  withinMs: number;
}

export interface AdviserConfig {
  baseUrl: string;
  model: string;
  apiKey?: string;
  timeoutMs: number;
}

interface TemporalConfig {
  /** Absent: from Temporal's own environment variables and profile file. */
  address?: string;
  namespace?: string;
  /** The profile of Temporal's config file that each role connects with. */
  profiles: Partial<Record<Role, string>>;
  /** The orchestrator's queue. The others are this plus `-verifier` and `-runner`. */
  taskQueue: string;
  /** What cancelling a run in Temporal does: cancel the obligation, or hold its effects and ask an operator. */
  cancel: 'cancel' | 'hold';
  /** The Temporal CLI that `surety dev` runs. */
  cli?: string;
  /** A run continues as new past this many history events. */
  maxHistoryEvents: number;
}

export interface Config {
  /** The folder of `surety.yaml`, and `.surety` inside it. */
  dir: string;
  stateDir: string;
  /** `url` is where people's browsers reach it, with no slash at the end. */
  api: { host: string; port: number; requestsPerSecond: number; url?: string };
  signIn: SignInConfig;
  /** A file path, or a `postgres://` URL. The verifier uses `readUrl`, which defaults to `url`. */
  ledger: { url: string; readUrl: string };
  temporal: TemporalConfig;
  /** `dir` holds `ROLE.jwk`, the private keys; `trusted` is the public JWK Set. */
  keys: { dir: string; trusted: string };
  connectors: Record<string, ConnectorConfig>;
  /** Modules that export tools from `defineTool`, as written. */
  tools: string[];
  checks: Record<string, CheckConfig>;
  /** The folder of candidates' files by digest, shared by the api, orchestrator and runner. */
  store: string;
  /** The folder or `postgres://` URL where orchestrators and verifiers share rotated tokens and connectors' limits. */
  connectorState: string;
  /** Where notices for the default tenant's operators go, besides each operator's own webhook. */
  notices: Webhook[];
  quarantine: QuarantinePolicy;
  retention: RetentionConfig;
  adviser?: AdviserConfig;
  /** The health and metrics port of each role. Absent: none is served. */
  monitoring: { host: string; ports: Partial<Record<Role, number>> };
}

/** A tenant that may use the connector, for a tool that tries it on nobody's behalf. */
export function tenantFor({ connectors }: Config, connector: string): string {
  return own(connectors, connector)?.tenants?.[0] ?? DEFAULT_TENANT;
}

export function servesTenant({ tenants }: Pick<ConnectorConfig, 'tenants'>, tenant: string): boolean {
  return tenants?.includes(tenant) ?? true;
}

/** Nothing is known of a connector that is no longer there, so its reads show no absence. */
export function readsOf({ connectors }: Config, name: string): ConnectorConfig['reads'] {
  return own(connectors, name)?.reads ?? { kind: 'eventual' };
}

export function isPostgres(url: string): boolean {
  return /^postgres(?:ql)?:\/\//.test(url);
}

export const DEFAULT_KEY_TABLE = 'surety_effects';
