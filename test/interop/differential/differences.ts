// Every way in which Tailrace answers otherwise than Kafka on purpose. The differential test fails on a mismatch that
// no case here describes, and on a case that no longer shows. docs/compatibility.md prints `what` and `why`.

export interface Difference {
  readonly what: string;
  readonly why: string;
  readonly cases: readonly Case[];
}

/** A string must be equal, and a pattern must match. The values are those that a failing test prints. */
export interface Case {
  /** "API: scenario: step". */
  readonly step: string | RegExp;
  /** The path within the reply. By default, the whole outcome. */
  readonly field?: string | RegExp;
  readonly kafka: string | RegExp;
  readonly tailrace: string | RegExp;
}

const ANY_STEP = /^/;
const A_STRUCT = /^\{/;
const PRODUCE_ERROR = "responses/0/partitionResponses/0/error";
const INTERNAL = "UNKNOWN_SERVER_ERROR";
const BROKER_SETTINGS = "DescribeConfigs: brokers: every setting";

/** The broker settings that Tailrace describes and Kafka does not. */
const OWN_BROKER_SETTINGS = [
  "allow.everyone.if.no.acl.found",
  "etcd\\.[\\w.]+",
  "(leader|follower).replication.throttled.rate",
  "http.allowed.hosts",
  "http.host",
  "http.port",
  "log.dirs.abandoned",
  "log.durability",
  "log.max.open.files",
  "log.min.free.bytes",
  "logger.level",
  "max.partitions",
  "max.producers.per.partition",
  "max.transactional.ids",
  "remote.log.reader.cache.bytes",
  "remote.log.storage.url",
  "replica.alter.log.dirs.io.max.bytes.per.second",
  "sasl.scram.initial.users",
  "sasl.server.authentication.timeout.ms",
  "socket.sendfile.enable",
  "super.users",
];

/** A broker setting whose default differs. */
function brokerDefault(name: string, kafka: string, tailrace: string): Case {
  return { step: BROKER_SETTINGS, field: new RegExp(`/${name}/(synonyms/\\d/)?value$`), kafka, tailrace };
}

export const differences: readonly Difference[] = [
  {
    what: "The quota `controller_mutation_rate` is refused.",
    why: "It is not enforced. `max.partitions` bounds what clients can create.",
    cases: [
      {
        step: "AlterClientQuotas: entities and values: controller mutations",
        field: "entries/0/error",
        kafka: "NONE",
        tailrace: "INVALID_REQUEST",
      },
    ],
  },
  {
    what: "ApiVersions lists fewer APIs and features. Client-metrics settings get INVALID_REQUEST.",
    why: "Only what works is advertised. See [Not built yet](#not-built-yet).",
    cases: [
      {
        step: "ApiVersions: the ranges: all",
        field: /^(apiKeys|\w+Features)\/[\w.]+$/,
        kafka: A_STRUCT,
        tailrace: "absent",
      },
      {
        step: "DescribeConfigs: other resources: CLIENT_METRICS",
        kafka: "NONE",
        tailrace: "INVALID_REQUEST",
      },
    ],
  },
  {
    what: "SASL: a request between the handshake and the last token closes the connection, where Kafka first answers ILLEGAL_SASL_STATE. A login must be done in 10 s. Any session can be renewed, also one with no end. SCRAM refuses an unknown user at the last step, not the first.",
    why: "Nothing but the login is decoded for a stranger, and strangers can neither hold connections nor test names.",
    cases: [],
  },
  {
    what: "AlterUserScramCredentials refuses a salted password of the wrong size, a salt that is empty or over 256 bytes, a name over 512 bytes, and more than 1,000 changes.",
    why: "No password would match the first, and a request's changes must fit in one append.",
    cases: [],
  },
  {
    what: "A member of a consumer group that is waiting for partitions is told to send its next heartbeat within 500 ms.",
    why: "Partitions that another member has given up are read again sooner.",
    cases: [{ step: /^ConsumerGroupHeartbeat/, field: "heartbeatIntervalMs", kafka: "5000", tailrace: "500" }],
  },
  {
    what: "A Metadata request that creates a topic describes it at once. Kafka first answers UNKNOWN_TOPIC_OR_PARTITION.",
    why: "The topic already serves, so the client is spared a retry and its backoff.",
    cases: [
      {
        step: "Metadata: topics created on demand: the first time",
        kafka: "UNKNOWN_TOPIC_OR_PARTITION",
        tailrace: "NONE",
      },
    ],
  },
  {
    what: "A request that finds its producer's last transaction still ending waits up to a second for the markers. Kafka answers CONCURRENT_TRANSACTIONS at once.",
    why: "The markers take one sync, and a client's backoff takes 20 to 100 ms.",
    cases: [
      {
        step: "InitProducerId: transactional producers: during a transaction",
        kafka: "CONCURRENT_TRANSACTIONS",
        tailrace: "NONE",
      },
    ],
  },
  {
    what: "DescribeConfigs lists Tailrace's own settings, such as `durability`, and leaves out the broker settings that it does not act on.",
    why: "A setting that is shown does what it says.",
    cases: [
      {
        step: /^(CreateTopics|DescribeConfigs)/,
        field: /configs\/durability$/,
        kafka: "absent",
        tailrace: /"value":"disk"/,
      },
      {
        step: BROKER_SETTINGS,
        field: new RegExp(`configs/(${OWN_BROKER_SETTINGS.join("|")})$`),
        kafka: "absent",
        tailrace: A_STRUCT,
      },
      { step: BROKER_SETTINGS, field: /configs\/[\w.]+$/, kafka: A_STRUCT, tailrace: "absent" },
    ],
  },
  {
    what: "Some broker defaults differ: `listeners` is on loopback, `log.dirs` is `./tailrace-data`, `node.id` is 1, `group.initial.rebalance.delay.ms` is 0, `broker.session.timeout.ms` is 3000, `queued.max.request.bytes` is 256 MiB, the listen backlog is 511, and the kernel sizes socket buffers. `security.inter.broker.protocol` has no default. Listeners and SASL settings cannot be changed while it runs.",
    why: "A broker starts with no settings at all, answers at once, fails over sooner, is not exposed by accident, and bounds its memory.",
    cases: [
      {
        step: BROKER_SETTINGS,
        field: /\/listeners\/.*value$/,
        kafka: /^PLAINTEXT:/,
        tailrace: /^PLAINTEXT:\/\/127\.0\.0\.1:\d+$/,
      },
      { step: BROKER_SETTINGS, field: /\/(listener|sasl)[\w.]+\/readOnly$/, kafka: "false", tailrace: "true" },
      {
        step: BROKER_SETTINGS,
        field: /\/security\.inter\.broker\.protocol\//,
        kafka: /PLAINTEXT/,
        tailrace: /^(null|absent)$/,
      },
      {
        step: BROKER_SETTINGS,
        field: /\/controller\.listener\.names\//,
        kafka: /CONTROLLER|^4$/,
        tailrace: /^(null|5|absent)$/,
      },
      {
        step: BROKER_SETTINGS,
        field: /\/(node\.id|log\.dirs?)\/synonyms\/1$/,
        kafka: "absent",
        tailrace: /"value":"(1|\.\/tailrace-data)"/,
      },
      { step: BROKER_SETTINGS, field: /\/log\.dir\/.*ource$/, kafka: "5", tailrace: "4" },
      brokerDefault("log.dir", "/tmp/kafka-logs", "<log dir>"),
      {
        step: BROKER_SETTINGS,
        field: /\/group\.initial\.rebalance\.delay\.ms\/synonyms\/1\/value$/,
        kafka: "3000",
        tailrace: "0",
      },
      brokerDefault("broker.session.timeout.ms", "9000", "3000"),
      brokerDefault("broker.id", "-1", "1"),
      brokerDefault("queued.max.request.bytes", "-1", "268435456"),
      brokerDefault("socket.listen.backlog.size", "50", "511"),
      brokerDefault("socket.send.buffer.bytes", "102400", "-1"),
      brokerDefault("socket.receive.buffer.bytes", "102400", "-1"),
    ],
  },
  {
    what: "Tiered storage needs only `remote.log.storage.url`, so `remote.log.storage.system.enable` has no default. `remote.log.manager.copier.thread.pool.size` is 4 and `remote.log.index.file.cache.total.size.bytes` is 16 MiB; these two and `remote.log.reader.threads` take a restart to change.",
    why: "The store is built in. Uploads under way and downloaded indexes are held in memory, not on disk.",
    cases: [
      {
        step: BROKER_SETTINGS,
        field: /\/remote\.log\.storage\.system\.enable\//,
        kafka: /false/,
        tailrace: /^(null|absent)$/,
      },
      { step: BROKER_SETTINGS, field: /\/remote\.log\.[\w.]+\/readOnly$/, kafka: "false", tailrace: "true" },
      brokerDefault("remote.log.manager.copier.thread.pool.size", "10", "4"),
      brokerDefault("remote.log.index.file.cache.total.size.bytes", "1073741824", "16777216"),
    ],
  },
  {
    what: "`min.insync.replicas` is described as a default until someone sets it. A new Kafka cluster describes it as a cluster-wide override.",
    why: "Kafka's controller writes that override by itself; the value is the same.",
    cases: [
      {
        step: ANY_STEP,
        field: /\/min\.insync\.replicas\/(configSource|synonyms\/0\/source)$/,
        kafka: "3",
        tailrace: "5",
      },
      { step: ANY_STEP, field: /\/min\.insync\.replicas\/synonyms\/1$/, kafka: /"value":"1"/, tailrace: "absent" },
      {
        step: "DescribeConfigs: brokers: the cluster's defaults",
        field: /\/min\.insync\.replicas$/,
        kafka: /"value":"1"/,
        tailrace: "absent",
      },
    ],
  },
  {
    what: "Setting an unknown broker setting gets INVALID_REQUEST. Kafka stores it.",
    why: "There are no plug-ins that could read it, so it is most likely a typing error.",
    cases: [
      {
        step: /^IncrementalAlterConfigs: brokers: an unknown setting/,
        field: "responses/0/error",
        kafka: "NONE",
        tailrace: "INVALID_REQUEST",
      },
    ],
  },
  {
    what: "Three kinds of damaged batch that Kafka stores are refused: offset deltas that are not 0, 1, 2 and so on, a wrong record length inside a compressed batch, and stray bytes after the batch.",
    why: "Consumers would misread or fail on the first two. Kafka drops the stray bytes and reports success.",
    cases: [
      {
        step: "Produce: bad records, none: an offset delta that skips ahead",
        kafka: "NONE",
        tailrace: "INVALID_RECORD",
      },
      { step: "Produce: bad records, gzip: a record longer than the batch", kafka: "NONE", tailrace: "INVALID_RECORD" },
      {
        step: "Produce: bad records, gzip: a record shorter than its fields",
        kafka: "NONE",
        tailrace: "INVALID_RECORD",
      },
      { step: /^Produce: bytes after the batch/, kafka: "NONE", tailrace: "CORRUPT_MESSAGE" },
    ],
  },
  {
    what: "A Produce reply has one entry for each entry of the request, and a partition that is named twice gets both batches. Kafka merges the entries and keeps only the last batch.",
    why: "No record is dropped under a reply that reports success.",
    cases: [
      { step: "Produce: repeated entries: a topic with no partitions", kafka: "[]", tailrace: "[[]]" },
      { step: "Produce: repeated entries: a topic twice", kafka: "[[0,0]]", tailrace: "[[0],[0]]" },
      { step: "Produce: repeated entries: a partition twice", kafka: "[[1]]", tailrace: "[[1,2]]" },
    ],
  },
  {
    what: "Bad requests on which Kafka answers UNKNOWN_SERVER_ERROR get a specific error: undecodable compression, an unknown codec, isolation level or config operation, an empty topic name. A negative byte limit in a fetch counts as 0, and a negative timestamp survives recompression.",
    why: "The request is at fault, and the client should be told how.",
    cases: [
      {
        step: /^Produce: (damaged compression|bad framing of batches: an unknown codec)/,
        field: PRODUCE_ERROR,
        kafka: INTERNAL,
        tailrace: "INVALID_RECORD",
      },
      {
        step: "Produce: bad records, gzip: an offset delta that skips ahead",
        kafka: INTERNAL,
        tailrace: "INVALID_RECORD",
      },
      { step: /^(Fetch|ListOffsets): .*: an unknown isolation level$/, kafka: INTERNAL, tailrace: "INVALID_REQUEST" },
      {
        step: "IncrementalAlterConfigs: topics: an unknown operation",
        field: "responses/0/error",
        kafka: INTERNAL,
        tailrace: "INVALID_REQUEST",
      },
      { step: "DescribeTopicPartitions: pages: an empty name", kafka: INTERNAL, tailrace: "INVALID_TOPIC_EXCEPTION" },
      { step: /^Fetch: byte limits: negative/, kafka: INTERNAL, tailrace: "NONE" },
      { step: "Produce: timestamps with append time and recompression: negative", kafka: INTERNAL, tailrace: "NONE" },
    ],
  },
  {
    what: "Null records in a Produce, and a repeated resource in AlterConfigs, get an error. Kafka never answers these, nor anything after them on that connection.",
    why: "A bad request costs only that request.",
    cases: [
      { step: /^Produce: null records/, kafka: "connection hangs", tailrace: "INVALID_RECORD" },
      { step: "AlterConfigs: topics: a topic twice", kafka: "connection hangs", tailrace: "INVALID_REQUEST" },
    ],
  },
  {
    what: "In a fetch session, the id of a deleted topic gets UNKNOWN_TOPIC_ID, as it does outside one. Kafka answers UNKNOWN_TOPIC_OR_PARTITION, or INCONSISTENT_TOPIC_ID once the name is in use again.",
    why: "Kafka's session remembers the topic's name. Clients refresh their metadata on all three.",
    cases: [
      {
        step: /^Fetch: sessions: topics that come and go: (still )?deleted$/,
        field: /error$/,
        kafka: "UNKNOWN_TOPIC_OR_PARTITION",
        tailrace: "UNKNOWN_TOPIC_ID",
      },
      {
        step: "Fetch: sessions: topics that come and go: recreated",
        field: /error$/,
        kafka: "INCONSISTENT_TOPIC_ID",
        tailrace: "UNKNOWN_TOPIC_ID",
      },
      {
        step: "Fetch: sessions: topics that come and go: recreated",
        field: /abortedTransactions$/,
        kafka: "null",
        tailrace: "[]",
      },
    ],
  },
  {
    what: "Error replies may say more: a message where Kafka sends none, and the log start offset for every refused batch. Messages are worded differently throughout, and a success has none.",
    why: "Clients act on the code, and show the message to a person.",
    cases: [
      { step: ANY_STEP, field: /errorMessage$/, kafka: "null", tailrace: "<message>" },
      { step: /^FindCoordinator/, field: "errorMessage", kafka: "NONE", tailrace: "null" },
      { step: ANY_STEP, field: /partitionResponses\/\d\/logStartOffset$/, kafka: "-1", tailrace: "0" },
    ],
  },
];
