// A simulated cluster with a bucket, and a tiered topic of tiny segments.
import { expect } from "vitest";
import { TUNING } from "../../src/log/tuning.ts";
import { DeleteRecords } from "../../src/protocol/messages/delete-records.ts";
import { OffsetQuery } from "../../src/protocol/messages/list-offsets.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { SimulatedRig } from "../cluster/simulated-rig.ts";
import { alterTopic, type Settings } from "../simulation/workload/requests.ts";
import type { Interference } from "../simulation/world/buckets.ts";
import { simulate } from "../simulation/world/world.ts";
import { append, read } from "../support/records.ts";

export const TOPIC = "t";
export const SWEEP_MS = 60_000;
export const TIERED = { "remote.storage.enable": "true", "internal.segment.bytes": 1000, "local.retention.bytes": 1 };

export function inTiers(brokerCount: number, story: (rig: TieredRig) => Promise<void>, settings: Settings = {}) {
  return simulate(1, async (world) => {
    const config = { "remote.log.storage.url": "s3://one", "remote.log.manager.task.interval.ms": 500, ...settings };
    const rig = new TieredRig(world, config, brokerCount);
    rig.settings = config;
    rig.tuning = { ...TUNING, remoteBlockBytes: 300, remoteSweepPeriodMs: SWEEP_MS };
    for (let nodeId = 1; nodeId <= brokerCount; nodeId++) await rig.start(nodeId);
    await rig.settle();
    await story(rig);
  });
}

export const valueAt = (offset: number) => String(offset).padEnd(100, ".");
export const valuesBetween = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, i) => valueAt(from + i));

export class TieredRig extends SimulatedRig {
  /** What a broker that is started from now on gets. */
  settings!: Settings;
  #endOffset = 0;

  get bucket() {
    return this.world.buckets.named("one");
  }

  keys(suffix = ".log") {
    return [...this.bucket.objects.keys()].filter((key) => key.endsWith(suffix)).sort();
  }

  /** Returns the function that ends it. */
  interfere(interference: Interference) {
    this.world.buckets.interferences.add(interference);
    return () => this.world.buckets.interferences.delete(interference);
  }

  partition(nodeId = 1, name = TOPIC) {
    return this.services(nodeId).replicas.topic(name)!.partitions[0]!;
  }

  /** Batches of one record, of which five fill a segment. Then it lets the uploads happen. */
  async fill(count: number, nodeId = 1) {
    for (let left = count; left > 0; left--) {
      const batch = buildBatch([{ value: valueAt(this.#endOffset), timestampMs: this.machine(1).nowMs() }]);
      expect(await append(this.at(nodeId), TOPIC, batch)).toBe(this.#endOffset++);
    }
    await this.settle();
  }

  /** The values from that offset to the high watermark. */
  async readAll(nodeId = 1, fromOffset = 0, partitionMaxBytes = 2 ** 20) {
    const values: string[] = [];
    for (let fetchOffset = fromOffset; ;) {
      const { error, records, highWatermark } = await read(this.at(nodeId), TOPIC, { fetchOffset, partitionMaxBytes });
      expect(error).toBe(0);
      if (fetchOffset === highWatermark) return values;
      const batches = readBatches(records!);
      const all = batches.flatMap((batch) => (batch.control ? [] : batch.records));
      values.push(...all.filter(({ offset }) => offset >= fetchOffset).map(({ value }) => String(value)));
      fetchOffset = batches.at(-1)!.lastOffset + 1;
    }
  }

  async offsets(nodeId = 1) {
    const ask = async (query: number) => (await this.offset(nodeId, TOPIC, query, 11)).offset;
    return {
      earliest: await ask(OffsetQuery.EARLIEST),
      local: await ask(OffsetQuery.EARLIEST_LOCAL),
      tiered: await ask(OffsetQuery.LATEST_TIERED),
      pending: await ask(OffsetQuery.EARLIEST_PENDING_UPLOAD),
    };
  }

  async alter(settings: Settings, name = TOPIC) {
    expect(await alterTopic(this.at(1), name, settings)).toMatchObject({ error: 0 });
    await this.settle();
  }

  async deleteBefore(offset: number, name = TOPIC) {
    const topics = [{ name, partitions: [{ partitionIndex: 0, offset }] }];
    return (await this.at(1).call(DeleteRecords, 2, { topics, timeoutMs: 10_000 })).topics[0]!.partitions[0]!;
  }
}
