// What an AlterClientQuotas request does to the quotas.
import { INT32_MAX, INT64_MAX } from "../../base/bytes.ts";
import { canonicalAddress } from "../../base/ip-address.ts";
import { tally } from "../../base/maps.ts";
import { quoted } from "../../config/setting.ts";
import type { RequestOf } from "../../protocol/api.ts";
import { Errors, Refusal } from "../../protocol/errors.ts";
import type { AlterClientQuotas } from "../../protocol/messages/alter-client-quotas.ts";
import { type Entity, EntityType, nameIn, QuotaKey } from "../../protocol/quotas.ts";
import { identityOf, type QuotaRecord, type Quotas } from "./book.ts";

type Change = RequestOf<typeof AlterClientQuotas>["entries"][number];

/** Kafka's limit on the records of one request. */
const MAX_CHANGES = 10_000;
const ENTITY_TYPES: readonly string[] = Object.values(EntityType);

interface Range {
  readonly max: number;
  readonly isWhole: boolean;
}

const CLIENT_KEYS = new Map<string, Range>([
  [QuotaKey.PRODUCE, { max: INT64_MAX, isWhole: true }],
  [QuotaKey.FETCH, { max: INT64_MAX, isWhole: true }],
  [QuotaKey.REQUEST_TIME, { max: Number.MAX_VALUE, isWhole: false }],
]);
const ADDRESS_KEYS = new Map<string, Range>([[QuotaKey.CONNECTIONS, { max: INT32_MAX, isWhole: true }]]);

/** An entity's changes take effect together or not at all. The result has the refusal of each, if any. */
export function decideQuotas(
  quotas: Quotas,
  changes: readonly Change[],
): { records: QuotaRecord[]; result: (Refusal | undefined)[] } {
  if (changes.length > MAX_CHANGES) {
    const refusal = new Refusal(Errors.POLICY_VIOLATION, `A request may change at most ${MAX_CHANGES} entities.`);
    return { records: [], result: changes.map(() => refusal) };
  }
  const records: QuotaRecord[] = [];
  const counts = new Map<string, number>();
  const problems = changes.map((change) => entityProblem(change.entity) ?? opsProblem(change));
  for (const { entity } of changes) if (entity.length <= ENTITY_TYPES.length) tally(counts, identityOf(entity), 1);
  const result = changes.map((change, at) => {
    const problem =
      problems[at] ?? (counts.get(identityOf(change.entity)) === 1 ? undefined : "The request names the entity twice.");
    if (problem !== undefined) return new Refusal(Errors.INVALID_REQUEST, problem);
    records.push(...recordsFor(change, quotas.of(change.entity)));
    return undefined;
  });
  return { records, result };
}

function recordsFor({ entity, ops }: Change, before: QuotaRecord | undefined): QuotaRecord[] {
  const values = new Map(before?.values.map(({ key, value }) => [key, value]));
  if (ops.every(({ key, value, remove }) => values.get(key) === (remove ? undefined : value))) return [];
  for (const { key, value, remove } of ops) {
    if (remove) values.delete(key);
    else values.set(key, value);
  }
  return [{ type: "quota", entity, values: Array.from(values, ([key, value]) => ({ key, value })) }];
}

function entityProblem(entity: Entity): string | undefined {
  if (entity.length === 0) return "A quota needs a user, a client-id or an ip.";
  for (const [at, { entityType, entityName }] of entity.entries()) {
    if (!ENTITY_TYPES.includes(entityType)) return `${quoted(entityType)} is not one of ${ENTITY_TYPES.join(", ")}.`;
    if (entity.findIndex((it) => it.entityType === entityType) < at) return `The entity has ${entityType} twice.`;
    if (entityName === "") return `The name of the ${entityType} is empty.`;
  }
  const address = nameIn(entity, EntityType.IP);
  if (address === undefined) return undefined;
  if (entity.length > 1) return "An ip cannot be combined with a user or a client-id.";
  if (address === null || canonicalAddress(address) !== undefined) return undefined;
  return `${quoted(address)} is not an IP address. Host names are not looked up.`;
}

function opsProblem({ entity, ops }: Change): string | undefined {
  const ranges = nameIn(entity, EntityType.IP) === undefined ? CLIENT_KEYS : ADDRESS_KEYS;
  const seen = new Set<string>();
  for (const { key, value, remove } of ops) {
    if (seen.has(key)) return `${quoted(key)} is given twice.`;
    seen.add(key);
    if (remove) continue;
    const range = ranges.get(key);
    if (range === undefined) {
      return `${quoted(key)} is not a quota that this broker enforces here. It has ${[...ranges.keys()].join(", ")}.`;
    }
    if (!(value > 0 && value <= range.max && (!range.isWhole || Number.isInteger(value)))) {
      return `${key} is ${value}, but must be a ${range.isWhole ? "whole " : ""}number above 0 and at most ${range.max}.`;
    }
  }
  return undefined;
}
