import { INT64_MAX } from "../base/bytes.ts";
import { Slots } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { Throttle } from "../base/throttle.ts";
import type { LogStore } from "../log/log-store.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { Move, type MoveOutcome } from "./move.ts";
import type { Partition } from "./partition.ts";
import type { ReplicationWorld } from "./world.ts";

const MOVES_AT_ONCE = 4;
const RATE = "replica.alter.log.dirs.io.max.bytes.per.second";

/** The moves between data directories that have been asked for (KIP-113). */
export class Moves {
  readonly #world: ReplicationWorld;
  readonly #afterHandover: (partition: Partition, outcome: MoveOutcome) => void;
  readonly #moves = new Map<Partition, Move>();
  readonly #running = new Set<Promise<void>>();
  readonly #slots = new Slots(MOVES_AT_ONCE);
  readonly #throttle: Throttle;
  #closed = false;

  constructor(world: ReplicationWorld, afterHandover: (partition: Partition, outcome: MoveOutcome) => void) {
    this.#world = world;
    this.#afterHandover = afterHandover;
    this.#throttle = new Throttle(world.host.clock, () => Math.max(1, world.config.broker[RATE] ?? INT64_MAX));
  }

  of(partition: Partition): Move | undefined {
    return this.#moves.get(partition);
  }

  /** Replaces any earlier wish for a partition that is not being handed over. Its own directory only cancels. */
  ask(partition: Partition, target: LogStore): ErrorCode {
    if (this.of(partition)?.copy.target === target) return Errors.NONE;
    const { host, stores } = this.#world;
    const { log } = partition;
    const source = stores.of(log);
    const refuse = (why: string): ErrorCode => {
      host.logger.warn(`${log.directory.name} cannot be moved to ${target.path} (${why}).`);
      return Errors.KAFKA_STORAGE_ERROR;
    };
    if (source !== target) {
      target.health.checkSpace();
      if (this.#closed) return refuse("the broker is stopping");
      if (log.sizeBytes > target.health.roomBytes) return refuse("there is no room for it");
    }
    this.cancel(partition);
    if (source === target) return Errors.NONE;
    try {
      const move = new Move(partition, source, target);
      this.#moves.set(partition, move);
      const running = this.#slots.run(() => this.#run(move)).finally(() => this.#running.delete(running));
      this.#running.add(running);
      return Errors.NONE;
    } catch (error) {
      return refuse(messageOf(error));
    }
  }

  cancel(partition: Partition): void {
    this.of(partition)?.cancel();
    this.#moves.delete(partition);
  }

  /** Lets hand-overs finish. The other moves keep their directories, by which the next start takes them up again. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const move of this.#moves.values()) if (move.partition.handover === undefined) move.cancel();
    this.#throttle.close();
    const { metadata } = this.#world;
    const isHandingOver = [...this.#moves.keys()].some(({ handover }) => handover !== undefined);
    // One that waits for a store that is away is left in doubt, and the next start settles it.
    if (isHandingOver && (await metadata.catchUp()) !== undefined) await metadata.close();
    await Promise.all(this.#running);
  }

  async #run(move: Move): Promise<void> {
    const { host, metadata, nodeId } = this.#world;
    const { partition, copy } = move;
    const outcome = await move.run(metadata, nodeId, (sizeBytes) => this.#waitToCopy(move, sizeBytes));
    const wasWanted = this.of(partition) === move;
    if (wasWanted) this.#moves.delete(partition);
    if (move.hasHeldAppends) this.#afterHandover(partition, outcome);
    move.end();
    try {
      if (!(this.#closed && wasWanted)) copy.discard();
    } catch (error) {
      host.logger.warn(`An unfinished copy in ${copy.target.path} could not be removed (${messageOf(error)}).`);
    }
  }

  /** In small pieces, so that a move that is cancelled stops waiting, and leaves no debt to the others. */
  async #waitToCopy(move: Move, sizeBytes: number): Promise<void> {
    for (let leftBytes = sizeBytes; leftBytes > 0 && !move.isCancelled;) {
      const pieceBytes = Math.min(leftBytes, this.#throttle.burstBytes);
      await this.#throttle.spend(pieceBytes);
      leftBytes -= pieceBytes;
    }
  }
}
