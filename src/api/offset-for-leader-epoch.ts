import { OffsetForLeaderEpoch } from "../protocol/messages/offset-for-leader-epoch.ts";
import { serve } from "./handler.ts";

export const offsetForLeaderEpoch = serve(OffsetForLeaderEpoch, (request, { replicas }) => ({
  topics: request.topics.map(({ topic, partitions }) => ({
    topic,
    partitions: partitions.map(({ partition, currentLeaderEpoch, leaderEpoch }) => {
      const leader = replicas.leader(replicas.topic(topic), partition, currentLeaderEpoch);
      if (typeof leader === "number") return { partition, error: leader };
      const end = leader.endOfEpoch(leaderEpoch);
      return { partition, leaderEpoch: end?.epoch, endOffset: end?.endOffset };
    }),
  })),
}));
