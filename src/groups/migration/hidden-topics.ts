// Once the coordinator assigns for classic members, what it gives them tells which of their topics exist.
import type { Client, GroupWorld } from "../world.ts";

/** The answer does not depend on whether the topics exist. */
export function mayDescribeAll({ authorizer }: GroupWorld, { asker }: Client, topics: readonly string[]): boolean {
  if (!authorizer.isEnabled || asker === undefined) return true;
  return authorizer.describableByAll([asker], topics).length === topics.length;
}
