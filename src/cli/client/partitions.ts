import type { TopicPartition } from "../../client/admin/partitions.ts";
import { plural } from "./format.ts";
import type { Session } from "./session.ts";
import { CommandError } from "./status.ts";

/** The given partitions of a topic, which must exist, or else all of them. */
export async function partitionsOf(
  session: Session,
  topic: string,
  only?: readonly number[],
): Promise<TopicPartition[]> {
  const { partitions } = (await session.admin.describeTopics([topic], session))[0]!;
  const missing = only?.find((partition) => partition >= partitions.length);
  if (missing !== undefined) {
    const count = plural(partitions.length, "partition");
    throw new CommandError(`Topic ${topic} has no partition ${missing}: it has ${count}, numbered from 0.`);
  }
  return (only ?? partitions.map(({ partition }) => partition)).map((partition) => ({ topic, partition }));
}
