// What the scenarios of the group APIs share.
import { expect, vi } from "vitest";
import { ConsumerGroupHeartbeat } from "../../../src/protocol/messages/consumer-group-heartbeat.ts";
import { FindCoordinator } from "../../../src/protocol/messages/find-coordinator.ts";
import { JoinGroup } from "../../../src/protocol/messages/join-group.ts";
import { OffsetCommit } from "../../../src/protocol/messages/offset-commit.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { SyncGroup } from "../../../src/protocol/messages/sync-group.ts";
import { commitRequest, consumerJoin, joinRequest, syncRequest } from "../../groups/requests.ts";
import type { Peer } from "./peer.ts";
import { TIMEOUT_MS, type Topic } from "./requests.ts";

/** A new group id, once its coordinator serves. */
export async function newGroup(peer: Peer, groupId = peer.newName()): Promise<string> {
  await vi.waitFor(async () => {
    await peer.call(FindCoordinator, { coordinatorKeys: [groupId] });
    expect((await peer.call(OffsetFetch, { groups: [{ groupId, topics: [] }] })).groups).toMatchObject([{ error: 0 }]);
  }, TIMEOUT_MS);
  return groupId;
}

/** A new classic group whose one member has joined and, unless told otherwise, has its assignment. */
export async function classicMember(peer: Peer, options: object = {}, assignment: Buffer | null = Buffer.from("mine")) {
  const request = joinRequest(await newGroup(peer), options);
  let joined = await peer.call(JoinGroup, request);
  if (joined.error !== 0) joined = await peer.call(JoinGroup, { ...request, memberId: joined.memberId });
  const { groupId, groupInstanceId, protocolType } = request;
  const member = { groupId, groupInstanceId, memberId: joined.memberId, generationId: joined.generationId };
  if (assignment !== null) {
    const synced = await peer.call(
      SyncGroup,
      syncRequest({ ...member, protocolType }, { [member.memberId]: assignment }),
    );
    expect(synced.error).toBe(0);
  }
  return member;
}

/** A member that has joined a consumer group, a new one by default. */
export async function consumerMember(
  peer: Peer,
  topic: Topic,
  options: { groupId?: string; [field: string]: unknown } = {},
) {
  const groupId = options.groupId ?? (await newGroup(peer));
  const reply = await peer.call(ConsumerGroupHeartbeat, consumerJoin(groupId, "first", [topic.name], options));
  expect(reply.error).toBe(0);
  return { groupId, memberId: reply.memberId!, memberEpoch: reply.memberEpoch };
}

/** Commits as a client that is no member. */
export async function commit(peer: Peer, groupId: string, topic: Topic, offsets: Record<number, number>, member = {}) {
  const { topics } = await peer.call(OffsetCommit, commitRequest({ groupId, ...member }, topic, offsets));
  expect(topics[0]!.partitions[0]!.error).toBe(0);
}

export async function compareOffsets(peer: Peer, label: string, groupId: string): Promise<void> {
  await peer.ask(label, OffsetFetch, 9, { groups: [{ groupId, topics: null }] });
}
