import { readBatches } from "../../../src/protocol/records/read.ts";

/** The offset of each record before that one, and what tells it from any other record. */
export function digestsOf(segment: Uint8Array, endOffset = Infinity) {
  return readBatches(segment)
    .filter(({ baseOffset }) => baseOffset < endOffset)
    .flatMap(({ records, leaderEpoch, producerId }) =>
      records.map(({ offset, timestampMs, key, value, headers }) => {
        const content = headers[0]?.key ?? `${key?.toString("hex")}=${value?.toString("hex")}`;
        return [offset, `${content} (epoch ${leaderEpoch}, producer ${producerId}, time ${timestampMs})`] as const;
      }),
    );
}
