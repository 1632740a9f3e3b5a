import { DEFAULT_TENANT, NAME_PATTERN } from './limits.js';

/** Every role but an agent's. */
export const OTHER_ROLES = ['operator', 'approver', 'peer', 'auditor'] as const;

export type PrincipalRole = 'agent' | (typeof OTHER_ROLES)[number];

/** A draining agent keeps what it holds and gets nothing new. */
export type PrincipalStatus = 'active' | 'draining' | 'quarantined' | 'retired';

export interface AgentProfile {
  capabilities: string[];
  jurisdiction?: string;
  trust: number;
  /** The kinds within its scope. Absent: all. */
  kinds?: string[];
  protocol: number;
  leaseMs: number;
}

export interface Principal {
  tenant: string;
  name: string;
  role: PrincipalRole;
  status: PrincipalStatus;
  groups: string[];
  email?: string;
  webhookUrl?: string;
  /** Present exactly for agents. */
  profile?: AgentProfile;
  leaseUntilMs: number;
}

export function principalKey({ tenant, name }: Pick<Principal, 'tenant' | 'name'>): string {
  return `${tenant}/${name}`;
}

export interface Agent extends Principal {
  profile: AgentProfile;
}

export type Ineligibility =
  'lease_lapsed' | 'not_active' | 'capability' | 'jurisdiction' | 'scope' | 'trust' | 'protocol' | 'replaced';

/** What correlates into a quarantine. */
export type StrikeKind = 'out_of_scope' | 'injection' | 'silence';

/** Names one obligation. */
export interface Ref {
  tenant: string;
  id: string;
}

export function workflowIdOf({ tenant, id }: Ref): string {
  return tenant === DEFAULT_TENANT ? id : `${tenant}/${id}`;
}

/** What a run's id ends in where another workflow has the obligation's own. No name holds a `~`. */
const SPARE_SUFFIX = '~surety';
/** A Schedule adds its time to the workflow id, and an obligation's id has dots for the colons in that. */
const SCHEDULED = /(?<=-\d{4}-\d\d-\d\dT)(\d\d)[:.](\d\d)[:.](\d\dZ)$/;

/** The ids that an obligation's run may have. Surety starts runs under the first of `own` that no other workflow has. */
export function workflowIdsOf(ref: Ref): { scheduled: string[]; own: string[] } {
  const id = workflowIdOf(ref);
  return { scheduled: SCHEDULED.test(id) ? [id.replace(SCHEDULED, '$1:$2:$3')] : [], own: [id, id + SPARE_SUFFIX] };
}

/** `default/ID` is no workflow id. */
export function refOf(runsUnder: string): Ref | undefined {
  const workflowId = runsUnder.endsWith(SPARE_SUFFIX)
    ? runsUnder.slice(0, -SPARE_SUFFIX.length)
    : runsUnder.replace(SCHEDULED, '$1.$2.$3');
  const at = workflowId.indexOf('/');
  const ref = { tenant: at < 0 ? DEFAULT_TENANT : workflowId.slice(0, at), id: workflowId.slice(at + 1) };
  return NAME_PATTERN.test(ref.tenant) && NAME_PATTERN.test(ref.id) && workflowIdOf(ref) === workflowId
    ? ref
    : undefined;
}
