// The ways in which a broker's process ends. Its supervisor starts it again.
import type { Crash } from "../../world/machine.ts";
import type { Node } from "../node.ts";
import type { Nemesis } from "./nemesis.ts";

export const ENDINGS = ["kill", "power-cut", "stop"] as const;

export function end(it: Nemesis, node: Node, how: Crash | "stop" | "wipe", downMs = it.durationMs()): Promise<void> {
  // A stop that cannot reach the store leaves no word of its clean end, and so counts as a kill.
  return it.harm(how === "stop" ? "kill" : how, 1, async () => {
    if (how === "stop" && (!node.broker || node.machine.process!.isPaused)) return;
    doom(it, node, `a ${how}`, downMs);
    if (how === "stop") await node.stop();
    else if (how === "wipe") node.machine.wipe();
    else node.machine.crash(how);
  });
}

/** Now, or at one of its next disk steps. Those of a broker that is down are in its recovery. */
export function crashSoon(it: Nemesis, node: Node, how: Crash): Promise<void> {
  if (it.random.chance(0.5)) return end(it, node, how);
  return it.harm(how, 1, async () => {
    const steps = Math.round(it.random.magnitude(1, 40));
    doom(it, node, `a ${how} in ${steps} disk steps`, it.durationMs());
    node.machine.crashAtStep(steps, how);
    await it.stage.sleep(it.stage.plan.leaseMs);
    node.machine.drive.onStep = () => {};
  });
}

export function crashTogether(it: Nemesis, nodes: readonly Node[], how: Crash): Promise<void> {
  return it.harm(how, nodes.length, async () => {
    for (const node of nodes) {
      doom(it, node, `a ${how}`, it.durationMs());
      node.machine.crash(how);
    }
  });
}

function doom(it: Nemesis, node: Node, what: string, downMs: number): void {
  node.downMs = downMs;
  it.note(`broker ${node.nodeId} gets ${what}, and stays down for ${downMs} ms`);
}
