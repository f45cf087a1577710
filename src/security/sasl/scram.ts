// The arithmetic and syntax of RFC 5802 that both sides need. As in Kafka, passwords are plain UTF-8, with no SASLprep.
import { createHash, createHmac, pbkdf2, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import { Slots } from "../../base/concurrency.ts";
import type { ScramMechanism } from "./mechanisms.ts";

/** What a broker keeps of a password. */
export interface ScramCredential {
  readonly salt: Buffer;
  readonly iterations: number;
  readonly storedKey: Buffer;
  readonly serverKey: Buffer;
}

export const SALT_BYTES = 24;
export const NONCE_BYTES = 24;
export const KEY_BYTES: Record<ScramMechanism, number> = { "SCRAM-SHA-256": 32, "SCRAM-SHA-512": 64 };
const HASHES: Record<ScramMechanism, string> = { "SCRAM-SHA-256": "sha256", "SCRAM-SHA-512": "sha512" };

/** Derivations run on the threads that also sync the disk, so they take only one. */
const derivations = new Slots(1);

export function saltPassword(
  mechanism: ScramMechanism,
  password: string,
  salt: Uint8Array,
  iterations: number,
): Promise<Buffer> {
  return derivations.run(() => promisify(pbkdf2)(password, salt, iterations, KEY_BYTES[mechanism], HASHES[mechanism]));
}

export function sign(mechanism: ScramMechanism, key: Uint8Array, text: string): Buffer {
  return createHmac(HASHES[mechanism], key).update(text).digest();
}

export function hash(mechanism: ScramMechanism, bytes: Uint8Array | string): Buffer {
  return createHash(HASHES[mechanism]).update(bytes).digest();
}

export function keysOf(
  mechanism: ScramMechanism,
  saltedPassword: Uint8Array,
): { clientKey: Buffer; storedKey: Buffer; serverKey: Buffer } {
  const clientKey = sign(mechanism, saltedPassword, "Client Key");
  return { clientKey, storedKey: hash(mechanism, clientKey), serverKey: sign(mechanism, saltedPassword, "Server Key") };
}

export function credentialOf(
  mechanism: ScramMechanism,
  { salt, iterations, saltedPassword }: { salt: Buffer; iterations: number; saltedPassword: Uint8Array },
): ScramCredential {
  const { storedKey, serverKey } = keysOf(mechanism, saltedPassword);
  return { salt, iterations, storedKey, serverKey };
}

/** Turns a client key into its proof, and a proof back into the key. */
export function mask(bytes: Uint8Array, signature: Uint8Array): Uint8Array {
  return bytes.map((byte, at) => byte ^ signature[at]!);
}

/** Its time depends only on the lengths. */
export function isSame(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && timingSafeEqual(a, b);
}

export function escapeName(name: string): string {
  return name.replaceAll("=", "=3D").replaceAll(",", "=2C");
}

export function unescapeName(text: string): string | undefined {
  return /=(?!2C|3D)/.test(text) ? undefined : text.replaceAll("=2C", ",").replaceAll("=3D", "=");
}
