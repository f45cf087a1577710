import { entryOf } from "../../base/maps.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { Partitions } from "../partitions.ts";
import type { Subscriber, Topic } from "./assignor.ts";

interface Slot {
  readonly topicId: Uuid;
  readonly index: number;
}

/** Members with one subscription, from the least loaded to the most. */
type Team = Holder[];

/** Topics that the same teams read. For balance, their partitions are interchangeable. */
interface Pool {
  readonly teams: readonly Team[];
  readonly free: Slot[];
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
  const pools = keepCurrent(members, holders, poolsByTopic(teams));
  for (const team of teams.values()) {
    team.sort((a, b) => a.load - b.load).forEach((holder, rank) => (holder.rank = rank));
  }
  // Those with the least choice go first.
  const readerCount = (pool: Pool): number => pool.teams.reduce((sum, team) => sum + team.length, 0);
  const ranked = pools.map((pool) => ({ pool, readers: readerCount(pool) })).sort((a, b) => a.readers - b.readers);
  for (const { pool } of ranked) for (const slot of pool.free) give(leastLoaded(pool), pool, slot);
  while (level(holders));
  return holders.map(partitionsHeldBy);
}

function poolsByTopic(teams: ReadonlyMap<readonly Topic[], Team>): Map<Topic, Pool> {
  const readers = new Map<Topic, number[]>();
  [...teams.keys()].forEach((topics, teamNumber) => {
    for (const topic of topics) entryOf(readers, topic, () => []).push(teamNumber);
  });
  const numbered = [...teams.values()];
  const pools = new Map<string, Pool>();
  const poolOf = (numbers: number[]): Pool =>
    entryOf(pools, numbers.join(), () => ({ teams: numbers.map((number) => numbered[number]!), free: [] }));
  return new Map(Array.from(readers, ([topic, numbers]) => [topic, poolOf(numbers)]));
}

/** Gives members what they have and may keep. Returns the pools, which hold the rest. */
function keepCurrent(
  members: readonly Subscriber[],
  holders: readonly Holder[],
  pools: ReadonlyMap<Topic, Pool>,
): Pool[] {
  const topics = new Map(
    Array.from(pools, ([{ id, partitionCount }, pool]) => [id, { pool, taken: new Uint8Array(partitionCount) }]),
  );
  holders.forEach((holder, i) => {
    for (const [topicId, indexes] of members[i]!.current) {
      const topic = topics.get(topicId);
      if (!topic?.pool.teams.includes(holder.team)) continue;
      const slots = entryOf(holder.slots, topic.pool, () => []);
      for (const index of indexes) {
        if (topic.taken[index] !== 0) continue;
        topic.taken[index] = 1;
        slots.push({ topicId, index });
        holder.load++;
      }
    }
    // So that it gives up some of each topic, and not all of one.
    for (const slots of holder.slots.values()) slots.sort((a, b) => a.index - b.index);
  });
  for (const [topicId, { pool, taken }] of topics) {
    for (let index = 0; index < taken.length; index++) if (taken[index] === 0) pool.free.push({ topicId, index });
  }
  return [...new Set(pools.values())];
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
  entryOf(holder.slots, pool, () => []).push(slot);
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

function partitionsHeldBy({ slots }: Holder): Partitions {
  const partitions = new Map<Uuid, number[]>();
  for (const pooled of slots.values()) {
    for (const { topicId, index } of pooled) entryOf(partitions, topicId, () => []).push(index);
  }
  for (const indexes of partitions.values()) indexes.sort((a, b) => a - b);
  return partitions;
}
