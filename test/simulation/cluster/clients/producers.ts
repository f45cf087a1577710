import { entryOf } from "../../../../src/base/maps.ts";
import { Errors } from "../../../../src/protocol/errors.ts";
import { type BatchOptions, buildBatch } from "../../../../src/protocol/records/build.ts";
import { ACKS_ALL, initProducerId, produce } from "../../workload/requests.ts";
import type { Send } from "../checker/history.ts";
import type { Place } from "../stage.ts";
import type { Router } from "./router.ts";

interface Batch {
  readonly partition: Place;
  readonly sends: Send[];
  readonly bytes: Buffer;
}

function newBatch(router: Router, place: Place, how: Pick<Send, "acks" | "producer">, options?: BatchOptions): Batch {
  const { stage, random } = router;
  const made = Array.from({ length: random.integer(1, 3) }, () =>
    stage.newRecord(random, place, router.wallClockMs, how),
  );
  const records = made.map(({ record }) => record);
  return { partition: place, sends: made.map(({ send }) => send), bytes: buildBatch(records, options) };
}

const nameOf = ({ partition, sends }: Batch) => `${sends.map(({ id }) => id).join()} to ${partition.name}`;

/** Sends a request for each batch of one partition, without waiting between them. Gives the first error, and its place. */
function sendAll(router: Router, batches: Batch[]) {
  const acks = batches[0]!.sends[0]!.acks === "all" ? ACKS_ALL : 1;
  return router.toPartition(batches[0]!.partition, async (client, nodeId) => {
    const send = async (batch: Batch) => {
      const { error, baseOffset } = (await produce(client, acks, [batch], router.stage.plan.produceTimeoutMs))[0]!;
      if (error !== Errors.NONE) return error;
      router.note(`${nameOf(batch)}: at ${baseOffset} on ${nodeId}, acks=${acks}`);
      for (const [index, send] of batch.sends.entries()) send.offset = baseOffset + index;
      return error;
    };
    return { error: (await Promise.all(batches.map(send))).find(Boolean) ?? Errors.NONE };
  });
}

/** Resolves to whether a new batch was acknowledged. */
export async function writeOnce(router: Router, place: Place, acks: Send["acks"]): Promise<boolean> {
  const batch = newBatch(router, place, { acks });
  const { error } = await sendAll(router, [batch]);
  await router.digest(nameOf(batch), error);
  return error === Errors.NONE;
}

/** Sends each batch once, with either kind of acknowledgement. In the end every partition must take one. */
export async function runPlainProducer(router: Router): Promise<void> {
  const { stage, random } = router;
  for (await stage.rest(random); !stage.isHealed; await stage.rest(random)) {
    await writeOnce(router, stage.pickPlace(random), random.pick(["all", 1]));
  }
  for (const place of stage.places) while (!(await writeOnce(router, place, "all")));
}

/** Sends each batch until it is acknowledged. */
export async function runIdempotentProducer(router: Router): Promise<void> {
  const { stage, random } = router;
  const { producerId } = await router.persist("InitProducerId", () => router.toAny(initProducerId));
  const streams = new Map<Place, { baseSequence: number }>();
  do {
    await stage.rest(random);
    const place = stage.pickPlace(
      random,
      stage.places.filter(({ kind }) => kind !== "lossy"),
    );
    const stream = entryOf(streams, place, () => ({ baseSequence: 0 }));
    // A leader that does not know the producer takes any sequence number. A new replica of a trimmed or compacted log
    // may know no batch but the last. In either case only one batch at a time is safe, as in Kafka.
    const count = stream.baseSequence > 0 && place.kind === "plain" ? random.integer(1, 4) : 1;
    let batches = Array.from({ length: count }, () => {
      const how = { acks: "all", producer: router.name } as const;
      const batch = newBatch(router, place, how, { producerId, producerEpoch: 0, ...stream });
      stream.baseSequence += batch.sends.length;
      return batch;
    });
    while (batches.length > 0) {
      const { error } = await sendAll(router, batches);
      batches = batches.filter(({ sends }) => sends[0]!.offset === undefined);
      // A deposed leader lacks what its successor acknowledged. If the gap is real, this never ends and the run fails.
      await router.digest(batches.map(nameOf).join("; "), error, [Errors.OUT_OF_ORDER_SEQUENCE_NUMBER]);
    }
  } while (!stage.isHealed);
}
