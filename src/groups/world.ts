import type { Logger } from "../base/logger.ts";
import type { BrokerSettings } from "../config/broker-settings.ts";
import { quoted } from "../config/setting.ts";
import type { Decision, MachineContext } from "../coordination/machine.ts";
import type { MetadataImage } from "../metadata/image.ts";
import type { Authorizer } from "../security/acl/authorizer.ts";
import type { Asker } from "../security/acl/denial-log.ts";
import type { ConsumerGroup } from "./consumer/group.ts";
import type { GroupRecord, Identity } from "./records.ts";

export type GroupDecision<Result> = Decision<GroupRecord, Result>;

/** What groups may know of the broker. */
export interface Surroundings {
  readonly image: MetadataImage;
  readonly authorizer: Pick<Authorizer, "isEnabled" | "describableByAll">;
  readonly logger: Logger;
  settings(): BrokerSettings;
  /** Changes whenever a topic is created, grown or deleted. */
  topicsVersion(): number;
  /** The largest batch that __consumer_offsets takes. */
  maxBatchBytes(): number;
  elapsedMs(): number;
  newId(): string;
}

export interface GroupWorld extends Surroundings {
  readonly context: MachineContext<GroupRecord>;
  readonly consumerGroups: ReadonlyMap<string, ConsumerGroup>;
}

/** Who sent a request, and in what version. */
export interface Client extends Omit<Identity, "instanceId"> {
  readonly version: number;
  readonly asker?: Asker;
}

/** A key that no other purpose, group and member give. */
export function timerKey(purpose: string, groupId: string, memberId = ""): string {
  return `${purpose} ${groupId.length} ${groupId}${memberId}`;
}

/** A member as a reason for a rebalance names it, with whatever reason the client gave (KIP-800). */
export function memberDid(memberId: string, deed: string, clientReason?: string | null): string {
  return `member ${quoted(memberId)} ${deed}${clientReason ? ` (${quoted(clientReason)})` : ""}`;
}

export function logRebalance({ logger }: Surroundings, groupId: string, reason: string): void {
  logger.info(`Group ${quoted(groupId)} rebalances, because ${reason}.`);
}
