/** Sixteen bytes, written as Kafka writes them: 22 characters of URL-safe base64. */
export type Uuid = string;

export const ZERO_UUID: Uuid = "AAAAAAAAAAAAAAAAAAAAAA";

/** An id that does not start with a dash, which a command line would take for a flag. */
export function randomUuid(source: { randomBytes(sizeBytes: number): Buffer }): Uuid {
  for (;;) {
    const id = source.randomBytes(16).toString("base64url");
    if (!id.startsWith("-")) return id;
  }
}
