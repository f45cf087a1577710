// Our client against a live broker, with the replies or the requests tampered with. Each call must end, and only with a
// TailraceError. Tampered requests reach the states deep in a group or a transaction that random ones seldom do.
import { HostedClient } from "../../src/client/client.ts";
import { TailraceError } from "../../src/client/errors.ts";
import { COMPRESSIONS } from "../../src/protocol/compression/names.ts";
import type { Random } from "../simulation/world/random.ts";
import { simulate } from "../simulation/world/world.ts";
import { Messages } from "./messages.ts";
import { PORT, Stage } from "./stage.ts";
import { type Direction, Tamperer } from "./tamperer.ts";

const CALLS = 100;
const PATIENCE_MS = 5000;
const P0 = { topic: "t", partition: 0 };

type Call = (client: HostedClient, options: { signal: AbortSignal }, random: Random) => Promise<unknown>;

const produce: Call = async (client, options, random) => {
  const transactionalId = random.chance(0.3) ? "x" : undefined;
  const producer = client.producer({
    transactionalId,
    compression: random.pick(COMPRESSIONS),
    deliveryTimeoutMs: 3000,
  });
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

export function fuzzSessions(seed: number, direction: Direction): Promise<number> {
  return simulate(seed, async (world) => {
    const { random, scheduler } = world;
    const stage = new Stage(world, 1);
    await stage.start();
    await stage.createTopics();
    const host = stage.clientHost;
    const tamperer = new Tamperer(random, new Messages(random, host.clock.nowMs), direction);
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
    await stage.restartAndStop();
    return tamperer.count;
  });
}

function expected(error: unknown): void {
  if (!(error instanceof TailraceError)) throw error;
  if (error.cause instanceof TypeError) throw error.cause;
}
