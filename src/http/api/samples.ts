import { Hono } from "hono";
import * as v from "valibot";
import { CLUSTER_NAME } from "../../protocol/acls.ts";
import { ReportBroker } from "../../protocol/private/reports.ts";
import type { HttpEnv } from "../context.ts";
import { askAll, silenceOf } from "./asking.ts";
import type { BrokerReport } from "./concerns.ts";
import { digits, queryOf } from "./input.ts";
import type { Routes, Sample } from "./types.ts";
import { holds } from "./visit.ts";

type Reply = Routes["GET /api/samples"]["reply"];

const QUERY = v.strictObject({ afterMs: v.optional(digits(0), "0"), broker: v.optional(digits(0)) });

export const sampleRoutes = new Hono<HttpEnv>().get("/samples", async (context) => {
  const { afterMs, broker } = queryOf(context, QUERY);
  if (!holds(context.var, "describe cluster", CLUSTER_NAME)) {
    return context.json({
      samples: [],
      missing: "This needs an ACL that allows describe on the cluster.",
    } satisfies Reply);
  }
  const answers = await askAll(context.var, ReportBroker, { samplesAfterMs: afterMs });
  const series = [...answers.replies].filter(([nodeId]) => (broker ?? nodeId) === nodeId).map(([, it]) => it.samples);
  const samples = addedUp(series).filter(({ timeMs }) => timeMs > afterMs);
  const missing =
    broker === undefined ? silenceOf(answers) : series.length === 0 ? `Broker ${broker} did not answer.` : null;
  return context.json({ samples, missing } satisfies Reply);
});

/** It ends with the last second that every broker has, since a later one would show as a dip. */
export function addedUp(series: readonly BrokerReport["samples"][]): Sample[] {
  const untilMs = Math.min(...series.map((samples) => samples.at(-1)?.timeMs ?? Infinity));
  const sums = new Map<number, Sample>();
  for (const sample of series.flat()) {
    const { timeMs } = sample;
    if (timeMs > untilMs) continue;
    const sum = sums.get(timeMs);
    sums.set(timeMs, {
      timeMs,
      bytesInPerSecond: sample.bytesInPerSecond + (sum?.bytesInPerSecond ?? 0),
      bytesOutPerSecond: sample.bytesOutPerSecond + (sum?.bytesOutPerSecond ?? 0),
      recordsInPerSecond: sample.recordsInPerSecond + (sum?.recordsInPerSecond ?? 0),
      produceMedianMs: higher(sample.produceMedianMicros, sum?.produceMedianMs ?? null),
      produceP99Ms: higher(sample.produceP99Micros, sum?.produceP99Ms ?? null),
      logBytes: sample.logBytes + (sum?.logBytes ?? 0),
    });
  }
  return [...sums.values()].sort((a, b) => a.timeMs - b.timeMs);
}

function higher(micros: number, soFarMs: number | null): number | null {
  return micros < 0 ? soFarMs : Math.max(micros / 1000, soFarMs ?? 0);
}
