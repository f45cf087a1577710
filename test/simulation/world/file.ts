import { type Change, Contents, copyOfPage, type Page, PAGE_BYTES, SECTOR_BYTES, ZERO_PAGE } from "./pages.ts";
import type { Random } from "./random.ts";
import { Unsynced } from "./unsynced.ts";

/** A file as the page cache shows it, over what the device holds. */
export class File {
  cached = new Contents();
  durable = new Contents();
  readonly unsynced = new Unsynced<Change>();

  change(change: Change): void {
    this.cached.apply(change);
    this.unsynced.changes.push(change);
  }

  syncUpTo(mark: number): void {
    for (const change of this.unsynced.takeUpTo(mark)) this.durable.apply(change);
  }

  /** As on Linux, the pages count as clean though they may not have been written: no later sync saves them. */
  failSyncUpTo(mark: number, random: Random): void {
    this.durable = partlyApplied(this.durable, this.unsynced.takeUpTo(mark), random);
  }

  /** Dirty pages stay, and so does the size. The rest are read from the device again. */
  evict(): void {
    const { sizeBytes } = this.cached;
    const dirty = new Set(this.unsynced.changes.flatMap((change) => [...change.pages].map(([index]) => index)));
    const pages = this.cached.pages.map((page, index) => (dirty.has(index) ? page : this.durable.pages[index]));
    this.cached = Object.assign(new Contents(), { pages, sizeBytes });
  }

  clone(): File {
    const file = Object.assign(new File(), { cached: this.cached.clone(), durable: this.durable.clone() });
    file.unsynced.changes = this.unsynced.changes.slice();
    return file;
  }

  afterPowerCut(random: Random): File {
    const durable = partlyApplied(this.durable, this.unsynced.changes, random);
    return Object.assign(new File(), { cached: durable.clone(), durable });
  }
}

/** The size and each sector stop at some point in their own history, together or each by itself. */
function partlyApplied(before: Contents, changes: readonly Change[], random: Random): Contents {
  const result = before.clone();
  if (changes.length === 0) return result;
  const all = changes.length;
  const point = random.integer(0, all);
  const reached = random.pick([
    () => 0,
    () => 0,
    () => all,
    () => point,
    () => Math.min(all, point + random.integer(0, 1)),
    () => (random.chance(0.9) ? all : random.integer(0, all)),
    () => random.integer(0, all),
  ]);

  const histories = new Map<number, { step: number; page: Page }[]>();
  for (const [step, change] of changes.entries()) {
    for (const [index, page] of change.pages) {
      if (!histories.has(index)) histories.set(index, []);
      histories.get(index)!.push({ step, page });
    }
  }
  for (const [index, history] of histories) {
    const old = before.pages[index];
    const versions = Array.from({ length: PAGE_BYTES / SECTOR_BYTES }, () => {
      const steps = reached();
      return (history.findLast(({ step }) => step < steps) ?? { page: old }).page;
    });
    result.pages[index] = versions.every((page) => page === versions[0]) ? versions[0] : sectorsOf(versions);
  }

  const sized = changes[(random.chance(0.75) ? reached() : random.integer(0, all)) - 1] ?? before;
  const tornBytes = random.integer(before.sizeBytes, sized.sizeBytes);
  const stopsShort = sized.sizeBytes > before.sizeBytes && random.chance(0.2);
  const sizeBytes = stopsShort ? Math.max(before.sizeBytes, tornBytes - (tornBytes % SECTOR_BYTES)) : sized.sizeBytes;
  result.apply(result.truncating(sizeBytes));
  return result;
}

/** A page whose every sector comes from its own version. */
function sectorsOf(versions: readonly Page[]): Page {
  const page = copyOfPage(undefined);
  for (const [sector, version] of versions.entries()) {
    const start = sector * SECTOR_BYTES;
    (version ?? ZERO_PAGE).copy(page, start, start, start + SECTOR_BYTES);
  }
  return page;
}
