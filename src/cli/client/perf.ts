import type { Command } from "commander";
import { randomBytes } from "node:crypto";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { MIB, view } from "../../base/bytes.ts";
import type { Deserializer } from "../../client.ts";
import { abortable } from "../../client/waiting.ts";
import { realClock } from "../../host/clock.ts";
import { durationMs, integer, positiveCount, sizeBytes } from "./arguments.ts";
import { command, group } from "./command.ts";
import { Meter } from "./meter.ts";
import { partitionsOf } from "./partitions.ts";
import { addProducerFlags, type ProducerFlags, producerOptions } from "./produce.ts";
import type { Session } from "./session.ts";
import { CommandError, misuse } from "./status.ts";

interface RunFlags {
  readonly records?: number;
  readonly duration?: number;
}

interface WriteFlags extends RunFlags, ProducerFlags {
  readonly recordSize: number;
  readonly rate?: number;
}

const MAX_RECORD_BYTES = 16 * MIB;
const SEND_BYTES = 100_000;
const SEND_RECORDS = 1000;
const WARM_UP_RECORDS = 20;

export function addPerfCommands(program: Command): void {
  const perf = group(program, "perf", "Measure throughput and latency");
  const run = <Flags>(
    name: string,
    description: string,
    records: string,
    measure: (session: Session, topic: string, flags: Flags) => Promise<number | undefined>,
  ): Command =>
    command(perf, `${name} <topic>`, description, measure)
      .option("--records <count>", `stop after this many (default: ${records})`, positiveCount)
      .option("--duration <time>", "stop after this long, such as 30s", durationMs);
  const writing = (declared: Command): Command =>
    addProducerFlags(declared).option("--record-size <size>", "of each value", sizeBytes, 100);
  writing(
    run("produce", "Write records of random letters, and time their acknowledgements", "1000000", produce),
  ).option("--rate <count>", "records a second (default: as many as it can)", integer(1));
  run("consume", "Read a topic from its beginning, with no group", "all that it has", consume);
  writing(run("latency", "Time one record after another, from its send until a consumer has it", "1000", latency));
}

/** A duration lifts the default count. */
function limitsOf({ records, duration }: RunFlags, usualRecords: number): { records: number; durationMs: number } {
  return { records: records ?? (duration === undefined ? usualRecords : Infinity), durationMs: duration ?? Infinity };
}

/** Windows on random letters. They repeat only far apart, so that compression gains what it would on such text. */
function values(valueBytes: number): () => Uint8Array {
  if (valueBytes > MAX_RECORD_BYTES) throw misuse("--record-size must be at most 16MiB.");
  const letters = randomBytes(MIB + valueBytes).map((byte) => 65 + (byte % 26));
  let at = 0;
  return () => view(letters, (at = (at + valueBytes) % MIB), at + valueBytes);
}

async function produce(session: Session, topic: string, flags: WriteFlags): Promise<number | undefined> {
  const { signal } = session;
  const { recordSize, rate = Infinity } = flags;
  const limits = limitsOf(flags, 1_000_000);
  const nextValue = values(recordSize);
  const perSend = Math.max(1, Math.min(SEND_RECORDS, Math.floor(SEND_BYTES / recordSize)));
  await session.admin.listOffsets(await partitionsOf(session, topic), "latest", session);
  const producer = session.client.producer(producerOptions(session, flags));
  const meter = new Meter();
  let failure: unknown;
  return meter.run(session, async () => {
    for (let sent = 0; sent < limits.records && meter.elapsedMs < limits.durationMs && failure === undefined;) {
      const due = rate === Infinity ? Infinity : Math.floor((meter.elapsedMs * rate) / 1000) + 1;
      const count = Math.min(perSend, limits.records - sent, due - sent);
      if (count > 0) {
        // At a set rate the clock starts when a record was due, so that a stall counts against all that it held up.
        const sinceMs = rate === Infinity ? meter.elapsedMs : (1000 * sent) / rate;
        const gapMs = 1000 / rate;
        const records = [];
        for (let i = 0; i < count; i++) records.push({ topic, value: nextValue() });
        sent += count;
        producer.send(records).then(
          () => {
            const latencyMs = meter.elapsedMs - sinceMs;
            for (let i = 0; i < count; i++) meter.latencies.add(latencyMs - i * gapMs);
            meter.count(count, count * recordSize);
          },
          (error) => (failure ??= error),
        );
      }
      await (sent < due ? nextTurn() : sleep(1));
      await producer.room({ signal });
    }
    await producer.flush({ signal });
    if (failure !== undefined) throw failure;
  });
}

const LENGTH: Deserializer<number> = { deserialize: (_, start, end) => end - start };

async function consume(session: Session, topic: string, flags: RunFlags): Promise<number | undefined> {
  const limits = limitsOf(flags, Infinity);
  const partitions = await partitionsOf(session, topic);
  await session.admin.listOffsets(partitions, "latest", session);
  // With a limit of its own, it waits for records that are still to be written.
  const stopAtEnd = flags.records === undefined && flags.duration === undefined;
  const consumer = session.client.consumer({ partitions, stopAtEnd, key: LENGTH, value: LENGTH });
  const meter = new Meter();
  if (flags.duration !== undefined) realClock.after(flags.duration, () => consumer.stop());
  return meter.run(session, async () => {
    for await (const { records } of consumer.batches(session)) {
      for (const { key, value } of records) {
        meter.count(1, (key ?? 0) + (value ?? 0));
        if (meter.records === limits.records) return;
      }
    }
  });
}

async function latency(session: Session, topic: string, flags: WriteFlags): Promise<number | undefined> {
  const { client, signal, timeoutMs } = session;
  const limits = limitsOf(flags, 1000);
  const nextValue = values(flags.recordSize);
  const ends = await session.admin.listOffsets(await partitionsOf(session, topic), "latest", session);
  const producer = client.producer(producerOptions(session, flags));
  const partitions = ends.map(({ partition, offset }) => ({ topic, partition, from: { offset } }));
  const arrivals = client.consumer({ partitions, isolation: "uncommitted" }).records({ signal });
  const runId = randomBytes(6).toString("hex");
  let trips = 0;
  // The key tells our record from whatever else is written to the topic.
  const roundTrip = async (): Promise<number> => {
    const [key, partition, startMs] = [`${runId}-${trips}`, trips++ % partitions.length, performance.now()];
    const lost = new AbortController();
    const timer = realClock.after(2 * timeoutMs, () => lost.abort());
    const arrive = async (): Promise<number> => {
      while (String((await arrivals.next()).value.key) !== key);
      return performance.now() - startMs;
    };
    const trip = Promise.all([arrive(), producer.send({ topic, partition, key, value: nextValue() }, { signal })]);
    try {
      return (await abortable(trip, lost.signal))[0];
    } catch (error) {
      throw lost.signal.aborted
        ? new CommandError(`A record that was sent to ${topic}:${partition} did not come back.`)
        : error;
    } finally {
      timer.cancel();
    }
  };
  for (let i = 0; i < WARM_UP_RECORDS; i++) await roundTrip();
  const meter = new Meter();
  return meter.run(session, async () => {
    while (meter.records < limits.records && meter.elapsedMs < limits.durationMs) {
      meter.latencies.add(await roundTrip());
      meter.count(1, flags.recordSize);
    }
  });
}
