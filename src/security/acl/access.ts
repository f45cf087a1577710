import { type AclOperation, type AclResourceType, CLUSTER_NAME } from "../../protocol/acls.ts";
import { Errors, Refusal } from "../../protocol/errors.ts";
import { type APPLICABLE, bitsOf } from "./operations.ts";

type Guarded = Extract<AclResourceType, "topic" | "group" | "cluster" | "transactional-id">;

/** An operation on a kind of resource, such as "read topic". */
export type Right = `${Exclude<AclOperation, "all">} ${Guarded}`;

/** What one client may do. It answers by the ACLs of the moment, and only about the rights `R`. */
export interface Access<R extends Right = Right> {
  /** For what the client has asked to do: a denial is logged. The cluster needs no name. */
  readonly may: (right: R, name?: string) => boolean;
  /** For what the client has not named, as in a listing, or has another way to: nothing is logged. */
  readonly holds: (right: R, name?: string) => boolean;
  /** The value of an `authorizedOperations` field. */
  readonly operationsOn: (type: keyof typeof APPLICABLE, name?: string) => number;
  /** Whether there is a name under which it could write to a topic (KIP-679). */
  readonly writesSomeTopic: () => boolean;
  /** Whether nothing can be denied to it, so that a handler may skip its filters. */
  readonly isUnlimited: boolean;
}

interface Parts {
  readonly operation: AclOperation;
  readonly type: Guarded;
  readonly bit: number;
}

const parsed = new Map<Right, Parts>();

export function partsOf(right: Right): Parts {
  let parts = parsed.get(right);
  if (parts === undefined) {
    const [operation, type] = right.split(" ") as [AclOperation, Guarded];
    parsed.set(right, (parts = { operation, type, bit: bitsOf(operation) }));
  }
  return parts;
}

const ERRORS = {
  topic: Errors.TOPIC_AUTHORIZATION_FAILED,
  group: Errors.GROUP_AUTHORIZATION_FAILED,
  cluster: Errors.CLUSTER_AUTHORIZATION_FAILED,
  "transactional-id": Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
};

/** The message names no resource, which the client may know only by an id. */
export function denial(right: Right): Refusal {
  const { operation, type } = partsOf(right);
  return new Refusal(ERRORS[type], `This needs an ACL that allows ${operation} on the ${type}.`);
}

/** Undefined if the client has the right. */
export function check<R extends Right>(access: Access<R>, right: R, name = CLUSTER_NAME): Refusal | undefined {
  return access.may(right, name) ? undefined : denial(right);
}
