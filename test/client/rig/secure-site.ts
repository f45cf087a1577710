// A broker with a listener of each protocol: Tailrace, or Kafka with the same settings.
import { afterAll, beforeAll } from "vitest";
import { Client } from "../../../src/client.ts";
import { startBroker } from "../../../src/index.ts";
import { tlsSettings } from "../../support/certificates.ts";
import { type IdentityProvider, startIdentityProvider } from "../../support/identity-provider.ts";
import { freeAddresses, QUICK_JVM, startKafka } from "../../support/kafka.ts";
import { passwordOf, saslSettings } from "../../support/sasl.ts";
import { LONE_SETTINGS } from "./settings.ts";

const PROTOCOLS = {
  PLAINTEXT: "PLAINTEXT",
  SSL: "SSL",
  SASL: "SASL_PLAINTEXT",
  BOTH: "SASL_SSL",
  BRIEF: "SASL_PLAINTEXT",
};

/** How long a session on the listener BRIEF lasts. Kafka refuses two renewals within a second. */
export const SESSION_MS = 2000;

/** Sam is a SCRAM user. */
export function useSecureSite(isKafka: boolean) {
  const site = {} as Record<keyof typeof PROTOCOLS, string> & { provider: IdentityProvider };
  let broker: { stop(): Promise<void> } | undefined;
  beforeAll(async () => {
    const provider = (site.provider = await startIdentityProvider());
    const [controller, ...addresses] = await freeAddresses(6);
    const names = Object.keys(PROTOCOLS) as (keyof typeof PROTOCOLS)[];
    for (const [at, name] of names.entries()) site[name] = addresses[at]!;
    const config = {
      ...LONE_SETTINGS,
      ...tlsSettings("broker"),
      ...provider.settings,
      ...Object.assign({}, ...["SASL", "BOTH", "BRIEF"].map(saslSettings)),
      listeners: [...names.map((name) => `${name}://${site[name]}`), `CONTROLLER://${controller}`].join(),
      "listener.security.protocol.map": Object.entries({ ...PROTOCOLS, CONTROLLER: "PLAINTEXT" })
        .map((it) => it.join(":"))
        .join(),
      "controller.listener.names": "CONTROLLER",
      "listener.name.ssl.ssl.client.auth": "required",
      "listener.name.brief.connections.max.reauth.ms": SESSION_MS,
      "listener.name.brief.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,OAUTHBEARER",
    };
    const jvmOptions = [...QUICK_JVM, `-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=${provider.keysUrl}`];
    broker = await (isKafka
      ? startKafka({ config, jvmOptions, addresses: [site.PLAINTEXT, controller!] })
      : startBroker({ config }));
    const client = new Client({ bootstrap: site.PLAINTEXT });
    await client.admin.setPassword("sam", passwordOf("sam"));
    await client.admin.createTopics([{ name: "events", partitions: 1 }]);
    await client.close();
  });
  afterAll(async () => {
    await broker?.stop();
    site.provider?.stop();
  });
  return site;
}
