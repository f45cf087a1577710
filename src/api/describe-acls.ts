import { filterFrom, type NumberedAcl, numbered } from "../protocol/acls.ts";
import type { ResponseOf } from "../protocol/api.ts";
import type { Refusal } from "../protocol/errors.ts";
import { DescribeAcls } from "../protocol/messages/describe-acls.ts";
import { NO_AUTHORIZER, UNKNOWN_IN_FILTER } from "./acl-requests.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

export const describeAcls = serve(DescribeAcls, onCluster("describe", refuse), (request, { metadata, authorizer }) => {
  if (!authorizer.isEnabled) return refuse(NO_AUTHORIZER);
  const filter = filterFrom(request);
  if (filter === undefined) return refuse(UNKNOWN_IN_FILTER);
  const resources: (NumberedAcl & { acls: NumberedAcl[] })[] = [];
  for (const acl of metadata.image.acls.select(filter)) {
    const fields = numbered(acl);
    const last = resources.at(-1);
    if (last !== undefined && isSamePattern(last, fields)) last.acls.push(fields);
    else resources.push({ ...fields, acls: [fields] });
  }
  return { errorMessage: "", resources };
});

function isSamePattern(a: NumberedAcl, b: NumberedAcl): boolean {
  return a.resourceName === b.resourceName && a.resourceType === b.resourceType && a.patternType === b.patternType;
}

function refuse({ error, errorMessage }: Refusal): ResponseOf<typeof DescribeAcls> {
  return { error, errorMessage, resources: [] };
}
