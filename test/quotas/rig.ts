import { expect } from "vitest";
import { HostedClient } from "../../src/client/client.ts";
import { AlterClientQuotas } from "../../src/protocol/messages/alter-client-quotas.ts";
import { SimulatedClient } from "../simulation/workload/client.ts";
import type { Settings } from "../simulation/workload/requests.ts";
import { Site } from "../simulation/workload/site.ts";
import { Lifetime } from "../simulation/world/lifetime.ts";
import { simulate } from "../simulation/world/world.ts";

const entityOf = (parts) => Object.entries(parts).map(([entityType, entityName]) => ({ entityType, entityName }));

/** A null value removes the quota. */
export const change = (parts, values) => ({
  entity: entityOf(parts),
  ops: Object.entries(values).map(([key, value]) => ({ key, value: value ?? 0, remove: value === null })),
});

export async function setQuotas(client, parts, values) {
  const { entries } = await client.call(AlterClientQuotas, 1, {
    entries: [change(parts, values)],
    validateOnly: false,
  });
  expect(entries[0]).toMatchObject({ error: 0 });
}

export class QuotaSite extends Site {
  connectFrom(address: string, port = 9092): SimulatedClient {
    const from = { address, lifetime: new Lifetime(this.world.scheduler) };
    return this.world.network.connect(from, this.machine.address, port, (socket) => new SimulatedClient(socket))!;
  }

  /** Our own client, on a machine of its own. */
  newClient(options = {}): HostedClient {
    return new HostedClient(this.world.addMachine().boot(), { bootstrap: this.broker.bootstrap, ...options });
  }

  /** In seconds of simulated time. */
  async timed(work: () => Promise<unknown>): Promise<number> {
    const startMs = this.world.scheduler.nowMs;
    await work();
    return (this.world.scheduler.nowMs - startMs) / 1000;
  }
}

/** A simulated broker with the topic `t`. */
export function onSite(settings: Settings, story: (site: QuotaSite) => Promise<void>) {
  return simulate(1, async (world) => {
    const site = new QuotaSite(world, settings);
    await site.start();
    await site.catalog.create(site.client, "t", 1);
    await story(site);
  });
}
