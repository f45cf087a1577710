import type { VNode } from "preact";
import { UNKNOWN } from "../../lib/format.ts";
import { Status } from "../../ui/layout.tsx";
import type { Tracked } from "./trend.ts";

export function GroupState({ state }: { state: string }): VNode {
  const tone = state === "Stable" ? "good" : state === "Empty" || state === "Dead" ? "neutral" : "warning";
  return <Status tone={tone}>{state.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}</Status>;
}

export function trendWord(growth: number | undefined): string {
  return growth === undefined ? UNKNOWN : growth > 0 ? "Rising" : growth < 0 ? "Falling" : "Steady";
}

export function Trend({ group: { history, growth } }: { group: Tracked }): VNode {
  const lags = history.slice(-30).map(({ lag }) => lag);
  const least = growth ? Math.min(...lags) : 0;
  const span = Math.max(...lags) - least || 1;
  const points = lags.map(
    (lag, at) => `${(64 * at) / Math.max(1, lags.length - 1)},${16 - (14 * (lag - least)) / span}`,
  );
  return (
    <span class={growth !== undefined && growth > 0 ? "trend warning" : "trend"}>
      <svg viewBox="0 0 64 18" aria-hidden="true">
        <polyline points={points.join(" ")} />
      </svg>
      {trendWord(growth)}
    </span>
  );
}
