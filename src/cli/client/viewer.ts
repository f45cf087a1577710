/**
 * Makes windows on bytes, as `view` does. Asking a Buffer for its memory costs as much as the window itself, so this
 * remembers the answer for a run of windows on the same one.
 */
export function viewer(): (bytes: Buffer, start: number, end: number) => Uint8Array {
  let [last, memory, offset]: [Buffer | undefined, ArrayBufferLike, number] = [undefined, new ArrayBuffer(0), 0];
  return (bytes, start, end) => {
    if (bytes !== last) [last, memory, offset] = [bytes, bytes.buffer, bytes.byteOffset];
    return new Uint8Array(memory, offset + start, end - start);
  };
}
