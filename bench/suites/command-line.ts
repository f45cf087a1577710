// A file goes into a topic and comes out again: our commands against Tailrace, and Kafka's against Kafka.
// These are the waits that a user has with each side's defaults, and no measure of the brokers alone:
// - Every time includes the start of Node or of a JVM, which is nearly all of it for one line.
// - Our producer fills batches of 512 KiB, and Kafka's console producer of 16 KiB.
// - Kafka's console consumer joins a group, and ours does not.
// - Tailrace syncs before it acknowledges, and Kafka does not.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { events, type KeyedEvent, longEvents } from "../generator/events.ts";
import { checkCount, tailraceCommand, timeCommand } from "../runner/commands.ts";
import { flags, toolCommand } from "../runner/kafka-tools.ts";
import { KAFKA, type Setup, TAILRACE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkRecordCount, type Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

interface Shape {
  readonly lines: number;
  /** Keys spread the lines over more than one. */
  readonly partitions: number;
  readonly make: (count: number) => KeyedEvent[];
}

type Commands = Record<"produce" | "consume" | "dump", string[]>;

/** Its console consumer joins a group, which by default would wait 3 s for other members. */
const PROMPT_KAFKA: Setup = { ...KAFKA, brokerSettings: { "group.initial.rebalance.delay.ms": "0" } };
/** A longer file repeats its lines. */
const DISTINCT_LINES = 100_000;

export const commandLine: Suite = {
  name: "command-line",
  title: "The command line: records, with each tool's defaults and the start of Node or the JVM",
  metrics: {
    produceMs: { title: "Produce ms", showsRange: true },
    consumeMs: { title: "Consume ms", showsRange: true },
    dumpMs: { title: "Dump ms" },
    toJsonMs: { title: "To JSON ms" },
    fromJsonMs: { title: "From JSON ms" },
  },
  loads: [
    load("line", "One line", { lines: 1, partitions: 1, make: events }),
    load("100k", "100,000 lines", { lines: 100_000, partitions: 1, make: events }),
    load("1m", "1,000,000 lines", { lines: 1_000_000, partitions: 1, make: events }),
    load("long", "1,000 lines of 100 KB", { lines: 1000, partitions: 1, make: (count) => longEvents(count, 100_000) }),
    load("keyed", "1,000,000 keyed lines, 1,000 partitions", { lines: 1_000_000, partitions: 1000, make: events }),
  ],
};

function load(name: string, title: string, shape: Shape): Load {
  const compared = ["produceMs", "consumeMs", ...(shape.partitions === 1 ? ["dumpMs"] : [])];
  return {
    name,
    title,
    setups: [TAILRACE, PROMPT_KAFKA],
    comparisons: compared.map((metric) => ({ metric, of: TAILRACE, to: PROMPT_KAFKA, atMost: 1 })),
    run: (trial) => trial.withTopic(shape.partitions, (topic) => run(trial, topic, shape)),
  };
}

async function run(trial: Trial, topic: Topic, shape: Shape): Promise<Figures> {
  const { lines, partitions } = shape;
  const isOurs = trial.setup.broker === "tailrace";
  const commands = isOurs ? ourCommands(topic) : await kafkasCommands(topic, lines);
  const input = inputFor(shape);
  const inputFile = join(trial.servers.directory, "input");
  writeFileSync(inputFile, input);

  await trial.settle(2 * input.length);
  const [produceMs] = await timeCommand(trial, commands.produce, inputFile);
  await checkRecordCount(topic, lines);
  await trial.settle(2 * input.length);
  const [consumeMs, output] = await timeCommand(trial, commands.consume);
  const isSame = partitions === 1 ? output.equals(input) : sumOfLines(output) === sumOfLines(input);
  if (!isSame) throw new Error("The lines that were consumed are not those that were produced.");
  if (partitions > 1) return { produceMs, consumeMs };

  const [dumpMs, dump] = await timeCommand(trial, commands.dump);
  checkCount(dump, isOurs ? "\n  record " : "\n| offset: ", lines);
  if (!isOurs) return { produceMs, consumeMs, dumpMs };

  const [toJsonMs, json] = await timeCommand(trial, [...commands.consume, "--json"]);
  writeFileSync(inputFile, json);
  await trial.settle(2 * input.length);
  const [fromJsonMs] = await timeCommand(trial, [...commands.produce, "--json-input"], inputFile);
  const [, copy] = await timeCommand(trial, [...commands.consume, "--offset", String(lines)]);
  if (!copy.equals(input)) throw new Error("The lines were changed on their way through JSON.");
  return { produceMs, consumeMs, dumpMs, toJsonMs, fromJsonMs };
}

function ourCommands({ server, name, partitions }: Topic): Commands {
  const common = [name, "-b", server.bootstrap, ...(partitions.length > 1 ? ["--key-separator", "\\t"] : [])];
  return {
    produce: tailraceCommand("produce", ...common),
    consume: tailraceCommand("consume", ...common, "--to-end"),
    dump: tailraceCommand("log", "dump", join(server.logDir, `${name}-0`), "--records"),
  };
}

async function kafkasCommands(topic: Topic, lines: number): Promise<Commands> {
  const isKeyed = topic.partitions.length > 1;
  const folder = join(topic.server.logDir, `${topic.name}-0`);
  const segments = readdirSync(folder).flatMap((file) => (file.endsWith(".log") ? join(folder, file) : []));
  const reading = flags(topic, { "max-messages": lines, "formatter-property": `print.key=${isKeyed}` });
  return {
    produce: await toolCommand("ConsoleProducer", flags(topic, { "reader-property": `parse.key=${isKeyed}` })),
    consume: await toolCommand("consumer.ConsoleConsumer", [...reading, "--from-beginning"]),
    dump: await toolCommand("DumpLogSegments", ["--files", segments.join(), "--print-data-log"]),
  };
}

function inputFor({ lines, partitions, make }: Shape): Buffer {
  const distinct = make(Math.min(lines, DISTINCT_LINES));
  const part = Buffer.from(
    distinct.map(({ key, value }) => (partitions > 1 ? `${key}\t${value}\n` : `${value}\n`)).join(""),
  );
  return Buffer.concat(Array.from({ length: lines / distinct.length }, () => part));
}

/** A checksum that is the same for any order of the lines. */
function sumOfLines(bytes: Buffer): number {
  let sum = 0;
  for (let at = 0, hash = 0; at < bytes.length; at++) {
    hash = (Math.imul(hash, 31) + bytes[at]!) | 0;
    if (bytes[at] !== 0x0a) continue;
    sum += hash;
    hash = 0;
  }
  return sum;
}
