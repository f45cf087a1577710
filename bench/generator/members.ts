// Group members that keep to the protocols as Java's consumer does, and read nothing.
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { readAssignment, writeAssignment } from "../../src/protocol/groups/consumer-protocol.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { ConsumerGroupHeartbeat } from "../../src/protocol/messages/consumer-group-heartbeat.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { Heartbeat } from "../../src/protocol/messages/heartbeat.ts";
import { JoinGroup } from "../../src/protocol/messages/join-group.ts";
import { OffsetFetch } from "../../src/protocol/messages/offset-fetch.ts";
import { SyncGroup } from "../../src/protocol/messages/sync-group.ts";
import {
  consumerBeat,
  consumerJoin,
  joinRequest,
  protocol,
  subscription,
  syncRequest,
} from "../../test/groups/requests.ts";
import type { WireClient } from "../../test/support/wire-client.ts";
import { checkError, type Topic } from "../runner/topic.ts";

const CLASSIC_HEARTBEAT_MS = 3000;

export interface Membership {
  readonly groupId: string;
  readonly topic: Pick<Topic, "name" | "partitions">;
  /** Hears of each change in the member's partitions. */
  own(partitions: readonly number[]): void;
  /** Ends the member, which then rejects. */
  readonly signal: AbortSignal;
}

export type Member = (client: WireClient, membership: Membership) => Promise<never>;

/** Asks, with next to no back-off, until the group's coordinator serves. */
export async function untilCoordinated(client: WireClient, groupId: string): Promise<void> {
  for (let tries = 0; tries < 10_000; tries++) {
    await client.call(FindCoordinator, 3, { key: groupId });
    if ((await client.call(OffsetFetch, 7, { groupId, topics: [] })).error === Errors.NONE) return;
    await sleep(5);
  }
  throw new Error(`Group ${groupId} has no coordinator.`);
}

const classic: Member = async (client, membership) => {
  const { groupId, topic, signal } = membership;
  const consumer = { protocolType: "consumer", protocols: [protocol(subscription([topic.name]))] };
  for (let memberId = ""; ; membership.own([])) {
    const joined = await client.call(JoinGroup, 9, joinRequest(groupId, { ...consumer, memberId }));
    memberId = joined.memberId;
    if (joined.error === Errors.MEMBER_ID_REQUIRED) continue;
    checkError("JoinGroup", joined.error);
    const shares = joined.members.map((member, i, { length }) => {
      const partitions = topic.partitions.filter((index) => index % length === i);
      return [member.memberId, writeAssignment([{ topic: topic.name, partitions }], 1)];
    });
    const me = { groupId, memberId, generationId: joined.generationId, protocolType: "consumer" };
    const synced = await client.call(SyncGroup, 5, syncRequest(me, Object.fromEntries(shares)));
    let { error } = synced;
    if (error === Errors.NONE) membership.own(readAssignment(synced.assignment)!.assigned[0]!.partitions);
    while (error === Errors.NONE) {
      await sleep(CLASSIC_HEARTBEAT_MS, undefined, { signal });
      ({ error } = await client.call(Heartbeat, 4, me));
    }
    if (error !== Errors.REBALANCE_IN_PROGRESS) checkError("SyncGroup or Heartbeat", error);
  }
};

const consumer: Member = async (client, membership) => {
  const { groupId, topic, signal } = membership;
  const memberId = randomUUID();
  for (let request = consumerJoin(groupId, memberId, [topic.name]); ;) {
    const { error, memberEpoch, heartbeatIntervalMs, assignment } = await client.call(
      ConsumerGroupHeartbeat,
      1,
      request,
    );
    checkError("ConsumerGroupHeartbeat", error);
    // A new assignment is confirmed at once.
    if (assignment === null) await sleep(heartbeatIntervalMs, undefined, { signal });
    else membership.own(assignment.topicPartitions[0]?.partitions ?? []);
    request = consumerBeat(groupId, memberId, memberEpoch, assignment ?? {});
  }
};

export const MEMBERS = { classic, consumer };

/** Starts a member on each connection. Resolves, and ends them, once they share all the partitions evenly. */
export function settle(
  member: Member,
  clients: readonly WireClient[],
  groupId: string,
  topic: Membership["topic"],
): Promise<void> {
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  const shares = clients.map((): readonly number[] => []);
  const evenShare = topic.partitions.length / clients.length;
  return new Promise<void>((resolve, reject) => {
    clients.forEach((client, i) => {
      const own = (partitions: readonly number[]): void => {
        shares[i] = partitions;
        if (
          shares.every(({ length }) => length === evenShare) &&
          new Set(shares.flat()).size === topic.partitions.length
        )
          resolve();
      };
      member(client, { groupId, topic, own, signal: ending.signal }).catch(reject);
    });
  }).finally(() => ending.abort());
}
