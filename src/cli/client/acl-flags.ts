// The options of `tailrace acls`, and the ACLs or filters that they stand for.
import { isIP } from "node:net";
import { type Command, InvalidArgumentError } from "commander";
import { isPrincipal } from "../../config/acl-settings.ts";
import { checkTopicName } from "../../metadata/topic-names.ts";
import {
  type Acl,
  type AclFilter,
  type AclOperation,
  type AclResourceType,
  CLUSTER_NAME,
  OPERATION_WORDS,
  WILDCARD,
} from "../../protocol/acls.ts";
import { APPLICABLE, bitsOf } from "../../security/acl/operations.ts";
import { repeated } from "./arguments.ts";
import { misuse } from "./status.ts";

export interface AclFlags {
  readonly principal?: string[];
  readonly host?: string[];
  readonly topic?: string[];
  readonly group?: string[];
  readonly transactionalId?: string[];
  readonly cluster?: boolean;
  readonly prefixed?: boolean;
  readonly match?: boolean;
  readonly operation?: AclOperation[];
  readonly producer?: boolean;
  readonly consumer?: boolean;
  readonly deny?: boolean;
}

type Kind = keyof typeof APPLICABLE;

const OPERATIONS = OPERATION_WORDS.slice(2) as AclOperation[];

/** What kafka-acls gives for the same options. */
const ROLES: Record<"producer" | "consumer", Partial<Record<AclResourceType, AclOperation[]>>> = {
  producer: { topic: ["write", "describe", "create"], "transactional-id": ["write", "describe"] },
  consumer: { topic: ["read", "describe"], group: ["read"] },
};

export function addAclFlags(declared: Command): Command {
  return declared
    .option("--principal <User:name>", "whom it concerns; User:* is everyone; may be repeated", repeated(principal))
    .option("--host <address>", "only from this address or CIDR range; may be repeated", repeated(String))
    .option("--topic <name>", "on this topic; '*' is all; may be repeated", repeated(String))
    .option("--group <id>", "on this group; likewise", repeated(String))
    .option("--transactional-id <id>", "on this transactional id; likewise", repeated(String))
    .option("--cluster", "on the cluster")
    .option("--prefixed", "the names are prefixes")
    .option("--operation <name>", "such as read, write or all; may be repeated", repeated(operation))
    .option("--producer", "what a producer needs on the topics and transactional ids")
    .option("--consumer", "what a consumer needs on the topics and groups")
    .option("--deny", "deny, in place of allow");
}

function principal(text: string): string {
  if (/^user:/i.test(text) && !text.startsWith("User:"))
    throw new InvalidArgumentError("Write User: in just that case.");
  if (/^[^:\s]+:\S/.test(text)) return text;
  throw new InvalidArgumentError("Write it as User:name.");
}

/** Kafka's spellings, such as DescribeConfigs and DESCRIBE_CONFIGS, are taken too. */
function operation(text: string): AclOperation {
  const letters = (word: string): string => word.toLowerCase().replaceAll(/[-_]/g, "");
  const found = OPERATIONS.find((word) => letters(word) === letters(text));
  if (found === undefined) throw new InvalidArgumentError(`Choose from ${OPERATIONS.join(", ")}.`);
  return found;
}

function resourcesOf(flags: AclFlags): { resourceType: Kind; resourceName: string }[] {
  const named = (resourceType: Kind, names: string[] = []): ReturnType<typeof resourcesOf> =>
    names.map((resourceName) => ({ resourceType, resourceName }));
  return [
    ...named("topic", flags.topic),
    ...named("group", flags.group),
    ...named("transactional-id", flags.transactionalId),
    ...named("cluster", flags.cluster ? [CLUSTER_NAME] : []),
  ];
}

/** Undefined if the options name none. */
function operationsOn(type: Kind | undefined, flags: AclFlags): AclOperation[] | undefined {
  const roles = (["producer", "consumer"] as const).filter((role) => flags[role]);
  if (roles.length === 0) return flags.operation;
  if (flags.operation !== undefined) throw misuse("Give either --operation, or --producer and --consumer.");
  if (flags.topic === undefined) throw misuse(`--${roles[0]!} needs a --topic.`);
  const operations = roles.flatMap((role) => ROLES[role][type!] ?? []);
  if (operations.length === 0) throw misuse(`--${roles[0]!} gives nothing on a ${type!}.`);
  return [...new Set(operations)];
}

function withoutUnset(filter: AclFilter): AclFilter {
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== undefined));
}

/** Every combination of the options. What they leave out selects any value. */
export function filtersOf(flags: AclFlags): AclFilter[] {
  if (flags.prefixed && flags.match) throw misuse("Give either --prefixed or --match.");
  const resources = resourcesOf(flags);
  const permission = flags.deny ? "deny" : undefined;
  return (resources.length > 0 ? resources : [undefined]).flatMap((resource) => {
    const isPrefix = flags.prefixed && resource?.resourceType !== "cluster";
    const patternType = flags.match ? "match" : isPrefix ? "prefixed" : undefined;
    return (operationsOn(resource?.resourceType, flags) ?? [undefined]).flatMap((operation) =>
      (flags.principal ?? [undefined]).flatMap((principal) =>
        (flags.host ?? [undefined]).map((host) =>
          withoutUnset({ ...resource, patternType, principal, host, operation, permission }),
        ),
      ),
    );
  });
}

export function aclsOf(flags: AclFlags): Acl[] {
  if (flags.principal === undefined) throw misuse("Say whom it concerns: --principal User:name.");
  if (resourcesOf(flags).length === 0)
    throw misuse("Name a resource: --topic, --group, --transactional-id or --cluster.");
  if (!(flags.operation || flags.producer || flags.consumer))
    throw misuse("Give --operation, --producer or --consumer.");
  if (flags.consumer && flags.group === undefined) throw misuse("--consumer needs a --group.");
  return filtersOf(flags).map(
    ({ patternType = "literal", host = WILDCARD, permission = "allow", ...rest }) =>
      ({ ...rest, patternType, host, permission }) as Acl,
  );
}

/** The broker would store these, and they would never apply. */
export function refuseIdle({ resourceType, resourceName, patternType, principal, operation, host }: Acl): void {
  if (operation !== "all" && (APPLICABLE[resourceType as Kind] & bitsOf(operation)) === 0) {
    throw misuse(`There is no operation ${operation} on a ${resourceType}.`);
  }
  const isPattern = resourceName.endsWith(WILDCARD) && (resourceName !== WILDCARD || patternType === "prefixed");
  if (isPattern) throw misuse(`A * stands for all only by itself. For a prefix, leave it out and give --prefixed.`);
  const misnamed = checkTopicName(patternType === "prefixed" ? resourceName.replaceAll(".", "_") : resourceName);
  if (resourceType === "topic" && resourceName !== WILDCARD && misnamed !== undefined)
    throw misuse(`${misnamed.errorMessage} For several topics, repeat --topic.`);
  if (!isPrincipal(principal)) throw misuse("For several principals, repeat --principal.");
  if (host !== WILDCARD && isIP(host.split("/")[0]!) === 0)
    throw misuse("--host takes an IP address or a CIDR range, and no name.");
}
