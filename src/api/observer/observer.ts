import { LagMeter } from "./lag-meter.ts";
import { Sampler } from "./sampler.ts";
import type { ObservedWorld } from "./world.ts";

/** What a broker measures only while somebody looks. Until then it has no timer and no connection. */
export class Observer {
  readonly startedAtMs: number;
  readonly samples: Sampler;
  readonly lags: LagMeter;

  constructor(world: ObservedWorld) {
    this.startedAtMs = world.host.clock.nowMs();
    this.samples = new Sampler(world);
    this.lags = new LagMeter(world);
  }

  close(): void {
    this.samples.close();
    this.lags.close();
  }
}
