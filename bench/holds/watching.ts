import { connect } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { REPO_ROOT } from "../../test/support/child.ts";
import type { Server } from "../runner/servers.ts";
import { untilQuiet } from "../runner/settle.ts";
import { type Setup, TAILRACE } from "../runner/setups.ts";
import type { Figures } from "../runner/suite.ts";

export const WATCHED: Setup = { ...TAILRACE, nodeOptions: ["--require", join(REPO_ROOT, "bench/holds/watch.cjs")] };

/** The longest hold of a watched broker's loop during the work, and during whatever that leaves the broker to do. */
export async function longestHold(server: Server, work: () => Promise<unknown>): Promise<Figures> {
  await untilQuiet([server.pid]);
  await takeFigures(server);
  await work();
  await untilQuiet([server.pid]);
  return takeFigures(server);
}

export function takeFigures({ pid }: Server): Promise<Figures> {
  return json(connect(`\0tailrace-holds-${pid}`)) as Promise<Figures>;
}
