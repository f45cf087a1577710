// The stored form of a list of records: a version, then each record's type number and fields, in the protocol's
// flexible encoding. A new field is a tagged one; a type number is never reused.
import { atOnce, type Steps } from "../base/steps.ts";
import { type Acl, aclFrom, numbered, type NumberedAcl } from "../protocol/acls.ts";
import { Codec } from "../protocol/codec.ts";
import { entity } from "../protocol/quotas.ts";
import { MalformedError, Reader } from "../protocol/reader.ts";
import {
  array,
  bool,
  bytes,
  float64,
  int8,
  int32,
  int64,
  type Read,
  type Shape,
  string,
  uuid,
  type Written,
} from "../protocol/schema.ts";
import { Writer } from "../protocol/writer.ts";
import { scramCode, scramMechanismOf } from "../security/sasl/mechanisms.ts";
import { fromBitmap, toBitmap } from "./bitmap.ts";
import type { BrokerState, MetadataRecord, PartitionRun } from "./records.ts";
import { fromPlainRuns, plainRuns, readRuns, writeRuns } from "./run-encoding.ts";
import { isTierRecord, TIER_RECORDS, type TierRecord } from "./tiers/records.ts";

const VERSION = 0;
const ALL_BROKERS = -1;

/** By their stored numbers. */
const BROKER_STATES: readonly BrokerState[] = ["serving", "starting", "stopping", "fenced", "stopped"];

const settings = array({ name: string, value: string.nullable() });
const endpoints = array({ name: string, host: string.nullable(), port: int32 });
const directories = array({ id: uuid, path: string, foldsCase: bool, offline: bool.tagged(0), full: bool.tagged(1) });

const readers = new Map<number, (reader: Reader, version: number) => MetadataRecord>();

/** Declares a stored type and how it is read, and returns how it is written. */
function stored<S extends Shape>(
  typeNumber: number,
  shape: S,
  toRecord: (fields: Read<S>, reader: Reader) => MetadataRecord,
): (writer: Writer, fields: Written<S>) => void {
  const codec = new Codec(shape, 0);
  readers.set(typeNumber, (reader, version) => toRecord(codec.read(reader, version), reader));
  return (writer, fields) => {
    writer.int8(typeNumber);
    codec.write(writer, VERSION, fields);
  };
}

/** As `stored`, for a type whose fields are followed by partitions. */
function storedWithRuns<S extends Shape>(
  typeNumber: number,
  shape: S,
  toRecord: (fields: Read<S>, runs: PartitionRun[]) => MetadataRecord,
): (writer: Writer, fields: Written<S> & { runs: readonly PartitionRun[] }) => void {
  const write = stored(typeNumber, shape, (fields, reader) => toRecord(fields, readRuns(reader)));
  return (writer, fields) => {
    write(writer, fields);
    writeRuns(writer, fields.runs);
  };
}

const writeCluster = stored(1, { clusterId: string }, ({ clusterId }) => ({ type: "cluster", clusterId }));
const writeBroker = stored(
  2,
  { nodeId: int32, epoch: int64, directories, rack: string.nullable(), endpoints, state: int8.tagged(0) },
  (broker) => ({ type: "broker", broker: { ...broker, state: BROKER_STATES[broker.state]! } }),
);
// Types 3 and 4 are only read: 11 and 12 have taken their place.
stored(3, { id: uuid, name: string, runs: plainRuns }, ({ runs, ...fields }) => ({
  type: "topic",
  ...fields,
  runs: fromPlainRuns(runs),
}));
stored(4, { topicId: uuid, runs: plainRuns }, ({ topicId, runs }) => ({
  type: "partitions",
  topicId,
  runs: fromPlainRuns(runs),
}));
const scramKeys = { salt: bytes, iterations: int32, storedKey: bytes, serverKey: bytes };
const writeScram = stored(24, { user: string, code: int8, ...scramKeys }, ({ user, code, ...credential }) => ({
  type: "scram-credential",
  user,
  mechanism: scramMechanismOf(code)!,
  credential,
}));
const writeScramRemoved = stored(25, { user: string, code: int8 }, ({ user, code }) => ({
  type: "scram-credential",
  user,
  mechanism: scramMechanismOf(code)!,
  credential: null,
}));
const writeScramSecret = stored(26, { secret: bytes }, ({ secret }) => ({ type: "scram-secret", secret }));
const writeTopicDeleted = stored(5, { id: uuid }, ({ id }) => ({ type: "topic-deleted", id }));
const writeTopicConfigs = stored(6, { id: uuid, settings }, ({ id, settings }) => ({
  type: "configs",
  resource: { kind: "topic", id },
  changes: settings.map(({ name, value }) => [name, value]),
}));
const writeBrokerConfigs = stored(7, { nodeId: int32, settings }, ({ nodeId, settings }) => ({
  type: "configs",
  resource: { kind: "broker", nodeId: nodeId === ALL_BROKERS ? null : nodeId },
  changes: settings.map(({ name, value }) => [name, value]),
}));
const writeProducerIds = stored(8, { nextProducerId: int64 }, (fields) => ({ type: "producer-ids", ...fields }));
const writePlacement = stored(
  9,
  { topicId: uuid, nodeId: int32, directoryId: uuid, first: int32, bitmap: bytes },
  ({ first, bitmap, ...fields }) => ({ type: "placement", ...fields, partitions: fromBitmap(first, bitmap) }),
);

const writeGroupConfigs = stored(10, { groupId: string, settings }, ({ groupId, settings }) => ({
  type: "configs",
  resource: { kind: "group", groupId },
  changes: settings.map(({ name, value }) => [name, value]),
}));
const writeQuota = stored(27, { entity, values: array({ key: string, value: float64 }) }, (fields) => ({
  type: "quota",
  ...fields,
}));
const writeTopic = storedWithRuns(11, { id: uuid, name: string }, ({ id, name }, runs) => ({
  type: "topic",
  id,
  name,
  runs,
}));
const writePartitions = storedWithRuns(12, { topicId: uuid }, ({ topicId }, runs) => ({
  type: "partitions",
  topicId,
  runs,
}));
const writeBrokerRemoved = stored(13, { nodeId: int32 }, (fields) => ({ type: "broker-removed", ...fields }));
const writeBrokerEpochs = stored(14, { lastBrokerEpoch: int64 }, (fields) => ({ type: "broker-epochs", ...fields }));
const aclFields = {
  resourceType: int8,
  resourceName: string,
  patternType: int8,
  principal: string,
  host: string,
  operation: int8,
  permissionType: int8,
};
const writeAcl = stored(20, aclFields, (fields) => ({ type: "acl", acl: storedAcl(fields) }));
const writeAclDeleted = stored(21, aclFields, (fields) => ({ type: "acl-deleted", acl: storedAcl(fields) }));

function storedAcl(fields: NumberedAcl): Acl {
  const acl = aclFrom(fields);
  if (acl === undefined) throw new MalformedError("it holds an ACL of an unknown kind");
  return acl;
}

const tierWriters = new Map(
  Object.entries(TIER_RECORDS).map(([type, [typeNumber, shape]]) => [
    type,
    stored<Shape>(typeNumber, shape, (fields) => ({ type, ...fields }) as TierRecord),
  ]),
);

function writeRecord(writer: Writer, record: MetadataRecord): void {
  if (isTierRecord(record)) return tierWriters.get(record.type)!(writer, record);
  switch (record.type) {
    case "cluster":
      return writeCluster(writer, record);
    case "broker":
      return writeBroker(writer, { ...record.broker, state: BROKER_STATES.indexOf(record.broker.state) });
    case "scram-credential": {
      const key = { user: record.user, code: scramCode(record.mechanism) };
      return record.credential ? writeScram(writer, { ...key, ...record.credential }) : writeScramRemoved(writer, key);
    }
    case "scram-secret":
      return writeScramSecret(writer, record);
    case "broker-removed":
      return writeBrokerRemoved(writer, record);
    case "broker-epochs":
      return writeBrokerEpochs(writer, record);
    case "topic":
      return writeTopic(writer, record);
    case "partitions":
      return writePartitions(writer, record);
    case "placement":
      return writePlacement(writer, { ...record, ...toBitmap(record.partitions) });
    case "quota":
      return writeQuota(writer, record);
    case "topic-deleted":
      return writeTopicDeleted(writer, record);
    case "configs": {
      const { resource } = record;
      const settings = record.changes.map(([name, value]) => ({ name, value }));
      if (resource.kind === "group") return writeGroupConfigs(writer, { groupId: resource.groupId, settings });
      return resource.kind === "topic"
        ? writeTopicConfigs(writer, { id: resource.id, settings })
        : writeBrokerConfigs(writer, { nodeId: resource.nodeId ?? ALL_BROKERS, settings });
    }
    case "acl":
      return writeAcl(writer, numbered(record.acl));
    case "acl-deleted":
      return writeAclDeleted(writer, numbered(record.acl));
    case "producer-ids":
      return writeProducerIds(writer, record);
  }
}

export function encodeRecords(records: Iterable<MetadataRecord>): Buffer {
  return atOnce(encodeInSteps(records));
}

export function* encodeInSteps(records: Iterable<MetadataRecord>): Steps<Buffer> {
  const writer = new Writer();
  writer.int16(VERSION);
  for (const record of records) {
    writeRecord(writer, record);
    yield;
  }
  return writer.written();
}

/** Throws `MalformedError` on what only a later release can read. */
export function decodeRecords(encoded: Buffer): MetadataRecord[] {
  return atOnce(decodeInSteps(encoded));
}

export function* decodeInSteps(encoded: Buffer): Steps<MetadataRecord[]> {
  const reader = new Reader(encoded);
  const version = reader.int16();
  if (version > VERSION)
    throw new MalformedError(`its records have version ${version}, and ${VERSION} is the newest known`);
  const records: MetadataRecord[] = [];
  while (reader.remaining > 0) {
    const typeNumber = reader.int8();
    const read = readers.get(typeNumber);
    if (read === undefined) throw new MalformedError(`it holds a record of the unknown type ${typeNumber}`);
    records.push(read(reader, version));
    yield;
  }
  return records;
}
