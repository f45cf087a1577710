// What consumers put inside the classic protocol's opaque bytes. A later version only ever adds fields at the end.
import { Codec } from "../codec.ts";
import { MalformedError, Reader } from "../reader.ts";
import { array, arrayOf, bytes, int32, type Read, type Shape, string, type Written } from "../schema.ts";
import { Writer } from "../writer.ts";

export const CONSUMER_PROTOCOL_TYPE = "consumer";

const LATEST_VERSION = 3;
/** The largest number of topics and partitions in one of them. */
const MAX_ELEMENTS = 500_000;

const named = array({ topic: string, partitions: arrayOf(int32) });
const topicsOnly = new Codec({ topics: arrayOf(string) });
const subscription = new Codec({
  topics: arrayOf(string),
  userData: bytes.optional(),
  owned: named.since(1),
  generation: int32.default(-1).since(2),
  rackId: string.optional().since(3),
});
const assignment = new Codec({ assigned: named, userData: bytes.optional() });

export type NamedPartitions = readonly { readonly topic: string; readonly partitions: readonly number[] }[];
export type Subscription = Read<typeof subscription.shape> & { readonly version: number };

/** Undefined if the bytes are something else. */
function read<S extends Shape>(codec: Codec<S>, source: Buffer): (Read<S> & { version: number }) | undefined {
  try {
    const reader = new Reader(source, 0, source.length, MAX_ELEMENTS);
    const version = Math.min(reader.int16(), LATEST_VERSION);
    return version < 0 ? undefined : { ...codec.read(reader, version), version };
  } catch (error) {
    if (error instanceof MalformedError) return undefined;
    throw error;
  }
}

export function readSubscription(source: Buffer): Subscription | undefined {
  return read(subscription, source);
}

/** Some clients claim a version whose other fields they do not send. */
export function readSubscribedTopics(source: Buffer): readonly string[] | undefined {
  return read(topicsOnly, source)?.topics;
}

export function readAssignment(source: Buffer): Read<typeof assignment.shape> | undefined {
  return source.length === 0 ? { assigned: [], userData: null } : read(assignment, source);
}

function write<S extends Shape>(codec: Codec<S>, version: number, value: Written<S>): Buffer {
  const writer = new Writer();
  writer.int16(version);
  codec.write(writer, version, value);
  return writer.written();
}

export function writeSubscription(topics: readonly string[], rackId: string | null): Buffer {
  return write(subscription, LATEST_VERSION, { topics, rackId });
}

export function writeAssignment(assigned: NamedPartitions, version: number): Buffer {
  return write(assignment, version, { assigned });
}

/** Where a topic is taken out, the assignor's own data goes too, since it may name topics. */
export function subscriptionWithOnly(source: Buffer, isKept: (topic: string) => boolean): Buffer {
  const whole = readSubscription(source);
  const topics = whole?.topics ?? readSubscribedTopics(source) ?? [];
  if (topics.every(isKept) && (whole?.owned ?? []).every(({ topic }) => isKept(topic))) return source;
  return writeSubscription(topics.filter(isKept), whole?.rackId ?? null);
}

export function assignmentWithOnly(source: Buffer, isKept: (topic: string) => boolean): Buffer {
  const assigned = readAssignment(source)?.assigned ?? [];
  const kept = assigned.filter(({ topic }) => isKept(topic));
  return kept.length === assigned.length ? source : writeAssignment(kept, 0);
}
