import { MIB } from "../../base/bytes.ts";
import { entryOf } from "../../base/maps.ts";
import { ZERO_UUID } from "../../base/uuid.ts";
import { Produce } from "../../protocol/messages/produce.ts";
import type { Connection } from "../connection.ts";
import { TailraceError } from "../errors.ts";
import type { Batch } from "./batch.ts";
import type { Lane, LaneTopic } from "./lane.ts";
import type { ProducerSettings } from "./options.ts";
import type { Outcomes, PartitionReply, ProduceResponse } from "./outcomes.ts";

/** A request takes no more batches once it has this much. */
const FULL_BYTES = MIB;
const LAST_VERSION_BY_NAME = 12;
/** The broker gives up first, so that its answer comes before our own timeout closes the connection. */
const GRACE_MS = 2000;

interface Load {
  readonly lane: Lane;
  readonly batch: Batch;
  readonly index: number;
  readonly records: Uint8Array;
}

/** One Produce request: at most one batch of each partition. */
export class Request {
  readonly #connection: Connection;
  readonly #settings: ProducerSettings;
  readonly #loads = new Map<LaneTopic, Load[]>();
  #sizeBytes = 0;

  constructor(connection: Connection, settings: ProducerSettings) {
    this.#connection = connection;
    this.#settings = settings;
  }

  get isFull(): boolean {
    return this.#sizeBytes >= FULL_BYTES;
  }

  add(lane: Lane, batch: Batch, nowMs: number): void {
    lane.dispatch(batch, this.#connection, nowMs);
    const records = batch.stamp(lane.claim, this.#settings);
    entryOf(this.#loads, lane.topic, () => []).push({ lane, batch, index: lane.partition, records });
    this.#sizeBytes += records.length;
  }

  /** Calls `then` once every batch has its outcome. */
  send(maxVersion: number, timeoutMs: number, outcomes: Outcomes, then: () => void, now: () => number): void {
    const { acks, transactionalId = null } = this.#settings;
    const topicData = Array.from(this.#loads, ([{ name, layout }, partitionData]) => ({
      name,
      topicId: layout!.id,
      partitionData,
    }));
    const hasIds = topicData.every(({ topicId }) => topicId !== ZERO_UUID);
    const version = this.#connection.versionOf(
      Produce,
      hasIds ? maxVersion : Math.min(maxVersion, LAST_VERSION_BY_NAME),
    );
    const body = { transactionalId, acks: acks === "all" ? -1 : acks, timeoutMs, topicData };
    const options = { version, timeoutMs: timeoutMs + Math.min(GRACE_MS, timeoutMs) };
    const settle = (response: ProduceResponse | TailraceError | void): void => {
      const nowMs = now();
      const isById = version !== undefined && version > LAST_VERSION_BY_NAME;
      const replies = response === undefined || response instanceof TailraceError ? undefined : index(response, isById);
      for (const { name, topicId, partitionData } of topicData) {
        const ofTopic = replies?.get(isById ? topicId : name);
        for (const { lane, batch } of partitionData) {
          lane.inFlight--;
          batch.isInFlight = false;
          if (batch.isDone) continue;
          const reply = ofTopic?.get(lane.partition);
          if (response === undefined) outcomes.stored(lane, batch, -1, -1, nowMs);
          else if (response instanceof TailraceError) outcomes.lost(lane, batch, response, nowMs);
          else if (reply === undefined) outcomes.lost(lane, batch, unanswered(lane), nowMs);
          else outcomes.answered(lane, batch, reply, response, nowMs);
        }
      }
      then();
    };
    const connection = this.#connection;
    const sent = acks === 0 ? connection.post(Produce, body, options) : connection.call(Produce, body, options);
    sent.then(settle, settle);
  }
}

function index(response: ProduceResponse, isById: boolean): Map<string, Map<number, PartitionReply>> {
  const replies = new Map<string, Map<number, PartitionReply>>();
  for (const { name, topicId, partitionResponses } of response.responses) {
    const ofTopic = entryOf(replies, isById ? topicId : name, () => new Map());
    for (const reply of partitionResponses) ofTopic.set(reply.index, reply);
  }
  return replies;
}

function unanswered(lane: Lane): TailraceError {
  return new TailraceError("MALFORMED_RESPONSE", `The broker's answer left out partition ${lane.name}.`);
}
