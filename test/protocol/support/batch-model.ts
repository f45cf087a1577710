// The rules for an uncompressed batch, stated as plainly as possible and sharing no code with the broker's.
import { Errors } from "../../../src/protocol/errors.ts";

class Unsound extends Error {}

function need(condition) {
  if (!condition) throw new Unsound();
}

function take(bytes, count) {
  need(count >= 0n && count <= bytes.length);
  return bytes.splice(0, Number(count));
}

function varint(bytes, bits = 32) {
  let zigzag = 0n;
  for (let shift = 0; ; shift += 7) {
    need(shift < bits);
    const [byte] = take(bytes, 1n);
    zigzag += BigInt(byte % 128) << BigInt(shift);
    if (byte < 128) break;
  }
  need(zigzag < 2n ** BigInt(bits));
  return zigzag % 2n === 0n ? zigzag / 2n : -(zigzag + 1n) / 2n;
}

function nullable(bytes) {
  const length = varint(bytes);
  return length === -1n ? null : take(bytes, length);
}

function parse(batch) {
  const count = batch.readInt32BE(57);
  need(count > 0 && batch.readInt32BE(23) === count - 1);
  need((batch[22] & 0x20) === 0);
  need(batch.readBigInt64BE(43) < 0n || batch.readInt32BE(53) >= 0);
  const rest = [...batch.subarray(61)];
  const records = [];
  while (rest.length > 0) {
    const fields = take(rest, varint(rest));
    take(fields, 1n);
    const timestamp = BigInt.asIntN(64, batch.readBigInt64BE(27) + varint(fields, 64));
    need(varint(fields) === BigInt(records.length));
    const key = nullable(fields);
    nullable(fields);
    const headers = varint(fields);
    need(headers >= 0n);
    for (let i = 0n; i < headers; i++) {
      take(fields, varint(fields));
      nullable(fields);
    }
    need(fields.length === 0);
    records.push({ timestamp, key });
  }
  need(records.length === count);
  return records;
}

/** The verdict on a batch of the right length and checksum, with create times, in a topic that keeps them. */
export function judge(batch, { compact, earliestMs, latestMs }) {
  let records;
  try {
    records = parse(batch);
  } catch (error) {
    if (error instanceof Unsound) return { error: Errors.INVALID_RECORD, culprits: [] };
    throw error;
  }
  const errors = records.map(({ key, timestamp }) => {
    if (compact && key === null) return Errors.INVALID_RECORD;
    return timestamp !== -1n && (timestamp < earliestMs || timestamp > latestMs) ? Errors.INVALID_TIMESTAMP : undefined;
  });
  const culprits = errors.flatMap((error, index) => (error === undefined ? [] : [index]));
  if (culprits.length > 0) {
    return {
      error: errors.includes(Errors.INVALID_TIMESTAMP) ? Errors.INVALID_TIMESTAMP : Errors.INVALID_RECORD,
      culprits,
    };
  }
  return { maxTimestamp: records.reduce((max, { timestamp }) => (timestamp > max ? timestamp : max), -1n) };
}
