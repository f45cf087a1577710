// Kafka's command-line tools, each in a JVM of its own with the flags that Kafka's scripts give it.
import { run } from "../../test/support/child.ts";
import { javaArguments } from "../../test/support/kafka.ts";
import { STOCK_JVM } from "./servers.ts";
import type { Figures } from "./suite.ts";
import type { Topic } from "./topic.ts";

type Flags = Readonly<Record<string, string | number>>;

/** The tools print numbers in the JVM's locale. */
const TOOL_JVM = ["-Xmx512M", "-Duser.language=en", "-Duser.country=US", ...STOCK_JVM];

/** The program and its arguments. `name` is that of a class under `org.apache.kafka.tools`. */
export async function toolCommand(name: string, args: readonly string[]): Promise<string[]> {
  return ["java", ...(await javaArguments(`org.apache.kafka.tools.${name}`, args, TOOL_JVM))];
}

export async function runTool(name: string, args: readonly string[]): Promise<{ stdout: string }> {
  const [program, ...rest] = await toolCommand(name, args);
  return run(program!, rest);
}

export function flags({ server, name }: Topic, values: Flags = {}): string[] {
  const all = { "bootstrap-server": server.tlsBootstrap ?? server.bootstrap, topic: name, ...values };
  return Object.entries(all).flatMap(([flag, value]) => [`--${flag}`, String(value)]);
}

/** Sends lines of the file. The figures are of the last two thirds. */
export async function runProducerPerformance(
  topic: Topic,
  records: number,
  payloadFile: string,
  more: Flags = {},
): Promise<Figures> {
  const counts = { "num-records": records, "warmup-records": Math.floor(records / 3), throughput: -1 };
  const args = flags(topic, { ...counts, "payload-file": payloadFile, ...more });
  const { stdout } = await runTool("ProducerPerformance", args);
  const summary = /steady state records sent, (\S+) records\/sec.* (\S+) ms avg.* (\d+) ms 99th/.exec(stdout);
  if (!summary) throw new Error(`ProducerPerformance printed no summary:\n${stdout}`);
  return { perSecond: Number(summary[1]), meanMs: Number(summary[2]), p99Ms: Number(summary[3]) };
}

/** Records a second, without the wait for the group's assignment. */
export async function runConsumerPerformance(topic: Topic, records: number, more: Flags = {}): Promise<number> {
  const args = flags(topic, { "num-records": records, group: topic.name, ...more });
  const { stdout } = await runTool("ConsumerPerformance", args);
  const columns = stdout.trim().split("\n").at(-1)!.split(", ").map(Number);
  if (columns[4] !== records) throw new Error(`ConsumerPerformance did not read ${records} records:\n${stdout}`);
  return columns.at(-1)!;
}
