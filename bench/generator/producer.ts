import { KIB, view } from "../../src/base/bytes.ts";
import { sum } from "../runner/statistics.ts";
import type { Topic } from "../runner/topic.ts";
import { Connection } from "./connection.ts";
import { newStamper, type Stamp } from "./idempotence.ts";
import { produceFrame, randomBatch, readProduceReply } from "./messages.ts";

export interface ProduceShape {
  readonly recordBytes: number;
  readonly recordsPerBatch: number;
  readonly batchesPerRequest: number;
  /** Each has an equal share of the partitions, and goes round them. */
  readonly connections: number;
  /** Requests in flight on each connection. */
  readonly inFlight: number;
  /** It needs one batch to a request. */
  readonly isIdempotent?: boolean;
}

export interface Limits {
  readonly seconds?: number;
  /** Passes over all the partitions. */
  readonly rounds?: number;
  readonly sizeBytes?: number;
}

/** Sends prebuilt Produce requests as fast as they are acknowledged. */
export class Producer {
  readonly #streams: Stream[];
  readonly #recordsPerBatch: number;

  static async connect(
    topic: Topic,
    shape: ProduceShape,
    batch = randomBatch(shape.recordsPerBatch, shape.recordBytes),
  ): Promise<Producer> {
    const stamper = shape.isIdempotent ? await newStamper(topic, batch) : undefined;
    const streams = chunks(topic.partitions, topic.partitions.length / shape.connections).map(async (share) => {
      const frames = chunks(share, shape.batchesPerRequest).map((some, id) => produceFrame(topic, some, batch, id));
      return new Stream(
        await Connection.open(topic.server.bootstrap, 256 * KIB, topic.server.tlsBootstrap),
        frames,
        shape.inFlight,
        stamper && frames.map(stamper),
      );
    });
    return new Producer(await Promise.all(streams), shape.recordsPerBatch);
  }

  private constructor(streams: Stream[], recordsPerBatch: number) {
    this.#streams = streams;
    this.#recordsPerBatch = recordsPerBatch;
  }

  /** Sends up to the first limit, waits for every reply, and returns how many records were acknowledged. */
  async send({ seconds = Infinity, rounds = Infinity, sizeBytes = Infinity }: Limits): Promise<number> {
    const deadlineMs = performance.now() + seconds * 1000;
    // The connections share the bytes, so that they all stop together however unevenly they are served.
    const budget = { sizeBytes };
    const batches = await Promise.all(this.#streams.map((stream) => stream.send(deadlineMs, rounds, budget)));
    return sum(batches) * this.#recordsPerBatch;
  }

  close(): void {
    for (const stream of this.#streams) stream.connection.close();
  }
}

/** One connection, going round its frames. They are of one size, and each has its index as its correlation id. */
class Stream {
  readonly connection: Connection;
  readonly #frameCount: number;
  readonly #frameBytes: number;
  readonly #inFlight: number;
  /** The frames, repeated so that a full window from any of them is one range, and so one write. */
  readonly #ring: Buffer;
  readonly #stamps: readonly Stamp[] | undefined;

  constructor(connection: Connection, frames: readonly Buffer[], inFlight: number, stamps?: readonly Stamp[]) {
    this.#stamps = stamps;
    this.connection = connection;
    this.#frameCount = frames.length;
    this.#frameBytes = frames[0]!.length;
    this.#inFlight = inFlight;
    this.#ring = Buffer.alloc((frames.length + inFlight - 1) * this.#frameBytes, Buffer.concat(frames));
  }

  /** Returns how many batches were acknowledged. */
  async send(deadlineMs: number, rounds: number, budget: { sizeBytes: number }): Promise<number> {
    let sent = 0;
    let answered = 0;
    let batches = 0;
    const refill = (): boolean => {
      const count = Math.min(answered + this.#inFlight, rounds * this.#frameCount) - sent;
      if (count > 0 && budget.sizeBytes > 0 && performance.now() < deadlineMs) {
        this.connection.write(this.#frames(sent % this.#frameCount, count));
        sent += count;
        budget.sizeBytes -= count * this.#frameBytes;
      }
      return answered < sent;
    };
    if (!refill()) return 0;
    await this.connection.listen({
      reply: (reader) => void (batches += readProduceReply(reader, answered++ % this.#frameCount)),
      afterReplies: refill,
    });
    return batches;
  }

  #frames(first: number, count: number): Uint8Array {
    const frames = view(this.#ring, first * this.#frameBytes, (first + count) * this.#frameBytes);
    if (this.#stamps === undefined) return frames;
    // The socket may still hold earlier frames of the ring.
    const copy = Buffer.from(frames);
    for (let i = 0; i < count; i++) this.#stamps[(first + i) % this.#frameCount]!(copy, i * this.#frameBytes);
    return copy;
  }
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  if (items.length % size !== 0) throw new RangeError(`${items.length} items do not divide into groups of ${size}.`);
  return Array.from({ length: items.length / size }, (_, index) => items.slice(index * size, (index + 1) * size));
}
