import { entryOf } from "../../base/maps.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { Partitions } from "../partitions.ts";
import type { Subscriber, Topic } from "../../protocol/groups/assignor.ts";

/** A partition's number among those of all the topics. A number spares an object for each. */
type Slot = number;

/** Members with one subscription, from the least loaded to the most. */
type Team = Holder[];

/** Topics that the same teams read. For balance, their partitions are interchangeable. */
interface Pool {
  readonly teams: Team[];
  readonly free: Slot[];
}

/** A topic's run of slots. */
interface Span extends Topic {
  readonly first: Slot;
  pool: Pool;
}

interface Holder {
  readonly team: Team;
  /** In its team. */
  rank: number;
  load: number;
  /** What it would give up first comes last. */
  readonly slots: Map<Pool, Slot[]>;
}

/**
 * Leaves partitions where they are, deals out the rest, and then moves one at a time until no member has two more
 * than another that could take one of its partitions. Where all subscribe alike, no balanced result moves fewer.
 */
export function assignUniformly(members: readonly Subscriber[]): Partitions[] {
  const teams = new Map<readonly Topic[], Team>();
  const holders = members.map(({ topics }): Holder => {
    const holder = { team: entryOf(teams, topics, () => []), rank: 0, load: 0, slots: new Map() };
    holder.team.push(holder);
    return holder;
  });
  const { spans, slotCount } = layOut(teams);
  const pools = keepCurrent(members, holders, spans, slotCount);
  for (const team of teams.values()) {
    team.sort((a, b) => a.load - b.load).forEach((holder, rank) => (holder.rank = rank));
  }
  // Those with the least choice go first.
  const readerCount = (pool: Pool): number => pool.teams.reduce((sum, team) => sum + team.length, 0);
  const ranked = pools.map((pool) => ({ pool, readers: readerCount(pool) })).sort((a, b) => a.readers - b.readers);
  for (const { pool } of ranked) for (const slot of pool.free) give(leastLoaded(pool), pool, slot);
  while (level(holders));
  return resultsOf(holders, spans, slotCount);
}

function layOut(teams: ReadonlyMap<readonly Topic[], Team>): { spans: Map<Uuid, Span>; slotCount: number } {
  const newPool = (): Pool => ({ teams: [], free: [] });
  const unread = newPool();
  const spans = new Map<Uuid, Span>();
  let slotCount = 0;
  // Each team splits each pool into the topics that it reads and the rest.
  for (const topics of teams.keys()) {
    const parts = new Map<Pool, Pool>();
    for (const { id, partitionCount } of topics) {
      let span = spans.get(id);
      if (span === undefined) {
        spans.set(id, (span = { id, partitionCount, first: slotCount, pool: unread }));
        slotCount += partitionCount;
      }
      span.pool = entryOf(parts, span.pool, newPool);
    }
  }
  for (const [topics, team] of teams) {
    for (const { id } of topics) {
      const { pool } = spans.get(id)!;
      if (pool.teams.at(-1) !== team) pool.teams.push(team);
    }
  }
  return { spans, slotCount };
}

/** Gives members what they have and may keep. Returns the pools, which hold the rest. */
function keepCurrent(
  members: readonly Subscriber[],
  holders: readonly Holder[],
  spans: ReadonlyMap<Uuid, Span>,
  slotCount: number,
): Pool[] {
  /** For each slot that is kept, its partition's index. */
  const kept = new Int32Array(slotCount).fill(-1);
  holders.forEach((holder, i) => {
    members[i]!.current.forEach((indexes, topicId) => {
      const span = spans.get(topicId);
      if (!span?.pool.teams.includes(holder.team)) return;
      const slots = entryOf(holder.slots, span.pool, noSlots);
      for (const index of indexes) {
        if (index < 0 || index >= span.partitionCount || kept[span.first + index] !== -1) continue;
        kept[span.first + index] = index;
        slots.push(span.first + index);
        holder.load++;
      }
    });
    // So that it gives up some of each topic, and not all of one.
    for (const slots of holder.slots.values()) slots.sort((a, b) => kept[a]! - kept[b]!);
  });
  const pools = new Set<Pool>();
  spans.forEach(({ first, partitionCount, pool }) => {
    pools.add(pool);
    for (let slot = first; slot < first + partitionCount; slot++) if (kept[slot] === -1) pool.free.push(slot);
  });
  return [...pools];
}

function noSlots(): Slot[] {
  return [];
}

/** Takes partitions from the top down, as a falling water line would. Returns whether any moved. */
function level(holders: readonly Holder[]): boolean {
  const below = holders.toSorted((a, b) => a.load - b.load);
  let above: Holder[] = [];
  let hasMoved = false;
  for (let line = below.at(-1)?.load ?? 0; line > 1; line--) {
    while (below.length > 0 && below.at(-1)!.load >= line) above.push(below.pop()!);
    above = above.filter(shedOne);
    hasMoved ||= above.length > 0;
  }
  return hasMoved;
}

function shedOne(donor: Holder): boolean {
  for (const [pool, slots] of donor.slots) {
    const taker = leastLoaded(pool);
    if (slots.length === 0 || taker.load > donor.load - 2) continue;
    changeLoad(donor, -1);
    give(taker, pool, slots.pop()!);
    if (donor.slots.size === 1) return true;
    // The other pools get their turn first.
    donor.slots.delete(pool);
    if (slots.length > 0) donor.slots.set(pool, slots);
    return true;
  }
  return false;
}

function leastLoaded({ teams }: Pool): Holder {
  let least = teams[0]![0]!;
  for (const team of teams) if (team[0]!.load < least.load) least = team[0]!;
  return least;
}

function give(holder: Holder, pool: Pool, slot: Slot): void {
  entryOf(holder.slots, pool, noSlots).push(slot);
  changeLoad(holder, 1);
}

/** Keeps the team in order, by a swap with the furthest member that has the same load. */
function changeLoad(holder: Holder, change: 1 | -1): void {
  const { team, load } = holder;
  let rank = holder.rank;
  for (let step = 1 << (31 - Math.clz32(team.length)); step > 0; step >>= 1) {
    const further = rank + step * change;
    if (further >= 0 && further < team.length && team[further]!.load === load) rank = further;
  }
  const other = team[rank]!;
  team[(other.rank = holder.rank)] = other;
  team[(holder.rank = rank)] = holder;
  holder.load += change;
}

/** Going by slot puts each member's indexes in order. */
function resultsOf(holders: readonly Holder[], spans: ReadonlyMap<Uuid, Span>, slotCount: number): Partitions[] {
  const owners = new Int32Array(slotCount);
  holders.forEach(({ slots }, i) => slots.forEach((pooled) => pooled.forEach((slot) => (owners[slot] = i))));
  const results = holders.map(() => new Map<Uuid, number[]>());
  spans.forEach(({ id, first, partitionCount }) => {
    for (let index = 0; index < partitionCount; index++) {
      const result = results[owners[first + index]!]!;
      const indexes = result.get(id);
      if (indexes === undefined) result.set(id, [index]);
      else indexes.push(index);
    }
  });
  return results;
}
