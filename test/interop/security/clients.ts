// Stock clients on a secured listener. Each writes the values 0 to count - 1 to a topic of one partition, with a pause
// after each, and reads them back.
import { Kafka, logLevel, Partitioners } from "kafkajs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { certificatePath, type Holder, tlsOptions, tlsSettings } from "../../support/certificates.ts";
import { CLIENT_SECRET, type IdentityProvider } from "../../support/identity-provider.ts";
import { javaArguments, QUICK_JVM } from "../../support/kafka.ts";
import { OAUTH_LOGIN_HANDLER, OAUTH_MODULE, PLAIN_MODULE, SCRAM_MODULE } from "../../support/sasl.ts";
import { Program, startFranzGo } from "../clients/program.ts";
import { pythonWithClients } from "../groups/members.ts";

export interface Security {
  tls?: { holder?: Holder };
  /** OAUTHBEARER needs no password. */
  sasl?: { mechanism: string; username: string; password?: string };
}

export interface Exchange extends Security {
  bootstrap: string;
  topic: string;
  count: number;
  pauseMs: number;
}

export const LIBRARIES = ["Java", "librdkafka", "KafkaJS", "franz-go"] as const;

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const protocolOf = ({ tls, sasl }: Security) => `${sasl ? "SASL_" : ""}${tls ? "SSL" : "PLAINTEXT"}`;

export function javaSettings({ tls, sasl }: Security, provider: IdentityProvider): Record<string, string> {
  const settings = { "security.protocol": protocolOf({ tls, sasl }), ...(tls && tlsSettings(tls.holder)) };
  if (sasl === undefined) return settings;
  const { mechanism, username, password } = sasl;
  const module = mechanism === "PLAIN" ? PLAIN_MODULE : SCRAM_MODULE;
  const login =
    mechanism === "OAUTHBEARER"
      ? {
          "sasl.jaas.config": `${OAUTH_MODULE} required clientId="${username}" clientSecret="${CLIENT_SECRET}";`,
          "sasl.login.callback.handler.class": OAUTH_LOGIN_HANDLER,
          "sasl.oauthbearer.token.endpoint.url": provider.tokenUrl,
        }
      : { "sasl.jaas.config": `${module} required username="${username}" password="${password}";` };
  return { ...settings, "sasl.mechanism": mechanism, ...login };
}

export function librdkafkaSettings({ tls, sasl }: Security, provider: IdentityProvider): Record<string, string> {
  const login =
    sasl?.mechanism === "OAUTHBEARER"
      ? {
          "sasl.oauthbearer.method": "oidc",
          "sasl.oauthbearer.client.id": sasl.username,
          "sasl.oauthbearer.client.secret": CLIENT_SECRET,
          "sasl.oauthbearer.token.endpoint.url": provider.tokenUrl,
        }
      : sasl && { "sasl.username": sasl.username, "sasl.password": sasl.password! };
  return {
    "security.protocol": protocolOf({ tls, sasl }),
    ...(tls && { "ssl.ca.location": certificatePath("ca.pem") }),
    ...(tls?.holder && {
      "ssl.certificate.location": certificatePath(`${tls.holder}.pem`),
      "ssl.key.location": certificatePath(`${tls.holder}.key`),
    }),
    ...(sasl && { "sasl.mechanism": sasl.mechanism, ...login }),
  };
}

async function withKafkaJs({ bootstrap, topic, count, pauseMs, tls, sasl }: Exchange, token: string) {
  const kafka = new Kafka({
    brokers: [bootstrap],
    logLevel: logLevel.NOTHING,
    connectionTimeout: 10_000,
    reauthenticationThreshold: 500,
    retry: { retries: 2 },
    ssl: tls && tlsOptions(tls.holder),
    sasl:
      sasl &&
      ({
        ...sasl,
        mechanism: sasl.mechanism.toLowerCase(),
        oauthBearerProvider: async () => ({ value: token }),
      } as any),
  });
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  const consumer = kafka.consumer({ groupId: topic, maxWaitTimeInMs: 20 });
  try {
    await producer.connect();
    for (let i = 0; i < count; i++)
      await producer.send({ topic, messages: [{ value: String(i) }] }).then(() => sleep(pauseMs));
    const values: string[] = [];
    await consumer.subscribe({ topic, fromBeginning: true });
    await consumer.run({ eachMessage: async ({ message }) => void values.push(String(message.value)) });
    while (values.length < count) await sleep(20);
    return { values };
  } catch (error) {
    return { error: String(error) };
  } finally {
    await Promise.all([producer.disconnect(), consumer.disconnect()]);
  }
}

export async function startClients(provider: IdentityProvider) {
  const jvmOptions = [...QUICK_JVM, `-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=${provider.tokenUrl}`];
  const java = new Program("java", await javaArguments(here("Exchange.java"), [], jvmOptions));
  const python = new Program(await pythonWithClients(), [here("exchange.py")]);
  const go = await startFranzGo();
  return {
    exchange(library: (typeof LIBRARIES)[number], it: Exchange): Promise<{ values: string[] } | { error: string }> {
      const token = provider.token({ sub: it.sasl?.username });
      if (library === "KafkaJS") return withKafkaJs(it, token);
      if (library === "franz-go") {
        return go.ask("exchange", {
          ...it,
          tls: it.tls && tlsOptions(it.tls.holder),
          sasl: it.sasl && { ...it.sasl, token },
        });
      }
      const [program, settingsOf] = library === "Java" ? [java, javaSettings] : [python, librdkafkaSettings];
      return program.ask("exchange", {
        ...it,
        settings: { "bootstrap.servers": it.bootstrap, ...settingsOf(it, provider) },
      });
    },
    stop: () => Promise.all([java, python, go].map((program) => program.stop())),
  };
}
