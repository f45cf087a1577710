import { setTimeout as sleep } from "node:timers/promises";
import { INT64_MAX } from "../../../../src/base/bytes.ts";
import { ZERO_UUID } from "../../../../src/base/uuid.ts";
import { Fetch } from "../../../../src/protocol/messages/fetch.ts";
import { HISTORY, historyTopic } from "../history.ts";
import { errorsIn } from "../normalise.ts";
import {
  append,
  batchOf,
  batchOfSize,
  createTopic,
  deleteTopic,
  type FetchPartition,
  fetchRequest,
  from,
  TIMEOUT_MS,
  UNKNOWN_TOPIC,
} from "../requests.ts";
import { scenario } from "../scenario.ts";

export default [
  scenario(Fetch, "offsets", async (peer, v) => {
    const topic = await createTopic(peer);
    const at = (label: string, fetchOffset: number, options = {}) =>
      peer.ask(label, Fetch, v, fetchRequest([from(topic, { fetchOffset })], options));
    await at("an empty partition", 0);
    await at("past the end of an empty partition", 1);
    for (const count of [3, 1, 2]) await append(peer, topic, batchOf(count));
    for (const isolationLevel of [0, 1]) {
      for (const offset of [0, 1, 2, 3, 5, 6, 7, -1, -2, INT64_MAX]) {
        await at(`offset ${offset}, isolation ${isolationLevel}`, offset, { isolationLevel });
      }
    }
    await peer.ask(
      "an unknown isolation level",
      Fetch,
      v,
      fetchRequest([from(topic)], { isolationLevel: 2 }),
      errorsIn,
    );
    await at("from a rack", 0, { rackId: "rack-b" });
    await at("with another cluster's id", 0, { clusterId: "another" });
  }),

  scenario(Fetch, "byte limits", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 3 });
    for (const partition of [1, 2, 1, 2, 1, 2]) await append(peer, topic, batchOfSize(300), partition);
    for (const limit of [0, 1, 299, 300, 301, 599, 600, 899, 900, 1200, 1500]) {
      const all = (partitionMaxBytes: number) =>
        from(topic, ...[0, 2, 1].map((partition) => ({ partition, partitionMaxBytes })));
      await peer.ask(`${limit} for each partition`, Fetch, v, fetchRequest([all(limit)]));
      await peer.ask(`${limit} in all`, Fetch, v, fetchRequest([all(1e6)], { maxBytes: limit }));
    }
    await peer.ask(
      "negative in all",
      Fetch,
      v,
      fetchRequest([from(topic, { partition: 1 })], { maxBytes: -1 }),
      errorsIn,
    );
    const negative = fetchRequest([from(topic, { partition: 1, partitionMaxBytes: -1 })]);
    await peer.ask("negative for a partition", Fetch, v, negative, errorsIn);
  }),

  scenario(Fetch, "across segments", async (peer, v) => {
    const topic = await createTopic(peer, { configs: { "segment.ms": 60_000 } });
    for (const afterMs of [0, 10, 100_000, 100_010, 200_000]) await append(peer, topic, batchOf(2, { afterMs }));
    for (const fetchOffset of [0, 3, 4, 7, 8, 10]) {
      await peer.ask(`offset ${fetchOffset}`, Fetch, v, fetchRequest([from(topic, { fetchOffset })]));
    }
    const request = fetchRequest([from(topic)], { minBytes: 1e6, maxWaitMs: 600_000 });
    await peer.ask("an older segment does not wait for min bytes", Fetch, v, request);
  }),

  scenario(Fetch, "what it reads from", async (peer, v) => {
    const [a, b] = [await createTopic(peer, { partitions: 2 }), await createTopic(peer)];
    for (const topic of [a, b]) await append(peer, topic, batchOf(2));
    const ask = (label: string, ...topics: ReturnType<typeof from>[]) =>
      peer.ask(label, Fetch, v, fetchRequest(topics));
    await ask("no topics");
    await ask("no partitions", { ...from(a), partitions: [] });
    await ask("two topics, in the order asked", from(b), from(a, { partition: 1 }, {}));
    await ask("a topic twice", from(a, { partition: 1 }), from(b), from(a));
    await ask("a partition twice", from(a, {}, { fetchOffset: 2 }));
    await ask("unknown partitions", from(a, { partition: 2 }, { partition: -1 }));
    await ask("an unknown topic", from(UNKNOWN_TOPIC));
    await ask("an empty name or a zero id", from({ name: "", id: ZERO_UUID }));
    await ask("good, then bad", from(a, {}, { partition: 9 }), from(UNKNOWN_TOPIC));
    await ask("bad, then good", from(UNKNOWN_TOPIC), from(a));
    await deleteTopic(peer, a);
    await ask("a deleted topic", from(a));
    const again = await createTopic(peer, { name: a.name });
    await ask("a recreated topic, by the old id", from(a));
    await ask("a recreated topic", from(again));
  }),

  scenario(Fetch, "waits", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 2 });
    // A wait of ten minutes outlasts the test, so these steps end only if the broker answers early.
    const ask = (label: string, partitions: FetchPartition[], minBytes: number, maxWaitMs = 600_000, maxBytes = 1e6) =>
      peer.ask(label, Fetch, v, fetchRequest([from(topic, ...partitions)], { minBytes, maxWaitMs, maxBytes }));
    const waits = async (label: string, minBytes: number, partition: FetchPartition = {}) => {
      const startedMs = performance.now();
      await ask(label, [partition], minBytes, 200);
      peer.note(`${label}: it waited`, performance.now() - startedMs >= 190);
    };
    await waits("nothing comes", 1);
    await ask("no min bytes", [{}], 0);
    await ask("negative min bytes", [{}], -1);
    await ask("a negative wait", [{}], 1, -1);
    await ask("an offset out of range", [{}, { partition: 1, fetchOffset: 5 }], 1);
    await ask("only an unknown partition", [{ partition: 5 }], 1);
    await peer.ask("no topics", Fetch, v, fetchRequest([], { minBytes: 1, maxWaitMs: 600_000 }));

    await Promise.all([ask("a record comes", [{}], 1), sleep(50).then(() => append(peer, topic, batchOfSize(300)))]);
    await waits("too little comes", 301);
    await ask("just enough is there", [{}], 300);
    await Promise.all([
      ask("two partitions make up min bytes", [{}, { partition: 1 }], 900),
      (async () => {
        for (const partition of [1, 0]) await sleep(50).then(() => append(peer, topic, batchOfSize(300), partition));
      })(),
    ]);
    await ask("min bytes above max bytes", [{}], 1e6, 600_000, 300);
    await waits("the partition's limit is below min bytes", 400, { partitionMaxBytes: 300 });
  }),

  scenario(Fetch, "a topic deleted during the wait", async (peer, v) => {
    const topic = await createTopic(peer);
    const request = fetchRequest([from(topic)], { minBytes: 1, maxWaitMs: TIMEOUT_MS });
    // The code depends on how far the deletion has got. Each of these sends a client back for metadata.
    const stale = [3, 6, 100];
    await Promise.all([
      peer.ask("the fetch", Fetch, v, request, ({ responses }) => stale.includes(responses[0]!.partitions[0]!.error)),
      sleep(100).then(() => deleteTopic(peer, topic)),
    ]);
  }),

  scenario(Fetch, "zstd", async (peer, v) => {
    const kept = await createTopic(peer);
    const forced = await createTopic(peer, { configs: { "compression.type": "zstd" } });
    for (const topic of [kept, forced]) await append(peer, topic, batchOf(2, { compression: "zstd" }));
    await peer.ask("as the producer sent it", Fetch, v, fetchRequest([from(kept)]));
    await peer.ask("as the topic's codec", Fetch, v, fetchRequest([from(forced)]));
    await peer.ask("at the end of such a topic", Fetch, v, fetchRequest([from(forced, { fetchOffset: 2 })]));
  }),

  scenario(
    Fetch,
    "the current leader epoch",
    async (peer, v) => {
      const topic = await historyTopic(peer);
      for (const currentLeaderEpoch of [-2, -1, 0, 1, 2, 3]) {
        const request = fetchRequest([from(topic, { currentLeaderEpoch })], { minBytes: 1, maxWaitMs: TIMEOUT_MS });
        await peer.ask(`epoch ${currentLeaderEpoch}`, Fetch, v, request);
      }
    },
    { from: 9 },
  ),

  scenario(
    Fetch,
    "a diverging epoch",
    async (peer, v) => {
      const topic = await historyTopic(peer);
      for (const lastFetchedEpoch of [-2, 0, 1, 2, 3]) {
        for (const fetchOffset of [-1, 0, 2, 3, 4, 5, 6]) {
          const partitions = HISTORY.partitions.map((partition) => ({ partition, fetchOffset, lastFetchedEpoch }));
          await peer.ask(
            `offset ${fetchOffset} after epoch ${lastFetchedEpoch}`,
            Fetch,
            v,
            fetchRequest([from(topic, ...partitions)]),
          );
        }
      }
      const request = fetchRequest([from(topic, { fetchOffset: 5, lastFetchedEpoch: 0 })], {
        minBytes: 1,
        maxWaitMs: 600_000,
      });
      await peer.ask("it does not wait", Fetch, v, request);
    },
    { from: 12 },
  ),

  scenario(Fetch, "replica ids", async (peer, v) => {
    const topic = await createTopic(peer);
    await append(peer, topic, batchOf(2));
    for (const replicaId of [-2, 7]) {
      for (const currentLeaderEpoch of [-1, 0]) {
        const request = fetchRequest([from(topic, { currentLeaderEpoch })], {
          replicaId,
          replicaState: { replicaId, replicaEpoch: -1 },
        });
        await peer.ask(`replica ${replicaId} at epoch ${currentLeaderEpoch}`, Fetch, v, request);
      }
    }
  }),
];
