import { readdirSync, readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { KIB } from "../../src/base/bytes.ts";
import { type BrokerOptions, startBroker } from "../../src/index.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { createTopic } from "../simulation/workload/requests.ts";
import { Random } from "../simulation/world/random.ts";
import { spawnBroker } from "../support/broker-process.ts";
import { append } from "../support/records.ts";
import { WireClient } from "../support/wire-client.ts";

export const isLinux = process.platform === "linux";

/** A broker with the topic `t`, and connections to it, until the test ends. */
async function rigOf<B extends { bootstrap: string; stop(): Promise<void> }>(broker: B) {
  const clients: WireClient[] = [];
  onTestFinished(async () => {
    await Promise.all(clients.map((it) => it.close()));
    await broker.stop();
  });
  const connect = async () => {
    const client = await WireClient.connect(broker.bootstrap);
    clients.push(client);
    return client;
  };
  const client = await connect();
  await createTopic(client, "t", 1);
  return { broker, client, connect };
}

export const embedded = async (options?: BrokerOptions) => rigOf(await startBroker(options));

/** For tests that look at the broker's process. */
export const spawned = async (config?: BrokerOptions["config"]) => rigOf(await spawnBroker({ config }));

export const small = (value: string) => buildBatch([{ value }]);

/** Appends batches of 256 KiB of random bytes, or of one repeated byte. Returns their values. */
export async function fill(client: WireClient, topic: string, count: number, byte?: number): Promise<Buffer[]> {
  const random = new Random(count);
  const values = Array.from({ length: count }, () => (byte ? Buffer.alloc(256 * KIB, byte) : random.bytes(256 * KIB)));
  await Promise.all(values.map((value) => append(client, topic, buildBatch([{ value }]))));
  return values;
}

export function sizePrefix(sizeBytes: number): Buffer {
  const prefix = Buffer.alloc(4);
  prefix.writeInt32BE(sizeBytes);
  return prefix;
}

/** A figure from one of Linux's files on a process, such as `VmRSS` in `status`. */
export function processFigure(pid: number, file: string, name: string): number {
  return Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/${file}`, "utf8"))![1]);
}

export const descriptorCount = (pid: number) => readdirSync(`/proc/${pid}/fd`).length;
