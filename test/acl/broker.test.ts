import { execFileSync } from "node:child_process";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { silentLogger } from "../../src/base/logger.ts";
import { Broker } from "../../src/broker/broker.ts";
import { loadConfig } from "../../src/config/load.ts";
import { realHost } from "../../src/host/host.ts";
import { startBroker } from "../../src/index.ts";
import { creationOf, numberedFilter } from "../../src/protocol/acls.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { readAssignment, readSubscribedTopics } from "../../src/protocol/groups/consumer-protocol.ts";
import { ConsumerGroupHeartbeat } from "../../src/protocol/messages/consumer-group-heartbeat.ts";
import { CreateAcls } from "../../src/protocol/messages/create-acls.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { DescribeAcls } from "../../src/protocol/messages/describe-acls.ts";
import { DescribeGroups } from "../../src/protocol/messages/describe-groups.ts";
import { DescribeTransactions } from "../../src/protocol/messages/describe-transactions.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { JoinGroup } from "../../src/protocol/messages/join-group.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { SyncGroup } from "../../src/protocol/messages/sync-group.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import {
  assignment,
  consumerBeat,
  consumerJoin,
  joinRequest,
  protocol,
  subscription,
  syncRequest,
} from "../groups/requests.ts";
import { tlsSettings } from "../support/certificates.ts";
import { temporaryFolder } from "../support/folder.ts";
import { append, fetchBody, produceBody, read } from "../support/records.ts";
import { requestFrame, splitAddress, WireClient } from "../support/wire-client.ts";
import { setScene } from "./scene.ts";
import { acl, AUTHORIZER, eventually, Site, startSite } from "./site.ts";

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

describe.each(["secret", "missing"])(
  "a classic member does not learn by a consumer group whether %s exists",
  (name) => {
    async function openGroup() {
      const { site } = await startSite();
      for (const topic of ["open", "secret"]) await site.createTopic(topic);
      await site.grant("allow alice read group g", "allow alice read topic open");
      const alice = await site.as("alice");
      await alice.call(FindCoordinator, 4, { coordinatorKeys: ["g"] });
      return {
        alice,
        join: (topic: string) =>
          alice.call(
            JoinGroup,
            3,
            joinRequest("g", { protocolType: "consumer", protocols: [protocol(subscription([topic]))] }),
          ),
        joinAsConsumer: () => alice.call(ConsumerGroupHeartbeat, 1, consumerJoin("g", "member", ["open"])),
        allow: () => site.grant(`allow alice describe topic ${name}`),
      };
    }

    test("when it joins one", async () => {
      const { join, joinAsConsumer, allow } = await openGroup();
      expect((await joinAsConsumer()).error).toBe(0);
      expect((await join(name)).error).toBe(DENIED);
      await allow();
      expect((await join(name)).error).toBe(0);
    });

    test.each(["subscription", "assignment"])("when its group becomes one, with the topic in its %s", async (place) => {
      const { alice, join, joinAsConsumer, allow } = await openGroup();
      const { memberId, generationId } = await join(place === "subscription" ? name : "open");
      const assignments = { [memberId]: assignment(place === "assignment" ? { [name]: [0] } : {}) };
      await alice.call(SyncGroup, 3, syncRequest({ groupId: "g", memberId, generationId }, assignments));
      expect((await joinAsConsumer()).error).toBe(DENIED);
      await allow();
      expect((await joinAsConsumer()).error).toBe(0);
    });
  },
);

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
  const dataDir = temporaryFolder();
  const first = await startSite(dataDir);
  for (const name of ["a", "b"]) await first.site.createTopic(name);
  await first.site.grant("allow alice read topic a", "allow alice read topic b");
  await first.site.revoke("allow alice read topic b");
  await first.broker.stop();
  const alice = await (await startSite(dataDir)).site.as("alice");
  expect([(await read(alice, "a")).error, (await read(alice, "b")).error]).toEqual([0, DENIED]);
});

test("a denial by address holds for a client that has reset its connection before it is accepted", async () => {
  const broker = await startBroker({ config: { ...AUTHORIZER, "allow.everyone.if.no.acl.found": true } });
  onTestFinished(broker.stop);
  const client = await WireClient.connect(broker.bootstrap);
  onTestFinished(() => client.close());
  await client.call(CreateTopics, 7, { topics: ["guarded", "open"].map(newTopic), validateOnly: false });
  const acls = [acl("allow * all topic guarded"), acl("deny * write topic guarded", "127.0.0.1")];
  await client.call(CreateAcls, 3, { creations: acls.map(creationOf) });
  const topicData = ["guarded", "open"].flatMap((name) => produceBody(name, batch()).topicData);
  const frame = requestFrame(Produce, 9, { acks: 1, timeoutMs: 30_000, topicData });
  // The broker shares this thread, so it hears of the connection only after the other process has ended.
  const script = `const socket = net.connect(${splitAddress(broker.bootstrap).port}, "127.0.0.1", () =>
    socket.write(Buffer.from("${frame.toString("hex")}", "hex"), () => socket.resetAndDestroy()))`;
  execFileSync(process.execPath, ["-e", script]);
  await eventually(async () => expect((await read(client, "open")).highWatermark).toBe(1));
  expect((await read(client, "guarded")).highWatermark).toBe(0);
});

test.each([1, 3])("a long list of ACLs in version %i is whole, by pattern, and of one moment", async (version) => {
  const { site } = await startSite();
  const lines = Array.from({ length: 10_000 }, (_, i) => `allow user${i} read topic ${i % 2 ? "shared" : `t${i}`}`);
  await site.grant(...lines);
  const [lister, changer] = [await site.asAdmin(), await site.asAdmin()];
  const listing = lister.call(DescribeAcls, version, numberedFilter({}));
  const pair = ["allow late read topic t0", "allow late read topic z"];
  await changer.call(CreateAcls, 3, { creations: pair.map((line) => creationOf(acl(line))) });
  const { resources } = await listing;
  const listed = resources.flatMap(({ resourceName, acls }) =>
    acls.map(({ principal }) => `allow ${principal.slice("User:".length)} read topic ${resourceName}`),
  );
  expect(listed.sort()).toEqual([...lines, ...(listed.includes(pair[0]!) ? pair : [])].sort());
  expect(resources.filter(({ resourceName }) => resourceName === "shared")).toHaveLength(1);
});

test("a refused change of a broker's settings does not reload its key stores", async () => {
  const site = await Site.plan();
  const overrides = {
    ...site.settings,
    ...tlsSettings("broker"),
    listeners: `${site.settings.listeners},SSL://127.0.0.1:0`,
  };
  const broker = await Broker.start(realHost(silentLogger), loadConfig({ overrides, dataDir: temporaryFolder() }));
  onTestFinished(() => site.hangUp().then(() => broker.stop()));
  const refresh = vi.spyOn(broker.inside.services.tls!, "refresh");
  const request = { resources: [{ resourceType: 4, resourceName: "1", configs: [] }], validateOnly: false };
  await (await site.as("alice")).call(IncrementalAlterConfigs, 1, request);
  // The keeper's own polls give an argument.
  expect(refresh).not.toHaveBeenCalledWith();
  await (await site.asAdmin()).call(IncrementalAlterConfigs, 1, request);
  expect(refresh).toHaveBeenCalledWith();
});
