import { every, type Timer } from "../../base/clock.ts";
import { Slots } from "../../base/concurrency.ts";
import { type Uuid, ZERO_UUID } from "../../base/uuid.ts";
import { Errors } from "../../protocol/errors.ts";
import { OffsetCommit } from "../../protocol/messages/offset-commit.ts";
import { OffsetFetch } from "../../protocol/messages/offset-fetch.ts";
import { committedOffsetOf } from "../committed-offset.ts";
import type { Connection } from "../connection.ts";
import { diagnostic } from "../diagnostics.ts";
import { brokerError, check, hasCode, isRetriable, TailraceError } from "../errors.ts";
import { byTopic } from "./assignment.ts";
import type { Context } from "./context.ts";
import { asRetriable, nameOf, notAssigned } from "./errors.ts";
import { isMember } from "./options.ts";
import { type Track, UNKNOWN } from "./track.ts";
import type { RecordPlace } from "./types.ts";

const committed = diagnostic("tailrace:consumer:commit");

const LAST_VERSION_BY_NAME = 9;

/** An offset to go on from. */
export interface Commit extends Required<RecordPlace> {
  readonly track: Track;
  /** The track's when the offset was taken. It means nothing in a later topic of that name. */
  readonly topicId: Uuid;
}

export function commitAt(track: Track, { offset, leaderEpoch }: { offset: number; leaderEpoch: number }): Commit {
  return { track, topicId: track.topicId, topic: track.topic, partition: track.partition, offset, leaderEpoch };
}

/** A group's offsets. Commits go one at a time, so that an earlier one never lands on a later one. */
export class Commits {
  readonly #context: Context;
  readonly #turn = new Slots(1);
  #timer: Timer | undefined;
  #isTickQueued = false;

  constructor(context: Context) {
    this.#context = context;
  }

  start(): void {
    const { cluster, settings } = this.#context;
    if (settings.autoCommit) this.#timer = every(cluster.host.clock, settings.commitIntervalMs, () => this.tick());
  }

  stop(): void {
    this.#timer?.cancel();
  }

  /** One try at committing what is finished. The next tick makes up for a failure. */
  tick(): void {
    if (this.#isTickQueued) return;
    this.#isTickQueued = true;
    const attempt = this.#turn.run(() => {
      this.#isTickQueued = false;
      return this.#send(this.#finished(), true);
    });
    attempt.catch((error: unknown) => {
      if (isRetriable(error)) this.#context.cluster.noteRetry(error, 1);
      else this.#context.fail(error);
    });
  }

  /** Commits what is finished in the partitions that it has when each try is made. */
  commitFinished(timeoutMs?: number): Promise<void> {
    return this.#retry(() => this.#send(this.#finished(), true), timeoutMs);
  }

  /** Throws NOT_ASSIGNED if a partition is given up first, or its topic is made anew. */
  commit(commits: readonly Commit[]): Promise<void> {
    return this.#retry(() => {
      const gone = commits.find(
        ({ track, topicId }) =>
          !this.#context.assignment.has(track) || (topicId !== ZERO_UUID && topicId !== track.topicId),
      );
      return gone ? Promise.reject(notAssigned(gone)) : this.#send(commits, false);
    });
  }

  /** One attempt. A track with no commit is left out. It waits for a transaction that commits to them (KIP-447). */
  async fetch(tracks: readonly Track[]): Promise<Map<Track, Commit>> {
    const found = new Map<Track, Commit>();
    if (tracks.length === 0) return found;
    const groupId = this.#context.settings.group!;
    const topics = byTopic(tracks).map((ofTopic) => ({
      name: ofTopic[0].topic,
      partitionIndexes: ofTopic.map(({ partition }) => partition),
    }));
    const unanswered = new Map(tracks.map((track) => [nameOf(track), track]));
    const failed = `The offsets of group ${groupId} were not fetched`;
    await this.#withCoordinator(async (connection, timeoutMs) => {
      const version = connection.requireVersion(OffsetFetch, 2, LAST_VERSION_BY_NAME);
      const body = { groupId, topics, groups: [{ groupId, topics }], requireStable: true };
      const response = await connection.call(OffsetFetch, body, { version, timeoutMs });
      const answer = response.groups[0] ?? response;
      check(answer.error, failed);
      for (const { name: topic, partitions } of answer.topics) {
        for (const { partitionIndex: partition, committedOffset: offset, committedLeaderEpoch, error } of partitions) {
          check(error, failed);
          const track = unanswered.get(nameOf({ topic, partition }));
          unanswered.delete(nameOf({ topic, partition }));
          if (track && offset >= 0) found.set(track, commitAt(track, { offset, leaderEpoch: committedLeaderEpoch }));
        }
      }
    });
    if (unanswered.size > 0) throw new TailraceError("MALFORMED_RESPONSE", `${failed}: some were left out.`);
    return found;
  }

  #finished(): Commit[] {
    return [...this.#context.assignment]
      .filter(
        ({ finished: { offset }, committedOffset, isPlausible, awaitsCommit }) =>
          offset !== UNKNOWN && isPlausible && (offset !== committedOffset || awaitsCommit),
      )
      .map((track) => commitAt(track, track.finished));
  }

  #retry(attempt: () => Promise<void>, timeoutMs?: number): Promise<void> {
    const { cluster, signal } = this.#context;
    return this.#turn.run(() => cluster.retry(attempt, { signal, timeoutMs }));
  }

  async #send(commits: readonly Commit[], toleratesDeletion: boolean): Promise<void> {
    if (commits.length === 0) return;
    const { settings, identity, cluster, changes } = this.#context;
    const groupId = settings.group!;
    // Taken with the offsets: under a later generation they might pass for those of a partition that was lost since.
    const member = { memberId: identity.memberId, generationIdOrMemberEpoch: identity.generation };
    const topics = byTopic(commits).map((ofTopic) => ({
      name: ofTopic[0].topic,
      topicId: ofTopic[0].topicId,
      partitions: ofTopic.map(committedOffsetOf),
    }));
    // By id, the offsets of a deleted topic cannot land on a new one of its name.
    const names = new Map(topics.map(({ topicId, name }) => [topicId, name]));
    const atMost = names.has(ZERO_UUID) ? LAST_VERSION_BY_NAME : undefined;
    for (const { track } of commits) track.committedOffset = UNKNOWN;
    const gone = new Set<string>();
    await this.#withCoordinator(async (connection, timeoutMs) => {
      const version = connection.requireVersion(OffsetCommit, undefined, atMost);
      const body = { groupId, ...member, groupInstanceId: settings.instanceId, topics };
      const response = await connection.call(OffsetCommit, body, { version, timeoutMs });
      for (const { name, topicId, partitions } of response.topics) {
        for (const { partitionIndex: partition, error } of partitions) {
          if (error === Errors.NONE) continue;
          const where = nameOf({ topic: name || names.get(topicId)!, partition });
          const refusal = brokerError(error, `The offset of ${where} was not committed for group ${groupId}`);
          if (toleratesDeletion && hasCode(refusal, "UNKNOWN_TOPIC_OR_PARTITION", "UNKNOWN_TOPIC_ID")) gone.add(where);
          else throw this.#explain(refusal);
        }
      }
    });
    const landed = commits.filter((commit) => !gone.has(nameOf(commit)));
    for (const { track, offset } of landed) {
      track.committedOffset = offset;
      if (!track.awaitsCommit || offset !== track.finished.offset) continue;
      track.awaitsCommit = false;
      changes.ring();
    }
    if (!committed.hasSubscribers) return;
    const offsets = landed.map(({ topic, partition, offset }) => ({ topic, partition, offset }));
    committed.publish({ clientId: cluster.settings.clientId, group: groupId, offsets });
  }

  /** A member that is behind its group soon either catches up or learns that it has lost its partitions. */
  #explain(refusal: TailraceError): TailraceError {
    const { code, message } = refusal;
    const isBehind = hasCode(
      refusal,
      "REBALANCE_IN_PROGRESS",
      "ILLEGAL_GENERATION",
      "UNKNOWN_MEMBER_ID",
      "STALE_MEMBER_EPOCH",
      "FENCED_MEMBER_EPOCH",
      "GROUP_ID_NOT_FOUND",
    );
    if (!isBehind) return refusal;
    if (isMember(this.#context.settings)) return asRetriable(refusal);
    return new TailraceError(
      code,
      `${message} A consumer that assigns its own partitions cannot commit for a group that has members.`,
    );
  }

  #withCoordinator(use: (connection: Connection, timeoutMs: number) => Promise<void>): Promise<void> {
    const { cluster, settings } = this.#context;
    return cluster.coordinators.with("group", settings.group!, (connection) =>
      use(connection, cluster.settings.requestTimeoutMs),
    );
  }
}
