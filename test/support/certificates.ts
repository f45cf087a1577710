// Keys and certificates for tests, which certificates/make.sh made and describes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { REPO_ROOT } from "./child.ts";

/** Of every store and encrypted key. */
export const STORE_PASSWORD = "store-secret";

/** Each has a `.pem`, a `.key` and a `.p12`. The broker's names localhost, 127.0.0.1 and ::1. */
export type Holder = "broker" | "alice" | "bob";

export const SUBJECTS = { broker: "CN=broker", alice: "CN=alice,OU=Apps,O=Example", bob: "CN=bob" };

export const certificatePath = (file: string) => join(REPO_ROOT, "test/support/certificates", file);
export const certificateText = (file: string) => readFileSync(certificatePath(file), "utf8");

/** Kafka's settings, for a broker or a client: trust in the authority, and that holder's key. */
export function tlsSettings(holder?: Holder): Record<string, string> {
  const store = (kind: string, file: string) => ({
    [`ssl.${kind}.type`]: "PKCS12",
    [`ssl.${kind}.location`]: certificatePath(file),
    [`ssl.${kind}.password`]: STORE_PASSWORD,
  });
  return { ...store("truststore", "trust.p12"), ...(holder && store("keystore", `${holder}.p12`)) };
}

/** The same for our client's `tls`, KafkaJS's `ssl` and Node's `tls.connect`. It takes any name that has a `.key`. */
export function tlsOptions(name?: string): { ca: string; cert?: string; key?: string } {
  const identity = name && { cert: certificateText(`${name}.pem`), key: certificateText(`${name}.key`) };
  return { ca: certificateText("ca.pem"), ...identity };
}
