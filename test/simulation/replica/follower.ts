import assert from "node:assert/strict";
import { LogReader } from "../../../src/log/log-reader.ts";
import { Draft } from "../../../src/log/segment/draft.ts";
import * as header from "../../../src/protocol/records/batch.ts";
import type { Crash } from "../world/machine.ts";
import type { World } from "../world/world.ts";
import { endOf, nextBatch, stateOf } from "./model.ts";
import { batchesOf, Shelf } from "./shelf.ts";

/** `batches` includes those that were trimmed, since the producers' state outlasts them. */
interface Model {
  batches: Buffer[];
  start: number;
  /** A restart must find at least this many. */
  durableCount: number;
}

const endOfModel = ({ batches, start }: Model) => Math.max(start, batches.length > 0 ? endOf(batches.at(-1)!) : 0);
const visible = ({ batches, start }: Model) => batches.filter((batch) => endOf(batch) > start);
const isSame = (a: Buffer[], b: Buffer[]) => Buffer.concat(a).equals(Buffer.concat(b));

/** Does at random all that replication and upkeep do to a log, and holds it against a model. */
export class Follower {
  readonly shelf: Shelf;
  #model: Model = { batches: [], start: 0, durableCount: 0 };
  /** What the step under way leads to. After a crash, either may hold. */
  #next: Model | undefined;
  #reader!: LogReader;
  #leaderEpoch = 0;
  /** No follower may come back with a high watermark above this. */
  #highestWatermark = 0;
  /** Known only after a clean stop. */
  #savedWatermark: number | undefined;
  /** Producers cannot be rebuilt from records that have been deleted. */
  #mayHaveForgotten = false;
  readonly #random;
  readonly #gapChance;
  readonly #isDurable;
  readonly #trims;

  constructor(world: World) {
    const random = (this.#random = world.random.fork());
    this.#gapChance = random.pick([0, 0.05, 0.3]);
    this.#isDurable = random.chance(0.8);
    this.#trims = random.chance(0.4);
    const settings = {
      "segment.bytes": random.pick([600, 2000, 1e6]),
      "index.interval.bytes": random.pick([0, 300, 4096]),
      "file.delete.delay.ms": 5,
      durability: this.#isDurable ? "disk" : "page-cache",
    };
    this.shelf = new Shelf(world, settings, 1, {
      checkpointPeriodMs: random.pick([15, 100, 30_000]),
      ownSyncBytes: random.pick([800, 1e6]),
      fileSystemSyncLogs: random.pick([1, 64]),
      recoveryCheckpointDelayMs: 30,
    });
    this.shelf.machine.drive.stallChance = random.pick([0, 0.02]);
  }

  /** Starts, checks what is there, and takes that many steps unless the crash comes first. */
  async shift(stepCount: number, how: Crash, crashAtStep?: number): Promise<void> {
    const { shelf } = this;
    const { machine } = shelf;
    const working = this.#work(stepCount);
    if (crashAtStep !== undefined) machine.crashAtStep(crashAtStep, how);
    await Promise.race([machine.crashed, working]).catch((error) => {
      if (machine.running) throw error;
    });
    if (machine.running) machine.crash(how);
    assert.deepEqual(shelf.errors, []);
    assert.deepEqual(await shelf.damage(), []);
  }

  async #work(stepCount: number): Promise<void> {
    const { shelf } = this;
    await shelf.start();
    this.#reader = new LogReader(shelf.log);
    assert.equal(shelf.log.highWatermark.offset, this.#savedWatermark ?? shelf.log.highWatermark.offset);
    this.#savedWatermark = undefined;
    await this.#adopt();
    for (let step = 0; step < stepCount; step++) await this.#step();
    if (!this.#random.chance(0.3)) return;
    const { offset } = shelf.log.highWatermark;
    await shelf.stop();
    this.#model.durableCount = this.#model.batches.length;
    this.#savedWatermark = offset;
  }

  async #adopt(): Promise<void> {
    const { log } = this.shelf;
    const found = await batchesOf(log);
    const fits = [this.#next, this.#model].flatMap((model) => {
      if (model === undefined) return [];
      const batches = model.batches.filter((batch) => endOf(batch) <= log.endOffset);
      const kept = { batches, start: log.startOffset, durableCount: batches.length };
      const startFits =
        isSame(visible({ ...model, start: log.startOffset }), visible(model)) && log.startOffset >= model.start;
      const endFits = log.endOffset <= endOfModel(model) && batches.length >= model.durableCount;
      return startFits && endFits && isSame(visible(kept), found) ? kept : [];
    });
    assert(fits.length > 0, `A start finds offsets ${log.startOffset} to ${log.endOffset}, which fits no model`);
    assert(log.highWatermark.offset <= Math.max(this.#highestWatermark, log.startOffset));
    this.#model = fits[0]!;
    this.#next = undefined;
    await this.#check();
  }

  async #step(): Promise<void> {
    const random = this.#random;
    const { log } = this.shelf;
    const draw = random.fraction();
    if (draw < 0.45) return this.#copy();
    if (draw < 0.62) return this.#raise(random.integer(log.highWatermark.offset, log.endOffset + 2));
    if (draw < 0.78) return this.#truncate(this.#offsetFrom(log.highWatermark.offset));
    if (draw < 0.85) return this.#truncate(this.#offsetFrom(0));
    if (draw < 0.87) return this.#restartAt(random.pick([0, log.active.baseOffset, log.endOffset + 7]));
    if (draw < 0.92) return this.#compact();
    if (draw < 0.96 && this.#trims) return this.#trim(Math.min(this.#offsetFrom(0), log.highWatermark.offset));
    await this.#check();
  }

  /** In or near one of the batches, whatever the gaps between them. */
  #offsetFrom(lowest: number): number {
    const bases = this.#model.batches.map((it) => header.baseOffsetOf(it)).filter((it) => it >= lowest);
    return Math.max(lowest, this.#random.pick([lowest, ...bases]) + this.#random.integer(-1, 1));
  }

  async #copy(): Promise<void> {
    const [random, model, { shelf }] = [this.#random, this.#model, this];
    const from = model.batches.length;
    for (let left = random.integer(1, 8); left > 0; left--) {
      if (random.chance(0.1)) this.#leaderEpoch++;
      model.batches.push(nextBatch(random, model.batches, endOfModel(model), this.#leaderEpoch, this.#gapChance));
    }
    const partial = nextBatch(random, model.batches, endOfModel(model), this.#leaderEpoch, 0);
    shelf.copy([...model.batches.slice(from), partial.subarray(0, random.integer(0, partial.length - 1))]);
    if (random.chance(0.5)) return random.chance(0.5) ? shelf.sleep(0.5) : undefined;
    await shelf.committed();
    if (this.#isDurable) model.durableCount = model.batches.length;
  }

  #raise(offset: number): void {
    const { log } = this.shelf;
    const before = log.highWatermark.offset;
    const { committed } = log.progress;
    assert.equal(log.raiseHighWatermark(offset), log.highWatermark.offset > before);
    if (offset >= committed.offset) assert.equal(log.highWatermark.offset, Math.max(before, committed.offset));
    else assert(log.highWatermark.offset <= offset);
    this.#highestWatermark = Math.max(this.#highestWatermark, log.highWatermark.offset);
  }

  async #truncate(offset: number): Promise<void> {
    const { log } = this.shelf;
    if (offset >= log.endOffset) return log.truncate(offset);
    if (offset < log.startOffset) return this.#become({ batches: [], start: offset }, log.truncate(offset));
    const batches = this.#model.batches.filter((batch) => endOf(batch) <= offset);
    const firstBase = log.segments[0]!.baseOffset;
    const end = Math.max(firstBase, batches.length > 0 ? endOf(batches.at(-1)!) : 0);
    const highWatermark = log.highWatermark.offset;
    this.#mayHaveForgotten ||= log.startOffset > 0 && end < highWatermark;
    await this.#become({ batches, start: Math.min(log.startOffset, end) }, log.truncate(offset));
    assert.equal(log.highWatermark.offset, Math.min(highWatermark, end));
  }

  async #restartAt(offset: number): Promise<void> {
    const { log } = this.shelf;
    if (offset === log.startOffset && offset === log.endOffset) return;
    await this.#become({ batches: [], start: offset }, log.restartAt(offset));
    this.#mayHaveForgotten = false;
  }

  async #trim(offset: number): Promise<void> {
    const { log } = this.shelf;
    if (offset <= log.startOffset) return;
    await this.#become({ ...this.#model, start: offset }, log.housekeeper.trim(log, offset));
  }

  /** Takes some batches that have no producer out of a closed segment, which moves the others. */
  async #compact(): Promise<void> {
    const { log } = this.shelf;
    const segment = this.#random.pick(log.segments);
    const { baseOffset } = segment;
    const end = log.endOffsetOf(baseOffset);
    const stableOffset = log.producers.transactions?.firstUnstable(log.highWatermark.offset)?.firstOffset;
    if (segment === log.active || end > Math.min(log.highWatermark.offset, stableOffset ?? Infinity)) return;
    const inside = this.#model.batches.filter((it) => endOf(it) > baseOffset && endOf(it) <= end);
    const gone = inside.slice(0, -1).filter((it) => header.producerIdOf(it) < 0 && this.#random.chance(0.7));
    const bytes = Buffer.concat(inside.filter((it) => !gone.includes(it)));
    log.writeOut();
    const draft = new Draft(log, segment);
    log.storage.host.disk.write(draft.segment.file.fd(), [bytes], 0);
    await draft.grew(bytes.length);
    await draft.sync();
    const batches = this.#model.batches.filter((it) => !gone.includes(it));
    await this.#become({ batches, start: log.startOffset }, draft.commit([segment]));
  }

  async #become({ batches, start }, change: Promise<void>): Promise<void> {
    const next = (this.#next = { batches, start, durableCount: batches.length });
    await change;
    [this.#model, this.#next] = [next, undefined];
    await this.#check();
  }

  async #check(): Promise<void> {
    const { log } = this.shelf;
    const model = this.#model;
    await this.shelf.committed();
    // Only a gap too wide for one segment moves the start by itself.
    if (log.startOffset > model.start + 2 ** 30) model.start = header.baseOffsetOf(visible(model)[0]!);
    const batches = visible(model);
    const { committed, highWatermark } = log.progress;
    assert.deepEqual([log.startOffset, log.endOffset], [model.start, endOfModel(model)]);
    assert(isSame(await batchesOf(log, committed, log.startOffset, this.#reader), batches), "The batches");
    const below = batches.filter((it) => endOf(it) <= highWatermark.offset);
    assert(isSame(await batchesOf(log, highWatermark, log.startOffset, this.#reader), below), "The committed batches");
    assert(!log.hasLostRecords);
    for (const batch of batches) assert.equal(log.epochs.epochAt(endOf(batch) - 1), header.leaderEpochOf(batch));
    assert(log.epochs.starts.every((it) => it.startOffset <= log.endOffset));
    const timestampMs = 1_000_000 + this.#random.integer(0, 10 * model.batches.length + 200);
    const first = batches.find((it) => header.maxTimestampOf(it) >= timestampMs);
    const offset = first && Math.max(log.startOffset, header.baseOffsetOf(first));
    assert.equal((await this.#reader.findTime(timestampMs, committed))?.offset, offset, "A lookup by time");
    if (!this.#mayHaveForgotten) await this.#checkProducers();
  }

  async #checkProducers(): Promise<void> {
    const { log } = this.shelf;
    const { producers, transactions, aborts } = stateOf(this.#model.batches);
    const found = log.producers.all().map((it) => [it.id, { ...it, seenAtMs: 0 }] as const);
    assert.deepEqual(new Map(found), producers);
    const { offset } = log.highWatermark;
    const unstable = log.producers.transactions?.unstable() ?? [];
    assert.deepEqual(
      unstable.map((it) => it.firstOffset),
      transactions.filter((it) => it.markerOffset >= offset).map((it) => it.firstOffset),
    );
    for (const { firstOffset, position } of unstable.filter((it) => it.firstOffset >= log.startOffset)) {
      const segment = log.segments[log.segmentIndexOf(firstOffset)]!;
      assert.equal((await segment.findOffset(firstOffset, segment.file.sizeBytes))!.position, position);
    }
    assert.deepEqual(
      await this.#reader.abortsBetween(log.startOffset, log.endOffset),
      aborts.filter((it) => it.markerOffset >= log.startOffset),
    );
  }
}
