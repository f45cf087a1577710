import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../../src/base/bytes.ts";
import type { Compression } from "../../src/protocol/compression/names.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { run } from "../../test/support/child.ts";
import { fillWithKeys, recordBytesFor } from "../generator/keyed.ts";
import { readAll, timeProduce } from "../generator/probes.ts";
import { ask } from "../runner/servers.ts";
import { KAFKA, KAFKA_FLUSHING, type Settings, type Setup, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import { quantile, sum } from "../runner/statistics.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkError, type Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

/** For each of `--seconds`. */
const FILL_BYTES = 256 * MIB;
const WARMUP_FILL_BYTES = 256 * MIB;
const SEGMENT_BYTES = 64 * MIB;
/** Tailrace takes what it wrote more recently than this to be cached, without asking. */
const COLD_AFTER_MS = 5000;
const POLL_MS = 20;
const TOPIC_RESOURCE = 2;

const prompt = (setup: Setup): Setup => ({
  ...setup,
  brokerSettings: { "log.cleaner.backoff.ms": "50", "log.retention.check.interval.ms": "50" },
});
const [tailrace, pageCache] = [prompt(TAILRACE), prompt(TAILRACE_PAGE_CACHE)];
const [kafka, kafkaFlushing] = [prompt(KAFKA), prompt(KAFKA_FLUSHING)];

interface Contents {
  readonly valueBytes: number;
  /** Records, as they would be uncompressed, over the number of keys that they are drawn from. By default 4. */
  readonly recordsPerKey?: number;
  readonly compression?: Compression;
  /** The log has been compacted before, and has grown by a sixteenth since. */
  readonly hasCleanHead?: boolean;
}

/** One partition, filled and synced. */
interface Filled {
  readonly topic: Topic;
  readonly recordCount: number;
  readonly directory: string;
  /** All but the active one, oldest first. */
  readonly segments: readonly { readonly path: string; readonly sizeBytes: number }[];
}

export const upkeep: Suite = {
  name: "upkeep",
  title: "Compaction, retention and cold reads",
  metrics: {
    perSecond: { title: "MB/s", per: 1e6, showsRange: true },
    perCpuSecond: { title: "MB/CPU-s", per: 1e6, showsRange: true },
    p99Ms: { title: "Produce p99 ms", showsRange: true },
    maxMs: { title: "Max ms" },
    samples: { title: "Samples" },
  },
  loads: [
    compaction("compact-100b", "100 B values", { valueBytes: 100 }),
    compaction("compact-1kb", "1 KB values", { valueBytes: 1000 }),
    compaction("compact-few", "1 KB values, few duplicates", { valueBytes: 1000, recordsPerKey: 0.1 }),
    compaction("compact-many", "1 KB values, many duplicates", { valueBytes: 1000, recordsPerKey: 100 }),
    compaction("compact-lz4", "1 KB values, LZ4", { valueBytes: 1000, compression: "lz4" }),
    compaction("compact-tail", "100 B values, clean head", { valueBytes: 100, recordsPerKey: 0.1, hasCleanHead: true }),
    producingDuring("during-compaction", "Produce during compaction", compact),
    producingDuring("during-retention", "Produce during retention", expire),
    producingDuring(
      "during-cold-read",
      "Produce during a cold read",
      ({ topic, recordCount }) => readAll(topic, recordCount),
      evict,
    ),
  ],
};

function compaction(name: string, title: string, contents: Contents): Load {
  return {
    name,
    title: `Compaction, ${title}`,
    setups: [tailrace, kafka],
    comparisons: [
      { metric: "perSecond", of: tailrace, to: kafka },
      { metric: "perCpuSecond", of: tailrace, to: kafka, atLeast: 2 },
    ],
    run: (trial) =>
      withFilled(trial, contents, async (filled) => {
        const sizeBytes = sum(filled.segments.map((segment) => segment.sizeBytes));
        const [, usage] = await trial.measure(filled.topic, () => compact(filled));
        return {
          ...usage,
          perSecond: sizeBytes / usage.elapsedSeconds,
          perCpuSecond: sizeBytes / usage.brokerCpuSeconds,
        };
      }),
  };
}

type Work = (filled: Filled) => Promise<void>;

function producingDuring(name: string, title: string, work: Work, prepare?: Work): Load {
  return {
    name,
    title,
    setups: [pageCache, kafka, tailrace, kafkaFlushing],
    comparisons: [
      { metric: "p99Ms", of: pageCache, to: kafka, atMost: 1 },
      { metric: "p99Ms", of: tailrace, to: kafkaFlushing, atMost: 1 },
      { metric: "p99Ms", of: tailrace, to: kafka, atMost: 1 },
    ],
    run: (trial) =>
      trial.withTopic(1, (probed) =>
        withFilled(trial, { valueBytes: 100 }, async (filled) => {
          await prepare?.(filled);
          await timeProduce(probed, sleep(300));
          const [latenciesMs, usage] = await trial.measure(probed, () => timeProduce(probed, work(filled)));
          return {
            ...usage,
            samples: latenciesMs.length,
            p99Ms: quantile(latenciesMs, 0.99),
            maxMs: quantile(latenciesMs, 1),
          };
        }),
      ),
  };
}

function withFilled(trial: Trial, contents: Contents, use: (filled: Filled) => Promise<Figures>): Promise<Figures> {
  const { valueBytes, recordsPerKey = 4, compression = "none", hasCleanHead = false } = contents;
  const sizeBytes = trial.isWarmup ? WARMUP_FILL_BYTES : Math.max(SEGMENT_BYTES, FILL_BYTES * trial.seconds);
  const shape = { valueBytes, compression, keyCount: sizeBytes / recordBytesFor(valueBytes) / recordsPerKey };
  return trial.withTopic(1, async (topic) => {
    await alter(topic, { "segment.bytes": String(SEGMENT_BYTES), "file.delete.delay.ms": "0" });
    let recordCount = await fillWithKeys(topic, sizeBytes + MIB, shape);
    if (hasCleanHead) {
      await compact(look(topic, recordCount));
      await alter(topic, { "cleanup.policy": "delete", "segment.bytes": String(sizeBytes / 16) });
      recordCount += await fillWithKeys(topic, sizeBytes / 16 + MIB, shape);
      await alter(topic, { "segment.bytes": String(SEGMENT_BYTES) });
    }
    await trial.settle(sizeBytes);
    return use(look(topic, recordCount));
  });
}

function look(topic: Topic, recordCount: number): Filled {
  const directory = join(topic.server.logDir, `${topic.name}-0`);
  const paths = readdirSync(directory)
    .filter((name) => name.endsWith(".log"))
    .sort()
    .map((name) => join(directory, name));
  const segments = paths.slice(0, -1).map((path) => ({ path, sizeBytes: statSync(path).size }));
  return { topic, recordCount, directory, segments };
}

/** Both brokers go from the oldest segment to the newest, which shrinks or is merged away. */
async function compact({ topic, directory, segments }: Filled): Promise<void> {
  const { path, sizeBytes } = segments.at(-1)!;
  await alter(topic, { "cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0.01" });
  while (statSync(path, { throwIfNoEntry: false })?.size === sizeBytes || hasLeftovers(directory)) await sleep(POLL_MS);
}

async function expire({ topic, directory, segments }: Filled): Promise<void> {
  await alter(topic, { "retention.bytes": "1" });
  while (statSync(segments.at(-1)!.path, { throwIfNoEntry: false }) || hasLeftovers(directory)) await sleep(POLL_MS);
}

function hasLeftovers(directory: string): boolean {
  return readdirSync(directory).some((name) => /\.(cleaned|swap|deleted)$/.test(name));
}

async function evict({ segments }: Filled): Promise<void> {
  await sleep(COLD_AFTER_MS);
  for (const { path } of segments) await run("dd", [`if=${path}`, "iflag=nocache", "count=0"]);
}

async function alter({ server, name: resourceName }: Topic, settings: Settings): Promise<void> {
  const configs = Object.entries(settings).map(([name, value]) => ({ name, configOperation: 0, value }));
  const resources = [{ resourceType: TOPIC_RESOURCE, resourceName, configs }];
  const { responses } = await ask(server, IncrementalAlterConfigs, { resources, validateOnly: false });
  checkError("IncrementalAlterConfigs", responses[0]!.error);
}
