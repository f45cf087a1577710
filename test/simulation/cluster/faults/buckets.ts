// Faults of the object store, and faults that wait for an upload.
import type { Fate } from "../../../support/memory-objects.ts";
import type { Interference } from "../../world/buckets.ts";
import type { Node } from "../node.ts";
import { end, ENDINGS } from "./endings.ts";
import type { Nemesis } from "./nemesis.ts";
import { cutRoutes, partyOf, storeParty } from "./routes.ts";

export const BUCKET_FAULTS = {
  bucketOutage: (it) => it.endure(interfere(it, "the bucket is out", () => ({ fail: "before" }))),
  slowBucket: (it) => it.endure(interfere(it, "the bucket is slow", () => ({ delayMs: it.durationMs() / 4 }))),
  bucketTrouble(it) {
    const { random } = it;
    const fate = (): Fate =>
      random.pick<Fate>([{ fail: "before" }, { fail: "after" }, { fail: "before", landsAfterMs: it.durationMs() / 2 }]);
    return it.endure(interfere(it, "the bucket fails calls", () => (random.chance(0.3) ? fate() : undefined)));
  },

  /** Ends or deposes a leader in the middle of an upload or a deletion. One that is cut off goes on with it. */
  async strikeUploader(it) {
    const { stage, random, fleet } = it;
    const wanted = random.pick(["part", "put", "put", "delete"]);
    let caught!: (node: Node | undefined) => void;
    const catching = new Promise<Node | undefined>((resolve) => (caught = resolve));
    let isSet = true;
    const undo = interfere(it, `a trap is set for the next ${wanted}`, (call, _key, address) => {
      if (call !== wanted || !isSet) return undefined;
      isSet = false;
      caught(fleet.nodes.find(({ machine }) => machine.address === address));
      return random.chance(0.5) ? { delayMs: it.durationMs() / 2 } : undefined;
    });
    stage.stir(random);
    const node = await Promise.race([catching, stage.sleep(2 * stage.plan.leaseMs)]);
    undo();
    if (!node) return;
    await stage.sleep(random.magnitude(0.1, 30));
    if (random.chance(0.6)) return end(it, node, random.pick(ENDINGS));
    const others = [...fleet.nodes.filter((other) => other !== node).map(partyOf), storeParty(it)];
    await it.endure(cutRoutes(it, partyOf(node), others, "both ways"));
  },
} satisfies Record<string, (it: Nemesis) => Promise<void>>;

function interfere(it: Nemesis, what: string, interference: Interference): () => void {
  const { interferences } = it.stage.world.buckets;
  interferences.add(interference);
  return it.begin(what, () => interferences.delete(interference));
}
