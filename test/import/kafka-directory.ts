// Writes a Kafka log directory in states that a real Kafka is hard to stop in.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { KINDS } from "../../src/import/kafka/metadata-records.ts";
import { type BatchOptions, buildBatch } from "../../src/protocol/records/build.ts";
import { temporaryFolder } from "../support/folder.ts";

export const CLUSTER_ID = "S2Fma2FUaGVQZWVyMDAwMQ";

export const idOf = (name: string) => Buffer.from(name.padEnd(16, ".")).toString("base64url");
export const named = (baseOffset: number, suffix = ".log") => String(baseOffset).padStart(20, "0") + suffix;

/** Each record's value is its label and its offset. */
export function batch(baseOffset: number, count = 1, label = "v", options: BatchOptions = {}): Buffer {
  const records = Array.from({ length: count }, (_, i) => ({ key: "k", value: `${label}${baseOffset + i}` }));
  return buildBatch(records, { baseOffset, leaderEpoch: 0, timestampMs: Date.now(), ...options });
}

export function kraft(type: keyof typeof KINDS, fields = {}, version = KINDS[type].latest): Buffer {
  const { number, codec, latest } = KINDS[type];
  return Buffer.concat([Buffer.from([1, number, version]), codec.encode(fields as never, latest)]);
}

export function topic(name: string, partitions: object[] = [{}], settings: Record<string, string> = {}): Buffer[] {
  const state = { replicas: [1], isr: [1], adding: [], removing: [], leader: 1, leaderEpoch: 0, partitionEpoch: 0 };
  return [
    kraft("topic", { name, id: idOf(name) }),
    ...partitions.map((own, index) => kraft("partition", { ...state, index, topicId: idOf(name), ...own })),
    ...Object.entries(settings).map(([key, value]) =>
      kraft("config", { resourceType: 2, resourceName: name, name: key, value }),
    ),
  ];
}

export function metadataBatches(values: Buffer[], firstOffset = 0, leaderEpoch = 1): Buffer[] {
  return values.map((value, i) => buildBatch([{ value }], { baseOffset: firstOffset + i, leaderEpoch }));
}

export type Files = Record<string, string | Buffer | Buffer[]>;

export const CLEAN = { ".kafka_cleanshutdown": "" };
export const startsAt = (offset: number) => ({ "log-start-offset-checkpoint": `0\n1\nt 0 ${offset}\n` });
export const syncedTo = (offset: number) => ({ "recovery-point-offset-checkpoint": `0\n1\nt 0 ${offset}\n` });

/** A name that has no slash and begins with digits goes in t-0. */
export function kafkaDirectory(files: Files, metadata: Buffer[] | null = topic("t"), nodeId = 1): string {
  const root = temporaryFolder();
  const all: Files = {
    "meta.properties": `#\ncluster.id=${CLUSTER_ID}\nnode.id=${nodeId}\nversion=1\n`,
    ...(metadata && { [`__cluster_metadata-0/${named(0)}`]: metadataBatches(metadata) }),
    ...files,
  };
  for (const [name, content] of Object.entries(all)) {
    const path = join(root, /^\d{20}/.test(name) ? "t-0" : "", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, Array.isArray(content) ? Buffer.concat(content) : content);
  }
  return root;
}
