import { OFFSETS_TOPIC, TRANSACTION_TOPIC } from "../../../../src/metadata/topic-names.ts";
import type { Random } from "../../world/random.ts";
import { FAULTS } from "./faults.ts";
import type { Fleet } from "../fleet.ts";
import type { Node } from "../node.ts";
import type { Stage } from "../stage.ts";
import { Truth } from "../truth.ts";

/** A "loss" can take committed records from a replica. After a "restart" it has them, but may be unable to prove that. */
type Harm = "loss" | "restart";

/** Strikes with the plan's faults, several at a time, and within what the design promises to survive. */
export class Nemesis {
  readonly stage: Stage;
  readonly fleet: Fleet;
  readonly random: Random;
  readonly truth: Truth;
  readonly #underWay: Promise<unknown>[] = [];
  /** The worst harm since every replica was last seen in sync. */
  #debt: Harm | undefined;
  #harmsUnderWay = 0;

  constructor(fleet: Fleet) {
    this.fleet = fleet;
    this.stage = fleet.stage;
    this.truth = new Truth(fleet.stage.world.etcd);
    this.random = fleet.stage.world.random.fork();
  }

  async run(): Promise<void> {
    const { stage, random } = this;
    for (let left = stage.plan.faultCount; left > 0; left--) {
      await stage.sleep(random.magnitude(0.01, 2) * stage.plan.leaseMs);
      if (this.#debt && this.#harmsUnderWay === 0 && typeof (await this.fleet.survey()) !== "string")
        this.#debt = undefined;
      await this.stir();
      void this.spawn(FAULTS[random.pick(stage.plan.faults)](this));
    }
    for (const work of this.#underWay) await work;
  }

  /** Sets clients going, and returns while their requests are under way. */
  stir(): Promise<void> {
    this.stage.stir(this.random);
    return this.stage.sleep(this.random.magnitude(0.1, 60));
  }

  /** Often the leader of the partition that was written last, or a coordinator. */
  victim(): Node {
    const { random, fleet } = this;
    const internal = { topic: { name: random.pick([OFFSETS_TOPIC, TRANSACTION_TOPIC]) }, index: 0 };
    const { leader } = this.truth.stateOf(random.chance(0.6) ? this.stage.pickPlace(random) : internal);
    return leader > 0 && random.chance(0.6) ? fleet.nodes[leader - 1]! : random.pick(fleet.nodes);
  }

  /** As often over before a lease runs out as after. */
  durationMs(): number {
    const leases = this.random.chance(0.5) ? this.random.magnitude(0.01, 1) : this.random.magnitude(1, 3.5);
    return Math.ceil(leases * this.stage.plan.leaseMs);
  }

  /** Notes a fault that has begun, and returns the function that ends it. */
  begin(what: string, undo: () => void): () => void {
    this.note(what);
    return () => {
      this.note(`over: ${what}`);
      undo();
    };
  }

  /** Keeps a fault up for a while. Clients are stirred as it ends. */
  async endure(undo: () => void): Promise<void> {
    await this.stage.sleep(this.durationMs());
    await this.stir();
    undo();
  }

  /** The faults are not over until this work is. */
  spawn(work: Promise<unknown>): Promise<unknown> {
    this.#underWay.push(this.stage.spawn(work));
    return this.#underWay.at(-1)!;
  }

  /**
   * Does the harm, unless it could take the last copy of a committed record. With min.insync.replicas=2 there are two
   * copies, so one loss is survived, and the next must wait until all is in sync. With durability=page-cache, a
   * replica that restarts no longer counts as a copy (KIP-966), so restarts and a loss must not overlap.
   */
  async harm(kind: "wipe" | "power-cut" | "kill", count: number, strike: () => Promise<void>): Promise<void> {
    const isOnDisk = this.stage.plan.durability === "disk";
    if (isOnDisk && kind !== "wipe") return strike();
    const harm: Harm = kind === "kill" ? "restart" : "loss";
    if (this.#debt === "loss" || (harm === "loss" && (this.#debt || count > 1))) return;
    this.#debt = harm;
    this.#harmsUnderWay++;
    await strike();
    this.#harmsUnderWay--;
  }

  note(text: string): void {
    this.stage.note("FAULT", text);
  }
}
