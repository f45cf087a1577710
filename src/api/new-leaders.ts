import type { Uuid } from "../base/uuid.ts";
import type { MetadataImage } from "../metadata/image.ts";
import { NO_LEADER } from "../metadata/records.ts";
import type { Services } from "./services.ts";

/** Leaves the reply time to reach a client whose own deadline is the request's timeout. */
const SHARE_OF_TIMEOUT = 0.9;

/**
 * Resolves once the leaders of the topics' partitions know of them, so that a client's first write finds them there,
 * or else near the request's timeout. The partitions exist either way.
 */
export function leadersServe(
  { metadata, member }: Services,
  topicIds: readonly Uuid[],
  timeoutMs: number,
): Promise<void> {
  const waiting = [...topicIds];
  return member.until(() => {
    while (waiting.length > 0 && isServed(metadata.image, waiting.at(-1)!)) waiting.pop();
    return waiting.length === 0;
  }, timeoutMs * SHARE_OF_TIMEOUT);
}

/** A broker places a replica as soon as it learns of it. */
function isServed({ topicsById, directories }: MetadataImage, topicId: Uuid): boolean {
  const partitions = topicsById.get(topicId)?.partitions ?? [];
  return partitions.every(({ leader }, i) => leader === NO_LEADER || directories.of(topicId, leader)[i] !== undefined);
}
