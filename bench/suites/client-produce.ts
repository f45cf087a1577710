// Node's clients against one Tailrace broker. Ours is idempotent, as by default; the others keep their defaults too.
import { GIB, MIB } from "../../src/base/bytes.ts";
import type { ProduceJob } from "../clients/produce.ts";
import { againstPeers, CLIENT_METRICS, clientSetup, hasConfluent, runClient } from "../runner/clients.ts";
import type { Setup } from "../runner/setups.ts";
import { median } from "../runner/statistics.ts";
import type { Comparison, Load, Suite } from "../runner/suite.ts";
import { checkRecordCount } from "../runner/topic.ts";

type Shape = Pick<ProduceJob, "recordsPerCall" | "callers" | "atLeastRecords">;

const PARTITIONS = 8;
/** Sets how long a run to a count may take before it is thought to hang. */
const USUAL_RECORDS_PER_SECOND = 1_000_000;
/** Keeps the longest run's files small. */
const SHORT_RETENTION = { "retention.bytes": String(64 * MIB), "segment.bytes": String(64 * MIB) };

const OURS = clientSetup("tailrace/client", "tailrace");
const KAFKAJS = clientSetup("KafkaJS", "kafkajs");
const STREAM = clientSetup("Platformatic stream", "platformaticStream");
const PEERS = [
  KAFKAJS,
  clientSetup("Platformatic", "platformatic"),
  ...(hasConfluent ? [clientSetup("Confluent", "confluent")] : []),
];
const OURS_AT_LENGTH = {
  ...OURS,
  topicSettings: SHORT_RETENTION,
  brokerSettings: { "log.retention.check.interval.ms": "1000" },
};

const SINGLE: Shape = { recordsPerCall: 0, callers: 5000 };
const ARRAY: Shape = { recordsPerCall: 1000, callers: 5 };
const LONG = { atLeastRecords: 50_000_000 };

export const clientProduce: Suite = {
  name: "client-produce",
  title: "Producing from Node, 100 B with a key",
  cold: true,
  metrics: { ...CLIENT_METRICS, growthBytes: { title: "Growth MiB", per: MIB } },
  loads: [
    load(
      "single",
      "One record a send, 5,000 callers",
      SINGLE,
      [OURS, ...PEERS, STREAM],
      [...againstPeers(OURS, [...PEERS, STREAM]), { metric: "perSecond", of: OURS, to: KAFKAJS, atLeast: 20 }],
    ),
    load("array", "1,000 records a send, 5 callers", ARRAY, [OURS, ...PEERS], againstPeers(OURS, PEERS)),
    load(
      "serial",
      "One record a send, 1 caller",
      { ...SINGLE, callers: 1 },
      [OURS, ...PEERS],
      PEERS.map((to) => ({ metric: "perSecond", of: OURS, to })),
    ),
    load("long-single", "50 million records, one a send", { ...SINGLE, ...LONG }, [OURS_AT_LENGTH], []),
    load("long-array", "50 million records, 1,000 a send", { ...ARRAY, ...LONG }, [OURS_AT_LENGTH], []),
  ],
};

function load(name: string, title: string, shape: Shape, setups: Setup[], comparisons: Comparison[]): Load {
  const run: Load["run"] = (trial) =>
    trial.withTopic(PARTITIONS, async (topic) => {
      const seconds = trial.seconds + (shape.atLeastRecords ?? 0) / USUAL_RECORDS_PER_SECOND;
      const options = { extras: shape, writesBytes: GIB, seconds };
      const { outcome, figures } = await runClient(trial, topic, "produce.ts", options);
      await checkRecordCount(topic, outcome.warmupRecords + outcome.records);
      return shape.atLeastRecords ? { ...figures, growthBytes: growthOf(outcome.residentBytes) } : figures;
    });
  return { name, title, setups, comparisons, run };
}

/** From the run's second fifth to its last. */
function growthOf(samples: readonly number[]): number {
  const fifth = Math.floor(samples.length / 5);
  return median(samples.slice(-fifth)) - median(samples.slice(fifth, 2 * fifth));
}
