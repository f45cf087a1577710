import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { known, timeOfDay } from "../lib/format.ts";
import { useStore } from "../lib/store.ts";
import { theme } from "../lib/theme.ts";

export const CHART_SPAN_MS = 300_000;
const LEAST_SPAN_MS = 30_000;
const HEIGHT_PX = 150;
const TIME_STEPS_MS = [5000, 10_000, 15_000, 30_000, 60_000, 120_000, 180_000];
const VALUE_STEPS = Array.from({ length: 20 }, (_, at) => 10 ** (at - 3)).flatMap((power) => [
  power,
  2 * power,
  5 * power,
]);
const HALF_LABEL_PX = 22;
const CHARACTER_PX = 6.5;

interface ChartProps<Point> {
  title: string;
  points: readonly Point[];
  /** One or two, by name. */
  series: Readonly<Record<string, (point: Point) => number | null>>;
  format: (value: number) => string;
}

/** Its legend gives the latest values, or those under the pointer. */
export function Chart<Point extends { timeMs: number }>({ title, points, series, format }: ChartProps<Point>): VNode {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  const shade = useStore(theme);
  const readers = Object.values(series);

  useLayoutEffect(() => {
    const element = box.current!;
    const made = new uPlot(optionsFor(element, readers.length, format, setPointedAt), [[]], element);
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT_PX }));
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [shade]);
  useEffect(() => {
    plot.current!.setData([points.map(({ timeMs }) => timeMs), ...readers.map((read) => points.map(read))]);
  }, [points, shade]);

  const pointed = pointedAt === null ? undefined : points[pointedAt];
  const shown = pointed ?? points.at(-1);
  return (
    <figure class="chart card" aria-label={title}>
      <figcaption>
        <h2>{title}</h2>
        <span class="note">{pointed && timeOfDay(pointed.timeMs)}</span>
      </figcaption>
      <dl class="legend">
        {Object.entries(series).map(([name, read], index) => (
          <div key={name} class={`series-${index}`}>
            <dt>{name}</dt>
            <dd>{known(shown && read(shown), format)}</dd>
          </div>
        ))}
      </dl>
      <div ref={box} class="plot" aria-hidden="true" />
    </figure>
  );
}

function optionsFor(
  element: HTMLElement,
  seriesCount: number,
  format: (value: number) => string,
  onPoint: (index: number | null) => void,
): uPlot.Options {
  const style = getComputedStyle(element);
  const colour = (name: string): string => style.getPropertyValue(`--${name}`).trim();
  const axis = { stroke: colour("muted"), font: `11px ${style.fontFamily}`, ticks: { show: false } };
  const lines = Array.from({ length: seriesCount }, (_, index): uPlot.Series => {
    const stroke = colour(`series-${index}`);
    return {
      stroke,
      fill: index === 0 ? colour("series-wash") : undefined,
      width: 1.5,
      points: { show: false, filter: loneIndices, size: 4, fill: stroke },
    };
  });
  return {
    width: element.clientWidth,
    height: HEIGHT_PX,

    padding: [8, 4, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
    scales: {
      x: {
        time: false,
        range: (_, first, last) =>
          last ? [Math.min(first, last - LEAST_SPAN_MS), last] : [Date.now() - LEAST_SPAN_MS, Date.now()],
      },
      y: { range: (_, __, most) => [0, most > 0 ? most * 1.15 : 1] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 72,
        incrs: TIME_STEPS_MS,
        grid: { show: false },
        values: (plot, times) =>
          times.map((timeMs) => {
            const isCut = plot.valToPos(plot.scales.x!.max!, "x") - plot.valToPos(timeMs, "x") < HALF_LABEL_PX;
            return isCut ? "" : timeOfDay(timeMs);
          }),
      },
      {
        ...axis,
        size: (_, labels: string[] | null) => 8 + CHARACTER_PX * Math.max(4, ...(labels ?? []).map((it) => it.length)),
        space: 26,
        grid: { stroke: colour("line"), width: 1 },
        // A step too fine for the format would give two ticks one label.
        incrs: VALUE_STEPS.filter((step) => step >= 1 || format(step / 10) !== format(0)),
        values: (_, ticks) => ticks.map((tick) => format(tick).replace(".0 ", " ")),
      },
    ],
    series: [{}, ...lines],
  };
}

/** A value with no neighbour makes no line, and so is drawn as a dot. */
function loneIndices({ data }: uPlot, series: number): number[] {
  const values = data[series] ?? [];
  const has = (at: number): boolean => (values[at] ?? null) !== null;
  return [...values.keys()].filter((at) => has(at) && !has(at - 1) && !has(at + 1));
}
