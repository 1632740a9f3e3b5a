/** `surety`: the SDK for agents and operators. It loads no package. */
export { runAgent, type AgentOptions } from './agent.js';
export { connect, type Connection } from './connection.js';
export { RefusedError, UnavailableError } from './errors.js';
export type { Holding, Task } from './task.js';
export { obligationStatus, renegotiate, startObligation, waitForObligation } from './temporal.js';
export type { Directive, ObligationStatus } from '../model/answers.js';
export type { Blocker, RefusalCode } from '../model/codes.js';
export type { Json, JsonObject } from '../model/json.js';
