// Which brokers and replicas count.
import type { Uuid } from "../base/uuid.ts";
import type { MetadataImage } from "./image.ts";
import type { LeaseHolder } from "./leases.ts";
import type { BrokerImage } from "./records.ts";

/** Whether it answers clients. One that is stopping does, for the partitions that nobody could take from it. */
export function isUp(broker: BrokerImage | undefined): boolean {
  return broker?.state === "serving" || broker?.state === "stopping";
}

/** Whether the broker's replica is in a directory that is missing or has failed. */
export function isOffline(image: MetadataImage, broker: BrokerImage, topicId: Uuid, partition: number): boolean {
  const directoryId = image.directories.of(topicId, broker.nodeId)[partition];
  return broker.directories.some(({ id, offline }) => offline && id === directoryId);
}

/** Whether the broker's replica is in a directory that has lately refused records. */
export function isFull(image: MetadataImage, broker: BrokerImage, topicId: Uuid, partition: number): boolean {
  const directoryId = image.directories.of(topicId, broker.nodeId)[partition];
  return broker.directories.some(({ id, full }) => full && id === directoryId);
}

export function hasOfflineDirectory({ directories }: BrokerImage): boolean {
  return directories.some(({ offline }) => offline);
}

/** Whether the replica may join the ISR, and be elected from it. */
export function isElectable(image: MetadataImage, nodeId: number, topicId: Uuid, partition: number): boolean {
  const broker = image.brokers.get(nodeId);
  return broker?.state === "serving" && !isOffline(image, broker, topicId, partition);
}

/** Whether this is the broker's latest start. */
export function isCurrent(image: MetadataImage, { nodeId, brokerEpoch }: LeaseHolder): boolean {
  return image.brokers.get(nodeId)?.epoch === brokerEpoch;
}

/** The brokers that are up with no lease for their epoch. One that is starting takes its lease only later. */
export function lapsedBrokers({ brokers }: MetadataImage, holders: readonly LeaseHolder[]): BrokerImage[] {
  const epochs = new Map(holders.map(({ nodeId, brokerEpoch }) => [nodeId, brokerEpoch]));
  return [...brokers.values()].filter((broker) => isUp(broker) && epochs.get(broker.nodeId) !== broker.epoch);
}
