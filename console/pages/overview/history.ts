import type { Routes, Sample } from "../../../src/http/api/types.ts";

export interface History {
  readonly points: Sample[];
  readonly missing: string | null;
  /** Later points lack a broker that was slow to answer. They are asked for again, or would stay as a dip. */
  readonly wholeUntilMs: number;
}

export const NO_HISTORY: History = { points: [], missing: null, wholeUntilMs: 0 };

/** `samples` are those after `last.wholeUntilMs`. */
export function extended(
  last: History,
  { samples, missing }: Routes["GET /api/samples"]["reply"],
  spanMs: number,
): History {
  const all = [...last.points.filter(({ timeMs }) => timeMs <= last.wholeUntilMs), ...samples];
  const newestMs = all.at(-1)?.timeMs ?? 0;
  const points = all.filter(({ timeMs }) => timeMs >= newestMs - spanMs);
  return { points, missing, wholeUntilMs: missing === null ? newestMs : last.wholeUntilMs };
}
