import { formatAddress } from "../base/address.ts";
import { messageOf, StartError, systemCode } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { Broker } from "../broker/broker.ts";
import { localAddress } from "../broker/listeners.ts";
import { loadConfig } from "../config/load.ts";
import type { StaticConfig } from "../config/static-config.ts";
import { realHost } from "../host/host.ts";
import { servesConsole } from "../http/policy.ts";
import { type HttpServer, serveHttp } from "../http/server.ts";
import type { Status } from "../http/status.ts";
import { RecoveryProgress } from "../log/recovery/recovery-progress.ts";
import { TUNING } from "../log/tuning.ts";
import { sourcesOf, type StartOptions } from "./config-sources.ts";
import { createLogger } from "./logger.ts";

/** Runs a broker until it is told to stop or fails, and returns the exit code. Throws `StartError`. */
export async function start(options: StartOptions, stopRequested: AbortSignal): Promise<number> {
  const config = loadConfig(sourcesOf(options));
  const logger = createLogger(config.broker["logger.level"]);
  // Scripts wait for the ready lines, so no level hides them.
  const announcer = createLogger("info");

  let broker: Broker | undefined;
  const progress = new RecoveryProgress();
  const status: Status = {
    isReady: () => broker?.ready === true && !stopRequested.aborted,
    recovery: () => (broker === undefined ? progress.describe() : undefined),
    inside: () => broker?.inside,
  };
  const http = await startHttp(config, options.port === 0, status, logger);
  try {
    if (stopRequested.aborted) return 0;
    const giveUp = new AbortController();
    stopRequested.addEventListener("abort", () => broker === undefined && giveUp.abort());
    try {
      broker = await Broker.start(realHost(logger), config, TUNING, progress, giveUp.signal);
    } catch (error) {
      if (!giveUp.signal.aborted || config.sharedStore === undefined) throw error;
      logger.info(`Stopped on ${String(stopRequested.reason)}, before joining the cluster.`);
      return 0;
    }
    if (!stopRequested.aborted) {
      for (const endpoint of broker.endpoints) {
        const [address, name] = [localAddress(endpoint), endpoint.name];
        const reach = address === formatAddress(endpoint) ? "" : " and every other interface";
        announcer.info(`Tailrace is listening on ${address}${reach} (${name}).`);
      }
      if (http) {
        const url = `http://${formatAddress(http.address)}`;
        if (servesConsole(broker.inside.services.config)) announcer.info(`The console is at ${url}/`);
        announcer.info(`Health checks are at ${url}/healthz and /readyz, and metrics at /metrics.`);
      }
    }
    return await runUntilStopped(broker, stopRequested, logger);
  } finally {
    await http?.close();
  }
}

async function runUntilStopped(broker: Broker, stopRequested: AbortSignal, logger: Logger): Promise<number> {
  const asked = new Promise<undefined>((resolve) => {
    if (stopRequested.aborted) resolve(undefined);
    stopRequested.addEventListener("abort", () => resolve(undefined));
  });
  const failure = await Promise.race([broker.failure, asked]);
  if (failure === undefined) logger.info(`Stopping on ${String(stopRequested.reason)}.`);
  else logger.error(`Stopping, as the broker can no longer serve: ${failure.message}`);
  try {
    await broker.stop();
  } catch (error) {
    logger.error(`The stop was not clean: ${messageOf(error)}`);
    return 1;
  }
  logger.info("Stopped.");
  return failure === undefined ? 0 : 1;
}

/** A port that nobody chose gives way, so that a second broker on the machine starts. A chosen one never does. */
async function startHttp(
  config: StaticConfig,
  preferFreePort: boolean,
  status: Status,
  logger: Logger,
): Promise<HttpServer | undefined> {
  const { "http.host": host, "http.port": port } = config.broker;
  if (port === -1) return undefined;
  const chosen = config.given.has("http.port");
  try {
    return await serveHttp({ host, port: preferFreePort && !chosen ? 0 : port }, status, logger);
  } catch (error) {
    if (chosen || !(error instanceof StartError) || systemCode(error.cause) !== "EADDRINUSE") throw error;
    const server = await serveHttp({ host, port: 0 }, status, logger);
    logger.warn(`The default HTTP port, ${port}, is in use, so HTTP is on port ${server.address.port}.`);
    return server;
  }
}
