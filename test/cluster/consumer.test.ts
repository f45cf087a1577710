import { expect, onTestFinished, test } from "vitest";
import { Client, string } from "../../src/client.ts";
import { drain, take } from "../client/consumer/means.ts";
import { eventually, Rig } from "./rig.ts";

test("a consumer notices that an unclean election took records that it had read", async () => {
  const rig = await Rig.start();
  const client = new Client({ bootstrap: rig.cluster.bootstrap });
  onTestFinished(() => client.close());
  await rig.createTopic("t", [1, 2]);
  await rig.write(1, "t", ["a"]);
  await rig.cluster.kill(2);
  await rig.untilIsr("t", [1]);
  await rig.write(1, "t", ["lost", "lost too"]);

  const reader = (outOfRange?: "end") => client.consumer({ topics: ["t"], value: string, maxWaitMs: 50, outOfRange });
  const [strict, lenient, behind] = [reader(), drain(reader("end")), reader()];
  await take(strict, 3);
  await take(behind, 1);
  await eventually(() => expect(lenient.seen).toHaveLength(3));
  for (const each of [strict, behind]) expect(each.positions()).toMatchObject([{ highWatermark: 3 }]);

  // Paused, it meets the new leader only once that has a longer log than it read.
  strict.pause();
  await rig.cluster.kill(1);
  await rig.cluster.restart(2);
  await eventually(async () => expect((await rig.stateOf("t", 2)).leaderId).toBe(-1));
  await client.admin.electLeaders("unclean");
  await rig.untilIsr("t", [2]);
  await rig.write(2, "t", ["b", "c", "d"]);
  strict.resume();

  await expect(take(strict, 1)).rejects.toMatchObject({ code: "LOG_TRUNCATED", offset: 3 });
  await eventually(() => expect(lenient.seen).toEqual(["a", "lost", "lost too", "b", "c", "d"].map((it) => `0:${it}`)));
  // It had fetched the lost records, and handed none of them out by the time that it met the new leader.
  await eventually(() => expect(behind.positions()).toMatchObject([{ offset: 1, highWatermark: 4 }]));
  expect((await take(behind, 3)).map(({ value }) => value)).toEqual(["b", "c", "d"]);
});
