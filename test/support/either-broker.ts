// Brokers for a test that Kafka should pass too: Tailrace, or with TEST_BROKER=kafka, Kafka.
import { spawnBroker } from "./broker-process.ts";
import { startEtcd } from "./etcd.ts";
import { startKafkaCluster } from "./kafka-cluster.ts";
import { freeAddresses } from "./kafka.ts";
import { initialUser, SCRAM_MODULE } from "./sasl.ts";
import { splitAddress } from "./wire-client.ts";

export const ON_KAFKA = process.env["TEST_BROKER"] === "kafka";

export interface Brokers {
  /** Comma-separated. */
  bootstrap: string;
  /** Where alice logs in by SCRAM-SHA-256. Tailrace only. */
  scramBootstrap?: string;
  /** Rejects if a Tailrace broker has crashed or logged an error. */
  stop(): Promise<void>;
}

export function startBrokers(count: 1 | 3): Promise<Brokers> {
  return ON_KAFKA ? startKafkaCluster({ brokers: count }) : startTailrace(count);
}

async function startTailrace(count: number): Promise<Brokers> {
  const etcd = count > 1 ? await startEtcd() : undefined;
  const addresses = await freeAddresses(2 * count);
  const [plain, scram] = [addresses.slice(0, count), addresses.slice(count)];
  const brokers = await Promise.all(
    plain.map((address, index) => {
      const config = {
        ...etcd?.config,
        ...initialUser("alice"),
        "node.id": index + 1,
        listeners: `PLAINTEXT://${address},SASL_PLAINTEXT://${scram[index]}`,
        "sasl.enabled.mechanisms": "SCRAM-SHA-256",
        "listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config": `${SCRAM_MODULE} required;`,
      };
      return spawnBroker({ port: splitAddress(address).port, config });
    }),
  );
  return {
    bootstrap: plain.join(),
    scramBootstrap: scram.join(),
    async stop() {
      await Promise.all(brokers.map((broker) => broker.stop())).finally(() => etcd?.stop());
      const log = brokers.map((broker) => broker.output()).join("");
      if (/"level":"error"|\bERROR\b/.test(log)) throw new Error(`A broker logged an error:\n${log.slice(-8000)}`);
    },
  };
}
