import { type Clock, delay } from "../../base/clock.ts";
import type { MetadataImage } from "../../metadata/image.ts";
import { type ErrorCode, Errors } from "../../protocol/errors.ts";
import type { Partition } from "../partition.ts";
import type { Follower } from "./followers.ts";

const FIRST_LOOK_MS = 2;
const LAST_LOOK_MS = 200;

/** Resolves once every follower that is up has deleted what the leader has, so that no failover brings it back. */
export async function whenFollowersTrim(
  partition: Partition,
  { brokers }: MetadataImage,
  clock: Clock,
  deadlineMs: number,
): Promise<ErrorCode> {
  const { startOffset } = partition.log;
  const isBehind = ({ nodeId, brokerEpoch, startOffset: theirs }: Follower): boolean => {
    const broker = brokers.get(nodeId);
    const isUp = partition.state.isr.includes(nodeId) || (broker?.state === "serving" && broker.epoch === brokerEpoch);
    return isUp && Math.max(theirs, 0) < startOffset;
  };
  partition.wakeAll();
  for (let waitMs = FIRST_LOOK_MS; ; waitMs = Math.min(2 * waitMs, LAST_LOOK_MS)) {
    if (!partition.isLeader || partition.log.retired) return Errors.NOT_LEADER_OR_FOLLOWER;
    if (partition.followers?.all.some(isBehind) !== true) return Errors.NONE;
    if (clock.elapsedMs() >= deadlineMs) return Errors.REQUEST_TIMED_OUT;
    await delay(clock, waitMs);
  }
}
