import { entryOf } from "../../base/maps.ts";
import { Errors } from "../../protocol/errors.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import type { Read } from "../../protocol/schema.ts";
import { diagnostic } from "../diagnostics.ts";
import { brokerError, check, type TailraceError } from "../errors.ts";
import type { ConnectionPool } from "../pool.ts";
import type { Context } from "./context.ts";
import { asRetriable, leaderless, nameOf, OUT_OF_RANGE_ADVICE, PartitionError } from "./errors.ts";
import { FetchSession, type Wanted } from "./fetch-session.ts";
import { Piece } from "./piece.ts";
import { Fault, type Prefetched } from "./prefetched.ts";
import { keepsNoViews } from "./record-reader.ts";
import type { Track } from "./track.ts";

type Response = Read<typeof Fetch.response.shape>;
type Answer = Response["responses"][number]["partitions"][number];

const fetched = diagnostic("tailrace:consumer:fetch");

/** How often an answer is doubted because the broker leads at an older epoch than a record that we have had. */
const MAX_DOUBTS = 20;

/** Keeps one fetch under way at each broker that has records for us, while there is room for them. */
export class Fetcher {
  readonly #context: Context;
  readonly #prefetched: Prefetched;
  /** A fetch waits at the broker, and would hold up any request behind it. */
  readonly #pool: ConnectionPool;
  readonly #sessions = new Map<number, FetchSession>();
  readonly #busyNodes = new Set<number>();

  constructor(context: Context, prefetched: Prefetched) {
    this.#context = context;
    this.#prefetched = prefetched;
    const frameFor = (sizeBytes: number): Buffer => prefetched.frames.lend(sizeBytes);
    this.#pool = context.cluster.openPool(keepsNoViews(context.settings) ? { frameFor } : {});
    context.watch(() => this.#look());
  }

  /** Frees the brokers' sessions where that takes no new connection. The rest lapse. */
  close(): void {
    this.#pool.close();
    const { connections, lookupTimeoutMs: timeoutMs } = this.#context.cluster;
    for (const [nodeId, { id: sessionId }] of this.#sessions) {
      const body = { maxWaitMs: 0, minBytes: 0, isolationLevel: 0, sessionId, sessionEpoch: -1, topics: [] };
      if (sessionId !== 0)
        connections
          .ready(nodeId)
          ?.call(Fetch, body, { timeoutMs })
          .catch(() => {});
    }
  }

  #look(): void {
    if (!this.#prefetched.hasRoom) return;
    const context = this.#context;
    const { partitionFetchBytes: partitionMaxBytes, prefetchBytes } = context.settings;
    const nowMs = context.cluster.host.clock.elapsedMs();
    const byNode = new Map<number, Wanted[]>();
    const unled: Track[] = [];
    for (const track of context.assignment) {
      const leader = context.leaderOf(track);
      if (!track.wantsRecords) continue;
      if (leader === undefined) {
        unled.push(track);
        continue;
      }
      if (track.follower !== undefined && nowMs >= track.follower.untilMs) track.follower = undefined;
      const nodeId = track.follower?.nodeId ?? leader.leaderId;
      if (this.#busyNodes.has(nodeId)) continue;
      entryOf(byNode, nodeId, () => []).push({
        track,
        stamp: track.stamp,
        topicId: track.topicId,
        partition: track.partition,
        currentLeaderEpoch: leader.leaderEpoch,
        fetchOffset: track.fetched.offset,
        lastFetchedEpoch: track.fetched.leaderEpoch,
        partitionMaxBytes,
      });
    }
    if (unled.length > 0) context.rest(unled, leaderless(unled[0]!));
    const maxBytes = Math.floor(prefetchBytes / 2 / Math.max(1, byNode.size + this.#busyNodes.size));
    for (const [nodeId, wanted] of byNode) void this.#fetch(nodeId, wanted, maxBytes);
  }

  async #fetch(nodeId: number, wanted: readonly Wanted[], maxBytes: number): Promise<void> {
    const context = this.#context;
    const { cluster, isolationLevel } = context;
    const { maxWaitMs, minFetchBytes, rack: rackId } = context.settings;
    const session = entryOf(this.#sessions, nodeId, () => new FetchSession());
    this.#busyNodes.add(nodeId);
    try {
      const connection = this.#pool.ready(nodeId) ?? (await cluster.connectionTo(nodeId, this.#pool));
      const version = connection.requireVersion(Fetch, undefined, FetchSession.maxVersion(wanted));
      const minBytes = Math.min(minFetchBytes, maxBytes);
      const body = { maxWaitMs, minBytes, maxBytes, isolationLevel, rackId, ...session.request(wanted, version) };
      const timeoutMs = maxWaitMs + cluster.settings.requestTimeoutMs;
      const response = await connection.call(Fetch, body, { version, timeoutMs });
      context.hasGotThrough = true;
      check(response.error, `Broker ${nodeId} refused a fetch`);
      session.accept(response.sessionId);
      this.#receive(nodeId, response, session);
    } catch (error) {
      session.reset();
      if (!context.isClosing)
        context.rest(
          wanted.map(({ track }) => track),
          error,
        );
    } finally {
      this.#busyNodes.delete(nodeId);
      context.changes.ring();
    }
  }

  #receive(nodeId: number, response: Response, session: FetchSession): void {
    const refused: Track[] = [];
    let refusal: TailraceError | undefined;
    for (const topic of response.responses) {
      for (const answer of topic.partitions) {
        const wanted = session.wantedOf(topic, answer.partitionIndex);
        if (wanted === undefined) continue;
        const { track } = wanted;
        if (wanted.stamp !== track.stamp || wanted.fetchOffset !== track.fetched.offset || track.isFaulted) continue;
        if (answer.error === Errors.NONE && answer.divergingEpoch.endOffset < 0) this.#take(nodeId, track, answer);
        else if (this.#refuse(wanted, answer, response) === "later") {
          refused.push(track);
          refusal ??= brokerError(answer.error || Errors.OFFSET_NOT_AVAILABLE, `${nameOf(track)} was not fetched`);
        }
      }
    }
    // A refusal that is not retriable in itself can still be one that a better-informed broker will not repeat.
    if (refusal) this.#context.rest(refused, asRetriable(refusal));
  }

  #take(nodeId: number, track: Track, answer: Answer): void {
    const { cluster, settings } = this.#context;
    if (answer.preferredReadReplica >= 0) {
      const untilMs = cluster.host.clock.elapsedMs() + cluster.settings.metadataMaxAgeMs;
      track.follower = { nodeId: answer.preferredReadReplica, untilMs };
      return;
    }
    track.failures = track.absences = 0;
    track.isAtBeginning = false;
    track.highWatermark = answer.highWatermark;
    if (answer.records === null || answer.records.length === 0) return;
    const aborted = settings.isolation === "committed" ? answer.abortedTransactions : null;
    const { offset } = track.fetched;
    const piece = Piece.of(track, answer.records, aborted, settings);
    if (piece === undefined) return;
    track.isPlausible = true;
    this.#prefetched.push(piece);
    if (!fetched.hasSubscribers) return;
    const { topic, partition, highWatermark } = track;
    const { clientId } = cluster.settings;
    fetched.publish({ clientId, nodeId, topic, partition, offset, sizeBytes: piece.sizeBytes, highWatermark });
  }

  /** Says when the partition is to be tried again. */
  #refuse(wanted: Wanted, answer: Answer, response: Response): "now" | "later" | "never" {
    const { track, fetchOffset } = wanted;
    const { error, divergingEpoch } = answer;
    if (error !== Errors.NONE && error !== Errors.OFFSET_OUT_OF_RANGE) {
      const { code, retriable } = brokerError(error, "");
      if (!retriable || code === "CORRUPT_MESSAGE") {
        return this.#fault(
          new Fault(track, new PartitionError(code, track, fetchOffset, `the broker answered ${code}.`)),
        );
      }
      track.follower = undefined;
      const { metadata } = this.#context.cluster;
      return metadata.noteLeader(track.topic, track.partition, answer.currentLeader, response.nodeEndpoints)
        ? "now"
        : "later";
    }
    // Only an up-to-date leader can say that an offset does not exist.
    if (track.follower !== undefined) return "later";
    if (wanted.currentLeaderEpoch < wanted.lastFetchedEpoch && track.failures < MAX_DOUBTS) return "later";
    if (track.isAtBeginning) {
      track.seek("beginning");
      return "later";
    }
    if (error === Errors.OFFSET_OUT_OF_RANGE) {
      const why = `the log has no such offset. Retention may have deleted records that were not read. ${OUT_OF_RANGE_ADVICE}`;
      return this.#fault(new Fault(track, new PartitionError("OFFSET_OUT_OF_RANGE", track, fetchOffset, why)));
    }
    if (track.delivered.offset < fetchOffset) {
      // The application may have seen nothing of what was cut off.
      track.dropFetched();
      return "now";
    }
    const why = `the log was cut back to offset ${divergingEpoch.endOffset} or before, so records that were read are gone. ${OUT_OF_RANGE_ADVICE}`;
    return this.#fault(new Fault(track, new PartitionError("LOG_TRUNCATED", track, fetchOffset, why), divergingEpoch));
  }

  #fault(fault: Fault): "never" {
    this.#prefetched.push(fault);
    return "never";
  }
}
