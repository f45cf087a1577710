// What TLS needs of Node's internals. test/tls covers both.
import type tls from "node:tls";
import { assert } from "../../base/errors.ts";

interface Internals {
  readonly _handle: { verifyError(): Error | null; useUserBuffer(buffer: Uint8Array): void };
  [field: symbol]: unknown;
}

interface Reads {
  readonly buffer: () => Uint8Array;
  readonly callback: (sizeBytes: number) => boolean;
}

/** Why the other side's certificate does not verify, if it does not. A `tls.Server` asks the same, to set `authorized`. */
export function certificateFault(stream: tls.TLSSocket): Error | null {
  return (stream as unknown as Internals)._handle.verifyError();
}

/**
 * Does what the `onread` option does, which Node ignores for a TLS socket over a connection that exists. Without it
 * every record is given a buffer of its own.
 */
export function readInto(stream: tls.TLSSocket, { buffer, callback }: Reads): void {
  const internals = stream as unknown as Internals;
  const fields = Object.getOwnPropertySymbols(stream);
  const first = buffer();
  for (const [name, value] of Object.entries({ kBuffer: first, kBufferGen: buffer, kBufferCb: callback })) {
    const field = fields.find(({ description }) => description === name);
    assert(field !== undefined, `a socket of this version of Node has the field ${name}`);
    internals[field] = value;
  }
  internals._handle.useUserBuffer(first);
}
