// Reads topics back without the client under test, and puts faults between a client and its brokers.
import { onTestFinished } from "vitest";
import { HostedClient } from "../../../src/client/client.ts";
import { realClientHost } from "../../../src/host/client-host.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { type DecodedBatch, readBatches } from "../../../src/protocol/records/read.ts";
import { eventually, type Site } from "../rig/brokers.ts";

export function clientOf({ bootstrap }: { bootstrap: string }, options = {}, host = realClientHost) {
  const client = new HostedClient(host, { bootstrap, ...options });
  onTestFinished(() => client.close().catch(() => {}));
  return client;
}

export const range = (count: number) => Array.from({ length: count }, (_, i) => i);

/** Every batch, markers included, once no transaction is open. */
export function batchesOf(site: Site, topic: string, partition = 0): Promise<DecodedBatch[]> {
  return eventually(async () => {
    const batches: DecodedBatch[] = [];
    const leader = await site.leaderOf(topic, partition);
    for (;;) {
      const fetchOffset = (batches.at(-1)?.lastOffset ?? -1) + 1;
      const topics = [{ topic, partitions: [{ partition, fetchOffset, partitionMaxBytes: 1 << 24 }] }];
      const body = { maxWaitMs: 0, minBytes: 0, isolationLevel: 0, topics };
      const reply = (await site.call(Fetch, 12, body, leader)).responses[0].partitions[0];
      if (reply.error !== 0 || reply.lastStableOffset < reply.highWatermark) throw new Error(`Not yet: ${reply.error}`);
      if (fetchOffset >= reply.highWatermark) return batches;
      batches.push(...readBatches(reply.records));
    }
  });
}

export async function recordsOf(site: Site, topic: string, partition = 0) {
  return (await batchesOf(site, topic, partition)).flatMap((batch) => batch.records);
}

/** The values as text, without those of aborted transactions. */
export async function valuesOf(site: Site, topic: string, partition = 0): Promise<string[]> {
  const isAborting = new Map<number, boolean>();
  const kept = (await batchesOf(site, topic, partition)).toReversed().filter((batch) => {
    if (batch.control) isAborting.set(batch.producerId, batch.records[0].key.readInt16BE(2) === 0);
    return !batch.control && !(batch.transactional && isAborting.get(batch.producerId));
  });
  return kept.toReversed().flatMap((batch) => batch.records.map(({ value }) => String(value)));
}

/** `drop` and `lose-reply` cut the connection, before the request goes and as its reply comes. */
export type Fault = "drop" | "lose-reply" | "swallow" | undefined;

/** A host whose connections ask `faultFor` about each request. `editHandshake` may change an ApiVersions reply. */
export function faultyHost(
  faultFor: (apiKey: number, version: number) => Fault,
  editHandshake = (_reply: Buffer) => {},
) {
  const connect = (host, port, signal, accept) =>
    realClientHost.network.connect(host, port, signal, (socket) => {
      let fault: Fault;
      let space: Uint8Array;
      let isGreeted = false;
      const receiver = accept({
        get congested() {
          return socket.congested;
        },
        close: () => socket.close(),
        write(bytes: Uint8Array) {
          if (fault === undefined || fault === "lose-reply") fault = faultFor(bytes[5], bytes[7]) ?? fault;
          if (fault === "drop") socket.close();
          else if (fault !== "swallow") socket.write(bytes);
        },
      });
      return {
        ...receiver,
        space: () => (space = receiver.space()),
        received(sizeBytes) {
          if (fault === "lose-reply") return socket.close();
          if (!isGreeted) editHandshake(Buffer.from(space.buffer, space.byteOffset, sizeBytes));
          isGreeted = true;
          receiver.received(sizeBytes);
        },
      };
    });
  return { ...realClientHost, network: { connect } };
}

/** Makes a broker seem to lack transaction version 2. */
export function hideTransactionVersion(reply: Buffer) {
  for (let at; (at = reply.indexOf("transaction.version")) >= 0;) reply.write("x", at);
}
