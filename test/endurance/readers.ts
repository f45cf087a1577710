// Consumers: lone ones, and members of groups that come and go.
import { type Client, type Consumer, type ConsumerRecord, string, TailraceError } from "../../src/client.ts";
import { ABORTED_VALUE, type GroupReading, type Reading } from "./ledgers.ts";
import type { Stage } from "./stage.ts";

/** What a member does with records that it has read. It gives way to a new member if this throws a client's error. */
type Work = (stage: Stage, client: Client, consumer: Consumer<Buffer, string>) => (records: Records) => Promise<void>;
type Records = readonly ConsumerRecord<Buffer, string>[];

export interface Group {
  readonly reading: GroupReading;
  readonly topic: string;
  readonly protocol: "classic" | "consumer";
  readonly work: Work;
}

export const COPIES_TOPIC = "copies";

/** One consumer, which keeps up with the writes for the whole run. */
export function readPromptly(stage: Stage, reading: Reading, topic: string): Promise<void> {
  return stage.withClient(reading.name, async (client) => {
    const consumer = client.consumer({ topics: [topic], value: string });
    stopWhen(consumer, () => !stage.isReading);
    for await (const record of consumer) reading.see(record);
  });
}

/** Goes on from where the reading has got to, up to the topic's present end. */
export function catchUp(stage: Stage, reading: Reading, topic: string, group?: string): Promise<void> {
  return stage.withClient(reading.name, async (client) => {
    const partitions = reading.nextOffsets.map((offset, partition) => ({ topic, partition, from: { offset } }));
    for await (const record of client.consumer({ group, partitions, value: string, stopAtEnd: true }))
      reading.see(record);
  });
}

/** One place in a group, which a new member takes whenever the last has left. */
export async function readInGroup(stage: Stage, group: Group): Promise<void> {
  while (stage.isReading) {
    await stage.withClient(group.reading.name, (client) => beMember(stage, client, group));
    stage.count("group members");
  }
}

async function beMember(stage: Stage, client: Client, { reading, topic, protocol, work }: Group): Promise<void> {
  const floors: number[] = [];
  const consumer = client.consumer({
    group: reading.name,
    topics: [topic],
    protocol,
    value: string,
    autoCommit: false,
    // So a partition has about one batch, and one commit or transaction, a second.
    minFetchBytes: 2 ** 20,
    maxWaitMs: 1000,
    maxBatchRecords: 10_000,
    onAssigned(partitions) {
      for (const { partition } of partitions) floors[partition] = reading.committed[partition];
    },
  });
  const endMs = stage.drawEndMs();
  stopWhen(consumer, () => !stage.isReading || Date.now() > endMs);
  const handle = work(stage, client, consumer);
  for await (const { records, partition } of consumer.batches()) {
    for (const record of records) reading.see(record, floors[partition]);
    try {
      await handle(records);
    } catch (error) {
      if (!(error instanceof TailraceError)) throw error;
      return stage.count(`members that gave up on ${error.code}`);
    }
    reading.commit([{ partition, offset: records.at(-1)!.offset + 1 }]);
  }
}

export const commit: Work = (stage, _client, consumer) => async (records) => {
  await consumer.commit(records);
  stage.count("offset commits");
};

/** Exactly once, from topic to topic. Some transactions are first tried with other values, and aborted. */
export const copy: Work = (stage, client, consumer) => {
  const transactionalId = `copier-${stage.random.bytes(8).toString("hex")}`;
  const producer = client.producer({ transactionalId, transactionTimeoutMs: 20_000 });
  const changeOfMind = new Error("Aborted on purpose.");
  const transact = (records: Records, isToAbort: boolean) =>
    producer.transaction(async (tx) => {
      const copies = records.map(({ partition, value }) => ({ topic: COPIES_TOPIC, partition, value }));
      await tx.send(isToAbort ? copies.map((it) => ({ ...it, value: ABORTED_VALUE })) : copies);
      await tx.commitOffsets(consumer.progress(records));
      if (isToAbort) throw changeOfMind;
    });
  return async (records) => {
    if (stage.random.chance(0.2)) {
      await transact(records, true).catch((error) => (error === changeOfMind ? undefined : Promise.reject(error)));
      stage.count("aborted transactions");
    }
    await transact(records, false);
    stage.count("committed transactions");
  };
};

function stopWhen(consumer: { stop(): void }, isDue: () => boolean): void {
  const timer = setInterval(() => {
    if (!isDue()) return;
    clearInterval(timer);
    consumer.stop();
  }, 250);
}
