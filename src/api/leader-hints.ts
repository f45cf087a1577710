// KIP-951: a client with stale metadata is told the leader, and spared a Metadata request.
import type { MetadataImage, TopicImage } from "../metadata/image.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { Origin } from "../transport/exchange.ts";
import { type BrokerAddress, brokersSeenFrom } from "./cluster-view.ts";

export interface LeaderHint {
  readonly leaderId: number;
  readonly leaderEpoch: number;
}

export function leaderHint(error: ErrorCode, topic: TopicImage | undefined, index: number): LeaderHint | undefined {
  if (error !== Errors.NOT_LEADER_OR_FOLLOWER && error !== Errors.FENCED_LEADER_EPOCH) return undefined;
  const state = topic?.partitions[index];
  return state === undefined || state.leader < 0
    ? undefined
    : { leaderId: state.leader, leaderEpoch: state.leaderEpoch };
}

/** The addresses of the brokers that the hints name. */
export function leadersNamed(
  hinted: readonly { currentLeader: LeaderHint | undefined }[],
  image: MetadataImage,
  origin: Origin,
): BrokerAddress[] {
  const leaders = new Set(hinted.map(({ currentLeader }) => currentLeader?.leaderId));
  return brokersSeenFrom(image, origin).filter(({ nodeId }) => leaders.has(nodeId));
}
