import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { within } from "../../../src/base/key-value.ts";
import { say, wordsIn } from "../../metadata/shared/rig.ts";
import { connect, etcdForTest, openMetadata } from "./rig.ts";

test.each([
  ["leader", "SIGKILL", {}],
  ["leader", "SIGSTOP", {}],
  ["leader", "SIGSTOP", { tls: true, auth: true }],
  ["follower", "SIGKILL", {}],
  ["follower", "SIGSTOP", {}],
] as const)("leases, changes and watches outlive the %s's %s, with %j", async (role, signal, security) => {
  const etcd = await etcdForTest({ members: 3, ...security });
  const lost = ((await etcd.leader()) + (role === "leader" ? 0 : 1)) % 3;
  const from = (first: number) => ({
    ...etcd.config,
    "etcd.endpoints": [0, 1, 2].map((i) => etcd.members[(first + i) % 3]!.url).join(),
  });
  const brokers = [await openMetadata(from(lost)), await openMetadata(from(lost + 1))];
  const lapses: number[] = [];
  for (const [nodeId, { leases }] of brokers.entries()) await leases.hold(nodeId, 1);
  for (const [nodeId, { leases }] of brokers.entries()) {
    leases.subscribe(() => (leases.isHeld && leases.holders.length === 2) || lapses.push(nodeId));
  }
  const watcher = await connect(from(lost));
  onTestFinished(() => watcher.close());
  let notices = 0;
  watcher.watch(within("/tailrace/watched"), () => notices++);
  await vi.waitUntil(() => notices > 0, 5000);

  process.kill(etcd.members[lost]!.pid, signal);
  await Promise.all([
    brokers[0]!.change(say("a")),
    brokers[1]!.change(say("b")),
    vi.waitFor(() => watcher.read([within("/tailrace/watched")]), 10_000),
  ]);
  await sleep(6000);
  expect(lapses).toEqual([]);
  for (const broker of brokers) expect(wordsIn(broker).toSorted()).toEqual(["a", "b"]);
  const before = notices;
  await etcd.ctl(["put", "/tailrace/watched/key", "value"], (lost + 1) % 3);
  await vi.waitUntil(() => notices > before, 5000);
});

test("a member without a quorum confirms nothing, and brokers go on when the quorum is back", async () => {
  const etcd = await etcdForTest({ members: 3 });
  const left = await etcd.leader();
  const others = etcd.members.filter((_, index) => index !== left);
  const metadata = await openMetadata({ "etcd.endpoints": etcd.members[left]!.url });
  await metadata.leases.hold(1, 1);
  await Promise.all(others.map((member) => member.kill()));
  const change = metadata.change(say("once"));
  await vi.waitUntil(() => !metadata.leases.isHeld && !metadata.leases.mayFence, 10_000);
  expect(wordsIn(metadata)).toEqual([]);
  await Promise.all(others.map((member) => member.start()));
  await change;
  expect(wordsIn(metadata)).toEqual(["once"]);
  await vi.waitUntil(() => metadata.leases.isHeld, 10_000);
});

test("a member that is cut off from its quorum is passed over", async () => {
  const [stranded, sound] = await Promise.all([etcdForTest({ members: 3 }), etcdForTest()]);
  await Promise.all(stranded.members.slice(1).map((member) => member.kill()));
  const metadata = await openMetadata({ "etcd.endpoints": `${stranded.members[0]!.url},${sound.endpoints}` });
  await metadata.leases.hold(1, 1);
  await metadata.change(say("word"));
  expect([wordsIn(metadata), metadata.warnings]).toEqual([["word"], []]);
});
