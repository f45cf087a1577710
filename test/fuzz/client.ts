// Our client against a live broker whose replies are tampered with. Each call must end, and only with a TailraceError.
import type { Receiver, Socket } from "../../src/base/network.ts";
import { HostedClient } from "../../src/client/client.ts";
import { TailraceError } from "../../src/client/errors.ts";
import { COMPRESSIONS } from "../../src/protocol/compression/names.ts";
import { writeResponse } from "../../src/protocol/framing.ts";
import { Writer } from "../../src/protocol/writer.ts";
import type { Random } from "../simulation/world/random.ts";
import { simulate } from "../simulation/world/world.ts";
import { decodeResponse } from "../support/wire-client.ts";
import { APIS } from "./brokers.ts";
import { damaged } from "./damage.ts";
import { framed, Line } from "./line.ts";
import { Messages } from "./messages.ts";
import { PORT, Stage } from "./stage.ts";

const CALLS = 40;
const PATIENCE_MS = 5000;
const P0 = { topic: "t", partition: 0 };

type Call = (client: HostedClient, options: { signal: AbortSignal }, random: Random) => Promise<unknown>;

const produce: Call = async (client, options, random) => {
  const transactionalId = random.chance(0.3) ? "x" : undefined;
  const producer = client.producer({ transactionalId, compression: random.pick(COMPRESSIONS), deliveryTimeoutMs: 3000 });
  const records = ["a", "b", "c"].map((key) => ({ topic: "t", key, value: key, headers: { key } }));
  try {
    if (transactionalId === undefined) await producer.send(records, options);
    else await producer.transaction((transaction) => transaction.send(records));
  } finally {
    await producer.close();
  }
};

const consume: Call = async (client, options, random) => {
  const grouping = random.pick([{}, { group: "g", protocol: "classic" }, { group: "h", protocol: "consumer" }]);
  const consumer = client.consumer({ topics: ["t"], ...grouping });
  try {
    for await (const record of consumer.records(options)) if (random.chance(0.05)) return record;
  } finally {
    await consumer.close();
  }
};

const CHOICES: Call[] = [
  ...Array(4).fill(produce),
  ...Array(4).fill(consume),
  ({ admin }, options) => admin.describeTopics(undefined, options),
  ({ admin }, options) => admin.createTopics([{ name: "v" }], options),
  ({ admin }, options) => admin.growTopics([{ name: "v", partitions: 2 }], options),
  ({ admin }, options) => admin.deleteTopics(["v"], options),
  ({ admin }, options) => admin.describeConfigs([{ type: "topic", name: "t" }], options),
  ({ admin }, options) => admin.listOffsets([P0], "latest", options),
  ({ admin }, options) => admin.listGroups(options),
  ({ admin }, options, random) => admin.describeGroup(random.pick(["g", "h"]), options),
  ({ admin }, options) => admin.groupLag("g", options),
  ({ admin }, options) => admin.setGroupOffsets("g", [{ ...P0, offset: 0 }], options),
  ({ admin }, options) => admin.deleteGroup("h", options),
  ({ admin }, options) => admin.describeLogDirs(options),
  ({ admin }, options) => admin.listReassignments(options),
  ({ admin }, options) => admin.electLeaders("preferred", [P0], options),
  ({ admin }, options) => admin.describeCluster(options),
  ({ admin }, options) => admin.describeQuotas({}, options),
];

export function fuzzClient(seed: number): Promise<number> {
  return simulate(seed, async (world) => {
    const { random, scheduler } = world;
    const stage = new Stage(world, 1);
    await stage.start();
    await stage.createTopics();
    const host = stage.clientHost;
    const tamperer = new Tamperer(random, new Messages(random, host.clock.nowMs));
    const connect = (address, port, signal, accept) =>
      host.network.connect(address, port, signal, (socket) => tamperer.between(socket, accept));
    for (let left = CALLS; left > 0; left--) {
      const client = new HostedClient(
        { ...host, network: { connect } },
        { bootstrap: `127.0.0.1:${PORT}`, connectTimeoutMs: 1000, requestTimeoutMs: 2000, retryTimeoutMs: 2000 },
      );
      const patience = new AbortController();
      scheduler.at(scheduler.nowMs + PATIENCE_MS, () => patience.abort());
      await random.pick(CHOICES)(client, { signal: patience.signal }, random).catch(expected);
      await client.close().catch(expected);
    }
    await stage.stop();
    return tamperer.count;
  });
}

function expected(error: unknown): void {
  if (!(error instanceof TailraceError)) throw error;
  if (error.cause instanceof TypeError) throw error.cause;
}

class Tamperer {
  count = 0;
  readonly #random: Random;
  readonly #messages: Messages;

  constructor(random: Random, messages: Messages) {
    this.#random = random;
    this.#messages = messages;
    messages.oddChance = 0.5;
  }

  /** The client writes each request whole. */
  between(socket: Socket, accept: (socket: Socket) => Receiver): Receiver {
    const asked = new Map<number, [key: number, version: number]>();
    const write = socket.write.bind(socket);
    socket.write = (bytes) => {
      const request = Buffer.from(bytes);
      asked.set(request.readInt32BE(8), [request.readInt16BE(4), request.readInt16BE(6)]);
      write(bytes);
    };
    const client = accept(socket);
    const line = new Line(socket);
    line.drained = () => client.drained();
    line.closed = () => client.closed();
    line.onFrame = (frame) => {
      let bytes = this.#random.chance(0.2) ? this.#tamper(frame, ...asked.get(frame.readInt32BE(0))!) : framed(frame);
      while (bytes.length > 0) {
        const sizeBytes = bytes.copy(client.space());
        bytes = bytes.subarray(sizeBytes);
        client.received(sizeBytes);
      }
    };
    return line;
  }

  #tamper(frame: Buffer, key: number, version: number): Buffer {
    const random = this.#random;
    this.count++;
    if (random.chance(0.3)) return random.chance(0.8) ? framed(damaged(random, frame, 4)) : damaged(random, framed(frame));
    const api = APIS.find((it) => it.key === key)!;
    const reply = this.#messages.alter(api.response.shape, version, decodeResponse(api, version, frame), 0.1);
    const writer = new Writer();
    writeResponse(writer, api, version, frame.readInt32BE(0), reply);
    return writer.written();
  }
}
