import { decideAclDeletion } from "../metadata/acl-changes.ts";
import { filterFrom, numbered } from "../protocol/acls.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { Refusal } from "../protocol/errors.ts";
import { DeleteAcls } from "../protocol/messages/delete-acls.ts";
import { NO_AUTHORIZER, UNKNOWN_IN_FILTER } from "./acl-requests.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

export const deleteAcls = serve(DeleteAcls, onCluster("alter", refuse), async (request, { metadata, authorizer }) => {
  if (!authorizer.isEnabled) return refuse(NO_AUTHORIZER, request);
  const filters = request.filters.flatMap((fields) => filterFrom(fields) ?? []);
  if (filters.length < request.filters.length) return refuse(UNKNOWN_IN_FILTER, request);
  const result = await metadata.tryChange((image) => decideAclDeletion(image, filters));
  if (result instanceof Refusal) return refuse(result, request);
  return { filterResults: result.map((acls) => ({ matchingAcls: acls.map(numbered) })) };
});

function refuse(
  { error, errorMessage }: Refusal,
  request: RequestOf<typeof DeleteAcls>,
): ResponseOf<typeof DeleteAcls> {
  return { filterResults: request.filters.map(() => ({ error, errorMessage, matchingAcls: [] })) };
}
