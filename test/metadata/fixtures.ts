import { createHash } from "node:crypto";
import type { Clock } from "../../src/base/clock.ts";
import type { Host } from "../../src/base/host.ts";
import { atOnce, type Steps } from "../../src/base/steps.ts";
import { LiveConfig } from "../../src/config/live-config.ts";
import { loadConfig } from "../../src/config/load.ts";
import { moveBrokers } from "../../src/metadata/broker-states.ts";
import { ClusterMetadata } from "../../src/metadata/cluster-metadata.ts";
import { decodeRecords, encodeRecords } from "../../src/metadata/encoding.ts";
import { FileMetadataStore } from "../../src/metadata/file-store.ts";
import { type MetadataImage, WritableImage } from "../../src/metadata/image.ts";
import type { Decision } from "../../src/metadata/records.ts";
import { registerBroker, type Registration } from "../../src/metadata/registration.ts";
import { type CreationRules, decideCreation, type NewTopic } from "../../src/metadata/topic-creation.ts";

export const DIRECTORY = "/metadata";
export const LOG_FILE = "/metadata/metadata.log";

export const RULES: CreationRules = {
  broker: { "num.partitions": 1, "default.replication.factor": 1, "max.partitions": 200_000 },
  isSet: () => true,
  checkTopic: () => undefined,
};

export function idOf(text: string): string {
  return createHash("sha256").update(text).digest().toString("base64url", 0, 16);
}

let idsMade = 0;
export const newId = () => idOf(`topic ${idsMade++}`);

export function newTopic(name: string, numPartitions = 1, more: Partial<NewTopic> = {}): NewTopic {
  return { name, numPartitions, replicationFactor: 1, assignments: [], configs: [], ...more };
}

/** A topic with one list of brokers for each partition. */
export function assignedTopic(name: string, ...replicas: number[][]): NewTopic {
  const assignments = replicas.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds }));
  return newTopic(name, -1, { replicationFactor: -1, assignments });
}

export function registration(nodeId: number, more: Partial<Registration> = {}): Registration {
  const endpoints = [{ name: "PLAINTEXT", host: null, port: 9092 }];
  const directories = [
    { id: idOf(`directory ${nodeId}`), path: "/data", foldsCase: false, offline: false, full: false },
  ];
  return { clusterId: "cluster", nodeId, directories, rack: null, endpoints, ...more };
}

export function creation(...topics: NewTopic[]) {
  return (image: MetadataImage) => atOnce(decideCreation(image, topics, RULES, newId));
}

/** Applies a decision by way of its stored form, and returns its result. */
export function commit<T>(image: WritableImage, decide: (image: MetadataImage) => Decision<T> | Steps<Decision<T>>): T {
  const decision = decide(image);
  const { records, result } = "records" in decision ? decision : atOnce(decision);
  image.apply(decodeRecords(encodeRecords(records)));
  return result;
}

export function configOf(settings: Record<string, string> = {}): LiveConfig {
  const config = new LiveConfig(loadConfig({}));
  config.update(new Map(Object.entries(settings)), new Map());
  return config;
}

const CONFIG = configOf();

export function register(self: Registration, isLeased = false) {
  return (image: MetadataImage) => registerBroker(image, CONFIG, self, isLeased);
}

export function move(state: Parameters<typeof moveBrokers>[3], ...nodeIds: number[]) {
  return (image: MetadataImage) =>
    moveBrokers(
      image,
      CONFIG,
      nodeIds.map((id) => image.brokers.get(id)!),
      state,
    );
}

function start(image: WritableImage, self: Registration): void {
  commit(image, register(self));
  commit(image, move("serving", self.nodeId));
}

export function clusterOf(...nodeIds: number[]): WritableImage {
  const image = new WritableImage();
  for (const nodeId of nodeIds) start(image, registration(nodeId));
  return image;
}

export async function openMetadata(host: Host): Promise<ClusterMetadata> {
  return ClusterMetadata.open(host, await FileMetadataStore.open(host, DIRECTORY));
}

/** Opens the metadata and registers broker 1, as a start does. */
export async function startMetadata(host: Host): Promise<ClusterMetadata> {
  const metadata = await openMetadata(host);
  await metadata.change(register(registration(1)));
  await metadata.change(move("serving", 1));
  return metadata;
}

export function topicNames({ image }: { image: MetadataImage }): string[] {
  return [...image.topicsByName.keys()];
}

/** A clock by which long work has used up its slice whenever it looks, for as long as `isSlow` says. */
export function slowClock(clock: Clock, isSlow = () => true): Clock {
  let lagMs = 0;
  return { ...clock, elapsedMs: () => clock.elapsedMs() + (lagMs += isSlow() ? 5 : 0) };
}
