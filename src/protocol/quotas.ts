// The names that quotas go by in requests (KIP-546).
import { array, string } from "./schema.ts";

export const EntityType = { USER: "user", CLIENT_ID: "client-id", IP: "ip" } as const;

export const MatchType = { EXACT: 0, DEFAULT: 1, ANY: 2 } as const;

export const QuotaKey = {
  PRODUCE: "producer_byte_rate",
  FETCH: "consumer_byte_rate",
  REQUEST_TIME: "request_percentage",
  CONNECTIONS: "connection_creation_rate",
} as const;

export type QuotaKey = (typeof QuotaKey)[keyof typeof QuotaKey];

/** Whom a quota is for. A null name stands for the default: each one that has no quota of its own. */
export type Entity = readonly { readonly entityType: string; readonly entityName: string | null }[];

export const entity = array({ entityType: string, entityName: string.nullable() });

/** Undefined where the entity has no such part. */
export function nameIn(parts: Entity, type: string): string | null | undefined {
  return parts.find(({ entityType }) => entityType === type)?.entityName;
}

/** The same for entities that differ only in the order of their parts. */
export function entityKey(parts: Entity): string {
  return parts
    .map(
      ({ entityType, entityName }) => `${entityType} ${entityName === null ? "<default>" : JSON.stringify(entityName)}`,
    )
    .sort()
    .join(", ");
}
