// A sync that a reply waits for queues behind whatever the device has in hand. So while there are such syncs, the
// rest of the broker's disk work goes in slices, one at a time, each begun as a sync ends.
import { KIB, MIB } from "../base/bytes.ts";
import { Slots } from "../base/concurrency.ts";

const MIN_SLICE_BYTES = 256 * KIB;
const MAX_SLICE_BYTES = 4 * MIB;
/** Where syncs are slow, for the device or for the load, small slices would gain little and fall behind. */
const SLICE_BYTES_PER_SYNC_MS = MIB;
/** It takes this many syncs in this time to count as a load, which a checkpoint's few do not. */
const RECENT_SYNCS = 32;
const IDLE_AFTER_MS = 1000;

export class Background {
  /** Rings, of the latest syncs. */
  readonly #tookMs = new Float64Array(RECENT_SYNCS);
  readonly #endedAtMs = new Float64Array(RECENT_SYNCS).fill(-Infinity);
  #oldest = 0;
  #syncCount = 0;
  #waiting: (() => void)[] = [];
  /** By device. */
  readonly #lanes = new Map<number, Slots>();

  get isIdle(): boolean {
    return performance.now() - this.#endedAtMs[this.#oldest]! > IDLE_AFTER_MS;
  }

  /** It goes by the quickest recent sync, since our own slices slow the others. */
  get sliceBytes(): number {
    if (this.isIdle) return MAX_SLICE_BYTES;
    const sizeBytes = Math.round(Math.min(...this.#tookMs) * SLICE_BYTES_PER_SYNC_MS);
    return Math.min(MAX_SLICE_BYTES, Math.max(MIN_SLICE_BYTES, sizeBytes));
  }

  syncBegan(): void {
    this.#syncCount++;
  }

  syncEnded(beganAtMs: number): void {
    const nowMs = performance.now();
    this.#syncCount--;
    this.#tookMs[this.#oldest] = nowMs - beganAtMs;
    this.#endedAtMs[this.#oldest] = nowMs;
    this.#oldest = (this.#oldest + 1) % RECENT_SYNCS;
    while (this.#waiting.length > 0) this.#waiting.pop()!();
  }

  /** It waits for one sync at most, so that no load can starve it. */
  slice(deviceId: number, work: () => Promise<void>): Promise<void> {
    if (!this.#lanes.has(deviceId)) this.#lanes.set(deviceId, new Slots(1));
    return this.#lanes.get(deviceId)!.run(async () => {
      if (this.#syncCount > 0) await new Promise<void>((resolve) => this.#waiting.push(resolve));
      await work();
    });
  }
}
