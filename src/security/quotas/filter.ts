// Which quotas a DescribeClientQuotas request asks for.
import { quoted } from "../../config/setting.ts";
import type { RequestOf } from "../../protocol/api.ts";
import { Errors, Refusal } from "../../protocol/errors.ts";
import type { DescribeClientQuotas } from "../../protocol/messages/describe-client-quotas.ts";
import { EntityType, MatchType, nameIn } from "../../protocol/quotas.ts";
import type { QuotaRecord, Quotas } from "./book.ts";

type Filter = RequestOf<typeof DescribeClientQuotas>;

export function matchingQuotas(quotas: Quotas, { components, strict }: Filter): QuotaRecord[] | Refusal {
  return (
    checkComponents(components) ??
    [...quotas.records()].filter(
      ({ entity }) =>
        (!strict || entity.length === components.length) &&
        components.every(({ entityType, matchType, match }) => {
          const name = nameIn(entity, entityType);
          return matchType === MatchType.ANY ? name !== undefined : name === match;
        }),
    )
  );
}

function checkComponents(components: Filter["components"]): Refusal | undefined {
  const invalid = (problem: string): Refusal => new Refusal(Errors.INVALID_REQUEST, problem);
  const seen = new Set<string>();
  for (const { entityType, matchType, match } of components) {
    if (entityType === "") return invalid("An entity type is empty.");
    if (seen.has(entityType)) return invalid(`The filter has ${entityType} twice.`);
    if (!Object.values<string>(EntityType).includes(entityType)) {
      return new Refusal(Errors.UNSUPPORTED_VERSION, `${quoted(entityType)} is not an entity type.`);
    }
    if (!Object.values<number>(MatchType).includes(matchType)) return invalid(`${matchType} is not a match type.`);
    if ((matchType === MatchType.EXACT) !== (match !== null))
      return invalid("An exact match, and no other, has a name.");
    seen.add(entityType);
  }
  if (seen.has(EntityType.IP) && seen.size > 1) return invalid("An ip cannot be combined with a user or a client-id.");
  return undefined;
}
