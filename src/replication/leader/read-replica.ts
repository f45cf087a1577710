import type { MetadataImage } from "../../metadata/image.ts";
import type { Partition } from "../partition.ts";
import type { Follower } from "./followers.ts";

/** The in-sync follower in the consumer's rack that is furthest along, or -1 if the leader should serve it (KIP-392). */
export function replicaInRack(image: MetadataImage, partition: Partition, rack: string, offset: number): number {
  const { followers, state } = partition;
  const isInRack = (nodeId: number): boolean => image.brokers.get(nodeId)?.rack === rack;
  if (followers === undefined || isInRack(state.leader)) return -1;
  let best: Follower | undefined;
  for (const follower of followers.all) {
    const { nodeId, startOffset, endOffset } = follower;
    if (!state.isr.includes(nodeId) || !isInRack(nodeId) || offset < startOffset || offset > endOffset) continue;
    if (best === undefined || endOffset > best.endOffset) best = follower;
  }
  return best?.nodeId ?? -1;
}
