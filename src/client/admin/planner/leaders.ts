import { entryOf, tally } from "../../../base/maps.ts";
import type { Draft, Layout } from "./layout.ts";

/**
 * Evens out the preferred leaders by reordering the replicas of the given partitions, which copies nothing. Where a
 * busy broker shares no partition with an idle one, the lead is passed along a chain of brokers.
 */
export function evenLeaders(layout: Layout, drafts: readonly Draft[]): void {
  const leads = new Map<number, number>();
  for (const { replicas } of layout.drafts) tally(leads, replicas[0]!, 1);
  const load = (nodeId: number): number => leads.get(nodeId) ?? 0;

  // The partitions that one broker leads and another follows. An entry goes stale when its leader changes.
  const offers = new Map<number, Map<number, Draft[]>>();
  const offersOf = (nodeId: number): Map<number, Draft[]> => entryOf(offers, nodeId, () => new Map());
  const offer = (draft: Draft): void => {
    const [leader, ...followers] = draft.replicas;
    for (const follower of followers) {
      if (layout.targets.includes(follower)) entryOf(offersOf(leader!), follower, () => []).push(draft);
    }
  };
  // Offered last and so taken first: partitions that change anyway.
  for (const draft of drafts) if (!hasChanged(draft)) offer(draft);
  for (const draft of drafts) if (hasChanged(draft)) offer(draft);

  const passLead = (start: number): boolean => {
    const chains = new Map<number, { draft: Draft; to: number }[]>([[start, []]]);
    for (const [from, chain] of chains) {
      for (const [to, offered] of [...offersOf(from)].sort(([a], [b]) => load(a) - load(b))) {
        while (offered.length > 0 && offered.at(-1)!.replicas[0] !== from) offered.pop();
        if (offered.length === 0 || chains.has(to)) continue;
        chains.set(to, [...chain, { draft: offered.at(-1)!, to }]);
        if (load(start) - load(to) <= 1) continue;
        for (const link of chains.get(to)!) {
          link.draft.replicas.unshift(...link.draft.replicas.splice(link.draft.replicas.indexOf(link.to), 1));
          offer(link.draft);
        }
        tally(leads, start, -1);
        tally(leads, to, 1);
        return true;
      }
    }
    return false;
  };
  while (layout.targets.toSorted((a, b) => load(b) - load(a)).some(passLead));
}

export function hasChanged({ before, replicas }: Draft): boolean {
  return replicas.join() !== before.replicas.join();
}
