// Brokers keep no history of lag, so the page remembers what it has been told.
import type { GroupSummary } from "../../../src/http/api/types.ts";
import { session } from "../../lib/api.ts";
import { sumOf } from "../../lib/format.ts";

export interface LagPoint {
  readonly timeMs: number;
  readonly lag: number;
}

const KEPT_MS = 300_000;
const TREND_SPAN_MS = 60_000;
const LEAST_POINTS = 4;
/** Consumers commit every 5 s by default, so lag as young as this is no sign of falling behind. */
const KEEPING_UP_MS = 6000;

const histories = new Map<string, readonly LagPoint[]>();
// The next user may be allowed to see less.
session.listen(() => histories.clear());

export interface Tracked extends GroupSummary {
  readonly history: readonly LagPoint[];
  /** Of the lag, in records a second. */
  readonly growth: number | undefined;
}

/** `topic` is the one that the lag was counted in, if not all. */
export function track(groups: readonly GroupSummary[], topic?: string): Tracked[] {
  const timeMs = Date.now();
  const isKept = (point: LagPoint): boolean => point.timeMs > timeMs - KEPT_MS;
  for (const [key, history] of histories) if (!history.some(isKept)) histories.delete(key);
  return groups.map((group) => {
    const key = JSON.stringify([topic, group.name]);
    const history = (histories.get(key) ?? []).filter(isKept);
    if (group.lag !== null) history.push({ timeMs, lag: group.lag });
    histories.set(key, history);
    const isKeepingUp = group.lagMs !== null && group.lagMs < KEEPING_UP_MS;
    return { ...group, history, growth: isKeepingUp ? 0 : growthPerSecond(history) };
  });
}

/**
 * Records a second by which the lag has grown of late: the slope of the best line. Zero where that line explains
 * little, as with the saw teeth that commits make, and undefined until there is enough to tell.
 */
export function growthPerSecond(history: readonly LagPoint[]): number | undefined {
  const points = history.filter(({ timeMs }) => timeMs >= history.at(-1)!.timeMs - TREND_SPAN_MS);
  if (points.length < LEAST_POINTS) return undefined;
  const mean = (of: (point: LagPoint) => number): number => sumOf(points, of) / points.length;
  const [midMs, midLag] = [mean((it) => it.timeMs), mean((it) => it.lag)];
  const together = mean((it) => (it.timeMs - midMs) * (it.lag - midLag));
  const [timeSpread, lagSpread] = [mean((it) => (it.timeMs - midMs) ** 2), mean((it) => (it.lag - midLag) ** 2)];
  return together ** 2 > 0.6 * timeSpread * lagSpread ? (1000 * together) / timeSpread : 0;
}
