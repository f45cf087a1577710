// Brokers and clients are all User:ANONYMOUS here. The cluster is open until it has an ACL.
import { expect, test } from "vitest";
import { creationOf } from "../../src/protocol/acls.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { CreateAcls } from "../../src/protocol/messages/create-acls.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { inCluster, type SimulatedRig } from "../cluster/simulated-rig.ts";
import { Producer, readCommitted } from "../transactions/producer.ts";
import { acl, AUTHORIZER } from "./site.ts";

const OPEN = { ...AUTHORIZER, "allow.everyone.if.no.acl.found": true };

async function grant(rig: SimulatedRig, line: string) {
  const { results } = await rig.at(1).call(CreateAcls, 3, { creations: [creationOf(acl(line))] });
  expect(results).toMatchObject([{ error: 0 }]);
  await rig.settle();
}

test("an ACL made at one broker holds at another, also one that was away", () =>
  inCluster(OPEN, 3, async (rig) => {
    await rig.createTopic("t", [3]);
    await rig.stop(3);
    await grant(rig, "deny * write topic t");
    await rig.start(3);
    expect((await rig.produce(3, "t", ["a"])).error).toBe(Errors.TOPIC_AUTHORIZATION_FAILED);
  }));

test("brokers without cluster-action say so on both sides, and catch up once they have it", () =>
  inCluster(OPEN, 3, async (rig) => {
    await rig.createTopic("t");
    await grant(rig, "allow * alter cluster");
    await rig.write(1, "t", ["a"], { acks: 1 });
    await rig.settle(60_000);
    expect(await rig.isrOf("t", 1)).toEqual([1]);
    for (const nodeId of [1, 2])
      expect(rig.logged(nodeId)).toContainEqual(expect.stringMatching(/cluster-action.*super\.users/));
    await grant(rig, "allow * cluster-action cluster");
    expect(await rig.isrOf("t", 1)).toEqual([1, 2, 3]);
  }));

test("a follower's waiting fetch gets nothing that is written after its right is lost", () =>
  inCluster(OPEN, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.settle();
    await rig.at(1).call(CreateAcls, 3, { creations: [creationOf(acl("deny * cluster-action cluster"))] });
    await rig.write(1, "t", ["a"], { acks: 1 });
    await rig.settle();
    const endOn = (nodeId: number) => rig.services(nodeId).replicas.topic("t")!.partitions[0]!.log.endOffset;
    expect([1, 2, 3].map(endOn)).toEqual([1, 0, 0]);
  }));

test("a transaction across brokers needs no more of them than cluster-action", () =>
  inCluster(OPEN, 3, async (rig) => {
    const { nodeId } = await rig.at(1).call(FindCoordinator, 3, { key: "x", keyType: 1 });
    const other = (nodeId % 3) + 1;
    await rig.createTopic("t", [other, nodeId]);
    await grant(rig, "allow * cluster-action cluster");
    const producer = await Producer.start(rig.at(nodeId), "x", 2);
    producer.client = rig.at(other);
    expect(await producer.produce("a", [["t", 0]])).toBe(0);
    producer.client = rig.at(nodeId);
    expect(await producer.end(true)).toBe(0);
    await rig.settle();
    expect(await readCommitted(rig.at(other), ["t", 0])).toEqual(["a"]);
  }));
