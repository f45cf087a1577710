import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { WriteTxnMarkers } from "../../src/protocol/messages/write-txn-markers.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { consume, write } from "../simulation/upkeep/keyed-log.ts";
import { produceBody } from "../support/records.ts";
import { eventually, Rig } from "./rig.ts";

const DELETE_RETENTION_MS = 100;
const [COMMITS, ABORTS] = [1, 2];

test("a replica that is away for longer than delete.retention.ms ends with the leader's keys and outcomes", async () => {
  const rig = await Rig.start({ "log.cleaner.backoff.ms": 20, "transaction.partition.verification.enable": "false" });
  const id = await rig.createTopic("t", [1, 2, 3], {
    "cleanup.policy": "compact",
    "delete.retention.ms": DELETE_RETENTION_MS,
    "max.compaction.lag.ms": 50,
    "min.insync.replicas": 1,
  });
  const target = { topic: { name: "t", id }, index: 0 };
  const put = (key: string, value: string | null) =>
    write(rig.at(1), target, [{ key, value }], { timestampMs: Date.now() });
  const begin = async (producerId: number, key: string) => {
    const options = { producerId, producerEpoch: 0, baseSequence: 0, transactional: true, timestampMs: Date.now() };
    const body = { ...produceBody("t", buildBatch([{ key, value: "in" }], options)), transactionalId: "id" };
    expect((await rig.at(1).call(Produce, 11, body)).responses[0]!.partitionResponses[0]).toMatchObject({ error: 0 });
  };
  const end = async (producerId: number) => {
    const topics = [{ name: "t", partitionIndexes: [0] }];
    // A new epoch, so that the transaction's batch is not kept as its producer's last.
    const marker = { producerId, producerEpoch: 1, transactionResult: producerId === COMMITS, coordinatorEpoch: 0 };
    const { markers } = await rig.at(1).call(WriteTxnMarkers, 1, { markers: [{ ...marker, topics }] });
    expect(markers[0]!.topics[0]!.partitions[0]).toMatchObject({ error: 0 });
  };
  const readAt = async (nodeId: number) => {
    const { entries, end } = await consume(rig.at(nodeId), target);
    return { end, entries: entries.map(({ key, value }) => `${key}=${value}`) };
  };

  await put("deleted", "v");
  await begin(COMMITS, "committed");
  await begin(COMMITS + 2, "also-aborted");
  await begin(ABORTS, "aborted");
  await rig.cluster.kill(3);
  await rig.untilIsr("t", [1, 2]);
  for (const producerId of [COMMITS, ABORTS, COMMITS + 2]) await end(producerId);
  await put("deleted", null);
  await put("last", "v");
  const held = { end: 9, entries: ["committed=in", "deleted=null", "last=v"] };
  await eventually(async () => expect(await readAt(1)).toEqual(held));
  await sleep(10 * DELETE_RETENTION_MS);
  expect(await readAt(1)).toEqual(held);

  // The other follower has held them too.
  await rig.cluster.kill(1);
  await rig.untilIsr("t", [2]);
  await eventually(async () => expect(await readAt(2)).toEqual(held));
  await rig.cluster.restart(3);
  await rig.cluster.restart(1);
  const leader = await rig.untilIsr("t", [1, 2, 3]);
  const clean = { end: 9, entries: ["committed=in", "last=v"] };
  await eventually(async () => expect(await readAt(leader)).toEqual(clean));
  await sleep(10 * DELETE_RETENTION_MS);

  await rig.cluster.kill(1);
  await rig.untilIsr("t", [2, 3]);
  await rig.cluster.kill(2);
  await rig.untilIsr("t", [3]);
  await eventually(async () => expect(await readAt(3)).toEqual(clean));
}, 60_000);
