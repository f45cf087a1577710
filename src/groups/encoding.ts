// Kafka's formats for __consumer_offsets. A key starts with its type's number, and a value with its version.
import { KIB } from "../base/bytes.ts";
import type { StoredRecord } from "../coordination/machine.ts";
import { Codec } from "../protocol/codec.ts";
import { MalformedError, Reader } from "../protocol/reader.ts";
import {
  array,
  arrayOf,
  bool,
  bytes,
  int8,
  int32,
  int64,
  type Read,
  type Shape,
  string,
  struct,
  uuid,
  type Written,
} from "../protocol/schema.ts";
import { Writer } from "../protocol/writer.ts";
import { type Held, listOf, partitionsOf } from "./partitions.ts";
import type { GroupRecord, Holdings } from "./records.ts";

/** Kafka numbers its tags from 0, and skips those that it does not know. */
const OUR_TAGS = 10_000;

const ofGroup = { groupId: string };
const ofMember = { groupId: string, memberId: string };
const ofPartition = { groupId: string, topic: string, partition: int32 };
const lastRebalance = { rebalanceReason: string.tagged(OUR_TAGS), rebalancedAtMs: int64.tagged(OUR_TAGS + 1) };
const heldList = array({ topicId: uuid, partitions: arrayOf(int32), epochs: arrayOf(int32).optional().tagged(0) });

/** Records are written one after another and handed out as views, which spares each a buffer of its own. */
const SLAB_BYTES = 32 * KIB;
let slab: Writer | undefined;

/** One type of record. */
class Format<K extends Shape, V extends Shape> {
  readonly number: number;
  readonly #key: Codec<K>;
  readonly #value: Codec<V>;
  readonly #latest: number;

  /** The latest version of each value is its first flexible one. */
  constructor(number: number, key: K, value: V, latest = 0) {
    this.number = number;
    this.#key = new Codec(key);
    this.#value = new Codec(value, latest);
    this.#latest = latest;
  }

  write(key: Written<K>, value: Written<V> | null, version = this.#latest): StoredRecord {
    if (slab === undefined || slab.length > SLAB_BYTES - KIB) slab = new Writer(SLAB_BYTES);
    const writer = slab;
    const keyAt = writer.length;
    writer.int16(this.number);
    this.#key.write(writer, 0, key);
    const valueAt = writer.length;
    if (value !== null) {
      writer.int16(version);
      this.#value.write(writer, version, value);
    }
    return { key: writer.view(keyAt, valueAt), value: value === null ? null : writer.view(valueAt, writer.length) };
  }

  read(key: Buffer, value: Buffer | null): Read<K> & { value: Read<V> | null } {
    return Object.assign(this.readKey(key), { value: this.readValue(value) });
  }

  readKey(key: Buffer): Read<K> {
    return this.#key.read(new Reader(key, 2), 0);
  }

  readValue(value: Buffer | null): Read<V> | null {
    if (value === null) return null;
    const reader = new Reader(value);
    const version = reader.int16();
    if (version < 0 || version > this.#latest) {
      throw new MalformedError(`a record of type ${this.number} has the unknown version ${version}`);
    }
    return this.#value.read(reader, version);
  }
}

const LEGACY_OFFSET_NUMBER = 0;
const OFFSET = new Format(
  1,
  ofPartition,
  {
    offset: int64,
    leaderEpoch: int32.default(-1).since(3),
    metadata: string,
    committedAtMs: int64,
    expiresAtMs: int64.default(-1).since(1).until(1),
    topicId: uuid.tagged(0),
  },
  4,
);
const CLASSIC = new Format(
  2,
  ofGroup,
  {
    protocolType: string,
    generation: int32,
    protocolName: string.nullable(),
    leaderId: string.nullable(),
    stateSinceMs: int64.default(-1).since(2),
    members: array({
      memberId: string,
      instanceId: string.optional().since(3),
      clientId: string,
      clientHost: string,
      rebalanceTimeoutMs: int32.default(-1).since(1),
      sessionTimeoutMs: int32,
      subscription: bytes,
      assignment: bytes,
    }),
    ...lastRebalance,
    mustRebalance: bool.tagged(OUR_TAGS + 2),
  },
  4,
);
const EPOCH = new Format(3, ofGroup, { epoch: int32, metadataHash: int64.tagged(0), ...lastRebalance });
const PROFILE = new Format(5, ofMember, {
  instanceId: string.nullable(),
  rackId: string.nullable(),
  clientId: string,
  clientHost: string,
  topicNames: arrayOf(string),
  pattern: string.nullable(),
  rebalanceTimeoutMs: int32,
  assignor: string.nullable(),
  classic: struct({ sessionTimeoutMs: int32, protocols: array({ name: string, metadata: bytes }) })
    .optional()
    .tagged(0),
});
const TARGET_EPOCH = new Format(6, ofGroup, { epoch: int32, assignedAtMs: int64.tagged(0) });
const TARGET = new Format(7, ofMember, { list: array({ topicId: uuid, partitions: arrayOf(int32) }) });
const HOLDINGS = new Format(8, ofMember, {
  epoch: int32,
  previousEpoch: int32,
  progress: int8,
  assigned: heldList,
  revoking: heldList,
});
const PATTERN = new Format(
  16,
  { groupId: string, pattern: string },
  { topicNames: arrayOf(string), metadataVersion: int64.default(0), matchedAtMs: int64 },
);

export function encodeRecord(record: GroupRecord): StoredRecord {
  switch (record.type) {
    case "offset":
      // Only version 1 has room for a time of expiry.
      return OFFSET.write(record, record.value, record.value?.expiresAtMs === -1 ? undefined : 1);
    case "classic":
      return CLASSIC.write(record, record.value);
    case "epoch":
      return EPOCH.write(record, record.value);
    case "profile":
      return PROFILE.write(record, record.value);
    case "target-epoch":
      return TARGET_EPOCH.write(record, record.value);
    case "target":
      return TARGET.write(record, record.value && { list: listOf(record.value) });
    case "holdings":
      return HOLDINGS.write(record, record.value && storedHoldings(record.value));
    case "pattern":
      return PATTERN.write(record, record.value);
  }
}

/** Undefined for the records of share and streams groups, and those that Kafka no longer uses. */
export function decodeRecord(key: Buffer, value: Buffer | null): GroupRecord | undefined {
  switch (new Reader(key).int16()) {
    case LEGACY_OFFSET_NUMBER:
    case OFFSET.number: {
      // Nearly every record is one of these, and a spread is slow.
      const { groupId, topic, partition } = OFFSET.readKey(key);
      return { type: "offset", groupId, topic, partition, value: OFFSET.readValue(value) };
    }
    case CLASSIC.number:
      return { type: "classic", ...CLASSIC.read(key, value) };
    case EPOCH.number:
      return { type: "epoch", ...EPOCH.read(key, value) };
    case PROFILE.number:
      return { type: "profile", ...PROFILE.read(key, value) };
    case TARGET_EPOCH.number:
      return { type: "target-epoch", ...TARGET_EPOCH.read(key, value) };
    case TARGET.number: {
      const read = TARGET.read(key, value);
      return { type: "target", ...read, value: read.value && partitionsOf(read.value.list) };
    }
    case HOLDINGS.number: {
      const read = HOLDINGS.read(key, value);
      return { type: "holdings", ...read, value: read.value && holdingsFrom(read.value) };
    }
    case PATTERN.number:
      return { type: "pattern", ...PATTERN.read(key, value) };
    default:
      return undefined;
  }
}

type StoredHoldings = NonNullable<ReturnType<typeof HOLDINGS.read>["value"]>;

/** Where a topic's epochs are left out, they are the member's own. */
function storedHoldings(holdings: Holdings): StoredHoldings {
  const list = (held: Held): StoredHoldings["assigned"] =>
    Array.from(held, ([topicId, byIndex]) => {
      const epochs = [...byIndex.values()];
      const areImplied = epochs.every((epoch) => epoch === Math.max(0, holdings.epoch));
      return { topicId, partitions: [...byIndex.keys()], epochs: areImplied ? null : epochs };
    });
  return { ...holdings, assigned: list(holdings.assigned), revoking: list(holdings.revoking) };
}

function holdingsFrom(stored: StoredHoldings): Holdings {
  const held = (list: StoredHoldings["assigned"]): Held =>
    new Map(
      list.map(({ topicId, partitions, epochs }) => [
        topicId,
        new Map(partitions.map((index, i) => [index, epochs?.[i] ?? Math.max(0, stored.epoch)])),
      ]),
    );
  return { ...stored, assigned: held(stored.assigned), revoking: held(stored.revoking) };
}
