// The tests of kafka-go's main package, unchanged, against one broker with the settings that they expect.
import { expect, onTestFinished, test } from "vitest";
import { spawnBroker } from "../support/broker-process.ts";
import { ON_KAFKA } from "../support/either-broker.ts";
import { startKafka } from "../support/kafka.ts";
import { PLAIN_MODULE } from "../support/sasl.ts";
import { runGoSuite, SUITE_OPTIONS } from "./go-suite.ts";

const LISTENERS = "PLAINTEXT://127.0.0.1:9092,SASL_PLAINTEXT://127.0.0.1:9093";
const CONTROLLER = "127.0.0.1:9095";
const CONFIG = {
  listeners: LISTENERS,
  "advertised.listeners": LISTENERS.replaceAll("127.0.0.1", "localhost"),
  "message.max.bytes": 200_000_000,
  "group.initial.rebalance.delay.ms": 0,
  "sasl.enabled.mechanisms": "PLAIN",
  "listener.name.sasl_plaintext.plain.sasl.jaas.config": `${PLAIN_MODULE} required user_adminplain="admin-secret";`,
  "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
  "allow.everyone.if.no.acl.found": true,
};
const KAFKA_CONFIG = {
  ...CONFIG,
  listeners: `${LISTENERS},CONTROLLER://${CONTROLLER}`,
  "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
};

/** These fail on Kafka 4.4 too. */
const BROKEN = [
  // Their helper calls a nil function, which ends the whole suite.
  "TestReaderConsumerGroup/verify_offset_committed",
  "TestReaderConsumerGroup/consumer_group_commits_on_close",
  // It needs 12 records from a partition of 8, and passes only if a reader fetches ahead before the other joins.
  "TestReaderConsumerGroup/consumer_group_rebalance$",
  // It asks for segments of 200 bytes.
  "TestReaderReadCompactedMessage",
];

/** These meet a difference on purpose. */
const DIFFERENT = [
  // Their salted passwords have the wrong size.
  "TestAlterUserScramCredentials",
  "TestDescribeUserScramCredentials",
  // They look for a deleted topic with a request that creates it anew.
  "TestConn/test_delete_topics",
];

test("kafka-go's tests", SUITE_OPTIONS, async () => {
  const broker = ON_KAFKA
    ? await startKafka({ config: KAFKA_CONFIG, addresses: ["127.0.0.1:9092", CONTROLLER] })
    : await spawnBroker({ port: 9092, config: CONFIG });
  onTestFinished(() => broker.stop());
  const skipped = [...BROKEN, ...(ON_KAFKA ? [] : DIFFERENT)].join("|");
  expect(await runGoSuite("kafka-go", "1", { KAFKA_VERSION: "4.4.0" }, [`-test.skip=${skipped}`])).toEqual([]);
});
