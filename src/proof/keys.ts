import { createPrivateKey, createPublicKey, generateKeyPairSync, sign, verify, type KeyObject } from 'node:crypto';
import { ROLES, type Role } from '../model/config.js';
import { isObject, type JsonObject } from '../model/json.js';
import type { TrustedKey, TrustedKeys } from '../model/proof.js';
import { quote } from '../policies/wording.js';
import { parseTrustedKeys, thumbprint } from '../schemas/keys.js';
import { Fault } from './faults.js';

export interface Signer {
  kid: string;
  role: Role;
  sign(bytes: Uint8Array): Buffer;
}

/** The public keys that the person checking trusts, by `kid`. */
export type Keyring = ReadonlyMap<string, TrustedKey & { publicKey: KeyObject }>;

const ED25519 = { kty: 'OKP', crv: 'Ed25519' } as const;

/** Makes a role's key: the private JWK that only that role may read, and its entry for the trusted set. */
export function generateKey(role: Role): { privateKey: JsonObject; trusted: TrustedKey } {
  const pair = generateKeyPairSync('ed25519', {
    publicKeyEncoding: { type: 'spki', format: 'der' },
    privateKeyEncoding: { type: 'pkcs8', format: 'der' },
  });
  const x = rawKey(pair.publicKey);
  const trusted = { ...ED25519, x, kid: thumbprint(x), role };
  return { privateKey: { ...trusted, d: rawKey(pair.privateKey) }, trusted };
}

/** Both DER forms of an Ed25519 key end with its 32 bytes (RFC 8410). */
function rawKey(der: Buffer): string {
  return der.subarray(-32).toString('base64url');
}

/** Throws unless `privateKey` is what `generateKey` made. */
export function createSigner(privateKey: unknown): Signer {
  const { x, d, role: written } = isObject(privateKey) ? privateKey : {};
  const role = ROLES.find((known) => known === written);
  if (typeof x !== 'string' || typeof d !== 'string' || !role) {
    throw new Error('A signing key must be a private Ed25519 JWK with "x", "d" and "role".');
  }
  const key = createPrivateKey({ key: { ...ED25519, x, d }, format: 'jwk' });
  if (rawKey(createPublicKey(key).export({ type: 'spki', format: 'der' })) !== x) {
    throw new Error(`The ${role}'s signing key is damaged: its "x" does not belong to its "d".`);
  }
  return { kid: thumbprint(x), role, sign: (bytes) => sign(null, bytes, key) };
}

/** Throws on a set that `parseTrustedKeys` refuses, such as one that gives a key two roles. */
export function createKeyring(trusted: TrustedKeys): Keyring {
  const parsed = parseTrustedKeys(trusted);
  if (!parsed.ok) throw new Fault('UNTRUSTED_KEY', `The trusted keys cannot be used. ${parsed.message}`);
  return new Map(
    parsed.value.keys.map((key) => [
      key.kid,
      { ...key, publicKey: createPublicKey({ key: { ...ED25519, x: key.x }, format: 'jwk' }) },
    ]),
  );
}

interface Signed {
  bytes: Uint8Array;
  signature: Uint8Array;
  kid: string;
}

/** Throws a `Fault` about `what` unless a sound key of `role` made the signature. */
export function requireSignature({ bytes, signature, kid }: Signed, role: Role, keyring: Keyring, what: string): void {
  const untrusted = (why: string): Fault => new Fault('UNTRUSTED_KEY', `${what} names key ${quote(kid)}, ${why}.`);
  const key = keyring.get(kid);
  if (!key) throw untrusted('which is not among the trusted keys. Check that they are those of its issuer');
  if (key.status === 'compromised') throw untrusted('which is compromised, so nothing that it signed counts');
  if (key.role !== role) throw untrusted(`which is the ${key.role}'s, but only the ${role} may sign it`);
  if (!verify(null, bytes, key.publicKey, signature)) {
    throw new Fault('BAD_SIGNATURE', `${what} does not match its signature: it was changed after it was signed.`);
  }
}
