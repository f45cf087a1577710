import type { Context } from "hono";
import type { HttpEnv } from "../context.ts";
import { COORDINATOR_METRICS } from "./coordinators.ts";
import { CONTENT_TYPE, expose } from "./exposition.ts";
import type { Metric } from "./metric.ts";
import { PROCESS_METRICS } from "./process.ts";
import { REPLICATION_METRICS } from "./replication.ts";
import { REQUEST_METRICS } from "./requests.ts";
import { sceneFor } from "./scene.ts";
import { STORAGE_METRICS } from "./storage.ts";
import { TIERING_METRICS } from "./tiering.ts";
import { TRAFFIC_METRICS } from "./traffic.ts";

/** By their sections in docs/monitoring.md. */
export const METRICS: Readonly<Record<string, readonly Metric[]>> = {
  traffic: TRAFFIC_METRICS,
  requests: REQUEST_METRICS,
  replication: REPLICATION_METRICS,
  coordinators: COORDINATOR_METRICS,
  storage: STORAGE_METRICS,
  tiering: TIERING_METRICS,
  process: PROCESS_METRICS,
};

/** It leaves out the topics and groups that the asker may not describe. */
export async function serveMetrics(context: Context<HttpEnv>): Promise<Response> {
  const scene = await sceneFor(context.var);
  const body = await expose(Object.values(METRICS).flat(), scene, scene.services.host.clock);
  return context.body(body, 200, { "Content-Type": CONTENT_TYPE, "Cache-Control": "no-store" });
}
