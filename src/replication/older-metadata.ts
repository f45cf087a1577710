import { leapBeyond } from "../metadata/margins.ts";
import type { HostedTopics } from "./hosted-topics.ts";
import type { ReplicationWorld } from "./world.ts";

/** No checksum covers a leader epoch, and a client can make a producer id up. Values this high would use their range up. */
const MAX_LIKELY_EPOCH = 2 ** 30;
const MAX_LIKELY_PRODUCER_ID = 2 ** 40;

/**
 * For a lone broker, before it serves. Its logs may have leader epochs or producer ids that its metadata has not given
 * out. Giving those out again would make sound batches look damaged, and new batches look like repeats.
 */
export async function outrunLogs({ host, metadata }: ReplicationWorld, topics: HostedTopics): Promise<void> {
  const seen = { leaderEpoch: -1, producerId: -1 };
  let evidence: string | undefined;
  topics.forEachPartition(({ log: { directory, epochs, producers }, state }) => {
    if (epochs.latest < MAX_LIKELY_EPOCH) {
      seen.leaderEpoch = Math.max(seen.leaderEpoch, epochs.latest);
      if (epochs.latest > state.leaderEpoch) evidence ??= `${directory.name} has leader epoch ${epochs.latest}`;
    }
    for (const { id } of producers.all()) {
      if (id < metadata.image.nextProducerId || id >= MAX_LIKELY_PRODUCER_ID) continue;
      seen.producerId = Math.max(seen.producerId, id);
      evidence ??= `${directory.name} has producer id ${id}`;
    }
  });
  if (evidence === undefined) return;
  host.logger.warn(
    `The metadata seems to be an older copy: ${evidence}, which it has not given out. Epochs and producer ids go on ` +
      "from beyond the logs'. Topics, settings and ACLs are as in that copy, so check them.",
  );
  await metadata.change((image) => leapBeyond(image, seen));
}
