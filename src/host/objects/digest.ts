import { createHash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_BYTES = 64 * 1024;

/**
 * Hashes a slice in each turn of the loop, or for half as long as the rest of the turn took, so that uploads keep up
 * on a busy broker. WebCrypto would copy all the bytes in one turn, and then take a thread from the disks.
 */
export async function sha256(bytes: Uint8Array): Promise<Buffer> {
  const hash = createHash("sha256");
  let untilMs = 0;
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) {
    const nowMs = performance.now();
    if (at > 0 && nowMs >= untilMs) {
      await nextTurn();
      untilMs = performance.now() + Math.min(2, (performance.now() - nowMs) / 2);
    }
    hash.update(bytes.subarray(at, at + SLICE_BYTES));
  }
  return hash.digest();
}
