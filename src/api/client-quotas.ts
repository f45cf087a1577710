import { Refusal } from "../protocol/errors.ts";
import { dryRun } from "../metadata/records.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { AlterClientQuotas } from "../protocol/messages/alter-client-quotas.ts";
import { DescribeClientQuotas } from "../protocol/messages/describe-client-quotas.ts";
import { decideQuotas } from "../security/quotas/changes.ts";
import { matchingQuotas } from "../security/quotas/filter.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

export const describeClientQuotas = serve(
  DescribeClientQuotas,
  onCluster("describe-configs", notDescribed),
  (request, { metadata }) => {
    const entries = matchingQuotas(metadata.image.quotas, request);
    return entries instanceof Refusal ? notDescribed(entries) : { entries };
  },
);

function notDescribed({ error, errorMessage }: Refusal): ResponseOf<typeof DescribeClientQuotas> {
  return { error, errorMessage, entries: null };
}

export const alterClientQuotas = serve(
  AlterClientQuotas,
  onCluster("alter-configs", altered),
  async (request, { metadata }) => {
    const result = await metadata.tryChange((image) => {
      const decision = decideQuotas(image.quotas, request.entries);
      return request.validateOnly ? dryRun(decision) : decision;
    });
    return altered(result, request);
  },
);

function altered(
  refusals: Refusal | readonly (Refusal | undefined)[],
  { entries }: RequestOf<typeof AlterClientQuotas>,
): ResponseOf<typeof AlterClientQuotas> {
  return {
    entries: entries.map(({ entity }, at) => {
      const refusal = refusals instanceof Refusal ? refusals : refusals[at];
      return { entity, error: refusal?.error, errorMessage: refusal?.errorMessage };
    }),
  };
}
