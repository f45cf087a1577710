import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { silentLogger } from "../../../src/base/logger.ts";
import { openMembership } from "../../../src/broker/membership.ts";
import { Shutdown } from "../../../src/broker/shutdown.ts";
import { loadConfig } from "../../../src/config/load.ts";
import { realHost } from "../../../src/host/host.ts";
import { type EtcdOptions, startEtcd } from "../../support/etcd.ts";

export async function etcdForTest(options?: EtcdOptions) {
  const etcd = await startEtcd(options);
  onTestFinished(etcd.stop);
  return etcd;
}

export function folderForTest(): string {
  const folder = mkdtempSync(join(tmpdir(), "tailrace-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function connect(overrides: Record<string, string>) {
  return realHost(silentLogger).openKeyValues(loadConfig({ overrides }).sharedStore!.access);
}

/** A broker's metadata, with nothing above it. */
export async function openMetadata(overrides: Record<string, string | number>) {
  const warnings: string[] = [];
  const host = realHost({ ...silentLogger, warn: (message) => warnings.push(message) });
  const config = loadConfig({ overrides, dataDir: folderForTest() });
  const shutdown = new Shutdown();
  onTestFinished(() => shutdown.run());
  return Object.assign((await openMembership(host, config, shutdown)).metadata, { warnings });
}
