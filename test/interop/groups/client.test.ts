import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { Client, string } from "../../../src/client.ts";
import { buildMembers, LIBRARIES } from "./members.ts";
import { PARTITIONS, startSite, TOPIC } from "./site.ts";

const group = "readers";

beforeAll(buildMembers);

test.each([
  ["Java", "eager", "classic"],
  ["Java", "eager", "auto"],
  ["Java", "consumer", "auto"],
  ["librdkafka", "eager", "classic"],
  ["librdkafka", "consumer", "auto"],
] as const)("%s, %s, shares a group with our client, %s, whichever leads it", async (library, theirs, protocol) => {
  const [site, program] = await Promise.all([startSite(), LIBRARIES[library]()]);
  const { bootstrap } = site;
  const client = new Client({ bootstrap });
  onTestFinished(async () => {
    await client.close();
    await program.stop();
    await site.stop();
  });
  const seen: unknown[] = [];
  const joinOurs = () => {
    const consumer = client.consumer({ group, topics: [TOPIC], protocol, value: string });
    void (async () => {
      for await (const { value } of consumer) seen.push(value);
    })();
    return consumer;
  };
  const settle = async (ours: ReturnType<typeof joinOurs>) => {
    const rounds = await site.write();
    const check = async () => {
      const { owners, seen: seenByThem } = await program.ask("look");
      const mine = ours.positions().map(({ partition }) => partition);
      expect(mine).toHaveLength(PARTITIONS / 2);
      expect(new Set([...mine, ...Object.keys(owners).map(Number)]).size, program.warnings).toBe(PARTITIONS);
      expect(seen.length + seenByThem).toBe(rounds * PARTITIONS);
    };
    await vi.waitFor(check, { timeout: 40_000, interval: 100 });
  };

  // The first to join leads, and the lead passes to the one that stays.
  const first = joinOurs();
  await first.seek("beginning");
  await program.ask("join", { name: "peer", bootstrap, group, topic: TOPIC, protocol: theirs });
  await settle(first);
  await first.close();
  await settle(joinOurs());
});
