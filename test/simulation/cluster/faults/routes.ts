// Faults of the network between two parties. Each returns the function that ends it.
import type { Route } from "../../world/wire.ts";
import type { Node } from "../node.ts";
import type { Nemesis } from "./nemesis.ts";

export interface Party {
  readonly name: string;
  readonly address: string;
}

export const DIRECTIONS = ["outward", "inward", "both ways"] as const;

type Direction = (typeof DIRECTIONS)[number];

export function partyOf({ nodeId, machine }: Node): Party {
  return { name: `broker ${nodeId}`, address: machine.address };
}

export function storeParty({ stage }: Nemesis): Party {
  return { name: "the store", address: stage.world.etcd.address };
}

export function cutRoutes(it: Nemesis, one: Party, others: readonly Party[], direction: Direction) {
  return spoil(it, "cut off", one, others, direction, (route, sign) => (route.cuts += sign));
}

export function slowRoutes(it: Nemesis, one: Party, others: readonly Party[], direction: Direction) {
  const delayMs = it.durationMs();
  return spoil(
    it,
    `slow by up to ${delayMs} ms`,
    one,
    others,
    direction,
    (route, sign) => (route.delayMs += sign * delayMs),
  );
}

function spoil(
  it: Nemesis,
  state: string,
  one: Party,
  others: readonly Party[],
  direction: Direction,
  change: (route: Route, sign: number) => void,
) {
  const { network } = it.stage.world;
  const routes = others.flatMap(({ address }) => [
    ...(direction === "inward" ? [] : [network.route(one.address, address)]),
    ...(direction === "outward" ? [] : [network.route(address, one.address)]),
  ]);
  for (const route of routes) change(route, 1);
  const what = `${one.name} is ${state}, ${direction}, with ${others.map(({ name }) => name).join(", ")}`;
  return it.begin(what, () => routes.forEach((route) => change(route, -1)));
}
