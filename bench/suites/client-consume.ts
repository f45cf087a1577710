import { randomBytes } from "node:crypto";
import { MIB } from "../../src/base/bytes.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { Producer } from "../generator/producer.ts";
import { againstPeers, CLIENT_METRICS, clientSetup, hasConfluent, runClient } from "../runner/clients.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkRecordCount } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

const PARTITIONS = 8;
/** Batches of 16 KB, as Java's producer makes. */
const FILL = { recordBytes: 100, recordsPerBatch: 136, batchesPerRequest: 4, connections: 2, inFlight: 5 };
const BATCHES_PER_PARTITION = 8192;
const LONG_RUN_RECORDS = 50e6;

const BY_RECORD = clientSetup("Tailrace, by record", "tailrace-records");
const BY_BATCH = clientSetup("Tailrace, by batch", "tailrace-batches");
const PEERS = [
  clientSetup("KafkaJS, by batch", "kafkajs"),
  clientSetup("Platformatic", "platformatic"),
  ...(hasConfluent ? [clientSetup("Confluent, by batch", "confluent")] : []),
];

const beside = (name: string, title: string, asText: boolean): Load => ({
  name,
  title,
  setups: [BY_RECORD, BY_BATCH, ...PEERS],
  comparisons: [...againstPeers(BY_RECORD, PEERS), ...againstPeers(BY_BATCH, PEERS)],
  run: (trial) => run(trial, { asText }),
});

export const clientConsume: Suite = {
  name: "client-consume",
  title: "Client: consuming 100-byte keyed records",
  cold: true,
  metrics: { ...CLIENT_METRICS, growthBytes: { title: "Peak's growth in the second half, MiB", per: MIB } },
  loads: [
    beside("bytes", "As bytes", false),
    beside("text", "As strings", true),
    {
      name: "memory",
      title: "50 million records",
      setups: [BY_BATCH],
      comparisons: [],
      run: (trial) => run(trial, { asText: false, measuredRecords: LONG_RUN_RECORDS }),
    },
  ],
};

function run(trial: Trial, extras: object): Promise<Figures> {
  return trial.withTopic(PARTITIONS, async (topic) => {
    const text = (length: number): string => randomBytes(length / 2).toString("hex");
    const record = () => ({ key: text(10), value: text(FILL.recordBytes), timestampMs: Date.now() });
    const batch = buildBatch(Array.from({ length: FILL.recordsPerBatch }, record));
    const producer = await Producer.connect(topic, FILL, batch);
    const records = await producer.send({ rounds: BATCHES_PER_PARTITION });
    await checkRecordCount(topic, records);
    producer.close();

    const { outcome, figures } = await runClient(trial, topic, "consume.ts", { extras: { ...extras, records } });
    const firstHalf = outcome.residentBytes.slice(0, Math.ceil(outcome.residentBytes.length / 2));
    return { ...figures, growthBytes: Math.max(...outcome.residentBytes) - Math.max(...firstHalf) };
  });
}
