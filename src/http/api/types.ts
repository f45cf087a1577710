// The JSON that the console and its API exchange. The page is compiled against this file, so it imports nothing.
// Null stands for what cannot be known now, or what the user may not see: a broker that is away fails no request.

/** A group's name can be any text, even "..", so it travels in the query and never in the path. */
export interface Routes {
  "GET /api/session": { reply: Session };
  "POST /api/session": { body: { user: string; password: string } | { token: string }; reply: unknown };
  "DELETE /api/session": { reply: unknown };

  "GET /api/cluster": { reply: ClusterSummary };
  /** The last minutes, or what is newer than `afterMs`; of one broker, or of all together. */
  "GET /api/samples": {
    query: { afterMs?: number; broker?: number };
    reply: { samples: Sample[]; missing: string | null };
  };

  "GET /api/topics": { query: ListQuery<TopicOrder> & { internal?: boolean }; reply: Page<TopicSummary> };
  "POST /api/topics": { body: TopicDraft; reply: unknown };
  "GET /api/topics/:topic": { reply: TopicSummary };
  "DELETE /api/topics/:topic": { reply: unknown };
  /** `partitions` is the new total. */
  "PATCH /api/topics/:topic": { body: { partitions: number }; reply: unknown };
  "GET /api/topics/:topic/settings": { reply: { settings: Setting[] } };
  "PATCH /api/topics/:topic/settings": { body: { set?: Record<string, string>; unset?: string[] }; reply: unknown };
  /** By number. `troubled` keeps those without a leader or with a replica out of sync. */
  "GET /api/topics/:topic/partitions": { query: PageQuery & { troubled?: boolean }; reply: Page<PartitionLog> };
  /** Changes nothing. It is a POST because a cursor over thousands of partitions fits no URL. */
  "POST /api/topics/:topic/read": { body: RecordQuery; reply: RecordPage };
  "POST /api/topics/:topic/records": { body: RecordDraft; reply: { partition: number; offset: number } };

  /** `topic` keeps the groups that have an offset in it, and counts only their lag there. */
  "GET /api/groups": { query: ListQuery<GroupOrder> & { topic?: string }; reply: Page<GroupSummary> };
  /** The page is of `offsets`. */
  "GET /api/group": { query: PageQuery & { name: string }; reply: GroupDetail };
  "DELETE /api/group": { query: { name: string }; reply: unknown };
  /** Changes nothing. */
  "POST /api/group/preview": { query: { name: string }; body: ResetRequest; reply: { moves: OffsetMove[] } };
  /** Commits exactly these, so that what was previewed is what happens. */
  "PUT /api/group/offsets": { query: { name: string }; body: { offsets: Position[] }; reply: unknown };

  /** Those that are open or ending, oldest first. */
  "GET /api/transactions": { query: PageQuery; reply: Page<Transaction> };
}

/** 401 without a login, 403 where an ACL refuses, 404, 400 or 409 for a mistake, 503 for what may pass. */
export interface Failure {
  error: { code: string; message: string };
}

export interface Session {
  principal: string | null;
  login: "none" | "required";
  /** False if the login is a client certificate or a header, which comes again with each request. */
  canLogOut: boolean;
}

export interface PageQuery {
  skip?: number;
  limit?: number;
}

export interface ListQuery<Order> extends PageQuery {
  /** Part of the name, in any case. */
  search?: string;
  /** Names ascend, and numbers descend. */
  order?: Order;
}

export interface Page<Item> {
  items: Item[];
  /** Of all that match, on every page. */
  total: number;
  /** A sentence, if the list or its figures are incomplete, because a broker did not answer. */
  missing: string | null;
}

export interface ClusterSummary {
  clusterId: string;
  controllerId: number | null;
  /** The broker that serves this page. */
  nodeId: number;
  /** For the commands that the page shows: `host:port` of a listener for clients. */
  bootstrap: string;
  brokers: Broker[];
  /** These four leave out the brokers' own topics, whose troubles are among the concerns. */
  topics: number;
  partitions: number;
  underReplicatedPartitions: number;
  offlinePartitions: number;
  /** The gravest first, and a few dozen at most. */
  concerns: Concern[];
}

export interface Broker {
  nodeId: number;
  address: string | null;
  rack: string | null;
  /** "unreachable" is registered as up, but did not answer. */
  state: "up" | "unreachable" | "down";
  leaders: number;
  replicas: number;
  startedAtMs: number | null;
  bytesInPerSecond: number | null;
  bytesOutPerSecond: number | null;
  directories: Directory[];
}

export interface Directory {
  path: string;
  isOnline: boolean;
  /** What its logs take. The other two are of its file system. */
  logBytes: number;
  totalBytes: number | null;
  usableBytes: number | null;
}

export interface Concern {
  severity: "critical" | "warning";
  /** One sentence. */
  message: string;
  /** Where to look. */
  subject: { kind: "broker" | "topic" | "group" | "transaction"; name: string } | null;
}

/** Clients' traffic, without replication. Samples ascend in time, on whole seconds. */
export interface Sample {
  timeMs: number;
  bytesInPerSecond: number;
  bytesOutPerSecond: number;
  recordsInPerSecond: number;
  /** Of Produce requests, and null when there were none. Over several brokers, the highest. */
  produceMedianMs: number | null;
  produceP99Ms: number | null;
  /** What the logs take on local disks. */
  logBytes: number;
}

export type TopicOrder = "name" | "partitions" | "records" | "size";

export interface TopicSummary {
  name: string;
  isInternal: boolean;
  partitions: number;
  replicationFactor: number;
  underReplicatedPartitions: number;
  offlinePartitions: number;
  /** Offsets between the partitions' starts and high watermarks. Compaction and markers make records fewer. */
  records: number | null;
  /** Of one replica of each partition. */
  localBytes: number | null;
  remoteBytes: number | null;
  cleanupPolicy: string | null;
}

export interface TopicDraft {
  name: string;
  partitions?: number;
  replicationFactor?: number;
  settings?: Record<string, string>;
}

export interface Setting {
  name: string;
  value: string | null;
  /** "topic" if the topic sets it; else where it comes from: "broker", "cluster", "static" or "default". */
  source: string;
  help: string | null;
}

export interface PartitionLog {
  partition: number;
  leader: number | null;
  leaderEpoch: number;
  replicas: Replica[];
  /** Null while no leader answers. */
  log: LogShape | null;
  groups: { group: string; offset: number }[];
}

export interface Replica {
  nodeId: number;
  isInSync: boolean;
  isOffline: boolean;
  /** As the leader last saw it. */
  endOffset: number | null;
}

export interface LogShape {
  startOffset: number;
  highWatermark: number;
  lastStableOffset: number;
  endOffset: number;
  /** Each tier ascends. They overlap where a segment is in both. */
  local: Segment[];
  remote: Segment[];
}

/** In a long log, neighbours are joined so that a tier has at most 64 of these. */
export interface Segment {
  baseOffset: number;
  /** Exclusive. */
  endOffset: number;
  sizeBytes: number;
  /** How many segments this stands for. */
  count: number;
}

export interface RecordQuery {
  /** By default, all. */
  partition?: number;
  /** "newest" gives the last `limit` records that match, and a cursor at the end, from which to follow. */
  from: "oldest" | "newest" | { offset: number } | { timeMs: number } | { cursor: string };
  /** Text, in any case, that the key, the value or a header must contain. */
  filter?: string;
  limit?: number;
  /** How long to wait for a record, with a cursor that is at the end. */
  waitMs?: number;
  /** Gives keys and values whole. The page asks so for one record at a time. */
  whole?: boolean;
}

/** Committed records, oldest first. A read is bounded in time and bytes, so it may give few and not be at the end. */
export interface RecordPage {
  records: ShownRecord[];
  /** Goes on after these records. */
  cursor: string;
  /** Goes on before them, if they were read from "newest" or with such a cursor. Null at the start of the topic. */
  olderCursor: string | null;
  isAtEnd: boolean;
  /** The read reached its bounds first, so there may be more matches: going backward, older ones. */
  isCutShort: boolean;
  /** How many records were looked at. */
  scanned: number;
  /** Partitions that could not be read this time. The cursor keeps their places. */
  unavailable: number[];
}

export interface ShownRecord extends Omit<Position, "topic"> {
  timestampMs: number;
  key: ShownBytes | null;
  value: ShownBytes | null;
  headers: { name: string; value: ShownBytes | null }[];
  /** How many it has, if they are too many or too large to be given. */
  omittedHeaders?: number;
}

/** Valid UTF-8 is text, and anything else base64. */
export type Bytes = { text: string } | { base64: string };

/** `sizeBytes` is of the whole, also when only its beginning is here. */
export type ShownBytes = Bytes & { sizeBytes: number; isCut: boolean };

export interface RecordDraft {
  partition?: number;
  key: Bytes | null;
  value: Bytes | null;
  headers: { name: string; value: Bytes | null }[];
}

export type GroupOrder = "name" | "members" | "lag";

export interface GroupSummary {
  name: string;
  /** "classic" or "consumer". */
  type: string;
  state: string;
  members: number;
  topics: string[];
  /** Summed over its partitions. */
  lag: number | null;
  /** The age of the oldest record that it has yet to read. */
  lagMs: number | null;
}

export interface GroupDetail {
  summary: GroupSummary;
  coordinator: number | null;
  assignor: string;
  /** The newest first. A coordinator knows only those since it took the group over. */
  rebalances: { timeMs: number; reason: string }[];
  members: Member[];
  /** By topic and partition. */
  offsets: Page<GroupOffset>;
}

export interface Member {
  memberId: string;
  instanceId: string | null;
  clientId: string;
  host: string;
  assignment: TopicPartitions[];
}

export interface TopicPartitions {
  topic: string;
  partitions: number[];
}

export interface Position {
  topic: string;
  partition: number;
  offset: number;
}

export interface GroupOffset extends Omit<Position, "offset"> {
  offset: number | null;
  endOffset: number | null;
  lag: number | null;
  lagMs: number | null;
  memberId: string | null;
}

export interface ResetRequest {
  /** By default, every partition in which the group has an offset. */
  topic?: string;
  to: "earliest" | "latest" | { offset: number } | { timeMs: number } | { shiftBy: number };
}

export interface OffsetMove extends Position {
  previous: number | null;
  /** Of the log. */
  startOffset: number;
  /** After the move. */
  lag: number;
  /** What was asked for is outside the log, so this is its nearest end. */
  isClamped: boolean;
}

export interface Transaction {
  transactionalId: string;
  state: string;
  producerId: number;
  producerEpoch: number;
  coordinator: number;
  ageMs: number;
  timeoutMs: number;
  topics: TopicPartitions[];
}
