import type { Uuid } from "../base/uuid.ts";
import type { MetadataImage } from "./image.ts";
import type { LeaseHolder } from "./leases.ts";
import { type ElectionRules, PartitionChanges } from "./partition-changes.ts";
import type { Decision } from "./records.ts";
import { isCurrent } from "./standing.ts";
import { Tally } from "./tally.ts";

/** Says whether a directory is full, and passes on the leaderships that a replica in sync with room can then take. */
export function markFull(
  image: MetadataImage,
  rules: ElectionRules,
  reporter: LeaseHolder,
  directoryId: Uuid,
  full: boolean,
): Decision<Tally> {
  if (!isCurrent(image, reporter)) return { records: [], result: new Tally() };
  const broker = image.brokers.get(reporter.nodeId)!;
  const directories = broker.directories.map((known) => (known.id === directoryId ? { ...known, full } : known));
  return new PartitionChanges(image, rules, [{ ...broker, directories }]).sweep(image.topicsById.values()).decision();
}
