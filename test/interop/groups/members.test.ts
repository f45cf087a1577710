import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { ListGroups } from "../../../src/protocol/messages/list-groups.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { buildMembers, LIBRARIES } from "./members.ts";
import { PARTITIONS, startSite, TOPIC } from "./site.ts";

const GROUP = "readers";
const PATIENCE = { timeout: 40_000, interval: 100 };

beforeAll(buildMembers);

async function startGroup(library: keyof typeof LIBRARIES) {
  const [site, program] = await Promise.all([startSite(), LIBRARIES[library]()]);
  onTestFinished(async () => {
    await program.stop();
    await site.stop();
  });
  const names = new Set<string>();

  /** The members share the partitions evenly, read what is new and commit it, in a stable group of that type. */
  async function settle(groupType: string) {
    const rounds = await site.write();
    await vi.waitFor(async () => {
      const { owners, seen } = await program.ask("look");
      const shares = [...names].map((name) => Object.values(owners).filter((owner) => owner === name).length);
      expect(shares, program.warnings).toEqual([...names].map(() => PARTITIONS / names.size));
      expect(seen).toBe(rounds * PARTITIONS);
      expect((await site.call(ListGroups, 5, {})).groups).toMatchObject([{ groupType, groupState: "Stable" }]);
      const { topics } = await site.call(OffsetFetch, 7, { groupId: GROUP, topics: null });
      expect(topics[0]?.partitions.map(({ committedOffset }) => committedOffset)).toEqual(
        Array(PARTITIONS).fill(rounds),
      );
    }, PATIENCE);
    expect((await program.ask("look")).conflicts).toEqual([]);
  }

  return {
    site,
    settle,
    async join(name: string, protocol: string) {
      names.add(name);
      await program.ask("join", { name, bootstrap: site.bootstrap, group: GROUP, topic: TOPIC, protocol });
    },
    async leave(name: string) {
      names.delete(name);
      await program.ask("leave", { name });
    },
  };
}

test.each([
  ["Java", "eager"],
  ["Java", "consumer"],
  ["librdkafka", "eager"],
  ["librdkafka", "consumer"],
  ["franz-go", "cooperative"],
  ["Sarama", "eager"],
] as const)("%s, %s: joins, leaves and a killed broker give no partition two owners", async (library, protocol) => {
  const group = await startGroup(library);
  const type = protocol === "consumer" ? "consumer" : "classic";
  await group.join("a", protocol);
  await group.settle(type);
  await group.join("b", protocol);
  await group.join("c", protocol);
  await group.settle(type);
  await group.site.killAndRestart();
  await group.settle(type);
  await group.leave("a");
  await group.settle(type);
  await group.join("d", protocol);
  await group.site.killAndRestart();
  await group.settle(type);
});

test.each([
  ["Java", "eager"],
  ["Java", "cooperative"],
  ["librdkafka", "cooperative"],
] as const)("%s, %s: a live group moves to the consumer protocol and back", async (library, classic) => {
  const group = await startGroup(library);
  await group.join("a", classic);
  await group.join("b", classic);
  await group.settle("classic");
  await group.join("c", "consumer");
  await group.settle("consumer");
  await group.site.killAndRestart();
  await group.leave("a");
  await group.settle("consumer");
  await group.join("d", classic);
  await group.settle("consumer");
  await group.leave("c");
  await group.settle("classic");
});
