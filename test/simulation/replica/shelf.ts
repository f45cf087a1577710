import assert from "node:assert/strict";
import { Turn } from "../../../src/base/turn.ts";
import { LiveConfig } from "../../../src/config/live-config.ts";
import { loadConfig } from "../../../src/config/load.ts";
import { formatDataDirectory } from "../../../src/log/directory/data-directory.ts";
import { Reserve } from "../../../src/log/directory/reserve.ts";
import { isDamage } from "../../../src/log/inspection/finding.ts";
import { verify } from "../../../src/log/inspection/verify.ts";
import { LogReader } from "../../../src/log/log-reader.ts";
import { LogStore } from "../../../src/log/log-store.ts";
import type { Log } from "../../../src/log/log.ts";
import { RecoveryProgress } from "../../../src/log/recovery/recovery-progress.ts";
import { newPools } from "../../../src/log/storage.ts";
import { TUNING } from "../../../src/log/tuning.ts";
import { lastOffsetOf } from "../../../src/protocol/records/batch.ts";
import { type BatchOptions, buildBatch } from "../../../src/protocol/records/build.ts";
import { segmentFileName } from "../../../src/log/names.ts";
import type { FileSystem } from "../world/file-system.ts";
import { batchesIn } from "../../../src/protocol/records/read.ts";
import { SimulatedDisk } from "../world/disk.ts";
import { Lifetime } from "../world/lifetime.ts";
import type { Crash, Machine } from "../world/machine.ts";
import { simulate, type World } from "../world/world.ts";

export const PATH = "/data";
const TOPIC_ID = "AAAAAAAAAAAAAAAAAAAAAg";

/** One data directory's logs, with no broker around them. */
export class Shelf {
  readonly world: World;
  readonly machine: Machine;
  store!: LogStore;
  logs!: Log[];
  #directory;
  readonly #specs;
  readonly #config = new LiveConfig(
    loadConfig({ dataDir: PATH, overrides: { "log.max.open.files": "16", "max.producers.per.partition": "2" } }),
  );
  readonly #tuning;

  constructor(world: World, settings = {}, logCount = 1, tuning = {}) {
    this.world = world;
    this.machine = world.addMachine();
    this.machine.drive.slowestCallMs = 2;
    this.#tuning = { ...TUNING, journalFileBytes: 16_384, ...tuning };
    this.#specs = Array.from({ length: logCount }, (_, partition) => ({
      id: { topic: "t", topicId: TOPIC_ID, partition },
      settings: { ...this.#config.topic(new Map()), ...settings },
    }));
  }

  get log(): Log {
    return this.logs[0]!;
  }

  async start(logCount = Infinity): Promise<void> {
    const host = this.machine.boot();
    const config = this.#config;
    const world = { host, turn: new Turn(host.clock), config, tuning: this.#tuning, pools: newPools(host, config) };
    this.#directory = await formatDataDirectory(host, PATH, 1);
    this.store = new LogStore(world, this.#directory, new Reserve(host, PATH));
    this.logs = [...(await this.store.recover(this.#specs.slice(0, logCount), new RecoveryProgress())).logs];
  }

  async stop(): Promise<void> {
    await this.store.close();
    this.#directory.unlock();
    assert.equal(this.machine.drive.openDescriptors, 0, "Files are open after a stop");
  }

  async restart(how: Crash | "stop", meanwhile: (files: FileSystem) => void = () => {}): Promise<void> {
    if (how === "stop") await this.stop();
    this.machine.crash(how === "stop" ? "kill" : how);
    meanwhile(this.machine.drive.files);
    await this.start();
  }

  /** Makes the first log anew. */
  async create(): Promise<void> {
    this.logs[0] = this.store.create(this.#specs[0]!);
    await this.log.atRest();
  }

  copy(batches: Uint8Array[], log = this.log): void {
    assert.equal(log.replicate(Buffer.concat(batches), this.machine.nowMs(), false), undefined);
  }

  fill(batches: Uint8Array[]): Promise<void> {
    this.copy(batches);
    return this.committed();
  }

  async committed(log = this.log): Promise<void> {
    while (log.progress.committed.offset < log.endOffset) await new Promise<void>((wake) => (log.onProgress = wake));
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.machine.process!.after(delayMs, resolve));
  }

  /** What `tailrace log verify` calls damage. */
  async damage(): Promise<string[]> {
    const { world, machine } = this;
    const disk = new SimulatedDisk(machine.drive, new Lifetime(world.scheduler), world.random.fork());
    if (disk.sizeOf(`${PATH}/tailrace.json`) === undefined) return [];
    const { findings } = await verify(disk, { path: PATH, dataPath: PATH, placedLogs: async () => undefined });
    return findings.filter(isDamage).map(({ path, reason }) => `${path}: ${reason}`);
  }

  get errors(): string[] {
    return this.machine.log.filter(({ level }) => level === "error").map(({ message }) => message);
  }
}

export async function batchesOf(
  log: Log,
  upTo = log.progress.written,
  from = log.startOffset,
  reader = new LogReader(log),
) {
  const batches: Buffer[] = [];
  for (let offset = from; offset < upTo.offset; offset = lastOffsetOf(batches.at(-1)!) + 1) {
    const slice = await reader.read(offset, 700, true, upTo);
    if (slice.length === 0) break;
    const bytes = Buffer.alloc(slice.length);
    slice.copyTo(bytes, 0, 0, bytes.length);
    for (const batch of batchesIn(bytes)) batches.push(Buffer.from(batch));
  }
  return batches;
}

export function withShelf(
  { seed = 1, settings = {}, logCount = 1, tuning = {} },
  story: (shelf: Shelf) => Promise<void>,
) {
  return simulate(seed, async (world) => {
    const shelf = new Shelf(world, settings, logCount, tuning);
    await shelf.start();
    await story(shelf);
  });
}

export const segmentPath = (baseOffset: number) => `${PATH}/t-0/${segmentFileName(baseOffset, ".log")}`;

/** Of one record. All have the same size. */
export function batchAt(baseOffset: number, options: BatchOptions = {}): Buffer {
  const value = `${options.leaderEpoch ?? 0} ${baseOffset}`.padEnd(50);
  return buildBatch([{ value }], { baseOffset, leaderEpoch: 0, timestampMs: 1000, ...options });
}

export function run(from: number, to: number, options: BatchOptions = {}): Buffer[] {
  return Array.from({ length: to - from }, (_, i) => batchAt(from + i, options));
}
