import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { readAssignment, readSubscribedTopics } from "../../src/protocol/groups/consumer-protocol.ts";
import { ConsumerGroupHeartbeat } from "../../src/protocol/messages/consumer-group-heartbeat.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { DescribeGroups } from "../../src/protocol/messages/describe-groups.ts";
import { DescribeTransactions } from "../../src/protocol/messages/describe-transactions.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { consumerBeat, consumerJoin } from "../groups/requests.ts";
import { append, fetchBody, produceBody, read } from "../support/records.ts";
import type { WireClient } from "../support/wire-client.ts";
import { setScene } from "./scene.ts";
import { eventually, type Site, startSite } from "./site.ts";

const DENIED = Errors.TOPIC_AUTHORIZATION_FAILED;
const batch = (options = {}) => buildBatch([{ value: "v" }], options);
const newTopic = (name: string) => ({ name, numPartitions: 1, replicationFactor: 1, assignments: [], configs: [] });

async function topicNames(site: Site) {
  return (await (await site.asAdmin()).call(Metadata, 12, { topics: null })).topics.map(({ name }) => name);
}

describe("fetch sessions", () => {
  async function openSession() {
    const { site } = await startSite();
    await site.createTopic("t");
    await site.grant("allow alice read topic t", "allow bob read topic t");
    const alice = await site.as("alice");
    const { sessionId } = await alice.call(Fetch, 12, { ...fetchBody("t"), sessionEpoch: 0 });
    const next = (client: WireClient, sessionEpoch: number, maxWaitMs = 0) =>
      client.call(Fetch, 12, { ...fetchBody("t", { maxWaitMs }), topics: [], sessionId, sessionEpoch });
    return { site, alice, next };
  }

  test("one hears of a lost right although its partition is idle, and goes on once it is back", async () => {
    const { site, alice, next } = await openSession();
    expect((await next(alice, 1)).responses).toEqual([]);
    await site.revoke("allow alice read topic t");
    expect((await next(alice, 2)).responses).toMatchObject([{ partitions: [{ error: DENIED, highWatermark: -1 }] }]);
    await append(await site.asAdmin(), "t", batch());
    await site.grant("allow alice read topic t");
    expect((await next(alice, 3)).responses).toMatchObject([{ partitions: [{ error: 0, highWatermark: 1 }] }]);
  });

  test("a fetch that is waiting gets nothing that is written after the right is lost", async () => {
    const { site, alice, next } = await openSession();
    const waiting = next(alice, 1, 30_000);
    await site.revoke("allow alice read topic t");
    await append(await site.asAdmin(), "t", batch());
    const [partition] = (await waiting).responses[0]!.partitions;
    expect([partition!.error, partition!.records!.length]).toEqual([DENIED, 0]);
  });

  test("another principal can neither use one nor end it", async () => {
    const { site, alice, next } = await openSession();
    const bob = await site.as("bob");
    expect((await next(bob, 1)).error).toBe(Errors.FETCH_SESSION_ID_NOT_FOUND);
    await next(bob, -1);
    expect((await next(alice, 1)).error).toBe(0);
  });
});

test("a pattern matches what all its members may describe, and follows the ACLs", async () => {
  const { site } = await startSite();
  const [a, b] = [await site.createTopic("a"), await site.createTopic("b")];
  await site.grant("allow * read group g", "allow * describe topic a");
  const member = async (user: string) => {
    const client = await site.as(user);
    await client.call(FindCoordinator, 4, { coordinatorKeys: ["g"] });
    let request: object = consumerJoin("g", user, null, { subscribedTopicRegex: ".*" });
    let held: { topicId: string }[] = [];
    return async () => {
      const { error, memberEpoch, assignment } = await client.call(ConsumerGroupHeartbeat, 1, request as never);
      expect(error).toBe(0);
      held = assignment?.topicPartitions ?? held;
      request = consumerBeat("g", user, memberEpoch, { topicPartitions: held });
      return held.map(({ topicId }) => topicId);
    };
  };
  const alice = await member("alice");
  await eventually(async () => expect(await alice()).toEqual([a.id]));
  await site.grant("allow alice describe topic b");
  await eventually(async () => expect(await alice()).toContain(b.id));
  const bob = await member("bob");
  await eventually(async () => {
    const ofBob = await bob();
    if (ofBob.includes(b.id)) expect.soft(ofBob).not.toContain(b.id);
    expect([...ofBob, ...(await alice())]).toEqual([a.id]);
  });
});

test("a classic group is described without its hidden topics", async () => {
  const { site } = await startSite();
  await setScene(site);
  const { groups } = await (await site.as("watcher")).call(DescribeGroups, 5, { groups: ["open-classic"] });
  const { memberMetadata, memberAssignment } = groups[0]!.members[0]!;
  expect(readSubscribedTopics(memberMetadata)).toEqual(["open"]);
  expect(readAssignment(memberAssignment)!.assigned).toEqual([{ topic: "open", partitions: [0] }]);
});

test("no topic comes into being for a user who may not create it", async () => {
  const { site } = await startSite();
  await site.grant("allow * describe topic *", "allow alice create topic a*", "allow bob create cluster");
  const ask = async (user: string, ...names: string[]) =>
    (await site.as(user)).call(Metadata, 12, { topics: names.map((name) => ({ name })) });
  expect((await ask("alice", "a1", "b1")).topics).toMatchObject([{ error: 0 }, { error: DENIED }]);
  await ask("bob", "b2");
  await (await site.as("bob")).call(FindCoordinator, 4, { coordinatorKeys: ["g"] });
  expect(await topicNames(site)).toEqual(["a1", "b2"]);
});

test("creation and deletion reveal no more than the user may describe", async () => {
  const { site } = await startSite();
  await site.createTopic("hidden.name");
  await site.grant("allow alice create topic *", "allow alice delete topic mine");
  const alice = await site.as("alice");
  const { topics } = await alice.call(CreateTopics, 7, {
    topics: ["hidden_name", "mine"].map(newTopic),
    validateOnly: false,
  });
  expect(topics[0]!.errorMessage).toContain("another topic");
  expect(topics[1]).toMatchObject({ error: 0, topicConfigError: DENIED, configs: [] });
  await alice.call(DeleteTopics, 5, { topicNames: ["hidden.name", "mine"], timeoutMs: 1000 });
  expect(await topicNames(site)).toEqual(["hidden.name"]);
});

test("a refused write is not stored, joins no transaction, and with acks=0 closes the connection", async () => {
  const { site } = await startSite();
  for (const name of ["a", "b"]) await site.createTopic(name);
  await site.grant("allow alice write topic a", "allow alice write transactional-id x");
  const [alice, admin] = [await site.as("alice"), await site.asAdmin()];
  await alice.call(FindCoordinator, 4, { keyType: 1, coordinatorKeys: ["x"] });
  const { producerId, producerEpoch } = await alice.call(InitProducerId, 5, {
    transactionalId: "x",
    transactionTimeoutMs: 60_000,
  });
  const records = batch({ producerId, producerEpoch, baseSequence: 0, transactional: true });
  const topicData = ["a", "b"].flatMap((name) => produceBody(name, records).topicData);
  const { responses } = await alice.call(Produce, 12, { transactionalId: "x", acks: -1, timeoutMs: 30_000, topicData });
  expect(responses.map((it) => it.partitionResponses[0]!.error)).toEqual([0, DENIED]);
  const { transactionStates } = await admin.call(DescribeTransactions, 0, { transactionalIds: ["x"] });
  expect(transactionStates[0]!.topics).toEqual([{ topic: "a", partitions: [0] }]);
  alice.send(Produce, 12, produceBody("b", batch(), { acks: 0 }));
  await alice.closed;
  expect((await read(admin, "b")).highWatermark).toBe(0);
});

test("ACLs are in force from the first request after a restart", async () => {
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-acl-"));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  const first = await startSite(dataDir);
  for (const name of ["a", "b"]) await first.site.createTopic(name);
  await first.site.grant("allow alice read topic a", "allow alice read topic b");
  await first.site.revoke("allow alice read topic b");
  await first.broker.stop();
  const alice = await (await startSite(dataDir)).site.as("alice");
  expect([(await read(alice, "a")).error, (await read(alice, "b")).error]).toEqual([0, DENIED]);
});
