import { MIB } from "../base/bytes.ts";
import { ACL_TABLE } from "./acl-settings.ts";
import { ETCD_TABLE } from "./etcd-settings.ts";
import { GROUP_BROKER_TABLE } from "./group-settings.ts";
import { listenerList, protocolMap } from "./listener-syntax.ts";
import { QUOTA_TABLE } from "./quota-settings.ts";
import { REPLICATION_TABLE } from "./replication-settings.ts";
import { SASL_TABLE } from "./sasl-settings.ts";
import { honoured, type Setting, type ValuesOf } from "./setting.ts";
import { TLS_TABLE } from "./tls-settings.ts";
import { TIER_TABLE } from "./tier-settings.ts";
import { type Fallback, TOPIC_SETTINGS, type TOPIC_TABLE, type TopicSettings } from "./topic-settings.ts";
import { anyText, bool, double, int, list, long, oneOf, short, where } from "./value-types.ts";

export interface BrokerSetting extends Setting {
  /** Whether it can be altered while the broker runs. */
  readonly dynamic?: boolean;
  /** Whether `listener.name.<listener>.` may go before it. */
  readonly perListener?: boolean;
  /** Whether that may, and `listener.name.<listener>.<mechanism>.` too. */
  readonly perMechanism?: boolean;
  /** An older name that means exactly the same. */
  readonly alias?: string;
  /** The names that set the same thing, this one among them, the strongest first. */
  readonly synonyms?: readonly string[];
  /** What a value is multiplied by, to be in the unit of the first synonym. */
  readonly scale?: number;
}

const bufferSize = where(int(-1), "a positive 32-bit integer, or -1", (sizeBytes) => sizeBytes !== 0);
const names = list("a list of names", (items) => !items.includes(""));
const hostName = { ...where(anyText, "a host name or address", (host) => /^[\w.:%-]*$/.test(host)), freeText: false };
const directories = { ...list("a list of directories", (items) => items.some(Boolean)), freeText: true };

export const BROKER_TABLE = {
  "node.id": honoured(int(0), 1, "This broker's id.", { alias: "broker.id" }),
  "broker.rack": honoured(anyText, null, "The rack that clients are told this broker is in."),
  listeners: honoured(
    listenerList,
    "PLAINTEXT://127.0.0.1:9092",
    "Where to accept clients. An empty host is every interface, and port 0 a free port.",
  ),
  "advertised.listeners": honoured(
    listenerList,
    null,
    "The addresses that clients and brokers are told to use. Unset, a lone broker gives each client the address that it reached, and one in a cluster its listener's host, or else the machine's name.",
  ),
  "listener.security.protocol.map": honoured(
    protocolMap,
    "SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT",
    "The protocol of each listener name.",
  ),
  "controller.listener.names": honoured(names, null, "Listeners that are meant for KRaft, and so are not bound."),
  "log.dirs": honoured(directories, "./tailrace-data", "Where the data is kept: one directory, or one on each disk.", {
    alias: "log.dir",
  }),
  "metadata.log.dir": honoured(
    anyText,
    null,
    "Where the metadata log is kept. Unset, it stays where it is, and a new one goes in the first of log.dirs.",
  ),
  "log.dirs.abandoned": honoured(
    where(names, "a list of directory ids", (ids) => ids.every((id) => /^[\w-]{22}$/.test(id))),
    null,
    "Data directories that are lost for good. Their partitions start again, empty, in the others.",
  ),
  "replica.alter.log.dirs.io.max.bytes.per.second": honoured(
    long(0),
    null,
    "How fast partitions are copied between data directories, all together. Unset, there is no limit.",
    { dynamic: true },
  ),
  "log.max.open.files": honoured(int(8), 128, "The most log files that are held open at once."),
  "log.min.free.bytes": honoured(
    long(-1),
    -1,
    "Produce is refused while the disk has less free space; -1 is the lesser of 256 MiB and a tenth of the disk.",
    {
      dynamic: true,
    },
  ),
  "log.retention.check.interval.ms": honoured(
    long(1),
    300_000,
    "How often retention looks at every log. A changed policy and a nearly full disk do not wait for it.",
  ),
  "log.cleaner.enable": honoured(bool, true, "Whether compaction runs."),
  "log.cleaner.threads": honoured(int(0), 1, "How many logs are compacted at once.", { dynamic: true }),
  "log.cleaner.backoff.ms": honoured(long(0), 15_000, "How often logs are looked at for compaction.", {
    dynamic: true,
  }),
  "log.cleaner.dedupe.buffer.size": honoured(
    long(1),
    128 * MIB,
    "The most memory for compaction's keys, over all threads. More keys than fit take several passes.",
    { dynamic: true },
  ),
  "log.cleaner.io.buffer.size": honoured(int(0), MIB / 2, "How much compaction reads at a time.", { dynamic: true }),
  "log.cleaner.io.max.bytes.per.second": honoured(
    where(double(0), "a positive number", (rate) => rate > 0),
    "1.7976931348623157E308",
    "The most that compaction reads and writes in a second, over all threads.",
    { dynamic: true },
  ),
  "auto.create.topics.enable": honoured(bool, true, "Whether a client that asks about a missing topic creates it."),
  "num.partitions": honoured(int(1), 1, "The partitions of a topic that is created without a count."),
  "default.replication.factor": honoured(
    int(1, 32_767),
    1,
    "The replicas of a topic that is created without a count. In a cluster the default is 3, or every broker where there are fewer.",
  ),
  "auto.leader.rebalance.enable": honoured(
    bool,
    true,
    "Whether partitions go back to their preferred leaders by themselves.",
  ),
  "leader.imbalance.check.interval.seconds": honoured(long(1), 300, "How often they do."),
  "delete.topic.enable": honoured(bool, true, "Whether topics may be deleted."),
  "max.partitions": honoured(int(1), 200_000, "The most partitions in the cluster, over all topics."),
  "max.producers.per.partition": honoured(int(1), 100_000, "The most idempotent producers that a partition remembers."),
  "socket.request.max.bytes": honoured(int(1), 100 * MIB, "The largest request; a larger one closes its connection."),
  "queued.max.request.bytes": honoured(
    long(-1),
    256 * MIB,
    "The request bytes held in memory, over all connections, at which reading pauses; -1 is no limit.",
  ),
  "socket.send.buffer.bytes": honoured(bufferSize, -1, "Each socket's send buffer; -1 lets the kernel tune it."),
  "socket.receive.buffer.bytes": honoured(bufferSize, -1, "Each socket's receive buffer; -1 lets the kernel tune it."),
  "socket.listen.backlog.size": honoured(int(1), 511, "How many connections may wait to be accepted."),
  "socket.sendfile.enable": honoured(bool, true, "Whether large fetches go from file to socket without a copy."),
  "connections.max.idle.ms": honoured(
    long(),
    600_000,
    "How long a silent connection stays open; negative is for ever.",
  ),
  ...QUOTA_TABLE,
  "fetch.max.bytes": honoured(int(1024), 55 * MIB, "The most record bytes in a fetch reply, beyond its first batch."),
  "max.incremental.fetch.session.cache.slots": honoured(int(0), 1000, "The most fetch sessions that are kept."),
  "max.request.partition.size.limit": honoured(int(1), 2000, "The most partitions in a DescribeTopicPartitions reply."),
  "producer.id.expiration.ms": honoured(int(1), 86_400_000, "How long an idle producer's sequences are remembered.", {
    dynamic: true,
  }),
  ...TLS_TABLE,
  ...SASL_TABLE,
  ...REPLICATION_TABLE,
  ...GROUP_BROKER_TABLE,
  "transaction.max.timeout.ms": honoured(
    int(1),
    900_000,
    "The longest timeout that a producer may give its transactions.",
  ),
  "transaction.partition.verification.enable": honoured(
    bool,
    true,
    "Whether a version 1 transaction's first write to a partition is checked with its coordinator.",
    { dynamic: true },
  ),
  "transactional.id.expiration.ms": honoured(int(1), 604_800_000, "How long an idle transactional id is remembered."),
  "transaction.remove.expired.transaction.cleanup.interval.ms": honoured(
    int(1),
    3_600_000,
    "How often expired transactional ids are removed.",
  ),
  "max.transactional.ids": honoured(
    int(1),
    1_000_000,
    "The most transactional ids that a broker coordinates. An id counts once for each 256 characters.",
  ),
  "transaction.state.log.num.partitions": honoured(
    int(1),
    50,
    "The partitions that __transaction_state is created with.",
  ),
  "transaction.state.log.replication.factor": honoured(
    short(1),
    3,
    "The replicas that __transaction_state is created with, where there are that many brokers.",
  ),
  "transaction.state.log.min.isr": honoured(
    int(1),
    2,
    "The min.insync.replicas that __transaction_state is created with. Unset, it has the same as any topic.",
  ),
  "transaction.state.log.segment.bytes": honoured(
    int(MIB),
    100 * MIB,
    "The segment.bytes that __transaction_state is created with.",
  ),
  ...ETCD_TABLE,
  ...TIER_TABLE,
  ...ACL_TABLE,
  "http.host": honoured(hostName, "127.0.0.1", "The address of the HTTP server; empty is every interface."),
  "http.port": honoured(int(-1, 65_535), 8092, "The port of the HTTP server; 0 is a free port, and -1 none."),
  "http.allowed.hosts": honoured(names, null, "More names by which the HTTP server is reached, such as a proxy's."),
  "logger.level": honoured(oneOf("debug", "info", "warn", "error", "silent"), "info", "The least that is logged."),
} satisfies Record<string, BrokerSetting>;

type Topics = typeof TOPIC_TABLE;

/** The broker's settings, parsed. A topic setting's default is under its main broker name, in that name's unit. */
export type BrokerSettings = ValuesOf<typeof BROKER_TABLE> & {
  readonly [
    Name in keyof Topics as Topics[Name] extends { broker: infer B extends string } ? B : never
  ]: TopicSettings[Name];
};

const UNIT_MS: Record<Fallback["unit"], number> = { milliseconds: 1, minutes: 60_000, hours: 3_600_000 };

function* allRows(): Generator<[string, BrokerSetting]> {
  for (const [name, row] of Object.entries<BrokerSetting>(BROKER_TABLE)) {
    yield [name, row];
    if (row.alias !== undefined) yield [row.alias, { ...row, alias: undefined, help: `Another name for ${name}.` }];
  }
  for (const {
    broker,
    fallbacks = [],
    type,
    brokerType = type,
    defaultText,
    help,
    effect,
  } of TOPIC_SETTINGS.values()) {
    if (broker === undefined) continue;
    const synonyms = [broker, ...fallbacks.map(({ name }) => name)];
    // Only the weakest synonym has a default, or the others could never take effect.
    yield [
      broker,
      {
        type: brokerType,
        defaultText: fallbacks.length > 0 ? null : defaultText,
        help,
        effect,
        dynamic: true,
        synonyms,
      },
    ];
    for (const fallback of fallbacks) {
      const scale = UNIT_MS[fallback.unit];
      yield [
        fallback.name,
        {
          type: fallback.type,
          defaultText: fallback === fallbacks.at(-1) ? String(BigInt(defaultText!) / BigInt(scale)) : null,
          help: `Stands in for ${broker} where that is unset, in ${fallback.unit}.`,
          effect,
          synonyms,
          scale,
        },
      ];
    }
  }
}

/** Every name that the broker takes: its own rows, their aliases, and the defaults of topic settings. */
export const BROKER_SETTINGS: ReadonlyMap<string, BrokerSetting> = new Map(allRows());
