import { AlterClientQuotas } from "../../protocol/messages/alter-client-quotas.ts";
import { DescribeClientQuotas } from "../../protocol/messages/describe-client-quotas.ts";
import { type Entity, entityKey, EntityType, MatchType, nameIn } from "../../protocol/quotas.ts";
import type { Cluster } from "../cluster.ts";
import { invalidArgument } from "../errors.ts";
import { refuseUnknownOptions } from "../settings.ts";
import { askEach, type CallOptions, demand } from "./asking.ts";
import type { ChangeOptions } from "./topics.ts";

/** A user, a client id or both; or else an address. Null is the default, for each one that has no quota of its own. */
export interface QuotaEntity {
  readonly user?: string | null;
  readonly clientId?: string | null;
  readonly ip?: string | null;
}

export interface Quota {
  readonly entity: QuotaEntity;
  /** By Kafka's names, such as `producer_byte_rate`. */
  readonly values: Readonly<Record<string, number>>;
}

export interface QuotaChange {
  readonly entity: QuotaEntity;
  readonly set?: Readonly<Record<string, number>>;
  readonly unset?: readonly string[];
}

const TYPES = { user: EntityType.USER, clientId: EntityType.CLIENT_ID, ip: EntityType.IP };

function partsOf(entity: QuotaEntity): Entity {
  refuseUnknownOptions("A quota's entity", entity, TYPES);
  return Object.entries(TYPES).flatMap(([field, entityType]) => {
    const entityName = entity[field as keyof QuotaEntity];
    return entityName === undefined ? [] : { entityType, entityName };
  });
}

function entityOf(parts: Entity): QuotaEntity {
  const names = Object.entries(TYPES).map(([field, type]) => [field, nameIn(parts, type)]);
  return Object.fromEntries(names.filter(([, name]) => name !== undefined)) as QuotaEntity;
}

export function describeQuotas(cluster: Cluster, filter: QuotaEntity, options: CallOptions): Promise<Quota[]> {
  return cluster.retry(async () => {
    const components = partsOf(filter).map(({ entityType, entityName: match }) => ({
      entityType,
      matchType: match === null ? MatchType.DEFAULT : MatchType.EXACT,
      match,
    }));
    const response = await cluster.call("any", DescribeClientQuotas, { components, strict: false });
    demand(response, "The quotas cannot be described");
    return (response.entries ?? [])
      .sort((a, b) => (entityKey(a.entity) < entityKey(b.entity) ? -1 : 1))
      .map(({ entity, values }) => ({
        entity: entityOf(entity),
        values: Object.fromEntries(values.map(({ key, value }) => [key, value])),
      }));
  }, options);
}

export async function alterQuotas(
  cluster: Cluster,
  changes: readonly QuotaChange[],
  options: ChangeOptions,
): Promise<void> {
  await askEach(cluster, changes.map(entryOf), options, {
    keyOf: ({ entity }) => entityKey(entity),
    async ask(target, entries) {
      const body = { entries, validateOnly: options.validateOnly ?? false };
      return (await cluster.call(target, AlterClientQuotas, body)).entries.map(
        (it) => [entityKey(it.entity), it] as const,
      );
    },
    read: (answer, { entity }) => demand(answer, `The quotas of ${entityKey(entity)} were not changed`),
  });
}

function entryOf(change: QuotaChange): { entity: Entity; ops: { key: string; value: number; remove: boolean }[] } {
  const { entity, set = {}, unset = [] } = change;
  refuseUnknownOptions("A change of quotas", change, { entity, set, unset });
  const parts = partsOf({ ...entity });
  if (parts.length === 0) throw invalidArgument("A quota's entity needs a user, a clientId or an ip.");
  const ops = Object.entries(set).map(([key, value]) => {
    if (!Number.isFinite(value)) throw invalidArgument(`${key} must be a number, not ${JSON.stringify(value)}.`);
    return { key, value, remove: false };
  });
  return { entity: parts, ops: [...ops, ...unset.map((key) => ({ key, value: 0, remove: true }))] };
}
