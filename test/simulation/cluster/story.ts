// One seed: a cluster starts, clients work through a run of faults, all heals, and the history is judged.
import assert from "node:assert/strict";
import { FileMetadataStore } from "../../../src/metadata/file-store.ts";
import { OFFSETS_TOPIC, TRANSACTION_TOPIC } from "../../../src/metadata/topic-names.ts";
import { alterTopic } from "../workload/requests.ts";
import type { Random } from "../world/random.ts";
import { World } from "../world/world.ts";
import { audit } from "./audit.ts";
import { check } from "./checker/check.ts";
import { addTopic, runAdmin } from "./clients/admin.ts";
import { Consumer } from "./clients/consumer.ts";
import { runCommitter } from "./clients/groups.ts";
import { runIdempotentProducer, runPlainProducer } from "./clients/producers.ts";
import { GROUP, type Router, TRANSACTION } from "./clients/router.ts";
import { Transactor } from "./clients/transactor.ts";
import { Fleet } from "./fleet.ts";
import { Nemesis } from "./faults/nemesis.ts";
import { patch } from "./patch.ts";
import { type CLIENT_NAMES, type Plan, randomPlan } from "./plan.ts";
import { PATIENCE_MS, Stage } from "./stage.ts";
import { traceOf } from "./trace.ts";

const CLIENTS: Record<(typeof CLIENT_NAMES)[number], (router: Router) => Promise<void>> = {
  plain: runPlainProducer,
  idempotent: runIdempotentProducer,
  txn1: (router) => new Transactor(router, 1).run(),
  txn2: (router) => new Transactor(router, 2).run(),
  committed: (router) => new Consumer(router, true).run(),
  uncommitted: (router) => new Consumer(router, false).run(),
  committer: runCommitter,
  admin: runAdmin,
};

export interface Outcome {
  readonly stage: Stage;
  /** Why the run failed, if it did. */
  readonly failure: Error | undefined;
  readonly trace: () => string[];
}

/** Runs one seed. Runs must not overlap, since a rejection that nobody handles is blamed on the one under way. */
export async function runSeed(seed: number, amend = (plan: Plan, _random: Random) => plan): Promise<Outcome> {
  const world = new World(seed);
  const stage = new Stage(world, amend(randomPlan(world.random), world.random));
  const blame = (cause: unknown) => world.scheduler.fail(new Error(`Unhandled: ${String(cause)}`, { cause }));
  const unpatch = patch(FileMetadataStore.prototype, "bytesBetweenSnapshots", () => () => stage.plan.snapshotBytes);
  process.on("unhandledRejection", blame);
  const failure = await world.scheduler.run(tell(stage)).then(
    () => undefined,
    (error: Error) => error,
  );
  await new Promise(setImmediate);
  unpatch();
  process.off("unhandledRejection", blame);
  return { stage, failure: failure ?? world.scheduler.failure, trace: () => traceOf(stage) };
}

async function tell(stage: Stage): Promise<void> {
  const { plan, world } = stage;
  const fleet = new Fleet(stage);
  for (const node of fleet.nodes) void stage.spawn(node.supervise());
  await fleet.partitionsOnceWhole();
  await within(stage, "The setup", setUp(fleet));

  const clients = [...plan.clients].map((name) => ({ name, done: stage.spawn(CLIENTS[name](fleet.newClient(name))) }));
  await new Nemesis(fleet).run();
  stage.note("FAULT", "all has healed");
  stage.isHealed = true;
  stage.stir(world.random);
  for (const { machine } of fleet.nodes) machine.drive.stallChance = 0;
  await Promise.all(clients.map(({ name, done }) => within(stage, `The client "${name}"`, done)));
  await within(stage, "The audit", audit(fleet));

  const [violation, ...others] = check(stage.history);
  assert(
    !violation,
    violation && `${violation.rule} in ${violation.subject}: ${violation.message} (and ${others.length} more)`,
  );
}

/** The internal topics are made now, while there are brokers for all their replicas. */
async function setUp({ observer, stage }: Fleet): Promise<void> {
  const { topics, internalSegmentBytes } = stage.plan;
  for (const topic of topics) await addTopic(observer, topic);
  for (const [keyType, name] of [
    [GROUP, OFFSETS_TOPIC],
    [TRANSACTION, TRANSACTION_TOPIC],
  ] as const) {
    await observer.persist(`Creating ${name}`, () => observer.toCoordinator(keyType, name, async () => ({ error: 0 })));
    if (!internalSegmentBytes) continue;
    const settings = { "internal.segment.bytes": internalSegmentBytes };
    await observer.persist(`Altering ${name}`, () => observer.toAny((client) => alterTopic(client, name, settings)));
  }
}

async function within(stage: Stage, who: string, work: Promise<unknown>): Promise<void> {
  const { scheduler } = stage.world;
  const timer = scheduler.at(stage.nowMs + PATIENCE_MS, () => scheduler.fail(`${who} is stuck`));
  await work;
  timer.cancel();
}
