// Producers at a fixed rate. Any send that fails is a failure of the run, since two brokers are always up.
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, string } from "../../src/client.ts";
import { COMPRESSIONS } from "../../src/protocol/compression/names.ts";
import type { Stream, Table } from "./ledgers.ts";
import type { Stage } from "./stage.ts";

const TICK_MS = 100;
const MAX_SENDS_IN_FLIGHT = 20;
/** Enough for one partition that the append goes past the journal. */
const BURST_RECORDS = 800;
const TABLE_KEYS = 10_000;
const TABLE_RECORDS_PER_TICK = 50;

export const TABLE_TOPIC = "table";

const producerOf = ({ random }: Stage, client: Client) =>
  client.producer({ compression: random.pick(COMPRESSIONS), batchBytes: 512 * 1024 });

/** Ticks that were missed are made up for, so that the rate, and with it the use of disk, does not depend on the machine. */
function metronome(): () => Promise<void> {
  let dueMs = Date.now();
  return () => sleep(Math.max(0, (dueMs += TICK_MS) - Date.now()));
}

export async function writeStream(stage: Stage, stream: Stream, recordsPerTick: number, burstChance = 0) {
  const { random } = stage;
  const tick = metronome();
  const anyPartition = () => random.integer(0, stream.sent.length - 1);
  while (stage.isWriting) {
    await stage.withClient(`${stream.topic}-writer`, async (client) => {
      const producer = producerOf(stage, client);
      const send = async (partitions: number[]) => {
        const entries = partitions.map((partition) => stream.next(partition));
        const receipts = await producer.send(entries.map(({ record }) => record));
        receipts.forEach((receipt, index) => stream.acknowledge(entries[index].nth, receipt));
      };
      const sends: Promise<void>[] = [];
      for (const endMs = stage.drawEndMs(); stage.isWriting && Date.now() < endMs; await tick()) {
        const partitions = random.chance(burstChance)
          ? Array<number>(BURST_RECORDS).fill(anyPartition())
          : Array.from({ length: recordsPerTick }, anyPartition);
        sends.push(send(partitions).catch(stage.fail));
        if (sends.length === MAX_SENDS_IN_FLIGHT) await sends.shift();
      }
      await Promise.all(sends);
    });
    stage.count("producers");
  }
}

/** Each producer ends with a check of the whole topic. Returns how many records the last check found. */
export async function writeTable(stage: Stage, table: Table): Promise<number> {
  const { random } = stage;
  const tick = metronome();
  // Some keys change all the time, and others hold one value through many compactions.
  const draw = (_: unknown, index: number) => ({
    topic: TABLE_TOPIC,
    key: `key-${Math.floor(TABLE_KEYS * random.fraction() ** 3)}`,
    value: random.chance(0.1) ? null : `write-${table.writes + index}`,
  });
  let recordsLeft = 0;
  while (stage.isWriting) {
    recordsLeft = await stage.withClient("table-writer", async (client) => {
      const producer = producerOf(stage, client);
      for (const endMs = stage.drawEndMs(); stage.isWriting && Date.now() < endMs; await tick()) {
        const records = Array.from({ length: TABLE_RECORDS_PER_TICK }, draw);
        await producer.send(records);
        for (const { key, value } of records) table.acknowledge(key, value);
      }
      return table.check(client.consumer({ topics: [TABLE_TOPIC], key: string, value: string, stopAtEnd: true }));
    });
    stage.count("producers");
    stage.count("checks of the compacted topic");
  }
  return recordsLeft;
}
