import { INT32_MAX } from "../base/bytes.ts";
import type { Host } from "../base/host.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { type FetchRequest, FetchSession, followerIdOf } from "./fetch-session.ts";

const NEW_SESSION_EPOCH = 0;
const NO_SESSION_EPOCH = -1;
/** A session unused for this long gives way to a new one. */
const STALE_AFTER_MS = 120_000;
/** In all sessions together. A client that finds no room fetches without a session. */
const MAX_PARTITIONS = 1_000_000;

/** The fetch sessions that clients have open (KIP-227). */
export class FetchSessions {
  readonly #host: Host;
  readonly #slots: number;
  /** Least recently used first. */
  readonly #sessions = new Map<number, FetchSession>();
  #partitionCount = 0;

  constructor(host: Host, slots: number) {
    this.#host = host;
    this.#slots = slots;
  }

  static isIncremental({ sessionEpoch }: FetchRequest): boolean {
    return sessionEpoch !== NEW_SESSION_EPOCH && sessionEpoch !== NO_SESSION_EPOCH;
  }

  /** The request's session, brought up to date. One with id 0 is not kept, and is the caller's to close. */
  open(request: FetchRequest, usesTopicIds: boolean, isPeer: boolean, principal: string): FetchSession | ErrorCode {
    const named = this.#sessions.get(request.sessionId);
    const known = named?.owner === principal ? named : undefined;
    if (!FetchSessions.isIncremental(request)) {
      if (known !== undefined) this.#drop(known);
      const session = new FetchSession(usesTopicIds, followerIdOf(request));
      session.owner = principal;
      session.isPeer = isPeer;
      session.update(request.forgottenTopicsData.length === 0 ? request : { ...request, forgottenTopicsData: [] });
      if (request.sessionEpoch === NEW_SESSION_EPOCH && this.#makeRoom(session)) this.#keep(session, this.#unusedId());
      return session;
    }
    if (known?.followerId !== followerIdOf(request)) return Errors.FETCH_SESSION_ID_NOT_FOUND;
    if (known.nextEpoch !== request.sessionEpoch) return Errors.INVALID_FETCH_SESSION_EPOCH;
    if (known.usesTopicIds !== usesTopicIds) return Errors.FETCH_SESSION_TOPIC_ID_ERROR;
    // A session serves one fetch at a time. A client that has given up on one starts afresh.
    if (known.onWake !== undefined) {
      this.#drop(known);
      return Errors.FETCH_SESSION_ID_NOT_FOUND;
    }
    this.#release(known);
    known.isPeer = isPeer;
    known.update(request);
    known.nextEpoch = (known.nextEpoch % INT32_MAX) + 1;
    if (known.size > 0 && this.#makeRoom(known)) this.#keep(known, request.sessionId);
    return known;
  }

  #makeRoom(session: FetchSession): boolean {
    if (session.hasOverlongName) return false;
    const fits = (): boolean =>
      this.#sessions.size < this.#slots && this.#partitionCount + session.size <= MAX_PARTITIONS;
    if (fits()) return true;
    const staleBeforeMs = this.#host.clock.elapsedMs() - STALE_AFTER_MS;
    // Replication without a session is slow for everyone, so a follower takes the place of any consumer.
    for (const oldest of this.#sessions.values()) {
      const isStale = oldest.usedAtMs <= staleBeforeMs;
      if (fits() || !(isStale || session.isPeer)) break;
      if (isStale || !oldest.isPeer) this.#drop(oldest);
    }
    return fits();
  }

  #keep(session: FetchSession, id: number): void {
    session.id = id;
    session.usedAtMs = this.#host.clock.elapsedMs();
    this.#sessions.set(id, session);
    this.#partitionCount += session.size;
  }

  #release(session: FetchSession): void {
    this.#sessions.delete(session.id);
    this.#partitionCount -= session.size;
    session.id = 0;
  }

  #drop(session: FetchSession): void {
    this.#release(session);
    session.close();
  }

  #unusedId(): number {
    for (;;) {
      const id = this.#host.randomBytes(4).readInt32BE() & INT32_MAX;
      if (id !== 0 && !this.#sessions.has(id)) return id;
    }
  }
}
