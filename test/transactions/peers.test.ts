// This broker's real parts, in a cluster whose second broker is a script.
import { expect, test, vi } from "vitest";
import { routesFor } from "../../src/api/routes.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { decideCreation } from "../../src/metadata/topic-creation.ts";
import { type ErrorCode, Errors } from "../../src/protocol/errors.ts";
import { move, register } from "../metadata/fixtures.ts";
import type { Partition } from "../../src/replication/partition.ts";
import { partitionSetOf } from "../../src/transactions/partition-set.ts";
import type { Addition, MarkersRequest, Peers } from "../../src/transactions/peers.ts";
import { STATE_TOPIC } from "../../src/transactions/records.ts";
import { NO_PRODUCER } from "../../src/transactions/state.ts";
import { Transactions } from "../../src/transactions/transactions.ts";
import { Site } from "../simulation/workload/site.ts";
import { simulate, type World } from "../simulation/world/world.ts";

// It is handed the broker's parts.
vi.mock("../../src/api/routes.ts", { spy: true });

const CLAIM = { transactionalId: "id", producerId: 0, producerEpoch: 0 };

/** Broker 1 leads t-0, and broker 2 leads t-1 and t-2. */
async function cluster(world: World, coordinatorId: number, peer: Partial<Peers>) {
  const site = new Site(world);
  await site.start();
  const [services] = vi.mocked(routesFor).mock.lastCall!;
  const { host, config, metadata, replicas } = services;
  services.transactions.close();
  const second = { clusterId: metadata.image.clusterId, nodeId: 2, directories: [], rack: null, endpoints: [] };
  await metadata.change(register(second));
  await metadata.change(move("serving", 2));
  const topics = Object.entries({ t: [1, 2, 2], [STATE_TOPIC]: [coordinatorId] }).map(([name, leaders]) => {
    const assignments = leaders.map((leader, partitionIndex) => ({ partitionIndex, brokerIds: [leader] }));
    return { name, numPartitions: -1, replicationFactor: -1, assignments, configs: [] };
  });
  await metadata.change((image) => decideCreation(image, topics, config, () => randomUuid(host)));
  return {
    site,
    transactions: new Transactions(services, peer as Peers),
    local: replicas.leader(replicas.topic("t"), 0) as Partition,
  };
}

const answer = (partitionError: ErrorCode) => [
  { name: "t", resultsByPartition: [{ partitionIndex: 0, partitionError }] },
];

test("markers go to each partition's leader, and again to those that failed, while the next transaction waits", () =>
  simulate(1, async (world) => {
    const sent: [number, MarkersRequest][] = [];
    let failure: "silence" | ErrorCode = "silence";
    const { site, transactions, local } = await cluster(world, 1, {
      async writeTxnMarkers(brokerId, request) {
        sent.push([brokerId, request]);
        if (failure === "silence") throw new Error("No answer.");
        const partitions = request.markers[0]!.topics[0]!.partitionIndexes.map((partitionIndex) => ({
          partitionIndex,
          error: partitionIndex === 2 ? (failure as ErrorCode) : Errors.NONE,
        }));
        return { markers: [{ producerId: 0, topics: [{ name: "t", partitions }] }] };
      },
    });
    const all = partitionSetOf([{ name: "t", partitions: [0, 1, 2] }]);
    await transactions.initProducer({ ...CLAIM, ...NO_PRODUCER }, 60_000);
    await transactions.addPartitions(CLAIM, all, 2);
    expect((await transactions.end(CLAIM, true, 2)).error).toBe(Errors.NONE);
    const next = { ...CLAIM, producerEpoch: 1 };
    expect((await transactions.addPartitions(next, all, 2)).error).toBe(Errors.CONCURRENT_TRANSACTIONS);
    const marker = {
      producerId: 0,
      producerEpoch: 1,
      transactionResult: true,
      coordinatorEpoch: 0,
      transactionVersion: 2,
    };
    expect(sent[0]).toEqual([2, { markers: [{ ...marker, topics: [{ name: "t", partitionIndexes: [1, 2] }] }] }]);

    failure = Errors.NOT_LEADER_OR_FOLLOWER;
    await world.scheduler.sleep(10_000);
    expect(sent.at(-1)![1].markers[0]!.topics).toEqual([{ name: "t", partitionIndexes: [2] }]);
    expect(sent.length).toBeLessThan(25);
    await world.scheduler.sleep(60_000);
    expect(site.logged("warn").filter((line) => line.includes("markers"))).toEqual([
      expect.stringMatching(/"id" has not ended after 8 tries.*t-2 answers NOT_LEADER_OR_FOLLOWER/),
      expect.stringContaining("after 68 tries"),
    ]);
    failure = Errors.NONE;
    await world.scheduler.sleep(100);
    expect((await transactions.addPartitions(next, all, 2)).error).toBe(Errors.NONE);
    expect(local.log.endOffset).toBe(1);
  }));

test("a marker that lands during the check, or after it, voids it", () =>
  simulate(1, async (world) => {
    const asked: [number, Addition][] = [];
    const abort = () => local.appendMarker({ ...CLAIM, committed: false, coordinatorEpoch: 0 }, 0, 0);
    const { transactions, local } = await cluster(world, 2, {
      async addPartitionsToTxn(brokerId, addition) {
        if (asked.push([brokerId, addition]) === 1) abort();
        return answer(asked.length === 2 ? Errors.TRANSACTION_ABORTABLE : Errors.NONE);
      },
    });
    const enter = async () => (await transactions.gate.enterRecords(CLAIM, 10, new Map([[local, 0]])))[0]!;
    expect((await enter()).check()?.error).toBe(Errors.INVALID_TXN_STATE);
    expect(asked[0]).toEqual([2, { ...CLAIM, verifyOnly: true, topics: [{ name: "t", partitions: [0] }] }]);
    const pass = await enter();
    expect(pass.check()).toBeUndefined();
    abort();
    expect(pass.check()?.error).toBe(Errors.INVALID_TXN_STATE);
  }));

test("in Produce 12 a batch cannot overtake one that was told to retry", () =>
  simulate(1, async (world) => {
    let calls = 0;
    const { transactions, local } = await cluster(world, 2, {
      addPartitionsToTxn: async () => (calls++ === 0 ? Promise.reject(new Error("No answer.")) : answer(Errors.NONE)),
    });
    const errorAt = async (sequence: number) =>
      (await transactions.gate.enterRecords(CLAIM, 12, new Map([[local, sequence]])))[0]!.check()?.error;
    expect([await errorAt(0), await errorAt(5), await errorAt(0)]).toEqual([
      Errors.NOT_ENOUGH_REPLICAS,
      Errors.OUT_OF_ORDER_SEQUENCE_NUMBER,
      undefined,
    ]);
  }));
