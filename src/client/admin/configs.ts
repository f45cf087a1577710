import { Operation, ResourceType, Source } from "../../protocol/config-codes.ts";
import { DescribeConfigs } from "../../protocol/messages/describe-configs.ts";
import { IncrementalAlterConfigs } from "../../protocol/messages/incremental-alter-configs.ts";
import type { Cluster } from "../cluster.ts";
import { invalidArgument } from "../errors.ts";
import { refuseUnknownOptions } from "../settings.ts";
import { askEach, type CallOptions, demand, liveBroker, type Target } from "./asking.ts";
import { compareText } from "./partitions.ts";
import type { ChangeOptions } from "./topics.ts";

/** "cluster" holds the defaults of all brokers. */
export type ConfigResource =
  | { readonly type: "topic" | "group"; readonly name: string }
  | { readonly type: "broker"; readonly nodeId: number }
  | { readonly type: "cluster" };

export interface ConfigEntry {
  readonly name: string;
  /** Null if it has none, or is sensitive. */
  readonly value: string | null;
  /** Who gave the value. "static" is the broker's file, variables or flags. */
  readonly source: "topic" | "group" | "broker" | "cluster" | "static" | "default" | "unknown";
  readonly isReadOnly: boolean;
  readonly isSensitive: boolean;
}

type Values = Readonly<Record<string, string | number | boolean>>;

export interface ConfigEdits {
  readonly set?: Values;
  /** Returns these to their defaults. */
  readonly unset?: readonly string[];
  /** For settings that are lists. */
  readonly append?: Values;
  readonly subtract?: Values;
}

const SOURCES: Readonly<Record<number, ConfigEntry["source"]>> = {
  [Source.TOPIC]: "topic",
  [Source.GROUP]: "group",
  [Source.THIS_BROKER]: "broker",
  [Source.CLUSTER_DEFAULT]: "cluster",
  [Source.STATIC]: "static",
  [Source.DEFAULT]: "default",
};

interface Named {
  readonly resourceType: number;
  readonly resourceName: string;
}

function named(resource: ConfigResource): Named {
  switch (resource.type) {
    case "topic":
      return { resourceType: ResourceType.TOPIC, resourceName: resource.name };
    case "group":
      return { resourceType: ResourceType.GROUP, resourceName: resource.name };
    case "broker":
      return { resourceType: ResourceType.BROKER, resourceName: String(resource.nodeId) };
    case "cluster":
      return { resourceType: ResourceType.BROKER, resourceName: "" };
    default:
      throw invalidArgument('The type of a resource must be "topic", "group", "broker" or "cluster".');
  }
}

const keyOf = ({ resourceType, resourceName }: Named): string => `${resourceName} (resource type ${resourceType})`;

function labelOf(resource: ConfigResource): string {
  return resource.type === "cluster" ? "the cluster" : `${resource.type} ${named(resource).resourceName}`;
}

/** A broker answers for itself alone. */
function ownerOf(cluster: Cluster, resource: ConfigResource): Target | Promise<Target> {
  return resource.type === "broker" ? liveBroker(cluster, resource.nodeId) : "any";
}

export function describeConfigs(
  cluster: Cluster,
  resources: readonly ConfigResource[],
  options: CallOptions & { readonly names?: readonly string[] },
): Promise<ConfigEntry[][]> {
  return askEach(cluster, resources, options, {
    keyOf: (resource) => keyOf(named(resource)),
    route: (resource) => ownerOf(cluster, resource),
    async ask(target, part) {
      const asked = part.map((resource) => ({ ...named(resource), configurationKeys: options.names ?? null }));
      const { results } = await cluster.call(target, DescribeConfigs, { resources: asked, includeSynonyms: false });
      return results.map((it) => [keyOf(it), it] as const);
    },
    read(answer, resource) {
      demand(answer, `The settings of ${labelOf(resource)} cannot be read`);
      return answer.configs
        .map(({ name, value, configSource, readOnly, isSensitive }) => {
          return { name, value, source: SOURCES[configSource] ?? "unknown", isReadOnly: readOnly, isSensitive };
        })
        .sort((a, b) => compareText(a.name, b.name));
    },
  });
}

export async function alterConfigs(
  cluster: Cluster,
  changes: readonly (ConfigResource & ConfigEdits)[],
  options: ChangeOptions,
): Promise<void> {
  await askEach(cluster, changes, options, {
    keyOf: (change) => keyOf(named(change)),
    route: (change) => ownerOf(cluster, change),
    async ask(target, part) {
      const resources = part.map((change) => ({ ...named(change), configs: editsOf(change) }));
      const body = { resources, validateOnly: options.validateOnly ?? false };
      return (await cluster.call(target, IncrementalAlterConfigs, body)).responses.map(
        (it) => [keyOf(it), it] as const,
      );
    },
    read: (answer, change) => demand(answer, `The settings of ${labelOf(change)} were not changed`),
  });
}

function editsOf(change: ConfigEdits): { name: string; configOperation: number; value: string | null }[] {
  const { set = {}, unset = [], append = {}, subtract = {} } = change;
  refuseUnknownOptions("A change of settings", change, { type: 0, name: 0, nodeId: 0, set, unset, append, subtract });
  const valued = [
    [Operation.SET, set],
    [Operation.APPEND, append],
    [Operation.SUBTRACT, subtract],
  ] as const;
  return [
    ...valued.flatMap(([configOperation, values]) =>
      Object.entries(values).map(([name, value]) => ({ name, configOperation, value: String(value) })),
    ),
    ...unset.map((name) => ({ name, configOperation: Operation.DELETE, value: null })),
  ];
}
