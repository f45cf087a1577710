// A small shop's topics, groups and traffic, for pages that look as they do in use.
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../../../src/client.ts";
import { SCREENSHOTS } from "./inspect.ts";
import type { Site } from "./site.ts";

const TIERED = { "segment.bytes": 1 << 20, "remote.storage.enable": true, "local.retention.bytes": 2 << 20 };
const TOPICS = [
  { name: "orders", partitions: 4, configs: { ...TIERED, "retention.ms": 259_200_000 } },
  { name: "payments", partitions: 3 },
  { name: "page-views", partitions: 24 },
  { name: "customers", partitions: 6, configs: { "cleanup.policy": "compact" } },
  { name: "inventory.warehouse-eu-central.stock-level-changes.v2", partitions: 12 },
  { name: "shipments", partitions: 6 },
];
const CITIES = ["Lisbon", "Kraków", "Osaka", "Nairobi", "Montréal"];

function order(n: number) {
  const items = Array.from({ length: 1 + (n % 3) }, (_, at) => ({
    sku: `SKU-${(n * 37 + at * 911) % 9000}`,
    quantity: 1 + at,
  }));
  const fields = {
    status: n % 7 === 0 ? "refunded" : "paid",
    total: ((n * 7919) % 30_000) / 100,
    city: CITIES[n % 5],
    gift: n % 4 === 0,
    coupon: null,
    items,
  };
  return {
    topic: "orders",
    key: `customer-${1000 + ((n * 613) % 9000)}`,
    value: `{"id":${9_007_199_254_740_993n + BigInt(n)},${JSON.stringify(fields).slice(1)}`,
    headers: {
      "content-type": "application/json",
      "trace-id": Buffer.from([0x9f, n % 256, 0xc4, 0x11, 0xe0, 0x7b, 0x02, 0xd8]),
    },
  };
}

/** Returns what ends the traffic. */
export async function openShop(site: Site): Promise<() => Promise<void>> {
  const { admin } = site.client;
  await admin.createTopics(TOPICS);
  const producer = site.client.producer();
  let count = 0;
  const orders = (length: number) => Array.from({ length }, () => order(count++));
  for (let round = 0; round < 16; round++) await producer.send(orders(5000));
  await admin.setGroupOffsets(
    "nightly-export",
    [0, 1, 2, 3].map((partition) => ({ topic: "orders", partition, offset: 6000 + 2100 * partition })),
  );

  const ending = new AbortController();
  const { signal } = ending;
  const consume = async (clientId: string, group: string, topics: string[], pauseMs: number) => {
    const client = new Client({ bootstrap: site.bootstrap(), clientId });
    try {
      for await (const _ of client.consumer({ group, topics }).batches({ signal })) await sleep(pauseMs);
    } finally {
      await client.close();
    }
  };
  const produce = async () => {
    for (let tick = 0; !signal.aborted; tick++) {
      const length = Math.round(60 + 25 * Math.sin(tick / 40) + 10 * Math.sin(tick / 9));
      const views = Array.from({ length: 2 * length }, (_, n) => ({
        topic: "page-views",
        key: `s${tick + n}`,
        value: `GET /products/${n} `.padEnd(400, "·"),
      }));
      await producer.send([
        ...orders(length),
        ...views,
        { topic: "customers", key: `c${tick}`, value: Buffer.from([0, 0, 0, 0, 42, 0x96, tick % 256, 6, 65, 100, 97]) },
      ]);
      await sleep(SCREENSHOTS ? 100 : 500);
    }
  };
  const transact = () =>
    site.client.producer({ transactionalId: "settlement-7", transactionTimeoutMs: 600_000 }).transaction(async (tx) => {
      await tx.send([0, 1].map((partition) => ({ topic: "payments", partition, value: "settled" })));
      await sleep(600_000, undefined, { signal });
    });
  const work = Promise.allSettled([
    produce(),
    transact(),
    consume("billing-0", "billing", ["orders", "payments"], 0),
    consume("billing-1", "billing", ["orders", "payments"], 0),
    consume("scorer", "fraud-scoring", ["orders"], 900),
    consume("sessions", "analytics", ["page-views", "customers"], 0),
  ]);
  return async () => {
    ending.abort();
    await work;
  };
}
