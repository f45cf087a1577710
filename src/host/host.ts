import { randomBytes } from "node:crypto";
import type { Host } from "../base/host.ts";
import type { Logger } from "../base/logger.ts";
import { realClock } from "./clock.ts";
import { realDisk } from "./disk.ts";
import { workerJobs } from "./jobs.ts";
import { realNetwork } from "./network.ts";

export function realHost(logger: Logger): Host {
  return {
    disk: realDisk,
    clock: realClock,
    network: realNetwork(logger),
    jobs: workerJobs(),
    logger,
    randomBytes,
    openTls: async () => (await import("./tls/tls-host.ts")).tlsHost,
    readUrl: async (url, request) => (await import("./web.ts")).readUrl(url, request),
    openKeyValues: async (access) => (await import("./etcd/etcd.ts")).openEtcd(access),
    openObjectStore: async (location) => (await import("./objects/open.ts")).openObjectStore(location),
  };
}
