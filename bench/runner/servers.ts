import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Api } from "../../src/protocol/api.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import type { Read, Shape, Written } from "../../src/protocol/schema.ts";
import { spawnBroker } from "../../test/support/broker-process.ts";
import { tlsSettings } from "../../test/support/certificates.ts";
import { freeAddresses, startKafka } from "../../test/support/kafka.ts";
import { WireClient } from "../../test/support/wire-client.ts";
import type { Cluster } from "./clusters.ts";
import type { Options } from "./options.ts";
import type { Settings, Setup } from "./setups.ts";

/** The flags that Kafka's scripts give every JVM. */
export const STOCK_JVM = [
  "-server",
  "-XX:+UseG1GC",
  "-XX:MaxGCPauseMillis=20",
  "-XX:InitiatingHeapOccupancyPercent=35",
  "-XX:+ExplicitGCInvokesConcurrent",
  "-XX:MaxInlineLevel=15",
  "-Djava.awt.headless=true",
];
const STOCK_BROKER_HEAP = ["-Xms1G", "-Xmx1G"];

/** By default a deleted topic's files would stay for a minute, and the runs would fill the disk. */
const PROMPT_DELETION = { "log.segment.delete.delay.ms": 200, "log.initial.task.delay.ms": 0 };

export function kafkaOptions(settings: Settings = {}) {
  return { config: { ...PROMPT_DELETION, ...settings }, jvmOptions: [...STOCK_BROKER_HEAP, ...STOCK_JVM] };
}

export interface Server {
  readonly bootstrap: string;
  /** Where the load goes, if the set-up has TLS. */
  readonly tlsBootstrap?: string;
  /** Only Tailrace has one. */
  httpUrl?(): Promise<string>;
  readonly pid: number;
  /** Where the partitions' folders are. */
  readonly logDir: string;
}

export interface LoneServer extends Server {
  /** From the spawn to the first Metadata reply that lists the broker. */
  readonly startMs: number;
  /** What `Servers.start` takes to start on the same data. */
  readonly dataDir: string;
  stop(): Promise<void>;
  kill(): Promise<void>;
}

/** The broker processes. Each stays up to the end, so that it stays warm. */
export class Servers {
  readonly directory: string;
  readonly options: Options;
  readonly clusters = new Map<string, Cluster>();
  /** Other processes that a suite has started, which are stopped after the brokers. */
  readonly backends: { stop(): Promise<void> }[] = [];
  readonly #shared = new Map<string, LoneServer>();

  constructor(directory: string, options: Options) {
    this.directory = directory;
    this.options = options;
  }

  get pids(): number[] {
    const clustered = [...this.clusters.values()].flatMap((cluster) => cluster.pids());
    return [...Array.from(this.#shared.values(), ({ pid }) => pid), ...clustered];
  }

  /** The process that serves this set-up, started on first use. */
  async shared(setup: Setup): Promise<LoneServer> {
    const key = JSON.stringify([setup.broker, setup.brokerSettings, setup.nodeOptions, setup.hasTls]);
    if (!this.#shared.has(key)) this.#shared.set(key, await this.start(setup));
    return this.#shared.get(key)!;
  }

  /** A new process on an empty folder or on an earlier one's, for the caller to stop. */
  async start(
    { broker, brokerSettings, nodeOptions = [], hasTls }: Setup,
    dataDir = mkdtempSync(join(this.directory, `${broker}-`)),
  ): Promise<LoneServer> {
    const [bootstrap, controller, secure] = (await freeAddresses(3)) as [string, string, string];
    const tlsBootstrap = hasTls ? secure : undefined;
    const listeners = `PLAINTEXT://${bootstrap},SSL://${secure},CONTROLLER://${controller}`;
    const tls = { listeners, "controller.listener.names": "CONTROLLER", ...tlsSettings("broker") };
    const settings = { ...brokerSettings, ...(hasTls && tls) };
    if (broker === "kafka") {
      const protocols = { "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SSL:SSL,CONTROLLER:PLAINTEXT" };
      const options = kafkaOptions({ ...settings, ...(hasTls && protocols) });
      return {
        ...(await startKafka({ dataDir, addresses: [bootstrap, controller], ...options })),
        dataDir,
        tlsBootstrap,
      };
    }
    const config = { ...this.options.override, ...settings };
    const spawnedAtMs = performance.now();
    const tailrace = await spawnBroker({
      dataDir,
      config,
      nodeOptions: [...nodeOptions, ...(this.options.nodeOption ?? [])],
    });
    const { brokers } = await ask(tailrace, Metadata, { topics: [] });
    if (brokers.length === 0) throw new Error("Tailrace listens but lists no broker.");
    void tailrace.exited.then(
      ({ code, signal }) => code === 0 || signal === "SIGKILL" || console.error(tailrace.output()),
    );
    return { ...tailrace, tlsBootstrap, logDir: dataDir, startMs: performance.now() - spawnedAtMs };
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#shared.values(), ...this.clusters.values()].map((server) => server.stop()));
    await Promise.all(this.backends.map((backend) => backend.stop()));
  }
}

/** One request at its newest version, on a connection of its own. */
export async function ask<Q extends Shape, R extends Shape>(
  { bootstrap }: { bootstrap: string },
  api: Api<Q, R>,
  body: Written<Q>,
): Promise<Read<R>> {
  const client = await WireClient.connect(bootstrap);
  try {
    return await client.call(api, api.maxVersion, body);
  } finally {
    await client.close();
  }
}
