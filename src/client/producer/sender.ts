import type { Clock, Timer } from "../../base/clock.ts";
import { entryOf } from "../../base/maps.ts";
import { MAX_PRODUCER_EPOCH } from "../../protocol/records/marker.ts";
import type { Cluster } from "../cluster.ts";
import type { Connection } from "../connection.ts";
import { TailraceError } from "../errors.ts";
import type { ConnectionPool } from "../pool.ts";
import { backoffMs } from "../waiting.ts";
import { Accumulator, deliveryTimedOut } from "./accumulator.ts";
import type { Batch } from "./batch.ts";
import type { Identity } from "./identity.ts";
import { type Lane, MAX_IN_FLIGHT } from "./lane.ts";
import type { ProducerSettings } from "./options.ts";
import { Outcomes } from "./outcomes.ts";
import { Request } from "./request.ts";
import { Flushes } from "./send.ts";
import { Topics } from "./topics.ts";

/** How often deadlines are checked while there is work. */
const TICK_MS = 50;
/** Each lane puts the next check off by this much, so that checking takes a small share of the time. */
const SWEEP_MS_PER_LANE = 0.02;
/** Compression gives the event loop back after about this long. */
const SLICE_MS = 2;
/** A leader that is silent for this long may have been replaced. */
const SUSPECT_MS = 1000;

/** What is known of sending to one broker. */
interface Link {
  isConnecting: boolean;
  failure: TailraceError | undefined;
  failures: number;
  retryAtMs: number;
}

/** Decides when each batch goes, and where. It runs when something has changed, and keeps no timer while idle. */
export class Sender {
  readonly accumulator: Accumulator;
  readonly flushes = new Flushes();
  readonly #cluster: Cluster;
  readonly #clock: Clock;
  readonly #settings: ProducerSettings;
  readonly #identity: Identity;
  readonly #onProgress: () => void;
  readonly #topics: Topics;
  readonly #outcomes: Outcomes;
  readonly #connections: ConnectionPool;
  readonly #links = new Map<number, Link>();
  #isScheduled = false;
  #isPumping = false;
  #timer: Timer | undefined;
  #timerAtMs = Infinity;
  #wakeAtMs = Infinity;
  #sweepAtMs = 0;

  constructor(cluster: Cluster, settings: ProducerSettings, identity: Identity, onProgress: () => void) {
    this.#cluster = cluster;
    this.#clock = cluster.host.clock;
    this.#settings = settings;
    this.#identity = identity;
    this.#onProgress = onProgress;
    this.#topics = new Topics(cluster, settings, () => this.wake());
    this.#outcomes = new Outcomes(cluster, this.#topics, identity, settings.transactionalId !== undefined);
    this.#connections = cluster.openPool();
    this.accumulator = new Accumulator(this.#clock, settings, this.#topics);
  }

  /** Has it run at the end of this turn of the event loop, by when the turn's other records have come. */
  wake(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    this.#clock.defer(this.#run);
  }

  /** After records were added. A good load goes at once, so that the broker works while the caller goes on. */
  added(): void {
    const { hasFullBatch, freshBytes } = this.accumulator;
    const isLoad = freshBytes >= 2 * this.#settings.batchBytes;
    if ((hasFullBatch || isLoad) && !this.#isPumping) this.#pump(!isLoad);
    this.wake();
  }

  /** Resolves, with their first failure, once the records sent so far are done with. */
  drain(): Promise<TailraceError | undefined> {
    if (!this.accumulator.isEmpty) this.wake();
    return this.flushes.drain();
  }

  /** Fails every record, even those in flight. */
  failAll(error: TailraceError): void {
    this.accumulator.failWaiters(error);
    for (const lane of this.accumulator.lanes) this.#failLane(lane, error);
    this.wake();
  }

  close(): void {
    this.#connections.close();
    this.#rest();
  }

  readonly #run = (): void => {
    this.#isScheduled = false;
    this.#pump(false);
    this.#onProgress();
  };

  readonly #now = (): number => this.#clock.elapsedMs();
  readonly #wakeLater = (): void => this.wake();

  #pump(isForFullBatches: boolean): void {
    const nowMs = this.#now();
    this.#isPumping = true;
    this.#wakeAtMs = nowMs + TICK_MS;
    const isSweep = nowMs >= this.#sweepAtMs;
    if (isSweep) this.#sweep(nowMs);
    this.accumulator.admit(nowMs);
    this.accumulator.hasFullBatch = false;
    this.accumulator.freshBytes = 0;
    const isUrgent = this.flushes.waiting > 0 || !this.accumulator.hasRoom;
    const lingerMs = isForFullBatches ? Infinity : isUrgent ? 0 : this.#settings.lingerMs;
    // A round visits every lane. While none can send, only a sweep has one, for the lanes that need something else.
    let isDue = isSweep || !this.#isSaturated();
    while (isDue) isDue = this.#sendRound(nowMs, lingerMs) && !this.#isSaturated();
    this.#isPumping = false;
    if (this.accumulator.isEmpty) return this.#rest();
    if (this.#wakeAtMs >= this.#timerAtMs) return;
    this.#timer?.cancel();
    this.#timerAtMs = this.#wakeAtMs;
    this.#timer = this.#clock.after(Math.ceil(this.#wakeAtMs - nowMs), () => {
      this.#timerAtMs = Infinity;
      this.wake();
    });
  }

  /** Whether no broker can take more, given the requests that are being made. An answer then wakes the sender. */
  #isSaturated(requests?: ReadonlyMap<Connection, Request>): boolean {
    const { brokers } = this.#cluster.metadata;
    for (const nodeId of brokers.keys()) {
      const connection = this.#connections.ready(nodeId);
      if (connection === undefined) return false;
      if (connection.pendingCalls < MAX_IN_FLIGHT && !requests?.get(connection)?.isFull) return false;
    }
    return brokers.size > 0;
  }

  #rest(): void {
    this.#timer?.cancel();
    this.#timerAtMs = Infinity;
    this.#topics.rest();
  }

  /** Sends at most one request to each broker. Returns whether to go round again. */
  #sendRound(nowMs: number, lingerMs: number): boolean {
    const { lanes } = this.accumulator;
    const requests = new Map<Connection, Request>();
    const served: Lane[] = [];
    let isOverdue = false;
    for (const lane of lanes) {
      if (lane.batches.length === 0) lanes.delete(lane);
      const batch = lane.next(nowMs);
      if (batch === undefined) continue;
      if (!batch.isSealed && !this.#isDue(batch.createdAtMs + lingerMs, nowMs)) continue;
      if (lane.failedLeader === lane.leader && !this.#isDue(lane.retryAtMs, nowMs)) continue;
      const connection = this.#connectionFor(lane, nowMs);
      if (!this.#isClaimed(lane, batch) || connection === undefined) continue;
      if (connection.pendingCalls >= MAX_IN_FLIGHT || (lane.inFlight > 0 && lane.connection !== connection)) continue;
      let request = requests.get(connection);
      if (request === undefined) requests.set(connection, (request = new Request(connection, this.#settings)));
      if (request.isFull) continue;
      request.add(lane, batch, nowMs);
      served.push(lane);
      if ((isOverdue = this.#settings.compression !== "none" && this.#now() - nowMs > SLICE_MS)) break;
      if (request.isFull && this.#isSaturated(requests)) break;
    }
    // Those that were passed over come first next time.
    if (served.length < lanes.size) for (const lane of served) if (lanes.delete(lane)) lanes.add(lane);
    const { requestTimeoutMs } = this.#cluster.settings;
    for (const request of requests.values()) {
      request.send(this.#identity.maxProduceVersion, requestTimeoutMs, this.#outcomes, this.#wakeLater, this.#now);
    }
    if (isOverdue) this.wake();
    return served.length > 0 && !isOverdue;
  }

  #isDue(atMs: number, nowMs: number): boolean {
    if (atMs > nowMs) this.#wakeAtMs = Math.min(this.#wakeAtMs, atMs);
    return atMs <= nowMs;
  }

  /** Whether the lane has an id and an epoch under which that batch can go. */
  #isClaimed(lane: Lane, batch: Batch): boolean {
    const claim = this.#identity.claimFor(lane);
    if (claim === undefined) return false;
    if (claim instanceof TailraceError) {
      this.#failLane(lane, claim);
      return false;
    }
    // A batch that may be stored keeps its numbers, whatever has become of the claim.
    if (!lane.needsNewEpoch && (batch.baseSequence >= 0 || claim === lane.origin)) return true;
    if (lane.inFlight > 0) return false;
    const producerEpoch = claim === lane.origin ? lane.claim.producerEpoch + 1 : claim.producerEpoch;
    if (producerEpoch < MAX_PRODUCER_EPOCH) {
      lane.restart(claim, { producerId: claim.producerId, producerEpoch });
      return true;
    }
    this.#identity.discard(claim);
    this.wake();
    return false;
  }

  /** Undefined if the lane must wait for a leader or a connection, which is then seen to. */
  #connectionFor(lane: Lane, nowMs: number): Connection | undefined {
    const nodeId = lane.leader?.leaderId ?? -1;
    const connection = this.#connections.ready(nodeId);
    if (connection !== undefined) return connection;
    // Closing the connection is all that a former leader can do to turn away `acks: 0`.
    this.#topics.want(lane.topic.name);
    if (nodeId < 0) {
      if (lane.lastError?.code !== "LEADER_NOT_AVAILABLE") {
        lane.lastError = new TailraceError("LEADER_NOT_AVAILABLE", `Partition ${lane.name} has no leader.`);
      }
      return undefined;
    }
    const link = entryOf(this.#links, nodeId, () => ({
      isConnecting: false,
      failure: undefined,
      failures: 0,
      retryAtMs: 0,
    }));
    if (link.failure !== undefined) lane.lastError = link.failure;
    if (link.isConnecting) return undefined;
    if (this.#isDue(link.retryAtMs, nowMs)) void this.#connect(nodeId, link);
    else if (!link.failure!.retriable) this.#failLane(lane, link.failure!);
    return undefined;
  }

  async #connect(nodeId: number, link: Link): Promise<void> {
    link.isConnecting = true;
    try {
      await this.#connections.get(nodeId);
      link.failure = undefined;
      link.failures = 0;
    } catch (error) {
      link.failure = error as TailraceError;
      link.retryAtMs = this.#now() + backoffMs(this.#cluster.host, ++link.failures);
    }
    link.isConnecting = false;
    this.wake();
  }

  /** Ends batches that are out of time, and looks into topics that are old or silent. */
  #sweep(nowMs: number): void {
    const { deliveryTimeoutMs, lingerMs } = this.#settings;
    this.#sweepAtMs = nowMs + TICK_MS / 2 + this.accumulator.lanes.size * SWEEP_MS_PER_LANE;
    for (const lane of this.accumulator.lanes) {
      const { batches, topic } = lane;
      while (batches.length > 0 && nowMs - batches[0]!.createdAtMs >= deliveryTimeoutMs) {
        this.#outcomes.fail(lane, batches[0]!, deliveryTimedOut(lane.name, deliveryTimeoutMs, lane.lastError));
      }
      // Records share their batch's deadline, so an old batch takes no more.
      const last = batches.at(-1);
      if (last && nowMs - last.createdAtMs > lingerMs + deliveryTimeoutMs / 20) last.isSealed = true;
      const isSilent = lane.inFlight > 0 && nowMs - lane.sentAtMs > SUSPECT_MS;
      if (isSilent || this.#cluster.isOld(topic.layout!)) this.#topics.want(topic.name);
      // A broker that was cut off never closes its end, and its successor should not wait for the request's timeout.
      if (isSilent && !this.#isLive(lane.connection!)) lane.connection!.close();
    }
  }

  #isLive({ address }: Connection): boolean {
    return [...this.#cluster.metadata.brokers.values()].some(
      ({ host, port }) => host === address.host && port === address.port,
    );
  }

  #failLane(lane: Lane, error: TailraceError): void {
    while (lane.batches.length > 0) this.#outcomes.fail(lane, lane.batches[0]!, error);
  }
}
