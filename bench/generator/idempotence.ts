import { setInt16, setInt32, setInt64, view } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import * as layout from "../../src/protocol/records/batch.ts";
import { ask } from "../runner/servers.ts";
import { type Topic, until } from "../runner/topic.ts";

/** Makes the copy of a frame at that position its partition's next request. */
export type Stamp = (frames: Uint8Array, frameAt: number) => void;

/** Gets a producer id. The result makes the stamp for a frame that holds the batch once. */
export async function newStamper({ server }: Topic, batch: Buffer): Promise<(frame: Buffer) => Stamp> {
  let producer = { producerId: -1, producerEpoch: -1 };
  await until("a producer id", async () => {
    const reply = await ask(server, InitProducerId, { transactionalId: null, transactionTimeoutMs: 60_000 });
    producer = reply;
    return reply.error === Errors.NONE;
  });
  return (frame) => {
    const batchAt = frame.indexOf(batch);
    let sequence = 0;
    return (frames, frameAt) => {
      const next = view(frames, frameAt + batchAt, frameAt + batchAt + batch.length);
      setInt64(next, layout.PRODUCER_ID_AT, producer.producerId);
      setInt16(next, layout.PRODUCER_EPOCH_AT, producer.producerEpoch);
      setInt32(next, layout.BASE_SEQUENCE_AT, sequence);
      layout.renewCrc(next);
      sequence += layout.recordCountOf(batch);
    };
  };
}
