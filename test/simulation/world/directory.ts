import { File } from "./file.ts";
import type { Random } from "./random.ts";
import { Unsynced } from "./unsynced.ts";

export type Node = File | Directory;

/** Names that are set or removed together or not at all: one for a create or a remove, two for a rename. */
type Relink = readonly (readonly [name: string, node: Node | undefined])[];

/** A directory's names as a process sees them, over those that the device holds. */
export class Directory {
  readonly cached = new Map<string, Node>();
  readonly durable = new Map<string, Node>();
  readonly unsynced = new Unsynced<Relink>();

  change(relink: Relink): void {
    apply(relink, this.cached);
    this.unsynced.changes.push(relink);
  }

  syncUpTo(mark: number): void {
    for (const relink of this.unsynced.takeUpTo(mark)) apply(relink, this.durable);
  }

  clone(clones = new Map<Node, Node>()): Directory {
    const cloneOf = (node: Node): Node => {
      if (!clones.has(node)) clones.set(node, node instanceof File ? node.clone() : node.clone(clones));
      return clones.get(node)!;
    };
    const copy = new Directory();
    for (const [name, node] of this.cached) copy.cached.set(name, cloneOf(node));
    for (const [name, node] of this.durable) copy.durable.set(name, cloneOf(node));
    copy.unsynced.changes = this.unsynced.changes.map((relink) =>
      relink.map(([name, node]) => [name, node && cloneOf(node)] as const),
    );
    return copy;
  }

  afterPowerCut(random: Random): Directory {
    const names = new Map(this.durable);
    const survival = random.pick([0, 0.5, 0.5, 1]);
    for (const relink of this.unsynced.changes) if (random.chance(survival)) apply(relink, names);
    const survivor = new Directory();
    for (const [name, node] of names) {
      const kept = node.afterPowerCut(random);
      survivor.cached.set(name, kept);
      survivor.durable.set(name, kept);
    }
    return survivor;
  }
}

function apply(relink: Relink, names: Map<string, Node>): void {
  for (const [name, node] of relink) {
    if (node) names.set(name, node);
    else names.delete(name);
  }
}
