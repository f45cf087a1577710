// What depends on time, limits and failed writes. The differential test covers the replies to single requests.
import { describe, expect, test } from "vitest";
import { MAX_PENDING_IDS } from "../../src/groups/classic/join.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { assignment, consumerBeat, consumerJoin, protocol, subscription } from "./requests.ts";
import { compacted, GROUP, Rig } from "./rig.ts";

const MINUTE_MS = 60_000;
const idOf = (pending: { reply?: any }): string => pending.reply.memberId;
const groupOf = (rig: Rig) => rig.machine.group(GROUP)!;
const indexesIn = (reply: any) => reply.assignment.topicPartitions.flatMap((topic: any) => topic.partitions);

/** A stable classic group of two, in generation 2. */
function pair(rig: Rig, options = {}, secondOptions = options) {
  const leader = idOf(rig.join(options));
  const second = rig.join(secondOptions);
  rig.join({ ...options, memberId: leader });
  rig.sync(leader, 2, { [idOf(second)]: Buffer.from("yours") });
  rig.sync(idOf(second), 2);
  return [leader, idOf(second)] as const;
}

describe("a classic group", () => {
  test("waits out the initial delay, and again while members keep coming", () => {
    const rig = new Rig({ "group.initial.rebalance.delay.ms": 3000 });
    const first = rig.join();
    rig.pass(2000);
    rig.join();
    rig.pass(3999);
    expect(first.reply).toBeUndefined();
    rig.pass(1);
    expect(first.reply).toMatchObject({ generationId: 1, members: [{}, {}] });
  });

  test("drops a silent member, and remembers why it rebalanced across a restart", () => {
    const rig = new Rig();
    const [leader, follower] = pair(rig);
    rig.pass(20_000);
    expect(rig.heartbeat(leader, 2)).toBe(Errors.NONE);
    rig.pass(10_000);
    expect(rig.heartbeat(follower, 2)).toBe(Errors.UNKNOWN_MEMBER_ID);
    expect(rig.heartbeat(leader, 2)).toBe(Errors.REBALANCE_IN_PROGRESS);
    rig.join({ memberId: leader });
    rig.sync(leader, 3);
    const rebalanceReason = `member "${follower}" was silent for 30000 ms`;
    expect(rig.logged.at(-1)).toBe(`Group "g" rebalances, because ${rebalanceReason}.`);
    rig.restart();
    expect(groupOf(rig).lastRebalance).toEqual({ rebalanceReason, rebalancedAtMs: rig.nowMs() });
    expect(rig.heartbeat(leader, 3)).toBe(Errors.NONE);
    rig.leave(leader, "shutting down");
    expect(rig.logged.at(-1)).toContain('left ("shutting down")');
  });

  test("goes on without a member that does not rejoin, but keeps a static one", () => {
    for (const groupInstanceId of [null, "kept"]) {
      const rig = new Rig();
      const timeouts = { rebalanceTimeoutMs: 10_000 };
      const [leader] = pair(rig, timeouts, { ...timeouts, groupInstanceId });
      const rejoined = rig.join({ ...timeouts, memberId: leader });
      rig.pass(10_000);
      expect(rejoined.reply).toMatchObject({ generationId: 3, members: groupInstanceId ? [{}, {}] : [{}] });
    }
  });

  test("drops a leader that never assigns", () => {
    const rig = new Rig();
    const options = { rebalanceTimeoutMs: 10_000 };
    const [leader, follower] = pair(rig, options);
    rig.join({ ...options, memberId: leader });
    rig.join({ ...options, memberId: follower });
    const waiting = rig.sync(follower, 3);
    rig.pass(10_000);
    expect(waiting.reply).toBe(Errors.REBALANCE_IN_PROGRESS);
    expect(rig.join({ memberId: follower }).reply).toMatchObject({ generationId: 4, leader: follower });
  });

  test("hands out no assignment that was not stored", () => {
    const rig = new Rig();
    const [leader, follower] = pair(rig);
    rig.join({ memberId: leader });
    rig.join({ memberId: follower });
    const waiting = rig.sync(follower, 3);
    rig.refusal = Errors.COORDINATOR_NOT_AVAILABLE;
    expect(rig.sync(leader, 3, { [follower]: Buffer.from("lost") }).reply).toBe(rig.refusal);
    rig.pass(0);
    expect(waiting.reply).toBe(rig.refusal);
    expect(groupOf(rig).state).toBe("PreparingRebalance");
  });

  test("tells those who wait when the coordinator moves", () => {
    const rig = new Rig();
    const [, follower] = pair(rig);
    const waiting = rig.join();
    rig.restart();
    expect(waiting.reply).toBe(Errors.NOT_COORDINATOR);
    expect(rig.sync(follower, 2).reply).toMatchObject({ assignment: Buffer.from("yours") });
  });

  test("has limits on members, their bytes and pending ids", () => {
    const small = new Rig({ "group.max.size": 2 });
    pair(small);
    expect(small.join().reply).toBe(Errors.GROUP_MAX_SIZE_REACHED);

    const rig = new Rig();
    const large = { protocols: [protocol(Buffer.alloc(40_000))] };
    pair(rig, large);
    expect(rig.join(large).reply).toBe(Errors.GROUP_MAX_SIZE_REACHED);

    const ids = Array.from({ length: MAX_PENDING_IDS + 1 }, () => idOf(rig.join({}, 4)));
    expect(rig.join({ memberId: ids[0] }, 4).reply).toBe(Errors.UNKNOWN_MEMBER_ID);
    expect(rig.join({ memberId: ids[1] }, 4).reply).toBeUndefined();
  });
});

describe("a consumer group", () => {
  function start(overrides = {}, options = {}) {
    const rig = new Rig(overrides);
    const topicId = rig.topic("t", 2);
    rig.beat(consumerJoin(GROUP, "a", ["t"], { rebalanceTimeoutMs: 10_000, ...options }));
    return { rig, owning: (...partitions: number[]) => ({ topicPartitions: [{ topicId, partitions }] }) };
  }

  test("removes a member that does not give partitions up in time, also after a restart", () => {
    const { rig, owning } = start();
    rig.beat(consumerJoin(GROUP, "b", ["t"]));
    expect(indexesIn(rig.beat(consumerBeat(GROUP, "a", 2, owning(0, 1))))).toEqual([0]);
    rig.restart();
    rig.pass(9999);
    expect(rig.beat(consumerBeat(GROUP, "b", 3)).assignment).toBeNull();
    rig.pass(1);
    expect(rig.beat(consumerBeat(GROUP, "a", 2)).error).toBe(Errors.UNKNOWN_MEMBER_ID);
    expect(groupOf(rig).lastRebalance.rebalanceReason).toBe('member "a" did not give up partitions within 10000 ms');
    expect(indexesIn(rig.beat(consumerBeat(GROUP, "b", 3)))).toEqual([0, 1]);
  });

  test("keeps an absent static member's partitions until its session ends", () => {
    const { rig } = start({}, { instanceId: "one" });
    rig.beat(consumerBeat(GROUP, "a", -2, { instanceId: "one" }));
    rig.pass(40_000);
    expect(indexesIn(rig.beat(consumerJoin(GROUP, "b", ["t"])))).toEqual([]);
    rig.pass(5000);
    expect(indexesIn(rig.beat(consumerBeat(GROUP, "b", 3)))).toEqual([0, 1]);
  });

  test("assigns no more often than its interval", () => {
    const { rig } = start({ "group.consumer.assignment.interval.ms": 1000 });
    rig.topic("t", 3);
    expect(rig.beat(consumerBeat(GROUP, "a", 2))).toMatchObject({ memberEpoch: 2, heartbeatIntervalMs: 500 });
    rig.pass(1000);
    expect(indexesIn(rig.beat(consumerBeat(GROUP, "a", 2)))).toEqual([0, 1, 2]);
  });

  describe("with thousands of topics", () => {
    function join() {
      const rig = new Rig();
      const names = Array.from({ length: 2000 }, (_, i) => `t${i}`);
      for (const name of names) rig.topic(name, 1);
      return { rig, joined: rig.beat(consumerJoin(GROUP, "a", names)) };
    }

    test("assigns a moment after a heartbeat, however many come, and asks the member back soon", () => {
      const { rig, joined } = join();
      expect(joined).toMatchObject({ memberEpoch: 1, heartbeatIntervalMs: 500, assignment: { topicPartitions: [] } });
      const counts = Array.from({ length: 4 }, () => {
        const { assignment } = rig.beat(consumerBeat(GROUP, "a", 1));
        rig.pass(4);
        return assignment?.topicPartitions.length;
      });
      expect(counts).toEqual([undefined, undefined, undefined, 2000]);
    });

    test("assigns after a restart that came within that moment", () => {
      const { rig } = join();
      rig.restart();
      rig.beat(consumerBeat(GROUP, "a", 1));
      rig.pass(500);
      expect(indexesIn(rig.beat(consumerBeat(GROUP, "a", 1)))).toHaveLength(2000);
    });

    test("tells the member if the assignment cannot be stored", () => {
      const { rig } = join();
      rig.refusal = Errors.MESSAGE_TOO_LARGE;
      rig.pass(500);
      expect(rig.beat(consumerBeat(GROUP, "a", 1))).toBe(Errors.MESSAGE_TOO_LARGE);
    });
  });

  test("follows a pattern as topics come and go, matching a slice at a time", () => {
    const { rig } = start({}, { subscribedTopicNames: null, subscribedTopicRegex: "t|log-\\d" });
    for (let i = 0; i < 20; i++) rig.topic(`log-${i}`, 1);
    rig.stepMs = 1;
    expect(rig.beat(consumerBeat(GROUP, "a", 2))).toMatchObject({ memberEpoch: 2, assignment: null });
    rig.pass(0);
    expect(indexesIn(rig.beat(consumerBeat(GROUP, "a", 2)))).toHaveLength(12);
    rig.stepMs = 0;
    rig.restart();
    rig.deleteTopic("t");
    expect(indexesIn(rig.beat(consumerBeat(GROUP, "a", 3)))).toHaveLength(10);
    rig.beat(consumerBeat(GROUP, "a", -1));
    expect(groupOf(rig).subscribedTopics()!.size).toBe(0);
  });

  test.each(["(", "(?=a)", "(a)\\1", "a".repeat(5000), "(abcdefgh){1000}", "((ab){30}[)]){99}"])(
    "refuses pattern %#",
    (pattern) => {
      const rig = new Rig();
      const reply = rig.beat(consumerJoin(GROUP, "a", null, { subscribedTopicRegex: pattern }));
      expect(reply.error).toBe(Errors.INVALID_REGULAR_EXPRESSION);
      expect(rig.log).toEqual([]);
    },
  );

  test("has a limit on members", () => {
    const { rig } = start({ "group.consumer.max.size": 1 });
    expect(rig.beat(consumerJoin(GROUP, "b", ["t"])).error).toBe(Errors.GROUP_MAX_SIZE_REACHED);
  });

  test.each([
    ["bidirectional", "consumer", "classic"],
    ["upgrade", "consumer", "consumer"],
    ["downgrade", "classic", "classic"],
    ["DISABLED", "classic", "classic"],
  ])("under the policy %s is %s, then %s", (policy, afterJoin, afterLeave) => {
    const rig = new Rig({ "group.consumer.migration.policy": policy });
    const memberId = idOf(rig.join({ protocolType: "consumer", protocols: [protocol(subscription(["t"]))] }));
    rig.sync(memberId, 1, { [memberId]: assignment({}) });
    rig.beat(consumerJoin(GROUP, "new", ["t"]));
    expect(groupOf(rig).type).toBe(afterJoin);
    rig.beat(consumerBeat(GROUP, "new", -1));
    expect(groupOf(rig).type).toBe(afterLeave);
  });
});

describe("offsets", () => {
  function start() {
    const rig = new Rig({ "offsets.retention.minutes": 10, "offsets.retention.check.interval.ms": MINUTE_MS });
    for (const name of ["read", "unread"]) {
      rig.topic(name, 1);
      rig.commit(name, 0, 5);
    }
    return rig;
  }

  test.each(["classic", "consumer"])("stay while a %s group reads their topic, and for the retention after", (type) => {
    const rig = start();
    const classic =
      type === "classic" && idOf(rig.join({ protocolType: "consumer", protocols: [protocol(subscription(["read"]))] }));
    if (classic) rig.sync(classic, 1);
    for (let beats = 0; beats < 60; beats++) {
      if (classic) rig.heartbeat(classic, 1);
      else rig.beat(consumerJoin(GROUP, "a", ["read"]));
      rig.pass(20_000);
    }
    expect(rig.offsets()).toEqual({ "read-0": 5 });
    rig.pass(9 * MINUTE_MS);
    rig.restart();
    rig.pass(MINUTE_MS);
    expect(rig.offsets()).toEqual({ "read-0": 5 });
    rig.pass(MINUTE_MS);
    expect(rig.machine.groupIds()).toEqual([]);
    expect(compacted(rig.log, 1, true)).toEqual([]);
  });

  test("follow an old client's own retention, and outlast an open transaction", () => {
    const rig = start();
    rig.commit("unread", 0, 6, { retentionTimeMs: 1000 });
    rig.commit("read", 0, 7, { producerId: 1 });
    rig.restart();
    rig.pass(MINUTE_MS);
    expect(rig.offsets()).toEqual({ "read-0": 5 });
    rig.pass(20 * MINUTE_MS);
    expect(rig.offsets()).toEqual({ "read-0": 5 });
    rig.endTransaction(1, false);
    rig.pass(MINUTE_MS);
    expect(rig.machine.groupIds()).toEqual([]);
  });

  test("go with their topic, even if the broker stops first", () => {
    const rig = start();
    rig.commit("read", 0, 6, { producerId: 1 });
    rig.deleteTopic("read");
    rig.topic("read", 1);
    expect(rig.offsets()).toEqual({ "unread-0": 5 });
    rig.restart();
    rig.pass(0);
    rig.endTransaction(1, true);
    expect(rig.machine.offsets.count(GROUP)).toBe(1);
  });
});
