// Runs of faults that aim at one partition. Chance alone would seldom line them up.
import { Consumer } from "../clients/consumer.ts";
import { writeOnce } from "../clients/producers.ts";
import type { Nemesis } from "./nemesis.ts";
import type { Node } from "../node.ts";
import type { Place } from "../stage.ts";
import { cutRoutes, partyOf, storeParty } from "./routes.ts";
import { end, ENDINGS } from "./endings.ts";

/**
 * Ends one leader after another, each with records that the others may lack, so that logs fork more than once
 * (KIP-101, KIP-279). A restart is an election, so none of it waits for a lease.
 */
export async function chaseLeaders(it: Nemesis): Promise<void> {
  const { stage, random, fleet } = it;
  const place = stage.pickPlace(random);
  await probe(it, place);
  const parties = fleet.nodes.map(partyOf);
  const cutChance = random.pick([0, 0.5, 1]);
  const heals = parties.flatMap((one, index) =>
    parties
      .slice(0, index)
      .flatMap((other) => (random.chance(cutChance) ? cutRoutes(it, one, [other], "both ways") : [])),
  );
  for (let left = random.integer(2, 4); left > 0; left--) {
    await probe(it, place);
    const leader = leaderOf(it, place);
    const { leaderEpoch } = it.truth.stateOf(place);
    if (leader) void it.spawn(end(it, leader, random.pick(ENDINGS), Math.ceil(random.magnitude(1, 100))));
    await until(
      it,
      () => it.truth.stateOf(place).leaderEpoch > leaderEpoch && leaderOf(it, place)?.broker !== undefined,
    );
    await stage.sleep(random.magnitude(5, 60));
  }
  await probe(it, place);
  for (const heal of heals) heal();
}

/** Cuts a leader's followers off until it is the last in sync, and then takes what it has not synced, or all (KIP-966). */
export async function lastOneStanding(it: Nemesis): Promise<void> {
  const { stage, random, fleet } = it;
  const place = stage.pickPlace(random);
  await probe(it, place);
  const leader = leaderOf(it, place);
  if (!leader) return;
  const followers = fleet.nodes.filter((node) => node !== leader);
  const heals = followers.map((node) => cutRoutes(it, partyOf(node), [partyOf(leader), storeParty(it)], "both ways"));
  await probe(it, place);
  await until(it, () => it.truth.stateOf(place).isr.length <= 1);
  await probe(it, place);
  const ending = stage.plan.faults.includes("wipe") && random.chance(0.5) ? "wipe" : "power-cut";
  await end(it, leader, ending, it.durationMs());
  for (const heal of heals) {
    await stage.sleep(random.magnitude(0.05, 1) * stage.plan.leaseMs);
    await probe(it, place);
    heal();
  }
}

function leaderOf({ fleet, truth }: Nemesis, place: Place): Node | undefined {
  return fleet.nodes[truth.stateOf(place).leader - 1];
}

/** Writes and reads at the true leader, whoever the other clients believe in. It waits only briefly for the answers. */
async function probe(it: Nemesis, place: Place): Promise<void> {
  const { stage, random, fleet } = it;
  const { leader: leaderId, leaderEpoch, replicas: replicaNodes } = it.truth.stateOf(place);
  const router = fleet.newPrivateClient("probe");
  router.beliefs.placements.set(place.name, { leaderId, leaderEpoch, replicaNodes });
  const consumer = new Consumer(router, false);
  const steps = async () => {
    await consumer.findLatest(place);
    await writeOnce(router, place, random.pick([1, "all"]));
    await (random.chance(0.5) ? consumer.findLatest(place) : consumer.read(place));
  };
  stage.stir(random);
  await Promise.race([it.spawn(steps()), stage.sleep(random.magnitude(20, 150))]);
}

/** Gives up after a few leases. */
async function until({ stage }: Nemesis, condition: () => boolean): Promise<void> {
  const deadlineMs = stage.nowMs + 2.5 * stage.plan.leaseMs;
  while (!condition() && stage.nowMs < deadlineMs) await stage.sleep(20);
}
