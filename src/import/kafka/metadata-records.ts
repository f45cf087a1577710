// The records of KRaft's metadata log. A value is three varints (1, the type and its version), and then the fields.
import { Codec } from "../../protocol/codec.ts";
import { MalformedError, Reader } from "../../protocol/reader.ts";
import {
  array,
  arrayOf,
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
} from "../../protocol/schema.ts";

export const LEADER_UNCHANGED = -2;

const nodes = arrayOf(int32);
const kind = <S extends Shape>(
  number: number,
  shape: S,
  latest = 0,
): { number: number; latest: number; codec: Codec<S> } => ({
  number,
  latest,
  codec: new Codec(shape, 0),
});

/** Fields that matter only to Kafka are left out where they are tagged. */
export const KINDS = {
  topic: kind(2, { name: string, id: uuid }),
  partition: kind(
    3,
    {
      index: int32,
      topicId: uuid,
      replicas: nodes,
      isr: nodes,
      removing: nodes,
      adding: nodes,
      leader: int32,
      leaderEpoch: int32,
      partitionEpoch: int32,
      directories: arrayOf(uuid).since(1),
      elr: nodes.optional().since(2).tagged(1),
      lastKnownElr: nodes.optional().since(2).tagged(2),
    },
    2,
  ),
  config: kind(4, { resourceType: int8, resourceName: string, name: string, value: string.nullable() }),
  partitionChange: kind(
    5,
    {
      index: int32,
      topicId: uuid,
      isr: nodes.optional().tagged(0),
      leader: int32.default(LEADER_UNCHANGED).tagged(1),
      replicas: nodes.optional().tagged(2),
      elr: nodes.optional().since(2).tagged(6),
      lastKnownElr: nodes.optional().since(2).tagged(7),
    },
    2,
  ),
  topicRemoved: kind(9, { id: uuid }),
  token: kind(10, {
    owner: string,
    requester: string,
    renewers: arrayOf(string),
    issuedAtMs: int64,
    lastsUntilMs: int64,
    expiresAtMs: int64,
    id: string,
  }),
  scram: kind(11, {
    user: string,
    mechanism: int8,
    salt: bytes,
    storedKey: bytes,
    serverKey: bytes,
    iterations: int32,
  }),
  quota: kind(14, {
    entity: array({ entityType: string, entityName: string.nullable() }),
    key: string,
    value: float64,
    remove: bool,
  }),
  producerIds: kind(15, { nodeId: int32, brokerEpoch: int64, nextProducerId: int64 }),
  acl: kind(18, {
    id: uuid,
    resourceType: int8,
    resourceName: string,
    resourcePatternType: int8,
    principal: string,
    host: string,
    operation: int8,
    permissionType: int8,
  }),
  aclRemoved: kind(19, { id: uuid }),
  scramRemoved: kind(22, { user: string, mechanism: int8 }),
  begin: kind(23, {}),
  end: kind(24, {}),
  abort: kind(25, {}),
  tokenRemoved: kind(26, { id: string }),
  elrCleared: kind(28, { topic: string }),
};

/** The registrations of brokers and controllers, feature levels, fillers, and the move from ZooKeeper. */
const NEEDLESS = new Set([0, 1, 7, 8, 12, 17, 20, 21, 27, 29]);

type Kinds = typeof KINDS;
export type Fields<Type extends keyof Kinds> = Read<Kinds[Type]["codec"]["shape"]>;
export type KraftRecord =
  | { [Type in keyof Kinds]: { type: Type } & Fields<Type> }[keyof Kinds]
  | { type: "unknown"; number: number };

const BY_NUMBER = new Map(Object.entries(KINDS).map(([type, known]) => [known.number, { type, ...known }]));

/** Undefined for one that is of no use here. Throws `MalformedError`. */
export function decodeKraftRecord(value: Buffer): KraftRecord | undefined {
  const reader = new Reader(value);
  const [frame, number, version] = [reader.varint(), reader.varint(), reader.varint()];
  if (frame !== 1) throw new MalformedError(`a record has the unknown frame version ${frame}`);
  if (NEEDLESS.has(number)) return undefined;
  const known = BY_NUMBER.get(number);
  if (known === undefined) return { type: "unknown", number };
  if (version > known.latest) throw new MalformedError(`a record of type ${number} is from a later Kafka than 4.4`);
  return { type: known.type, ...known.codec.read(reader, version) } as KraftRecord;
}
