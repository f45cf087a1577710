import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Errors } from "../../src/protocol/errors.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { randomBatch } from "../generator/messages.ts";
import { createReplicatedTopic, deleteReplicatedTopic, partitionsOf, untilInSync } from "../runner/cluster-topic.ts";
import { type ClusterNode, NODE_IDS, sharedCluster } from "../runner/clusters.ts";
import { ask } from "../runner/servers.ts";
import { inCluster, KAFKA, TAILRACE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { type Topic, until } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

const RETRY_MS = 20;
const GIVE_UP_MS = 120_000;
const OURS = inCluster(TAILRACE);
const THEIRS = inCluster(KAFKA);

interface Failure {
  readonly signal: "SIGKILL" | "SIGTERM";
  readonly isController: boolean;
  /** All of them led by the broker that goes. */
  readonly partitions: number;
}

export const failover: Suite = {
  name: "failover",
  title: "Failover: from the signal until every partition has taken a write under a new leader",
  cold: true,
  metrics: { resumeMs: { title: "Seconds", per: 1000, showsRange: true } },
  loads: [
    load("kill", "SIGKILL, 12 partitions", { signal: "SIGKILL", isController: false, partitions: 12 }),
    load("stop", "Clean stop, 12 partitions", { signal: "SIGTERM", isController: false, partitions: 12 }),
    load("kill-controller", "SIGKILL of the controller, 3,000 partitions", {
      signal: "SIGKILL",
      isController: true,
      partitions: 3000,
    }),
    load("stop-controller", "Clean stop of the controller, 3,000 partitions", {
      signal: "SIGTERM",
      isController: true,
      partitions: 3000,
    }),
  ],
};

function load(name: string, title: string, failure: Failure): Load {
  return {
    name,
    title,
    setups: [OURS, THEIRS],
    comparisons: [{ metric: "resumeMs", of: OURS, to: THEIRS }],
    run: (trial) => run(trial, failure),
  };
}

async function run(trial: Trial, { signal, isController, partitions }: Failure): Promise<Figures> {
  const cluster = await sharedCluster(trial.servers, trial.setup);
  const controllerId = await cluster.controllerId();
  const victimId = isController ? controllerId : NODE_IDS.find((nodeId) => nodeId !== controllerId)!;
  const [topic] = (await createReplicatedTopic(cluster, partitions, {}, [victimId])) as [Topic];
  const { pid } = cluster.nodes[victimId - 1]!;
  const survivors = cluster.nodes.filter(({ nodeId }) => nodeId !== victimId);
  await writeToAll(topic, cluster.nodes);
  await untilInSync(topic);
  await trial.settle();
  // So that the signal does not always come at the same point between two heartbeats.
  await sleep(Math.random() * 2000);

  const signalledAtMs = performance.now();
  process.kill(pid, signal);
  await writeToAll(topic, survivors);
  const resumeMs = performance.now() - signalledAtMs;

  await until("the broker to end", () => !existsSync(`/proc/${pid}`));
  await cluster.restart(victimId);
  await untilInSync(topic);
  await deleteReplicatedTopic(cluster, topic);
  return { resumeMs };
}

/** Goes on until each partition has acknowledged a record with `acks=all`, through one of these brokers. */
async function writeToAll(topic: Topic, nodes: readonly ClusterNode[]): Promise<void> {
  const records = randomBatch(1, 100);
  const unwritten = new Set(topic.partitions);
  const deadlineMs = performance.now() + GIVE_UP_MS;
  const writeThrough = async (node: ClusterNode): Promise<void> => {
    for (; unwritten.size > 0; await sleep(unwritten.size > 0 ? RETRY_MS : 0)) {
      if (performance.now() > deadlineMs) throw new Error(`${unwritten.size} partitions take no writes.`);
      const partitionData = (await partitionsOf(node, topic))
        .filter(({ leaderId, partitionIndex }) => leaderId === node.nodeId && unwritten.has(partitionIndex))
        .map(({ partitionIndex: index }) => ({ index, records }));
      if (partitionData.length === 0) continue;
      const body = { acks: -1, timeoutMs: 30_000, topicData: [{ topicId: topic.id, partitionData }] };
      const { responses } = await ask(node, Produce, body);
      for (const { index, error } of responses[0]!.partitionResponses)
        if (error === Errors.NONE) unwritten.delete(index);
    }
  };
  await Promise.all(nodes.map(writeThrough));
}
