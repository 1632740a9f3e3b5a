/** Reads users' YAML and JSON files. */
import type { Json } from '../model/json.js';
import { readText } from './text-file.js';
import { parseSource, type Source } from './yaml.js';

/** A YAML or JSON file, with the position of each value. @throws InputError */
export function readSource(file: string): Source {
  return parseSource(readText(file), file);
}

/** A YAML or JSON file's content. An unquoted `007` or `1,200` stays text. @throws InputError */
export function readDocument(file: string): Json {
  return readSource(file).value;
}
