import { pacer } from "../base/clock.ts";
import type { CoordinatorWorld } from "../coordination/coordinator.ts";
import type { Log } from "../log/log.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { Partition } from "../replication/partition.ts";
import type { MarkersRequest, MarkersResponse } from "./peers.ts";
import { STATE_TOPIC } from "./records.ts";

export const COMMIT_TIMEOUT_MS = 30_000;

/** Appends markers to the partitions that this broker leads, and resolves once they cannot be lost. */
export async function writeMarkers(request: MarkersRequest, world: CoordinatorWorld): Promise<MarkersResponse> {
  const { replicas, host } = world;
  const pace = pacer(host.clock);
  const writes: Promise<unknown>[] = [];
  const markers = [];
  for (const asked of request.markers) {
    const topics = [];
    for (const { name, partitionIndexes } of asked.topics) {
      const partitions = [];
      for (const partitionIndex of partitionIndexes) {
        const partition = replicas.leader(replicas.topic(name), partitionIndex);
        const result = { partitionIndex, error: typeof partition === "number" ? partition : Errors.NONE };
        partitions.push(result);
        if (typeof partition === "number") continue;
        writes.push(writeMarker(asked, partition, world).then((error) => (result.error = error)));
        const pause = pace();
        if (pause !== undefined) await pause;
      }
      topics.push({ name, partitions });
    }
    markers.push({ producerId: asked.producerId, topics });
  }
  await Promise.all(writes);
  return { markers };
}

async function writeMarker(
  asked: MarkersRequest["markers"][number],
  partition: Partition,
  { host, metadata }: CoordinatorWorld,
): Promise<ErrorCode> {
  const { producerId, producerEpoch, coordinatorEpoch } = asked;
  if (producerId < 0 || producerEpoch < 0) return Errors.INVALID_REQUEST;
  if (!partition.hasMinInSync) return Errors.NOT_ENOUGH_REPLICAS;
  const { log } = partition;
  const nowMs = host.clock.nowMs();
  const marker = { producerId, producerEpoch, committed: asked.transactionResult, coordinatorEpoch };
  const refusal = partition.appendMarker(marker, asked.transactionVersion, nowMs);
  if (refusal !== undefined) return refusal.error;
  const { endOffset } = log;
  const error = await partition.committed(COMMIT_TIMEOUT_MS);
  if (error !== Errors.NONE || log.progress.syncedOffset >= endOffset) return error;
  // The coordinator is about to forget this transaction. If the marker were lost and that were not, the records
  // would stay undecided, or take the outcome of the producer's next transaction.
  const isStateSynced = metadata.image.topicsByName.get(STATE_TOPIC)?.configs.get("durability") !== "page-cache";
  return isStateSynced ? sync(log) : Errors.NONE;
}

async function sync(log: Log): Promise<ErrorCode> {
  if (log.retired) return Errors.NOT_LEADER_OR_FOLLOWER;
  try {
    log.writeOut();
    await log.sync();
    return log.retired ? Errors.NOT_LEADER_OR_FOLLOWER : Errors.NONE;
  } catch (error) {
    log.storage.health.writeFailed(error);
    return Errors.KAFKA_STORAGE_ERROR;
  }
}
