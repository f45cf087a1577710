import { expect, test } from "vitest";
import { StoreError } from "../../../src/metadata/store.ts";
import { type Rig, story } from "./rig.ts";

async function holding(rig: Rig, brokerEpoch = 1) {
  const { metadata, machine, nodeId } = await rig.start();
  await metadata.leases.hold(nodeId, brokerEpoch);
  return { leases: metadata.leases, machine, ids: () => metadata.leases.holders.map((holder) => holder.nodeId) };
}

test(
  "a broker that is cut off knows of its lapse before the others do, and comes back as the youngest",
  story(async (rig) => {
    const [a, b] = [await holding(rig), await holding(rig)];
    await rig.sleep(5000);
    expect([a.ids(), b.ids(), b.leases.mayFence]).toEqual([[1, 2], [1, 2], true]);
    const events: string[] = [];
    a.leases.subscribe(() => events.push(`a: held ${a.leases.isHeld}, may fence ${a.leases.mayFence}`));
    b.leases.subscribe(() => events.push(`b: ${b.ids().join()}`));
    rig.cutOff.add(a.machine);
    await rig.sleep(3100);
    expect(events).toEqual(["a: held true, may fence false", "a: held false, may fence false", "b: 2"]);
    rig.cutOff.clear();
    await rig.sleep(1000);
    expect([a.ids(), b.ids(), a.leases.isHeld]).toEqual([[2, 1], [2, 1], true]);
  }),
);

test(
  "after an outage nobody may fence for one lease",
  story(async (rig) => {
    const { leases, machine } = await holding(rig);
    rig.cutOff.add(machine);
    await rig.sleep(20_000);
    rig.cutOff.clear();
    await rig.sleep(2900);
    expect([leases.isHeld, leases.mayFence]).toEqual([true, false]);
    await rig.sleep(500);
    expect(leases.mayFence).toBe(true);
  }),
);

test(
  "a later start takes the node's place at once, and the earlier one does not take it back",
  story(async (rig) => {
    const earlier = await holding(rig);
    const { leases } = (await rig.start()).metadata;
    await leases.hold(1, 2);
    for (let second = 0; second < 8; second++) {
      await rig.sleep(1000);
      expect([earlier.leases.isHeld, leases.isHeld, leases.holders]).toEqual([
        false,
        true,
        [{ nodeId: 1, brokerEpoch: 2 }],
      ]);
    }
  }),
);

test(
  "a release shows at once, and ends a wait for the lease",
  story(async (rig) => {
    const [a, b] = [await holding(rig), await holding(rig)];
    await a.leases.release();
    await rig.sleep(50);
    expect([a.leases.isHeld, b.ids()]).toEqual([false, [2]]);
    rig.cutOff.add(a.machine);
    const [held] = await Promise.allSettled([a.leases.hold(1, 2), rig.sleep(2000).then(() => a.leases.release())]);
    expect(held).toMatchObject({ reason: expect.any(StoreError) });
  }),
);

test(
  "a start that is given up stops waiting for its lease",
  story(async (rig) => {
    const giveUp = new AbortController();
    const { metadata, machine } = await rig.start(undefined, { signal: giveUp.signal });
    rig.cutOff.add(machine);
    void rig.sleep(2000).then(() => giveUp.abort());
    await expect(metadata.leases.hold(1, 1)).rejects.toThrow(StoreError);
  }),
);
