/** How a tool from `defineTool` is known. The symbols are registered, since the module may use another copy of Surety. */
import type { JsonObject } from './json.js';

export const DECLARED_TOOL = Symbol.for('surety.tool');
export const NOTHING_WRITTEN = Symbol.for('surety.nothingWritten');

export const connectorOfTool = (name: string): string => `tools.${name}`;

export interface NothingWritten {
  class: 'rejected' | 'unsent';
  detail: string;
  retryAfterMs?: number;
}

/** What the compiler needs to know of a tool, which `defineTool` gives. `input` is any Standard Schema, such as zod's. */
export interface TypedTool<Input = unknown> {
  name: string;
  input: { '~standard': { types?: { input: Input } | undefined } };
}

export type InputOf<Tool extends TypedTool> = NonNullable<Tool['input']['~standard']['types']>['input'];

type Validation = { value: unknown; issues?: undefined } | { issues: { message: string; path?: unknown[] }[] };
type Side = (input: unknown, given: { key: unknown; env: JsonObject; signal: AbortSignal }) => unknown;

/** A tool as it is loaded. Whatever else it holds is checked as part of the definition or the connector that it becomes. */
export interface DeclaredTool extends Record<string, unknown> {
  name: string;
  input: {
    '~standard': {
      validate: (value: unknown) => Validation | Promise<Validation>;
      jsonSchema: { input: (options: { target: string }) => JsonObject };
    };
  };
  send: Side;
  read?: Side;
  reconcile?: { list?: (span: { from: Date; to: Date }, given: { env: JsonObject; signal: AbortSignal }) => unknown };
}
