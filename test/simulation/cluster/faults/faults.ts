import type { Node } from "../node.ts";
import { chaseLeaders, lastOneStanding } from "./ambushes.ts";
import { BUCKET_FAULTS } from "./buckets.ts";
import { DISK_FAULTS } from "./disks.ts";
import { crashSoon, crashTogether, end } from "./endings.ts";
import type { Nemesis } from "./nemesis.ts";
import { cutRoutes, DIRECTIONS, type Party, partyOf, slowRoutes, storeParty } from "./routes.ts";

/** Skews of days would rightly expire producers and offsets. */
const LONGEST_SKEW_MS = 1_800_000;

/** Each resolves once it has done its harm, and has undone what can be undone. */
const COMMON_FAULTS = {
  chaseLeaders,
  lastOneStanding,
  kill: (it) => crashSoon(it, it.victim(), "kill"),
  powerCut: (it) => crashSoon(it, it.victim(), "power-cut"),
  wipe: (it) => end(it, it.victim(), "wipe"),
  stop: (it) => end(it, it.victim(), "stop"),
  killSeveral(it) {
    const { random, fleet } = it;
    return crashTogether(it, random.shuffled(fleet.nodes).slice(0, random.integer(2, fleet.nodes.length)), "kill");
  },
  async blackout(it) {
    await crashTogether(it, it.fleet.nodes, "power-cut");
    if (it.random.chance(0.5)) await storeOutage(it);
  },

  pause(it) {
    const { nodeId, machine } = it.victim();
    const process = machine.process!;
    process.pause();
    return it.endure(it.begin(`broker ${nodeId} is paused`, () => process.resume(it.random.pick(["timers", "io"]))));
  },
  slowDisk(it) {
    const { nodeId, machine } = it.victim();
    machine.drive.stallChance = 1;
    return it.endure(
      it.begin(`broker ${nodeId}'s disk stalls`, () => Object.assign(machine.drive, it.stage.plan.drive)),
    );
  },
  async clockJump(it) {
    const { nodeId, machine } = it.victim();
    machine.clockSkewMs = it.random.pick([-1, 1]) * Math.round(it.random.magnitude(100, LONGEST_SKEW_MS));
    it.note(`broker ${nodeId}'s clock is off by ${machine.clockSkewMs} ms`);
  },

  /** From its peers and the store. Clients still reach it. */
  isolate(it) {
    const node = it.victim();
    return it.endure(cutRoutes(it, partyOf(node), [...peersOf(it, node), storeParty(it)], "both ways"));
  },
  partition: (it) => it.endure(cutRoutes(it, ...twoSides(it), "both ways")),
  oneWayPartition: (it) => it.endure(cutRoutes(it, ...twoSides(it), it.random.pick(["outward", "inward"]))),
  delay: (it) => it.endure(slowRoutes(it, ...twoSides(it), it.random.pick(DIRECTIONS))),
  async breakConnections(it) {
    const { nodeId, machine } = it.victim();
    const how = it.random.pick(["reset", "silence"] as const);
    const sockets = it.stage.world.network.socketsAt(machine.address).filter(() => it.random.chance(0.6));
    it.note(`${sockets.length} of broker ${nodeId}'s connections get a ${how}`);
    for (const socket of sockets) {
      socket[how]();
      if (how === "reset" && it.random.chance(0.7)) socket.peer.reset();
    }
  },
  /** Senders give up and try again, and their first requests arrive after all. */
  async lateRequests(it) {
    const { stage, random, fleet } = it;
    const senders = [...fleet.nodes.map(({ machine }) => machine), ...fleet.clientSites].filter(() =>
      random.chance(0.5),
    );
    const sockets = senders
      .flatMap(({ address }) => stage.world.network.socketsAt(address))
      .filter(() => random.chance(0.5));
    const heldMs = it.durationMs();
    it.note(`${sockets.length} connections are held up for ${heldMs} ms, and their senders give up on them`);
    for (const socket of sockets) socket.holdUntil(stage.nowMs + heldMs);
    const held = stage.sleep(heldMs);
    await it.stir();
    for (const socket of sockets) socket.strand();
    await it.stir();
    await held;
  },

  storeOutage,
  storeCutOff: (it) => it.endure(cutRoutes(it, partyOf(it.victim()), [storeParty(it)], it.random.pick(DIRECTIONS))),
  storeTrouble(it) {
    const { etcd } = it.stage.world;
    etcd.troubleChance = it.random.pick([0.1, 0.4]);
    return it.endure(it.begin("the store loses, repeats and holds back calls", () => (etcd.troubleChance = 0)));
  },
  laggingWatch(it) {
    const { nodeId, machine } = it.victim();
    const { watchLagsMs } = it.stage.world.etcd;
    watchLagsMs.set(machine.address, it.durationMs());
    return it.endure(it.begin(`broker ${nodeId}'s watch lags`, () => watchLagsMs.delete(machine.address)));
  },
} satisfies Record<string, (it: Nemesis) => Promise<void>>;

export const FAULTS = { ...COMMON_FAULTS, ...BUCKET_FAULTS, ...DISK_FAULTS };

export type FaultName = keyof typeof FAULTS;

/** Those that any plan may have. */
export const FAULT_NAMES = Object.keys(COMMON_FAULTS) as FaultName[];

function storeOutage(it: Nemesis): Promise<void> {
  return it.endure(it.begin("the store is out", it.stage.world.etcd.goOut()));
}

function peersOf({ fleet }: Nemesis, node: Node): Party[] {
  return fleet.nodes.filter((other) => other !== node).map(partyOf);
}

/** A broker, against at least one of its peers, and perhaps the store and some clients. */
function twoSides(it: Nemesis): [Party, Party[]] {
  const { random, fleet } = it;
  const node = it.victim();
  const [first, ...peers] = random.shuffled(peersOf(it, node));
  const clients = fleet.clientSites.map(({ address }, index) => ({ name: `client machine ${index}`, address }));
  return [partyOf(node), [first!, ...[...peers, storeParty(it), ...clients].filter(() => random.chance(0.4))]];
}
