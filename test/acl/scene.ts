// What the walk over all APIs finds on a broker. Users have rights only on names that begin with "open".
import { expect } from "vitest";
import { AddPartitionsToTxn } from "../../src/protocol/messages/add-partitions-to-txn.ts";
import { ConsumerGroupHeartbeat } from "../../src/protocol/messages/consumer-group-heartbeat.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { JoinGroup } from "../../src/protocol/messages/join-group.ts";
import { OffsetCommit } from "../../src/protocol/messages/offset-commit.ts";
import { SyncGroup } from "../../src/protocol/messages/sync-group.ts";
import {
  assignment,
  commitRequest,
  consumerJoin,
  joinRequest,
  protocol,
  subscription,
  syncRequest,
} from "../groups/requests.ts";
import { eventually, type Site } from "./site.ts";

export const WALKERS = {
  nobody: [],
  watcher: [
    "describe topic open*",
    "describe group open*",
    "describe transactional-id open*",
    "describe cluster",
    "describe-configs cluster",
  ],
  worker: [
    ...["read", "write", "delete", "alter", "alter-configs"].map((operation) => `${operation} topic open*`),
    "all group open*",
    "write transactional-id open*",
  ],
  maker: ["create topic open*"],
};

export type Scene = Awaited<ReturnType<typeof setScene>>;

export async function setScene(site: Site) {
  await site.grant(...Object.entries(WALKERS).flatMap(([user, rights]) => rights.map((it) => `allow ${user} ${it}`)));
  const [open, secret] = [await site.createTopic("open"), await site.createTopic("secret")];
  const admin = await site.asAdmin();
  const producer = await eventually(async () => {
    for (const keyType of [0, 1]) await admin.call(FindCoordinator, 4, { keyType, coordinatorKeys: ["any"] });
    await admin.call(InitProducerId, 4, { transactionalId: "secret-txn", transactionTimeoutMs: 900_000 });
    const reply = await admin.call(InitProducerId, 4, { transactionalId: "open-txn", transactionTimeoutMs: 900_000 });
    expect(reply.error).toBe(0);
    for (const groupId of ["open-offsets", "secret-offsets"]) {
      for (const topic of [open, secret]) {
        const { topics } = await admin.call(OffsetCommit, 9, commitRequest({ groupId }, topic, { 0: 0 }));
        expect(topics[0]!.partitions[0]!.error).toBe(0);
      }
    }
    return reply;
  });
  await admin.call(AddPartitionsToTxn, 3, {
    v3AndBelowTransactionalId: "open-txn",
    v3AndBelowProducerId: producer.producerId,
    v3AndBelowProducerEpoch: producer.producerEpoch,
    v3AndBelowTopics: [open, secret].map(({ name }) => ({ name, partitions: [0] })),
  });
  for (const [groupId, names] of Object.entries({ "open-plain": ["open"], "open-mixed": ["open", "secret"] })) {
    const { assignment } = await admin.call(ConsumerGroupHeartbeat, 1, consumerJoin(groupId, "member", names));
    expect(assignment!.topicPartitions).toHaveLength(names.length);
  }
  const classic = { groupId: "open-classic", protocolType: "consumer" };
  const protocols = [protocol(subscription(["open", "secret"]))];
  const joining = joinRequest(classic.groupId, { ...classic, protocols, sessionTimeoutMs: 900_000 });
  const { memberId, generationId } = await admin.call(JoinGroup, 3, joining);
  const assignments = { [memberId]: assignment({ open: [0], secret: [0] }) };
  expect((await admin.call(SyncGroup, 3, syncRequest({ ...classic, memberId, generationId }, assignments))).error).toBe(
    0,
  );
  const missing = [
    { name: "open-missing", id: "bm8tc3VjaC10b3BpYy1pZA" },
    { name: "secret-missing", id: "bm8tc3VjaC10b3BpYy1pZQ" },
  ];
  return { open, secret, topics: [open, secret, ...missing] };
}
