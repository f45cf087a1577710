// The records of `__transaction_state`, in Kafka's format: a key and a value each start with a two-byte version.
import type { StoredRecord } from "../coordination/machine.ts";
import { Codec } from "../protocol/codec.ts";
import { array, arrayOf, int16, int32, int64, int8, string } from "../protocol/schema.ts";
import { listTopics, NO_PARTITIONS, partitionSetOf } from "./partition-set.ts";
import { STATUSES, type TransactionState } from "./state.ts";

export { TRANSACTION_TOPIC as STATE_TOPIC } from "../metadata/topic-names.ts";

const KEY_VERSION = 0;
const VALUE_VERSION = 1;

/** A transactional id's new state, or its expiry. */
export type StateRecord = TransactionState | { readonly transactionalId: string; readonly status: "Expired" };

const keyCodec = new Codec({ format: int16, transactionalId: string });

const valueCodec = new Codec(
  {
    format: int16,
    producerId: int64,
    producerEpoch: int16,
    timeoutMs: int32,
    status: int8,
    topics: array({ name: string, partitions: arrayOf(int32) }).nullable(),
    updatedAtMs: int64,
    startedAtMs: int64,
    previousProducerId: int64.default(-1).since(1).tagged(0),
    nextProducerId: int64.default(-1).since(1).tagged(1),
    version: int16.since(1).tagged(2),
    // Our own tag, which Kafka's readers skip. With it a retry is still known as one after a restart.
    lastEpoch: int16.default(-1).since(1).tagged(100),
  },
  1,
);

export function encodeRecord(record: StateRecord): StoredRecord {
  const key = keyCodec.encode({ format: KEY_VERSION, transactionalId: record.transactionalId }, KEY_VERSION);
  if (record.status === "Expired") return { key, value: null };
  const value = {
    format: VALUE_VERSION,
    producerId: record.producerId,
    producerEpoch: record.producerEpoch,
    timeoutMs: record.timeoutMs,
    status: STATUSES.indexOf(record.status),
    topics: record.status === "Empty" ? null : listTopics(record.partitions),
    updatedAtMs: record.updatedAtMs,
    startedAtMs: record.startedAtMs,
    previousProducerId: record.previousProducerId,
    nextProducerId: record.nextProducerId,
    version: record.version,
    lastEpoch: record.lastEpoch,
  };
  return { key, value: valueCodec.encode(value, VALUE_VERSION) };
}

export function decodeRecord(key: Buffer, bytes: Buffer | null): StateRecord | undefined {
  if (key.readInt16BE() !== KEY_VERSION) return undefined;
  const { transactionalId } = keyCodec.decode(key, KEY_VERSION);
  if (bytes === null) return { transactionalId, status: "Expired" };
  const format = bytes.readInt16BE();
  if (format < 0 || format > VALUE_VERSION) throw new Error(`a transaction's state is in the unknown format ${format}`);
  const value = valueCodec.decode(bytes, format);
  const status = STATUSES[value.status];
  if (status === undefined) throw new Error(`a transaction has the unknown status ${value.status}`);
  return {
    transactionalId,
    producerId: value.producerId,
    producerEpoch: value.producerEpoch,
    status,
    lastEpoch: value.lastEpoch,
    previousProducerId: value.previousProducerId,
    nextProducerId: value.nextProducerId,
    version: value.version >= 2 ? 2 : 0,
    timeoutMs: value.timeoutMs,
    partitions: value.topics?.length ? partitionSetOf(value.topics) : NO_PARTITIONS,
    startedAtMs: value.startedAtMs,
    updatedAtMs: value.updatedAtMs,
  };
}
