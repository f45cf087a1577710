import { Errors, Refusal } from "../protocol/errors.ts";

export const MAX_NAME_LENGTH = 249;
const MAX_FILE_NAME_LENGTH = 255;
export const OFFSETS_TOPIC = "__consumer_offsets";
export const TRANSACTION_TOPIC = "__transaction_state";
const INTERNAL_TOPICS = new Set([OFFSETS_TOPIC, TRANSACTION_TOPIC, "__share_group_state"]);

export const NO_SUCH_TOPIC = new Refusal(Errors.UNKNOWN_TOPIC_OR_PARTITION, "No topic has this name.");

/** Whether a coordinator keeps its state in the topic. */
export function isInternalTopic(name: string): boolean {
  return INTERNAL_TOPICS.has(name);
}

/** Kafka's rules. They also make `<name>-<partition>` safe as the name of a directory. */
export function checkTopicName(name: string): Refusal | undefined {
  if (name.length <= MAX_NAME_LENGTH && /^[\w.-]+$/.test(name) && name !== "." && name !== "..") return undefined;
  return new Refusal(
    Errors.INVALID_TOPIC_EXCEPTION,
    `A topic's name is 1 to ${MAX_NAME_LENGTH} ASCII letters, digits, '.', '_' or '-', and is neither '.' nor '..'.`,
  );
}

/** The longest names leave a directory's name room for only five digits. */
export function checkRoomInName(name: string, partitionCount: number): Refusal | undefined {
  if (`${name}-${partitionCount - 1}`.length <= MAX_FILE_NAME_LENGTH) return undefined;
  return new Refusal(Errors.INVALID_PARTITIONS, `The topic's name is too long for ${partitionCount} partitions.`);
}

/** Names collide if they differ only in '.' against '_', since metrics cannot tell them apart. */
export function collisionKey(name: string): string {
  return name.replaceAll(".", "_");
}
