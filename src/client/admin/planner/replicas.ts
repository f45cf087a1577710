// The steps of a plan that copy data.
import { entryOf } from "../../../base/maps.ts";
import type { Draft, Layout } from "./layout.ts";

/** Who should take the place of `replaced`: the emptiest rack counts first, then the emptiest broker. */
export function successorOf(layout: Layout, draft: Draft, replaced: number): number | undefined {
  const spread = layout.spreadOf(draft.before.topic);
  return layout.targets
    .filter((nodeId) => !draft.replicas.includes(nodeId))
    .sort(
      (a, b) =>
        layout.crowding(draft, replaced, a) - layout.crowding(draft, replaced, b) ||
        layout.heldBy(a).size - layout.heldBy(b).size ||
        (spread.get(a) ?? 0) - (spread.get(b) ?? 0),
    )[0];
}

/** Moves replicas out of a shared rack for as long as there is an emptier one. */
export function spreadOverRacks(layout: Layout, draft: Draft): void {
  for (;;) {
    const crowdingOf = (nodeId: number): number => layout.crowding(draft, nodeId, nodeId);
    const from = draft.replicas.toSorted(
      (a, b) => crowdingOf(b) - crowdingOf(a) || layout.heldBy(b).size - layout.heldBy(a).size,
    )[0];
    if (from === undefined || crowdingOf(from) === 0) return;
    const to = successorOf(layout, draft, from);
    if (to === undefined || layout.crowding(draft, from, to) >= crowdingOf(from)) return;
    layout.replace(draft, from, to);
  }
}

/**
 * Moves replicas from the fullest broker to the emptiest, until every move that is left would crowd a rack or gain
 * nothing. With `onlyNew`, it only redirects copies that are planned already.
 */
export function evenReplicas(layout: Layout, onlyNew: boolean): void {
  const mayMove = (draft: Draft, from: number, to: number): boolean =>
    draft.replicas.includes(from) &&
    !draft.replicas.includes(to) &&
    !(onlyNew && draft.before.replicas.includes(from)) &&
    layout.crowding(draft, from, to) <= layout.crowding(draft, from, from);

  // A round lists each pair's candidates once, which keeps the work from growing with the square of the partitions.
  for (let hasMoved = true; hasMoved;) {
    hasMoved = false;
    const queues = new Map<string, Draft[][]>();
    const tryMove = (from: number, to: number): boolean => {
      const queue = entryOf(queues, `${from}>${to}`, () => {
        const movable = [...layout.heldBy(from)].filter((draft) => mayMove(draft, from, to));
        return turnsOf(layout, movable, from, to);
      });
      for (let pool; (pool = queue.pop()) !== undefined;) {
        while (pool.length > 0 && !mayMove(pool.at(-1)!, from, to)) pool.pop();
        if (pool.length === 0) continue;
        layout.replace(pool.pop()!, from, to);
        return true;
      }
      return false;
    };
    const load = (nodeId: number): number => layout.heldBy(nodeId).size;
    const step = (): boolean => {
      const emptiestFirst = layout.targets.toSorted((a, b) => load(a) - load(b));
      return emptiestFirst
        .toReversed()
        .some((from) => emptiestFirst.some((to) => load(from) - load(to) > 1 && tryMove(from, to)));
    };
    while (step()) hasMoved = true;
  }
}

/**
 * The pools to take from, one entry a turn, the first turn last. Replicas that are being copied anyway come first. Then
 * each topic's pool has turns by how far the topic leans to `from`, so that each gives its share. A pool gives its smallest.
 */
function turnsOf(layout: Layout, drafts: Draft[], from: number, to: number): Draft[][] {
  const free: Draft[] = [];
  const pools = new Map<string, Draft[]>();
  return drafts
    .sort((a, b) => b.before.sizeBytes - a.before.sizeBytes)
    .map((draft) => {
      const { topic, replicas } = draft.before;
      const pool = replicas.includes(from) ? entryOf(pools, topic, () => []) : free;
      const turn = pool.push(draft);
      const [here, there] = [layout.spreadOf(topic).get(from)!, layout.spreadOf(topic).get(to) ?? 0];
      return { pool, lean: pool === free ? 1 : (here - there - 2 * turn + 1) / (here + there) };
    })
    .sort((a, b) => a.lean - b.lean)
    .map(({ pool }) => pool);
}
