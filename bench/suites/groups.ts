import { KIB } from "../../src/base/bytes.ts";
import { readResponse } from "../../src/protocol/framing.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { OffsetCommit } from "../../src/protocol/messages/offset-commit.ts";
import { commitRequest } from "../../test/groups/requests.ts";
import { requestFrame, WireClient } from "../../test/support/wire-client.ts";
import { Connection } from "../generator/connection.ts";
import { type Member, MEMBERS, settle, untilCoordinated } from "../generator/members.ts";
import { ask, type Server } from "../runner/servers.ts";
import { KAFKA, KAFKA_FLUSHING, type Settings, type Setup, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import { sum } from "../runner/statistics.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkError, type Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

const COMMIT_VERSION = 9;
const COMMIT_PARTITIONS = 4;
const MEMBER_COUNT = 200;

const KAFKA_NO_DELAY: Setup = {
  name: "Kafka, no initial delay",
  broker: "kafka",
  brokerSettings: { "group.initial.rebalance.delay.ms": "0" },
};

export const groups: Suite = {
  name: "groups",
  title: "Groups",
  metrics: {
    perSecond: { title: "k commits/s", per: 1000, showsRange: true },
    perCpuSecond: { title: "k commits/CPU-s", per: 1000 },
    settleSeconds: { title: "s to settle", showsRange: true },
    brokerCpuSeconds: { title: "Broker CPU-s" },
    generatorCores: { title: "Generator cores" },
  },
  loads: [
    commitLoad("commit-1", "Commits: 1 consumer, waiting for each", 1, 1),
    commitLoad("commit-64", "Commits: 64 consumers, waiting for each", 64, 1),
    commitLoad("commit-async", "Commits: 8 consumers, 8 in flight", 8, 8),
    settleLoad("classic", [KAFKA, KAFKA_NO_DELAY]),
    settleLoad("consumer", [KAFKA]),
  ],
};

function commitLoad(name: string, title: string, consumers: number, inFlight: number): Load {
  return {
    name,
    title,
    setups: [TAILRACE, KAFKA_FLUSHING, TAILRACE_PAGE_CACHE, KAFKA],
    comparisons: [
      { metric: "perSecond", of: TAILRACE, to: KAFKA_FLUSHING, atLeast: 2 },
      { metric: "perSecond", of: TAILRACE_PAGE_CACHE, to: KAFKA, atLeast: 2 },
    ],
    run: (trial) => trial.withTopic(COMMIT_PARTITIONS, (topic) => measureCommits(trial, topic, consumers, inFlight)),
  };
}

function settleLoad(protocol: keyof typeof MEMBERS, peers: readonly Setup[]): Load {
  return {
    name: `settle-${protocol}`,
    title: `${MEMBER_COUNT} members start at once, ${protocol} protocol`,
    setups: [TAILRACE, ...peers],
    comparisons: peers.map((to) => ({ metric: "settleSeconds", of: TAILRACE, to, atMost: 1 })),
    run: (trial) => trial.withTopic(2 * MEMBER_COUNT, (topic) => measureSettling(trial, topic, MEMBERS[protocol])),
  };
}

async function awaitCoordinators({ bootstrap }: Server, groupIds: readonly string[]): Promise<void> {
  const client = await WireClient.connect(bootstrap);
  for (const groupId of groupIds) await untilCoordinated(client, groupId);
  await client.close();
}

/** Here a set-up's topic settings are what makes the durability equal, so they go on the offsets topic. */
async function alterOffsetsTopic(server: Server, how: "set" | "delete", settings: Settings = {}): Promise<void> {
  const configs = Object.entries(settings).map(([name, value]) => ({
    name,
    value,
    configOperation: how === "set" ? 0 : 1,
  }));
  const resources = [{ resourceType: 2, resourceName: "__consumer_offsets", configs }];
  checkError(
    "IncrementalAlterConfigs",
    (await ask(server, IncrementalAlterConfigs, { resources, validateOnly: false })).responses[0]!.error,
  );
}

/** Each consumer has a connection and a group of its own. */
async function measureCommits(trial: Trial, topic: Topic, consumers: number, inFlight: number): Promise<Figures> {
  const { server } = topic;
  const groupIds = Array.from({ length: consumers }, (_, i) => `committer-${i}`);
  await awaitCoordinators(server, groupIds);
  await alterOffsetsTopic(server, "set", trial.setup.topicSettings);
  const connections = await Promise.all(groupIds.map(() => Connection.open(server.bootstrap, 16 * KIB)));
  const commitFor = async (seconds: number): Promise<number> => {
    const untilMs = performance.now() + seconds * 1000;
    const frameFor = (groupId: string): Buffer =>
      requestFrame(OffsetCommit, COMMIT_VERSION, commitRequest({ groupId }, topic, topic.partitions, ""));
    return sum(
      await Promise.all(
        connections.map((connection, i) => keepCommitting(connection, frameFor(groupIds[i]!), inFlight, untilMs)),
      ),
    );
  };
  await commitFor(trial.seconds / 10);
  await trial.settle(trial.seconds * 50e6);
  const [commits, usage] = await trial.measure(topic, () => commitFor(trial.seconds));
  for (const connection of connections) connection.close();
  await alterOffsetsTopic(server, "delete", trial.setup.topicSettings);
  return { ...usage, perSecond: commits / usage.elapsedSeconds, perCpuSecond: commits / usage.brokerCpuSeconds };
}

async function keepCommitting(
  connection: Connection,
  frame: Buffer,
  inFlight: number,
  untilMs: number,
): Promise<number> {
  const frames = Buffer.concat(Array.from({ length: inFlight }, () => frame));
  let sent = inFlight;
  let answered = 0;
  connection.write(frames);
  await connection.listen({
    reply(reader) {
      reader.int32();
      for (const { error } of readResponse(reader, OffsetCommit, COMMIT_VERSION).topics[0]!.partitions)
        checkError("OffsetCommit", error);
      answered++;
    },
    afterReplies() {
      if (performance.now() < untilMs) {
        connection.write(frames.subarray(0, (answered + inFlight - sent) * frame.length));
        sent = answered + inFlight;
      }
      return answered < sent;
    },
  });
  return answered;
}

async function measureSettling(trial: Trial, topic: Topic, member: Member): Promise<Figures> {
  const groupId = `readers-of-${topic.name}`;
  await awaitCoordinators(topic.server, [groupId]);
  const clients: WireClient[] = [];
  while (clients.length < MEMBER_COUNT) clients.push(await WireClient.connect(topic.server.bootstrap));
  await trial.settle();
  const [, usage] = await trial.measure(topic, () => settle(member, clients, groupId, topic));
  await Promise.all(clients.map((client) => client.close()));
  return { ...usage, settleSeconds: usage.elapsedSeconds };
}
