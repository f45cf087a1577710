import { setTimeout as sleep } from "node:timers/promises";
import { KIB, MIB } from "../../src/base/bytes.ts";
import type { Api } from "../../src/protocol/api.ts";
import { type ErrorCode, Errors } from "../../src/protocol/errors.ts";
import { readResponse } from "../../src/protocol/framing.ts";
import { EndTxn } from "../../src/protocol/messages/end-txn.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import type { Read, Shape, Written } from "../../src/protocol/schema.ts";
import { STATE_TOPIC } from "../../src/transactions/records.ts";
import { requestFrame } from "../../test/support/wire-client.ts";
import { Connection } from "../generator/connection.ts";
import { ask, type Server } from "../runner/servers.ts";
import { KAFKA, KAFKA_FLUSHING, type Setup, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkError, checkRecordCount, type Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

const RECORDS = [{ value: Buffer.alloc(100, "x") }];
const TOPIC_RESOURCE = 2;
const TRANSACTION_KEY = 1;
/** What a set-up that says nothing of durability leaves the state topic with. */
const STATE_DEFAULTS = { tailrace: { durability: "disk" }, kafka: { "flush.messages": "9223372036854775807" } };
/** Kafka's broker retries an implicit add every 20 ms by default, which would make this a measure of that pause. */
const PROMPT_RETRIES = { "add.partitions.to.txn.retry.backoff.ms": "1" };

const SETUPS = [
  TAILRACE,
  { ...KAFKA_FLUSHING, brokerSettings: PROMPT_RETRIES },
  TAILRACE_PAGE_CACHE,
  { ...KAFKA, brokerSettings: PROMPT_RETRIES },
] as const;

export const transactions: Suite = {
  name: "transactions",
  title: "Small transactions",
  metrics: {
    perSecond: { title: "Transactions/s", showsRange: true },
    brokerCores: { title: "Broker cores" },
    generatorCores: { title: "Generator cores" },
  },
  loads: [load("one", "One producer", 1), load("many", "32 producers", 32)],
};

function load(name: string, title: string, producerCount: number): Load {
  return {
    name,
    title: `${title}, a record to each of two partitions`,
    setups: SETUPS,
    comparisons: [
      { metric: "perSecond", of: SETUPS[0], to: SETUPS[1], atLeast: 2 },
      { metric: "perSecond", of: SETUPS[2], to: SETUPS[3], atLeast: 2 },
    ],
    run: (trial) => trial.withTopic(2, (topic) => run(trial, topic, producerCount)),
  };
}

async function run(trial: Trial, topic: Topic, producerCount: number): Promise<Figures> {
  const producers = await Promise.all(Array.from({ length: producerCount }, (_, i) => startProducer(topic, i)));
  await matchDurability(topic.server, trial.setup);
  await trial.settle(64 * MIB);
  let count = 0;
  const [, usage] = await trial.measure(topic, () => {
    const deadlineMs = performance.now() + trial.seconds * 1000;
    return Promise.all(
      producers.map(async (producer) => {
        for (; performance.now() < deadlineMs; count++) await producer.commitOne();
      }),
    );
  });
  await Promise.all(producers.map((producer) => producer.close()));
  // A record and a marker in each partition.
  await checkRecordCount(topic, count * topic.partitions.length * 2);
  return { ...usage, perSecond: count / usage.elapsedSeconds };
}

/** Gives the coordinator's own topic the durability of the topic that is written to. */
async function matchDurability(server: Server, { broker, topicSettings }: Setup): Promise<void> {
  const settings = Object.entries(topicSettings ?? STATE_DEFAULTS[broker]);
  const configs = settings.map(([name, value]) => ({ name, value, configOperation: 0 }));
  const resources = [{ resourceType: TOPIC_RESOURCE, resourceName: STATE_TOPIC, configs }];
  const { responses } = await ask(server, IncrementalAlterConfigs, { resources, validateOnly: false });
  checkError("IncrementalAlterConfigs", responses[0]!.error);
}

/** A producer of version 2, as Java's is, but one that retries at once. */
async function startProducer({ server, name, id: topicId, partitions }: Topic, number: number) {
  const transactionalId = `${name}-${number}`;
  const connection = await Connection.open(server.bootstrap, 4 * KIB);
  const call = <Q extends Shape, R extends Shape>(api: Api<Q, R>, body: Written<Q>): Promise<Read<R>> =>
    connection.call(requestFrame(api, api.maxVersion, body), (reader) => {
      reader.int32();
      return readResponse(reader, api, api.maxVersion);
    });

  async function init() {
    const starting: ErrorCode[] = [
      Errors.NOT_COORDINATOR,
      Errors.COORDINATOR_LOAD_IN_PROGRESS,
      Errors.CONCURRENT_TRANSACTIONS,
    ];
    for (let triesLeft = 1000; ; triesLeft--) {
      await call(FindCoordinator, { keyType: TRANSACTION_KEY, coordinatorKeys: [transactionalId] });
      const reply = await call(InitProducerId, { transactionalId, transactionTimeoutMs: 60_000 });
      if (reply.error === Errors.NONE) return reply;
      if (triesLeft === 0 || !starting.includes(reply.error)) checkError("InitProducerId", reply.error);
      await sleep(50);
    }
  }

  let producer = await init();
  return {
    async commitOne(): Promise<void> {
      const { producerId, producerEpoch } = producer;
      const records = buildBatch(RECORDS, {
        producerId,
        producerEpoch,
        baseSequence: 0,
        transactional: true,
        timestampMs: Date.now(),
      });
      const topicData = [{ topicId, partitionData: partitions.map((index) => ({ index, records })) }];
      let errors: ErrorCode[];
      do {
        const { responses } = await call(Produce, { transactionalId, acks: -1, timeoutMs: 60_000, topicData });
        errors = responses[0]!.partitionResponses.map(({ error }) => error);
      } while (errors.includes(Errors.CONCURRENT_TRANSACTIONS));
      for (const error of errors) checkError("Produce", error);
      do producer = await call(EndTxn, { transactionalId, producerId, producerEpoch, committed: true });
      while (producer.error === Errors.CONCURRENT_TRANSACTIONS);
      checkError("EndTxn", producer.error);
    },
    /** A new epoch is given only once the last transaction's markers are written. */
    async close(): Promise<void> {
      await init();
      connection.close();
    },
  };
}
