import type { Random } from "../world/random.ts";
import { FAULTS } from "./faults.ts";
import type { Fleet } from "./fleet.ts";
import type { Node } from "./node.ts";
import type { Stage } from "./stage.ts";

/** A "loss" can take committed records from a replica. After a "restart" it has them, but may be unable to prove that. */
type Harm = "loss" | "restart";

/** Strikes with the plan's faults, several at a time, and within what the design promises to survive. */
export class Nemesis {
  readonly stage: Stage;
  readonly fleet: Fleet;
  readonly random: Random;
  /** The worst harm since every replica was last seen in sync. */
  #debt: Harm | undefined;
  #harmsUnderWay = 0;

  constructor(fleet: Fleet) {
    this.fleet = fleet;
    this.stage = fleet.stage;
    this.random = fleet.stage.world.random.fork();
  }

  async run(): Promise<void> {
    const { stage, random } = this;
    const faults: Promise<unknown>[] = [];
    for (let left = stage.plan.faultCount; left > 0; left--) {
      await stage.sleep(random.magnitude(0.01, 2) * stage.plan.leaseMs);
      if (this.#debt && this.#harmsUnderWay === 0 && typeof (await this.fleet.survey()) !== "string")
        this.#debt = undefined;
      await this.stir();
      faults.push(stage.spawn(FAULTS[random.pick(stage.plan.faults)](this)));
    }
    await Promise.all(faults);
  }

  /** Sets clients going, and returns while their requests are under way. */
  stir(): Promise<void> {
    this.stage.stir(this.random);
    return this.stage.sleep(this.random.magnitude(0.1, 60));
  }

  /** Often the leader of the partition that was written last. */
  victim(): Node {
    const { placements } = this.random.pick(this.fleet.clientSites).beliefs;
    const leaderId = placements.get(this.stage.hotPlace?.name ?? "")?.leaderId;
    const leader = this.fleet.nodes.find(({ nodeId }) => nodeId === leaderId);
    return leader && this.random.chance(0.5) ? leader : this.random.pick(this.fleet.nodes);
  }

  /** As often over before a lease runs out as after. */
  durationMs(): number {
    const leases = this.random.chance(0.5) ? this.random.magnitude(0.01, 1) : this.random.magnitude(1, 3.5);
    return Math.ceil(leases * this.stage.plan.leaseMs);
  }

  /** Keeps a fault up for a while. Clients are stirred during it, and as it ends. */
  async endure(what: string, undo: () => void, durationMs = this.durationMs()): Promise<void> {
    this.note(`${what}, for ${durationMs} ms`);
    await this.stage.sleep(durationMs);
    await this.stir();
    this.note(`over: ${what}`);
    undo();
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
