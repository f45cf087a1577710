import type { Command } from "commander";
import { planDrain, planRebalance } from "../../client/admin/planner/plan.ts";
import { bytesPerSecond, nodeId, repeated } from "./arguments.ts";
import { carryOut, type MoveFlags, settle } from "./cluster-moves.ts";
import { status } from "./cluster-status.ts";
import { sizedPartitions, type Survey, survey } from "./cluster-survey.ts";
import { command } from "./command.ts";
import { plural } from "./format.ts";
import type { Session } from "./session.ts";
import { CommandError } from "./status.ts";

export function addClusterClientCommands(cluster: Command): void {
  command(cluster, "status", "Show the brokers, and what is amiss; the exit status is 3 if anything is", status);
  addMoveFlags(command(cluster, "rebalance", "Even out replicas and leaders over brokers and racks", rebalance));
  addMoveFlags(command(cluster, "drain", "Move every replica off some brokers", drain))
    .argument("<broker...>", "their ids", repeated(nodeId))
    .option("--allow-fewer-replicas", "where no broker is left to take a replica, drop it");
  command(cluster, "wait", "Wait for the moves under way, restore preferred leaders, and clear all throttles", wait);
  command(cluster, "cancel", "Undo the moves that have not finished, and clear all throttles", cancel);
  command(cluster, "remove", "Forget a broker that has been drained and stopped", remove) //
    .argument("<broker>", "its id", nodeId);
}

function addMoveFlags(declared: Command): Command {
  return declared
    .option("--dry-run", "show the plan, and change nothing")
    .option("--throttle <rate>", "the most that each broker copies, such as 50MB/s", bytesPerSecond)
    .option("--no-wait", "start the moves and return; `cluster wait` finishes");
}

/** A plan made from replicas that are in motion would be wrong. */
async function surveyAtRest(session: Session): Promise<Survey> {
  const found = await survey(session);
  if (found.moving.length === 0) return found;
  const moves = plural(found.moving.length, "move");
  throw new CommandError(
    `Finish the ${moves} under way first: run \`tailrace cluster wait\` or \`tailrace cluster cancel\`.`,
  );
}

function brokerOf({ brokers }: Survey, id: number): Survey["brokers"][number] {
  const broker = brokers.find((it) => it.nodeId === id);
  if (broker !== undefined) return broker;
  throw new CommandError(`There is no broker ${id}; the brokers are ${brokers.map((it) => it.nodeId).join(", ")}.`);
}

async function rebalance(session: Session, flags: MoveFlags): Promise<void> {
  const found = await surveyAtRest(session);
  const down = found.brokers.find(({ isFenced, replicas }) => isFenced && replicas > 0)?.nodeId;
  if (down !== undefined) {
    throw new CommandError(`Broker ${down} is down: start it, or run \`tailrace cluster drain ${down}\` first.`);
  }
  await carryOut(session, found, planRebalance(found.brokers, sizedPartitions(found)), flags);
}

async function drain(
  session: Session,
  ids: number[],
  flags: MoveFlags & { allowFewerReplicas?: boolean },
): Promise<void> {
  const found = await surveyAtRest(session);
  for (const id of ids) brokerOf(found, id);
  if (found.brokers.every((it) => it.isFenced || ids.includes(it.nodeId))) {
    throw new CommandError("No running broker would be left to take the replicas: add one first.");
  }
  const lost = found.partitions.find((it) => it.leader === null && it.replicas.some((id) => ids.includes(id)));
  if (lost !== undefined) {
    const { topic, partition, replicas } = lost;
    throw new CommandError(
      `${topic}:${partition} has no leader to copy from: start broker ${replicas.join(" or ")} first.`,
    );
  }
  const moves = planDrain(found.brokers, sizedPartitions(found), ids);
  const shrunk = moves.find(({ from, to }) => to.length < from.length);
  if (shrunk !== undefined && !flags.allowFewerReplicas) {
    const { topic, partition, from, to } = shrunk;
    throw new CommandError(
      `${topic}:${partition} would go from ${from.length} replicas to ${to.length}: add a broker, or use --allow-fewer-replicas.`,
    );
  }
  await carryOut(session, found, moves, flags);
}

async function wait(session: Session): Promise<void> {
  const moving = await session.admin.listReassignments(session);
  const targets = moving.map((it) => ({ ...it, replicas: it.replicas.filter((id) => !it.removing.includes(id)) }));
  const elected = await settle(session, targets);
  await session.admin.clearThrottles(undefined, session);
  await session.print({ finished: moving.length, elected }, () => [
    `Finished ${plural(moving.length, "move")}, and restored ${plural(elected, "preferred leader")}.`,
  ]);
}

async function cancel(session: Session): Promise<void> {
  const cancelled = await session.admin.cancelReassignments(undefined, session);
  await session.admin.clearThrottles(undefined, session);
  await session.print({ cancelled }, () => [`Cancelled ${plural(cancelled.length, "move")}.`]);
}

async function remove(session: Session, id: number): Promise<void> {
  const { replicas, isFenced } = brokerOf(await survey(session), id);
  if (replicas > 0) {
    throw new CommandError(
      `Broker ${id} has ${plural(replicas, "replica")}: run \`tailrace cluster drain ${id}\` first.`,
    );
  }
  if (!isFenced) throw new CommandError(`Broker ${id} is running: stop it first.`);
  await session.admin.removeBroker(id, session);
  await session.print({ nodeId: id, removed: true }, () => [`Removed broker ${id}.`]);
}
