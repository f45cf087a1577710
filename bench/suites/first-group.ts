// What a test suite waits for: a broker has just started inside a process, and its first consumer asks for partitions.
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { Child, REPO_ROOT } from "../../test/support/child.ts";
import { WireClient } from "../../test/support/wire-client.ts";
import { MEMBERS, settle, untilCoordinated } from "../generator/members.ts";
import { KAFKA, type Setup } from "../runner/setups.ts";
import type { Figures, Suite } from "../runner/suite.ts";
import { checkError } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

const EMBEDDED: Setup = { name: "Tailrace embedded", broker: "tailrace" };
const EMBEDDING = `
  const broker = await (await import("tailrace")).startBroker();
  process.once("SIGTERM", () => broker.stop());
  console.log("on", broker.bootstrap);`;

export const firstGroup: Suite = {
  name: "first-group",
  title: "The first group on a new broker",
  cold: true,
  metrics: { assignedMs: { title: "ms from FindCoordinator to assignment", showsRange: true } },
  loads: (["classic", "consumer"] as const).map((protocol) => ({
    name: protocol,
    title: `One member, ${protocol} protocol`,
    setups: [EMBEDDED, KAFKA],
    comparisons: [{ metric: "assignedMs", of: EMBEDDED, to: KAFKA }],
    run: (trial) => run(trial, protocol),
  })),
};

async function embed(): Promise<{ bootstrap: string; stop(): Promise<unknown> }> {
  const child = new Child(process.execPath, ["--input-type=module", "--eval", EMBEDDING], { cwd: REPO_ROOT });
  const [, bootstrap] = await child.printed(/on (\S+)\n/);
  return { bootstrap: bootstrap!, stop: () => child.end("SIGTERM") };
}

async function run(trial: Trial, protocol: keyof typeof MEMBERS): Promise<Figures> {
  await trial.settle();
  const server = await (trial.setup === EMBEDDED ? embed() : trial.servers.start(trial.setup));
  const client = await WireClient.connect(server.bootstrap);
  const topics = [{ name: "first", numPartitions: 1, replicationFactor: 1, assignments: [], configs: [] }];
  checkError("CreateTopics", (await client.call(CreateTopics, 7, { topics, validateOnly: false })).topics[0]!.error);
  const askedAtMs = performance.now();
  await untilCoordinated(client, "first");
  await settle(MEMBERS[protocol], [client], "first", { name: "first", partitions: [0] });
  const assignedMs = performance.now() - askedAtMs;
  await client.close();
  await server.stop();
  return { assignedMs };
}
