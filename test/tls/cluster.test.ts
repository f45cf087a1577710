import { expect, onTestFinished, test } from "vitest";
import { Client, type ClientOptions, string } from "../../src/client.ts";
import { startCluster } from "../../src/index.ts";
import { certificateText, SUBJECTS, tlsOptions } from "../support/certificates.ts";
import { initialUser, passwordOf, saslSettings } from "../support/sasl.ts";
import { SSL } from "./rig.ts";

const AUTHORIZER = { "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer" };

const BY_CERTIFICATE = {
  ...SSL,
  ...AUTHORIZER,
  listeners: "SSL://127.0.0.1:0,BROKERS://127.0.0.1:0",
  "listener.security.protocol.map": "SSL:SSL,BROKERS:SSL",
  "inter.broker.listener.name": "BROKERS",
  "ssl.client.auth": "required",
  "super.users": `User:${SUBJECTS.broker};User:${SUBJECTS.alice}`,
};

const BY_PASSWORD = {
  ...SSL,
  ...AUTHORIZER,
  ...saslSettings("SASL_SSL"),
  ...initialUser("alice"),
  listeners: "SASL_SSL://127.0.0.1:0",
  "listener.name.sasl_ssl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
  "sasl.mechanism.inter.broker.protocol": "PLAIN",
  "super.users": "User:alice",
};

const login = (username: string) => ({ mechanism: "PLAIN", username, password: passwordOf(username) }) as const;

test.each<[string, Record<string, string>, (user: string) => Partial<ClientOptions>]>([
  ["certificates", BY_CERTIFICATE, (user) => ({ tls: tlsOptions(user) })],
  ["SASL_SSL", BY_PASSWORD, (user) => ({ tls: tlsOptions(), sasl: login(user) })],
])(
  "three brokers replicate and run transactions, known by %s",
  async (_, config, securityOf) => {
    const cluster = await startCluster({ config });
    onTestFinished(cluster.stop);
    const [alice, bob] = ["alice", "bob"].map(
      (user) => new Client({ bootstrap: cluster.bootstrap, ...securityOf(user) }),
    );
    for (const client of [alice!, bob!]) onTestFinished(() => client.close());
    await alice!.admin.createTopics([{ name: "ledger", partitions: 3 }]);
    await expect(bob!.admin.createTopics([{ name: "own" }])).rejects.toMatchObject({
      code: "TOPIC_AUTHORIZATION_FAILED",
    });

    const producer = alice!.producer({ transactionalId: "ledger-1" });
    const values = (word: string) => [0, 1, 2].map((partition) => `${word} ${partition} `.repeat(30_000));
    const write = (word: string, end = () => {}) =>
      producer.transaction(async (tx) => {
        await tx.send(values(word).map((value, partition) => ({ topic: "ledger", partition, value })));
        end();
      });
    await write("first");
    await expect(write("undone", () => expect.unreachable("undo"))).rejects.toThrow("undo");
    await cluster.kill(1);
    await write("second");

    const read: string[] = [];
    for await (const { value } of alice!.consumer({ topics: ["ledger"], value: string })) {
      if (read.push(value!) === 6) break;
    }
    expect(read.sort().join() === [...values("first"), ...values("second")].join()).toBe(true);
  },
  90_000,
);

const pem = (name: string) => ({
  "ssl.keystore.location": "",
  "ssl.keystore.key": certificateText(`${name}.key`),
  "ssl.keystore.certificate.chain": certificateText(`${name}.pem`),
});

test.each([
  ["stranger", /could not connect to each other \(its certificate is not trusted/],
  ["server-only", /could not connect to each other \(the client's certificate is not trusted: .*purpose/],
])("a cluster does not start with the certificate of %s", async (name, message) => {
  await expect(startCluster({ brokers: 1, config: { ...BY_CERTIFICATE, ...pem(name) } })).rejects.toThrow(message);
});

test("a broker refuses new keys that would cut it off from the others", async () => {
  const cluster = await startCluster({ brokers: 1, config: BY_CERTIFICATE });
  onTestFinished(cluster.stop);
  const client = new Client({ bootstrap: cluster.bootstrap, tls: tlsOptions("alice") });
  onTestFinished(() => client.close());
  const alter = (name: string, ca: string) => {
    const settings = { ...pem(name), "ssl.truststore.location": "", "ssl.truststore.certificates": ca };
    const set = Object.entries(settings).map(([setting, value]) => [`listener.name.brokers.${setting}`, value]);
    return client.admin.alterConfigs([{ type: "broker", nodeId: 1, set: Object.fromEntries(set) }]);
  };
  const [old, next] = [certificateText("ca.pem"), certificateText("other-ca.pem")];
  await expect(alter("stranger", next)).rejects.toThrow(/could not connect to each other/);
  await alter("broker", old + next);
  await alter("stranger", old + next);
  await alter("stranger", next);
});
