import { forEachPaced } from "../base/clock.ts";
import { Slots } from "../base/concurrency.ts";
import { entryOf } from "../base/maps.ts";
import { type Acl, type AclFilter, filterFrom, numbered } from "../protocol/acls.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Codec } from "../protocol/codec.ts";
import { EncodedArray } from "../protocol/encoded-array.ts";
import type { Refusal } from "../protocol/errors.ts";
import { ACL_ENTRY } from "../protocol/messages/create-acls.ts";
import { ACL_RESOURCE, DescribeAcls } from "../protocol/messages/describe-acls.ts";
import { selects } from "../security/acl/acl-set.ts";
import { NO_AUTHORIZER, UNKNOWN_IN_FILTER } from "./acl-requests.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";
import type { Services } from "./services.ts";

type Response = ResponseOf<typeof DescribeAcls>;

const RESOURCE = new Codec(ACL_RESOURCE, DescribeAcls.flexibleFrom);
const ENTRY = new Codec(ACL_ENTRY, DescribeAcls.flexibleFrom);

/** A broker makes one list at a time, since each can take as much memory as the ACLs do. */
const turns = new WeakMap<Services, Slots>();

export const describeAcls = serve(DescribeAcls, onCluster("describe", refuse), (request, services, { version }) => {
  if (!services.authorizer.isEnabled) return refuse(NO_AUTHORIZER);
  const filter = filterFrom(request);
  if (filter === undefined) return refuse(UNKNOWN_IN_FILTER);
  return entryOf(turns, services, () => new Slots(1)).run(() => list(filter, services, version));
});

/** It gives the ACLs as they were when it began, whatever changes while it gives way to other requests. */
async function list(filter: AclFilter, { metadata, host }: Services, version: number): Promise<Response> {
  const byPattern = new Map<string, Acl[]>();
  await forEachPaced(host.clock, metadata.image.acls.candidates(filter), (acl) => {
    if (!selects(filter, acl)) return;
    entryOf(byPattern, `${acl.resourceType} ${acl.patternType} ${acl.resourceName}`, () => []).push(acl);
  });

  const resources = new EncodedArray(RESOURCE, version);
  const acls = new EncodedArray(ENTRY, version);
  await forEachPaced(host.clock, withEnds(byPattern.values()), ([acl, isLastOfPattern]) => {
    const fields = numbered(acl);
    acls.push(fields);
    if (!isLastOfPattern) return;
    const { resourceType, resourceName, patternType } = fields;
    resources.push({ resourceType, resourceName, patternType, acls });
    acls.clear();
  });
  return { errorMessage: "", resources };
}

function* withEnds(lists: Iterable<Acl[]>): Generator<[acl: Acl, isLast: boolean]> {
  for (const acls of lists) for (const acl of acls) yield [acl, acl === acls.at(-1)];
}

function refuse({ error, errorMessage }: Refusal): Response {
  return { error, errorMessage, resources: [] };
}
