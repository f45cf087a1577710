import { entryOf } from "../base/maps.ts";
import type { Connection } from "../client/connection.ts";
import { AddPartitionsToTxn } from "../protocol/messages/add-partitions-to-txn.ts";
import { WriteTxnMarkers } from "../protocol/messages/write-txn-markers.ts";
import { connectToPeer, type PeerWorld } from "../replication/peer-connection.ts";
import { PeerLine } from "./peer-line.ts";
import type { Addition, AdditionResults, MarkersRequest, MarkersResponse, Peers } from "./peers.ts";

const TIMEOUT_MS = 40_000;

type Marker = MarkersRequest["markers"][number];
type MarkerResult = MarkersResponse["markers"][number];

interface Lines {
  readonly markers: PeerLine<Marker, MarkerResult>;
  readonly additions: PeerLine<Addition, AdditionResults>;
}

/** The other brokers, over the network. */
export class RemotePeers implements Peers {
  readonly #world: PeerWorld;
  readonly #lines = new Map<number, Lines>();
  #closed = false;

  constructor(world: PeerWorld) {
    this.#world = world;
    // A broker that is fenced may never answer, and its partitions have other leaders by now.
    world.metadata.subscribe(({ brokers }) => {
      for (const brokerId of brokers ? this.#lines.keys() : []) {
        const state = world.metadata.image.brokers.get(brokerId)?.state;
        if (state !== "serving" && state !== "stopping") this.#hangUp(brokerId);
      }
    });
  }

  async writeTxnMarkers(brokerId: number, request: MarkersRequest): Promise<MarkersResponse> {
    const { markers } = this.#linesTo(brokerId);
    return { markers: await Promise.all(request.markers.map((marker) => markers.call(marker))) };
  }

  async addPartitionsToTxn(brokerId: number, addition: Addition): Promise<AdditionResults> {
    return this.#linesTo(brokerId).additions.call(addition);
  }

  close(): void {
    this.#closed = true;
    for (const brokerId of this.#lines.keys()) this.#hangUp(brokerId);
  }

  #linesTo(brokerId: number): Lines {
    if (this.#closed) throw new Error("The broker is stopping.");
    const connect = (signal: AbortSignal): Promise<Connection> => connectToPeer(this.#world, brokerId, signal);
    return entryOf(this.#lines, brokerId, () => ({
      markers: new PeerLine(connect, sendMarkers),
      additions: new PeerLine(connect, sendAdditions),
    }));
  }

  #hangUp(brokerId: number): void {
    const { markers, additions } = this.#lines.get(brokerId)!;
    this.#lines.delete(brokerId);
    markers.close();
    additions.close();
  }
}

async function sendMarkers(connection: Connection, markers: Marker[]): Promise<readonly MarkerResult[]> {
  return (await connection.call(WriteTxnMarkers, { markers }, { timeoutMs: TIMEOUT_MS })).markers;
}

async function sendAdditions(connection: Connection, transactions: Addition[]): Promise<AdditionResults[]> {
  const response = await connection.call(AddPartitionsToTxn, { transactions }, { timeoutMs: TIMEOUT_MS });
  return response.resultsByTransaction.map(({ topicResults }) => topicResults);
}
