// A broker for one test, and short ways to ask it about topics.
import { onTestFinished } from "vitest";
import { ZERO_UUID } from "../../src/base/uuid.ts";
import { startBroker } from "../../src/index.ts";
import type { NewTopic } from "../../src/metadata/topic-creation.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { WireClient } from "../support/wire-client.ts";

export async function connectToNewBroker(options: Parameters<typeof startBroker>[0] = {}) {
  const broker = await startBroker({ port: 0, ...options });
  const client = await WireClient.connect(broker.bootstrap);
  let stopped: Promise<void> | undefined;
  const stop = () => (stopped ??= client.close().then(() => broker.stop()));
  onTestFinished(stop);
  return {
    client,
    stop,
    bootstrap: broker.bootstrap,
    create: async (...topics: NewTopic[]) =>
      (await client.call(CreateTopics, 7, { topics, validateOnly: false })).topics,
    /** The partition count of every topic. */
    counts: async () => {
      const { topics } = await client.call(Metadata, 13, { topics: null });
      return Object.fromEntries(topics.map(({ name, partitions }) => [name, partitions.length]));
    },
  };
}

export const named = (...names: string[]) => names.map((name) => ({ name, topicId: ZERO_UUID }));

export function versionsOf({ minVersion, maxVersion }: { minVersion: number; maxVersion: number }): number[] {
  return Array.from({ length: maxVersion - minVersion + 1 }, (_, i) => minVersion + i);
}
