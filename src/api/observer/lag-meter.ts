import { forEachPaced, pacer, within } from "../../base/clock.ts";
import { entryOf } from "../../base/maps.ts";
import type { Connection } from "../../client/connection.ts";
import type { OffsetTable } from "../../groups/offsets/store.ts";
import { NO_LEADER } from "../../metadata/records.ts";
import { Errors } from "../../protocol/errors.ts";
import { LocateOffsets } from "../../protocol/private/reports.ts";
import { connectToPeer } from "../../replication/peer-connection.ts";
import { PeerLine } from "../../transactions/peer-line.ts";
import { locate, type Location, type Place } from "./locate.ts";
import type { ObservedWorld } from "./world.ts";

/** A committed offset against its partition's high watermark. The last three are -1 where the leader did not say. */
export interface PartitionLag extends Place {
  endOffset: number;
  lag: number;
  lagMs: number;
}

interface Measurement {
  atMs: number;
  partitions: readonly PartitionLag[];
  /** The one that is measuring it anew. */
  round: Round | undefined;
}

interface Round {
  readonly startedAtMs: number;
  readonly done: Promise<void>;
}

const PLACES_PER_REQUEST = 250;
const PEER_TIMEOUT_MS = 3000;
/** An offset that lags costs a read. Many are measured less often, so that looking takes a small share of the time. */
const REUSE = { fromOffsets: 100, msPerOffset: 2, mostMs: 15_000 };
/** Past this age a measurement is not shown, even while the next is awaited. */
const STALE_MS = 120_000;

/** Measures the lag of the groups that this broker coordinates, by asking their partitions' leaders. */
export class LagMeter {
  readonly #world: ObservedWorld;
  /** A group's table goes when its offsets do, or its coordinator changes. */
  readonly #measurements = new WeakMap<OffsetTable, Measurement>();
  readonly #lines = new Map<number, PeerLine<Place[], Location[]>>();
  #closed = false;

  constructor(world: ObservedWorld) {
    this.#world = world;
  }

  /** Measures those that are due. A round that has run for `waitMs` is not waited for, and goes on for later callers. */
  async refresh(tables: readonly OffsetTable[], waitMs: number): Promise<void> {
    const { clock } = this.#world.host;
    let count = 0;
    await forEachPaced(clock, tables, (table) => table.forEach((entries) => (count += entries.size)));
    const reuseMs = count < REUSE.fromOffsets ? 0 : Math.min(REUSE.mostMs, count * REUSE.msPerOffset);
    const sinceMs = clock.elapsedMs() - reuseMs;
    const claimed: [OffsetTable, Measurement][] = [];
    let start!: (measuring: Promise<void>) => void;
    const own: Round = { startedAtMs: clock.elapsedMs(), done: new Promise((resolve) => (start = resolve)) };
    const rounds = new Set([own]);
    await forEachPaced(clock, tables, (table) => {
      const last = entryOf(this.#measurements, table, () => ({ atMs: -Infinity, partitions: [], round: undefined }));
      if (last.atMs > sinceMs) return;
      if (last.round === undefined) claimed.push([table, last]);
      rounds.add((last.round ??= own));
    });
    start(this.#measure(claimed));
    await Promise.all(
      Array.from(rounds, (it) => within(clock, Math.max(0, it.startedAtMs + waitMs - clock.elapsedMs()), it.done)),
    );
  }

  /** By topic, as last measured. */
  of(table: OffsetTable): readonly PartitionLag[] {
    const measurement = this.#measurements.get(table);
    const isFresh = measurement !== undefined && this.#world.host.clock.elapsedMs() - measurement.atMs < STALE_MS;
    return isFresh ? measurement.partitions.filter(({ topic }) => table.has(topic)) : unmeasured(table);
  }

  close(): void {
    this.#closed = true;
    for (const line of this.#lines.values()) line.close();
  }

  async #measure(claimed: readonly [OffsetTable, Measurement][]): Promise<void> {
    const { host, metadata } = this.#world;
    const byLeader = new Map<number, PartitionLag[]>();
    const results: [Measurement, PartitionLag[]][] = [];
    await forEachPaced(host.clock, claimed, ([table, measurement]) => {
      const rows = unmeasured(table);
      results.push([measurement, rows]);
      for (const row of rows) {
        const leader = metadata.image.topicsByName.get(row.topic)?.partitions[row.partition]?.leader ?? NO_LEADER;
        if (leader !== NO_LEADER) entryOf(byLeader, leader, () => []).push(row);
      }
    });
    // A leader that fails leaves the rest of its partitions unmeasured.
    await Promise.allSettled(Array.from(byLeader, ([leader, rows]) => this.#fill(leader, rows)));
    const atMs = host.clock.elapsedMs();
    for (const [measurement, partitions] of results) Object.assign(measurement, { atMs, partitions, round: undefined });
  }

  async #fill(leader: number, rows: readonly PartitionLag[]): Promise<void> {
    const world = this.#world;
    const pace = pacer(world.host.clock);
    for (let first = 0; first < rows.length && !this.#closed; first += PLACES_PER_REQUEST) {
      const part = rows.slice(first, first + PLACES_PER_REQUEST);
      const locations = await (leader === world.nodeId ? locate(world, part) : this.#lineTo(leader).call(part));
      for (const [at, row] of part.entries()) {
        const { error, startOffset, highWatermark, ageMs } = locations[at]!;
        if (error !== Errors.NONE) continue;
        row.endOffset = highWatermark;
        row.lag = Math.max(0, highWatermark - Math.max(row.offset, startOffset));
        row.lagMs = ageMs;
      }
      await pace();
    }
  }

  #lineTo(nodeId: number): PeerLine<Place[], Location[]> {
    return entryOf(
      this.#lines,
      nodeId,
      () => new PeerLine((signal) => connectToPeer(this.#world, nodeId, signal), ask),
    );
  }
}

function ask(connection: Connection, parts: Place[][]): Promise<Location[][]> {
  const options = { version: 0, timeoutMs: PEER_TIMEOUT_MS };
  return Promise.all(parts.map(async (places) => (await connection.call(LocateOffsets, { places }, options)).places));
}

/** A client may commit a negative offset, which stands for none. */
function unmeasured(table: OffsetTable): PartitionLag[] {
  const rows: PartitionLag[] = [];
  for (const [topic, entries] of table) {
    for (const [partition, { value }] of entries) {
      if (value.offset >= 0) rows.push({ topic, partition, offset: value.offset, endOffset: -1, lag: -1, lagMs: -1 });
    }
  }
  return rows;
}
