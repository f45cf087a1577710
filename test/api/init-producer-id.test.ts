import { expect, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { connectToNewBroker, versionsOf } from "./topic-requests.ts";

const IDEMPOTENT = { transactionalId: null, transactionTimeoutMs: 60_000 };

test("each request gets a new id at epoch 0, even one that names its old id", async () => {
  const { client } = await connectToNewBroker();
  for (const version of versionsOf(InitProducerId)) {
    const response = await client.call(InitProducerId, version, { ...IDEMPOTENT, producerId: 0, producerEpoch: 0 });
    expect(response).toMatchObject({ error: Errors.NONE, producerId: version, producerEpoch: 0 });
  }
});

test.each([
  [{ transactionalId: "orders" }, Errors.NOT_COORDINATOR],
  [{ transactionalId: "" }, Errors.INVALID_REQUEST],
  [{ producerId: 5 }, Errors.INVALID_REQUEST],
  [{ producerEpoch: 5 }, Errors.INVALID_REQUEST],
])("refuses %j", async (fields, error) => {
  const { client } = await connectToNewBroker();
  const response = await client.call(InitProducerId, 5, { ...IDEMPOTENT, ...fields });
  expect(response).toMatchObject({ error, producerId: -1, producerEpoch: -1 });
});
