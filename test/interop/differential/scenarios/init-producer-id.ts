import { InitProducerId } from "../../../../src/protocol/messages/init-producer-id.ts";
import { TIMEOUT_MS } from "../requests.ts";
import { scenario } from "../scenario.ts";

export default [
  scenario(InitProducerId, "idempotent producers", async (peer, v) => {
    const ask = (label: string, body = {}) =>
      peer.ask(label, InitProducerId, v, { transactionalId: null, transactionTimeoutMs: TIMEOUT_MS, ...body });
    const { producerId } = (await ask("a first id"))!;
    await ask("a second id");
    await ask("a negative timeout", { transactionTimeoutMs: -1 });
    await ask("with its old id", { producerId, producerEpoch: 0 });
    await ask("an id with no epoch", { producerId });
    await ask("an epoch with no id", { producerEpoch: 0 });
    await ask("an empty transactional id", { transactionalId: "" });
    await ask("a transactional id", { transactionalId: peer.newName() });
  }),
];
