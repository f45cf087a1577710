// The longest that one piece of work keeps a broker's event loop from everything else.
import { randomUUID } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { entryOf } from "../../src/base/maps.ts";
import { metadataFolder } from "../../src/broker/directories.ts";
import { metadataLogPath } from "../../src/metadata/file-store.ts";
import { type AclCreation, creationOf } from "../../src/protocol/acls.ts";
import { ResourceType } from "../../src/protocol/config-codes.ts";
import { ConsumerGroupHeartbeat } from "../../src/protocol/messages/consumer-group-heartbeat.ts";
import { CreateAcls } from "../../src/protocol/messages/create-acls.ts";
import { DeleteAcls } from "../../src/protocol/messages/delete-acls.ts";
import { DeleteGroups } from "../../src/protocol/messages/delete-groups.ts";
import { DeleteRecords, UP_TO_HIGH_WATERMARK } from "../../src/protocol/messages/delete-records.ts";
import { DescribeAcls } from "../../src/protocol/messages/describe-acls.ts";
import { DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";
import { DescribeGroups } from "../../src/protocol/messages/describe-groups.ts";
import { DescribeLogDirs } from "../../src/protocol/messages/describe-log-dirs.ts";
import { DescribeTopicPartitions } from "../../src/protocol/messages/describe-topic-partitions.ts";
import { ElectLeaders } from "../../src/protocol/messages/elect-leaders.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { ListGroups } from "../../src/protocol/messages/list-groups.ts";
import { ListOffsets, OffsetQuery } from "../../src/protocol/messages/list-offsets.ts";
import { ListPartitionReassignments } from "../../src/protocol/messages/list-partition-reassignments.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { OffsetFetch } from "../../src/protocol/messages/offset-fetch.ts";
import { consumerBeat, consumerJoin } from "../../test/groups/requests.ts";
import { timeProduce } from "../generator/probes.ts";
import { Crowd, GROUP_IDS, MANY, namesOf, TIMEOUT_MS, WIDE_GROUP } from "../holds/crowd.ts";
import { longestHold, takeFigures, WATCHED } from "../holds/watching.ts";
import type { Server } from "../runner/servers.ts";
import type { Setup } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { until } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

const GUARDED: Setup = {
  ...WATCHED,
  name: "Tailrace with 90,000 ACLs",
  brokerSettings: {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
  },
};

const ANY = 1;
const ANY_ACL = {
  resourceTypeFilter: ANY,
  resourceNameFilter: null,
  patternTypeFilter: ANY,
  principalFilter: null,
  hostFilter: null,
  operation: ANY,
  permissionType: ANY,
};
const SPARE_PRINCIPAL = "User:spare";
const MEMBER_COUNT = 10;

type Watch = (work: () => Promise<unknown>) => Promise<Figures>;

export const holds: Suite = {
  name: "holds",
  title: "Holds of a lone broker's event loop, with 10,000 topics and 10,000 groups",
  cold: true,
  metrics: {
    holdMs: { title: "Longest hold, ms", showsRange: true, atMost: 20 },
    clockMs: { title: "With waits for a core", showsRange: true },
  },
  loads: [
    simple("one-topic", "Create, alter and delete one topic", async (crowd) => {
      const topics = await crowd.create(["one"]);
      await crowd.set(ResourceType.TOPIC, ["one"], "retention.ms", "1000000");
      await crowd.delete(topics);
    }),
    simple("broker-setting", "Change a default of all topics", async (crowd) => {
      for (const value of ["1000000000", null]) await crowd.set(ResourceType.BROKER, [""], "log.retention.ms", value);
    }),
    simple("alter-configs", "Alter all topics in one request", async (crowd) => {
      const names = crowd.topics.map(({ name }) => name);
      for (const value of ["1000000000", null]) await crowd.set(ResourceType.TOPIC, names, "retention.ms", value);
    }),
    simple("snapshot", "A metadata snapshot", snapshot),
    simple("checkpoint", "Write to every topic, and a checkpoint", async (crowd) => {
      await crowd.write();
      const partitions = [{ partitionIndex: 0, offset: UP_TO_HIGH_WATERMARK }];
      await crowd.call(DeleteRecords, { topics: [{ ...crowd.topics[0]!, partitions }], timeoutMs: TIMEOUT_MS });
    }),
    simple("metadata", "Metadata of all topics", (crowd) => crowd.call(Metadata, { topics: null })),
    simple("describe-configs", "DescribeConfigs of all topics", (crowd) => {
      const resource = { resourceType: ResourceType.TOPIC, configurationKeys: null };
      const resources = crowd.topics.map(({ name }) => ({ ...resource, resourceName: name }));
      return crowd.call(DescribeConfigs, { resources, includeSynonyms: false });
    }),
    simple("partitions", "Describe, elect and list the moves of all partitions", async (crowd) => {
      await crowd.call(DescribeTopicPartitions, { topics: [] });
      await crowd.call(ElectLeaders, { topicPartitions: null });
      await crowd.call(ListPartitionReassignments, { topics: null });
    }),
    simple("log-dirs", "DescribeLogDirs", (crowd) => crowd.call(DescribeLogDirs, { topics: null })),
    simple("list-offsets", "ListOffsets of all topics", (crowd) => {
      const partitions = [{ partitionIndex: 0, timestamp: OffsetQuery.LATEST }];
      const topics = crowd.topics.map(({ name }) => ({ name, partitions }));
      return crowd.call(ListOffsets, { replicaId: -1, topics, timeoutMs: TIMEOUT_MS });
    }),
    simple("fetch", "A full Fetch of all topics", (crowd) => {
      const partitions = [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1000 }];
      const topics = crowd.topics.slice(1).map(({ topicId }) => ({ topicId, partitions }));
      return crowd.call(Fetch, { maxWaitMs: 0, minBytes: 1, isolationLevel: 0, sessionEpoch: 0, topics });
    }),
    simple("offset-commit", "OffsetCommit for all topics", (crowd) => crowd.commit(WIDE_GROUP, crowd.topics)),
    simple("offset-fetch", "OffsetFetch of one group in all topics, and of all groups", async (crowd) => {
      for (const groupIds of [[WIDE_GROUP], GROUP_IDS]) {
        await crowd.call(OffsetFetch, { groups: groupIds.map((groupId) => ({ groupId, topics: null })) });
      }
    }),
    simple("list-groups", "ListGroups, and DescribeGroups of all", async (crowd) => {
      await crowd.call(ListGroups, {});
      await crowd.call(DescribeGroups, { groups: GROUP_IDS });
    }),
    simple("assignor", `${MEMBER_COUNT} consumers of all topics join and leave`, joinAndLeave),
    simple("scrape", "A scrape of /metrics", (crowd) => crowd.get("/metrics")),
    simple("reset-preview", "The console's preview of a reset in all topics", (crowd) =>
      crowd.get(`/api/group/preview?name=${WIDE_GROUP}`, { to: "latest" }),
    ),
    load("create-partitions", "Create 10,000 partitions under load", async (crowd, watch) => {
      const [{ name, topicId }] = crowd.topics as [Crowd["topics"][0]];
      const busy = { server: crowd.server, name, id: topicId, partitions: [0] };
      let made: Crowd["topics"] = [];
      const figures = await watch(() =>
        timeProduce(
          busy,
          crowd.create(["large"], MANY).then((topics) => (made = topics)),
        ),
      );
      await crowd.delete(made);
      return figures;
    }),
    load("create-topics", "Create 10,000 topics in one request", async (crowd, watch) => {
      let made: Crowd["topics"] = [];
      const figures = await watch(async () => (made = await crowd.create(namesOf("spare"))));
      await crowd.delete(made);
      return figures;
    }),
    load("delete-topics", "Delete 10,000 topics in one request", async (crowd, watch) => {
      const made = await crowd.create(namesOf("spare"));
      return watch(() => crowd.delete(made));
    }),
    { name: "load-offsets", title: "Load 220,000 commits", setups: [WATCHED], comparisons: [], run: loadOffsets },
    load(
      "create-acls",
      "CreateAcls of 10,000",
      async (crowd, watch) => watch(() => createSpareAcls(crowd)).finally(() => deleteSpareAcls(crowd)),
      GUARDED,
    ),
    load(
      "describe-acls",
      "DescribeAcls of 100,000",
      async (crowd, watch) => {
        await createSpareAcls(crowd);
        return watch(() => crowd.call(DescribeAcls, ANY_ACL)).finally(() => deleteSpareAcls(crowd));
      },
      GUARDED,
    ),
    load(
      "delete-acls",
      "DeleteAcls of 10,000",
      async (crowd, watch) => {
        await createSpareAcls(crowd);
        return watch(() => deleteSpareAcls(crowd));
      },
      GUARDED,
    ),
  ],
};

const crowds = new Map<Server, Promise<Crowd>>();

/** Every run leaves the broker with what it had, so all share one. */
function load(
  name: string,
  title: string,
  run: (crowd: Crowd, watch: Watch) => Promise<Figures>,
  setup = WATCHED,
): Load {
  return {
    name,
    title,
    setups: [setup],
    comparisons: [],
    async run({ servers }) {
      const server = await servers.shared(setup);
      const crowd = await entryOf(crowds, server, () => (setup === GUARDED ? withAcls(server) : withTopics(server)));
      return run(crowd, (work) => longestHold(server, work));
    },
  };
}

function simple(name: string, title: string, work: (crowd: Crowd) => Promise<unknown>): Load {
  return load(name, title, (crowd, watch) => watch(() => work(crowd)));
}

async function withTopics(server: Server): Promise<Crowd> {
  const crowd = await Crowd.connect(server);
  await crowd.addTopics();
  await crowd.write();
  await crowd.addGroups();
  // Directories are made in the background.
  await until("every partition's directory", () => readdirSync(server.logDir).length > MANY);
  return crowd;
}

async function withAcls(server: Server): Promise<Crowd> {
  const crowd = await Crowd.connect(server);
  for (const team of namesOf("team", 9)) {
    await crowd.call(CreateAcls, { creations: aclsOn(namesOf(team), (i) => `User:service-${i % 1000}`) });
  }
  return crowd;
}

function aclsOn(topics: readonly string[], principalOf: (index: number) => string): AclCreation[] {
  const right = { resourceType: "topic", patternType: "literal", operation: "read", permission: "allow" } as const;
  return topics.map((resourceName, i) => creationOf({ ...right, resourceName, principal: principalOf(i), host: "*" }));
}

function createSpareAcls(crowd: Crowd): Promise<unknown> {
  return crowd.call(CreateAcls, { creations: aclsOn(namesOf("spare"), () => SPARE_PRINCIPAL) });
}

function deleteSpareAcls(crowd: Crowd): Promise<unknown> {
  return crowd.call(DeleteAcls, { filters: [{ ...ANY_ACL, principalFilter: SPARE_PRINCIPAL }] });
}

/** Makes large, cheap changes until a snapshot has replaced the metadata's file. */
async function snapshot(crowd: Crowd): Promise<void> {
  const fileId = (): number => statSync(metadataLogPath(metadataFolder(crowd.server.logDir))).ino;
  const groupIds = ["g".repeat(30_000)];
  for (const before = fileId(); fileId() === before;) {
    for (const value of ["50000", null])
      await crowd.set(ResourceType.GROUP, groupIds, "consumer.session.timeout.ms", value);
  }
}

/** Members join one by one, each subscribed by a pattern, and report until the `uniform` assignor's shares are theirs. */
async function joinAndLeave(crowd: Crowd): Promise<void> {
  const groupId = `consumers-${randomUUID()}`;
  const members = Array.from({ length: MEMBER_COUNT }, () => ({ id: randomUUID(), epoch: 0, owned: [] as unknown[] }));
  const beat = async (member: (typeof members)[number]): Promise<void> => {
    const { id, epoch, owned } = member;
    const request =
      epoch === 0
        ? consumerJoin(groupId, id, null, { subscribedTopicRegex: "topic-.*", serverAssignor: "uniform" })
        : consumerBeat(groupId, id, epoch, { topicPartitions: owned });
    const { memberEpoch, assignment } = await crowd.call(ConsumerGroupHeartbeat, request);
    member.epoch = memberEpoch;
    member.owned = assignment?.topicPartitions ?? owned;
  };
  for (const count of [1, MEMBER_COUNT]) {
    const joined = members.slice(0, count);
    await until("the members to settle", async () => {
      for (const member of joined) await beat(member);
      return joined.every(({ owned }) => owned.length === MANY / count);
    });
  }
  for (const { id } of members) await crowd.call(ConsumerGroupHeartbeat, consumerBeat(groupId, id, -1));
  await crowd.call(DeleteGroups, { groupsNames: [groupId] });
}

/** On a broker of its own, from its first reply after a restart until it has listed its groups. */
async function loadOffsets({ servers, setup }: Trial): Promise<Figures> {
  const stopped = await servers.start(setup);
  const before = await Crowd.connect(stopped);
  await before.addTopics();
  await before.addGroups();
  for (let round = 0; round < 20; round++) await before.commit(WIDE_GROUP, before.topics);
  await stopped.stop();
  const server = await servers.start(setup, stopped.dataDir);
  await takeFigures(server);
  const { groups } = await (await Crowd.connect(server)).call(ListGroups, {});
  if (groups.length !== MANY + 1) throw new Error(`${groups.length} groups were loaded.`);
  return takeFigures(server).finally(() => server.stop());
}
