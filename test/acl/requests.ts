// Requests for every API, by its name. They fit all its versions, and leave the scene as they found it.
import { ZERO_UUID } from "../../src/base/uuid.ts";
import { creationOf, numberedFilter } from "../../src/protocol/acls.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { consumerJoin, joinRequest, syncRequest } from "../groups/requests.ts";
import type { Scene } from "./scene.ts";
import { acl } from "./site.ts";

const GROUPS = ["open-offsets", "secret-offsets"];
const TRANSACTIONS = ["open-txn", "secret-txn"];
/** No producer has it, so a request that is let in changes nothing. */
const STRANGER = { producerId: 987_654, producerEpoch: 0 };
const CONFIG_RESOURCES = [
  ...["open", "secret", "open-missing", "secret-missing"].map((resourceName) => ({ resourceType: 2, resourceName })),
  ...GROUPS.map((resourceName) => ({ resourceType: 32, resourceName })),
  ...["", "1"].map((resourceName) => ({ resourceType: 4, resourceName })),
  { resourceType: 8, resourceName: "1" },
];

export function requestsFor({ secret, topics }: Scene, version: number): Record<string, object[]> {
  const each = (partitions: object, some = topics) =>
    some.map(({ name, id }) => ({ name, topic: name, topicId: id, ...partitions }));
  const first = (fields: object = {}) => each({ partitions: [{ partitionIndex: 0, partition: 0, ...fields }] });
  const indexes = each({ partitions: [0], partitionIndexes: [0] });
  const commits = first({ committedOffset: 0, committedMetadata: "" });
  const groups = (fields: object) => GROUPS.map((groupId) => ({ groupId, ...fields }));
  const transactions = (fields: object) =>
    TRANSACTIONS.map((transactionalId) => ({ transactionalId, ...STRANGER, ...fields }));
  const withGroups = (fields: object) => groups(fields).flatMap(transactions);
  const alterations = [{ resources: CONFIG_RESOURCES.map((it) => ({ ...it, configs: [] })), validateOnly: true }];
  const produce = (transactionalId: string | null, options: object, some = topics) => {
    const records = buildBatch([{ value: "v", timestampMs: Date.now() }], options);
    return {
      transactionalId,
      acks: -1,
      timeoutMs: 30_000,
      topicData: each({ partitionData: [{ index: 0, records }] }, some),
    };
  };
  const inTransaction = { ...STRANGER, baseSequence: 0, transactional: true };
  const fetch = {
    maxWaitMs: 0,
    minBytes: 0,
    isolationLevel: 0,
    topics: first({ fetchOffset: 0, partitionMaxBytes: 0 }),
  };
  const metadata = { includeClusterAuthorizedOperations: true, includeTopicAuthorizedOperations: true };
  const named = topics.map(({ name }) => ({ name }));
  const kept = topics.slice(1);
  const addition = { ...STRANGER, transactionalId: "open-txn", verifyOnly: true, topics: indexes };
  const described = [...GROUPS, "open-plain", "open-mixed", "open-classic", "open-missing"];
  return {
    ActAs: [{ principal: "User:ANONYMOUS", remoteHost: "127.0.0.1" }],
    AddOffsetsToTxn: withGroups({}),
    AddPartitionsToTxn: TRANSACTIONS.map((v3AndBelowTransactionalId) => ({
      transactions: [addition],
      v3AndBelowTransactionalId,
      v3AndBelowProducerId: STRANGER.producerId,
      v3AndBelowTopics: indexes,
    })),
    AlterClientQuotas: [
      { entries: [{ entity: [{ entityType: "user", entityName: "x" }], ops: [] }], validateOnly: true },
    ],
    AlterConfigs: alterations,
    AlterPartitionReassignments: [{ topics: first({ replicas: [1] }) }],
    AlterReplicaLogDirs: [{ dirs: [{ path: "/nowhere", topics: indexes }] }],
    AlterUserScramCredentials: [{ deletions: [{ name: "x", mechanism: 1 }], upsertions: [] }],
    ApiVersions: [{ clientSoftwareName: "test", clientSoftwareVersion: "1" }],
    ConsumerGroupDescribe: [{ groupIds: described, includeAuthorizedOperations: true }],
    ConsumerGroupHeartbeat: GROUPS.flatMap((groupId) =>
      ["open", "secret", "secret-missing"].map((name) => consumerJoin(groupId, "stranger", [name], { memberEpoch: 5 })),
    ),
    CreateAcls: [{ creations: [creationOf(acl("allow stranger read topic open"))] }],
    CreatePartitions: [{ topics: each({ count: 2, assignments: null }), timeoutMs: 30_000, validateOnly: true }],
    CreateTopics: [
      { topics: each({ numPartitions: 1, replicationFactor: 1, assignments: [], configs: [] }), validateOnly: true },
    ],
    DeleteAcls: [{ filters: [numberedFilter({ principal: "User:stranger" })] }],
    DeleteGroups: [{ groupsNames: ["open-plain", "open-missing", "secret-offsets", "secret-missing"] }],
    DeleteRecords: [{ topics: first({ offset: 0 }), timeoutMs: 30_000 }],
    DeleteTopics: [
      {
        topics: kept.map(({ name }) => ({ name, topicId: ZERO_UUID })),
        topicNames: kept.map(({ name }) => name),
        timeoutMs: 30_000,
      },
      ...(version < 6 ? [] : [{ topics: kept.map(({ id }) => ({ topicId: id })), timeoutMs: 30_000 }]),
    ],
    DescribeAcls: [numberedFilter({ principal: "User:maker" })],
    DescribeClientQuotas: [{ components: [], strict: false }],
    DescribeCluster: [{ includeClusterAuthorizedOperations: true }],
    DescribeConfigs: [
      { resources: CONFIG_RESOURCES.map((it) => ({ ...it, configurationKeys: ["none"] })), includeSynonyms: false },
    ],
    DescribeGroups: [{ groups: described, includeAuthorizedOperations: true }],
    DescribeLogDirs: [{ topics: null }],
    DescribeProducers: [{ topics: indexes }],
    DescribeTopicPartitions: [{ topics: named }, { topics: [] }, { topics: [], responsePartitionLimit: 1 }],
    DescribeTransactions: [{ transactionalIds: [...TRANSACTIONS, "open-missing", "secret-missing"] }],
    // Kafka never answers a refused request whose list is null.
    DescribeUserScramCredentials: [{ users: [] }, { users: [{ name: "x" }] }],
    ElectLeaders: [{ topicPartitions: indexes }, { topicPartitions: null }],
    EndTxn: transactions({ committed: true }),
    Fetch: [
      fetch,
      { ...fetch, replicaId: 2, replicaState: { replicaId: 2, replicaEpoch: 1 } },
      { ...fetch, replicaId: -2, replicaState: { replicaId: -2, replicaEpoch: -1 } },
    ],
    FindCoordinator: [
      ...GROUPS.map((key) => ({ keyType: 0, key, coordinatorKeys: GROUPS })),
      ...(version < 1 ? [] : TRANSACTIONS.map((key) => ({ keyType: 1, key, coordinatorKeys: TRANSACTIONS }))),
      ...(version < 6 ? [] : [{ keyType: 2, coordinatorKeys: [`open:${ZERO_UUID}:0`] }]),
    ],
    Heartbeat: groups({ generationId: 1, memberId: "stranger" }),
    IncrementalAlterConfigs: alterations,
    InitProducerId: [null, "secret-txn"].map((transactionalId) => ({ transactionalId, transactionTimeoutMs: 1000 })),
    JoinGroup: GROUPS.map((groupId) => joinRequest(groupId, { memberId: "stranger" })),
    LeaveGroup: groups({ memberId: "stranger", members: [{ memberId: "stranger" }] }),
    ListConfigResources: [{ resourceTypes: [2] }],
    ListGroups: [{}],
    ListOffsets: [{ replicaId: -1, topics: first({ timestamp: -2 }), timeoutMs: 30_000 }],
    ListPartitionReassignments: [{ topics: null }],
    ListTransactions: [{ stateFilters: [], producerIdFilters: [] }],
    LocateOffsets: [{ places: each({ partition: 0, offset: 0 }) }],
    Metadata: [
      { ...metadata, topics: version === 0 ? [] : null },
      { ...metadata, topics: named, allowAutoTopicCreation: false },
      { ...metadata, topics: named, allowAutoTopicCreation: true },
      ...(version < 12 ? [] : [{ ...metadata, topics: topics.map(({ id }) => ({ name: null, topicId: id })) }]),
    ],
    OffsetCommit: groups({ memberId: "", topics: commits }),
    OffsetDelete: groups({ topics: first().slice(1) }),
    OffsetFetch: [indexes, ...(version < 2 ? [] : [null])].flatMap((asked) =>
      groups({ topics: asked, groups: groups({ topics: asked }) }),
    ),
    OffsetForLeaderEpoch: [{ topics: first({ leaderEpoch: 0 }) }],
    Produce: [
      produce(null, {}),
      produce("secret-txn", {}),
      produce("secret-txn", inTransaction),
      produce("open-txn", inTransaction, [secret]),
    ],
    ReportBroker: [{ samplesAfterMs: 0 }],
    ReportGroups: [{}, ...described.map((group) => ({ group })), { topic: "secret" }],
    ReportPartitions: indexes,
    ReportTopics: [{ topics: topics.map(({ name }) => name) }],
    ReportTransactions: [{ limit: 10 }],
    SaslAuthenticate: [{ authBytes: Buffer.from("\0nobody\0") }],
    SaslHandshake: [{ mechanism: "PLAIN" }],
    SyncGroup: GROUPS.map((groupId) => syncRequest({ groupId, generationId: 1, memberId: "stranger" })),
    TxnOffsetCommit: withGroups({ topics: commits.slice(1) }),
    UnregisterBroker: [{ brokerId: 99 }],
    WriteTxnMarkers: [{ markers: [{ ...STRANGER, transactionResult: false, topics: indexes, coordinatorEpoch: 0 }] }],
  };
}
