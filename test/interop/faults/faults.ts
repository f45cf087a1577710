// Each fault, with what the table of failures in docs/clusters.md promises while it lasts. The caller heals it.
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { Errors } from "../../../src/protocol/errors.ts";
import { createTopic, fetch } from "../../simulation/workload/requests.ts";
import { CLIENTS_PLACE, ETCD_PLACES, LOOPBACK, PLACES } from "./network.ts";
import { type Partition, type View, viewOf } from "./observer.ts";
import type { Scene } from "./scene.ts";
import { type Broker, LEASE_MS } from "./site.ts";
import { PLAIN_FLOWS } from "./traffic.ts";

export interface Fault {
  readonly name: string;
  readonly needsNamespaces?: boolean;
  /** The victim is any broker, and leads `led`. */
  strike(scene: Scene, cast: { victim: Broker; led: Partition; before: View }): Promise<void>;
}

const placesOf = (brokers: Broker[]) => brokers.map(({ place }) => place);

export const FAULTS: Fault[] = [
  {
    name: "SIGKILL of a leader",
    async strike(scene, { before }) {
      const victim = scene.random.pick(scene.site.others(scene.site.brokers[before.controllerId - 1]!));
      await victim.end("kill");
      await scene.untilReplaced(victim);
      await scene.untilTrafficMoves();
    },
  },
  {
    name: "SIGKILL of the controller",
    async strike(scene, { before }) {
      const victim = scene.site.brokers[before.controllerId - 1]!;
      await victim.end("kill");
      await scene.untilReplaced(victim);
    },
  },
  {
    name: "SIGKILL of two brokers",
    async strike(scene, { victim, led }) {
      const survivor = scene.random.pick(scene.site.others(victim));
      await Promise.all(scene.site.others(survivor).map((broker) => broker.end("kill")));
      const { events } = await scene.untilServedBy([survivor]);
      for (const partition of events) await scene.untilWriteGets(Errors.NOT_ENOUGH_REPLICAS, partition);
      const fetched = await fetch(survivor.client(), led, 0, 1024);
      expect(fetched.records!.length).toBeGreaterThan(0);
    },
  },
  {
    name: "SIGKILL of all three",
    async strike(scene, { victim }) {
      await Promise.all(scene.site.brokers.map((broker) => broker.end("kill")));
      for (const broker of scene.site.others(victim)) await broker.start();
      await scene.untilReplaced(victim);
    },
  },
  {
    name: "SIGSTOP past the lease",
    async strike(scene, { victim, led }) {
      victim.signal("SIGSTOP");
      await scene.untilReplaced(victim);
      const waiting = scene.observer.write(victim, led, "all", 30_000);
      await sleep(100);
      victim.signal("SIGCONT");
      expect(await waiting).toMatchObject({ error: Errors.NOT_LEADER_OR_FOLLOWER });
    },
  },
  {
    name: "a rolling restart",
    async strike(scene) {
      for (const broker of scene.random.shuffled(scene.site.brokers)) {
        await broker.end("stop");
        await scene.untilReplaced(broker);
        await broker.start();
        await scene.untilWhole();
      }
    },
  },
  {
    name: "a broker back at once with a blank disk",
    async strike(_scene, { victim }) {
      await victim.end("kill");
      rmSync(victim.dataDir, { recursive: true });
    },
  },
  {
    name: "a broker cut off from everything",
    needsNamespaces: true,
    async strike(scene, { victim }) {
      await scene.site.cut([victim.place], PLACES);
      await scene.untilReplaced(victim);
      await scene.untilTrafficMoves();
    },
  },
  {
    name: "a broker cut off from all but its clients",
    needsNamespaces: true,
    async strike(scene, { victim, led }) {
      await scene.site.cut(
        [victim.place],
        PLACES.filter((place) => place !== CLIENTS_PLACE),
      );
      const early = await scene.observer.write(victim, led);
      await Promise.all([scene.untilReplaced(victim), scene.untilWriteGets(Errors.NOT_LEADER_OR_FOLLOWER, led)]);
      expect(early.error).not.toBe(Errors.NONE);
      await scene.untilTrafficMoves();
    },
  },
  {
    name: "a broker cut off from etcd",
    needsNamespaces: true,
    async strike(scene, { victim, led }) {
      await scene.site.cut([victim.place], ETCD_PLACES);
      await scene.untilReplaced(victim);
      await scene.untilWriteGets(Errors.NOT_LEADER_OR_FOLLOWER, led);
      await scene.untilTrafficMoves();
    },
  },
  {
    name: "a broker cut off from its peers",
    needsNamespaces: true,
    async strike(scene, { victim, led }) {
      await scene.site.cut([victim.place], placesOf(scene.site.others(victim)));
      await scene.untilWriteGets(Errors.NOT_ENOUGH_REPLICAS, led);
      for (const partition of (await viewOf(victim)).events) {
        if (partition.leaderId !== victim.nodeId) await scene.untilWriteGets(Errors.NONE, partition);
      }
    },
  },
  {
    name: "a one-way cut between two brokers",
    needsNamespaces: true,
    async strike(scene, { victim, led }) {
      const deaf = scene.random.pick(scene.site.others(victim));
      await scene.site.network.drop([victim.place], [deaf.place]);
      await scene.untilWriteGets(Errors.NONE, led);
      expect((await viewOf(victim)).events[led.index]!.isr).toEqual(scene.site.others(deaf).map((it) => it.nodeId));
      // A transaction needs its coordinator to reach the leader of each of its partitions.
      await scene.untilTrafficMoves(PLAIN_FLOWS);
    },
  },
  {
    name: "a one-way cut from etcd to the controller",
    needsNamespaces: true,
    async strike(scene, { before }) {
      const victim = scene.site.brokers[before.controllerId - 1]!;
      await scene.site.network.drop(ETCD_PLACES, [victim.place]);
      await scene.untilReplaced(victim);
    },
  },
  {
    name: "SIGKILL of etcd's leader",
    async strike(scene, { before }) {
      await scene.site.killEtcd(await scene.site.etcd.leader());
      await expectNoChange(scene, before);
    },
  },
  {
    name: "etcd's leader cut off from its peers",
    needsNamespaces: true,
    async strike(scene, { before }) {
      await scene.site.cut([ETCD_PLACES[await scene.site.etcd.leader()]!], ETCD_PLACES);
      await expectNoChange(scene, before);
    },
  },
  {
    name: "the whole of etcd away",
    async strike(scene, { victim, before }) {
      await scene.site.killEtcd(0, 1, 2);
      const creating = createTopic(victim.client(45_000), "refused", 1, {}, 4);
      await expectNoChange(scene, before);
      expect(await creating).toMatchObject({ error: Errors.REQUEST_TIMED_OUT });
      await scene.site.heal();
      await expectNoChange(scene, before);
    },
  },
  {
    name: "all brokers cut off from etcd, which ends their leases",
    needsNamespaces: true,
    async strike(scene, { before }) {
      await scene.site.cut(placesOf(scene.site.brokers), ETCD_PLACES);
      await expectNoChange(scene, before);
      await scene.site.heal();
      await expectNoChange(scene, before);
    },
  },
  {
    name: "SIGKILL of a broker while etcd has no quorum",
    async strike(scene, { victim, before }) {
      await scene.site.killEtcd(...scene.random.shuffled([0, 1, 2]).slice(1));
      await victim.end("kill");
      const results = before.events
        .filter(({ leaderId }) => leaderId !== victim.nodeId)
        .map((partition) => scene.observer.write(scene.leaderOf(partition), partition));
      for (const { error } of await Promise.all(results)) expect(error).not.toBe(Errors.NONE);
    },
  },
  {
    name: "several faults at once",
    async strike(scene) {
      for (let count = 0; count < 8; count++) {
        await strikeAtRandom(scene);
        await sleep(scene.random.integer(0, 1500));
      }
    },
  },
];

/** Outlasts a lease that is not renewed, and finds the same leaders under the same epochs. */
async function expectNoChange(scene: Scene, before: View): Promise<void> {
  await sleep(LEASE_MS + 1500);
  await scene.untilTrafficMoves();
  for (const broker of scene.site.brokers) expect((await viewOf(broker)).partitions).toEqual(before.partitions);
}

async function strikeAtRandom(scene: Scene): Promise<void> {
  const { site, random } = scene;
  const broker = random.pick(site.brokers);
  const member = random.integer(0, 2);
  const places = random.shuffled(PLACES).slice(0, 3);
  const blows: Record<string, () => unknown> = {
    [`SIGKILL of ${broker.place}`]: () => broker.end("kill"),
    [`SIGSTOP of ${broker.place}`]: () => broker.signal("SIGSTOP"),
    [`SIGTERM to ${broker.place}`]: () => broker.end("stop"),
    [`SIGKILL of ${ETCD_PLACES[member]}`]: () => site.killEtcd(member),
    healing: () => site.heal(),
  };
  if (site.network !== LOOPBACK) {
    blows[`a cut from ${broker.place} to ${places.join()}`] = () => site.network.drop([broker.place], places);
    blows[`a cut from ${places.join()} to ${broker.place}`] = () => site.network.drop(places, [broker.place]);
  }
  const [name, blow] = random.pick(Object.entries(blows));
  scene.note(`  ${name}`);
  await blow();
}
