import type { Tuning } from "../../../src/log/tuning.ts";
import type { World } from "../world/world.ts";
import type { Settings } from "./requests.ts";
import { Site } from "./site.ts";

/** A started broker with two disks and a topic `t`, whose written partitions 0 and 2 are in /a, and 1 and 3 in /b. */
export async function siteWithDisks(world: World, config: Settings = {}, settings: Settings = {}, tuning?: Tuning) {
  const site = new Site(world, { "log.dirs": "/a,/b", "offsets.topic.num.partitions": 1, ...config }, tuning);
  const { drive } = site.machine;
  for (const path of ["/a", "/b"]) drive.mount(path);
  // The metadata takes a little of the first.
  drive.mounts.set("/a", 1.01 * drive.capacityOf("/a"));
  await site.start();
  const topic = await site.catalog.create(site.client, "t", 4, settings);
  await site.append(topic.partitions);
  await site.restart("stop");
  const [a0, b1, a2, b3] = topic.partitions;
  return { site, drive, topic, inA: [a0!, a2!], inB: [b1!, b3!] };
}
