// Those of Kafka's command-line tools that no other file runs, in one JVM and against three brokers. The tests build on
// each other.
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Child } from "../../support/child.ts";
import { type Brokers, ON_KAFKA, startBrokers } from "../../support/either-broker.ts";
import { javaArguments, runKafkaTool } from "../../support/kafka.ts";
import { Program } from "../clients/program.ts";

const PACKAGE = "org.apache.kafka.tools";
const PATIENCE = { timeout: 60_000 };

let brokers: Brokers;
let jvm: Program;
beforeAll(async () => {
  jvm = new Program("java", await javaArguments(join(import.meta.dirname, "Tools.java"), []));
  brokers = await startBrokers(3);
});
afterAll(() => Promise.all([jvm?.stop(), brokers?.stop()]));

/** The line is a tool's class and its arguments, with @ for the bootstrap option. */
async function tool(line: string, { input = "", code = 0 } = {}): Promise<string> {
  const [name, ...args] = line.replace("@", `--bootstrap-server ${brokers.bootstrap}`).split(" ");
  const result = await jvm.ask("run", { main: `${PACKAGE}.${name}`, args, input });
  expect(result.code, result.output).toBe(code);
  return result.output;
}

test("kafka-console-producer", async () => {
  await tool("TopicCommand @ --create --topic pairs --partitions 1 --replication-factor 3");
  await tool("ConsoleProducer @ --topic pairs --reader-property parse.key=true", { input: "a\t1\nb\t2\n" });
  const read = "consumer.ConsoleConsumer @ --topic pairs --group app --from-beginning --max-messages 2";
  expect(await tool(`${read} --formatter-property print.key=true`)).toContain("a\t1\nb\t2\n");
});

test("kafka-groups", async () => {
  expect(await tool("GroupsCommand @ --list")).toMatch(/app\s+Classic\s+consumer/);
});

test("kafka-streams-application-reset", async () => {
  await tool("TopicCommand @ --create --topic app-KSTREAM-AGGREGATE-STATE-STORE-0000000001-changelog");
  await expect.poll(() => tool("TopicCommand @ --list"), PATIENCE).toContain("changelog");
  await tool("StreamsResetter @ --application-id app --input-topics pairs");
  expect(await tool("consumer.group.ConsumerGroupCommand @ --describe --group app")).toMatch(/pairs\s+0\s+0\s+2\s+2/);
  await expect.poll(() => tool("TopicCommand @ --list"), PATIENCE).not.toContain("changelog");
});

test("kafka-broker-api-versions, kafka-cluster list-endpoints and kafka-features", async () => {
  expect((await tool("BrokerApiVersionsCommand @")).match(/Fetch\(1\): 4 to 18/g)).toHaveLength(3);
  expect((await tool("ClusterTool api-versions @")).match(/Fetch\(1\): 4 to 18/g)).toHaveLength(3);
  expect((await tool("ClusterTool list-endpoints @ --include-fenced-brokers")).match(/unfenced/g)).toHaveLength(3);
  expect(await tool("FeatureCommand @ describe")).toMatch(/transaction.version .*FinalizedVersionLevel: 2/);
});

// Kafka's loggers need Log4j, which is not among these jars.
test.skipIf(ON_KAFKA)("kafka-configs sets the log level", async () => {
  const loggers = "ConfigCommand @ --entity-type broker-loggers --entity-name 2";
  await tool(`${loggers} --alter --add-config root=WARN`);
  expect(await tool(`${loggers} --describe`)).toContain("root=WARN");
});

test("kafka-e2e-latency", async () => {
  const output = await tool("EndToEndLatency @ --topic pings --num-records 20 --producer-acks all --record-size 10");
  expect(output).toContain("Avg latency");
});

test("kafka-verifiable-producer and kafka-verifiable-consumer", async () => {
  const args = ["--bootstrap-server", brokers.bootstrap, "--topic", "pairs", "--max-messages", "5"];
  expect((await runKafkaTool(`${PACKAGE}.VerifiableProducer`, args)).stdout).toContain('"sent":5,"acked":5');
  const output = await tool(
    "VerifiableConsumer @ --topic pairs --group-id verifier --group-protocol consumer --max-messages 7",
  );
  expect(output).toContain('"offsets":[{"topic":"pairs","partition":0,"offset":7}],"success":true');
});

test("kafka-replica-verification", async () => {
  const args = [
    "--broker-list",
    brokers.bootstrap,
    "--topics-include",
    "pairs",
    "--time",
    "-2",
    "--report-interval-ms",
    "200",
  ];
  const verifier = new Child("java", await javaArguments(`${PACKAGE}.ReplicaVerificationTool`, args));
  onTestFinished(() => verifier.end("SIGKILL").then(() => {}));
  await expect.poll(() => verifier.output, PATIENCE).toMatch(/max lag is 0 for partition pairs-0 at offset 7 /);
  expect(verifier.output).not.toMatch(/match|ERROR/);
});

test("Kafka's own ClientCompatibilityTest", async () => {
  const supported = "offsets-for-times cluster-id create-topics describe-acls describe-configs idempotent-producer"
    .split(" ")
    .map((feature) => `--${feature}-supported true`);
  const others = "--topic compatible --num-cluster-nodes 3 --expect-record-too-large-exception false";
  await tool("TopicCommand @ --create --topic compatible --partitions 1");
  expect(await tool(`ClientCompatibilityTest @ ${others} ${supported.join(" ")}`)).toContain("SUCCESS.");
});

test("kafka-transactions ends a producer, and kafka-console-consumer decodes the coordinator's records", async () => {
  await tool("TransactionsCommand @ forceTerminateTransaction --transactionalId stuck");
  const formatter = `--formatter ${PACKAGE}.consumer.TransactionLogMessageFormatter`;
  const read = `consumer.ConsoleConsumer @ --topic __transaction_state --from-beginning --max-messages 1 ${formatter}`;
  expect(await tool(read)).toContain('"transactionalId":"stuck"');
});

describe.skipIf(ON_KAFKA)("a tool for what is not built says so at once", () => {
  test.for([
    ["ClientMetricsCommand @ --alter --name x --interval 1000", "no client metrics"],
    ["DelegationTokenCommand @ --describe --command-config /dev/null", "does not support DESCRIBE_DELEGATION_TOKEN"],
    ["FeatureCommand @ upgrade --feature group.version=1", "does not support UPDATE_FEATURES"],
    ["MetadataQuorumCommand @ describe --status", "does not support DESCRIBE_QUORUM"],
    ["ShareConsumerPerformance @ --topic pairs --num-records 1", "does not support SHARE_GROUP_HEARTBEAT"],
    ["streams.StreamsGroupCommand @ --describe --group app", "does not support STREAMS_GROUP_DESCRIBE"],
  ])("%s", async ([line, message]) => {
    expect(await tool(line!, { code: 1 })).toContain(message);
  });

  test("or lists nothing", async () => {
    expect((await tool("consumer.group.ShareGroupCommand @ --list")).trim()).toBe("");
    expect((await tool("streams.StreamsGroupCommand @ --list")).trim()).toBe("");
  });
});
