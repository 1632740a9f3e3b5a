/** Names the outside systems that a config reaches, without opening a connector or showing a credential. */
import { hash } from 'node:crypto';
import type { Config, ConnectorConfig } from '../model/config.js';
import { own, type Json, type JsonObject } from '../model/json.js';
import type { Target, TargetChange, Targets } from '../model/target.js';
import { stringsIn } from '../policies/kernel/references.js';
import { resolveEnv } from '../schemas/env.js';
import { InputError } from '../schemas/problems.js';

type Side = TargetChange['side'];

/** A longer part of a path may be a token, as in the URL of a webhook. */
const MAX_PLAIN_SEGMENT_LENGTH = 19;
const DIGEST_LENGTH = 12;

/** Leaves out a connector that this role cannot resolve, which it therefore cannot use either. */
export function targetsOf({ connectors }: Config, names: readonly string[], side: Side): Targets {
  const entries = names.flatMap((name): [string, Target][] => {
    const config = own(connectors, name);
    try {
      return config ? [[name, targetOf(config, side)]] : [];
    } catch (error) {
      if (error instanceof InputError) return [];
      throw error;
    }
  });
  return Object.fromEntries(entries);
}

function targetOf(config: ConnectorConfig, side: Side): Target {
  const address = addressOf(config, config[side]);
  return config.account === undefined ? { address } : { address, account: config.account };
}

function addressOf({ type, settings }: ConnectorConfig, part: JsonObject): string {
  switch (type) {
    case 'http':
      return location(textOf(settings.baseUrl));
    case 'postgres':
      return database(textOf(part.url));
    case 'git':
      return location(textOf(part.url ?? settings.url));
    case 'mcp': {
      const { url, command } = { ...settings, ...part };
      if (url !== undefined) return location(textOf(url));
      // A command's arguments and environment say where it writes, but either may hold a secret.
      const [program = '', ...rest] = stringsIn(command);
      const written = [rest, settings.env, ...(part.env === undefined ? [] : [part.env])];
      const digest = hash('sha256', JSON.stringify(written)).slice(0, DIGEST_LENGTH);
      return `${type}:${program} #${digest}`;
    }
    case 'custom': {
      // Only the module knows what its settings mean, but a URL among them says where it goes.
      const urls = stringsIn([settings.options, part]).map(resolved).filter(isUrl);
      const base = settings.baseUrl === undefined ? [] : [location(textOf(settings.baseUrl))];
      const hosts = new Set(urls.map((url) => hostOf(new URL(url))));
      return [`${type}:${textOf(settings.module)}`, ...base, ...hosts].join(' ');
    }
  }
}

function database(written: string): string {
  const text = resolved(written);
  // A socket's URL has a user and no host, which is no URL to a parser for the web.
  const [, host = '', name = '', query] = /^[^/]*\/\/(?:.*@)?([^/?]*)\/?([^?]*)(?:\?(.*))?$/s.exec(text) ?? [];
  const parameters = new URLSearchParams(query);
  const port = parameters.get('port');
  return `postgres://${parameters.get('host') ?? host}${port === null ? '' : `:${port}`}/${name}`;
}

/** A URL without its user, password and query; or, for git, `host:path` or a folder. */
function location(written: string): string {
  const text = resolved(written);
  if (!isUrl(text)) return plainPath(text.replace(/^.*@/s, ''), written);
  const url = new URL(text);
  return hostOf(url) + plainPath(url.pathname, written);
}

/** A part that may be secret stands as its digest, so that a change of it still shows. */
function plainPath(path: string, written: string): string {
  const isPlain = (segment: string): boolean => segment.length <= MAX_PLAIN_SEGMENT_LENGTH && written.includes(segment);
  return path
    .replace(/\/+$/, '')
    .replace(/[^/]+/g, (segment) =>
      isPlain(segment) ? segment : `#${hash('sha256', segment).slice(0, DIGEST_LENGTH)}`,
    );
}

function hostOf({ protocol, host }: URL): string {
  return `${protocol}//${host}`;
}

function isUrl(text: string): boolean {
  return text.includes('://') && URL.canParse(text);
}

function textOf(value: Json | undefined): string {
  if (typeof value !== 'string') throw new InputError('This side of the connector has no address.');
  return value;
}

function resolved(text: string): string {
  return resolveEnv(text, 'A target');
}
