import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import type { Api } from "../../../src/protocol/api.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../../src/protocol/records/build.ts";
import type { Shape, Written } from "../../../src/protocol/schema.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { splitAddress, WireClient } from "../../support/wire-client.ts";

export const TOPIC = "events";
export const PARTITIONS = 6;

const config = { "group.consumer.heartbeat.interval.ms": 200, "group.consumer.assignment.interval.ms": 100 };

/** A broker with one topic. */
export async function startSite() {
  const dataDir = mkdtempSync(join(tmpdir(), "groups-"));
  let broker = await spawnBroker({ dataDir, config });
  const { bootstrap } = broker;
  const call = async <Q extends Shape, R extends Shape>(api: Api<Q, R>, version: number, body: Written<Q>) => {
    const client = await WireClient.connect(bootstrap);
    return client.call(api, version, body).finally(() => client.close());
  };
  const topics = [{ name: TOPIC, numPartitions: PARTITIONS, replicationFactor: 1, assignments: [], configs: [] }];
  await call(CreateTopics, 7, { topics, validateOnly: false });
  let rounds = 0;
  return {
    bootstrap,
    dataDir,
    call,
    /** Writes one new value to each partition. Returns how many each has. */
    async write(): Promise<number> {
      const partitionData = Array.from({ length: PARTITIONS }, (_, index) => ({
        index,
        records: buildBatch([{ value: `${index}-${rounds}`, timestampMs: Date.now() }]),
      }));
      const { responses } = await call(Produce, 12, {
        acks: -1,
        timeoutMs: 30_000,
        topicData: [{ name: TOPIC, partitionData }],
      });
      expect(responses[0]!.partitionResponses.filter(({ error }) => error !== 0)).toEqual([]);
      return ++rounds;
    },
    async killAndRestart(): Promise<void> {
      await broker.kill();
      broker = await spawnBroker({ dataDir, config, port: splitAddress(bootstrap).port });
    },
    async stop(): Promise<void> {
      await broker.stop();
      rmSync(dataDir, { recursive: true, force: true });
    },
  };
}
