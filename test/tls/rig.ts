import { copyFileSync, renameSync } from "node:fs";
import { once } from "node:events";
import tls from "node:tls";
import { onTestFinished } from "vitest";
import { Broker } from "../../src/broker/broker.ts";
import { loadConfig } from "../../src/config/load.ts";
import { realHost } from "../../src/host/host.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { certificatePath, tlsOptions, tlsSettings } from "../support/certificates.ts";
import { temporaryFolder } from "../support/folder.ts";
import { splitAddress, WireClient } from "../support/wire-client.ts";

export const SSL = { listeners: "SSL://127.0.0.1:0", ...tlsSettings("broker") };

/** Puts a fixture there in one step. */
export function place(file: string, path: string): void {
  copyFileSync(certificatePath(file), `${path}.new`);
  renameSync(`${path}.new`, path);
}

/** A broker for the rest of the test, and what it logs. */
export async function start(overrides: Record<string, string | number | boolean>, dataDir = temporaryFolder()) {
  const lines: string[] = [];
  const log = (line: string) => void lines.push(line);
  const host = realHost({ debug() {}, info: log, warn: log, error: log });
  const broker = await Broker.start(host, loadConfig({ overrides, dataDir }));
  onTestFinished(() => broker.stop());
  return { broker, bootstrap: broker.bootstrap, logged: () => lines.join("\n") };
}

export async function connect(bootstrap: string, options: tls.ConnectionOptions = tlsOptions()) {
  const socket = tls.connect({ ...splitAddress(bootstrap), ...options });
  onTestFinished(() => void socket.destroy());
  await once(socket, "secureConnect");
  return Object.assign(new WireClient(socket), { tls: socket });
}

export async function isServed(bootstrap: string, options?: tls.ConnectionOptions): Promise<boolean> {
  try {
    return (await (await connect(bootstrap, options)).call(Metadata, 12, { topics: [] })).brokers.length > 0;
  } catch {
    return false;
  }
}
