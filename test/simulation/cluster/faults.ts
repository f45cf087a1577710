import type { Crash } from "../world/machine.ts";
import type { Nemesis } from "./nemesis.ts";
import type { Node } from "./node.ts";

/** Longer jumps would rightly expire producers and offsets. */
const LONGEST_JUMP_MS = 3_600_000;

/** Each resolves once it has done its harm, and has undone what can be undone. */
export const FAULTS = {
  kill: (it: Nemesis) => it.harm("kill", 1, () => crashSoon(it, it.victim(), "kill")),
  powerCut: (it: Nemesis) => it.harm("power-cut", 1, () => crashSoon(it, it.victim(), "power-cut")),
  killSeveral: (it: Nemesis) => crashTogether(it, several(it), "kill"),
  async blackout(it: Nemesis) {
    await Promise.all([
      crashTogether(it, it.fleet.nodes, "power-cut"),
      it.random.chance(0.5) && FAULTS.storeOutage(it),
    ]);
  },

  wipe: (it: Nemesis) =>
    it.harm("wipe", 1, async () => {
      const node = it.victim();
      doom(it, node, "is wiped");
      node.machine.wipe();
    }),

  /** One that cannot reach the store leaves no word of its clean end, and so counts as a kill. */
  stop: (it: Nemesis) =>
    it.harm("kill", 1, async () => {
      const node = it.victim();
      if (!node.broker || node.machine.process!.isPaused) return;
      doom(it, node, "is told to stop");
      await node.stop();
    }),

  pause(it: Nemesis) {
    const { nodeId, machine } = it.victim();
    const process = machine.process!;
    process.pause();
    return it.endure(`broker ${nodeId} is paused`, () => process.resume(it.random.pick(["timers", "io"])));
  },

  slowDisk(it: Nemesis) {
    const { nodeId, machine } = it.victim();
    machine.drive.stallChance = 1;
    return it.endure(
      `broker ${nodeId}'s disk stalls`,
      () => (machine.drive.stallChance = it.stage.plan.drive.stallChance),
    );
  },

  async clockJump(it: Nemesis) {
    const { nodeId, machine } = it.victim();
    machine.clockSkewMs = it.random.pick([-1, 1]) * Math.round(it.random.magnitude(100, LONGEST_JUMP_MS / 2));
    it.note(`broker ${nodeId}'s clock is off by ${machine.clockSkewMs} ms`);
  },

  /** From its peers and the store. Clients may still reach it. */
  isolate(it: Nemesis) {
    const node = it.victim();
    const others = [...it.fleet.nodes.filter((other) => other !== node).map(partyOf), storeParty(it)];
    return spoil(it, "cut", partyOf(node), others, "both ways");
  },
  partition: (it: Nemesis) => spoilSome(it, "cut", "both ways"),
  oneWayPartition: (it: Nemesis) => spoilSome(it, "cut", it.random.pick(["outward", "inward"])),
  delay: (it: Nemesis) => spoilSome(it, "slow", it.random.pick(["outward", "inward", "both ways"])),
  storeCutOff: (it: Nemesis) =>
    spoil(it, "cut", partyOf(it.victim()), [storeParty(it)], it.random.pick(["outward", "inward", "both ways"])),

  async breakConnections(it: Nemesis) {
    const { nodeId, machine } = it.victim();
    const { network } = it.stage.world;
    const how = it.random.pick(["reset", "silence"] as const);
    const sockets = network.socketsAt(machine.address).filter(() => it.random.chance(0.6));
    it.note(`${sockets.length} of broker ${nodeId}'s connections get a ${how}`);
    for (const socket of sockets) {
      socket[how]();
      if (how === "reset" && it.random.chance(0.7)) socket.peer.reset();
    }
  },

  storeOutage: (it: Nemesis) => it.endure("the store is out", it.stage.world.etcd.goOut()),

  storeTrouble(it: Nemesis) {
    const { etcd } = it.stage.world;
    etcd.troubleChance = it.random.pick([0.1, 0.4]);
    return it.endure("the store loses, repeats and holds back calls", () => (etcd.troubleChance = 0));
  },

  laggingWatch(it: Nemesis) {
    const { nodeId, machine } = it.victim();
    const { watchLagsMs } = it.stage.world.etcd;
    watchLagsMs.set(machine.address, it.durationMs());
    return it.endure(`broker ${nodeId}'s watch lags`, () => watchLagsMs.delete(machine.address));
  },
};

export type FaultName = keyof typeof FAULTS;

export const FAULT_NAMES = Object.keys(FAULTS) as FaultName[];

function several({ random, fleet }: Nemesis): Node[] {
  return random.shuffled(fleet.nodes).slice(0, random.integer(2, fleet.nodes.length));
}

function doom(it: Nemesis, node: Node, what: string): void {
  node.downMs = it.durationMs();
  it.note(`broker ${node.nodeId} ${what}, and stays down for ${node.downMs} ms`);
}

/** Now, or at one of its next disk steps. Those of a broker that is down are in its recovery. */
async function crashSoon(it: Nemesis, node: Node, how: Crash): Promise<void> {
  const { machine } = node;
  if (it.random.chance(0.5)) {
    const steps = Math.round(it.random.magnitude(1, 40));
    doom(it, node, `gets a ${how} in ${steps} disk steps`);
    machine.crashAtStep(steps, how);
    await it.stage.sleep(it.stage.plan.leaseMs);
    machine.drive.onStep = () => {};
  } else {
    doom(it, node, `gets a ${how}`);
    machine.crash(how);
  }
}

function crashTogether(it: Nemesis, nodes: readonly Node[], how: Crash): Promise<void> {
  return it.harm(how, nodes.length, async () => {
    for (const node of nodes) {
      doom(it, node, `gets a ${how}`);
      node.machine.crash(how);
    }
  });
}

interface Party {
  readonly name: string;
  readonly address: string;
}

type Direction = "outward" | "inward" | "both ways";

function partyOf({ nodeId, machine }: Node): Party {
  return { name: `broker ${nodeId}`, address: machine.address };
}

function storeParty({ stage }: Nemesis): Party {
  return { name: "the store", address: stage.world.etcd.address };
}

function spoilSome(it: Nemesis, how: "cut" | "slow", direction: Direction): Promise<void> {
  const { random, fleet } = it;
  const node = it.victim();
  const peers = fleet.nodes.filter((other) => other !== node).map(partyOf);
  const clients = fleet.clientSites.map(({ address }, index) => ({ name: `client machine ${index}`, address }));
  const others = [random.pick(peers), ...[...peers, storeParty(it), ...clients].filter(() => random.chance(0.4))];
  return spoil(it, how, partyOf(node), [...new Set(others)], direction);
}

function spoil(it: Nemesis, how: "cut" | "slow", one: Party, others: readonly Party[], direction: Direction) {
  const { network } = it.stage.world;
  const routes = others.flatMap(({ address }) => [
    ...(direction === "inward" ? [] : [network.route(one.address, address)]),
    ...(direction === "outward" ? [] : [network.route(address, one.address)]),
  ]);
  const [field, amount] = how === "cut" ? (["cuts", 1] as const) : (["delayMs", it.durationMs()] as const);
  for (const route of routes) route[field] += amount;
  const state = how === "cut" ? "cut off" : `slow by up to ${amount} ms`;
  const what = `${one.name} is ${state}, ${direction}, with ${others.map(({ name }) => name).join(", ")}`;
  return it.endure(what, () => routes.forEach((route) => (route[field] -= amount)));
}
