import { onTestFinished } from "vitest";
import { Broker } from "../../src/broker/broker.ts";
import { Client } from "../../src/client.ts";
import { loadConfig } from "../../src/config/load.ts";
import { realHost } from "../../src/host/host.ts";
import { temporaryFolder } from "../support/folder.ts";
import { startIdentityProvider } from "../support/identity-provider.ts";
import { passwordOf, saslSettings } from "../support/sasl.ts";
import { WireClient } from "../support/wire-client.ts";

export function clientAs(bootstrap: string, mechanism: any, username: string, password = passwordOf(username)) {
  const client = new Client({ bootstrap, sasl: { mechanism, username, password } });
  onTestFinished(() => client.close());
  return client;
}

export async function siteSettings() {
  const provider = await startIdentityProvider();
  onTestFinished(() => void provider.stop());
  const settings = {
    listeners: "SASL_PLAINTEXT://127.0.0.1:0",
    ...saslSettings("SASL_PLAINTEXT"),
    ...provider.settings,
  };
  return { provider, settings };
}

/** A lone broker with every mechanism, and its log. */
export async function startSite(more: object = {}, dataDir = temporaryFolder()) {
  const { provider, settings } = await siteSettings();
  const log: string[] = [];
  const note = (line: string) => void log.push(line);
  const host = realHost({ debug: note, info: note, warn: note, error: note });
  const broker = await Broker.start(host, loadConfig({ overrides: { ...settings, ...more }, dataDir }));
  onTestFinished(() => broker.stop());
  const open = async () => {
    const client = await WireClient.connect(broker.bootstrap);
    onTestFinished(() => client.close());
    return client;
  };
  return { broker, bootstrap: broker.bootstrap, provider, log, open };
}
