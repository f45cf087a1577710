import assert from "node:assert/strict";
import { Errors } from "../../../../src/protocol/errors.ts";
import { READ_COMMITTED } from "../../../../src/protocol/messages/fetch.ts";
import { type DecodedBatch, readBatches } from "../../../../src/protocol/records/read.ts";
import { committedAmong } from "../../../transactions/producer.ts";
import { type Client, EARLIEST, fetch, LATEST, listOffset } from "../../workload/requests.ts";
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

export const listed = (records: ReturnType<typeof recordsShown>) =>
  records.map((it) => `${it.id}@${it.offset}`).join(" ");

/** Reads from leaders and followers, mostly at the end of a log, where a record shown too early would be. */
export class Consumer {
  readonly #router: Router;
  readonly #isCommittedOnly: boolean;
  readonly #isolationLevel: number;
  readonly #positions = new Map<Place, number>();

  constructor(router: Router, isCommittedOnly: boolean) {
    this.#router = router;
    this.#isCommittedOnly = isCommittedOnly;
    this.#isolationLevel = isCommittedOnly ? READ_COMMITTED : 0;
  }

  async run(): Promise<void> {
    const { stage, random } = this.#router;
    for (await stage.rest(random); !stage.isHealed; await stage.rest(random)) {
      const place = stage.pickPlace(random);
      await (random.chance(0.6) ? this.read(place) : this.findLatest(place));
    }
  }

  async read(place: Place): Promise<void> {
    const router = this.#router;
    const { stage, random } = router;
    const choose = ({ leaderId, replicaNodes }: Placement) =>
      stage.plan.readsByRack && random.chance(0.5) ? random.pick(replicaNodes) : leaderId;
    const ask = (client: Client, nodeId: number, { leaderEpoch }: Placement) =>
      this.#fetch(client, place, nodeId, leaderEpoch);
    const { error } = await router.toPartition(place, ask, choose);
    await router.digest(`Reading ${place.name}`, error, [Errors.OFFSET_OUT_OF_RANGE]);
  }

  async findLatest(place: Place): Promise<void> {
    const router = this.#router;
    const { stage, random } = router;
    const { error } = await router.toPartition(place, async (client, nodeId, { leaderEpoch }) => {
      const asked = {
        partition: place.name,
        isCommittedOnly: this.#isCommittedOnly,
        leaderEpoch,
        askedAtMs: stage.nowMs,
      };
      const stance = { isolationLevel: this.#isolationLevel, currentLeaderEpoch: leaderEpoch };
      const { error, offset } = await listOffset(client, place, LATEST, stance);
      if (error !== Errors.NONE) return { error };
      stage.history.latests.push({ ...asked, offset, answeredAtMs: stage.nowMs });
      router.note(`${place.name} on ${nodeId} ends at ${offset} in epoch ${leaderEpoch}`);
      if (random.chance(0.5)) this.#positions.set(place, offset);
      return { error };
    });
    await router.digest(`Finding the end of ${place.name}`, error);
  }

  async #fetch(client: Client, place: Place, nodeId: number, leaderEpoch: number): Promise<{ error: number }> {
    const { stage, random, name } = this.#router;
    const isCommittedOnly = this.#isCommittedOnly;
    const fromOffset = Math.max(0, (this.#positions.get(place) ?? 0) - random.pick([0, 0, 0, 2, 20]));
    const stance = {
      isolationLevel: this.#isolationLevel,
      rackId: RACK,
      currentLeaderEpoch: random.pick([leaderEpoch, -1]),
    };
    const maxWaitMs = Math.floor(random.magnitude(1, stage.plan.clientTimeoutMs / 2));
    const fetched = await fetch(client, place, fromOffset, random.pick([300, 2 ** 16]), maxWaitMs, stance);
    if (fetched.error === Errors.OFFSET_OUT_OF_RANGE) {
      this.#positions.set(place, (await listOffset(client, place, EARLIEST)).offset);
    }
    const batches = fetched.error === Errors.NONE ? batchesOf(place.name, fetched, isCommittedOnly) : [];
    if (batches.length === 0) return fetched;
    const untilOffset = batches.at(-1)!.lastOffset + 1;
    const records = recordsShown(batches, fetched, fromOffset, isCommittedOnly);
    const read = { partition: place.name, reader: `${name} on ${nodeId}`, isCommittedOnly, fromOffset, untilOffset };
    stage.history.reads.push({ ...read, records, answeredAtMs: stage.nowMs });
    this.#router.note(`${place.name} on ${nodeId} has ${listed(records)} up to ${untilOffset}`);
    this.#positions.set(place, untilOffset);
    return fetched;
  }
}
