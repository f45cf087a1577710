import { join } from "node:path";
import { futureOf } from "../log/directory/log-copy.ts";
import type { LogStore } from "../log/log-store.ts";
import type { Log } from "../log/log.ts";
import { Errors } from "../protocol/errors.ts";
import { Fetchers } from "./follower/fetchers.ts";
import type { HostedTopics } from "./hosted-topics.ts";
import { Mender } from "./mender.ts";
import type { MoveOutcome } from "./move.ts";
import { Moves } from "./moves.ts";
import { Partition } from "./partition.ts";
import type { Placer } from "./placer.ts";
import { reaches } from "./tier.ts";
import type { ReplicationWorld } from "./world.ts";

/** How long replies under way can go on reading a log that has moved. */
const MOVED_LOG_LINGER_MS = 2000;

/** Puts logs in service as partitions, and takes them out again when they are cut, damaged, moved or removed. */
export class Hosting {
  readonly moves: Moves;
  readonly mender: Mender;
  readonly fetchers: Fetchers;
  readonly #world: ReplicationWorld;
  readonly #topics: HostedTopics;
  readonly #listeners: (() => void)[] = [];
  #closed = false;

  constructor(world: ReplicationWorld, topics: HostedTopics, placer: Placer) {
    this.#world = world;
    this.#topics = topics;
    this.moves = new Moves(world, (partition, outcome) => this.#afterMove(partition, outcome));
    this.mender = new Mender(world, placer, (partition) => this.#renew(partition));
    this.fetchers = new Fetchers(world, (partition, cut) => this.#whileCut(partition, cut));
  }

  subscribe(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Serves the logs that the store has recovered, for as long as its disk works. */
  open(store: LogStore, logs: readonly Log[]): void {
    for (const log of logs) this.serve(log);
    store.health.whenTroubled(() => this.#troubled(store));
    if (store.health.offline) this.#troubled(store);
  }

  close(): Promise<void> {
    this.#closed = true;
    this.mender.close();
    return this.fetchers.close();
  }

  /** What was copied before is not trusted, so each begins again. */
  resumeMoves(target: LogStore, names: readonly string[]): void {
    for (const name of target.health.offline ? [] : names) {
      const future = futureOf(name);
      if (future === undefined) continue;
      const partition = this.#topics.partition(future);
      if (partition !== undefined) this.moves.ask(partition, target);
      target.removals.remove(join(target.path, name));
    }
  }

  serve(log: Log, before?: Partition): void {
    const { image, partitions, traffic } = this.#topics.byId.get(log.id.topicId)!;
    const state = image.partitions[log.id.partition]!;
    const partition = (partitions[log.id.partition] = new Partition(log, state, before, traffic, this.#world.tier));
    // An only replica is right by definition, and those added later copy it.
    if (log.isInDoubt && state.replicas.length === 1) {
      log.isInDoubt = false;
      log.markChanged();
    }
    if (log.hasLostRecords || log.isInDoubt) this.mender.damaged(partition);
    log.onDamage = () => {
      this.mender.damaged(partition);
      this.mender.wake();
    };
    if (log.isBeingCut) void Promise.allSettled([this.#whileCut(partition, async () => log.atRest())]);
    this.assume(partition, state);
  }

  assume(partition: Partition, state = partition.state): void {
    if (state.leader === this.#world.nodeId) this.#catchUpWithTier(partition, state.replicas.length > 1);
    partition.assume(state, this.#world.nodeId, this.#world.host.clock.elapsedMs());
    this.fetchers.update(partition);
  }

  /** What was uploaded stays, whoever is elected. A leader that lacks some of it goes on after it, with an empty log. */
  #catchUpWithTier(partition: Partition, hasPeers: boolean): void {
    const { log, remote } = partition;
    if (remote === undefined || partition.isBeingCut || log.isBeingCut || log.retired) return;
    const offset = remote.endOffset;
    // An only replica has nobody to diverge from. Its epochs differ only if older metadata has had it reuse some.
    if (reaches(log, offset, hasPeers ? remote.epochs.at(-1)?.epoch : undefined)) return;
    this.#world.host.logger.warn(
      `${log.directory.name} lacks records that were uploaded, so it drops its local log and leads from offset ${offset}.`,
    );
    void this.fetchers.cut(partition, { kind: "restart", offset });
  }

  #withdraw(partition: Partition): void {
    const { topicId, partition: index } = partition.log.id;
    const topic = this.#topics.byId.get(topicId);
    if (topic?.partitions[index] === partition) topic.partitions[index] = undefined;
    this.fetchers.drop(partition);
  }

  /** A replica that is elected meanwhile leads only once the cut is over. A move begins again. */
  async #whileCut(partition: Partition, cut: () => Promise<unknown>): Promise<void> {
    const target = this.moves.of(partition)?.copy.target;
    this.moves.cancel(partition);
    partition.isBeingCut = true;
    partition.wakeAll();
    try {
      await cut();
    } finally {
      partition.isBeingCut = false;
      if (this.#topics.partition(partition.log.id) === partition && !this.#closed) {
        this.assume(partition);
        if (partition.isLeader) this.notify();
        const isAskedAnew = this.moves.of(partition) !== undefined;
        if (target?.health.offline === false && !isAskedAnew) this.moves.ask(partition, target);
      }
    }
  }

  #renew(damaged: Partition): void {
    const { log } = damaged;
    // A move that was given up has put a new Partition on the same log.
    const partition = this.#topics.partition(log.id) ?? damaged;
    const store = this.#world.stores.of(log);
    this.#world.host.logger.warn(`${log.directory.name} has lost records, so it is set aside and copied anew.`);
    this.moves.cancel(partition);
    this.#withdraw(partition);
    store.setAside(log);
    partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
    this.serve(store.create(log));
  }

  #troubled(store: LogStore): void {
    const { offline } = store.health;
    const affected: Partition[] = [];
    this.#topics.forEachPartition((partition) => {
      if (partition.log.storage === store.storage) affected.push(partition);
    });
    // One that is being handed over may yet get away.
    for (const partition of affected) if (offline && partition.handover === undefined) this.#withdraw(partition);
    for (const partition of affected) partition.interrupt(Errors.KAFKA_STORAGE_ERROR);
    if (!offline) return;
    this.mender.directoryFailed(store.id);
    // The failure may have come up in the middle of an append or a write.
    this.#world.host.clock.defer(() => {
      this.notify();
      this.mender.wake();
      void Promise.allSettled([store.close()]);
    });
  }

  /** A new Partition, even for a log that stayed, has its coordinator load anew: its writes were refused meanwhile. */
  #afterMove(partition: Partition, outcome: MoveOutcome): void {
    const { log } = partition;
    if (this.#topics.partition(log.id) !== partition) return;
    this.#withdraw(partition);
    partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
    if (outcome === "stayed" && !log.storage.health.offline) this.serve(log, partition);
    this.notify();
  }

  notify(): void {
    for (const listener of this.#listeners) listener();
  }

  /** Ends a move. If the target has failed at the last moment, the source's files stay until the next start. */
  takeOver(before: Partition, store: LogStore | undefined): void {
    const move = this.moves.of(before)!;
    const log = move.arrival!;
    move.arrival = undefined;
    this.#withdraw(before);
    if (store !== undefined) {
      log.settings = before.log.settings;
      this.serve(log, before);
      // Retention may have gone on during the hand-over. Should this fail, the next checkpoint saves it.
      const { startOffset } = before.log;
      if (startOffset > log.startOffset) void Promise.allSettled([log.housekeeper.trim(log, startOffset)]);
      before.hasMoved = true;
      this.#world.stores.of(before.log).delete([before.log], MOVED_LOG_LINGER_MS);
    }
    before.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
  }

  /** For the replicas of a deleted topic, and those that a reassignment has taken away. */
  remove(removed: readonly Partition[], cause: "deleted" | "reassigned"): void {
    if (removed.length === 0) return;
    for (const partition of removed) {
      this.#withdraw(partition);
      this.moves.cancel(partition);
      partition.isLeader = false;
    }
    for (const store of this.#world.stores.online()) {
      const logs = removed.map(({ log }) => log).filter(({ storage }) => storage === store.storage);
      if (cause === "deleted") store.delete(logs);
      else store.giveUp(logs);
    }
    for (const partition of removed) partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
  }
}
