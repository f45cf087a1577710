// Machines on one switch, each a network namespace. The switch has one too, so no link or route of this machine changes.
// A namespace has no name, and lasts as long as the processes in it: nothing is left over, however the test ends.
import { Child, run } from "../../support/child.ts";

export const BROKER_PLACES = ["broker-1", "broker-2", "broker-3"];
export const ETCD_PLACES = ["etcd-0", "etcd-1", "etcd-2"];
export const CLIENTS_PLACE = "clients";
export const PLACES = [...BROKER_PLACES, ...ETCD_PLACES, CLIENTS_PLACE];

export interface Network {
  addressOf(place: string): string;
  /** A command that replaces itself with its further arguments, on that machine. */
  launcherOf(place: string): string[];
  /** Drops, without a word to either side, what the first machines send to the second. */
  drop(from: string[], to: string[]): Promise<void>;
  heal(): Promise<void>;
  close(): Promise<void>;
}

export const LOOPBACK: Network = {
  addressOf: () => "127.0.0.1",
  launcherOf: () => [],
  drop: () => Promise.reject(new Error("Loopback cannot be cut.")),
  heal: async () => {},
  close: async () => {},
};

export async function whyNoNamespaces(): Promise<string | undefined> {
  const attempt = "ip link add name switch type bridge && ip link add name near type veth peer name far";
  try {
    await run("unshare", ["--net", "sh", "-c", attempt]);
    return undefined;
  } catch (error) {
    return (error as Error).message.trim().split("\n").at(-1);
  }
}

const addressOf = (place: string) => `10.77.0.${PLACES.indexOf(place) + 1}`;
const macOf = (place: string) => `02:00:00:00:00:0${PLACES.indexOf(place) + 1}`;
/** A link is cut by addressing its frames to this, which needs none of the kernel's optional traffic control. */
const NOBODYS_MAC = "02:00:00:00:00:ff";

export async function makeNamespaces(): Promise<Network> {
  const keepers = new Map(
    ["switch", ...PLACES].map((place) => [place, new Child("unshare", ["--net", "sh", "-c", "echo made; exec cat"])]),
  );
  await Promise.all([...keepers.values()].map((keeper) => keeper.printed(/made/)));
  const pidOf = (place: string) => keepers.get(place)!.process.pid!;
  const launcherOf = (place: string) => ["nsenter", `--net=/proc/${pidOf(place)}/ns/net`];
  const ip = async (place: string, commands: string[]) => {
    await runAt(launcherOf(place), ["ip", "-batch", "-"], commands.join("\n") + "\n");
  };
  const neighbours = (from: string, to: string[], mac = macOf) =>
    to
      .filter((place) => place !== from)
      .map((place) => `neigh replace ${addressOf(place)} lladdr ${mac(place)} dev eth0 nud permanent`);

  await ip("switch", [
    "link add name switch up type bridge",
    ...PLACES.flatMap((place) => [
      `link add name ${place} type veth peer name eth0 address ${macOf(place)} netns ${pidOf(place)}`,
      `link set dev ${place} master switch up`,
    ]),
  ]);
  for (const place of PLACES) {
    const links = ["link set dev lo up", "link set dev eth0 up", `address add ${addressOf(place)}/24 dev eth0`];
    await ip(place, [...links, ...neighbours(place, PLACES)]);
  }

  const senders = new Set<string>();
  return {
    addressOf,
    launcherOf,
    async drop(from, to) {
      for (const place of from) senders.add(place);
      const toNobody = () => NOBODYS_MAC;
      await Promise.all(from.map((place) => ip(place, neighbours(place, to, toNobody))));
    },
    async heal() {
      await Promise.all([...senders].map((place) => ip(place, neighbours(place, PLACES))));
      senders.clear();
    },
    async close() {
      await Promise.all([...keepers.values()].map((keeper) => keeper.end("SIGKILL")));
    },
  };
}

export function runAt(launcher: string[], command: string[], input?: string) {
  const [first, ...rest] = [...launcher, ...command];
  return run(first!, rest, { input });
}

export function spawnAt(launcher: string[], command: string[]): Child {
  const [first, ...rest] = [...launcher, ...command];
  return new Child(first!, rest);
}
