import { INT64_MAX, MIB } from "../base/bytes.ts";
import { SECURITY_PROTOCOLS } from "./listener-syntax.ts";
import { honoured } from "./setting.ts";
import { anyCase, anyText, int, long, oneOf } from "./value-types.ts";

const SELECTORS = "org.apache.kafka.common.replica";
const UNLIMITED = String(BigInt(INT64_MAX) - 1n);

/** The rows of the broker's table that concern copying between brokers. */
export const REPLICATION_TABLE = {
  "inter.broker.listener.name": honoured(
    anyText,
    null,
    "The listener on which brokers reach each other. Unset, it is the first; or, if that has TLS or SASL, any that is named PLAINTEXT.",
  ),
  "security.inter.broker.protocol": honoured(
    anyCase(...SECURITY_PROTOCOLS),
    null,
    "Another way to choose that listener, where it is named after its protocol.",
  ),
  "replica.lag.time.max.ms": honoured(
    long(100),
    30_000,
    "How long a follower may be behind its leader before it leaves the in-sync replicas.",
  ),
  "num.replica.fetchers": honoured(int(1, 64), 1, "The connections on which a broker copies from each leader.", {
    dynamic: true,
  }),
  "replica.fetch.max.bytes": honoured(int(0), MIB, "The most that a follower asks for of one partition at a time."),
  "replica.fetch.response.max.bytes": honoured(int(0), 10 * MIB, "The most that a follower asks for at a time."),
  "replica.fetch.min.bytes": honoured(int(), 1, "The least that a follower's fetch waits for."),
  "replica.fetch.wait.max.ms": honoured(int(0), 500, "How long a follower's fetch waits for records."),
  "replica.fetch.backoff.ms": honoured(
    int(0),
    1000,
    "The longest that a follower waits after a failure. It starts with 5 ms, and doubles.",
  ),
  "replica.socket.timeout.ms": honoured(
    int(1),
    30_000,
    "How long a follower waits for a reply, beyond replica.fetch.wait.max.ms.",
  ),
  "replica.selector.class": honoured(
    oneOf(`${SELECTORS}.RackAwareReplicaSelector`),
    null,
    "Set, it sends a consumer to an in-sync follower in the rack that the consumer names.",
  ),
  "leader.replication.throttled.rate": honoured(
    long(0),
    UNLIMITED,
    "The bytes a second that a leader sends for the replicas in leader.replication.throttled.replicas.",
    { dynamic: true },
  ),
  "follower.replication.throttled.rate": honoured(
    long(0),
    UNLIMITED,
    "The bytes a second that a follower takes for the replicas in follower.replication.throttled.replicas.",
    { dynamic: true },
  ),
};
