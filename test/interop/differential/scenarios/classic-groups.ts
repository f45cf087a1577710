import { expect, vi } from "vitest";
import { Errors } from "../../../../src/protocol/errors.ts";
import { DescribeGroups } from "../../../../src/protocol/messages/describe-groups.ts";
import { Heartbeat } from "../../../../src/protocol/messages/heartbeat.ts";
import { JoinGroup } from "../../../../src/protocol/messages/join-group.ts";
import { LeaveGroup } from "../../../../src/protocol/messages/leave-group.ts";
import { SyncGroup } from "../../../../src/protocol/messages/sync-group.ts";
import { joinRequest, protocol, syncRequest } from "../../../groups/requests.ts";
import { classicMember, newGroup } from "../group-requests.ts";
import type { Peer } from "../peer.ts";
import { TIMEOUT_MS } from "../requests.ts";
import { scenario } from "../scenario.ts";

type Member = Awaited<ReturnType<typeof classicMember>>;

/** Sends a second member's join, which waits for the first. */
async function startRebalance(peer: Peer, member: Member, options = {}) {
  const joining = (await peer.connect()).call(JoinGroup, 3, joinRequest(member.groupId, options));
  joining.catch(() => {});
  await vi.waitFor(
    async () => expect((await peer.call(Heartbeat, member)).error).toBe(Errors.REBALANCE_IN_PROGRESS),
    TIMEOUT_MS,
  );
  return { joining };
}

const describe = (peer: Peer, label: string, groupId: string) =>
  peer.ask(label, DescribeGroups, 6, { groups: [groupId] });

export default [
  scenario(JoinGroup, "one member", async (peer, v) => {
    const groupId = await newGroup(peer);
    const ask = (label: string, options = {}) => peer.ask(label, JoinGroup, v, joinRequest(groupId, options));
    await ask("no group id", { groupId: "" });
    await ask("a short session", { sessionTimeoutMs: 5999, memberId: "someone" });
    await ask("a long session", { sessionTimeoutMs: 1_800_001 });
    await ask("an unknown member of no group", { memberId: "someone" });
    await ask("no protocols", { protocols: [] });
    await ask("no protocol type", { protocolType: "" });
    const { memberId } = (await ask("first"))!;
    await ask("with its id", { memberId });
    await ask("an unknown member", { memberId: "someone" });
    await ask("another protocol type", { protocolType: "others" });
    await ask("no protocol in common", { protocols: [protocol("", "other")] });
    await ask("other metadata", { memberId, protocols: [protocol("news")] });
    await peer.call(SyncGroup, syncRequest({ groupId, memberId, generationId: 2 }));
    await ask("the leader of a stable group", { memberId, protocols: [protocol("news")] });
  }),

  scenario(JoinGroup, "two members", async (peer, v) => {
    const protocols = [protocol("a1", "range"), protocol("a2", "sticky")];
    const first = await classicMember(peer, { protocols });
    const secondProtocols = { protocols: [protocol("b", "sticky")] };
    const { joining } = await startRebalance(peer, first, secondProtocols);
    await describe(peer, "preparing", first.groupId);
    await peer.ask("the leader", JoinGroup, v, joinRequest(first.groupId, { memberId: first.memberId, protocols }));
    const second = await joining;
    peer.noteReply("the follower", JoinGroup, second);
    await describe(peer, "completing", first.groupId);
    await peer.call(SyncGroup, syncRequest({ ...first, generationId: 2, protocolName: "sticky" }));
    const again = joinRequest(first.groupId, { memberId: second.memberId, ...secondProtocols });
    await peer.ask("a follower of a stable group", JoinGroup, v, again);
  }),

  scenario(
    JoinGroup,
    "static members",
    async (peer, v) => {
      const { groupId, memberId, groupInstanceId } = await classicMember(peer, { groupInstanceId: "one" });
      const ask = (label: string, options = {}) =>
        peer.ask(label, JoinGroup, v, joinRequest(groupId, { groupInstanceId, ...options }));
      await ask("a restart");
      await describe(peer, "after it", groupId);
      await ask("the old id", { memberId });
      await ask("an unknown instance", { memberId, groupInstanceId: "two" });
      await ask("a restart that prefers another protocol", { protocols: [protocol("x", "sticky"), protocol("y")] });
      await ask("a restart before the assignment");
    },
    { from: 5 },
  ),

  scenario(SyncGroup, "assignments", async (peer, v) => {
    const first = await classicMember(peer, {}, null);
    const ask = (label: string, options = {}, assignments = {}) =>
      peer.ask(label, SyncGroup, v, syncRequest({ ...first, ...options }, assignments));
    await ask("no group id", { groupId: "" });
    await ask("no group", { groupId: await newGroup(peer) });
    await ask("an unknown member", { memberId: "someone" });
    await ask("another generation", { generationId: 7 });
    await ask("the leader", {}, { [first.memberId]: Buffer.from("mine"), someone: Buffer.from("lost") });
    await ask("again", {}, { [first.memberId]: Buffer.from("other") });
    await ask("another protocol", { protocolName: "other" });
    await ask("another protocol type", { protocolType: "others" });
    await ask("no protocol", { protocolName: null });
    await ask("an unknown instance", { groupInstanceId: "one" });

    const { joining } = await startRebalance(peer, first);
    await ask("during a rebalance");
    await peer.call(JoinGroup, joinRequest(first.groupId, { memberId: first.memberId }));
    const { memberId, generationId } = await joining;
    const waiting = (await peer.connect()).call(SyncGroup, v, syncRequest({ ...first, memberId, generationId }));
    await ask("a leader that gives itself nothing", { generationId }, { [memberId]: Buffer.from("yours") });
    peer.noteReply("the follower", SyncGroup, await waiting);
  }),

  scenario(Heartbeat, "states", async (peer, v) => {
    const member = await classicMember(peer, { groupInstanceId: "one" }, null);
    const ask = (label: string, options = {}) => peer.ask(label, Heartbeat, v, { ...member, ...options });
    await ask("before the assignment");
    await peer.call(SyncGroup, syncRequest(member));
    await ask("stable");
    await ask("no group id", { groupId: "" });
    await ask("no group", { groupId: await newGroup(peer) });
    await ask("another member", { memberId: "someone" });
    await ask("an unknown instance", { groupInstanceId: "two" });
    await ask("another generation", { generationId: 0 });
    await startRebalance(peer, member);
    await ask("during a rebalance");
  }),

  scenario(LeaveGroup, "members", async (peer, v) => {
    const ask = (label: string, groupId: string, ...members: { memberId: string; groupInstanceId?: string }[]) =>
      peer.ask(label, LeaveGroup, v, { groupId, memberId: members[0]?.memberId ?? "", members });
    const { groupId, memberId } = await classicMember(peer, { groupInstanceId: "one" });
    await ask("no group id", "", { memberId });
    await ask("no group", await newGroup(peer), { memberId });
    await ask("nobody", groupId);
    await ask("strangers", groupId, { memberId: "someone" }, { memberId: "", groupInstanceId: "two" });
    await ask("a fenced member", groupId, { memberId: "someone", groupInstanceId: "one" });
    await ask("a pending id", groupId, { memberId: (await peer.call(JoinGroup, joinRequest(groupId))).memberId });
    await ask("by instance id", groupId, { memberId: "", groupInstanceId: "one" });
    await ask("by member id", groupId, { memberId });
    await describe(peer, "afterwards", groupId);
    await peer.ask("the next generation", JoinGroup, 3, joinRequest(groupId));
  }),
];
