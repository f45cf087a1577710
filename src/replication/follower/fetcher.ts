import { KIB, NO_BYTES } from "../../base/bytes.ts";
import type { Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { Phase } from "../../base/turn.ts";
import type { Connection } from "../../client/connection.ts";
import { errorName, Errors } from "../../protocol/errors.ts";
import { ApiVersions } from "../../protocol/messages/api-versions.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import type { Read } from "../../protocol/schema.ts";
import type { Partition } from "../partition.ts";
import { connectToPeer } from "../peer-connection.ts";
import type { ReplicationThrottle } from "../replication-throttle.ts";
import type { ReplicationWorld } from "../world.ts";
import { FollowerSession } from "./follower-session.ts";
import { type Cut, Following, type Reply } from "./following.ts";

/** Most failures come of metadata that is a moment behind, so the wait starts here and doubles. */
const FIRST_BACKOFF_MS = 5;
/** With the back-off, a leader that stays out of reach is logged after some seconds, and then about once a minute. */
const QUIET_FAILURES = 12;
const FAILURES_PER_WARNING = 60;
const THROTTLED_MS = 100;
/** How long one partition's sync may hold up the others. */
const SYNC_TIMEOUT_MS = 2000;
/** Replies under this get memory of their own. The one to a follow-up arrives while the fetch's frame is in use. */
const SHARED_FRAME_FROM_BYTES = 4 * KIB;

/** What the fetchers of a broker share. */
export interface FetcherKeeper {
  readonly world: ReplicationWorld;
  readonly throttle: ReplicationThrottle;
  /** When any leader last answered a fetch. */
  answeredAtMs: number;
  /** Resolves once the log is cut, or has failed to be. */
  cut(partition: Partition, cut: Cut): Promise<void>;
  /** Logs why a partition is not being copied, unless that was done a moment ago. */
  complain(partition: Partition, problem: string): void;
}

/** Copies some partitions from one leader, over one connection: it fetches, appends, waits for the disk, and again. */
export class Fetcher {
  readonly #keeper: FetcherKeeper;
  readonly #leaderId: number;
  readonly #followings = new Map<Partition, Following>();
  readonly #session = new FollowerSession();
  /** Those that are left out for now, by how long for, so that many share a timer. */
  readonly #paused = new Map<number, { timer: Timer; followings: Following[] }>();
  readonly #stop = new AbortController();
  #connection: Connection | undefined;
  /** Ends the wait that it is in, be that for work or for the leader's reply. */
  #hurry: (() => void) | undefined;
  #frame = NO_BYTES;
  #failureCount = 0;

  constructor(keeper: FetcherKeeper, leaderId: number) {
    this.#keeper = keeper;
    this.#leaderId = leaderId;
    keeper.world.host.clock.defer(() => void this.#run());
  }

  get isEmpty(): boolean {
    return this.#followings.size === 0;
  }

  /** It has no effect on a partition that is followed in its present epoch. */
  follow(partition: Partition): void {
    if (this.#followings.get(partition)?.leaderEpoch === partition.state.leaderEpoch) return;
    this.drop(partition);
    const following = new Following(partition);
    this.#followings.set(partition, following);
    this.#resume(following);
  }

  drop(partition: Partition): void {
    const following = this.#followings.get(partition);
    this.#followings.delete(partition);
    if (following !== undefined) this.#session.remove(following);
  }

  /** Call once it is empty. */
  close(): void {
    this.#stop.abort();
    this.#connection?.close();
    for (const { timer } of this.#paused.values()) timer.cancel();
    this.#wake();
  }

  async #run(): Promise<void> {
    const { world } = this.#keeper;
    const { signal } = this.#stop;
    while (!signal.aborted) {
      try {
        this.#connection = await connectToPeer(world, this.#leaderId, signal, (size) => this.#frameFor(size));
        this.#session.reset();
        while (!signal.aborted) await this.#fetch(this.#connection);
      } catch (error) {
        this.#connection?.close();
        if (signal.aborted) return;
        if (this.#failureCount % FAILURES_PER_WARNING === QUIET_FAILURES) {
          world.host.logger.warn(`Records cannot be copied from broker ${this.#leaderId}: ${messageOf(error)}`);
        }
        await this.#rest(this.#backoffMs(this.#failureCount++));
      }
    }
    this.#connection?.close();
  }

  async #fetch(connection: Connection): Promise<void> {
    const session = this.#session;
    const { world, throttle } = this.#keeper;
    const { nodeId, config, turn } = world;
    const settings = config.broker;
    for (const following of session.changed) {
      if (!following.isReady) this.#pause(following);
      else if (throttle.allowance(following.partition, nodeId) === 0) this.#pause(following, THROTTLED_MS);
    }
    if (session.isEmpty) return this.#rest(Infinity);

    const maxWaitMs = settings["replica.fetch.wait.max.ms"];
    const timeoutMs = maxWaitMs + settings["replica.socket.timeout.ms"];
    const request = {
      replicaState: { replicaId: nodeId, replicaEpoch: world.brokerEpoch() },
      maxWaitMs,
      minBytes: settings["replica.fetch.min.bytes"],
      maxBytes: settings["replica.fetch.response.max.bytes"],
      isolationLevel: 0,
      ...session.takeChanges(settings["replica.fetch.max.bytes"]),
    };
    const replying = connection.call(Fetch, request, { timeoutMs });
    // A leader answers a follower's fetch at once when any request arrives behind it.
    this.#hurry = () => {
      if (!connection.isClosed) void Promise.allSettled([connection.call(ApiVersions, {}, { timeoutMs, version: 0 })]);
    };
    const response = await replying;
    this.#hurry = undefined;
    if (response.error !== Errors.NONE) throw new Error(`it answers ${errorName(response.error)}.`);
    this.#failureCount = 0;
    this.#keeper.answeredAtMs = world.host.clock.elapsedMs();
    session.confirm(response.sessionId);
    if (response.responses.length === 0) {
      this.#frame = NO_BYTES;
      return;
    }
    const appended = this.#takeAll(response.responses);
    await new Promise<void>((resolve) => {
      let leftCount = appended.length + 1;
      const settle = (): void => {
        if (--leftCount === 0) resolve();
      };
      // The appends are windows on the frame until the turn ends.
      turn.atEnd(Phase.RELEASE, settle);
      for (const { partition } of appended) {
        partition.whenDurable({ endOffset: partition.log.endOffset, timeoutMs: SYNC_TIMEOUT_MS, settle });
      }
    });
    for (const following of appended) following.followStart(this.#report);
  }

  /** Returns those whose logs grew. */
  #takeAll(topics: Read<typeof Fetch.response.shape>["responses"]): Following[] {
    const nowMs = this.#keeper.world.host.clock.nowMs();
    const appended: Following[] = [];
    for (const { topicId, partitions } of topics) {
      for (const reply of partitions) {
        const following = this.#session.asked(topicId, reply.partitionIndex);
        if (following !== undefined && this.#take(following, reply, nowMs)) appended.push(following);
      }
    }
    return appended;
  }

  #take(following: Following, reply: Reply, nowMs: number): boolean {
    const keeper = this.#keeper;
    const { partition } = following;
    const { endOffset } = partition.log;
    const step = following.take(reply, nowMs);
    if (step.kind === "retry") {
      if (step.problem !== undefined) keeper.complain(partition, step.problem);
      // A disk that is too full for more records may get its room by deleting old ones.
      following.followStart(this.#report);
      this.#pause(following);
    } else if (step.kind !== "go-on") {
      this.#session.remove(following);
      void keeper.cut(partition, step).then(() => this.#pause(following));
    } else if (partition.log.endOffset === endOffset) {
      following.followStart(this.#report);
    } else {
      keeper.throttle.spend(partition, keeper.world.nodeId, reply.records!.length);
      this.#session.touch(following);
      return true;
    }
    return false;
  }

  readonly #report = (following: Following): void => {
    this.#session.touch(following);
    this.#wake();
  };

  #pause(following: Following, delayMs = this.#backoffMs(following.failureCount++)): void {
    if (this.#stop.signal.aborted) return;
    this.#session.remove(following);
    const group = this.#paused.get(delayMs);
    if (group !== undefined) return void group.followings.push(following);
    const followings = [following];
    const timer = this.#keeper.world.host.clock.after(delayMs, () => {
      this.#paused.delete(delayMs);
      for (const paused of followings) this.#resume(paused);
    });
    this.#paused.set(delayMs, { timer, followings });
  }

  #resume(following: Following): void {
    if (this.#followings.get(following.partition) !== following) return;
    this.#session.add(following);
    this.#wake();
  }

  #wake(): void {
    const hurry = this.#hurry;
    this.#hurry = undefined;
    hurry?.();
  }

  #rest(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = delayMs < Infinity ? this.#keeper.world.host.clock.after(delayMs, () => this.#wake()) : undefined;
      this.#hurry = () => {
        timer?.cancel();
        resolve();
      };
    });
  }

  #backoffMs(failureCount: number): number {
    const mostMs = this.#keeper.world.config.broker["replica.fetch.backoff.ms"];
    return Math.max(1, Math.min(FIRST_BACKOFF_MS * 2 ** failureCount, mostMs));
  }

  /** One buffer serves every reply while records flow, as fresh pages cost more than the copy into them. */
  #frameFor(sizeBytes: number): Buffer {
    if (sizeBytes < SHARED_FRAME_FROM_BYTES) return Buffer.allocUnsafe(sizeBytes);
    if (this.#frame.length < sizeBytes) this.#frame = Buffer.allocUnsafeSlow(Math.ceil(sizeBytes * 1.5));
    return this.#frame.subarray(0, sizeBytes);
  }
}
