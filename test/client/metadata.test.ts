import { expect, test } from "vitest";
import { MetadataCache } from "../../src/client/metadata.ts";
import { Errors } from "../../src/protocol/errors.ts";

test.each([[[0, 2 ** 31 - 1]], [[0, 0]], [[-1]]])(
  "a topic listed with the partitions %j keeps its last layout",
  (indexes) => {
    const cache = new MetadataCache("test");
    for (const listed of [[2, 1, 0], indexes]) {
      const partitions = listed.map((partitionIndex) => ({ partitionIndex, leaderId: 1, leaderEpoch: 0 }));
      const topics = [{ name: "t", topicId: "id", error: 0, partitions }];
      cache.apply({ clusterId: "c", brokers: [], topics }, { host: "localhost", port: 9092 }, 0);
    }
    expect(cache.topic("t")).toMatchObject({ error: Errors.LEADER_NOT_AVAILABLE, leaders: { length: 3 } });
  },
);
