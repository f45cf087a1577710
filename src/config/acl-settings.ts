import { honoured } from "./setting.ts";
import { anyText, bool, where } from "./value-types.ts";

/** The second is the name from Kafka's time with ZooKeeper, and its rules are the same. */
const AUTHORIZERS = [
  "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
  "kafka.security.authorizer.AclAuthorizer",
];

/** Semicolons part them, since a certificate's subject has commas. */
export function superUsersIn(text: string | null): string[] {
  return (text ?? "").split(";").flatMap((entry) => entry.trim() || []);
}

/** A second principal behind a comma would be taken for part of the first one's name. */
export function isPrincipal(text: string): boolean {
  return /^[^:\s]+:\S/.test(text) && !/[,;\s]User:/.test(text);
}

export const ACL_TABLE = {
  "authorizer.class.name": honoured(
    {
      ...where(anyText, `${AUTHORIZERS[0]}, or empty`, (name) => name === "" || AUTHORIZERS.includes(name)),
      freeText: false,
    },
    "",
    "Kafka's StandardAuthorizer turns ACLs on. Empty, every client may do everything.",
  ),
  "super.users": honoured(
    where(anyText, "principals with semicolons between them, such as User:admin;User:broker", (text) =>
      superUsersIn(text).every(isPrincipal),
    ),
    null,
    "The principals that may do everything, whatever the ACLs say, with semicolons between them.",
  ),
  "allow.everyone.if.no.acl.found": honoured(bool, false, "Whether a resource that no ACL covers is open to all."),
};
