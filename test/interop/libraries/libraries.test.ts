// Each library takes the same tour of three brokers, with its default settings. It creates a topic with a setting, and
// writes a record with a key, a header and a timestamp in each codec. It reads them in a group, commits, and looks up an
// offset by time. It aborts one transaction and commits another, and a new member resumes. Then it describes the topic's
// setting, lists the group and deletes the topic.
import { join } from "node:path";
import { afterAll, beforeAll, test } from "vitest";
import { run } from "../../support/child.ts";
import { type Brokers, startBrokers } from "../../support/either-broker.ts";
import { CACHE_DIR, javaArguments, QUICK_JVM } from "../../support/kafka.ts";
import { pythonWithClients } from "../groups/members.ts";

const here = (name: string) => join(import.meta.dirname, name);
const GO_BINARY = join(CACHE_DIR, "go-tour");

let brokers: Brokers;
const commands: Record<string, string[]> = {};
beforeAll(async () => {
  const python = await pythonWithClients();
  for (const name of ["confluent-kafka", "kafka-python", "aiokafka"]) commands[name] = [python, here("tour.py")];
  await run("go", ["build", "-buildvcs=false", "-o", GO_BINARY, "."], { cwd: here("go"), timeoutMs: 600_000 });
  for (const name of ["sarama", "kafka-go"]) commands[name] = [GO_BINARY];
  for (const name of ["java-2.1", "java-2.8"]) {
    commands[name] = ["java", ...(await javaArguments(here("Tour.java"), [], QUICK_JVM, here(`${name}.pom.xml`)))];
  }
  brokers = await startBrokers(3);
});
afterAll(() => brokers?.stop());

test.concurrent.for(["confluent-kafka", "kafka-python", "aiokafka", "sarama", "kafka-go", "java-2.1", "java-2.8"])(
  "%s",
  async (name, { expect }) => {
    const [command, ...args] = commands[name]!;
    const { stdout } = await run(command!, [...args, name, brokers.bootstrap]);
    expect(JSON.parse(stdout)).toEqual({
      first: ["none", "gzip", "snappy", "lz4", "zstd"],
      byTime: 2,
      committed: 5,
      resumed: ["later"],
      retention: "987654321",
      listed: true,
    });
  },
);
