// Faults that Kafka once had, put back by patching. The simulation is worth something only if it notices each.
import { TUNING } from "../../../src/log/tuning.ts";
import { PartitionChanges } from "../../../src/metadata/partition-changes.ts";
import { Fetchers } from "../../../src/replication/follower/fetchers.ts";
import { Following } from "../../../src/replication/follower/following.ts";
import { Partition } from "../../../src/replication/partition.ts";
import { patch } from "./patch.ts";
import type { Plan } from "./plan.ts";

export interface Bug {
  /** Returns the functions that take it out again. */
  putBack(): (() => void)[];
  /** Leans a plan towards the faults that show it, so that a few seeds are enough. */
  readonly focus: (plan: Plan) => Plan;
}

const leaning = (more: Partial<Plan>) => (plan: Plan) => ({
  ...plan,
  brokerCount: 3,
  faultCount: 3,
  clients: new Set(["plain", "idempotent", "uncommitted"]),
  topics: plan.topics.slice(0, 1),
  stirredShare: 1,
  eagerness: 0.6,
  ...more,
  config: { ...plan.config, "log.durability": more.durability ?? plan.durability },
});

/** The leader notices only a follower that has more than it has itself, in that epoch or in all. */
const divergeByLength = (byEpoch: boolean) =>
  patch(
    Partition.prototype,
    "divergenceOf",
    () =>
      function (this: Partition, offset, epoch) {
        const end = byEpoch ? this.endOfEpoch(epoch) : { epoch, endOffset: this.log.endOffset };
        return end === undefined ? "unknown" : end.endOffset < offset ? end : "none";
      },
  );

export const BUGS: Record<string, Bug> = {
  /** A replica that begins to follow cuts its log at its own high watermark, and nobody compares epochs. */
  "KIP-101": {
    putBack() {
      const epochs = new WeakMap<Partition, number>();
      const cutFirst = patch(
        Fetchers.prototype,
        "update",
        (update) =>
          function (this: Fetchers, partition) {
            const { log, state } = partition;
            const begins =
              state.leader >= 0 && state.leader !== this.world.nodeId && epochs.get(partition) !== state.leaderEpoch;
            const { offset } = log.highWatermark;
            if (begins) epochs.set(partition, state.leaderEpoch);
            if (begins && !partition.isBeingCut && offset < log.endOffset)
              void this.cut(partition, { kind: "truncate", offset });
            update.call(this, partition);
          },
      );
      return [cutFirst, divergeByLength(false)];
    },
    focus: leaning({ durability: "disk", faults: ["chaseLeaders", "blackout"] }),
  },

  /** A follower takes the leader's end of an epoch, without asking whether the leader ever had that epoch. */
  "KIP-279": {
    putBack: () => [
      divergeByLength(true),
      patch(Following.prototype, "lastSharedOffset", () => (end) => end.endOffset),
    ],
    focus: leaning({ durability: "disk", faults: ["chaseLeaders"] }),
  },

  /** A replica that comes back from a power cut is trusted to have all that it had. */
  "KIP-966": {
    putBack: () => [
      patch(
        PartitionChanges.prototype,
        "sweep",
        (sweep) =>
          function (this: PartitionChanges, topics, wishFor) {
            const trusting: typeof wishFor = (...args) => ({ ...wishFor!(...args), doubted: undefined });
            return sweep.call(this, topics, wishFor && trusting);
          },
      ),
    ],
    focus: leaning({
      durability: "page-cache",
      faults: ["lastOneStanding"],
      tuning: { ...TUNING, leastReserveBytes: 1024 },
    }),
  },

  /** The high watermark moves on while the ISR is below its minimum, so the last replica has the only copy. */
  "KIP-966-minimum": {
    putBack: () => [
      patch(
        Partition.prototype,
        "advance",
        (advance) =>
          function (this: Partition) {
            const { state, hasMinInSync } = this;
            Object.assign(this, { state: { ...state, elr: [] }, hasMinInSync: this.isLeader });
            advance.call(this);
            Object.assign(this, { state, hasMinInSync });
          },
      ),
    ],
    focus: leaning({ durability: "disk", faults: ["lastOneStanding"] }),
  },

  /** A new leader gives its high watermark as the latest offset before it has caught up with the last one's. */
  "KIP-207": {
    putBack() {
      const original = Object.getOwnPropertyDescriptor(Partition.prototype, "knowsHighWatermark")!;
      Object.defineProperty(Partition.prototype, "knowsHighWatermark", { get: () => true });
      return [() => void Object.defineProperty(Partition.prototype, "knowsHighWatermark", original)];
    },
    focus: leaning({
      faults: ["chaseLeaders"],
      clients: new Set(["plain", "committed", "uncommitted"]),
    }),
  },
};
