// Kafka answers an admin request when its controller has committed the change, and its broker applies it later.
import { setTimeout as sleep } from "node:timers/promises";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { DescribeConfigs } from "../../../src/protocol/messages/describe-configs.ts";
import { IncrementalAlterConfigs } from "../../../src/protocol/messages/incremental-alter-configs.ts";
import { WireClient } from "../../support/wire-client.ts";
import { Resource } from "./requests.ts";

const MARKER = { resourceType: Resource.TOPIC, resourceName: "marker" };
const SETTING = "retention.bytes";

/** Returns a function that waits until the broker has applied every change made before the call. */
export async function kafkaSettler(bootstrap: string): Promise<() => Promise<void>> {
  const client = await WireClient.connect(bootstrap);
  const topics = [{ name: MARKER.resourceName, numPartitions: 1, replicationFactor: 1, assignments: [], configs: [] }];
  await client.call(CreateTopics, 7, { topics, validateOnly: false });
  let mark = Date.now();

  async function passMark(): Promise<void> {
    const value = String(++mark);
    const configs = [{ name: SETTING, configOperation: 0, value }];
    await client.call(IncrementalAlterConfigs, 1, { resources: [{ ...MARKER, configs }], validateOnly: false });
    const query = { resources: [{ ...MARKER, configurationKeys: [SETTING] }], includeSynonyms: false };
    while ((await client.call(DescribeConfigs, 4, query)).results[0]!.configs[0]?.value !== value) await sleep(1);
  }

  // A mark shows as the broker starts to apply it, so only the second one proves that all before the first is done.
  // Callers that arrive during a round share the next one.
  let running = Promise.resolve();
  let next: Promise<void> | undefined;
  return () =>
    (next ??= running = running.then(async () => {
      next = undefined;
      await passMark();
      await passMark();
    }));
}
