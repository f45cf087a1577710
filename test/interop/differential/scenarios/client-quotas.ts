import { setTimeout as sleep } from "node:timers/promises";
import { AlterClientQuotas } from "../../../../src/protocol/messages/alter-client-quotas.ts";
import { DescribeClientQuotas } from "../../../../src/protocol/messages/describe-client-quotas.ts";
import { Produce } from "../../../../src/protocol/messages/produce.ts";
import { entityKey, MatchType } from "../../../../src/protocol/quotas.ts";
import { batchOfSize, createTopic, produceRequest } from "../requests.ts";
import { scenario } from "../scenario.ts";

const entityOf = (parts) => Object.entries(parts).map(([entityType, entityName]) => ({ entityType, entityName }));
const opsOf = (values) =>
  Object.entries(values).map(([key, value]) => ({ key, value: value ?? 0, remove: value === null }));
const change = (parts, values) => ({ entity: entityOf(parts), ops: opsOf(values) });
const by = (keyOf) => (a, b) => (keyOf(a) < keyOf(b) ? -1 : 1);

/** Kafka's orders are those of its hash maps. */
const inOrder = (reply) => ({
  ...reply,
  entries:
    reply.entries
      ?.map(({ entity, values, ...rest }) => ({
        ...rest,
        entity: entityKey(entity),
        values: values?.sort(by((it) => it.key)),
      }))
      .sort(by((it) => it.entity)) ?? null,
});

const RATE = { producer_byte_rate: 1_000_000 };

export default [
  scenario(AlterClientQuotas, "entities and values", async (peer, v) => {
    const user = { user: "checked" };
    const asked = {
      "a user": [change(user, { ...RATE, consumer_byte_rate: 5, request_percentage: 0.5 })],
      "a user and a client id": [change({ user: null, "client-id": "c" }, RATE)],
      "an address": [change({ ip: "192.0.2.1" }, { connection_creation_rate: 10 })],
      "no changes": [change(user, {})],
      "no entity": [change({}, RATE)],
      "an empty name": [change({ user: "" }, RATE)],
      "an unknown type": [change({ team: "a" }, RATE)],
      "an address and a user": [change({ ip: "192.0.2.1", ...user }, RATE)],
      "bytes for an address": [change({ ip: null }, RATE)],
      "connections for a user": [change(user, { connection_creation_rate: 10 })],
      "an unknown key": [change(user, { rate: 1 })],
      "removing an unknown key": [change(user, { rate: null })],
      "a fraction of a byte": [change(user, { producer_byte_rate: 1.5 })],
      zero: [change(user, { request_percentage: 0 })],
      negative: [change(user, { consumer_byte_rate: -1 })],
      "a key twice": [{ entity: entityOf(user), ops: [...opsOf(RATE), ...opsOf(RATE)] }],
      "one good and one bad": [change(user, RATE), change({ user: "other" }, { rate: 1 })],
      "controller mutations": [change(user, { controller_mutation_rate: 10 })],
    };
    for (const [label, entries] of Object.entries(asked)) {
      await peer.ask(label, AlterClientQuotas, v, { entries, validateOnly: true }, inOrder);
    }
  }),

  scenario(
    DescribeClientQuotas,
    "filters",
    async (peer, v) => {
      const client = await peer.connect();
      const entities = [{ user: "u" }, { user: "u", "client-id": null }, { "client-id": "c" }, { ip: "192.0.2.1" }];
      const setAll = async (value) => {
        const entries = entities.map((it) =>
          change(it, it.ip ? { connection_creation_rate: value } : { producer_byte_rate: value }),
        );
        await client.call(AlterClientQuotas, 1, { entries, validateOnly: false });
        const all = { components: [], strict: false };
        const count = value === null ? 0 : entities.length;
        while ((await client.call(DescribeClientQuotas, 1, all)).entries.length !== count) await sleep(20);
      };
      const part = (entityType, matchType, match = null) => ({ entityType, matchType, match });
      const asked = {
        all: [],
        "a user": [part("user", MatchType.EXACT, "u")],
        "any user": [part("user", MatchType.ANY)],
        "any client id": [part("client-id", MatchType.ANY)],
        "the default client id": [part("client-id", MatchType.DEFAULT)],
        "both parts": [part("user", MatchType.EXACT, "u"), part("client-id", MatchType.ANY)],
        "an address": [part("ip", MatchType.EXACT, "192.0.2.1")],
        "an address and a user": [part("ip", MatchType.ANY), part("user", MatchType.ANY)],
        "a type twice": [part("user", MatchType.ANY), part("user", MatchType.ANY)],
        "an empty type": [part("", MatchType.ANY)],
        "an unknown type": [part("team", MatchType.ANY)],
        "an unknown match type": [part("user", 3)],
        "an exact match without a name": [part("user", MatchType.EXACT)],
        "a default with a name": [part("user", MatchType.DEFAULT, "u")],
      };
      await setAll(1000);
      for (const [label, components] of Object.entries(asked)) {
        for (const strict of [false, true]) {
          await peer.ask(`${label}, strict ${strict}`, DescribeClientQuotas, v, { components, strict }, inOrder);
        }
      }
      await setAll(null);
    },
    { alone: true },
  ),

  scenario(
    AlterClientQuotas,
    "a producer in debt that connects again",
    async (peer, v) => {
      const [topic, clientId] = [await createTopic(peer), peer.newName()];
      const setRate = async (label, producer_byte_rate) => {
        const entries = [change({ "client-id": clientId }, { producer_byte_rate })];
        await peer.ask(label, AlterClientQuotas, v, { entries, validateOnly: false }, inOrder);
        await peer.settle();
      };
      await setRate("a rate", 100);
      let lastThrottleMs = 0;
      for (const attempt of [1, 2, 3]) {
        const client = Object.assign(await peer.connect(), { clientId });
        const { responses, throttleMs } = await client.call(Produce, 13, produceRequest(topic, batchOfSize(20_000)));
        const { error, baseOffset } = responses[0]!.partitionResponses[0]!;
        peer.note(`connection ${attempt}`, { error, baseOffset, hasDebtGrown: throttleMs > lastThrottleMs + 100_000 });
        lastThrottleMs = throttleMs;
      }
      await setRate("no rate", null);
    },
    { from: 1, alone: true },
  ),
];
