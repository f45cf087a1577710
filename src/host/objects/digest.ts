import { createHash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_BYTES = 64 * 1024;

/**
 * The one checksum that S3-compatible servers agree on: some take the SHA-256 headers and ignore them. It hashes a
 * slice in each turn of the loop, or for half as long as the rest of the turn took, so that uploads keep up on a busy
 * broker.
 */
export async function contentMd5(bytes: Uint8Array): Promise<{ "content-md5": string }> {
  const hash = createHash("md5");
  let untilMs = 0;
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) {
    const nowMs = performance.now();
    if (at > 0 && nowMs >= untilMs) {
      await nextTurn();
      untilMs = performance.now() + Math.min(2, (performance.now() - nowMs) / 2);
    }
    hash.update(bytes.subarray(at, at + SLICE_BYTES));
  }
  return { "content-md5": hash.digest("base64") };
}
