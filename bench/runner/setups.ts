export const BROKERS = ["tailrace", "kafka"] as const;

export type Settings = Readonly<Record<string, string>>;

export interface Setup {
  readonly name: string;
  readonly broker: (typeof BROKERS)[number];
  /** Set-ups that differ only in these share a process. */
  readonly topicSettings?: Settings;
  readonly brokerSettings?: Settings;
  /** Flags for Tailrace's Node. */
  readonly nodeOptions?: readonly string[];
  /** The load goes to a second listener, which speaks TLS. */
  readonly hasTls?: boolean;
  /** Three brokers in place of one. */
  readonly isCluster?: boolean;
}

export function inCluster(setup: Setup): Setup {
  return { ...setup, isCluster: true };
}

export const TAILRACE: Setup = { name: "Tailrace default", broker: "tailrace" };

export const TAILRACE_PAGE_CACHE: Setup = {
  name: "Tailrace page-cache",
  broker: "tailrace",
  topicSettings: { durability: "page-cache" },
};

export const KAFKA: Setup = { name: "Kafka default", broker: "kafka" };

export const KAFKA_FLUSHING: Setup = {
  name: "Kafka flush.messages=1",
  broker: "kafka",
  topicSettings: { "flush.messages": "1" },
};
