// Takes out of a reply what must differ between two brokers, and nothing else.
import { createHash } from "node:crypto";
import { ZERO_UUID } from "../../../src/base/uuid.ts";
import type { Api } from "../../../src/protocol/api.ts";
import { Errors } from "../../../src/protocol/errors.ts";
import { batchSizeOf } from "../../../src/protocol/records/batch.ts";
import { readBatches } from "../../../src/protocol/records/read.ts";
import { STARTED_MS } from "./requests.ts";

type Struct = Record<string, any>;

/** The lists that Kafka fills from a hash table, by API. The order of every other list is compared. */
const UNORDERED: Record<string, string[]> = {
  AddPartitionsToTxn: ["resultsByTransaction", "resultsByPartition"],
  ConsumerGroupDescribe: ["members"],
  CreatePartitions: ["results"],
  CreateTopics: ["topics"],
  DeleteRecords: ["topics", "partitions"],
  DeleteTopics: ["responses"],
  DescribeGroups: ["members"],
  AlterReplicaLogDirs: ["results", "partitions"],
  DescribeLogDirs: ["topics", "partitions"],
  DescribeTransactions: ["partitions"],
  ElectLeaders: ["partitionResult"],
  JoinGroup: ["members"],
  ListConfigResources: ["configResources"],
  ListGroups: ["groups"],
  ListOffsets: ["topics", "partitions"],
  Metadata: ["topics", "partitions"],
  OffsetCommit: ["partitions"],
  OffsetDelete: ["partitions"],
  OffsetFetch: ["partitions"],
  Produce: ["responses", "partitionResponses"],
};

/** The fields that say which element of a list this is. */
const IDENTITY = [
  "resourceType",
  "resourceName",
  "name",
  "topic",
  "topicId",
  "groupId",
  "memberId",
  "index",
  "partitionIndex",
];

const ERROR_NAMES = new Map<number, string>(Object.entries(Errors).map(([name, code]) => [code, name]));

/** Narrows a reply to the names of the errors in it, for steps where the rest follows from those. */
export function errorsIn(reply: unknown): string {
  const codes = (value: any): number[] =>
    typeof value !== "object" || value === null || value instanceof Uint8Array
      ? []
      : [value.error ?? Errors.NONE, ...Object.values(value).flatMap(codes)];
  const errors = new Set(codes(reply).filter((code) => code !== Errors.NONE));
  return [...errors].map((code) => ERROR_NAMES.get(code)).join() || "NONE";
}

export class Normaliser {
  readonly #texts: [actual: string, standIn: string][];
  readonly #port: number;
  readonly #topicIds = new Map<string, string>([[ZERO_UUID, "<no id>"]]);
  readonly #numbered = new Map<string, unknown[]>();

  constructor(side: { bootstrap: string; logDir: string }, namePrefix: string) {
    this.#port = Number(side.bootstrap.split(":")[1]);
    this.#texts = [
      [side.bootstrap, "<address>"],
      [side.logDir, "<log dir>"],
      [`${namePrefix}-`, "#"],
    ];
  }

  normalise(api: Api, reply: unknown): unknown {
    this.learnTopicIds(reply);
    return this.#value(api, "", reply, {});
  }

  /** An id is named after the topic that it first came with, so that one that moves or changes shows. */
  learnTopicIds(value: any): void {
    if (typeof value !== "object" || value === null || value instanceof Uint8Array) return;
    if (value.topicId && value.name && !this.#topicIds.has(value.topicId)) {
      this.#topicIds.set(value.topicId, this.#number(`id of ${this.#text(value.name)}`, value.topicId));
    }
    // Likewise a member's id is numbered as it is handed out, and not by its place in some list.
    if (value.memberId?.length >= 22 && "generationId" in value) this.#number("member", value.memberId);
    for (const inner of Object.values(value)) this.learnTopicIds(inner);
  }

  #value(api: Api, field: string, value: any, parent: Struct): unknown {
    if (field === "error" || field === "topicConfigError") return ERROR_NAMES.get(value) ?? value;
    if (/errorMessage$/i.test(field)) return !value ? null : parent.error === Errors.NONE ? value : "<message>";
    if (field === "documentation") return value ? "<text>" : null;
    if (value === null) return null;
    if (field === "topicId") return this.#topicIds.get(value) ?? value;
    if (field === "clusterId" && /^[\w-]{22}$/.test(value)) return this.#number("cluster", value);
    if (field === "producerId" && value >= 0) return this.#number("producer", value);
    if (/^(memberId|leader)$/.test(field) && value.length >= 22) return this.#number("member", value);
    if (field === "sessionId" && value !== 0) return this.#number("session", value);
    if (field === "finalizedFeaturesEpoch" && value >= 0) return "<epoch>";
    if (field === "port" && value === this.#port) return "<port>";
    if (/^(total|usable)Bytes$/.test(field) && value > 0) return "<bytes>";
    if (/timestamp|TimeMs/i.test(field) && STARTED_MS <= value && value <= Date.now()) return "<now>";
    if (typeof value === "string") return this.#text(value);
    if (value instanceof Uint8Array) {
      return field === "records" ? this.#value(api, "batches", describeRecords(value), parent) : describeBytes(value);
    }
    if (Array.isArray(value)) {
      const elements = value.map((element) => this.#value(api, "", element, parent) as Struct);
      if (field === "configs") return Object.fromEntries(elements.map(({ name, ...config }) => [name, config]));
      return UNORDERED[api.name]?.includes(field) ? elements.sort(byIdentity) : elements;
    }
    if (typeof value !== "object") return value;
    return Object.fromEntries(Object.keys(value).map((key) => [key, this.#value(api, key, value[key], value)]));
  }

  #text(text: string): string {
    return this.#texts.reduce((result, [actual, standIn]) => result.replaceAll(actual, standIn), text);
  }

  /** Numbers the values of a kind as they first appear, which keeps whether two of them are equal. */
  #number(kind: string, value: unknown): string {
    const seen = this.#numbered.get(kind) ?? [];
    this.#numbered.set(kind, seen);
    if (!seen.includes(value)) seen.push(value);
    return `<${kind} ${seen.indexOf(value) + 1}>`;
  }
}

function byIdentity(a: Struct, b: Struct): number {
  const [first, second] = [a, b].map((element) => JSON.stringify([IDENTITY.map((key) => element[key]), element]));
  return first! < second! ? -1 : first! > second! ? 1 : 0;
}

/** Compressed sizes depend on the library, so batches are compared by what they hold. */
function describeRecords(bytes: Uint8Array): Struct {
  let at = 0;
  const batches = readBatches(bytes).map((batch) => {
    const sizeBytes = batchSizeOf(bytes, at);
    at += sizeBytes;
    return batch.compression === "none" ? { ...batch, sizeBytes } : batch;
  });
  return { batches, partialBytes: bytes.length - at };
}

function describeBytes(bytes: Uint8Array): string {
  if (bytes.length <= 32) return Buffer.from(bytes).toString("latin1");
  return `${bytes.length} bytes, ${createHash("sha256").update(bytes).digest("hex").slice(0, 16)}`;
}
