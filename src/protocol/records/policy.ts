import type { Compression } from "../compression/names.ts";

/** The topic settings that decide whether a batch is admitted, and how it is stored. */
export interface BatchPolicy {
  readonly "max.message.bytes": number;
  /** For each record of a compressed batch. */
  readonly "max.decompressed.message.bytes": number;
  readonly "compression.type": "producer" | "uncompressed" | Exclude<Compression, "none">;
  readonly "compression.gzip.level": number;
  readonly "compression.zstd.level": number;
  readonly "message.timestamp.type": "CreateTime" | "LogAppendTime";
  readonly "message.timestamp.before.max.ms": number;
  readonly "message.timestamp.after.max.ms": number;
  readonly "cleanup.policy": readonly string[];
}

export function usesLogAppendTime(policy: BatchPolicy): boolean {
  return policy["message.timestamp.type"] === "LogAppendTime";
}

export function requiresKeys(policy: BatchPolicy): boolean {
  return policy["cleanup.policy"].includes("compact");
}

export function allowsTimestamp(policy: BatchPolicy, timestampMs: number, nowMs: number): boolean {
  return (
    nowMs - timestampMs <= policy["message.timestamp.before.max.ms"] &&
    timestampMs - nowMs <= policy["message.timestamp.after.max.ms"]
  );
}

export function storedCompression(policy: BatchPolicy, sent: Compression): Compression {
  const type = policy["compression.type"];
  if (type === "producer") return sent;
  return type === "uncompressed" ? "none" : type;
}

export function compressionLevel(policy: BatchPolicy, compression: Compression): number | undefined {
  return compression === "gzip" || compression === "zstd" ? policy[`compression.${compression}.level`] : undefined;
}
