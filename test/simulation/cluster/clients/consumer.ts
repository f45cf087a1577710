import assert from "node:assert/strict";
import { Errors } from "../../../../src/protocol/errors.ts";
import { READ_COMMITTED } from "../../../../src/protocol/messages/fetch.ts";
import { type DecodedBatch, readBatches } from "../../../../src/protocol/records/read.ts";
import { committedAmong } from "../../../transactions/producer.ts";
import { EARLIEST, fetch, LATEST, listOffset } from "../../workload/requests.ts";
import { idOf, type Place } from "../stage.ts";
import type { Placement, Router } from "./router.ts";

/** A follower serves only consumers that name a rack. No broker is in this one, so the leader sends none away. */
export const RACK = "elsewhere";

type Fetched = Awaited<ReturnType<typeof fetch>>;

/** The batches of a reply, which must lie below the bound that it gives itself. */
export function batchesOf(name: string, fetched: Fetched, isCommittedOnly: boolean): DecodedBatch[] {
  const batches = readBatches(fetched.records!);
  const bound = isCommittedOnly ? fetched.lastStableOffset : fetched.highWatermark;
  assert((batches.at(-1)?.lastOffset ?? -1) < bound, `A fetch from ${name} returned records at or past ${bound}`);
  return batches;
}

/** The records of one reply that a consumer passes on. */
export function recordsShown(batches: DecodedBatch[], fetched: Fetched, fromOffset: number, isCommittedOnly: boolean) {
  const aborts = (fetched.abortedTransactions ?? []).toSorted((a, b) => a.firstOffset - b.firstOffset);
  return (isCommittedOnly ? committedAmong(batches, aborts) : batches.filter(({ control }) => !control))
    .flatMap(({ records }) => records)
    .filter(({ offset }) => offset >= fromOffset)
    .map((record) => ({ offset: record.offset, id: idOf(record) }));
}

/** Reads from leaders and followers, mostly at the end of a log, where a record shown too early would be. */
export async function runConsumer(router: Router, isCommittedOnly: boolean): Promise<void> {
  const { stage, random } = router;
  const isolationLevel = isCommittedOnly ? READ_COMMITTED : 0;
  const positions = new Map<Place, number>();

  const findStart = async (client, place: Place) =>
    positions.set(place, Math.max(0, (await listOffset(client, place, EARLIEST)).offset));

  const read = (place: Place) => {
    const fromOffset = Math.max(0, (positions.get(place) ?? 0) - random.pick([0, 0, 0, 2, 20]));
    const choose = ({ leaderId, replicaNodes }: Placement) =>
      stage.plan.readsByRack && random.chance(0.5) ? random.pick(replicaNodes) : leaderId;
    const ask = async (client, nodeId: number, { leaderEpoch }: Placement) => {
      const stance = { isolationLevel, rackId: RACK, currentLeaderEpoch: random.pick([leaderEpoch, -1]) };
      const maxWaitMs = Math.floor(random.magnitude(1, stage.plan.clientTimeoutMs / 2));
      const fetched = await fetch(client, place, fromOffset, random.pick([300, 2 ** 16]), maxWaitMs, stance);
      if (fetched.error === Errors.OFFSET_OUT_OF_RANGE) await findStart(client, place);
      if (fetched.error !== Errors.NONE) return fetched;
      const batches = batchesOf(place.name, fetched, isCommittedOnly);
      if (batches.length === 0) return fetched;
      const untilOffset = batches.at(-1)!.lastOffset + 1;
      const records = recordsShown(batches, fetched, fromOffset, isCommittedOnly);
      const reader = `${router.name} on ${nodeId}`;
      stage.history.reads.push({
        partition: place.name,
        reader,
        isCommittedOnly,
        fromOffset,
        untilOffset,
        records,
        answeredAtMs: stage.nowMs,
      });
      router.note(
        `${place.name} on ${nodeId} has ${records.map(({ id, offset }) => `${id}@${offset}`).join(" ")} up to ${untilOffset}`,
      );
      positions.set(place, untilOffset);
      return fetched;
    };
    return router.toPartition(place, ask, choose);
  };

  const findLatest = (place: Place) =>
    router.toPartition(place, async (client, nodeId, { leaderEpoch }) => {
      const askedAtMs = stage.nowMs;
      const { error, offset } = await listOffset(client, place, LATEST, {
        isolationLevel,
        currentLeaderEpoch: leaderEpoch,
      });
      if (error !== Errors.NONE) return { error };
      stage.history.latests.push({
        partition: place.name,
        isCommittedOnly,
        leaderEpoch,
        offset,
        askedAtMs,
        answeredAtMs: stage.nowMs,
      });
      router.note(`${place.name} on ${nodeId} ends at ${offset} in epoch ${leaderEpoch}`);
      if (random.chance(0.5)) positions.set(place, offset);
      return { error };
    });

  for (await stage.rest(random); !stage.isHealed; await stage.rest(random)) {
    const place = stage.pickPlace(random);
    const { error } = await (random.chance(0.6) ? read(place) : findLatest(place));
    await router.digest(`Reading ${place.name}`, error, [Errors.OFFSET_OUT_OF_RANGE]);
  }
}
