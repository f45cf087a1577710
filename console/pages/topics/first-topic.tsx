import type { VNode } from "preact";
import { useCluster } from "../../lib/cluster.ts";
import { commandLine } from "../../lib/shell.ts";
import { isLoggedIn } from "../../lib/api.ts";
import { Command } from "../../ui/copy.tsx";
import { Empty } from "../../ui/layout.tsx";

export function ProduceCommand({ topic }: { topic: string }): VNode {
  return <Command text={`echo hello | ${commandLine(useCluster().data?.bootstrap, "produce", topic)}`} />;
}

export function FirstTopic(): VNode {
  return (
    <Empty title={isLoggedIn() ? "No topics that you may see" : "No topics yet"}>
      <p>This makes one, and writes its first record:</p>
      <ProduceCommand topic="greetings" />
    </Empty>
  );
}
