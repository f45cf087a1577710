import { inSlices, mapInSteps } from "../base/steps.ts";
import { checkAcl, decideAclCreation } from "../metadata/acl-changes.ts";
import type { Acl } from "../protocol/acls.ts";
import { Refusal } from "../protocol/errors.ts";
import { CreateAcls } from "../protocol/messages/create-acls.ts";
import { NO_AUTHORIZER } from "./acl-requests.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

export const createAcls = serve(
  CreateAcls,
  onCluster("alter", (refusal, { creations }) => ({ results: creations.map(() => refusal) })),
  async ({ creations }, { metadata, authorizer, host }) => {
    if (!authorizer.isEnabled) return { results: creations.map(() => NO_AUTHORIZER) };
    const checked = await inSlices(host.clock, mapInSteps(creations, checkAcl));
    const valid = checked.filter((acl): acl is Acl => !(acl instanceof Refusal));
    const refusal = await metadata.tryChange((image) => decideAclCreation(image, valid));
    return { results: checked.map((acl) => (acl instanceof Refusal ? acl : (refusal ?? { errorMessage: "" }))) };
  },
);
