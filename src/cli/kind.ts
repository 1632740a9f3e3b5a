/** `start` and `call` take a registered kind, or a file to register first. */
import type { JsonObject } from '../model/json.js';
import type { Cli } from './context.js';
import { accepted } from './options.js';

const FILE_NAME = /[/\\]|\.(ya?ml|json)$/i;

/** Applies a file. It checks the input first, so that a start with bad input does not register a definition. */
export async function kindOf(
  file: string,
  values: JsonObject,
  text: Record<string, string>,
  cli: Cli,
): Promise<string> {
  if (!FILE_NAME.test(file)) return file;
  const { loadForServer } = await import('./project.js');
  const { checkFields, fromText } = await import('../policies/fields.js');
  const { document, definition } = loadForServer(file, cli);
  accepted(checkFields(definition.input, accepted(fromText(definition.input, text, values)), 'input'));
  return (await cli.server().apply(document)).kind;
}
