import type { Command } from "commander";
import { PORT } from "../config/listener-syntax.ts";
import { int } from "../config/value-types.ts";
import type { RestoreFlags } from "./cluster-restore.ts";
import type { UpOptions } from "./cluster-up.ts";
import { exitWith, parsedAs, stopSignal, withSettings } from "./server-options.ts";

/** The `cluster` group. Those of its commands that talk to running brokers are added with the client's. */
export function addClusterCommands(program: Command): void {
  const cluster = program.command("cluster").description("Run, inspect and rebalance a cluster");

  withSettings(cluster.command("up"))
    .description("Run etcd and several brokers on this machine, until SIGTERM or Ctrl-C")
    .option("--brokers <count>", "how many brokers", parsedAs(int(1, 32)), 3)
    .option(
      "--port <port>",
      "the first broker's port, which the others' follow; 0 picks free ones",
      parsedAs(PORT),
      9092,
    )
    .option("--data-dir <path>", "where all their data is kept", "./tailrace-cluster")
    .action(async (options: UpOptions) => {
      // The children have left the terminal's process group, so its closing reaches only us.
      const stopRequested = stopSignal(["SIGTERM", "SIGINT", "SIGHUP"]);
      await exitWith((await import("./cluster-up.ts")).clusterUp(options, stopRequested));
    });

  withSettings(cluster.command("restore"))
    .description("Rebuild a stopped cluster's metadata in etcd, after etcd was lost or restored from a backup")
    .argument("[copies...]", "each broker's data directory, or the metadata/metadata.log in it")
    .option("--force", "use the newest of the copies even if etcd holds something newer, or another cluster")
    .addHelpText("after", "\nIt reaches etcd by the same etcd.* settings as a broker.")
    .action(async (paths: string[], flags: RestoreFlags) => {
      await exitWith((await import("./cluster-restore.ts")).clusterRestore(paths, flags));
    });
}
