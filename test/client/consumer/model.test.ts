import fc from "fast-check";
import { expect, test } from "vitest";
import { unique, useBroker } from "../rig/brokers.ts";
import { means, numbered, range } from "./means.ts";

const site = useBroker();
const { committed, consumer, write } = means(site);

const PARTITIONS = 2;
const RECORDS = 300;

const step = fc.record({
  action: fc.constantFrom("go", "go", "go", "break", "finish", "stop", "seek", "pause", "commit"),
  partition: fc.nat(PARTITIONS - 1),
  number: fc.nat(50),
  byBatch: fc.boolean(),
});

test("whatever a handler does, it gets the next unfinished record, and only finished ones are committed", async () => {
  const topic = await site.createTopic({ partitions: PARTITIONS });
  for (const partition of range(0, PARTITIONS)) {
    for (let at = 0; at < RECORDS; at += 20) await write(topic, numbered(at, at + 20), { partition });
  }
  const property = fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 40 }), async (steps) => {
    const group = unique("group");
    const partitions = range(0, PARTITIONS).map((partition) => ({ topic, partition }));
    const reader = consumer({
      group,
      partitions,
      maxBatchRecords: 7,
      partitionFetchBytes: 600,
      maxWaitMs: 10,
      commitIntervalMs: 2,
    });
    await reader.seek("committed");
    const finished = partitions.map(() => 0);
    let paused = -1;
    let index = 0;
    while (index < steps.length) {
      for await (const item of steps[index]!.byBatch ? reader.batches() : reader) {
        const records = "records" in item ? item.records : [item];
        const from = finished[item.partition]!;
        expect(item.partition).not.toBe(paused);
        expect(records.map(({ value }) => value)).toEqual(numbered(from, from + records.length));
        const { action, partition, number } = steps[index++]!;
        if (action === "commit") {
          await reader.commit();
          expect(await committed(group, topic, PARTITIONS)).toEqual(finished);
        } else if (action === "pause") {
          reader.resume();
          reader.pause([{ topic, partition: (paused = partition) }]);
        } else if (action === "finish") {
          const record = records[number % records.length]!;
          reader.finish(record);
          finished[item.partition] = record.offset + 1;
        }
        if (action === "break" || action === "finish") break;
        finished[item.partition] = from + records.length;
        if (action === "seek")
          await reader.seek({ offset: (finished[partition] = number % 10) }, [{ topic, partition }]);
        if (action === "stop" || index === steps.length) reader.stop();
      }
    }
    await reader.close();
    expect(await committed(group, topic, PARTITIONS)).toEqual(finished);
  });
  await fc.assert(property, { seed: 6, numRuns: 20, endOnFailure: true });
});
