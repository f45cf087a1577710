import { expect, vi } from "vitest";
import { FindCoordinator } from "../../../../src/protocol/messages/find-coordinator.ts";
import { Metadata } from "../../../../src/protocol/messages/metadata.ts";
import { Produce } from "../../../../src/protocol/messages/produce.ts";
import { batchOf, produceRequest, TIMEOUT_MS } from "../requests.ts";
import { scenario } from "../scenario.ts";

const GROUP = 0;

export default [
  scenario(FindCoordinator, "groups", async (peer, v) => {
    // Kafka has no coordinator to name until the first such request has made it create the offsets topic.
    await vi.waitFor(async () => {
      const { coordinators } = await peer.call(FindCoordinator, { keyType: GROUP, coordinatorKeys: ["first"] });
      expect(coordinators).toMatchObject([{ error: 0 }]);
    }, TIMEOUT_MS);
    const ask = (label: string, keyType: number, ...coordinatorKeys: string[]) =>
      peer.ask(label, FindCoordinator, v, { keyType, key: coordinatorKeys[0], coordinatorKeys });
    await ask("one", GROUP, "a");
    await ask("several, and one twice", GROUP, "b", "é", "b");
    await ask("an empty id", GROUP, "");
    await ask("none", GROUP);
    await ask("an unknown key type", 9, "a");

    await peer.settle();
    const name = "__consumer_offsets";
    const { topics } = (await peer.ask("the offsets topic", Metadata, 12, { topics: [{ name }] }))!;
    await peer.ask("writing to it", Produce, 12, produceRequest({ name, id: topics[0]!.topicId }, batchOf(1)));
  }),
];
