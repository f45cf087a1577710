import { AddOffsetsToTxn } from "../../../../src/protocol/messages/add-offsets-to-txn.ts";
import { ConsumerGroupHeartbeat } from "../../../../src/protocol/messages/consumer-group-heartbeat.ts";
import { EndTxn } from "../../../../src/protocol/messages/end-txn.ts";
import { FindCoordinator } from "../../../../src/protocol/messages/find-coordinator.ts";
import { InitProducerId } from "../../../../src/protocol/messages/init-producer-id.ts";
import { OffsetCommit } from "../../../../src/protocol/messages/offset-commit.ts";
import { OffsetDelete } from "../../../../src/protocol/messages/offset-delete.ts";
import { OffsetFetch } from "../../../../src/protocol/messages/offset-fetch.ts";
import { TxnOffsetCommit } from "../../../../src/protocol/messages/txn-offset-commit.ts";
import { expect, vi } from "vitest";
import { commitRequest, consumerBeat, protocol, subscription } from "../../../groups/requests.ts";
import { classicMember, commit, compareOffsets, consumerMember, newGroup } from "../group-requests.ts";
import { errorsIn } from "../normalise.ts";
import type { Peer } from "../peer.ts";
import { createTopic, deleteTopic, TIMEOUT_MS, type Topic, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

type Who = { groupId: string; [field: string]: unknown };

/** The ways in which a committer can be right or wrong about its group. */
async function tryCommitters(peer: Peer, topic: Topic, ask: (label: string, who: Who) => Promise<unknown>) {
  await ask("a generation of no group", { groupId: await newGroup(peer), generationIdOrMemberEpoch: 1 });
  const classic = await classicMember(peer, { groupInstanceId: "one" });
  const member = { ...classic, generationIdOrMemberEpoch: classic.generationId };
  await ask("a classic member", member);
  await ask("an outsider to a classic group", { groupId: member.groupId });
  await ask("an old generation", { ...member, generationIdOrMemberEpoch: 0 });
  await ask("another member", { ...member, memberId: "someone" });
  await ask("before the assignment", { ...(await classicMember(peer, {}, null)), generationIdOrMemberEpoch: 1 });

  const { groupId, memberId, memberEpoch } = await consumerMember(peer, topic);
  const inEpoch = (epoch: number) => ({ groupId, memberId, generationIdOrMemberEpoch: epoch });
  await ask("a consumer", inEpoch(memberEpoch));
  await ask("an outsider to a consumer group", { groupId });
  await ask("a future epoch", inEpoch(memberEpoch + 1));
  await ask("an epoch from before it had the partition", inEpoch(memberEpoch - 1));
  const subscribedTopicNames = [topic.name, "other"];
  await peer.call(ConsumerGroupHeartbeat, consumerBeat(groupId, memberId, memberEpoch, { subscribedTopicNames }));
  await ask("an old epoch in which it had the partition", inEpoch(memberEpoch));
}

export default [
  scenario(OffsetCommit, "partitions", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 3 });
    const who = { groupId: await newGroup(peer) };
    const ask = (label: string, ...args: Parameters<typeof commitRequest>) =>
      peer.ask(label, OffsetCommit, v, commitRequest(...args));
    await ask("two, and one that does not exist", who, topic, { 0: 5, 1: -7, 9: 1 });
    await ask("an unknown topic", who, UNKNOWN_TOPIC, { 0: 1 });
    await ask("null metadata", who, topic, { 2: 2 ** 40 }, null);
    await ask("too much metadata", who, topic, { 0: 6 }, "x".repeat(4097));
    await ask("no group id", { groupId: await newGroup(peer, "") }, topic, { 0: 1 });
    await compareOffsets(peer, "what is kept", who.groupId);
  }),

  scenario(OffsetCommit, "committers", async (peer, v) => {
    const topic = await createTopic(peer);
    await tryCommitters(peer, topic, (label, who) =>
      peer.ask(label, OffsetCommit, v, commitRequest(who, topic, { 0: 1 }), errorsIn),
    );
  }),

  scenario(OffsetFetch, "offsets", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 3 });
    const ask = (label: string, who: Who, wanted: Topic | null, ...partitionIndexes: number[]) => {
      const query = { ...who, topics: wanted && [{ name: wanted.name, topicId: wanted.id, partitionIndexes }] };
      return peer.ask(label, OffsetFetch, v, { ...query, groups: [query] });
    };
    const who = { groupId: await newGroup(peer) };
    await ask("no group", who, topic, 0);
    await commit(peer, who.groupId, topic, { 0: 5, 2: 7 });
    await ask("some", who, topic, 2, 1, 9);
    await ask("none", who, topic);
    await ask("an unknown topic", who, UNKNOWN_TOPIC, 0);
    if (v >= 2) await ask("all", who, null);
    const member = await consumerMember(peer, topic, who);
    await ask("a member", member, topic, 0);
    await ask("an old epoch", { ...member, memberEpoch: 1 }, topic, 0);
    await ask("a stranger", { ...member, memberId: "someone" }, topic, 0);
    await deleteTopic(peer, topic);
    await ask("a new topic of the same name", who, await createTopic(peer, { name: topic.name }), 0);
  }),

  scenario(OffsetDelete, "groups", async (peer, v) => {
    const [topic, other] = [await createTopic(peer, { partitions: 2 }), await createTopic(peer)];
    const ask = (label: string, groupId: string, { name } = topic, indexes = [0]) =>
      peer.ask(label, OffsetDelete, v, {
        groupId,
        topics: [{ name, partitions: indexes.map((partitionIndex) => ({ partitionIndex })) }],
      });
    const groupId = await newGroup(peer);
    await ask("no group id", "");
    await ask("no group", groupId);
    await commit(peer, groupId, topic, { 0: 1, 1: 2 });
    await ask("one, and one that does not exist", groupId, topic, [0, 9]);
    await ask("an unknown topic", groupId, UNKNOWN_TOPIC);
    await compareOffsets(peer, "what is left", groupId);
    await ask("the last", groupId, topic, [1]);
    await ask("again", groupId, topic, [1]);
    await ask("workers", (await classicMember(peer)).groupId);
    const classic = await classicMember(peer, {
      protocolType: "consumer",
      protocols: [protocol(subscription([topic.name]))],
    });
    for (const [kind, member] of Object.entries({ classic, consumer: await consumerMember(peer, topic) })) {
      await ask(`a topic that a ${kind} group reads`, member.groupId);
      await ask(`one that a ${kind} group does not`, member.groupId, other);
    }
  }),

  scenario(
    TxnOffsetCommit,
    "transactions",
    async (peer, v) => {
      const topic = await createTopic(peer, { partitions: 2 });
      const transactionalId = peer.newName();
      const producer = await vi.waitFor(async () => {
        await peer.call(FindCoordinator, { keyType: 1, coordinatorKeys: [transactionalId] });
        const { error, producerId, producerEpoch } = await peer.call(InitProducerId, {
          transactionalId,
          transactionTimeoutMs: 60_000,
        });
        expect(error).toBe(0);
        return { transactionalId, producerId, producerEpoch };
      }, TIMEOUT_MS);
      const send = (label: string, who: Who, wanted = topic) =>
        peer.ask(label, TxnOffsetCommit, v, commitRequest({ ...producer, ...who }, wanted, { 0: 8 }), errorsIn);
      const ask = async (label: string, who: Who) => {
        if (v < 5) await peer.call(AddOffsetsToTxn, { ...producer, groupId: who.groupId });
        await send(label, who);
      };
      const groupId = await newGroup(peer);
      const query = (requireStable: boolean) => ({ groups: [{ groupId, topics: null }], requireStable });
      await commit(peer, groupId, topic, { 0: 1, 1: 1 });
      await send("without AddOffsetsToTxn", { groupId });
      await ask("pending", { groupId });
      await send("an unknown topic", { groupId }, UNKNOWN_TOPIC);
      await send("another producer", { groupId, producerId: producer.producerId + 1_000_000 });
      await peer.ask("fetched meanwhile", OffsetFetch, 9, query(false));
      await peer.ask("fetched when stable", OffsetFetch, 9, query(true));
      await tryCommitters(peer, topic, ask);

      await (await peer.connect()).call(EndTxn, v < 5 ? 4 : 5, { ...producer, committed: true });
      await vi.waitFor(
        async () => expect(errorsIn(await peer.call(OffsetFetch, query(true)))).toBe("NONE"),
        TIMEOUT_MS,
      );
      await compareOffsets(peer, "committed", groupId);
      // Kafka checks concurrent requests in one batch, and then gives them all the error codes of one version.
    },
    { alone: true },
  ),
];
