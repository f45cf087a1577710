import type { Command } from "commander";

/** The `cluster` group. Those of its commands that talk to running brokers are added with the client's. */
export function addClusterCommands(program: Command): Command {
  const cluster = program.command("cluster").description("Run, inspect and rebalance a cluster");
  return cluster;
}
