// Figures for people, in the command line and the console alike.

/** Not through `Intl`, which takes longer to load than a small command takes to run. */
export function grouped(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function size(sizeBytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let [amount, unit] = [sizeBytes, 0];
  for (; amount >= 999.95 && unit < units.length - 1; unit++) amount /= 1000;
  return `${amount.toFixed(unit === 0 ? 0 : 1)} ${units[unit]!}`;
}

export function sumOf<T>(items: readonly T[], amountOf: (item: T) => number | null): number {
  return items.reduce((sum, item) => sum + (amountOf(item) ?? 0), 0);
}
