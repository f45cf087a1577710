// Sets of operations, as the bits of an `authorizedOperations` field (KIP-430).
import { type Acl, type AclOperation, OPERATION_WORDS } from "../../protocol/acls.ts";

export const EVERY_OPERATION = ~0;

export function bitsOf(...operations: AclOperation[]): number {
  return operations.reduce((bits, operation) => bits | (1 << OPERATION_WORDS.indexOf(operation)), 0);
}

const IMPLIED: Partial<Record<AclOperation, AclOperation>> = {
  read: "describe",
  write: "describe",
  delete: "describe",
  alter: "describe",
  "alter-configs": "describe-configs",
};

/** To allow an operation may allow another. To deny it denies no other. */
export function operationsOf({ operation, permission }: Acl): number {
  if (operation === "all") return EVERY_OPERATION;
  return bitsOf(operation, (permission === "allow" && IMPLIED[operation]) || operation);
}

const ADMINISTER = bitsOf("alter", "create", "describe", "describe-configs", "alter-configs");

/** What can be done to each kind of resource. */
export const APPLICABLE = {
  topic: ADMINISTER | bitsOf("read", "write", "delete"),
  cluster: ADMINISTER | bitsOf("cluster-action", "idempotent-write"),
  "transactional-id": bitsOf("write", "describe", "two-phase-commit"),
  group: bitsOf("read", "delete", "describe", "describe-configs", "alter-configs"),
};
