import { MIB } from "../../../../src/base/bytes.ts";
import { CAPACITY_BYTES, type DiskCall, type Drive } from "../../world/drive.ts";
import type { Node } from "../node.ts";
import { ENDINGS } from "./endings.ts";
import type { Nemesis } from "./nemesis.ts";

export const FLOOR_BYTES = 64 * MIB;

const isSync = ({ kind }: DiskCall) => kind.startsWith("sync");
const takesSpace = ({ kind }: DiskCall) => ["write", "create", "makeDirectory"].includes(kind);

export const DISK_FAULTS = {
  /** A directory stays offline until a restart. A failed sync takes what was only written, as a power cut does. */
  failDisk(it) {
    const { random } = it;
    const node = it.victim();
    return it.harm("power-cut", 1, () =>
      trouble(it, node, async () => {
        const [what, fails] = random.pick([
          ["syncs", isSync],
          ["writes", takesSpace],
          ["writes and syncs", (call: DiskCall) => call.kind !== "read"],
        ] as const);
        await it.endure(failCalls(it, node, what, fails, "EIO", random.pick([1, Infinity])));
        await it.stage.sleep(it.durationMs());
        const how = random.pick(ENDINGS);
        it.note(`broker ${node.nodeId} gets a ${how}, as its disk is mended`);
        if (how === "stop" && node.broker && !node.machine.process!.isPaused) await node.stop();
        else node.machine.crash(how === "stop" ? "kill" : how);
      }),
    );
  },
  /** The broker's own writes go on. */
  reachFloor(it) {
    const node = it.victim();
    const news = `broker ${node.nodeId}'s disk is at its floor`;
    return trouble(it, node, () => it.endure(shrink(it, node.machine.drive, FLOOR_BYTES, news)));
  },
  /** A broker that cannot store its copy of the metadata is fenced, and may fail to stop cleanly. */
  fillDisk(it) {
    const node = it.victim();
    const { drive } = node.machine;
    return trouble(it, node, () =>
      it.endure(
        it.random.chance(0.5)
          ? failCalls(it, node, "writes", takesSpace, "ENOSPC", Infinity)
          : shrink(
              it,
              drive,
              drive.files.usedBytes(drive.files.directory("/")),
              `broker ${node.nodeId}'s disk is full`,
            ),
      ),
    );
  },
} satisfies Record<string, (it: Nemesis) => Promise<void>>;

/** One at a time on each machine. Afterwards an operator restarts a broker that has started without a directory. */
async function trouble(it: Nemesis, node: Node, work: () => Promise<void>): Promise<void> {
  if (node.hasBadDisk) return;
  node.hasBadDisk = node.hasMetBadDisk = true;
  await work();
  node.hasBadDisk = false;
  while (node.hasMetBadDisk && (!node.broker || node.machine.process!.isPaused)) await it.stage.sleep(100);
  if (node.broker?.inside.services.replicas.stores.offlinePaths().length) await node.stop();
}

function failCalls(
  it: Nemesis,
  node: Node,
  what: string,
  fails: (call: DiskCall) => boolean,
  code: string,
  count: number,
) {
  const { drive } = node.machine;
  const directory: string = it.random.pick(it.stage.plan.dataDirs);
  let leftCount = count;
  drive.fault = (call) => (call.path.startsWith(directory) && fails(call) && leftCount-- > 0 ? code : undefined);
  const news = `${count === 1 ? "one" : "each"} of broker ${node.nodeId}'s ${what} in ${directory} fails with ${code}`;
  return it.begin(news, () => (drive.fault = () => undefined));
}

function shrink(it: Nemesis, drive: Drive, capacityBytes: number, news: string) {
  drive.capacityBytes = capacityBytes;
  return it.begin(news, () => (drive.capacityBytes = CAPACITY_BYTES));
}
