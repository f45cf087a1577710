// What the handlers of the three ACL APIs share.
import { Errors, Refusal } from "../protocol/errors.ts";

export const NO_AUTHORIZER = new Refusal(
  Errors.SECURITY_DISABLED,
  "ACLs are off, since the broker's authorizer.class.name is not set.",
);

export const UNKNOWN_IN_FILTER = new Refusal(
  Errors.INVALID_REQUEST,
  "A filter has an unknown resource type, pattern type, operation or permission.",
);
