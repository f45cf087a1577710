// Groups on a whole broker with a simulated disk: what a reply promises, and the runtime's ways of failing.
import { expect, test } from "vitest";
import { partitionFor } from "../../src/coordination/coordinator.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { ConsumerGroupHeartbeat } from "../../src/protocol/messages/consumer-group-heartbeat.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteGroups } from "../../src/protocol/messages/delete-groups.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { JoinGroup } from "../../src/protocol/messages/join-group.ts";
import { ListGroups } from "../../src/protocol/messages/list-groups.ts";
import { OffsetCommit } from "../../src/protocol/messages/offset-commit.ts";
import { OffsetFetch } from "../../src/protocol/messages/offset-fetch.ts";
import { SyncGroup } from "../../src/protocol/messages/sync-group.ts";
import { slowClock } from "../metadata/fixtures.ts";
import { Site } from "../simulation/workload/site.ts";
import { simulate } from "../simulation/world/world.ts";
import {
  commitRequest,
  consumerBeat,
  consumerJoin,
  joinRequest,
  protocol,
  subscription,
  syncRequest,
} from "./requests.ts";

const groupId = "g";

function onBroker(
  settings: Record<string, number>,
  story: (site: Site, topic: { name: string; id: string }) => Promise<void>,
) {
  return simulate(1, async (world) => {
    const site = new Site(world, { "offsets.topic.num.partitions": 2, ...settings });
    await site.start();
    const request = {
      topics: [{ name: "t", numPartitions: 100, replicationFactor: 1, assignments: [], configs: [] }],
      validateOnly: false,
    };
    const { topics } = await site.client.call(CreateTopics, 7, request);
    await site.client.call(FindCoordinator, 0, { key: groupId });
    await story(site, { name: "t", id: topics[0]!.topicId });
  });
}

/** The site's own restart would audit the topics, which it did not create. */
async function cutPower(site: Site) {
  site.machine.crash("power-cut");
  site.catalog.reconcile = async () => {};
  await site.start();
}

const commit = async (site: Site, ...args: Parameters<typeof commitRequest>) =>
  (await site.client.call(OffsetCommit, 9, commitRequest(...args))).topics[0]!.partitions[0]!.error;
const committed = async (site: Site) =>
  (await site.client.call(OffsetFetch, 7, { groupId, topics: null })).topics.flatMap(({ partitions }) =>
    partitions.map((p) => p.committedOffset),
  );

test("a group id has the partition that Kafka gives it", () => {
  expect(["g", "polygenelubricants"].map((id) => partitionFor(id, 50))).toEqual([3, 0]);
});

test("what was answered survives a power cut, and the first request after it is served", () =>
  onBroker({}, async (site, topic) => {
    const errors = await Promise.all([1, 2, 3].map((offset) => commit(site, { groupId }, topic, { 0: offset })));
    expect(errors).toEqual([0, 0, 0]);
    const { memberId } = await site.client.call(JoinGroup, 0, joinRequest("classic"));
    const member = { groupId: "classic", memberId, generationId: 1 };
    await site.client.call(SyncGroup, 0, syncRequest(member, { [memberId]: Buffer.from("mine") }));
    const configs = [{ name: "consumer.heartbeat.interval.ms", configOperation: 0, value: "6000" }];
    await site.client.call(IncrementalAlterConfigs, 1, {
      resources: [{ resourceType: 32, resourceName: "new", configs }],
      validateOnly: false,
    });
    const { memberEpoch } = await site.client.call(ConsumerGroupHeartbeat, 1, consumerJoin("new", "a", ["t"]));

    await cutPower(site);
    expect(await committed(site)).toEqual([3]);
    expect((await site.client.call(SyncGroup, 0, syncRequest(member))).assignment).toEqual(Buffer.from("mine"));
    const reply = await site.client.call(ConsumerGroupHeartbeat, 1, consumerBeat("new", "a", memberEpoch));
    expect(reply).toMatchObject({ error: 0, memberEpoch, heartbeatIntervalMs: 6000 });
  }));

test("a commit whose partition is lost before its sync gets NOT_COORDINATOR", () =>
  onBroker({}, async (site, topic) => {
    expect(await commit(site, { groupId }, topic, { 0: 1 })).toBe(Errors.NONE);
    site.machine.drive.fault = ({ kind }) => (/sync/i.test(kind) ? "EIO" : undefined);
    expect(await commit(site, { groupId }, topic, { 0: 2 })).toBe(Errors.NOT_COORDINATOR);
  }));

test("a join that waits is told when the offsets topic goes", () =>
  onBroker({ "group.initial.rebalance.delay.ms": 60_000 }, async (site) => {
    const waiting = site.connect().call(JoinGroup, 1, joinRequest(groupId));
    while ((await site.client.call(ListGroups, 0, {})).groups.length === 0);
    await site.client.call(DeleteTopics, 5, { topicNames: ["__consumer_offsets"], timeoutMs: 1000 });
    expect((await waiting).error).toBe(Errors.NOT_COORDINATOR);
  }));

test("a commit must fit in one batch, but a group of any size can be deleted", () =>
  onBroker({ "message.max.bytes": 1000 }, async (site, topic) => {
    const indexes = [...Array(100).keys()];
    expect(await commit(site, { groupId }, topic, indexes)).toBe(Errors.INVALID_COMMIT_OFFSET_SIZE);
    expect(await committed(site)).toEqual([]);
    await Promise.all(indexes.map((index) => commit(site, { groupId }, topic, { [index]: index })));
    expect(await committed(site)).toEqual(indexes);
    expect((await site.client.call(DeleteGroups, 2, { groupsNames: [groupId] })).results).toMatchObject([{ error: 0 }]);
    await cutPower(site);
    expect((await site.client.call(ListGroups, 0, {})).groups).toEqual([]);
  }));

test("a small commit whose records would take gigabytes is refused", () =>
  onBroker({}, async (site, topic) => {
    const request = commitRequest({ groupId: "g".repeat(32_000) }, topic, { 0: 1 }, "");
    request.topics[0]!.partitions = Array(200_000).fill(request.topics[0]!.partitions[0]);
    const { topics } = await site.client.call(OffsetCommit, 9, request);
    expect(new Set(topics[0]!.partitions.map(({ error }) => error))).toEqual(
      new Set([Errors.INVALID_COMMIT_OFFSET_SIZE]),
    );
    expect(await commit(site, { groupId }, topic, { 0: 1 })).toBe(Errors.NONE);
  }));

test("the last consumer member can leave, though the rest would not fit in a classic group's record", () =>
  onBroker({ "message.max.bytes": 3000 }, async (site) => {
    await site.client.call(ConsumerGroupHeartbeat, 1, consumerJoin(groupId, "a", ["t"]));
    const classic = { protocolType: "consumer", protocols: [protocol(subscription(["x".repeat(600)]))] };
    for (let i = 0; i < 6; i++) {
      expect((await site.client.call(JoinGroup, 1, joinRequest(groupId, classic))).error).toBe(Errors.NONE);
    }
    expect((await site.client.call(ConsumerGroupHeartbeat, 1, consumerBeat(groupId, "a", -1))).error).toBe(Errors.NONE);
    expect((await site.client.call(ListGroups, 5, {})).groups).toMatchObject([{ groupType: "consumer" }]);
  }));

test("a load that pauses within batches ends with the last offsets", () =>
  onBroker({}, async (site, topic) => {
    const everywhere = (offset: number) => Array.from({ length: 100 }, (_, index) => offset + index);
    for (const offset of [0, 1000]) await commit(site, { groupId }, topic, everywhere(offset));
    const boot = site.machine.boot.bind(site.machine);
    site.machine.boot = () => {
      const host = boot();
      return { ...host, clock: slowClock(host.clock) };
    };
    await cutPower(site);
    expect(await committed(site)).toEqual(everywhere(1000));
  }));
