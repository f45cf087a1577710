// The two brokers under comparison, set up alike.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { startKafka } from "../../support/kafka.ts";
import { HISTORY, writeAfterRestart, writeBeforeRestart } from "./history.ts";
import { kafkaSettler } from "./kafka-settler.ts";
import { Peer, type Side } from "./peer.ts";

const CONFIG = {
  "node.id": 1,
  "broker.rack": "rack-a",
  "num.partitions": 2,
  // A lone Kafka cannot create its internal topics without these.
  "offsets.topic.replication.factor": 1,
  "transaction.state.log.replication.factor": 1,
  "transaction.state.log.min.isr": 1,
  // So that every step of a group follows at once from the one before.
  "group.initial.rebalance.delay.ms": 0,
  "group.consumer.assignment.interval.ms": 0,
};

const KAFKA_ONLY = {
  "group.consumer.assignor.offload.enable": false,
  "group.coordinator.append.linger.ms": 0,
  "controller.quorum.append.linger.ms": 0,
  // Retention would remove, in mid-test, the records that carry old timestamps on purpose.
  "log.initial.task.delay.ms": 3_600_000,
};

interface Server {
  readonly side: Side;
  stop(): Promise<void>;
}

async function launchKafka(dataDir: string): Promise<Server> {
  const kafka = await startKafka({ dataDir, config: { ...CONFIG, ...KAFKA_ONLY } });
  const { bootstrap, logDir } = kafka;
  return {
    side: { name: "Kafka", bootstrap, logDir, settle: await kafkaSettler(bootstrap) },
    stop: () => kafka.stop(),
  };
}

async function launchTailrace(dataDir: string): Promise<Server> {
  const broker = await spawnBroker({ dataDir, config: CONFIG });
  // Tailrace answers an admin request once the change is in force, so there is nothing to wait for.
  return {
    side: { name: "Tailrace", bootstrap: broker.bootstrap, logDir: dataDir, settle: async () => {} },
    stop: () => broker.stop(),
  };
}

/** Starts a broker that has been through restarts, and so has the leader epochs that history.ts describes. */
async function startWithHistory(launch: (dataDir: string) => Promise<Server>): Promise<Server> {
  const dataDir = mkdtempSync(join(tmpdir(), "differential-"));
  let server = await launch(dataDir);
  const using = <T>(action: (peer: Peer) => Promise<T>) => Peer.using(server.side, "setup", action);
  const leaderEpoch = () =>
    using(async (peer) => {
      const { topics } = await peer.call(Metadata, { topics: [{ name: HISTORY.name }] });
      return topics[0]!.partitions[0]!.leaderEpoch;
    });
  await using(writeBeforeRestart);
  // A restart adds two to the epoch, as the partition has no leader in between.
  for (let restarts = 0; restarts < HISTORY.epoch && (await leaderEpoch()) < HISTORY.epoch; restarts++) {
    await server.stop();
    server = await launch(dataDir);
  }
  await using(writeAfterRestart);
  return {
    side: server.side,
    stop: () => server.stop().finally(() => rmSync(dataDir, { recursive: true, force: true })),
  };
}

export async function startBrokers() {
  const [kafka, tailrace] = await Promise.all([startWithHistory(launchKafka), startWithHistory(launchTailrace)]);
  return { kafka: kafka.side, tailrace: tailrace.side, stop: () => Promise.all([kafka.stop(), tailrace.stop()]) };
}
