// Apache Kafka itself: its jars, its tools, and a one-node KRaft cluster on loopback.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Child, REPO_ROOT, run, type RunOptions } from "./child.ts";
import { WireClient } from "./wire-client.ts";

export const CACHE_DIR = join(REPO_ROOT, ".cache");

/** For a JVM that is not being timed: it starts sooner and takes less CPU. */
export const QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-Xshare:auto", "-XX:+UseSerialGC", "-Xmx512m"];

const POM = join(REPO_ROOT, "test/support/pom.xml");
const LOG_WARNINGS = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn";
const CLUSTER_ID = "S2Fma2FUaGVQZWVyMDAwMQ";
const START_TIMEOUT_MS = 90_000;

const jars = new Map<string, Promise<string>>();

/** The folder of Kafka's jars, which Maven fills on first use. */
export function kafkaJars(pom = POM): Promise<string> {
  if (!jars.has(pom)) jars.set(pom, resolveJars(pom));
  return jars.get(pom)!;
}

export async function kafkaClasspath(pom = POM): Promise<string> {
  return join(await kafkaJars(pom), "*");
}

async function resolveJars(pom: string): Promise<string> {
  const directory = join(
    CACHE_DIR,
    `kafka-${createHash("sha256").update(readFileSync(pom)).digest("hex").slice(0, 12)}`,
  );
  if (existsSync(directory)) return directory;
  mkdirSync(CACHE_DIR, { recursive: true });
  const partial = mkdtempSync(`${directory}.partial-`);
  try {
    const args = ["-B", "-q", "-f", pom, "dependency:copy-dependencies", `-DoutputDirectory=${partial}`];
    await run("mvn", args, { timeoutMs: 600_000 });
    if (!existsSync(directory)) renameSync(partial, directory);
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
  return directory;
}

/** The arguments for `java` that run a class, or a single source file, with Kafka's jars. */
export async function javaArguments(main: string, args: readonly string[], jvmOptions = QUICK_JVM, pom = POM) {
  return [LOG_WARNINGS, ...jvmOptions, "-cp", await kafkaClasspath(pom), main, ...args];
}

/** Runs a tool such as `org.apache.kafka.tools.TopicCommand` to its end. */
export async function runKafkaTool(
  mainClass: string,
  args: readonly string[],
  options: RunOptions & { jvmOptions?: string[]; pom?: string } = {},
) {
  return run("java", await javaArguments(mainClass, args, options.jvmOptions, options.pom), options);
}

export interface KafkaOptions {
  config?: Record<string, string | number | boolean>;
  /** Names the jars of another release. */
  pom?: string;
  /** In place of `QUICK_JVM`. */
  jvmOptions?: string[];
  /** Holds `data/`, `server.properties` and `kafka.log`. A temporary folder by default, which goes on `stop`. */
  dataDir?: string;
  /** Where clients and the other controllers reach it. Free ports by default. */
  addresses?: readonly [bootstrap: string, controller: string];
}

export type Kafka = Awaited<ReturnType<typeof startKafka>>;

export async function startKafka(options: KafkaOptions = {}) {
  const home = options.dataDir ?? mkdtempSync(join(tmpdir(), "kafka-"));
  const logDir = join(home, "data");
  const logFile = join(home, "kafka.log");
  const propertiesFile = join(home, "server.properties");
  const [bootstrap, controller] = options.addresses ?? ((await freeAddresses(2)) as [string, string]);
  const nodeId = options.config?.["node.id"] ?? 1;
  const properties = {
    "process.roles": "broker,controller",
    "node.id": nodeId,
    listeners: `PLAINTEXT://${bootstrap},CONTROLLER://${controller}`,
    "controller.listener.names": "CONTROLLER",
    "controller.quorum.voters": `${nodeId}@${controller}`,
    "log.dirs": logDir,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    ...options.config,
  };
  mkdirSync(home, { recursive: true });
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(propertiesFile, lines.join(""));
  if (!existsSync(join(logDir, "meta.properties"))) {
    await runKafkaTool("kafka.tools.StorageTool", ["format", "-t", CLUSTER_ID, "-c", propertiesFile], {
      pom: options.pom,
    });
  }

  const jvmOptions = [`-Dorg.slf4j.simpleLogger.logFile=${logFile}`, ...(options.jvmOptions ?? QUICK_JVM)];
  const args = await javaArguments("kafka.Kafka", [propertiesFile], jvmOptions, options.pom);
  const spawnedAtMs = performance.now();
  const child = new Child("java", args);
  while (!(await isServing(bootstrap, Number(nodeId)))) {
    if (child.process.exitCode !== null || performance.now() - spawnedAtMs > START_TIMEOUT_MS) {
      throw child.failure(await child.end("SIGKILL"), `before it served; see ${logFile}`);
    }
    await sleep(20);
  }
  return {
    bootstrap,
    pid: child.process.pid!,
    logDir,
    logFile,
    /** From the start of the broker's JVM to its first useful reply. Formatting the folder is not counted. */
    startMs: performance.now() - spawnedAtMs,
    /** SIGKILL. */
    async kill(): Promise<void> {
      await child.end("SIGKILL");
    },
    /** A clean stop, unless the data is about to be thrown away. */
    async stop(): Promise<void> {
      await child.end(options.dataDir ? "SIGTERM" : "SIGKILL");
      if (!options.dataDir) rmSync(home, { recursive: true, force: true });
    },
  };
}

export async function freeAddresses(count: number): Promise<string[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const addresses = servers.map((server) => `127.0.0.1:${(server.address() as AddressInfo).port}`);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return addresses;
}

async function isServing(bootstrap: string, nodeId: number): Promise<boolean> {
  let client;
  try {
    client = await WireClient.connect(bootstrap);
    return (await client.call(Metadata, 12, { topics: [] })).brokers.some((broker) => broker.nodeId === nodeId);
  } catch {
    return false;
  } finally {
    await client?.close();
  }
}
