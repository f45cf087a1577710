import { entryOf } from "../../base/maps.ts";
import { ListOffsets, OffsetQuery } from "../../protocol/messages/list-offsets.ts";
import type { Read } from "../../protocol/schema.ts";
import { brokerError, isRetriable, TailraceError } from "../errors.ts";
import { byTopic } from "./assignment.ts";
import type { Commits } from "./commits.ts";
import type { Context } from "./context.ts";
import { leaderless, nameOf } from "./errors.ts";
import { type Track, UNKNOWN } from "./track.ts";
import type { SeekTarget } from "./types.ts";

type Found = Read<typeof ListOffsets.response.shape>["topics"][number]["partitions"][number];

interface Search {
  readonly track: Track;
  readonly topic: string;
  readonly target: SeekTarget;
  readonly seeks: number;
  readonly leaderEpoch: number;
}

/** Turns the tracks' targets into offsets. A slow broker holds up only its own partitions. */
export class Locator {
  readonly #context: Context;
  readonly #commits: Commits;

  constructor(context: Context, commits: Commits) {
    this.#context = context;
    this.#commits = commits;
  }

  look(): void {
    const byLeader = new Map<number, Search[]>();
    const unled: Track[] = [];
    for (const track of this.#context.assignment) {
      if (track.target === undefined || track.isLocating || track.isResting) continue;
      const leader = this.#context.leaderOf(track);
      if (leader === undefined) {
        unled.push(track);
        continue;
      }
      const { topic, target, seeks } = track;
      track.isLocating = true;
      entryOf(byLeader, leader.leaderId, () => []).push({
        track,
        topic,
        target,
        seeks,
        leaderEpoch: leader.leaderEpoch,
      });
    }
    if (unled.length > 0) this.#context.rest(unled, leaderless(unled[0]!));
    for (const [nodeId, searches] of byLeader) void this.#locate(nodeId, searches);
  }

  async #locate(nodeId: number, searches: readonly Search[]): Promise<void> {
    const context = this.#context;
    try {
      const resumed = searches.filter(({ target }) => target === "committed").map(({ track }) => track);
      const committed = await this.#commits.fetch(resumed);
      const startOf = ({ target, track }: Search): SeekTarget =>
        target === "committed" && !committed.has(track) ? track.start : target;
      // The end is asked for first: were it second, a record that came between the two could be skipped.
      const [ends, others] = await Promise.all([
        this.#list(nodeId, searches, (search) => endQuery(startOf(search), search.track)),
        this.#list(nodeId, searches, (search) => otherQuery(startOf(search))),
      ]);
      const refused: Track[] = [];
      let refusal: TailraceError | undefined;
      for (const search of searches) {
        const { track } = search;
        if (track.seeks !== search.seeks) continue;
        const [end, other] = [ends.get(nameOf(track)), others.get(nameOf(track))];
        const error = end?.error || other?.error;
        if (error) {
          refusal = brokerError(error, `No offset was found for ${nameOf(track)}`);
          if (!isRetriable(refusal)) throw refusal;
          refused.push(track);
          continue;
        }
        const start = startOf(search);
        if (start === "committed") {
          const { offset, leaderEpoch } = committed.get(track)!;
          track.moveTo(offset, leaderEpoch);
          track.committedOffset = offset;
        } else {
          place(track, start, end?.offset ?? UNKNOWN, other?.offset ?? UNKNOWN);
          if (search.target === "committed" && start !== "beginning") {
            if (start === "end") track.start = { offset: track.delivered.offset };
            track.awaitsCommit = context.settings.autoCommit && track.isPlausible;
          }
        }
        if (track.stopOffset === UNKNOWN) track.stopOffset = end!.offset;
        track.failures = 0;
      }
      context.rest(refused, refusal);
      if (searches.some(({ track }) => track.awaitsCommit)) this.#commits.tick();
    } catch (error) {
      context.rest(
        searches.map(({ track }) => track),
        error,
      );
    } finally {
      for (const { track } of searches) track.isLocating = false;
      context.changes.ring();
    }
  }

  /** Has an answer, by the partition's name, for each search that has a query. */
  async #list(
    nodeId: number,
    searches: readonly Search[],
    queryOf: (search: Search) => number | undefined,
  ): Promise<Map<string, Found>> {
    const { cluster, isolationLevel } = this.#context;
    const found = new Map<string, Found>();
    const asked = searches.filter((search) => queryOf(search) !== undefined);
    if (asked.length === 0) return found;
    const topics = byTopic(asked).map((ofTopic) => ({
      name: ofTopic[0].topic,
      partitions: ofTopic.map((search) => ({
        partitionIndex: search.track.partition,
        currentLeaderEpoch: search.leaderEpoch,
        timestamp: queryOf(search)!,
      })),
    }));
    const body = { replicaId: -1, isolationLevel, topics, timeoutMs: cluster.settings.requestTimeoutMs };
    const response = await cluster.call(nodeId, ListOffsets, body, { minVersion: 2 });
    this.#context.hasGotThrough = true;
    for (const { name: topic, partitions } of response.topics) {
      for (const each of partitions) found.set(nameOf({ topic, partition: each.partitionIndex }), each);
    }
    if (asked.every(({ track }) => found.has(nameOf(track)))) return found;
    throw new TailraceError("MALFORMED_RESPONSE", `Broker ${nodeId} left a partition out of its ListOffsets response.`);
  }
}

function endQuery(start: SeekTarget, track: Track): number | undefined {
  const isNeeded = track.stopOffset === UNKNOWN || (start !== "beginning" && start !== "committed");
  return isNeeded ? OffsetQuery.LATEST : undefined;
}

function otherQuery(start: SeekTarget): number | undefined {
  if (start === "end" || start === "committed") return undefined;
  return start !== "beginning" && "timestampMs" in start ? start.timestampMs : OffsetQuery.EARLIEST;
}

function place(track: Track, start: Exclude<SeekTarget, "committed">, endOffset: number, otherOffset: number): void {
  if (start !== "beginning" && start !== "end" && "offset" in start) {
    track.moveTo(start.offset, UNKNOWN);
    track.isPlausible = start.offset >= otherOffset && start.offset <= endOffset;
  } else {
    track.moveTo(otherOffset === UNKNOWN ? endOffset : otherOffset, UNKNOWN);
    track.isAtBeginning = start === "beginning";
  }
}
