import { History, type Send } from "./checker/history.ts";
import type { NewRecord } from "../../../src/protocol/records/build.ts";
import type { DecodedRecord } from "../../../src/protocol/records/read.ts";
import type { Target } from "../workload/requests.ts";
import type { Random } from "../world/random.ts";
import type { World } from "../world/world.ts";
import type { Plan, TopicKind } from "./plan.ts";

export interface Place extends Target {
  readonly name: string;
  readonly kind: TopicKind;
  /** So that a batch fits in a segment. */
  readonly mostValueBytes: number;
}

/** For each thing that must happen once the faults have ended. It outlasts a request on a connection gone silent. */
export const PATIENCE_MS = 90_000;

const KEYS = ["k", "l", "m"];

/** What the clients and the faults of one run share. */
export class Stage {
  readonly world: World;
  readonly plan: Plan;
  readonly history = new History();
  /** The partitions of the topics that have been created. */
  readonly places: Place[] = [];
  /** The partition that was written last, where most is at stake. */
  hotPlace: Place | undefined;
  /** Once the faults have ended, clients finish their work and stop. */
  isHealed = false;
  readonly notes: { atMs: number; who: string; text: string }[] = [];
  #resting: (() => void)[] = [];

  constructor(world: World, plan: Plan) {
    this.world = world;
    this.plan = plan;
  }

  get nowMs(): number {
    return this.world.scheduler.nowMs;
  }

  /** Adds a line to the trace. */
  note(who: string, text: string): void {
    this.notes.push({ atMs: this.nowMs, who, text });
  }

  /** Runs work beside the story. If it fails, so does the run. */
  spawn(work: Promise<unknown>): Promise<unknown> {
    return work.catch((error: Error) => this.world.scheduler.fail(error));
  }

  sleep(delayMs: number): Promise<void> {
    return this.world.scheduler.sleep(delayMs);
  }

  /** A client's wait between its steps. Requests cost CPU, so they come in bursts, and most of those around a fault. */
  rest(random: Random): Promise<void> {
    if (this.isHealed || random.chance(this.plan.eagerness)) return this.sleep(random.magnitude(0.1, 30));
    return new Promise((resolve) => {
      const timer = this.world.scheduler.at(this.nowMs + random.magnitude(1, 6) * this.plan.leaseMs, resolve);
      this.#resting.push(() => (timer.cancel(), resolve()));
    });
  }

  /** Ends the rest of some clients, or of all once the faults have ended. */
  stir(random: Random): void {
    for (const wake of this.#resting.splice(0)) {
      if (this.isHealed || random.chance(this.plan.stirredShare)) wake();
      else this.#resting.push(wake);
    }
  }

  pickPlace(random: Random, among = this.places): Place {
    return this.hotPlace && among.includes(this.hotPlace) && random.chance(0.6) ? this.hotPlace : random.pick(among);
  }

  /** Makes a record like no other, and notes that it is being sent. */
  newRecord(random: Random, place: Place, timestampMs: number, how: Pick<Send, "acks" | "producer" | "transaction">) {
    const id = `r${this.history.sends.length}`;
    const key = place.kind === "compacted" ? random.pick(KEYS) : undefined;
    const isTombstone = key !== undefined && random.chance(0.25);
    const send: Send = { id, partition: place.name, key, isTombstone, ...how };
    this.history.sends.push(send);
    this.hotPlace = place;
    const { largeChance, tuning } = this.plan;
    const sizeBytes = random.chance(largeChance) ? tuning.ownSyncBytes : Math.floor(random.magnitude(1, 600));
    const value = isTombstone ? null : Buffer.allocUnsafe(Math.min(sizeBytes, place.mostValueBytes)).fill(".");
    const record: NewRecord = { key, value, timestampMs, headers: [{ key: id, value: null }] };
    return { send, record };
  }
}

export const idOf = (record: DecodedRecord) => record.headers[0]?.key ?? "a record with no id";
