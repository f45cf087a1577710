import { every, type Timer } from "../../base/clock.ts";
import { GroupedTask, Slots } from "../../base/concurrency.ts";
import { messageOf } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import { atOnce, inSlices, type Steps } from "../../base/steps.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { FileMetadataStore } from "../file-store.ts";
import { type Follower, type MetadataStore, STOPPING, StoreError, UncertainStoreError } from "../store.ts";
import { asStoreFailure, type Connection } from "./connection.ts";
import { loneStamp, type Stamp, stamped, unstamped } from "./layout.ts";
import { breakInLineage, isOutdated } from "./lineage.ts";
import type { OutdatedMark } from "./outdated-mark.ts";
import { RENEWALS_PER_LEASE, SharedLeases } from "./shared-leases.ts";
import type { SharedLog, View } from "./shared-log.ts";

const FULL_DISK_PAUSE_MS = 1000;

/**
 * The metadata log of a cluster. Each entry is synced to this broker's copy before it is applied. All reading is one
 * linearizable look, made when the watch fires and also once a period, so a watch that hangs costs only time.
 */
export class SharedMetadataStore implements MetadataStore {
  readonly location: string;
  readonly isShared = true;
  readonly leases: SharedLeases;
  readonly failure: Promise<Error>;
  #reportFailure!: (error: Error) => void;
  readonly #host: Pick<Host, "clock" | "logger">;
  readonly #connection: Connection;
  readonly #log: SharedLog;
  readonly #copy: FileMetadataStore;
  readonly #identity: { readonly clusterId: Uuid; readonly directoryId: Uuid };
  readonly #outdated: OutdatedMark;
  readonly #reading = new GroupedTask(() => this.#read().catch((error: unknown) => this.#giveUp(error)));
  /** Held to apply entries, and to capture a snapshot. */
  readonly #image = new Slots(1);
  #follower!: Follower;
  /** Of the last entry applied. */
  #last: Stamp | undefined;
  /** The latest that has been applied in full. Undefined while starting. */
  #view: View | undefined;
  #ticks: Timer | undefined;
  #isSnapshotting = false;
  /** Why no more is stored, once that is so. */
  #endMessage = STOPPING;

  /** Takes over the connection and the copy, which is in the directory of that identity. */
  constructor(
    host: Pick<Host, "clock" | "logger">,
    connection: Connection,
    copy: FileMetadataStore,
    identity: { readonly clusterId: Uuid; readonly directoryId: Uuid },
    outdated: OutdatedMark,
  ) {
    this.location = connection.location;
    this.leases = new SharedLeases(host, connection.log, connection.settings.leaseMs);
    this.failure = new Promise((resolve) => (this.#reportFailure = resolve));
    this.#host = host;
    this.#connection = connection;
    this.#log = connection.log;
    this.#copy = copy;
    this.#identity = identity;
    this.#outdated = outdated;
    void copy.failure.then((cause) => this.#fail(new Error(`Cannot sync ${copy.location}: ${cause.message}.`)));
  }

  async follow(follower: Follower): Promise<void> {
    this.#follower = follower;
    await this.#copy.follow({
      apply: ({ sequence, bytes: stored }, isSnapshot) => {
        const isLone = this.#copy.kind === "lone";
        const { stamp, bytes } = isLone ? { stamp: loneStamp(sequence), bytes: stored } : unstamped(stored);
        this.#last = stamp;
        follower.apply({ sequence, bytes }, isSnapshot);
      },
      capture: () => this.#captureStamped(),
    });
    await this.#reading.run();
    this.#log.patience.waitsForAccess = true;
    this.#log.store.watch(this.#log.keys.state, this.#refresh);
    this.#ticks = every(this.#host.clock, this.#connection.settings.leaseMs / RENEWALS_PER_LEASE, () => {
      this.leases.renew();
      this.#refresh();
    });
  }

  catchUp(): Promise<void> {
    return this.#reading.run().catch((cause: unknown) => {
      throw new StoreError(STOPPING, { cause });
    });
  }

  async append(lastSequence: number, bytes: Buffer): Promise<boolean> {
    const { directoryId } = this.#identity;
    try {
      this.#log.patience.check();
      if (lastSequence !== this.#last!.sequence) return false;
      const stamp = await this.#log.append(this.#last!, directoryId, bytes);
      await this.#reading.run();
      const hasLanded = this.#view!.lastWritten.get(directoryId)?.id === stamp.id;
      if (hasLanded) void this.#snapshotIfDue();
      else this.#log.discard(stamp).catch(() => {});
      return hasLanded;
    } catch (cause) {
      throw new UncertainStoreError(this.#endMessage, { cause });
    }
  }

  async close(): Promise<void> {
    this.#stop(new StoreError(STOPPING));
    await this.#reading.idle();
    await this.#copy.close();
  }

  readonly #refresh = (): void => void this.#reading.run().catch(() => {});

  async #read(): Promise<void> {
    const { clusterId, directoryId } = this.#identity;
    for (;;) {
      const last = this.#last;
      const view = await this.#log.look(last?.sequence ?? 0, last?.writer ? [directoryId, last.writer] : [directoryId]);
      if (view.log === undefined && last?.history === "") {
        await this.#grow(view, last);
        continue;
      }
      const isStarting = this.#view === undefined;
      const problem = breakInLineage(view, { clusterId, last, copyPath: this.#copy.location, isStarting });
      if (problem !== undefined) throw this.#connection.refusal(problem);
      if (isStarting && isOutdated(view, directoryId, last)) await this.#outdated.set();
      const { head } = view.log!;
      this.leases.observe(view);
      if (head.id !== last?.id) await this.#advance(view);
      if (head.id !== this.#last?.id) continue;
      this.#view = view;
      return this.leases.confirm(view);
    }
  }

  /** The lone log gives way only afterwards, as to any history that supersedes it, so a crash loses nothing. */
  async #grow(view: View, { sequence }: Stamp): Promise<void> {
    const { clusterId } = this.#identity;
    await this.#log.begin(view, { clusterId, supersedes: sequence }, sequence + 1, atOnce(this.#follower.capture()));
    this.#host.logger.info(`Moved this broker's metadata to ${this.location}, where others can join it.`);
  }

  async #advance(view: View): Promise<void> {
    const next = await this.#log.next(view, this.#last);
    if (next === undefined) return;
    const entries = next.entries.map(({ stamp, bytes }) => ({
      sequence: stamp.sequence,
      bytes: stamped(stamp, bytes),
    }));
    try {
      await this.#image.run(() =>
        next.isSnapshot ? this.#copy.restart(entries[0]!, "copy") : this.#copy.extend(entries),
      );
      this.leases.isSuspended = false;
    } catch (error) {
      if (!(error instanceof StoreError) || this.#view === undefined) throw error;
      this.leases.isSuspended = true;
      await this.#log.patience.pause(FULL_DISK_PAUSE_MS);
    }
  }

  *#captureStamped(): Steps<Buffer> {
    return stamped(this.#last!, yield* this.#follower.capture());
  }

  /** Falls to the broker whose entry made it due, so that as a rule only one does the work. */
  async #snapshotIfDue(): Promise<void> {
    const [{ log, revision }, stamp] = [this.#view!, this.#last!];
    const { manifest } = log!;
    const isDue = stamp.totalBytes - manifest.stamp.totalBytes >= this.#copy.bytesBetweenSnapshots(manifest.sizeBytes);
    if (!isDue || this.#isSnapshotting) return;
    this.#isSnapshotting = true;
    try {
      const snapshot = await this.#image.run(async () => ({
        stamp: this.#last!,
        bytes: await inSlices(this.#host.clock, this.#follower.capture()),
      }));
      await this.#log.snapshot(manifest, snapshot, revision);
      await this.#reading.run();
      if (this.#connection.settings.compacts) await this.#log.store.compact(manifest.revision);
    } catch (error) {
      if (!this.#log.patience.hasEnded) this.#host.logger.warn(`Cannot compact ${this.location}: ${messageOf(error)}.`);
    }
    this.#isSnapshotting = false;
  }

  /** The connection may have been closed under us, by a start that is given up. That is no failure. */
  #giveUp(cause: unknown): never {
    const error = asStoreFailure(this.location, cause);
    if (!this.#log.patience.hasEnded) this.#reportFailure(error);
    this.#stop(error);
    throw error;
  }

  #fail(error: Error): void {
    this.#endMessage = error.message;
    this.#reportFailure(error);
    this.#stop(error);
  }

  #stop(reason: Error): void {
    this.#ticks?.cancel();
    this.#connection.close(reason);
    this.leases.close();
  }
}
