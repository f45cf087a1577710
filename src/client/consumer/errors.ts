import { TailraceError, type TailraceErrorCode } from "../errors.ts";
import type { RecordPlace, TopicPartition } from "./types.ts";

export const OUT_OF_RANGE_ADVICE = "Seek, or set outOfRange.";

export function nameOf({ topic, partition }: TopicPartition): string {
  return `${topic}-${partition}`;
}

/** A partition cannot be read on from `offset`. The consumer stays there until it is told to seek. */
export class PartitionError extends TailraceError implements RecordPlace {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;

  constructor(code: TailraceErrorCode, where: TopicPartition, offset: number, why: string, cause?: unknown) {
    super(code, `Cannot read ${nameOf(where)} at offset ${offset}: ${why}`, { cause, retriable: false });
    this.topic = where.topic;
    this.partition = where.partition;
    this.offset = offset;
  }
}

export function notAssigned(where: TopicPartition): TailraceError {
  return new TailraceError("NOT_ASSIGNED", `${nameOf(where)} is not, or is no longer, assigned to this consumer.`);
}

export function leaderless(where: TopicPartition): TailraceError {
  return new TailraceError("LEADER_NOT_AVAILABLE", `${nameOf(where)} has no leader.`);
}

export function asRetriable({ code, message }: TailraceError): TailraceError {
  return new TailraceError(code, message, { retriable: true });
}
