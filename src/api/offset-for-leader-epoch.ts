import { Errors } from "../protocol/errors.ts";
import { OffsetForLeaderEpoch } from "../protocol/messages/offset-for-leader-epoch.ts";
import { serve } from "./handler.ts";

export const offsetForLeaderEpoch = serve(
  OffsetForLeaderEpoch,
  { judges: ["cluster-action cluster", "describe topic"] },
  (request, { replicas }, _, access) => ({
    topics: request.topics.map(({ topic, partitions }) => ({
      topic,
      partitions: partitions.map(({ partition, currentLeaderEpoch, leaderEpoch }) => {
        if (!access.holds("cluster-action cluster") && !access.may("describe topic", topic))
          return { partition, error: Errors.TOPIC_AUTHORIZATION_FAILED };
        const leader = replicas.leader(replicas.topic(topic), partition, currentLeaderEpoch);
        if (typeof leader === "number") return { partition, error: leader };
        const end = leader.endOfEpoch(leaderEpoch);
        return { partition, leaderEpoch: end?.epoch, endOffset: end?.endOffset };
      }),
    })),
  }),
);
