import type { Uuid } from "../base/uuid.ts";
import { asStartError } from "../log/directory/data-directory.ts";
import type { LogSpec, LogStore, Recovered } from "../log/log-store.ts";
import type { RecoveryProgress } from "../log/recovery/recovery-progress.ts";
import type { HostedTopics } from "./hosted-topics.ts";
import type { ReplicationWorld } from "./world.ts";

/** Opens the logs that the metadata places in each directory. One that fails goes offline; if all do, this throws. */
export async function recoverStores(
  { stores, config, metadata, nodeId }: ReplicationWorld,
  topics: HostedTopics,
  progress: RecoveryProgress,
  isRejoining: boolean,
): Promise<(Recovered & { store: LogStore })[]> {
  const isGone = (topicId: Uuid, partition: number): boolean =>
    isRejoining && metadata.image.directories.of(topicId, nodeId)[partition] === undefined;
  const recover = (store: LogStore): Promise<Recovered> => {
    const specs: LogSpec[] = [];
    for (const { image, directoryIds } of topics.byId.values()) {
      const settings = config.topic(image.configs);
      directoryIds.forEach((directoryId, partition) => {
        if (directoryId === store.id) specs.push({ id: { topic: image.name, topicId: image.id, partition }, settings });
      });
    }
    progress.logCount += specs.length;
    return store.recover(specs, progress, isGone).catch((error: unknown) => {
      throw asStartError(store.path, error);
    });
  };
  const online = stores.online();
  const outcomes = await Promise.allSettled(online.map(recover));
  const [first] = outcomes;
  if (first?.status === "rejected" && outcomes.every(({ status }) => status === "rejected")) throw first.reason;
  return outcomes.map((outcome, i) => {
    const store = online[i]!;
    if (outcome.status === "fulfilled") return { store, ...outcome.value };
    store.health.goOffline(outcome.reason);
    return { store, logs: [], otherNames: [] };
  });
}
